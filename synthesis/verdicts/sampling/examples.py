"""Making a simulated run exact, so that it can be replayed: the same steps, at nearly the same times."""

import math
from collections.abc import Sequence
from fractions import Fraction

from pta.linear import Number, Point
from pta.model.evaluation import Environment, compile_expression
from pta.model.expressions import Expression, Operation
from pta.model.properties import Temporal
from pta.model.semantics import Network, Step
from smc import runs as simulated
from synthesis.runs import TimedRun, find_step, timed_run
from synthesis.runs.timing import TimeWindow

MOST_STEPS = 2000
_DIGITS = (7, 11)  # of a time; more are tried if the model needs them


def _trace(network: Network, run: simulated.Run) -> list[Step] | None:
    state, trace = network.initial, []
    for recorded in run.steps[1:]:
        if (step := find_step(state, recorded.edges)) is None:
            return None
        trace.append(step)
        state = step.target
    return trace


def _deadline(path: Expression, point: Point) -> Number | None:
    bounds = [node.bound for node in path.walk() if isinstance(node, Temporal) and node.bound and not node.bound.steps]
    if len(bounds) != 1 or bounds[0].high is None:
        return None
    deadline: Number = compile_expression(bounds[0].high)(Environment(parameters=point))
    return deadline


def exact_run(network: Network, run: simulated.Run, point: Point, path: Expression) -> TimedRun | None:
    """The simulated run with exact times, or None if it is too long to show. If time alone decided `path`, the run goes
    on past the deadline."""
    trace = None if run.omitted or len(run.steps) > MOST_STEPS else _trace(network, run)
    if trace is None:
        return None
    deadline = _deadline(path, point)
    horizon = max(run.end_time, float(deadline or 0)) or 1.0
    for digits in _DIGITS:
        grain = Fraction(10) ** (math.floor(math.log10(horizon)) + 1 - digits)

        def near(time: float, grain: Fraction = grain) -> TimeWindow:
            """A narrow window around a simulated time. The exact run takes the earliest time in it, which is the
            simulated time if that is a round number."""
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
