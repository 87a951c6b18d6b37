"""The options of every command that draws."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from pta.errors import InputError
from pta.runtime.outputs import OutputPath
from synthesis.maps import check_map_path, check_region_path


def _checked(check: Callable[[Any], Any]) -> Callable[[click.Context, click.Parameter, Any], Any]:
    """A callback that passes an option through `check`. An option that was not given becomes None."""

    def callback(context: click.Context, option: click.Parameter, value: Any) -> Any:
        try:
            return None if value in (None, ()) else check(value)
        except InputError as error:
            raise click.BadParameter(str(error)) from None

    return callback


def _assignments(texts: tuple[str, ...]) -> Any:
    from pta.readers.points import parse_assignments

    return parse_assignments(", ".join(texts), "--at")


def _plot_option(check: Callable[[Path], Path], help: str) -> Callable[[Any], Any]:
    return click.option("--plot", type=OutputPath(), metavar="FILE", callback=_checked(check), help=help)


plot_option = _plot_option(check_map_path, "Draw the map in this .png, .svg, .pdf or .html file.")
region_plot_option = _plot_option(check_region_path, "Draw the region in this .png, .svg or .pdf file.")
axes_option = click.option(
    "--axes",
    metavar="A,B",
    callback=_checked(lambda text: tuple(text.split(","))),
    help="The parameters across and up. [default: the first two]",
)
at_option = click.option(
    "--at",
    multiple=True,
    metavar="C=3,D=1/2",
    callback=_checked(_assignments),
    help="Slice at these values of the other parameters.",
)
colour_option = click.option(
    "--colour",
    "--color",
    "colour",
    type=click.Choice(["verdict", "probability", "reward"]),
    default="verdict",
    help="Colour by verdict, or draw the probability or the reward as a heat map. [default: verdict]",
)
tiles_option = click.option(
    "--tiles/--no-tiles", default=None, help="Draw the tiles, or only the colours. [default: the tiles if they are few]"
)
