"""The `check` command."""

from pathlib import Path

import click

from pta.errors import InputError
from pta.runtime import console, outputs
from pta.runtime.console import command, constants_option, json_option, sender_option
from pta.runtime.limits import Limits, no_garbage_collection
from pta.runtime.outputs import OutputPath, output_option, refuse_overwriting, report
from synthesis.commands.answers import report_each
from synthesis.commands.options import Gate, gate_options, graph_files, property_option


@command
@click.argument("model_path", metavar="MODEL", type=click.Path(path_type=Path, readable=False))
@property_option
@click.option("--stored", is_flag=True, help="Answer the queries that a UPPAAL model stores, the statistical ones too.")
@console.seed_option
@click.option("--at", metavar="POINT", help="The parameters' values: a file, or text such as 'delay=30, period=1/2'.")
@gate_options("every property holds")
@click.option(
    "--draw", "--plot", type=OutputPath(), metavar="FILE", help="Draw the automata: .svg, .png, .pdf or .dot."
)
@constants_option
@sender_option
@json_option
@output_option
@console.time_limit_option
@console.state_limit_option
def main(
    model_path: Path,
    properties: tuple[str, ...],
    stored: bool,
    seed: int | None,
    at: str | None,
    gate: Gate,
    draw: Path | None,
    constants: tuple[str, ...],
    senders: tuple[str, ...],
    as_json: bool,
    output: Path | None,
    time_limit: float | None,
    state_limit: int | None,
) -> None:
    """Prove or refute properties at one point, with a run where there is one.

    With no property, list the model's parameters and size, and warn of what may surprise: a clock that the initial
    constraint leaves free, a parameter that may be negative, an action that is declared and never used, a location
    that no edge leads to, and a name that nothing reads.

    \b
    Examples:
      check model.imi --at 'delay=30' --property 'A [ G loc[gate] != broken ]'
      check casestudies/flip_flop/flip_flop.imi
      check casestudies/sr_latch/sr_latch.imi --draw automata.svg
    """
    from pta.model.senders import with_senders
    from pta.readers.inputs import read_inputs, with_point

    limits = Limits.starting_now(time_limit, state_limit)
    refuse_overwriting([output, *graph_files(draw)])
    given, point = with_point(model_path, ",".join(constants), at)
    with no_garbage_collection(for_good=True):
        model, wanted, values = read_inputs(model_path, properties, given)
    model = with_senders(model, senders)
    if stored:
        from pta.readers.uppaal.queries import stored_queries

        wanted = stored_queries(model) + wanted
    if not wanted and (at or gate):
        raise InputError(f"{'--at' if at else '--require'} needs a property", hint="give one with --property")
    if gate.margin is not None:
        from synthesis.tiling.surroundings import margin_shortfalls, required_margin

        required_margin(model, gate.margin)
    try:
        if not wanted:
            from synthesis.inspection import inspect_model

            inspection = inspect_model(model)
            report(inspection.document(), inspection.__str__, as_json, output)
            return
        from synthesis.queries.checking import CheckResult, check_at
        from synthesis.queries.stored import check_or_simulate

        with console.progress_bar() as progress, no_garbage_collection(for_good=True):
            job = model, wanted, point, values, limits, progress
            answers = list(check_or_simulate(*job, seed) if stored else check_at(*job))
        report_each(answers, as_json, output)
    finally:
        if draw:
            from synthesis.inspection import draw_automata

            draw_automata(model, draw)
    if gate:
        outputs.require([f"{each.query} is not shown to hold" for each in answers if each.falls_short])
        judged = [
            (q, each) for q, each in zip(wanted, answers, strict=True) if isinstance(each, CheckResult) and each.verdict
        ]
        if not judged and (gate.margin is not None or not any(each.document().get("verdict") for each in answers)):
            raise InputError("there is nothing to require", hint="give a property that holds or fails")
        if gate.margin is not None:
            claims, named = [query for query, _ in judged], judged[0][1].point
            outputs.require(margin_shortfalls(model, claims, named, gate.margin, limits=limits))
