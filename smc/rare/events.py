"""Estimates and tests of a probability near 0 or 1, at any number of points."""

from dataclasses import replace
from typing import Literal

from pta.errors import InputError
from pta.model.properties import Threshold
from pta.native.random import stream_key
from pta.runtime.console import Progress, no_progress
from pta.runtime.limits import NO_LIMITS, LimitReached, Limits
from smc.rare.boxes import DrawPartition
from smc.rare.narrowing import FEW_EVENTS, PILOT_RUNS, SYMBOLIC_CALL, WORK, Narrowing, RareTools, by_boxes
from smc.simulation import NamedPoint
from smc.statistics.estimation import looks
from smc.statistics.samples import DEFAULT_RELATIVE, Accuracy, Decision, Estimate, Tally
from smc.statistics.thresholds import indifference, verdict_of

_DEFAULT = Accuracy()
_TIE = 1e-4  # A value that is shown to be this near to a threshold, relatively, is not told from it.
_MIRRORED: dict[str, Literal["<", "<=", ">=", ">"]] = {"<": ">", "<=": ">=", ">=": "<=", ">": "<"}


class RareEvents(RareTools):
    """For the `P` query of a simulation, compiled once for all points. An `mdp` runs under the uniform scheduler.

    The arguments are those of `Simulation.estimate` and `Simulation.test`. `Accuracy.effort` limits the work, and the
    same seed always gives the same answer. Intervals and verdicts hold at the stated confidence even where the accuracy
    that was asked for is not reached, which their `notes` then say.
    """

    def pilot(self, point: NamedPoint | None, seed: int, task: int = 0, limits: Limits = NO_LIMITS) -> Tally:
        """A few runs that no answer uses, so that choosing a method by them adds no chance of error."""
        for tally, _ in looks(self.simulation.source(point, seed, stream_key(task, "pilot"), limits), 4, PILOT_RUNS):
            if not is_lopsided(tally):
                break
        if self.simulation.interrupted:  # There is no partial answer to keep, and no other method may start.
            raise LimitReached("an interruption")
        return tally

    def estimate(
        self,
        point: NamedPoint | None = None,
        accuracy: Accuracy = _DEFAULT,
        seed: int = 0,
        task: int = 0,
        limits: Limits = NO_LIMITS,
        progress: Progress = no_progress,
    ) -> Estimate:
        """To `epsilon`, or else to a `relative` share of the distance to 0 or 1, whichever is nearer."""
        pilot = self.pilot(point, seed, task, limits)
        relative = accuracy.relative or (0.0 if accuracy.epsilon else DEFAULT_RELATIVE)

        def is_enough(low: float, high: float, _sampled: bool) -> bool:
            return high - low <= 2 * max(accuracy.epsilon or 0.0, relative * min(low, 1 - high))

        rare = 2 * pilot.successes <= pilot.decided
        search = Narrowing(self, rare, is_enough, point, accuracy, seed, task, limits, progress)
        return search.run(plain_first=0 < pilot.successes < pilot.decided)

    def test(
        self,
        point: NamedPoint | None = None,
        accuracy: Accuracy = _DEFAULT,
        seed: int = 0,
        task: int = 0,
        limits: Limits = NO_LIMITS,
        progress: Progress = no_progress,
        threshold: Threshold | None = None,
    ) -> Decision:
        """There is no indifference region. Within `delta` of the threshold, there may be no verdict."""
        if (threshold := threshold or self.query.threshold) is None:
            raise InputError("a test needs a threshold, as in P>=0.9 [ ... ]")
        rare = 2 * threshold.value <= 1
        near = threshold if rare else Threshold(_MIRRORED[threshold.relation], 1 - threshold.value)
        delta = indifference(float(near.value), accuracy.delta) if near.value else 0.0

        def is_enough(low: float, high: float, sampled: bool) -> bool:
            finest = delta / 2 if sampled else _TIE * float(near.value)
            return verdict_of((low, high), near) is not None or high - low <= finest

        pilot, accuracy = self.pilot(point, seed, task, limits), replace(accuracy, alpha=accuracy.least_error)
        search = Narrowing(self, rare, is_enough, point, accuracy, seed, task, limits, progress)
        found = search.run(plain_first=bool(pilot.successes if rare else pilot.decided - pilot.successes))
        if (verdict := verdict_of((search.low, search.high), near)) is not None:
            return Decision(verdict, found.method, found.tally)
        return Decision(None, found.method, found.tally, found.complete, None, found.interval, found.notes)

    def prove(self, point: NamedPoint | None, effort: float = 1.0, limits: Limits = NO_LIMITS) -> Decision | None:
        """A threshold of 0 or 1 on a timed model: by one box of draws that shows the event, or by clearing all."""
        threshold = self.query.threshold
        if not (threshold and self.is_simple and self.simulation.model.kind == "timed"):
            return None
        partition = DrawPartition(self.symbolic_runs(), self.simulation.values(point), not threshold.value)
        for _ in range(16):
            partition.refine(effort * WORK / SYMBOLIC_CALL / 32, limits)
            low, high = partition.bounds()
            if low > 0 or high == 0:
                value = 0.5 if low else float(threshold.value)
                return Decision(verdict_of((value, value), threshold), by_boxes(partition), Tally())
        return None


def is_lopsided(tally: Tally) -> bool:
    """Whether one of the two outcomes was seen too seldom to say much about it."""
    return not tally.undecided and min(tally.successes, tally.runs - tally.successes) < FEW_EVENTS
