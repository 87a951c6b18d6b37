"""Maps of cartographies and of bare regions: pictures, an explorable page, and a table.

Importing this is cheap: matplotlib is loaded only when something is drawn.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pta.errors import InputError
from pta.linear import Region
from pta.runtime.files import check_writable, write_atomically
from synthesis.maps.view import AxisRanges, SliceValues, box_view

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from synthesis.maps.layers import Colouring
    from synthesis.results import MapData
    from synthesis.summary.changes import MapComparison

__all__ = [
    "box_view",
    "check_map_path",
    "check_region_path",
    "comparison_figure",
    "map_figure",
    "region_figure",
    "save_comparison",
    "save_map",
    "save_region",
]

_PICTURES = (".png", ".svg", ".pdf")


def check_map_path(path: str | Path) -> Path:
    """Refuse a file that `save_map` could not write, before the work is done."""
    return _checked(Path(path), (*_PICTURES, ".html", ".csv"))


def check_region_path(path: str | Path) -> Path:
    return _checked(Path(path), _PICTURES)


def map_figure(
    result: "MapData",
    axes: Sequence[str] | None = None,
    at: SliceValues | None = None,
    colour: "Colouring" = "verdict",
    tiles: bool | None = None,
) -> "Figure":
    """The map over one or two `axes`, sliced where `at` says. By default, tiles are drawn only if they are few."""
    from synthesis.maps.scene import map_scene, map_view

    scene = map_scene(result, map_view(result, axes, at), colour, tiles)  # before matplotlib, so a slip is told at once
    from synthesis.maps.figure import draw

    return draw(scene)


def save_map(
    result: "MapData",
    path: str | Path,
    axes: Sequence[str] | None = None,
    at: SliceValues | None = None,
    colour: "Colouring" = "verdict",
    tiles: bool | None = None,
) -> None:
    """Write a picture (.png, .svg, .pdf), an explorable page (.html) or a table of all the tiles (.csv)."""
    path = check_map_path(path)
    if path.suffix.lower() == ".html":
        from synthesis.maps.page import map_page
        from synthesis.maps.scene import map_view

        write_atomically(path, map_page(result, map_view(result, axes, at), colour, tiles))
    elif path.suffix.lower() == ".csv":
        from synthesis.maps.table import tile_table

        box_view(result.ranges, result.order, axes, at)  # the table has no use for them, but a slip is still a slip
        write_atomically(path, tile_table(result))
    else:
        _save_picture(map_figure(result, axes, at, colour, tiles), path)


def comparison_figure(
    comparison: "MapComparison", axes: Sequence[str] | None = None, at: SliceValues | None = None
) -> "Figure":
    """What has changed between two maps, in one slice."""
    from synthesis.maps.changes import comparison_scene
    from synthesis.maps.figure import draw

    return draw(comparison_scene(comparison, axes, at))


def save_comparison(
    comparison: "MapComparison", path: str | Path, axes: Sequence[str] | None = None, at: SliceValues | None = None
) -> None:
    """Write `comparison_figure` to a .png, .svg or .pdf file."""
    path = check_region_path(path)
    _save_picture(comparison_figure(comparison, axes, at), path)


def region_figure(
    names: Sequence[str],
    region: Region,
    axes: Sequence[str] | None = None,
    at: SliceValues | None = None,
    window: AxisRanges | None = None,
    title: str = "",
) -> "Figure":
    """A region over the parameters `names`. The picture holds all its corners, unless `window` gives other ranges."""
    from synthesis.maps.figure import draw
    from synthesis.maps.window import region_scene

    return draw(region_scene(names, region, axes, at, window or {}, title))


def save_region(
    names: Sequence[str],
    region: Region,
    path: str | Path,
    axes: Sequence[str] | None = None,
    at: SliceValues | None = None,
    window: AxisRanges | None = None,
    title: str = "",
) -> None:
    """Write `region_figure` to a .png, .svg or .pdf file."""
    path = check_region_path(path)
    _save_picture(region_figure(names, region, axes, at, window, title), path)


def _checked(path: Path, suffixes: tuple[str, ...]) -> Path:
    if path.suffix.lower() not in suffixes:
        kinds = f"{', '.join(suffixes[:-1])} or {suffixes[-1]}"
        raise InputError(f"cannot draw {path}: its extension names no known format", hint=f"name a {kinds} file")
    check_writable(path)
    return path


def _save_picture(figure: "Figure", path: Path) -> None:
    from pta.runtime.pictures import picture_bytes

    write_atomically(path, picture_bytes(figure, path.suffix[1:].lower()))
