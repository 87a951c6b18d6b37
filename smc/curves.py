"""Draws a sweep: each property against the constant that takes most values, with its confidence band."""

import math
from collections.abc import Sequence
from pathlib import Path

from pta.errors import InputError
from smc.results import Answer, exact_text

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")  # Okabe and Ito's
_DASHES = ("-", "--", ":", "-.")
_MARKERS = ("o", "s", "^", "D")
_MOST_IN_LEGEND = 14


def check_curve_path(path: str | Path) -> str:
    """The kind of picture that the name asks for."""
    kind = Path(path).suffix[1:].lower()
    if kind not in ("png", "svg", "pdf"):
        raise InputError(f"cannot draw {path}: a curve is a .png, .svg or .pdf file")
    return kind


def _height(answer: Answer) -> float:
    if answer.interval is None:
        return 0.5 if answer.verdict is None else float(answer.verdict)
    return math.nan if answer.estimate is None else answer.estimate


def curves_bytes(table: Sequence[Answer], names: Sequence[str], caption: str, kind: str) -> bytes:
    from matplotlib.figure import Figure

    from pta.runtime.pictures import picture_bytes

    if not names:
        raise InputError("a curve needs a sweep", hint="give a range, as in --const N=1:20")
    axis = max(names, key=lambda name: len({answer.values[name] for answer in table}))
    queries = list(dict.fromkeys(answer.query for answer in table)) or [""]
    figure = Figure(figsize=(6.4, 1.0 + 2.9 * len(queries)), layout="constrained")
    for query, axes in zip(queries, figure.subplots(len(queries), squeeze=False)[:, 0], strict=True):
        curves: dict[str, list[Answer]] = {}
        for answer in sorted((each for each in table if each.query == query), key=lambda each: each.values[axis]):
            label = ", ".join(f"{name} = {exact_text(answer.values[name])}" for name in names if name != axis)
            curves.setdefault(label, []).append(answer)
        for number, (label, answers) in enumerate(curves.items()):
            places, colour = [float(each.values[axis]) for each in answers], _COLOURS[number % len(_COLOURS)]
            dashes = _DASHES[number // len(_COLOURS) % len(_DASHES)] if answers[0].interval else ""
            # Verdicts have only three heights, so each series gets a lane of its own about them.
            lane = 0 if answers[0].interval else (number - (len(curves) - 1) / 2) * min(0.06, 0.36 / len(curves))
            marker = "o" if answers[0].interval else _MARKERS[number // len(_COLOURS) % len(_MARKERS)]
            heights = [_height(answer) + lane for answer in answers]
            axes.plot(places, heights, marker + dashes, color=colour, markersize=3, label=f" {label}")
            if answers[0].interval:
                low, high = zip(*(each.interval or (math.nan, math.nan) for each in answers), strict=True)
                axes.fill_between(places, low, high, color=colour, alpha=0.22, linewidth=0)
                is_probability = query.lstrip("( ")[:1] in "PS"
                axes.set_ylabel("probability" if is_probability else "expected value")
            else:
                axes.set_yticks([0, 0.5, 1], ["false", "undecided", "true"])
                axes.set_ylim(-0.25, 1.25)
        axes.set_title(" ".join(query.split())[:200], fontsize=10, parse_math=False, wrap=True)
        axes.set_xlabel(axis, parse_math=False)
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
        if 1 < len(curves) <= _MOST_IN_LEGEND:
            axes.legend(frameon=False, fontsize=8, loc="center left", bbox_to_anchor=(1, 0.5))
    figure.supxlabel(caption, fontsize=8, color="#4a5058")
    return picture_bytes(figure, kind)
