"""What users are told of timelocks, on models with known answers."""

import csv
import io
from dataclasses import replace
from fractions import Fraction

import pytest

from pta.linear import box_piece, in_region, parse_piece
from pta.model.semantics import Network
from pta.readers import as_properties, parse_model
from pta.runtime.limits import NO_LIMITS
from synthesis import synthesize
from synthesis.maps import map_figure
from synthesis.maps.table import tile_table
from synthesis.properties.timelocks import TimelockQuestion
from synthesis.results import Part
from synthesis.runs import TimedRun, replay
from synthesis.summary.timelocks import UNSETTLED
from synthesis.verdicts import Statistics, assess, explain_tile, timelocks
from synthesis.verdicts.findings import Finding, JudgedTile
from synthesis.verdicts.judge import Judge
from tests.verdicts.models import STUCK, colour, judged, text

ALWAYS = "A [ G true ]"
SPIN = "when True goto busy;"


def server(loop="", done="invariant True", flow=""):
    """It must answer within 3, and needs p."""
    locations = f"""loc idle: invariant x <= 1 when x = 1 sync req do {{ x := 0 }} goto busy;
        loc busy: invariant x <= 3 {flow} when x >= p sync ack do {{ x := 0 }} goto done; {loop}
        loc done: {done}"""
    return text([("S", "req, ack", locations)], clocks="x, y")


def marked(result, *point):
    parts = (part for tile in result.tiles for part in tile.judgement.parts)
    return in_region([part.constraints for part in parts if part.timelock], point)


@pytest.mark.parametrize(
    "source", [server(), server(SPIN), server(SPIN, flow="stop {y}")], ids=["stuck", "zeno", "watch"]
)
@pytest.mark.parametrize(
    "claim",
    [
        "no timelock",
        "ack within 11",
        "if req then eventually ack within 11",
        "everytime req then eventually ack within 11 once before next",
        "A [ F<=11 taken(ack) ]",
    ],
)
def test_a_timelock_breaks_a_deadline_and_a_loop_with_a_way_out_does_not(source, claim):
    result = judged(source, {"p": (1, 5)}, claim)
    assert [colour(result, p) for p in (1, 3, Fraction(301, 100), 5)] == ["good", "good", "bad", "bad"]
    (witness,) = [tile.judgement.witness for tile in result.tiles if tile.judgement.witness]
    assert "timelock" in witness["reason"]
    assert replay(Network(parse_model(source)), TimedRun.from_document(witness))[-1].action == "req"


def test_a_timelock_after_the_answer_breaks_no_deadline_and_is_marked():
    for claim in ("ack within 11", "everytime req then eventually ack within 11", "A [ F<=11 taken(ack) ]"):
        result = judged(server(done="invariant x <= 1"), {"p": (1, 3)}, claim)
        assert colour(result, 2) == "good" and marked(result, 2)
    summary = result.summary()
    assert "A timelock is reachable at every good point." in summary.words()
    assert summary.point == {"p": 2} and summary.timelocks.clearance is None


@pytest.mark.parametrize("flow", ["", "stop {y}"])
def test_a_loop_takes_time_only_while_its_period_is_positive(flow):
    beat = f"loc l0: invariant x <= p {flow} when x = p do {{ x := 0 }} goto l0;"
    found, unsettled = TimelockQuestion(parse_model(text([("A", "", beat)], clocks="x, y"))).search(box_piece([(0, 2)]))
    assert [in_region(found, (p,)) for p in (0, Fraction(1, 1000), 2)] == [True, False, False]
    assert not unsettled


def test_a_reset_does_not_help_a_loop_that_another_clock_bounds():
    beat = "loc l0: invariant x <= 1 & y <= p when x = 1 do { x := 0 } goto l0; when True goto l0; when y = 9 goto l1;"
    result = judged(text([("A", "", beat + " loc l1: invariant True")], clocks="x, y"), {"p": (8, 10)}, "no timelock")
    assert [colour(result, p) for p in (8, 9, 10)] == ["bad", "good", "bad"]


