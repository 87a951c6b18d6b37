"""The numbers on the pages of the protocols and of scheduling, against hand calculations and against the product."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

import smc
from pta.linear import box_piece, in_piece, in_region
from pta.readers.boxes import read_box
from synthesis import synthesize
from synthesis.probability import tile_probabilities
from tests.casestudies import protocols
from tests.casestudies.pages import STUDIES, colours, says


def test_scheduling():
    for point, is_good in colours("scheduling"):
        control, logger = point["control_cost"], point["logger_cost"]
        stated = control <= 19 and (2 * control + logger <= 40 or 3 * control + logger <= 48)
        assert is_good == stated == protocols.is_schedulable(control, logger), point
    assert says("scheduling", "control_cost <= 19", "2*control_cost + logger_cost <= 40", "logger_cost <= 48")


@pytest.mark.parametrize(("name", "deadline"), [("V0.box", math.inf), ("deadline.box", 2000)])
def test_csma(name, deadline):
    box = read_box(STUDIES / "csma" / name)
    pieces = list(
        tile_probabilities(box.model, box.properties[0].formula, box_piece(list(box.ranges.values())), (5, 11))
    )
    for point in itertools.product((5, 27, 48), (10, 11, 54, 55, 96, 97, 110, 111, 124, 125, 200)):
        propagation, slot = point
        (piece,) = (each for each in pieces if in_piece(each.constraints, point))
        assert piece.holds == (2 * propagation < slot and 2 * propagation + 3 * slot <= deadline - 2 * 808), point
        if 2 * propagation < slot:
            least = protocols.csma_in_time(propagation, slot, deadline)
            assert piece.low <= least <= piece.high, point
            assert piece.holds == (least >= Fraction(9, 10)), point
    assert says("csma", f"is {protocols.csma_in_time(26, 60)}", f"2*propagation + 3*slot <= {2000 - 2 * 808}")


def test_ptp():
    least = 2 * math.ceil(np.quantile(protocols.ptp_worst_offsets(15, 50_000), 0.99) / 2)  # the search steps by 2
    assert says("ptp", f"about {least} µs")
    study = STUDIES / "ptp"
    for queueing, bound in [(5, 30), (15, 19), (15, 32), (15, least), (25, 50)]:
        options = {"at": {"queueing": queueing}, "constants": {"D": bound}, "epsilon": 0.01, "seed": 1, "jobs": 1}
        low, high = smc.check(study / "ptp.imi", study / "accuracy.props", **options).interval
        assert low - 0.005 <= (protocols.ptp_worst_offsets(queueing, 50_000) <= bound).mean() <= high + 0.005


def test_retransmission():
    pytest.importorskip("maude")
    times = protocols.retransmission_times(30, 100_000)
    expected = (times.sum(axis=1) <= 150).mean(), np.ceil(times / 30).sum(axis=1).mean()
    assert says("retransmission", f"about {expected[0]:.2f}", f"about {expected[1]:.1f}")
    files = (STUDIES / "retransmission" / f"retransmission.{kind}" for kind in ("maude", "quatex"))
    for answer, value in zip(smc.sweep(*files, samples=800, seed=1).answers, expected, strict=True):
        assert answer.interval[0] <= value <= answer.interval[1]


def test_failover():
    box = read_box(STUDIES / "failover" / "V0.box")
    regions = [synthesize(box.model, each, within=box.ranges).region for each in box.properties]
    for period, timeout in itertools.product(range(5, 21), range(10, 51)):
        patience = min(timeout, 40)
        expected = [patience > 2 * period + 4, patience + 4 <= 40]
        assert [in_region(region, (period, timeout)) for region in regions] == expected, (period, timeout)
    assert says("failover", "2*PERIOD + 4 < TIMEOUT & TIMEOUT <= 36")
