"""Taking a move of a timed model: its branches, its updates, and the locations that it enters."""

import functools
from collections.abc import Callable

from pta.model import ONE
from pta.model.expressions import Clock, Expression, Select
from pta.model.steps import TakenEdge, conflicting_writes
from pta.native.code import Routine
from pta.native.expressions import Compiler
from pta.native.machine import Machine
from pta.native.terms import INT, Array, Cell, Term
from smc.dynamics import choices
from smc.dynamics.base import Dynamics
from smc.dynamics.clocks import Clocks
from smc.dynamics.layout import Layout
from smc.dynamics.stays import Purpose, Stays

_BRANCHES_IN_A_ROUTINE = 32


class _Updates(Compiler):
    """Also assigns to clocks, and tracks how their new values depend on the delay before the step."""

    clocks: Clocks
    old_clocks: Array

    def prepare_store(self, target: Expression, source: Expression) -> Callable[[], None]:
        first = target
        while isinstance(first, Select):
            first = first.options[0]
        if not isinstance(first, Clock):
            return super().prepare_store(target, source)
        clocks = self.clocks
        # Updates that read the old state see the old slopes too.
        slopes = clocks.slopes if self.old_clocks is clocks.values else clocks.rates
        line = clocks.line(self, source, lambda index: (self.old_clocks[index], slopes[index]))

        def write(clock: Expression) -> None:
            assert isinstance(clock, Clock)
            self.on_write(clock, clocks.values[clock.index], line.value)
            clocks.values[clock.index], clocks.slopes[clock.index] = line.value, line.slope
            clocks.residues[clock.index] = 0.0
            clocks.scale.set(self.code.max(clocks.scale, self.code.size(line.value)))

        return self.locate(target, lambda _: None, write)


class Firing:
    """Takes the move at hand, which consists of the first `size` entries of `edges`.

    `branches` holds the branch that was drawn for each of those edges, and `before` a copy of the state before the
    step.
    """

    def __init__(self, dynamics: Dynamics, layout: Layout, clocks: Clocks, stays: Stays) -> None:
        self._dynamics, self._layout, self._clocks, self._stays = dynamics, layout, clocks, stays
        code = self.code = dynamics.code
        self.size = code.cell(INT)
        self.edges, self.branches = (code.array(INT, len(dynamics.model.automata)) for _ in range(2))
        self.before = code.array(INT, dynamics.state.length)
        self.automaton = code.table(INT, (placed.automaton for placed in layout.edges))
        self.branch_count = code.table(INT, (len(placed.edge.branches) for placed in layout.edges))
        self.first_branch = code.table(INT, layout.first_branches)
        # For each clock or variable that two automata may write at once, 1 + the one that has done so in this step.
        self._contested: dict[Expression, set[int]] = {}
        for way in layout.table.synchronisations if dynamics.model.simultaneous_updates else ():
            for written, automata in way.contested.items():
                self._contested.setdefault(written, set()).update(automata)
        self._writers = {written: code.cell(INT) for written in self._contested}

    def draw_branches(self) -> None:
        code, edges = self.code, self._layout.edges
        drawn = [number for number, each in enumerate(edges) if [b.weight for b in each.edge.branches] != [ONE]]
        with code.count(0, self.size) as position:
            edge = self.edges[position].get()
            branch = code.local(INT, self.first_branch[edge])
            for number in code.switch(edge, drawn):
                with self._stays.drawing(edges[number].automaton, Purpose.BRANCHES) as stream:
                    branch.add(choices.branch(self._dynamics.compiler, edges[number].edge, stream, are_rates=False))
            self.branches[position] = branch

    def arrive(self) -> None:
        with self.code.count(0, self.size) as position:
            self._stays.arrive(self.automaton[self.edges[position]])

    @functools.cached_property
    def apply(self) -> Routine:
        """Run the updates of the branches, and go to their targets."""
        code, dynamics, branches, compiler = self.code, self._dynamics, self._layout.branches, self._compiler()

        def apply_among(numbers: range, branch: Term) -> None:
            for number in code.switch(branch, [number for number in numbers if branches[number][1].updates]):
                own = compiler.scope()
                own.on_write = functools.partial(self._note_write, number)
                own.execute(branches[number][1].updates)

        @code.routine()
        def apply() -> None:
            for writer in self._writers.values():
                writer.set(0)
            with code.count(0, self.size) as position:
                branch, automaton = self.branches[position].get(), self.automaton[self.edges[position]].get()
                starts = range(0, len(branches), _BRANCHES_IN_A_ROUTINE)
                with self._stays.drawing(automaton, Purpose.UPDATES):
                    for part in code.switch(branch // _BRANCHES_IN_A_ROUTINE, len(starts)):
                        numbers = range(starts[part], min(starts[part] + _BRANCHES_IN_A_ROUTINE, len(branches)))
                        code.routine(INT)(functools.partial(apply_among, numbers))(branch)
                dynamics.locations[automaton] = code.table(INT, (each.target for _, each in branches))[branch]

        return apply

    def _compiler(self) -> _Updates:
        code, dynamics, clocks = self.code, self._dynamics, self._clocks
        compiler = _Updates(code, dynamics.model.variables, dynamics.variables, self._stays.stream, dynamics.special)
        compiler.clocks, compiler.old_clocks, compiler.on_clocks = clocks, clocks.values, clocks.observe
        if dynamics.model.simultaneous_updates:
            shift = self.before.offset - dynamics.state.offset
            compiler.reads = [Cell(code, cell.kind, None, cell.offset + shift) for cell in dynamics.variables]
            compiler.old_clocks = Array(code, code.real, clocks.values.offset + shift, clocks.values.length)
        return compiler

    def _note_write(self, branch: int, written: Expression, cell: Term, value: Term) -> None:
        if written not in self._contested:
            return
        placed, table, writer = self._layout.branches[branch][0], self._layout.table, self._writers[written]
        for other in sorted(self._contested[written] - {placed.automaton}):
            with self.code.when(writer.equals(other + 1)):
                names = (table.model.automata[each].name for each in (other, placed.automaton))
                message = conflicting_writes(table.name_of(written), *names)
                self.code.fail_if(self._dynamics.compiler.differs(cell, value), message, placed.edge.place)
        writer.set(placed.automaton + 1)

    def taken(self, machine: Machine) -> tuple[TakenEdge, ...]:
        """The edges of the step just taken."""
        layout, positions = self._layout, range(machine[self.size])
        pairs = ((machine[self.edges[position]], machine[self.branches[position]]) for position in positions)
        return tuple(layout.table.taken(layout.edges[e], branch - layout.first_branches[e]) for e, branch in pairs)
