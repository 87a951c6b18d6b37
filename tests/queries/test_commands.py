"""Any question in any command, in any syntax, and one way to call from Python."""

import json
from fractions import Fraction

import pytest
from click.testing import CliRunner

import smc
import synthesis
from pta.errors import InputError, InputWarning
from pta.linear import in_region
from pta.readers import as_properties, parse_model
from synthesis.commands import cartography, check, imitate, replay, synthesize
from synthesis.proving.proof import Proof

# A job takes from `least` to `most`, and is given up at time 5.
JOB = """
var x, total : clock; least, most : parameter; tries : int;
automaton worker actions: finish, drop;
loc busy: invariant x <= most & x <= 5
  when x >= least sync finish do {x := 0} goto done;
  when x = 5 sync drop do {tries := tries + 1} goto lost;
accepting loc done: invariant True
loc lost: invariant True
end
init := { discrete = loc[worker] := busy, tries := 0; continuous = x = 0 & total = 0 & 0 <= least & least <= most; }
end
"""
FINISHES = ["A [ F loc[worker] = done ]", "#synth AF(accepting)", "A<> worker.done", "worker.busy --> worker.done"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "job.imi").write_text(JOB)
    (tmp_path / "job.box").write_text("least = 0 .. 8\nmost = 0 .. 8\n")
    (tmp_path / "job.props").write_text(
        'const double T; label "over" = loc[worker] != busy;\n'
        '"soon": A [ F<=T "over" ];\nA [ G nobody > 0 ];\nP=? [ F<=T "over" ];\nA [ G & ];\n'
        '"both": "soon" & E [ F tries = 1 ];'
    )
    return tmp_path


def answer(command, *arguments, status=0):
    result = CliRunner().invoke(command.main, [*arguments, "--json"])
    assert result.exit_code == status, (result.stderr, result.exception)
    return json.loads(result.stdout) if result.stdout else result.stderr


@pytest.mark.parametrize("text", FINISHES)
def test_every_command_takes_every_syntax(text, files):
    assert answer(synthesize, "job.imi", text)["region"] == [["least >= 0", "most < 5", "least <= most"]]
    for point, holds in (("least=1, most=4", True), ("least=1, most=5", False)):
        assert answer(check, "job.imi", "--at", point, "--property", text)["verdict"] is holds
        assert answer(imitate, "job.imi", "--pi0", point, "--property", text)["verdict"] == ("bad", "good")[holds]
    answer(cartography, "job.box", "--property", text, "-o", "map.json")
    stored = synthesis.reclassify(synthesis.load_cartography("map.json"))
    assert [stored.verdict_at({"least": 1, "most": most}) for most in ("4.99", 5)] == ["good", "bad"]


def test_one_refusal_does_not_stop_the_others():
    arguments = ["job.imi", "--property", "job.props", "--const", "T=4"]
    results = answer(check, *arguments, "--at", "least=1, most=4")["results"]
    assert [each["verdict"] for each in results] == [True, None, None, None, False]
    refusals = [each["refused"] for each in results[1:4]]
    assert "job.props:3:7" in refusals[0] and "smc" in refusals[1] and "syntax error" in refusals[2]
    assert len(answer(imitate, *arguments, "--pi0", "least=1, most=4", "--seed", "1")["refused"]) == 2
    assert answer(synthesize, *arguments)["results"][0]["region"] == [["least >= 0", "most <= 4", "least <= most"]]
    answer(check, *arguments, "--at", "least=1, most=4", "--require", status=1)
    with pytest.warns(InputWarning, match="left out"):
        (estimate,) = smc.sweep("job.imi", "job.props", constants="T=4", at="least=1, most=4", seed=1)
    assert estimate.estimate == 1


@pytest.mark.parametrize(
    "text", ["A [ F<=T loc[worker] = done ]", "#synth AF_[0, T] (accepting)", "worker.busy -->[<=T] worker.done"]
)
def test_a_constant_of_the_property_is_stored_with_it(text):
    stored = answer(cartography, "job.box", "--property", text, "--const", "T=7/2", "-o", "map.json")
    assert stored["properties"] == [f"const double T = 7/2; {text}"] and not stored["constants"]
    again = synthesis.reclassify("map.json")
    assert [again.verdict_at({"least": 1, "most": most}) for most in (3.5, 3.6)] == ["good", "bad"]


def test_what_a_file_declares_goes_with_its_property(files):
    (files / "two.props").write_text('const int T = 4; formula f = T;\n"a": A [ F<=f accepting ]; "b": !"a";')
    model = parse_model(JOB)
    for found in as_properties("two.props", model):
        assert as_properties(found.text, model)[0].formula == found.formula


