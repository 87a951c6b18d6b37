"""An explicit chain in which some states move and the others are absorbing: what may happen, and with what mean.

The numerical methods only add and multiply numbers of one sign. So their relative error is small, however small the
result is, and it is bounded here rather than estimated.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph

from pta.runtime.limits import Budget
from smc.steady.equations import MeanBounds, SparseMatrix, Vector, long_run_mean
from smc.steady.states import without_loops

StateSet = NDArray[np.bool_]

_ROUNDING = float(np.finfo(float).eps)
_CALL_COST = 4000  # the overhead of one product of a matrix and a vector, counted in matrix entries
_LOST_TAIL = 1e-60  # more than the Poisson weights that are left out, and than their sum weighted by number


class Duration(NamedTuple):
    length: float
    steps: bool  # or else time, in a ctmc


def indicator(states: StateSet) -> Vector:
    return states.astype(np.float64)


class Process:
    def __init__(self, rates: SparseMatrix, moving: StateSet, budget: Budget) -> None:
        self._rates = (sparse.diags_array(moving.astype(float)) @ rates).tocsr()
        self._rates.eliminate_zeros()
        self._moving, self._budget = moving, budget
        self._cost = self._rates.nnz + 2 * len(moving) + _CALL_COST

    def reaching(self, goal: StateSet) -> StateSet:
        """The states from which a path leads to `goal`."""
        size, back = len(goal), self._rates.T.tocsr()
        targets = np.concatenate([back.indices, np.flatnonzero(goal).astype(back.indices.dtype)])
        graph = sparse.csr_array(
            (np.ones(len(targets)), targets, np.append(back.indptr, len(targets))), shape=(size + 1, size + 1)
        )
        found = np.zeros(size + 1, bool)
        found[csgraph.breadth_first_order(graph, size, return_predecessors=False)] = True
        return found[:size]

    def surely_reaching(self, goal: StateSet) -> StateSet:
        """The states from which `goal`, whose states stay, is reached with probability 1."""
        return ~self.reaching(~self.reaching(goal))

    def possible(self, end: StateSet, staying: StateSet, span: Duration) -> StateSet:
        """The states from which a run may be in `end` after the span, or be absorbed in `staying` before that."""
        if not span.steps:
            now = np.where(self._moving, end, staying)
            return self.reaching(now) if span.length else now
        jumps = self._jumps()
        for _ in range(int(span.length)):
            self._budget.spend(self._cost)
            before, end = end, np.where(self._moving, jumps @ end.astype(float) > 0, staying)
            if np.array_equal(before, end):
                break
        return end

    def mean(self, values: Vector, span: Duration, summed: bool = False) -> tuple[Vector, Vector]:
        """Bounds on the mean of `values`, none negative, after the span; or on their sum or integral over it."""
        if span.steps:
            count, tail = int(span.length) + (not summed), 0.0
            self._budget.spend(count * self._cost)
            matrix, weights = self._jumps(), np.ones(count) if summed else 1.0 * (np.arange(count) == count - 1)
        else:  # uniformisation, at a rate that keeps the diagonal well away from zero
            rates = without_loops(self._rates)
            exits = rates.sum(axis=1)
            rate = 1.125 * float(exits.max()) or 1 / (span.length or 1.0)
            mean = rate * span.length
            count = math.ceil(mean + 18 * math.sqrt(mean) + 100)
            self._budget.spend(count * self._cost)
            matrix, weights = (rates / rate + sparse.diags_array(1 - exits / rate)).tocsr(), _poisson(mean, count)
            tail = _LOST_TAIL * float(values.max()) * (span.length if summed else 1.0)
            if summed:
                weights = np.cumsum(weights[::-1])[::-1][1:] / rate
        total = np.zeros(len(values))
        for number, weight in enumerate(weights.tolist()):
            if not number % 64:
                self._budget.limits.check()
            if weight:
                total += weight * values
            values = matrix @ values
        error = (count + 1) * 10 * (int(np.diff(matrix.indptr).max()) + 4) * _ROUNDING
        return total * (1 - error), total * (1 + error) + tail

    def chance_of_reaching(self, goal: StateSet) -> MeanBounds:
        """From state 0. The states of `goal` stay."""
        kept = self._reachable()
        return long_run_mean(without_loops(self._rates[kept][:, kept]), indicator(goal[kept]), self._budget.limits)

    def total(self, earning: Vector) -> MeanBounds:
        """The mean reward that a run from state 0 earns, at these rates, until it is absorbed, as it almost surely is.

        By renewal: let the run start again after each absorption. The total is then the long-run rate of earning,
        divided by the long-run rate of absorptions.
        """
        kept = self._reachable()
        ends = ~self._moving[kept]
        pace = float(self._rates.data.max())
        entries = np.full(ends.sum(), pace), (np.flatnonzero(ends), np.zeros(ends.sum(), int))
        looped = without_loops(self._rates[kept][:, kept]) + sparse.csr_array(entries, shape=(len(kept),) * 2)
        least, most = long_run_mean(looped, np.where(ends, 0.0, earning[kept]), self._budget.limits)
        seldom, often = long_run_mean(looped, np.where(ends, pace, 0.0), self._budget.limits)
        low, high = least / (often if least >= 0 else seldom), most / (seldom if most > 0 else often)
        return low - 4 * _ROUNDING * abs(low), high + 4 * _ROUNDING * abs(high)

    def _reachable(self) -> NDArray[np.int32]:
        return np.sort(csgraph.breadth_first_order(self._rates, 0, return_predecessors=False))

    def _jumps(self) -> SparseMatrix:
        """The probabilities of one step. A state that stays, or has no step, is its own successor."""
        sums = self._rates.sum(axis=1)
        return (
            sparse.diags_array(1 / (sums + (sums == 0))) @ self._rates + sparse.diags_array(1.0 * (sums == 0))
        ).tocsr()


def _poisson(mean: float, count: int) -> Vector:
    """The weights of a Poisson distribution. They are computed outwards from the mode, so that nothing overflows."""
    mode = int(mean)
    below, above = np.cumprod(np.arange(mode, 0, -1) / mean)[::-1], np.cumprod(mean / np.arange(mode + 1, count))
    weights: Vector = np.concatenate([below, [1.0], above])
    weights /= weights.sum()
    return weights
