"""Chooses how one `P`, `R` or QuaTEx query is answered: by runs, or from the model where runs cannot show it."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from pta.model import Model
from pta.model.expressions import Expression
from pta.model.properties import Probability, Reward, Threshold
from pta.runtime.console import Progress
from pta.runtime.limits import LimitReached, Limits
from smc.dynamics.python import PythonModel
from smc.monitors.foresight import Foresight, Moment
from smc.monitors.formula import is_bounded
from smc.monitors.nested import has_nested
from smc.monitors.traps import MOST_STATES
from smc.monitors.until import as_simple_until
from smc.schedulers import UNIFORM, one_sided
from smc.simulation import NamedPoint, Simulation
from smc.statistics import means
from smc.statistics.samples import Accuracy, Decision, Estimate, Extent, Tally
from smc.statistics.thresholds import mean_delta, verdict_of

if TYPE_CHECKING:
    from smc.solving.chains import ChainSolver

Conclusion = Estimate | Decision
_PILOT_RUNS = 32
_WIDE_RANGE = 2e4  # times the precision: ruling out a rare value at its end takes some 200,000 runs


def is_at_an_end(query: Expression) -> bool:
    """Whether it compares a probability with 0 or 1."""
    return isinstance(query, Probability) and query.threshold is not None and query.threshold.value in (0, 1)


def chain_solver(model: Model, scheduler: int | None, limits: Limits, progress: Progress) -> "ChainSolver | None":
    """None unless the model, under this scheduler, is a chain whose states can be listed."""
    if isinstance(model, PythonModel) or model.kind == "timed" or model.parameters or scheduler not in (None, UNIFORM):
        return None
    from smc.solving.chains import ChainSolver

    return ChainSolver(model, limits, progress)


@dataclass(frozen=True)
class Inquiry:
    """One query at one point. `number` selects its random streams."""

    simulation: Simulation
    point: NamedPoint
    accuracy: Accuracy
    seed: int
    number: int
    scheduler: int | None
    limits: Limits
    progress: Progress

    def answer(self) -> Conclusion:
        query, extent = self.simulation.query, self.simulation.extent(self.point)
        if extent is not None:
            return self._mean(extent)
        sampled = self._sample()
        if query.threshold and is_at_an_end(query) and isinstance(sampled, Decision) and sampled.verdict is None:
            assert isinstance(query, Probability)
            return self._at_an_end(query, query.threshold, sampled)
        return sampled

    def _sample(self) -> Conclusion:
        query = self.simulation.query
        find = self.simulation.estimate if query.threshold is None else self.simulation.test
        scheduler = self.scheduler or UNIFORM
        found = find(self.point, self.accuracy, self.seed, self.number, self.limits, self.progress, scheduler)
        optimum = query.optimum if isinstance(query, Probability) else None
        return one_sided(found, optimum == "max", query.threshold) if optimum else found

    def _solver(self, scheduler: int | None) -> "ChainSolver | None":
        return chain_solver(self.simulation.model, scheduler, self.limits, self.progress)

    # Probabilities of 0 and 1

    def _at_an_end(self, query: Probability, threshold: Threshold, sampled: Decision) -> Decision:
        model = self.simulation.model
        if not sampled.complete:
            return sampled
        try:
            if not self.accuracy.insists and (proof := self._by_graph(query) or self._by_foresight(query, threshold)):
                return proof
        except (LimitReached, KeyboardInterrupt):
            return replace(sampled, complete=False)
        if isinstance(model, PythonModel):
            advice = "a Python model allows none, so ask about a threshold such as 0.9999 or 0.0001"
        elif self.accuracy.insists:
            advice = "without --samples and --method, one is sought"
        elif model.kind == "timed":
            quantifier, runs = ("A", "every") if threshold.value else ("E", "any")
            advice = (
                f"imitate MODEL --pi0 POINT --property '{quantifier} [ ... ]' tells whether {runs} run satisfies it"
            )
        else:
            advice = "none was found, as the chain is too large, or the answer depends on more than its graph shows"
        return replace(sampled, notes=(f"only a proof shows that a probability is {threshold.value}; {advice}",))

    def _by_graph(self, query: Probability) -> Decision | None:
        assert query.threshold is not None
        every_scheduler = query.optimum is not None or self.scheduler not in (None, UNIFORM)
        solver = self._solver(UNIFORM)
        if solver is None or (every_scheduler and has_nested(query)):
            return None
        for found in solver.probabilities(query):
            assert isinstance(found, Decision)
            if found.verdict is not None:
                return found if not every_scheduler or _carries_over(query, found.verdict) else None
        return None

    def _by_foresight(self, query: Probability, threshold: Threshold) -> Decision | None:
        """The goal may be out of reach even in a slice of the model, with clocks that allow everything."""
        model, until = self.simulation.model, as_simple_until(query.path)
        if until is None or isinstance(model, PythonModel):
            return None
        start = Moment([each.initial for each in model.automata], [each.initial for each in model.variables], None)
        if not Foresight(model, [until.right], MOST_STATES).look(start, MOST_STATES)[0]:
            return None
        return Decision(verdict_of((float(until.negated),) * 2, threshold), "analysis of the discrete states", Tally())

    # Means

    def _mean(self, extent: Extent) -> Conclusion:
        query, is_tried = self.simulation.query, False
        sampled: Conclusion | None = None
        try:
            if (is_tried := self._is_wide(extent)) and (solved := self._solve_mean(extent)):
                return solved
            sampled = self._sample()
            if not sampled.complete or self._is_enough(sampled, extent):
                return sampled
            if not is_tried and (solved := self._solve_mean(extent)):
                return solved
        except (LimitReached, KeyboardInterrupt):
            stopped = "stopped before the chain was solved", Tally()
            nothing = Decision(None, *stopped) if query.threshold else Estimate(None, extent.bounds, *stopped)
            return replace(sampled or nothing, complete=False)
        return replace(sampled, notes=self._why_wide(sampled, extent))

    def _precision(self, tally: Tally, extent: Extent) -> float:
        if threshold := self.simulation.query.threshold:
            gap = abs(tally.mean - float(threshold.value)) if tally.decided else 0.0
            return max(gap, mean_delta(threshold, self.accuracy, extent))
        return self.accuracy.epsilon or means.default_precision(tally, extent)

    def _is_wide(self, extent: Extent) -> bool:
        """Whether runs would take long to narrow the interval, or for ever."""
        width = extent.bounds[1] - extent.bounds[0]
        if math.isinf(width):
            return True
        pilot = self.simulation.source(self.point, self.seed, self.number, self.limits, self.scheduler or UNIFORM)
        return width > _WIDE_RANGE * self._precision(pilot(0, _PILOT_RUNS), extent)

    def _is_enough(self, found: Conclusion, extent: Extent) -> bool:
        if isinstance(found, Decision):
            return found.verdict is not None
        low, high = found.interval
        tally = found.tally if found.tally.runs else Tally.of_values([low])
        return low == high or high - low <= 2 * self._precision(tally, extent)

    def _solve_mean(self, extent: Extent) -> Conclusion | None:
        query = self.simulation.query
        if self.accuracy.insists or isinstance(query, Probability) or not (solver := self._solver(self.scheduler)):
            return None
        found = solver.mean(query)
        if isinstance(found, Decision) and found.bounds:  # A tie with the threshold is as close as runs would come.
            return found if found.verdict is not None or math.isclose(*found.bounds, rel_tol=1e-6) else None
        return found if found and self._is_enough(found, extent) else None

    def _why_wide(self, sampled: Conclusion, extent: Extent) -> tuple[str, ...]:
        tally, query = sampled.tally, self.simulation.query
        if not tally.decided:
            return ()
        notes = []
        for side, bound in zip(("below", "above"), extent.bounds, strict=True):
            if math.isinf(bound):
                notes.append(f"nothing in the model bounds a run's value from {side}, so no runs bound its mean there")
            elif abs(bound - tally.mean) * means.FINEST_SHARE > self._precision(tally, extent):
                notes.append(f"the model lets a run's value reach {bound:.6g}, and runs cannot rule out a rare one")
        if notes and not isinstance(query, Reward):
            notes.append("a result that is clipped, as in min(max(total, 0), 1000), has both bounds")
        elif notes and self.accuracy.insists and self.simulation.model.kind != "timed":
            notes.append("without --samples and --method, a chain that is small enough is solved")
        return tuple(notes)


def _carries_over(query: Probability, verdict: bool) -> bool:
    """Whether what the graph shows under the uniform scheduler answers for the optimum, or for another scheduler."""
    assert query.threshold is not None
    is_high = verdict == (">" in query.threshold.relation)
    if query.optimum and is_high == (query.optimum == "max"):
        return True
    # Whatever a scheduler can do in finitely many steps, the uniform one may do too.
    until = as_simple_until(query.path)
    return is_high == (query.threshold.value == 1) and (
        is_bounded(query.path) or (until is not None and until.negated == is_high)
    )
