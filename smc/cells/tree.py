"""A tree of cells in generated code, and what one run's outcome tree says about each of them."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy

from pta.native.code import Routine
from pta.native.machine import Machine
from pta.native.random import scramble
from pta.native.terms import BOOL, FORM, INT, REAL, Buffer, Cell, Term
from smc.cells.counts import BINS, KEPT_PLANES, CellCounts, CellNode, Counts, Reals
from smc.cells.forks import FAILURE, SUCCESS, UNKNOWN, Forks
from smc.cells.forms import FormCode
from smc.cells.polytopes import BOTH_SIDES, NEGATIVE_SIDE, POSITIVE_SIDE, ROOM, Plane

# The columns of `facts`. SKIP is the next node that is not below this one; LEAF is a leaf's number, or -1.
START, STOP, OPEN_FACES, LEVEL, SKIP, SIMULATES, LEAF, OVERFLOWS, SUCCEEDS, FAILS, PLANES = range(11)
_COLUMNS = PLANES + 1
_CENTRE, _RADII, _INVERSE_RADII, _DIRECTION = range(4)
_CLEARANCE = 1e-9  # of a cut, along a direction, from the last point where a run is not sure
_WORK_OF_A_CUT = 4  # times the corners of a cube


class CellTree:
    def __init__(self, code: FormCode, forks: Forks) -> None:
        self.code, self.forks, self.polytopes = code, forks, forks.polytopes
        self.size, self.work = code.cell(INT), code.cell(INT)
        self._facts, self._histograms = Buffer(code, INT), Buffer(code, INT)
        self._vectors, self._planes = Buffer(code, FORM), Buffer(code, FORM)
        # What `scan` finds: the extent, along the leaf's direction, of where the run may fail and where it may succeed.
        self._last_failure, self._first_success = code.cell(REAL), code.cell(REAL)
        self.saw_unknown, self._wants_planes, self._direction = code.cell(BOOL), code.cell(BOOL), code.cell(FORM)
        self._telling, self._telling_rank, self._telling_side, self._crossings = (code.cell(INT) for _ in range(4))

    def fact(self, node: Term, column: int) -> Cell:
        return self._facts[node * _COLUMNS + column]

    def _vector(self, node: Term, which: int) -> Term:
        return self._vectors[node * 4 + which].get()

    def enter(self, node: Term) -> None:
        """Make a cell the polytope at level 0."""
        polytopes = self.polytopes
        polytopes.starts[0], polytopes.stops[0] = self.fact(node, START), self.fact(node, STOP)
        polytopes.open_faces[0] = self.fact(node, OPEN_FACES)

    def set_frame(self, node: Term) -> None:
        """Let forms range over this cell's bounding box."""
        frame = self.forks.centre, self.forks.radii, self.forks.inverse_radii
        for cell, which in zip(frame, (_CENTRE, _RADII, _INVERSE_RADII), strict=True):
            cell.set(self._vector(node, which))

    @functools.cached_property
    def narrow(self) -> Routine:
        """Go down an outcome tree for as long as the cell, which has been entered, lies on one side."""
        code, forks = self.code, self.forks

        @code.routine(INT, INT, result=INT)
        def narrow(node: Term, root: Term) -> Term:
            tree = code.local(INT, root)
            with code.loop() as loop:
                code.jump(loop.done, tree < 0)
                self.work.add(1)
                plane = forks.plane(tree)
                value = code.dot(plane.vector, self._vector(node, _CENTRE))
                reach = code.dot(code.absolute(plane.vector), self._vector(node, _RADII)) + plane.margin * 2.0
                sides = code.local(INT, code.select(value > 0, POSITIVE_SIDE, NEGATIVE_SIDE))
                with code.when(abs(value) <= reach):
                    sides.set(self.polytopes.sides(code.term(0), plane))
                code.jump(loop.done, sides.equals(BOTH_SIDES))
                tree.set(code.select(sides.equals(POSITIVE_SIDE), forks.positive[tree], forks.negative[tree]))
            return tree

        return narrow

    def scan(self, node: Term, tree: Term) -> None:
        """Find where in a leaf, which has been entered, each outcome lies."""
        self._last_failure.set(-math.inf)
        self._first_success.set(math.inf)
        self._direction.set(self._vector(node, _DIRECTION))
        self.saw_unknown.set(False)
        self._telling_rank.set(-1)
        self._wants_planes.set(self.fact(node, PLANES) < KEPT_PLANES)
        self._scan(0, tree)

    @functools.cached_property
    def _scan(self) -> Routine:
        code, forks, polytopes = self.code, self.forks, self.polytopes

        @code.routine(INT, INT)
        def scan(level: Term, tree: Term) -> None:
            with code.when(tree < 0):
                low, high = polytopes.extent(level, self._direction.get())
                self._last_failure.set(code.max(self._last_failure, code.select(tree.equals(SUCCESS), -math.inf, high)))
                self._first_success.set(code.min(self._first_success, code.select(tree.equals(FAILURE), math.inf, low)))
                self.saw_unknown.set(self.saw_unknown | tree.equals(UNKNOWN))
                code.leave()
            plane = forks.plane(tree)
            sides = polytopes.sides(level, plane)
            self.work.add(1)
            with code.when(sides.differs(BOTH_SIDES)):
                code.itself(level, code.select(sides.equals(POSITIVE_SIDE), forks.positive[tree], forks.negative[tree]))
                code.leave()
            self.work.add(_WORK_OF_A_CUT << code.parameters)
            for side, children in ((POSITIVE_SIDE, forks.positive), (NEGATIVE_SIDE, forks.negative)):
                with code.when(polytopes.cut(level, plane, side)) as start_else:
                    if side == POSITIVE_SIDE:
                        self._note_border(tree, level + 1)
                    code.itself(level + 1, children[tree])
                    start_else()
                    code.itself(level, UNKNOWN)

        return scan

    def _merit_at(self, root: Term, point: Term) -> Term:
        """The outcome at one point, as a number: 1 for success, -1 for failure, and otherwise 0."""
        code, forks, tree = self.code, self.forks, self.code.local(INT, root)
        with code.loop() as loop:
            code.jump(loop.done, tree < 0)
            is_positive = code.dot(forks.plane(tree).vector, point) > 0
            tree.set(code.select(is_positive, forks.positive[tree], forks.negative[tree]))
        return tree.equals(SUCCESS).to(INT) - tree.equals(FAILURE).to(INT)

    def _note_border(self, tree: Term, level: Term) -> None:
        """Keep, by lot, one of the planes at which the outcome changes. This one has just made the polytope of a
        level."""
        code, forks = self.code, self.forks
        self._crossings.add(1)
        rank = scramble(self._crossings) >> 44
        with code.when((rank > self._telling_rank) & self._wants_planes):
            point = self.polytopes.middle_on(level, forks.plane(tree))
            rise = self._merit_at(forks.positive[tree].get(), point) - self._merit_at(forks.negative[tree].get(), point)
            with code.when(rise.differs(0)):
                self._telling_rank.set(rank)
                self._telling.set(tree)
                self._telling_side.set(code.select(rise > 0, 1, -1))

    def record(self, node: Term) -> None:
        """Count what `scan` found."""
        code, leaf = self.code, self.fact(node, LEAF).get()
        with code.when(self._last_failure.equals(-math.inf) | self._first_success.equals(math.inf)) as start_else:
            self.fact(node, SUCCEEDS).add(self._last_failure.equals(-math.inf))
            self.fact(node, FAILS).add(self._first_success.equals(math.inf))
            start_else()
            above = code.intrinsic("ceil", (self._last_failure + _CLEARANCE) * BINS)
            below = code.intrinsic("floor", (self._first_success - _CLEARANCE) * BINS)
            for half, step in enumerate((above, below)):
                self._histograms[(leaf * 2 + half) * (BINS + 1) + code.min(code.max(step, 0.0), BINS).to(INT)].add(1)
            kept = self.fact(node, PLANES)
            with code.when(self._telling_rank >= 0):
                plane: Plane = self.forks.plane(self._telling.get())
                row = code.with_lane(plane.vector, code.parameters + 1, plane.holder)
                row = code.with_lane(row, code.parameters + 2, self._telling_side)
                self._planes[leaf * KEPT_PLANES + kept] = row
                kept.add(1)

    # In Python

    def load(self, machine: Machine, nodes: Sequence[CellNode]) -> None:
        """Write the cells, and set every count to zero."""
        width, lanes, polytopes = self.code.width, slice(1, 1 + self.code.parameters), self.polytopes
        sizes = numpy.array([len(node.shape.vertices) for node in nodes])
        stops, levels = sizes.cumsum(), [node.level for node in nodes]
        points = numpy.concatenate([node.shape.vertices for node in nodes])
        vertices = _view(machine, polytopes.vertices, len(points) + ROOM).reshape(-1, width)[: len(points)]
        vertices[:], vertices[:, 0], vertices[:, lanes] = 0.0, 1.0, points
        _view(machine, polytopes.masks, len(points) + ROOM)[: len(points)] = numpy.concatenate(
            [n.shape.masks for n in nodes]
        )

        skips, ancestors = numpy.full(len(nodes), len(nodes)), list[int]()
        for index, level in enumerate(levels):
            while ancestors and levels[ancestors[-1]] >= level:
                skips[ancestors.pop()] = index
            ancestors.append(index)
        is_leaf = skips == numpy.arange(1, len(nodes) + 1)
        scanned = is_leaf & numpy.array([node.direction is not None for node in nodes])
        facts = self._rows(machine, len(nodes))
        facts[:] = 0
        facts[:, START], facts[:, STOP], facts[:, LEVEL], facts[:, SKIP] = stops - sizes, stops, levels, skips
        facts[:, OPEN_FACES] = [node.shape.open_faces for node in nodes]
        facts[:, SIMULATES] = is_leaf | numpy.array([node.simulates for node in nodes])
        facts[:, LEAF] = numpy.where(scanned, scanned.cumsum() - 1, -1)

        vectors = _view(machine, self._vectors, 4 * len(nodes)).reshape(len(nodes), 4, width)
        low, high = (end.reduceat(points, stops - sizes) for end in (numpy.minimum, numpy.maximum))
        radii = (high - low) / 2
        vectors[:] = 0.0
        vectors[:, _CENTRE, 0], vectors[:, _CENTRE, lanes], vectors[:, _RADII, lanes] = 1.0, (low + high) / 2, radii
        vectors[:, _INVERSE_RADII, lanes] = numpy.divide(1.0, radii, out=numpy.zeros_like(radii), where=radii > 0)
        for index in scanned.nonzero()[0]:
            vectors[index, _DIRECTION, : lanes.stop] = nodes[index].direction
        _view(machine, self._histograms, int(scanned.sum()) * 2 * (BINS + 1))[:] = 0
        _view(machine, self._planes, int(scanned.sum()) * KEPT_PLANES)
        machine[self.size], machine[polytopes.free] = len(nodes), len(points)
        machine[self.work] = machine[self._crossings] = 0

    def _rows(self, machine: Machine, count: int) -> Counts:
        return _view(machine, self._facts, count * _COLUMNS).reshape(count, _COLUMNS)

    def counts(self, machine: Machine, runs: int, endings: Counts, unsure: Counts) -> CellCounts:
        facts = self._rows(machine, machine[self.size])
        sure, latest = facts[:, [SUCCEEDS, FAILS]].copy(), dict[int, int]()
        for index, level in enumerate(facts[:, LEVEL].tolist()):
            if level:
                sure[index] += sure[latest[level - 1]]
            latest[level] = index
        kept = facts[facts[:, LEAF] >= 0, PLANES]
        histograms = _view(machine, self._histograms, len(kept) * 2 * (BINS + 1)).reshape(len(kept), 2, BINS + 1).copy()
        rows: Reals = _view(machine, self._planes, len(kept) * KEPT_PLANES).reshape(
            len(kept), KEPT_PLANES, self.code.width
        )
        planes = [rows[leaf, :count, : self.code.parameters + 3].copy() for leaf, count in enumerate(kept)]
        overflows = facts[:, OVERFLOWS].copy()
        return CellCounts(
            runs, machine[self.work], sure, overflows, endings, histograms[:, 0], histograms[:, 1], planes, unsure
        )


def _view(machine: Machine, buffer: Buffer, length: int) -> numpy.ndarray[Any, Any]:
    return numpy.ctypeslib.as_array(machine.reserve(buffer, max(length, 1)))[
        : length * machine.code.words_of(buffer.kind)
    ]
