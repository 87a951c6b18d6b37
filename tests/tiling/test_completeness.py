"""A map claims no more than it has, also when its file has been edited."""

import copy
import json
import random
import shutil
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import pytest

from benchmarks.models import metronomes
from pta.errors import InputWarning
from pta.linear import in_region
from pta.runtime.limits import Limits
from synthesis import InputError, cartography, load_cartography, make_box, reclassify
from synthesis.results.coverage import concluded, gaps

HERE, RESULT = Path(__file__).parent, Path("r.json")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(HERE / "first_release", tmp_path, dirs_exist_ok=True)
    shutil.copy(HERE / "band.imi", tmp_path)
    monkeypatch.chdir(tmp_path)


def edit(source, change):
    document = json.loads(Path(source).read_text())
    change(document)
    RESULT.write_text(json.dumps(document))


def test_any_missing_tile_is_found_even_a_point():
    result = cartography(make_box(metronomes(3).build(), {"p": (0, 9), "q": (0, 9)}))
    halves = [(Fraction(p, 2), Fraction(q, 2)) for p in range(19) for q in range(19)]
    assert len(result.tiles) > 10 and gaps(result) == ()
    for lost in result.tiles:
        rest = replace(result, tiles=tuple(tile for tile in result.tiles if tile is not lost))
        missing, kept = gaps(rest), [tile.constraints for tile in rest.tiles]
        assert all(in_region(missing, point) != in_region(kept, point) for point in (*halves[::9], lost.point))


def test_a_large_new_map_that_lacks_one_point_is_not_complete():
    result = cartography(make_box(metronomes(3).build(), {"p": (1, 1000), "q": (1, 1000)}))
    points = [tile for tile in result.tiles if sum(face.relation == "=" for face in tile.constraints) == 2]
    assert len(result.tiles) > 400 and concluded(result).stopped is None
    for lost in points[::20]:
        rest = concluded(replace(result, tiles=tuple(tile for tile in result.tiles if tile is not lost)))
        assert rest.stopped == "a loss of tiles" and in_region(rest.uncovered, lost.point)
    assert len(points) > 20
    with Limits(deadline=0).enforced():
        assert concluded(result) == replace(result, stopped="the time limit")


@pytest.mark.parametrize("source", ["buffer.json", "buffer-unfinished.json"])
def test_a_result_that_has_lost_tiles_is_computed_again(source):
    def lose(document):
        document["tiles"].pop()
        document.get("resume", {}).update(grid=[])

    edit(source, lose)
    with pytest.warns(InputWarning, match="lost some of its tiles"):
        assert cartography("buffer.box", output=RESULT, resume=True).tiles == cartography("buffer.box").tiles


def test_a_result_that_has_lost_a_tile_is_not_called_complete():
    edit("buffer.json", lambda document: document["tiles"].pop())
    with pytest.warns(InputWarning, match="lost some of its tiles"):
        for result in (load_cartography(RESULT), reclassify(RESULT)):
            assert result.stopped and in_region(result.uncovered, (Fraction(5, 2),))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda document: document.update(model=3), r"\$\.model"),
        (lambda document: document.update(statistics="many"), r"\$\.statistics"),
        (lambda document: document["tiles"][0]["point"].update(p="6"), "tile 1: its point lies outside"),
        (lambda document: document["tiles"][0].update(verdict="good"), "tile 1: its verdict"),
        (lambda document: document["box"].update(p=["7", "1"]), "box is empty"),
    ],
)
def test_an_edited_result_is_refused_by_its_field(change, message):
    edit("buffer.json", change)
    with pytest.raises(InputError, match=f"r.json is damaged: .*{message}"):
        load_cartography(RESULT)


def test_an_area_to_resume_outside_the_box_is_refused():
    edit("buffer-unfinished.json", lambda document: document["resume"]["grid"][0][0][0].clear())
    with pytest.raises(InputError, match="outside the box"):
        cartography("buffer.box", output=RESULT, resume=True)


def test_a_witness_without_its_reason_is_still_shown(run_command):
    edit("buffer.json", lambda document: document["tiles"][0]["witness"].pop("reason"))
    assert "starved" in run_command("explain", RESULT, 1).stdout


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@pytest.mark.parametrize("source", ["buffer.json", "buffer-unfinished.json"])
def test_no_edit_ends_in_a_traceback(source, run_command):
    chance, statuses = random.Random(1), set()

    def change(document):
        holder, key = chance.choice(list(places(document)))
        holder[key] = copy.deepcopy(
            chance.choice([None, True, -1, 3, 0.5, "", "p", "9", "1/0", [], [[]], {}, {"p": 1}])
        )

    for _ in range(25):
        edit(source, change)
        statuses.add(run_command("tilemap", RESULT, "-o", "tiles.csv").exit_code)
        statuses.add(run_command("explain", RESULT, 1).exit_code)
        statuses.add(run_command("classify", RESULT).exit_code)
        statuses.add(run_command("cartography", "buffer.box", "-o", RESULT, "--resume").exit_code)
    assert {0, 2} <= statuses <= {0, 2, 3}


@pytest.mark.parametrize(
    ("ranges", "options", "status", "named"),
    [
        ("0.1 .. 0.9", ["--cover", "grid"], 3, "--cover dense"),
        ("0.1 .. 0.9", ["--hole-tiles", 0], 3, "--hole-tiles"),
        ("0.66 .. 1", ["--hole-tiles", 0], 0, None),
        ("0.33 .. 0.9", ["--state-limit", 1], 3, "--state-limit"),
        ("0 .. 1", ["--time-limit", 1e-9], 3, "--time-limit"),
        ("-2 .. -1", [], 0, "other ranges"),
        ("0 .. 1", [], 0, None),
    ],
)
def test_a_map_that_decides_nothing_says_so_first(ranges, options, status, named, run_command, monkeypatch):
    monkeypatch.setattr("synthesis.verdicts.box.BoxJudge.prove", lambda *_, **__: None)  # as if that search never ended
    Path("band.box").write_text(f"p = {ranges}\nproperty: A [ G loc[A] != fault ]\n")
    outcome = run_command("cartography", "band.box", *options, "-o", RESULT)
    first = outcome.stdout.splitlines()[0]
    assert outcome.exit_code == status and json.loads(RESULT.read_text())["complete"] == (status == 0)
    assert first.startswith("This map decides nothing") and named in first if named else "decides" not in first


def test_a_larger_budget_for_holes_goes_on_from_a_map_that_decided_nothing():
    Path("band.box").write_text("p = 0.1 .. 0.9\n")
    assert cartography("band.box", hole_tiles=0, output=RESULT).stopped
    assert cartography("band.box", output=RESULT, resume=True).stopped
    assert len(cartography("band.box", hole_tiles=9, output=RESULT, resume=True).tiles) == 3
