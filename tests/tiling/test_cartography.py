import json
import os
from fractions import Fraction
from pathlib import Path

import pytest

from benchmarks.models import fischer, metronomes, pipeline
from pta.geometry.polyhedra import Polyhedron
from pta.linear import box_piece, in_region, piece_words
from pta.model.semantics import Network
from pta.zones.scope import Area
from synthesis import InputError, ModelBuilder, cartography, load_cartography, make_box, read_model, reclassify
from synthesis.exploration.graph import Stage
from synthesis.exploration.sweep import Sweep
from synthesis.results.document import cartography_document
from synthesis.tiling import cover

HERE = Path(__file__).parent
BAND = HERE / "band.imi"


def band(low, high, **options):
    return cartography(make_box(read_model(BAND), {"p": (low, high)}), **options)


def words(result, region):
    return sorted(piece_words(piece, result.parameters) for piece in region)


def test_the_grid_misses_the_band_and_says_so():
    result = band(0, 1, cover="grid")
    assert words(result, result.uncovered) == ["3*p > 1 & 3*p < 2"] and result.stopped is None
    assert result.tile_at({"p": 0.5}) is None


def test_the_default_finds_the_band():
    result = band(0, 1, properties=["A [ G loc[A] != fault ]"])
    assert len(result.tiles) == 3 and not result.uncovered
    assert [result.verdict_at({"p": p}) for p in ("1/3", "1/2", "2/3", 5)] == ["good", "bad", "good", "unknown"]


def test_points_outside_the_initial_constraint_are_excluded():
    result = band(-2, 1)
    assert words(result, result.excluded) == ["p + 2 >= 0 & p < 0"] and not result.uncovered
    assert band(-2, -1).tiles == ()


def test_a_box_of_a_trillion_points_costs_what_its_tiles_cost():
    result = cartography(make_box(metronomes(2).build(), {"p": (1, 10**6), "q": (1, 10**6)}))
    assert len(result.tiles) < 100 and not result.uncovered
    assert result.tile_at({"p": 999_999, "q": 123_456})


def test_a_box_in_many_dimensions():
    result = cartography(make_box(pipeline(14).build(), {f"d{i}": (1, 10) for i in range(14)}))
    assert len(result.tiles) == 8 and not result.uncovered  # on time, or late in one of the last seven stages


def test_endless_holes_are_left_uncovered(monkeypatch):
    monkeypatch.setattr(cover, "_HOLE_STATES", 1500)
    result = cartography(make_box(fischer(2).build(), {"write": (0, 3), "patience": (0, 3)}), hole_tiles=4)
    assert result.stopped is None and in_region(result.uncovered, (3, Fraction(1, 10**6)))
    assert all(result.tile_at({"write": a, "patience": b}) for a in range(4) for b in range(4))


@pytest.mark.parametrize("limit", [{"tile_limit": 2}, {"state_limit": 2}, {"time_limit": 1e-9}])
def test_what_a_limit_leaves_is_uncovered(limit):
    result = band(0, 1, **limit)
    assert "limit" in result.stopped and len(result.tiles) < 3
    for point in (Fraction(n, 6) for n in range(7)):
        assert bool(result.tile_at({"p": point})) != in_region(result.uncovered, (point,))


def test_a_limit_that_is_not_passed_stops_nothing():
    assert band(0, 1, tile_limit=3).stopped is None


def test_the_command_stores_and_draws_a_partial_map(run_command, tmp_path):
    (box := tmp_path / "V0.box").write_text(f"model: {BAND}\np = 0 .. 1\n")
    files = ["-o", tmp_path / "r.json", "--plot", tmp_path / "m.svg", "--traces", tmp_path / "t.dot"]
    outcome = run_command("cartography", box, "--tile-limit", 1, "--json", *files)
    assert outcome.exit_code == 3 and json.loads(outcome.stdout)["complete"] is False
    assert json.loads(outcome.stdout) == json.loads((tmp_path / "r.json").read_text())
    assert (tmp_path / "m.svg").exists() and (tmp_path / "t-1.dot").exists()
    assert run_command("cartography", box, "--resume", "-o", tmp_path / "r.json").exit_code == 0
    assert load_cartography(tmp_path / "r.json").tiles == band(0, 1).tiles


@pytest.mark.parametrize("what", ["box", "model", "property", "cover"])
def test_resuming_another_job_is_refused(what, tmp_path):
    (model := tmp_path / "band.imi").write_text(BAND.read_text())
    (box := tmp_path / "V0.box").write_text("p = 0 .. 1\n")
    cartography(box, tile_limit=1, output=(path := tmp_path / "r.json"))
    stored = path.read_text()
    options = {"property": {"properties": ["E [ F loc[A] = done ]"]}, "cover": {"cover": "grid"}}.get(what, {})
    if what == "box":
        box.write_text("p = 0 .. 2\n")
    if what == "model":
        model.write_text(BAND.read_text().replace("3*x < 2", "4*x < 3"))
    with pytest.raises(InputError, match=f"another {what}"):
        cartography(box, output=path, resume=True, **options)
    assert path.read_text() == stored


def test_a_full_disk_leaves_the_earlier_result(tmp_path, monkeypatch):
    band(0, 1, output=(path := tmp_path / "r.json"))
    stored = path.read_text()

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        band(0, 2, output=path)
    assert path.read_text() == stored and os.listdir(tmp_path) == ["r.json"]


@pytest.mark.parametrize("text", ["", "[1]", '{"tiles": [], "format": 2}', '{"tiles": [], "format": 1}'])
def test_a_damaged_result_is_bad_input(text, tmp_path):
    (path := tmp_path / "r.json").write_text(text)
    with pytest.raises(InputError, match=r"r\.json"):
        load_cartography(path)


# The two stored samples are released data. Never write them again: make the code open them.


def test_the_finished_sample_of_format_1_opens_whole():
    result = load_cartography(HERE / "format-1.json")
    stored = json.loads((HERE / "format-1.json").read_text())
    written = json.loads(json.dumps(cartography_document(result)))
    assert {field: written[field] for field in stored} == stored
    assert result.verdict_at({"p": "1/2"}) == "bad" and result.tile_at({"p": "1/2"}).judgement.witness
    recoloured = reclassify(HERE / "format-1.json", ["E [ F loc[A] = fault ]"], model=BAND)
    assert recoloured.verdict_at({"p": "1/2"}) == "good"


def test_the_unfinished_sample_of_format_1_resumes(tmp_path):
    (path := tmp_path / "r.json").write_text((HERE / "format-1-unfinished.json").read_text())
    assert band(-1, 1, output=path, resume=True).tiles == band(-1, 1).tiles


def test_a_result_shows_itself_in_a_notebook():
    page = band(0, 1)._repr_html_()
    assert "data:image/png;base64," in page and "3*p &gt; 1" in page


def test_bounds_that_variables_set_are_learnt_before_extrapolation_is_trusted():
    """y is never below x, so the edge is dead. An extrapolation that knew neither bound would revive it."""
    model = ModelBuilder(["x", "y"], ["p"], {"n": 2})
    model.automaton("A").location("a").location("b").edge("a", "b", "x > n & y < n + p")
    area = Area(Polyhedron(1, box_piece([(-1, 0)])))
    assert Sweep(Network(model.build()), area, (0,), stage=Stage.SHRINKING).explore().transitions == 0
