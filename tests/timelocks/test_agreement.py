"""Every exact engine against the oracle, on random networks. Each test also counts how often each outcome occurred."""

import functools
import random
from collections import Counter
from fractions import Fraction

import pytest

from pta.linear import box_piece, in_piece, in_region
from pta.model.properties import Pattern
from pta.model.semantics import Network
from pta.readers import as_properties, parse_model
from pta.runtime.limits import Limits
from synthesis.probability import tile_probabilities
from synthesis.properties import timelocks
from synthesis.properties.timelocks import TimelockQuestion
from synthesis.runs import TimedRun, replay
from synthesis.verdicts import assess
from tests.general.hybrid import ROUNDS
from tests.timelocks.oracle import RandomModel, RegionGraph

BOX = box_piece([(0, 2), (1, 2)])
POINTS = [(0, 1), (1, 1), (2, 1), (1, 2), (2, 2), (Fraction(3, 2), 1), (Fraction(1, 2), Fraction(3, 2))]
FEW = Limits(states=2000)
WORK = 10_000


def sample(seed, stopwatch=False):
    """A model, and the oracle at some points."""
    return _cached_sample(seed, stopwatch)


@functools.cache
def _cached_sample(seed, stopwatch):
    chance = random.Random(seed)
    drawn = RandomModel(chance, stopwatch)
    return parse_model(drawn.text), {point: RegionGraph(drawn, point) for point in chance.sample(POINTS, 3)}


def kind(oracle):
    return "dead end" if oracle.dead_ends else "trap" if oracle.timelocks else "free"


def alone(point):
    return box_piece([(value, value) for value in point])


def ends_in_a_timelock(model, oracle, run):
    last = replay(Network(model), run)[-1]
    return oracle.is_timelock(last.state.locations, last.state.values[0], last.clocks[: oracle.model.clocks])


def compare(seeds, surveyed=False, stopwatch=False):
    seen = Counter()
    for seed in seeds:
        model, oracles = sample(seed, stopwatch)
        question = TimelockQuestion(model)
        survey = question.survey(BOX, FEW, 60) if surveyed else None
        found, unsettled = question.search(BOX, Limits(states=60) if stopwatch else FEW, WORK, survey)
        for point, oracle in oracles.items():
            if in_region(found, point) or not in_region(unsettled, point):
                assert in_region(found, point) == bool(oracle.timelocks), f"seed {seed} at {point}"
                seen[kind(oracle)] += 1
            if in_region(found, point):
                locked = question.run(point, FEW, survey and survey.example)
                assert ends_in_a_timelock(model, oracle, locked.run), f"seed {seed} at {point}"
                assert ("loops" in locked.reason) == (kind(oracle) == "trap")
    return seen


@pytest.mark.parametrize("surveyed", [False, True])
def test_timelocks_are_found_where_the_oracle_has_them(surveyed):
    seen = compare(range(80 * ROUNDS), surveyed)
    assert min(seen["free"], seen["dead end"], seen["trap"]) > 25 and seen.total() > 230 * ROUNDS, seen


def test_the_discrete_states_alone_never_hide_a_timelock():
    free = [seed for seed in range(80 * ROUNDS) if TimelockQuestion(sample(seed)[0]).is_plainly_free(BOX, FEW, 100)]
    assert len(free) > 5
    assert not [seed for seed in free if any(oracle.timelocks for oracle in sample(seed)[1].values())]


def test_following_the_reference_point_finds_the_same(monkeypatch):
    monkeypatch.setattr(timelocks, "_foci", lambda graph: [timelocks.Focus.POINT])
    seen = compare(range(40 * ROUNDS))
    assert min(seen["free"], seen["dead end"], seen["trap"]) > 10, seen


def test_general_polyhedra_find_the_same():
    seen = compare(range(30 * ROUNDS), stopwatch=True)
    assert min(seen["free"], seen["dead end"], seen["trap"]) > 5, seen


@pytest.mark.parametrize("request_", [None, "a", "b"])
def test_an_obligation_is_stranded_where_the_oracle_says_so(request_):
    seen = Counter()
    pattern = Pattern("eventually", (request_, "b"), "every") if request_ else Pattern("within", ("b",))
    for seed in range(60 * ROUNDS):
        model, oracles = sample(seed)
        question = TimelockQuestion(model, pattern)
        found, unsettled = question.search(BOX, FEW, WORK, question.survey(BOX, FEW, 60) if seed % 2 else None)
        for point, oracle in oracles.items():
            if not in_region(unsettled, point):
                assert in_region(found, point) == oracle.strands(request_, "b"), f"seed {seed} at {point}"
                seen[bool(oracle.timelocks), in_region(found, point)] += 1
    assert len(seen) == 3 and min(seen.values()) > 5, seen


def test_probabilities_note_the_same_timelocks():
    seen = Counter()
    for seed in range(60 * ROUNDS):
        model, oracles = sample(seed)
        (query,) = as_properties([f"P{'min' if seed % 2 else 'max'}=? [ F n = 9 ]"], model)
        for point, oracle in oracles.items():
            piece = next(tile_probabilities(model, query.formula, alone(point), point))
            assert any("timelock" in note for note in piece.notes) == bool(oracle.timelocks), f"seed {seed} at {point}"
            seen[kind(oracle)] += 1
    assert min(seen["free"], seen["dead end"], seen["trap"]) > 15, seen


def test_every_way_to_state_a_deadline_gives_one_verdict():
    seen = Counter()
    for seed in range(80 * ROUNDS):
        model, oracles = sample(seed)
        point, oracle = next(iter(oracles.items()))
        if not any("a" in alphabet for alphabet in oracle.model.alphabets):
            continue
        texts = ["a within 4", "A [ F<=4 taken(a) ]", "Pmin>=1 [ F<=4 taken(a) ]", "no timelock"]
        *deadlines, freedom = assess(model, as_properties(texts, model), alone(point), point).outcomes
        (verdict,) = {outcome.verdict for outcome in deadlines}
        assert verdict == "bad" or not oracle.strands(None, "a"), f"seed {seed}"
        assert freedom.verdict == ("bad" if oracle.timelocks else "good"), f"seed {seed}"
        assert in_piece(freedom.valid, point)
        for outcome in (*deadlines, freedom):
            if outcome.witness and "timelock" in outcome.witness["reason"]:
                assert ends_in_a_timelock(model, oracle, TimedRun.from_document(outcome.witness)), f"seed {seed}"
                seen[outcome.property] += 1
        seen[verdict] += 1
    assert len(seen) == 6 and min(seen.values()) > 2, seen
