"""The `tilemap` command."""

from pathlib import Path

import click

from pta.errors import InputError
from pta.runtime.console import command, json_option
from pta.runtime.outputs import OutputPath, refuse_overwriting, report
from synthesis.maps import check_map_path, check_region_path, save_comparison, save_map
from synthesis.maps.layers import Colouring
from synthesis.maps.options import at_option, axes_option, colour_option, tiles_option
from synthesis.maps.view import SliceValues


@command
@click.argument("result", type=click.Path(path_type=Path, readable=False), metavar="RESULT.json")
@click.argument("later", type=click.Path(path_type=Path, readable=False), metavar="[LATER.json]", required=False)
@click.option(
    "-o",
    "--output",
    "outputs",
    type=OutputPath(),
    multiple=True,
    metavar="FILE",
    help="A .png, .svg, .pdf, .html or .csv file to write. May be repeated.",
)
@axes_option
@at_option
@colour_option
@tiles_option
@json_option
def main(
    result: Path,
    later: Path | None,
    outputs: tuple[Path, ...],
    axes: tuple[str, ...] | None,
    at: SliceValues | None,
    colour: Colouring,
    tiles: bool | None,
    as_json: bool,
) -> None:
    """Draw a result that `cartography -o` saved: as a picture, an explorable page, or a table of its tiles.

    With two results, say what became good and what became bad from the first to the second, and with -o draw that.

    \b
    Examples:
      tilemap result.json -o map.png
      tilemap result.json -o map.html
      tilemap result.json -o heat.svg --colour probability --axes a,b --at c=3
      tilemap before.json after.json -o changes.png
    """
    from synthesis.reports.cartography import compare_maps, load_cartography

    if later is None:
        if not outputs or as_json:
            raise click.UsageError("Missing option '-o'." if not as_json else "--json is for comparing two results.")
        refuse_overwriting(map(check_map_path, outputs), [result])
        cartography = load_cartography(result)
        for output in outputs:
            save_map(cartography, output, axes, at, colour, tiles)
        return
    if colour != "verdict" or tiles:
        raise InputError("a comparison shows verdicts only", hint="leave --colour and --tiles out")
    if (axes or at) and not outputs:
        raise InputError("--axes and --at shape a picture, and none is asked for", hint="add -o FILE")
    refuse_overwriting(map(check_region_path, outputs), [result, later])
    comparison = compare_maps(result, later)
    for output in outputs:
        save_comparison(comparison, output, axes, at)
    report(comparison.document() if as_json else {}, comparison.words, as_json, None)
