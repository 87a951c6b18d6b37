"""Decision processes, A and E, filters and arithmetic, against plain references that try every scheduler or path."""

import itertools
import math
import random
from fractions import Fraction

import numpy as np
import pytest

import smc
from pta.errors import InputError
from pta.readers.properties import parse_property
from pta.runtime.console import no_progress
from pta.runtime.limits import NO_LIMITS, Budget
from smc.solving import chains
from smc.solving.formulas import StateChecker, columns_of
from smc.solving.spaces import StateSpace, in_rationals
from smc.steady.states import Explorer
from tests.simulation.support import network, prism, simulation

SIZE = 5
DIE = """dtmc module die s : [0..7]; d : [0..6];
    [] s=0 -> 0.5 : (s'=1) + 0.5 : (s'=2);
    [] s=1 -> 0.5 : (s'=3) + 0.5 : (s'=4);
    [] s=2 -> 0.5 : (s'=5) + 0.5 : (s'=6);
    [] s=3 -> 0.5 : (s'=1) + 0.5 : (s'=7) & (d'=1);
    [] s=4 -> 0.5 : (s'=7) & (d'=2) + 0.5 : (s'=7) & (d'=3);
    [] s=5 -> 0.5 : (s'=7) & (d'=4) + 0.5 : (s'=7) & (d'=5);
    [] s=6 -> 0.5 : (s'=2) + 0.5 : (s'=7) & (d'=6);
    endmodule rewards s<7 : 1; endrewards rewards "idle" s=7 : 1; endrewards"""
GAMBLE = """mdp module m x : [0..3];
    [safe] x=0 -> 0.5 : (x'=1) + 0.5 : (x'=2);
    [bold] x=0 -> 0.9 : (x'=1) + 0.1 : (x'=2);
    endmodule rewards [safe] true : 1; [bold] true : 4; endrewards"""


def random_process(rng, most_choices):
    """For each state, its choices: a reward, and the successors with their chances. A deadlock is a free self-loop."""

    def choice():
        odds = rng.choice([[1], [1], [Fraction(1, 2)] * 2, [Fraction(1, 3), Fraction(2, 3)]])
        return rng.choice([0, 0, 1, 3]), list(zip(rng.sample(range(SIZE), len(odds)), odds, strict=True))

    states = [[choice() for _ in range(rng.randint(rng.random() > 0.1, most_choices))] for _ in range(SIZE)]
    commands, rewards = [], []
    for state, choices in enumerate(states):
        for number, (reward, targets) in enumerate(choices):
            commands.append(f"[a{state}_{number}] s={state} -> " + " + ".join(f"{p} : (s'={t})" for t, p in targets))
            rewards.append(f"[a{state}_{number}] true : {reward};")
    kind = "mdp" if most_choices > 1 else "dtmc"
    text = (
        f"{kind} module m s : [0..{SIZE - 1}]; {'; '.join(commands)}; endmodule rewards {' '.join(rewards)} endrewards"
    )
    return prism(text), [choices or [(0, [(state, 1)])] for state, choices in enumerate(states)]


def in_every_state(model, *queries):
    """For each query, its bounds in each state, in doubles and in rationals."""
    formulas, has_choices = [parse_property(query, model).formula for query in queries], model.kind == "mdp"
    columns = list(dict.fromkeys(column for each in formulas for column in columns_of(each, model, has_choices)))
    listed = Explorer(model, *columns, keeps_choices=has_choices).search(
        64, NO_LIMITS, starts=[[n] for n in range(SIZE)]
    )
    graphs = listed, in_rationals(model, listed, columns, Budget())
    checkers = [StateChecker(StateSpace(model, graph, columns, Budget())) for graph in graphs]
    return [[checker.values(formula) for checker in checkers] for formula in formulas]


def assert_encloses(found, expected):
    for low, high in found:
        assert low.astype(float) == pytest.approx(expected, abs=1e-9) == high.astype(float)
    (low, high), (exact, same) = found
    assert (low <= exact).all() and (exact == same).all() and (exact <= high).all()


