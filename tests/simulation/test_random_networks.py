"""Random synchronising networks: the simulator against equivalent rewrites, and against the exact engines."""

import copy
import random

import pytest

from pta.errors import InputError
from pta.model.semantics import Network
from pta.readers.properties import parse_property
from synthesis.probability import tile_probabilities
from synthesis.runs import replay
from synthesis.verdicts.sampling.examples import exact_run
from tests.simulation.support import chance, network, simulation

pytestmark = pytest.mark.filterwarnings("ignore")
CLOCKS = {"A": "x", "B": "y", "C": "z"}
GOAL = "F<=7 n = 2"


def random_network(rng):
    """For each automaton and location, a deadline and edges. Each sends one action and accepts the others."""
    automata = {}
    for name, clock in CLOCKS.items():
        automata[name] = locations = {}
        for index in range(2):
            deadline = rng.randint(2, 6)
            guard = rng.choice([f"{clock} >= {rng.randint(1, deadline)}", f"{clock} >= 1 & n < 2", "True"])
            update = rng.choice(["", ", n := mod(n + 1, 3)", ", n := 0"])
            edges = [[guard, name.lower(), f"{clock} := 0{update}", f"l{rng.randrange(2)}"]]
            if guard.endswith("n < 2"):
                edges.append([f"{clock} = {deadline}", None, f"{clock} := 0", f"l{rng.randrange(2)}"])
            for other in sorted(CLOCKS.keys() - {name}):
                reaction = rng.choice([("", f"l{index}"), ("", f"l{index}"), (f"{clock} := 0", f"l{1 - index}")])
                edges.append(["True", other.lower(), *reaction])
            locations[f"l{index}"] = deadline, edges
    return automata


def as_model(automata, marked):
    def text(name, location, deadline, edges):
        lines = (f"when {g} {f'sync {a}' if a else ''} do {{ {u} }} goto {t};" for g, a, u, t in edges)
        return f"loc {location}: invariant {CLOCKS[name]} <= {deadline} {' '.join(lines)}"

    def actions(name):
        return ", ".join(each.lower() + "!" * (marked and each == name) for each in CLOCKS)

    parts = {
        name: (actions(name), "\n".join(text(name, at, *each) for at, each in own.items()))
        for name, own in automata.items()
    }
    return network(parts, clocks="x, y, z", declarations="n : int;", discrete="n := 0")


def rewritten(automata, rng):
    """True guards, edges that never fire, a location split in two, and another order of automata."""
    automata = copy.deepcopy(automata)
    for name, locations in automata.items():
        clock = CLOCKS[name]
        locations["twin"] = copy.deepcopy(locations["l1"])
        for deadline, edges in locations.values():
            for edge in edges:
                edge[0] += " & " + rng.choice(["x >= 0", "n >= 0", f"{clock} <= {deadline}", f"{clock} < 50", "True"])
                edge[3] = rng.choice(["l1", "twin"]) if edge[3] == "l1" else edge[3]
            edges.append([rng.choice([f"{clock} > {deadline}", "n = 5", "False"]), None, "n := 2", "l0"])
    return dict(rng.sample(list(automata.items()), len(automata)))


def estimate(model):
    try:
        return chance(model, GOAL, samples=15_000).interval
    except InputError as error:
        assert "times the action" in str(error)
        return None


def test_inference_finds_the_senders_and_equivalent_rewrites_change_nothing():
    answered = 0
    for seed in (1, 2, 3, 5, 9, 10, 14, 17):
        rng = random.Random(seed)
        automata = random_network(rng)
        marked, plain = (estimate(as_model(automata, marked)) for marked in (True, False))
        other = estimate(as_model(rewritten(automata, rng), marked=False))
        assert (plain is None) == (other is None), seed
        if plain:
            lows, highs = zip(marked, plain, other, strict=True)
            assert max(lows) <= min(highs), seed
            answered += 0.05 < plain[0] < 0.95
    assert answered >= 6


@pytest.mark.parametrize("seed", range(20, 24))
def test_runs_replay_exactly_and_the_race_lies_between_the_schedulers(seed):
    model = as_model(random_network(random.Random(seed)), marked=True)
    simulated, exact = simulation(model, f"P=? [ {GOAL} ]"), Network(model)
    for number in range(15):
        run = simulated.replay({}, 1, 0, number)
        visits = replay(exact, exact_run(exact, run, (), simulated.query.path))
        assert [visit.state.values[0] for visit in visits] == [step.state["n"] for step in run.steps]
        assert [float(visit.entered) for visit in visits] == pytest.approx([step.time for step in run.steps], abs=1e-4)
    low, high = chance(model, "F<=3 n = 1", samples=5000).interval
    queries = (parse_property(f"{optimum}=? [ F<=3 n = 1 ]", model).formula for optimum in ("Pmin", "Pmax"))
    (least,), (most,) = (tile_probabilities(model, query, (), ()) for query in queries)
    assert least.low <= high and low <= most.high
