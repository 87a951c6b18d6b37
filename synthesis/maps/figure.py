"""Laying out the picture of a scene: title, map, a detail where tiles are tiny, and the legend.

Lengths are in points. The layout is fixed first, since what fits in a tile depends on its size on the paper.
"""

import itertools
import textwrap
from collections.abc import Mapping
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke

from pta.linear import number_text
from synthesis.maps.colours import HEAT, INK, PAINTS
from synthesis.maps.heat import HeatScale
from synthesis.maps.numbering import CROWD, Paper, cluster_window, place_numbers
from synthesis.maps.panel import PLAIN, Panel, printable
from synthesis.maps.scene import Scene

_LEFT, _RIGHT, _BOTTOM, _HEADING, _LINE = 72, 24, 48, 38, 13
_HEAT_BAR = 82
_LEGEND_ROW, _CAPTION_LINE = 17, 10.5
_DETAIL_GAP, _DETAIL_WIDTH, _DETAIL_HEIGHT = 26, 250, 220
_MOST_NOTE_LINES = 8
_PALE_INK = "#4a5058"


def draw(scene: Scene) -> Figure:
    flat = len(scene.view.axes) < 2
    width = 500 * min(1.7, max(1.0, len(scene.borders) / CROWD) ** 0.25)
    paper = Paper.over(scene.view.frame, width, 64 if flat else width * 0.7)
    window = None if flat else cluster_window(scene.numbers, paper)
    notes = _note_lines(scene, width)
    beside = _LEFT + width + _RIGHT + _HEAT_BAR * bool(scene.heat) + _DETAIL_GAP
    caption = textwrap.wrap(scene.caption or "", int(width / 4.1))
    foot = _CAPTION_LINE * len(caption) + 6 * bool(caption)
    bottom = foot + _BOTTOM + 2 * _LEGEND_ROW * (not window) + 8  # with a detail, the legend stands below that
    top = bottom + paper.height
    sheet = _Sheet(beside + (_DETAIL_WIDTH + _RIGHT if window else -_DETAIL_GAP), top + _LINE * len(notes) + _HEADING)
    title = _shortened(scene.title, int(width / 7))
    sheet.write(_LEFT, sheet.height - 24, title, fontsize=12, weight="bold", color=INK)
    for row, note in enumerate(notes):
        sheet.write(_LEFT, sheet.height - _HEADING - 2 - _LINE * row, note, fontsize=9, color=_PALE_INK)
    for row, line in enumerate(caption, 1):
        sheet.write(_LEFT, foot + 4 - _CAPTION_LINE * row, line, fontsize=7.5, color=_PALE_INK)

    axes = sheet.axes(_LEFT, bottom, width, paper.height)
    numbers = place_numbers(scene.numbers, paper, window)
    legend = Panel(axes, scene, paper, numbers).legend
    for axis, name in itertools.zip_longest((axes.xaxis, axes.yaxis), scene.view.axes):
        if name is None:
            axis.set_ticks([])
        else:
            axis.set_label_text(printable(scene.annotations.axis_label(name)), color=INK, fontsize=11, **PLAIN)
    if scene.heat and (level := _heat_bar(sheet.axes(_LEFT + width + 14, bottom, 12, paper.height), scene.heat)):
        legend["threshold, on the scale"] = level

    numbered = {number.text for number in numbers}
    if window:
        detail, close = scene.within(window), Paper.over(window, _DETAIL_WIDTH, _DETAIL_HEIGHT)
        numbers = place_numbers(detail.numbers, close)
        numbered |= {number.text for number in numbers}
        lens = sheet.axes(beside, top - close.height, close.width, close.height)
        legend |= Panel(lens, detail, close, numbers).legend
        lens.locator_params(nbins=5)
        (left, right), (low, high) = close.across, close.up
        for frame in (axes, lens):
            look: dict[str, Any] = {"fill": False, "edgecolor": INK, "linewidth": 1.4, "zorder": 3.5, "clip_on": False}
            halo = [withStroke(linewidth=3.6, foreground="white")] if frame is axes else []  # unlike any border
            frame.add_artist(Rectangle((left, low), right - left, high - low, path_effects=halo, **look))
        sheet.write(
            beside + close.width / 2, top + 9, "The framed area, enlarged", ha="center", fontsize=9, color=_PALE_INK
        )
        sheet.legend(legend, beside + close.width / 2, bottom + 44, close.width + _RIGHT)
    else:
        sheet.legend(legend, sheet.width / 2, foot + _LEGEND_ROW + 10, sheet.width - _RIGHT)
    if missing := len(scene.numbers) - len(numbered):
        note = f"{missing:,} too small to number"
        sheet.write(sheet.width - _RIGHT, bottom - 30, note, ha="right", fontsize=7.5, color=_PALE_INK)
    return sheet.figure