def dense(policy, stopped=()):
    steps = np.zeros((SIZE, SIZE))
    for state, (_, targets) in enumerate(policy):
        for target, chance in [(state, 1)] if state in stopped else targets:
            steps[state, target] += float(chance)
    return steps


def in_the_end(steps):
    steps = (steps + np.eye(SIZE)) / 2
    for _ in range(12):
        steps = steps @ steps
    return steps


def total(policy, stopped=()):
    steps, gains = dense(policy, stopped), np.array([0 if n in stopped else gain for n, (gain, _) in enumerate(policy)])
    limit = in_the_end(steps)
    return np.where(limit @ gains > 1e-9, math.inf, np.linalg.solve(np.eye(SIZE) - steps + limit, gains))


@pytest.mark.parametrize("seed", range(16))
def test_optima_against_every_scheduler(seed):
    rng = random.Random(seed)
    model, states = random_process(rng, 3)
    goal, bad = rng.sample(range(SIZE), 2)

    def backwards(pick, steps, values, earns=False, stopped=()):
        for _ in range(steps):
            offers = [
                [earns * gain + sum(p * values[t] for t, p in targets) for gain, targets in own] for own in states
            ]
            values = [values[state] if state in stopped else pick(own) for state, own in enumerate(offers)]
        return np.array(values, float)

    policies, is_goal = list(itertools.product(*states)), np.arange(SIZE) == goal
    reaching = np.array([in_the_end(dense(policy, (goal, bad)))[:, goal] for policy in policies])
    limits = [in_the_end(dense(policy)) for policy in policies]
    recurring = [limit @ (limit[goal] > 1e-9) * (limit[goal, goal] > 1e-9) for limit in limits]
    is_sure = [in_the_end(dense(policy, (goal,)))[:, goal] > 1 - 1e-9 for policy in policies]
    costs = np.where(is_sure, [total(policy, (goal,)) for policy in policies], math.inf)
    for name, pick in (("min", min), ("max", max)):
        best = getattr(np, name)
        expected = {
            f"P{name}=? [ s!={bad} U s={goal} ]": best(reaching, axis=0),
            f"P{name}=? [ !(s!={bad} U s={goal}) ]": best(1 - reaching, axis=0),
            f"P{name}=? [ s!={bad} U<=4 s={goal} ]": backwards(pick, 4, is_goal * 1, stopped=(goal, bad)),
            f"P{name}=? [ G[2,3] s!={goal} ]": backwards(pick, 2, backwards(pick, 1, 1 - is_goal, stopped=(goal,))),
            f"P{name}=? [ X X s={goal} ]": backwards(pick, 2, is_goal * 1),
            f"P{name}=? [ G F s={goal} ]": best(recurring, axis=0),
            f"R{name}=? [ F s={goal} ]": best(costs, axis=0),
            f"R{name}=? [ C ]": best([total(policy) for policy in policies], axis=0),
            f"R{name}=? [ C<=3 ]": backwards(pick, 3, [0] * SIZE, earns=True),
        }
        for found, values in zip(in_every_state(model, *expected), expected.values(), strict=True):
            assert_encloses(found, values)


def random_formula(rng, depth):
    """Its text, and its truth at each position of a word whose positions have these successors."""
    if not depth:
        chosen = rng.sample(range(SIZE), 2)
        return f"(s={chosen[0]} | s={chosen[1]})", lambda word, _: np.isin(word, chosen)
    (text, first), (other, second) = random_formula(rng, depth - 1), random_formula(rng, rng.randrange(depth))

    def until(left, right, following, rounds=None):
        holds = right
        for _ in range(len(following) if rounds is None else rounds):
            holds = right | (left & holds[following])
        return holds

    return rng.choice(
        [
            (f"(!{text})", lambda *word: ~first(*word)),
            (f"({text} & {other})", lambda *word: first(*word) & second(*word)),
            (f"({text} | {other})", lambda *word: first(*word) | second(*word)),
            (f"(X {text})", lambda *word: first(*word)[word[1]]),
            (f"(F {text})", lambda *word: until(True, first(*word), word[1])),
            (f"(G {text})", lambda *word: ~until(True, ~first(*word), word[1])),
            (f"(G F {text})", lambda *word: ~until(True, ~until(True, first(*word), word[1]), word[1])),
            (f"({other} U {text})", lambda *word: until(second(*word), first(*word), word[1])),
            (f"({text} U<=2 {other})", lambda *word: until(first(*word), second(*word), word[1], 2)),
        ]
    )


