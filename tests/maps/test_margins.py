"""Margins, design points and gates."""

import json
import math
import random
from dataclasses import replace
from fractions import Fraction

import pytest
from click.testing import CliRunner

from pta.errors import InputError
from pta.geometry.polyhedra import Polyhedron
from pta.geometry.regions import subtract_all
from pta.linear import axis_bound, box_piece, in_region
from synthesis import explain_point, load_cartography, read_model, synthesize
from synthesis.commands import cartography, check, classify, explain, imitate, replay, smc
from synthesis.results import Audit, BoxColours, Judgement, Part
from synthesis.summary import margin, margins
from synthesis.summary.designs import Terrain
from synthesis.summary.requirements import map_shortfalls
from tests.maps.samples import at_random, by_hand, showcase

MODEL = """var x : clock; timeout, latency : parameter;
automaton m
loc waiting: invariant x <= timeout & x <= latency
  when x = latency & x < timeout goto served;
  when x = timeout goto failed;
loc served: invariant True
loc failed: invariant True
end
init := { discrete = loc[m] := waiting; continuous = x = 0 & timeout >= 0 & latency >= 0; } end"""
BOX = "timeout = 1 .. 200\nlatency = 1 .. 100\nunit: ms\nproperty: A [ G loc[m] != failed ]\n"


def test_the_edge_of_the_box_is_told_apart():
    found = margin(by_hand({"a < 8": "good", "a >= 8": "bad"}), {"a": 1, "b": 5})
    assert (found.distance, found.edge, found.nearest) == (7, 1, {"a": 8, "b": 5})
    assert found.alone == {"a": (math.inf, 7), "b": (math.inf, math.inf)}
    assert margin(by_hand({"": "good"}), {"a": 1, "b": 5}) == math.inf


def test_a_margin_compares_like_a_number():
    found = margin(by_hand({"a < 8": "good"}), {"a": 7.9, "b": 5})
    assert found == 0.1 == found and 0.1 <= found < 1 and 0 < found <= Fraction(1, 10) and found != "0.1"
    assert (float(found), f"{found:.2f}", str(found), min(found, 3)) == (0.1, "0.10", "1/10", found)


def is_good(result, ranges, centre):
    """Whether an open box is good as far as it lies in the map. A range of one value is that value."""
    faces = [
        axis_bound(len(centre), axis, "=", centre[axis]) if low == high else face._replace(relation=">")
        for axis, (low, high) in enumerate(ranges)
        for face in box_piece(ranges)[2 * axis : 2 * axis + 2]
    ]
    shape = Polyhedron(len(centre), [*faces, *box_piece(list(result.ranges.values()))])
    return not subtract_all(shape, result.region("good"))


@pytest.mark.parametrize("seed", range(24))
def test_margins_agree_with_plain_subtraction(seed):
    size, chance, tiny = 1 + seed % 4, random.Random(seed), Fraction(1, 10**9)
    result = at_random(seed, size, 14, size=12, verdicts=("good",) * 4 + ("bad", "unknown"), thin=0.3)
    terrain = Terrain(result)
    for _ in range(8):
        point = [Fraction(chance.randint(0, 24), 2) for _ in range(size)]
        weights = [Fraction(chance.randint(axis == 0, 3), 2) for axis in range(size)]
        names = result.parameters
        design = terrain.design(dict(zip(names, point, strict=True)), dict(zip(names, weights, strict=True)))
        assert design.verdict == result.verdict_at(dict(zip(names, point, strict=True)))
        if (bad := design.nearest_bad).point:
            assert in_region(result.region("bad"), bad.point)
            assert 0 <= max(abs(x - y) for x, y in zip(point, bad.point, strict=True)) - bad.distance < 0.5
            cube = box_piece([(x - bad.distance + tiny, x + bad.distance - tiny) for x in point])
            assert all(Polyhedron(size, cube + piece).is_empty() for piece in result.region("bad"))
        if (found := design.relative_margin) is None:
            continue
        for radius, expected in ((min(found.distance, 99), True), (found.distance + tiny, False)):
            if 0 < radius < math.inf:
                ranges = [(x - radius * w, x + radius * w) for x, w in zip(point, weights, strict=True)]
                assert is_good(result, ranges, point) == expected
        assert found == math.inf or result.verdict_at(found.nearest) != "good"
        for axis, (down, up) in enumerate(found.alone.values()):
            for below, above, expected in ((down, up, True), (down + tiny, 0, False), (0, up + tiny, False)):
                if expected or below + above < math.inf:
                    ranges = [(x, x) for x in point]
                    ranges[axis] = (point[axis] - min(below, 99), point[axis] + min(above, 99))
                    assert is_good(result, ranges, point) == expected


