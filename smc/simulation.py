"""One model and one query, compiled once, and answered at any number of parameter points."""

import pickle
from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from pta.errors import InputError, unknown_name
from pta.linear import Number
from pta.model import Model
from pta.model.expressions import Expression
from pta.model.properties import Peak, Probability, Property, Reward, Threshold
from pta.native.random import stream_key
from pta.runtime.console import Progress, no_progress
from pta.runtime.limits import NO_LIMITS, LimitReached, Limits
from pta.runtime.workers import Workers
from smc.monitors.expectation import Expectation
from smc.monitors.extents import run_extent
from smc.monitors.nested import Nesting
from smc.runs import Run
from smc.sampler import DEFAULT_MAX_STEPS, Sampler
from smc.statistics.estimation import estimate_value
from smc.statistics.samples import Accuracy, Decision, Estimate, Extent, SampleSource, Tally
from smc.statistics.thresholds import decide_value

NamedPoint = Mapping[str, Number]
RunKind = Literal["satisfying", "violating", "timelock", "zeno", "undecided"]
RUN_KINDS: Mapping[str, Callable[[Tally], int]] = {
    "satisfying": lambda tally: tally.successes,
    "violating": lambda tally: tally.decided - tally.successes,
    "timelock": lambda tally: tally.timelocks,
    "zeno": lambda tally: tally.zeno,
    "undecided": lambda tally: tally.undecided,
}
_DEFAULT = Accuracy()
_MOST_BATCHES, _LEAST_BATCH = 32, 500


class _Batch(NamedTuple):
    point: tuple[Number, ...]
    scheduler: int
    key: int
    start: int
    size: int
    limits: Limits


def _tally(sampler: Sampler, batch: _Batch) -> Tally:
    sampler.set_point(batch.point, batch.scheduler)
    return sampler.tally(batch.key, batch.start, batch.size, batch.limits)


