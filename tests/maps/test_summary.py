"""The summary, against closed forms and against plain set operations."""

import itertools
import json
import math
import random
from dataclasses import replace
from fractions import Fraction

import pytest
from scipy.spatial import ConvexHull

from pta.errors import InputError
from pta.geometry.polyhedra import Polyhedron
from pta.geometry.regions import merge, subtract_all
from pta.linear import box_piece, in_piece, in_region, parse_region
from pta.runtime.limits import Budget
from synthesis.reports.cartography import Cartography
from synthesis.results import BoxColours, Part
from synthesis.summary import GoodRegion, margin, region, summarise
from synthesis.summary.volume import volume
from tests.maps.samples import at_random, by_hand, from_cells, piece, showcase, tile


def cube_is_good(result, centre, radius):
    cube = box_piece([(x - radius, x + radius) for x in centre])
    opened = Polyhedron(len(centre), [face._replace(relation=">") for face in cube])
    return not subtract_all(opened.where(*box_piece(list(result.ranges.values()))), result.region("good"))


def overlapping(seed, dimension):
    """Two random maps of one box, on top of each other."""
    first, second = (at_random(seed + k, dimension, 9, size=12, verdicts=("good", "unknown")) for k in (0, 1000))
    return replace(first, tiles=first.tiles + second.tiles)


def test_words_and_document():
    result = by_hand({"a < 2 & b < 6": "good", "a >= 2 & 2*a < 10 & b < 6": "good", "a >= 5": "bad", "b >= 6": "bad"})
    summary = summarise(result)
    assert summary.words().splitlines() == [
        "Good region (30% of the box):",
        "     a < 5 & b < 6",
        "Most robust point: a = 2.5, b = 3",
        "Margin: 2.5; the point stays good while each parameter moves by less than that",
    ]
    document = json.loads(json.dumps(summary.document()))
    assert (document["share_exact"], document["margin"], document["point"]) == ("3/10", "5/2", {"a": "5/2", "b": "3"})
    good = parse_region(document["good"], "ab")
    assert in_region(good, (0, 0)) and not in_region(good, (5, 0)) and not in_region(good, (-1, 0))


def test_the_best_point_may_lie_across_pieces_that_do_not_merge():
    summary = summarise(by_hand({"a < 5 & b < 9": "good", "a >= 5 & b > 1": "good"}))
    assert (len(summary.good), summary.margin, summary.proved) == (2, 4, True)


def test_a_pinwheel_is_one_piece():
    blades = ["a < 7 & b < 3", "a >= 7 & a < 9 & b < 7", "a >= 3 & a < 9 & b >= 7", "a < 3 & b >= 3"]
    result = by_hand(dict.fromkeys([*blades, "a >= 3 & a < 7 & b >= 3 & b < 7"], "good"))
    assert summarise(result).good == (piece("a < 9"),)


def test_one_missing_point_counts():
    result = by_hand(dict.fromkeys(["a < 5", "a > 5", "b < 5", "b > 5"], "good"))
    summary = summarise(result)
    assert (summary.share, summary.margin.distance) == (1, Fraction(5, 2))
    assert "almost all of the box" in summary.words()
    assert margin(result, {"a": 5, "b": 5}) is None
    assert margin(result, {"a": "21/4", "b": 4.5}) == 0.5


def test_nothing_everything_and_a_line():
    assert summarise(by_hand({"": "bad"})).words() == "No point of the box is known to be good."
    whole = summarise(by_hand({"a < 3": "good", "a >= 3": "good"}))
    assert (whole.good, whole.share, whole.point, whole.margin.distance) == (((),), 1, {"a": 5, "b": 5}, math.inf)
    assert summarise(by_hand({"": "good"}, names="")).words() == "The whole box is good."
    line = summarise(by_hand({"a = b & a > 9": "good"}))
    assert (line.share, line.margin.distance) == (0, 0)
    assert line.point["a"] == line.point["b"] > 9


def test_a_range_of_one_value_has_no_say():
    ranges = {"a": (Fraction(0), Fraction(10)), "b": (Fraction(4), Fraction(4))}
    summary = summarise(Cartography(ranges, (tile(1, piece("a < b") + box_piece(list(ranges.values())), 2, "good"),)))
    assert (summary.share, summary.point, summary.margin.distance) == (Fraction(2, 5), {"a": 2, "b": 4}, 2)


def test_what_simulation_calls_both_good_and_bad_is_not_good():
    box = box_piece([(0, 10)] * 2)
    tiles = tuple(
        tile(number, piece(text) + box, 2, verdict, basis="statistical")
        for number, (text, verdict) in enumerate((("a < 6", "good"), ("a > 4", "bad")))
    )
    result = replace(by_hand({}), tiles=tiles)
    assert summarise(result).good == (piece("a <= 4"),)
    assert margin(result, {"a": 5, "b": 5}) is None


def test_margin_needs_a_whole_point():
    assert margin(showcase(), {"a": 11, "b": 1}) is None
    with pytest.raises(InputError, match="'b' has no value"):
        margin(showcase(), {"a": 1})


@pytest.mark.parametrize("dimension", [2, 3, 4, 5])
def test_volumes_agree_with_qhull(dimension):
    shapes = [Polyhedron(dimension, tile.constraints) for tile in at_random(1, dimension, 12, thin=0).tiles]
    volumes = [volume(shape, Budget(math.inf)) for shape in shapes]
    assert sum(volumes) == 60**dimension
    for shape, found in zip(shapes, volumes, strict=True):
        assert found == pytest.approx(ConvexHull(shape.vertices()).volume if found else 0)


