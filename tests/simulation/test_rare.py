"""Probabilities near 0 and 1, against closed forms and against plain runs."""

import math
import random
from dataclasses import replace
from fractions import Fraction

import pytest

import smc
from pta.errors import InputError
from pta.model.expressions import Parameter, constant
from pta.readers.properties import parse_property
from pta.runtime.limits import NO_LIMITS
from smc.rare.boxes import DrawPartition
from smc.rare.replays import SymbolicRuns
from smc.solving.conditions import replaced
from smc.statistics import binomial
from tests.simulation.support import chance, network, prism, simulation
from tests.simulation.test_random_networks import as_model, random_network

pytestmark = pytest.mark.filterwarnings("ignore")


def counting(*locations, start=0):
    """An automaton for each text. `n` is theirs to change."""
    automata = {f"A{number}": ("", text) for number, text in enumerate(locations)}
    return network(automata, declarations="n : int;", discrete=f"n := {start}")


def stages(location):
    return counting(f"loc l0: {location} when True do {{ n := n + 1; x := 0 }} goto l0;")


RETRY = """
urgent loc l0: invariant True when True do { x := 0 } choose { 4/5: goto flying; 1/5: goto lost; };
loc flying: invariant x <= T delay { uniform(0, 3) } when x < T goto done; when x = T goto l0;
loc lost: invariant x <= T when x = T goto l0;
loc done: invariant True"""
WALK = """loc l0: invariant x <= 1
when x = 1 do { x := 0 } choose { 1/4: do { n := n + 1 } goto l0; 3/4: do { n := n - 1 } goto l0; };"""
FAILING = (
    "loc l0: invariant True delay { exponential(1/1000) } when True do { n := n+1 } goto l1; loc l1: invariant True"
)
QUEUE = counting(
    "loc l0: invariant True delay { exponential(1) } when True do { n := n + 1 } goto l0;",
    "loc l0: invariant True delay { exponential(3) } when n > 0 do { n := n - 1 } goto l0;",
    start=1,
)
RUIN = "ctmc module m n : [0..99] init 1; [] n>0 & n<99 -> 1.25 : (n'=n+1) + 3.75 : (n'=n-1); endmodule"


def ruin(goal):
    return 2 / (3**goal - 1)


def retry():
    return network({"A": ("", RETRY)}, declarations="T : parameter;", continuous="x = 0 & y = 0 & T >= 0")


@pytest.mark.parametrize(
    ("model", "path", "exact"),
    [
        (stages("invariant True delay { exponential(1) }"), "G<=21 n=0", math.exp(-21)),
        (stages("invariant x <= 1"), "G<=4.95 n<5", 0.05**5 / 120),
        (stages("invariant True delay { normal(10, 1) }"), "G<=40 n<3", math.erfc(10 / 6**0.5) / 2),
        (counting(WALK, start=1), "n>0 U n=19", ruin(19)),
        (counting(*[FAILING] * 3), "F<=1 n=3", -(math.expm1(-0.001) ** 3)),
        (prism(RUIN), "n>0 U n=19", ruin(19)),
    ],
)
def test_one_in_a_billion_is_bounded_from_both_sides(model, path, exact):
    low, high = smc.check(model, f"P=? [ {path} ]", relative=0.2, alpha=1e-4, seed=1).interval
    assert exact / 1.5 < low <= exact <= high < exact * 1.5 < 1e-8
    low, high = smc.check(model, f"P=? [ !({path}) ]", relative=0.2, alpha=1e-4, seed=2).interval
    assert exact / 1.5 < 1 - high <= exact <= 1 - low < exact * 1.5


def test_a_rare_event_is_sought_without_being_asked_for():
    answer = smc.check(retry(), "P=? [ F<=54 loc[A]=done ]", at="T=2", seed=1)
    assert 1 - answer.estimate == pytest.approx((7 / 15) ** 27, rel=0.1)
    assert "1 minus that: 1.1" in repr(answer) and not answer.samples
    assert smc.check(retry(), "P=? [ F<=54 loc[A]=done ]", at="T=2", method="sequence").estimate == 1


