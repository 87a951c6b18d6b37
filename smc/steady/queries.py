"""Answers `S` and `R [ S ]`: by perfect sampling where envelopes meet, and by solving the chain where they do not.

Plain simulation, with a burn-in or by regeneration, is never used. No run can tell a chain that has settled from one
that leaks slowly into a trap, so either would sometimes be wrong without a sign.
"""

import math
from contextlib import suppress
from dataclasses import replace

from pta.errors import InputError
from pta.model import Model
from pta.model.expressions import ActionTaken, Expression
from pta.model.properties import Formula, Reward, Steady
from pta.runtime.console import Progress, no_progress
from pta.runtime.limits import NO_LIMITS, LimitReached, Limits
from pta.runtime.workers import Workers
from smc.dynamics.commands import combinations, groups_of
from smc.statistics.estimation import estimate_value
from smc.statistics.samples import DEFAULT_EPSILON, Accuracy, Decision, Estimate, Extent, Tally
from smc.statistics.thresholds import decide_value, indifference, verdict_of
from smc.steady.cases import value_range
from smc.steady.events import all_states
from smc.steady.intervals import NoEnvelope
from smc.steady.rates import averaged_value
from smc.steady.sampling import PerfectSamples, Pilot, Stalled, prepare, run_pilot

MOST_STATES = 1 << 21
_FEW_STATES = 1 << 17
_FEW_DTMC_CHOICES = 16  # each event of a dtmc counts all of them, so with more, a small chain is solved sooner
# Each round allows a pilot sample so many steps, and then a numerical solution so many states.
_ROUNDS = ((1 << 22, _FEW_STATES), (1 << 25, MOST_STATES), (1 << 27, 0))
_FIRST_ROOM = 1 << 13
_LONG_JOB_STEPS = 10**9  # some ten seconds
_STEPS_PER_STATE = 2500  # solving costs less than this many steps of sampling for each state


def answer_steady(
    model: Model,
    query: Steady | Reward,
    accuracy: Accuracy,
    key: int,
    workers: Workers,
    limits: Limits = NO_LIMITS,
    progress: Progress = no_progress,
) -> Estimate | Decision:
    """The long-run value from the initial state. `key` selects the random numbers."""
    _check_supported(model, query)
    question = _Question(model, query, accuracy, key, workers, limits, progress)
    try:
        return question.answer()
    except LimitReached:
        if query.threshold:
            return Decision(None, "stopped before a method was found", Tally(), complete=False)
        return Estimate(None, question.extent.bounds, "stopped before a method was found", Tally(), complete=False)


def _check_supported(model: Model, query: Steady | Reward) -> None:
    if model.kind not in ("dtmc", "ctmc") or {len(automaton.locations) for automaton in model.automata} != {1}:
        raise InputError("steady-state queries are supported only on a dtmc or a ctmc in the PRISM language")
    if model.parameters:
        raise InputError(f"a steady-state query needs a value for '{model.parameters[0]}'", hint="use --const")
    if isinstance(query, Steady) and any(isinstance(part, Formula | ActionTaken) for part in query.condition.walk()):
        raise InputError("inside 'S', only a condition on variables is supported: no 'P', 'S', 'R' or 'taken'")


