"""Bounds a probability near 0 or 1, by one method after another until the bounds are near enough or the work is spent.

Each method that samples has its own share of alpha, and bounds that hold at all sample sizes. So all the bounds hold
together, whichever methods ran and however long, and the answer is their intersection.
"""

import functools
import math
import random
from collections.abc import Callable
from contextlib import suppress

from pta.errors import InputError
from pta.model.operations import operation
from pta.model.properties import Probability
from pta.native.random import stream_key
from pta.runtime.console import Progress, no_progress
from pta.runtime.limits import LimitReached, Limits
from smc.dynamics.python import PythonModel
from smc.monitors.nested import has_nested
from smc.monitors.until import as_simple_until
from smc.rare.boxes import DrawPartition
from smc.rare.replays import SymbolicRuns
from smc.rare.splitting import Splitter
from smc.simulation import NamedPoint, Simulation
from smc.solving.engines import BY_DISCRETE_STATES, at_point, chain_solver, value_on_every_run
from smc.statistics import binomial, means
from smc.statistics.binomial import Interval
from smc.statistics.estimation import looks
from smc.statistics.samples import Accuracy, Estimate, Tally

WORK = 2e9  # of one method at an effort of 1, in nanoseconds of a typical processor
SYMBOLIC_CALL, _PYTHON_STEP = 3000, 3000  # what these cost
PILOT_RUNS, FEW_EVENTS = 512, 5
_FORESEEN_STATES = 500


class RareTools:
    """What the methods need for one `P` query. Each part is compiled on first use, once for all points."""

    def __init__(self, simulation: Simulation) -> None:
        if not isinstance(simulation.query, Probability) or simulation.query.optimum:
            raise InputError("rare events are sought only for 'P'")
        self.simulation, self.query, model = simulation, simulation.query, simulation.model
        # Only then is a run's state all in the machine's memory, so that it can be saved.
        is_native = not isinstance(model, PythonModel) and not has_nested(self.query)
        self.is_simple = is_native and as_simple_until(self.query.path) is not None
        self.splitter = functools.cache(lambda rare: Splitter(model, self.query.path, rare))
        self.symbolic_runs = functools.cache(lambda: SymbolicRuns(model, self.query.path))


def _middle(bounds: Interval) -> float | None:
    """The middle of the bounds as an estimate, or None if they are too far apart for one number to be fair."""
    low, high = bounds
    return (low + high) / 2 if high <= 3 * low else None


def by_boxes(partition: DrawPartition) -> str:
    return f"analysis of {partition.settled} box{'es' * (partition.settled != 1)} of random numbers"


