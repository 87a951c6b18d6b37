"""Making a simulated run exact, so that it can be replayed: the same steps, at nearly the same times."""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from operator import mul

from pta.linear import Number, Point
from pta.model.evaluation import Environment, compile_expression
from pta.model.expressions import Expression, Operation
from pta.model.properties import Temporal
from pta.model.semantics import Network, State, Step
from smc import runs as simulated
from synthesis.runs import TimedRun, timed_run
from synthesis.runs.timing import TimeWindow

MOST_STEPS = 2000
_DIGITS = (7, 11)  # of a time; more are tried if the model needs them


def _misfit(step: Step, point: Point, before: simulated.RunStep, after: simulated.RunStep) -> float:
    """How badly the simulator's clocks agree with the step's guard and resets."""
    source, names = step.move.source, step.move.source.network.model.clocks
    delay = after.time - before.time
    clocks = [float(before.state[name]) + rate * delay for name, rate in zip(names, source.rates, strict=True)]
    values = [*map(float, point), *clocks, 1.0]
    sides = [side for part in step.move.guard for side in part.inequalities()]
    rooms = [sum(map(mul, (*side.coefficients, side.constant), values)) for side in sides]
    for clock, form in step.resets:
        clocks[clock] = sum(map(mul, form, values))
    drift = sum(abs(value - float(after.state[name])) for name, value in zip(names, clocks, strict=True))
    touching = sum(side.relation == ">" and room < 1e-9 for side, room in zip(sides, rooms, strict=True))
    return float(drift + sum(max(0.0, -room) for room in rooms) + 1e-6 * touching)


def _is_shown(state: State, shown: simulated.RunStep) -> bool:
    variables = zip(state.network.model.variables, state.values, strict=True)
    return all(shown.state.get(f"loc[{name}]", here) == here for name, here in state.location_names().items()) and all(
        math.isclose(value, float(shown.state[variable.name]), abs_tol=1e-12) for variable, value in variables
    )


def _trace(network: Network, run: simulated.Run, point: Point) -> list[Step] | None:
    state, trace = network.initial, []
    for before, after in pairwise(run.steps):
        moves = (move for move in state.moves if move.action == after.action and move.targets())
        steps = [step for move in moves for step in move.steps if _is_shown(step.target, after)]
        if not steps:
            return None
        trace.append(min(steps, key=lambda step: _misfit(step, point, before, after)) if steps[1:] else steps[0])
        state = trace[-1].target
    return trace


def _deadline(path: Expression, point: Point) -> Number | None:
    bounds = [node.bound for node in path.walk() if isinstance(node, Temporal) and node.bound and not node.bound.steps]
    if len(bounds) != 1 or bounds[0].high is None:
        return None
    deadline: Number = compile_expression(bounds[0].high)(Environment(parameters=point))
    return deadline


def exact_run(network: Network, run: simulated.Run, point: Point, path: Expression) -> TimedRun | None:
    """None if it is too long to show. If time alone decided `path`, the run goes on past the deadline."""
    trace = None if run.omitted or len(run.steps) > MOST_STEPS else _trace(network, run, point)
    if trace is None:
        return None
    deadline = _deadline(path, point)
    horizon = max(run.end_time, float(deadline or 0)) or 1.0
    for digits in _DIGITS:
        grain = Fraction(10) ** (math.floor(math.log10(horizon)) + 1 - digits)

        def near(time: float, grain: Fraction = grain) -> TimeWindow:
            """The earliest time in it is taken. That is the simulated one, if that is a round number."""
            low = math.floor(Fraction(time) / grain + Fraction(1, 100)) * grain
            return low, low + 2 * grain

        windows = [near(step.time) for step in run.steps[1:]]
        ends: Sequence[TimeWindow] = [near(run.end_time), near(run.steps[-1].time)]
        if deadline is not None and run.ending != "timelock" and _awaits_deadline(path, run):
            ends = [(deadline + grain, deadline + grain), (deadline, deadline), *ends]
        for end in ends:
            if found := timed_run(network, trace, point, windows=[*windows, end]):
                return found
    return None


def _awaits_deadline(path: Expression, run: simulated.Run) -> bool:
    """Whether the outcome is that something never happened in time."""
    wanted = bool(run.value)
    while isinstance(path, Operation) and path.operator == "not":
        path, wanted = path.operands[0], not wanted
    return isinstance(path, Temporal) and wanted == (path.operator == "G")