class _Question:
    def __init__(
        self,
        model: Model,
        query: Steady | Reward,
        accuracy: Accuracy,
        key: int,
        workers: Workers,
        limits: Limits,
        progress: Progress,
    ) -> None:
        self.model, self.query, self.accuracy = model, query, accuracy
        self.key, self.limits, self.progress = key, limits, progress
        self.value = averaged_value(model, query)
        self.job = workers.job(prepare, model, self.value)
        self.extent = Extent((0.0, 1.0)) if isinstance(query, Steady) else Extent()
        self._room: float = _FIRST_ROOM  # the next to try
        self._unsolved = f"it has more than {MOST_STATES} states, or too many transitions, to be solved"

    def _range(self, value: Expression) -> tuple[float, float]:
        least, most = value_range([all_states(self.model)], value)
        return float(least), float(most)

    def answer(self) -> Estimate | Decision:
        intricate = self.model.kind == "dtmc" and combinations(groups_of(self.model)) > _FEW_DTMC_CHOICES
        if intricate and not self.accuracy.insists and (solution := self._solve(_FEW_STATES)):
            return solution
        try:
            sampler = self.job.context
            if isinstance(self.query, Reward):
                self.extent = Extent(self._range(self.value))
        except NoEnvelope as reason:
            return self._solve(MOST_STATES) or self._refuse(f"it cannot be sampled exactly, as {reason}")
        for steps, states in _ROUNDS:
            self.progress(0.0, "pilot run")
            if pilot := run_pilot(sampler, self.key, steps, self.limits):
                return self._sample_or_solve(pilot)
            if solution := self._solve(states):
                return solution
        return self._refuse(f"its envelopes do not meet within {_ROUNDS[-1][0]} steps")

    def _refuse(self, unsampled: str) -> Estimate:
        raise InputError(
            f"no exact method reaches the steady state of this chain: {unsampled}; and {self._unsolved}",
            hint="try smaller constants, or ask about a finite horizon, as in P=? [ F[1000,1000] ... ]",
        )

    def _sample_or_solve(self, pilot: Pilot) -> Estimate | Decision:
        steps = pilot.steps * self._samples_needed(pilot.tally)
        if (
            not self.accuracy.insists
            and steps > _LONG_JOB_STEPS
            and (solution := self._solve(steps / _STEPS_PER_STATE))
        ):
            return solution
        # Changing method here cannot add to the chance of error: an answer by sampling is given only where the
        # patient sampler, whose bounds hold for every chain, would have given the same.
        with suppress(Stalled):
            sampled = self._sample(pilot, patient=False)
            return (self._falls_short(sampled) and self._solve(MOST_STATES)) or sampled
        return self._solve(MOST_STATES) or self._sample(pilot, patient=True)

    def _falls_short(self, sampled: Estimate | Decision) -> bool:
        """Whether there is no verdict, as for `S>0` if the states are too rare to be sampled, or no narrow interval."""
        if self.accuracy.insists or not (sampled.complete and sampled.tally.runs):
            return False
        if isinstance(sampled, Decision):
            return sampled.verdict is None
        return sampled.interval[1] - sampled.interval[0] > 4 * self._precision(sampled.value or 0.0)

    def _sample(self, pilot: Pilot, patient: bool) -> Estimate | Decision:
        source, threshold = PerfectSamples(self.job, self.key, pilot, patient, self.limits), self.query.threshold
        extent = self.extent if isinstance(self.query, Reward) else None
        result: Estimate | Decision
        if threshold:
            result = decide_value(source, threshold, self.accuracy, extent, self.progress)
        else:
            result = estimate_value(source, self.accuracy, extent, self.progress)
        return replace(result, method=f"perfect sampling, {result.method}")

    def _precision(self, value: float) -> float:
        """How closely the answer must be known, if it is about `value`."""
        accuracy, threshold, is_share = self.accuracy, self.query.threshold, isinstance(self.query, Steady)
        if threshold:
            limit = float(threshold.value)
            delta = (
                indifference(limit, accuracy.delta)
                if is_share
                else accuracy.delta or DEFAULT_EPSILON * (abs(limit) or 1)
            )
            return max(delta, abs(value - limit))
        return accuracy.epsilon or DEFAULT_EPSILON * (1.0 if is_share else abs(value) or DEFAULT_EPSILON)

    def _samples_needed(self, pilot: Tally) -> float:
        """Roughly, by Bernstein's inequality."""
        precision, width = self._precision(pilot.mean), self.extent.bounds[1] - self.extent.bounds[0]
        return 2 * math.log(100 / self.accuracy.alpha) * (pilot.spread / pilot.runs / precision + width) / precision

    def _solve(self, most_states: float) -> Estimate | Decision | None:
        """None if the chain is too large, or the bounds on the solution are too far apart."""
        if self._room > (most_states := min(most_states, MOST_STATES)):
            return None
        from smc.steady.equations import long_run_mean
        from smc.steady.states import Explorer

        explorer = Explorer(self.model, self.value)
        while not (chain := explorer.explore(int(self._room), self.limits)):
            self._room *= 4
            if self._room > most_states:
                return None
            self.progress(0.0, f"exploring up to {self._room} states")
        self._room = math.inf
        self.progress(0.0, f"solving {len(chain.values)} states")
        low, high = long_run_mean(chain.rates, chain.values, self.limits)
        method, threshold = f"numerical solution of {len(chain.values)} states", self.query.threshold
        verdict = verdict_of((low, high), threshold) if threshold else None
        if verdict is None and high - low > max(2 * self._precision((low + high) / 2), 1e-8 * max(-low, high)):
            self._unsolved = f"solving it bounds the answer only by {low:.6g} and {high:.6g}"
            return None
        if threshold:
            return Decision(verdict, method, Tally())
        return Estimate((low + high) / 2, (low, high), method, Tally())
