"""The parts of a zone from which no step is possible, now or after any delay."""

from collections.abc import Callable, Iterator

from pta.geometry.polyhedra import Polyhedron
from pta.geometry.regions import subtract
from pta.model.semantics import State
from pta.runtime.limits import poll
from pta.zones.dynamics import ZoneTransformer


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
    faces, pending = [before.constraints() for before in ways_out], [(zone, 0)]
    while pending:
        poll()
        part, done = pending.pop()
        if not wanted(part) or any(before.includes(part) for before in ways_out[done:]):
            continue
        if done == len(ways_out):
            yield part
        else:
            pending += [(rest, done + 1) for rest in reversed(subtract(part, faces[done]))]
