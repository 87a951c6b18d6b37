"""From a property to the valuations that it asks for."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import islice

from pta.errors import InputError, unknown_name
from pta.geometry.points import integer_point, rational_point
from pta.geometry.polyhedra import Polyhedron, polyhedron
from pta.geometry.polyhedra.motion import shadow
from pta.geometry.regions import as_region, subtract_all
from pta.linear import Piece, Point, Region, axis_bound, piece_words
from pta.model import Model
from pta.model.properties import Extremum, Freedom, Pattern, Property, Quantified, Synthesis, Temporal
from pta.readers.inputs import GivenConstants, GivenRanges, ModelOrPath, as_ranges, read_inputs
from pta.readers.syntaxes import PropertySources
from pta.runtime.console import Progress, no_progress
from pta.runtime.limits import NO_LIMITS, LimitReached, Limits
from pta.runtime.workers import Workers
from synthesis.properties.ledger import OptimumLedger
from synthesis.properties.zones import ALL_REDUCTIONS, Reductions
from synthesis.proving.claims import require_timed
from synthesis.proving.extrema import LEVEL, Bounding, lifted, reached_by
from synthesis.proving.proof import Proof
from synthesis.proving.provers import Prover, RunProver, seeking
from synthesis.queries.answers import (
    EXPLORED,
    BestValue,
    Soundness,
    SynthesisResult,
    Unanswered,
    Witness,
    answer_each,
    on_integers,
    projected,
    stop_of,
    synthesis_result,
    the_only,
)
from synthesis.queries.functions import FunctionResult

# Nobody asked for the timelocks in a pattern's region, so seeking them may cost only about as much as the region did.
_LEAST_STATES, _LEAST_WORK, _WORK_PER_STATE = 200, 20_000, 10
_STATES_FOR_EXAMPLES, _MOST_EXAMPLES = 2_000, 3
_CUTS_AFTER_A_STOP, _CUTS_FOR_A_PIECE = 3_000, 10
_TRY_INTEGERS = (
    "over real values, the search may have no end. If whole values will do, add --integers, with ranges in --within"
)


def synthesize_each(
    model: ModelOrPath,
    properties: PropertySources,
    *,
    within: GivenRanges = None,
    integers: bool = False,
    constants: GivenConstants = None,
    jobs: int = 1,
    limits: Limits = NO_LIMITS,
    time_limit: float | None = None,
    state_limit: int | None = None,
    reductions: Reductions = ALL_REDUCTIONS,
    progress: Progress = no_progress,
) -> Iterator[SynthesisResult | FunctionResult | Unanswered]:
    """Like `synthesize`, for each of several properties. One that is refused does not stop the others."""
    limits, ranges = limits.narrowed(time_limit, state_limit), as_ranges(within)
    model, wanted, _ = read_inputs(model, properties, constants, tuple(ranges))
    require_timed(model)
    reductions = replace(reductions, integers=True) if integers else reductions
    for name in ranges.keys() - set(model.parameters):
        raise unknown_name("parameter", name, model.parameters)
    size = len(model.parameters)
    ends = ((model.parameters.index(name), *pair) for name, pair in ranges.items())
    piece = tuple(
        face
        for axis, low, high in ends
        for face in (axis_bound(size, axis, ">=", low), axis_bound(size, axis, "<=", high))
    )

    def answer(found: Property) -> SynthesisResult | FunctionResult:
        if reductions.integers and not _suits_integers(found):
            raise InputError("this cannot be kept to whole values", found.place, "leave --integers out")
        with Workers(jobs):
            result = search(found)
        if isinstance(result, SynthesisResult):
            result = replace(result, within=ranges)
        if isinstance(result, SynthesisResult) and reductions.integers:
            return on_integers(result)
        if isinstance(result, SynthesisResult) and not result.complete and model.parameters and _suits_integers(found):
            return replace(result, notes=(*result.notes, _TRY_INTEGERS))
        return result

    def search(found: Property) -> SynthesisResult | FunctionResult:
        if isinstance(found.formula, Extremum):
            return _function(model, found, piece, ranges, limits, progress)
        if not isinstance(found.formula, Synthesis):
            return _region(model, found, piece, reductions, limits, progress)
        if found.formula.algorithm in ("EFpmin", "EFpmax", "EFtmin"):
            return _best(model, found, piece, reductions, limits, progress)
        if found.formula.algorithm in ("BCcover", "PRPC"):
            raise InputError("this gives a map of tiles, not one region", found.place, "call cartography on this file")
        if piece:
            raise InputError(f"{found.formula.algorithm} cannot be kept within a box", found.place)
        from synthesis.queries.traces import same_reachability, same_traces

        return (same_reachability if found.formula.algorithm == "PRP" else same_traces)(model, found, limits, progress)

    return answer_each(wanted, answer)


def synthesize(
    model: ModelOrPath,
    query: PropertySources,
    *,
    within: GivenRanges = None,
    integers: bool = False,
    constants: GivenConstants = None,
    jobs: int = 1,
    limits: Limits = NO_LIMITS,
    time_limit: float | None = None,
    state_limit: int | None = None,
    reductions: Reductions = ALL_REDUCTIONS,
    progress: Progress = no_progress,
) -> SynthesisResult | FunctionResult:
    """The valuations for which a property holds, or for `sup` and `inf` a function of them.

    `query` is text or a file, in any syntax. A limit or Ctrl-C gives an approximation that says on which side it errs.
    With `integers`, the answer is about whole values of the parameters only. It does not depend on `jobs`.
    """
    limits = limits.narrowed(time_limit, state_limit)
    answers = synthesize_each(
        model,
        query,
        within=within,
        integers=integers,
        constants=constants,
        jobs=jobs,
        limits=limits,
        reductions=reductions,
        progress=progress,
    )
    return the_only(answers, "synthesize")


def _suits_integers(found: Property) -> bool:
    """A projection of a hull would hold whole values that no whole valuation gives."""
    if isinstance(found.formula, Synthesis):
        return found.formula.algorithm in ("EFpmin", "EFpmax") and not found.projection
    return not isinstance(found.formula, Extremum) and not found.projection


def _function(
    model: Model,
    found: Property,
    within: Piece,
    ranges: Mapping[str, tuple[Fraction, Fraction]],
    limits: Limits,
    progress: Progress,
) -> FunctionResult:
    assert isinstance(found.formula, Extremum)
    bounding = Bounding(model, found.formula, within)
    stopped = stop_of(lambda: bounding.advance(limits, progress=progress))
    pieces, unreached, states = bounding.pieces(), bounding.unreached(), bounding.prover.states
    return FunctionResult(
        found.text, bounding.kind, model.parameters, pieces, unreached, stopped, states, ranges, found.name
    )


def _is_universal(found: Property) -> bool:
    """Then runs only ever refute it, so what is not yet refuted is the better approximation."""
    formula = found.formula
    return isinstance(formula, Pattern | Freedom) or (isinstance(formula, Quantified) and formula.quantifier == "A")


def _region(
    model: Model, found: Property, within: Piece, reductions: Reductions, limits: Limits, progress: Progress
) -> SynthesisResult:
    proof, universal = Proof(model, [found], within, reductions, one=found.mode == "witness"), _is_universal(found)
    prover = proof.prover

    def search() -> None:
        while not proof.advance(limits, _STATES_FOR_EXAMPLES if found.mode == "exemplify" else math.inf, progress):
            if prover.where(not universal):
                return

    stopped = stop_of(search)
    soundness: Soundness = "over" if universal else "under"
    if stopped:
        reason = stopped
    elif proof.notes and proof.finished and not proof.exact:
        soundness, reason = "over", proof.notes[0]
    elif prover.allowed.is_empty():
        soundness, reason = "exact", "the model has no initial state"
    elif prover.is_exhausted:
        soundness, reason = "exact", "no valuation was left in question"
    elif found.mode != "synth" and not proof.exact:
        reason = "a counterexample was found" if universal else "a witness was found"
    else:
        soundness, reason = "exact", EXPLORED
    parts = _left_by(prover, proof.bad, stopped) if soundness == "over" else prover.where(True)
    result = synthesis_result(found, model, parts, soundness, reason, proof.states, not stopped)
    if soundness != "exact" and not found.projection:
        result = replace(result, undecided=as_region(_left_by(prover, proof.good + proof.bad, stopped)))
    if found.mode != "synth":
        shown = _MOST_EXAMPLES if found.mode == "exemplify" else 1
        sides = (True, False) if universal or found.mode == "exemplify" else (True,)
        witnesses = (
            _witness(model, prover, point, limits)._replace(counterexample=not holds)
            for holds in sides
            for point in islice(_points(prover.where(holds), reductions), shown)
        )
        result = replace(result, witnesses=tuple(witnesses))
    return (
        _with_timelocks(result, model, found.formula, parts, limits)
        if isinstance(found.formula, Pattern) and parts
        else result
    )


def _left_by(prover: Prover, proved: Region, stopped: str | None) -> list[Polyhedron]:
    """What overlapping pieces leave can have very many parts. A search that was told to stop settles for a superset."""
    cuts = _CUTS_AFTER_A_STOP + _CUTS_FOR_A_PIECE * len(proved) if stopped else math.inf
    return subtract_all(prover.allowed, proved, cuts)


def _best(
    model: Model, found: Property, within: Piece, reductions: Reductions, limits: Limits, progress: Progress
) -> SynthesisResult:
    """EFpmin and EFpmax. For EFtmin, a deadline is the parameter to make small."""
    formula, size = found.formula, len(model.parameters)
    assert isinstance(formula, Synthesis) and formula.goal
    searched, reached = model, Quantified("E", Temporal("F", (formula.goal,)))
    if formula.parameter is None:
        (searched, reached), within = reached_by(model, formula.goal), lifted(within)
    least, prover = formula.algorithm != "EFpmax", RunProver(seeking(searched, reached, reductions), within)
    axis = searched.parameters.index(formula.parameter or LEVEL)
    ledger = prover.ledger = OptimumLedger(prover.allowed, axis, 1 if least else -1)
    stopped = stop_of(lambda: prover.advance(limits, progress=progress))
    parts = [] if stopped else [shadow(part, size) for part in ledger.found]  # a better value would void them all
    result = synthesis_result(
        found, model, parts, "under" if stopped else "exact", stopped or EXPLORED, ledger.all_states, not stopped
    )
    if ledger.best is None:
        return result
    bound, approached = ledger.best
    value = (bound if least else -bound) if isinstance(bound, Fraction) else None
    best = BestValue(formula.parameter or "time", "least" if least else "greatest", value, not approached)
    witnesses = (
        [_witness(model, prover, next(_points(ledger.found, reductions)), limits)] if found.mode != "synth" else []
    )
    return replace(result, optimum=best, witnesses=tuple(witnesses))


def _points(parts: Sequence[Polyhedron], reductions: Reductions) -> Iterator[Point]:
    return (
        point for point in map(integer_point if reductions.integers else rational_point, parts) if point is not None
    )


def _witness(model: Model, prover: Prover, point: Point, limits: Limits) -> Witness:
    named = dict(zip(model.parameters, map(Fraction, point), strict=False))  # without the deadline of EFtmin
    with suppress(LimitReached, KeyboardInterrupt):
        if found := prover.evidence(point, limits):
            return Witness(named, replace(found.run, point=named), found.loop)
    return Witness(named, None)


def _with_timelocks(
    result: SynthesisResult, model: Model, pattern: Pattern, parts: Sequence[Polyhedron], limits: Limits
) -> SynthesisResult:
    """Say where a pattern may hold only because time stops before its deadline."""
    from synthesis.properties.timelocks import TimelockQuestion

    if not pattern.has_obligation or pattern.is_broken_by_timelocks:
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
