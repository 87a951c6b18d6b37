"""The `explain` command."""

from pathlib import Path

import click

from pta.errors import InputError
from pta.runtime import console, outputs
from pta.runtime.limits import Limits
from synthesis.commands.options import Gate, gate_options, model_option, result_argument
from synthesis.summary.requirements import Requirement
from synthesis.verdicts.designs import Explainer
from synthesis.verdicts.explanation import compare_tiles, explain_tile
from synthesis.verdicts.saved import open_result


@console.command
@result_argument
@click.argument("tile", type=int, required=False)
@click.argument("other", type=int, required=False)
@click.option("--at", multiple=True, metavar="POINT", help="A point: 'a=3, b=1/2', a file, or the name of a design.")
@click.option("--tolerance", metavar="A=2,B=5%", help="Measure the margin by these tolerances, not those of the box.")
@gate_options("the point is good")
@model_option
@console.json_option
@outputs.output_option
@console.time_limit_option
@console.state_limit_option
def main(
    result_path: Path,
    tile: int | None,
    other: int | None,
    at: tuple[str, ...],
    tolerance: str | None,
    gate: Gate,
    model_path: Path | None,
    as_json: bool,
    output: Path | None,
    time_limit: float | None,
    state_limit: int | None,
) -> None:
    """Explain a point or a tile of a result that `cartography` or `synthesize` saved.

    For a point, it gives the verdict, the margins, the nearest bad point and a run there. With neither --at nor TILE,
    it does so for each design point of the box. For TILE, it gives a timed run that makes it bad, or the shortest trace
    that tells it from OTHER. Save the answer with -o, and `replay` checks the run against the model.

    \b
    Examples:
      explain result.json --at 'delay=30, period=1/2' --require-margin 5
      explain result.json 7 -o run.json
      explain result.json 7 8
    """
    limits = Limits.starting_now(time_limit, state_limit)
    outputs.refuse_overwriting([output], [result_path])
    if tile is not None:
        if at or tolerance or gate:
            raise InputError("--at, --tolerance and --require are about a point", hint="leave the tile's number out")
        with console.progress_bar():
            result, model = open_result(result_path, model_path)
            answer = (
                explain_tile(result, tile, model=model, limits=limits)
                if other is None
                else compare_tiles(result, tile, other, model=model, limits=limits)
            )
        outputs.report(answer.document(), answer.words, as_json, output)
        return

    with console.progress_bar():
        explainer = Explainer(result_path, model_path)
        terrain = explainer.terrain
        if not (points := [", ".join(at)] if at or not terrain.order else list(terrain.annotations.designs)):
            raise InputError("there is nothing to explain", hint="give a point with --at, or the number of a tile")
        answers = [explainer.explain(point, tolerance, limits) for point in points]
    requirement = Requirement.of(gate.margin, terrain.gauge.names, answers[0].design.tolerances)
    documents = [each.document() for each in answers]
    several = {
        "complete": all(each["complete"] for each in documents),
        **(answers[0].origin or {}),
        "results": documents,
    }
    outputs.report(
        several if len(answers) > 1 else documents[0], lambda: "\n\n".join(map(str, answers)), as_json, output
    )
    if gate:
        outputs.require(shortfall for each in answers for shortfall in each.shortfalls(requirement))
