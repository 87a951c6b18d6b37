"""Probabilities and means in every state of a decision process: after a while, or in the end.

A probability is exactly 0 or 1 only where the graph proves that. Unless `precise` is asked for, all others are 1/2.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pta.runtime.limits import OverBudget
from smc.solving.graphs import EPSILON, DecisionGraph, Enclosure, Mask, Numbers
from smc.solving.policies import optimal_total
from smc.steady.equations import Vector
from smc.steady.states import without_loops

_LOST_TAIL = 1e-60  # more than the Poisson weights that are left out, and than their sum weighted by number
_UNDERFLOW = 1e-300
_MOST_TERMS = 10**8


class Duration(NamedTuple):
    length: float
    paces: Numbers | None = None  # In continuous time, the rate at which each state steps. Otherwise it counts steps.


def _settled(graph: DecisionGraph, never: Mask, surely: Mask, between: Enclosure | None) -> Enclosure:
    ends, open_ = graph.numbers(surely), ~never & ~surely
    if between is None:
        return Enclosure(*[np.where(open_, 0.5, ends)] * 2)
    return Enclosure(*(np.where(open_, np.minimum(bound, 1), ends) for bound in between))


def in_the_end(
    graph: DecisionGraph, moving: Mask, won: Mask, maximise: bool, precise: bool, staying_wins: bool = False
) -> Enclosure:
    """The chance that the first state outside `moving` is in `won`. `staying_wins` judges a run without one."""
    choices, goal = moving[graph.owners], ~moving & (won != staying_wins)
    never, surely = (
        ~graph.possibly(goal, choices, maximise != staying_wins),
        graph.surely(goal, choices, maximise != staying_wins),
    )
    if staying_wins:
        never, surely = surely, never
    between = None
    if precise:
        between = optimal_total(graph, ~never & ~surely, choices, graph.means(graph.numbers(surely)), maximise)
    return _settled(graph, never, surely, between)


def after(
    graph: DecisionGraph, moving: Mask, end: Enclosure, won: Mask, span: Duration, maximise: bool, precise: bool
) -> Enclosure:
    """The chance `end` after the span. A run that is outside `moving` before that stops, and counts if it has `won`."""
    never = _throughout(graph, moving, end.high == 0, ~won, span, not maximise)
    surely = _throughout(graph, moving, end.low == 1, won, span, maximise)
    between = None
    if precise and (~never & ~surely).any():
        between = means_after(graph, moving, end.low, graph.numbers(won), span, maximise)
        if not np.array_equal(*end):
            between = between._replace(
                high=means_after(graph, moving, end.high, graph.numbers(won), span, maximise).high
            )
    return _settled(graph, never, surely, between)


def _throughout(graph: DecisionGraph, moving: Mask, end: Mask, stopped: Mask, span: Duration, some: bool) -> Mask:
    """From where all runs of some scheduler, or of every one, are in `end` after the span or stop in `stopped`."""
    if span.paces is not None:
        now = np.where(moving, end, stopped)
        return ~graph.reaching(~now, moving) if span.length else now
    for _ in range(int(span.length)):
        before, end = end, np.where(moving, graph.best(graph.staying_in(end), some), stopped)
        if np.array_equal(before, end):
            break
    return end


def means_after(
    graph: DecisionGraph,
    moving: Mask,
    end: Numbers,
    stopped: Numbers,
    span: Duration,
    maximise: bool,
    gains: Numbers | None = None,
) -> Enclosure:
    """The mean of `end` after the span, or of `stopped` for a run that leaves `moving`. No number is negative.

    With `gains`, for each choice or each unit of time, their sum is the value instead. As only numbers of one sign are
    added, the error is a share of the result however small that is.
    """
    if span.paces is not None:
        return _uniformised(
            graph, moving, np.where(moving, end, stopped) if gains is None else gains, span, gains is not None
        )
    for _ in range(int(span.length)):
        offers = graph.means(end) if gains is None else gains + graph.means(end)
        before, end = end, np.where(moving, graph.best(offers, maximise), stopped)
        if np.array_equal(before, end):
            break
    if graph.is_exact:
        return Enclosure(end, end)
    error = math.expm1(min(span.length * graph.rounding, 1.0)) + EPSILON * bool(span.length)
    return Enclosure(end * max(1 - error, 0), end * (1 + error) + _UNDERFLOW if error < 1 else end + math.inf)


def _uniformised(graph: DecisionGraph, moving: Mask, values: Vector, span: Duration, summed: bool) -> Enclosure:
    if graph.is_exact:
        raise OverBudget  # The result is no rational.
    assert span.paces is not None
    rates = without_loops((sparse.diags_array(span.paces * moving) @ graph.matrix).tocsr())
    exits = rates.sum(axis=1)
    rate = 1.125 * float(exits.max()) or 1 / (span.length or 1.0)  # It keeps the diagonal well away from zero.
    mean = rate * span.length
    count = math.ceil(min(mean + 18 * math.sqrt(mean) + 100, 1e18))
    if count > _MOST_TERMS:
        raise OverBudget
    graph.budget.spend(count * (rates.nnz + 3 * graph.size + 4000))
    matrix, weights = (rates / rate + sparse.diags_array(1 - exits / rate)).tocsr(), _poisson(mean, count)
    tail = _LOST_TAIL * float(values.max()) * (span.length if summed else 1.0)
    if summed:
        weights = np.cumsum(weights[::-1])[::-1][1:] / rate
    total = np.zeros(len(values))
    for number, weight in enumerate(weights):
        if not number % 16:
            graph.budget.limits.check()
        if weight:
            total += weight * values
        values = matrix @ values
    error = (count + 1) * 3 * graph.rounding
    return Enclosure(total * (1 - error), total * (1 + error) + tail)


def _poisson(mean: float, count: int) -> Vector:
    """Outwards from the mode, where nothing overflows."""
    mode = int(mean)
    below, above = np.cumprod(np.arange(mode, 0, -1) / mean)[::-1], np.cumprod(mean / np.arange(mode + 1, count))
    weights: Vector = np.concatenate([below, [1.0], above])
    weights /= weights.sum()
    return weights
