"""Proofs and numerical solutions of chains, against dense algebra and closed forms."""

import math
import random

import numpy as np
import pytest
from scipy.linalg import expm

import smc
from pta.errors import InputError
from pta.readers.properties import parse_property
from pta.runtime.console import no_progress
from pta.runtime.limits import NO_LIMITS
from smc.solving import chains
from smc.solving.chains import ChainSolver
from tests.simulation.support import holds, network, prism
from tests.steady.chains import random_chain, steps_from, value_in

RARE = """dtmc module m s : [0..2];
    [] s=0 -> 0.999999999999 : (s'=1) + 0.000000000001 : (s'=2);
    [hop] s=2 -> (s'=2);
    endmodule rewards s=2 : 1; endrewards"""
OUTAGE = """ctmc module m s : [0..2];
    [] s=0 -> 0.999999 : (s'=1) + 0.000001 : (s'=2);
    [] s=2 -> 0.000001 : (s'=1);
    endmodule rewards true : 1; endrewards"""
WALK = """dtmc module m x : int;
    [] true -> 0.5 : (x'=x+1) + 0.5 : (x'=x-1);
    endmodule rewards true : 1; endrewards"""
CONDITIONS = ["x=3", "y=0", "x<3", "up", "x+y>3", "!on | x>0", "x!=y", "true"]


@pytest.fixture
def small_rooms(monkeypatch):
    monkeypatch.setattr(chains, "_ROOMS", (256,))


class Dense:
    def __init__(self, model):
        self.model, self.states = model, [tuple(variable.initial for variable in model.variables)]
        rates, self.earning = np.zeros((64, 64)), []
        for number, state in enumerate(self.states):
            steps = list(steps_from(model, state))
            for _, rate, after in steps:
                self.states += [after] * (after not in self.states)
                rates[number, self.states.index(after)] += rate
            self.earning.append(
                sum(
                    value_in(item.guard, state)
                    * float(value_in(item.value, state))
                    * (sum(rate for action, rate, _ in steps if action == item.action) if item.on_step else 1)
                    for item in model.rewards[0].items
                )
            )
        self.rates = rates[: len(self.states), : len(self.states)]

    def where(self, text):
        return np.array([bool(value_in(parse_property(text, self.model).formula, state)) for state in self.states])

    def generator(self, moving):
        rates = self.rates * moving[:, None]
        return rates - np.diag(rates.sum(axis=1))

    def after(self, moving, time):
        generator = self.generator(moving)
        if time < math.inf and self.model.kind == "ctmc":
            return expm(generator * time)
        if time < math.inf:
            return np.linalg.matrix_power(np.eye(len(moving)) + generator, time)
        step = np.eye(len(moving)) + generator / (1 - 2 * generator.min())
        for _ in range(50):
            step = step @ step
            step /= step.sum(axis=1, keepdims=True)
        return step

    def until(self, left, right, low, high):
        later = self.after(left & ~right, high - low) @ right
        if not low:
            return later
        if self.model.kind == "ctmc":
            return self.after(left, low) @ (later * left)
        return self.after(left, low - 1) @ (left * (self.after(left, 1) @ later))


def solved(model, query):
    solver, formula = ChainSolver(model, NO_LIMITS, no_progress), parse_property(query, model).formula
    return list(solver.answers(formula))[-1]


def is_tight(estimate, exact):
    low, high = estimate.interval
    return low - 1e-11 <= exact <= high + 1e-11 and high - low < 1e-6 * (1 + abs(exact))


