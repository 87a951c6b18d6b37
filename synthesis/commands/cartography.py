"""The `cartography` command."""

from pathlib import Path
from typing import Literal

import click

from pta.errors import InputError
from pta.model.exactness import is_exact
from pta.model.properties import Extremum
from pta.readers.boxes import Box, read_box
from pta.readers.points import parse_assignments
from pta.runtime import console, outputs
from pta.runtime.limits import Limits
from synthesis.commands.maps import (
    Drawing,
    EarlyColours,
    check_gate,
    drawing_options,
    map_gate_options,
    pass_gate,
    show,
)
from synthesis.commands.options import Gate, graph_option, property_option, statistics_options
from synthesis.reports.cartography import Cartography
from synthesis.results import MapData
from synthesis.results.models import read_any_model
from synthesis.tiling.cover import HOLE_TILES
from synthesis.tiling.job import cartography
from synthesis.tiling.traces import is_tile_trace, save_tile_traces
from synthesis.verdicts.settings import Statistics


@console.command
@click.argument("box_path", metavar="V0.box", type=click.Path(path_type=Path, readable=False))
@click.option("--model", type=click.Path(path_type=Path, readable=False), help="The model, if the box names none.")
@property_option
@click.option(
    "--cover",
    type=click.Choice(["dense", "grid", "none"]),
    help="Tile the integer points (grid), also what lies between them (dense), or nothing (none). [default: dense, but"
    " only for some seconds once the whole box has its colours]",
)
@click.option(
    "--hole-tiles",
    type=click.IntRange(0),
    metavar="N",
    help=f"About how many tiles to spend between the integer points. [default: {HOLE_TILES}, more for a large map]",
)
@map_gate_options
@drawing_options
@graph_option("Draw each tile's trace set: traces.svg gives traces-1.svg, traces-2.svg and so on.")
@console.constants_option
@console.sender_option
@console.json_option
@outputs.output_option
@click.option("--resume", is_flag=True, help="Go on from the unfinished result in the file of -o.")
@console.jobs_option
@console.cluster_option
@statistics_options
@console.time_limit_option
@console.state_limit_option
@click.option("--tile-limit", type=click.IntRange(1), metavar="N", help="Stop after N tiles.")
def main(
    box_path: Path,
    model: Path | None,
    properties: tuple[str, ...],
    cover: Literal["dense", "grid", "none"] | None,
    hole_tiles: int | None,
    gate: Gate,
    drawing: Drawing,
    traces: Path | None,
    constants: tuple[str, ...],
    senders: tuple[str, ...],
    as_json: bool,
    output: Path | None,
    resume: bool,
    jobs: int,
    cluster: str | None,
    statistics: Statistics,
    time_limit: float | None,
    state_limit: int | None,
    tile_limit: int | None,
) -> None:
    """Colour a box of parameter values good or bad, and cover it with tiles.

    V0.box may also be IMITATOR's .v0 or BCcover file. --property replaces the properties of the box.

    \b
    Examples:
      cartography casestudies/rcp/V0.box --plot map.png
      cartography V0.box --property 'A [ G loc[gate] != broken ]' -o result.json --jobs 4
    """
    outputs.refuse_overwriting([output, drawing.plot, traces])
    for path in (output, drawing.plot):
        if path and traces and is_tile_trace(path, traces):
            raise InputError(f"{path} would be written twice", hint="--traces writes it too; give it another name")
    values = parse_assignments(", ".join(constants)) if constants else {}
    box = read_box(box_path, model, values, senders, properties, read_any_model)
    wanted = box.properties
    if any(isinstance(found.formula, Extremum) for found in wanted):
        if gate or traces or resume or tile_limit or cover not in (None, "none"):
            raise InputError("'sup' and 'inf' give a function, which has no tiles and no verdict")
        _show_functions(box, drawing, Limits.starting_now(time_limit, state_limit), as_json, output)
        return
    blank = Cartography(box.ranges, (), order=box.order, fixed=box.fixed, annotations=box.annotations)
    drawing.check(blank, wanted)
    check_gate(gate, blank, wanted)
    if traces and (cover == "none" or not is_exact(box.model)):
        raise InputError("--traces draws tiles, and this map has none")

    early = EarlyColours()

    def work(progress: console.Progress) -> Cartography:
        return cartography(
            box,
            cover=cover,
            hole_tiles=hole_tiles,
            statistics=statistics,
            jobs=jobs,
            cluster=cluster,
            time_limit=time_limit,
            state_limit=state_limit,
            tile_limit=tile_limit,
            output=output,
            resume=resume,
            progress=progress,
            announce=None if as_json else early.print,
        )

    def draw_traces(result: MapData) -> None:
        if traces and result.stopped != "Ctrl-C":  # after a limit, the tiles that were found are drawn
            save_tile_traces(result, box.model, traces)

    pass_gate(gate, show(work, as_json, drawing, draw_traces, early))


def _show_functions(box: Box, drawing: Drawing, limits: Limits, as_json: bool, output: Path | None) -> None:
    """`sup` and `inf` over the box. The picture is that of the first."""
    from synthesis.commands.answers import draw_answer, report_each
    from synthesis.maps import check_region_path
    from synthesis.maps.view import box_view
    from synthesis.queries.solving import synthesize_each

    if other := next((found for found in box.properties if not isinstance(found.formula, Extremum)), None):
        raise InputError("a map shows colours or a function, not both", other.place, "choose with --property")
    axes = None
    if drawing.plot:
        check_region_path(drawing.plot)
        axes = box_view(box.ranges, box.order, drawing.axes, drawing.at).axes
    with console.progress_bar() as progress:
        answers = list(synthesize_each(box.model, box.properties, within=box.ranges, limits=limits, progress=progress))
    try:
        report_each(answers, as_json, output)
    finally:
        draw_answer(answers[0], drawing.plot, axes, drawing.at)
