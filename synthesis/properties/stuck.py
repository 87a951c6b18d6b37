"""The parts of a zone from which no step is possible, now or after any delay."""

from pta.geometry.polyhedra import Polyhedron
from pta.geometry.regions import subtract
from pta.model.semantics import State
from pta.zones.dynamics import ZoneTransformer


def stuck_parts(dynamics: ZoneTransformer, state: State, zone: Polyhedron) -> list[Polyhedron]:
    """The zone must hold all that a delay leads to."""
    backwards = dynamics.backwards(state)
    ways_out = []
    for _, _, enabled in dynamics.enabled(state, zone):
        if enabled is zone or (before := backwards.apply(enabled)).includes(zone):
            return []
        ways_out.append(before)
    parts = [zone]
    for before in ways_out:
        faces = before.constraints()
        parts = [rest for part in parts if not before.includes(part) for rest in subtract(part, faces)]
    return parts
