"""Tests of a probability or a mean against a threshold."""

import functools
import math
from dataclasses import replace

from pta.errors import InputError
from pta.model.operations import EXACT
from pta.model.properties import Threshold
from pta.runtime.console import Progress, no_progress
from smc.statistics import binomial, means
from smc.statistics.binomial import Interval
from smc.statistics.estimation import UNKNOWN_EXTENT, estimate_probability, mean_sequence
from smc.statistics.samples import (
    BY_A_RUN,
    DEFAULT_DELTA,
    ESTIMATION_METHODS,
    Accuracy,
    Decision,
    Extent,
    SampleSource,
    Tally,
)

_FINEST_PLAN = 1e-3  # delta, as a share of the way from the threshold to 0 or 1


def default_delta(threshold: float) -> float:
    """0.01, but no more than a tenth of the way to 0 or 1: P<0.001 must not be indifferent to 0.005."""
    distance = min(threshold, 1 - threshold)
    return min(DEFAULT_DELTA, distance / 10) if distance else DEFAULT_DELTA / 10


def indifference(threshold: float, delta: float | None) -> float:
    """The half-width of a test's region. One that reached 0 or 1 would excuse any verdict on the whole of one side."""
    distance = min(threshold, 1 - threshold)
    return distance / 2 if delta and delta >= distance > 0 else delta or default_delta(threshold)


def verdict_of(interval: Interval, threshold: Threshold) -> bool | None:
    """What every value in the interval says, if they agree."""
    low, high = (bool(EXACT[threshold.relation](end, float(threshold.value))) for end in interval)
    return low if low == high else None


def _proved_by_a_sample(tally: Tally, bounds: Interval, threshold: Threshold) -> bool | None:
    """One sample above the least possible value puts the mean above it too, and likewise at the greatest."""
    limit, upward = float(threshold.value), ">" in threshold.relation
    rounding = 1e-9 * abs(limit)
    if tally.decided and limit == bounds[0] < tally.greatest - rounding:
        return upward
    return not upward if tally.decided and limit == bounds[1] > tally.least + rounding else None


class _Wald:
    """Wald's test of p >= high against p <= low, in log space.

    Its limits are the ones that Ville's inequality proves, so they hold however seldom the samples are looked at.
    """

    def __init__(self, low: float, high: float, wrongly_low: float, wrongly_high: float) -> None:
        self.gain = math.log(high / low) if low > 0 else math.inf
        self.loss = math.log1p(-low) - math.log1p(-high) if high < 1 else math.inf
        self.top, self.bottom = -math.log(wrongly_high), math.log(wrongly_low)
        self.is_high: bool | None = None
        self.needed, self.share = 1, 0.0  # the fewest further samples that could decide, and how far it has come

    def look(self, successes: int, runs: int) -> None:
        if self.is_high is not None:
            return
        failures = runs - successes
        ratio = (successes * self.gain if successes else 0.0) - (failures * self.loss if failures else 0.0)
        if math.isnan(ratio):  # both hypotheses are refuted, so p is between them
            self.is_high = successes >= failures
        elif not self.bottom < ratio < self.top:
            self.is_high = ratio >= self.top
        else:
            self.needed = math.ceil(min((self.top - ratio) / self.gain, (ratio - self.bottom) / self.loss))
            self.share = max(ratio / self.top, ratio / self.bottom)


