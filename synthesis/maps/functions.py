"""The picture of a piecewise-linear function of the parameters: a heat map, or with one parameter a curve."""

from collections.abc import Mapping, Sequence
from operator import mul
from typing import Any, NamedTuple

import numpy
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Polygon
from matplotlib.tri import Triangulation

from pta.linear import Number, Piece
from synthesis.maps.colours import HEAT, INK
from synthesis.maps.outlines import PlanePosition, Slicer
from synthesis.maps.view import AxisRanges, SliceValues, View
from synthesis.maps.window import region_scene

_MOST_LABELS, _SHADES = 12, 128
_UNBOUNDED: dict[str, Any] = {"facecolor": "#d9d9d9", "edgecolor": INK, "hatch": "xx", "linewidth": 0.6}


class Facet(NamedTuple):
    constraints: Piece
    form: Sequence[Number] | None  # coefficients, then the constant; None where the function is infinite
    label: str


def _value(view: View, form: Sequence[Number], position: PlanePosition) -> float:
    point: Mapping[str, float | Number] = {**view.at, **dict(zip(view.axes, position, strict=False))}
    return float(sum(map(mul, form, (*(point[name] for name in view.ranges), 1))))


def function_figure(
    names: Sequence[str],
    facets: Sequence[Facet],
    axes: Sequence[str] | None,
    at: SliceValues | None,
    window: AxisRanges,
    title: str,
) -> Figure:
    ranges = {name: ends for name, ends in window.items() if ends[0] != ends[1]}
    shown = axes or [name for name in names if name not in (at or {}) and (name in ranges or name not in window)][:2]
    view = region_scene(names, tuple(facet.constraints for facet in facets), shown or None, at, ranges, title).view
    slicer, figure = Slicer(view), Figure(figsize=(7.5, 5.2), layout="constrained")
    drawn = [(facet, outline.positions) for facet in facets if (outline := slicer.outline(facet.constraints))]
    values = [[_value(view, facet.form, each) for each in corners] if facet.form else [] for facet, corners in drawn]
    finite = [value for some in values for value in some]
    plot, flat = figure.add_subplot(), len(view.axes) < 2
    low, high = min(finite, default=0), max(finite, default=1)
    low, high = (low, high) if low < high else (low - 1, high + 1)
    scale, levels = Normalize(low, high), low + (high - low) * numpy.linspace(-0.002, 1.002, _SHADES)
    for (facet, corners), own in zip(drawn, values, strict=True):
        across, up = zip(*corners, strict=True)
        if flat and not own:
            plot.axvspan(min(across), max(across), **_UNBOUNDED)
        elif flat:
            plot.plot(*zip(*sorted(zip(across, own, strict=True)), strict=True), color=INK, marker=".")
        elif not own:
            plot.add_patch(Polygon(corners, **_UNBOUNDED))
        elif len(corners) < 3:  # a piece with no area would not show otherwise
            plot.plot(across, up, color=INK, linewidth=1, zorder=3)
            plot.scatter(across, up, c=own, cmap=HEAT, norm=scale, edgecolors=INK, zorder=4, clip_on=False)
        else:
            fan = Triangulation(across, up, [(0, index, index + 1) for index in range(1, len(corners) - 1)])
            # Shading would blend the corners' colours, which gives colours that are not on the scale.
            plot.tricontourf(fan, own, levels=levels, cmap=HEAT, norm=scale).set(edgecolor="face", linewidth=0.2)
            plot.add_patch(Polygon(corners, fill=False, edgecolor=INK, linewidth=0.6))
        if own and len(drawn) <= _MOST_LABELS and len(corners) > 2:
            middle = sum(across) / len(corners), sum(own if flat else up) / len(corners)
            box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 1.5}
            plot.text(*middle, facet.label, ha="center", va="center", fontsize=8, bbox=box, parse_math=False)
    sliced = ", ".join(f"{name} = {value}" for name, value in view.at.items())
    plot.set_title(title + (f"\nat {sliced}" if sliced else ""), color=INK, fontsize=11, parse_math=False)
    plot.set_xlim(*map(float, view.frame[0]))
    plot.set_xlabel(view.axes[0], parse_math=False)
    plot.set_ylabel("value" if flat else view.axes[1], parse_math=False)
    if not flat:
        plot.set_ylim(*map(float, view.frame[1]))
    if finite and not flat:
        figure.colorbar(ScalarMappable(scale, HEAT), ax=plot, label="value")
    if not all(values):
        figure.legend([Patch(**_UNBOUNDED)], ["no bound"], loc="outside lower center")
    return figure
