"""The discrete side of a timed model: its states and steps, unfolded on demand and remembered.

Nothing here depends on the parameters' values, so one `Network` serves every tile. Constraints and forms
range over the parameters, then the clocks.
"""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator
from operator import attrgetter, getitem
from typing import Any

from pta.errors import InputError
from pta.linear import Number, Piece
from pta.memo import Memo
from pta.model import SUM_TOLERANCE, Edge, Model, RateInterval
from pta.model.cases import contradicts_itself, outside
from pta.model.clock_usage import live_clocks
from pta.model.compiled import CompiledAutomata, CompiledEdge, GuardCase
from pta.model.evaluation import Affine, Environment, compile_condition, compile_expression, only_case, unit_forms
from pta.model.exactness import refuse_inexact
from pta.model.expressions import Expression, Value
from pta.model.printing import value_text
from pta.model.resets import Resets, before_resets
from pta.model.steps import PlacedEdge, Port, Synchronisation, step_table
from pta.model.tally import Tallies, ones
from pta.model.unfolding import outlines
from pta.model.updates import StepUpdates

MOST_RECEPTIONS = 65_536

_weight, _committed = attrgetter("weight"), attrgetter("committed")


class State:
    """Locations and values. There is one object for each, so states compare by identity."""

    __slots__ = (
        "_moves",
        "_rates",
        "_urgent",
        "invariant",
        "live",
        "locations",
        "moved",
        "network",
        "parent",
        "places",
        "tally",
        "values",
    )

    def __init__(self, network: "Network", locations: tuple[int, ...], values: tuple[Value, ...], tally: int) -> None:
        self.network, self.locations, self.values, self.tally = network, locations, values, tally
        self._moves: list[Move] | None = None
        self.parent: State | None = None  # from which it was first reached, by the edges `moved`
        self.moved: tuple[CompiledEdge, ...] = ()
        self._urgent: bool | None = None
        self._rates: tuple[Number | RateInterval, ...] | None = None
        self.places = locations  # the locations of the network's outlines
        if network.unfolded:
            places = list(locations)
            for automaton, variable, low in network.unfolded:
                places[automaton] = place = int(values[variable]) - low
                tally += network.tallies.live_weights[network.live[automaton][place]]
            self.places = tuple(places)
        self.live = network.tallies.live(tally)  # the clocks whose value may still matter, in order
        self.invariant = network.invariant(self, network.tallies.automata(tally, network.tallies.bounding))

    def copy(self, other: "State") -> None:
        """Take on what another state has, but its moves."""
        for name in State.__slots__:
            setattr(self, name, getattr(other, name))
        self._moves = None

    def timing(self) -> list[int]:
        """The automata that may still read a clock. The others are of no concern to zones."""
        return self.network.tallies.automata(self.tally, self.network.tallies.timing)

    def environment(self, action: str | None = None) -> Environment:
        network = self.network
        return Environment(self.locations, list(self.values), list(network.clocks), network.parameters, action)

    @property
    def moves(self) -> list["Move"]:
        """The moves whose guards the variables do not rule out, in an order that depends on the model alone."""
        if self._moves is None:
            self._moves = self.network.moves(self)
        return self._moves

    @moves.deleter
    def moves(self) -> None:
        """Free them. They are made anew if they are asked for again."""
        self._moves = None

    @property
    def urgent(self) -> bool:
        """Whether time cannot pass: in an urgent location, or while the guards allow a move on an urgent channel."""
        if self._urgent is None:
            self._urgent = bool(self.tally & self.network.tallies.urgent_flag) or self.network.is_hurried(self)
        return self._urgent

    @urgent.setter
    def urgent(self, urgent: bool) -> None:
        self._urgent = urgent

    @property
    def stated_rates(self) -> tuple[Number | RateInterval, ...]:
        if self._rates is None:
            self._rates = self.network.rates(self)
        return self._rates

    @property
    def rates(self) -> tuple[Number, ...]:
        """For an analysis that needs time to move the clocks in one direction."""
        rates: tuple[Any, ...] = self.stated_rates
        if RateInterval in map(type, rates):
            name = self.network.model.clocks[list(map(type, rates)).index(RateInterval)]
            raise InputError(f"this analysis does not support a rate in an interval, which the clock '{name}' has")
        return rates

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
        self.move = move
        self.branches = branches
        self.probability = probability
        self.resets = resets
        self.target = target


