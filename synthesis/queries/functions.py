"""The answer to `sup` or `inf` over many valuations: a piecewise-linear function."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Literal

from pta.linear import Number, Point, Region, in_piece, piece_texts, piece_words, region_texts
from pta.model.valuations import Valuation, exact_point
from synthesis.proving.extrema import Height, ValuePiece
from synthesis.reports.worded import Worded

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def height_text(height: Height, kind: Literal["sup", "inf"], names: Sequence[str]) -> str:
    """Such as `2*delay + 5`, `7/2` or `inf`."""
    if height.form is None:
        return "inf" if kind == "sup" else "-inf"
    terms = [(c, name if abs(c) == 1 else f"{abs(c)}*{name}") for c, name in zip(height.form, names, strict=False) if c]
    terms += [(height.form[-1], str(abs(height.form[-1])))] if height.form[-1] or not terms else []
    text = " ".join(f"{'-' if c < 0 else '+'} {term}" for c, term in sorted(terms, key=lambda term: term[0] < 0))
    return text[2:] if text[0] == "+" else "-" + text[2:]


@dataclass(frozen=True)
class FunctionResult(Worded):
    query: str
    kind: Literal["sup", "inf"]
    parameters: tuple[str, ...]
    pieces: tuple[ValuePiece, ...]
    unreached: Region  # where no state meets the condition
    stopped: str | None  # then some run goes as far as the pieces say, and others may go further
    states: int
    window: Mapping[str, tuple[Fraction, Fraction]]  # the box that was asked for, if any
    name: str | None = None

    @property
    def complete(self) -> bool:
        return self.stopped is None

    def at(self, point: Valuation | Point) -> Number | float | None:
        """The value at a point, which may be infinite. None where there is none."""
        values = point if isinstance(point, tuple) else exact_point(point, self.parameters)
        height = next((each.height for each in self.pieces if in_piece(each.constraints, values)), None)
        if height is None or height.form is not None:
            return height and height.at(values)
        return float("inf" if self.kind == "sup" else "-inf")

    def document(self) -> dict[str, Any]:
        names = self.parameters
        function = [
            {
                "constraints": piece_texts(constraints, names),
                "value": height_text(height, self.kind, names),
                "attained": height.attained,
                "coefficients": height.form and dict(zip(names, map(str, height.form), strict=False)),
                "constant": height.form and str(height.form[-1]),
            }
            for constraints, height in self.pieces
        ]
        return {
            "complete": self.complete,
            "stopped": self.stopped,
            "property": self.query,
            "name": self.name,
            "parameters": list(names),
            "function": function,
            "region": [each["constraints"] for each in function],
            "unreached": region_texts(self.unreached, names),
            "soundness": "exact" if self.complete else "under",
            "states": self.states,
        }

    def words(self) -> str:
        names = self.parameters
        rows = [
            (height_text(height, self.kind, names) + " (approached)" * bool(height.form and not height.attained), piece)
            for piece, height in self.pieces
        ]
        rows += [("none", piece) for piece in self.unreached]
        width = max((len(value) for value, _ in rows), default=0)
        lines = [self.query, *(f"  {value:{width}}   where {piece_words(piece, names)}" for value, piece in rows)]
        bound = f"Stopped by {self.stopped}, so the true values may be {'greater' if self.kind == 'sup' else 'less'}"
        return "\n".join([*lines, f"{'Exact' if self.complete else bound}, after {self.states} states."])

    @property
    def title(self) -> str:
        return self.query + ("" if self.complete else " (so far)")

    def figure(self, axes: tuple[str, ...] | None = None, at: Any = None) -> "Figure":
        """A heat map, or with one parameter a curve."""
        from synthesis.maps.functions import Facet, function_figure

        names = self.parameters
        facets = [Facet(piece, height.form, height_text(height, self.kind, names)) for piece, height in self.pieces]
        return function_figure(names, facets, axes, at, self.window, self.title)
