import random
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

from pta.model.properties import Reward
from pta.runtime.limits import NO_LIMITS
from smc.steady.equations import long_run_mean
from smc.steady.rates import averaged_value
from smc.steady.states import Explorer
from tests.steady.chains import long_run_reward, random_chain


@pytest.mark.parametrize("seed", range(16))
def test_rewards_on_random_chains_most_of_them_reducible(seed):
    model = random_chain(random.Random(seed), "ctmc" if seed % 2 else "dtmc", mixing=False)
    low, high = long_run_mean(*Explorer(model, averaged_value(model, Reward(0, "S"))).explore(128, NO_LIMITS))
    assert low - 1e-11 <= long_run_reward(model) <= high + 1e-11
    assert high - low < 1e-6


def birth_and_death(births, deaths):
    return sparse.diags_array([np.array(births, float), np.array(deaths, float)], offsets=[1, -1], format="csr")


@pytest.mark.parametrize(("half", "push"), [(5, 10**9), (40, 10), (300, 100), (2000, 2)])
def test_two_wells_that_almost_never_exchange(half, push):
    """The well at the start holds a third of the weight. Past the reach of elimination, the bounds must say so."""
    births, deaths = [1] * half + [2 * push] + [push] * (half - 1), [push] * half + [1] * half
    weights = [Fraction(1)]
    for birth, death in zip(births, deaths, strict=True):
        weights.append(weights[-1] * birth / death)
    low, high = long_run_mean(birth_and_death(births, deaths), 1.0 * (np.arange(2 * half + 1) < half))
    assert low <= sum(weights[:half]) / sum(weights) <= high
    assert high - low < 1e-6 or half == 2000


def test_a_slow_leak_into_two_traps():
    rates = sparse.csr_array(np.array([[0, 1e6, 1e-9, 0], [1e6, 0, 0, 3e-9], [0] * 4, [0] * 4]))
    low, high = long_run_mean(rates, np.array([1.0, 1.0, 1.0, 0.0]))
    assert 0.25 - 1e-6 < low <= 0.25 <= high < 0.25 + 1e-6


def test_a_tiny_share_is_not_zero():
    assert long_run_mean(birth_and_death([1] * 400, [10] * 400), 1.0 * (np.arange(401) == 400))[0] > 0
