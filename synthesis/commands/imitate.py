"""The `imitate` command."""

from pathlib import Path

import click

from pta.errors import InputError
from pta.linear import outward
from pta.model.senders import with_senders
from pta.model.valuations import constant_texts
from pta.readers.inputs import parameters_at, read_inputs
from pta.readers.points import read_point
from pta.runtime import console, outputs
from pta.runtime.graphviz import write_graph
from pta.runtime.limits import LimitReached, Limits, no_garbage_collection, why_stopped
from pta.runtime.rounding import estimate_text
from synthesis.commands.answers import warn_of
from synthesis.commands.options import (
    Gate,
    gate_options,
    graph_files,
    graph_option,
    property_option,
    statistics_options,
)
from synthesis.tiling.inverse import inverse_method, unfinished_document
from synthesis.verdicts.settings import Statistics


@console.command
@click.argument("model_path", metavar="MODEL", type=click.Path(path_type=Path, readable=False))
@click.option("--pi0", metavar="POINT", help="The reference point: a file, or text such as 'delay=30, period=1/2'.")
@click.option("--complete", is_flag=True, help="Give the whole class of the point, which may not be convex.")
@property_option
@gate_options("every property holds at the point")
@graph_option("Draw the trace set in this .dot, .svg, .png or .pdf file.")
@console.constants_option
@console.sender_option
@console.json_option
@outputs.output_option
@statistics_options
@console.time_limit_option
@console.state_limit_option
def main(
    model_path: Path,
    pi0: str | None,
    complete: bool,
    properties: tuple[str, ...],
    gate: Gate,
    traces: Path | None,
    constants: tuple[str, ...],
    senders: tuple[str, ...],
    as_json: bool,
    output: Path | None,
    statistics: Statistics,
    time_limit: float | None,
    state_limit: int | None,
) -> None:
    """Widen a reference point into a tile of parameter values with the same traces.

    \b
    Examples:
      imitate casestudies/rcp/rcp.imi --pi0 casestudies/rcp/rcp.pi0
      imitate model.imi --pi0 'delay=30, period=1/2' --complete --traces traces.svg
    """
    limits = Limits.starting_now(time_limit, state_limit)
    outputs.refuse_overwriting([output, *graph_files(traces)])
    model, wanted, values = read_inputs(model_path, properties, ", ".join(constants), parameters_at(model_path, pi0))
    model = with_senders(model, senders)
    point = read_point(pi0, model)
    if gate and not properties:
        raise InputError("--require needs a property", hint="give one with --property")
    if gate.margin is not None:
        from synthesis.tiling.surroundings import margin_shortfalls, required_margin

        required_margin(model, gate.margin)
    if properties:
        from synthesis.queries.answers import sift
        from synthesis.verdicts import assess, check_properties

        wanted, refused = sift(wanted, lambda found: check_properties(model, [found]))
        warn_of([each.error for each in refused], len(wanted))
    try:
        with console.progress_bar(), no_garbage_collection(for_good=True):
            result = inverse_method(model, point, complete=complete, limits=limits)
    except (LimitReached, KeyboardInterrupt) as reason:
        stopped = why_stopped(reason)
        words = f"Stopped by {stopped} before the exploration ended, so there is no tile."
        outputs.report(unfinished_document(model, point, stopped), lambda: words, as_json, output)
        return
    document, texts = result.document(), [result.words()]
    if properties:
        try:
            with console.progress_bar():
                assessment = assess(model, wanted, result.tile, result.point, statistics, limits)
        except (LimitReached, KeyboardInterrupt) as reason:
            document |= {"complete": False, "stopped": why_stopped(reason)}
            texts.append(f"Stopped by {document['stopped']} before the properties were decided.")
            from synthesis.probability import StoppedWithBounds

            if isinstance(reason, StoppedWithBounds) and len(wanted) == 1:
                document["probability"] = bounds = outward(reason.piece.low, reason.piece.high)
                texts.append(f"At the reference point, the probability is {estimate_text(None, bounds)}.")
        else:
            given = constant_texts(values)
            document |= {"model": model.source, "constants": given, **assessment.document()}  # so that a run replays
            document["refused"] = [each.document() for each in refused]
            texts += [assessment.words(), *(each.words() for each in refused)]
    try:
        outputs.report(document, lambda: "\n\n".join(texts), as_json, output)
    finally:
        if traces and document["stopped"] != "Ctrl-C":
            write_graph(result.traces_dot(), traces)
    if gate:
        judged = [(q, each.verdict) for q, each in zip(wanted, assessment.outcomes, strict=True) if each.verdict]
        unmet = [*(each.query for each in refused), *(query.text for query, verdict in judged if verdict != "good")]
        outputs.require(f"{text} is not shown to hold" for text in unmet)
        if not judged:
            raise InputError("there is nothing to require", hint="give a property that holds or fails")
        if gate.margin is not None:
            claims = [query for query, _ in judged]
            outputs.require(margin_shortfalls(model, claims, point, gate.margin, statistics, limits))
