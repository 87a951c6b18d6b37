"""The probability of a path formula in each state, given where its conditions hold."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pta.errors import InputError
from pta.model.evaluation import Environment, compile_expression
from pta.model.expressions import Constant, Expression, Operation
from pta.model.properties import Bound, Temporal, is_path_formula
from pta.native.expressions import as_double
from smc.monitors.until import Until, as_until
from smc.solving.graphs import DecisionGraph, Enclosure, Mask, Numbers
from smc.solving.products import Products
from smc.solving.progression import FULFILLED, VIOLATED, Modality, Progression, Residue, alone
from smc.solving.reachability import Duration, after, in_the_end


class Unsolvable(InputError):
    """The formula has a part that listing the states does not answer."""


class Opening(NamedTuple):
    """When an operator applies."""

    opens: float | None  # None if at once
    length: float  # negative if it never does
    steps: bool  # or else time


def number(node: Expression) -> float:
    return as_double(compile_expression(node)(Environment()))


def window(bound: Bound | None, discrete: bool) -> Opening:
    bound = bound or Bound()
    low = -1.0 if bound.low is None else number(bound.low)
    high = math.inf if bound.high is None else number(bound.high)
    if bound.steps or discrete:
        low = max(0, math.floor(low) + 1 if bound.low_strict else math.ceil(low))
        high = high if high == math.inf else math.ceil(high) - 1 if bound.high_strict else math.floor(high)
        return Opening(low or None, high - low, True)
    opens = None if low < 0 or (low == 0 and not bound.low_strict) else low
    empty = high == (opens or 0) and (bound.high_strict or (bound.low_strict and opens is not None))
    return Opening(opens, -1 if empty else high - (opens or 0), False)


def has_time_bound(node: Expression, discrete: bool) -> bool:
    """Whether the operator itself is bounded in continuous time."""
    opens, length, steps = window(node.bound if isinstance(node, Temporal) else None, discrete)
    return not steps and (opens is not None or length < math.inf)


class PathChecker:
    """`truth` gives where a state formula holds. `paces` are the states' rates in continuous time, and else None."""

    def __init__(self, graph: DecisionGraph, paces: Numbers | None, truth: Callable[[Expression], Enclosure]) -> None:
        self._graph, self._paces, self._truth = graph, paces, truth
        self._discrete, self._rules = paces is None, Progression(graph.budget)

    def chances(self, path: Expression, maximise: bool, precise: bool) -> Enclosure:
        """Unless `precise`, it tells only which are 0 and which are 1."""
        graph, until = self._graph, as_until(path)
        if not is_path_formula(path):
            return Enclosure(*map(graph.numbers, self._truth(path)))
        if until and (self._is_timed(until) or not any(map(self._is_unfolded, until[:2]))):
            sides = [Enclosure(*self._condition(each)[:: -1 if until.negated else 1]) for each in until[:2]]
            return _both_ways(sides, lambda sets: self._until(until, sets[0], sets[1], maximise, precise))
        negated, conditions = not (maximise or graph.is_chain), dict[tuple[Expression, bool], int]()
        formula = self._obligation(path, negated, conditions)
        sides = [self._condition(node).negated() if fails else self._condition(node) for node, fails in conditions]
        found = _both_ways(sides, lambda sets: Products(graph, sets).greatest(formula, precise))
        return found.complement() if negated else found

    def _is_timed(self, until: Until) -> bool:
        return has_time_bound(Temporal("U", until[:2], until.bound), self._discrete)

    def _is_unfolded(self, node: Expression) -> bool:
        """Whether it is a path formula that an automaton can follow."""
        return is_path_formula(node) and not has_time_bound(node, self._discrete)

    def _condition(self, node: Expression) -> Enclosure:
        """A path formula that no automaton follows counts only where it almost surely holds, or almost surely fails."""
        if not is_path_formula(node):
            return self._truth(node)
        # An exact moment ahead is almost never hit from one given time, and yet from some time of each stay.
        if any(isinstance(part, Temporal) and part.bound and part.bound.low for part in node.walk()):
            return Enclosure(np.zeros(self._graph.size, bool), np.ones(self._graph.size, bool))
        chances = self.chances(node, True, False)
        return Enclosure(chances.low == 1, chances.high > 0)

    def _until(self, until: Until, left: Mask, right: Mask, maximise: bool, precise: bool) -> Enclosure:
        graph, (opens, length, steps) = self._graph, window(until.bound, self._discrete)
        paces, won, moving = None if steps else self._paces, right != until.negated, left & ~right
        stopped = np.full(graph.size, until.negated)
        if length < 0:
            return Enclosure(*[graph.numbers(stopped)] * 2)
        if length < math.inf:
            end = Enclosure(*[graph.numbers(won)] * 2)
            found = after(graph, moving, end, won, Duration(length, paces), maximise, precise)
        else:
            found = in_the_end(graph, moving, won, maximise, precise, until.negated)
        return found if opens is None else after(graph, left, found, stopped, Duration(opens, paces), maximise, precise)

    def _obligation(self, node: Expression, negated: bool, conditions: dict[tuple[Expression, bool], int]) -> Residue:
        """`conditions` gets a number for each state formula, and another for its negation."""
        if isinstance(node, Constant):
            return FULFILLED if node.value != negated else VIOLATED
        if isinstance(node, Temporal) and node.operator == "X" and node.bound:
            raise Unsolvable("a bound on 'X' is supported only by simulation")
        if not self._is_unfolded(node):
            return alone(conditions.setdefault((node, negated), len(conditions)))
        if isinstance(node, Operation):
            parts = [self._obligation(each, negated != (node.operator == "not"), conditions) for each in node.operands]
            return self._rules.both(parts) if (node.operator == "and") != negated else self._rules.either(parts)
        if not (until := as_until(node)):
            return alone(Modality(False, FULFILLED, self._obligation(node.children[0], negated, conditions), 1, 1))
        releases, (opens, length, _) = negated != until.negated, window(until.bound, self._discrete)
        left, right = (self._obligation(each, releases, conditions) for each in until[:2])
        if length < 0:
            return FULFILLED if releases else VIOLATED
        inner = alone(Modality(releases, left, right, 0, length, length == math.inf and not releases))
        return alone(Modality(releases, left, inner, int(opens), opens)) if opens else inner


def _both_ways(sides: list[Enclosure], chances: Callable[[list[Mask]], Enclosure]) -> Enclosure:
    """Each of `sides` has the set that gives the least chance, and the one that gives the greatest."""
    found = chances([each.low for each in sides])
    if all(np.array_equal(*each) for each in sides):
        return found
    return Enclosure(found.low, chances([each.high for each in sides]).high)
