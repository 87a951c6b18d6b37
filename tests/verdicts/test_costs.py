"""Rewards as properties and as heat maps, and the best good point."""

import json
import math
from fractions import Fraction
from pathlib import Path

import pytest

from pta.errors import InputError
from synthesis import cartography, load_cartography
from synthesis.verdicts import Statistics, reclassify
from tests.verdicts.models import colour, judged, text

# A reply takes an exponential time with mean 1. If it has not come by time p, a second message is sent.
RETRY = text(
    [
        (
            "A",
            "",
            """loc first: invariant x <= p delay { exponential(1) } reward { waiting: 1 }
                when x < p goto done;
                when x = p reward { resent: 1 } goto second;
            loc second: invariant True delay { exponential(1) } when True goto done;
            loc done: invariant True""",
        )
    ],
    "p, q",
)
BOX = {"p": (Fraction(1, 2), 3), "q": (1, 2)}


@pytest.fixture
def mapped(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("retry.imi").write_text(RETRY)

    def work(*lines, **options):
        Path("retry.box").write_text("\n".join(["p = 0.5 .. 3", "q = 1 .. 2", *lines]))
        return cartography("retry.box", **{"statistics": Statistics(1, effort=0.1), **options})

    return work


def test_a_reward_with_both_bounds_colours_both_sides():
    """The mean wait is 1 - exp(-p)."""
    result = judged(RETRY, BOX, 'R{"waiting"}<=0.8 [ C<=3 ]', statistics=Statistics(1, effort=0.1))
    assert [colour(result, Fraction(n, 10), 1) for n in (5, 13, 20, 30)] == ["good", "good", "bad", "bad"]  # 1.61
    assert result.reach == "everywhere" and result.heat.quantity == "reward"


def test_a_reward_with_no_upper_bound_is_never_shown_to_be_low():
    result = judged(RETRY, BOX, 'R{"waiting"}<=0.8 [ F loc[A] = done ]', statistics=Statistics(1, effort=0.1))
    assert [colour(result, p, 1) for p in (Fraction(1, 2), 3)] == ["unknown", "bad"]
    assert "nothing in the model bounds" in " ".join(result.colours.judgement.notes)


def test_a_query_gives_a_heat_map_and_no_colour():
    result = judged(RETRY, BOX, 'R{"resent"}=? [ C<=10 ]', statistics=Statistics(1, effort=0.1))
    rows, columns = result.heat.counts
    expected = [math.exp(-0.5 - 2.5 * row / (rows - 1)) for row in range(rows) for _ in range(columns)]
    assert result.heat.values == pytest.approx(expected, abs=0.05)
    assert not result.region("good") and not result.region("bad")


def test_the_cheapest_good_point_lies_on_the_border(mapped):
    result = mapped('property: R{"waiting"}<=0.8 [ C<=3 ]', 'minimise: R{"resent"}=? [ C<=10 ]', output="map.json")
    (p, _), (low, high) = result.optimum.point, result.optimum.interval
    assert colour(result, *result.optimum.point) == "good" and 1.35 < p <= math.log(5)
    assert low < math.exp(-p) < high < low + 0.03 and not result.optimum.is_proved
    assert load_cartography("map.json") == result
    assert json.loads(Path("map.json").read_text())["optimum"]["point"]["p"] == str(p)


def test_a_sum_of_parameters_is_optimised_exactly(mapped):
    closed = mapped("property: A [ G (loc[A] = first => x <= 2) ]", "maximise: p - 2*q")
    assert (closed.optimum.point, closed.optimum.value, closed.optimum.is_proved) == ((2, 1), 0, True)
    opened = mapped("property: E [ F (loc[A] = first & x > 2) ]", "minimize: p + q")
    assert 3 < opened.optimum.value < 3.01 and "the best value, 3," in opened.optimum.notes[0]
    assert mapped("property: A [ G loc[A] = first ]", "minimise: p").optimum.point is None


def test_any_other_expression_is_searched(mapped):
    found = mapped("minimise: (p - 1.7) * (p - 1.7) + q", cover="none").optimum
    assert found.value == pytest.approx(1, abs=0.01) and not found.is_proved


def test_classify_keeps_the_objective(mapped):
    mapped("maximise: p", output="map.json")
    assert reclassify("map.json", ["A [ G (loc[A] = first => x <= 1) ]"]).optimum.value == 1


def test_a_changed_reward_is_judged_anew_on_resuming(mapped):
    line = 'property: R{"waiting"}<=0.8 [ C<=3 ]'
    assert colour(mapped(line, output="map.json"), 1, 1) == "good"
    Path("retry.imi").write_text(RETRY.replace("waiting: 1", "waiting: 3"))
    assert colour(mapped(line, output="map.json", resume=True), 1, 1) == "bad"


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["minimise: x"], "parameters alone"),
        (["minimise: 3"], "parameters alone"),
        (["minimise: P>=0.5 [ F<=1 loc[A] = done ]"], "only a 'P=\\?'"),
        (["minimise: p + r"], "retry.box:3:15"),
        (["minimise: p", "maximise: q"], "only one objective"),
    ],
)
def test_an_objective_that_is_no_number_is_refused(lines, message, mapped):
    with pytest.raises(InputError, match=message):
        mapped(*lines)
