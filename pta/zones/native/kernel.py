"""The generated search: breadth first with subsumption, and then the check of its result for other valuations.

The check takes every step from every stored zone again. The result must be empty, or lie in a stored zone, and that
comes down to comparisons of bounds. Where Python has accepted all those comparisons, the stored zones hold every
reachable state, however they were found. So no choice between bounds, and no extrapolation, needs to be recorded.
"""

import functools
from collections.abc import Callable
from enum import IntEnum

from pta.errors import InputError
from pta.model.expressions import FALSE, Expression
from pta.model.semantics import Network
from pta.native.code import Routine
from pta.native.terms import BOOL, INT, Operand, Term
from pta.zones.native.index import ZoneIndex
from pta.zones.native.lowering import ClockLowering
from pta.zones.native.matrix import Atoms, WorkMatrix
from pta.zones.native.moves import Lists, NativeMoves, refuse_unsupported
from pta.zones.native.packing import BoundArithmetic, Lanes, Packing
from pta.zones.native.store import NODES, SIGNATURE, TREE, ZONE, NodeStore
from pta.zones.native.variables import DiscreteState, Unsupported, WholeCode
from pta.zones.native.watch import LapCounter
from pta.zones.native.ways_out import ConvexSets, WaysOut
from pta.zones.thresholds import Thresholds
from pta.zones.watches import Watch

ACCEPTED_SLOTS = 8191
_MOST_COVERS = 16
_TOP_LEVEL = 1 << 62
Sought = Expression | Watch | None
_MOST_MATRIX_BYTES = 1 << 16


class Pause(IntEnum):
    """Why the generated search has returned. It goes on by expanding the same node again, which does no harm."""

    ALLOWANCE = 0
    EXHAUSTED = 1
    GOAL = 2
    FULL = 3
    EMPTY_HERE = 4  # a step is impossible at the point, for a reason that is not accepted yet
    COVERED_HERE = 5  # the same for a zone that lies in others
    STUCK = 6
    LASTING = 7  # a watched run can wait, or loop, for ever


