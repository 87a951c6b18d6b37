"""The discrete side of a timed model: its states and steps, unfolded on demand and remembered.

Nothing here depends on the parameters' values, so one `Network` serves every tile. Constraints and forms
range over the parameters, then the clocks.
"""

import itertools
import math
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache, partial, reduce
from operator import attrgetter, getitem, is_not, or_
from typing import Any

from pta.errors import InputError
from pta.linear import Number, Piece
from pta.memo import Memo
from pta.model import SUM_TOLERANCE, Edge, Model, RateInterval
from pta.model.cases import contradicts_itself, outside
from pta.model.clock_usage import live_clocks
from pta.model.compiled import CompiledEdge, CompiledLocation, GuardCase, Offers, noting_writes
from pta.model.evaluation import (
    Affine,
    Environment,
    compile_condition,
    unit_forms,
)
from pta.model.exactness import refuse_inexact
from pta.model.expressions import Expression, Value
from pta.model.printing import value_text
from pta.model.resets import Resets, before_resets
from pta.model.steps import PlacedEdge, Port, Synchronisation, conflicting_writes, step_table
from pta.model.unfolding import outlines

MOST_RECEPTIONS = 65_536

_bounds, _urgent, _is_sure = map(attrgetter, ("bounds", "urgent", "is_sure"))


class State:
    """Locations and values. There is one object for each, so states compare by identity."""

    def __init__(self, network: "Network", locations: tuple[int, ...], values: tuple[Value, ...]) -> None:
        self.network, self.locations, self.values = network, locations, values
        self.invariant: Piece | None = ()  # None if it is false whatever the clocks say
        self.places = network.places(locations, values)  # the locations of the network's outlines
        for here in filter(_bounds, network.locations_at(locations)):
            piece = here.invariant_in(values, self.environment)
            self.invariant = None if piece is None or self.invariant is None else self.invariant + piece
        live = reduce(or_, filter(None, map(getitem, network.live, self.places)), network.always_live)
        self.live = network.clocks_of(live)  # the clocks whose value may still matter, in order

    def environment(self, action: str | None = None) -> Environment:
        network = self.network
        return Environment(self.locations, list(self.values), list(network.clocks), network.parameters, action)

    @cached_property
    def moves(self) -> list["Move"]:
        """The moves whose guards the variables do not rule out, in an order that depends on the model alone."""
        return self.network.moves(self)

    @cached_property
    def urgent(self) -> bool:
        """Whether time cannot pass: in an urgent location, or while the guards allow a move on an urgent channel."""
        return any(map(_urgent, self.network.locations_at(self.locations))) or self.network.is_hurried(self)

    @cached_property
    def stated_rates(self) -> tuple[Number | RateInterval, ...]:
        clocks, reading = self.network.model.clocks, self.network.reading(self)
        stated: dict[int, Number | RateInterval] = {}
        for here in self.network.locations_at(self.locations):
            for clock, flow in here.flows:
                if stated.setdefault(clock, rate := flow(reading) if callable(flow) else flow) != rate:
                    message = f"the clock '{clocks[clock]}' is given the rates {stated[clock]} and {rate} at once"
                    raise InputError(message, here.location.place, f"in the state {self}")
        return tuple(stated.get(clock, 1) for clock in range(len(clocks)))

    @cached_property
    def rates(self) -> tuple[Number, ...]:
        """For an analysis that needs time to move the clocks in one direction."""
        for name, rate in zip(self.network.model.clocks, self.stated_rates, strict=True):
            if isinstance(rate, RateInterval):
                raise InputError(f"this analysis does not support a rate in an interval, which the clock '{name}' has")
        return self.directions(range(len(self.stated_rates)))[0]

    def directions(self, clocks: Iterable[int]) -> tuple[tuple[Number, ...], ...]:
        """The extreme rates of some clocks, the slowest first. Time moves them by any mixture of these."""
        rates = (self.stated_rates[clock] for clock in clocks)
        return tuple(itertools.product(*[rate if isinstance(rate, RateInterval) else (rate,) for rate in rates]))

    def location_names(self) -> dict[str, str]:
        automata = zip(self.network.model.automata, self.locations, strict=True)
        return {a.name: a.locations[index].name for a, index in automata if len(a.locations) > 1 or not self.values}

    def words(self) -> list[str]:
        variables = zip(self.network.model.variables, self.values, strict=True)
        return [f"{automaton}: {location}" for automaton, location in self.location_names().items()] + [
            f"{variable.name} = {value_text(value)}" for variable, value in variables if variable.tracked
        ]

    def __repr__(self) -> str:
        return "(" + ", ".join(self.words()) + ")"


