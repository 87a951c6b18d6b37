"""Properties at one point, with no tile."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

from pta.errors import InputError
from pta.linear import Number, Point, in_region, outward, point_piece
from pta.model import Model
from pta.model.expressions import Constant, Expression, Operation, Value, constant
from pta.model.operations import operation
from pta.model.properties import Extremum, Probability, Property
from pta.model.valuations import constant_texts
from pta.readers.inputs import GivenConstants, GivenPoint, ModelOrPath, as_point, read_inputs, with_point
from pta.readers.syntaxes import PropertySources
from pta.runtime.console import Progress, no_progress
from pta.runtime.limits import NO_LIMITS, LimitReached, Limits
from synthesis.proving.claims import check_properties, require_timed
from synthesis.proving.extrema import Bounding
from synthesis.proving.proof import Proof
from synthesis.proving.provers import Evidence, Prover, SchedulerProver, allowed_in
from synthesis.queries.answers import Unanswered, answer_each, stop_of, the_only
from synthesis.reports.worded import Worded


@dataclass(frozen=True)
class CheckResult(Worded):
    query: str
    name: str | None = None
    verdict: bool | None = None  # None for a number, and if the work was stopped
    value: Number | float | None = None  # of `sup` and `inf`, which may be infinite, and of `Pmin=?` and `Pmax=?`
    attained: bool | None = None
    probability: tuple[Fraction, Fraction] | None = None  # bounds, which are equal unless a note says otherwise
    evidence: Evidence | None = None
    is_number: bool = False
    states: int = 0
    stopped: str | None = None
    notes: tuple[str, ...] = ()
    point: Mapping[str, Number] = field(default_factory=dict)
    origin: Mapping[str, Any] = field(default_factory=dict, repr=False)  # what `replay` needs to find the model

    @property
    def complete(self) -> bool:
        return self.stopped is None

    @property
    def falls_short(self) -> bool:
        """Whether it is true or false of the point, and is not shown to be true."""
        return not (self.verdict or self.is_number)

    def document(self) -> dict[str, Any]:
        run = self.evidence
        return {
            "complete": self.complete,
            "stopped": self.stopped,
            **self.origin,
            "point": {name: str(value) for name, value in self.point.items()},
            "property": self.query,
            "name": self.name,
            "verdict": self.verdict,
            "value": None if self.value is None else str(self.value),
            "attained": self.attained,
            "probability": self.probability and outward(*self.probability),
            "run": run and {**run.run.document(), "reason": run.words, "loop": run.loop},
            "states": self.states,
            "notes": list(self.notes),
        }

    def _answer(self) -> str:
        parts = [] if self.verdict is None else ["holds" if self.verdict else "fails"]
        if self.probability:
            low, high = self.probability
            parts.append(f"probability {float(low):.10g}" + (f" to {float(high):.10g}" if high != low else ""))
        elif self.value is not None:
            approached = self.attained is False and not isinstance(self.value, float)
            parts.append(f"{self.value}{' so far' * bool(self.stopped)}{', approached but never reached' * approached}")
        return ", ".join(parts) or ("undecided" if self.attained is None else "no state meets the condition")

    def words(self) -> str:
        ending = f"stopped by {self.stopped}" if self.stopped else "by proof"
        size = f", after {self.states} state{'s' * (self.states != 1)}" * (not self.probability)
        lines = [f'"{self.name}": {self.query}' if self.name else self.query, f"  {self._answer()}: {ending}{size}"]
        lines += [f"  Note: {note}" for note in self.notes]
        if run := self.evidence:
            lines.append(f"  A run {'against' if run.against else 'for'} it ({run.words}):")
            lines += [f"    {line}" for line in run.run.lines()]
        return "\n".join(lines)


def _checked(model: Model, found: Property, point: Point, limits: Limits, progress: Progress) -> CheckResult:
    """Answer one property at a point. What is found before a limit is kept."""
    formula = found.formula
    is_number = isinstance(formula, Extremum) or (isinstance(formula, Probability) and not formula.threshold)
    result = CheckResult(found.text, found.name, is_number=is_number)
    if isinstance(formula, Extremum):
        bounding = Bounding(model, formula, point_piece(point))
        stopped, pieces = stop_of(lambda: bounding.advance(limits, progress=progress)), bounding.pieces()
        result = replace(result, states=bounding.prover.states, stopped=stopped, attained=None if stopped else False)
        for _, height in pieces:
            value = float("inf" if formula.kind == "sup" else "-inf") if height.form is None else height.at(point)
            result = replace(result, value=value, attained=height.attained)
        return _with_evidence(result, bounding, point, limits)
    if isinstance(formula, Probability) and formula.optimum:
        check_properties(model, [found])
        prover = SchedulerProver(model, formula, point_piece(point))
        result = replace(
            result, stopped=stop_of(lambda: prover.advance(limits, progress=progress)), notes=tuple(prover.notes())
        )
        for each in prover.pieces[:1]:
            value = each.low if each.low == each.high and not formula.threshold else None
            result = replace(result, verdict=each.holds, value=value, probability=(each.low, each.high))
        return _with_evidence(result, prover, point, limits)
    if isinstance(formula, Operation) and any(_is_exact_number(node) for node in formula.walk()):
        return _computed(model, found, point, limits, progress)
    proof = Proof(model, [found], point_piece(point))
    stopped = stop_of(lambda: proof.advance(limits, progress=progress))
    verdict = True if in_region(proof.good, point) else False if in_region(proof.bad, point) else None
    result = replace(result, verdict=verdict, states=proof.states, stopped=stopped if verdict is None else None)
    return _with_evidence(replace(result, notes=tuple(proof.notes) * (verdict is None)), proof, point, limits)


def _is_exact_number(node: Expression) -> bool:
    return isinstance(node, Probability) and bool(node.optimum) and not node.threshold


def _computed(model: Model, found: Property, point: Point, limits: Limits, progress: Progress) -> CheckResult:
    """Arithmetic on queries, such as `1 - Pmax=? [ ... ]`."""
    parts: list[CheckResult] = []

    def known(node: Expression) -> Expression:
        if isinstance(node, Operation):
            return operation(node.operator, map(known, node.operands), node.place)
        if isinstance(node, Constant):
            return node
        parts.append(part := _checked(model, replace(found, formula=node), point, limits, progress))
        value = part.value if part.is_number else part.verdict
        return constant(value) if isinstance(value, int | Fraction) else node

    whole, is_number = known(found.formula), found.formula.type != "bool"
    stopped, notes = (
        next(filter(None, (part.stopped for part in parts)), None),
        tuple(n for p in parts for n in p.notes),
    )
    result = CheckResult(found.text, found.name, is_number=is_number, stopped=stopped, notes=notes)
    if not isinstance(whole, Constant):
        return result if stopped or notes else replace(result, notes=("a part has no value, or is divided by zero",))
    return replace(result, value=whole.value) if is_number else replace(result, verdict=bool(whole.value))


def _with_evidence(result: CheckResult, work: "Proof | Prover | Bounding", point: Point, limits: Limits) -> CheckResult:
    with suppress(LimitReached, KeyboardInterrupt):  # the answer stands without its run
        return result if result.stopped else replace(result, evidence=work.evidence(point, limits))
    return result


def check_at(
    model: Model,
    wanted: Sequence[Property],
    at: GivenPoint,
    constants: Mapping[str, Value],
    limits: Limits,
    progress: Progress,
) -> Iterator[CheckResult | Unanswered]:
    """`constants` are those that the model was read with."""
    require_timed(model)
    point = as_point(at, model)
    if allowed_in(model, point_piece(point)).is_empty():
        raise InputError("the model has no initial state at this point", model.initial_place)
    origin = {"model": model.source, "constants": constant_texts(constants)}
    named = dict(zip(model.parameters, point, strict=True))
    return answer_each(
        wanted, lambda found: replace(_checked(model, found, point, limits, progress), point=named, origin=origin)
    )


def check_each(
    model: ModelOrPath,
    properties: PropertySources,
    *,
    at: GivenPoint = None,
    constants: GivenConstants = None,
    limits: Limits = NO_LIMITS,
    time_limit: float | None = None,
    state_limit: int | None = None,
    progress: Progress = no_progress,
) -> Iterator[CheckResult | Unanswered]:
    """Answer each property at one point. One that is refused does not stop the others."""
    limits = limits.narrowed(time_limit, state_limit)
    constants, at = with_point(model, constants, at)
    model, wanted, values = read_inputs(model, properties, constants)
    return check_at(model, wanted, at, values, limits, progress)


def check(
    model: ModelOrPath,
    query: PropertySources,
    *,
    at: GivenPoint = None,
    constants: GivenConstants = None,
    limits: Limits = NO_LIMITS,
    time_limit: float | None = None,
    state_limit: int | None = None,
    progress: Progress = no_progress,
) -> CheckResult:
    """Whether a property holds at one point, with a run where there is one. After a limit, `stopped` says so."""
    limits = limits.narrowed(time_limit, state_limit)
    return the_only(check_each(model, query, at=at, constants=constants, limits=limits, progress=progress), "check")
