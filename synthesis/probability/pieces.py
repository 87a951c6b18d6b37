"""Cutting a tile into pieces on each of which a probability is constant, or its verdict is."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import chain, groupby, takewhile

from pta.geometry.points import rational_point
from pta.geometry.polyhedra import Polyhedron
from pta.geometry.regions import merge, subtract_all
from pta.linear import Piece, Point, in_piece
from pta.runtime.limits import LimitReached, Limits, no_garbage_collection
from pta.zones.choice import choose_sets
from pta.zones.matrices import Matrices
from pta.zones.scope import Area
from pta.zones.sets import Focus
from synthesis.backward.cover import Cover
from synthesis.exploration.sweep import sweep_piece
from synthesis.probability.analysis import Analysis, Level
from synthesis.probability.deadlines import gaps, laps
from synthesis.probability.question import ProbabilityQuestion
from synthesis.probability.witness import LikeliestRun, find_witness

# Budgets, in operations on sets, so that results are the same on every machine.
_PATIENCE = 20_000  # for analysing a whole area at once; past it, the analysis follows the reference point
_PATIENCE_PER_ARC = 10
_NEAR = 5  # `Focus.NEAR` gets this many times that work, before `Focus.POINT` takes over
_POINTS_PER_AREA = 8  # a whole area may cost as much as this many analyses at a single point
_LAST_RESORT = 20  # polyhedra get this many times the work, as they have no narrower focus to fall back on
WORK_PER_TILE = 3_000_000  # past it, the rest of a tile gets only bounds; its first piece is always finished

_FEWEST_LAPS = 4  # A deadline is far if it is this many times the model's largest constant.
# What a far deadline may leave open: without more ado, and after this many times the patience for the exact value.
_NEGLIGIBLE, _TOLERABLE, _LAST_TRY = Fraction(5, 10**10), Fraction(1, 10**6), 20

_FAR = "the deadline is far, so these bounds were proved from the value without it"
_UNFINISHED = "only bounds were proved here: the exact value changes too often, or its analysis does not end"


@dataclass(frozen=True)
class ValuedPiece:
    """At every point of the piece, the probability lies between `low` and `high`."""

    constraints: Piece
    low: Fraction
    high: Fraction
    holds: bool | None = None  # None without a threshold, and where the bounds leave it open
    notes: tuple[str, ...] = ()
    witness: LikeliestRun | None = None  # at a point of the piece


class StoppedWithBounds(LimitReached):
    """A limit came after bounds had been proved on one more `piece`."""

    def __init__(self, limit: str, piece: ValuedPiece) -> None:
        super().__init__(limit)
        self.piece = piece

    def __reduce__(self) -> tuple[type, tuple[str, ValuedPiece]]:
        return StoppedWithBounds, (str(self), self.piece)


class Cutter:
    """Cuts one tile into pieces, within the tile's budget of work."""

    def __init__(self, question: ProbabilityQuestion, limits: Limits, threshold_only: bool, explained: bool) -> None:
        self._question, self._limits, self._explained = question, limits, explained
        self._threshold_only = threshold_only and question.threshold is not None
        self._work_left: float = WORK_PER_TILE
        self._work_at_a_point = 0  # of the latest analysis that followed a reference point
        self._known: ValuedPiece | None = None  # around the reference point, while its analysis goes on

    def pieces(self, piece: Piece, point: Point) -> Iterator[ValuedPiece]:
        sweep = sweep_piece(self._question.network, piece, point, self._limits)
        sweep.graph = Cover(self._question, sweep.domain)
        for graph in sweep:
            assert isinstance(graph, Cover)
            if graph.states:  # else the initial constraint fails here
                yield from self._over_graph(graph)

    def _over_graph(self, graph: Cover) -> Iterator[ValuedPiece]:
        """The pieces of the area that one zone graph is valid for.

        What an analysis cuts off waits in a queue. Exact values may change infinitely often towards a limit point, and
        this order takes the large areas before the slivers there.
        """
        scope = graph.domain.scope
        outer_forks, remembered = len(scope.forks), None
        waiting: deque[Area] = deque()
        while True:
            self._known = None
            try:
                analysis = self._analyse(graph)
            except LimitReached as limit:
                raise (StoppedWithBounds(str(limit), self._known) if self._known else limit) from None
            yield from self._valued(analysis)
            for fork in scope.forks[outer_forks:]:
                remembered = fork.remembered if remembered is None else remembered
                waiting.append(fork.area())
            del scope.forks[outer_forks:]
            point = None
            while waiting and point is None:
                point = (area := waiting.popleft()).find(rational_point)
            if point is None:
                return
            scope.resume(area, point, remembered or 0)

    @no_garbage_collection()
    def _run(
        self, graph: Cover, focus: Focus, patience: float, question: ProbabilityQuestion | None = None
    ) -> Analysis:
        sets = choose_sets(graph.domain, self._question.timer, self._limits, focus)
        if not sets.can_decide:
            patience *= _LAST_RESORT
        analysis = Analysis(question or self._question, graph, sets, patience)
        self._work_left -= sets.budget.spent
        return analysis

    def _analyse(self, graph: Cover) -> Analysis:
        """Try ever narrower analyses, until one is exact or gives the verdict. The scope shrinks to where it does."""
        patience = _PATIENCE + _PATIENCE_PER_ARC * graph.transitions
        if not graph.domain.scope.area.polyhedron.affine_dimension() and isinstance(graph.domain, Matrices):
            if self._limits.deadline is not None or self._laps(graph):
                analysis = self._run(graph, Focus.POINT, _NEAR * patience)
                lowest = analysis.levels[0].value if analysis.levels else Fraction(0)
                is_decided = self._question.holds(*analysis.bounds(lowest)) is not None
                if analysis.exact or (is_decided and self._laps(graph)):
                    return analysis
                self._keep(analysis)
            return self._from_afar(graph, Focus.POINT, math.inf) or self._run(graph, Focus.POINT, math.inf)
        if self._work_left <= 0:
            return self._run(graph, Focus.SCOPE, 0)
        analysis = self._run(graph, Focus.SCOPE, max(patience, _POINTS_PER_AREA * self._work_at_a_point))
        if analysis.exact or self._squeeze(analysis):
            return analysis
        self._keep(analysis)
        if far := self._from_afar(graph, Focus.SCOPE, _NEAR * patience):
            return far
        partial = []  # bounds that decide the whole area are sought first, so that it is not cut needlessly
        for bounds in chain([analysis], self._other_deadlines(graph, patience)):
            if () in (settled := self._settled(bounds)):
                return bounds
            partial.append((bounds, settled))
        for bounds, settled in partial:
            if inside := [piece for piece in settled if in_piece(piece, graph.domain.scope.point)]:
                graph.domain.scope.decide(inside[-1])
                return bounds
        if not analysis.arena.sets.can_decide:
            return analysis
        analysis = self._run(graph, Focus.NEAR, max(_NEAR * patience, _POINTS_PER_AREA * self._work_at_a_point))
        if not analysis.exact:
            patience_left = max(self._work_left, 0) if self._work_at_a_point else math.inf
            far = self._from_afar(graph, Focus.POINT, patience_left)
            analysis = far or self._run(graph, Focus.POINT, patience_left)
        self._work_at_a_point = int(analysis.arena.sets.budget.spent) + 1
        return analysis

    def _laps(self, graph: Cover) -> int:
        """0 unless the deadline is far."""
        count = laps(self._question, graph) if self._question.late else 0
        return count if count >= _FEWEST_LAPS else 0

    @no_garbage_collection()
    def _from_afar(self, graph: Cover, focus: Focus, patience: float) -> Analysis | None:
        """The analysis without a deadline, if a far one is shown to change too little to matter."""
        if not (count := self._laps(graph)):
            return None
        question, sets = self._question, choose_sets(graph.domain, self._question.timer, self._limits, focus)

        def is_enough(width: Fraction) -> bool:
            if question.threshold:
                return all(question.holds(*endless.bounds(value)) is not None for value in values)
            answers = (question.answer(*endless.bounds(value)) for value in values)
            return all(high - low <= min(width, 1000 * low * width) for low, high in answers)

        try:
            endless = Analysis(question.sooner(0), graph, sets, patience)
            if not (endless.exact and endless.arena.options):
                return None
            endless.gap = Fraction(1)
            self._keep(endless)
            values = [level.value for level in endless.levels]
            values += [Fraction(0)] * all(level.valuations for level in endless.levels)
            for gap in gaps(question, endless, count, lambda near: Analysis(near, graph, sets, patience)):
                endless.gap = min(endless.gap, gap)
                if is_enough(_NEGLIGIBLE):
                    return endless
                self._keep(endless)
            if not is_enough(_TOLERABLE):
                return None
            usual = _PATIENCE + _PATIENCE_PER_ARC * graph.transitions
            last = Analysis(question, graph, sets, _LAST_TRY * usual) if focus is Focus.POINT else endless
            return last if last.exact else endless
        finally:
            self._work_left -= sets.budget.spent

    def _keep(self, analysis: Analysis) -> None:
        """Remember the bounds at the reference point, in case the time runs out."""
        if self._limits.deadline is not None and (new := next(self._valued(analysis, explained=False), None)):
            if old := self._known:
                low, high = max(old.low, new.low), min(old.high, new.high)
                holds = old.holds if new.holds is None else new.holds
                new = ValuedPiece((*old.constraints, *new.constraints), low, high, holds)
            self._known = replace(new, notes=())

    def _squeeze(self, analysis: Analysis) -> bool:
        """Whether lower and upper bounds together decide the threshold everywhere in the scope.

        If so, the scope shrinks to the reference point's side. This ends even where the exact values do not: as the
        duration of a cycle tends to 0, they change infinitely often.
        """
        scope, holds, sets = analysis.arena.sets.scope, self._question.holds, analysis.arena.sets
        if not self._threshold_only or () in (high := self._settled(analysis)):
            return False
        rest = [left for part in scope.area.pieces() for left in subtract_all(part, high)]
        work = sets.budget.spent
        for levels in analysis.ceilings():
            unsettled = list(takewhile(lambda level: holds(Fraction(0), level.value) is None, levels))
            if all(part.narrowed(level.valuations).is_empty() for part in rest for level in unsettled):
                if not any(scope.decide(piece) for piece in reversed(high)):
                    highest = next((level.value for level in levels[len(unsettled) :]), Fraction(0))
                    analysis.ceiling = min(analysis.ceiling, highest)
                return True
        self._work_left -= sets.budget.spent - work
        return False

    def _other_deadlines(self, graph: Cover, patience: float) -> Iterator[Analysis]:
        """Bounds from the same question without a deadline, and with shorter ones. Those cost far less to analyse."""
        question = self._question
        for times in (0, 4, 2) if self._threshold_only and question.late else ():
            analysis = self._run(graph, Focus.SCOPE, _NEAR * patience, question.sooner(times))
            analysis.exact = False
            if (times == 0) == question.avoiding:
                analysis.ceiling = Fraction(1)
            else:
                analysis.levels = []
            yield analysis

    def _settled(self, analysis: Analysis) -> list[Piece]:
        """The parts of the scope where the bounds answer the question.

        Later ones need a lower probability of the scheduler, so they tend to be wider.
        """

        def settles(low: Fraction) -> bool:
            decided = self._threshold_only and self._question.holds(low, analysis.ceiling) is not None
            return decided or low == analysis.ceiling

        return [()] if settles(Fraction(0)) else [level.valuations for level in analysis.levels if settles(level.value)]

    def _valued(self, analysis: Analysis, explained: bool = True) -> Iterator[ValuedPiece]:
        scope, question = analysis.arena.sets.scope, self._question

        def bounds(level: Level) -> tuple[Fraction, Fraction]:
            return analysis.bounds(level.value)

        def kind(level: Level) -> object:
            return question.holds(*bounds(level)) if self._threshold_only else level.value

        found, left = [], scope.area.pieces()
        for _, group in groupby([*analysis.levels, Level(Fraction(0), (), None)], kind):
            taken: list[tuple[Level, Polyhedron]] = []
            for level in group:
                parts = [part.narrowed(level.valuations) for part in left]
                taken += [(level, part) for part in parts if not part.is_empty()]
                left = [rest for part in left for rest in subtract_all(part, [level.valuations])]
            parts = [part for _, part in taken]
            for part in merge(parts):
                levels = [(level, each) for level, each in taken if each.meets(part)]
                found.append((part, levels, bounds(levels[-1][0])[0], bounds(levels[0][0])[1]))
        for part, levels, low, high in sorted(found, key=lambda each: not each[0].holds(scope.point)):
            holds = question.holds(low, high)
            notes = [note for note, where in analysis.notes if any(not part.narrowed(p).is_empty() for p in where)]
            if low != high and not (self._threshold_only and holds is not None):
                notes += [_FAR] if analysis.gap else [] if analysis.exact else [_UNFINISHED]
            witness = self._witness(analysis, levels, low) if holds is False and explained else None
            yield ValuedPiece(scope.spelt(part), *question.answer(low, high), holds, tuple(notes), witness)

    def _witness(
        self, analysis: Analysis, levels: list[tuple[Level, Polyhedron]], low: Fraction
    ) -> LikeliestRun | None:
        """A run that explains a failed threshold. There is one only if the failure is that some scheduler wins too
        often.
        """
        if not self._explained or self._question.holds(low, Fraction(1)) is not False:
            return None
        point: Point | None = analysis.arena.sets.scope.point
        level, part = next((each for each in levels if point is not None and each[1].holds(point)), levels[0])
        if point is None or not part.holds(point):
            point = rational_point(part)
        if level.plan is None or point is None:
            return None
        self._explained = False  # one for each tile
        return find_witness(self._question if analysis.gap else analysis.question, analysis.arena, level.plan, point)
