"""The loop that simulates each run on a tree of cells."""

import math
import time
from collections.abc import Sequence
from fractions import Fraction

import numpy

from pta.geometry.points import rational_point
from pta.geometry.polyhedra import Polyhedron
from pta.linear import Number
from pta.model import Model
from pta.model.expressions import Expression, Operation, Parameter
from pta.native.random import scramble, unit
from pta.native.terms import BOOL, FORM, INT, NotAffine, Term
from pta.runtime.limits import NO_LIMITS, Limits
from smc.cells.counts import MOST_UNSURE, CellCounts, CellNode
from smc.cells.forks import FAILURE, SUCCESS, UNKNOWN, Forks
from smc.cells.forms import LOST, FormCode
from smc.cells.polytopes import Polytopes
from smc.cells.tree import FAILS, LEAF, LEVEL, OVERFLOWS, SIMULATES, SKIP, SUCCEEDS, CellTree
from smc.dynamics.base import TIMELOCK, ZENO
from smc.dynamics.python import PythonModel
from smc.dynamics.timed import Timed
from smc.monitors.nested import has_nested
from smc.sampler import DEFAULT_MAX_STEPS, Sampler
from smc.statistics.binomial import Interval

MOST_PARAMETERS = 7
MOST_PATHS, _MOST_WORK_ON_PATHS = 300, 1_000_000  # of one run on one cell
_MOST_TREE_LEVELS = 200
_MOST_NOISES = 4
_WORK_OF_A_LARGE_CUT = 2000
_SLICE_SECONDS = 0.02
_WORK_OF_AN_AUTOMATON, _WORK_OF_A_RUN = 20, 6  # beside a look at one plane, which counts 1


def _degree(node: Expression) -> int:
    """The degree of an expression in the parameters: 0, 1 if it is affine, and 2 for anything else."""
    if not isinstance(node, Operation):
        return int(isinstance(node, Parameter))
    degrees = [_degree(operand) for operand in node.operands]
    if node.operator in ("+", "-", "negate", "min", "max", "abs") or (node.operator == "/" and not degrees[1]):
        return max(degrees)
    return min(2, sum(degrees)) if node.operator == "*" else 2 * any(degrees)


class _NeedsNoise(Exception):
    """The code has too few lanes for the nonlinear expressions that were met while it was written."""


