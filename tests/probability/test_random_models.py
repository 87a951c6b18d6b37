"""Pmin and Pmax on random models, at the integer points of each piece and some between, against a plain solver."""

import contextlib
import itertools
import random
from dataclasses import replace
from fractions import Fraction
from itertools import islice

import pytest

from pta.linear import box_piece, in_piece
from pta.model.properties import Threshold
from pta.model.semantics import Network
from pta.runtime.limits import LimitReached, Limits
from synthesis.probability import pieces, tile_probabilities
from synthesis.runs import replay
from tests.probability.plain import LARGEST, RELATIONS, Case, TooLarge

BOX = box_piece([(1, LARGEST)] * 2)
POINTS = list(itertools.product(range(1, LARGEST + 1), repeat=2))
HALVES = sorted(set(itertools.product([Fraction(n, 2) for n in range(2, 2 * LARGEST + 1)], repeat=2)) - set(POINTS))
FEW = 6
SMALL = Limits(states=60)
TOLERANCE = 1e-6


def valued_points(case, chance, formula=None, **options):
    """The points of the first few pieces, each with its piece. A cyclic model can have infinitely many."""
    start = chance.choice(POINTS)
    found, whole = [], False
    with contextlib.suppress(LimitReached):
        found.extend(
            itertools.islice(tile_probabilities(case.model, formula or case.formula, BOX, start, SMALL, **options), FEW)
        )
        whole = len(found) < FEW
    assert not found or in_piece(found[0].constraints, start)
    for point in POINTS + chance.sample(HALVES, 4):
        holding = [piece for piece in found if in_piece(piece.constraints, point)]
        assert len(holding) == 1 or not (holding or whole)
        yield from ((point, piece) for piece in holding)


def compare(seed, closed, stopwatch=False):
    """How many values strictly between 0 and 1 were confirmed."""
    chance = random.Random(seed)
    case, confirmed = Case(chance, closed, stopwatch), 0
    for point, piece in valued_points(case, chance):
        try:
            expected = case.probability(point, digital=closed)
        except TooLarge:
            continue
        context = f"seed {seed} at {point}: {case.query}\n{case.text}"
        if closed and case.avoiding and any("timelock" in note for note in piece.notes):
            # A scheduler may get stuck between two whole times, where digital clocks cannot.
            assert (piece.low - expected) * (1 if case.optimum == "min" else -1) < TOLERANCE, context
            continue
        assert piece.low - TOLERANCE <= expected <= piece.high + TOLERANCE, context
        assert piece.low == piece.high or stopwatch, context
        confirmed += 0 < piece.low == piece.high < 1
    return confirmed


def test_closed_models_agree_with_digital_clocks():
    assert sum(compare(seed, closed=True) for seed in range(150)) > 150


def test_strict_guards_timelocks_and_zeno_loops_agree_with_regions():
    assert sum(compare(seed, closed=False) for seed in range(100, 200)) > 50


def starve(patch, near):
    """Make the analysis of a whole area give up at once; and unless `near`, the one near the reference point too."""
    for name, value in (("_PATIENCE", 1), ("_PATIENCE_PER_ARC", 0), ("_POINTS_PER_AREA", 0), ("_NEAR", 20_000 * near)):
        patch(pieces, name, value)


@pytest.mark.parametrize("near", [False, True])
def test_following_the_reference_point_gives_the_same_values(monkeypatch, near):
    starve(monkeypatch.setattr, near)
    assert sum(compare(seed, closed=False) for seed in range(200, 250)) > 50


def test_polyhedra_never_give_a_wrong_value(monkeypatch):
    monkeypatch.setattr(pieces, "_PATIENCE", 200)
    assert sum(compare(seed, closed=False, stopwatch=True) for seed in range(300, 320)) > 20


def judge(seed):
    """Against the very value of one point. How many witnesses were replayed."""
    chance = random.Random(seed)
    case, replayed = Case(chance, closed=False), 0

    def value(point):
        alone = box_piece([(coordinate, coordinate) for coordinate in point])
        return next(tile_probabilities(case.model, case.formula, alone, point, Limits(states=200))).low

    try:
        threshold = Threshold(chance.choice(["<", "<=", ">=", ">"]), value(chance.choice(POINTS)))
    except LimitReached:  # zones need not repeat where two clocks are compared
        return 0
    for point, piece in valued_points(case, chance, replace(case.formula, threshold=threshold), threshold_only=True):
        assert piece.low <= (exact := value(point)) <= piece.high
        assert piece.holds == RELATIONS[threshold.relation](exact, threshold.value), f"seed {seed} at {point}"
        if piece.witness:
            assert in_piece(piece.constraints, tuple(piece.witness.run.point.values()))
            last = replay(Network(case.model), piece.witness.run)[-1]
            assert case.avoiding or last.state.locations[0] == case.goal
            replayed += 1
    return replayed


@pytest.mark.parametrize("starved", [False, True])
def test_thresholds_are_decided_exactly_and_witnesses_replay(monkeypatch, starved):
    if starved:  # so that bounds from other deadlines decide
        starve(monkeypatch.setattr, near=True)
    assert sum(map(judge, range(400, 440))) > 20


def test_bounds_from_above_never_pass_below_the_value(monkeypatch):
    valued, useful = pieces.Cutter._valued, []

    def at(levels, point):
        return next((level.value for level in levels if in_piece(level.valuations, point)), 0)

    def checked(cutter, analysis):
        parts = analysis.arena.sets.scope.area.pieces()
        for ceiling in islice(analysis.ceilings(), 2) if analysis.exact and analysis.arena.options else ():
            for point in (point for point in POINTS if any(part.holds(point) for part in parts)):
                assert at(ceiling, point) >= at(analysis.levels, point)
                useful.append(0 < at(ceiling, point) < 1)
        return valued(cutter, analysis)

    monkeypatch.setattr(pieces.Cutter, "_valued", checked)
    for seed in range(500, 540):
        judge(seed)
    assert sum(useful) > 50