@pytest.mark.parametrize("seed", range(12))
def test_random_chains_against_dense_algebra(seed):
    generator = random.Random(seed)
    model = random_chain(generator, ("dtmc", "ctmc")[seed % 2], mixing=seed % 3 == 0)
    dense = Dense(model)
    left, right = generator.choice(CONDITIONS[2:]), generator.choice(CONDITIONS[:5])
    for bound, low, high in [("", 0, math.inf), ("<=3", 0, 3), ("[2,3]", 2, 3), (">=1", 1, math.inf)]:
        path, exact = f"({left}) U{bound} ({right})", dense.until(dense.where(left), dense.where(right), low, high)[0]
        assert is_tight(solved(model, f"P=? [ {path} ]"), exact)
        assert is_tight(solved(model, f"P=? [ !({path}) ]"), 1 - exact)
        assert solved(model, f"P>0 [ {path} ]").verdict == (exact > 1e-13)
        if model.kind == "dtmc" or high == math.inf:  # Otherwise rounding hides what is missing from 1.
            assert solved(model, f"P>=1 [ {path} ]").verdict == (exact > 1 - 1e-12)
    everywhere, goal = dense.where("true"), dense.where(right)
    inner = dense.until(everywhere, goal, 0, math.inf) > 1 - 1e-12
    assert is_tight(solved(model, f"P=? [ F<=2 P>=1 [ F {right} ] ]"), dense.until(everywhere, inner, 0, 2)[0])
    total = solved(model, f"R=? [ F {right} ]")
    if inner[0]:
        kept = inner & ~goal
        exact = np.linalg.solve(-dense.generator(kept)[kept][:, kept], np.array(dense.earning)[kept])
        assert is_tight(total, exact[0] if kept[0] else 0)
    else:
        assert total.interval == (math.inf, math.inf)
    if model.kind == "dtmc":
        exact = sum(dense.after(everywhere, step)[0] @ dense.earning for step in range(4))
    else:
        block = np.zeros((len(goal) + 1,) * 2)
        block[:-1, :-1], block[:-1, -1] = dense.generator(everywhere), dense.earning
        exact = expm(4 * block)[0, -1]
    assert is_tight(solved(model, "R=? [ C<=4 ]"), exact)


@pytest.mark.parametrize(
    ("query", "verdict"),
    [
        ("P>0 [ F s=2 ]", True),
        ("P<=0 [ X s=2 ]", False),
        ("P>=1 [ F s=1 ]", False),
        ("P<1 [ G s!=2 ]", True),
        ("P>=1 [ F<=1 s>0 ]", True),
        ("P>0 [ F<=1 taken(hop) ]", False),
        ("P>0 [ F<=2 taken(hop) ]", True),
        ("P>=1 [ G F s>0 ]", True),
        ("P>=1 [ G (s=0 => F<=1 s=1) ]", False),
        ("P>0 [ F s=2 ] & !P>=1 [ F s=1 ]", True),
        ("P>0.5 [ P>0 [ F s=2 ] U s=1 ]", True),
        ("P>0.5 [ P>=1 [ F s=1 ] & s=0 ]", False),
        ("P>0 [ F P>0.5 [ X s=2 ] ]", True),
        ("R>0 [ C<=2 ]", True),
        ("R>0 [ C<=1 ]", False),
        ("R<=5 [ F s=1 ]", False),
        ("S>0 [ s=2 ]", True),
    ],
)
def test_an_event_too_rare_to_be_seen_decides(query, verdict):
    assert smc.check(prism(RARE), query, seed=1).verdict is verdict


def test_a_proof_covers_each_initial_state():
    model = prism(RARE + " init s<2 endinit")
    assert smc.check(model, "P>=1 [ F s>0 ]", seed=1).verdict is True
    assert smc.check(model, "P>=1 [ F s=1 ]", seed=1).verdict is False


def test_what_the_uniform_scheduler_proves_of_the_others():
    model = prism("mdp module m x : [0..2]; [] x=0 -> (x'=1); [] x=0 -> true; endmodule")
    queries = ["Pmax>=1 [ F x=1 ]", "Pmin>=1 [ G x<2 ]", "Pmax>0 [ F x=2 ]", "Pmin>=1 [ X x<2 ]"]
    assert [smc.check(model, query, seed=1, schedulers=4).verdict for query in queries] == [True, True, False, True]
    # Waiting for ever is a scheduler too, though the uniform one never does it.
    assert smc.check(model, "Pmin>=1 [ F x=1 ]", seed=1, schedulers=1, max_steps=100).verdict is not True


def test_an_endless_chain_is_proved_as_far_as_a_part_of_it_shows(small_rooms):
    model = prism(WALK)
    assert smc.check(model, "P>=1 [ G<=50 x<=50 ]", seed=1).verdict is True
    assert smc.check(model, "P>0 [ F<=60 x=60 ]", seed=1).verdict is True
    unknown = smc.check(model, "P>0 [ F<=200 x=200 ]", seed=1)
    assert unknown.verdict is None and unknown.bounds[0] == 0 < unknown.bounds[1] < 0.01
    assert "only a proof" in repr(unknown) and unknown.document()["bounds"] == list(unknown.bounds)


class Rarely:
    discrete = True

    def initial(self, random):
        return {"x": 0}

    def step(self, state, random):
        state["x"] += random.random() < 1e-12


