"""The value of a state formula in every listed state: `P`, `S`, `R`, `A`, `E`, filters, and arithmetic on them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pta.errors import InputError
from pta.model import Model
from pta.model.expressions import FALSE, Constant, Expression, Operation, Value
from pta.model.operations import operation
from pta.model.properties import (
    Filter,
    Probability,
    Quantified,
    Reward,
    Steady,
    is_path_formula,
    is_state_formula,
    maximises,
)
from smc.dynamics.commands import groups_of
from smc.solving import means
from smc.solving.arithmetic import applied, compared, stored
from smc.solving.filters import filtered
from smc.solving.graphs import EPSILON, Enclosure, Mask, Numbers
from smc.solving.paths import PathChecker, Unsolvable, has_time_bound, number
from smc.solving.reachability import Duration, means_after
from smc.solving.spaces import StateSpace
from smc.solving.totals import Earned
from smc.steady.rates import ZERO, earning_rate


def _earnings(model: Model, query: Reward, has_choices: bool) -> dict[int | None, Expression]:
    """Under None, what a state earns in a unit of time. Under a group's number, what its choice earns besides."""
    items = [each for each in model.rewards[query.structure].items if query.operator != "I" or not each.on_step]
    of_states = [each for each in items if not (has_choices and each.on_step)]
    earnings: dict[int | None, Expression] = {None: earning_rate(model, of_states)}
    for group in groups_of(model) if has_choices else ():
        if own := [replace(each, on_step=False) for each in items if each.on_step and each.action == group.action]:
            enabled = operation("and", (operation("or", (edge.guard for edge in party)) for party in group.parties))
            earnings[group.number] = operation("if", [enabled, earning_rate(model, own), ZERO])
    goal = query.argument if query.operator == "F" and query.argument and is_state_formula(query.argument) else FALSE
    return {key: operation("if", [goal, ZERO, each]) for key, each in earnings.items()}


def columns_of(node: Expression, model: Model, has_choices: bool) -> Iterator[Expression]:
    """The expressions that must be evaluated in each state."""
    if is_state_formula(node):
        yield from [] if isinstance(node, Constant) else [node]
        return
    earnings = _earnings(model, node, has_choices).values() if isinstance(node, Reward) else ()
    for part in (*node.children, *earnings):
        yield from columns_of(part, model, has_choices)


