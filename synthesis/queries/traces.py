"""The inverse method and its variants, as IMITATOR's property files ask for them."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace

from pta.errors import InputError
from pta.geometry.polyhedra import Polyhedron, polyhedron
from pta.linear import Point, in_region
from pta.model import Model
from pta.model.expressions import Expression
from pta.model.properties import Property, Quantified, Synthesis, Temporal
from pta.model.semantics import State, Step
from pta.runtime.console import Progress
from pta.runtime.limits import LimitReached, Limits, TooManyStates, why_stopped
from synthesis.exploration.graph import ZoneGraph
from synthesis.properties.watching import TraceQuestion, is_discrete
from synthesis.proving.proof import Proof
from synthesis.proving.provers import RunProver, Seeking
from synthesis.queries.answers import EXPLORED, SynthesisResult, stop_of, synthesis_result
from synthesis.tiling.inverse import InverseResult, inverse_method

_PATIENCE = 5_000  # states of a search over all valuations, before the tile of the point has to do


def _name(step: Step) -> Hashable:
    """A key for a step that is the same in every `Network` of one model."""
    return tuple(edge[:3] for edge in step.move.placed_edges), step.branches


class _Follower:
    """Follows the traces of a zone graph. It finds a step that the graph lacks or, with `ends`, the end of a trace."""

    start: Hashable = frozenset()
    found: Hashable = None

    def __init__(self, graph: ZoneGraph, ends: bool) -> None:
        self._ends = ends
        self._onward: list[dict[Hashable, set[int]]] = [{} for _ in graph.arcs]
        for onward, arcs in zip(self._onward, graph.arcs, strict=True):
            for step, node in arcs:
                onward.setdefault(_name(step), set()).add(node)

    def read(self, memory: frozenset[int], state: State, step: Step | None) -> Sequence[Hashable]:
        nodes = frozenset(n for at in memory for n in self._onward[at].get(_name(step), ())) if step else frozenset({0})
        if not nodes:
            return () if self._ends else (self.found,)
        return (self.found,) if self._ends and not any(self._onward[node] for node in nodes) else (nodes,)


def _following(model: Model, graph: ZoneGraph, ends: bool, limits: Limits, progress: Progress) -> RunProver:
    question = TraceQuestion(model, _Follower(graph, ends), (), loops=ends)
    prover = RunProver(Seeking(question, ends, ""), ())
    with suppress(TooManyStates):
        prover.advance(replace(limits, states=limits.states or _PATIENCE + 20 * len(graph.states)), progress=progress)
    return prover


def _fewer_traces(
    model: Model, found: Property, tile: InverseResult, limits: Limits, progress: Progress
) -> SynthesisResult:
    """IMK: the valuations with no trace that the point lacks. IMunion: those that also keep one of its traces."""
    assert isinstance(found.formula, Synthesis)
    searches = [_following(model, tile.graph, False, limits, progress)]
    parts = searches[0].where(True)
    if found.formula.algorithm == "IMunion":
        searches.append(_following(model, tile.graph, True, limits, progress))
        both = (part.intersection(other) for part in parts for other in searches[1].where(True))
        parts = [part for part in both if not part.is_empty()]
    states = sum(each.states for each in searches)
    if all(each.finished and not each.notes() for each in searches):
        return synthesis_result(found, model, parts, "exact", EXPLORED, states)
    reason = "the search over all valuations did not end, so the tile of the point is given"
    return synthesis_result(found, model, [*parts, polyhedron(len(tile.point), tile.tile)], "under", reason, states)


def same_traces(model: Model, found: Property, limits: Limits, progress: Progress) -> SynthesisResult:
    assert isinstance(found.formula, Synthesis)
    algorithm, point = found.formula.algorithm, dict(zip(model.parameters, found.formula.point, strict=True))
    try:
        result = inverse_method(model, point, complete=algorithm == "IM", limits=limits)
        if algorithm in ("IMK", "IMunion"):
            return _fewer_traces(model, found, result, limits, progress)
    except (LimitReached, KeyboardInterrupt) as stop:
        return synthesis_result(found, model, [], "under", why_stopped(stop), 0, complete=False)
    reason = EXPLORED
    if result.shrunk:
        reason = "the tile was shrunk to make the exploration stop"
    elif algorithm == "IMconvex":
        reason = "one convex part of the class was asked for"
    answer = synthesis_result(
        found,
        model,
        [polyhedron(len(point), piece) for piece in result.region] if found.projection else [],
        "exact" if reason == EXPLORED else "under",
        result.stopped or reason,
        len(result.explored.states),
        complete=not result.stopped,
    )
    return answer if found.projection else replace(answer, region=result.region, inverse=result)


def same_reachability(model: Model, found: Property, limits: Limits, progress: Progress) -> SynthesisResult:
    """PRP: all the valuations that agree with the point if the search ends, and otherwise those that are known to."""
    assert isinstance(found.formula, Synthesis) and found.formula.goal
    goal: Expression = found.formula.goal
    point: Point = found.formula.point
    proof = Proof(model, [replace(found, formula=Quantified("E", Temporal("F", (goal,))))])
    tile: list[Polyhedron] = []
    stopped = stop_of(lambda: proof.advance(limits, _PATIENCE, progress))
    if not stopped and not proof.finished and not in_region(proof.good + proof.bad, point) and is_discrete(goal):
        named = dict(zip(model.parameters, point, strict=True))
        stopped = stop_of(lambda: tile.append(polyhedron(len(point), inverse_method(model, named, limits=limits).tile)))
    elif not stopped and not in_region(proof.good + proof.bad, point):
        stopped = stop_of(lambda: proof.advance(limits, progress=progress))
    sides = (proof.prover.where(holds) for holds in (True, False))
    parts = next((side for side in sides if any(part.holds(point) for part in side)), tile)
    if not parts and not stopped:
        raise InputError("the model has no initial state at this point", found.place)
    reason = stopped or (EXPLORED if proof.finished else "the search over all valuations was cut short")
    return synthesis_result(
        found, model, parts, "exact" if proof.finished else "under", reason, proof.states, not stopped
    )