class Narrowing:
    """`low` and `high` bound the probability that the path formula has the value `rare`."""

    def __init__(
        self,
        tools: RareTools,
        rare: bool,
        is_enough: Callable[[float, float, bool], bool],
        point: NamedPoint | None,
        accuracy: Accuracy,
        seed: int,
        task: int,
        limits: Limits,
        progress: Progress,
    ) -> None:
        self._tools, self._simulation, self._rare, self._is_enough = tools, tools.simulation, rare, is_enough
        self._point, self._accuracy, self._seed, self._task = point, accuracy, seed, task
        self._limits, self._progress, self._model = limits, progress, tools.simulation.model
        self._alpha, self._work = accuracy.alpha / 3, WORK * accuracy.effort
        self.low, self.high = 0.0, 1.0
        self._value: float | None = None
        self._by_ends: list[str] = ["", ""]  # the methods that gave them
        self._tallies: dict[str, Tally] = {}
        self._notes: list[str] = []

    def run(self, plain_first: bool) -> Estimate:
        methods = [self._plain, self._boxes] if plain_first else [self._boxes, self._plain]
        methods = [self._solve, *methods, self._split]
        if self._accuracy.method == "splitting":
            if not self._tools.is_simple:
                hint = "use --method rare, which takes whatever method the query admits"
                raise InputError("splitting needs one F, G or U without clocks, on a chain or a timed model", hint=hint)
            methods = [self._split, self._plain]
        complete = False
        with suppress(*((LimitReached, KeyboardInterrupt) if self._simulation.keeps_partial else ())):
            for number, method in enumerate(methods):
                self._progress(number / len(methods), "seeking a rare event")
                if not self._is_done():
                    method()
            complete = True
        return self._answer(complete)

    def _is_done(self) -> bool:
        return self._is_enough(self.low, self.high, bool(self._tallies))

    def _learn(self, bounds: Interval, value: float | None, method: str) -> None:
        """The estimate comes from the method with the best lower bound, which has seen most of the event."""
        low, high = bounds
        if value is not None and (low > self.low or (low == self.low and not self._value)):
            self._value = value
        if self.low < low <= self.high:
            self.low, self._by_ends[0] = low, method
        if self.low <= high < self.high:
            self.high, self._by_ends[1] = high, method

    def _answer(self, complete: bool) -> Estimate:
        value = rarity = None if self._value is None else min(max(self._value, self.low), self.high)
        interval, notes = (self.low, self.high), self._notes
        if not self._rare:
            value = None if value is None else 1 - value
            low = 1.0 if self.high == 0 else math.nextafter(1 - self.high, 0)
            interval = low, min(math.nextafter(1 - self.low, 2), 1.0)
        if complete and not self._is_done():
            if self._by_ends[0] == "splitting":
                near, far, rest = ("lower", "upper", "") if self._rare else ("upper", "lower", "1 - ")
                notes.append(
                    f"splitting estimates {rest}{rarity:.3g}, and gave the {near} end. It cannot give the {far} end, "
                    "as a way to the event may have gone unseen"
                )
            notes.append("the accuracy sought was not reached within the work allowed; --effort allows more")
        method = " and ".join(dict.fromkeys(filter(None, self._by_ends))) or "no method gave a bound"
        tally = functools.reduce(Tally.plus, self._tallies.values(), Tally())
        return Estimate(value, interval, method, tally, complete, tuple(notes))

    def _solve(self) -> None:
        model, path = self._model, self._tools.query.path
        if model.kind != "timed" and model.parameters:
            model, path = at_point(model, path, self._simulation.values(self._point))
        if solver := chain_solver(model, self._limits, no_progress, self._accuracy.effort / 4):
            for found in solver.answers(Probability(path if self._rare else operation("not", [path]))):
                assert isinstance(found, Estimate)
                self._learn(found.interval, _middle(found.interval), found.method)
                if self._is_done():
                    return
        if (value := value_on_every_run(model, path, _FORESEEN_STATES)) is not None:
            self._learn((float(value == self._rare),) * 2, float(value == self._rare), BY_DISCRETE_STATES)

    def _step_cost(self) -> float:
        if isinstance(self._model, PythonModel):
            return _PYTHON_STEP
        edges = sum(len(location.edges) for automaton in self._model.automata for location in automaton.locations)
        return 200 + 20 * edges if self._model.kind == "timed" else 20 + 2 * edges

    def _plain(self) -> None:
        simulation, setting = self._simulation, (self._point, self._seed, self._task)
        examples = [simulation.replay(self._point, self._seed, stream_key(self._task, "pilot"), n) for n in range(3)]
        cost = self._step_cost() * sum(len(run.steps) + run.omitted for run in examples) / len(examples)
        most = max(PILOT_RUNS, int(self._work / cost))
        if self.high * most < FEW_EVENTS:  # These runs could not improve on what is known.
            return
        for tally, delivered in looks(simulation.source(*setting, self._limits), 32, most):
            events = tally.successes if self._rare else tally.decided - tally.successes
            bounds = binomial.interval(binomial.sequence, events, tally.runs, self._alpha, tally.undecided)
            self._tallies["plain"] = tally
            self._learn(bounds, None if tally.estimate is None else events / tally.decided, "confidence sequence")
            if not delivered:
                raise LimitReached("a limit")
            if self._is_done() or tally.undecided > events + 16:
                return

    def _boxes(self) -> None:
        if not (self._tools.is_simple and self._model.kind == "timed"):
            return
        runs, limits, work = self._tools.symbolic_runs(), self._limits, self._work / SYMBOLIC_CALL
        partition = DrawPartition(runs, self._simulation.values(self._point), self._rare)
        generator = random.Random(stream_key(self._seed, self._task, "boxes"))
        for share in (1 / 64, 1 / 64, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2):
            before = partition.open_chance
            partition.refine(work * share, limits)
            self._learn(partition.bounds(), _middle(partition.bounds()), by_boxes(partition))
            if self._is_done() or not partition.open_chance or (share >= 1 / 16 and partition.open_chance > 0.9):
                return
            # Cutting goes on while it pays well, or while the event is still rare in the open boxes.
            is_slow = 4 * partition.open_chance > before
            if not partition.can_refine or (is_slow and partition.sample(32, generator, limits).successes >= 6):
                break
        if partition.open_chance > 0.01:  # Plain runs are so much quicker that they do better.
            return
        stop, method = runs.work + work, f"importance sampling after {by_boxes(partition)}"
        for tally, _ in looks(lambda _, count: partition.sample(count, generator, limits), 64):
            share_bounds = binomial.interval(
                binomial.sequence, tally.successes, tally.runs, self._alpha, tally.undecided
            )
            self._tallies["boxes"] = tally._replace(undecided=0)
            value = None if tally.estimate is None else partition.least + partition.open_chance * tally.estimate
            self._learn(partition.bounds(share_bounds), value, method)
            if self._is_done() or runs.work > stop:
                return

    def _split(self) -> None:
        if not self._tools.is_simple:
            return
        splitter, steps = self._tools.splitter(self._rare), self._work / self._step_cost()
        splitter.set_point(self._simulation.values(self._point))
        key, total, dropped = stream_key(self._seed, self._task, "splitting"), Tally(), 0
        if not (levels := splitter.learn(key, steps / 2, self._limits)):
            return
        for number in range(32):
            families = splitter.run(levels, stream_key(key, "answer", number), steps / 32, self._limits)
            total = self._tallies["splitting"] = total.plus(families.tally)
            dropped += families.dropped
            low = means.interval(means.bernstein, total, 2 * self._alpha, (0.0, math.inf))[0]
            self._learn((low, 1.0), total.mean, "splitting")
            # Stop once the answer would be settled if the other end were as near.
            if self._is_done() or (low > 0 and self._is_enough(low, 2 * total.mean - low, True) and number >= 3):
                break
        if dropped:
            self._notes.append(f"splitting cut off {dropped} long runs, so its estimate may understate the rare event")