class _Sheet:
    """A figure on which places are given in points."""

    def __init__(self, width: float, height: float) -> None:
        self.width, self.height = width, height
        self.figure = Figure((width / 72, height / 72), facecolor="white")
        self.figure.set_layout_engine("none")

    def axes(self, left: float, bottom: float, width: float, height: float) -> Axes:
        return self.figure.add_axes((left / self.width, bottom / self.height, width / self.width, height / self.height))

    def write(self, x: float, y: float, text: str, **look: Any) -> None:
        self.figure.text(x / self.width, y / self.height, printable(text), **look, **PLAIN)

    def legend(self, samples: Mapping[str, Artist], x: float, y: float, width: float) -> None:
        first = [
            PAINTS[name].meaning
            for name in ("good", "timelock", "bad", "became good", "became bad", "became undecided", "undecided")
        ]
        if labels := [label for label in dict.fromkeys([*first, *samples]) if label in samples]:
            self.figure.legend(
                [samples[label] for label in labels],
                labels,
                loc="center",
                bbox_to_anchor=(x / self.width, y / self.height),
                ncols=_columns(labels, width),
                frameon=False,
                fontsize=9,
                labelcolor=INK,
                handleheight=1.1,
                handletextpad=0.5,
                columnspacing=1.3,
            )


def _columns(labels: list[str], width: float) -> int:
    """As few rows as fit the width. A legend fills its columns first."""
    for rows in range(1, len(labels)):
        columns = [labels[start : start + rows] for start in range(0, len(labels), rows)]
        if sum(36 + 4.7 * max(map(len, column)) for column in columns) <= width:
            return len(columns)
    return 1


def _heat_bar(bar: Axes, scale: HeatScale) -> Artist | None:
    """Returns the line that marks the threshold, if there is one."""
    beyond = {"nines": "max", "logarithmic": "min"}.get(scale.kind, "neither")
    colours = ScalarMappable(Normalize(scale.low, scale.high), HEAT)
    drawn = bar.figure.colorbar(colours, cax=bar, extend=beyond)
    drawn.set_label(scale.quantity, color=INK)
    if ticks := scale.ticks():
        drawn.set_ticks(list(ticks), labels=list(ticks.values()))
    bar.tick_params(colors=INK, labelsize=9, length=3)
    if scale.threshold is None or not scale.low < (height := scale.height(scale.threshold)) < scale.high:
        return None
    return bar.axhline(height, color=PAINTS["bad"].colour, linewidth=2)


def _note_lines(scene: Scene, width: float) -> list[str]:
    quantity = scene.annotations.quantity
    values = ", ".join(f"{name}={quantity(name, number_text(value))}" for name, value in scene.view.at.items())
    notes = [f"Slice at {values}", *scene.notes] if values else scene.notes
    lines = [line for note in notes for line in textwrap.wrap(note, int(width / 5.2))]
    if len(lines) > _MOST_NOTE_LINES:
        lines[_MOST_NOTE_LINES - 2 : -1] = ["…"]
    return lines


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length // 2]}…{text[-length // 2 :]}"