class CellSampler(Sampler):
    """`ranges` is the box. `whole` is the part of it that will be simulated, where the model must start alike.

    For a reward, a run succeeds if its value exceeds a uniform number in `span`. The chance of that tells the mean.
    Raises `NotAffine` if the model can be simulated only at points.
    """

    @staticmethod
    def compile(
        model: Model,
        query: Expression,
        ranges: Sequence[tuple[Number, Number]],
        whole: Polyhedron,
        span: Interval | None = None,
        max_steps: int = DEFAULT_MAX_STEPS,
    ) -> "CellSampler":
        if isinstance(model, PythonModel) or has_nested(query) or not 0 < len(ranges) <= MOST_PARAMETERS:
            raise NotAffine
        try:
            return CellSampler(model, query, ranges, whole, span, max_steps, 0)
        except _NeedsNoise as shortage:
            return CellSampler(model, query, ranges, whole, span, max_steps, shortage.args[0])

    def __init__(
        self,
        model: Model,
        query: Expression,
        ranges: Sequence[tuple[Number, Number]],
        whole: Polyhedron,
        span: Interval | None,
        max_steps: int,
        noises: int,
    ) -> None:
        code = self._forms = FormCode(len(ranges), noises)
        self._ranges, self._span = ranges, span
        with code.scratch():
            self._forks = Forks(code, Polytopes(code))
            self._tree = CellTree(code, self._forks)
            self._node, self._outcome, self._outcomes = code.cell(INT), code.cell(INT), code.cell(INT)
            self._simulated, self._endings = code.cell(BOOL), code.array(INT, 4)
            self._most_work, self._work_at_start = code.cell(INT), code.cell(INT)
            self._unsure, self._unsure_count = code.array(INT, MOST_UNSURE), code.cell(INT)
            self._inherited, self._nodes_at = (code.array(INT, _MOST_TREE_LEVELS + 1) for _ in range(2))
        super().__init__(model, query, max_steps, code=code)
        self.machine.reserve(self._forks.saved, self._saved_words)
        point = rational_point(whole)
        assert point is not None
        if isinstance(self.dynamics, Timed) and not self.dynamics.start.is_alike_on(whole, point):
            raise NotAffine
        self.set_point(point)

    def _set_parameters(self) -> None:
        """Evaluate, over the cell at hand, each expression that mentions parameters alone."""
        code, dynamics, forks = self._forms, self.dynamics, self._forks

        def parameter(node: Expression) -> Term | None:
            if not isinstance(node, Parameter):
                return None
            low, high = self._ranges[node.index]
            axis, half = 1 + node.index, float(Fraction(high - low, 2))
            centre = code.lane(forks.centre, axis) * half + float(Fraction(low + high, 2))
            return code.with_lane(centre.to(FORM), axis, code.lane(forks.radii, axis) * half)

        compiler, noises = dynamics.compiler.scope(), 0
        compiler.special = parameter
        for expression, cell in dynamics.parametric():
            value = compiler.value(expression)
            if cell.kind == FORM and dynamics.model.kind == "timed" and _degree(expression) > 1:
                noises += 1
                value = code.with_noise(value.to(FORM), noises - 1) if noises <= code.noises else value
            cell.set(value)
        if code.noises < min(noises, _MOST_NOISES):
            raise _NeedsNoise(min(noises, _MOST_NOISES))

    def _loop(self) -> None:
        code, forks, tree, node = self._forms, self._forks, self._tree, self._node
        self._saved_words = forks.watch(code.lasting)
        visit, simulate, judge = (code.label() for _ in range(3))
        with code.loop() as each_run:
            code.jump(each_run.done, (self._run >= self._stop) | (tree.work > self._most_work))
            tree.work.add(_WORK_OF_A_RUN)
            for cell, value in ((node, 0), (self._inherited[0], UNKNOWN), (self._nodes_at[0], 0)):
                cell.set(value)
            code.place(visit)
            with code.when(node >= tree.size):
                self._run.add(1)
                code.jump(each_run.again)
            tree.enter(node)
            level = tree.fact(node, LEVEL).get()
            forks.nodes.set(self._nodes_at[level])
            self._outcomes.set(tree.narrow(node, self._inherited[level]))
            self._simulated.set(False)

            code.place(judge)
            outcomes, may_simulate = self._outcomes.get(), ~self._simulated & tree.fact(node, SIMULATES).equals(1)
            code.jump(simulate, outcomes.equals(UNKNOWN) & may_simulate)
            with code.when(outcomes.equals(SUCCESS) | outcomes.equals(FAILURE)):
                tree.fact(node, SUCCEEDS).add(outcomes.equals(SUCCESS))
                tree.fact(node, FAILS).add(outcomes.equals(FAILURE))
                node.set(tree.fact(node, SKIP))
                code.jump(visit)
            with code.when(tree.fact(node, LEAF) >= 0):
                tree.scan(node, outcomes)
                code.jump(simulate, tree.saw_unknown & may_simulate)
                tree.record(node)
            with code.when(node.equals(0) & (self._unsure_count < MOST_UNSURE)):
                self._unsure[self._unsure_count] = self._run
                self._unsure_count.add(1)
            below = tree.fact(node, LEVEL) + 1
            self._inherited[below], self._nodes_at[below] = outcomes, forks.nodes
            node.add(1)
            code.jump(visit)

            code.place(simulate)
            self._outcomes.set(self._follow_paths())
            self._simulated.set(True)
            tree.fact(node, OVERFLOWS).add(forks.paths > code.max(forks.most_paths, 1))
            code.jump(judge)

    def _follow_paths(self) -> Term:
        """Simulate the run on the cell at hand. The result is its outcome tree."""
        code, forks, dynamics, monitor = self._forms, self._forks, self.dynamics, self.monitor
        begin, step, redo, failed, ended = (code.label() for _ in range(5))
        self._tree.set_frame(self._node)
        forks.begin()
        forks.most_paths.set(MOST_PATHS)
        self._work_at_start.set(self._tree.work)
        with code.catching(failed):
            code.jump(begin)
            code.place(step)
            forks.before_step()
            code.place(redo)
            code.jump(begin, forks.is_at_start())
            self._tree.work.add(_WORK_OF_AN_AUTOMATON * len(dynamics.model.automata))
            self._step()
            code.jump(step)

            code.place(monitor.finished)
            if self._span is None:
                succeeds = code.lane(monitor.value, 0).equals(1.0)
            else:
                low, high = self._span
                succeeds = monitor.value > code.drawn(
                    unit(scramble(scramble(self._run) ^ self._key)) * (high - low) + low
                )
            self._outcome.set(code.select(succeeds, SUCCESS, FAILURE))
            self._endings[0].add(dynamics.ending.equals(TIMELOCK))
            self._endings[3].add(dynamics.cut_short)
            code.jump(ended)

            # Only now is it known which expressions over the parameters the code needs.
            code.place(begin)
            code.resolution.set(0.0)
            code.draws.set(0)
            self._set_parameters()
            self._begin_run()
            code.jump(step)

        code.place(monitor.undecided)
        self._endings[code.select(dynamics.ending.equals(ZENO), 1, 2)].add(1)
        self._outcome.set(UNKNOWN)
        code.jump(ended)
        code.place(failed)
        with code.when(code.failure.differs(LOST)):
            code.unwind()
        code.failure.set(0)
        self._outcome.set(UNKNOWN)
        code.place(ended)
        self._tree.work.add(min(4**code.parameters, _WORK_OF_A_LARGE_CUT))  # each path has cut a polytope
        with code.when(self._tree.work - self._work_at_start > _MOST_WORK_ON_PATHS):
            forks.most_paths.set(0)
        return forks.after_path(self._outcome, redo)

    def count(
        self,
        nodes: Sequence[CellNode],
        key: int,
        runs: Sequence[int],
        most_work: float = math.inf,
        limits: Limits = NO_LIMITS,
    ) -> CellCounts:
        """Of the runs with these numbers. No run begins once the work is spent. Raises `LimitReached`."""
        machine, done, size = self.machine, 0, 1
        self._reset(key, 0, self._first_checkpoint(self._traps), tracing=False)
        self._tree.load(machine, nodes)
        for cell in (*self._endings.cells(), self._unsure_count):
            machine[cell] = 0
        machine[self._most_work] = most_work = int(min(most_work, 2**62))
        with limits.enforced():
            while done < len(runs) and machine[self._tree.work] <= most_work:
                began, first = time.perf_counter(), runs[done]
                machine[self._run] = first
                for _ in self._checkpoints(first + min(size, len(runs) - done), limits):
                    self._examine(self._traps)
                limits.check()
                done += machine[self._run] - first
                if isinstance(runs, range):  # native code cannot be interrupted, so it gets these in slices
                    size = size * 4 if time.perf_counter() - began < _SLICE_SECONDS else max(1, size // 2)
        endings = numpy.array([machine[cell] for cell in self._endings.cells()])
        unsure = numpy.frombuffer(machine.snapshot(self._unsure), numpy.int64, machine[self._unsure_count]).copy()
        return self._tree.counts(machine, done, endings, unsure)
