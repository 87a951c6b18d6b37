"""Random formulas on random runs, against their meaning written out position by position."""

import functools
import random

import pytest

from pta.model.evaluation import Environment, compile_expression
from pta.model.expressions import Operation
from pta.model.properties import Bound, Temporal, is_path_formula
from smc.dynamics.python import python_model
from smc.monitors.formula import is_bounded
from tests.simulation.support import simulation

LENGTH, TAIL = 12, 24


class Script:
    """Plays a random list of (delay, a, b), and then stays in its last state."""

    def __init__(self, discrete):
        self.discrete = discrete

    def initial(self, random):
        bias = random.random()
        self.rows = [
            (random.choice([0, 1, 1, 2]), random.random() < bias, random.random() < 0.4) for _ in range(LENGTH)
        ]
        return {"a": self.rows[0][1], "b": self.rows[0][2], "index": 0}

    def step(self, state, random):
        if state["index"] == LENGTH - 1:
            return None
        state["index"] += 1
        delay, state["a"], state["b"] = self.rows[state["index"]]
        return delay


def positions(rows, discrete):
    """(time, step, values). A time that ends in .5 stands for the whole open interval around it."""
    if discrete:
        return [(step, step, rows[min(step, LENGTH - 1)][1:]) for step in range(LENGTH + TAIL)]
    found, time = [], 0
    for step, row in enumerate(rows):
        delay = rows[step + 1][0] if step + 1 < LENGTH else TAIL
        found += [(time + half / 2, step, row[1:]) for half in range(2 * delay + 1)]
        time += delay
    return found


def within(bound, here, there):
    low = 0 if bound.low is None else bound.low.value
    high = 10**6 if bound.high is None else bound.high.value
    distance = there[1] - here[1] if bound.steps else there[0] - here[0]
    blurred = not bound.steps and here[0] % 1 and there[0] % 1
    return any(
        (each > low if bound.low_strict else each >= low) and (each < high if bound.high_strict else each <= high)
        for each in ([distance - 0.25, distance, distance + 0.25] if blurred else [distance])
    )


def meaning(formula, run):
    @functools.cache
    def holds(node, index):
        here = run[index]
        if not is_path_formula(node):
            return compile_expression(node)(Environment(values=here[2]))
        if isinstance(node, Operation):
            values = [holds(operand, index) for operand in node.operands]
            return not values[0] if node.operator == "not" else (all if node.operator == "and" else any)(values)
        assert isinstance(node, Temporal)
        if node.operator == "X":
            following = next((later for later in range(index, len(run)) if run[later][1] > here[1]), index)
            return holds(node.operands[0], following)
        bound = node.bound or Bound()
        window = [later for later in range(index, len(run)) if within(bound, here, run[later])]
        if bound.low is not None and (bound.steps or here[0] + bound.low.value >= run[-1][0]):
            window += [len(run) - 1] * (not window or (bound.steps and run[window[-1]][1] == run[-1][1]))  # it lasts
            if bound.steps and bound.high is not None and here[1] + bound.high.value < run[-1][1]:
                window = [later for later in window if within(bound, here, run[later])]
        if node.operator != "U":
            return (any if node.operator == "F" else all)(holds(node.operands[0], later) for later in window)
        left, right = node.operands
        return any(
            holds(right, later)
            and all(holds(left, earlier) for earlier in range(index, later))
            and (within(bound, here, here) or within(bound, here, run[later]) or holds(left, later))
            for later in window
        )

    return holds(formula, 0)


def random_formula(rng, depth, discrete):
    if depth == 0:
        return rng.choice(["a", "b", "!a", "(a | b)"])
    first, second = (random_formula(rng, depth - rng.choice([1, 1, depth]), discrete) for _ in range(2))
    low, high = sorted(rng.choices(range(4), k=2))
    upper = rng.choice([f"<={high}", f"<{high}", f"{{steps}}<={high}", ""])
    bound = rng.choice([upper, upper, f"[{low},{high}]", f">{low}", f">={low}", f"{{steps}}[{low},{high}]"])
    if not discrete and depth > 1:  # an until with a lower bound, over dense time, is compared on atoms only
        until = f"({first} U{upper} {second})"
    else:
        until = f"({first} U{bound.replace('>', '>=').replace('==', '=')} {second})"
    options = [f"(F{bound} {first})", f"(G{bound} {first})", until, until, f"(X {first})", f"(!{first} & {second})"]
    return rng.choice(options if depth > 1 else options[:5])


@pytest.mark.parametrize("discrete", [True, False])
@pytest.mark.parametrize("seed", range(36))
def test_monitors_agree_with_the_definition(seed, discrete):
    rng, script = random.Random(seed), Script(discrete)
    text = random_formula(rng, 1 + seed % 3, discrete)
    simulated = simulation(python_model(script, {}), f"P=? [ {text} ]", max_steps=100)
    source, decided = simulated.source({}, seed), 0
    for number in range(25):
        tally = source(number, 1)
        if tally.decided:
            decided += 1
            expected = meaning(simulated.query.path, positions(script.rows, discrete))
            assert tally.successes == expected, (text, script.rows)
    # A discrete Python model never says that it has stopped, so only there may an unbounded formula stay open.
    assert decided == 25 or (discrete and not is_bounded(simulated.query.path))
