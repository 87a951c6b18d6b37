import random
from fractions import Fraction

import pytest

import smc
from pta.errors import InputError
from pta.readers import parse_model, read_model
from pta.readers.properties import parse_property
from pta.runtime.limits import Limits
from pta.runtime.workers import Workers
from smc.statistics.samples import Accuracy
from smc.steady import queries, sampling
from tests.steady.chains import long_run_reward, random_chain

TANDEM = "casestudies/tandem_network/tandem.sm"
# The property depends on the trap only while x=999, which is rare, so a pilot run sees it couple.
RARELY_SPLIT = """ctmc module m
    x : [0..999]; side : [0..2];
    [] true -> 4999 : (x'=0) + 1 : (x'=999);
    [] side=0 -> 1 : (side'=1) + 3 : (side'=2);
    endmodule"""


def answer(model, text, jobs=1, limits=Limits(), **accuracy):  # noqa: B008
    model = parse_model(model, "prism") if isinstance(model, str) else model
    with Workers(jobs) as workers:
        query = parse_property(text, model).formula
        return queries.answer_steady(model, query, Accuracy(**{"alpha": 1e-4, **accuracy}), 2, workers, limits)


def holds(estimate, value):
    return estimate.interval[0] <= value <= estimate.interval[1]


@pytest.mark.parametrize(
    ("path", "capacity", "text", "value"),
    [
        (TANDEM, 5, 'S=? [ "last_full" ]', 0.0480791368),
        (TANDEM, 5, "S=? [ q1=0 ]", 0.1 / (1 - 0.9**6)),
        (TANDEM, 2, 'R{"customers"}=? [ S ]', None),
        (TANDEM, 2, 'R{"throughput"}=? [ S ]', None),
        ("casestudies/delta_network/delta_2x4.sm", 1, 'S=? [ "last_stage_full" ]', 0.8115905158),
        ("casestudies/coxian_tandem/coxian.sm", 5, "S=? [ first=N ]", 0.9100372657),
    ],
)
def test_case_studies_are_sampled_and_agree_with_the_solution(path, capacity, text, value, monkeypatch):
    model = read_model(path, {"N": capacity})
    sampled = answer(model, text, epsilon=0.01)
    monkeypatch.setattr(queries, "_LONG_JOB_STEPS", 0)
    monkeypatch.setattr(queries, "_STEPS_PER_STATE", 1e-9)
    solved = answer(model, text)
    assert sampled.method.startswith("perfect sampling")
    assert solved.method.startswith("numerical solution")
    assert holds(sampled, solved.value)
    assert value is None or solved.value == pytest.approx(value, abs=1e-9)


@pytest.mark.parametrize("method", ["sprt", "ssp"])
@pytest.mark.parametrize(("capacity", "verdict"), [(20, False), (99, True)])
def test_thresholds(method, capacity, verdict):
    decision = answer(read_model(TANDEM, {"N": capacity}), 'S<0.001 [ "last_full" ]', delta=0.0005, method=method)
    assert decision.verdict is verdict
    assert decision.method.startswith("perfect sampling")


def test_the_network_of_32_queues():
    decision = answer(read_model("casestudies/delta_network/delta_4x8.sm", {"N": 10}), 'S<0.001 [ "last_stage_full" ]')
    assert (decision.verdict, decision.method) == (False, "perfect sampling, SPRT")


@pytest.mark.parametrize("seed", (1, 2, 4, 6))
def test_sampled_rewards(seed):
    model = random_chain(random.Random(seed), "ctmc" if seed % 3 else "dtmc")
    assert holds(answer(model, "R=? [ S ]", samples=5000), long_run_reward(model))


@pytest.mark.parametrize(
    ("text", "condition", "value"),
    [
        ("dtmc module m x : [0..2]; [] true -> (x'=mod(x+1, 3)); endmodule", "x=0", Fraction(1, 3)),
        ("dtmc module m x : [0..2]; [] x=0 -> 0.3 : (x'=1) + 0.7 : (x'=2); endmodule", "x=1", 0.3),
        ("ctmc module m x : [0..2] init 1; [] x=1 -> (x'=2); [] x=2 -> 3 : (x'=1); endmodule", "x=1", 0.75),
        ("ctmc module m x : [0..2]; [] x<2 -> (x'=1-x); [] x=1 -> 1e-15 : (x'=2); endmodule", "x=2", 1),
        ("ctmc module m x : int; [] x<3 -> (x'=x+1); [] x=3 -> (x'=0); endmodule", "x=1", 0.25),
        ("ctmc module m x : [0..1]; endmodule", "x=0", 1),
    ],
    ids=["periodic", "two traps", "unreachable class", "slow leak", "no range", "no command"],
)
def test_chains_that_mislead_simulation(text, condition, value):
    estimate = answer(text, f"S=? [ {condition} ]")
    assert holds(estimate, value)
    assert estimate.interval[1] - estimate.interval[0] < 1e-8