@pytest.mark.parametrize(
    ("command", "arguments", "other"),
    [
        (synthesize, ["job.imi", "P>=0.5 [ F<=3 accepting ]"], "smc"),
        (synthesize, ["job.imi", "Pmax=? [ F accepting ]"], "check"),
        (check, ["job.imi", "--at", "least=1, most=2", "--property", "#synth EFpmin(accepting, most)"], "synthesize"),
        (imitate, ["job.imi", "--pi0", "least=1, most=2", "--property", "sup: total"], "check"),
    ],
)
def test_a_command_that_cannot_answer_names_one_that_can(command, arguments, other):
    assert other in answer(command, *arguments, status=2).partition("hint:")[2]


def test_check_gives_a_run_that_replays():
    found = answer(
        check, "job.imi", "--at", "least=2, most=4", "--property", "A[] total > 3 imply !worker.busy", "-o", "run.json"
    )
    assert found["verdict"] is False and 3 < Fraction(found["run"]["last_delay"]) <= 4
    assert answer(replay, "run.json")["allowed"]
    assert "no initial state" in answer(check, "job.imi", "--at", "least=4, most=2", "--property", "E<> true", status=2)
    assert answer(check, "job.imi", "--at", "least=1, most=6", "--property", "Pmin=? [ F accepting ]")["value"] == "0"


def test_sup_and_inf_are_functions_of_the_parameters(files):
    longest = synthesis.synthesize("job.imi", "sup{worker.busy}: total")
    soonest = synthesis.synthesize("job.imi", "inf{worker.done}: total")
    for least, most in ((0, 0), (1, 3), (2, 5), (5, 7), (Fraction(11, 2), 9)):
        assert longest.at((least, most)) == min(most, 5) and soonest.at((least, most)) == (
            least if least <= 5 else None
        )
    assert synthesis.check("job.imi", "sup: total", at="least=1, most=2").value == float("inf")
    approached = synthesis.check("job.imi", "sup{x < 1}: x", at="least=1, most=2")
    assert (approached.value, approached.attained) == (1, False)
    for command, first in ((synthesize, ["job.imi", "--within", "least=0..8, most=0..8"]), (cartography, ["job.box"])):
        drawn = answer(command, *first, "--property", "sup{worker.busy}: total", "--plot", "heat.svg")
        assert {each["value"] for each in drawn["function"]} == {"most", "5"}
        assert "<svg" in (files / "heat.svg").read_text()


def test_a_goal_on_clocks_is_seen_in_a_committed_state(files):
    (files / "brief.xta").write_text(
        "process P() { clock x; state a { x <= 4 }, b; init a; trans a -> b { guard x >= 4; }; }\n"
        "process Q() { clock y; state a { y <= 2 }, c, d; commit c; init a;"
        "  trans a -> c { guard y >= 2; }, c -> d {}; }\n"
        "system P, Q;"
    )
    assert synthesis.check("brief.xta", "sup{P.a && Q.c}: P.x").value == 2


@pytest.mark.parametrize(
    ("query", "inside", "outside"),
    [
        ("EFtmin(accepting)", [(0, 0), (0, 9)], [(1, 2)]),
        ("PRP(loc[worker] = lost, least = 1 & most = 2)", [(0, 4), (4, 4)], [(1, 5)]),
        ("PRP(loc[worker] = lost, least = 1 & most = 6)", [(0, 5), (7, 7)], [(1, 4)]),
        ("IMK(least = 1 & most = 6)", [(1, 2), (1, 6), (7, 7)], []),
        ("IMK(least = 1 & most = 2)", [(0, 4)], [(1, 5), (7, 7)]),
        ("IMunion(least = 6 & most = 6)", [(7, 9)], [(1, 6), (1, 2)]),
        ("Valid", [(1, 2)], [(2, 1)]),
    ],
)
def test_imitators_other_algorithms(query, inside, outside):
    found = synthesis.synthesize("job.imi", f"#synth {query}")
    assert found.soundness == "exact" and all(map(found.holds, inside)) and not any(map(found.holds, outside))


def test_examples_of_both_kinds():
    examples = answer(synthesize, "job.imi", "#exemplify EF(loc[worker] = lost)")["examples"]
    assert [(each["holds"], bool(each["run"])) for each in examples] == [(True, True), (False, False)]
    assert [Fraction(each["point"]["most"]) >= 5 for each in examples] == [True, False]


def test_the_cartographies_of_imitator(files):
    (files / "prpc.imiprop").write_text("property := #synth PRPC(loc[worker] = lost, least = 0..8 & most = 0..8);")
    assert {tile["verdict"] for tile in answer(synthesize, "job.imi", "prpc.imiprop", "--res", "map.res")["tiles"]} == {
        "good",
        "bad",
    }
    assert "Constraint nature                       : bad" in (files / "map.res").read_text()
    (files / "random.imiprop").write_text("property := #synth BCrandom(least = 0..8 & most = 0..8, 20);")
    assert len(answer(synthesize, "job.imi", "random.imiprop")["tiles"]) == 3


