"""Writes a set of states as a condition on the variables, which a simulation can then evaluate."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from pta.model import Declaration
from pta.model.expressions import Expression, Variable, constant
from pta.model.operations import operation
from pta.runtime.limits import Budget, OverBudget
from smc.solving.graphs import Mask
from smc.steady.states import Indices

_MOST_COMPARISONS, _MOST_DEPTH = 2000, 60
_Node = TypeVar("_Node")


def as_variables(declarations: Sequence[Declaration]) -> list[Expression]:
    return [Variable(index, each.type) for index, each in enumerate(declarations)]


def as_condition(table: Indices, members: Mask, variables: Sequence[Expression]) -> Expression:
    """A decision tree. `table` has a row for each variable and a column for each state. It may raise `OverBudget`."""
    budget = Budget(_MOST_COMPARISONS)

    def tree(states: Any, depth: int) -> Expression:
        inside = members[states]
        if inside.all() or not inside.any():
            return constant(bool(inside[0]))
        budget.spend(1)
        cuts = [(*cut, index) for index, row in enumerate(table) if (cut := _best_cut(row[states], inside))]
        if not cuts or depth > _MOST_DEPTH:
            raise OverBudget
        _, least, index = min(cuts)
        variable, above = variables[index], table[index][states] >= least
        test = variable if variable.type == "bool" else operation(">=", [variable, constant(least)])
        return operation("if", [test, tree(states[above], depth + 1), tree(states[~above], depth + 1)])

    return tree(np.arange(len(members)), 0)


def _best_cut(values: Indices, inside: Mask) -> tuple[float, int] | None:
    """The least Gini impurity of a cut, and the first value above that cut."""
    distinct, places = np.unique(values, return_inverse=True)
    if len(distinct) < 2 or np.abs(distinct).max() >= 2**53:
        return None
    sizes, counts = np.cumsum(np.bincount(places)), np.cumsum(np.bincount(places, inside))
    sides = (sizes[:-1], counts[:-1]), (sizes[-1] - sizes[:-1], counts[-1] - counts[:-1])
    impurity = sum(count * (size - count) / size for size, count in sides)
    return float(np.min(impurity)), int(distinct[np.argmin(impurity) + 1])


def replaced(node: _Node, replacement: Callable[[Expression], Expression | None]) -> _Node:
    """A formula, or any part of one, with the outermost expressions replaced for which there is a replacement."""
    new: Any = replacement(node) if isinstance(node, Expression) else None
    if new is None and isinstance(node, tuple) and type(node) is tuple:
        new = tuple(replaced(each, replacement) for each in node)
    elif new is None and dataclasses.is_dataclass(node) and not isinstance(node, type):
        fields = (field.name for field in dataclasses.fields(node) if field.init and field.compare)
        new = dataclasses.replace(node, **{name: replaced(getattr(node, name), replacement) for name in fields})
    return node if new is None else new
