"""Markov chains and decision processes, with the semantics of the PRISM language."""

import functools
import itertools
import math
from collections.abc import Sequence

from pta.model import Edge, Model
from pta.model.operations import operation
from pta.model.steps import TakenEdge, step_table
from pta.native.code import Code, Routine
from pta.native.expressions import Compiler
from pta.native.machine import Machine
from pta.native.random import EagerStream, Stream, digest
from pta.native.terms import BOOL, INT, NativeType, Term
from smc.dynamics import choices
from smc.dynamics.base import IDLE, NO_STEP, Dynamics
from smc.dynamics.commands import (
    CommandSwitch,
    CommandTree,
    Group,
    blocks_of,
    combinations,
    forked,
    groups_of,
    reads_of,
)

_INLINED_COMMANDS = 150


class Chain(Dynamics):
    """In a decision process, `scheduler` is 0 to choose uniformly, or the number of one memoryless scheduler.

    With `finds_loops`, a state whose only step leads back to it counts as idle. Without `keeps_action`, `taken` is
    not kept up.
    """

    def __init__(self, code: Code, model: Model, finds_loops: bool, keeps_action: bool) -> None:
        super().__init__(code, model)
        self.stream = self.compiler.stream = EagerStream(code)
        self._finds_loops, self._keeps_action = finds_loops, keeps_action
        self.scheduler = code.cell(INT)
        self._decisions = Stream(code) if model.kind == "mdp" else self.stream
        self._groups = groups_of(model)
        self._blocks = blocks_of(forked(self._groups))
        # In discrete time a weight counts combinations of commands, and integers add faster than doubles.
        self._kind: NativeType = INT if self.discrete and combinations(self._groups) < 2**40 else code.real
        self._width = max(1, *(sum(item.slots for item in block) for block in self._blocks))
        self._totals = code.array(self._kind, self._width * len(self._blocks))  # running, within each block
        self._members = code.array(INT, self._totals.length)
        self._group, self._stale = code.cell(INT), code.cell(INT)
        self._branches = code.array(INT, len(model.automata))  # of the last step, for each party: its edge and branch
        self._forced = code.cell(BOOL)  # the step had no alternative and, after `move`, changed nothing
        self._small = sum(len(party) for group in self._groups for party in group.parties) <= _INLINED_COMMANDS

    def begin(self) -> None:
        super().begin()
        self._stale.set(-1)
        self._forced.set(False)

    # Weights

    def _edge_weight(self, compiler: Compiler, edge: Edge) -> Term:
        code, enabled = self.code, compiler.value(edge.guard)
        if self.discrete:
            return enabled.to(self._kind)
        if all(compiler.is_total(branch.weight) for branch in edge.branches):
            return code.select(enabled, choices.total(choices.weights(compiler, edge, True, enabled)), 0.0)
        rate = code.local(code.real, 0.0)
        with code.when(enabled):
            rate.set(choices.total(choices.weights(compiler, edge, True)))
        return rate.get()

    def _group_weight(self, compiler: Compiler, group: Group) -> Term:
        def product() -> Term:
            parties = [[self._edge_weight(compiler, edge) for edge in party] for party in group.parties]
            return functools.reduce(Term.__mul__, map(choices.total, parties))

        rates = [branch.weight for party in group.parties for edge in party for branch in edge.branches]
        safe = all(compiler.is_total(rate) and compiler.ranges(rate)[0] >= 0 for rate in rates)
        if self.discrete or len(group.parties) == 1 or safe:
            return product()
        # One module's rate may be undefined where another's guard forbids the action.
        offered = [operation("or", [edge.guard for edge in party]) for party in group.parties]
        weight = self.code.local(self.code.real, 0.0)
        with self.code.when(compiler.value(operation("and", offered))):
            weight.set(product())
        return weight.get()

    def _weigh(self, compiler: Compiler, items: Sequence[CommandTree], slot: int, end: int, running: Term) -> None:
        """Fill the slots up to `end` with the running total of the items' weights."""
        for item in items:
            if isinstance(item, CommandSwitch):
                for unused in range(slot, slot + item.slots):
                    self._totals[unused] = running
                for value in self.code.switch(compiler.reads[item.variable], item.cases):
                    reads = [*compiler.reads]
                    reads[item.variable] = self.code.term(value)
                    self._weigh(compiler.scope(reads), item.cases[value], slot, slot + item.slots, running)
                running = self._totals[slot + item.slots - 1].get()
            else:
                running = running + self._group_weight(compiler, item)
                self._totals[slot] = running
                if self._has_forks:
                    self._members[slot] = item.number
                else:
                    self.code.initial.append((self._members[slot], item.number))
            slot += item.slots
        for unused in range(slot, end):
            self._totals[unused] = running

    @functools.cached_property
    def _has_forks(self) -> bool:
        return any(isinstance(item, CommandSwitch) for block in self._blocks for item in block)

    def _refresh(self, block: int) -> Routine:
        start, zero = block * self._width, self.code.term(0, self._kind)
        define = self.code.routine(inline=len(self._blocks) == 1)
        return define(lambda: self._weigh(self.compiler, self._blocks[block], start, start + self._width, zero))

    def wait(self) -> None:
        code, width, count = self.code, self._width, len(self._blocks)
        if count == 1:
            self._refresh(0)()
        else:
            with code.loop() as loop:
                stale = self._stale & ((1 << count) - 1)
                code.jump(loop.done, stale.equals(0))
                self._stale.set(stale & (stale - 1))
                for block in code.switch(code.intrinsic("ctpop", (stale & -stale) - 1, kind=INT), count):
                    self._refresh(block)()
        sums = list(itertools.accumulate(self._totals[(block + 1) * width - 1].get() for block in range(count)))
        whole = sums[-1]
        with code.when(whole.equals(0) | self._forced if self._finds_loops else whole.equals(0)) as start_else:
            self._rest(whole)
            start_else()
            self._choose(sums)
            self.delay.set(1.0 if self.discrete else code.drawn(self.stream.exponential() / whole))
            numbers = [self.action_numbers[group.action] for group in self._groups]
            self.action.set(code.table(INT, numbers)[self._group])

    def _rest(self, whole: Term) -> None:
        self.action.set(NO_STEP)
        # A deadlock is a self-loop without an action, so the last action lasts one step only.
        lingers = self._keeps_action and self.discrete
        with self.code.when(self.taken.differs(NO_STEP) & whole.equals(0) & lingers) as start_else:
            self._group.set(-1)
            self.delay.set(1.0)
            start_else()
            self.ending.set(IDLE)
            self.delay.set(math.inf)

    def _choose(self, sums: list[Term]) -> None:
        code, stream = self.code, self._decisions
        if self.model.kind == "mdp":
            with code.when(self.scheduler.equals(0)) as start_else:
                stream.state.set(self.stream.bits())
                start_else()
                stream.state.set(digest(self.scheduler, self.variables))
        first = choices.position(sums, stream.uniform()) * self._width if len(sums) > 1 else None
        slots = [self._totals[slot if first is None else first + slot].get() for slot in range(self._width)]
        slot = code.local(INT)
        if self._kind == INT:
            with code.when(slots[-1].equals(1)) as start_else:  # the usual case, which needs no random number
                slot.set(self._width - choices.total(slots))
                start_else()
                slot.set(choices.position(slots, stream.uniform()))
        else:
            slot.set(choices.position(slots, stream.uniform()))
        chosen = slot.get() if first is None else first + slot
        is_in_order = not self._has_forks and all(len(block) == self._width for block in self._blocks[:-1])
        self._group.set(chosen if is_in_order else self._members[chosen])
        if self._finds_loops and self._kind == INT:
            self._forced.set(sums[-1].equals(1) | self.scheduler.differs(0))

    # Updates

    def move(self) -> None:
        code = self.code
        reads = [reads_of(block) for block in self._blocks]
        if self._small:
            for number in code.switch(self._group, len(self._groups)):
                self._fire(self._groups[number])
        else:  # LLVM is much quicker on many small functions than on one large
            for part in code.switch(self._group >> 4, (len(self._groups) + 15) // 16):
                code.routine()(functools.partial(self._fire_among, self._groups[16 * part : 16 * part + 16]))()
        if len(reads) > 1:
            stale = [
                sum(1 << block for block, read in enumerate(reads) if not read.isdisjoint(group.writes))
                for group in self._groups
            ]
            self._stale.set(code.table(INT, [0, *stale])[self._group + 1])
        if self._keeps_action:
            self.taken.set(self.action)
        self.now.add(self.delay)

    def _fire_among(self, groups: list[Group]) -> None:
        for number in self.code.switch(self._group, [group.number for group in groups]):
            self._fire(self._groups[number])

    def _fire(self, group: Group) -> None:
        """Every update reads the old state, so new values wait in locals."""
        code, following = self.code, list(self.variables)
        for written in group.writes:
            following[written] = code.local(self.variables[written].kind, self.variables[written])
        compiler = self.compiler.scope(writes=following)
        for position, party in enumerate(group.parties):
            index = code.term(0)
            if len(party) > 1:
                totals = list(itertools.accumulate(self._edge_weight(compiler, edge) for edge in party))
                index = self._among(totals)
            for case in code.switch(index, len(party)):
                edge = party[case]
                for taken in code.switch(
                    choices.branch(compiler, edge, self.stream, not self.discrete), len(edge.branches)
                ):
                    self._branches[position] = taken * len(party) + case
                    compiler.execute(edge.branches[taken].updates)
                if self._finds_loops and len(edge.branches) > 1:
                    self._forced.set(False)
        if self._finds_loops and self._kind == INT:
            with code.when(self._forced):
                same = [following[each].equals(self.variables[each]) for each in group.writes]
                self._forced.set(functools.reduce(Term.__and__, same, code.term(True)))
        for written in group.writes:
            self.variables[written].set(following[written])

    def edges_taken(self, machine: Machine) -> tuple[TakenEdge, ...]:
        parties = self._groups[machine[self._group]].placed if machine[self._group] >= 0 else []
        chosen = ((party, *divmod(machine[self._branches[n]], len(party))) for n, party in enumerate(parties))
        return tuple(step_table(self.model).taken(party[edge], branch) for party, branch, edge in chosen)

    def _among(self, totals: list[Term]) -> Term:
        if self._kind != INT:
            return choices.position(totals, self._decisions.uniform())
        index = self.code.local(INT, len(totals) - choices.total(totals))
        with self.code.when(totals[-1] > 1, rarely=True):
            index.set(choices.position(totals, self._decisions.uniform()))
        return index.get()
