"""The `synthesize` command and call, on models whose answers are known by hand."""

import json
from fractions import Fraction
from pathlib import Path

import pytest
from click.testing import CliRunner

from pta.linear import box_piece, parse_region
from pta.model.expressions import InLocation
from pta.model.properties import Freedom
from pta.model.semantics import Network
from pta.readers import parse_model, read_model
from pta.runtime.limits import NO_LIMITS
from synthesis.commands.synthesize import main
from synthesis.properties import RunQuestion
from synthesis.properties.ledger import Ledger
from synthesis.properties.timelocks import TimelockQuestion
from synthesis.queries.solving import synthesize
from synthesis.runs import replay
from synthesis.tiling.job import cartography
from tests.general.hybrid import same_region

STUDY = Path(__file__).parents[2] / "casestudies" / "scheduling"


def model_text(locations, actions="", start="x = 0 & y = 0"):
    return f"""
        var x, y : clock; p, q : parameter;
        automaton A actions: {actions};
        {locations}
        end
        init := {{ discrete = loc[A] := l0; continuous = {start} & p >= 0 & q >= 0; }}
        end"""


def is_region(answer, *pieces):
    expected = parse_region([[*piece.split(" & "), "p >= 0", "q >= 0"] for piece in pieces], ("p", "q"))
    return same_region(answer.region, expected)


WINDOW = model_text("loc l0: invariant x <= p when x >= 2 & x >= q goto l1; accepting loc l1: invariant True")
# An a, then a b after p, then the next a after q.
BEAT = model_text(
    """urgent loc l0: invariant True when True sync a do { x := 0 } goto l1;
       loc l1: invariant x <= p when x = p sync b do { x := 0 } goto l2;
       loc l2: invariant x <= q when x = q sync a do { x := 0 } goto l1;""",
    "a, b",
)
# The goal is reachable for p = 1, 2, 3 and so on, so no search ends.
ENDLESS = model_text(
    "loc l0: invariant x <= 1 when x = 1 do { x := 0 } goto l0; when x = 1 & y = p goto l1; loc l1: invariant True"
)


@pytest.mark.parametrize(
    ("query", "pieces"),
    [
        ("EF(accepting)", ["p >= 2 & q <= p"]),
        ("AGnot(loc[A] = l1)", ["p < 2", "q > p"]),
        ("AG(loc[A] = l0)", ["p < 2", "q > p"]),
        ("EFpmin(accepting, p)", ["p = 2 & q <= 2"]),
        ("EFpmax(accepting, q)", ["p >= 2 & q <= p"]),
        ("DeadlockFree", []),
        ("Cycle", []),
    ],
)
def test_each_algorithm(query, pieces):
    answer = synthesize(parse_model(WINDOW), f"#synth {query}")
    assert is_region(answer, *pieces) and answer.soundness == "exact"


@pytest.mark.parametrize(
    ("pattern", "pieces"),
    [
        ("b within 3", ["p <= 3"]),
        ("if b then a has happened before", ["p >= 0"]),
        ("if a then b has happened before", []),
        ("everytime b then a has happened once before", ["p >= 0"]),
        ("everytime b then a has happened within 2 before", ["p <= 2"]),
        ("if a then eventually b within q", ["p <= q"]),
        ("everytime b then eventually a within 4", ["q <= 4"]),
        ("everytime b then eventually a within 4 once before next", []),
        ("everytime a then eventually a within 5", ["p + q <= 5"]),
        ("sequence a, b, a", ["p >= 0"]),
        ("always sequence a, b, a", []),
    ],
)
def test_each_pattern(pattern, pieces):
    assert is_region(synthesize(parse_model(BEAT), f"#synth pattern({pattern})"), *pieces)


def test_a_counterexample_to_a_pattern_is_a_run_of_the_model_alone():
    model = parse_model(BEAT)
    answer = synthesize(model, "#witness pattern(if a then eventually b within 3)")
    (bad,) = answer.witnesses
    assert bad.point["p"] > 3 and bad.counterexample and answer.soundness == "over"
    last = replay(Network(model), bad.run)[-1]
    assert last.action == "a" and last.left - last.entered > 3


def test_the_goals_of_a_cycle_need_not_hold_at_once():
    assert is_region(synthesize(parse_model(BEAT), "#synth CycleThrough(loc[A] = l1, loc[A] = l2)"), "p >= 0")


