"""The step table as tables in generated code, and the loops that walk them: the twin of `pta.model.semantics`.

What these loops cannot do is either `Unsupported` at once, or a failure when a state is met that needs it.
"""

import itertools
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from pta.model import SUM_TOLERANCE, Automaton, Edge
from pta.model.clock_usage import runs_at_rate_one
from pta.model.evaluation import expressions_read, is_timed, nodes_read
from pta.model.expressions import FALSE, TRUE, Constant, Expression, Statement, constant
from pta.model.operations import operation
from pta.model.semantics import Move, Network
from pta.model.steps import PlacedEdge, Synchronisation, write_set
from pta.native.code import Code, Routine
from pta.native.terms import BOOL, INT, Operand, Term
from pta.zones.native.lowering import ClockLowering, cases_outside, convex_cases
from pta.zones.native.matrix import Atoms, WorkMatrix
from pta.zones.native.packing import Lanes
from pta.zones.native.variables import DiscreteState, Unsupported

Listed = TypeVar("Listed")
_FAULTY = -1  # in place of the first atom of a guard whose evaluation failed
_UNSTATED = 2  # in place of the rate of a clock that no location gives one, and that runs


def _branch_key(placed: PlacedEdge, branch: int) -> int:
    return zlib.crc32(repr((*placed[:3], branch)).encode()) ** 2 >> 16


def step_keys(move: Move) -> dict[tuple[int, ...], int]:
    """How generated code records each choice of branches. Two steps seldom share a key, and then both are tried."""
    edges = move.placed_edges
    choices = itertools.product(*(range(len(placed.edge.branches)) for placed in edges))
    return {branches: sum(map(_branch_key, edges, branches)) for branches in choices}


def _order_matters(way: Synchronisation) -> bool:
    """Whether one participant's update may write what another's reads or writes."""
    ports = (*way.ports, *way.optional)
    updates = [
        [each for placed in port.edges for branch in placed.edge.branches for each in branch.updates] for port in ports
    ]
    reads, writes = [set(nodes_read(expressions_read(each))) for each in updates], list(map(write_set, updates))
    return any(
        writes[one] & (reads[other] | writes[other]) for one, other in itertools.permutations(range(len(ports)), 2)
    )


def _has_plain_chances(edge: Edge) -> bool:
    """Whether the probabilities are positive constants that sum to 1. Each branch is then taken as an edge of its own.

    That can only add runs, where the invariant after another branch would block the edge. So a proof stays right.
    """
    weights = [float(branch.weight.value) if isinstance(branch.weight, Constant) else -1 for branch in edge.branches]
    return min(weights) > 0 and abs(sum(weights) - 1) <= SUM_TOLERANCE


def _flow_order(automaton: Automaton) -> list[int]:
    """A number for each location. Every loop has an edge that does not raise it, and few other edges fail to."""
    onward = [[branch.target for edge in at.edges for branch in edge.branches] for at in automaton.locations]
    order, pending = [0] * len(onward), [(automaton.initial, iter(onward[automaton.initial]))]
    seen, finished = {automaton.initial}, itertools.count(-1, -1)
    while pending:
        if (target := next((each for each in pending[-1][1] if each not in seen), None)) is None:
            order[pending.pop()[0]] = next(finished)
        else:
            seen.add(target)
            pending.append((target, iter(onward[target])))
    return order


def refuse_unsupported(network: Network, deadlocks: bool) -> None:
    model, table = network.model, network.table
    if type(network) is not Network:
        raise Unsupported("states that the step table does not describe")
    rates = (rate for automaton in model.automata for at in automaton.locations for _, rate in at.flows)
    if not all(isinstance(rate, Expression) or rate in (0, 1) for rate in rates):
        raise Unsupported("clocks that drift")
    if deadlocks and not runs_at_rate_one(model):
        raise Unsupported("deadlocks with stopwatches")
    if table.outranked:
        raise Unsupported("priorities between actions")
    if (deadlocks or table.has_levels) and any(p.edge.branches[1:] and not p.edge.free_branches for p in table.edges):
        raise Unsupported("what a state cannot do, where one branch of an edge may block the others")
    if model.simultaneous_updates and any(map(_order_matters, table.synchronisations)):
        raise Unsupported("simultaneous updates that share a variable")
    if not all(_has_plain_chances(placed.edge) for placed in table.edges):
        raise Unsupported("probabilities that depend on variables")


