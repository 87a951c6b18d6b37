"""The monitor for any path formula.

It records when the formula's atoms change. Now and then it evaluates the formula on that record twice: once assuming
the worst about the rest of the run, and once the best. The run ends as soon as the two agree.
"""

import functools
import math
from collections.abc import Callable

from pta.errors import InputError
from pta.model.expressions import TRUE, Clock, Expression, Operation
from pta.model.properties import Temporal, is_path_formula
from pta.native.code import Routine
from pta.native.machine import Machine
from pta.native.terms import BOOL, INT, REAL, Buffer, Operand, Term
from smc.dynamics.base import GOING, TIMELOCK, Dynamics
from smc.dynamics.timed import Timed
from smc.monitors.base import Monitor, Window
from smc.monitors.signals import AFTER, AND, AND_NOT, BEFORE, OR, Signal, Signals
from smc.monitors.until import as_until

MOST_ATOMS = 63
MOST_RECORDED = 1 << 21  # changes, or timed steps, of one run
_FIRST_LOOK = 8


def atoms_of(node: Expression) -> list[Expression]:
    if not is_path_formula(node):
        return [node]
    if isinstance(node, Temporal) and node.operator == "X" and node.bound:
        raise InputError("'X' with a bound is not supported", hint="for two steps ahead, write X X a or F{steps}=2 a")
    return [atom for child in node.children for atom in atoms_of(child)]


def is_bounded(node: Expression) -> bool:
    """Whether a finite part of any run decides the formula."""
    if not is_path_formula(node):
        return True
    if isinstance(node, Temporal) and node.operator != "X" and (node.bound is None or node.bound.high is None):
        return False
    return all(map(is_bounded, node.children))


