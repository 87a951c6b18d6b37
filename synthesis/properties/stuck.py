"""The parts of a zone from which no step is possible, now or after any delay."""

from collections.abc import Callable, Iterator
from operator import mul

from pta.geometry.polyhedra import Polyhedron
from pta.geometry.regions import subtract
from pta.model.semantics import State
from pta.runtime.limits import poll
from pta.zones.dynamics import ZoneTransformer

_FEW_WAYS = 2


def stuck_parts(
    dynamics: ZoneTransformer, state: State, zone: Polyhedron, wanted: Callable[[Polyhedron], bool]
) -> Iterator[Polyhedron]:
    """The zone must hold all that a delay leads to. The parts may be exponentially many, so they come one at a time,
    and a piece of the zone that is no longer `wanted` is not divided further."""
    backwards = dynamics.backwards(state)
    ways_out = []
    for _, _, enabled in dynamics.enabled(state, zone):
        if enabled is zone or (before := backwards.apply(enabled)).includes(zone):
            return
        ways_out.append(before)
    # Whoever is stuck is still so when time runs out. There one way out mostly serves for each deadline, whereas the
    # whole zone may have to be divided by the order of all its deadlines.
    ends = _where_time_ends(dynamics, state, zone) if len(ways_out) > _FEW_WAYS else None
    if not ends or any(any(_uncovered(end, ways_out, wanted)) for end in ends):
        yield from _uncovered(zone, ways_out, wanted)


def _where_time_ends(dynamics: ZoneTransformer, state: State, zone: Polyhedron) -> list[Polyhedron] | None:
    """Faces of the invariant, one of which each delay meets; None if there are no such."""
    (rates, *others), invariant = dynamics.stay(state)
    sides = (side for part in invariant for side in part.inequalities())
    deadlines = [side for side in sides if sum(map(mul, side.coefficients[dynamics.kept :], rates)) < 0]
    if others or any(side.relation == ">" for side in deadlines):
        return None
    later = dynamics.delay(state, zone)
    return [later.where(side._replace(relation="=")) for side in deadlines]


def _uncovered(
    zone: Polyhedron, ways_out: list[Polyhedron], wanted: Callable[[Polyhedron], bool]
) -> Iterator[Polyhedron]:
    pending = [] if zone.is_empty() else [(zone, 0)]
    while pending:
        poll()
        part, done = pending.pop()
        if not wanted(part) or any(before.includes(part) for before in ways_out[done:]):
            continue
        if done == len(ways_out):
            yield part
        else:
            pending += [(rest, done + 1) for rest in reversed(subtract(part, ways_out[done].constraints()))]
