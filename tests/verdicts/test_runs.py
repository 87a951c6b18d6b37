import json
import random
from dataclasses import replace
from fractions import Fraction

import pytest

from pta.errors import InputError
from pta.linear import parse_piece
from pta.model.semantics import Network
from pta.readers import parse_model
from synthesis.exploration.sweep import graph_at
from synthesis.runs import NotARun, TimedRun, replay, timed_run
from tests.tiling.networks import RandomNetwork
from tests.verdicts.models import ORDER, text


def longest_run(source, point, ending=()):
    network = Network(model := parse_model(source))
    graph = graph_at(network, point)
    ending = parse_piece(ending, model.parameters + model.clocks)
    return network, timed_run(network, graph.trace_to(len(graph.states) - 1), point, ending)


@pytest.mark.parametrize("seed", range(40))
def test_every_trace_of_a_graph_has_a_run_that_replays(seed):
    chance = random.Random(seed)
    network = Network(RandomNetwork(chance, cyclic=False).model)
    point = (Fraction(chance.randrange(12), 3), chance.randrange(4))
    graph = graph_at(network, point)
    for node in chance.sample(range(len(graph.states)), min(6, len(graph.states))):
        run = timed_run(network, graph.trace_to(node), point)
        assert TimedRun.from_document(json.loads(json.dumps(run.document()))) == run
        assert replay(network, run)[-1].state is graph.states[node]


def test_a_trace_has_no_run_where_it_is_not_possible():
    network = Network(parse_model(ORDER))
    graph = graph_at(network, (1,))
    assert timed_run(network, graph.trace_to(2), (3,)) is None


def test_strict_bounds_are_passed_by_a_round_margin():
    source = text([("A", "a", "loc one: invariant x < p when x > 1 sync a goto two;\nloc two: invariant True")])
    assert longest_run(source, (Fraction(6, 5),))[1].steps[0].delay == Fraction(11, 10)


def test_a_run_waits_for_its_ending():
    _, run = longest_run(ORDER, (1,), ["x >= p + 6"])
    assert [step.delay for step in run.steps] == [1, 1]
    assert run.last_delay == 5


def test_stopwatches_and_rates():
    locations = """loc one: invariant True flow {y' = 3} when y = p sync a goto two;
        loc two: invariant True stop {y} when x = y sync a goto three;
        loc three: invariant True"""
    network, run = longest_run(text([("A", "a", locations)], clocks="x, y"), (2,))
    assert [step.delay for step in run.steps] == [Fraction(2, 3), Fraction(4, 3)]
    assert replay(network, run)[-1].clocks == (2, 2)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda run: replace(run, point={"p": Fraction(3, 2)}), "at step 1, the guard of 'a' needs"),
        (lambda run: replace(run, point={"p": Fraction(1, 2)}), "at step 1, the invariant"),
        (lambda run: replace(run, clocks={"x": 1}), "at its start, the initial constraint"),
        (lambda run: replace(run, steps=run.steps[:1] * 2), "at step 2, .* has no step 'a'"),
        (lambda run: replace(run, last_delay=-1), "at its end, a delay of -1"),
        (lambda run: replace(run, point={"q": 1}), "parameters are not the model's"),
    ],
)
def test_replay_names_the_fault(change, fault):
    network, run = longest_run(ORDER, (1,))
    with pytest.raises(NotARun, match=fault):
        replay(network, change(run))


@pytest.mark.parametrize("document", [{}, {"point": {"p": "1/0"}}, {"point": {}, "clocks": {}, "steps": [3]}])
def test_a_damaged_run_is_bad_input(document):
    with pytest.raises(InputError, match="not a stored run"):
        TimedRun.from_document(document)


@pytest.mark.parametrize(("field", "value"), [("action", 5), ("action", []), ("delay", "1e999999999"), ("edges", [1])])
def test_a_damaged_step_is_named(field, value):
    document = longest_run(ORDER, (1,))[1].document()
    document["steps"][0][field] = value
    with pytest.raises(InputError, match=rf"not a stored run.*steps\[0\]\.{field}"):
        TimedRun.from_document(document)