class FormulaMonitor(Monitor):
    def __init__(self, dynamics: Dynamics, formula: Expression) -> None:
        super().__init__(dynamics)
        code, self._formula = self.code, formula
        self._atoms = list(dict.fromkeys(atoms_of(formula)))
        if len(self._atoms) > MOST_ATOMS:
            raise InputError(f"a path formula may hold at most {MOST_ATOMS} different conditions on states")
        self._signals = Signals(code, dynamics.discrete)
        self._times, self._ranks, self._truths = Buffer(code, code.real), Buffer(code, REAL), Buffer(code, INT)
        self._count, self._truth, self._next_look = code.cell(INT), code.cell(INT), code.cell(INT)
        self._horizons = {steps: code.cell(code.real) for steps in (False, True)}  # when a bounded formula is decided
        self._overflows = code.cell(BOOL)
        self._room = 0  # how many signals as long as the record one evaluation may write
        temporal = [node for node in formula.walk() if isinstance(node, Temporal)]
        counts_steps = any(node.operator == "X" or (node.bound and node.bound.steps) for node in temporal)
        # Knowing that the atoms will never change does not rule out a timelock, which matters to an operator that looks
        # at a later time or step.
        skips = any(node.operator == "X" or (node.bound and node.bound.low) for node in temporal)
        self.watched = () if is_bounded(formula) or (skips and isinstance(dynamics, Timed)) else self._atoms
        self._keeps_entries = counts_steps and not dynamics.discrete

    def _horizon(self, node: Expression, steps: bool) -> Term:
        code = self.code
        if not is_path_formula(node):
            return code.term(0.0)
        deepest = functools.reduce(code.max, (self._horizon(child, steps) for child in node.children))
        if not isinstance(node, Temporal):
            return deepest
        if node.operator == "X":
            return deepest + float(steps)
        window = Window(self.dynamics, node.bound)
        return deepest + window.high if window.steps == steps and window.has_high else deepest

    def begin(self) -> None:
        for cell in (self._count, self.never, self.always):
            cell.set(0)
        self._next_look.set(_FIRST_LOOK)
        for steps, cell in self._horizons.items():
            horizon = self._horizon(self._formula, steps)
            cell.set(horizon if steps else self.code.select(horizon > 0, horizon, math.inf))

    def _record(self, position: Callable[[], tuple[Operand, Operand]]) -> None:
        """Append the atoms' values to the record, if they have changed.

        A full record is enlarged by a request to Python, and no LLVM value stays valid across a request. That is why
        `position` is a function, which is called afterwards.
        """
        code, count = self.code, self._count
        full = count >= self._times.capacity
        if self._keeps_entries:
            full = full | (self.dynamics.steps + 2 > self._signals.entries.capacity)
        with code.when(full, rarely=True):
            code.request(self)
            code.jump(self.undecided, self._overflows)
        truth = code.term(0)
        for bit, atom in enumerate(self._atoms):
            truth = truth | (self.compiler.value(atom).to(INT) << bit)
        with code.when(count.equals(0) | truth.differs(self._truth)):
            self._times[count], self._ranks[count] = position()
            self._truths[count] = truth
            self._truth.set(truth)
            count.add(1)

    def serve(self, machine: Machine) -> None:
        changes, steps = machine[self._count], machine[self.dynamics.steps] if self._keeps_entries else 0
        machine[self._overflows] = max(changes, steps + 2) >= MOST_RECORDED
        if machine[self._overflows] and is_bounded(self._formula):
            raise InputError(f"a nested formula cannot follow a run for more than {MOST_RECORDED} changes")
        if machine[self._overflows]:
            return
        length = 1 << max(8, changes.bit_length())
        for buffer in (self._times, self._ranks, self._truths):
            machine.reserve(buffer, length)
        for buffer in (self._signals.times, self._signals.ranks):
            machine.reserve(buffer, (length + 4) * self._room)
        machine.reserve(self._signals.entries, 1 << max(8, (steps + 2).bit_length()))

    def enter(self) -> None:
        dynamics = self.dynamics
        self._record(lambda: (dynamics.now, dynamics.steps))
        if self._keeps_entries:
            self._signals.entries[dynamics.steps] = dynamics.now

    def _follow_clocks(self, timed: Timed) -> None:
        """Record how conditions on clocks change while the run stays in its state."""
        code, clocks = self.code, timed.clocks
        with code.loop() as loop:
            code.jump(loop.done, ~clocks.before(clocks.elapsed, timed.delay))
            clocks.just_after.set(True)
            self._record(lambda: (timed.now + clocks.elapsed, AFTER))
            change = clocks.next_change(self.compiler, self._atoms)
            code.jump(loop.done, change.equals(math.inf) | clocks.before(timed.delay, change))
            clocks.elapsed.set(change)
            clocks.just_after.set(False)
            self._record(lambda: (timed.now + clocks.elapsed, BEFORE))
        clocks.elapsed.set(0.0)
        clocks.just_after.set(False)

    def stay(self) -> None:
        code, dynamics = self.code, self.dynamics
        if isinstance(dynamics, Timed) and any(isinstance(node, Clock) for node in self._formula.walk()):
            self._follow_clocks(dynamics)
        overdue = dynamics.now + dynamics.delay > self._horizons[False] + dynamics.slack(dynamics.delay)
        due = (dynamics.steps >= self._next_look) | self._horizons[True].equals(dynamics.steps) | self.tracing
        with code.when(dynamics.ending.differs(GOING) | overdue | due):
            self._horizons[False].set(code.select(overdue, math.inf, self._horizons[False]))
            self._next_look.set(code.max(self._next_look, dynamics.steps * 2))
            self.finish(1.0, self._evaluate(False))
            self.finish(0.0, ~self._evaluate(True))

    def foresee(self) -> None:
        self._next_look.set(0)

    @functools.cached_property
    def _evaluate(self) -> Routine:
        code, dynamics, signals = self.code, self.dynamics, self._signals

        @code.routine(INT, BOOL)
        def atom(bit: Term, hopeful: Term) -> None:
            start, going = signals.top.get(), dynamics.ending.equals(GOING)

            def turn(value: Term, time: Operand, rank: Operand) -> None:
                with code.when(((value.to(INT) ^ (signals.top - start)) & 1).equals(1)):
                    signals.toggle(start, signals.cut(time, rank))

            with code.count(0, self._count) as index:
                turn(self._truths[index] >> bit, self._times[index], self._ranks[index])
            with code.when(going):
                future = code.select(hopeful, ~self.never, self.always) >> bit
                turn(future, dynamics.now + dynamics.delay, dynamics.steps + 1)
            turn(code.term(False), *signals.at(code.term(1)))

        def signal(node: Expression, hopeful: Term, whole: Signal) -> tuple[Signal, int]:
            """Where a subformula holds, and a bound on that signal's length, as a multiple of the record's length."""
            if node == TRUE:
                return whole, 1
            if not is_path_formula(node):
                self._room += 1
                return signals.build(lambda _: atom(self._atoms.index(node), hopeful)), 1
            until = as_until(node) if isinstance(node, Temporal) else None
            negated = until.negated if until else isinstance(node, Operation) and node.operator == "not"
            if until and negated:  # G a is evaluated as the complement of F !a
                inner, length = signal(node.children[0], hopeful, whole)
                found = [(whole, 1), (signals.combine(AND_NOT, whole, inner), length + 1)]
            else:
                operands = (until.left, until.right) if until else node.children
                found = [signal(operand, hopeful ^ negated, whole) for operand in operands]
            parts, length = [part for part, _ in found], 1 + sum(length for _, length in found)
            self._room += (len(parts) + 3) * length
            if until:
                result = signals.until(parts[0], parts[1], Window(dynamics, until.bound))
            elif isinstance(node, Temporal):
                result = signals.next(parts[0])
            else:
                table = OR if isinstance(node, Operation) and node.operator == "or" else AND
                result = functools.reduce(functools.partial(signals.combine, table), parts)
            return signals.combine(AND_NOT, whole, result) if negated else result, length

        @code.routine(BOOL, result=BOOL)
        def evaluate(hopeful: Term) -> Term:
            going, leaves = dynamics.ending.equals(GOING), dynamics.now + dynamics.delay
            signals.slack.set(dynamics.slack(code.select(leaves < math.inf, dynamics.delay, dynamics.now)))
            signals.known.set(dynamics.steps + 1 + going.to(INT))
            if self._keeps_entries:
                signals.entries[dynamics.steps + 1] = leaves
            signals.times[0], signals.ranks[0] = 0.0, 0.0
            signals.times[1], signals.ranks[1] = code.select(dynamics.ending.equals(TIMELOCK), leaves, math.inf), AFTER
            signals.top.set(2)
            self._room += 1
            return signals.holds_at_start(signal(self._formula, hopeful, Signal(code.term(0), code.term(2)))[0])

        return evaluate
