"""The `explain` command."""

from pathlib import Path

import click

from pta.runtime import console, outputs
from pta.runtime.limits import Limits
from synthesis.commands.options import model_option, result_argument
from synthesis.verdicts.explanation import compare_tiles, explain_tile
from synthesis.verdicts.saved import open_result


@console.command
@result_argument
@click.argument("tile", type=int)
@click.argument("other", type=int, required=False)
@model_option
@console.json_option
@outputs.output_option
@console.time_limit_option
@console.state_limit_option
def main(
    result_path: Path,
    tile: int,
    other: int | None,
    model_path: Path | None,
    as_json: bool,
    output: Path | None,
    time_limit: float | None,
    state_limit: int | None,
) -> None:
    """Show a timed run that makes TILE bad, or the shortest trace that tells TILE from OTHER.

    Save the answer with -o, and `replay` checks the run against the model.

    \b
    Examples:
      explain result.json 7 -o run.json
      explain result.json 7 8
    """
    limits = Limits.starting_now(time_limit, state_limit)
    outputs.refuse_overwriting([output], [result_path])
    with console.progress_bar():
        result, model = open_result(result_path, model_path)
        answer = (
            explain_tile(result, tile, model=model, limits=limits)
            if other is None
            else compare_tiles(result, tile, other, model=model, limits=limits)
        )
    outputs.report(answer.document(), answer.words, as_json, output)
