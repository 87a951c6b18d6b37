import json
from pathlib import Path

import pytest

from synthesis.reports.words import interval_words
from synthesis.verdicts import classification
from tests.verdicts.models import ORDER

BEFORE = "a always occurs before b"


@pytest.fixture
def answer(run_command, tmp_path, monkeypatch):
    """Runs a command in a folder with a saved result, whose box fixes a number and a switch."""
    monkeypatch.chdir(tmp_path)
    source = ORDER.replace("parameter;", "parameter; late : parameter; on = False : bool;").replace(
        "x = 2", "on & x = late"
    )
    Path("order.imi").write_text(source.replace("x <= 2", "x <= late"))
    Path("order.box").write_text("p = 0 .. 4\nlate = 2\non = True\n")

    def call(*arguments, status=0):
        done = run_command(*arguments, "--json")
        assert done.exit_code == status, done.output
        return done.stderr if status == 2 else json.loads(done.stdout)

    call("cartography", "order.box", "-o", "plain.json")
    return call


def tile_at(document, verdict, side):
    return next(t["id"] for t in document["tiles"] if t["verdict"] == verdict and side in t["constraints"])


def test_classify_gives_what_cartography_would(answer):
    before = Path("plain.json").read_text()
    assert answer("classify", "plain.json", "--property", BEFORE) == answer(
        "cartography", "order.box", "--property", BEFORE
    )
    assert Path("plain.json").read_text() == before


def test_a_changed_model_is_refused_and_a_moved_one_is_taken(answer):
    Path("order.imi").rename("moved.imi")
    assert "--model" in answer("classify", "plain.json", "--property", BEFORE, status=2)
    assert answer("classify", "plain.json", "--property", BEFORE, "--model", "moved.imi")["good"]
    Path("order.imi").write_text(Path("moved.imi").read_text().replace("x = p", "x >= p"))
    assert "has changed" in answer("classify", "plain.json", "--property", BEFORE, status=2)


def test_an_explanation_replays_and_stops_doing_so_at_a_good_point(answer):
    tile = tile_at(answer("classify", "plain.json", "--property", BEFORE, "-o", "map.json"), "bad", "p > 2")
    found = answer("explain", "map.json", tile, "-o", "run.json")
    assert [(step["delay"], step["action"]) for step in found["witness"]["steps"]] == [("2", "b")]
    assert found["violated"] == [BEFORE]
    assert answer("replay", "run.json")["end"]["time"] == "2"
    assert "invariant" in answer("replay", "run.json", "--at", "p=1")["fault"]


def test_a_witness_that_was_not_stored_is_found_again(answer, monkeypatch):
    stored = answer("classify", "plain.json", "--property", BEFORE)
    monkeypatch.setattr(classification, "MOST_WITNESSES", 0)
    lean = answer("classify", "plain.json", "--property", BEFORE, "-o", "map.json")
    assert not any(tile["witness"] for tile in lean["tiles"])
    assert [answer("explain", "map.json", t["id"])["witness"] for t in lean["tiles"]] == [
        t["witness"] for t in stored["tiles"]
    ]


def test_the_shortest_trace_between_two_tiles(answer):
    document = answer("classify", "plain.json", "--property", BEFORE)
    early, tie = tile_at(document, "good", "p < 2"), tile_at(document, "bad", "p = 2")
    found = answer("explain", "plain.json", early, tie)
    assert (found["only_in"], [step["action"] for step in found["witness"]["steps"]]) == (tie, ["b"])
    assert answer("explain", "plain.json", tie, tie)["same_traces"]


def test_runs_from_imitate_and_synthesize_replay(answer):
    Path("simple.imi").write_text(ORDER)
    Path("goal.imiprop").write_text("property := #witness EF(loc[B] = done);")
    answer("imitate", "simple.imi", "--pi0", "p=3", "--property", BEFORE, "-o", "one.json")
    answer("synthesize", "simple.imi", "goal.imiprop", "-o", "two.json")
    assert all(answer("replay", name, "--model", "simple.imi")["allowed"] for name in ("one.json", "two.json"))
    answer("imitate", "order.imi", "--pi0", "p=3", "--const", "late=2,on=True", "--property", BEFORE, "-o", "own.json")
    assert answer("replay", "own.json")["allowed"]


def test_a_query_alone_gives_a_heat_map_and_no_word_of_verdicts(answer, run_command):
    done = run_command("cartography", "order.box", "--property", "Pmax=? [ !taken(b) U taken(a) ]", "--plot", "m.svg")
    assert "(probability 0)" in done.stdout and "unknown" not in done.stdout and "good" not in done.stdout
    assert "probability" in Path("m.svg").read_text()


def test_a_heat_map_that_a_limit_leaves_empty_is_no_bad_input(answer):
    options = ("--plot", "m.svg", "--colour", "probability", "--time-limit", "1e-9")
    assert not answer("classify", "plain.json", "--property", "Pmax>0 [ F taken(a) ]", *options, status=3)["complete"]
    assert Path("m.svg").exists()


@pytest.mark.parametrize(
    ("interval", "words"),
    [
        ((0.7499, 0.9996), "in [0.749, 1]"),
        ((0.2, 0.9001), "in [0.2, 0.901]"),
        ((0.841796875, 0.841796875), "0.841796875"),
        ((1 - 2**-40, 1 - 2**-40), "0.9999999999990905"),
    ],
)
def test_printed_probabilities_claim_no_more_than_is_known(interval, words):
    assert interval_words(interval) == words


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("classify", "plain.json"), "no property"),
        (
            ("classify", "plain.json", "--property", BEFORE, "--plot", "m.png", "--colour", "probability"),
            "no probability",
        ),
        (("cartography", "order.box", "--axes", "p"), "add --plot"),
        (("cartography", "order.box", "--plot", "m.png", "-o", "./m.png"), "written twice"),
        (("explain", "plain.json", 1), "no verdict"),
        (("explain", "plain.json", 1, 99), "no tile 99"),
        (("explain", "plain.json", 1, 2, "-o", "plain.json"), "would be overwritten"),
        (("replay", "plain.json"), "holds no run"),
        (("replay", "order.box"), "not JSON"),
    ],
)
def test_bad_input(answer, arguments, words):
    assert words in answer(*arguments, status=2)