def lassos(successors, word, length):
    for target in successors[word[-1]]:
        yield from ((word, np.array([*range(1, len(word)), n])) for n, state in enumerate(word) if state == target)
        if len(word) < length:
            yield from lassos(successors, [*word, target], length)


@pytest.mark.parametrize("seed", range(10))
def test_any_path_formula_against_lassos_and_long_runs(seed):
    rng = random.Random(seed)
    model, states = random_process(rng, 1)
    successors = [[target for target, _ in choices[0][1]] for choices in states]
    chances = [[chance for _, chance in choices[0][1]] for choices in states]
    words = list(lassos(successors, [0], 8))
    for text, holds in (random_formula(rng, 3) for _ in range(3)):
        some, every, chance = in_every_state(model, f"E [ {text} ]", f"A [ {text} ]", f"P=? [ {text} ]")
        truths = {bool(holds(*word)[0]) for word in words}
        assert (some[0].low[0], some[0].high[0], every[0].low[0]) == (
            True in truths,
            True in truths,
            False not in truths,
        )
        # A long run that is closed to a loop within its last component has the truth of an endless one.
        seen = []
        for _ in range(30):
            word = [0]
            while len(word) < 160:
                word += rng.choices(successors[word[-1]], chances[word[-1]])
            seen.append(holds(word[:-1], np.array([*range(1, 159), word.index(word[-1], 40) % 159]))[0])
        exact = float(chance[1].low[0])
        assert abs(np.mean(seen) - exact) <= 0.04 + 4 * math.sqrt(exact * (1 - exact) / 30), text
        assert chance[0].low[0] <= chance[1].low[0] <= chance[0].high[0] < chance[0].low[0] + 1e-9


@pytest.mark.parametrize(
    ("query", "value"),
    [
        ("P=? [ F d=6 ] / P=? [ F d>3 ]", Fraction(1, 3)),
        ("1 - 2 * P=? [ F d=1 ] + s", Fraction(2, 3)),
        ("round(6 * P=? [ F d=1 ]) ^ 2", 1),
        ("P>=1 [ F s=7 ] ? R=? [ F s=7 ] : 0", Fraction(11, 3)),
        ("R=? [ C ]", Fraction(11, 3)),
        ("filter(max, P=? [ F d=6 ], s<7)", Fraction(2, 3)),
        ("filter(min, R=? [ F s=7 ], s<7)", 1),
        ("filter(+, P=? [ X s=7 ], s<7)", 3),
        ("filter(avg, d, s=7)", Fraction(7, 2)),
        ("filter(count, P>=1/3 [ F d=6 ])", 3),
        ("filter(count, filter(argmax, P=? [ X s=7 ], s<7))", 2),
        ("filter(first, d, s=7)", 1),
        ("filter(state, S=? [ d=6 ], s=2)", Fraction(1, 3)),
        ("P=? [ F d=6 {s=6} ]", Fraction(2, 3)),
        ("P=? [ F d=6 {s>4 & s<7}{min} ]", 0),
        ("P=? [ F<=1 A [ G d!=1 ] ] + P=? [ X E [ F d=1 ] ]", 1),
        ("P=? [ F<=1 S>0.3 [ d=6 ] ]", Fraction(1, 2)),
        ("P=? [ F<=2 R<2 [ F P>0.5 [ X s=7 ] ] ]", Fraction(1, 2)),
        ("S=? [ P>0.5 [ X d=2 ] ]", Fraction(1, 6)),
    ],
)
def test_numbers_of_a_die(query, value):
    answer = smc.check(prism(DIE), query)
    assert answer.value == value and answer.document()["value"] == str(value)
    assert answer.interval[0] <= value <= answer.interval[1] and not answer.samples


