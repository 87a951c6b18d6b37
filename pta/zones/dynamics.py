"""What steps and delays do to zones that are general polyhedra, whatever the parameters turn out to be.

A state's zones range over the parameters, then that state's live clocks in order.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from pta.errors import InputError
from pta.geometry.polyhedra import Polyhedron
from pta.geometry.polyhedra.motion import Drift, ExactVector, Intersection, Map, prepare_for_copies
from pta.linear import Constraint, Number, Piece, constraint
from pta.model.resets import before_resets
from pta.model.semantics import Move, Network, State, Step
from pta.zones.thresholds import Thresholds

ClockIndices = tuple[int, ...]

_shared_map = lru_cache(maxsize=1 << 10)(Map)  # many jumps differ only in what they need


class Jump:
    """The part of a step that concerns clocks. Steps that agree on it share one."""

    def __init__(self, kept: int, dimension: int, needs: Piece, forms: Sequence[ExactVector]) -> None:
        self.needs = needs  # beyond the guard: the next invariant, as seen before the resets
        self.forms = forms  # the value of each clock that is live afterwards
        self._kept, self._dimension = kept, dimension

    @cached_property
    def cut(self) -> Intersection:
        return Intersection(self.needs)

    @cached_property
    def map(self) -> Map:
        return _shared_map(self._dimension, self._kept, tuple(self.forms))


class Stay(NamedTuple):
    """How time passes in a state."""

    directions: tuple[ExactVector, ...]  # the rates of the live clocks, or their extremes; zero where time cannot pass
    invariant: Piece

    @property
    def rates(self) -> ExactVector:
        (only,) = self.directions
        return only


class ZoneTransformer:
    """Applies steps and delays to polyhedral zones.

    With `thresholds`, a delay also extrapolates: it extends a clock in a direction that enables no new step, if there
    is one.
    """

    def __init__(self, network: Network, thresholds: Thresholds | None = None) -> None:
        self.network, self.kept, self._thresholds = network, len(network.parameters), thresholds
        self._uniform = not any(
            location.flows for automaton in network.model.automata for location in automaton.locations
        )
        self._local: dict[tuple[Constraint, ClockIndices], Constraint] = {}
        self._guards: dict[tuple[Piece, ClockIndices], Intersection] = {}
        self._jumps: dict[object, Jump] = {}
        self._moves: dict[Move, list[tuple[Step, Jump]]] = {}
        self._stays: dict[State, Stay] = {}
        self._drifts: dict[object, Drift] = {}
        self._wanted: Callable[[State], Piece] = lambda _: ()

    def keep_to(self, wanted: Callable[[State], Piece]) -> None:
        """From now on, steps and delays leave out the clock values that are not wanted in a state.

        They are constraints on its live clocks, which a delay can break but never mend.
        """
        self._wanted, self._moves, self._drifts = wanted, {}, {}

    def wanted(self, state: State) -> Piece:
        return self.local(self._wanted(state), state.live)

    def _pick(self, numbers: Sequence[Number], live: ClockIndices) -> list[Number]:
        return [*numbers[: self.kept], *[numbers[self.kept + clock] for clock in live]]

    def local(self, piece: Iterable[Constraint], live: ClockIndices) -> Piece:
        """Constraints over all the clocks, as constraints over the live ones."""
        found = []
        for part in piece:
            if (local := self._local.get((part, live))) is None:
                local = Constraint(tuple(map(int, self._pick(part.coefficients, live))), part.constant, part.relation)
                self._local[part, live] = local
            found.append(local)
        return tuple(found)

    def spelt_out(self, piece: Iterable[Constraint], live: ClockIndices) -> Piece:
        """The inverse of `local`."""
        found = []
        for part in piece:
            clocks = dict(zip(live, part.coefficients[self.kept :], strict=True))
            spread = [clocks.get(clock, 0) for clock in range(len(self.network.clocks))]
            found.append(part._replace(coefficients=(*part.coefficients[: self.kept], *spread)))
        return tuple(found)

    def axis(self, index: int, live: int, sign: int = 1) -> ExactVector:
        """The unit vector of one clock, with a sign, in the space of the parameters and the live clocks."""
        return (0,) * (self.kept + index) + (sign,) + (0,) * (live - index - 1)

    def entry(self, start: Iterable[Constraint]) -> Polyhedron | None:
        """The first state's clocks before any delay, given constraints over all the clocks. None if it is empty."""
        live = self.network.initial.live
        rows = [(part, [clock for clock, c in enumerate(part.coefficients[self.kept :]) if c]) for part in start]
        # A dead clock that is only given its first value bears on nothing, and a model may have a thousand of them.
        uses = Counter([*live, *(clock for _, clocks in rows for clock in clocks)])
        rows = [(part, clocks) for part, clocks in rows if len(clocks) != 1 or uses[clocks[0]] > 1]
        used = tuple(sorted({*live, *(clock for _, clocks in rows for clock in clocks)}))
        parts = sorted(self.local((part for part, _ in rows), used), key=lambda part: part.relation != "=")
        whole = Polyhedron(self.kept + len(used), parts)
        forms = [(*self.axis(used.index(clock), len(used)), 0) for clock in live]
        return None if whole.is_empty() else Map(whole.dimension, self.kept, forms).apply(whole)

    def guard(self, move: Move) -> Intersection:
        key = (move.guard, move.source.live)
        found = self._guards.get(key)
        if found is None:
            found = self._guards[key] = Intersection(self.local(*key))
        return found

    def jumps(self, move: Move) -> list[tuple[Step, Jump]]:
        """Raises if an update fails, so ask only where the guard can hold."""
        found = self._moves.get(move)
        if found is None:
            steps = move.steps
            found = self._moves[move] = [(s, self._jump(s)) for s in steps if s.target.invariant is not None]
        return found

    def _jump(self, step: Step) -> Jump:
        source, target = step.move.source, step.target
        held = (source.invariant or ()) + step.move.guard
        after = [
            before_resets(part, step.resets, self.kept) for part in (target.invariant or ()) + self._wanted(target)
        ]
        needs = tuple([part for part in after if part not in held and not _is_true(part)])
        key = (source.live, needs, step.resets, target.live)
        jump = self._jumps.get(key)
        if jump is None:
            resets = dict(step.resets)
            values = [resets.get(clock) or self.network.clocks[clock].numbers for clock in target.live]
            forms = [(*self._pick(form, source.live), form[-1]) for form in values]
            local = self.local(dict.fromkeys(needs), source.live)
            jump = self._jumps[key] = Jump(self.kept, self.kept + len(source.live), local, forms)
        return jump

    def enabled(
        self, state: State, zone: Polyhedron, moves: Iterable[Move] | None = None
    ) -> Iterator[tuple[Step, Jump, Polyhedron]]:
        """Each step that some of a zone can take, with that part of the zone. `moves` are some of the state's."""
        prepare_for_copies(zone)
        parts: dict[Intersection, Polyhedron | None] = {}
        for move in state.moves if moves is None else moves:
            if (guard := self.guard(move)) not in parts:
                parts[guard] = guard.apply(zone)
            if (guarded := parts[guard]) is not None:
                for step, jump in self.jumps(move):
                    if (inside := jump.cut.apply(guarded)) is not None:
                        yield step, jump, inside

    def before(self, step: Step, zone: Polyhedron) -> Polyhedron | None:
        """The clock values from which a delay and then a step lead into a polyhedron; None if there are none."""
        jump, stay = self._jump(step), self.stay(step.move.source)
        size = self.kept + len(step.move.source.live)
        forms = [*[tuple(int(i == axis) for i in range(size + 1)) for axis in range(self.kept)], *jump.forms]
        needs = [*stay.invariant, *self.guard(step.move).constraints, *jump.needs]
        for part in zone.constraints():
            used = [(c, form) for c, form in zip(part.coefficients, forms, strict=True) if c]
            *coefficients, rest = [sum([c * form[i] for c, form in used]) for i in range(size + 1)]
            needs.append(constraint(coefficients, rest + part.constant, part.relation))
        enabled = Polyhedron(size, needs)
        return None if enabled.is_empty() else self.backwards(step.move.source).apply(enabled)

    def backwards(self, state: State) -> Drift:
        directions, invariant = self.stay(state)
        return Drift([(*[0] * self.kept, *[-rate for rate in rates]) for rates in directions], invariant)

    def faulty(self, move: Move) -> bool:
        try:
            self.jumps(move)
        except InputError:
            return True
        return False

    def stay(self, state: State) -> Stay:
        found = self._stays.get(state)
        if found is None:
            uniform = state.urgent or self._uniform
            directions = ((int(not state.urgent),) * len(state.live),) if uniform else state.directions(state.live)
            invariant = self.local(dict.fromkeys(state.invariant or ()), state.live)
            found = self._stays[state] = Stay(directions, invariant)
        return found

    def delay(self, state: State, entry: Polyhedron) -> Polyhedron:
        drift = self._drifts.get(state)
        if drift is None:
            stay, loose = self.stay(state), self._thresholds.loose(state) if self._thresholds else ()
            key = (stay.directions, loose, limit := stay.invariant + self.wanted(state))
            if (drift := self._drifts.get(key)) is None:
                directions = [self.axis(index, len(state.live), sign) for index, sign in loose]
                directions += [(*[0] * self.kept, *rates) for rates in stay.directions]
                drift = self._drifts[key] = Drift(directions, limit)
            self._drifts[state] = drift
        return drift.apply(entry)


def _is_true(part: Constraint) -> bool:
    return not any(part.coefficients) and part.holds(())