class Step:
    """One outcome of a move. Traces are sequences of steps."""

    __slots__ = ("branches", "move", "probability", "resets", "target")

    def __init__(
        self, move: "Move", branches: tuple[int, ...], probability: Number, resets: Resets, target: State
    ) -> None:
        self.move, self.branches, self.probability = move, branches, probability
        self.resets, self.target = resets, target


class Move:
    """Edges taken together. Ask for `steps` only once the guard may hold: an update that fails raises there.

    A guard is convex, so the same edges make several moves if they are enabled in several pieces.
    """

    __slots__ = ("_edges", "_enabled_in", "_fixed", "_steps", "action", "guard", "source", "way")

    def __init__(
        self,
        source: State,
        way: Synchronisation,
        edges: tuple[CompiledEdge, ...],
        guard: Piece,
        fixed: tuple[int, ...] = (),
    ) -> None:
        """With `fixed`, each edge takes that branch."""
        self.source, self.way, self.action, self.guard = source, way, way.action, guard
        self._edges, self._fixed = edges, fixed
        self._steps: list[Step] | None = None
        self._enabled_in: list[Piece] | None = None

    @property
    def edges(self) -> list[tuple[int, Edge]]:
        """Each automaton that takes part, with its edge."""
        return [(edge.automaton, edge.edge) for edge in self._edges]

    @property
    def placed_edges(self) -> list[PlacedEdge]:
        return [edge.placed for edge in self._edges]

    @property
    def steps(self) -> list[Step]:
        """One for each combination of branches with a positive probability."""
        if self._steps is None:
            self._steps = self._outcomes()
        return self._steps

    @steps.setter
    def steps(self, steps: list[Step]) -> None:
        self._steps = steps

    def _outcomes(self) -> list[Step]:
        try:
            if self._fixed:
                return [self._step(tuple((branch, 1) for branch in self._fixed))]
            if all(map(_is_sure, self._edges)):
                return [self._step(((0, 1),) * len(self._edges))]
            return [self._step(choice) for choice in itertools.product(*map(self._chances, self._edges))]
        except InputError as error:
            raise InputError(f"{error.message}, in the state {self.source}", error.place, error.hint) from None

    def targets(self) -> list[State]:
        """Where the steps lead; nowhere if an update fails."""
        try:
            return [step.target for step in self.steps]
        except InputError:
            return []

    def within(self, guard: Piece) -> "Move":
        return Move(self.source, self.way, self._edges, guard, self._fixed)

    @property
    def enabled_in(self) -> list[Piece]:
        """The clock values at which it can be taken: one piece, or none. A failing update counts as enabled."""
        if self._enabled_in is None:
            targets = self.targets()
            possible = all(target.invariant is not None for target in targets)
            self._enabled_in = [self.needs() if targets else self.guard] if possible else []
        return self._enabled_in

    def with_branches(self) -> list["Move"]:
        """Chance may pick any branch, so all must keep their invariants: that is added to the guard.

        Free branches are moves of their own wherever that rule, or a weight of zero, would lose one of them.
        """
        if any(edge.edge.free_branches for edge in self._edges):
            outcomes = list(itertools.product(*(range(len(edge.edge.branches)) for edge in self._edges)))
            if self.enabled_in != [self.guard] or len(self.targets()) < len(outcomes):
                self.source.network.split_at = next(edge.edge for edge in self._edges if edge.edge.free_branches)
                return [Move(self.source, self.way, self._edges, self.guard, outcome) for outcome in outcomes]
        if self.enabled_in and len(self.targets()) > 1:
            (self.guard,) = self.enabled_in
        return [self] if self.enabled_in else []

    def needs(self) -> Piece:
        """The guard, and the invariant after each branch as seen before its resets."""
        known, first_clock = {*self.guard, *(self.source.invariant or ())}, len(self.source.network.parameters)
        after = (before_resets(part, s.resets, first_clock) for s in self.steps for part in s.target.invariant or ())
        new = (part for part in after if part not in known and (any(part.coefficients) or not part.holds(())))
        return (*self.guard, *dict.fromkeys(new))

    def _chances(self, edge: CompiledEdge) -> list[tuple[int, Number]]:
        state = self.source.network.reading(self.source)
        weights = [branch.weight(state) for branch in edge.branches]
        if any(isinstance(weight, Affine) for weight in weights):
            raise InputError("a probability cannot depend on a clock or a parameter", edge.edge.place)
        if weights == [1]:
            return [(0, 1)]
        total = sum(weights)
        if min(weights) < 0 or abs(total - 1) > SUM_TOLERANCE:
            shown = ", ".join(f"{float(weight):g}" for weight in weights)
            raise InputError(f"the probabilities {shown} must not be negative and must sum to 1", edge.edge.place)
        return [(index, weight if total == 1 else weight / total) for index, weight in enumerate(weights) if weight]

    def _step(self, choice: tuple[tuple[int, Number], ...]) -> Step:
        source, network = self.source, self.source.network
        locations, after = list(source.locations), None
        probability: Number = 1
        writers: dict[tuple[bool, int], CompiledEdge] = {}
        for edge, (index, chance) in zip(self._edges, choice, strict=True):
            locations[edge.automaton], update, _ = edge.branches[index]
            probability *= chance
            if update is None:
                continue
            after = after or source.environment()
            own = noting_writes(source.environment()) if network.model.simultaneous_updates else after
            own.declarations = network.model.variables
            update(own)
            if own is not after:
                self._merge_writes(edge, own, after, writers)
        if after is None:
            return Step(self, _indices(choice), probability, (), network.state(tuple(locations), source.values))
        resets = [
            (clock, value.numbers if isinstance(value := after.clocks[clock], Affine) else (*network.zeros, value))
            for clock in itertools.compress(itertools.count(), map(is_not, after.clocks, network.clocks))
        ]
        target = network.state(tuple(locations), tuple(after.values))
        return Step(self, _indices(choice), probability, tuple(resets), target)

    def _merge_writes(
        self, edge: CompiledEdge, own: Environment, after: Environment, writers: dict[tuple[bool, int], CompiledEdge]
    ) -> None:
        """Add one automaton's part to a simultaneous update. `writers` says who has written each variable or clock."""
        model = self.source.network.model
        for is_clock, cells, merged in ((False, own.values, after.values), (True, own.clocks, after.clocks)):
            for index in cells.written:
                first = writers.setdefault((is_clock, index), edge)
                old, new = (getattr(each, "numbers", each) for each in (merged[index], cells[index]))
                if first is not edge and old != new:
                    name = model.clocks[index] if is_clock else model.variables[index].name
                    values = "" if tuple in (type(old), type(new)) else f" ({value_text(old)} and {value_text(new)})"
                    names = (model.automata[each.automaton].name for each in (first, edge))
                    message = conflicting_writes(name, *names) + values
                    raise InputError(message, edge.edge.place, f"the other write is at {first.edge.place}")
                merged[index] = cells[index]


