import itertools
import random
from fractions import Fraction
from pathlib import Path

import pytest

from pta.errors import InputError
from pta.geometry.polyhedra import polyhedron
from pta.linear import in_piece
from pta.model.semantics import Network
from pta.readers import parse_model
from pta.readers.properties import parse_property
from synthesis import cartography, make_box
from synthesis.runs import TimedRun, replay
from synthesis.verdicts import Statistics, assess
from tests.simulation.root_contention import elected_by
from tests.verdicts.models import A_FIRST, ORDER, RACE, STUCK, colour, judged, text

RANGE = {"p": (Fraction(1, 10), 3)}


def a_first(p):
    return 1 - p / 2 if p <= 1 else 1 / (2 * p)


def test_one_tile_gets_two_colours_and_a_thin_band():
    result = judged(RACE, RANGE, f"P>=0.6 {A_FIRST}")
    judgement = result.tiles[0].judgement
    assert (judgement.verdict, judgement.basis) == ("mixed", "statistical")
    for p in (Fraction(n, 50) for n in range(5, 151)):
        truth = "good" if a_first(p) >= 0.6 else "bad"
        assert colour(result, p) == truth or (colour(result, p) == "unknown" and abs(a_first(p) - 0.6) < 0.035), p
        (part,) = [part for part in judgement.parts if in_piece(part.constraints, (p,))]
        assert part.probability[0] - 0.03 < a_first(p) < part.probability[1] + 0.03
    assert "0.99" in result.guarantee and "every real point" in result.guarantee and result.reach == "everywhere"
    grid = [
        Fraction(1, 10) + Fraction(29, 10) * n / (len(result.heat.values) - 1) for n in range(result.heat.counts[0])
    ]
    assert result.heat.values == pytest.approx([a_first(p) for p in grid], abs=0.03)


def test_a_probability_that_is_low_only_in_the_middle():
    """`a` comes at time p, so only 1 <= p <= 1.1 meets the interval."""
    result = judged(ORDER, {"p": (0, Fraction(19, 10))}, "P<0.5 [ F[1,1.1] (taken(a) & x <= p) ]")
    assert [colour(result, Fraction(n, 100)) for n in (0, 98, 105, 112, 190)] == ["good", "good", "bad", "good", "good"]


def test_a_simulated_witness_is_exact_and_misses_the_deadline():
    result = judged(RACE, {"p": (2, 3)}, "P>=0.9 [ F<=1 loc[A] = done ]")
    visits = replay(Network(parse_model(RACE)), TimedRun.from_document(result.tiles[0].judgement.witness))
    assert visits[-1].left > 1
    assert all(visit.state.locations[0] == 0 for visit in visits if visit.entered <= 1)


def test_what_a_proof_refutes_is_bad_by_proof():
    result = judged(ORDER, {"p": (0, 4)}, "P>=0.5 [ F<=1 taken(a) ]", "a always occurs before b")
    assert [colour(result, Fraction(n, 2)) for n in (1, 3, 4, 6)] == ["good", "bad", "bad", "bad"]
    for tile in result.tiles:
        assert tile.judgement.basis == ("statistical" if tile.point[0] < 2 else "proof")


def test_timelocks_and_zeno_runs_are_reported():
    stuck = text([("A", "go", "loc start: invariant x <= p when x >= 5 sync go goto goal;\nloc goal: invariant True")])
    judgement = judged(stuck, {"p": (1, 2)}, "P>=0.5 [ F loc[A] = goal ]").tiles[0].judgement
    assert judgement.verdict == "bad"
    assert "timelock" in judgement.notes[0]
    zeno = text([("A", "go", "loc start: invariant x <= 1/n when x = 1/n do { n := 2 * n; x := 0 } goto start;")])
    zeno = zeno.replace("parameter;", "parameter; n : rational;").replace("start, ;", "start, n := 1;")
    judgement = judged(
        zeno, {"p": (1, 2)}, "P>=0.5 [ F<=9 n < 0 ]", cover="none", statistics=Statistics(1, effort=0.02)
    ).colours.judgement
    assert judgement.verdict == "unknown"
    assert "Zeno" in judgement.notes[0]


def test_colours_do_not_depend_on_the_workers():
    formula = f"P>=0.6 {A_FIRST}"
    assert judged(RACE, RANGE, formula, jobs=2) == judged(RACE, RANGE, formula)


def undecided_length(result):
    shapes = [polyhedron(1, piece) for piece in result.region("unknown")]
    return sum(shape.maximum([1]).value - shape.minimum([1]).value for shape in shapes)


