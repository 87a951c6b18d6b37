"""Answers `P` and `R` on a chain by listing its states. No answer here has a chance of error."""

import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from pta.model import Model
from pta.model.expressions import FALSE, Expression
from pta.model.operations import operation
from pta.model.properties import Formula, Probability, Reward, Temporal
from pta.runtime.console import Progress
from pta.runtime.limits import Budget, Limits, OverBudget
from smc.monitors.expectation import Expectation
from smc.monitors.until import as_simple_until
from smc.solving.conditions import as_condition, as_variables, replaced
from smc.solving.paths import PathChecker, atoms_of, number, window
from smc.solving.process import Duration, Process
from smc.solving.totals import as_total
from smc.statistics.samples import Decision, Estimate, Tally
from smc.statistics.thresholds import verdict_of
from smc.steady.equations import MeanBounds
from smc.steady.rates import ZERO, earning_rate
from smc.steady.states import Explorer, StateGraph

_ROOMS = (1 << 12, 1 << 15, 1 << 18, 1 << 21)
_MOST_WORK = 3e9  # entries of a matrix that are multiplied, some five seconds


def _horizon(node: Expression, discrete: bool) -> float:
    """How many steps of a run decide it."""
    deepest = max((_horizon(child, discrete) for child in node.children), default=0)
    if not isinstance(node, Temporal):
        return deepest
    opens, length, steps = window(node.bound, discrete)
    return deepest + (1 if node.operator == "X" else (opens or 0) + max(length, 0) if steps else math.inf)


def _is_plain(node: Expression) -> bool:
    return not any(isinstance(part, Formula) for part in node.walk())


def _extent_of(graph: StateGraph) -> str:
    states = f"{graph.known} state{'s' * (graph.known != 1)}"
    return states if graph.is_whole else f"the first {states}"


