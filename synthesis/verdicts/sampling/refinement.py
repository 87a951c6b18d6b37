"""Colouring a box by runs that are decided on whole cells.

A run that succeeds on all of a set is a sample of an event whose probability is at most that of any point in the set.
So an exact binomial test on such runs holds at every point. The work goes in rounds. Each has fresh runs, so the cells
and directions that earlier rounds chose are fixed as far as it can tell, and it shares its part of the error among
them. The cuts along one direction are nested, so one test pays for them all.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy

from pta.linear import Constraint, Piece
from smc.cells.counts import BINS, CellCounts, CellNode, Reals
from smc.statistics.binomial import least_significant
from synthesis.verdicts.sampling.cells import SAMPLES, ConvexCell, CutDirection
from synthesis.verdicts.sampling.claim import SideOfLevel
from synthesis.verdicts.sampling.sources import CellRuns
from synthesis.verdicts.sampling.splitting import ForkPlanes

_FIRST_RUNS = 128
_EVENTS_TO_STEER = 24  # of the rarer outcome; with fewer, a round cannot see the border
_LAST_ROUND = 0.8  # its share of the error
_WORTH_SPLITTING = 0.25  # the part of what is undecided in a cell that smaller cells would decide
_LEAST_GAIN = 0.016  # of the box, from one split, times the most cells
_DEEPEST = 150
_SETTLED = 0.1  # a share of the leaves: with fewer splits than this, the cells have found the border
_FEW_UNSURE, _MOST_REPLAYS = 0.1, 6  # of the runs; and rounds that steer by those alone
_SPARE_RUNS, _CHEAP = 2, 0.1  # times the runs; and the share of the work that they may then take
_MORE_RUNS = 1, 2, 4, 8
_MORE_CELLS = 3  # times the cells, while the aim is out of reach
_WORTH_TRIMMING, _CLOSE_UP = 0.35, 0.04  # of a leaf: what a trim cuts off, and what it may leave


class RefinementPlan(NamedTuple):
    error: float  # of calling some point above the level that is not; and the same for below
    band: float  # the aim is that little stays undecided at over twice this from the level
    little: float  # a share of the box
    runs: int  # of the last round, if the work allows; several times as many if the aim needs them
    work: float
    cells: int


@dataclass(eq=False)
class _CellInTree:
    cell: ConvexCell
    direction: CutDirection
    children: list["_CellInTree"] = field(default_factory=list)
    side: SideOfLevel = None
    simulates: bool = True
    cuts: list[tuple[Constraint, bool]] = field(default_factory=list)  # each face has one side of the level
    cut_runs: int = 0  # how many runs are behind those

    def is_active(self) -> bool:
        return any(child.is_active() for child in self.children) if self.children else self.side is None


_Listing = Sequence[tuple[_CellInTree, int]]  # cells in preorder, each with its level


def _as_nodes(listed: _Listing) -> list[CellNode]:
    return [
        CellNode(node.cell.shape, level, node.simulates, None if node.children else node.direction.plane)
        for node, level in listed
    ]


class _Look(NamedTuple):
    """What some runs show of each leaf."""

    leaves: list[_CellInTree]
    counts: CellCounts
    runs: int
    depth: int
    sure: Reals  # how many succeed, and how many fail, on all of it
    succeed: Reals  # for each cut, how many succeed on all that lies above it
    fail: Reals  # and how many fail on all that lies below it

    @staticmethod
    def of(listed: _Listing, counts: CellCounts, runs: int) -> "_Look":
        indices = [index for index, (node, _) in enumerate(listed) if not node.children]
        sure, depth = counts.sure[indices], max(level for _, level in listed)
        succeed = sure[:, :1] + counts.succeeds_above.cumsum(axis=1)
        fail = sure[:, 1:] + counts.fails_below[:, ::-1].cumsum(axis=1)[:, ::-1]
        return _Look([listed[index][0] for index in indices], counts, runs, depth, sure, succeed, fail)


class Refinement:
    """A tree of cells that is refined round by round. `parts` is right at any moment, so a limit may stop it anywhere.
    A further plan goes on from the same cells."""

    def __init__(self, whole: ConvexCell, level: float, source: CellRuns) -> None:
        self._level, self._source, self._runs = level, source, _FIRST_RUNS
        self._root = _CellInTree(whole, whole.direction(whole.extents))
        self.endings = numpy.zeros(4, int)
        # Shares of the box: what is undecided, and what is so because runs were not sure, and not for want of runs.
        self.undecided = self.blurred = 1.0

    def _listed(self, node: _CellInTree, level: int = 0) -> Iterator[tuple[_CellInTree, int]]:
        """The undecided cells in preorder, each with its depth. A cell with only one undecided child is left out."""
        active = [child for child in node.children if child.is_active()]
        if len(active) != 1:
            yield node, level
        for child in active:
            yield from self._listed(child, level + (len(active) > 1))

    def rounds(self, plan: RefinementPlan) -> Iterator[float]:
        """Do the work, and after each round say what share of it is done."""
        runs, is_last, work, number = self._runs, False, 0, 0
        while self._root.is_active() and work < plan.work:
            listed, number = list(self._listed(self._root)), number + 1
            error = plan.error * (_LAST_ROUND if is_last else (1 - _LAST_ROUND) * 8 / ((number + 7) * (number + 8)))
            counts = self._source.count(_as_nodes(listed), runs, (plan.work - work) * (4 if is_last else 1))
            look = self._certified(listed, counts, runs, error)
            if counts.runs < runs:
                return
            cost, work = counts.work / runs, work + counts.work
            aim, gains, most_cells = self._outlook(look, plan, runs if is_last else (plan.work - work) / cost)
            if is_last:
                return
            may_replay = 0 < len(counts.unsure) < _FEW_UNSURE * runs and runs * self._rarer >= _EVENTS_TO_STEER / 2
            splits = self._steer(look, gains, most_cells * (aim >= 4 * runs or may_replay))
            for _ in range(_MOST_REPLAYS * may_replay):
                if splits < _SETTLED or work > plan.work / 2:
                    break
                look = self._replayed(counts)
                work += look.counts.work
                splits = self._steer(look, *self._outlook(look, plan, (plan.work - work) / cost)[1:])
            self._runs, runs = runs, math.ceil(runs * self._growth(runs, splits))
            if runs > aim / (3 if splits else 8):
                cost *= 1 + splits / 2
                runs, is_last = max(1, min(aim, int((plan.work - work) / cost))), True
                if runs < 2 * self._runs and not splits and not may_replay:
                    return
            yield max(work / plan.work, min(self._runs / aim, 1.0))

    @property
    def _rarer(self) -> float:
        return min(self._level, 1 - self._level)

    def _outlook(self, look: _Look, plan: RefinementPlan, affordable: float) -> tuple[int, Reals, int]:
        """How many runs the last round should have, what splitting each leaf would gain, and the most cells."""
        samples, volume = _Samples(look, self._level), self._root.cell.volume
        # What earlier rounds show of the band is noisy, so where runs are cheap, there are more than seem needed.
        least = min(_SPARE_RUNS * plan.runs, affordable * _CHEAP)
        for factor in _MORE_RUNS:
            aim = max(int(min(max(plan.runs * factor, least), affordable)), 1) if affordable != look.runs else look.runs
            bars = numpy.array(self._needed(aim, plan.error * _LAST_ROUND / len(look.leaves))) / aim
            if is_met := samples.far(bars, self._level, 2 * plan.band) < plan.little * volume:
                break
        gains, undecided = samples.gains(bars)
        self.undecided, self.blurred = float(undecided.sum()) / volume, float(gains.sum()) / volume
        most_cells = plan.cells * (1 if is_met else _MORE_CELLS) * (look.depth < _DEEPEST)
        return aim, gains * (gains > _WORTH_SPLITTING * undecided), most_cells

    def _replayed(self, earlier: CellCounts) -> _Look:
        """Where nearly all runs are sure on the whole tree, the few others can steer again at little cost."""
        listed = list(self._listed(self._root))
        counts = self._source.again(_as_nodes(listed), earlier.unsure.tolist())
        return _Look.of(listed, counts._replace(sure=counts.sure + earlier.sure[0]), earlier.runs)

    def _growth(self, runs: int, split_share: float) -> float:
        """Runs grow quickly until they can see the border, and slowly while the cells are still finding it."""
        if split_share < _SETTLED or 0 < runs * self._rarer < _EVENTS_TO_STEER:
            return 3.0
        return 1.1 if split_share > 1 / 4 else 1.7

    def _certified(self, listed: _Listing, counts: CellCounts, runs: int, error: float) -> _Look:
        """Colour by fresh runs. If the work ran out first, the runs that are missing count as sure nowhere."""
        look, self.endings = _Look.of(listed, counts, runs), self.endings + counts.endings
        needed = self._needed(runs, error / len(look.leaves))
        for node, *counted in zip(look.leaves, look.sure, look.succeed, look.fail, strict=True):
            _certify(node, runs * (counts.runs == runs), needed, *counted)
        for (node, _), overflows in zip(listed, counts.overflows, strict=True):
            node.simulates &= overflows < runs / 4
        return look

    def _steer(self, look: _Look, gains: Reals, most_cells: int) -> float:
        """Split the leaves that gain most, and turn the others. It returns the share that was split."""
        room = max(most_cells - sum(node.side is None for node in look.leaves), 0)
        least = max(_LEAST_GAIN * self._root.cell.volume / max(most_cells, 1), gains.max() / 30)
        wanted = [leaf for leaf in (-gains).argsort(kind="stable") if gains[leaf] >= least]
        axes, chosen, splits = 2 if 6 * len(wanted) < room else 1, set(wanted[:room]), 0
        for leaf, node in enumerate(look.leaves):
            if node.side is None:
                is_split = leaf in chosen and node.cell.is_simple
                rest = _trimmed(node) if is_split else node
                planes = ForkPlanes(rest.cell, look.counts.planes[leaf])
                is_split &= rest.cell.volume > _CLOSE_UP * node.cell.volume  # otherwise look at it first
                splits += _prepare(rest, planes, planes.split(axes) if is_split else []) or rest is not node
        return splits / len(look.leaves)

    def _needed(self, runs: int, error: float) -> tuple[int, int]:
        """How many runs must succeed to show that the number is above the level, and fail to show it below."""
        return least_significant(runs, self._level, error), least_significant(runs, 1 - self._level, error)

    def parts(self) -> list[tuple[ConvexCell, Piece, SideOfLevel]]:
        """The parts of the box, each as a cell, further faces that narrow it, and its side of the level. They do not
        overlap, and make up the whole. Some may be empty."""

        def of(node: _CellInTree) -> list[tuple[ConvexCell, Piece, SideOfLevel]]:
            if node.children:
                found = [part for child in node.children for part in of(child)]
                return found if len({side for *_, side in found}) > 1 else [(node.cell, (), found[0][2])]
            if node.side is not None:
                return [(node.cell, (), node.side)]
            rest = tuple(face.negated() for face, _ in node.cuts)
            return [*((node.cell, (face,), side) for face, side in node.cuts), (node.cell, rest, None)]

        return of(self._root)


def _certify(node: _CellInTree, runs: int, needed: tuple[int, int], sure: Reals, succeed: Reals, fail: Reals) -> None:
    """Colour what the counts show: all of the cell, or what lies past a cut at either end of its direction."""
    if sure[0] >= needed[0] or sure[1] >= needed[1]:
        node.side = bool(sure[0] >= needed[0])
        return
    direction, cuts = node.direction, list[tuple[Constraint, bool]]()
    if runs >= node.cut_runs and direction.high - direction.low > 1e-9 * abs(direction.high):
        above, below = int((succeed < needed[0]).sum()), int((fail >= needed[1]).sum()) - 1
        if above < BINS - 1:
            cuts.append((direction.above(above / BINS, (above + 0.4) / BINS), True))
        if below > 1:
            cuts.append((direction.above((below - 0.4) / BINS, below / BINS).mirrored(">"), False))
        node.cuts, node.cut_runs = cuts, runs


class _Samples:
    """A forecast of what more runs would decide. For sample points of each leaf, it holds the shares of runs that
    succeed on all of the leaf above the point, and that fail on all of it below. Its `bars` are the shares of successes
    and of failures that a colour needs."""

    def __init__(self, look: _Look, level: float) -> None:
        leaves, succeed, fail = look.leaves, look.succeed / look.runs, look.fail / look.runs
        planes = (leaf.direction.plane for leaf in leaves)
        heights = numpy.array([leaf.cell.samples @ p[1:] + p[0] for leaf, p in zip(leaves, planes, strict=True)])
        # The points may all miss a thin band, so the two steps at which the shares cross the level count too.
        steps = numpy.clip(heights * BINS, 0, BINS - 1).astype(int)
        edges = [(succeed < level).sum(axis=1) - 1, (fail > 1 - level).sum(axis=1) - 1]
        steps = numpy.column_stack([steps, numpy.clip(edges, 0, BINS - 1).T])
        self._weights = numpy.append(numpy.full(SAMPLES, 1 / SAMPLES), [1 / BINS] * len(edges))
        self._succeed, self._fail = numpy.take_along_axis(succeed, steps, 1), numpy.take_along_axis(fail, steps + 1, 1)
        self._volumes = numpy.array([leaf.cell.volume * (leaf.side is None) for leaf in leaves])

    def _undecided(self, bars: Reals) -> Reals:
        return numpy.asarray((self._succeed < bars[0]) & (self._fail < bars[1]))

    def far(self, bars: Reals, level: float, distance: float) -> float:
        """The volume that these bars would leave undecided, though it seems to be farther from the level than this."""
        is_far = abs((self._succeed + 1 - self._fail) / 2 - level) + (1 - self._fail - self._succeed) / 4 > distance
        return float((self._undecided(bars) * is_far) @ self._weights @ self._volumes)

    def gains(self, bars: Reals) -> tuple[Reals, Reals]:
        """For each leaf, the volume that smaller cells could decide, and the volume that these bars would leave."""
        undecided, unsure = self._undecided(bars), 1 - self._fail - self._succeed
        blurred = undecided * unsure / numpy.maximum(unsure + max(bars.sum() - 1, 0), 1e-300)
        return blurred @ self._weights * self._volumes, undecided @ self._weights * self._volumes


def _trimmed(node: _CellInTree) -> _CellInTree:
    """Cut off what is decided, if that is much of a leaf. The result is the leaf that is left."""
    for face, side in node.cuts:
        plane = node.cell.cube.plane(face)
        if (node.cell.samples @ plane[1:] + plane[0] > 0).mean() > _WORTH_TRIMMING and (cells := node.cell.cut(face)):
            others = [cut for cut in node.cuts if cut[0] != face]
            rest = _CellInTree(cells[1], node.direction, cuts=others, cut_runs=node.cut_runs)
            node.children, node = [_CellInTree(cells[0], node.direction, side=side), rest], rest
    return node


def _prepare(node: _CellInTree, planes: ForkPlanes, faces: Sequence[Constraint]) -> bool:
    """Prepare a leaf for the next round: turn its direction, or split it. True if it was split."""
    if faces and (cells := node.cell.cut(faces[0])):
        node.children = [_CellInTree(cell, node.direction, cuts=node.cuts, cut_runs=node.cut_runs) for cell in cells]
        for child in node.children:
            _prepare(child, ForkPlanes(child.cell, planes.rows), faces[1:])
        return True
    slopes = planes.slopes()
    node.direction = node.cell.direction(node.direction.plane[1:] if slopes is None else slopes)
    return False
