"""Comparing two maps."""

import json
import random
import re
from dataclasses import replace
from fractions import Fraction

import pytest
from click.testing import CliRunner

from pta.errors import InputError
from pta.linear import in_region, parse_region
from synthesis import compare_maps
from synthesis.commands.tilemap import main
from synthesis.maps import comparison_figure
from synthesis.maps.colours import PAINTS
from synthesis.summary import changes
from tests.maps.samples import at_random, by_hand, designed, piece
from tests.maps.test_pictures import colours


def later():
    """Its parameters are in the other order."""
    return by_hand({"a < 6": "good", "a >= 6 & a < 9": "bad"}, names="ba", order=("a", "b"))


def test_words_and_picture():
    comparison = compare_maps(designed(), later())
    assert comparison.words().splitlines() == [
        "Became good, was bad (8% of the box):",
        "     a < 6 & b + a >= 12",
        "Became bad, was good (13.5% of the box):",
        "     a >= 6 & a < 9 & b + a < 12",
        "Became undecided, was good (2.5% of the box):",
        "     a >= 9 & b + a < 12",
        "Became undecided, was bad (7.5% of the box):",
        "     a >= 9 & b + a >= 12",
        "Design points:",
        "  nominal (a = 3, b = 4): good, margin 2.5; now good, margin 3",
    ]
    found = colours(comparison_figure(comparison), (1, 1), (5, 9), (7, 1), (8, 9), (9.5, 5))
    expected = ("still good", "became good", "became bad", "still bad", "became undecided")
    assert found == [PAINTS[name].colour for name in expected]


def test_a_change_on_a_face_alone_is_found_and_drawn():
    comparison = compare_maps(by_hand({"a <= 5": "good", "a > 5": "bad"}), by_hand({"a < 5": "good", "a >= 5": "bad"}))
    assert comparison.words() == "Became bad, was good (too thin to have a volume):\n     a = 5"
    assert colours(comparison_figure(comparison), (5, 5)) == [PAINTS["became bad"].colour]


def test_other_tiles_with_the_same_colours_are_no_change():
    comparison = compare_maps(by_hand({"a < 5": "good", "a >= 5": "good"}), by_hand({"": "good"}, size=20))
    assert "only their common part" in comparison.words() and "No point has changed" in comparison.words()


@pytest.mark.parametrize("seed", range(9))
def test_random_maps_point_by_point(seed, monkeypatch):
    monkeypatch.setattr(changes, "_MOST_SHOWN", 0)
    size, chance = 1 + seed % 3, random.Random(seed)
    maps = [at_random(seed + k, size, 12, size=8, verdicts=("good", "bad", "unknown"), thin=0.3) for k in (0, 99)]
    comparison = compare_maps(*maps)
    for _ in range(200):
        point = {name: Fraction(chance.randint(0, 16), 2) for name in maps[0].parameters}
        pair = tuple(each.verdict_at(point).replace("unknown", "undecided") for each in maps)
        found = [change[:2] for change in comparison.changes if in_region(change.region, list(point.values()))]
        assert found == [pair] * (pair[0] != pair[1])

    for new, old, example in re.findall(r"Became (\w+), was (\w+) .*, as at (.*)", comparison.words()):
        point = dict(entry.split(" = ") for entry in example.split(", "))
        assert [each.verdict_at(point).replace("unknown", "undecided") for each in maps] == [old, new]

    monkeypatch.setattr(changes, "_CUTTING_STEPS", 1)
    rough = compare_maps(*maps)
    assert "too large to compare exactly" in rough.words() and rough.document()["became_bad"] is None
    shares = {change[:2]: change.share for change in comparison.changes}
    assert all(change.share == pytest.approx(shares[change[:2]], abs=0.015) for change in rough.changes)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (by_hand({"": "good"}, names="ac"), "different parameters"),
        (by_hand({"": None}), "the second map has no colours"),
        (replace(later(), ranges={"b": (0, 10), "a": (11, 12)}), "no point in common"),
    ],
)
def test_maps_that_cannot_be_compared(other, message):
    with pytest.raises(InputError, match=message):
        compare_maps(designed(), other)


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    designed().save("old.json")
    replace(later(), uncovered=parse_region([["a >= 9"]], "ba")).save("new.json")
    answer = CliRunner().invoke(main, ["old.json", "new.json", "-o", "changes.svg", "--json"])
    found = json.loads(answer.stdout)
    became_bad = parse_region(found["became_bad"], "ab")
    assert in_region(became_bad, (6, 0)) and not in_region(became_bad, (6, 6)) and not in_region(became_bad, (6, -1))
    assert "became bad" in (tmp_path / "changes.svg").read_text()
    assert CliRunner().invoke(main, ["old.json", "new.json", "-o", "changes.html"]).exit_code == 2


def test_excluded_points_are_not_called_undecided():
    before = by_hand({"a >= 2": "good"}, excluded=(piece("a < 2"),))
    after = by_hand({"a >= 5": "good", "a < 1": "bad"}, excluded=(piece("a >= 1 & a < 5"),))
    comparison = compare_maps(before, after)
    assert [(change.before, change.after, change.share) for change in comparison.changes] == [
        ("excluded", "bad", Fraction(1, 10)),
        ("good", "excluded", Fraction(3, 10)),
    ]
    assert "undecided" not in comparison.words() and comparison.document()["became_undecided"] == []
    found = colours(comparison_figure(comparison), (1.5, 5), (3, 5))
    assert PAINTS["still undecided"].colour not in found