class Kernel:
    """It seeks a goal; with None, a deadlock; and with a `Watch`, a run that ends or loops while it is watched.

    Extrapolation only adds clock values, so if no stored zone has a part that is stuck, no run is. A part that is may
    have been added, unless the thresholds keep refusals.
    """

    def __init__(self, network: Network, sought: Sought, thresholds: Thresholds, packing: Packing) -> None:
        goal, watch = (None, sought) if isinstance(sought, Watch) else (sought, None)
        refuse_unsupported(network, deadlocks=goal is None)
        model, code = network.model, WholeCode()
        if (len(model.clocks) + 1) ** 2 * packing.size > _MOST_MATRIX_BYTES:
            raise Unsupported("very many clocks")
        self.code, self.packing, self._network, self._goal = code, packing, network, goal
        self.arithmetic = arithmetic = BoundArithmetic(code, packing)
        self.atoms = Atoms(arithmetic)
        self.matrix = matrix = WorkMatrix(arithmetic, self.atoms, len(model.clocks))
        self._state = DiscreteState(code, model, has_flag=bool(watch))
        refusals = thresholds.refusals or network.table.has_levels
        self.lowering = ClockLowering(self._state, matrix, self.atoms, len(model.parameters), refusals)
        self._moves = NativeMoves(network, self._state, self.lowering, matrix, self.atoms)
        self.store = NodeStore(code, self._state.memory, matrix.memory.length, matrix.signature.length)
        self._laps = LapCounter(watch, self._state, self.store) if watch else None
        self._index = ZoneIndex(self.store, matrix)
        self._thresholds = self._threshold_lists(thresholds)
        self._source = code.array(INT, matrix.memory.length)  # the zone that is being expanded
        self.pause, self.allowance = code.cell(INT), code.cell(INT)
        self.node, self.goal_key = code.cell(INT), code.cell(INT)  # the node in hand; none before the first
        self.most_active = code.cell(INT)  # if it is not 0, states with more automata under way are left out
        self.started, self.checking = code.cell(BOOL), code.cell(BOOL)
        self.accepted = code.array(INT, arithmetic.words(ACCEPTED_SLOTS if packing.fields else 0))  # a hash table
        self.covers, self.cover_count = code.array(INT, _MOST_COVERS), code.cell(INT)
        self._urgent = code.cell(BOOL)  # whether time cannot pass in the state that was last entered
        self._is_not_stuck = code.cell(BOOL)  # whether the node in hand is known to hide no deadlock that is sought
        self._edges = code.cell(INT)  # how many the move in hand has
        self._place = code.routine(INT)(self._emit_place)
        self._note_empty = code.routine()(self._emit_note_empty)
        self._arrive = code.routine(result=BOOL)(self._emit_arrive)
        self._enter = code.routine(INT)(self._emit_enter)
        self._has_levels = network.table.has_levels
        self._ways_out = WaysOut(matrix, self.atoms) if goal is None or self._has_levels else None
        self.run, self.begin_check = code.entry(self._run), code.entry(self._begin_check)
        self.most_atoms = self._moves.most_atoms + 2 * len(network.start or ())

    def _threshold_lists(self, thresholds: Thresholds) -> Lists:
        """For each location, a threshold's place in the matrix's list and its place in the table, as one number."""
        size, lowering, lists = self.matrix.size, self.lowering, []
        for number, automaton in enumerate(self._network.model.automata):
            for location in range(len(automaton.locations)):
                pairs = set()
                for clock, lower, past in thresholds.stated(number, location):
                    slot = clock + 1 + size * (not lower)
                    if past is None:
                        pairs.add((slot, 0))  # the threshold of the constant zero, which nothing is ever past
                    elif not past.coefficients:
                        pairs.add((slot, slot))
                    else:
                        pairs.add((slot, lowering.difference(lowering.as_sum(past), past.relation == ">")[2]))
                lists.append(sorted(position * 2 * size + slot for slot, position in pairs))
        return Lists(self.code, lists)

    def _run(self) -> None:
        code, store = self.code, self.store
        take = code.routine(INT)(self._take)
        self.pause.set(Pause.ALLOWANCE)
        with code.when(~self.started):
            self._start()
            self.started.set(self.pause.equals(Pause.ALLOWANCE))
        with code.loop() as loop:
            code.jump(
                loop.done, self.pause.differs(Pause.ALLOWANCE) | self.arithmetic.overflowed | (self.allowance < 1)
            )
            with code.when(self.node.equals(0)):
                self.node.set(store.dequeue())
                self.pause.set(code.select(self.node.equals(0), Pause.EXHAUSTED, Pause.ALLOWANCE))
                code.jump(loop.again)
            with code.when((zone := store.word(self.node, ZONE).get()).differs(0)):
                code.copy(self._source.base(), store.pointer(zone), self._source.length)
                store.load_state(self.node)
                self._moves.collect_offers()
                if self._ways_out:
                    with code.when(self._must_move() | self._has_levels):
                        self._find_ways_out(self._ways_out)
                self._moves.each(take)
                code.jump(loop.done, self.pause.differs(Pause.ALLOWANCE))
                self.allowance.add(-1)
            self.node.set(0)

    def _start(self) -> None:
        self._state.start()
        if self._laps:
            self._laps.start()
        self.matrix.free()
        self.atoms.top.set(0)
        for side in (side for part in self._network.start or () for side in part.inequalities()):
            if any(side.coefficients[len(self._network.parameters) :]):
                self.lowering.push(self.lowering.as_sum(side), side.relation == ">")
        with self.code.when(self.matrix.constrain(0, self.atoms.top)) as start_else:
            self._enter(0)
            start_else()
            self._note_empty()

    def _take(self, edges: Term) -> None:
        code, empty = self.code, self.code.label()
        with code.when(self.pause.equals(Pause.ALLOWANCE)):
            self.matrix.memory.copy_from(self._source)
            self._moves.guard(edges, empty)
            if self._ways_out and self._has_levels:
                level = self._moves.level(edges)
                self._edges.set(edges)
                unblocked = self._subtraction(self._ways_out.enabled, lambda: self._follow(self._edges.get()))
                unblocked(code.select(level.equals(0), _TOP_LEVEL, level), 0, 0)
            else:
                self._follow(edges)
        code.leave()
        code.place(empty)
        self._note_empty()

    def _follow(self, edges: Term) -> None:
        self.store.load_state(self.node)
        if self._laps:
            lap = 0 if self._laps.watch.may_loop else self.code.select(self._moves.is_lap(edges), 1, 0)
            self._laps.laps.set(self._laps.of(self.node) + lap)
        top = self.atoms.top.get()
        self._enter(self._moves.fire(edges))
        self.atoms.top.set(top)

    def _emit_arrive(self) -> Operand:
        """Push the atoms of the invariant, keep the matrix within it, and let time pass. False if nothing is left."""
        code, first, false = self.code, self.atoms.top.get(), self.code.label()
        self._urgent.set(self._moves.invariant(false))
        end = self.atoms.top.get()
        with code.when(self.matrix.constrain(first, end)):
            with code.when(~self._urgent):
                self._urgent.set(self._moves.hurried())
            with code.when(~self._urgent):
                self._moves.delay(first, end)
            code.leave(True)
        self._note_empty()
        code.place(false)
        return False

    def _emit_enter(self, key: Term) -> None:
        with self.code.when(self._arrive()), self.code.when(self._laps.enter() if self._laps else self.code.term(True)):
            self._place(key)

    # What a state cannot do

    def _subtraction(self, sets: ConvexSets, rest: Callable[[], object]) -> Routine:
        return sets.subtraction(rest, self._note_empty, self._is_paused)

    def _is_paused(self) -> Term:
        return self.pause.differs(Pause.ALLOWANCE)

    def _must_move(self) -> Term:
        """Whether to be stuck in the discrete state is what is sought."""
        return self._state.is_watched.get() if self._laps else self.code.term(self._goal is None)

    def _find_ways_out(self, ways_out: WaysOut) -> None:
        """Go through the moves once before they are taken. A deadlock pauses the search."""
        code, matrix, first = self.code, self.matrix, self.atoms.top.get()
        if self._goal is None:  # extrapolation may have lost the invariant, and a way out may lie after a delay
            matrix.memory.copy_from(self._source)
            self._arrive()
            self._source.copy_from(matrix.memory)
        ways_out.begin(first, self.atoms.top, self._urgent)
        self._is_not_stuck.set(~self._must_move())
        idles = ways_out.can_idle() & ~self._is_not_stuck if self._laps and not self._laps.watch.may_idle else None
        self._moves.each(code.routine(INT)(lambda edges: self._note_way_out(ways_out, edges)))
        if self._goal is None:
            with code.when(~self._is_not_stuck):
                stuck = self._subtraction(ways_out.ahead, lambda: self.pause.set(Pause.STUCK))
                ways_out.find_stuck(self._source, stuck, self._note_empty, self._is_paused)
        if idles is not None:
            with code.when(idles):
                self.pause.set(Pause.LASTING)

    def _note_way_out(self, ways_out: WaysOut, edges: Term) -> None:
        """Record where the move in hand is enabled, and whether a delay leads there from all of the zone."""
        code, matrix, top, done = self.code, self.matrix, self.atoms.top, self.code.label()

        @code.routine(INT, result=BOOL)
        def fires(edges: Term) -> Operand:
            self._moves.fire(edges)
            self._moves.invariant(false := code.label())
            code.leave(True)
            code.place(false)
            return False

        if not self._has_levels:
            code.jump(done, self._is_not_stuck)
        matrix.memory.copy_from(self._source)
        self._moves.guard(edges, done)
        self.store.load_state(self.node)
        matrix.forget_resets()
        first, is_possible = top.get(), fires.unchecked(edges)
        end = code.local(INT, top)
        top.set(first)
        with code.when(code.failure.differs(0), rarely=True) as start_else:
            with code.when(code.failure < 0):
                code.unwind()
            code.failure.set(0)  # it counts as enabled, and is a fault only if it is taken
            end.set(first)
            start_else()
            code.jump(done, ~is_possible)
        with self._moves.each_guard(edges) as (_, *atoms):
            ways_out.require(*atoms)
        ways_out.require_afterwards(first, end)
        move = ways_out.enabled.close(self._moves.level(edges))
        if self._goal is None:
            number, source = ways_out.look_ahead(move), self.arithmetic.at(self._source.base())
            with ways_out.ahead.each_atom(number) as (row, column, bound):
                entry = source.load(row * matrix.size + column)
                is_unsure = self.checking & self._varies(entry, bound).any()
                code.jump(done, self.arithmetic.tighter(bound, entry).any() | is_unsure)
            self._is_not_stuck.set(True)
        code.place(done)

    # Storing zones

    def _stop(self, pause: Pause) -> None:
        self.pause.set(pause)
        self.code.leave()

    def _require_inclusion(self, node: Term, in_node: bool, otherwise: str) -> None:
        """Jump to the label unless the matrix lies in the node's zone or, without `in_node`, the other way round."""
        code, order = self.code, 1 if in_node else -1
        if self._laps:
            inner, outer = (self._laps.laps, self._laps.of(node))[::order]
            code.jump(otherwise, inner > outer)
        for index, cell in enumerate(self.matrix.signature.cells()):
            inner, outer = (cell, self.store.word(node, SIGNATURE + index))[::order]
            code.jump(otherwise, (inner & ~outer).differs(0))
        self.matrix.require_inclusion(self.store.pointer(self.store.word(node, ZONE)), in_node, otherwise)

    def _emit_place(self, key: Term) -> None:
        """Store the matrix as a new node, unless a stored zone includes it. The check only looks for such a zone."""
        code, store, matrix = self.code, self.store, self.matrix
        with code.when(store.is_full() & ~self.checking):
            self._stop(Pause.FULL)
        with code.when(self.most_active.differs(0)), code.when(self._moves.active() > self.most_active):
            code.leave()
        record = store.state_record()
        matrix.sign()
        self.cover_count.set(0)
        with self._index.each_node(record, around=True) as (node, _):
            following = code.label()
            self._require_inclusion(node, True, following)
            if self.packing.fields:
                with code.when(self.checking):
                    self._check_cover(store.word(node, ZONE).get(), following)
            code.leave()
            code.place(following)
        with code.when(self.checking):
            self._stop(Pause.COVERED_HERE)
        is_goal = self._goal or FALSE
        is_new = store.word(record, NODES).equals(0) & store.word(record, TREE).equals(0)
        with code.when(is_new), code.when(self._state.compiler.scope().value(is_goal)):
            self.goal_key.set(key)
            self._stop(Pause.GOAL)
        self._gather_thresholds()
        matrix.extrapolate()
        matrix.sign()
        needless = store.needless.get()
        with self._index.each_node(record, around=False) as (node, link):
            following = code.label()
            self._require_inclusion(node, False, following)
            if self._laps:
                with code.when(self._laps.has_come_back(self.node, node)):
                    self._stop(Pause.LASTING)
            store.drop(node, link)
            code.place(following)
        self._index.insert(record, added := store.add(record, self.node, key, matrix.memory, matrix.signature))
        if self._laps:
            self._laps.of(added).set(self._laps.laps)
        # Breadth first is mostly the best order. But where most zones are expanded before a larger one comes, that one
        # hurries to subsume what follows from them.
        store.enqueue(added, hurries=(store.needless > needless) & (store.needless * 2 > store.dequeued))

    def _gather_thresholds(self) -> None:
        size, thresholds = self.matrix.size, self.arithmetic.at(self.matrix.thresholds.base())
        for start in (0, size):
            thresholds.store(start, self.packing.infinity, size)
            thresholds.store(start, 0)
        with self._moves.each_location() as here, self._thresholds.each(here) as pair:
            slot, stated = pair % (2 * size), self.lowering.bounds.load(pair // (2 * size))
            thresholds.store(slot, self.arithmetic.least(thresholds.load(slot), stated))

    # The check

    def _begin_check(self) -> None:
        store = self.store
        self.checking.set(True)
        self.started.set(False)
        with store.each_state(store.slots, store.slot_count) as record, self._index.each_node(record) as (node, _):
            store.enqueue(node)

    def _varies(self, small: Lanes, large: Lanes) -> Lanes:
        """Whether the parameters have a say in which of two bounds is the tighter."""
        return (small.apply("xor", large) & self.packing.included - 1).differs(0) & self.arithmetic.finite(large)

    def _require_accepted(self, small: Lanes, large: Lanes, otherwise: str) -> None:
        """Look up `comparison_key` in the table."""
        code, included = self.code, self.packing.included
        key = (large | included) - (small | included) + (small & large.apply("xor", included) & included)
        slot = code.local(INT, (key.word() & (1 << 63) - 1) % ACCEPTED_SLOTS)
        with code.loop() as loop:
            found = self.arithmetic.at(self.accepted.base()).load(slot)
            code.jump(loop.done, found.equals(key).any())
            code.jump(otherwise, found.equals(0).any())
            slot.set((slot + 1) % ACCEPTED_SLOTS)

    def _check_cover(self, zone: Term, otherwise: str) -> None:
        code, matrix, pointer = self.code, self.matrix, self.store.pointer(zone)
        with code.when(self.cover_count < _MOST_COVERS):
            self.covers[self.cover_count] = zone
            self.cover_count.add(1)
        with matrix.beside(pointer) as (first, ours, theirs):
            lanes = code.local(INT, self._varies(ours, theirs).word())
            with code.loop() as loop:
                code.jump(loop.done, lanes.equals(0))
                entry = first + code.intrinsic("ctpop", (lanes - 1) & ~lanes, kind=INT)
                self._require_accepted(matrix.entries.load(entry), self.arithmetic.at(pointer).load(entry), otherwise)
                lanes.set(lanes & lanes - 1)

    def _emit_note_empty(self) -> None:
        """The matrix has become empty at the point. The check pauses unless that is so in all of its region."""
        if self.packing.fields:
            code, unaccepted = self.code, self.code.label()
            cycle = self.arithmetic.at(self.matrix.cycle.base()).load(0)
            below_zero = self.arithmetic.constant(self.packing.below_zero)
            with code.when(self.checking & self._varies(cycle, below_zero).any()):
                self._require_accepted(cycle, below_zero, unaccepted)
            code.leave()
            code.place(unaccepted)
            self.pause.set(Pause.EMPTY_HERE)


@functools.lru_cache(maxsize=8)
def kernel_for(network: Network, sought: Sought, thresholds: Thresholds, packing: Packing) -> Kernel:
    try:
        return Kernel(network, sought, thresholds, packing)
    except InputError as error:  # the limits of native code are no faults of the model
        raise Unsupported(error.message) from None


def comparison_key(packing: Packing, small: int, large: int) -> int:
    """A key that pairs of bounds share if they are in this order on the same valuations."""
    included = packing.included
    return ((large | included) - (small | included) + (small & ~large & included)) & packing.infinity