def test_runs_alone_never_show_zero_or_one():
    late = "loc l0: invariant True when True sync a goto l1; loc l1: invariant True loc l2: invariant True"
    timed = network({"A": ("a", late)})
    for model, query, options in [
        (Rarely(), "P>0 [ X x>0 ]", {"delta": 0.05}),
        (Rarely(), "P>=1 [ X x=0 ]", {"delta": 0.05}),
        (Rarely(), "P>0.5 [ P>=1 [ X x=0 ] ]", {"delta": 0.05}),
        (prism(RARE), "P>=1 [ F s=1 ]", {"method": "sprt"}),
        (prism(RARE), "s=1 | P>0 [ F s=2 ]", {"samples": 50}),
        (
            prism("ctmc module m b : bool; [] true -> 1e-9 : (b'=true) + 1 : (b'=false); endmodule"),
            "S>0 [ b ]",
            {"method": "sprt"},
        ),
        (timed, "P>=1 [ F<=80 loc[A]=l1 ]", {}),
    ]:
        answer = smc.check(model, query, seed=1, **options)
        assert answer.verdict is None
    assert "check MODEL" in repr(answer)
    assert smc.check(timed, "P>0 [ F<=40 loc[A]=l2 ]", seed=1).verdict is False


def test_an_indifference_region_never_reaches_an_end():
    coin = prism("dtmc module m s : [0..2]; [] s=0 -> 0.999 : (s'=1) + 0.001 : (s'=2); endmodule")
    for seed in range(5):
        assert smc.check(coin, "P>=0.9999 [ X s=1 ]", delta=0.1, seed=seed).verdict is False
        assert smc.check(coin, "P>0.0001 [ X s=2 ]", delta=0.1, seed=seed).verdict is True
    with pytest.raises(InputError, match="too near 1"):
        smc.check(coin, "P>0.99999999999999999999 [ X s>0 ]", method="sprt")
    assert smc.check(coin, "P>0.99999999999999999999 [ X s>0 ]").verdict is True


def test_a_rare_long_wait_counts_in_a_mean():
    model = prism(OUTAGE)
    for query, exact in [
        ("R=? [ F s=1 ]", 2),
        ("T() = if s=1 then time else # T() fi; eval E[ T() ];", 2),
        ("N(n) = if s!=1 then # N(n + 500000.5*s) else n fi; eval E[ N(0) ];", 1.000001),
    ]:
        answer = smc.check(model, query, seed=1)
        assert answer.interval == pytest.approx((exact, exact)) and not answer.samples
    assert smc.check(model, "R<1.5 [ F s=1 ]", seed=1).verdict is False
    sampled = smc.check(model, "R=? [ F s=1 ]", seed=1, samples=5000)
    assert 0.9 < sampled.interval[0] < 1 and sampled.interval[1] == math.inf and "from above" in repr(sampled)
    assert smc.check(model, "R<1.5 [ F s=1 ]", seed=1, samples=5000).verdict is None
    assert smc.check(model, "R>0.5 [ F s=1 ]", seed=1, samples=5000).verdict is True


@pytest.mark.parametrize(
    ("query", "exact"),
    [
        ("Sum(k, n) = if k<=0 then n else # Sum(k-1, n+s) fi; eval E[ Sum(5, 0) ];", 4),
        ("Sum(n) = if steps>=5 | s>2 then n else # Sum(n+s) fi; eval E[ Sum(0) ];", 4),
        ("Top(n) = if s>0 then max(n, s) else # Top(max(n, s)) fi; eval E[ Top(0) ];", 1),
    ],
)
def test_the_arguments_of_a_quatex_query_bound_its_value(query, exact):
    answer = smc.check(prism(RARE), query, seed=1)
    assert holds(answer, exact) and answer.interval[1] < 1.02 * exact


def test_rates_and_counters_bound_the_rewards_of_steps():
    ticks = prism("ctmc module m b : bool; [tick] true -> 3 : true; endmodule rewards [tick] true : 2; endrewards")
    answer = smc.check(ticks, "R=? [ C<=10 ]", seed=1, samples=20_000)
    assert holds(answer, 60) and answer.interval[1] < 61
    text = """pta module m n : [0..3]; x : clock; invariant n<3 => x<=2 endinvariant
        [send] {} -> (n'=min(n+1, 3)) & (x'=0); endmodule rewards [send] true : 1; endrewards"""
    counted = smc.check(prism(text.format("n<3")), "R=? [ C<=10 ]", seed=1)
    assert holds(counted, 3) and counted.interval[1] == 3
    assert smc.check(prism(text.format("true")), "R=? [ C<=10 ]", seed=1).interval[1] == math.inf
