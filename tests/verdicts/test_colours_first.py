"""The box is coloured before its tiles, and tiles then get a budget."""

import json
from fractions import Fraction
from pathlib import Path

import pytest

from pta.errors import InputError
from synthesis import cartography, load_cartography
from synthesis.tiling import stages
from synthesis.verdicts import box, reclassify
from tests.verdicts.models import colour, judged, text


def ticker(name, clock, period, more=""):
    return (
        name,
        name.lower(),
        f"loc l: invariant {clock} <= {period} when {clock} = {period} sync {name.lower()} {more} goto l;",
    )


# Each ratio of the two periods has traces of its own. The first tick tells which period is shorter.
BEATS = text(
    [
        ticker("A", "x", "p", "do { x := 0; if first = 0 then first := 1 end }"),
        ticker("B", "y", "q", "do { y := 0; if first = 0 then first := 2 end }"),
    ],
    "p, q",
    "x, y",
    "first : int;",
).replace("loc[B] := l,", "loc[B] := l, first := 0")
RANGES = {"p": (1, 9), "q": (1, 9)}
PROBES = {(1, 2): "good", (Fraction(899, 100), 9): "good", (5, 5): "bad", (9, 1): "bad"}


@pytest.fixture(autouse=True)
def small_budgets(monkeypatch, tmp_path):
    monkeypatch.setattr(stages, "TILING_WORK", 1500)
    monkeypatch.setattr(stages, "_FIRST_WORK", 150)
    monkeypatch.setattr("synthesis.tiling.tasks._WORK_ON_GRID", 200)
    monkeypatch.setattr(box, "FIRST_STATES", 40)
    monkeypatch.chdir(tmp_path)
    Path("beats.imi").write_text(BEATS)
    Path("beats.box").write_text("p = 1 .. 9\nq = 1 .. 9\nproperty: A [ first = 0 W first = 1 ]")


def is_right(result):
    return all(result.verdict_at(dict(zip("pq", point, strict=True))) == found for point, found in PROBES.items())


def test_colours_need_no_tiles():
    result = cartography("beats.box", cover="none", output="map.json")
    assert is_right(result) and not result.tiles and result.stopped is None and result.reach == "everywhere"
    assert load_cartography("map.json") == result
    assert is_right(reclassify("map.json"))
    with pytest.raises(InputError, match="no property"):
        judged(BEATS, RANGES, cover="none")


def test_tiles_get_a_budget_unless_a_cover_is_asked_for():
    announced = []
    usual, grid = cartography("beats.box", announce=announced.append), cartography("beats.box", cover="grid")
    assert is_right(usual) and usual.stopped is None and usual.cover == "auto" and is_right(*announced)
    assert usual.uncovered and len(usual.tiles) < len(grid.tiles)
    assert all(grid.tile_at({"p": p, "q": q}) for p in range(1, 10) for q in range(1, 10))
    for tile in grid.tiles:
        assert tile.judgement.verdict == colour(grid, *tile.point)
        assert bool(tile.judgement.witness) == (tile.judgement.verdict == "bad")


def test_tiles_colour_the_box_where_its_own_search_does_not_end():
    result = judged(BEATS, {"p": (1, 3), "q": (1, 3)}, "no deadlock", cover="grid")
    assert not result.colours.is_final and {tile.judgement.verdict for tile in result.tiles} == {"good"}


def test_colours_outlast_a_limit_on_tiles_and_a_resumed_map_is_the_same():
    stopped = cartography("beats.box", tile_limit=1, output="map.json")
    assert stopped.stopped and is_right(stopped) and json.loads(Path("map.json").read_text())["good"]
    assert cartography("beats.box", output="map.json", resume=True) == cartography("beats.box")


def test_colours_are_printed_once_and_before_the_tiles(run_command):
    lines = run_command("cartography", "beats.box").stdout.splitlines()
    assert lines[0].startswith("Property:") and sum(line.startswith("Good region") for line in lines) == 1


def test_a_large_circuit_with_small_graphs_gets_all_its_tiles(monkeypatch):
    monkeypatch.undo()
    result = cartography(Path(__file__).parents[2] / "casestudies/memory_write/V0.box")
    assert result.cover == "dense" and not result.uncovered
