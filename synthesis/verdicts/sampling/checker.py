"""A `P` property on the tiles of a map: one compiled simulator, and each tile's share of the error and of the work."""

import hashlib
import math
import random
from functools import cached_property
from typing import Any

from pta.linear import Number, Piece, Point, axis_bound, in_piece
from pta.model import Model
from pta.model.properties import Probability
from pta.runtime.limits import LimitReached
from smc.sampler import DEFAULT_MAX_STEPS
from smc.simulation import RunKind, Simulation
from smc.statistics.estimation import estimate_probability
from smc.statistics.samples import DEFAULT_DELTA, Accuracy, SampleSource, Tally
from smc.statistics.thresholds import default_delta
from synthesis.results import Part
from synthesis.verdicts.findings import ClaimChecker, Finding, JudgedTile, witness
from synthesis.verdicts.sampling.cells import CellFrame, ConvexCell
from synthesis.verdicts.sampling.examples import exact_run
from synthesis.verdicts.sampling.probes import Abandoned, Probe, ThresholdQuestion
from synthesis.verdicts.sampling.survey import Effort, Survey
from synthesis.verdicts.settings import Statistics

# Budgets of a whole map, each with the least and the most that one tile gets. Work is counted, never timed, so that a
# seed gives the same map on every machine. Its unit is one automaton's share of one step.
_WORK = 200_000_000, 1_000_000, 200_000_000
_CELLS = 400, 12, 160
_CORNERS = 256, 16, 64
_SCATTER = 200, 4, 128
_WASTED_STEPS = 100_000_000, 2 * DEFAULT_MAX_STEPS, 30 * DEFAULT_MAX_STEPS  # on runs that end undecided
_ZENO_STEPS = DEFAULT_MAX_STEPS // 100
_SAMPLE_RUNS, _SAMPLE_STEPS = 3, 1000  # enough to tell what a run costs
_WORK_A_POINT = 8000
_FEW_TILES = 64
_OVERBOOKING = 4  # of the work among few tiles, since those that no border crosses leave theirs unused
_EPSILONS = 0.03, 0.08  # for few tiles, and for many
_MOST_FOR_RARITY, _MOST_FOR_DELTA = 4, 100  # times the work: for a threshold near 0 or 1, and for a small delta
_LEAST_RUNS, _RARE_EVENTS = 500, 25  # what one test needs, roughly: this many runs, or expected rare outcomes
_ERROR_SPREAD = 100  # the first this many points of a tile get half of its error

_TIMELOCK = "some simulated runs end in a timelock; such a run counts as stopping there"
_ZENO = "some simulated runs take steps for ever while time stands still (Zeno); they count against every verdict"
_CUT_OFF = f"some simulated runs were undecided after {DEFAULT_MAX_STEPS:,} steps; they count against every verdict"
_TOO_CLOSE = "where it is undecided, the probability is near the threshold, or jumps across it; --delta sets how near"
_BUDGET = "the budget for splitting ended before what is undecided was thin; a smaller --delta, or box, allows more"
_ABANDONED = "simulation was given up, as too many runs end undecided; a time bound, as in F<=100, makes runs end"


class _Account:
    """What one tile has drawn for one claim, over all its parts."""

    def __init__(self, checker: "SimulationChecker", case: JudgedTile) -> None:
        self.case, self._checker = case, checker
        self.total, self.points, self.cells = Tally(), 0, 0

    def share(self, budget: tuple[int, int, int], size: float = 0.0) -> int:
        """An equal share, or a larger one for a large part of the box."""
        total, least, most = budget
        return min(max(int(total * max(size, 1 / self.case.tiles)), least), most)

    @cached_property
    def cost(self) -> float:
        """The work of one run."""
        checker, lengths = self._checker, list[int]()
        point, task = checker.named(self.case.point), self.task("cost")
        while len(lengths) < _SAMPLE_RUNS and sum(lengths) < _SAMPLE_STEPS:
            run = checker.simulation.replay(point, checker.seed, task, len(lengths), self.case.limits)
            lengths.append(len(run.steps) + run.omitted + 1)
        return sum(lengths) / len(lengths) * (len(checker.simulation.model.automata) + 1)

    def waste(self) -> float:
        """How much of the budget for undecided runs is spent."""
        steps = (self.total.undecided - self.total.zeno) * DEFAULT_MAX_STEPS + self.total.zeno * _ZENO_STEPS
        return steps / self.share(_WASTED_STEPS)

    def task(self, purpose: object) -> int:
        name = f"{self.case.id} {self._checker.number} {purpose}"
        return int.from_bytes(hashlib.sha256(name.encode()).digest()[:7])

    def source(self, point: Point, task: int) -> SampleSource:
        checker, limits = self._checker, self.case.limits
        draw = checker.simulation.source(checker.named(point), checker.seed, task, limits)

        def counted(start: int, count: int) -> Tally:
            tally = Tally()
            while tally.runs < count:
                total = self.total
                if self.waste() >= 1:
                    raise Abandoned
                size = min(count - tally.runs, 2 + 2 * (tally.runs + start if total.undecided else total.runs))
                batch = draw(start + tally.runs, size)
                if batch.runs < size:
                    raise LimitReached("the time limit")
                tally, self.total = tally.plus(batch), total.plus(batch)
            return tally

        return counted

    def probe(self, point: Point, question: ThresholdQuestion) -> Probe:
        """The weights of the points sum to at most 1, however many there will be."""
        weight = _ERROR_SPREAD / ((self.points + _ERROR_SPREAD) * (self.points + _ERROR_SPREAD + 1))
        self.points += 1
        error = self._checker.error / self.case.tiles * 2 ** math.floor(math.log2(weight))
        return Probe(point, question, self.source(point, self.task(self.points)), error)

    def notes(self) -> list[str]:
        counts = {
            _TIMELOCK: self.total.timelocks,
            _ZENO: self.total.zeno,
            _CUT_OFF: self.total.undecided - self.total.zeno,
        }
        return [note for note, count in counts.items() if count]


