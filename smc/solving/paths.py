"""The probability of a path formula in each state of an explicit chain, which may be explored only in part."""

import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from pta.model.evaluation import Environment, compile_expression
from pta.model.expressions import Constant, Expression, Operation
from pta.model.properties import Bound, Formula, Probability, Temporal, Threshold
from pta.native.expressions import as_double
from pta.runtime.limits import Budget
from smc.monitors.until import as_until, is_path_formula
from smc.solving.process import Duration, Process, StateSet, indicator
from smc.steady.equations import Vector
from smc.steady.states import StateGraph

_TINY, _ALMOST_ONE = 1e-300, math.nextafter(1.0, 0.0)
_NEAR_ONE = 0.99  # Above this, a probability is known better through its complement.
_NESTED_STEPS = 2000  # An unbounded operator inside another is bounded from both sides by this many steps.

_Truth = tuple[StateSet, StateSet]  # where a formula almost surely holds, and where it almost surely fails


class Chances(NamedTuple):
    """Lower bounds on the probabilities that a formula holds and that it fails, so that each is precise when small.

    A bound is 1, or above 0, exactly where the graph proves that. No rounding makes it so.
    """

    holds: Vector
    fails: Vector

    def negated(self) -> "Chances":
        return Chances(self.fails, self.holds)

    def interval(self) -> tuple[float, float]:
        """From state 0."""
        fails = float(self.fails[0])
        return float(self.holds[0]), 0.0 if fails == 1 else min(math.nextafter(1 - fails, 2), 1.0)

    def meet(self, threshold: Threshold) -> "Chances":
        """The states in which the probability is shown to meet the threshold, and those in which it is shown not to."""
        limit, rest = float(threshold.value), float(1 - threshold.value)
        if threshold.relation in (">=", "<"):
            above = Chances(indicator(self.holds >= limit), indicator(self.fails > rest))
        else:
            above = Chances(indicator(self.holds > limit), indicator(self.fails >= rest))
        return above if ">" in threshold.relation else above.negated()


def atoms_of(node: Expression) -> Iterator[Expression]:
    """The maximal subformulas that have no temporal or probabilistic operator, and so are decided by one state."""
    if any(isinstance(part, Formula) for part in node.walk()):
        for child in node.children:
            yield from atoms_of(child)
    elif node.type == "bool":
        yield node


def number(node: Expression) -> float:
    return as_double(compile_expression(node)(Environment()))


def window(bound: Bound | None, discrete: bool) -> tuple[float | None, float, bool]:
    """An operator's bound as three values: its start (None if at once), its length, and whether it counts steps.

    The length is negative if the window is empty.
    """
    bound = bound or Bound()
    low = -1.0 if bound.low is None else number(bound.low)
    high = math.inf if bound.high is None else number(bound.high)
    if bound.steps or discrete:
        low = max(0, math.floor(low) + 1 if bound.low_strict else math.ceil(low))
        high = high if high == math.inf else math.ceil(high) - 1 if bound.high_strict else math.floor(high)
        return low or None, high - low, True
    opens = None if low < 0 or (low == 0 and not bound.low_strict) else low
    empty = high == (opens or 0) and (bound.high_strict or (bound.low_strict and opens is not None))
    return opens, -1 if empty else high - (opens or 0), False


