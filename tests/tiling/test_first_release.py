"""Results that the first release wrote. They are released data: never write them again, make the code open them."""

import json
import shutil
import warnings
from dataclasses import replace
from pathlib import Path

import pytest

from pta.errors import InputWarning
from synthesis import InputError, Statistics, cartography, load_cartography, reclassify
from synthesis.results.document import cartography_document
from synthesis.results.migration import doubts

RELEASED = Path(__file__).with_name("first_release")
pytestmark = pytest.mark.filterwarnings("ignore::pta.errors.InputWarning")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def document(path):
    return json.loads(Path(path).read_text())


@pytest.mark.parametrize("path", sorted(path.name for path in RELEASED.glob("*.json")))
def test_a_result_opens_whole(path):
    written, stored = json.loads(json.dumps(cartography_document(load_cartography(path)))), document(path)
    assert {field: written[field] for field in stored} == stored


@pytest.mark.parametrize("name", ["buffer", "reply", "retry"])
def test_a_result_resumes_and_classifies_to_the_map_of_today(name):
    statistics = Statistics(seed=1)
    cartography(f"{name}.box", statistics=statistics, output="new.json")
    reclassify(f"{name}.json", statistics=statistics, output="classified.json")
    for path in (f"{name}.json", f"{name}-unfinished.json"):
        cartography(f"{name}.box", output=path, resume=True)
        assert document(path) == document("new.json")
    assert document("classified.json") == document("new.json")
    assert not list(Path().glob("*.earlier"))


def test_statistical_colours_are_doubted_and_judged_anew(run_command):
    stored = document("reply.json")
    (tile,) = (tile for tile in stored["tiles"] if tile["constraints"][0] == "timeout > 8")
    tile["verdict"] = tile["parts"][0]["verdict"] = "bad"  # as a wrong guess might have coloured it
    Path("reply.json").write_text(json.dumps(stored))
    with pytest.warns(InputWarning, match="guess at the sender"):
        assert load_cartography("reply.json").verdict_at({"timeout": 9}) == "bad"
    outcome = run_command("cartography", "reply.box", "-o", "reply.json", "--resume")
    assert outcome.exit_code == 0 and "judged anew" in outcome.stderr
    with warnings.catch_warnings(action="error"):
        assert load_cartography("reply.json").verdict_at({"timeout": 9}) == "good"


@pytest.mark.parametrize(
    ("text", "is_doubted"),
    [
        ("ack within 11", True),
        ("everytime a then eventually b within 2*p", True),
        ("no timelock", True),
        ("no deadlock", False),
        ("if b then a has happened within 3 before", False),
        ("A [ G loc[A] != within ]", False),
    ],
)
def test_only_proofs_that_timelocks_touch_are_doubted(text, is_doubted):
    assert bool(doubts(replace(load_cartography("buffer.json"), properties=(text,)))) == is_doubted


@pytest.mark.parametrize(("name", "other"), [("at_once", "in_order"), ("in_order", "at_once")])
def test_two_models_with_one_old_digest_are_told_apart(name, other):
    assert document(f"{name}.json")["model_digest"] == document(f"{other}.json")["model_digest"]
    assert reclassify(f"{name}.json").verdict_at({"p": 1}) == {"at_once": "good", "in_order": "bad"}[name]
    with pytest.raises(InputError, match="is not the model"):
        reclassify(f"{name}.json", model=f"{other}.imi")
    with pytest.raises(InputError, match="another model"):
        cartography(f"{other}.box", output=f"{name}.json", resume=True)


def test_tiles_that_rest_on_arrays_passed_by_value_are_refused():
    assert cartography("by_value.box").verdict_at({"p": 1}) == "bad"
    with pytest.raises(InputError, match="array arguments"):
        reclassify("by_value.json")
    with pytest.raises(InputError, match="array arguments"):
        cartography("by_value.box", output="by_value.json", resume=True)
