"""What property synthesis found."""

import html
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from pta.linear import Point, Region, in_region, piece_words, region_texts
from pta.model.valuations import Valuation, exact_point

if TYPE_CHECKING:
    from synthesis.runs import TimedRun
    from synthesis.tiling.inverse import InverseResult

Soundness = Literal["exact", "under", "over"]

_SOUNDNESS = {
    "exact": "Exact",
    "under": "An under-approximation (every valuation shown is right, others may be too)",
    "over": "An over-approximation (no valuation is missing, some shown may be wrong)",
}


class Extremum(NamedTuple):
    """The best value that was found: the true one if the search was not stopped. None is no bound."""

    parameter: str
    kind: Literal["least", "greatest"]
    value: Fraction | None
    attained: bool

    def words(self, final: bool) -> str:
        if self.value is None:
            return f"{self.parameter} has no {self.kind} value; the region holds the parts where it is unbounded."
        text = f"The {self.kind} {self.parameter}{'' if final else ' so far'} is {self.value}"
        return text + ("." if self.attained else ", which is approached but never reached.")


class Witness(NamedTuple):
    """A valuation, with a run that shows the property or, if it is a `counterexample`, breaks it."""

    point: dict[str, Fraction]
    run: "TimedRun | None"
    loop: int = 0  # how many of the run's last steps form a cycle
    counterexample: bool = False

    def document(self) -> dict[str, Any]:
        point = {name: str(value) for name, value in self.point.items()}
        return {"point": point, "run": self.run and self.run.document(), "loop": self.loop}

    def lines(self) -> list[str]:
        at = ["at " + ", ".join(f"{name} = {value}" for name, value in self.point.items())] if self.point else []
        body = self.run.lines() if self.run else at
        body += [f"The last {self.loop} steps repeat." if self.loop > 1 else "The last step repeats."] * bool(self.loop)
        return (
            ["Counterexample:" if self.counterexample else "Witness:", *["  " + line for line in body]] if body else []
        )


@dataclass(frozen=True)
class SynthesisResult:
    query: str
    parameters: tuple[str, ...]  # of the region: all of them, or those of `projectresult`
    region: Region
    soundness: Soundness
    reason: str  # why the search ended
    complete: bool  # false if a limit ended it
    states: int
    optimum: Extremum | None = None
    witnesses: tuple[Witness, ...] = ()
    inverse: "InverseResult | None" = None  # of IM and IMconvex, unless they are projected
    # A pattern keeps IMITATOR's meaning, in which a run that ends in a timelock before the deadline breaks nothing.
    timelock: Region = ()  # the part of the region that has such runs
    notes: tuple[str, ...] = ()

    def holds(self, point: Valuation | Point) -> bool:
        return in_region(self.region, point if isinstance(point, tuple) else exact_point(point, self.parameters))

    def document(self) -> dict[str, Any]:
        document: dict[str, Any] = {
            **(self.inverse.document() if self.inverse else {}),
            "complete": self.complete,
            "stopped": None if self.complete else self.reason,
            "property": self.query,
            "parameters": list(self.parameters),
            "region": region_texts(self.region, self.parameters),
            "soundness": self.soundness,
            "reason": self.reason,
            "states": self.states,
            "timelock": region_texts(self.timelock, self.parameters),
            "notes": list(self.notes),
        }
        if self.optimum:
            value = self.optimum.value
            document["optimum"] = {**self.optimum._asdict(), "value": None if value is None else str(value)}
        for witness in self.witnesses:
            document["counterexample" if witness.counterexample else "witness"] = witness.document()
        return document

    def words(self) -> str:
        pieces = [piece_words(piece, self.parameters) for piece in self.region]
        lines = [self.query, self.inverse.words() if self.inverse else "  " + ("\n  or ".join(pieces) or "false")]
        lines += [self.optimum.words(self.complete)] if self.optimum else []
        ending = self.reason if self.complete else f"stopped by {self.reason}"
        lines.append(f"{_SOUNDNESS[self.soundness]}: {ending}, after {self.states} state{'s' * (self.states != 1)}.")
        lines += [f"Note: {note}" for note in self.notes]
        return "\n".join([*lines, *[line for witness in self.witnesses for line in witness.lines()]])

    def __str__(self) -> str:
        return self.words()

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self.words())}</pre>"

    @property
    def title(self) -> str:
        return self.query + ("" if self.soundness == "exact" else f" ({self.soundness}-approximation)")

    def figure(self, axes: tuple[str, ...] | None = None, at: Any = None) -> Any:
        """A matplotlib figure of the region."""
        from synthesis.maps import region_figure

        return region_figure(self.parameters, self.region, axes, at, title=self.title)