class ChainSolver:
    """An `mdp` is solved under the uniform scheduler. An `effort` below 1 allows fewer states and less work."""

    def __init__(self, model: Model, limits: Limits, progress: Progress, effort: float = 1.0) -> None:
        self._model, self._limits, self._progress = model, limits, progress
        self._discrete, self._rooms = (
            model.kind != "ctmc",
            [room for room in _ROOMS if room <= max(_ROOMS[0], effort * _ROOMS[-1])],
        )
        self._work = effort * _MOST_WORK

    def _graphs(self, values: list[Expression], halts: Expression, depth: float) -> Iterator[StateGraph]:
        """Ever larger parts of the chain, up to all of it."""
        explorer = Explorer(self._model, *values, halts=halts)
        for room in self._rooms:
            self._progress(0.0, f"exploring up to {room} states")
            yield (graph := explorer.search(room, self._limits, depth))
            if graph.is_whole:
                return

    def _budget(self) -> Budget:
        return Budget(self._work, self._limits)

    def probabilities(self, query: Probability) -> Iterator[Estimate | Decision]:
        """Ever better answers. A part of the chain bounds a probability too, as runs that leave it count both ways."""
        path, threshold = query.path, query.threshold
        halts: Expression = FALSE
        atoms, until = list(dict.fromkeys(atoms_of(path))), as_simple_until(path)
        if until and all(map(_is_plain, until[:2])):
            atoms = list(dict.fromkeys(until[:2]))
            at_once = window(until.bound, self._discrete)[0] is None
            halts = operation("or", [until.right if at_once else FALSE, operation("not", [until.left])])
        precise = threshold is None or threshold.value not in (0, 1)
        with suppress(OverBudget):
            for graph in self._graphs(atoms, halts, _horizon(path, self._discrete)):
                chances = PathChecker(graph, atoms, self._discrete, self._budget()).chances(path, precise, True)
                method = f"{'numerical solution' if precise else 'graph analysis'} of {_extent_of(graph)}"
                low, high = chances.interval()
                if threshold is None:
                    yield Estimate((low + high) / 2, (low, high), method, Tally())
                    continue
                holds, fails = (bool(each[0]) for each in chances.meet(threshold))
                yield Decision(holds if holds or fails else None, method, Tally(), bounds=(low, high))

    def mean(self, query: Reward | Expectation) -> Estimate | Decision | None:
        """None if the chain is too large, or the query is not of a form that can be solved."""
        found = self._reward(query) if isinstance(query, Reward) else self._expectation(query)
        if found is None:
            return None
        (low, high), method = found[0], f"numerical solution of {_extent_of(found[1])}"
        if query.threshold:
            return Decision(verdict_of((low, high), query.threshold), method, Tally(), bounds=(low, high))
        return Estimate((low + high) / 2, (low, high), method, Tally())

    def _reward(self, query: Reward) -> tuple[MeanBounds, StateGraph] | None:
        argument, items = query.argument, self._model.rewards[query.structure].items
        assert argument is not None
        earning = earning_rate(self._model, [each for each in items if query.operator != "I" or not each.on_step])
        if query.operator == "F":
            return self._until_goal(earning, self.without_nested(argument, only_ends=False))
        return self._at_time(earning, number(argument), query.operator == "C")

    def _expectation(self, query: Expectation) -> tuple[MeanBounds, StateGraph] | None:
        if not (total := as_total(query)):
            return None
        goal, amount, each_step = total
        found = self._until_goal(amount, goal, each_step)
        return found if found and found[0][0] < math.inf else None  # A run that misses the goal has no value.

    def _until_goal(
        self, earning: Expression, goal: Expression, each_step: bool = False
    ) -> tuple[MeanBounds, StateGraph] | None:
        if not _is_plain(goal):
            return None
        for graph in self._graphs([goal, operation("if", [goal, ZERO, earning])], goal, math.inf):
            ends = (graph.values[0] > 0) | (np.arange(graph.size) >= graph.known)
            process = Process(graph.rates, ~ends, self._budget())
            if not process.surely_reaching(ends)[0]:  # As in PRISM, a goal that may be missed costs infinitely much.
                return (math.inf, math.inf), graph
            if graph.is_whole:
                rates = graph.values[1] * (graph.rates.sum(axis=1) if each_step else 1.0)
                return (0.0, 0.0) if ends[0] else process.total(rates), graph
        return None

    def _at_time(self, earning: Expression, time: float, summed: bool) -> tuple[MeanBounds, StateGraph] | None:
        if time < 0 or (self._discrete and time % 1):
            return None
        *_, graph = self._graphs([earning], FALSE, time if self._discrete else math.inf)
        if not graph.is_whole:
            return None
        process, low, high = Process(graph.rates, np.ones(graph.size, bool), self._budget()), 0.0, 0.0
        with suppress(OverBudget):
            for sign in (1, -1):
                if (part := np.maximum(sign * graph.values[0], 0.0)).any():
                    ends = [sign * float(end[0]) for end in process.mean(part, Duration(time, self._discrete), summed)]
                    low, high = low + min(ends), high + max(ends)
            return (low, high), graph
        return None

    def without_nested(self, node: Expression, only_ends: bool = True) -> Expression:
        """With a condition on the variables for each `P`, where the chain shows in which states that holds.

        With `only_ends`, for those alone that compare with 0 or 1. Runs can test the others.
        """

        def condition(part: Expression) -> Expression | None:
            if not isinstance(part, Probability) or not part.threshold:
                return None
            if only_ends and part.threshold.value not in (0, 1):
                return None
            atoms, variables = list(dict.fromkeys(atoms_of(part))), as_variables(self._model.variables)
            *_, graph = self._graphs([*atoms, *variables], FALSE, math.inf)
            with suppress(OverBudget):
                holds, fails = PathChecker(graph, atoms, self._discrete, self._budget()).chances(part)
                if (holds + fails == 1).all():
                    return as_condition(graph.values[len(atoms) :], holds == 1, variables)
            return None

        return replaced(node, condition)
