"""The command, and the table of tiles."""

import csv
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from synthesis.commands import cartography
from synthesis.commands.tilemap import main
from synthesis.maps import save_map
from synthesis.results.document import save_cartography
from tests.maps.samples import by_hand, showcase


@pytest.fixture
def tilemap(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_cartography(showcase(), "result.json")
    return lambda *arguments: CliRunner().invoke(main, arguments)


def rows(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_a_saved_result_gives_the_same_picture(tilemap, tmp_path):
    outcome = tilemap(
        "result.json", "-o", "a.svg", "-o", "a.csv", "--axes", "b", "--at", "a = 0.5", "--color=probability"
    )
    assert outcome.exit_code == 0, outcome.output
    save_map(showcase(), "b.svg", ["b"], {"a": "1/2"}, "probability")
    assert (tmp_path / "a.svg").read_bytes() == (tmp_path / "b.svg").read_bytes()
    assert len(rows("a.csv")) == 7


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nothing.json", "-o", "map.png"], "cannot read nothing.json"),
        (["result.json", "-o", "map.png", "-o", "result.json"], "no known format"),
        (["result.json", "-o", "map.png", "--at", "a=0,5"], "--at:1:"),
        (["result.json", "-o", "map.png", "--at", "a=1", "--at", "a=2"], "twice"),
        (["result.json", "-o", "map.csv", "--axes", "a,z"], "unknown parameter 'z'"),
        (["result.json"], "Missing option"),
    ],
)
def test_bad_input_exits_with_2(tilemap, tmp_path, arguments, message):
    outcome = tilemap(*arguments)
    assert outcome.exit_code == 2
    assert message in outcome.output
    assert [path.name for path in tmp_path.iterdir()] == ["result.json"]


def test_the_table(tilemap):
    assert tilemap("result.json", "-o", "tiles.csv").exit_code == 0
    split = rows("tiles.csv")[3]
    assert list(split.values())[:8] == ["4", "mixed", "statistical", "0.2", "0.9", "3", "2", "no"]
    assert split["constraint"].startswith("a > 6 & b < 5")


def test_from_a_model_to_a_table(tilemap):
    box = Path(__file__).parents[2] / "casestudies/flip_flop/V0.box"
    assert CliRunner().invoke(cartography.main, [str(box), "-o", "result.json"]).exit_code == 0
    assert tilemap("result.json", "-o", "tiles.csv", "-o", "map.html").exit_code == 0
    assert {(row["verdict"], bool(row["violated"])) for row in rows("tiles.csv")} == {("good", False), ("bad", True)}
    assert '"heading":"Against A [ G' in Path("map.html").read_text("utf-8")


def test_no_cell_is_a_formula(tmp_path):
    result = by_hand({"": "good"}, names="a")
    noted = replace(result.tiles[0], judgement=replace(result.tiles[0].judgement, notes=('+1, "two"\nthree',)))
    save_map(replace(result, ranges={"=1+1": result.ranges["a"]}, tiles=(noted,)), tmp_path / "tiles.csv")
    (row,) = rows(tmp_path / "tiles.csv")
    assert row["notes"] == '\'+1, "two"\nthree'
    assert row["reference point"].startswith("'=1+1=") and row["constraint"].startswith("'=1+1 ")
