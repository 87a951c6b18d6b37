"""An explicit decision process, and what its graph alone decides. A chain is one with a single choice in each state."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph

from pta.elimination import words
from pta.runtime.limits import Budget
from smc.steady.equations import SparseMatrix
from smc.steady.states import Indices

Mask = NDArray[np.bool_]  # a set of states, or of choices
Numbers = NDArray[Any]  # doubles, or rationals as objects

EPSILON = float(np.finfo(float).eps)
_CALL_COST = 4000  # of one pass over the transitions, in transitions
RATIONAL_COST = 300  # of one operation on short rationals, likewise


class Enclosure(NamedTuple):
    """In each state, a value lies between the two. For a condition: where it surely holds, and where it may."""

    low: Numbers
    high: Numbers

    def negated(self) -> "Enclosure":
        return Enclosure(~self.high, ~self.low)

    def complement(self) -> "Enclosure":
        """One minus these probabilities. 0 and 1 stay exact."""
        low, high = 1 - self.high, 1 - self.low
        if low.dtype == object:
            return Enclosure(low, high)
        return Enclosure(np.where(self.high > 0, np.nextafter(low, 0), 1.0), np.where(high, np.nextafter(high, 1), 0.0))


def spans(ends: Indices, rows: Indices) -> Indices:
    """The positions from `ends[row]` up to `ends[row + 1]`, for one row after the other."""
    lengths = ends[rows + 1] - ends[rows]
    shifts: Indices = np.repeat(ends[rows] - np.cumsum(lengths) + lengths, lengths)
    return np.arange(len(shifts)) + shifts


def ends_of(lengths: Indices) -> Indices:
    return np.concatenate([[0], np.cumsum(lengths)])


class DecisionGraph:
    """Choices are sorted by their `owners`, and their transitions lie between two `ends`.

    Every state has a choice, and the `weights` of each choice are positive and sum to 1. Work is charged to `budget`.
    """

    def __init__(self, owners: Indices, ends: Indices, targets: Indices, weights: Numbers, budget: Budget) -> None:
        self.owners, self.ends, self.targets, self.weights, self.budget = owners, ends, targets, weights, budget
        self.size = int(owners[-1]) + 1
        self.is_chain, self.is_exact = self.size == len(owners), weights.dtype == object
        self.first_choices = ends_of(np.bincount(owners))
        self.degrees = np.diff(ends)
        # How far rounding may move a mean, as a share of it. The weights are products and quotients themselves.
        self.rounding = 0.0 if self.is_exact else 4 * (int(self.degrees.max()) + 8) * EPSILON

    def freed(self) -> "DecisionGraph":
        """With each transition as a choice of its own, so that a scheduler is a path."""
        count = len(self.targets)
        ones = np.ones(count, self.weights.dtype)
        return DecisionGraph(
            np.repeat(self.owners, self.degrees), np.arange(count + 1), self.targets, ones, self.budget
        )

    def numbers(self, truths: Mask) -> Numbers:
        return truths.astype(int).astype(self.weights.dtype)

    @functools.cached_property
    def matrix(self) -> SparseMatrix:
        """A row for each choice. With rational weights, it only shows the transitions."""
        entries = np.ones(len(self.targets)) if self.is_exact else self.weights
        return sparse.csr_array((entries, self.targets, self.ends), shape=(len(self.owners), self.size))

    @functools.cached_property
    def _entering(self) -> SparseMatrix:
        """For each state, the choices that lead to it, each once for each such transition."""
        return self.matrix.tocsc()

    def means(self, values: Numbers) -> Numbers:
        """For each choice, the mean of its successors' values."""
        if not self.is_exact:
            self.budget.spend(len(self.targets) + 2 * self.size + _CALL_COST)
            return self.matrix @ values  # type: ignore[no-any-return]
        self.budget.spend(len(self.targets) * RATIONAL_COST * max(map(words, values)) + _CALL_COST)
        return np.add.reduceat(self.weights * values[self.targets], self.ends[:-1])

    def best(self, offers: Numbers, maximise: bool) -> Numbers:
        """For each state, the least or the greatest of the values that its choices offer."""
        return (
            offers
            if self.is_chain
            else (np.maximum if maximise else np.minimum).reduceat(offers, self.first_choices[:-1])
        )

    def staying_in(self, states: Mask) -> Mask:
        """The choices that lead nowhere else."""
        self.budget.spend(len(self.targets) + _CALL_COST)
        return self.matrix @ (~states).astype(float) == 0  # type: ignore[no-any-return]

    def distances(self, goal: Mask, choices: Mask) -> Indices:
        """For each state, its turn in a search backwards from the goal along these choices; `size` if it has none."""
        back, size = self._entering, self.size
        self.budget.spend(10 * len(self.targets) + 20 * _CALL_COST)
        sources = np.where(choices, self.owners, size).astype(np.int32)[back.indices]
        sources = np.concatenate([sources, np.flatnonzero(goal).astype(np.int32)])
        ends = np.concatenate([back.indptr, [len(sources)]]).astype(np.int32)
        graph = sparse.csr_array((np.ones(len(sources)), sources, ends), shape=(size + 1, size + 1))
        order, turns = csgraph.breadth_first_order(graph, size, return_predecessors=False)[1:], np.full(size, size)
        turns[order] = np.arange(len(order))
        return turns

    def reaching(self, goal: Mask, choices: Mask) -> Mask:
        """The states from which a path of these choices leads to the goal."""
        return self.distances(goal, choices) < self.size

    def forced(self, goal: Mask, choices: Mask) -> Mask:
        """The states from which the goal may be reached, whichever of these choices a scheduler takes."""
        left = np.bincount(self.owners[choices], minlength=self.size)
        if left.max() <= 1:
            return self.reaching(goal, choices)
        found, unspent, back, fresh = goal.copy(), choices.copy(), self._entering, np.flatnonzero(goal)
        while len(fresh):
            entering = back.indices[spans(back.indptr, fresh)]
            self.budget.spend(10 * len(entering) + 5 * _CALL_COST)
            entering = np.unique(entering[unspent[entering]])
            unspent[entering] = False
            owners, counts = np.unique(self.owners[entering], return_counts=True)
            left[owners] -= counts
            fresh = owners[(left[owners] == 0) & ~found[owners]]
            found[fresh] = True
        return found

    def possibly(self, goal: Mask, choices: Mask, maximise: bool) -> Mask:
        """Where the greatest, or the least, probability of reaching the goal is positive."""
        return self.reaching(goal, choices) if maximise else self.forced(goal, choices)

    def surely(self, goal: Mask, choices: Mask, maximise: bool) -> Mask:
        """Where that probability is 1."""
        choices = choices & ~goal[self.owners]
        lost = ~self.possibly(goal, choices, maximise)
        if self.is_chain or not maximise:
            return ~self.reaching(lost, choices)
        while True:
            lost = self.forced(lost, choices)
            choices = choices & self.staying_in(~lost)
            if np.array_equal(winning := self.reaching(goal, choices), ~lost):
                return winning
            lost = ~winning

    def end_components(self, choices: Mask) -> tuple[Indices, Mask]:
        """The greatest sets in which a scheduler can stay for ever with these choices, and go everywhere.

        Returns a label for each state, which only those of one component share, and the choices that stay inside.
        """
        sources = np.repeat(self.owners, self.degrees)
        while True:
            ended = self.forced(~self.best(choices, True), choices)
            choices = choices & self.staying_in(~ended)
            kept = np.repeat(choices, self.degrees)
            arcs = np.ones(kept.sum()), (sources[kept], self.targets[kept])
            labels = csgraph.connected_components(sparse.csr_array(arcs, (self.size,) * 2), connection="strong")[1]
            inside = choices & np.logical_and.reduceat(labels[sources] == labels[self.targets], self.ends[:-1])
            if np.array_equal(inside, choices):
                return labels, inside
            choices = inside