def test_thresholds_of_many_nines_at_many_points():
    events = smc.RareEvents(simulation(retry(), "P>=0.99999 [ F<=30 loc[A]=done ]"))
    for timeout in (1, 2, 3, 5, 6, Fraction(5, 2)):
        missed = (1 - 0.8 * min(timeout / 3, 1)) ** (30 // timeout)
        assert events.test({"T": timeout}).verdict is bool(missed <= 1e-5)


def test_a_chain_with_a_parameter_is_solved_at_each_point():
    model = replaced(prism(RUIN), lambda node: Parameter(0) if node == constant(Fraction(15, 4)) else None)
    events = smc.RareEvents(simulation(replace(model, parameters=("down",)), "P=? [ n>0 U n=19 ]"))
    assert events.estimate({"down": Fraction(15, 4)}).value == pytest.approx(ruin(19), rel=1e-4)
    assert events.estimate({"down": Fraction(5, 2)}).value == pytest.approx(1 / (2**19 - 1), rel=1e-4)


def test_splitting_gives_one_side_and_no_verdict_that_needs_the_other():
    options = {"effort": 0.1, "seed": 1, "method": "splitting"}
    answer = smc.check(QUEUE, "P=? [ n>0 U n=19 ]", **options)
    assert ruin(19) / 3 < answer.interval[0] < ruin(19) and answer.interval[1] > 1e-6
    assert answer.estimate == pytest.approx(ruin(19), rel=0.4) and "cannot give the upper end" in repr(answer)
    assert smc.check(QUEUE, "P<1e-10 [ n>0 U n=19 ]", **options).verdict is False
    assert smc.check(QUEUE, "P<1e-7 [ n>0 U n=19 ]", **options).verdict is None


def test_a_way_that_splitting_does_not_favour_stays_inside_the_interval():
    leap = RUIN.replace("endmodule", "[] n=1 -> 5e-7 : (n'=19); endmodule")
    exact = smc.check(prism(leap), "P=? [ n>0 U n=19 ]").estimate
    low, high = smc.check(prism(leap), "P=? [ n>0 U n=19 ]", method="splitting", effort=0.02, seed=1).interval
    assert 50 * ruin(19) < exact and low <= exact <= high


@pytest.mark.parametrize(
    ("model", "path", "exact", "options"),
    [
        (stages("invariant x <= 1"), "G<=3.9 n<4", 0.1**4 / 24, {"relative": 0.5}),
        (prism(RUIN), "n>0 U n=12", ruin(12), {"method": "splitting", "effort": 0.002}),
    ],
)
def test_intervals_miss_no_more_often_than_alpha(model, path, exact, options):
    events, accuracy = smc.RareEvents(simulation(model, f"P=? [ {path} ]")), smc.Accuracy(0.1, **options)
    found = [events.estimate(None, accuracy, seed) for seed in range(40)]
    assert all(each.tally.runs and each.interval[0] > 0 for each in found)
    assert sum(not each.interval[0] <= exact <= each.interval[1] for each in found) <= 4
    assert sum(each.value for each in found) / len(found) == pytest.approx(exact, rel=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_boxes_agree_with_plain_runs_on_random_networks(seed):
    model, path = as_model(random_network(random.Random(seed)), marked=True), "F<=3 n = 1"
    least, most = chance(model, path).interval
    partition = DrawPartition(SymbolicRuns(model, parse_property(f"P=? [ {path} ]", model).formula.path), (), True)
    partition.refine(100_000, NO_LIMITS)
    tally = partition.sample(2000, random.Random(seed), NO_LIMITS) if partition.open_chance else None
    low, high = partition.bounds(binomial.interval(binomial.sequence, tally.successes, 2000, 1e-6) if tally else (0, 1))
    assert low <= most and least <= high < low + 0.1


def test_a_tie_between_two_times_proves_no_positive_probability():
    late = counting(
        "loc l0: invariant x <= 10000 when x = 10000 goto l1; loc l1: invariant x <= 10001 when True goto l2;"
        "loc l2: invariant True"
    )
    assert smc.check(late, "P>0 [ F<=10000 loc[A0]=l2 ]", seed=1).verdict is not True
    assert smc.check(late, "P>0 [ F<=10000.000001 loc[A0]=l2 ]", seed=1).verdict is True
    assert smc.check(late, "P>=1 [ F<=10002 loc[A0]=l2 ]", seed=1).verdict is True


def test_a_time_limit_keeps_the_bounds_found():
    answer = smc.check(QUEUE, "P=? [ n>0 U n=19 ]", relative=0.01, effort=1000, time_limit=0.5, seed=1)
    assert not answer.complete and answer.interval[0] <= ruin(19) <= answer.interval[1]


@pytest.mark.parametrize(
    ("query", "options", "message"),
    [
        ("S=? [ n=0 ]", {"relative": 0.1}, "are for 'P'"),
        ("P=? [ F n=0 ]", {"relative": 0.1, "samples": 10}, "choose their own samples"),
        ("P=? [ F n=0 ]", {"effort": 0}, "effort must lie"),
        ("P=? [ X X n=0 ]", {"method": "splitting"}, "needs one F, G or U"),
    ],
)
def test_refusals(query, options, message):
    with pytest.raises(InputError, match=message):
        smc.check(prism(RUIN), query, **options)