@pytest.mark.parametrize(
    ("text", "query", "verdict"),
    [
        (DIE, "A [ F s=7 ]", False),
        (DIE, "A [ G E [ F s=7 ] ]", True),
        (DIE, "E [ s<4 U d=1 ] & !E [ F<=2 s=7 ]", True),
        (DIE, "filter(forall, P>=1 [ F s=7 ])", True),
        (DIE, "filter(exists, P>2/3 [ F d=6 ], s<7)", False),
        (DIE, "P=? [ F d=1 ] = P=? [ F d=6 ]", True),
        (DIE, 'R{"idle"}<1000 [ C ]', False),
        (GAMBLE, "P>=0.5 [ F x=1 ]", True),
        (GAMBLE, "P>0.5 [ F x=1 ]", False),
        (GAMBLE, "P<=0.9 [ F x=1 ]", True),
        (GAMBLE, "P<0.9 [ F x=1 ]", False),
        (GAMBLE, "Pmax>=0.9 [ F x=1 ]", True),
        (GAMBLE, "R>=1 [ F x>0 ] & !R<4 [ C ]", True),
    ],
)
def test_verdicts_are_exact_at_ties(text, query, verdict):
    assert smc.check(prism(text), query).verdict is verdict


def test_a_range_and_a_printed_filter():
    answer = smc.check(prism(DIE), "filter(range, R=? [ F s=7 ], s<7)")
    assert answer.estimate is None and answer.interval == pytest.approx((1, 11 / 3))
    assert smc.check(prism(DIE), "filter(print, P=? [ X d=1 ], s<7)").notes == ("(s=3, d=0): 0.5",)
    assert smc.check(prism(DIE), "filter(forall, E [ F d=1 ], s<3)").notes == ("it fails in (s=2, d=0)",)


def test_choices_of_several_modules_and_initial_states():
    model = prism("""mdp
        module a x : [0..2]; [go] x=0 -> 0.5 : (x'=1) + 0.5 : (x'=2); [go] x=0 -> 0.2 : (x'=1) + 0.8 : (x'=2); endmodule
        module b y : [0..2]; [go] y<2 -> 0.3 : (y'=1) + 0.7 : (y'=2); [go] y=0 -> 0.9 : (y'=1) + 0.1 : (y'=2); endmodule
        init x=0 & y<2 endinit""")
    assert smc.check(model, "Pmax=? [ F x=1 & y=1 ]").interval == pytest.approx((0.15, 0.45))
    assert smc.check(model, "Pmin=? [ F x=1 & y=1 ]").value == Fraction(3, 50)


def test_the_uniform_scheduler_shares_out_the_rewards_of_steps():
    assert smc.check(prism(GAMBLE), "R=? [ C ]", scheduler="uniform").value == Fraction(5, 2)


def test_a_large_process_with_cycles_gets_narrow_bounds():
    model = prism("""mdp module m x : [0..3000] init 1500;
        [] x>0 & x<3000 -> 0.5 : (x'=x+1) + 0.5 : (x'=x-1); [] x>0 & x<3000 -> 0.499 : (x'=x+1) + 0.501 : (x'=x-1);
        [] true -> true; endmodule""")
    low, high = smc.check(model, "Pmax=? [ F x=3000 ]").interval
    assert low <= 0.5 <= high < low + 1e-6
    low, high = smc.check(model, "Pmax=? [ F x=0 ]").interval
    assert low <= 1 - 1 / (1 + (501 / 499) ** 1500) <= high < low + 1e-6


