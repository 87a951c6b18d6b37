"""The `tilemap` command."""

from pathlib import Path

import click

from pta.runtime.console import command
from pta.runtime.outputs import OutputPath, refuse_overwriting
from synthesis.maps import check_map_path, save_map
from synthesis.maps.layers import Colouring
from synthesis.maps.options import at_option, axes_option, colour_option, tiles_option
from synthesis.maps.view import SliceValues


@command
@click.argument("result", type=click.Path(path_type=Path, readable=False), metavar="RESULT.json")
@click.option(
    "-o",
    "--output",
    "outputs",
    type=OutputPath(),
    multiple=True,
    required=True,
    metavar="FILE",
    help="A .png, .svg, .pdf, .html or .csv file to write. May be repeated.",
)
@axes_option
@at_option
@colour_option
@tiles_option
def main(
    result: Path,
    outputs: tuple[Path, ...],
    axes: tuple[str, ...] | None,
    at: SliceValues | None,
    colour: Colouring,
    tiles: bool | None,
) -> None:
    """Draw a result that `cartography -o` saved: as a picture, an explorable page, or a table of its tiles.

    \b
    Examples:
      tilemap result.json -o map.png
      tilemap result.json -o map.html
      tilemap result.json -o heat.svg --colour probability --axes a,b --at c=3
    """
    from synthesis.reports.cartography import load_cartography

    refuse_overwriting(map(check_map_path, outputs), [result])
    cartography = load_cartography(result)
    for output in outputs:
        save_map(cartography, output, axes, at, colour, tiles)