def _sequential(
    source: SampleSource, cautious: _Wald, hopeful: _Wald, progress: Progress
) -> tuple[bool | None, Tally, bool]:
    """Run two sequential tests on the same samples. Gives whether p is high, the tally, and whether it was finished.

    `cautious` counts undecided runs as failures, and is believed if it says high. `hopeful` counts them as successes,
    and is believed if it says low. Otherwise there is no verdict.
    """
    tally = Tally()
    while True:
        cautious.look(tally.successes, tally.runs)
        hopeful.look(tally.successes + tally.undecided, tally.runs)
        if cautious.is_high or hopeful.is_high is False:
            return bool(cautious.is_high), tally, True
        running = [test for test in (cautious, hopeful) if test.is_high is None]
        if not running:
            return None, tally, True
        progress(max(test.share for test in running), f"{tally.runs} runs")
        # Batches grow with the sample, to bound their number, but start small, as runs that are cut off are slow.
        wanted = min(max(min(test.needed for test in running), tally.runs // 8, 1), 4 * tally.runs + 16)
        batch = source(tally.runs, wanted)
        tally = tally.plus(batch)
        if batch.runs < wanted:
            return None, tally, False
        if not tally.decided and tally.runs >= 16:  # the model gives no answers to count
            return None, tally, True


@functools.lru_cache
def single_sampling_plan(low: float, high: float, wrongly_low: float, wrongly_high: float) -> tuple[int, int]:
    """The least n, with its c, such that "more than c successes in n" tells p >= high from p <= low."""

    def least_runs(cut: int) -> int:
        """The fewest runs with which `high` passes this cut often enough."""
        short, enough = cut, math.ceil((cut + 1) / high)
        while binomial.at_most(cut, enough, high) > wrongly_low:
            short, enough = enough, 2 * enough
        while enough - short > 1:
            middle = (short + enough) // 2
            short, enough = (middle, enough) if binomial.at_most(cut, middle, high) > wrongly_low else (short, middle)
        return enough

    def passes(cut: int, runs: int) -> bool:
        return binomial.at_least(cut + 1, runs, low) <= wrongly_high

    if low + high > 1:  # count the rarer outcome, which has fewer cuts to try
        runs, cut = single_sampling_plan(1 - high, 1 - low, wrongly_high, wrongly_low)
        return runs, runs - cut - 1
    # Whether a cut works is not monotone in the cut, so it cannot be bisected. Whether it passes with one run fewer
    # than it needs is monotone, and no cut before the first that does so can work. So that cut is found by bisection,
    # and the search goes on from there one by one.
    failing, cut = -1, 0
    while not passes(cut, least_runs(cut) - 1):
        failing, cut = cut, 2 * cut + 1
    while cut - failing > 1:
        middle = (failing + cut) // 2
        failing, cut = (failing, middle) if passes(middle, least_runs(middle) - 1) else (middle, cut)
    while not passes(cut, least_runs(cut)):
        cut += 1
    return least_runs(cut), cut


def decide_probability(
    source: SampleSource, threshold: Threshold, accuracy: Accuracy, progress: Progress = no_progress
) -> Decision:
    """Whether the chance that a sample is true meets the threshold.

    Outside the indifference region, a true property is called false with probability at most alpha, and a false one
    true with at most beta. An estimation method, or a fixed number of samples, has no such region, and gives no
    verdict if its interval holds the threshold. Nor has a threshold of 0 or 1, where one sample gives the only verdict
    that samples can give, and delta says how long to look for it.
    """
    limit, upward = float(threshold.value), ">" in threshold.relation
    alpha, beta = accuracy.alpha, accuracy.beta or accuracy.alpha
    if limit in (0, 1) and limit != threshold.value:
        hint = "ask whether the opposite path formula has a probability near 0" if limit else None
        raise InputError(f"the threshold is too near {limit:g} to be told from it", hint=hint)
    if (certain := verdict_of((0.0, 1.0), threshold)) is not None:
        return Decision(certain, "every probability gives this verdict", Tally())
    delta = indifference(limit, accuracy.delta)
    if accuracy.samples or accuracy.method in ESTIMATION_METHODS:
        if accuracy.method not in (None, *ESTIMATION_METHODS):
            raise InputError(f"the method '{accuracy.method}' chooses its own number of samples")
        epsilon = None if accuracy.samples else accuracy.epsilon or delta
        estimate = estimate_probability(
            source, replace(accuracy, alpha=accuracy.least_error, epsilon=epsilon), progress
        )
        verdict = verdict_of(estimate.interval, threshold)
        if verdict is None:
            verdict = _proved_by_a_sample(estimate.tally, (0.0, 1.0), threshold)
        bounds = estimate.interval if verdict is None else None
        return Decision(verdict, estimate.method, estimate.tally, estimate.complete, bounds=bounds)
    low, high = max(0.0, limit - delta), min(1.0, limit + delta)
    if low == high:
        raise InputError(f"delta = {delta} is too small to tell two probabilities apart")
    test = (low, high, *((alpha, beta) if upward else (beta, alpha)))
    if accuracy.method == "ssp":
        if delta < _FINEST_PLAN * min(limit, 1 - limit):
            raise InputError(f"delta = {delta} is too small for a single sampling plan", hint="use --method sprt")
        runs, cut = single_sampling_plan(*test)
        tally = source(0, runs)
        is_high = True if tally.successes > cut else False if tally.decided - tally.successes >= runs - cut else None
        name, complete = "single sampling plan", tally.runs == runs
    else:
        is_high, tally, complete = _sequential(source, _Wald(*test), _Wald(*test), progress)
        name = "SPRT"
    if limit in (0, 1):
        if (verdict := _proved_by_a_sample(tally, (0.0, 1.0), threshold)) is not None:
            return Decision(verdict, BY_A_RUN, tally)
        bounds = binomial.interval(
            binomial.sequence, tally.successes, tally.runs, accuracy.least_error, tally.undecided
        )
        return Decision(None, "confidence sequence", tally, complete, bounds=bounds)
    return Decision(None if is_high is None else is_high == upward, name, tally, complete, (low, high))


def decide_or_abstain(
    source: SampleSource, threshold: Threshold, error: float, delta: float | None = None
) -> bool | None:
    """A verdict that is wrong with probability at most `error` for every p, and may be None within delta of it.

    No sample proves a probability of 0 or 1, so at those thresholds it is None unless a sample disproves it.
    """
    limit = float(threshold.value)
    if limit in (0, 1):
        return decide_probability(source, threshold, Accuracy(error, delta=delta)).verdict
    delta = delta or default_delta(limit)
    above, below = _Wald(limit, min(1, limit + delta), error, error), _Wald(max(0, limit - delta), limit, error, error)
    is_high = _sequential(source, above, below, no_progress)[0]
    return None if is_high is None else is_high == (">" in threshold.relation)


def mean_delta(threshold: Threshold, accuracy: Accuracy, extent: Extent) -> float:
    return accuracy.delta or accuracy.epsilon or DEFAULT_DELTA * (abs(float(threshold.value)) or extent.scale or 1.0)


def decide_mean(
    source: SampleSource,
    threshold: Threshold,
    accuracy: Accuracy,
    extent: Extent = UNKNOWN_EXTENT,
    progress: Progress = no_progress,
) -> Decision:
    """Whether the mean meets the threshold. No verdict if it is within delta, by default 1% of the threshold."""
    delta = mean_delta(threshold, accuracy, extent)
    accuracy = replace(accuracy, alpha=accuracy.least_error)
    for estimate in mean_sequence(source, accuracy, extent, delta / 2):
        verdict, reach = verdict_of(estimate.interval, threshold), means.reach(estimate, extent.bounds, delta / 2)
        if verdict is None:
            verdict = _proved_by_a_sample(estimate.tally, extent.bounds, threshold)
        if not accuracy.samples and (verdict is not None or reach <= delta / 2):
            break
        progress((delta / 2 / max(reach, delta / 2)) ** 2, f"{estimate.tally.runs} runs")
    if verdict is None:
        return Decision(None, estimate.method, estimate.tally, estimate.complete, bounds=estimate.interval)
    return Decision(verdict, estimate.method, estimate.tally)


def decide_value(
    source: SampleSource, threshold: Threshold, accuracy: Accuracy, extent: Extent | None, progress: Progress
) -> Decision:
    """Test a mean against the threshold or, if the samples are true or false and so have no `extent`, a probability."""
    if extent is None:
        return decide_probability(source, threshold, accuracy, progress)
    return decide_mean(source, threshold, accuracy, extent, progress)