class PathChecker:
    """The graph has a row of values for each of `atoms`."""

    def __init__(self, graph: StateGraph, atoms: list[Expression], discrete: bool, budget: Budget) -> None:
        self._graph, self._atoms, self._discrete, self._budget = graph, atoms, discrete, budget
        self._known = np.arange(graph.size) < graph.known
        self._unknown = Chances(np.zeros(graph.size), np.zeros(graph.size))

    def chances(self, node: Expression, precise: bool = False, outermost: bool = False) -> Chances:
        """Unless `precise`, the bounds say only what the graph does. If `outermost`, state 0 alone matters."""
        found = self._chances(node, precise, outermost)
        return Chances(found.holds * self._known, found.fails * self._known)

    def _chances(self, node: Expression, precise: bool, outermost: bool) -> Chances:
        if node in self._atoms:
            values = self._graph.values[self._atoms.index(node)]
            return Chances(values, 1 - values)
        if until := as_until(node):
            left, right = self._operand(until.left), self._operand(until.right)
            found = self._until(left, right, until.bound, precise, outermost)
            if is_path_formula(until.right):  # It is enough that the goal may hold from a state that may be reached.
                hopeful = self.chances(until.right).holds > 0, right[1]
                possible = self._until(left, hopeful, until.bound, False, outermost).holds > 0
                found = found._replace(holds=np.maximum(found.holds, possible * _TINY))
            return found.negated() if until.negated else found
        match node:
            case Constant(value):
                return Chances(*(np.full(self._graph.size, float(value == truth)) for truth in (True, False)))
            case Operation("not", (operand,)):
                return self.chances(operand, precise, outermost).negated()
            case Operation("and", operands):
                return functools.reduce(_both, (self.chances(each, precise, outermost) for each in operands))
            case Operation("or", operands):
                parts = (self.chances(each, precise, outermost).negated() for each in operands)
                return functools.reduce(_both, parts).negated()
            case Temporal("X", (operand,), None):
                inner = self.chances(operand, precise)
                return Chances(*(self._after(self._known, each, 0.0, Duration(1, True), precise) for each in inner))
            case Probability(path, threshold, None) if threshold:
                return self.chances(path, threshold.value not in (0, 1)).meet(threshold)
        return self._unknown

    def _operand(self, node: Expression) -> _Truth:
        # An exact moment ahead is almost never hit from one given time, and yet from some time of each stay.
        ahead = any(isinstance(part, Temporal) and part.bound and part.bound.low for part in node.walk())
        found = self._unknown if ahead and is_path_formula(node) and not self._discrete else self.chances(node)
        return found.holds == 1, found.fails == 1

    def _until(self, before: _Truth, goal: _Truth, bound: Bound | None, precise: bool, outermost: bool) -> Chances:
        (left, not_left), (right, not_right) = before, goal
        opens, length, steps = window(bound, self._discrete)
        if length < 0:
            return Chances(np.zeros(len(left)), np.ones(len(left)))
        span, lost = Duration(length, steps), not_left & not_right
        if length < math.inf:
            holds = self._after(left & ~right, indicator(right), indicator(right), span, precise)
            fails = self._after(not_right & ~lost, indicator(not_right), indicator(lost), span, precise)
        else:
            # A run that never leaves the states where the goal is false fails too.
            lost = not_right & ~self._process(not_right & ~lost).reaching(~not_right)
            holds = self._ever(left & ~right, right, precise, outermost and opens is None)
            fails = self._ever(not_right & ~lost, lost, precise, outermost and opens is None)
        if opens is None:
            return Chances(holds, fails)
        span = Duration(opens, steps)
        return Chances(
            self._after(left, holds, 0.0, span, precise),
            self._after(self._known & ~not_left, fails, indicator(not_left), span, precise),
        )

    def _process(self, moving: StateSet) -> Process:
        return Process(self._graph.rates, moving, self._budget)

    def _after(self, moving: StateSet, end: Vector, staying: Vector | float, span: Duration, precise: bool) -> Vector:
        """The mean of `end` after the span, or of `staying` in a state that does not move and is met before that."""
        process, fixed = self._process(moving), np.broadcast_to(staying, end.shape)
        positive, sure = process.possible(end > 0, fixed > 0, span), ~process.possible(end < 1, fixed < 1, span)
        if not precise or not (positive & ~sure).any():
            return _settled(positive, sure, 0.0)

        def bound(last: Vector, fixed: Vector, side: int) -> Vector:
            rest = span
            if span.steps:  # After the last step, every state counts with `end`.
                last, rest = process.mean(last, Duration(1, True))[side], Duration(span.length - 1, True)
            return process.mean(np.where(moving, last, fixed), rest)[side]

        low = bound(end, fixed, 0)
        if low[0] > _NEAR_ONE:
            low = np.maximum(low, _complement(bound(1 - end, 1 - fixed, 1)))
        return _settled(positive, sure, low)

    def _ever(self, moving: StateSet, goal: StateSet, precise: bool, outermost: bool) -> Vector:
        process = self._process(moving)
        positive, sure, low = process.reaching(goal), process.surely_reaching(goal), np.zeros(len(goal))
        if precise and (positive & ~sure)[: 1 if outermost else None].any():
            process = self._process(positive & ~sure)
            if outermost:
                low[0] = process.chance_of_reaching(sure)[0]
                if low[0] > _NEAR_ONE:
                    low[0] = max(low[0], _complement(process.chance_of_reaching(~positive)[1]))
            else:
                low = process.mean(indicator(sure), Duration(_NESTED_STEPS, True))[0]
        return _settled(positive, sure, low)


def _complement(high: Vector | float) -> Any:
    return np.nextafter(1 - high, 0)


def _settled(positive: StateSet, sure: StateSet, low: Vector | float) -> Vector:
    return np.where(sure, 1.0, np.where(positive, np.clip(low, _TINY, _ALMOST_ONE), 0.0))


def _both(first: Chances, second: Chances) -> Chances:
    """Bounds for a conjunction, by Fréchet's inequalities, which hold however the two formulas depend on each other."""
    least, most = np.minimum(first.holds, second.holds), np.maximum(first.holds, second.holds)
    holds = np.where(most == 1, least, np.maximum(least + most - 1 - 1e-15, 0.0))
    return Chances(holds, np.maximum(first.fails, second.fails))