def test_spare_time_buys_a_thinner_band_which_that_effort_gives_again(monkeypatch):
    monkeypatch.setattr("synthesis.verdicts.sampling.survey._THIN", 0.008)  # at which it ends before the time is up
    formula = f"P>=0.6 {A_FIRST}"
    usual, patient = judged(RACE, RANGE, formula), judged(RACE, RANGE, formula, time_limit=600)
    assert "effort" not in usual.statistics and patient.stopped is None
    assert undecided_length(patient) < undecided_length(usual) * 0.7
    assert judged(RACE, RANGE, formula, statistics=Statistics(1, effort=patient.statistics["effort"])) == patient


def test_a_limit_leaves_a_map_that_names_the_seed():
    result = judged(RACE, RANGE, f"P>=0.6 {A_FIRST}", statistics=Statistics(), time_limit=1e-9)
    assert result.stopped == "the time limit" and "seed" in result.statistics
    assert not result.region("good") and not result.region("bad")


def test_the_share_of_wrong_maps_stays_within_alpha():
    """The probability is at the threshold all over this box, or just below it. Only a chance error calls a point
    good."""
    box, wrong = make_box(parse_model(RACE), {"p": (1, Fraction(1001, 1000))}), 0
    for seed in range(60):
        statistics = Statistics(seed, alpha=0.4, delta=0.1, epsilon=0.5)
        result = cartography(box, properties=[f"P>0.5 {A_FIRST}"], statistics=statistics, cover="none")
        wrong += bool(result.region("good"))
    assert 0 < wrong <= 60 * 0.4 / 2


def test_a_valley_between_the_corners_is_not_good():
    """Two normal delays fail only if they end in a narrow window."""
    stages = [("l0", "normal(p, 0.5)", "l1"), ("l1", "normal(q, 0.5)", "l2")]
    locations = [f"loc {at}: invariant True delay {{ {delay} }} when True goto {to};" for at, delay, to in stages]
    source = text([("A", "", "\n".join([*locations, "loc l2: invariant True"]))], "p, q")
    result = judged(source, {"p": (100, 2000), "q": (100, 2000)}, "P<0.1 [ loc[A] != l2 U[1800,1802] loc[A] = l2 ]")
    assert [colour(result, p, 1801 - p) for p in (100, 900, 1500)] == ["bad"] * 3
    assert [colour(result, 900, q) for q in (100, 890, 912, 2000)] == ["good"] * 4


def test_five_nines_need_no_option():
    source = text(
        [("A", "", "loc l0: invariant True delay { exponential(1) } when True goto l1; loc l1: invariant True")]
    )
    result = judged(source, {"p": (5, 20)}, "P>=0.99999 [ F<=p loc[A] = l1 ]")
    assert [colour(result, Fraction(n, 10)) for n in (50, 108, 123, 200)] == ["bad", "bad", "good", "good"]  # 11.5


@pytest.mark.parametrize(
    ("formula", "colours"),
    [
        ("P>=1 [ F<=2 loc[A] = done ]", ["good", "good", "bad"]),
        ("P<1 [ F<=2 loc[A] = done ]", ["bad", "bad", "good"]),
        ("P>0 [ G<=2 loc[A] = waiting ]", ["bad", "bad", "good"]),
        ("P<=0 [ G<=2 loc[A] = waiting ]", ["good", "good", "bad"]),
        ("P>=0 [ G<=2 loc[A] = waiting ]", ["good", "good", "good"]),
    ],
)
def test_a_probability_of_0_or_1_takes_a_proof(formula, colours):
    result = judged(RACE, RANGE, formula)
    assert [colour(result, p) for p in (1, 2, Fraction(21, 10))] == colours
    assert colour(result, 2 + Fraction(1, 10**9)) in ("unknown", colours[2])


def test_at_one_point_too_runs_never_show_a_probability_of_1():
    model = parse_model(RACE)
    sure = [parse_property("P>=1 [ F<=2 loc[A] = done ]", model)]
    assert assess(model, sure, (), (2,), Statistics(1)).verdict == "good"
    assert assess(model, sure, (), (2 + Fraction(1, 10**5),), Statistics(1)).verdict in ("bad", "unknown")