class SimulationChecker(ClaimChecker):
    """It is claim `number` of the properties, and `claims` of them share the error."""

    def __init__(self, model: Model, formula: Probability, statistics: Statistics, number: int, claims: int) -> None:
        assert statistics.seed is not None and statistics.alpha and statistics.beta
        self.simulation, self.number, self.seed = Simulation(model, formula), number, statistics.seed
        self._formula, self._epsilon = formula, statistics.epsilon
        self._alpha = min(statistics.alpha, statistics.beta)
        self.error = self._alpha / claims
        self._delta = statistics.delta or default_delta(float(formula.threshold.value) if formula.threshold else 0.5)
        self._account: _Account | None = None

    def named(self, point: Point) -> dict[str, Number]:
        return dict(zip(self.simulation.model.parameters, point, strict=True))

    def _account_of(self, case: JudgedTile) -> _Account:
        if self._account is None or self._account.case is not case:
            self._account = _Account(self, case)
        return self._account

    def _question(self, case: JudgedTile) -> ThresholdQuestion:
        epsilon = self._epsilon or _EPSILONS[case.tiles > _FEW_TILES]
        return ThresholdQuestion(self._formula.threshold, self._delta, epsilon, self._alpha)

    def _effort(self, account: _Account, whole: ConvexCell) -> Effort:
        threshold = float(self._formula.threshold.value) if self._formula.threshold else 0.5
        rarer, usual = min(threshold, 1 - threshold), default_delta(threshold)
        for_rarity = min(
            max(4 * rarer * (DEFAULT_DELTA / usual) ** 2 if usual < DEFAULT_DELTA else 1, 1), _MOST_FOR_RARITY
        )
        for_delta = min(max((usual / self._delta) ** 2, 1), _MOST_FOR_DELTA)
        ranges = zip(whole.frame.spans, account.case.box, strict=True)
        spans = [float(span / (high - low)) for span, (low, high) in ranges if low < high]
        size = math.prod(spans) and math.prod(spans) * whole.filled_share()
        tiles = account.case.tiles
        work = (
            account.share(_WORK, max(size, _OVERBOOKING / tiles if tiles <= _FEW_TILES else 0)) * for_rarity * for_delta
        )
        runs_a_test = max(_LEAST_RUNS, _RARE_EVENTS / (rarer or self._delta))

        return Effort(
            min(account.share(_SCATTER, size), int(work / 2 / runs_a_test / account.cost)) // (1 + account.cells),
            account.share(_CELLS, size) - account.cells // 2,
            lambda: (
                account.total.runs * account.cost + account.points * _WORK_A_POINT > work or account.waste() > 1 / 3
            ),
            max(spans, default=1.0),
        )

    def over(self, case: JudgedTile, piece: Piece) -> Finding:
        account, question = self._account_of(case), self._question(case)
        frame = CellFrame(piece, len(case.point), random.Random(self.seed ^ account.task(f"cell {account.cells}")))
        whole = ConvexCell(frame, frame.shape, account.share(_CORNERS))
        survey = Survey(whole, question, lambda point: account.probe(point, question), self._effort(account, whole))
        try:
            why = _TOO_CLOSE if survey.run() else _BUDGET
            parts = survey.parts()
        except Abandoned:
            why, parts = _ABANDONED, [Part(piece, "unknown")]
        account.cells += len(parts)
        notes = account.notes() + ([why] if any(part.verdict == "unknown" for part in parts) else [])
        bad = [part for part in parts if part.verdict == "bad"]
        bad.sort(key=lambda part: not in_piece(part.constraints, case.point))
        example = self._example(account, case.point_in(bad[0].constraints)) if bad and case.explained else None
        return Finding(parts, "statistical", example, notes)

    def around(self, case: JudgedTile, piece: Piece) -> Finding:
        account, point, question = self._account_of(case), case.point, self._question(case)
        alone = tuple(axis_bound(len(point), axis, "=", value) for axis, value in enumerate(point))
        accuracy = Accuracy(self._alpha, epsilon=self._epsilon)
        try:
            interval = estimate_probability(account.source(point, account.task("estimate")), accuracy).interval
            probe = Probe(point, question, account.source(point, account.task("test")), self.error / case.tiles)
            verdict = probe.verdict() if question.threshold else "good"
        except Abandoned:
            return Finding([Part(alone, "unknown", (0.0, 1.0))], "statistical", None, [*account.notes(), _ABANDONED])
        notes = account.notes() + ([_TOO_CLOSE] if verdict == "unknown" else [])
        example = self._example(account, point) if verdict == "bad" else None
        return Finding([Part(alone, verdict, interval)], "statistical", example, notes)

    def _example(self, account: _Account, point: Point) -> dict[str, Any] | None:
        assert self._formula.threshold
        too_few = ">" in self._formula.threshold.relation
        limits, task = account.case.limits, account.task("example")
        among = max(1000, min(account.total.runs, 10**7))
        kind: RunKind = "violating" if too_few else "satisfying"
        simulated = self.simulation.find_run(kind, self.named(point), self.seed, task, among, limits)
        run = exact_run(account.case.network, simulated, point, self._formula.path) if simulated else None
        reason = f"one of too many simulated runs that {'do not satisfy' if too_few else 'satisfy'} the path"
        return witness(
            run, reason + ("; it ends in a timelock" if simulated and simulated.ending == "timelock" else "")
        )
