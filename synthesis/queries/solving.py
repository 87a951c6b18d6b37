"""From a query to its answer."""

import os
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from pta.errors import InputError
from pta.geometry.points import rational_point
from pta.geometry.polyhedra import Polyhedron, polyhedron
from pta.geometry.polyhedra.motion import project
from pta.geometry.regions import as_region, subtract_all
from pta.linear import piece_words
from pta.model import Model
from pta.model.expressions import Expression
from pta.model.operations import operation
from pta.model.properties import Freedom, Pattern
from pta.readers.imiprop import Query, parse_query, read_query
from pta.runtime.console import Progress, no_progress
from pta.runtime.limits import NO_LIMITS, LimitReached, Limits
from synthesis.properties.ledger import Example, Ledger, OptimumLedger
from synthesis.properties.questions import Recurring, RunQuestion
from synthesis.properties.zones import ALL_REDUCTIONS, Reductions
from synthesis.queries.answers import Extremum, Soundness, SynthesisResult, Witness

_SAFETY = ("AGnot", "AG", "DeadlockFree", "pattern")  # these hold where no run shows what is sought
# Nobody asked for the timelocks in a pattern's region, so seeking them may cost only about as much as the region did.
_LEAST_STATES, _LEAST_WORK, _WORK_PER_STATE = 200, 20_000, 10


def _sought(query: Query) -> Expression | Recurring:
    if query.algorithm == "BCcover":
        raise InputError("BCcover gives a map of tiles, not one region", query.place, "call cartography on this file")
    if query.algorithm in ("Cycle", "CycleThrough"):
        return Recurring(query.predicates)
    if query.algorithm == "DeadlockFree":
        return Freedom("deadlock")
    if query.algorithm == "AG":
        return operation("not", query.predicates)
    return query.pattern or query.predicates[0]


def _finish(question: RunQuestion, ledger: Ledger, limits: Limits, progress: Progress) -> str | None:
    """Returns what stopped it."""
    try:
        question.fill(ledger, limits, progress)
    except (LimitReached, KeyboardInterrupt) as reason:
        return str(reason) or "Ctrl-C"
    return None


def synthesize(
    model: Model,
    query: Query | str | os.PathLike[str],
    *,
    limits: Limits = NO_LIMITS,
    reductions: Reductions = ALL_REDUCTIONS,
    progress: Progress = no_progress,
) -> SynthesisResult:
    """The valuations for which a property holds. `query` may be a file, or text such as `#synth EF(accepting)`.

    A limit or Ctrl-C gives an approximation, which says on which side it errs.
    """
    if not isinstance(query, Query):
        query = query_of(query, model)
    if query.point is not None:
        return _traces(model, query, limits)
    question, safety = RunQuestion(model, _sought(query), reductions), query.algorithm in _SAFETY
    allowed = question.zones.allowed()
    if query.parameter is None:
        ledger = Ledger(allowed, one=query.witness)
    else:
        ledger = OptimumLedger(
            allowed, model.parameters.index(query.parameter), 1 if query.algorithm == "EFpmin" else -1
        )
    stopped = _finish(question, ledger, limits, progress)
    optimum = _optimum(query, ledger) if isinstance(ledger, OptimumLedger) else None

    parts = ledger.found
    if safety:
        parts = [] if ledger.exhausted else subtract_all(allowed, as_region(ledger.found))
    elif isinstance(ledger, OptimumLedger):
        parts = [] if stopped else parts  # a better value would void them all
    elif stopped and ledger.doubts:
        parts = [rest for part in parts for rest in subtract_all(part, as_region(ledger.doubts))]
    elif ledger.exhausted and parts:
        parts = [allowed]
    soundness: Soundness = "exact"
    if stopped:
        soundness, reason = "over" if safety else "under", stopped
    elif ledger.doubts:
        soundness, reason = "over", "a loop can be taken as often as one likes, but perhaps not for ever"
    elif allowed.is_empty():
        reason = "the model has no initial state"
    elif ledger.exhausted:
        reason = "no valuation was left in question"
    elif ledger.finished:
        soundness, reason = ("over", "a counterexample was found") if safety else ("under", "a witness was found")
    else:
        reason = "no state was left to explore"

    witnesses = []
    if query.witness:
        if safety and parts and soundness == "exact":
            witnesses.append(Witness(_valuation(model, parts[0]), None))
        if ledger.found and not ledger.doubts:
            found = _witness(question, _valuation(model, ledger.found[0]), ledger.example, limits)
            witnesses.append(found._replace(counterexample=safety))
    names = query.projection or model.parameters
    region = as_region(projected(parts, model.parameters, names))
    result = SynthesisResult(
        query.text, names, region, soundness, reason, not stopped, ledger.all_states, optimum, tuple(witnesses)
    )
    return _with_timelocks(result, model, query.pattern, parts, limits) if query.pattern and parts else result


