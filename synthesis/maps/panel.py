"""Painting a scene on one pair of matplotlib axes. Lengths on the paper are in points."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import Normalize, to_hex
from matplotlib.lines import Line2D
from matplotlib.patches import Patch as Swatch
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Affine2D

from synthesis.maps.colours import HATCH_INK, HEAT, INK, TIMELOCK_HATCH, VAGUE, VAGUE_WIDTH, Paint
from synthesis.maps.numbering import CROWD, Paper, TileNumber, area
from synthesis.maps.outlines import Outline, PlanePosition
from synthesis.maps.scene import Patch, ProbabilityRange, Scene

PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}  # users' text is never markup
_DASHES = (0, (3.2, 2.2))
_STROKE = 0.8
_SLIVER = 0.5  # a tile thinner than this would be hidden by its own border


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
        axes.locator_params(steps=[1, 2, 5, 10])
        axes.spines[:].set(color=INK if scene.tiled else HATCH_INK, linewidth=_STROKE if scene.tiled else 0.4)
        self._fill([patch for patch in scene.patches if patch.outline.sides])
        self._borders()
        self._thin()
        self._numbers(numbers)

    def _heat(self, intervals: Sequence[ProbabilityRange]) -> Any:
        assert self._scene.heat
        return matplotlib.colormaps[HEAT](Normalize(*self._scene.heat)([(low + high) / 2 for low, high in intervals]))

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
        """One path for all, so that no seam shows between neighbours."""
        rings = [outline.positions for outline in outlines]
        codes = [code for ring in rings for code in (Path.MOVETO, *[Path.LINETO] * (len(ring) - 1), Path.CLOSEPOLY)]
        path = Path([corner for ring in rings for corner in (*ring, ring[0])], codes)
        self._axes.add_artist(PathPatch(path, linewidth=0, snap=False, **self._style(paint)))

    def _style(self, paint: Paint) -> dict[str, Any]:
        """How to fill with a paint, which thereby earns its place in the legend."""
        style: dict[str, Any] = {"facecolor": paint.colour, "edgecolor": HATCH_INK, "hatch": paint.hatch * 3}
        if paint.meaning and paint.meaning not in self.legend:
            self.legend[paint.meaning] = Swatch(linewidth=0.6, **style)
        return style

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
        if dashed:
            in_points = Affine2D().scale(1 / 72) + self._axes.figure.dpi_scale_trans
            lines = LineCollection(dashed, linestyles=[_DASHES], offsets=shifts, offset_transform=in_points, **look)
            lines.set_transform(self._axes.transData)
            self._axes.add_collection(lines, autolim=False)
            self.legend["closed face"] = Line2D([], [], color=INK, linewidth=_STROKE)
            self.legend["open face"] = Line2D([], [], color=INK, linewidth=_STROKE, linestyle=_DASHES)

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
            for width, layer in ((4.6, [INK]), (3.2, colours)):
                drawn = LineCollection(lines, colors=layer, linewidths=width * scale, zorder=3, clip_on=False)
                self._axes.add_collection(drawn, autolim=False)

        look: dict[str, Any] = {"edgecolors": INK, "linewidths": 0.8 * scale, "zorder": 4, "clip_on": False}
        points = {ends[0]: self._colour(paint) for ends, paint in thin if len(ends) == 1}
        holes = {(x / w, y / w) for outline in self._scene.borders for x, y, w in outline.holes}
        if uncovered := sorted(holes - points.keys()):
            xs, ys = zip(*uncovered, strict=True)
            self._axes.scatter(xs, ys, s=(5 * scale) ** 2, c="white", **look)
            self.legend["open end"] = Line2D([], [], linestyle="", marker="o", color=INK, markerfacecolor="white", ms=5)
        if points:
            xs, ys = zip(*points, strict=True)
            self._axes.scatter(xs, ys, s=(7 * scale) ** 2, c=list(points.values()), marker="D", **look)

    def _numbers(self, numbers: Sequence[TileNumber]) -> None:
        box = {"boxstyle": "round,pad=0.18", "facecolor": "white", "edgecolor": INK, "linewidth": 0.4}
        halo = [withStroke(linewidth=1.8, foreground="white")] if self._scene.heat else []
        common: dict[str, Any] = {"color": INK, "ha": "center", "va": "center_baseline", "zorder": 5, **PLAIN}
        for text, position, size, boxed in numbers:
            look: dict[str, Any] = {"bbox": box} if boxed else {"path_effects": halo}
            x, y = self._paper.value(position)
            self._axes.text(x, y, text, fontsize=size, **look, **common)