def test_a_chain_has_colours_and_no_tiles():
    source = "ctmc const double rate; module m s : [0..1]; [] s = 0 -> rate : (s' = 1); endmodule"
    box = make_box(parse_model(source, "prism", parameters=["rate"]), {"rate": (1, 4)})
    result = cartography(box, properties=["P>=0.9 [ F<=1 s = 1 ]"], statistics=Statistics(1))
    assert (result.tiles, result.cover, result.stopped, result.reach) == ((), "none", None, "everywhere")
    assert [colour(result, Fraction(n, 10)) for n in (10, 20, 26, 40)] == ["bad", "bad", "good", "good"]  # log 10
    for options, message in (({}, "no timing parameters"), ({"properties": ["A [ G s = 0 ]"]}, "no timing parameters")):
        with pytest.raises(InputError, match=message):
            cartography(box, **options)


def test_a_model_that_draws_values_has_colours_and_no_tiles():
    drawn = "urgent loc l0: invariant True when True do { r := uniform(0, 1) } choose { 1/2: goto l1; 1/2: goto l2; };"
    source = text([("A", "", f"{drawn} loc l1: invariant True loc l2: invariant True")], variables="r : rational;")
    result = judged(source.replace("l0, ;", "l0, r := 0;"), {"p": (0, 1)}, "P>0.3 [ F loc[A] = l1 & r < p ]")
    assert (
        not result.tiles and [colour(result, Fraction(n, 100)) for n in (0, 54, 66, 100)] == ["bad"] * 2 + ["good"] * 2
    )


def test_an_mdp_is_refused_as_it_has_no_one_probability():
    source = (
        "mdp const double p; module m s : [0..1]; [] s = 0 -> p : (s' = 1) + 1 - p : true; [] true -> true; endmodule"
    )
    box = make_box(parse_model(source, "prism", parameters=["p"]), {"p": (0, 1)})
    with pytest.raises(InputError, match="scheduler"):
        cartography(box, properties=["P>=0.9 [ F<=1 s = 1 ]"])


def test_each_property_at_a_point_says_where_it_holds():
    model = parse_model(STUCK)
    texts = [
        "P=? [ F<=0.5 taken(go) ]",
        "no deadlock",
        "E [ F taken(go) ]",
        "A [ F<=1.5 taken(go) ] & P>0.9 [ F<=0.5 taken(go) ]",
    ]
    found = assess(model, [parse_property(each, model) for each in texts], (), (1,), Statistics(1))
    low, high = found.probability
    assert low < 0.5 < high < low + 0.021
    answers = [(each["verdict"], each["basis"], each["valid"]) for each in found.document()["properties"]]
    assert answers == [
        (None, "statistical", ["p = 1"]),
        ("good", "proof", ["p <= 2"]),
        ("good", "proof", []),
        ("bad", "statistical", ["p = 1"]),
    ]
    assert found.verdict == "bad"
    assert "on the part of the tile where p <= 2" in found.words()


def test_a_huge_box_hides_nothing_near_its_origin():
    box = {"p": (0, 10**12)}
    assert colour(judged(RACE, box, "P>0.5 [ F<=1 loc[A] = done ]"), 1) != "bad"
    assert colour(judged(RACE, box, "P<0.1 [ (G<=100 loc[A] = waiting) & (F<=200 loc[A] = done) ]"), 250) != "good"


def test_a_box_too_fine_for_floating_point_is_refused():
    with pytest.raises(InputError, match="too narrow"):
        judged(RACE, {"p": (10**12, 10**12 + 2)}, f"P>=0.6 {A_FIRST}")
    with pytest.raises(InputError, match=r"differ by 0\.01"):
        judged(RACE, {"p": (0, 10**12)}, "P>=0.5 [ F (taken(a) & (p <= 1 | p >= 1.01)) ]")


def test_the_root_contention_map_agrees_with_a_plain_simulator():
    result = cartography(Path(__file__).parents[2] / "casestudies/rcp/V0.box", statistics=Statistics(1))
    assert result.reach == "everywhere" and all(tile.judgement.verdict != "unknown" for tile in result.tiles)
    chance, seen = random.Random(1), set()
    for slow, delay in itertools.product((141, 155, 170, 185, 199), (2, 6, 11, 16, 21, 45)):
        plain = sum(elected_by(chance, slow, delay, slow + 70) for _ in range(2000)) / 2000
        seen.add(found := result.verdict_at({"rc_slow_min": slow, "delay": delay}))
        assert {"good": plain > 0.73, "bad": plain < 0.77, "unknown": abs(plain - 0.75) < 0.06}[found], (slow, delay)
    assert seen == {"good", "bad", "unknown"}