class StateChecker:
    def __init__(self, space: StateSpace) -> None:
        self._space, self._graph, self._model = space, space.graph, space.model
        self._everywhere = np.ones(space.graph.size, bool)
        self._paths = PathChecker(space.graph, space.paces, self.values)
        self._remembered: dict[Expression, Enclosure] = {}

    def values(self, node: Expression, wanted: Mask | None = None) -> Enclosure:
        """Arithmetic is done only in the states that are `wanted`."""
        wanted = self._everywhere if wanted is None else wanted
        if isinstance(node, Constant):
            return self._constant(node.value)
        if node in self._space.values:
            return self._atom(node)
        if isinstance(node, Operation):
            return applied(node, [self.values(each, wanted) for each in node.operands], wanted, self._graph.is_exact)
        if isinstance(node, Probability | Steady | Reward) and node.threshold:
            return compared(node.threshold.relation, self.quantity(node), self._constant(node.threshold.value))
        return self.quantity(node)

    def quantity(self, node: Expression) -> Enclosure:
        """What a threshold is compared with. For a threshold of 0 or 1, it may tell only which probabilities are."""
        if node not in self._remembered:
            self._remembered[node] = self._quantity(node)
        return self._remembered[node]

    def _constant(self, value: Value) -> Enclosure:
        ends = (value, value) if isinstance(value, bool) else stored((value, value), self._graph.is_exact)
        kind = bool if isinstance(value, bool) else self._graph.weights.dtype
        return Enclosure(*(np.full(self._graph.size, end, kind) for end in ends))

    def _unknown(self, node: Expression) -> Enclosure:
        if node.type == "bool" and getattr(node, "threshold", None) is None:
            return Enclosure(~self._everywhere, self._everywhere)
        return Enclosure(*(np.full(self._graph.size, end, self._graph.weights.dtype) for end in (-np.inf, np.inf)))

    def _atom(self, node: Expression) -> Enclosure:
        values, known = self._space.values[node], self._space.known
        if node.type == "bool":
            return Enclosure((values != 0) & known, (values != 0) | ~known)
        error = (
            0
            if self._graph.is_exact
            else 8 * EPSILON * np.abs(values) * ((node.type == "real") | (abs(values) > 2**53))
        )
        return Enclosure(np.where(known, values - error, -np.inf), np.where(known, values + error, np.inf))

    def _quantity(self, node: Expression) -> Enclosure:
        space = self._space
        if isinstance(node, Probability | Reward) and space.has_choices and not (node.optimum or node.threshold):
            letter = "P" if isinstance(node, Probability) else "R"
            hint = f"ask for {letter}min or {letter}max, or name one with --scheduler uniform or --scheduler 7"
            raise InputError("in an mdp, the answer depends on the scheduler", hint=hint)
        precise = not (isinstance(node, Probability | Steady) and node.threshold and node.threshold.value in (0, 1))
        match node:
            case Probability(path):
                return self._paths.chances(path, maximises(node) or not space.has_choices, precise)
            case Quantified(quantifier, path):
                if any(has_time_bound(part, space.paces is None) for part in _path_parts(path)):
                    raise Unsolvable(f"on a ctmc, '{quantifier}' takes no bound on time", hint="ask for P>0 or P>=1")
                paths = PathChecker(self._graph.freed(), None, self.values)
                chances = paths.chances(path, quantifier == "E", False)
                return Enclosure(chances.low == 1, chances.high == 1)
            case Steady() | Reward(operator="S") if space.has_choices:
                raise Unsolvable("a steady state is supported only on a dtmc or a ctmc")
            case Reward(operator="F", argument=Expression() as goal) | Earned(goal) if not space.listed.is_whole:
                # Even a part of the states may show that the goal can be missed.
                helpful = isinstance(node, Reward) and not maximises(node)
                finite = self._graph.surely(self.values(goal).high | ~space.known, self._graph.owners >= 0, helpful)
                return self._unknown(node)._replace(low=np.where(finite, -np.inf, np.inf))
            case Steady() | Reward() | Filter() if not space.listed.is_whole:
                return self._unknown(node)
            case Steady(condition):
                truth = self.values(condition)
                low = self._long_run(self._graph.numbers(truth.low), precise)
                high = low if np.array_equal(*truth) else self._long_run(self._graph.numbers(truth.high), precise)
                return Enclosure(np.maximum(low.low, 0), np.minimum(high.high, 1))
            case Reward():
                return self._reward(node)
            case Earned(goal, amount, each_step):
                return self._until_goal(goal, self._amounts(amount) / (1 if each_step else self._paces()), True)
            case Filter(name, operand, states):
                if name in ("print", "printall"):
                    return self.values(operand)
                chosen = self.values(states)
                return filtered(node, self.values(operand, chosen.high), chosen, space) or self._unknown(node)
        raise Unsolvable(f"this property is for timed models, and not for {self._model.kind_words}")

    def _paces(self) -> Numbers:
        return self._constant(1).low if self._space.paces is None else self._space.paces

    def _long_run(self, values: Numbers, precise: bool = True) -> Enclosure:
        return means.in_the_long_run(self._graph, values, self._paces(), precise)

    def _amounts(self, node: Expression) -> Numbers:
        return self._constant(node.value).low if isinstance(node, Constant) else self._space.values[node]

    def _reward(self, query: Reward) -> Enclosure:
        space, graph, maximise = self._space, self._graph, maximises(query) or not self._space.has_choices
        earnings = _earnings(self._model, query, space.has_choices)
        rates = self._amounts(earnings.pop(None))
        gains = rates[graph.owners]
        for group, earning in earnings.items():
            assert group is not None
            chosen = space.groups == group + 1
            gains[chosen] += self._amounts(earning)[graph.owners[chosen]]
        if space.has_choices and (gains < 0).any():
            raise Unsolvable("in an mdp, a reward cannot be negative")
        if query.operator == "S":
            return self._long_run(rates)
        if query.argument is None:
            return means.in_all(graph, gains / self._paces()[graph.owners], maximise)
        if query.operator == "F":
            return self._until_goal(query.argument, gains / self._paces()[graph.owners], maximise)
        span, zeros = Duration(number(query.argument), space.paces), self._constant(0).low
        if span.length < 0 or (space.paces is None and span.length % 1):
            raise Unsolvable("a reward's bound must be a whole number of steps")
        if query.operator == "I":
            return means.signed(lambda end: means_after(graph, self._everywhere, end, end, span, maximise), rates)
        return means.signed(
            lambda part: means_after(graph, self._everywhere, zeros, zeros, span, maximise, part), gains
        )

    def _until_goal(self, goal: Expression, gains: Numbers, maximise: bool) -> Enclosure:
        sure, possible = self.values(goal)
        late = means.until_goal(self._graph, sure, gains, maximise)
        if np.array_equal(sure, possible):
            return late
        if (gains < 0).any():
            return self._unknown(ZERO)
        return Enclosure(means.until_goal(self._graph, possible, gains, maximise).low, late.high)


def _path_parts(node: Expression) -> Iterator[Expression]:
    """The operators of a path formula, without those inside its state formulas."""
    if is_path_formula(node):
        yield node
        for child in node.children:
            yield from _path_parts(child)
