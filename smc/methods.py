"""Chooses how one `P`, `R` or QuaTEx query is answered: by runs, or from the model where runs cannot show it."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from pta.errors import InputError
from pta.model.expressions import Expression
from pta.model.properties import Peak, Probability, Reward, Threshold
from pta.runtime.console import Progress
from pta.runtime.limits import LimitReached, Limits
from smc.dynamics.python import PythonModel
from smc.monitors.nested import has_nested
from smc.schedulers import UNIFORM, one_sided
from smc.simulation import NamedPoint, Simulation
from smc.solving.engines import BY_DISCRETE_STATES, chain_solver, value_on_every_run
from smc.statistics import means
from smc.statistics.samples import DEFAULT_EPSILON, Accuracy, Conclusion, Decision, Estimate, Extent, Tally
from smc.statistics.thresholds import mean_delta, verdict_of

if TYPE_CHECKING:
    from smc.solving.chains import ChainSolver

ONLY_FOR_P = "a relative accuracy and the methods for rare events are for 'P', and in an mdp for the uniform scheduler"
_PILOT_RUNS = 32
_FINE, _FINEST = 2e-5, 1e-7  # Plain runs are slow to resolve the first, and may take an hour for the second.
_LEAST_PART, _UNASKED_EFFORT = 0.1, 0.2  # In a longer sweep, rare events are sought only on request.
_WIDE_RANGE = 2e4  # times the precision: ruling out a rare value at its end takes some 200,000 runs


def is_at_an_end(query: Expression) -> bool:
    """Whether it compares a probability with 0 or 1."""
    return isinstance(query, Probability) and query.threshold is not None and query.threshold.value in (0, 1)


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
        is_plain = isinstance(query, Probability) and not query.optimum and self.scheduler in (None, UNIFORM)
        if isinstance(query, Probability) and is_plain and not is_at_an_end(query):
            return self._near_an_end(query) or self._sample()
        if self.accuracy.seeks_rare:
            if not is_plain:
                raise InputError(ONLY_FOR_P)
            return replace(self, accuracy=replace(self.accuracy, method=None, relative=None)).answer()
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
        if not optimum:
            return found
        note = f"sampling bounds P{optimum} from one side only; scheduler {scheduler} gave this bound"
        return replace(one_sided(found, optimum == "max", query.threshold), notes=(note,))

    def _solver(self, scheduler: int | None) -> "ChainSolver | None":
        return None if scheduler else chain_solver(self.simulation.model, self.limits, self.progress)

    # Probabilities of 0 and 1

    def _at_an_end(self, query: Probability, threshold: Threshold, sampled: Decision) -> Decision:
        model = self.simulation.model
        if not sampled.complete:
            return sampled
        try:
            if not self.accuracy.insists and (proof := self._by_graph(query) or self._on_every_run(query, threshold)):
                return proof
        except (LimitReached, KeyboardInterrupt):
            return replace(sampled, complete=False)
        if isinstance(model, PythonModel):
            advice = "a Python model allows none, so ask about a threshold such as 0.9999 or 0.0001"
        elif self.accuracy.insists:
            advice = "without --samples and --method, one is sought"
        elif model.kind == "timed":
            quantifier, runs = ("A", "every") if threshold.value else ("E", "any")
            advice = f"check MODEL --at POINT --property '{quantifier} [ ... ]' tells whether {runs} run satisfies it"
        else:
            advice = "none was found, as the chain is too large, or the answer depends on more than its graph shows"
        return replace(
            sampled,
            notes=(
                *sampled.notes,
                f"only a proof shows that a probability is {threshold.value}; {advice}",
            ),
        )

    def _by_graph(self, query: Probability) -> Decision | None:
        """Under a scheduler with a number, only what all schedulers have in common is proved."""
        is_uniform = query.optimum is None and not self.scheduler
        solver = chain_solver(self.simulation.model, self.limits, self.progress, has_choices=not is_uniform)
        if solver is None or (not is_uniform and has_nested(query)):
            return None
        asked = [query] if is_uniform else [replace(query, optimum="min"), replace(query, optimum="max")]
        found = [each for one in asked for each in list(solver.answers(one))[-1:] if isinstance(each, Decision)]
        verdicts = {each.verdict for each in found}
        return found[0] if len(found) == len(asked) and verdicts in ({True}, {False}) else None

    def _on_every_run(self, query: Probability, threshold: Threshold) -> Decision | None:
        if (value := value_on_every_run(self.simulation.model, query.path)) is not None:
            return Decision(verdict_of((float(value),) * 2, threshold), BY_DISCRETE_STATES, Tally())
        from smc.rare.events import RareEvents

        effort = self.accuracy.effort * _UNASKED_EFFORT
        return None if query.optimum else RareEvents(self.simulation).prove(self.point, effort, self.limits)

    # Probabilities near 0 and 1

    def _near_an_end(self, query: Probability) -> Conclusion | None:
        """None where plain runs will do, or are asked for."""
        accuracy, threshold = self.accuracy, query.threshold
        finest = float(min(threshold.value, 1 - threshold.value)) if threshold else accuracy.epsilon
        if not accuracy.seeks_rare and (accuracy.insists or (finest or 0) >= _FINE):
            return None
        from smc.rare.events import RareEvents, is_lopsided

        events, setting = RareEvents(self.simulation), (self.seed, self.number, self.limits)
        seek = events.test if threshold else events.estimate
        if accuracy.seeks_rare or (finest is not None and finest < _FINEST):
            return seek(self.point, accuracy, *setting, self.progress)
        if finest is None:  # Nobody asked, so this must stay cheap.
            is_worth_a_look = accuracy.part >= _LEAST_PART and events.is_simple
            if not (is_worth_a_look and is_lopsided(events.pilot(self.point, *setting))):
                return None
            accuracy = replace(accuracy, effort=accuracy.effort * _UNASKED_EFFORT * min(2 * accuracy.part, 1))
        # Plain runs can still get there, so they follow if the other methods fall short.
        found = seek(self.point, accuracy.share(0.5), *setting, self.progress)
        if isinstance(found, Decision):
            falls_short = found.verdict is None and bool(found.notes or found.tally.runs)
        else:
            falls_short = found.interval[1] - found.interval[0] > (2 * finest if finest else DEFAULT_EPSILON)
        return replace(self, accuracy=accuracy.share(0.5))._sample() if falls_short and found.complete else found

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
        if (
            self.accuracy.insists
            or isinstance(query, Probability | Peak)
            or not (solver := self._solver(self.scheduler))
        ):
            return None
        found = next(reversed(list(solver.answers(query, seeks_fraction=True))), None)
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
