"""Answers one property of one model, by the method that suits its kind."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from pta.errors import InputError
from pta.model import Model
from pta.model.expressions import Constant, Expression, Operation
from pta.model.properties import (
    Extremum,
    Peak,
    Probability,
    Property,
    Reward,
    Steady,
    Synthesis,
    Temporal,
    Threshold,
    is_state_formula,
    maximises,
)
from pta.native.expressions import as_double
from pta.native.random import stream_key
from pta.runtime.console import Progress, no_progress
from pta.runtime.limits import LimitReached, Limits
from pta.runtime.workers import Workers
from smc.combining import combined
from smc.dynamics.python import PythonModel
from smc.methods import ONLY_FOR_P, Inquiry, is_at_an_end
from smc.monitors.expectation import Expectation
from smc.monitors.nested import Nesting, has_nested
from smc.monitors.reach import beyond_runs
from smc.results import Answer
from smc.routes import narrowed, nothing_known, solved
from smc.runs import Run
from smc.schedulers import PILOT_STEPS, UNIFORM, best_scheduler
from smc.simulation import RUN_KINDS, NamedPoint, RunKind, Simulation
from smc.solving.engines import chain_solver
from smc.statistics.samples import Accuracy, Conclusion, Decision, Estimate, Tally

_NESTED_SHARE = 0.1  # of the chance of error
_RUNS_SEARCHED = 100_000
_DRAWN_START = "the first state may be drawn, and no runs show that the condition holds in every such state"


class Task(NamedTuple):
    """One answer to find. `number` selects its random streams."""

    model: Model
    query: Property
    point: NamedPoint
    accuracy: Accuracy
    number: int
    progress: Progress


def _is_steady(formula: Expression) -> bool:
    return isinstance(formula, Steady) or (isinstance(formula, Reward) and formula.operator == "S")


def _why_undecided(formula: Expression, outcome: Conclusion) -> list[str]:
    """What is undecided, if anything, and what would help with this kind of query."""
    if count := outcome.tally.undecided - outcome.tally.zeno:
        if _is_steady(formula):
            return [f"{count} samples did not couple, and count both ways; with smaller constants the chain is solved"]
        advice = "see one with --run undecided, bound the property, or raise --max-steps"
        if isinstance(formula, Operation):
            advice = "ask each part alone to see why"
        elif has_nested(formula):
            advice = f"a nested probability may be within --delta of its threshold, or be 0 or 1. If not, {advice}"
        return [f"{count} runs stayed undecided, and count both ways; {advice}"]
    if isinstance(outcome, Decision) and outcome.verdict is None and outcome.complete and not outcome.tally.runs:
        return [] if outcome.notes else ["the value equals the threshold, to the precision of the solution"]
    if isinstance(formula, Steady) and formula.threshold and formula.threshold.value in (0, 1) and outcome.complete:
        unproved = isinstance(outcome, Decision) and outcome.verdict is None
        return [f"only solving the chain shows that a share is {formula.threshold.value}"] * unproved
    return []


@dataclass
class Checker:
    seed: int
    workers: Workers
    limits: Limits
    max_steps: int
    scheduler: int | None
    schedulers: int
    _compiled: tuple[tuple[object, ...], Simulation] | None = None

    def answer(self, task: Task, run: int | RunKind | None = None) -> Answer:
        if task.query.samples and not task.accuracy.insists:
            task = task._replace(accuracy=replace(task.accuracy, samples=task.query.samples))
        formula, accuracy = task.query.formula, task.accuracy
        try:
            if run is not None and (
                not isinstance(formula, Probability | Reward | Expectation | Peak) or _is_steady(formula)
            ):
                raise InputError("a run can be shown for one 'P', 'R' or QuaTEx query, and not for a steady state")
            if self.scheduler is not None and task.model.kind != "mdp":
                raise InputError(f"only an mdp takes a scheduler, and {task.model.source} is not one")
            if run is not None and (part := beyond_runs(formula, False)):
                raise InputError(f"no run can be shown, as {part} is not simulated")
            wants_runs = accuracy.insists or run is not None
            proved, is_final = solved(task.model, formula, self.scheduler, wants_runs, self.limits, task.progress)
            if proved and is_final:
                outcome, scheduler, notes = proved, self.scheduler, list[str]()
            else:
                task, outcome, scheduler, notes = self._from_each_start(task)
                outcome = narrowed(outcome, proved)
            shown = None
            if run is not None and outcome.complete:
                with suppress(LimitReached, KeyboardInterrupt):  # the answer stands without it
                    shown = self._find_run(task, run, outcome, scheduler)
        except InputError as error:
            if error.place or "in the state" in error.message or not task.query.place:
                raise
            raise InputError(error.message, task.query.place, error.hint) from None
        if run is not None and shown is None:
            notes.append(f"the run asked for ({run}) was not found")
        notes += outcome.notes
        notes += _why_undecided(formula, outcome)
        beta = accuracy.beta or accuracy.alpha
        text = " ".join(task.query.text.split())
        details = scheduler, tuple(notes), shown, task.query.name
        return Answer(text, outcome, self.seed, accuracy.alpha, beta, task.number, {}, *details)

    def _from_each_start(self, task: Task) -> tuple[Task, Conclusion, int | None, list[str]]:
        """The task at the initial state that tells most, the outcome for all, that state's scheduler, and remarks."""
        if task.model.initial_states is None:
            return task, *self._solve(task, task.query.formula), []
        from smc.starts import MOST_STARTS, initial_states, over_all, starting_at

        starts = initial_states(task.model, MOST_STARTS)
        accuracy = task.accuracy.share(1 / len(starts))
        models = (starting_at(task.model, start) for start in starts)
        parts = [task._replace(model=model, accuracy=accuracy, progress=no_progress) for model in models]
        found: list[tuple[Conclusion, int | None]] = []
        for part in parts:
            task.progress(len(found) / len(parts), f"initial state {len(found) + 1} of {len(parts)}")
            found.append(self._solve(part, task.query.formula))
            last = found[-1][0]
            if not last.complete or (isinstance(last, Decision) and last.verdict is False):
                break
        is_probability = isinstance(task.query.formula, Probability | Steady)
        outcome, telling, notes = over_all(task.model, starts, [outcome for outcome, _ in found], is_probability)
        return parts[telling], outcome, found[telling][1], notes

    def _simulation(self, task: Task, formula: Expression, max_steps: int) -> Simulation:
        nesting = None
        if has_nested(formula):
            error = task.accuracy.least_error * _NESTED_SHARE
            nesting = Nesting(error, task.accuracy.delta, self.seed)
        recipe = task.model, formula, max_steps, nesting
        if self._compiled is None or self._compiled[0] != recipe:
            self._compiled = recipe, Simulation(task.model, formula, max_steps, self.workers, nesting, True)
        return self._compiled[1]

    def _solve(self, task: Task, formula: Expression) -> tuple[Conclusion, int | None]:
        model = task.model
        if isinstance(formula, Constant) and formula.type != "bool":
            return Estimate(value := as_double(formula.value), (value, value), "", Tally()), self.scheduler
        if isinstance(formula, Steady | Reward) and _is_steady(formula):
            from smc.steady.queries import answer_steady

            if task.accuracy.seeks_rare:
                raise InputError(ONLY_FOR_P)
            key = stream_key(self.seed, task.number)
            return answer_steady(model, formula, task.accuracy, key, self.workers, self.limits, task.progress), None
        if is_state_formula(formula):
            return self._at_first_state(task, formula), self.scheduler
        if isinstance(formula, Operation):
            return self._combine(task, formula), self.scheduler
        if not isinstance(formula, Probability | Reward | Expectation | Peak):
            if isinstance(formula, Synthesis):
                raise InputError(f"simulation cannot answer {formula.algorithm}", hint="give it to synthesize")
            if isinstance(formula, Extremum):
                raise InputError(f"simulation cannot find a '{formula.kind}'", hint="prove it with check --property")
            what = "a path formula alone" if isinstance(formula, Temporal) else "every run, or some run"
            hint = "ask for a probability, as in P>=0.99 [ ... ], or prove it with check --property"
            raise InputError(f"simulation cannot decide a property of {what}", hint=hint)
        if model.kind == "mdp" and self.scheduler is None and isinstance(formula, Probability) and formula.threshold:
            formula = replace(formula, optimum="max" if maximises(formula) else "min")
        optimum = formula.optimum if isinstance(formula, Probability) else None
        scheduler = self._scheduler(task, formula, optimum)
        formula = self._with_nested_proofs(task, formula, scheduler)
        simulation = self._simulation(task, formula, self.max_steps)
        accuracy = task.accuracy.share(1 - _NESTED_SHARE) if has_nested(formula) else task.accuracy
        inquiry = Inquiry(
            simulation, task.point, accuracy, self.seed, task.number, scheduler, self.limits, task.progress
        )
        return inquiry.answer(), scheduler

    def _with_nested_proofs(self, task: Task, formula: Expression, scheduler: int | None) -> Expression:
        """No runs show an inner probability of 0 or 1, so a condition takes its place where the chain gives one."""
        if not any(is_at_an_end(node) for child in formula.children for node in child.walk()):
            return formula
        solver = None if scheduler else chain_solver(task.model, self.limits, task.progress)
        if solver is None:
            return formula
        if isinstance(formula, Probability):
            return replace(formula, path=solver.without_nested(formula.path))
        return solver.without_nested(formula)

    def _at_first_state(self, task: Task, condition: Expression) -> Decision:
        simulation = self._simulation(task, Probability(condition, Threshold(">=", 1)), self.max_steps)
        if isinstance(task.model, PythonModel) and task.model.draws_start:
            tested = simulation.test(task.point, task.accuracy, self.seed, task.number, self.limits)
            return replace(tested, notes=() if tested.verdict is False else (_DRAWN_START,))
        holds = simulation.replay(task.point, self.seed, task.number).value
        return Decision(bool(holds), "the initial state", Tally())

    def _scheduler(self, task: Task, formula: Expression, optimum: str | None) -> int | None:
        if task.model.kind != "mdp":
            if optimum:
                hint = f"ask for P, which is the race, or compute P{optimum}, on its own, with check --property"
                raise InputError(f"simulation cannot find P{optimum} of a timed model", hint=hint)
            return None
        if optimum and has_nested(formula):
            hint = "name one with --scheduler, and ask for P"
            raise InputError(f"a 'P' inside 'P{optimum}' speaks of all schedulers, which is not supported", hint=hint)
        if self.scheduler is not None:
            return self.scheduler
        if not optimum:
            hint = "name one with --scheduler uniform or --scheduler 7, or ask for a bound on Pmin or Pmax"
            raise InputError("in an mdp, the answer depends on the scheduler", hint=hint)
        pilot = self._simulation(task, formula, min(self.max_steps, PILOT_STEPS))
        return best_scheduler(pilot, optimum == "max", self.schedulers, task.point, self.seed, self.limits)

    def _combine(self, task: Task, formula: Operation) -> Conclusion:
        """Negation swaps the two errors, so both get the smaller bound."""
        share = 1 / sum(not isinstance(operand, Constant) for operand in formula.operands)
        accuracy = replace(task.accuracy, alpha=task.accuracy.least_error, beta=None).share(share)
        outcomes = []
        for operand in formula.operands:
            outcomes.append(self._solve(task._replace(accuracy=accuracy), operand)[0])
            if not outcomes[-1].complete:  # A Ctrl-C must not start the next part.
                return replace(nothing_known(formula), tally=outcomes[-1].tally, complete=False)
        return combined(formula, outcomes)

    def _find_run(self, task: Task, run: int | RunKind, outcome: Conclusion, scheduler: int | None) -> Run | None:
        formula = self._with_nested_proofs(task, task.query.formula, scheduler)
        simulation, chosen = self._simulation(task, formula, self.max_steps), scheduler or UNIFORM
        if isinstance(run, int):
            return simulation.replay(task.point, self.seed, task.number, run, self.limits, chosen)
        if run not in RUN_KINDS:
            raise InputError(f"a run is a number or one of {', '.join(RUN_KINDS)}, and not '{run}'")
        among = max(outcome.tally.runs, _RUNS_SEARCHED)
        return simulation.find_run(run, task.point, self.seed, task.number, among, self.limits, chosen)
