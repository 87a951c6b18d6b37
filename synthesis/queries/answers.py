"""What property synthesis found."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

from pta.errors import InputError
from pta.geometry.polyhedra import Polyhedron
from pta.geometry.polyhedra.motion import project
from pta.geometry.regions import as_region
from pta.linear import Point, Region, in_region, piece_words, region_texts
from pta.model import Model
from pta.model.properties import Property
from pta.model.valuations import Valuation, exact_point
from pta.readers.syntaxes import require_read
from pta.runtime.limits import LimitReached, why_stopped
from synthesis.reports.worded import Worded

if TYPE_CHECKING:
    from synthesis.runs import TimedRun
    from synthesis.tiling.inverse import InverseResult

Soundness = Literal["exact", "under", "over"]
Answered = TypeVar("Answered")

EXPLORED = "no state was left to explore"

_SOUNDNESS = {
    "exact": "Exact",
    "under": "An under-approximation (every valuation shown is right, others may be too)",
    "over": "An over-approximation (no valuation is missing, some shown may be wrong)",
}


class BestValue(NamedTuple):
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
class SynthesisResult(Worded):
    query: str
    parameters: tuple[str, ...]  # of the region: all of them, or those of `projectresult`
    region: Region
    soundness: Soundness
    reason: str  # why the search ended
    complete: bool  # false if a limit ended it
    states: int
    optimum: BestValue | None = None
    witnesses: tuple[Witness, ...] = ()
    inverse: "InverseResult | None" = None  # of IM and IMconvex, unless they are projected
    # A pattern keeps IMITATOR's meaning, in which a run that ends in a timelock before the deadline breaks nothing.
    timelock: Region = ()  # the part of the region that has such runs
    notes: tuple[str, ...] = ()
    undecided: Region = ()  # by how much an approximation may err
    name: str | None = None
    integers: bool = False  # the regions say something of their integer points only
    within: Mapping[str, tuple[Fraction, Fraction]] = field(default_factory=dict)  # the ranges that were asked for

    def holds(self, point: Valuation | Point) -> bool:
        values = point if isinstance(point, tuple) else exact_point(point, self.parameters)
        if self.integers and any(value % 1 for value in values):
            raise InputError("this answer is about whole values of the parameters only")
        return in_region(self.region, values)

    def document(self) -> dict[str, Any]:
        document: dict[str, Any] = {
            **(self.inverse.document() if self.inverse else {}),
            "complete": self.complete,
            "stopped": None if self.complete else self.reason,
            "property": self.query,
            "name": self.name,
            "parameters": list(self.parameters),
            "region": region_texts(self.region, self.parameters),
            "soundness": self.soundness,
            "integers": self.integers,
            "within": {name: list(map(str, ends)) for name, ends in self.within.items()},
            "undecided": region_texts(self.undecided, self.parameters),
            "reason": self.reason,
            "states": self.states,
            "timelock": region_texts(self.timelock, self.parameters),
            "notes": list(self.notes),
        }
        if self.optimum:
            value = self.optimum.value
            document["optimum"] = {**self.optimum._asdict(), "value": None if value is None else str(value)}
        for witness in self.witnesses:
            document.setdefault("counterexample" if witness.counterexample else "witness", witness.document())
        if self.witnesses:
            document["examples"] = [{**each.document(), "holds": not each.counterexample} for each in self.witnesses]
        return document

    def words(self) -> str:
        pieces = [piece_words(piece, self.parameters) for piece in self.region]
        lines = [self.query, self.inverse.words() if self.inverse else "  " + ("\n  or ".join(pieces) or "false")]
        lines += ["This is about whole values of the parameters only."] * self.integers
        lines += [self.optimum.words(self.complete)] if self.optimum else []
        ending = self.reason if self.complete else f"stopped by {self.reason}"
        lines.append(f"{_SOUNDNESS[self.soundness]}: {ending}, after {self.states} state{'s' * (self.states != 1)}.")
        lines += [f"Note: {note}" for note in self.notes]
        return "\n".join([*lines, *[line for witness in self.witnesses for line in witness.lines()]])

    @property
    def title(self) -> str:
        approximation = "" if self.soundness == "exact" else f" ({self.soundness}-approximation)"
        return self.query + approximation + ", at whole values only" * self.integers

    def figure(self, axes: tuple[str, ...] | None = None, at: Any = None) -> Any:
        """A matplotlib figure of the region."""
        from synthesis.maps import region_figure

        return region_figure(self.parameters, self.region, axes, at, title=self.title)


def projected(parts: Sequence[Polyhedron], parameters: Sequence[str], kept: Sequence[str]) -> Sequence[Polyhedron]:
    return parts if kept == parameters else [project(part, [*map(parameters.index, kept)]) for part in parts]


def synthesis_result(
    found: Property,
    model: Model,
    parts: Sequence[Polyhedron],
    soundness: Soundness,
    reason: str,
    states: int,
    complete: bool = True,
) -> SynthesisResult:
    names = found.projection or model.parameters
    region = as_region(projected(parts, model.parameters, names))
    return SynthesisResult(found.text, names, region, soundness, reason, complete, states, name=found.name)


def on_integers(result: SynthesisResult) -> SynthesisResult:
    """With each piece cut down to the hull of its integer points."""
    from pta.geometry.lattice import hulls

    regions = (hulls(len(result.parameters), each) for each in (result.region, result.undecided, result.timelock))
    region, undecided, timelock = map(as_region, regions)
    return replace(result, region=region, undecided=undecided, timelock=timelock, integers=True)


def stop_of(work: Callable[[], object]) -> str | None:
    """Do some work, and say what stopped it, if anything did."""
    try:
        work()
    except (LimitReached, KeyboardInterrupt) as reason:
        return why_stopped(reason)
    return None


@dataclass(frozen=True)
class Unanswered:
    """A property among several that was refused."""

    query: str
    name: str | None
    error: InputError
    complete = falls_short = True

    def document(self) -> dict[str, Any]:
        return {"property": self.query, "name": self.name, "verdict": None, "refused": str(self.error)}

    def words(self) -> str:
        return "\n  ".join([self.query, *f"refused: {self.error}".splitlines()])


def answer_each(
    properties: Sequence[Property], answer: Callable[[Property], Answered]
) -> Iterator[Answered | Unanswered]:
    for found in properties:
        try:
            require_read([found])
            result: Answered | Unanswered = answer(found)
        except InputError as error:
            result = Unanswered(found.text, found.name, error)
        yield result
        if "Ctrl-C" in (getattr(result, "stopped", None), getattr(result, "reason", None)):
            return


def sift(properties: Sequence[Property], test: Callable[[Property], None]) -> tuple[list[Property], list[Unanswered]]:
    """Divide the properties into those that pass a test and those that it refuses."""
    outcomes = list(answer_each(properties, test))
    passed = [found for found, outcome in zip(properties, outcomes, strict=True) if outcome is None]
    return passed, [outcome for outcome in outcomes if outcome]


def the_only(answers: Iterator[Answered | Unanswered], call: str) -> Answered:
    first, *others = answers
    if others:
        raise InputError(f"there are {len(others) + 1} properties here", hint=f"call {call}_each")
    if isinstance(first, Unanswered):
        raise first.error
    return first
