"""Painting a scene on one pair of matplotlib axes. Lengths on the paper are in points."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import Normalize, to_hex
from matplotlib.lines import Line2D
from matplotlib.patches import Patch as Swatch
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Affine2D

from synthesis.maps.colours import (
    HATCH_INK,
    HEAT,
    INK,
    PAINTS,
    TIMELOCK_HATCH,
    TINT_MEANING,
    TINTS,
    VAGUE,
    VAGUE_WIDTH,
    Paint,
)
from synthesis.maps.numbering import CROWD, Paper, TileNumber, area
from synthesis.maps.outlines import Outline, PlanePosition
from synthesis.maps.scene import Patch, ProbabilityRange, Scene
from synthesis.maps.smoothing import coverage, joined_path, raster_axes, widened

PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}  # users' text is never markup
_DASHES = (0, (3.2, 2.2))
_GOOD_BORDER = "border of the good region"
_STROKE = 0.8
_SLIVER = 0.5  # a tile thinner than this would be hidden by its own border


def printable(text: str) -> str:
    """Control characters would make an SVG file ill-formed."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _marker(shape: str, fill: str, size: float, edge: str = INK) -> Line2D:
    return Line2D([], [], linestyle="", marker=shape, markeredgecolor=edge, markerfacecolor=fill, markersize=size)


