from dataclasses import replace
from fractions import Fraction

import pytest

from pta.linear import in_piece
from pta.model.semantics import Network
from pta.readers import parse_model
from pta.readers.properties import parse_property
from pta.runtime.limits import LimitReached, Limits
from pta.runtime.workers import Workers
from synthesis.runs import TimedRun, replay
from synthesis.verdicts import Statistics, assess, classify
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
    assert max(high - low for low, high in (part.probability for part in judgement.parts)) < 0.25
    assert "0.99" in result.guarantee
    assert "not proved" in result.guarantee


def test_a_probability_that_is_low_only_in_the_middle():
    """`a` comes at time p, so only 1 <= p <= 1.1 meets the interval."""
    result = judged(ORDER, {"p": (0, Fraction(19, 10))}, "P<0.5 [ F[1,1.1] (taken(a) & x <= p) ]")
    assert [colour(result, Fraction(n, 100)) for n in (0, 98, 105, 112, 190)] == ["good", "good", "bad", "good", "good"]


def test_a_simulated_witness_is_exact_and_misses_the_deadline():
    result = judged(RACE, {"p": (2, 3)}, "P>=0.9 [ F<=1 loc[A] = done ]")
    visits = replay(Network(parse_model(RACE)), TimedRun.from_document(result.tiles[0].judgement.witness))
    assert visits[-1].left > 1
    assert all(visit.state.locations[0] == 0 for visit in visits if visit.entered <= 1)


def test_a_proof_spares_the_simulation_of_what_it_refutes():
    result = judged(ORDER, {"p": (0, 4)}, "P>=0.5 [ F<=1 taken(a) ]", "a always occurs before b")
    assert [colour(result, Fraction(n, 2)) for n in (1, 3, 4, 6)] == ["good", "bad", "bad", "bad"]
    for tile in result.tiles:
        assert tile.judgement.basis == ("statistical" if tile.point[0] < 2 else "proof")


def test_timelocks_and_zeno_runs_are_reported():
    stuck = text([("A", "go", "loc start: invariant x <= p when x >= 5 sync go goto goal;\nloc goal: invariant True")])
    judgement = judged(stuck, {"p": (1, 2)}, "P>=0.5 [ F loc[A] = goal ]").tiles[0].judgement
    assert judgement.verdict == "bad"
    assert "timelock" in judgement.notes[0]
    zeno = stuck.replace("x <= p when", "x <= 0 when True goto start; when")
    judgement = judged(zeno, {"p": (1, 2)}, "P>=0.5 [ F<=9 loc[A] = goal ]").tiles[0].judgement
    assert judgement.verdict == "unknown"
    assert "Zeno" in judgement.notes[0]


def test_verdicts_depend_on_neither_workers_nor_resumption():
    formula, model = "P>=0.5 [ F<=1 taken(a) ]", parse_model(ORDER)
    whole = judged(ORDER, {"p": (0, 4)}, formula)
    assert judged(ORDER, {"p": (0, 4)}, formula, jobs=2) == whole
    for blank in range(len(whole.tiles)):
        tiles = tuple(
            replace(tile, judgement=None) if index == blank else tile for index, tile in enumerate(whole.tiles)
        )
        maps = classify(replace(whole, tiles=tiles), model, [parse_property(formula, model)], Statistics(1), Workers())
        assert list(maps)[-1] == whole


def test_a_limit_comes_after_a_map_that_names_the_seed():
    model, maps = parse_model(RACE), []
    with pytest.raises(LimitReached):
        properties = [parse_property(f"P>=0.6 {A_FIRST}", model)]
        maps.extend(classify(judged(RACE, RANGE), model, properties, Statistics(), Workers(), Limits(deadline=0)))
    assert "seed" in maps[-1].statistics
    assert maps[-1].tiles[0].judgement is None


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