class Simulation:
    """`query` is a `P`, an `R` or a QuaTEx expectation. On a timed model, `P` means the race.

    Runs are numbered from 0 within each (seed, task), and those three numbers decide a run. Give different tasks to
    answers that should be independent. `scheduler`, for an mdp, is 0 to choose uniformly, or a scheduler's number.
    With `keeps_partial`, Ctrl-C or the death of a worker gives an incomplete answer, as the time limit does.
    """

    def __init__(
        self,
        model: Model,
        query: Property | Expression,
        max_steps: int = DEFAULT_MAX_STEPS,
        workers: Workers | None = None,
        nesting: Nesting | None = None,
        keeps_partial: bool = False,
    ) -> None:
        formula = query.formula if isinstance(query, Property) else query
        if not isinstance(formula, Probability | Reward | Expectation | Peak):
            raise InputError("simulation answers 'P', 'R' and QuaTEx queries", getattr(query, "place", None))
        if model.initial_states is not None:
            raise InputError("a Simulation needs one initial state", model.initial_place, "for a set, call smc.check")
        if max_steps < 1:
            raise InputError(f"the most steps of a run must be positive, and is {max_steps}")
        self.model, self.query, self.keeps_partial, self.interrupted = model, formula, keeps_partial, False
        try:
            self._job = (workers or Workers()).job(Sampler, model, formula, max_steps, nesting)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            hint = "define the class at the top level of a module, or use one job"
            raise InputError(f"the model cannot be sent to workers: {error}", hint=hint) from None
        self._sampler = self._job.context

    def values(self, point: NamedPoint | None) -> tuple[Number, ...]:
        """The values of the parameters, in the model's order."""
        given = point or {}
        for name in given:
            if name not in self.model.parameters:
                raise unknown_name("parameter", name, self.model.parameters)
        if missing := [name for name in self.model.parameters if name not in given]:
            raise InputError(
                f"the parameter '{missing[0]}' has no value", hint=f"give it one, as in --at {missing[0]}=1"
            )
        return tuple(given[name] for name in self.model.parameters)

    def extent(self, point: NamedPoint | None) -> Extent | None:
        """What the model tells of a run's value at this point. None if that is true or false."""
        if self._sampler.monitor.extent is None or isinstance(self.query, Probability):
            return None
        return run_extent(self.model, self.query, self.values(point))

    def source(
        self, point: NamedPoint | None, seed: int, task: int = 0, limits: Limits = NO_LIMITS, scheduler: int = 0
    ) -> SampleSource:
        """The runs at one point, for the procedures in `smc.statistics`."""
        values, key = self.values(point), stream_key(seed, task)
        self._sampler.set_point(values, scheduler)

        def draw(start: int, count: int) -> Tally:
            if self.interrupted:  # Ctrl-C comes only once, so it must also stop whatever would sample next.
                return Tally()
            # The batches depend on the request alone, so sums are rounded alike for any number of workers.
            size, stop = max(_LEAST_BATCH, -(-count // _MOST_BATCHES)), start + count
            batches = [
                _Batch(values, scheduler, key, first, min(size, stop - first), limits)
                for first in range(start, stop, size)
            ]
            total = Tally()
            results = (
                self._job.map(_tally, batches) if len(batches) > 1 else (_tally(self._sampler, b) for b in batches)
            )
            try:
                for batch, tally in zip(batches, results, strict=True):
                    total = total.plus(tally)
                    if tally.runs < batch.size:
                        break
            except (KeyboardInterrupt, LimitReached):
                if not self.keeps_partial:
                    raise
                self.interrupted = True
            return total

        return draw

    def estimate(
        self,
        point: NamedPoint | None = None,
        accuracy: Accuracy = _DEFAULT,
        seed: int = 0,
        task: int = 0,
        limits: Limits = NO_LIMITS,
        progress: Progress = no_progress,
        scheduler: int = 0,
    ) -> Estimate:
        """The probability or the expected value, whatever the query's threshold."""
        source = self.source(point, seed, task, limits, scheduler)
        return estimate_value(source, accuracy, self.extent(point), progress)

    def test(
        self,
        point: NamedPoint | None = None,
        accuracy: Accuracy = _DEFAULT,
        seed: int = 0,
        task: int = 0,
        limits: Limits = NO_LIMITS,
        progress: Progress = no_progress,
        scheduler: int = 0,
        threshold: Threshold | None = None,
    ) -> Decision:
        """Whether the query's threshold, or the one given, is met."""
        threshold = threshold or self.query.threshold
        if threshold is None:
            raise InputError("a test needs a threshold, as in P>=0.9 [ ... ]")
        source = self.source(point, seed, task, limits, scheduler)
        return decide_value(source, threshold, accuracy, self.extent(point), progress)

    def replay(
        self,
        point: NamedPoint | None,
        seed: int,
        task: int = 0,
        number: int = 0,
        limits: Limits = NO_LIMITS,
        scheduler: int = 0,
    ) -> Run:
        self._sampler.set_point(self.values(point), scheduler)
        return self._sampler.trace(stream_key(seed, task), number, seed, task, limits)

    def find_run(
        self,
        kind: RunKind,
        point: NamedPoint | None,
        seed: int,
        task: int = 0,
        among: int = 100_000,
        limits: Limits = NO_LIMITS,
        scheduler: int = 0,
    ) -> Run | None:
        """The first run of this kind, if there is one among the first runs."""
        if kind in ("satisfying", "violating") and self._sampler.monitor.extent is not None:
            raise InputError(f"a run has a number for its value here, so none is '{kind}'")
        source, count = self.source(point, seed, task, limits, scheduler), RUN_KINDS[kind]
        start, size = 0, 1
        while not count(tally := source(start, size)):
            limits.check()
            start, size = start + size, min(2 * size, among - start - size)
            if not size or self.interrupted or tally.runs == tally.undecided >= 16:
                return None
        while size > 1:
            half = size // 2
            start, size = (start, half) if count(source(start, half)) else (start + half, size - half)
        return self.replay(point, seed, task, start, limits, scheduler)
