"""The discrete semantics, with all that it remembers and skips, against trying every edge of a network in Python."""

import itertools
import random

import pytest

from benchmarks.models import relay
from pta.errors import InputError
from pta.model.compiled import CompiledPort
from pta.model.location_sums import LocationSum
from pta.model.semantics import Network
from pta.readers.builder import ModelBuilder

GUARDS = {
    "True": lambda n, m, b: True,
    "n = 1": lambda n, m, b: n == 1,
    "2 = m & x >= 1": lambda n, m, b: m == 2,
    "x < 3 & n = 0 & m = 0": lambda n, m, b: n == m == 0,
    "b": lambda n, m, b: b,
    "not b": lambda n, m, b: not b,
    "n = m": lambda n, m, b: n == m,
    "n <> 1": lambda n, m, b: n != 1,
    "n = 2 | b": lambda n, m, b: n == 2 or b,
}
UPDATES = {
    "": lambda n, m, b: (n, m, b),
    "n <- 1; x <- 0": lambda n, m, b: (1, m, b),
    "n <- 0": lambda n, m, b: (0, m, b),
    "m <- mod(m + n + 1, 3)": lambda n, m, b: (n, (m + n + 1) % 3, b),
    "if b then n <- 2 end": lambda n, m, b: (2 if b else n, m, b),
    "b <- not b; m <- n": lambda n, m, b: (n, n, not b),
}


def random_network(chance):
    model, edges, urgent = ModelBuilder(["x"], [], {"n": 0, "m": 0, "b": False}), [], set()
    for number in range(chance.randint(1, 5)):
        automaton = model.automaton(f"a{number}")
        for here in range(3):
            if chance.random() < 0.2:
                urgent.add((number, here))
            automaton.location(f"l{here}", urgent=(number, here) in urgent)
            for position in range(chance.randint(1, 3)):
                guard, update = chance.choice(list(GUARDS)), chance.choice(list(UPDATES))
                action, target = chance.choice([None, None, "go", "come"]), chance.randrange(3)
                automaton.edge(f"l{here}", f"l{target}", guard, action=action, updates=update)
                edges.append(((number, here, position), action, GUARDS[guard], UPDATES[update], target))
    return model.build(), edges, urgent


def plain_steps(edges, locations, values):
    enabled = [edge for edge in edges if locations[edge[0][0]] == edge[0][1] and edge[2](*values)]
    joint = [(edge,) for edge in enabled if edge[1] is None]
    for action in {edge[1] for edge in edges} - {None}:
        members = sorted({edge[0][0] for edge in edges if edge[1] == action})
        joint += itertools.product(*[[e for e in enabled if (e[0][0], e[1]) == (each, action)] for each in members])
    for taken in joint:
        there, after = list(locations), values
        for (automaton, _, _), _, _, update, target in taken:
            there[automaton], after = target, update(*after)
        yield [edge[0] for edge in taken], tuple(there), after


def test_states_have_the_steps_of_a_plain_interpreter():
    chance, count = random.Random(5), 0
    for _ in range(200):
        model, edges, urgent = random_network(chance)
        states = [Network(model).initial]
        numbers = [chance.sample(range(100), 3) for _ in model.automata]
        total = LocationSum(numbers)
        for state in itertools.islice(states, 120):
            steps = [step for move in state.moves for step in move.steps]
            found = [([e[:3] for e in s.move.placed_edges], s.target.locations, s.target.values) for s in steps]
            assert sorted(found) == sorted(plain_steps(edges, state.locations, state.values))
            assert state.urgent == bool(urgent.intersection(enumerate(state.locations)))
            assert state.live == (0,) * any(map(list.__getitem__, state.network.live, state.locations))
            assert state.timing() == [n for n, here in enumerate(state.locations) if state.network.live[n][here]]
            assert total(state) == sum(map(list.__getitem__, numbers, state.locations))
            states += [step.target for step in steps if step.target not in states]
            count += len(steps)
    assert count > 5000


def test_the_guards_of_idle_automata_are_not_evaluated(monkeypatch):
    offers, offer = [], CompiledPort.offer
    monkeypatch.setattr(CompiledPort, "offer", lambda *arguments: offers.append(1) or offer(*arguments))
    state = Network(relay(40).build()).initial
    while state.moves:
        state = state.moves[0].steps[0].target
    assert state.values == (40,) and len(offers) == 80


def test_a_guard_that_fails_before_it_tests_a_value_is_still_a_fault():
    model = ModelBuilder(["x"], [], {"n": 0})
    model.automaton("a").location("l").edge("l", "l", "1/n > 0 & n = 1")
    with pytest.raises(InputError, match="division by zero"):
        Network(model.build()).initial.moves  # noqa: B018
