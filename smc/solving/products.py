"""The greatest probability of any formula of linear temporal logic, from products with automata.

A first automaton follows what is left of the formula. A run of the product has won once it can guess which operators
hold for good from there on, and bear that out with probability 1 in a second product. The guesses are those of the
master theorem of Esparza, Kretinsky and Sickert.
"""

import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from pta.runtime.limits import OverBudget
from smc.solving.graphs import DecisionGraph, Enclosure, Mask, ends_of
from smc.solving.progression import (
    FULFILLED,
    VIOLATED,
    Modality,
    Progression,
    Residue,
    alone,
    always,
    eventually,
    unbounded_in,
)
from smc.solving.reachability import in_the_end
from smc.steady.states import Indices

_MOST_TRANSITIONS, _MOST_RESIDUES, _MOST_GUESSED = 3e7, 50_000, 12
_Watching = TypeVar("_Watching", bound=Hashable)
_Check = tuple[Residue, int, Residue]  # what must stay true; which goal is awaited, or -1 after the last; its rest


def _subsets(items: Iterable[Modality]) -> Iterator[tuple[Modality, ...]]:
    if len(distinct := set(items)) > _MOST_GUESSED:
        raise OverBudget
    return itertools.chain.from_iterable(itertools.combinations(distinct, size) for size in range(len(distinct) + 1))


def _within(outer: Iterable[Modality], strong: bool) -> Iterator[Modality]:
    return (inner for each in outer for inner in unbounded_in(each.left, each.right) if inner.strong == strong)


class Products:
    """`conditions` says where each of the formula's conditions holds."""

    def __init__(self, graph: DecisionGraph, conditions: Sequence[Mask]) -> None:
        self._graph, self._rules = graph, Progression(graph.budget)
        self._letter_of: Indices = np.zeros(graph.size, int)
        firsts = np.zeros(1, int)
        for holds in conditions:
            _, firsts, self._letter_of = np.unique(2 * self._letter_of + holds, return_index=True, return_inverse=True)
        self._letters = [frozenset(n for n, holds in enumerate(conditions) if holds[state]) for state in firsts]

    def greatest(self, formula: Residue, precise: bool) -> Enclosure:
        size = self._graph.size
        residues, product = self._product([formula], self._rules.after)
        won = np.repeat([each == FULFILLED for each in residues], size).reshape(-1, size)
        if weak := [each for each in unbounded_in(formula) if not each.strong]:
            for recurring in _subsets(_within(weak, strong=True)):
                for lasting in _subsets(_within(recurring, strong=False)):
                    won |= self._borne_out(residues, recurring, lasting)
        chances = in_the_end(product, ~won.ravel(), won.ravel(), True, precise)
        return Enclosure(chances.low[:size], chances.high[:size])

    def _borne_out(self, residues: list[Residue], recurring: Sequence[Modality], lasting: Sequence[Modality]) -> Mask:
        """For each residue and state, whether a scheduler can almost surely fulfil the residue with this guess."""
        rules, size = self._rules, self._graph.size
        kept = rules.both(always(rules.assuming(alone(each), True, recurring)) for each in lasting)
        goals = [eventually(rules.assuming(alone(each), False, lasting)) for each in recurring]
        goals = goals or [FULFILLED]
        lost: _Check = VIOLATED, 0, VIOLATED

        def after(check: _Check, letter: frozenset[int]) -> _Check:
            safety, number, awaited = rules.after(check[0], letter), max(check[1], 0), rules.after(check[2], letter)
            if safety == VIOLATED:
                return lost
            if awaited != FULFILLED:
                return safety, number, awaited
            return (safety, number + 1, goals[number + 1]) if number + 1 < len(goals) else (safety, -1, goals[0])

        starts = [(rules.both([kept, rules.assuming(each, True, recurring)]), 0, goals[0]) for each in residues]
        checks, product = self._product(starts, after)
        labels, inside = product.end_components(np.ones(len(product.owners), bool))
        accepting = np.repeat([number < 0 for _, number, _ in checks], size) & product.best(inside, True)
        winning = product.surely(np.isin(labels, labels[accepting]), np.ones(len(product.owners), bool), True)
        numbers = {check: number for number, check in enumerate(checks)}
        return winning.reshape(-1, size)[[numbers[each] for each in starts]]

    def _product(
        self, starts: Sequence[_Watching], after: Callable[[_Watching, frozenset[int]], _Watching]
    ) -> tuple[list[_Watching], DecisionGraph]:
        """The automaton's states, and a copy of the graph for each, in which the graph's state is yet to be read."""
        graph, residues, table = self._graph, list(dict.fromkeys(starts)), []
        numbers = {residue: number for number, residue in enumerate(residues)}
        for residue in residues:
            following = [after(residue, letter) for letter in self._letters]
            for each in following:
                if numbers.setdefault(each, len(residues)) == len(residues):
                    residues.append(each)
            table.append([numbers[each] for each in following])
            if len(residues) > _MOST_RESIDUES or len(residues) * len(graph.targets) > _MOST_TRANSITIONS:
                raise OverBudget
        count, letters = len(residues), np.repeat(self._letter_of[graph.owners], graph.degrees)
        targets = (np.array(table, np.int32)[:, letters] * graph.size + graph.targets).ravel()
        owners = (np.arange(count)[:, None] * graph.size + graph.owners).ravel()
        ends, weights = ends_of(np.tile(graph.degrees, count)), np.tile(graph.weights, count)
        return residues, DecisionGraph(owners, ends, targets, weights, graph.budget)
