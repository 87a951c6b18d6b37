"""A trace for one valuation, out of a search that merged zones.

A merged zone has several traces, and each valuation can take only some. Trying just these is far less work than
searching the model again.
"""

from collections.abc import Callable, Sequence

from pta.geometry.polyhedra import Polyhedron
from pta.linear import Point, point_piece
from pta.model.semantics import Step
from pta.runtime.limits import Limits
from synthesis.properties.candidates import Parent
from synthesis.properties.zones import OpenZones

_TRIES_FOR_EACH_NODE = 3  # after that, a new search is likely to be quicker
_END = -1


def trace_at(
    zones: OpenZones, parents_of: Callable[[int], Sequence[Parent]], last: Parent, point: Point, limits: Limits
) -> list[Step] | None:
    """A trace from node 0 that ends in the step `last`, and can be taken at a point. None if none was found."""
    onward, dynamics = _arcs_towards(last, parents_of), zones.dynamics
    first = zones.first(zones.allowed(point_piece(point)))
    pending: list[tuple[int, Polyhedron, list[Step]]] = [(0, first.polyhedron, [])] if first else []
    tried: dict[int, list[Polyhedron]] = {}
    for _ in range(_TRIES_FOR_EACH_NODE * len(onward)):
        if not pending:
            break
        limits.check()
        node, entry, trace = pending.pop()
        if any(zone.includes(entry) for zone in tried.setdefault(node, [])):
            continue
        state = trace[-1].target if trace else zones.network.initial
        tried[node].append(zone := dynamics.delay(state, entry))
        targets = onward[node]
        for step, jump, inside in dynamics.enabled(state, zone, dict.fromkeys(step.move for step in targets)):
            if (target := targets.get(step)) == _END:
                return [*trace, step]
            if target is not None:
                pending.append((target, jump.map.apply(inside), [*trace, step]))
    return None


def _arcs_towards(last: Parent, parents_of: Callable[[int], Sequence[Parent]]) -> dict[int, dict[Step, int]]:
    """For each node that the step `last` descends from, the steps that lead on towards it, with their nodes."""
    onward: dict[int, dict[Step, int]] = {}
    pending = [(last, _END)]
    while pending:
        parent, target = pending.pop()
        if parent:
            node, step = parent
            if node not in onward:
                pending += [(earlier, node) for earlier in parents_of(node)]
            onward.setdefault(node, {})[step] = target
    return onward
