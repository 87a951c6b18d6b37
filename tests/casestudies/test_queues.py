"""The numbers on the queueing studies' pages, against plain chains and simulations, and against the product."""

import runpy
from collections import Counter

import pytest

import smc
from tests.casestudies import queues
from tests.casestudies.pages import STUDIES, says


def agrees(answer, value, error=0.0):
    low, high = answer.interval
    return low - 4 * error - 1e-7 <= value <= high + 4 * error + 1e-7


def steady(path, capacity, label, epsilon):
    query = f'S=? [ "{label}" ]'
    return smc.check(STUDIES / path, query, constants={"N": capacity}, epsilon=epsilon, seed=1, jobs=1)


def test_connections():
    connected, five, peak = values = queues.connections(attack=3)
    assert says("connections", f"about {connected:.1f}", f"about {five:.2f}", f"about {peak:.1f}, of 8")
    study = STUDIES / "connections"
    table = smc.sweep(study / "connections.sm", study / "connections.quatex", constants={"attack": 3}, seed=1, jobs=1)
    assert all(agrees(answer, value) for answer, value in zip(table, values, strict=True))


def test_checkout():
    two, three = (queues.checkout_is_quick(tills, 20_000) for tills in (2, 3))
    assert two == pytest.approx(0.76, abs=0.01) and three > 0.97
    assert says("checkout", "about 0.76 with two tills", "above 0.97 with three")
    shop = runpy.run_path(STUDIES / "checkout/checkout.py")["Checkout"](tills=2)
    assert agrees(smc.check(shop, "P=? [ G<=30 longest_wait < 3 ]", epsilon=0.03, seed=1, jobs=1), two, 0.003)


def test_coxian_tandem():
    assert queues.coxian_full(3) > 0.001
    assert agrees(steady("coxian_tandem/coxian.sm", 3, "system_full", 0.0005), queues.coxian_full(3))
    # The second queue is fed at rate 2 at most and served at rate 4, so at 7,500 the share is below 2^-7500.
    assert queues.coxian_full(10) < 2**-10 < 0.001


def test_tandem_network():
    share, error = queues.tandem_full(30, copies=1000, steps=36_000)
    assert abs(share - 0.0028) < 3 * error < 0.0003
    assert says("tandem_network", "capacity 30, where the share is 0.0028")
    assert agrees(steady("tandem_network/tandem.sm", 30, "last_full", 0.001), share, error)
    # Without losses each queue is M/M/1, and losses only shorten it. So at 99 the share is below 0.9^99, or 3e-5.
    assert share < 0.9**30


def test_delta_networks():
    share, error = queues.delta_full(4, 8, 10, copies=1000, steps=30_000)
    assert says("delta_network", f"the share is about {share:.2f}")
    assert agrees(steady("delta_network/delta_4x8.sm", 10, "last_stage_full", 0.01), share, error)
    assert agrees(
        steady("delta_network/delta_2x4.sm", 10, "last_stage_full", 0.01), *queues.delta_full(2, 4, 10, 300, 9000)
    )


@pytest.mark.parametrize(("stages", "width"), [(2, 4), (4, 8)])
def test_no_capacity_saves_a_delta_network(stages, width):
    offered = Counter(dict.fromkeys(range(width), 0.9))
    for origin, target, probability in queues.delta_routes(stages, width):
        offered[target] += probability * min(offered[origin], 1)
    assert max(offered[buffer] for buffer in range((stages - 1) * width, stages * width)) > 1
