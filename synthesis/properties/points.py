"""A search settled point by point. The next points are those that no answer covers yet.

Over real values that may never end, and neither may the search with polyhedra, so the two take turns. Points are chosen
in batches and their answers are taken in order, so workers change how soon an answer comes, and nothing else.
"""

import math
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from functools import cached_property
from itertools import chain, takewhile

from pta.geometry.lattice import halves, has_more_points, integer_points, points_of_box
from pta.geometry.points import generic_point, integer_point
from pta.geometry.polyhedra import Polyhedron
from pta.geometry.regions import subtract, subtract_all
from pta.linear import Point, point_piece
from pta.runtime.limits import Limits
from pta.runtime.workers import Job, workers_at_hand
from pta.zones.native.variables import Unsupported
from pta.zones.watches import Watch
from synthesis.properties.ledger import Ledger
from synthesis.properties.settling import Effort, ExactSearch, PointAnswer, PointTask, RecordedAnswer, Settler, Settling
from synthesis.properties.zones import OpenZones

# Work is counted in states that are expanded with polyhedra, of about half a millisecond each.
_WORK_OF_A_CUT = 4  # to take one answer out of the open pieces
_WORK_OF_A_WAIT = 10  # to wait one round for the polyhedra, at a point where the core could not rule out a run
_WORK_OF_AN_EDGE = 0.5  # to generate the code of one edge

# The native loop may work this many times as much as the polyhedra. The more points it has needed, the likelier it is
# that they have no end, so its share then falls.
_NATIVE_SHARE, _POINTS_AT_FULL_SHARE = 8, 8
# The work around that loop is no faster than the polyhedra, so it gets little, unless only one point is in question.
_OTHER_SHARE = 1 / 4
# A box has finitely many whole points, so settling them surely ends. The polyhedra get this many times less work.
_FINITE_SHARE = 16

_MOST_PIECES = 500  # with so many open pieces over real values, the rest is left to the polyhedra
_BATCH = 16  # the points that are chosen at once, each in its own open piece
_POINTS_BEFORE_BATCHES = 24  # these are chosen one at a time, since a point chosen after an answer tends to cover more

# To list a piece is to settle each of its whole points without widening. That starts after so many proofs in a row that
# hold at one whole point only.
_PATIENCE = 2
# A piece is halved until it has at most so many points. That limit grows while widening keeps failing.
_LISTED_BATCH, _LONGEST_LIST = 64, 1024

_WORK_BEFORE_WORKERS, _LEAST_WORK_OF_A_TASK = 1500, 4  # with less, handing points over costs more than it saves
# A worker gives up on a point that takes this many times the average. This process then settles it, since only here
# can the polyhedra take turns with it.
_MOST_WORK_OF_A_TASK = 50
_WORK_OF_A_PARCEL = 100  # quick points go to a worker together, up to about so much work


