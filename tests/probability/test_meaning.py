"""Small models whose probabilities can be worked out on paper."""

from fractions import Fraction

import pytest

from pta.errors import InputError
from pta.linear import box_piece, in_piece
from pta.model.semantics import Network
from pta.readers import parse_model
from pta.readers.properties import parse_property
from pta.runtime.limits import LimitReached, Limits
from synthesis.probability import pieces, tile_probabilities
from synthesis.runs import replay

HALF = Fraction(1, 2)
GOAL = "loc[A] = goal"
RETRY = """loc start: invariant x <= p
    when x = p sync try do { x := 0 } choose { 1/2: goto goal; 1/2: goto start; };"""
EARLY_CHOICE = """loc start: invariant x <= 10
    when True do { y := 0 } choose { 1/2: goto heads; 1/2: goto tails; };
loc heads: invariant y <= 0
    when x <= p goto goal;
    when True goto lost;
loc tails: invariant y <= 0
    when x >= 4 goto goal;
    when True goto lost;"""


def model_of(locations, start="x = 0"):
    return parse_model(f"""var x, y : clock; p : parameter;
        automaton A actions: {"try" * ("sync try" in locations)};
        {locations}
        loc goal: invariant True
        loc lost: invariant True
        end
        init := {{ discrete = loc[A] := start; continuous = {start} & y = 0; }} end""")


def pieces_of(locations, query, low=1, high=9, start="x = 0", **options):
    model = model_of(locations, start)
    formula = parse_property(query, model).formula
    return list(tile_probabilities(model, formula, box_piece([(low, high)]), (high,), **options))


def at(found, value):
    (piece,) = [piece for piece in found if in_piece(piece.constraints, (Fraction(value),))]
    return piece


def values(found, *points):
    assert all(piece.low == piece.high for piece in found)
    return [at(found, point).low for point in points]


def test_one_delay_must_suit_both_branches():
    found = pieces_of(EARLY_CHOICE, f"Pmax=? [ F {GOAL} ]")
    assert len(found) == 2
    assert values(found, 1, "3.999", 4, 9) == [HALF, HALF, 1, 1]


@pytest.mark.parametrize("optimum", ["min", "max"])
def test_deadlines_cut_a_tile_on_the_right_side_of_each_face(optimum):
    closed, strict = (pieces_of(RETRY, f"P{optimum}=? [ F{bound}6 {GOAL} ]") for bound in ("<=", "<"))
    assert values(closed, 2, 3, "3.001", 6, "6.001") == [Fraction(7, 8), Fraction(3, 4), HALF, HALF, 0]
    assert values(strict, 2, "2.999", 3, 6) == [Fraction(3, 4), Fraction(3, 4), HALF, 0]


def test_a_deadline_may_mention_parameters():
    assert values(pieces_of(RETRY, f"Pmin=? [ F<=3*p {GOAL} ]"), 1, 9) == [Fraction(7, 8)] * 2
    assert values(pieces_of(RETRY, "Pmin=? [ F<=p-5 loc[A] = start ]"), "4.9", 5) == [0, 1]


def test_always_weak_until_and_actions():
    assert values(pieces_of(RETRY, f"Pmin=? [ G<=2*p !({GOAL}) ]"), 5) == [Fraction(1, 4)]
    assert values(pieces_of(EARLY_CHOICE, f"Pmax=? [ loc[A] != tails W {GOAL} ]"), 5) == [HALF]
    assert values(pieces_of(RETRY, f"Pmin=? [ !taken(try) U {GOAL} ]"), 5) == [HALF]


@pytest.mark.parametrize(("relation", "holds"), [(">=", True), (">", False), ("<=", True), ("<", False)])
def test_a_threshold_equal_to_a_limit_is_decided(relation, holds):
    thirds = """loc start: invariant x <= p
        when True do { x := 0 } choose { 1/10: goto goal; 1/5: goto lost; 7/10: goto start; };"""
    (piece,) = pieces_of(thirds, f"Pmin{relation}1/3 [ F {GOAL} ]")
    assert piece.holds is holds


def test_a_verdict_needs_few_of_infinitely_many_values():
    found = pieces_of(RETRY, f"Pmax>=0.75 [ F<=6 {GOAL} ]", low=0, threshold_only=True)
    assert [at(found, point).holds for point in (0, "1e-9", 3, "3.001", 9)] == [True, True, True, False, False]


def test_what_the_budget_leaves_gets_sound_bounds(monkeypatch):
    monkeypatch.setattr(pieces, "WORK_PER_TILE", 20_000)
    monkeypatch.setattr(pieces, "_PATIENCE", 200)
    found = pieces_of(RETRY, f"Pmax=? [ F<=6 {GOAL} ]", low=0)
    assert at(found, 2).low == at(found, 2).high == Fraction(7, 8)
    near_zero = at(found, "1/1000")
    assert near_zero.low < 1 - HALF**6000 <= near_zero.high
    assert "only bounds" in near_zero.notes[0]


