import itertools
import math
import random

import numpy as np
import pytest
from scipy.linalg import expm

import smc
from pta.errors import InputError
from pta.model.evaluation import Environment, compile_expression, compile_statements
from pta.readers.properties import parse_property
from tests.simulation.support import chance, holds, prism, simulation

WALK = """dtmc module walk
  x : [0..6] init 2;
  [] x>0 & x<5 -> 0.5 : (x'=x-1) + 0.5 : (x'=x+1);
  [] x=5 -> (x'=6);
  [] x=6 -> (x'=5);
endmodule
rewards "steps" true : 1; endrewards"""


def random_chain(rng, kind, commands):
    text = kind + "\n"
    for own in "abc":
        text += f"module M{own} {own} : [0..3];\n"
        for number in range(commands):
            action = "go" if number < 2 else rng.choice(["", "", f"pair{rng.randrange(commands // 2)}"])
            guard = f"{rng.choice('abc')}{rng.choice(['=', '=', '!=', '<='])}{rng.randrange(4)}"
            weights = rng.choice([["1"], ["0.25", "0.75"], [f"{own}/3", f"1-{own}/3"], ["1/3"] * 3])
            rate = f"{rng.choice(['0.5', '1', 'b'])}*" if kind == "ctmc" else ""
            branches = (f"{rate}({w}) : ({own}'=mod({rng.choice('abc')}+{rng.randrange(4)}, 4))" for w in weights)
            text += f"[{action}] {guard} -> {' + '.join(branches)};\n"
        text += "endmodule\n"
    return prism(text + "rewards a>1 : b+1; [go] true : 2; [] c=0 : 1; endrewards")


def matrices(model):
    """The states, the weights between them, and the reward that each state's steps earn."""
    states = list(itertools.product(range(4), repeat=3))
    weights, earned = np.zeros((64, 64)), np.zeros(64)
    actions = {action for automaton in model.automata for action in automaton.alphabet}
    for row, state in enumerate(states):

        def value(expression, state=state):
            return compile_expression(expression)(Environment(values=state))

        enabled = [[edge for edge in each.locations[0].edges if value(edge.guard)] for each in model.automata]
        choices = [(edge,) for edges in enabled for edge in edges if edge.action is None]
        for action in actions:
            parties = [edges for each, edges in zip(model.automata, enabled, strict=True) if action in each.alphabet]
            choices += itertools.product(*([edge for edge in edges if edge.action == action] for edges in parties))
        for choice in choices:
            for branches in itertools.product(*(edge.branches for edge in choice)):
                target = list(state)
                for branch in branches:
                    compile_statements(branch.updates)(after := Environment(values=list(state)))
                    target = [
                        new if new != old else kept for old, new, kept in zip(state, after.values, target, strict=True)
                    ]
                weight = float(math.prod(value(each.weight) for each in branches))
                weight /= len(choices) if model.kind == "dtmc" else 1
                weights[row, states.index(tuple(target))] += weight
                earned[row] += weight * {"go": 2, None: state[2] == 0}.get(choice[0].action, 0)
    return np.array(states), weights, earned


@pytest.mark.parametrize("kind", ["dtmc", "ctmc"])
@pytest.mark.parametrize(("seed", "commands"), [(1, 4), (2, 9), (3, 40)])
def test_random_chains_against_their_matrices(kind, seed, commands):
    model = random_chain(random.Random(seed), kind, commands)
    states, weights, earned = matrices(model)
    earned += (states[:, 0] > 1) * (states[:, 1] + 1)
    horizon = 6 if kind == "dtmc" else 3 / commands
    extended = np.zeros((65, 65))  # the last column collects the reward
    extended[:64, :64], extended[:64, 64] = weights, earned
    if kind == "dtmc":
        final = np.linalg.matrix_power(extended + np.diag([*(1 - weights.sum(1)), 1]), horizon)[0]
    else:
        final = expm((extended - np.diag([*weights.sum(1), 0])) * horizon)[0]
    assert holds(chance(model, f"F[{horizon},{horizon}] a+b>c+1"), final[:64] @ (states @ [1, 1, -1] > 1))
    assert holds(smc.check(model, f"R=? [ C<={horizon} ]", samples=40_000, seed=1), final[64])


def test_runs_that_can_no_longer_succeed_end():
    assert holds(chance(prism(WALK), "F x=0"), 3 / 5)
    assert holds(chance(prism(WALK), "F G x>=5"), 2 / 5)


def test_a_trap_is_found_among_very_many_states():
    noise = "".join(f"module N{i} n{i} : [0..9]; [] true -> (n{i}'=mod(n{i}+1, 10)); endmodule\n" for i in range(12))
    latch = "module L s : [0..2]; [win] s=0 & n0>0 -> (s'=1); [] s=0 & n0>0 -> 0.5 : (s'=2) + 0.5 : true; endmodule"
    assert holds(chance(prism(f"dtmc {noise} {latch}"), "F s=1", samples=4000), 2 / 3)
    assert holds(chance(prism(f"dtmc {noise} {latch}"), "F taken(win)", samples=4000), 2 / 3)


