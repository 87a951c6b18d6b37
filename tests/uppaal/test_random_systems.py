"""Channels, committed locations, priorities and guards that are not convex, against the plain explorer."""

import itertools
import random

import pytest

import smc
from pta.errors import InputError
from pta.linear import in_region
from pta.model.semantics import Network
from pta.readers import parse_model
from pta.readers.uppaal.queries import parse_query
from synthesis import check, synthesize
from synthesis.exploration.sweep import graph_at
from tests.general.hybrid import ROUNDS
from tests.uppaal.explorer import Explorer, RandomSystem


def discrete_steps(explorer):
    return {(here[:2], there[:2]) for here, targets in explorer.arcs.items() for there in targets}


@pytest.mark.parametrize("seed", range(60 * ROUNDS))
def test_the_zone_graph_takes_the_same_steps(seed):
    system, k = RandomSystem(random.Random(seed)), seed % 4
    graph = graph_at(Network(parse_model(system.text(9), "xta", parameters=["k"])), (k,))
    steps = {step for arcs in graph.arcs for step, _ in arcs}
    found = {tuple((state.locations, *state.values) for state in (step.move.source, step.target)) for step in steps}
    assert found == discrete_steps(Explorer(system, k))


@pytest.mark.parametrize("seed", range(30 * ROUNDS))
def test_queries_have_the_same_answers(seed):
    system, k = RandomSystem(random.Random(1000 + seed)), seed % 4
    model, explorer = parse_model(system.text(k), "xta"), Explorer(system, k)
    regions, place = explorer.arcs, system.chance.choice([1, 2])
    avoiding = explorer.lasting(lambda at: at.locations[1] != place)
    expected = {
        f"E<> P0.l{place} && v == 1": any(at.locations[0] == place and at.v == 1 for at in regions),
        f"E<> P1.l{place} && x > 1 && y < 2": any(at.locations[1] == place and at.x > 1 and at.y < 2 for at in regions),
        "A[] not deadlock": not any(map(explorer.is_deadlocked, regions)),
        "E<> deadlock && x < 1": any(at.x < 1 and explorer.is_deadlocked(at) for at in regions),
        f"A<> P1.l{place}": explorer.start not in avoiding,
        "E[] x < 2 || v == 1": explorer.start in explorer.lasting(lambda at: at.x < 2 or at.v == 1),
        f"P0.l1 --> P1.l{place}": not any(at.locations[0] == 1 for at in avoiding),
    }
    assert {query: check(model, query, state_limit=20_000).verdict for query in expected} == expected


@pytest.mark.parametrize("seed", range(10 * ROUNDS))
def test_regions_of_a_constant_agree_at_its_whole_values(seed):
    system = RandomSystem(random.Random(2000 + seed))
    model = parse_model(system.text(9), "xta", parameters=["k"])
    reaching, stuck = (synthesize(model, q, within="k=0..3", state_limit=500) for q in ("E<> v == 2", "E<> deadlock"))
    for k in range(4):
        explorer = Explorer(system, k)
        answers = any(at.v == 2 for at in explorer.arcs), any(map(explorer.is_deadlocked, explorer.arcs))
        for found, expected in zip((reaching, stuck), answers, strict=True):
            assert in_region(found.region, (k,)) == expected or (expected and not found.complete)


@pytest.mark.parametrize("seed", range(12 * ROUNDS))
def test_simulated_runs_take_only_steps_that_exist(seed):
    system, k = RandomSystem(random.Random(seed)), seed % 4
    model = parse_model(system.text(k), "xta")
    allowed = discrete_steps(Explorer(system, k))
    try:
        simulation = smc.Simulation(model, parse_query("Pr[#<=12](<> v > 2)", model)[0])
        runs = [simulation.replay({}, seed, number=number) for number in range(25)]
    except InputError as error:
        assert "cannot rank a broadcast" in error.message or "does not hold" in error.message
        return
    for run in runs:
        names = [f"loc[{automaton.name}]" for automaton in model.automata]
        states = [(tuple(int(step.state[name][1]) for name in names), step.state["v"]) for step in run.steps]
        assert set(itertools.pairwise(states)) <= allowed
