"""What goes into a batch of runs on cells, and what comes out. All of it is plain arrays, which can be sent to
workers."""

from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray

Reals = NDArray[Any]  # of floats
Counts = NDArray[numpy.int64]

BINS = 512  # the steps in which a cell can be cut along its direction
MOST_UNSURE = 200_000  # that one batch lists
KEPT_PLANES = 96  # for each leaf


class CellShape(NamedTuple):
    """A convex cell, in coordinates that make the whole box the cube [-1, 1]^d."""

    vertices: Reals  # one row each
    masks: Counts  # for each vertex, a bit for each face that it lies on
    open_faces: int  # a bit for each face that is not part of the cell


class CellNode(NamedTuple):
    """Cells form a tree, listed in preorder. A run that is sure on a cell is not looked at again below it."""

    shape: CellShape
    level: int
    simulates: bool = (
        True  # false if runs fork too often here to be worth following, so that they wait for its children
    )
    direction: Reals | None = None  # of a leaf: an affine function, constant first, that rises from 0 to 1 across it


class CellCounts(NamedTuple):
    """What a batch of runs has shown about each node of a tree of cells."""

    runs: int
    work: int  # a measure of effort that is the same on every machine
    sure: Counts  # [node, 0 or 1]: runs that succeed, or fail, on all of the cell
    overflows: Counts  # [node]: runs that had too many paths when they were simulated there
    endings: Counts  # paths that ended in a timelock, were Zeno, were cut off, or cut a stated delay short
    # The rest is for leaves, in their order, and counts the runs that are not sure there.
    succeeds_above: Counts  # [leaf, j]: those that succeed wherever the direction exceeds j / BINS, but for no lower j
    fails_below: Counts  # [leaf, j]: those that fail wherever the direction is below j / BINS, but for no higher j
    # For each leaf, some planes at which runs fork. Each row is a plane, the side that holds it, and the side that
    # succeeds: 1 for the positive one, or -1.
    planes: list[Reals]
    unsure: Counts  # the numbers of the runs that were not sure on the first node, if they are few; see MOST_UNSURE

    def plus(self, later: "CellCounts") -> "CellCounts":
        planes = [
            ours if len(ours) >= KEPT_PLANES else numpy.concatenate([ours, theirs])[:KEPT_PLANES]
            for ours, theirs in zip(self.planes, later.planes, strict=True)
        ]
        unsure = numpy.concatenate([self.unsure, later.unsure])
        return CellCounts(*(ours + theirs for ours, theirs in zip(self[:-2], later[:-2], strict=True)), planes, unsure)  # type: ignore[operator, call-arg]