class Lists:
    """A constant list of lists of numbers."""

    def __init__(self, code: Code, lists: Sequence[Sequence[int]]) -> None:
        self._code = code
        self.starts = code.table(INT, itertools.accumulate(map(len, lists), initial=0))
        self.items = code.table(INT, itertools.chain(*lists))

    @contextmanager
    def each(self, index: Term) -> Iterator[Term]:
        with self._code.count(self.starts[index], self.starts[index + 1]) as position:
            yield self.items[position].get()


class _GuardCase(NamedTuple):
    """A branch of an edge, with one convex case of its guard; or a case in which the receiver of a broadcast stays
    out. Each field becomes a table."""

    automaton: int
    port: int
    guard: int
    update: int
    target: int
    committed: int
    key: int
    returns: int  # whether it closes a loop of its automaton
    rank: int  # of its automaton's priority, from 1; 0 if that does not count
    moves: int = True  # unless it stays out


def _number(numbers: dict[Listed, int], item: Listed) -> int:
    return numbers.setdefault(item, len(numbers))


class NativeMoves:
    """Locations are numbered through all the automata. An offer is a case of a guard that the variables allow."""

    def __init__(
        self, network: Network, state: DiscreteState, lowering: ClockLowering, matrix: WorkMatrix, atoms: Atoms
    ) -> None:
        code = self.code = matrix.code
        self._network, self._state, self._matrix, self._atoms = network, state, matrix, atoms
        automata, table = network.model.automata, network.table
        conditions: dict[Expression, int] = {TRUE: 0}
        updates: dict[tuple[Statement, ...], int] = {(): 0}
        cases: list[_GuardCase] = []
        leaving: list[list[range]] = [[] for _ in automata]
        receiving = {port.number for way in table.synchronisations for port in way.optional}
        self._priorities = sorted({automaton.priority for automaton in automata})
        for number, automaton in enumerate(automata):
            order = _flow_order(automaton)
            rank = 0 if automaton.observer else 1 + self._priorities.index(automaton.priority)
            for here, (location, edges) in enumerate(zip(automaton.locations, table.leaving[number], strict=True)):
                first = len(cases)
                for placed in edges:
                    guards = convex_cases(placed.edge.guard) if placed.edge.guard != FALSE else ()
                    for guard, (index, branch) in itertools.product(guards, enumerate(placed.edge.branches)):
                        effect = (
                            _number(updates, branch.updates),
                            branch.target,
                            location.committed,
                            _branch_key(placed, index),
                        )
                        returns = order[branch.target] <= order[here]
                        cases.append(
                            _GuardCase(number, placed.port, _number(conditions, guard), *effect, returns, rank)
                        )
                for port in sorted(receiving.intersection(placed.port for placed in edges)):
                    joins = operation("or", [placed.edge.guard for placed in edges if placed.port == port])
                    for guard in cases_outside(joins) if is_timed(joins) else ():
                        cases.append(
                            _GuardCase(number, port, _number(conditions, guard), 0, here, False, 0, False, 0, False)
                        )
                cases[first:] = sorted(cases[first:], key=lambda case: case.port)
                leaving[number].append(range(first, len(cases)))
        locations = [location for automaton in automata for location in automaton.locations]
        invariants = [_number(conditions, location.invariant) for location in locations]
        self._first_location = code.table(INT, itertools.accumulate((len(a.locations) for a in automata), initial=0))
        self._invariants, self._urgent = code.table(INT, invariants), code.table(BOOL, (at.urgent for at in locations))
        self._committed = code.table(BOOL, (location.committed for location in locations))
        self._leaving = Lists(code, [each for own in leaving for each in own])
        self._cases = {name: code.table(INT, (getattr(case, name) for case in cases)) for name in _GuardCase._fields}

        self._holds, sizes = self._conditions(lowering, list(conditions))
        self._update = code.routine(INT)(lambda number: self._updates(lowering, number, list(updates)))
        offered = sum(max(sum(sizes[cases[case].guard] for case in each) for each in own) for own in leaving)
        self.most_atoms = offered + (2 * len(automata) + 1) * max(sizes) + 1
        most_offers = sum(max(map(len, own)) for own in leaving)
        self._offers, self._offer_first, self._offer_end = (code.array(INT, most_offers) for _ in range(3))
        self._offer_count, self._in_committed = code.cell(INT), code.cell(BOOL)
        self._port_first, self._port_end = (code.array(INT, len(table.ports)) for _ in range(2))
        self._ports, self._chosen = (code.array(INT, len(automata)) for _ in range(2))  # of the move in hand
        self._way, self._failing = code.cell(INT), code.cell(INT)  # and the first of its edges that cannot be taken
        ways = table.synchronisations
        self._needed = Lists(code, [[port.number for port in way.ports] for way in ways])
        self._optional = Lists(code, [[port.number for port in way.optional] for way in ways])

    def _conditions(self, lowering: ClockLowering, conditions: Sequence[Expression]) -> tuple[Routine, list[int]]:
        """A routine that says whether one of them may hold, and pushes its atoms; and how many those can be."""
        code, parts, sizes = self.code, [lowering.split(each) for each in conditions], list[int]()
        coded: dict[Expression, int] = {TRUE: 0}
        numbers = [_number(coded, rest) for rest, _ in parts]
        evaluate = code.routine(INT, result=BOOL)(lowering.conditions(list(coded), sizes))

        @code.routine(INT, result=BOOL)
        def holds(condition: Term) -> Operand:
            with (
                code.when((number := code.table(INT, numbers)[condition].get()).differs(0)),
                code.when(~evaluate(number)),
            ):
                code.leave(False)
            with Lists(code, [atoms for _, atoms in parts]).each(condition) as atom:
                lowering.push_fixed(atom)
            return True

        return holds, [sizes[number] + len(atoms) for number, (_, atoms) in zip(numbers, parts, strict=True)]

    def _updates(self, lowering: ClockLowering, number: Term, updates: Sequence[Sequence[Statement]]) -> None:
        for case in self.code.switch(number, len(updates)):
            lowering.update(updates[case])

    def _here(self, automaton: Term) -> Term:
        return self._first_location[automaton] + self._state.location(automaton)

    @contextmanager
    def each_location(self) -> Iterator[Term]:
        with self.code.count(0, len(self._network.model.automata)) as automaton:
            yield self._here(automaton)

    def active(self) -> Term:
        """How many automata are away from their first locations."""
        code, automata, count = self.code, self._network.model.automata, self.code.local(INT, 0)
        with code.count(0, len(automata)) as automaton:
            first = code.table(INT, (each.initial for each in automata))[automaton]
            count.add(code.select(self._state.location(automaton).equals(first), 0, 1))
        return count.get()

    def invariant(self, false: str) -> Term:
        """Push the atoms of the state's invariant, or jump to the label. Returns whether a location is urgent."""
        code, urgent = self.code, self.code.local(BOOL, False)
        with self.each_location() as here:
            with code.when((number := self._invariants[here].get()).differs(0)):
                code.jump(false, ~self._holds(number))
            urgent.set(urgent | self._urgent[here])
        return urgent

    def delay(self, first: Term, end: Term) -> None:
        """Let time pass within the invariant, which is a range of atoms."""
        code, matrix = self.code, self._matrix
        locations = [location for automaton in self._network.model.automata for location in automaton.locations]
        if all(rate == 1 for location in locations for _, rate in location.flows):
            matrix.delay(first, end)
            return
        rates: dict[Expression, int] = {}

        def flow(clock: int, rate: object) -> int:
            stated = rate if isinstance(rate, Expression) else constant(int(rate == 1))
            return _number(rates, stated) * matrix.size + clock + 1

        flows = Lists(code, [[flow(*each) for each in location.flows] for location in locations])
        running, value = matrix.arithmetic.at(matrix.running.base()), code.local(INT, 0)
        running.store(0, _UNSTATED, matrix.size)
        running.store(0, 0)
        with self.each_location() as here, flows.each(here) as pair:
            for number in code.switch(pair // matrix.size, len(rates)):
                value.set(self._state.compiler.scope().value(list(rates)[number]))
            before = running.load(clock := pair % matrix.size).word()
            code.fail_if(value.differs(0) & value.differs(1), "a rate other than 0 and 1", None)
            code.fail_if(before.differs(_UNSTATED) & before.differs(value), "two rates at once", None)
            running.store(clock, Lanes(code, 64, None, value.name()).resized(matrix.packing.bits))
        matrix.delay_running(first, end)

    def hurried(self) -> Term:
        """Whether the guards allow a move on an urgent channel."""
        code, table, top = self.code, self._network.table, self._atoms.top
        urgent = [way.number for way in table.synchronisations if way.urgent]
        if not urgent:
            return code.term(False)
        owners = code.table(INT, (port.automaton for port in table.ports))

        @code.routine(INT, result=BOOL)
        def offered(port: Term) -> Operand:
            with (
                self._leaving.each(self._here(owners[port].get())) as case,
                code.when(self._cases["port"][case].equals(port)),
            ):
                before = top.get()
                with code.when(self._holds(self._cases["guard"][case])):
                    code.fail_if(top.differs(before), "a clock guard on an urgent channel", None)
                    code.leave(True)
                top.set(before)
            return False

        @code.routine(result=BOOL)
        def some_way() -> Operand:
            with code.count(0, len(urgent)) as index:
                blocked = code.label()
                with self._needed.each(code.table(INT, urgent)[index].get()) as port:
                    code.jump(blocked, ~offered(port))
                code.leave(True)
                code.place(blocked)
            return False

        return some_way()

    def collect_offers(self) -> None:
        """Evaluate the guards of the discrete state. Their atoms fill the stack from its bottom."""
        code, top, count = self.code, self._atoms.top, self._offer_count
        with code.count(0, count) as offer:
            self._port_end[self._cases["port"][self._offers[offer]]] = 0
        count.set(0)
        top.set(0)
        self._in_committed.set(False)
        with self.each_location() as here:
            self._in_committed.set(self._in_committed | self._committed[here])
            with self._leaving.each(here) as case:
                first, guard, holds = code.local(INT, top), self._cases["guard"][case].get(), code.local(BOOL, True)
                with code.when(guard.differs(0)):
                    before = top.get()
                    holds.set(self._holds.unchecked(guard))
                    with code.when(~holds):
                        top.set(before)
                    with code.when(code.failure.differs(0), rarely=True):
                        with code.when(code.failure < 0):
                            code.unwind()
                        code.failure.set(0)  # it is a fault only if the other automata offer this action too
                        first.set(_FAULTY)
                        holds.set(True)
                with code.when(holds):
                    offer, port = count.get(), self._cases["port"][case].get()
                    self._offers[offer], self._offer_first[offer], self._offer_end[offer] = case, first, top
                    with code.when(self._port_end[port].equals(0)):
                        self._port_first[port] = offer
                    self._port_end[port] = offer + 1
                    count.set(offer + 1)

    def each(self, take: Routine) -> None:
        """Call `take` for each move that the offers allow, with the number of its edges. It may change the state."""
        code, table = self.code, self._network.table
        led: list[list[int]] = [[] for _ in table.ports]
        for each in table.synchronisations:
            led[each.ports[0].number].append(each.number)
        ways_of, try_way = Lists(code, led), code.routine(INT)(lambda way: self._try(way, take))
        with code.count(0, self._offer_count) as offer:
            port = self._cases["port"][self._offers[offer]].get()
            with code.when(self._port_first[port].equals(offer)), ways_of.each(port) as way:
                try_way(way)

    def _try(self, way: Term, take: Routine) -> None:
        code, count = self.code, self.code.local(INT, 0)

        def join(port: Term) -> None:
            self._ports[count], self._chosen[count] = port, self._port_first[port]
            count.add(1)

        with self._needed.each(way) as port:
            with code.when(self._port_end[port].equals(0)):
                code.leave()
            join(port)
        with self._optional.each(way) as port, code.when(self._port_end[port].differs(0)):
            join(port)
        # A receiver's first offers join in. Its later ones may stay out, and then it does not count as committed.
        with code.when(self._respects_commitment(count)), code.loop() as combinations:
            code.poll()
            self._way.set(way)
            self._failing.set(count)
            with code.when(self._respects_commitment(count)):
                take(count)
            # The next combination, as an odometer counts. It skips all that begin with edges which cannot go together.
            with code.count(0, count) as behind:
                index = count - 1 - behind
                chosen, port = self._chosen[index], self._ports[index].get()
                chosen.add(1)
                code.jump(combinations.again, (index <= self._failing) & (chosen < self._port_end[port]))
                chosen.set(self._port_first[port])
            code.jump(combinations.done)

    def _respects_commitment(self, count: Term) -> Term:
        """Whether the move in hand leaves a committed location, or need not."""
        code, automata = self.code, self._network.model.automata
        observers = code.table(BOOL, (automata[port.automaton].observer for port in self._network.table.ports))
        allowed = code.local(BOOL, ~self._in_committed | observers[self._ports[0]])
        with code.when(~allowed), code.count(0, count) as index:
            allowed.set(allowed | self._field("committed", index).differs(0))
        return allowed.get()

    def _field(self, name: str, index: Term) -> Term:
        """A field of one of the edges of the current move."""
        return self._cases[name][self._offers[self._chosen[index]]].get()

    def guard(self, count: Term, empty: str) -> None:
        """Intersect the matrix with the guard of the move in hand, or jump to the label if nothing is left."""
        code = self.code
        with code.count(0, count) as index:
            code.fail_if(self._offer_first[self._chosen[index]].equals(_FAULTY), "a guard has no value", None)
        with self.each_guard(count) as (index, first, end), code.when(~self._matrix.constrain(first, end)):
            self._failing.set(index)
            code.jump(empty)

    @contextmanager
    def each_guard(self, count: Term) -> Iterator[tuple[Term, Term, Term]]:
        """Each edge of the move in hand whose guard has atoms, and their range."""
        with self.code.count(0, count) as index:
            first, end = (each[self._chosen[index]].get() for each in (self._offer_first, self._offer_end))
            with self.code.when(first < end):
                yield index, first, end

    def is_lap(self, count: Term) -> Term:
        """Whether the move in hand closes a loop of its leader, the participant with the most locations.

        An endless run has endlessly many laps: of the automata that never stop moving, one in the end leads all its
        moves.
        """
        code, automata = self.code, self._network.model.automata
        ranked = sorted(range(len(automata)), key=lambda number: len(automata[number].locations))
        places, best = code.table(INT, map(ranked.index, range(len(automata)))), code.local(INT, 0)
        with code.count(0, count) as index, code.when(self._field("moves", index).differs(0)):
            best.set(code.max(best, places[self._field("automaton", index)] * 2 + self._field("returns", index)))
        return (best & 1).differs(0)

    def level(self, count: Term) -> Term:
        """`StepTable.level` of the move in hand, as a number. It is 0 where that is none."""
        code, ways, rank = self.code, self._network.table.synchronisations, self.code.local(INT, 0)
        with code.count(0, count) as index:
            rank.set(code.max(rank, self._field("rank", index)))
        channels = sorted({way.priority for way in ways})
        steps = code.table(INT, (channels.index(way.priority) * len(self._priorities) for way in ways))
        return code.select(rank.equals(0), 0, steps[self._way] + rank)

    def fire(self, count: Term) -> Term:
        """Run the updates of the move in hand, and go to its targets. Returns its key."""
        code, key = self.code, self.code.local(INT, 0)
        with code.count(0, count) as index, code.when((update := self._field("update", index)).differs(0)):
            self._update(update)
        with code.count(0, count) as index:
            self._state.location(self._field("automaton", index)).set(self._field("target", index))
            key.add(self._field("key", index))
        return key
