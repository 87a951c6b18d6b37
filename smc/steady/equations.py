"""The long-run mean of a value on an explicit chain, between two rigorous bounds.

No solver is trusted. Let Q be the generator matrix, and f the value in each state. For any vector h, the mean of f
under the stationary distribution equals that of f + Qh, so it lies between the least and the greatest entry of f + Qh.
Solvers only propose an h that brings those two together.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph, linalg

from pta.runtime.limits import NO_LIMITS, Limits

Vector = NDArray[np.float64]
SparseMatrix = Any  # a scipy.sparse.csr_array of rates, with no diagonal and no stored zero
MeanBounds = tuple[float, float]

_PRECISION = 1e-9  # relative; refinement stops there
_POOR_PRECISION = 1e-6  # bounds that are still wider than this are worth the slow, accurate `_eliminate`
_ROUNDING = float(np.finfo(float).eps)
_MOST_DIRECT_BANDWIDTH = 1500
_MOST_ELIMINATED_STATES = 2000


def long_run_mean(rates: SparseMatrix, values: Vector, limits: Limits = NO_LIMITS) -> MeanBounds:
    """Bound the long-run mean from state 0, which reaches every state. The chain may be reducible."""
    count, component = csgraph.connected_components(rates, connection="strong")
    sources = np.repeat(component, np.diff(rates.indptr))
    closed = np.ones(count, bool)
    closed[sources[sources != component[rates.indices]]] = False
    lows, highs = np.full(count, np.inf), np.full(count, -np.inf)
    np.minimum.at(lows, component, values)
    np.maximum.at(highs, component, values)
    least, most = float(lows[closed].min()), float(highs[closed].max())
    if least == most:
        return least, most
    order = np.argsort(component, kind="stable")
    starts = np.searchsorted(component[order], np.arange(count + 1))
    for number in np.flatnonzero(closed & (lows < highs)):
        members = order[starts[number] : starts[number + 1]]
        within = rates[members][:, members] if count > 1 else rates
        lows[number], highs[number] = _irreducible_mean(within, values[members], limits)
    recurrent = closed[component]
    middles = ((lows + highs) / 2)[component[recurrent]]
    low, high = _absorbed_mean(rates, recurrent, middles, limits)
    margin = float((highs - lows)[closed].max()) / 2 + 4 * _ROUNDING * max(abs(least), abs(most))
    # Every recurrent state has some weight, so the mean is strictly inside their range.
    return max(low - margin, float(np.nextafter(least, most))), min(high + margin, float(np.nextafter(most, least)))


def _absorbed_mean(rates: SparseMatrix, recurrent: NDArray[np.bool_], values: Vector, limits: Limits) -> MeanBounds:
    """The mean of `values`, which has an entry for each recurrent state, at the first such state that a run meets.

    Each recurrent state is replaced by a random choice between two new states, which stand for the least and the
    greatest value, with odds that keep its mean. Both lead back to state 0. The new chain is irreducible, and its
    long-run shares of the two states are in proportion to the probabilities of reaching them.
    """
    least, most = float(values.min()), float(values.max())
    if least == most:
        return least, most
    rows = rates[~recurrent]
    jumps = sparse.diags_array(1 / rows.sum(axis=1)) @ rows
    lottery = sparse.csr_array(np.column_stack([most - values, values - least]) / (most - least))
    size = jumps.shape[0]
    back = sparse.csr_array(([1.0, 1.0], ([0, 1], [0, 0])), shape=(2, size))
    looped = sparse.block_array([[jumps[:, ~recurrent], jumps[:, recurrent] @ lottery], [back, None]], format="csr")
    bottom, top = (_irreducible_mean(looped, 1.0 * (np.arange(size + 2) == end), limits) for end in (size, size + 1))
    if not (top[1] > 0 and bottom[1] > 0):
        return least, most
    low, high = top[0] / (top[0] + bottom[1]), top[1] / (top[1] + bottom[0])
    return least + (most - least) * low, least + (most - least) * high


def _irreducible_mean(rates: SparseMatrix, values: Vector, limits: Limits) -> MeanBounds:
    low, high = float(values.min()), float(values.max())
    edges = rates.tocoo(copy=False)
    size, degree = len(values), np.diff(rates.indptr)
    level, slack = values, np.zeros(size)  # f + Qh for the corrections so far, and what rounding may have added
    with np.errstate(all="ignore"):
        for solve in _solvers(rates, limits):
            while True:
                limits.check()
                correction = solve(level - (level.min() + level.max()) / 2)
                flows = edges.data * (correction[edges.col] - correction[edges.row])
                better = level + np.bincount(edges.row, flows, size)
                wider = slack + (degree + 3) * _ROUNDING * (np.abs(level) + np.bincount(edges.row, np.abs(flows), size))
                if not np.ptp(better) + 2 * wider.max() < 0.9 * (np.ptp(level) + 2 * slack.max()):
                    break
                level, slack = better, wider
                low, high = max(low, float((level - slack).min())), min(high, float((level + slack).max()))
                if high - low <= _PRECISION * max(abs(low), abs(high)):
                    return low, high
            if np.ptp(level) <= 4 * slack.max():  # rounding is all that is left, and no solver helps with that
                break
    if size <= _MOST_ELIMINATED_STATES and high - low > _POOR_PRECISION * max(abs(low), abs(high)):
        with suppress(FloatingPointError):
            shares = _eliminate(rates, limits)
            mean, error = float(shares @ values), _PRECISION * float(shares @ np.abs(values))
            return mean - error, mean + error
    return low, high


def _solvers(rates: SparseMatrix, limits: Limits) -> Iterator[Callable[[Vector], Vector]]:
    """Functions that take f and propose an h that makes f + Qh constant, the cheapest first.

    h matters only up to a constant, so its first entry is fixed at 0. That place among the unknowns holds the constant
    value of f + Qh.
    """
    size, exits = rates.shape[0], rates.sum(axis=1)
    system = sparse.eye_array(size, format="csr") - sparse.diags_array(1 / exits) @ rates
    system = sparse.hstack([sparse.csr_array((exits.min() / exits)[:, None]), system[:, 1:]], format="csr")

    def proposing(solve: Callable[[Vector], Vector]) -> Callable[[Vector], Vector]:
        def propose(values: Vector) -> Vector:
            scale = float(np.abs(values / exits).max()) or 1.0  # iterative solvers take small numbers for zero
            return np.concatenate([np.zeros(1), scale * solve(values / exits / scale)[1:]])

        return propose

    return map(proposing, linear_solvers(system, rates, limits))


def linear_solvers(system: SparseMatrix, rates: SparseMatrix, limits: Limits) -> Iterator[Callable[[Vector], Vector]]:
    """Ways to solve a system that has about the shape of these rates, the cheapest first. None is sure to be right."""

    def iterating(method: Any, **options: Any) -> Callable[[Vector], Vector]:
        return lambda right: method(system, right, rtol=1e-10, callback=lambda _: limits.check(), **options)[0]

    # States are numbered breadth first, so this is about the size of a cut, and LU factors fill in with its square.
    edges, rows = rates.tocoo(copy=False), rates.indptr[:-1][np.diff(rates.indptr) > 0]
    bandwidth = float(np.median(np.maximum.reduceat(np.abs(edges.col - edges.row), rows)))
    planar = bandwidth <= _MOST_DIRECT_BANDWIDTH and bandwidth**2 <= 8 * max(rates.shape[0], 5000)
    if not planar:
        yield iterating(linalg.bicgstab, maxiter=2000)
    if bandwidth <= _MOST_DIRECT_BANDWIDTH:
        with suppress(RuntimeError):  # singular, to working precision
            yield linalg.splu(system.tocsc()).solve
    if planar:
        yield iterating(linalg.bicgstab, maxiter=2000)
    with suppress(RuntimeError):
        factors = linalg.spilu(system.tocsc(), drop_tol=1e-3, fill_factor=3, permc_spec="NATURAL", diag_pivot_thresh=0)
        yield iterating(linalg.gcrotmk, maxiter=30, M=linalg.LinearOperator(system.shape, factors.solve))


def _eliminate(rates: SparseMatrix, limits: Limits) -> NDArray[np.longdouble]:
    """The stationary distribution by the method of Grassmann, Taksar and Heyman.

    It never subtracts, so every entry is accurate however stiff the rates are.
    """
    table = rates.toarray().astype(np.longdouble)
    shares = np.ones(len(table), np.longdouble)
    with np.errstate(all="raise"):
        for last in range(len(table) - 1, 0, -1):
            limits.check()
            sources, targets = np.flatnonzero(table[:last, last]), np.flatnonzero(table[last, :last])
            table[sources, last] /= table[last, targets].sum()
            table[np.ix_(sources, targets)] += np.outer(table[sources, last], table[last, targets])
        for state in range(1, len(table)):
            shares[state] = shares[:state] @ table[:state, state]
        shares /= shares.sum()
    return shares
