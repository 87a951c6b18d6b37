"""Zones that carry their own constraints on the parameters."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from pta.errors import InputError
from pta.geometry.polyhedra import Polyhedron, polyhedron
from pta.geometry.polyhedra.motion import Intersection, lean, shadow
from pta.linear import Piece
from pta.model import Model
from pta.model.expressions import TRUE, Expression
from pta.model.location_sums import LocationSum
from pta.model.semantics import Move, Network, State, Step
from pta.model.slicing import without_idle_variables
from pta.zones.dynamics import Jump, ZoneTransformer
from pta.zones.polyhedral import PolyhedralZones, Solid
from pta.zones.scope import Area, Scope
from pta.zones.thresholds import Thresholds
from synthesis.properties.goals import distance_to, stages, without_dead_ends
from synthesis.properties.outlook import Outlook

_ZONES_BEFORE_HALVING = 60


@dataclass(frozen=True)
class Reductions:
    """Each saves work. Only `integers` changes an exact answer."""

    inclusion: bool = True  # drop a zone that lies in another of its state
    merging: bool = True  # join two zones whose union is convex
    dead_clocks: bool = True  # forget a clock that is reset before it is read
    dead_variables: bool = True  # forget a variable that is written before it is read
    pruning: bool = True  # leave out the valuations that are found already
    widening: bool = True  # forget how far a clock is past the bounds ahead
    slicing: bool = True  # leave out dead ends, and variables that nothing depends on
    scouting: bool = True  # spend a share of the work going deep, towards the goal
    foresight: bool = True  # leave out what the locations alone show to miss the goal, or its deadline
    native: bool = True  # once a search is large, let the native core settle points and widen its answers
    integers: bool = False  # leave out valuations that are not whole: the answer is exact only on the others


ALL_REDUCTIONS = Reductions()


class OpenZones(PolyhedralZones):
    """Zones that never ask the scope anything. They serve any number of searches for one goal.

    With `refusals`, they keep what each state cannot do as well as what it can. `unfold` may give a network that adds
    states and moves of its own to those of the step table.
    """

    def __init__(
        self,
        model: Model,
        goals: Sequence[Expression],
        reductions: Reductions,
        refusals: bool = False,
        unfold: Callable[[Model, Iterable[int]], Network] = Network,
    ) -> None:
        self.goals, self.reductions = goals, reductions
        self.distance = distance_to(model, goals)
        if reductions.slicing:
            model = without_idle_variables(without_dead_ends(model, goals, self.distance), goals)
        self._stages = LocationSum([stages(automaton) for automaton in model.automata])
        network = unfold(model, () if reductions.dead_clocks else range(len(model.clocks)))
        count = len(model.parameters)
        super().__init__(network, Scope(Area(Polyhedron(count)), (0,) * count))
        self._seen = Counter[tuple[State, Piece]]()
        self.thresholds = Thresholds(network, refusals)
        self.dynamics = ZoneTransformer(network, self.thresholds if reductions.widening else None)
        self.outlook: Outlook | None = None

    def look_ahead(self, known: Expression = TRUE) -> None:
        """From now on, serve only searches that end at the goal. `known` holds whenever that is first met."""
        if self.reductions.foresight:
            self.outlook = Outlook(self.dynamics, self.goals[0], self.distance, known)

    def _overhang_is_avoided(self, zone: Polyhedron, other: Polyhedron, force: bool) -> bool:
        """The scope is everything, so nothing lies outside it."""
        return False

    def _all_past(self, zone: Polyhedron, bounds: Piece, force: bool) -> Polyhedron | None:
        return zone if all(map(zone.entails, bounds)) else None

    def stage(self, state: State) -> int:
        """How far the automata have come, in steps that cannot be undone."""
        return self._stages(state)

    def spent(self, state: State, zone: Polyhedron) -> Fraction | int:
        """How far the clocks have run that only have deadlines ahead."""
        rising = [index for index, sign in self.thresholds.loose(state) if sign > 0]
        least = rising and zone.minimum([0] * self.dynamics.kept + [int(i in rising) for i in range(len(state.live))])
        return least.value if least else 0

    def allowed(self, within: Piece = ()) -> Polyhedron:
        """The valuations for which there is an initial state."""
        conditions = self.admissible()
        count = len(self.network.parameters)
        found = None if conditions is None else polyhedron(count, (*within, *conditions))
        return (found and self.in_question(found)) or Polyhedron.nothing(count)

    def in_question(self, valuations: Polyhedron) -> Polyhedron | None:
        """As few as hold all the valuations that the answer is about; None if there are plainly none."""
        if not self.reductions.integers:
            return valuations
        from pta.geometry.lattice import integer_hull

        if not valuations.keeps_vertices:
            raise InputError("there are too many parameters to search only their whole values")
        return integer_hull(valuations)

    def first(self, allowed: Polyhedron) -> Solid | None:
        if self._start is None or allowed.is_empty():
            return None
        entry = Intersection(allowed.constraints() if allowed.keeps_vertices else ()).apply(self._start[0])
        entry = entry and Intersection(self.dynamics.wanted(self.network.initial)).apply(entry)
        return None if entry is None else Solid(self.network.initial, lean(entry))

    def initial(self) -> None:
        """Each search has its own: see `first`."""

    def successors(self, state: State, zone: Any) -> list[tuple[Step, Any]]:
        """Before any delay, as that is often enough to tell that they are not new."""
        enabled = self._wholly_enabled if self.reductions.integers else self.dynamics.enabled
        moves = self.outlook.moves(state) if self.outlook else state.moves
        steps = enabled(state, zone.polyhedron, moves)
        return [(step, Solid(step.target, jump.map.apply(inside))) for step, jump, inside in steps]

    def _wholly_enabled(
        self, state: State, zone: Polyhedron, moves: Iterable[Move]
    ) -> Iterator[tuple[Step, Jump, Polyhedron]]:
        """Each step keeps only the integer hull of its valuations, and a bounded box has finitely many such hulls.

        Zones that keep coming for one hull are halved. So an endless trace ends up with a single valuation, and the
        search ends if it does at each one.
        """
        from pta.geometry.lattice import halves

        count = len(self.network.parameters)
        before = shadow(zone, count)
        self._seen[key := (state, before.constraints())] += 1
        cuts = halves(before) if self._seen[key] > _ZONES_BEFORE_HALVING else []
        single = not before.affine_dimension()
        for part in filter(None, [Intersection([cut]).apply(zone) for cut in cuts] or [zone]):
            for step, jump, inside in self.dynamics.enabled(state, part, moves):
                if single or inside is zone:
                    yield step, jump, inside
                elif hull := self.in_question(shadow(inside, count)):
                    yield step, jump, Intersection(hull.constraints()).apply(inside) or inside