class Move:
    """Edges taken together. Ask for `steps` only once the guard may hold: an update that fails raises there.

    A guard is convex, so the same edges make several moves if they are enabled in several pieces.
    """

    __slots__ = ("_edges", "_enabled_in", "_fixed", "_steps", "guard", "source", "way")

    def __init__(
        self,
        source: State,
        way: Synchronisation,
        edges: tuple[CompiledEdge, ...],
        guard: Piece,
        fixed: tuple[int, ...] = (),
    ) -> None:
        """With `fixed`, each edge takes that branch."""
        self.source = source
        self.way = way
        self.guard = guard
        self._edges = edges
        self._fixed = fixed
        self._steps: list[Step] | Step | None = None  # most moves have one, which needs no list
        self._enabled_in: list[Piece] | None = None

    @property
    def action(self) -> str | None:
        return self.way.action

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
        steps = self._steps
        if steps is None:
            steps = self._outcomes()
            self._steps = steps[0] if len(steps) == 1 else steps
        return [steps] if isinstance(steps, Step) else steps

    @steps.setter
    def steps(self, steps: list[Step]) -> None:
        self._steps = steps

    def _outcomes(self) -> list[Step]:
        try:
            if self._fixed:
                return [self._step(self._fixed, 1)]
            for edge in self._edges:
                if not edge.is_sure:
                    break
            else:
                return [self._step(_FIRST_BRANCHES[len(self._edges)], 1)]
            choices = itertools.product(*map(self._chances, self._edges))
            return [self._step(tuple([i for i, _ in each]), math.prod([p for _, p in each])) for each in choices]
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
        weights = [weight(state) for weight in self.source.network.weights(edge)]
        if any(isinstance(weight, Affine) for weight in weights):
            raise InputError("a probability cannot depend on a clock or a parameter", edge.edge.place)
        if weights == [1]:
            return [(0, 1)]
        total = sum(weights)
        if min(weights) < 0 or abs(total - 1) > SUM_TOLERANCE:
            shown = ", ".join(f"{float(weight):g}" for weight in weights)
            raise InputError(f"the probabilities {shown} must not be negative and must sum to 1", edge.edge.place)
        return [(index, weight if total == 1 else weight / total) for index, weight in enumerate(weights) if weight]

    def _step(self, branches: tuple[int, ...], probability: Number) -> Step:
        source = self.source
        network, locations, values = source.network, list(source.locations), source.values
        updating: tuple[tuple[CompiledEdge, int], ...] = ()
        for edge, index in zip(self._edges, branches, strict=True):
            branch = edge.edge.branches[index]
            locations[edge.automaton] = branch.target
            if branch.updates:
                updating += ((edge, index),)
        resets: Resets = ()
        if updating:
            values, resets = network.updates[updating].apply(source.locations, values)
        return Step(self, branches, probability, resets, network.state(tuple(locations), values, self))


def _first_branches(count: int) -> tuple[int, ...]:
    """Millions of steps share a few of these."""
    return _FIRST_BRANCHES.setdefault(count, (0,) * count)


_FIRST_BRANCHES: Memo[int, tuple[int, ...]] = Memo(_first_branches)