def test_a_res_file_reads_as_imitators(files):
    answer(synthesize, "job.imi", "#synth AF(accepting)", "--res", "job.res")
    assert (
        f"BEGIN CONSTRAINT\n least >= 0\n& 5 > most\n& most >= least\nEND CONSTRAINT\n\n{'-' * 60}\n"
        "Constraint soundness                    : exact\n"
        "Termination                             : regular termination\n"
    ) in (files / "job.res").read_text()
    answer(synthesize, "job.imi", "#synth AGnot(tries = 1)", "--res", "cut.res", "--state-limit", "1", status=3)
    assert (
        "possible over-approximation\nTermination                             : states limit"
        in (files / "cut.res").read_text()
    )


@pytest.mark.parametrize("limit", [{"time_limit": 60}, {"limits": synthesis.Limits(states=1000)}])
@pytest.mark.parametrize("given", ["job.imi", parse_model(JOB)], ids=["path", "model"])
def test_every_call_takes_a_path_or_a_model_and_the_same_limits(given, limit):
    point, text = {"least": 1, "most": 2}, FINISHES[0]
    assert synthesis.check(given, text, at=point, **limit).verdict
    assert synthesis.synthesize(given, text, **limit).holds(point)
    assert synthesis.inverse_method(given, point, **limit).assess(text, **limit).verdict == "good"
    box = synthesis.make_box(given, {"least": (0, 8), "most": (0, 8)})
    coloured = synthesis.cartography(box, properties=text, **limit)
    recoloured = synthesis.reclassify(coloured, "#synth AF_[0, T] accepting", model=given, constants="T=1", **limit)
    assert (coloured.verdict_at(point), recoloured.verdict_at(point)) == ("good", "bad")
    assert smc.check(given, "P>0.5 [ F<=3 accepting ]", at=point, seed=1, **limit).verdict
    with pytest.raises(InputError, match="'N'"):
        synthesis.check(given, text, at=point, constants={"N": 1})


def test_a_loop_makes_a_clock_as_large_as_one_likes(files):
    (files / "loop.xta").write_text(
        "const int period = 3; clock age; int[0, 9] n;\n"
        "process P() { clock x; state a { x <= period }, b { x <= 0 }; init a;\n"
        "  trans a -> a { guard x >= period && n < 9; assign x = 0, n = (n + 1) % 4; },\n"
        "  a -> b { guard n == 2; assign x = 0; }; }\nsystem P;"
    )
    assert synthesis.check("loop.xta", "sup{P.b}: age", state_limit=2000).value == float("inf")
    function = synthesis.synthesize("loop.xta", "sup{P.b}: age", within="period=1..4", state_limit=2000)
    assert function.complete and function.at((2,)) == float("inf")
    assert synthesis.synthesize("loop.xta", "inf{P.b}: age", within="period=1..4").at((4,)) == 8
    assert answer(imitate, "loop.xta", "--pi0", "period=2")["region"]
    assert smc.check("loop.xta", "Pr[<=3](<> n == 2)", at="period=2", seed=1).estimate == 0


def test_arithmetic_on_exact_probabilities():
    assert synthesis.check("job.imi", "1 - Pmax=? [ F accepting ] / 4", at="least=1, most=6").value == Fraction(3, 4)


def test_a_goal_reads_a_cell_only_where_it_exists(files):
    (files / "cell.xta").write_text("int i = 2, a[2]; clock x; process P() { state s; init s; } system P;")
    assert synthesis.check("cell.xta", "E<> i >= 2 || x < a[i]").verdict


def test_a_search_without_end_proves_what_it_can():
    """Each shorter period needs more turns, but a long one is soon done with."""
    model = parse_model(
        "var x, y, z : clock; period : parameter; n : int; automaton a loc on: invariant x <= period & y <= 10 stop {z}"
        " when x = period do {x := 0; n := n + 1} goto on; when n < 0 goto off; loc off: invariant True end"
        " init := { discrete = loc[a] := on; continuous = x = 0 & y = 0 & 0 < period & period <= 5; }"
    )
    proof = Proof(model, as_properties("A [ G loc[a] = on ]", model))
    assert not proof.advance(states=500) and in_region(proof.good, (Fraction(1, 10),)) and not proof.bad


def test_a_box_in_dozens_of_dimensions_needs_no_vertices():
    names = [f"p{number}" for number in range(40)]
    model = parse_model(
        f"var x : clock; {', '.join(names)} : parameter; automaton a loc on: invariant x <= p0 when x >= p1 goto off;"
        " accepting loc off: invariant True end init := { discrete = loc[a] := on; continuous = x = 0; }"
    )
    for text in ("#synth EF(accepting)", "#synth AF(accepting)"):
        found = synthesis.synthesize(model, text, within=dict.fromkeys(names, (1, 3)), time_limit=30)
        assert found.holds((2,) * 40) and not found.holds((2, 3, *[2] * 38))
