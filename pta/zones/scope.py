"""The valuations under study. The scope shrinks until every question put to it has one answer on all of it.

An algorithm that branches only on `decide` runs the same way for every valuation left in the scope. Each time
the scope shrinks, what was cut off is kept as a `Fork`, from which the algorithm can be resumed. So the final
scopes of all forks partition the first one, and shared beginnings are computed once.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from pta.geometry import polyhedra
from pta.geometry.polyhedra import Polyhedron
from pta.geometry.regions import subtract_all
from pta.linear import Constraint, Piece, Point, in_piece, written
from pta.memo import Memo

_MOST_HOLES = 24

_Entry = tuple[dict[Any, Any], Any]  # a cache, and a key in it


class Area(NamedTuple):
    """A set of parameter valuations: a convex polyhedron minus some convex holes. It can be sent to a worker."""

    polyhedron: Polyhedron
    holes: tuple[Piece, ...] = ()

    def where(self, *constraints: Constraint) -> "Area":
        """The area with more constraints, simplified.

        A hole that no longer meets the polyhedron is dropped, and one that amounts to a half-space is cut off it.
        """
        polyhedron, holes = self.polyhedron.narrowed(constraints), self.holes
        while holes and not polyhedron.is_empty():
            kept, cuts = [], []
            for hole in holes:
                truths = list(map(polyhedron.truth, hole))
                if False not in truths:
                    faces = tuple([face for face, truth in zip(hole, truths, strict=True) if not truth])
                    if len(faces) > 1:
                        kept.append(faces)
                    else:
                        cuts.append((faces or hole)[0].negated())
            holes = tuple(kept)
            if not cuts:
                break
            polyhedron = polyhedron.narrowed(cuts)
        return Area(polyhedron, holes)

    def without(self, piece: Piece) -> "Area":
        hole = tuple(side for part in piece for side in part.inequalities())
        return Area(self.polyhedron, (*self.holes, hole)).where()

    def pieces(self) -> list[Polyhedron]:
        return subtract_all(self.polyhedron, self.holes)

    def find(self, pick: Callable[[Polyhedron], Point | None]) -> Point | None:
        """A point of the area, among those that `pick` can choose from a polyhedron."""
        pending = [self]
        while pending:
            area = pending.pop()
            if area.polyhedron.is_empty() or (point := pick(area.polyhedron)) is None:
                continue
            hole = next((hole for hole in area.holes if in_piece(hole, point)), None)
            if hole is None:
                return point
            pending += [area.where(*hole[:index], face.negated()) for index, face in enumerate(hole)]
        return None

    def convex_part(self, point: Point) -> Polyhedron:
        """A convex part of the area around one of its points: each hole is shut out by one face."""
        exits = [[face.negated() for face in hole if not face.holds(point)] for hole in self.holes]
        part = self.polyhedron
        # Holes that leave no choice go first, as their faces may shut out the others too.
        for hole, faces in sorted(zip(self.holes, exits, strict=True), key=lambda pair: len(pair[1])):
            if not part.narrowed(hole).is_empty():
                part = part.narrowed([max(faces, key=lambda face: _distance(face, point))])
        return part


def _distance(face: Constraint, point: Point) -> float:
    return float(face.value(point) / sum(map(abs, face.coefficients)))


class Fork(NamedTuple):
    """A part of the scope that a decision cut off, with what is needed to resume the algorithm there.

    The part is where, within `before`, all the `conditions` hold (if `inside`) or not all of them hold (otherwise).
    `remembered` counts the cached results that are still valid there, and `position` is the algorithm's own.
    """

    before: Area
    conditions: Piece
    inside: bool
    remembered: int
    position: Any

    def area(self) -> Area:
        if self.inside:
            return self.before.where(*self.conditions)
        if len(self.conditions) == 1:
            return self.before.where(self.conditions[0].negated())
        return Area(self.before.polyhedron, (*self.before.holes, self.conditions))


class Scope:
    """An area, and a reference point that stays in it."""

    def __init__(self, area: Area, point: Point) -> None:
        self.area, self.point = area, point
        self.forks: list[Fork] = []
        self.position: Callable[[], Any] = lambda: None  # where the algorithm stands; kept with each fork
        # If true, the scope never keeps a hole: it shrinks at once to a convex part around the reference point.
        self.convex = False
        # How often extrapolation has learnt of a clock bound that it had overlooked. A graph that was begun at a lower
        # count must be built again.
        self.lessons = 0
        self.most_holes: int | None = _MOST_HOLES
        self._spellings: dict[Constraint, Constraint] = {}
        self._strict_faces: dict[Constraint, None] = {}  # those met on the way to this area
        self.scaled_point = _scaled(point)
        self.tables_at_point: list[dict[Any, Any]] = []  # caches that are emptied when the reference point moves
        # The entries of other caches, by how long they hold. A hot loop adds to these itself, which saves it a call.
        self.lasting: list[_Entry] = []
        self.passing: list[_Entry] = []
        # True if a condition holds on all of the polyhedron, False if on none of it, and None otherwise. Unlike
        # `decide`, asking never shrinks the scope.
        self.truths: Memo[Constraint, bool | None] = Memo(self._find_truth)
        self.truth = self.truths.__getitem__
        self._answers: dict[Piece, bool] = {}
        self._note_faces()

    def remember(self, table: dict[Any, Any], key: Any, value: Any) -> None:
        """Cache a result that holds on the whole polyhedron, and so on any part of it.

        The entry is removed when the scope is resumed from a fork that was made before it.
        """
        table[key] = value
        self.lasting.append((table, key))

    def remember_for_now(self, table: dict[Any, Any], key: Any, value: Any) -> None:
        """Cache a result that might be sharper on a smaller polyhedron. It is removed when the polyhedron changes."""
        table[key] = value
        self.passing.append((table, key))

    def _find_truth(self, condition: Constraint) -> bool | None:
        truth = self.truths[condition] = self.area.polyhedron.truth(condition)
        (self.passing if truth is None else self.lasting).append((self.truths, condition))
        return truth

    def decide(self, conditions: Iterable[Constraint]) -> bool:
        """Whether inequalities all hold at the reference point. The scope shrinks to where the answer is the same."""
        key = tuple(conditions)
        answer = self._answers.get(key)
        if answer is None:
            answer = self._decide(key)
            self.remember(self._answers, key, answer)
        return answer

    def _decide(self, conditions: Piece) -> bool:
        truths = list(map(self.truth, conditions))
        if False in truths:
            return False
        cutting = sorted({condition for condition, truth in zip(conditions, truths, strict=True) if not truth})
        if not cutting:
            return True
        for condition in cutting:
            if (reduced := condition.reduced()) not in self._spellings:
                self._spellings[reduced], self._spellings[reduced.negated()] = condition, condition.negated()
            self._note_strict(reduced if reduced.relation == ">" else reduced.negated())
        faces = self._essential(cutting)
        if faces is None:
            return False
        if in_piece(faces, self.point):
            self._fork(faces, False, self.area.where(*faces))
            return True
        if len(faces) == 1:
            self._fork(faces, True, self.area.where(faces[0].negated()))
        elif not self._within_hole(faces):
            self._fork(faces, True, Area(self.area.polyhedron, (*self.area.holes, faces)))
            if self.convex or (self.most_holes is not None and len(self.area.holes) > self.most_holes):
                self.make_convex()
        return False

    def _essential(self, conditions: Sequence[Constraint]) -> Piece | None:
        """The conditions without the redundant ones, within the polyhedron. None if they cannot all hold there."""
        polyhedron, kept = self.area.polyhedron, list(conditions)
        if len(kept) > 1:
            if polyhedron.narrowed(kept).is_empty():
                return None
            for condition in conditions:
                others = [other for other in kept if other != condition]
                if others and polyhedron.narrowed(others).entails(condition):
                    kept = others
        return tuple(kept)

    def _within_hole(self, faces: Piece) -> bool:
        inside = self.area.polyhedron.narrowed(faces) if self.area.holes else self.area.polyhedron
        return any(all(map(inside.entails, hole)) for hole in self.area.holes)

    def spelt(self, polyhedron: Polyhedron) -> Piece:
        """Minimal constraints, in the model's own numbers: `2*delay < 76` rather than `delay < 38`."""
        parts = list(polyhedron.constraints())
        for index, part in enumerate(parts):
            if part.relation == ">" and part not in self._spellings:
                # To exclude a single vertex or edge, PPL invents a strict constraint. If a constraint that came from
                # the model excludes the same, that one is shown in its place.
                others = polyhedra.polyhedron(polyhedron.dimension, parts[:index] + parts[index + 1 :])
                excluded = others.narrowed([part.negated()])
                known = (face for face in self._strict_faces if excluded.truth(face) is False)
                parts[index] = next(filter(polyhedron.entails, known), part)
        return written(self._spellings.get(part, part) for part in parts)

    def make_convex(self) -> None:
        """Shrink the scope to a convex part around the reference point. What is cut off becomes a fork."""
        if self.area.holes:
            part = self.area.convex_part(self.point)
            faces = (side for face in part.constraints() for side in face.inequalities())
            if cuts := tuple(face for face in faces if not self.area.polyhedron.entails(face)):
                self._fork(cuts, False, self.area)
            self._move(Area(part))

    def _fork(self, conditions: Piece, inside: bool, remaining: Area) -> None:
        self.forks.append(Fork(self.area, conditions, inside, len(self.lasting), self.position()))
        self._move(remaining)

    def _move(self, area: Area) -> None:
        if area.polyhedron is not self.area.polyhedron:
            _forget(self.passing)
        self.area = area

    def resume(self, area: Area, point: Point, remembered: int = 0) -> None:
        """Move the scope to another area, such as that of a fork, with a new reference point.

        The first `remembered` cached results are kept. By default none is, so the area may be anywhere.
        """
        _forget(self.lasting, remembered)
        self._move(area)
        self.point, self.scaled_point = point, _scaled(point)
        for table in self.tables_at_point:
            table.clear()
        if not remembered:
            self._note_faces()

    def close(self) -> None:
        """Let go of the forks and the cached results, most of which would otherwise wait for the cycle collector."""
        for entries in (self.lasting, self.passing):
            for table, _ in entries:
                table.clear()
            entries.clear()
        self.forks, self.position = [], lambda: None

    def _note_faces(self) -> None:
        for part in self.area.polyhedron.description():
            self._spellings.setdefault(reduced := part.reduced(), reduced)
            if part.relation == ">":
                self._note_strict(reduced)

    def _note_strict(self, face: Constraint) -> None:
        if face not in self._strict_faces:
            self.remember(self._strict_faces, face, None)


def _forget(entries: list[_Entry], kept: int = 0) -> None:
    for table, key in entries[kept:]:
        table.pop(key, None)
    del entries[kept:]


def _scaled(point: Point) -> tuple[int, ...]:
    """The point and the number 1, multiplied by their common denominator."""
    scale = math.lcm(*[value.denominator for value in point])
    return (*[int(value * scale) for value in point], scale)
