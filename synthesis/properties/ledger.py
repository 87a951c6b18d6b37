"""The valuations that a search has found, and what that lets it leave out."""

from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Literal, NamedTuple

from pta.geometry.polyhedra import Polyhedron
from pta.geometry.polyhedra.motion import shadow
from pta.geometry.regions import subtract
from pta.linear import Piece, Point, axis_bound
from pta.model.semantics import Step
from pta.runtime.limits import Limits

_RECENT = 64  # the pieces that a new one is compared with, so that thousands of them cost no more each
_LATEST, _PATIENCE, _STRIDE = 4, 30, 8  # after so many comparisons in vain, most are made with the latest pieces only
_MOST_OPEN = 48  # with more parts left, testing a zone against each costs more than it saves


class Example(NamedTuple):
    """Unless zones were merged, each valuation of `part` has a run along the trace that then meets `ending`."""

    part: Polyhedron
    trace: list[Step]
    ending: Piece = ()
    loop: int = 0  # how many of the last steps form a cycle
    retrace: Callable[[Point, Limits], list[Step] | None] | None = None  # for a valuation that merging brought in


class Ledger:
    """Collects the union of what is added. With `one`, the first addition is enough."""

    def __init__(self, allowed: Polyhedron, one: bool = False) -> None:
        self.allowed, self._one = allowed, one
        self.found: list[Polyhedron] = []
        self.doubts: list[Polyhedron] = []  # found, but not proved
        self.unsettled: list[Polyhedron] = []  # neither found nor ruled out, though the search has ended
        self.example: Example | None = None  # of the first find, or of the best
        self.cleared: list[Polyhedron] = []  # proved to hold nothing to find, while the search may still go on
        self.states = 0  # expanded on its behalf, with polyhedra
        self.native_states = 0  # made by the native core, which is hundreds of times as fast
        self._in_vain = 0  # how often in a row no piece has held another
        self._open: list[Polyhedron] | None = [allowed]  # the rest of `allowed`, while it is simple

    @property
    def all_states(self) -> int:
        return self.states + self.native_states

    @property
    def exhausted(self) -> bool:
        """Whether every allowed valuation has been found."""
        return self._open == []

    @property
    def finished(self) -> bool:
        return self.exhausted or (self._one and bool(self.found) and not self.doubts)

    @property
    def needs_every_trace(self) -> bool:
        """Whether the answer takes more than knowing, for each valuation, if there is something to find."""
        return False

    def _clipped(self, part: Polyhedron) -> Polyhedron:
        """An `allowed` with too many corners is kept out of the zones."""
        return part if self.allowed.keeps_vertices else self.allowed.intersection(part)

    def add(self, part: Polyhedron) -> bool:
        """True if it may hold something new."""
        part = self._clipped(part)
        if part.is_empty() or self._settled(part):
            return False
        recent = self.found[-(reach := self._reach) :]
        self.found[-reach:] = [*(kept := [other for other in recent if not part.includes(other)]), part]
        self._in_vain *= len(kept) == len(recent)
        if self._open is not None:
            faces = part.constraints()
            left = [rest for piece in self._open for rest in subtract(piece, faces)]
            self._open = left if len(left) <= _MOST_OPEN else None
        return True

    def clear_all_but(self, zones: Iterable[Polyhedron]) -> None:
        """The valuations that none of these zones holds have nothing left to find. It gives up where that is dear."""
        left, seen = self._open if self._open and self.allowed.keeps_vertices else [], list[Polyhedron]()
        for zone in zones:
            if not left or len(left) > _MOST_OPEN:
                return
            part = shadow(zone, self.allowed.dimension)
            if not any(other.includes(part) for other in seen[-_MOST_OPEN:]):
                seen.append(part)
                left = [rest for piece in left for rest in subtract(piece, part.constraints())]
        self.cleared += [part for part in left if not any(other.includes(part) for other in self.cleared)]

    def leads(self, part: Polyhedron) -> bool:
        """Add a part. True if it should become the example."""
        return self.add(part) and len(self.found) == 1

    @property
    def _reach(self) -> int:
        return _LATEST if self._in_vain > _PATIENCE and self._in_vain % _STRIDE else _RECENT

    def _settled(self, part: Polyhedron) -> bool:
        self._in_vain += 1
        if any(piece.includes(part) for piece in self.found[: -self._reach - 1 : -1]):
            self._in_vain = 0
            return True
        if self._open is None:
            return False
        for index, piece in enumerate(self._open):
            if piece.meets(part):
                self._open.insert(0, self._open.pop(index))  # the next zone is likely to meet it too
                return False
        return True

    def wants(self, zone: Polyhedron) -> bool:
        """Whether a zone holds a valuation that is still in question."""
        return (not self.found and self.allowed.keeps_vertices) or not self._settled(
            shadow(zone, self.allowed.dimension)
        )


class OptimumLedger(Ledger):
    """Collects what comes nearest to the least value of `sign` times a parameter."""

    def __init__(self, allowed: Polyhedron, axis: int, sign: int) -> None:
        super().__init__(allowed)
        self._axis, self._sign = axis, sign
        self.best: tuple[Fraction | float, bool] | None = None  # the bound, and whether it is only approached

    @property
    def needs_every_trace(self) -> bool:
        """An optimum that is only approached comes with the whole of each part that approaches it."""
        return self.best is not None and self.best[1]

    def _rank(self, part: Polyhedron) -> tuple[Fraction | float, bool]:
        least = part.minimum([*[0] * self._axis, self._sign])
        return (least.value, not least.attained) if least else (float("-inf"), True)

    def add(self, part: Polyhedron) -> bool:
        part = self._clipped(part)
        if part.is_empty():
            return False
        bound, approached = rank = self._rank(part)
        if self.best is not None and rank > self.best:
            return False
        relation: Literal["<=", ">="] = "<=" if self._sign > 0 else ">="
        limit = () if approached else (axis_bound(part.dimension, self._axis, relation, self._sign * Fraction(bound)),)
        if rank != self.best:
            self.best, self.found, self._open = rank, [], [self.allowed.where(*limit)]
        return super().add(part.where(*limit))

    def wants(self, zone: Polyhedron) -> bool:
        if self.best is not None and (rank := self._rank(zone)) != self.best:
            return rank < self.best
        return super().wants(zone)
