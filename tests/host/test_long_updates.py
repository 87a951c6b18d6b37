"""A time limit and Ctrl-C stop an update that would run for hours, in the exact evaluator and in compiled code."""

import os
import signal
import threading

import pytest

import smc
from pta.errors import InputError
from pta.model.semantics import Network
from pta.readers import parse_model
from pta.readers.properties import parse_property
from pta.runtime.limits import LimitReached, Limits
from synthesis.exploration.sweep import graph_at

NESTED = "for i from 0 to 900000 do for j from 0 to 900000 do n <- mod(3 * n + j, 1001); done done"
CALLS = "function f0(k : int) : int begin return mod(3 * k + 1, 1001) end\n" + "".join(
    f"function f{level + 1}(k : int) : int begin return f{level}(f{level}(f{level}(f{level}(k)))) end\n"
    for level in range(19)
)


def with_update(update, functions=""):
    return parse_model(f"""
        var x : clock; n : int; r : rational;
        {functions}
        automaton a
        loc l: invariant x <= 1 when True do {{ {update} }} goto k;
        loc k: invariant x <= 2 when n >= 0 & r > 0 goto done;
        loc done: invariant True
        end
        init := {{ discrete = loc[a] := l, n := 3, r := 3/2; continuous = x = 0; }}
        end""")


def explore(model):
    return graph_at(Network(model), ())


def compiled(model):
    return smc.Simulation(model, parse_property("P=? [ F<=5 loc[a] = done ]", model)).source({}, seed=1)


def simulate(model):
    return compiled(model)(0, 10)


@pytest.mark.parametrize("update", [(NESTED,), ("n <- f19(n)", CALLS)], ids=["loops", "calls"])
def test_the_time_limit_stops_a_long_update(update):
    model = with_update(*update)
    with Limits.starting_now(0.2).enforced(), pytest.raises(LimitReached, match="time limit"):
        explore(model)
    draw = compiled(model)  # first, so that the limit falls inside the update and not before the first run
    with Limits.starting_now(0.2).enforced():
        assert draw(0, 10).runs == 0


@pytest.mark.parametrize("engine", [explore, simulate])
def test_ctrl_c_stops_a_long_update(engine):
    model = with_update(NESTED)
    simulate(with_update("n <- 1"))  # so that the signal does not land in an import
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
            engine(model)
    finally:
        signal.signal(signal.SIGINT, earlier)


def test_a_simulation_is_right_again_after_it_was_stopped():
    model = with_update("for i from 1 to 400000 do n <- mod(3 * n + i, 1001); done")
    expected = 3
    for round_ in range(1, 400_001):
        expected = (3 * expected + round_) % 1001
    draw = smc.Simulation(model, parse_property(f"P=? [ F<=5 n = {expected} ]", model)).source({}, seed=1)
    with Limits.starting_now(0.05).enforced():
        stopped = draw(0, 100_000)
    assert stopped.total == stopped.runs < 100_000
    assert draw(0, 3).total == 3


@pytest.mark.parametrize(
    "update",
    [
        ("for i from 1 to 99 do n <- n * n; done",),
        ("for i from 1 to 99 do r <- r + 1 / r; done",),
        ("n <- " + "s(" * 40 + "n" + ")" * 40, "function s(k : int) : int begin return k * k end"),
    ],
)
def test_repeated_squaring_is_refused(update):
    with pytest.raises(InputError, match="grows past the limit"):
        explore(with_update(*update))