def test_a_part_of_the_states_does_not_settle_a_reward(monkeypatch):
    monkeypatch.setattr(chains, "_ROOMS", (16, 256))
    model = prism("mdp module m x : [0..99]; [] x<99 -> (x'=x+1); endmodule rewards true : 1; endrewards")
    assert smc.check(model, "Rmax=? [ F x=99 ]").value == 99


def test_a_model_too_large_is_sampled_or_refused(monkeypatch):
    monkeypatch.setattr(chains, "_ROOMS", (64,))
    model = prism("mdp module m x : [0..999]; [] x<999 -> 0.5 : (x'=x+1) + 0.5 : true; [] x<999 -> (x'=x+1); endmodule")
    assert smc.check(model, "P>=0.9 [ F<=200 x=150 ]", seed=1, schedulers=4).verdict is False
    assert smc.check(model, "P>=0.9 [ F<=2000 x=150 ]", seed=1, schedulers=4).verdict is None
    assert smc.check(model, "E [ F x=20 ]").verdict is True
    with pytest.raises(InputError, match="a filter cannot be simulated, and the model has over 64 states"):
        smc.check(model, "filter(forall, x<1000)")
    solver = chains.ChainSolver(model, NO_LIMITS, no_progress, has_choices=True)
    assert list(solver.answers(parse_property("A [ G x<500 ]", model).formula))[-1].verdict is None


def test_arithmetic_on_estimates():
    model = network({"A": ("", "loc l0: invariant x <= 4 when True goto l1; loc l1: invariant True")})
    ratio = "P=? [ F<=1 loc[A]=l1 ] / P=? [ F<=3 loc[A]=l1 ]"
    answer = smc.check(model, ratio, seed=1)
    assert answer.interval[0] < 1 / 3 < answer.interval[1] and answer.estimate == pytest.approx(1 / 3, abs=0.02)
    assert [smc.check(model, f"{ratio} > {limit}", seed=1).verdict for limit in (0.2, "1/3", 0.5)] == [
        True,
        None,
        False,
    ]
    assert smc.check(prism(DIE), "2 * P=? [ F d=1 ]", samples=1000, seed=1).samples == 1000


@pytest.mark.parametrize(
    ("text", "query", "message"),
    [
        (DIE, "R=? [ X X s=1 ]", "a reward over a path formula"),
        (DIE, "R=? [ F (s=1 & (X s=3)) ]", "a reward over a path formula"),
        (DIE, "R=? [ s<3 U s=3 ]", "a reward over a path formula"),
        (GAMBLE, "multi(Pmax=? [ F x=1 ], R<=2 [ C ])", "'multi', a query with several objectives"),
        (GAMBLE, "R=? [ C ]", "depends on the scheduler"),
        (GAMBLE, "S=? [ x=1 ]", "only on a dtmc or a ctmc"),
        (DIE, "filter(mx, d)", "unknown filter 'mx'"),
        (DIE, "filter(sum, s=1)", "needs a number"),
        (DIE, "filter(max, d, s=8)", "no reachable state"),
        (DIE, "filter(state, d, s=7)", "6 reachable states"),
        (DIE, "1 + filter(range, d)", "must be the whole property"),
        (DIE, "1 / P=? [ F s=8 ]", "undefined"),
        (DIE.replace("dtmc", "ctmc"), "E [ F<=1 s=7 ]", "takes no bound on time"),
    ],
)
def test_refusals_name_their_cause(text, query, message):
    with pytest.raises(InputError, match=message):
        smc.check(prism(text), query)


@pytest.mark.parametrize("query", ["R=? [ C ]", "Rmax=? [ F x=1 ]", "P=? [ F P=? [ X x=1 ] > 0.5 ]"])
def test_a_simulation_refuses_what_only_solving_answers(query):
    with pytest.raises(InputError, match="cannot be simulated"):
        simulation(prism(GAMBLE), query)