@pytest.mark.parametrize(
    ("locations", "least", "note"),
    [
        ("loc start: invariant True when x <= p goto goal;", 0, "wait for ever"),
        ("loc start: invariant x <= 10 when x <= p goto goal;", 0, "timelock"),
        ("loc start: invariant x <= p when True goto start; when True goto goal;", 1, "bounded time"),
        ("loc start: invariant x <= 0 when True do { x := 0 } goto start; when True goto goal;", 1, "bounded time"),
        ("loc start: invariant x <= p when True do { x := 0 } goto start; when True goto goal;", 0, None),
        ("loc start: invariant y <= 1 when x - y <= p do { y := 0 } goto start; when True goto goal;", 1, "bounded"),
        (
            "loc start: invariant x <= p when True choose { 1/2: goto goal; 1/2: goto spin; };"
            "loc spin: invariant x <= p when True goto spin;",
            HALF,
            "timelock",
        ),
    ],
)
def test_idling_timelocks_and_zeno_loops(locations, least, note):
    piece = at(pieces_of(locations, f"Pmin=? [ F {GOAL} ]"), 5)
    assert piece.low == piece.high == least
    assert note in " ".join(piece.notes) if note else not piece.notes


def test_a_cycle_lets_time_diverge_only_where_it_takes_time():
    cycle = "loc start: invariant x <= p when True do { x := 0 } goto start; when True goto goal;"
    assert values(pieces_of(cycle, f"Pmin=? [ F {GOAL} ]", low=0), 0, "1e-9") == [1, 0]


def test_a_move_is_enabled_only_where_every_branch_keeps_its_invariant():
    locations = """loc start: invariant x <= 5
        when x = 5 choose { 1/2: goto goal; 1/2: goto brief; };
        loc brief: invariant x <= p when True goto lost;"""
    assert values(pieces_of(locations, f"Pmax=? [ F {GOAL} ]"), "4.9", 5) == [0, HALF]


def test_the_scheduler_chooses_among_initial_clock_values():
    locations = "urgent loc start: invariant True when x >= 5 goto goal; when x < 5 goto lost;"
    assert values(pieces_of(locations, f"Pmax=? [ F {GOAL} ]", start="x >= 3 & x <= p", low=3), 4, 5) == [0, 1]
    assert values(pieces_of(locations, f"Pmin=? [ F {GOAL} ]", start="x >= 3 & x <= p", low=3), 4, 5) == [0, 0]


def test_stopwatches():
    locations = """loc start: invariant x <= 2
        when x >= 1 choose { 1/2: goto paused; 1/2: goto resumed; };
        loc paused: invariant y <= 5 stop { x } when y = 5 goto resumed;
        loc resumed: invariant x <= 3 when x = 3 & y <= p goto goal; when x = 3 & y > p goto lost;"""
    assert values(pieces_of(locations, f"Pmax=? [ F {GOAL} ]"), "2.9", 3, "5.9", 6) == [0, HALF, HALF, 1]
    assert values(pieces_of(locations, f"Pmin=? [ F<=8 {GOAL} ]"), "2.9", 3, "6.9", 7) == [0, HALF, HALF, 1]


def test_the_witness_of_a_missed_deadline_passes_it():
    witness = at(pieces_of(RETRY, f"Pmin>=0.9 [ F<=20 {GOAL} ]", threshold_only=True), 9).witness
    visits = replay(Network(model_of(RETRY)), witness.run)
    assert visits[-1].left > 20
    assert [visit.state.location_names()["A"] for visit in visits] == ["start"] * 3
    assert witness.reason == "it passes the deadline; its branches have probability 0.25"


@pytest.mark.parametrize(
    ("path", "named"),
    [
        (f"X {GOAL}", "'X'"),
        (f"F[1,2] {GOAL}", "lower bound"),
        (f"F{{steps}}<=2 {GOAL}", "steps"),
        (f"F G {GOAL}", "inside a path"),
    ],
)
def test_other_paths_are_refused_by_name(path, named):
    with pytest.raises(InputError, match=named):
        pieces_of(RETRY, f"Pmin=? [ {path} ]")


def test_the_time_limit_stops_an_analysis():
    with pytest.raises(LimitReached):
        pieces_of(RETRY, f"Pmin>=1 [ F<=1000000000 {GOAL} ]", limits=Limits.starting_now(0.2))


@pytest.mark.parametrize("query", [f"Pmin>=0.8 [ F<=12 {GOAL} ]", f"Pmax<0.2 [ G<=12 !({GOAL}) ]"])
def test_a_threshold_is_decided_in_few_pieces_where_a_cycle_gets_ever_shorter(query):
    found = pieces_of(RETRY, query, low=0, threshold_only=True)
    assert len(found) == 2
    assert [at(found, value).holds for value in (0, "1/1000", 4, "4001/1000", 9)] == [True, True, True, False, False]