def test_a_search_that_is_cut_short_gives_a_lower_bound(monkeypatch):
    result, point = by_hand({"a < 5": "good", "a >= 5 & a + b < 14": "good"}), {"a": 4, "b": 4}
    truth = margin(result, point)
    monkeypatch.setattr(margins, "_SEARCH_STEPS", 1)
    assert not margin(result, point).exact and margin(result, point) <= truth


def test_what_limits_a_margin_is_named():
    lines = "\n".join(Terrain(showcase()).design({"a": 1.5, "b": 1.5}).lines())
    assert "Nearest excluded point, at a distance of 0.5" in lines
    assert "Nearest bad point, at a distance of 2.5: a = 4, b = 1.5" in lines


def test_an_audited_map_claims_no_more_than_its_audit():
    judgement = replace(by_hand({"": "good"}).tiles[0].judgement, basis="statistical")
    result = by_hand({}, colours=BoxColours(judgement, True, Audit(1e-4, 0)))
    assert "up to 0.01% of the good region may be wrongly good" in result.summary().words()
    with pytest.warns(UserWarning, match="0.01%"):
        assert map_shortfalls(result) == []


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.imi").write_text(MODEL)

    def invoked(command, *arguments, box=None):
        if box is not None:
            (tmp_path / "m.box").write_text(BOX + box)
        return CliRunner().invoke(command.main, arguments, catch_exceptions=False)

    return invoked


def test_explain_at_a_point(run):
    run(cartography, "m.box", "-o", "r.json", box="design: usual: timeout=156, latency=6\ntolerance: latency=50%")
    answer = run(explain, "r.json", "--at", "timeout=156 latency=6", "--json", "-o", "run.json")
    found = json.loads(answer.stdout)
    assert (found["verdict"], found["margin"], found["edge"], found["relative"]["margin"]) == ("good", "75", "5", "inf")
    assert found["alone"]["timeout"] == {"down": "150", "up": "inf"}
    assert found["nearest_bad"]["point"] == found["witness"]["point"] == {"timeout": "81", "latency": "81"}
    assert "The model allows this run" in run(replay, "run.json").stdout
    assert "usual (timeout = 156 ms, latency = 6 ms): good" in run(explain, "r.json").stdout

    for arguments, status in {
        ("--at", "usual", "--require"): 0,
        ("--require-margin", "75"): 0,
        ("--require-margin", "75.001"): 1,
        ("--require-margin", "timeout=150"): 0,
        ("--require-margin", "timeout=150, latency=1%"): 1,
        ("--require-margin", "2x", "--tolerance", "timeout=75"): 0,
        ("--require-margin", "2.1x", "--tolerance", "timeout=75"): 1,
        ("--at", "timeout=6, latency=6"): 0,
        ("--at", "timeout=6, latency=6", "--require"): 1,
        ("--at", "timeout=201, latency=6", "--require"): 1,
        ("--at", "timeout=6"): 2,
        ("--at", "unusual"): 2,
        ("--require-margin", "-1"): 2,
        ("1", "--require"): 2,
    }.items():
        answer = run(explain, "r.json", *arguments)
        assert answer.exit_code == status, arguments
        assert ("requirement not met" in answer.stderr) == (status == 1)


def test_a_point_of_an_audited_map_is_tested_itself(run):
    run(cartography, "m.box", "-o", "r.json", box="")
    result = load_cartography("r.json")
    wrong = Judgement("good", "statistical", (Part(box_piece(list(result.ranges.values())), "good"),))
    replace(result, colours=BoxColours(wrong, True, Audit(1e-4, 0))).save("r.json")
    passing, failing = (run(explain, "r.json", "--at", f"timeout={t}, latency=6", "--require") for t in (7, 5))
    assert (passing.exit_code, failing.exit_code) == (0, 1)
    assert "this one was tested: it is bad" in failing.stdout and "0.01%" in passing.stdout


def test_a_nearest_point_has_short_numbers():
    found = margin(by_hand({"977*a + 1013*b < 9001": "good"}), {"a": 1, "b": 1})
    assert found == Fraction(7011, 1990) and all(10**4 % value.denominator == 0 for value in found.nearest.values())
    assert 9001 <= 977 * found.nearest["a"] + 1013 * found.nearest["b"] < 9004


def test_a_map_is_a_gate(run):
    good, bad = "design: timeout=50, latency=10\n", "design: timeout=10, latency=50\n"
    assert run(cartography, "m.box", "--require-margin", "20", "-o", "r.json", box=good).exit_code == 0
    assert run(classify, "r.json", "--require-margin", "21").exit_code == 1
    assert run(cartography, "m.box", "--require", box=good + bad).exit_code == 1
    assert run(cartography, "m.box", "--require", box="").exit_code == 1
    assert run(cartography, "m.box", "--require", "--property", "E [ F loc[m] != waiting ]").exit_code == 0
    assert run(cartography, "m.box", "--require-margin", "1x").exit_code == 2
    assert map_shortfalls(by_hand({"a < 9": "good"})) == [
        "not all of the box is known to be good: a = 9, b = 5 is undecided"
    ]