def _with_timelocks(
    result: SynthesisResult, model: Model, pattern: Pattern, parts: Sequence[Polyhedron], limits: Limits
) -> SynthesisResult:
    """Say where a pattern may hold only because time stops before its deadline."""
    from synthesis.properties.observers import has_obligation
    from synthesis.properties.timelocks import TimelockQuestion

    if not has_obligation(pattern):
        return result
    question, found, settled = TimelockQuestion(model, pattern), [], result.complete
    states = _LEAST_STATES + 2 * result.states // len(parts)
    work, limits = (_LEAST_WORK + _WORK_PER_STATE * result.states) / len(parts), replace(limits, states=states)
    try:
        for piece in as_region(parts) if result.complete else ():
            if question.is_plainly_free(piece, limits, states):
                continue
            timelocks = question.search(piece, limits, work, question.survey(piece, limits, states))
            found += [polyhedron(len(model.parameters), (*piece, *each)) for each in timelocks.found]
            settled &= not timelocks.unsettled
    except (LimitReached, KeyboardInterrupt):
        settled = False
    region = as_region(projected(found, model.parameters, result.parameters))
    runs, notes = f"a run can end in a timelock while the pattern waits for {pattern.actions[-1]}", []
    if region:
        where = " or ".join(piece_words(piece, result.parameters) for piece in region)
        notes.append(f"where {where}, {runs}. That breaks no pattern here; with cartography --property, it does")
    if not settled:
        notes.append(f"it was not ruled out that{', elsewhere in the region,' if region else ''} {runs}")
    return replace(result, timelock=region, notes=tuple(notes))


def _traces(model: Model, query: Query, limits: Limits) -> SynthesisResult:
    """The inverse method: the whole class of the point, or for IMconvex one tile of it."""
    from synthesis.tiling.inverse import inverse_method

    names = query.projection or model.parameters
    try:
        result = inverse_method(model, query.point, complete=query.algorithm == "IM", limits=limits)
    except (LimitReached, KeyboardInterrupt) as stop:
        return SynthesisResult(query.text, names, (), "under", str(stop) or "Ctrl-C", False, 0)
    region, reason = result.region, "no state was left to explore"
    if query.projection:
        region = as_region(
            projected([polyhedron(len(result.point), piece) for piece in region], model.parameters, names)
        )
    if result.shrunk:
        reason = "the tile was shrunk to make the exploration stop"
    elif query.algorithm == "IMconvex":
        reason = "one convex part of the class was asked for"
    soundness: Soundness = "under" if result.shrunk or query.algorithm == "IMconvex" else "exact"
    states, shown = len(result.graph.states), None if query.projection else result
    return SynthesisResult(
        query.text, names, region, soundness, result.stopped or reason, not result.stopped, states, inverse=shown
    )


def query_of(file_or_text: str | os.PathLike[str], model: Model) -> Query:
    is_text = isinstance(file_or_text, str) and "#" in file_or_text and not os.path.exists(file_or_text)
    return parse_query(str(file_or_text), model) if is_text else read_query(file_or_text, model)


def projected(parts: Sequence[Polyhedron], parameters: Sequence[str], kept: Sequence[str]) -> Sequence[Polyhedron]:
    return parts if kept == parameters else [project(part, [*map(parameters.index, kept)]) for part in parts]


def _optimum(query: Query, ledger: OptimumLedger) -> Extremum | None:
    if ledger.best is None or query.parameter is None:
        return None
    (bound, approached), least = ledger.best, query.algorithm == "EFpmin"
    value = (bound if least else -bound) if isinstance(bound, Fraction) else None
    return Extremum(query.parameter, "least" if least else "greatest", value, not approached)


def _valuation(model: Model, part: Polyhedron) -> dict[str, Fraction]:
    point = rational_point(part)
    assert point is not None
    return dict(zip(model.parameters, map(Fraction, point), strict=True))


def _witness(question: RunQuestion, point: dict[str, Fraction], hint: Example | None, limits: Limits) -> Witness:
    try:
        return Witness(point, *question.run(tuple(point.values()), limits, hint) or (None, 0))
    except (LimitReached, KeyboardInterrupt):
        return Witness(point, None)