def test_a_deadlock_depends_on_more_than_the_traces():
    model = parse_model(model_text("loc l0: invariant x <= p when x <= 2 do { x := 0 } goto l0;"))
    assert is_region(synthesize(model, "#synth DeadlockFree"), "p <= 2")


@pytest.mark.parametrize(("invariant", "locked"), [("x <= p", True), ("True", False), ("x >= 0", False)])
def test_a_deadlock_is_a_timelock_if_time_is_bounded(invariant, locked):
    model = parse_model(model_text(f"loc l0: invariant {invariant} when x <= 2 do {{ x := 0 }} goto l0;"))
    tile = box_piece([(3, 4), (0, 1)])
    assert same_region(RunQuestion(model, Freedom("deadlock")).region(tile), (tile,))
    assert same_region(TimelockQuestion(model).search(tile).found, (tile,) * locked)


def test_runs_of_any_length_are_not_taken_for_an_infinite_run():
    countdown = """loc l0: invariant True when True goto l1;
                   urgent loc l1: invariant x >= 0 when True do { x := x - 1 } goto l1;"""
    assert synthesize(parse_model(model_text(countdown)), "#synth Cycle").soundness == "over"


def test_an_optimum_that_is_only_approached():
    text = model_text("loc l0: invariant x < p when x >= 2 goto l1; when p = 5 goto l1; loc l1: invariant True")
    answer = synthesize(parse_model(text), "#synth EFpmin(loc[A] = l1, p)")
    assert (answer.optimum.value, answer.optimum.attained) == (2, False) and is_region(answer, "p > 2")


def test_safety_is_projected_after_it_is_found():
    answer = synthesize(parse_model(WINDOW), "#synth AGnot(accepting); projectresult(q);")
    assert answer.document()["region"] == [["q >= 0"]] and answer.parameters == ("q",)


def run(tmp_path, text, query, *options):
    (model := tmp_path / "model.imi").write_text(text)
    (file := tmp_path / "query.imiprop").write_text(f"property := {query};")
    return CliRunner().invoke(main, [str(model), str(file), *map(str, options)])


@pytest.mark.parametrize(("algorithm", "soundness"), [("EF", "under"), ("AGnot", "over")])
def test_a_limit_gives_an_approximation_on_the_stated_side(tmp_path, algorithm, soundness):
    result = run(tmp_path, ENDLESS, f"#synth {algorithm}(loc[A] = l1)", "--json", "--state-limit", 5)
    document = json.loads(result.stdout)
    assert (result.exit_code, document["complete"], document["soundness"]) == (3, False, soundness)
    assert "5 states" in document["stopped"] and (["p = 1", "q >= 0"] in document["region"]) == (algorithm == "EF")


def test_a_witness_ends_a_search_that_would_not_end(tmp_path):
    result = run(tmp_path, ENDLESS, "#witness EF(loc[A] = l1)", "--json")
    document = json.loads(result.stdout)
    assert (result.exit_code, document["soundness"], document["witness"]["point"]["p"]) == (0, "under", "1")
    assert document["witness"]["run"]["steps"][0]["delay"] == "1"


def test_the_inverse_method_and_the_cartography_are_reached_through_their_files(tmp_path):
    whole = json.loads(run(tmp_path, WINDOW, "#synth IM(p = 1 & q = 3)", "--json").stdout)
    convex = json.loads(run(tmp_path, WINDOW, "#synth IMconvex(p = 1 & q = 3)", "--json").stdout)
    assert (len(whole["region"]), whole["soundness"], len(convex["region"]), convex["soundness"]) == (
        2,
        "exact",
        1,
        "under",
    )
    assert len(json.loads(run(tmp_path, WINDOW, "#synth BCcover(p = 0..4 & q = 0..4)", "--json").stdout)["tiles"]) == 3


def test_the_region_is_printed_stored_and_drawn(tmp_path):
    stored, picture = tmp_path / "region.json", tmp_path / "region.svg"
    result = run(
        tmp_path, WINDOW, "#synth EF(accepting)", "-o", stored, "--plot", picture, "--jobs", 2, "--const", "q=3"
    )
    assert "p >= 3" in result.stdout and "Exact" in result.stdout
    assert json.loads(stored.read_text())["region"] == [["p >= 3"]] and "<svg" in picture.read_text()