@pytest.mark.parametrize(("command", "option"), [(check, "--at"), (imitate, "--pi0")])
def test_a_point_is_a_gate_without_a_map(run, command, option):
    safe = ("--property", "A [ G loc[m] != failed ]")
    for point, arguments, status in (
        ("timeout=156, latency=6", (*safe, "--require"), 0),
        ("timeout=156, latency=6", (*safe, "--require-margin", "75"), 0),
        ("timeout=156, latency=6", (*safe, "--require-margin", "75.5"), 1),
        ("timeout=156, latency=6", (*safe, "--require-margin", "timeout=150"), 0),
        ("timeout=156, latency=6", (*safe, "--require-margin", "93%"), 1),
        ("timeout=156, latency=6", (*safe, "--require-margin", "2x"), 2),
        ("timeout=156, latency=6", ("--require",), 2),
        ("timeout=156, latency=6", ("--property", "Pmax=? [ F loc[m] = failed ]", "--require"), 2),
        ("timeout=6, latency=6", safe, 0),
        ("timeout=6, latency=6", (*safe, "--require"), 1),
    ):
        answer = run(command, "m.imi", option, point, *arguments)
        assert answer.exit_code == status, (arguments, answer.stderr)
        assert "warning" not in answer.stderr


def test_simulation_is_a_gate(run):
    served = ("--property", "P>=0.9 [ F loc[m] = served ]", "--require")
    assert run(smc, "m.imi", "--at", "timeout=2, latency=1", *served).exit_code == 0
    answer = run(smc, "m.imi", "--at", "timeout=2, latency=1:2:3", *served)
    assert answer.exit_code == 1 and "is not shown to hold, at latency = 3" in answer.stderr
    estimate = ("--property", "P=? [ F loc[m] = served ]", "--require")
    assert run(smc, "m.imi", "--at", "timeout=2, latency=1", *estimate).exit_code == 2


def test_simulation_can_require_a_margin(run):
    asked = ("m.imi", "--property", "P>=0.9 [ F loc[m] = served ]", "--seed", "1", "--require-margin")
    assert run(smc, *asked, "1", "--at", "timeout=8, latency=4").exit_code == 0
    assert run(smc, *asked, "3", "--at", "timeout=8, latency=4").exit_code == 1
    assert run(smc, *asked, "1", "--const", "timeout=8, latency=4").exit_code == 2


def test_a_chain_can_require_a_margin(run, tmp_path):
    """The probability is 1 - exp(-rate), which is 0.9 at a rate of 2.3."""
    (tmp_path / "m.sm").write_text("ctmc const double rate; module m s : [0..1]; [] s=0 -> rate : (s'=1); endmodule")
    asked = ("m.sm", "--property", "P>=0.9 [ F<=1 s=1 ]", "--seed", "1", "--at", "rate=4", "--require-margin")
    assert [run(smc, *asked, margin).exit_code for margin in ("1", "2")] == [0, 1]


def test_a_region_within_a_box_says_nothing_beyond_it(run, tmp_path):
    region = synthesize(read_model("m.imi"), "#synth AGnot(loc[m] = failed)", within="timeout=150..160")
    (tmp_path / "s.json").write_text(json.dumps({"format": 1, **region.document()}))
    for source in (region, "s.json"):
        design = explain_point(source, "timeout=156, latency=6").design
        assert (design.margin, design.margin.edge) == (144, 4)
        assert "down to the box's edge at 150" in "\n".join(design.lines())
        assert explain_point(source, "timeout=170, latency=6").design.standing == "outside the box"


def test_a_synthesized_region_has_margins(run, tmp_path):
    region = synthesize(read_model("m.imi"), "#synth AGnot(loc[m] = failed)")
    found = margin(region, {"timeout": 156, "latency": 6})
    assert (found.distance, found.edge) == (75, 6)
    assert explain_point(region, "timeout=1, latency=2").design.verdict == "bad"
    assert explain_point(replace(region, soundness="under"), "timeout=1, latency=2").design.verdict == "unknown"
    with pytest.raises(InputError, match="over-approximation"):
        margin(replace(region, soundness="over"), {"timeout": 156, "latency": 6})
    with pytest.raises(InputError, match="whole values"):
        margin(replace(region, integers=True), {"timeout": 156, "latency": 6})
    (tmp_path / "s.json").write_text(json.dumps({"format": 1, **region.document()}))
    assert run(explain, "s.json", "--at", "timeout=156, latency=6", "--require-margin", "76").exit_code == 1