def _combined(choices: list[list[GuardCase]]) -> Iterator[GuardCase]:
    """Each way to pick one case for each participant. The first guard that fails stands for the whole."""
    for combination in itertools.product(*choices):
        edges, joint = combination[0]
        for edge, guard in combination[1:]:
            edges += edge
            if not isinstance(joint, InputError):
                joint = guard if isinstance(guard, InputError) else joint + guard
        yield edges, joint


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
        self.unfolded = [(n, o.variable, o.low) for n, o in enumerate(self.outlines) if o.variable is not None]
        self.live = [live_clocks(outline.automaton) for outline in self.outlines]
        self.always_live = sum(1 << clock for clock in set(keep))
        self.table = step_table(model)
        self.tallies = Tallies(self.table, self.live, ones(self.always_live))
        self.split_at: Edge | None = None  # one whose branches became moves, so that they have no probabilities
        self.updates: Memo[tuple[tuple[CompiledEdge, int], ...], StepUpdates] = Memo(self._new_updates)
        self.weights = functools.cache(lambda edge: [compile_expression(each.weight) for each in edge.edge.branches])
        self.clocks_of = functools.cache(lambda bits: tuple(ones(bits)))
        folded = [
            own if outline.variable is None else None for own, outline in zip(self.live, self.outlines, strict=True)
        ]
        self._compiled = CompiledAutomata(self.table, self.tallies, folded)
        self._locations = self._compiled.locations
        self._states: dict[tuple[tuple[int, ...], tuple[Value, ...]], State] = {}
        self._unit_rates = (1,) * len(model.clocks)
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

    def state(self, locations: tuple[int, ...], values: tuple[Value, ...], after: Move | None = None) -> State:
        """With the move that leads there, a new state costs nothing for the automata that take no part in it."""
        state = self._states.get(key := (locations, values))
        if state is None:
            if after is None:
                tally = sum(map(_weight, map(getitem, self._locations, locations)), self.tallies.bias)
            else:
                tally, before = after.source.tally, after.source.locations
                for edge in after._edges:
                    own = self._locations[edge.automaton]
                    tally += own[locations[edge.automaton]].weight - own[before[edge.automaton]].weight
            state = self._states[key] = State(self, locations, values, tally)
            if after is not None:
                state.parent, state.moved = after.source, after._edges
        return state

    def invariant(self, state: State, automata: Iterable[int]) -> Piece | None:
        """That of some automata. None if it is false whatever the clocks say."""
        values, locations, environment = state.values, state.locations, state.environment
        joint: Piece | None = ()
        for automaton in automata:
            own = self._locations[automaton][locations[automaton]].invariant
            cases = own.cases(values, environment)
            piece = cases[0] if len(cases) == 1 else only_case(cases, own.condition)
            joint = None if piece is None or joint is None else joint + piece
        return joint

    def rates(self, state: State) -> tuple[Number | RateInterval, ...]:
        clocks = self.model.clocks
        stated: dict[int, Number | RateInterval] = {}
        for automaton in self.tallies.automata(state.tally, self.tallies.flowing):
            here = self._locations[automaton][state.locations[automaton]]
            for clock, flow in here.flows:
                if stated.setdefault(clock, rate := flow(self.reading(state)) if callable(flow) else flow) != rate:
                    message = f"the clock '{clocks[clock]}' is given the rates {stated[clock]} and {rate} at once"
                    raise InputError(message, here.location.place, f"in the state {state}")
        return tuple(map(stated.get, range(len(clocks)), self._unit_rates)) if stated else self._unit_rates

    def _new_updates(self, branches: tuple[tuple[CompiledEdge, int], ...]) -> StepUpdates:
        found = self.updates[branches] = StepUpdates(self.model, branches)
        return found

    def _offered(self, state: State, among: int = -1) -> Iterator[tuple[Synchronisation, list[list[GuardCase]]]]:
        """The synchronisations that the variables allow, each with the choices of its participants."""
        locations, values, environment, offer = state.locations, state.values, state.environment, self._compiled.offer
        for way in self.tallies.ways(state.tally, self._compiled.woken(values), among):
            choices = []
            for port in way.ports:
                if not (cases := offer(port, locations, values, environment)):
                    break
                choices.append(cases)
            else:
                for port in way.optional:
                    if joining := offer(port, locations, values, environment):
                        choices.append(joining + self._staying_out(state, port, joining))
                yield way, choices

    def _staying_out(self, state: State, port: Port, joining: list[GuardCase]) -> list[GuardCase]:
        """A receiver of a broadcast stays out exactly where none of its guards holds."""
        guards = [guard for _, guard in joining if not isinstance(guard, InputError)]
        if () in guards:
            return []
        cases = outside((), guards, port.edges[0].edge.place)
        own = self.invariant(state, [port.automaton]) or ()
        return [((), case) for case in cases if not contradicts_itself(case + own)]

    def is_hurried(self, state: State) -> bool:
        """Whether the guards allow a move on an urgent channel. The invariants after it do not count."""
        for way, choices in self._offered(state, self.tallies.urgent_ways) if self.tallies.urgent_ways else ():
            for port, own in zip(way.ports, choices, strict=False):
                if port.edges[0].edge.role and all(guard and not isinstance(guard, InputError) for _, guard in own):
                    message = f"a guard on the urgent channel '{way.action}' cannot depend on clocks or parameters"
                    raise InputError(message, port.edges[0].edge.place)
            return True
        return False

    def moves(self, state: State) -> list[Move]:
        moves, automata = [], self.model.automata
        committed = state.tally & self.tallies.committed_flag
        for way, choices in self._offered(state):
            if way.optional and math.prod(map(len, choices)) > MOST_RECEPTIONS:
                message = f"the broadcast '{way.action}' can be received in more than {MOST_RECEPTIONS} ways at once"
                raise InputError(message, way.ports[0].edges[0].edge.place, "simulate this model with smc")
            for edges, guard in choices[0] if len(choices) == 1 else _combined(choices):
                if committed and not automata[edges[0].automaton].observer and not any(map(_committed, edges)):
                    continue
                if isinstance(guard, InputError):
                    raise InputError(f"{guard.message}, in the state {state}", guard.place, guard.hint)
                move = Move(state, way, edges, guard)
                for edge in edges:
                    if not edge.is_sure and len(edge.edge.branches) != 1:
                        moves += move.with_branches()
                        break
                else:
                    moves.append(move)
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