def test_what_is_not_built_is_refused_by_name(tmp_path):
    result = run(tmp_path, WINDOW, "#synth Win(accepting)")
    assert result.exit_code == 2 and "games ('Win') are not supported" in result.stderr


def meets_deadlines(control, logger):
    """Response-time analysis: each task has some instant by which all the work released so far fits."""
    tasks = [(2, 10), (control, 25), (logger, 60)]
    return all(
        any(
            sum(cost * -(-time // period) for cost, period in tasks[: rank + 1]) <= time
            for time in range(1, deadline + 1)
        )
        for rank, (_, deadline) in enumerate(tasks)
    )


def test_the_scheduling_study_agrees_with_response_time_analysis():
    answer = synthesize(read_model(STUDY / "tasks.imi"), STUDY / "schedulable.imiprop")
    coloured = cartography(STUDY / "V0.box")
    for point in [(Fraction(control, 2), logger) for control in range(2, 45) for logger in range(1, 51)]:
        assert answer.holds(point) == meets_deadlines(*point)
    box = box_piece(list(coloured.ranges.values()))
    assert same_region(coloured.region("good"), tuple(piece + box for piece in answer.region))


def test_a_prism_model_whose_live_clocks_depend_on_a_variable():
    text = """pta const int p;
        module m
            s : [0..3]; x : clock; y : clock;
            invariant (s = 0 => x <= 2) & (s = 1 => x <= p & y <= 5) & (s = 2 => y <= 5) endinvariant
            [] s = 0 & x >= 2 -> 0.5 : (s' = 1) & (x' = 0) & (y' = 0) + 0.5 : (x' = 0);
            [] s = 1 & x >= p -> (s' = 2);
            [] s = 2 & y <= 3 -> (s' = 3);
        endmodule"""
    answer = synthesize(parse_model(text, "prism"), "#synth EF(s = 3)")
    assert answer.holds({"p": 3}) and not answer.holds({"p": Fraction(31, 10)})


def test_dozens_of_bounded_parameters_with_a_counter_that_nothing_reads():
    steps = [
        f"loc l{i}: invariant x <= p{i} {'stop {y}' * (i % 2)} when x = p{i} do {{ x := 0; n := n + 1 }} goto l{i + 1};"
        for i in range(24)
    ]
    model = parse_model(f"""
        var x, y : clock; n : int; {", ".join(f"p{i}" for i in range(24))} : parameter;
        automaton A actions: ; {" ".join(steps)}
        urgent loc l24: invariant True when y > 35 goto late; loc late: invariant True end
        init := {{ discrete = loc[A] := l0;
                   continuous = x = 0 & y = 0 & {" & ".join(f"p{i} >= 1 & p{i} <= 3" for i in range(24))}; }} end""")
    answer = synthesize(model, "#witness EF(loc[A] = late); projectresult(p0, p2);")
    assert same_region(answer.region, parse_region([["p0 + p2 > 5", "p0 <= 3", "p2 <= 3"]], ("p0", "p2")))
    assert replay(Network(model), answer.witnesses[0].run)[-1].state.values == (24,)


def test_a_clock_that_cancels_out_of_a_guard_does_not_loosen_another():
    model = parse_model(
        model_text("""
            loc l0: invariant y <= p when 0*x <= q goto l1;
            loc l1: invariant y <= p when y >= 2 goto l2;
            accepting loc l2: invariant True""")
    )
    assert is_region(synthesize(model, "#synth EF(accepting)"), "p >= 2")


@pytest.mark.parametrize(("p", "action"), [(0, "low"), (2, "high")])
def test_a_run_through_merged_zones_needs_no_second_search(p, action, monkeypatch):
    model = parse_model(
        model_text(
            """urgent loc l0: invariant True when p <= 1 sync low goto l1; when p >= 1 sync high goto l1;
               loc l1: invariant True when x >= 1 goto l2;
               loc l2: invariant True""",
            "low, high",
        )
    )
    question = RunQuestion(model, InLocation(0, 2))
    question.fill(ledger := Ledger(question.zones.allowed()), NO_LIMITS)
    monkeypatch.delattr(RunQuestion, "start")
    run, _ = question.run((p, 0), NO_LIMITS, ledger.example)
    assert run.steps[0].action == action
    assert replay(Network(model), run)[-1].state.locations == (2,)
