"""Property synthesis on random models: with and without each reduction, and against single valuations."""

import dataclasses
import random

import pytest

from pta.geometry.polyhedra import Polyhedron
from pta.linear import box_piece, constraint, in_region
from pta.model.properties import Freedom
from pta.model.semantics import Network
from pta.readers import parse_model
from pta.runtime.limits import LimitReached, Limits
from synthesis.properties import Reductions, RunQuestion
from synthesis.properties.timelocks import TimelockQuestion
from synthesis.queries.solving import synthesize
from synthesis.runs import replay, timed_run
from tests.general.hybrid import ROUNDS, random_model, random_point, same_region, timed_traces
from tests.tiling.networks import RandomNetwork, TooLarge

NAMES = [field.name for field in dataclasses.fields(Reductions)]
NONE = Reductions(**dict.fromkeys(NAMES, False))
FEW = Limits(states=120)


def random_goal(chance, model):
    atoms = [
        f"loc[{automaton.name}] {chance.choice(['=', '=', '<>'])} l{chance.randrange(1, len(automaton.locations))}"
        for automaton in chance.choices(model.automata, k=chance.randint(1, 2))
    ]
    return chance.choice([" & ", " or "]).join(atoms + ["n = 2"] * (chance.random() < 0.1))


def random_query(chance, model):
    goal, other = random_goal(chance, model), random_goal(chance, model)
    queries = [f"EF({goal})", f"AGnot({goal})", "DeadlockFree", f"CycleThrough({goal}, {other})", "Cycle"]
    queries.append(f"EFp{chance.choice(['min', 'max'])}({goal}, p0)")
    if {"a", "b"} <= {action for automaton in model.automata for action in automaton.alphabet}:
        queries += [
            "pattern(everytime a then eventually b within p1 + 1)",
            "pattern(if a then b has happened within p0 before)",
        ]
    return "#synth " + chance.choice(queries)


@pytest.mark.parametrize("seed", range(100 * ROUNDS))
def test_no_reduction_changes_the_answer(seed):
    chance = random.Random(seed)
    model = random_model(chance, cyclic=seed % 3 > 0)
    query = random_query(chance, model)
    expected = synthesize(model, query, limits=FEW)
    if not expected.complete:
        pytest.skip("too large for a quick test")
    variants = [
        NONE,
        *(Reductions(**{name: False}) for name in NAMES),
        dataclasses.replace(NONE, **{NAMES[seed % 9]: True}),
    ]
    for reductions in variants:
        found = synthesize(model, query, limits=FEW, reductions=reductions)
        if found.complete:
            assert found.optimum == expected.optimum
            if not found.optimum or found.optimum.attained:
                assert same_region(found.region, expected.region), reductions
        else:
            small, large = (found, expected) if found.soundness == "under" else (expected, found)
            assert same_region(small.region + large.region, large.region), reductions


def locations_at(network, arcs):
    """Of each node of the plain explorer."""
    edges = {e.name: (a, e.target) for a, A in enumerate(network.automata) for at in A for e in at.edges}
    places = {0: (0,) * len(network.automata)}
    for node, steps in enumerate(arcs):
        for step, target in steps.items():
            moved = dict(map(edges.get, step))
            places[target] = tuple(moved.get(a, here) for a, here in enumerate(places[node]))
    return places


def on_a_cycle(arcs, node):
    seen = list(set(arcs[node].values()))
    for other in seen:
        seen += set(arcs[other].values()) - set(seen)
    return node in seen


@pytest.mark.parametrize("seed", range(80 * ROUNDS))
def test_reachability_and_cycles_agree_with_a_plain_explorer(seed):
    chance = random.Random(seed)
    network = RandomNetwork(chance, cyclic=True)
    reach, loop = (
        synthesize(network.model, f"#synth {kind}(loc[A0] = l1)", limits=FEW) for kind in ("EF", "CycleThrough")
    )
    for point in (random_point(chance) for _ in range(3)):
        try:
            arcs = network.traces(point)
        except TooLarge:
            continue
        goals = [node for node, locations in locations_at(network, arcs).items() if locations[0] == 1]
        for answer, truth in ((reach, bool(goals)), (loop, any(on_a_cycle(arcs, node) for node in goals))):
            assert in_region(answer.region, point) == truth or (truth and not answer.complete), point