class Panel:
    """`legend` holds a sample of each kind of thing that was painted."""

    def __init__(self, axes: Axes, scene: Scene, paper: Paper, numbers: Sequence[TileNumber]) -> None:
        self._axes, self._scene, self._paper = axes, scene, paper
        self._stroke = max(0.12, _STROKE / max(1.0, len(scene.borders) / CROWD) ** 0.4)
        self.legend: dict[str, Artist] = {}
        axes.set(xlim=paper.across, ylim=paper.up, facecolor="white", autoscale_on=False)
        axes.grid(False)
        axes.tick_params(colors=INK, labelsize=9, length=3)
        axes.ticklabel_format(useOffset=False, scilimits=(-4, 6))
        if not 1e-3 <= max(map(abs, paper.up)) < 1e6:  # a common factor would be written over the notes above the map
            axes.yaxis.set_major_formatter("{x:.14g}")
        axes.locator_params(steps=[1, 2, 5, 10])
        axes.spines[:].set(color=INK if scene.tiled else HATCH_INK, linewidth=_STROKE if scene.tiled else 0.4)
        self._grid()
        self._fill([patch for patch in scene.patches if patch.outline.sides])
        self._hairlines()
        self._band()
        self._borders()
        self._good_border()
        self._thin()
        self._numbers(numbers)
        self._pins()

    def _heat(self, intervals: Sequence[ProbabilityRange]) -> Any:
        scale = self._scene.heat
        assert scale
        return matplotlib.colormaps[HEAT](Normalize(scale.low, scale.high)(list(map(scale.middle, intervals))))

    def _grid(self) -> None:
        """Each value of the grid is the centre of a pixel, so the image overhangs the box by half a pixel."""
        heights, scale = self._scene.heights, self._scene.heat
        if heights is None or not scale:
            return
        (left, right), (bottom, top) = (map(float, ends) for ends in self._scene.view.frame)
        if left == right or bottom == top:
            (left, right), (bottom, top) = self._paper.across, self._paper.up
        across, up = (right - left) / max(heights.shape[1] - 1, 1) / 2, (top - bottom) / max(len(heights) - 1, 1) / 2
        extent = (left - across, right + across, bottom - up, top + up)
        look: dict[str, Any] = {"interpolation": "bilinear", "interpolation_stage": "data", "aspect": "auto"}
        self._axes.imshow(heights, HEAT, Normalize(scale.low, scale.high), origin="lower", extent=extent, **look)
        if numpy.isnan(heights).any():
            self._axes.set_facecolor(self._style(PAINTS["no value"])["facecolor"])

    def _colour(self, paint: Paint | ProbabilityRange) -> str:
        return paint.colour if isinstance(paint, Paint) else to_hex(self._heat([paint])[0])

    def _fill(self, patches: list[Patch]) -> None:
        groups: dict[Paint, list[Outline]] = {}
        heated: list[tuple[Outline, ProbabilityRange]] = []
        for outline, paint in patches:
            if isinstance(paint, Paint):
                groups.setdefault(paint, []).append(outline)
            else:
                heated.append((outline, paint))
        for paint, outlines in groups.items():
            self._area(outlines, paint)
        if heated:
            colours = self._heat([interval for _, interval in heated])
            shapes = [outline.positions for outline, _ in heated]
            self._axes.add_collection(PolyCollection(shapes, color=colours, linewidths=0.3), autolim=False)
        if vague := [outline for outline, (low, high) in heated if high - low > VAGUE_WIDTH]:
            self._area(vague, VAGUE)
        if marked := [outline for outline in self._scene.timelocks if outline.sides]:
            self._area(marked, TIMELOCK_HATCH)

    def _area(self, outlines: Sequence[Outline], paint: Paint) -> None:
        self._axes.add_artist(PathPatch(joined_path(outlines), linewidth=0, snap=False, **self._style(paint)))

    def _band(self) -> None:
        if not self._scene.band:
            return
        places, band = raster_axes(self._paper), widened(self._scene.band, self._paper)
        if not self._scene.heat:
            self._axes.contourf(*places, band, levels=[0, math.inf], colors=[PAINTS["undecided"].colour])
            if excluded := [each.outline for each in self._scene.patches if each.paint == PAINTS["excluded"]]:
                self._area(excluded, PAINTS["excluded"])
        elif (good := numpy.minimum(coverage(self._scene.good, self._paper) - 0.5, -band)).max() > 0:
            lines = self._axes.contour(*places, good, levels=[0], colors=INK, linewidths=1.1, zorder=2.5)
            lines.set_path_effects([withStroke(linewidth=2.6, foreground="white")])
            self.legend[_GOOD_BORDER] = Line2D([], [], color=INK, linewidth=1.1)

    def _style(self, paint: Paint) -> dict[str, Any]:
        """How to fill with a paint, which thereby earns its place in the legend."""
        style: dict[str, Any] = {"facecolor": paint.colour, "edgecolor": HATCH_INK, "hatch": paint.hatch * 3}
        if (meaning := TINT_MEANING if paint in TINTS else paint.meaning) not in self.legend:
            self.legend[meaning] = Swatch(linewidth=0.6, **style)
        return style

    def _hairlines(self) -> None:
        if patches := self._scene.hairlines:
            shapes, colours = (
                [each.outline.positions for each in patches],
                [self._colour(each.paint) for each in patches],
            )
            traced = PolyCollection(shapes, facecolors="none", edgecolors=colours, linewidths=0.4, joinstyle="round")
            self._axes.add_collection(traced, autolim=False)

    def _borders(self) -> None:
        """The tile across an open face draws it solid, so the dashes stand just inside the tile that lacks it."""
        closed, dashed, shifts = [], [], []
        for outline in self._scene.borders:
            ends = outline.positions
            corners = self._paper.place(ends)
            thickness = area(corners)
            for index, side in enumerate(outline.sides):
                after = (index + 1) % len(ends)
                if side == "closed":
                    closed.append((ends[index], ends[after]))
                elif side == "open":
                    dashed.append((ends[index], ends[after]))
                    shifts.append(self._inwards(corners[index], corners[after], thickness))
        look: dict[str, Any] = {"colors": INK, "linewidths": self._stroke, "zorder": 2}
        self._axes.add_collection(LineCollection(closed, capstyle="round", **look), autolim=False)
        if closed:
            self.legend["closed face"] = Line2D([], [], color=INK, linewidth=_STROKE)
        if dashed:
            in_points = Affine2D().scale(1 / 72) + self._axes.figure.dpi_scale_trans
            lines = LineCollection(dashed, linestyles=[_DASHES], offsets=shifts, offset_transform=in_points, **look)
            lines.set_transform(self._axes.transData)
            self._axes.add_collection(lines, autolim=False)
            self.legend["open face"] = Line2D([], [], color=INK, linewidth=_STROKE, linestyle=_DASHES)

    def _good_border(self) -> None:
        halo = [withStroke(linewidth=2.6, foreground="white")] if self._scene.heat else []
        for is_closed, meaning in ((False, "border, itself not good"), (True, _GOOD_BORDER)):
            if ends := [stretch[:2] for stretch in self._scene.good_border if stretch.is_closed == is_closed]:
                look: dict[str, Any] = {"color": INK, "linewidth": 1.1, "linestyle": "-" if is_closed else _DASHES}
                xs, ys = ([x for start, end in ends for x in (start[k], end[k], math.nan)] for k in (0, 1))
                self._axes.add_line(Line2D(xs, ys, solid_capstyle="round", path_effects=halo, zorder=2.5, **look))
                self.legend[meaning] = Line2D([], [], **look)

    def _inwards(self, start: PlanePosition, end: PlanePosition, size: float) -> PlanePosition:
        length = math.dist(start, end)
        if not (length and self._scene.tiled):
            return 0, 0
        shift = min(2.2 * self._stroke, size / length / 3) / length
        return (start[1] - end[1]) * shift, (end[0] - start[0]) * shift

    def _skeleton(self, outline: Outline) -> list[PlanePosition]:
        """The segment or the point that stands for an outline too thin to see. Empty if it needs none."""
        positions = outline.positions
        if not outline.sides:
            return positions
        corners = self._paper.place(positions)
        pairs = itertools.combinations(range(len(corners)), 2)
        length, start, end = max((math.dist(corners[i], corners[j]), i, j) for i, j in pairs)
        if area(corners) > length * _SLIVER / 2:
            return []
        return [positions[start], positions[end]] if length > 2 else [positions[start]]

    def _thin(self) -> None:
        """Segments and points are drawn wide enough to show their colour. So are slivers, where there is room."""
        whole = set(self._scene.borders if len(self._scene.borders) <= CROWD else ())
        thin = [
            (skeleton, paint)
            for outline, paint in self._scene.patches
            if (not outline.sides or (whole and outline in whole)) and (skeleton := self._skeleton(outline))
        ]
        for _, paint in thin:
            if isinstance(paint, Paint):
                self._style(paint)
        scale = max(0.3, self._stroke)
        if segments := [(ends, self._colour(paint)) for ends, paint in thin if len(ends) == 2]:
            lines, colours = zip(*segments, strict=True)
            edged = [withStroke(linewidth=4.6, foreground=INK)]
            self.legend["a line only"] = Line2D([], [], color=colours[0], linewidth=3.2, path_effects=edged)
            for width, layer in ((4.6, [INK]), (3.2, colours)):
                drawn = LineCollection(lines, colors=layer, linewidths=width * scale, zorder=3, clip_on=False)
                self._axes.add_collection(drawn, autolim=False)

        look: dict[str, Any] = {"edgecolors": INK, "linewidths": 0.8 * scale, "zorder": 4, "clip_on": False}
        points = {ends[0]: self._colour(paint) for ends, paint in thin if len(ends) == 1}
        holes = {(x / w, y / w) for outline in self._scene.borders for x, y, w in outline.holes}
        if uncovered := sorted(holes - points.keys()):
            xs, ys = zip(*uncovered, strict=True)
            self._axes.scatter(xs, ys, s=(5 * scale) ** 2, c="white", **look)
            self.legend["open end"] = _marker("o", "white", 5)
        if points:
            xs, ys = zip(*points, strict=True)
            self._axes.scatter(xs, ys, s=(7 * scale) ** 2, c=list(points.values()), marker="D", **look)
            self.legend["a point only"] = _marker("D", next(iter(points.values())), 5)

    def _pins(self) -> None:
        (left, right), (bottom, top) = self._paper.across, self._paper.up
        for kind, label, (x, y), spread in self._scene.pins:
            if not (left <= x <= right and bottom <= y <= top):
                continue
            look = ("o", INK, 7, "white") if kind == "design point" else ("*", "white", 14, INK)
            self.legend[kind], drawn = _marker(*look), _marker(*look)
            drawn.set(data=([x], [y]), zorder=7, clip_on=False)
            self._axes.add_line(drawn)
            if spread:
                style: dict[str, Any] = {
                    "facecolor": (1, 1, 1, 0.35),
                    "edgecolor": INK,
                    "linestyle": ":",
                    "linewidth": 1,
                }
                corner = (x - spread[0], y - spread[1])
                self._axes.add_artist(Rectangle(corner, 2 * spread[0], 2 * spread[1], zorder=6, **style))
                self.legend["its tolerances"] = Swatch(**style)
            # The label leans towards the middle, where there is room for it.
            across, up = (1 if x < (left + 3 * right) / 4 else -1), (1 if y < (bottom + 9 * top) / 10 else -1)
            self._axes.annotate(
                printable(label),
                (x, y),
                (7 * across, 6 * up),
                textcoords="offset points",
                ha="left" if across > 0 else "right",
                va="bottom" if up > 0 else "top",
                bbox={"boxstyle": "round,pad=0.2", "facecolor": "white", "alpha": 0.85, "linewidth": 0},
                color=INK,
                fontsize=9,
                zorder=7,
                **PLAIN,
            )

    def _numbers(self, numbers: Sequence[TileNumber]) -> None:
        box = {"boxstyle": "round,pad=0.18", "facecolor": "white", "edgecolor": INK, "linewidth": 0.4}
        halo = [withStroke(linewidth=1.8, foreground="white")] if self._scene.heat else []
        common: dict[str, Any] = {"color": INK, "ha": "center", "va": "center_baseline", "zorder": 5, **PLAIN}
        for text, position, size, boxed in numbers:
            look: dict[str, Any] = {"bbox": box} if boxed else {"path_effects": halo}
            x, y = self._paper.value(position)
            self._axes.text(x, y, text, fontsize=size, **look, **common)
