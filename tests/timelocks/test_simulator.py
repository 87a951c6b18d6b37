"""The simulator against the oracle and the exact engines, on the same random networks."""

from collections import Counter
from fractions import Fraction

import pytest

from pta.linear import in_region
from pta.model.senders import with_senders
from synthesis.properties.timelocks import TimelockQuestion
from tests.general.hybrid import ROUNDS
from tests.simulation.support import simulation
from tests.timelocks.test_agreement import FEW, WORK, alone, sample

pytestmark = pytest.mark.filterwarnings("ignore")
HORIZON = 12  # no bound in a random model is above 4, so a timelock that is entered by half time stops the run
DIGITS = 9


def is_timelock(oracle, state, delay=0.0):
    """By the oracle. None where a clock is next to a bound, since rounding may then move it to another region."""
    locations = [int(state.get(f"loc[A{number}]", "l0")[1:]) for number in range(2)]
    values = [state[f"x{clock}"] + delay for clock in range(oracle.model.clocks)]
    if any(0 < abs(2 * value - round(2 * value)) < 10**-DIGITS for value in values):
        return None
    return oracle.is_timelock(locations, state["n"], [round(Fraction(value), DIGITS) for value in values])


def test_runs_end_in_a_timelock_where_the_oracle_has_one_and_nowhere_else():
    """A Zeno run is left undecided, so it claims nothing."""
    seen = Counter()
    for seed in range(24 * ROUNDS):
        model, oracles = sample(seed)
        senders = {action: each.name for each in model.automata[:: (-1) ** seed] for action in each.alphabet}
        simulated = simulation(with_senders(model, senders), f"P=? [ G<={HORIZON} n < 3 ]", max_steps=30_000)
        for point, oracle in oracles.items():
            proved, _ = TimelockQuestion(model).search(alone(point), FEW, WORK)
            for number in range(4):
                run = simulated.replay(dict(zip(model.parameters, point, strict=True)), seed, 0, number)
                last, where = run.steps[-1], f"seed {seed} at {point}, run {number}"
                if run.ending == "timelock":
                    confirmed = is_timelock(oracle, last.state, run.end_time - last.time)
                    assert confirmed is not False and oracle.timelocks and in_region(proved, point), where
                    seen["dead end" if len(run.steps) < 100 else "trap"] += bool(confirmed)
                elif run.ending == "zeno":
                    assert run.value is None, where
                    seen["undecided"] += 1
                else:
                    early = [step for step in run.steps if step.time < HORIZON / 2]
                    assert not is_timelock(oracle, early[-1].state), where
                    seen["free"] += 1
    assert min(seen["dead end"], seen["trap"], seen["free"]) > 15 and seen["undecided"] < seen.total() / 8, seen