def test_runs_that_are_cut_off_widen_the_interval():
    slow = """dtmc module m s : [0..2]; [] s=0 -> 0.5 : (s'=1) + 0.5 : (s'=2);
        [] s=1 -> 1e-9 : (s'=2) + 1-1e-9 : true; endmodule"""
    answer = smc.check(prism(slow), "P=? [ F s=2 ]", seed=1, max_steps=500)
    assert answer.interval[0] < 0.5 and answer.interval[1] == 1 and "undecided" in repr(answer)


def test_rewards_until_a_goal():
    model = prism(WALK)
    assert holds(smc.check(model, "R=? [ F x=0 | x=5 ]", seed=1), 6)
    missed = smc.check(model, "R=? [ F x=0 ]", seed=1)
    assert missed.estimate == math.inf and missed.document()["interval"] == ["inf", "inf"]
    assert smc.check(model, "R<=5 [ F x=0 | x=5 ]", seed=1).verdict is False


def test_nested_probabilities():
    model = prism(WALK)  # from x, the chance of 0 is 1 - x/5
    assert holds(chance(model, "F P<0.3 [ F x=0 ]", samples=5000), 2 / 4)
    assert holds(chance(model, "X P>0.4 [ F<=2 P>=1 [ G x=0 ] ]", samples=5000), 1 / 2)
    doubtful = chance(model, "X P>=0.4 [ F x=0 ]", samples=5000)
    assert doubtful.interval[0] < 0.5 and doubtful.interval[1] == 1


def test_thresholds_combine():
    assert smc.check(prism(WALK), "x=2 & P>0.5 [ F x=0 ] & !P>0.5 [ F x=6 ]", seed=1).verdict is True


@pytest.mark.parametrize(
    ("kind", "command", "message"),
    [
        ("dtmc", "[] true -> (x'=x+1);", r":3:.*'x' would become 3, outside its range 0\.\.2, in the state \(x=2\)"),
        ("dtmc", "[] x<2 -> 1-x/2 : (x'=x+1) + x/4 : true;", r":3:.*sum to 0\.75, not to 1, in the state \(x=1\)"),
        ("ctmc", "[] x<2 -> 1-2*x : (x'=x+1);", r":3:.*rate must be finite and not negative, and is -1.*\(x=1\)"),
        ("ctmc", "[] x<2 -> 1/(1-x) : (x'=x+1);", r":3:.*division by zero, in the state \(x=1\)"),
    ],
)
def test_faults_name_the_line_and_the_state(kind, command, message):
    with pytest.raises(InputError, match=message):
        chance(prism(f"{kind}\nmodule m x : [0..2];\n{command}\nendmodule"), "F<=100 x=7")


MDP = """mdp module m s : [0..3];
  [] s=0 -> 0.9 : (s'=1) + 0.1 : (s'=3);
  [] s=0 -> 0.2 : (s'=1) + 0.8 : (s'=3);
  [] s=1 -> (s'=2);
  [] s=1 -> 0.5 : (s'=2) + 0.5 : (s'=3);
endmodule"""


def test_a_decision_process_needs_a_scheduler():
    model = prism(MDP)
    with pytest.raises(InputError, match="depends on the scheduler"):
        chance(model, "F s=2")
    assert holds(chance(model, "F s=2", scheduler="uniform"), 0.55 * 0.75)
    assert any(holds(chance(model, "F s=2", scheduler=5), value) for value in (0.9, 0.45, 0.2, 0.1))


def test_sampled_schedulers_bound_one_side_only():
    model = prism(MDP)
    queries = ["Pmax=?", "Pmin=?", "Pmax>=0.8", "Pmax>=0.95", "Pmin>=0.3", "Pmin>=0.05"]
    most, least, *tests = smc.sweep(model, [f"{query} [ F s=2 ]" for query in queries], seed=1, method="sequence")
    assert most.estimate is None and 0.87 < most.interval[0] <= 0.9 and most.interval[1] == 1
    assert least.estimate is None and least.interval[0] == 0 and 0.1 <= least.interval[1] < 0.13
    assert [test.verdict for test in tests] == [True, None, False, None]


def test_a_parsed_property_can_be_checked():
    model = prism(WALK)
    assert smc.check(model, parse_property("P>=0.2 [ X X x=0 ]", model), seed=1).verdict is True


def test_a_rate_may_be_undefined_where_a_partner_forbids_the_action():
    text = "ctmc module m x : [0..2] init 2; [a] x>0 -> (x'=x-1); endmodule module r [a] true -> 2/x : true; endmodule"
    assert holds(chance(prism(text), "G<=1 x<=2 & x!=1"), math.exp(-1))
    assert chance(prism(text), "G<=100 x<=2").estimate == 1


def test_a_run_is_the_same_before_and_after_its_code_is_optimised():
    simulated = simulation(random_chain(random.Random(4), "ctmc", 8), "R=? [ C<=3 ]")
    source = simulated.source({}, seed=1)
    hasty = source(0, 200)
    simulated._sampler.machine._program.seconds_left = -1
    assert source(0, 200) == hasty and hasty.spread > 0
