"""Bounds on `Pmin` and `Pmax` of a decision process, from the best of some sampled schedulers.

One scheduler's probability lies between the two, so it bounds each from one side, and never gives its value.
"""

from dataclasses import replace

from pta.model.properties import Threshold
from pta.runtime.limits import Limits
from smc.simulation import NamedPoint, Simulation
from smc.statistics.samples import Decision, Estimate

UNIFORM = 0
DEFAULT_SCHEDULERS = 128
PILOT_STEPS = 2000
_FIRST_RUNS = 16


def best_scheduler(pilot: Simulation, maximise: bool, count: int, point: NamedPoint, seed: int, limits: Limits) -> int:
    """Successive halving: give the better half twice the runs. The answer's own runs are others, so no luck carries."""
    candidates, runs = list(range(count + 1)), _FIRST_RUNS

    def score(scheduler: int) -> int:
        tally = pilot.source(point, seed, -runs, limits, scheduler)(0, runs)
        return tally.successes if maximise else tally.decided - tally.successes

    while len(candidates) > 1 and not limits.expired() and not pilot.interrupted:
        candidates = sorted(candidates, key=score, reverse=True)[: (len(candidates) + 1) // 2]
        runs *= 2
    return candidates[0]


def one_sided(outcome: Estimate | Decision, maximise: bool, threshold: Threshold | None) -> Estimate | Decision:
    """What an answer for one scheduler says of the optimum."""
    method = f"{'lower' if maximise else 'upper'} bound from a sampled scheduler, {outcome.method}"
    if isinstance(outcome, Estimate):
        low, high = outcome.interval
        return replace(outcome, value=None, interval=(low, 1.0) if maximise else (0.0, high), method=method)
    assert threshold is not None
    provable = maximise == (">" in threshold.relation)
    proved = outcome.verdict == provable or not outcome.tally.runs
    bounds = outcome.bounds and ((outcome.bounds[0], 1.0) if maximise else (0.0, outcome.bounds[1]))
    return replace(outcome, verdict=outcome.verdict if proved else None, method=method, bounds=bounds)
