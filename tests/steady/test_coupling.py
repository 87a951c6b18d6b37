import itertools
import random
from collections import Counter

import pytest
from scipy.special import chdtrc

from pta.model.evaluation import Environment, compile_expression
from pta.readers import parse_model
from smc.steady.coupling import Coupler
from smc.steady.envelopes import next_envelope
from smc.steady.events import all_states, derive_events
from smc.steady.intervals import NoEnvelope
from tests.steady.chains import long_run_distribution, random_chain, value_in


def draw(model, count, first_horizon=4, start=0, most_steps=1 << 24):
    sampler = Coupler(model, derive_events(model), model.definitions["number"])
    return [value for batch in sampler.draw(7, start, count, first_horizon, most_steps) for value in batch.values]


@pytest.mark.parametrize("seed", [1, 2, 5, 6, 7, 8, 9, 10, 11, 13, 14, 15])
def test_samples_fit_the_stationary_distribution(seed):
    model, count = random_chain(random.Random(seed), "ctmc" if seed % 3 else "dtmc"), 10_000 if seed % 3 else 2000
    seen = Counter(draw(model, count))
    shares = {
        value_in(model.definitions["number"], state): share for state, share in long_run_distribution(model).items()
    }
    assert all(shares.get(number, 0) > 1e-12 for number in seen)
    cells = [(seen[number], count * share) for number, share in shares.items() if count * share >= 10]
    rest = count - sum(observed for observed, _ in cells), count - sum(expected for _, expected in cells)
    statistic = sum((observed - expected) ** 2 / max(expected, 5) for observed, expected in [*cells, rest])
    assert chdtrc(len(cells), statistic) > 1e-4


def image(bounds, envelope, uniform):
    values = [*envelope, uniform]
    for step in bounds.program.steps:
        values.append(compile_expression(step)(Environment(values=values)))
    return [
        value_in(bounds.results[index], values) if index in bounds.results else old
        for index, old in enumerate(envelope)
    ]


@pytest.mark.parametrize("seed", range(8))
def test_an_envelope_holds_the_successor_of_each_of_its_states(seed):
    generator = random.Random(seed)
    model = random_chain(generator, "ctmc" if seed % 3 else "dtmc", mixing=False)
    for event in derive_events(model):
        bounds = next_envelope(event, all_states(model))
        for _ in range(3):
            ends = [sorted(generator.choices(values, k=2)) for values in [range(4), range(4), *[(False, True)] * 2]]
            uniform = generator.random()
            after = image(bounds, [end for pair in ends for end in pair], uniform)
            for state in itertools.product(*(range(low, high + 1) for low, high in ends)):
                single = image(bounds, [value for value in state for _ in "lh"], uniform)
                assert single[::2] == single[1::2]
                assert all(map(lambda low, value, high: low <= value <= high, after[::2], single[::2], after[1::2]))


def test_a_sample_depends_on_its_number_and_not_on_the_horizons_tried():
    model = random_chain(random.Random(1), "ctmc")
    assert draw(model, 300, first_horizon=1)[100:] == draw(model, 200, first_horizon=777, start=100)


@pytest.mark.parametrize(
    "commands",
    [
        "[] x<99 -> 50 : (x'=x+1); [] true -> x : (x'=x-1); [] true -> (y'=0);",
        "[] x<99 -> 4 : (x'=x+1); [] x>1 -> min(x, 5) : (x'=x-2); [] x=1 -> (x'=0); [] true -> (y'=0);",
        "[] x<99 & x<=y -> (x'=x+1); [] y<x -> (y'=y+1); [] x>0 -> (x'=x-1); [] y>0 -> (y'=y-1);",
        "[] x<99 -> 3 : (x'=x+1); [] x>0 & y<99 -> 2 : (x'=x-1) & (y'=y+1); [] x>0 & y=99 -> 2 : (x'=x-1);"
        "[] y>0 -> (y'=y-1);",
        "[] x+y<99 -> (x'=x+1); [] x+y<99 -> (y'=y+1); [] x>0 -> 2 : (x'=x-1); [] y>0 -> 2 : (y'=y-1);",
    ],
    ids=["infinite server", "batches", "shortest queue", "loss as two commands", "shared buffer"],
)
def test_envelopes_meet_soon_on_common_queues(commands):
    model = parse_model(
        f"ctmc module m x : [0..99]; y : [0..99]; {commands} endmodule formula number = x+100*y;", "prism"
    )
    assert all(value >= 0 for value in draw(model, 50, most_steps=100_000))


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("ctmc module m x : [0..9]; [] true -> (x'=x+1); endmodule", "stays in its range"),
        ("ctmc module m x : [0..9]; [] true -> x-1 : (x'=0); endmodule", "negative"),
        ("ctmc module m x : [0..9]; [] true -> 1/x : (x'=0); endmodule", "undefined"),
        ("dtmc module m x : [0..9]; [] true -> x/9 : (x'=0) + 0.5 : true; endmodule", "sum to 1"),
        ("ctmc module m x : int; endmodule", "no range"),
    ],
)
def test_a_possible_fault_is_never_sampled_over(text, why):
    with pytest.raises(NoEnvelope, match=why):
        derive_events(parse_model(text, "prism"))
