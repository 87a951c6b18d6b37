"""Answers a property of a chain or a decision process by listing its states. No answer here has a chance of error."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import numpy as np

from pta.errors import InputError
from pta.model import Model
from pta.model.expressions import FALSE, Expression
from pta.model.operations import operation
from pta.model.properties import Filter, Probability, Quantified, Reward, Steady, Temporal, is_state_formula
from pta.runtime.console import Progress
from pta.runtime.limits import Budget, Limits, OverBudget
from smc.monitors.expectation import Expectation
from smc.monitors.until import as_simple_until
from smc.solving.arithmetic import as_fraction, rounded
from smc.solving.conditions import as_condition, as_variables, replaced
from smc.solving.filters import remarks_on
from smc.solving.formulas import StateChecker, columns_of
from smc.solving.graphs import Enclosure
from smc.solving.paths import Unsolvable, number, window
from smc.solving.spaces import StateSpace, in_rationals
from smc.solving.totals import Earned, as_total
from smc.starts import initial_states, over_all
from smc.statistics.samples import Conclusion, Decision, Estimate, Tally
from smc.steady.states import Explorer, StateGraph

_ROOMS = (1 << 12, 1 << 15, 1 << 18, 1 << 21)
_MOST_WORK = 3e9  # entries of a matrix that are multiplied, some five seconds
_TRIAL_WORK = 2000  # for each transition of a part of the model, if a larger part can still be tried
_WORK_FOR_A_FRACTION = 5e7
_LONGEST_FRACTION = 10_000  # in bits. Python refuses to print far longer numbers.
_FAIR = 0.02  # Bounds that are further apart, as a share of the value, give no estimate.
_NARROW = 1e-6  # Bounds that are this near, as a share of the value, settle it.


def _horizon(node: Expression, discrete: bool) -> float:
    """How many steps of a run decide it."""
    deepest = max((_horizon(child, discrete) for child in node.children), default=0)
    if isinstance(node, Reward) and node.operator in ("C", "I") and node.argument and discrete:
        return max(number(node.argument), 0)
    if isinstance(node, Reward | Steady | Filter | Earned):
        return math.inf
    if not isinstance(node, Temporal):
        return deepest
    opens, length, steps = window(node.bound, discrete)
    if node.operator == "X":
        return deepest + 1
    return deepest + ((opens or 0) + max(length, 0) if steps else math.inf)


def _deciding(formula: Expression, discrete: bool) -> Expression:
    """The states whose successors do not matter."""
    goal = formula.goal if isinstance(formula, Earned) else FALSE
    if isinstance(formula, Reward) and formula.operator == "F" and formula.argument:
        goal = formula.argument
    if isinstance(formula, Probability) and (until := as_simple_until(formula.path)):
        at_once = window(until.bound, discrete).opens is None
        goal = operation("or", [until.right if at_once else FALSE, operation("not", [until.left])])
    return goal if is_state_formula(goal) else FALSE


def _is_settled(found: Conclusion) -> bool:
    if isinstance(found, Decision):
        return found.verdict is not None
    low, high = found.interval
    return low == high or high - low <= _NARROW * min(abs(low), abs(high)) < math.inf


class ChainSolver:
    """Without `has_choices`, an `mdp` is solved under the uniform scheduler. `effort` scales its budgets."""

    def __init__(
        self, model: Model, limits: Limits, progress: Progress, effort: float = 1.0, has_choices: bool = False
    ) -> None:
        self._model, self._limits, self._progress, self._has_choices = model, limits, progress, has_choices
        self._discrete, self._work, self._starts = model.kind != "ctmc", effort * _MOST_WORK, initial_states(model)
        rooms = [room for room in _ROOMS if room >= len(self._starts)]
        self._rooms = [room for room in rooms if room <= max(rooms[0], effort * _ROOMS[-1])]
        self.is_settled = False  # whether the last answer has a verdict, or narrow bounds
        self.obstacle: InputError | None = None  # if not, what kept the formula from being solved on the whole model

    def _graphs(self, formula: Expression, columns: Sequence[Expression]) -> Iterator[tuple[StateGraph, bool]]:
        """Ever larger parts of the model, up to all that the formula needs, each with whether it is the last."""
        halts, depth = _deciding(formula, self._discrete), _horizon(formula, self._discrete)
        explorer = Explorer(self._model, *columns, halts=halts, keeps_choices=self._has_choices)
        for room in self._rooms:
            self._progress(0.0, f"exploring up to {room} states")
            graph = explorer.search(room, self._limits, depth, self._starts)
            yield graph, graph.is_whole or room == self._rooms[-1]
            if graph.is_whole:
                return
        hint = "try smaller constants"
        self.obstacle = InputError(
            f"the model has over {room} states, or too many transitions, to be solved", hint=hint
        )

    def _columns(self, formula: Expression) -> list[Expression]:
        return list(dict.fromkeys(columns_of(formula, self._model, self._has_choices)))

    def answers(self, query: Expression, seeks_fraction: bool = False) -> Iterator[Conclusion]:
        """Ever better ones. A part of the model gives bounds too, as runs that leave it count both ways."""
        formula = as_total(query) if isinstance(query, Expectation) else query
        if formula is None:
            return
        columns, self.is_settled, self.obstacle = self._columns(formula), False, None
        try:
            for graph, is_last in self._graphs(formula, columns):
                self._progress(0.0, f"solving {graph.known} states")
                try:
                    work = self._work if is_last else min(self._work, _TRIAL_WORK * (len(graph.targets) + 50_000))
                    found, is_final = self._answer(formula, graph, columns, Budget(work, self._limits))
                except OverBudget:
                    if is_last:
                        raise
                    continue
                if isinstance(query, Expectation) and isinstance(found, Estimate) and found.interval[0] == math.inf:
                    return  # A run that misses the goal has no value.
                wants_more = not is_final or (seeks_fraction and isinstance(found, Estimate))
                if graph.is_whole and wants_more:
                    work = _WORK_FOR_A_FRACTION if is_final else min(self._work, _MOST_WORK)
                    with suppress(OverBudget):
                        budget = Budget(work, self._limits)
                        exact = in_rationals(self._model, graph, columns, budget)
                        found, is_final = self._answer(formula, exact, columns, budget)
                self.is_settled = is_final
                yield found
                if is_final:
                    return
        except OverBudget:
            self.obstacle = InputError("solving it would take too much work or memory")
        except Unsolvable as reason:
            self.obstacle = reason

    def _answer(
        self, formula: Expression, graph: StateGraph, columns: list[Expression], budget: Budget
    ) -> tuple[Conclusion, bool]:
        """The answer for all initial states together, and whether it is final."""
        space = StateSpace(self._model, graph, columns, budget)
        checker, count = StateChecker(space), len(self._starts)
        values = checker.values(formula, np.arange(graph.size) < count)
        threshold = getattr(formula, "threshold", None)
        is_qualitative = isinstance(formula, Probability | Steady) and threshold and threshold.value in (0, 1)
        kind = (
            "exact solution"
            if space.graph.is_exact
            else "graph analysis"
            if is_qualitative or isinstance(formula, Quantified)
            else "numerical solution"
        )
        states = f"{graph.known} state{'s' * (graph.known != 1)}"
        method = f"{kind} of {states if graph.is_whole else f'the first {states}'}"
        outcomes: list[Conclusion]
        if values.low.dtype == bool:
            known = checker.quantity(formula) if threshold and not is_qualitative else None
            verdicts = [
                bool(low) if low == high else None for low, high in zip(*(each[:count] for each in values), strict=True)
            ]
            outcomes = [
                Decision(verdict, method, Tally(), bounds=known and _interval(known, start))
                for start, verdict in enumerate(verdicts)
            ]
        else:
            outcomes = [_estimate(values, start, method) for start in range(count)]
            if space.graph.is_exact and any(_interval(values, n) == (-math.inf, math.inf) for n in range(count)):
                raise InputError("the value is undefined, as after a division by zero or of two infinite means")
        is_final, notes = all(map(_is_settled, outcomes)), remarks_on(formula, checker.values, space)
        if isinstance(formula, Filter) and formula.operator == "range" and isinstance(outcomes[0], Estimate):
            ends = (checker.values(replace(formula, operator=each)) for each in ("min", "max"))
            is_final = all(_is_settled(_estimate(end, 0, method)) for end in ends)
            return replace(outcomes[0], value=None, notes=notes), is_final
        if count == 1 or (isinstance(formula, Filter) and formula.is_one_value):
            return replace(outcomes[0], notes=notes), is_final
        outcome, _, remarks = over_all(self._model, self._starts, outcomes, False)
        return replace(outcome, notes=(*notes, *remarks)), is_final or getattr(outcome, "verdict", None) is False

    def without_nested(self, node: Expression) -> Expression:
        """With a condition on the variables for each `P` that compares with 0 or 1, where the chain shows one."""

        def condition(part: Expression) -> Expression | None:
            if not (isinstance(part, Probability) and part.threshold and part.threshold.value in (0, 1)):
                return None
            columns, variables = self._columns(part), as_variables(self._model.variables)
            *_, (graph, _) = self._graphs(Steady(part), columns)  # A steady state needs every state.
            with suppress(OverBudget, Unsolvable):
                holds = StateChecker(StateSpace(self._model, graph, columns, Budget(self._work, self._limits))).values(
                    part
                )
                if graph.is_whole and np.array_equal(*holds):
                    return as_condition(graph.valuations(np.arange(graph.size))[:-1], holds.low, variables)
            return None

        return replaced(node, condition)


def _interval(values: Enclosure, state: int) -> tuple[float, float]:
    return rounded(values.low[state], -1), rounded(values.high[state], 1)


def _estimate(values: Enclosure, state: int, method: str) -> Estimate:
    low, high = _interval(values, state)
    is_known = values.low.dtype == object and values.low[state] == values.high[state] and math.isfinite(low - high)
    exact: Fraction | None = as_fraction(values.low[state]) if is_known else None
    if exact is not None and max(abs(exact.numerator), exact.denominator).bit_length() > _LONGEST_FRACTION:
        exact = None
    is_fair = high - low <= _FAIR * max(abs(low), abs(high)) < math.inf
    middle = low if low == high else (low + high) / 2 if is_fair else None
    return Estimate(middle if exact is None else float(exact), (low, high), method, Tally(), exact=exact)