def is_stuck(network, run, point):
    """Whether no step can follow a run, told from the values of its clocks."""
    last = replay(network, run)[-1]
    state, now = last.state, (*point, *last.clocks)
    rates = (0, 0, *[rate * (not state.urgent) for rate in state.rates])
    for step in (step for move in state.moves for step in move.steps if step.target.invariant is not None):

        def needs(delay, step=step):
            before = [value + rate * delay for value, rate in zip(now, rates, strict=True)]
            after = list(before)
            for clock, form in step.resets:
                after[2 + clock] = sum(c * v for c, v in zip(form, (*before, 1), strict=True))
            pieces = ((state.invariant + step.move.guard, before), (step.target.invariant, after))
            return [(part, values) for piece, values in pieces for part in piece]

        # Each constraint is linear in the delay, so its values for 0 and for 1 tell all.
        lines = [
            (part.value(zero), part.value(one), part) for (part, zero), (_, one) in zip(needs(0), needs(1), strict=True)
        ]
        delays = [constraint([one - zero], zero, part.relation) for zero, one, part in lines]
        if not Polyhedron(1, [constraint([1], 0, ">="), *delays]).is_empty():
            return False
    return True


@pytest.mark.parametrize("seed", range(50 * ROUNDS))
def test_deadlocks_are_where_runs_get_stuck(seed):
    chance = random.Random(seed)
    model, point = random_model(chance, cyclic=True), random_point(chance)
    network, question = Network(model), RunQuestion(model, Freedom("deadlock"))
    try:
        region = question.region(box_piece([(0, 4)] * 2), FEW)
    except LimitReached:
        pytest.skip("too large for a quick test")
    dead_ends = TimelockQuestion(model).survey(box_piece([(0, 4)] * 2), FEW, FEW.states).found
    assert same_region(region + dead_ends, region)
    if in_region(region, point):
        run, _ = question.run(point)
        assert is_stuck(network, run, point)
    else:
        for trace in timed_traces(network, point, 2):
            assert not is_stuck(network, timed_run(network, trace, point), point)


@pytest.mark.parametrize("seed", range(50 * ROUNDS))
def test_a_witness_is_a_run_of_the_model_that_ends_in_the_goal(seed):
    chance = random.Random(seed)
    model, kind = random_model(chance, cyclic=True), chance.choice(["EF", "CycleThrough"])
    answer = synthesize(model, f"#witness {kind}(loc[A0] = l1)", limits=FEW)
    assert len(answer.witnesses) == bool(answer.region)
    for witness in answer.witnesses:
        visits = replay(Network(model), witness.run)
        assert answer.holds(witness.point)
        assert 1 in [visit.state.locations[0] for visit in visits[-1 - witness.loop :]]
        assert visits[-1 - witness.loop].state is visits[-1].state and bool(witness.loop) == (kind != "EF")


def random_program(chance):
    """Two automata that mostly keep to their own variable, and often overwrite it."""
    lines = ["var x : clock; p0, p1 : parameter; v0, v1 : int;"]
    for number in range(2):
        lines.append(f"automaton A{number} actions: a;")
        for place in range(4):
            lines.append(f"loc l{place}: invariant {chance.choice(['True'] * 5 + [f'x <= v{number} + p0'])}")
            for target in {(place + 1) % 4, chance.randrange(4)}:
                own, other = (f"v{number if chance.random() < 0.9 else 1 - number}" for _ in range(2))
                guard = chance.choice(["True", "True", "x >= p1", f"{own} = 1", f"x < {own}"])
                writes = [f"{own} := 1", f"{own} := 2", f"{own} := 2 - {other}", f"if {other} > 0 then {own} := 2 end"]
                update = chance.choice([*writes, "", "x := 0"])
                action = "sync a" * (chance.random() < 0.2)
                lines.append(f"when {guard} {action} do {{{update}}} goto l{target};")
        lines.append("end")
    start = "discrete = loc[A0] := l0, loc[A1] := l0, v0 := 0, v1 := 0; continuous = x = 0 & p0 >= 0 & p1 >= 0;"
    return parse_model("\n".join([*lines, f"init := {{ {start} }} end"]))


@pytest.mark.parametrize("seed", range(40 * ROUNDS))
def test_only_values_that_nothing_reads_are_forgotten(seed):
    chance = random.Random(seed)
    model = random_program(chance)
    query = chance.choice(["EF(loc[A0] = l3 & loc[A1] = l3)", "EF(loc[A0] = l3 & v0 = 2)", "DeadlockFree"])
    expected, found = (
        synthesize(model, f"#synth {query}", limits=FEW, reductions=Reductions(dead_variables=on))
        for on in (False, True)
    )
    assert not (found.complete and expected.complete) or same_region(found.region, expected.region)
    for witness in synthesize(model, f"#witness {query}", limits=FEW).witnesses:
        assert witness.run is None or replay(Network(model), witness.run)


def test_states_that_differ_in_a_dead_variable_are_one():
    choices = " ".join(f"when True do {{v := {value}}} goto l1;" for value in range(20))
    model = parse_model(f"""var v : int; automaton A loc l0: invariant True {choices}
        loc l1: invariant True when v >= 0 goto l2; loc l2: invariant True when True goto l3;
        loc l3: invariant True when True goto l0; end init := {{ discrete = loc[A] := l0, v := 0; }} end""")
    assert synthesize(model, "#synth DeadlockFree", reductions=Reductions(scouting=False)).states == 23
