"""Bounds for a far deadline, against the exact analysis and against closed forms."""

import itertools
import math
import random
from fractions import Fraction

import pytest

from pta.linear import box_piece
from pta.readers import parse_model
from pta.readers.properties import parse_property
from pta.runtime.limits import LimitReached, Limits
from synthesis.probability import StoppedWithBounds, pieces, tile_probabilities

# Each try takes from `least` to 3, and then succeeds, is given up, or is repeated after a pause of 2 to 5.
RETRIES = """pta const int least;
    module m s : [0..3]; x : clock; invariant (s=0 => x<=3) & (s=1 => x<=5) endinvariant
    [] s=0 & x>=least -> 0.4 : (s'=2) + 0.1 : (s'=3) + 0.25 : (s'=1) & (x'=0) + 0.25 : (x'=0);
    [] s=1 & x>=2 -> (s'=0) & (x'=0);
    endmodule"""


def valued(model, query, box=(), **options):
    formula = parse_property(query, model).formula
    return next(tile_probabilities(model, formula, box_piece(box), tuple(low for low, _ in box), **options))


def by_hand(deadline, trying, pausing):
    chances = [Fraction(0)] * (deadline + 1)
    for left in range(trying, deadline + 1):
        paused = chances[left - trying - pausing] if left >= trying + pausing else 0
        chances[left] = Fraction(2, 5) + (paused + chances[left - trying]) / 4
    return chances[deadline]


@pytest.mark.parametrize("box", [[(1, 1)], [(1, 2)]], ids=["point", "tile"])
@pytest.mark.parametrize(("optimum", "trying", "pausing"), [("min", 3, 5), ("max", 1, 2)])
def test_bounds_close_however_far_the_deadline(optimum, trying, pausing, box, monkeypatch):
    monkeypatch.setattr(pieces, "_PATIENCE", 2000)
    model = parse_model(RETRIES, "prism")
    found = valued(model, f"P{optimum}=? [ F<=2000 s=2 ]", box)
    assert found.low <= by_hand(2000, trying, pausing) <= found.high < found.low + 1e-9
    found = valued(model, f"P{optimum}=? [ G<1000000000 s!=2 ]", box)
    assert found.low <= Fraction(1, 5) < found.high < found.low + 1e-9
    assert valued(model, f"P{optimum}>0.7999 [ F<=1000000 s=2 ]", box).holds is True


def random_model(rng):
    commands = []
    for state in range(3):
        for _ in range(rng.randint(1, 2)):
            guard = rng.choice(["x>=1", "x>=2", "x=2", "x>1", "y>=2", "x>=1 & y<=3"])
            resets = ("& (x'=0)" + rng.choice(["", " & (y'=0)"]) for _ in range(2))
            targets = rng.sample(range(5), 2)
            outcomes = (f"{p} : (s'={t}) {r}" for p, t, r in zip((0.7, 0.3), targets, resets, strict=True))
            commands.append(f"[] s={state} & {guard} -> {' + '.join(outcomes)};")
    invariant = " & ".join(f"(s={state} => x<={rng.randint(2, 3)})" for state in range(rng.choice([2, 3, 3])))
    head = f"pta module m s : [0..4]; x : clock; y : clock; invariant {invariant} endinvariant"
    return parse_model(f"{head} {' '.join(commands)} endmodule", "prism")


def test_every_bound_holds_the_exact_value_on_random_models(monkeypatch):
    telling, real = 0, pieces.gaps
    for seed in range(12):
        model = random_model(random.Random(seed))
        for optimum, relation in (("min", "<="), ("max", "<")):
            query, found = f"P{optimum}=? [ F{relation}24 s=3 ]", []
            exact, endless = valued(model, query).low, valued(model, f"P{optimum}=? [ F s=3 ]").low
            with monkeypatch.context() as patch:
                patch.setattr(pieces, "_NEAR", 0)
                patch.setattr(pieces, "gaps", lambda *given, found=found: found.extend(real(*given)) or [])
                valued(model, query)
            assert endless - exact <= min(found, default=math.inf), (seed, query)
            telling += endless - exact > 0 and min(found, default=1) < 0.05
    assert telling >= 5


def test_a_time_limit_leaves_the_bounds_that_were_proved(monkeypatch):
    def stopping(*given, real=pieces.gaps):
        yield from itertools.islice(real(*given), 6)
        raise LimitReached("the time limit")

    monkeypatch.setattr(pieces, "gaps", stopping)
    model = parse_model(RETRIES.replace("0.4 :", "0.0004 :").replace("0.1 :", "0.4996 : (x'=0) + 0 :"), "prism")
    with pytest.raises(StoppedWithBounds) as stop:
        valued(model, "Pmin=? [ F<=20000 s=2 ]", [(1, 1)], limits=Limits.starting_now(60))
    assert 0.5 < stop.value.piece.low < 1 - 0.9996 ** (20000 / 4.25) < stop.value.piece.high == 1
