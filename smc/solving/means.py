"""Expected rewards in every state of a decision process: until a goal, in all, and in the long run."""

from collections.abc import Callable

import numpy as np

from smc.solving.graphs import EPSILON, DecisionGraph, Enclosure, Mask, Numbers
from smc.solving.policies import optimal_total
from smc.solving.reachability import in_the_end
from smc.steady.equations import long_run_mean
from smc.steady.states import without_loops


def signed(mean_of: Callable[[Numbers], Enclosure], amounts: Numbers) -> Enclosure:
    """A mean in a chain, from those of the gains and of the losses. Where both are infinite, it may be anything."""
    gains = mean_of(np.maximum(amounts, 0))
    if not (amounts < 0).any():
        return gains
    losses = mean_of(np.maximum(-amounts, 0))
    with np.errstate(invalid="ignore"):
        low, high = gains.low - losses.high, gains.high - losses.low
    low, high = np.where(losses.high == np.inf, -np.inf, low), np.where(gains.high == np.inf, np.inf, high)
    if low.dtype == object:
        return Enclosure(low, high)
    return Enclosure(low * (1 - np.sign(low) * EPSILON), high * (1 + np.sign(high) * EPSILON))


def _or_infinite(finite: Mask, values: Enclosure) -> Enclosure:
    return Enclosure(*(np.where(finite, bound, np.inf) for bound in values))


def until_goal(graph: DecisionGraph, goal: Mask, gains: Numbers, maximise: bool) -> Enclosure:
    """As in PRISM, a scheduler that may miss the goal costs infinitely much."""
    finite = graph.surely(goal, np.ones(len(gains), bool), not maximise)
    total = signed(lambda part: optimal_total(graph, finite & ~goal, graph.staying_in(finite), part, maximise), gains)
    return _or_infinite(finite, total)


def in_all(graph: DecisionGraph, gains: Numbers, maximise: bool) -> Enclosure:
    def total(part: Numbers) -> Enclosure:
        every = np.ones(len(part), bool)
        if not maximise:  # The best is to come to where a run can stay without cost.
            return until_goal(graph, graph.best(graph.end_components(part == 0)[1], True), part, False)
        finite = ~graph.reaching(graph.best(graph.end_components(every)[1] & (part > 0), True), every)
        return _or_infinite(finite, optimal_total(graph, finite, every, part, True))

    return signed(total, gains)


def in_the_long_run(graph: DecisionGraph, values: Numbers, paces: Numbers, precise: bool = True) -> Enclosure:
    """The mean of a value over time, in a chain whose states step at these rates.

    Unless `precise`, the values are 0 or 1, and all means between the two are 1/2.
    """
    every = np.ones(graph.size, bool)
    labels, closed = graph.end_components(every)
    if not precise:
        ones, zeros = (np.isin(labels, labels[closed & (values == value)]) for value in (1, 0))
        some, all_ = (in_the_end(graph, ~closed, won, True, False).low for won in (ones, ones & ~zeros))
        return Enclosure(*[(some + all_) / 2] * 2)
    within = (_by_renewal if graph.is_exact else _by_balance)(graph, labels, closed, values, paces)

    def absorbed(ends: Numbers) -> Enclosure:
        earlier = optimal_total(graph, ~closed, every, graph.means(np.where(closed, ends, 0)), True)
        return Enclosure(*(np.where(closed, ends, bound) for bound in earlier))

    if (within.low[closed] == within.low[closed][0]).all() and (within.high[closed] == within.high[closed][0]).all():
        return Enclosure(*(np.full_like(bound, bound[closed][0]) for bound in within))
    return Enclosure(signed(absorbed, within.low).low, signed(absorbed, within.high).high)


def _by_balance(graph: DecisionGraph, labels: Numbers, closed: Mask, values: Numbers, paces: Numbers) -> Enclosure:
    """The long-run mean in each closed component, from its balance equations."""
    least, most = np.full(graph.size, np.inf), np.full(graph.size, -np.inf)
    np.minimum.at(least, labels, values)
    np.maximum.at(most, labels, values)
    order = np.argsort(labels, kind="stable")
    for label in np.unique(labels[closed & (least < most)[labels]]):
        members = order[slice(*np.searchsorted(labels, [label, label + 1], sorter=order))]
        rates = without_loops(graph.matrix[members][:, members].multiply(paces[members, None]).tocsr())
        least[label], most[label] = long_run_mean(rates, values[members], graph.budget.limits)
    return Enclosure(least[labels], most[labels])


def _by_renewal(graph: DecisionGraph, labels: Numbers, closed: Mask, values: Numbers, paces: Numbers) -> Enclosure:
    """The same in rationals: what a round trip from one state of the component gains, over the time that it takes."""
    homes = np.unique(labels, return_index=True)[1][labels]
    away = closed & (homes != np.arange(graph.size))

    def round_trip(gains: Numbers) -> Numbers:
        back = signed(lambda part: optimal_total(graph, away, away, part, True), gains).low
        return (gains + graph.means(back))[homes]

    means = round_trip(values / paces) / round_trip(1 / paces)
    return Enclosure(means, means)
