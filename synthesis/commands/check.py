"""The `check` command."""

from pathlib import Path

import click

from pta.runtime.console import command, constants_option, json_option, sender_option
from pta.runtime.outputs import OutputPath, output_option, refuse_overwriting, report
from synthesis.commands.options import graph_files


@command
@click.argument("model_path", metavar="MODEL", type=click.Path(path_type=Path, readable=False))
@click.option(
    "--draw", "--plot", type=OutputPath(), metavar="FILE", help="Draw the automata: .svg, .png, .pdf or .dot."
)
@constants_option
@sender_option
@json_option
@output_option
def main(
    model_path: Path,
    draw: Path | None,
    constants: tuple[str, ...],
    senders: tuple[str, ...],
    as_json: bool,
    output: Path | None,
) -> None:
    """Read a model, list its parameters and size, and warn of what may surprise.

    It warns of a clock that the initial constraint leaves free, a parameter that may be negative, an action that is
    declared and never used, a location that no edge leads to, and a name that nothing reads.

    \b
    Examples:
      check casestudies/flip_flop/flip_flop.imi
      check casestudies/sr_latch/sr_latch.imi --draw automata.svg
    """
    from pta.model.senders import with_senders
    from pta.readers import read_model
    from pta.readers.points import parse_assignments
    from synthesis.inspection import draw_automata, inspect_model

    refuse_overwriting([output, *graph_files(draw)])
    inspection = inspect_model(with_senders(read_model(model_path, parse_assignments(",".join(constants))), senders))
    try:
        report(inspection.document(), inspection.__str__, as_json, output)
    finally:
        if draw:
            draw_automata(inspection.model, draw)
