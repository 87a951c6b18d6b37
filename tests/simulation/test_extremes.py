"""Rare events, thresholds at the ends of a range, and sets of initial states, against closed forms."""

import pytest

import smc
from pta.errors import InputError
from tests.simulation.support import holds, network, prism, simulation

PENALTY = """dtmc module m x : [0..2];
    [] x=0 -> 0.00001 : (x'=1) + 0.99999 : (x'=2);
    [fail] x=1 -> (x'=2);
    endmodule rewards x=0 : 1; [fail] true : 1000000; endrewards"""
CHOICE = """mdp module m x : [0..2];
    [] x=0 -> 0.9 : (x'=1) + 0.1 : (x'=2);
    [] x=0 -> true;
    endmodule"""
RUIN = """dtmc module m x : [0..4]; other : bool;
    [] x>0 & x<4 -> 0.5 : (x'=x-1) + 0.5 : (x'=x+1);
    endmodule init {} endinit rewards true : 1; endrewards"""


def test_a_rare_penalty_is_not_overlooked():
    assert holds(smc.check(prism(PENALTY), "R=? [ F x=2 ]", seed=1, epsilon=9), 11)
    assert smc.check(prism(PENALTY), "R<2 [ C<=3 ]", seed=1).verdict is False
    query = "Pay() = if x=1 then 1000000 else if x=2 then 1 else # Pay() fi fi; eval E[ Pay() ];"
    assert holds(smc.check(prism(PENALTY), query, seed=1), 10.99999)


def test_one_run_decides_a_reward_threshold_at_the_end_of_its_range():
    model = prism("ctmc module m x : bool; [] !x -> 2 : (x'=true); endmodule rewards x : 1; endrewards")
    assert smc.check(model, "R>0 [ C<=0.01 ]", seed=1).verdict is True
    always = prism("ctmc module m x : bool; [] true -> 9 : true; endmodule rewards !x : 1; endrewards")
    assert smc.check(always, "R>=3 [ C<=3 ]", seed=1).verdict is not False  # though its sums are rounded


def test_a_reward_whose_runs_are_all_cut_off_gives_up_soon():
    model = prism("dtmc module m x : int; [] true -> (x'=x+1); endmodule rewards true : 1; endrewards")
    answer = smc.check(model, "R=? [ F x=1000000 ]", max_steps=100, seed=1, method="bernstein")
    assert answer.samples < 100 and answer.interval[1] == float("inf") and "--max-steps" in repr(answer)


def test_a_tiny_probability_gets_a_tiny_interval():
    answer = smc.check(prism(PENALTY), "P=? [ F x=1 & x=2 ]", epsilon=3e-6, seed=1)
    assert answer.interval[1] <= 3e-6


@pytest.mark.parametrize(
    ("query", "options"),
    [
        ("P=? [ F x=1 ]", {"epsilon": 1e-200}),
        ("P=? [ F x=1 ]", {"alpha": 5e-324}),
        ("P>0.5 [ F x=1 ]", {"delta": 1e-9, "method": "ssp"}),
        ("P>1e-400 [ F x=1 ]", {}),
        ("R>1e400 [ I=1 ]", {}),
        ("R=? [ C<=1e400 ]", {}),
    ],
)
def test_numbers_beyond_reach_are_refused(query, options):
    with pytest.raises(InputError):
        smc.check(prism(PENALTY), query, **options)


def test_a_condition_on_the_initial_state_needs_no_statistics_and_no_scheduler():
    for model, query, verdict in [
        (prism(CHOICE), "x=0", True),
        (prism(CHOICE), "x=1", False),
        (network({"A": ("a", "loc l0: invariant x<=1 when True sync a goto l0;")}), "x<=0 & loc[A]=l0", True),
    ]:
        answer = smc.check(model, query)
        assert (answer.verdict, answer.samples) == (verdict, 0)
    assert smc.check(prism(CHOICE), "x=0 & Pmax>0.8 [ F x=1 ]", seed=1).verdict is True


def test_a_probability_inside_an_optimum_is_not_taken_under_one_scheduler():
    answer = smc.check(prism(CHOICE), "Pmax=? [ F P>0.5 [ X x=1 ] ]")
    assert answer.estimate == 0.9  # Under one scheduler it is 1.


def test_an_estimate_covers_every_initial_state():
    answer = smc.check(prism(RUIN.format("x>0 & x<4")), "P=? [ F x=4 ]", seed=1)
    assert answer.estimate is None and answer.interval == pytest.approx((0.24, 0.76), abs=0.011)
    assert holds(answer, 0.25) and holds(answer, 0.75)
    assert "6 initial states" in answer.notes[0] and "(x=1, " in answer.notes[1] and "(x=3, " in answer.notes[2]
    steady = smc.check(prism(RUIN.format("mod(x, 2)=1 & other")), "S=? [ x=4 ]")
    assert steady.interval == pytest.approx((0.25, 0.75))


def test_a_threshold_must_hold_from_every_initial_state():
    model = prism(RUIN.format("x>0 & x<4 & !other"))
    assert smc.check(model, "P>0.2 [ F x=4 ]", seed=1).verdict is True
    assert smc.check(model, "x=3 => P>0.7 [ F x=4 ]", seed=1).verdict is True
    failing = smc.check(model, "R<3.5 [ F x=0 | x=4 ]", seed=1, run=0)
    assert failing.verdict is False and failing.run.steps[0].state == {"x": 2, "other": False}
    stopped = smc.check(model, "P=? [ F x=4 ]", time_limit=1e-9)
    assert not stopped.complete and stopped.interval == (0, 1)
    with pytest.raises(InputError, match="one initial state"):
        simulation(model, "P=? [ F x=4 ]")


@pytest.mark.parametrize(
    ("variable", "states", "message"),
    [("[0..3]", "x>3", "no state"), ("[0..5000]", "true", "at most 1024"), ("int", "x>0", "no range")],
)
def test_sets_of_initial_states_that_cannot_be_listed(variable, states, message):
    with pytest.raises(InputError, match=message):
        smc.check(prism(f"dtmc module m x : {variable}; endmodule init {states} endinit"), "P=? [ X x=0 ]")


def test_a_property_keeps_its_name():
    answer = smc.check(prism(PENALTY), '"done": P>0.5 [ F x=2 ]', seed=1)
    assert answer.document()["name"] == "done" and repr(answer).startswith('"done": P>0.5')


def test_the_decided_runs_alone_give_no_estimate():
    query = "Reach() = if x=4 then 1 else # Reach() fi; eval E[ Reach() ];"
    answer = smc.check(prism(RUIN.format("x=1 & !other")), query, max_steps=100, seed=1)
    assert answer.estimate is None and answer.interval[0] < 0.25 < answer.interval[1]


class Coin:
    discrete = True

    def initial(self, random):
        return {"heads": True}

    def step(self, state, random):
        state["heads"] = random.random() < 0.5


@pytest.mark.parametrize("query", ["S=? [ heads ]", 'P=? [ F<=3 "deadlock" ]', 'P=? [ "init" ]'])
def test_what_needs_the_commands_is_refused_for_a_python_model(query):
    with pytest.raises(InputError, match=r"PRISM language|Python model"):
        smc.check(Coin(), query)
