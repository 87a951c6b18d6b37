"""Rates of a chain, and the value that a steady-state query averages, as expressions over one state.

A `dtmc` is read as the `ctmc` whose rates are its probabilities. The two spend the same share of time in each state in
the long run, and the second is never periodic.
"""

from collections.abc import Callable, Iterable

from pta.model import ONE, Branch, Edge, Model, RewardItem
from pta.model.expressions import Assign, Expression, Variable, constant
from pta.model.operations import operation
from pta.model.properties import Reward, Steady
from smc.dynamics.commands import Group, groups_of

ZERO = constant(0)


def count_holding(guards: list[Expression]) -> Expression:
    return operation("+", [ZERO, *(operation("if", [guard, ONE, ZERO]) for guard in guards)])


def enabled_choices(model: Model, count: Callable[[list[Expression]], Expression] = count_holding) -> Expression:
    """The number of combinations of commands among which a `dtmc` chooses, or 1 in a deadlock."""
    groups = groups_of(model)
    alone = count([group.parties[0][0].guard for group in groups if group.action is None])
    together = [
        operation("*", [count([edge.guard for edge in party]) for party in group.parties])
        for group in groups
        if group.action is not None
    ]
    return operation("max", [ONE, operation("+", [alone, *together])])


def averaged_value(model: Model, query: Steady | Reward) -> Expression:
    """The function of a state whose stationary mean answers the query."""
    if isinstance(query, Steady):
        return operation("if", [query.condition, ONE, ZERO])
    return earning_rate(model, model.rewards[query.structure].items)


def earning_rate(model: Model, items: Iterable[RewardItem]) -> Expression:
    """A step's reward counts at the step's rate."""
    terms: list[Expression] = [ZERO]
    for item in items:
        value = item.value
        if item.on_step:
            groups = [group for group in groups_of(model) if group.action == item.action]
            if model.kind != "ctmc":
                rate = operation("/", [_total(groups, lambda _: ONE), enabled_choices(model)])
            else:
                rate = _total(groups, total_weight)
            value = operation("if", [is_positive(rate), operation("*", [value, rate]), ZERO])
        terms.append(operation("if", [item.guard, value, ZERO]))
    return operation("+", terms)


def is_positive(rate: Expression) -> Expression:
    return operation(">", [rate, ZERO])


def updates_of(branch: Branch) -> dict[int, Expression]:
    """The new value of each variable that the branch assigns."""
    return {
        target.index: value
        for statement in branch.updates
        if isinstance(statement, Assign)
        for target, value in zip(statement.targets, statement.values, strict=True)
        if isinstance(target, Variable)
    }


def total_weight(edge: Edge) -> Expression:
    return operation("+", [branch.weight for branch in edge.branches])


def _total(groups: list[Group], weight: Callable[[Edge], Expression]) -> Expression:
    """The sum, over the enabled combinations of commands, of the product of their weights."""

    def offered(party: list[Edge]) -> Expression:
        return operation("+", [operation("if", [edge.guard, weight(edge), ZERO]) for edge in party])

    return operation("+", [ZERO, *(operation("*", map(offered, group.parties)) for group in groups)])
