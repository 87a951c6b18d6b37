"""Clock rates in an interval, and priorities, in exact analysis of `.imi` models."""

from dataclasses import replace
from fractions import Fraction

import pytest

import smc
from pta.errors import InputError
from pta.linear import in_region
from pta.model.semantics import Network
from pta.readers import parse_model
from synthesis import check, inverse_method, synthesize
from synthesis.runs import NotARun, TimedRun, replay

# A slot opens when the drifting clock shows 10, which is between the times 8 and 25/2. It is missed after p.
SLOT = """
var x, t : clock; p : parameter;
automaton node actions: open, miss;
loc waiting: invariant x <= 10 & t <= 20 flow { x' in [4/5, 5/4] }
    when x = 10 sync open goto sending;
    when t > p sync miss goto missed;
loc sending: invariant True flow { x' in [4/5, 5/4] }
loc missed: invariant True
end
init := { discrete = loc[node] := waiting; continuous = x = 0 & t = 0 & p >= 0; }
end
"""
POINTS = [Fraction(n, 2) for n in range(14, 29)]


@pytest.mark.parametrize(
    ("query", "holds"),
    [
        ("E<> node.missed", lambda p: p < 12.5),
        ("A<> node.sending", lambda p: p >= 12.5),
        ("E<> node.sending && t <= p", lambda p: p >= 8),
        ("E<> node.waiting && t - x >= p - 10", lambda p: p <= 12.5),
        ("A[] node.waiting imply not deadlock", lambda p: True),
        ("open within p", lambda p: p >= 12.5),
        ("Pmin>=1 [ F node.sending ]", lambda p: p >= 12.5),
    ],
)
def test_regions(query, holds):
    region = synthesize(parse_model(SLOT), query).region
    assert [in_region(region, (p,)) for p in POINTS] == list(map(holds, POINTS))


def test_a_tile_ends_where_the_slowest_clock_stops_missing():
    (tile,) = inverse_method(parse_model(SLOT), {"p": 9}).region
    assert [in_region([tile], (p,)) for p in POINTS] == [p < 12.5 for p in POINTS]


def test_a_witness_says_how_far_the_clock_drifted():
    model = parse_model(SLOT)
    run = check(model, "E<> node.sending && t <= p", at={"p": 8}).evidence.run
    assert (run.steps[0].delay, run.steps[0].gains) == (8, {"x": 10})
    assert replay(Network(model), TimedRun.from_document(run.document()))[0].clocks == (10, 8)
    with pytest.raises(NotARun, match="cannot advance by 10"):
        replay(Network(model), replace(run, steps=(run.steps[0]._replace(delay=7),)))


def test_what_cannot_follow_a_drift_says_so():
    with pytest.raises(InputError, match="cannot draw the rate of 'x'"):
        smc.check(parse_model(SLOT), "P=? [ F node.missed ]", at="p=9")
    with pytest.raises(InputError, match="rate in an interval"):
        check(parse_model(SLOT), "A<> x > 3", at={"p": 9})


def test_a_priority_blocks_only_while_the_higher_action_is_possible():
    text = SLOT.replace(" flow { x' in [4/5, 5/4] }", "").replace("x = 10", "x < 3 | x >= 6")
    region = synthesize(parse_model(text.replace("init :=", "priority miss < open; init :=")), "E<> node.missed").region
    assert [in_region(region, (p,)) for p in range(10)] == [p < 6 for p in range(10)]
