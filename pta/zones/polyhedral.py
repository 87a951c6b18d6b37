"""Zones as polyhedra over the parameters and a state's live clocks."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any, NamedTuple

from pta.geometry.polyhedra import Polyhedron, find_point
from pta.geometry.polyhedra.motion import Drift, ExactVector, Intersection, prepare_for_copies, shadow
from pta.geometry.regions import subtract
from pta.linear import Constraint, Piece, Point, point_piece
from pta.model.semantics import Network, State, Step
from pta.zones.dynamics import ZoneTransformer
from pta.zones.scope import Scope
from pta.zones.thresholds import Thresholds

_FEW_PARAMETERS = 5  # With more, intersecting a zone with the scope would multiply its vertices.


class Solid(NamedTuple):
    """A zone that is held as a general polyhedron."""

    state: State
    polyhedron: Polyhedron


class _Probe:
    """Hashes zones by the clock values that they hold at one valuation."""

    def __init__(self, dynamics: ZoneTransformer, point: Point) -> None:
        self._dynamics, self.point = dynamics, point
        self._cut = Intersection(point_piece(point))
        self._ends: dict[Solid, int | None] = {}

    def ends(self, zone: Solid) -> int | None:
        """A hash of the zone at the valuation: of its starting point if it is a segment, and else of its vertices."""
        if zone not in self._ends:
            part, directions = self._cut.apply(zone.polyhedron), self._dynamics.stay(zone.state).directions
            self._ends[zone] = None if part is None else hash(self._extent(part, *directions))
        return self._ends[zone]

    def _extent(self, part: Polyhedron, rates: ExactVector, *others: ExactVector) -> Hashable:
        if others or part.affine_dimension() > any(rates):
            return part.outline()
        axes = enumerate(rates, len(self.point))
        ends = [(part.maximum if rate < 0 else part.minimum)([*[0] * axis, 1]) for axis, rate in axes]
        return tuple([end and end.value for end in ends])


class PolyhedralZones:
    """A `Domain` for any linear model."""

    def __init__(self, network: Network, scope: Scope) -> None:
        self.network, self.scope = network, scope
        self.dynamics, self._kept = ZoneTransformer(network), len(network.parameters)
        self._cuts: dict[None, Intersection] = {}
        self._known_faces: dict[Polyhedron, list[Constraint]] = {}
        self._reference: _Probe | None = None

    @cached_property
    def thresholds(self) -> Thresholds:
        return Thresholds(self.network)

    def _scope_cut(self) -> Intersection:
        """The constraints of the scope that are worth adding to a zone: all, or with many parameters the equalities."""
        if None not in self._cuts:
            whole = self.scope.area.polyhedron
            parts = whole.constraints() if whole.keeps_vertices else ()
            flat = [part for part in parts if part.relation == "="]
            self.scope.remember_for_now(
                self._cuts, None, Intersection(parts if self._kept - len(flat) <= _FEW_PARAMETERS else flat)
            )
        return self._cuts[None]

    def _conditions(self, part: Polyhedron) -> list[Constraint]:
        """The conditions on the parameters under which a polyhedron over parameters and clocks is not empty."""
        return [side for face in shadow(part, self._kept).constraints() for side in face.inequalities()]

    def possible(self, part: Polyhedron) -> bool:
        """Whether a polyhedron is not empty at the reference point. The scope shrinks to where that is the same."""
        whole = self.scope.area.polyhedron
        if whole.keeps_vertices and shadow(part, self._kept).includes(whole):
            return True
        return self.scope.decide(self._conditions(part))

    def _meets_scope(self, conditions: list[Constraint]) -> bool:
        whole = self.scope.area.polyhedron
        if self._kept <= _FEW_PARAMETERS or not whole.keeps_vertices:
            return not whole.narrowed(conditions).is_empty()
        return find_point(self._kept, (*self._faces(whole), *conditions)) is not None

    def _avoided(self, parts: Iterable[Polyhedron], force: bool) -> bool:
        """Whether the parts are empty on the whole scope. With `force`, it shrinks to make them so if it can."""
        faces = []
        for conditions in map(self._conditions, parts):
            cutting = [face for face in conditions if not self.scope.truth(face)]
            if False in map(self.scope.truth, cutting):
                continue
            if len(cutting) < 2 or self._meets_scope(cutting):
                face = next((face for face in conditions if not face.holds(self.scope.point)), None)
                if face is None or not force:
                    return False
                faces.append(face.negated())
        return self.scope.decide(faces)

    @cached_property
    def _start(self) -> tuple[Polyhedron, Piece] | None:
        """The initial clock values, and the conditions that the initial constraint sets on the parameters.

        Constraints on parameters alone stay out of the polyhedron, where they would only add vertices.
        """
        start = self.network.start
        timed = [part for part in start or () if any(part.coefficients[self._kept :])]
        if start is None or (entry := self.dynamics.entry(timed)) is None:
            return None
        alone = [
            p._replace(coefficients=p.coefficients[: self._kept])
            for p in start
            if not any(p.coefficients[self._kept :])
        ]
        return entry, (*[side for part in alone for side in part.inequalities()], *self._conditions(entry))

    def admissible(self) -> Piece | None:
        if self._start is None or False in map(self.scope.truth, self._start[1]):
            return None
        return tuple(part for part in self._start[1] if not self.scope.truth(part))

    def initial(self) -> Any:
        if self._start is None or not self.scope.decide(self._start[1]):
            return None
        return self.enter(self.network.initial, self._start[0])

    def enter(self, state: State, entry: Polyhedron) -> Any:
        """The zone of a state that is entered with these clock values."""
        return Solid(state, self.dynamics.delay(state, entry))

    def _within_scope(self, zone: Polyhedron) -> Polyhedron:
        return self._scope_cut().apply(zone) or zone

    def successors(self, state: State, zone: Any) -> list[tuple[Step, Any]]:
        dynamics, whole, found = self.dynamics, self._within_scope(zone.polyhedron), []
        prepare_for_copies(whole)
        for move in state.moves:
            if (guarded := dynamics.guard(move).apply(whole)) is None:
                continue
            # An update that fails is an error only if its guard can hold.
            if dynamics.faulty(move) and not self.possible(guarded):
                continue
            for step, jump in dynamics.jumps(move):
                inside = jump.cut.apply(guarded)
                if inside is not None and (inside is whole or self.possible(inside)):
                    found.append((step, self.enter(step.target, jump.map.apply(inside))))
        return found

    def release(self, state: State) -> None:
        """Polyhedra take far more room than steps do."""

    def fingerprint(self, zone: Any) -> Hashable:
        if self._reference is None or self._reference.point is not self.scope.point:
            self._reference = _Probe(self.dynamics, self.scope.point)
        return self._reference.ends(zone)

    def _faces(self, whole: Polyhedron) -> list[Constraint]:
        if whole not in self._known_faces:
            faces = [side for face in whole.constraints() for side in face.inequalities()]
            self.scope.remember_for_now(self._known_faces, whole, faces)
        return self._known_faces[whole]

    def _differences(self, first: Solid, second: Solid) -> Iterable[Polyhedron]:
        for one, other in ((first, second), (second, first)):
            # A face on the parameters alone only says at which valuations the zone is reached. The whole scope
            # satisfies it, so it makes no difference.
            faces = [face for face in self._faces(other.polyhedron) if any(face.coefficients[self._kept :])]
            if faces := [face for face in faces if not one.polyhedron.entails(face)]:
                narrow = self._within_scope(one.polyhedron)
                yield from (narrow.where(face.negated()) for face in faces if not narrow.entails(face))

    def equal(self, first: Any, second: Any) -> bool:
        if first.polyhedron.includes(second.polyhedron) and second.polyhedron.includes(first.polyhedron):
            return True
        return self._avoided(self._differences(first, second), False)

    def equalise(self, first: Any, second: Any) -> bool:
        return self._avoided(self._differences(first, second), True)

    def extrapolate(self, state: State, zone: Any, force: bool) -> Any:
        narrow = self._within_scope(zone.polyhedron)
        wide = self.widen(state, narrow, force)
        return zone if wide is narrow else Solid(state, wide)

    def widen(self, state: State, zone: Polyhedron, force: bool) -> Polyhedron:
        """The zone under LU extrapolation. It is `zone` itself if nothing changes."""
        dynamics, invariant, first = self.dynamics, self.dynamics.stay(state).invariant, zone
        for index, ahead in enumerate(self.thresholds.ahead(state)):
            prepare_for_copies(zone)
            up, down = (dynamics.axis(index, len(state.live), sign) for sign in (1, -1))
            if ahead.lower is not None and (past := Intersection(dynamics.local(ahead.lower, state.live)).apply(zone)):
                # The clock's upper bounds may be dropped if every member of the zone is simulated by another, in which
                # this clock is larger and past all its lower bounds.
                below = Drift([down]).apply(past)
                if below.includes(zone) or self._overhang_is_avoided(zone, below, force):
                    zone = Drift([up], invariant).apply(zone)
            if ahead.upper is not None:
                beyond = dynamics.local(ahead.upper, state.live)
                if past := self._all_past(zone, beyond, force):
                    zone = Drift([down], invariant + beyond).apply(past)
        return first if zone is first or first.includes(zone) else zone

    def _overhang_is_avoided(self, zone: Polyhedron, other: Polyhedron, force: bool) -> bool:
        """For a zone that sticks out of another polyhedron: whether it does so only outside the scope."""
        return self._avoided(subtract(zone, other.constraints()), force)

    def _all_past(self, zone: Polyhedron, bounds: Piece, force: bool) -> Polyhedron | None:
        """The part of a zone that is past some bounds, if on the scope that is all of it."""
        past = Intersection(bounds).apply(zone)
        return past if past and self._avoided(subtract(zone, bounds), force) else None

    def learn(self, state: State) -> bool:
        """Bounds that depend on variables are taken from their ranges, so there is nothing to learn."""
        return False

    def constraints(self, state: State, zone: Any) -> Piece:
        return self.dynamics.spelt_out(zone.polyhedron.constraints(), state.live)
