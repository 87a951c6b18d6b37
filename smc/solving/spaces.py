"""The listed states of a model as a decision process, in doubles or in rationals."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from gmpy2 import mpq

from pta.errors import InputError
from pta.model import Edge, Model
from pta.model.evaluation import Environment, compile_expression
from pta.model.expressions import Expression
from pta.runtime.limits import Budget, OverBudget
from smc.dynamics.commands import groups_of
from smc.solving.graphs import RATIONAL_COST, DecisionGraph, Numbers, ends_of
from smc.steady.rates import updates_of
from smc.steady.states import GROUP_BITS, StateGraph

_EVALUATION_COST = 10 * RATIONAL_COST


class StateSpace:
    """`columns` are the expressions whose values `listed` holds. A state without a transition gets a self-loop."""

    def __init__(self, model: Model, listed: StateGraph, columns: Sequence[Expression], budget: Budget) -> None:
        self.model, self.listed, self.has_choices = model, listed, listed.choices is not None
        self.values = dict(zip(columns, listed.values, strict=True))
        self.known = np.arange(listed.size) < listed.known
        degrees = np.diff(listed.ends)
        stuck = np.flatnonzero(degrees == 0)
        places, one = listed.ends[stuck], mpq(1) if listed.weights.dtype == object else 1.0
        targets, weights = np.insert(listed.targets, places, stuck), np.insert(listed.weights, places, one)
        degrees = np.maximum(degrees, 1)
        owners, ends = np.arange(listed.size), ends_of(degrees)
        self.paces: Numbers | None = None  # in continuous time, the rate of each state's steps
        self.groups = np.zeros(listed.size, int)  # for each choice, 1 + the number of its group of commands
        if listed.choices is not None:
            sources, keys = np.repeat(owners, degrees), np.insert(listed.choices, places, 0)
            order = np.lexsort((keys, sources))
            keys, targets, weights = keys[order], targets[order], weights[order]
            firsts = np.flatnonzero(np.append(True, (keys[1:] != keys[:-1]) | (sources[1:] != sources[:-1])))
            owners, ends, self.groups = sources[firsts], np.append(firsts, len(keys)), keys[firsts] % (1 << GROUP_BITS)
        elif model.kind == "ctmc":
            self.paces = np.add.reduceat(weights, ends[:-1])
            weights = weights / np.repeat(self.paces, degrees)
        self.graph = DecisionGraph(owners, ends.astype(np.int32), targets, weights, budget)


def in_rationals(model: Model, listed: StateGraph, columns: Sequence[Expression], budget: Budget) -> StateGraph:
    """The same states with exact numbers. Raises `OverBudget`, also if exact guards lead elsewhere than doubles did."""
    groups, compiled = groups_of(model), dict[int, Any]()
    budget.spend(_EVALUATION_COST * (listed.size * (len(groups) + 3 * len(columns)) + 5 * len(listed.targets)))
    states = list(map(tuple, listed.valuations(np.arange(listed.size)).T.tolist()))
    numbers = {state: number for number, state in enumerate(states)}

    def value(node: Expression, state: Sequence[int]) -> Any:
        if id(node) not in compiled:
            compiled[id(node)] = compile_expression(node)
        action = listed.watched[state[-1] - 1] if state[-1] else None
        return compiled[id(node)](Environment([0] * len(model.automata), list(state), action=action))

    def outcomes(edge: Edge, state: Sequence[int]) -> Iterator[tuple[Any, dict[int, int]]]:
        weights = [mpq(value(branch.weight, state)) for branch in edge.branches]
        whole = 1 if model.kind == "ctmc" else sum(weights)
        for branch, weight in zip(edge.branches, weights, strict=True):
            if weight > 0:
                yield weight / whole, {index: int(value(new, state)) for index, new in updates_of(branch).items()}

    def transitions(state: tuple[int, ...]) -> list[tuple[int, Any, int]]:
        found, count = [], 0
        for group in groups:
            watched = listed.watched.index(group.action) + 1 if group.action in listed.watched else 0
            enabled = ([edge for edge in party if value(edge.guard, state)] for party in group.parties)
            for edges in itertools.product(*enabled):
                count += 1
                for parts in itertools.product(*(outcomes(edge, state) for edge in edges)):
                    written = {index: new for _, updates in parts for index, new in updates.items()}
                    target = *(written.get(index, old) for index, old in enumerate(state[:-1])), watched
                    key = (count << GROUP_BITS) + group.number + 1
                    found.append((numbers[target], math.prod(weight for weight, _ in parts), key))
        if model.kind == "ctmc":
            return found
        share = count if listed.choices is None else 1
        return [(target, weight / share, key) for target, weight, key in found] or [
            (numbers[*state[:-1], 0], mpq(1), 0)
        ]

    try:
        rows = [
            transitions(state) if degree else [] for state, degree in zip(states, np.diff(listed.ends), strict=True)
        ]
        values = np.array([[mpq(value(column, state)) for state in states] for column in columns], object)
    except (KeyError, InputError):
        raise OverBudget from None
    table = np.array([each for row in rows for each in row], object).reshape(-1, 3)
    choices = None if listed.choices is None else table[:, 2].astype(int)
    ends, targets = ends_of(np.array(list(map(len, rows)))), table[:, 0].astype(np.int32)
    return replace(listed, ends=ends, targets=targets, weights=table[:, 1], choices=choices, values=values)
