import functools
import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from pta.errors import InputError
from pta.model.properties import Threshold
from smc.statistics import binomial
from smc.statistics.estimation import estimate_mean, estimate_probability, hoeffding_samples
from smc.statistics.samples import Accuracy, Extent, Tally
from smc.statistics.thresholds import decide_mean, decide_or_abstain, decide_probability, single_sampling_plan


def coin(probability, rng, undecided=0.0):
    def source(_, count):
        successes, cut_off, _ = rng.multinomial(count, [probability, undecided, 0])
        return Tally.of_successes(int(successes), count, int(cut_off))

    return source


def threshold(relation, value):
    return Threshold(relation, Fraction(str(value)))


def test_binomial_tails_and_clopper_pearson_match_scipy():
    for runs in (1, 7, 1000, 10**7):
        for successes in {0, 1, runs // 3, runs - 1, runs}:
            for probability in (1e-4, 1 / 3, 0.9):
                expected = stats.binom.sf(successes - 1, runs, probability)
                assert binomial.at_least(successes, runs, probability) == pytest.approx(expected, rel=1e-6, abs=1e-15)
            expected = stats.binomtest(successes, runs).proportion_ci(0.999)
            found = binomial.interval(binomial.clopper_pearson, successes, runs, 0.001)
            assert found == pytest.approx(tuple(expected), rel=1e-5, abs=1e-11)


@pytest.mark.parametrize("bound", [binomial.clopper_pearson, binomial.hoeffding, binomial.sequence])
@pytest.mark.parametrize(("runs", "probability"), [(100, 0.5), (200, 0.03), (1000, 1e-4), (60_000, 1e-4), (80, 0.99)])
def test_coverage_by_exact_summation(bound, runs, probability):
    chances = stats.binom.pmf(np.arange(runs + 1), runs, probability)
    covered = 0.0
    for successes in np.flatnonzero(chances > 1e-9):
        low, high = binomial.interval(bound, int(successes), runs, 0.05)
        covered += chances[successes] * (low <= probability <= high)
    assert covered >= 0.95


class More(Exception):
    pass


def outcomes(procedure, probability):
    """Every result of a procedure whose batches do not depend on the data, with its exact chance."""
    reached = {0: (1.0, [])}
    while reached:
        going = {}
        for total, (chance, batches) in reached.items():
            script = iter(batches)

            def source(_, count, script=script):
                if (successes := next(script, None)) is None:
                    raise More(count)
                return Tally.of_successes(successes, count)

            try:
                yield procedure(source), chance
            except More as more:
                size = more.args[0]
                for successes, weight in enumerate(stats.binom.pmf(np.arange(min(size, 60) + 1), size, probability)):
                    if chance * weight > 1e-9:
                        before = going.get(total + successes, (0.0, [*batches, successes]))
                        going[total + successes] = before[0] + chance * weight, before[1]
        reached = going


@pytest.mark.parametrize(("probability", "epsilon"), [(0.5, 0.12), (0.08, 0.1), (1e-4, 0.002), (1e-4, 0.02)])
def test_early_stopping_covers_by_exact_summation(probability, epsilon, monkeypatch):
    monkeypatch.setitem(vars(binomial), "interval", functools.cache(binomial.interval))
    covered = 0.0
    for estimate, chance in outcomes(lambda s: estimate_probability(s, Accuracy(0.1, epsilon=epsilon)), probability):
        low, high = estimate.interval
        covered += chance * (low <= probability <= high)
        assert max(estimate.value - low, high - estimate.value) <= epsilon
    assert covered >= 0.9


def test_early_stopping_never_costs_more_than_hoeffding_and_far_less_near_zero():
    rng, accuracy = np.random.default_rng(1), Accuracy(1e-4, epsilon=0.01)
    assert estimate_probability(coin(0.5, rng), accuracy).tally.runs < hoeffding_samples(0.01, 1e-4)
    assert estimate_probability(coin(1e-4, rng), accuracy).tally.runs < hoeffding_samples(0.01, 1e-4) / 20


@pytest.mark.parametrize(("limit", "delta"), [(0.5, 0.02), (0.9, 0.01), (2e-4, 1e-4)])
@pytest.mark.parametrize("relation", [">=", "<"])
def test_error_rates_of_the_sequential_test(limit, delta, relation):
    rng, accuracy, repeats = np.random.default_rng(2), Accuracy(0.1, 0.02, delta), 300
    for probability in (limit - delta, limit + delta):
        truth = (probability > limit) == (relation == ">=")
        decisions = [
            decide_probability(coin(probability, rng), threshold(relation, limit), accuracy) for _ in range(repeats)
        ]
        wrong = sum(decision.verdict != truth for decision in decisions)
        assert wrong <= stats.binom.ppf(0.999, repeats, accuracy.alpha if truth else accuracy.beta)


@pytest.mark.parametrize(
    "test",
    [
        (0.3, 0.5, 0.2, 0.1),
        (0.45, 0.55, 0.05, 0.01),
        (0.85, 0.95, 0.01, 0.05),
        (0, 0.1, 0.01, 0.01),
        (0.9, 1, 0.05, 0.01),
    ],
)
def test_the_single_sampling_plan_is_the_smallest(test):
    low, high, wrongly_low, wrongly_high = test

    def cuts(runs):
        each = np.arange(runs)
        return each[
            (stats.binom.cdf(each, runs, high) <= wrongly_low) & (stats.binom.sf(each, runs, low) <= wrongly_high)
        ]

    runs, cut = single_sampling_plan(*test)
    assert cut in cuts(runs)
    assert not any(len(cuts(fewer)) for fewer in range(1, runs))


def test_error_rates_of_a_plan_for_a_rare_event():
    runs, cut = single_sampling_plan(1e-4, 2e-4, 0.01, 0.001)
    assert stats.binom.cdf(cut, runs, 2e-4) <= 0.01 and stats.binom.sf(cut, runs, 1e-4) <= 0.001


@pytest.mark.parametrize("method", [None, "ssp"])
def test_thresholds_of_zero_and_one(method):
    rng = np.random.default_rng(3)
    cases = [(1, ">=", 1, None), (0.9, ">=", 1, False), (0.9, "<", 1, True), (0, ">", 0, None), (0.1, ">", 0, True)]
    cases += [(0, "<=", 0, None), (0.5, ">=", 0, True), (1, ">", 1, False), (0, "<", 0, False)]
    for probability, relation, limit, expected in cases:
        decision = decide_probability(coin(probability, rng), threshold(relation, limit), Accuracy(method=method))
        assert decision.verdict is expected


def test_undecided_runs_widen_and_are_never_counted_as_false():
    rng = np.random.default_rng(4)
    low, high = estimate_probability(coin(0.3, rng, undecided=0.2), Accuracy()).interval
    assert 0.2 < low < 0.3 and 0.5 < high < 0.6
    for method in (None, "ssp"):
        accuracy = Accuracy(method=method)
        verdicts = [
            decide_probability(coin(0.3, rng, 0.2), threshold(">=", at), accuracy).verdict for at in (0.2, 0.4, 0.6)
        ]
        assert verdicts == [True, None, False]
        assert decide_probability(coin(0.9, rng, 0.1), threshold(">=", 1), accuracy).verdict is None
        assert decide_probability(coin(0, rng, 0.1), threshold(">", 0), accuracy).verdict is None


def test_a_few_undecided_runs_at_first_do_not_end_a_test_that_could_decide():
    decision = decide_probability(coin(0.3, np.random.default_rng(0), 0.7), threshold(">=", 0.1), Accuracy())
    assert decision.verdict is True


def test_a_test_without_indifference_abstains_rather_than_errs():
    rng = np.random.default_rng(5)
    verdicts = [decide_or_abstain(coin(0.499, rng), threshold(">=", 0.5), 1e-6, 0.02) for _ in range(30)]
    assert True not in verdicts and None in verdicts
    assert decide_or_abstain(coin(0.53, rng), threshold(">=", 0.5), 1e-6, 0.02) is True


@pytest.mark.parametrize("probability", [0.4, 1e-2, 1e-4])
@pytest.mark.parametrize("method", [None, "hoeffding"])
def test_coverage_for_bounded_rewards(probability, method):
    rng = np.random.default_rng(6)

    def source(start, count):
        tally = coin(probability, rng)(start, count)
        return Tally(count, 50 * tally.total, 2500 * tally.spread, 50 * tally.least, 50 * tally.greatest)

    estimates = [estimate_mean(source, Accuracy(0.05, epsilon=0.5, method=method), Extent((0, 50))) for _ in range(100)]
    assert sum(low <= 50 * probability <= high for low, high in (each.interval for each in estimates)) >= 95
    assert all(each.interval[1] - each.interval[0] <= 1 for each in estimates)


def test_a_mean_is_bounded_only_on_the_side_where_its_samples_are():
    rng, positive = np.random.default_rng(7), Extent((0, math.inf))

    def source(_, count):
        return Tally.of_values(list(rng.exponential(3, count)))

    estimate = estimate_mean(source, Accuracy(epsilon=0.3), positive)
    assert 2.5 < estimate.interval[0] < 3 and estimate.interval[1] == math.inf
    assert estimate_mean(source, Accuracy(epsilon=0.3)).interval == (-math.inf, math.inf)
    verdicts = [decide_mean(source, threshold("<=", at), Accuracy(delta=0.4), positive).verdict for at in (2, 3, 4)]
    assert verdicts == [False, None, None]


@pytest.mark.parametrize("shape", [0.05, 1, 50])
def test_coverage_of_the_lower_bound_on_a_mean(shape):
    rng = np.random.default_rng(8)

    def source(_, count):
        return Tally.of_values(list(rng.gamma(shape, 1 / shape, count)))

    accuracy, positive = Accuracy(0.2, samples=300), Extent((0, math.inf))
    assert sum(estimate_mean(source, accuracy, positive).interval[0] > 1 for _ in range(100)) <= 10


def test_a_source_that_stops_gives_an_incomplete_answer():
    def source(start, count):
        count = max(0, min(count, 100 - start))
        return Tally.of_successes(count // 2, count)

    estimate = estimate_probability(source, Accuracy(samples=10_000))
    assert (estimate.complete, estimate.tally.runs, estimate.method) == (False, 100, "confidence sequence")
    decision = decide_probability(source, threshold(">=", 0.5), Accuracy())
    assert (decision.complete, decision.verdict) == (False, None)


def test_contradictory_requests_are_refused():
    for accuracy in ({"method": "sprt"}, {"samples": 10, "epsilon": 0.1}, {"alpha": 0}, {"method": "wald"}):
        with pytest.raises(InputError):
            estimate_probability(coin(0.5, None), Accuracy(**accuracy))