class PointProver:
    """Fills a ledger by settling points of the open pieces, which are the valuations that no answer covers yet."""

    def __init__(
        self, zones: OpenZones, ledger: Ledger, exact: ExactSearch | None = None, watch: Watch | None = None
    ) -> None:
        """`exact` and `watch` are those of `Settler`."""
        self._zones, self._ledger, self._exact, self._watch = zones, ledger, exact, watch
        self._open = [] if ledger.allowed.is_empty() else [ledger.allowed]
        self._points = 0
        self._narrow_proofs = 0  # how many proofs in a row have held at one whole point only
        self._to_list = 0  # how many points are to be settled singly, before widening is tried again
        self.work = 0.0
        self._owed = 0.0  # the work that the polyhedra must have done before this prover goes on
        self._limits = Limits()
        self._steps = self._work()

    @cached_property
    def _settler(self) -> Settler:
        return Settler(self._zones, self._ledger.allowed.constraints(), self._exact, self._watch)

    @cached_property
    def _most_points(self) -> float:
        return points_of_box(self._ledger.allowed) if self._zones.reductions.integers else math.inf

    def turn(self, work: float, limits: Limits) -> bool:
        """Catch up with the polyhedra, which have done so much work in all. True if the ledger is now final."""
        ledger = self._ledger
        with limits.enforced() as self._limits:
            while self._open and not ledger.finished and self._owed < work:
                self._limits.check(min(ledger.all_states, limits.states or ledger.all_states))
                if (effort := next(self._steps, None)) is None:
                    break
                self._charge(effort)
        return ledger.finished or not (self._open or ledger.needs_every_trace)

    def _charge(self, effort: Effort) -> None:
        """Note some work, and how much the polyhedra may do in return."""
        self._ledger.native_states += effort.states
        self.work += effort.total
        if self._most_points == math.inf:
            share = max(_NATIVE_SHARE / max(self._points / _POINTS_AT_FULL_SHARE, 1), 1)
            around = (effort.other + effort.exact) / (_OTHER_SHARE if self._settler.axes else 1)
            self._owed += effort.native / share + around
            return
        # Where proofs hold at single points only, the polyhedra must split their zones as finely, and are far slower.
        self._owed += effort.exact + (effort.native / _NATIVE_SHARE + effort.other) / (
            _FINITE_SHARE if self._narrow_proofs else 1
        )
        if self._points > _POINTS_AT_FULL_SHARE:
            self._owed = min(self._owed, self.work * (1 + self._most_points / self._points) / 2 / _FINITE_SHARE)

    def _work(self) -> Iterator[Effort]:
        """Settle one batch after another, and yield the effort spent. It ends at a point that it cannot settle."""
        if not self._ledger.allowed.keeps_vertices:
            return
        yield Effort(other=sum(len(port.edges) for port in self._zones.network.table.ports) * _WORK_OF_AN_EDGE)
        with suppress(Unsupported):
            while self._open and (len(self._open) < _MOST_PIECES or self._most_points < math.inf):
                if not self._ledger.wants(self._open[0]):
                    del self._open[0]
                elif self._to_list > 0 and not self._open[0].directions():
                    yield from self._list_a_piece()
                else:
                    yield from self._widen_a_batch()

    def _point_of(self, piece: Polyhedron, number: int) -> Point:
        point = integer_point(piece) if self._zones.reductions.integers else None
        return point or generic_point(piece, self._zones.thresholds.largest_constant, self._points + number)

    def _widen_a_batch(self) -> Iterator[Effort]:
        """Settle a point in each of the first open pieces, and take the widened answers out of all of them.

        Pieces of a lower dimension wait, since the answers for the others often cover them.
        """
        width, ledger = self._open[0].affine_dimension(), self._ledger
        most = _BATCH if self._points >= _POINTS_BEFORE_BATCHES else 1
        widest = takewhile(lambda piece: piece.affine_dimension() == width, self._open[:most])
        points = [self._point_of(piece, number) for number, piece in enumerate(filter(ledger.wants, widest))]

        def is_open(point: Point) -> bool:
            return any(piece.holds(point) for piece in self._open)

        with closing(self._each(points, True, lambda point: is_open(point) and not self._found_at(point))) as batch:
            for point, settling in batch:
                if not is_open(point):
                    continue
                known = self._found_at(point)
                part, is_proved = (known, False) if known else (yield from self._settled(point, settling))
                if is_proved:
                    ledger.cleared.append(part)
                    self._note_width(part)
                rests = ((piece, rest) for piece in self._open for rest in subtract(piece, part.constraints()))
                left = filter(None, (rest if rest is piece else self._zones.in_question(rest) for piece, rest in rests))
                self._open = sorted(left, key=lambda piece: -piece.affine_dimension())
                yield Effort(other=_WORK_OF_A_CUT + len(self._open) / 10)
                if self._to_list > 0:
                    return

    def _note_width(self, proved: Polyhedron) -> None:
        """The longer proofs have held at single whole points only, the more points are listed before the next try."""
        if self._zones.reductions.integers:
            self._narrow_proofs = 0 if has_more_points(proved, 1) else self._narrow_proofs + 1
            self._to_list = 4**self._narrow_proofs if self._narrow_proofs >= _PATIENCE else 0

    def _list_a_piece(self) -> Iterator[Effort]:
        """Settle each whole point of a small piece, with no attempt to widen a proof."""
        most = min(max(self._to_list, _LISTED_BATCH), _LONGEST_LIST)
        while has_more_points(piece := self._open[0], most):
            self._open[:1] = filter(None, (self._zones.in_question(piece.where(half)) for half in halves(piece)))
        points, proved, ledger = list(integer_points(piece)), set[Point](), self._ledger
        found = [part for part in ledger.found if part.meets(piece)]

        def is_wanted(point: Point) -> bool:
            only = Polyhedron(len(point), point_piece(point))
            return not any(part.holds(point) for part in found) and ledger.wants(only)

        with closing(self._each(points, False, is_wanted)) as batch:
            for point, settling in batch:
                if is_wanted(point):
                    self._to_list -= 1
                    part, is_proved = yield from self._settled(point, settling)
                    if is_proved:
                        proved.add(point)
                    else:
                        found.append(part)
        rests = subtract_all(piece, (part.constraints() for part in found)) if proved else []
        ledger.cleared += [rest for rest in rests if proved.issuperset(integer_points(rest))]
        del self._open[0]
        yield Effort(other=_WORK_OF_A_CUT)

    def _found_at(self, point: Point) -> Polyhedron | None:
        return next((part for part in self._ledger.found if part.holds(point)), None)

    def _settled(self, point: Point, settling: Settling) -> Generator[Effort, None, tuple[Polyhedron, bool]]:
        """A part around the point, and whether that is proved, or else found. The polyhedra may find it first."""
        answer, seen = None, self._ledger.found[-1:]
        while answer is None or answer.part is None:
            if seen != (seen := self._ledger.found[-1:]) and (part := self._found_at(point)):
                return part, False
            try:
                yield Effort(other=_WORK_OF_A_WAIT) if answer else next(settling)
            except StopIteration as end:
                answer = end.value
        self._points += 1
        part = Polyhedron(len(point), answer.part)
        if answer.is_found and self._ledger.leads(part) and answer.keys is not None:
            self._ledger.example = self._settler.example(answer.keys, point)
        return part, not answer.is_found

    # Workers

    @cached_property
    def _job(self) -> Job[Settler] | None:
        zones, allowed, workers = self._zones, self._ledger.allowed.constraints(), workers_at_hand()
        question = zones.network.model, zones.goals, zones.reductions
        return workers.job(Settler.afresh, *question, allowed, self._exact, self._watch) if workers else None

    def _each(
        self, points: Sequence[Point], widens: bool, is_needed: Callable[[Point], bool]
    ) -> Generator[tuple[Point, Settling], None, None]:
        """Each point, with the work that settles it.

        Workers may have done that work ahead. Their efforts are replayed, so that the turns are the same without them.
        """
        tasks = [PointTask(point, widens, self._limits.states) for point in points]
        usual = self.work / max(self._points, 1)
        if not (tasks[1:] and self.work > _WORK_BEFORE_WORKERS and usual > _LEAST_WORK_OF_A_TASK and self._job):
            yield from ((task.point, self._settler.settle(task)) for task in tasks)
            return
        size = max(min(int(_WORK_OF_A_PARCEL / usual), len(tasks) // 8), 1)
        parcels = (
            (
                [task if is_needed(task.point) else None for task in tasks[first : first + size]],
                _MOST_WORK_OF_A_TASK * usual,
            )
            for first in range(0, len(tasks), size)
        )
        with closing(self._job.map(_recorded, parcels)) as records:
            for task, record in zip(tasks, chain.from_iterable(records), strict=True):
                yield task.point, _replayed(*record) if record else self._settler.settle(task)


def _recorded(settler: Settler, parcel: tuple[Sequence[PointTask | None], float]) -> list[RecordedAnswer | None]:
    tasks, most_work = parcel
    return [task and settler.recorded(task, most_work) for task in tasks]


def _replayed(efforts: Sequence[Effort], answer: PointAnswer) -> Settling:
    yield from efforts
    return answer