def test_good_parts_are_cut_where_the_mark_changes_and_the_point_avoids_it():
    result = judged(STUCK, {"p": (0, 10)}, ALWAYS)
    assert len(result.tiles) == 1 and result.tiles[0].judgement.verdict == "good"
    assert [marked(result, p) for p in (0, 2, Fraction(201, 100), 10)] == [False, False, True, True]
    summary = result.summary()
    assert (summary.share, summary.point, summary.timelocks.clearance) == (1, {"p": 1}, 1)
    assert "Good, but a timelock is reachable (80% of the box):\n     p > 2\n" in summary.words()
    assert summary.document()["timelock_share"] == 0.8 and "p > 2" in summary.document()["timelock"][0]
    (row,) = csv.DictReader(io.StringIO(tile_table(result)))
    assert "p > 2" in row["timelock"]
    explanation = explain_tile(result, 1, model=parse_model(STUCK))
    assert "a timelock is reachable where" in explanation.words()
    assert TimedRun.from_document(explanation.document()["timelock_run"]).last_delay > 2


@pytest.mark.parametrize("colouring", ["verdict", "probability"])
def test_the_legend_explains_the_mark(colouring):
    def legend(high):
        figure = map_figure(judged(STUCK, {"p": (0, high)}, "Pmax>=1 [ F taken(go) ]"), colour=colouring)
        return [label.get_text() for each in figure.legends for label in each.get_texts()]

    assert "good, timelock reachable" in legend(10) and "good, timelock reachable" not in legend(2)


def test_many_parts_of_any_basis_keep_their_colours_and_probabilities():
    model = parse_model(STUCK)
    judge = Judge(model, as_properties([ALWAYS], model), Statistics())
    parts = [
        Part(
            parse_piece([f"10*p >= {3 * n}", f"10*p < {3 * n + 3}"], ["p"]),
            "good" if n % 4 != 3 else "bad",
            (n / 99, 1),
        )
        for n in range(20)
    ]
    case = JudgedTile(judge.graphs, (1,), NO_LIMITS)
    after = judge.marked(case, box_piece([(0, 6)]), Finding(parts, "statistical")).parts
    for point in [(Fraction(n, 20),) for n in range(120)]:
        (old,), (new,) = ([part for part in each if in_region([part.constraints], point)] for each in (parts, after))
        assert new == replace(old, constraints=new.constraints, timelock=old.verdict == "good" and point[0] > 2)


def test_a_search_that_does_not_end_claims_nothing(monkeypatch):
    monkeypatch.setattr("synthesis.properties.timelocks._WORK_PER_ARC", 0)
    for name in ("_MARKING_WORK", "_LEAST_MARKING_WORK", "FULL_WORK"):
        monkeypatch.setattr(timelocks, name, 0)
    result = judged(server(SPIN), {"p": (4, 5)}, ALWAYS)
    assert colour(result, 4) == "good" and result.tiles[0].judgement.notes == (UNSETTLED,)
    assert "In 1 tile, timelocks were not ruled out." in result.summary().words()
    monkeypatch.setattr("synthesis.verdicts.box.BoxJudge.prove", lambda *_, **__: None)  # leave it to the tiles
    for claim in ("no timelock", "ack within 11"):
        assert colour(judged(server(SPIN), {"p": (4, 5)}, claim), 4) == "unknown"


def test_imitate_says_where_in_the_tile_a_timelock_is_reachable():
    model = parse_model(STUCK)
    assessment = assess(model, as_properties([ALWAYS], model), parse_piece(["p >= 0"], ["p"]), (1,))
    assert assessment.verdict == "good" and assessment.document()["timelock"] == [["p > 2"]]
    assert "A timelock is reachable where p > 2." in assessment.words()
    assert TimedRun.from_document(assessment.timelock_run).point["p"] > 2


@pytest.mark.parametrize("loop", ["", SPIN])
def test_imitators_pattern_keeps_its_meaning_and_names_the_timelocks(loop):
    answer = synthesize(parse_model(server(loop)), "#synth pattern(ack within 11)")
    assert answer.soundness == "exact" and answer.holds({"p": 2}) and answer.holds({"p": 50})
    assert answer.document()["timelock"] == [["p > 3"]] and "timelock" in answer.words()
    assert not synthesize(parse_model(server(loop)), "#synth pattern(req within 11)").notes