def test_a_sample_that_stalls_is_not_dropped(monkeypatch):
    monkeypatch.setattr(sampling, "_LEAST_PATIENCE", 1 << 12)
    monkeypatch.setattr(sampling, "_MOST_PILOT_SAMPLES", 16)
    text, value = "S=? [ x=999 & side=1 ]", 1 / 5000 / 4
    assert answer(RARELY_SPLIT, text, samples=200_000).value == pytest.approx(value)
    monkeypatch.setattr(queries, "MOST_STATES", 0)
    estimate = answer(RARELY_SPLIT, text, samples=200_000)
    assert estimate.tally.undecided > 0
    assert holds(estimate, value)
    (note,) = smc.check(parse_model(RARELY_SPLIT, "prism"), text, samples=200_000, seed=3).notes
    assert "did not couple" in note and "--run" not in note


def test_a_large_chain_that_never_couples_is_refused(monkeypatch):
    monkeypatch.setattr(queries, "_ROUNDS", ((1 << 16, 1 << 14),))
    with pytest.raises(InputError, match="envelopes do not meet"):
        answer("ctmc module m x : [0..99999]; [] true -> (x'=mod(x+1, 100000)); endmodule", "S=? [ x<9 ]")


@pytest.mark.parametrize(
    ("text", "query", "message"),
    [
        ("ctmc module m x : [0..3];\n[] true -> (x'=x+1); endmodule", "S=? [ x=0 ]", ":2:.* become 4.* \\(x=3\\)"),
        ("dtmc module m x : [0..3]; [] true -> x/3 : true + 0.5 : true; endmodule", "S=? [ x=0 ]", "sum to 0.5"),
        ("ctmc module m x : [0..3]; [] true -> x-1 : true; endmodule", "S=? [ x=0 ]", "is -1"),
        ("ctmc module m x : [0..3]; endmodule", "S=? [ 1/x > 1 ]", "division by zero"),
        ("mdp module m x : bool; endmodule", "S=? [ x ]", "dtmc or a ctmc"),
        ("ctmc module m x : bool; endmodule", "S=? [ P>0.5 [ F x ] ]", "inside 'S'"),
    ],
)
def test_faults_and_refusals(text, query, message):
    with pytest.raises(InputError, match=message):
        answer(text, query)


def test_the_answer_does_not_depend_on_the_workers(monkeypatch):
    monkeypatch.setattr(sampling, "_TASK_STEPS", 1 << 16)
    model = read_model(TANDEM, {"N": 3})
    assert answer(model, "R=? [ S ]", samples=20_000) == answer(model, "R=? [ S ]", jobs=2, samples=20_000)


def test_a_time_limit_gives_an_incomplete_answer():
    model = read_model(TANDEM, {"N": 3})
    assert not answer(model, "S=? [ q1=0 ]", limits=Limits.starting_now(-1)).complete
    estimate = answer(model, "S=? [ q1=0 ]", limits=Limits.starting_now(0.5), samples=10**12)
    assert not estimate.complete
    assert holds(estimate, 0.1 / (1 - 0.9**4))


def test_a_dtmc_of_interleaved_walks_is_sampled():
    text = """dtmc module a x : [0..200];
        [] x=0 -> 0.4 : (x'=1) + 0.6 : true;
        [] x>0 & x<200 -> 0.4 : (x'=x+1) + 0.6 : (x'=x-1);
        [] x=200 -> 0.4 : true + 0.6 : (x'=x-1);
        endmodule module b = a [x=y] endmodule module c = a [x=z] endmodule"""
    estimate = answer(text, "S=? [ x=0 & y=0 ]", samples=2000)
    assert estimate.method.startswith("perfect sampling")
    assert holds(estimate, 1 / 9)


def test_rare_states_decide_thresholds_of_zero_and_one():
    text = """ctmc module m q : [0..30]; [] q<30 -> 1 : (q'=q+1); [] q>0 -> 2 : (q'=q-1); endmodule
        rewards q=30 : 1; endrewards"""
    verdicts = [answer(text, query).verdict for query in ("S>0 [ q=30 ]", "S>=1 [ q<30 ]", "R>0 [ S ]", "S>0 [ q=31 ]")]
    assert verdicts == [True, False, True, False]


def test_a_rare_penalty_counts_in_the_long_run(monkeypatch):
    monkeypatch.setattr(queries, "MOST_STATES", 0)
    text = """ctmc module m x : bool; [] true -> 19999 : (x'=false) + 1 : (x'=true); endmodule
        rewards true : 1; x : 20000; endrewards"""
    assert answer(text, "R<1.2 [ S ]").verdict is False  # it is 2


def test_a_small_dtmc_with_many_commands_is_solved_at_once(monkeypatch):
    monkeypatch.setattr(queries, "prepare", None)
    commands = " ".join(f"[] x={x} -> 0.5 : (x'=0) + 0.5 : (x'={min(x + 1, 19)});" for x in range(20))
    assert holds(answer(f"dtmc module m x : [0..19]; {commands} endmodule", "S=? [ x=2 ]"), 1 / 8)