@lru_cache(maxsize=1 << 10)
def _indices(choice: tuple[tuple[int, Number], ...]) -> tuple[int, ...]:
    """Millions of steps share a few of these."""
    return tuple([index for index, _ in choice])


class Network:
    """A timed model, ready to be explored exactly. The clocks in `keep` are never taken for dead."""

    def __init__(self, model: Model, keep: Iterable[int] = ()) -> None:
        refuse_inexact(model)
        self.model = model
        self.dimension = len(model.parameters) + len(model.clocks)
        forms = unit_forms(self.dimension)
        self.parameters, self.clocks = forms[: len(model.parameters)], forms[len(model.parameters) :]
        self.zeros = (0,) * self.dimension
        self.outlines = outlines(model)
        self._unfolded = [(n, o.variable, o.low) for n, o in enumerate(self.outlines) if o.variable is not None]
        self.live = [live_clocks(outline.automaton) for outline in self.outlines]
        self.always_live = sum(1 << clock for clock in set(keep))
        self.table = step_table(model)
        self._port_bits = [sum(1 << each.number for each in ways) for ways in self.table.needing]
        self._automaton_bits = [0] * len(model.automata)
        for port, bits in zip(self.table.ports, self._port_bits, strict=True):
            self._automaton_bits[port.automaton] |= bits
        self._idle = [Offers({}, 0, bits) for bits in self._automaton_bits]
        self._urgent_bits = sum(1 << way.number for way in self.table.synchronisations if way.urgent)
        self._committing = [n for n, each in enumerate(model.automata) if any(at.committed for at in each.locations)]
        self.split_at: Edge | None = None  # one whose branches became moves, so that they have no probabilities
        self._locations = [Memo(partial(self._new_location, automaton)) for automaton in range(len(model.automata))]
        self._states: dict[tuple[tuple[int, ...], tuple[Value, ...]], State] = {}
        self._clock_sets: dict[int, tuple[int, ...]] = {}
        self.initial = self.state(
            tuple(automaton.initial for automaton in model.automata), tuple(v.initial for v in model.variables)
        )
        stated = self.constraints(model.initial_constraint, self.initial)
        # The initial constraint, with the first invariants; None if nothing satisfies them.
        self.start = None if stated is None or self.initial.invariant is None else stated + self.initial.invariant

    def constraints(self, condition: Expression, state: State) -> Piece | None:
        return compile_condition(condition)(state.environment())

    def reading(self, state: State) -> Environment:
        """An environment that must not be written to."""
        return Environment(state.locations, state.values, self.clocks, self.parameters)

    def state(self, locations: tuple[int, ...], values: tuple[Value, ...]) -> State:
        state = self._states.get((locations, values))
        if state is None:
            state = self._states[locations, values] = State(self, locations, values)
        return state

    def places(self, locations: tuple[int, ...], values: tuple[Value, ...]) -> tuple[int, ...]:
        if not self._unfolded:
            return locations
        places = list(locations)
        for automaton, variable, low in self._unfolded:
            places[automaton] = int(values[variable]) - low
        return tuple(places)

    def _new_location(self, automaton: int, index: int) -> CompiledLocation:
        found = CompiledLocation(self.model.automata[automaton].locations[index], self.table.leaving[automaton][index])
        self._locations[automaton][index] = found
        return found

    def locations_at(self, indices: tuple[int, ...]) -> Iterator[CompiledLocation]:
        """A model may have a thousand automata, so loops over them are left to `map` and `filter` where they can be."""
        return map(getitem, self._locations, indices)

    def clocks_of(self, bits: int) -> tuple[int, ...]:
        if bits not in self._clock_sets:
            self._clock_sets[bits] = tuple(clock for clock in range(len(self.clocks)) if bits >> clock & 1)
        return self._clock_sets[bits]

    def _offer(self, environment: Environment, automaton: int, here: CompiledLocation) -> Offers:
        edges: dict[int, list[GuardCase]] = {}
        offered = 0
        for edge in here.edges:
            cases: Iterable[Piece | InputError]
            try:
                cases = edge.guard(environment)
            except InputError as error:  # a fault only if the other automata offer this action too
                cases = [error]
            for case in cases:
                edges.setdefault(edge.placed.port, []).append((edge, case))
                offered |= self._port_bits[edge.placed.port]
        return Offers(edges, offered, self._automaton_bits[automaton] & ~offered) if edges else self._idle[automaton]

    def _offered(self, state: State, among: int = -1) -> Iterator[tuple[Synchronisation, list[list[GuardCase]]]]:
        """The synchronisations that the variables allow, each with the choices of its participants."""
        values, heres = state.values, list(self.locations_at(state.locations))
        found: list[Any] = [here.offers.get(here.read(values)) for here in heres]
        if not all(found):
            environment = state.environment()
            for automaton, here in enumerate(heres):
                if found[automaton] is None:
                    found[automaton] = here.offers[here.read(values)] = self._offer(environment, automaton, here)
        offers, offered, refused = zip(*found, strict=True)
        possible = reduce(or_, filter(None, offered), 0) & among
        possible = possible and possible & ~reduce(or_, filter(None, refused), 0)
        while possible:
            way = self.table.synchronisations[(possible & -possible).bit_length() - 1]
            possible &= possible - 1
            choices = [offers[port.automaton][port.number] for port in way.ports]
            for port in way.optional:
                if joining := offers[port.automaton].get(port.number):
                    choices.append(joining + self._staying_out(state, port, joining))
            yield way, choices

    def _staying_out(self, state: State, port: Port, joining: list[GuardCase]) -> list[GuardCase]:
        """A receiver of a broadcast stays out exactly where none of its guards holds."""
        guards = [guard for _, guard in joining if not isinstance(guard, InputError)]
        if () in guards:
            return []
        cases = outside((), guards, port.edges[0].edge.place)
        own = (
            self._locations[port.automaton][state.locations[port.automaton]].invariant_in(
                state.values, state.environment
            )
            or ()
        )
        return [(None, case) for case in cases if not contradicts_itself(case + own)]

    def is_hurried(self, state: State) -> bool:
        """Whether the guards allow a move on an urgent channel. The invariants after it do not count."""
        for way, choices in self._offered(state, self._urgent_bits) if self._urgent_bits else ():
            for port, own in zip(way.ports, choices, strict=False):
                if port.edges[0].edge.role and all(guard and not isinstance(guard, InputError) for _, guard in own):
                    message = f"a guard on the urgent channel '{way.action}' cannot depend on clocks or parameters"
                    raise InputError(message, port.edges[0].edge.place)
            return True
        return False

    def moves(self, state: State) -> list[Move]:
        moves, automata = [], self.model.automata
        committed = {
            number for number in self._committing if automata[number].locations[state.locations[number]].committed
        }
        for way, choices in self._offered(state):
            if way.optional and math.prod(map(len, choices)) > MOST_RECEPTIONS:
                message = f"the broadcast '{way.action}' can be received in more than {MOST_RECEPTIONS} ways at once"
                raise InputError(message, way.ports[0].edges[0].edge.place, "simulate this model with smc")
            for combination in itertools.product(*choices):
                edges = tuple([edge for edge, _ in combination if edge])
                free = not committed or automata[edges[0].automaton].observer
                if not free and not any(edge.automaton in committed for edge in edges):
                    continue
                joint: Piece = ()
                for _, guard in combination:
                    if isinstance(guard, InputError):
                        raise InputError(f"{guard.message}, in the state {state}", guard.place, guard.hint)
                    joint += guard
                move = Move(state, way, edges, joint)
                if all(map(_is_sure, edges)) or all(len(edge.edge.branches) == 1 for edge in edges):
                    moves.append(move)
                else:
                    moves += move.with_branches()
        return self._unblocked(moves) if self.table.has_priorities else moves

    def _unblocked(self, moves: list[Move]) -> list[Move]:
        """The moves, each only where none of a higher priority can be taken."""
        table, kept = self.table, []
        levels = [table.level(move.way, (automaton for automaton, _ in move.edges)) for move in moves]
        for move, level in zip(moves, levels, strict=True):
            blockers = (
                piece
                for other, rival in zip(moves, levels, strict=True)
                if (level and rival and level < rival) or (move.action, other.action) in table.outranked
                for piece in other.enabled_in
            )
            cases = outside(move.guard, blockers, move.edges[0][1].place)
            kept += [move if case == move.guard else move.within(case) for case in cases]
        return kept
