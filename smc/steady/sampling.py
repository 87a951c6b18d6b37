"""Perfect samples for the statistics layer, and the pilot run that tells whether they can be had and at what cost."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from pta.model import Model
from pta.model.expressions import Expression
from pta.native.random import stream_key
from pta.runtime.limits import LimitReached, Limits
from pta.runtime.workers import Job
from smc.statistics.samples import Tally
from smc.steady.coupling import Coupler
from smc.steady.events import derive_events

_PILOT_HORIZON = 4
_FEWEST_PILOT_SAMPLES, _MOST_PILOT_SAMPLES = 16, 256
_PILOT_STEPS = 1 << 22  # the pilot run stops after this many, once it has the fewest samples
_TASK_STEPS = 1 << 24
_LEAST_PATIENCE = 1 << 26


class Stalled(Exception):
    """A sample has not coupled in far more steps than the pilot run suggested."""


class Pilot(NamedTuple):
    tally: Tally
    first_horizon: int
    steps: float  # for each sample, on average

    @property
    def patience(self) -> int:
        """The steps after which a sample counts as undecided."""
        return max(_LEAST_PATIENCE, round(1024 * self.steps))


def prepare(model: Model, value: Expression) -> Coupler:
    return Coupler(model, derive_events(model), value)


def run_pilot(sampler: Coupler, key: int, most_steps: int, limits: Limits) -> Pilot | None:
    """Draw a few samples, to measure their cost and choose the first horizon. None if one needs over `most_steps`.

    The pilot run has its own random numbers, and none of its samples counts towards the answer.
    """
    values: list[float] = []
    horizons: list[int] = []
    steps = 0
    while len(values) < _FEWEST_PILOT_SAMPLES or (len(values) < _MOST_PILOT_SAMPLES and steps < _PILOT_STEPS):
        limits.check()
        (batch,) = sampler.draw(stream_key(key, "pilot"), len(values), 1, _PILOT_HORIZON, most_steps)
        if math.isnan(batch.values[0]):
            return None
        values, horizons, steps = values + batch.values, horizons + batch.horizons, steps + batch.steps

    def tried(first: int) -> list[int]:
        """The horizons that the pilot's samples would have tried, starting from `first`."""
        return [first << doubling for last in horizons for doubling in range(max(last // first, 1).bit_length())]

    overhead = (steps - sum(tried(_PILOT_HORIZON))) / len(tried(_PILOT_HORIZON)) + 2  # of each try
    cost, first = min((sum(tried(first)) + overhead * len(tried(first)), first) for first in set(horizons))
    return Pilot(Tally.of_values(values), first, cost / len(values))


class _SamplingTask(NamedTuple):
    key: int
    start: int
    size: int
    pilot: Pilot
    patient: bool
    limits: Limits


def _run_task(sampler: Coupler, task: _SamplingTask) -> Tally:
    tally = Tally()
    for batch in sampler.draw(task.key, task.start, task.size, task.pilot.first_horizon, task.pilot.patience):
        decided = [value for value in batch.values if not math.isnan(value)]
        tally = tally.plus(
            Tally.of_values(decided)._replace(runs=len(batch.values), undecided=len(batch.values) - len(decided))
        )
        if task.limits.expired() or (tally.undecided and not task.patient):
            break
    return tally


@dataclass(frozen=True)
class PerfectSamples:
    """A `SampleSource` of perfect samples.

    Dropping a sample that is slow to couple would bias the rest. So such a sample raises `Stalled` or, if `patient`,
    counts as undecided. That is sound for every chain, since the true run lies inside the envelope even if that stays
    wide.
    """

    job: Job[Coupler]
    key: int
    pilot: Pilot
    patient: bool
    limits: Limits

    def __call__(self, start: int, count: int) -> Tally:
        size, end = max(1, round(_TASK_STEPS / (self.pilot.steps + 16))), start + count
        tasks = (
            _SamplingTask(self.key, first, min(size, end - first), self.pilot, self.patient, self.limits)
            for first in range(start, end, size)
        )
        tally = Tally()
        try:
            for part in self.job.map(_run_task, tasks):
                if part.undecided and not self.patient:
                    raise Stalled
                tally = tally.plus(part)
                if self.limits.expired():
                    break
        except (LimitReached, KeyboardInterrupt):
            pass  # the statistics see that samples are missing, and mark the answer incomplete
        return tally