@pytest.mark.parametrize(("seed", "dimension"), [(seed, 1 + seed % 3) for seed in range(30)])
def test_random_overlapping_maps(seed, dimension):
    result, generator = overlapping(seed, dimension), random.Random(seed)
    good, summary = GoodRegion(result), summarise(result)
    box = Polyhedron(dimension, box_piece(list(result.ranges.values())))
    pieces = [box.where(*piece) for piece in summary.good]
    assert not any(subtract_all(shape, result.region("good")) for shape in pieces)
    assert not any(subtract_all(box.where(*part), summary.good) for part in result.region("good"))
    assert summary.merged and all(len(merge(pair)) == 2 for pair in itertools.combinations(pieces, 2))
    missing = sum(volume(shape, Budget(math.inf)) for shape in subtract_all(box, result.region("good")))
    assert summary.share == 1 - Fraction(missing, 12**dimension)

    best = tuple(summary.point.values())
    assert summary.proved and good.margin(best) == summary.margin
    tried = [tuple(Fraction(generator.randint(0, 48), 4) for _ in best) for _ in range(150)]
    for point in (best, *tried[:8]):
        found = good.margin(point)
        assert (found is not None) == in_region(result.region("good"), point)
        if found is not None:
            assert cube_is_good(result, point, min(found.distance, 99))
            assert found == math.inf or not cube_is_good(result, point, found.distance + Fraction(1, 10**9))
            assert good.clearance(point) == min(found.distance, found.edge)
    assert all(room <= good.clearance(best) for room in map(good.clearance, tried) if room)


def test_parameters_that_no_tile_constrains_cost_nothing():
    names = [f"p{axis}" for axis in range(30)]
    summary = summarise(by_hand({"p3 < p20": "good", "p3 >= p20": "bad"}, names))
    assert (summary.share, summary.margin, summary.proved) == (Fraction(1, 2), 2.5, True)


def test_thirty_linked_parameters_get_an_estimate_and_a_true_margin():
    names = [f"p{axis}" for axis in range(30)]
    summary = summarise(by_hand({"+".join(names) + " < 150": "good"}, names))
    low, high = summary.share_interval
    assert low < 0.5 < high < low + 0.02
    assert (set(summary.point.values()), summary.margin) == ({Fraction(5, 2)}, 2.5)
    assert "estimated" in summary.words() and summary.document()["share_exact"] is None


@pytest.mark.parametrize("budget", ["_CUTTING_STEPS", "_SEARCH_STEPS", "_VOLUME_STEPS"])
def test_past_a_budget_the_answer_is_weaker_and_says_so(monkeypatch, budget):
    result = at_random(3, 3, 40)
    truth = summarise(result)
    monkeypatch.setattr(region, budget, 1)
    summary = summarise(result)
    low, high = summary.share_interval or (summary.share, summary.share)
    assert low <= truth.share <= high
    assert 0 < min(summary.margin, summary.margin.edge) <= truth.margin
    assert cube_is_good(result, tuple(summary.point.values()), summary.margin.distance)
    admission = {
        "_CUTTING_STEPS": "too large to merge",
        "_SEARCH_STEPS": "a better one may exist",
        "_VOLUME_STEPS": "estimated",
    }
    assert admission[budget] in summary.words() and admission[budget] not in truth.words()


SHAPES = {
    "disc": (2, lambda a, b: (a - 30) ** 2 + (b - 28) ** 2 < 650),
    "all but a valley": (2, lambda a, b: abs(a + b - 55) > 4),
    "outside a circle": (2, lambda a, b: a * a + b * b > 1600),
    "ball": (3, lambda a, b, c: a * a + b * b + c * c < 4000),
    "two intervals": (1, lambda a: not 20 < a < 31),
}


@pytest.mark.parametrize("name", SHAPES)
def test_a_region_of_cells_is_told_by_a_few_inequalities_within_it(name):
    dimension, is_good = SHAPES[name]
    result = from_cells(1, dimension, is_good, count=30 if dimension == 1 else 600)
    summary, box = summarise(result), Polyhedron(dimension, box_piece(list(result.ranges.values())))
    assert 1 <= len(summary.inner) <= 4 and summary.inner_share > 0.65
    others = result.region("bad") + result.region("unknown")
    assert all(box.where(*piece, *other).is_empty() for piece in summary.inner for other in others)
    assert cube_is_good(result, tuple(summary.point.values()), summary.margin.distance)

    lines, chance = summary.words().splitlines(), random.Random(0)
    assert "inner approximation" in lines[0] and max(map(len, lines)) < 140
    for _ in range(100):  # what is printed, read as Python, is what was checked
        point = {name: Fraction(chance.randrange(600_000), 10_000) + Fraction(1, 10**7) for name in result.parameters}
        for line, faces in zip(lines[1:], summary.inner, strict=False):
            assert eval(line[5:].replace("&", "and"), dict(point)) == in_piece(faces, list(point.values()))


def test_the_point_avoids_a_timelock_that_only_a_tile_knows_of():
    whole = by_hand({"": "good"})
    parts = (Part(piece("a < 4"), "good"), Part(piece("a >= 4"), "good", timelock=True))
    marked = replace(whole.tiles[0], judgement=replace(whole.tiles[0].judgement, parts=parts))
    summary = summarise(replace(whole, tiles=(marked,), colours=BoxColours(whole.tiles[0].judgement, True)))
    assert (summary.point["a"], summary.timelocks.clearance, summary.timelocks.share) == (2, 2, Fraction(3, 5))
