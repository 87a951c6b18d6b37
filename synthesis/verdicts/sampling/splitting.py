"""Where to split a cell, and in which direction its probability rises, judged by the planes at which its runs fork.

Nothing here bears on whether a colour is right. Colours are certified later, on runs that these choices have not seen.
"""

from collections import Counter

import numpy

from pta.linear import Constraint
from smc.cells.counts import Reals
from smc.cells.polytopes import NEGATIVE_SIDE, NEITHER_SIDE
from synthesis.verdicts.sampling.cells import ConvexCell

_COMMON = 0.2  # the share of a cell's forks at which one plane is worth following exactly
_OPPOSED, _PARTLY_OPPOSED, _PARALLEL = 0.5, 0.85, 0.97
_SMALLEST_EXTENT = 1e-7


class ForkPlanes:
    """Some planes at which runs fork in a cell, in the form that `CellCounts.planes` has."""

    def __init__(self, cell: ConvexCell, rows: Reals) -> None:
        heights = cell.vertices @ rows[:, 1:-2].T + rows[:, 0]
        reach = 1e-10 * abs(rows[:, 1:-2]).sum(axis=1)
        self._cell, self.rows = cell, rows[(heights.min(axis=0) <= reach) & (heights.max(axis=0) >= -reach)]
        # Normals are measured in the cell's own extents, and the signs turn them to the side of success.
        normals = self.rows[:, 1:-2] * cell.extents
        self._normals = normals / numpy.maximum(numpy.linalg.norm(normals, axis=1, keepdims=True), 1e-300)
        self._signs = self.rows[:, -1]

    def _rise(self) -> Reals:
        return self._signs @ self._normals / max(1, len(self._signs))  # type: ignore[no-any-return]

    def slopes(self) -> Reals | None:
        """The slopes of the probability, in the cube's coordinates. None if the planes do not show them."""
        rise = self._rise()
        return rise / numpy.maximum(self._cell.extents, 1e-300) if rise.any() else None

    def split(self, axes: int = 1) -> list[Constraint]:
        """Faces to split along, one after the other: a plane that many runs share, or else across up to so many
        axes."""
        cell = self._cell
        if face := self._shared_plane() or self._valley():
            return [face]
        scores = self._disagreement() if len(self.rows) else cell.extents
        scores = numpy.where(cell.extents > _SMALLEST_EXTENT, scores + 1e-9 * cell.extents, 0.0)
        best = (-scores).argsort(kind="stable")[:axes]
        return [cell.across(axis) for axis in best if scores[axis] > scores.max() / 2]

    def _shared_plane(self) -> Constraint | None:
        """Where the probability jumps. Of several such planes, the one that halves the cell best."""
        cell, fixed = self._cell, self.rows[self.rows[:, -2] != NEITHER_SIDE]
        if len(fixed) < max(2, _COMMON * len(self.rows)):
            return None
        planes = fixed[:, :-2] / abs(fixed[:, 1:-2]).sum(axis=1, keepdims=True)
        keys = [tuple(row) for row in planes.round(9).tolist()]
        counts, first = Counter(keys), {key: index for index, key in reversed(list(enumerate(keys)))}
        positive = (cell.samples @ planes[:, 1:].T + planes[:, 0] > 0).mean(axis=0)
        balance = numpy.minimum(positive, 1 - positive) + 0.05
        for key in sorted(counts, key=lambda key: -counts[key] * balance[first[key]])[:3]:
            index = first[key]
            face = cell.cube.exact_face(planes[index], strict=fixed[index, -2] == NEGATIVE_SIDE)
            if face and cell.polyhedron.truth(face) is None:
                return face
        return None

    def _valley(self) -> Constraint | None:
        """Parallel planes that face each other are the walls of a valley or a ridge. Split along its middle."""
        if len(self._signs) < 8 or numpy.linalg.norm(self._rise()) > _PARTLY_OPPOSED:
            return None
        sizes, axes = numpy.linalg.svd(self._normals, full_matrices=False)[1:]
        if sizes[0] ** 2 < _PARALLEL * (sizes**2).sum():
            return None
        cell = self._cell
        direction = cell.direction(axes[0] / numpy.maximum(cell.extents, 1e-300))
        middle, step = cell.vertices.mean(axis=0), axes[0] * cell.extents
        # Where each plane meets the line through the middle of the cell, as a share of the direction's range.
        along = self.rows[:, 1:-2] @ step
        distances = -(self.rows[:, 1:-2] @ middle + self.rows[:, 0]) / numpy.where(along == 0, 1.0, along)
        shares = direction.plane[0] + direction.plane[1:] @ middle + distances * (direction.plane[1:] @ step)
        low, high = numpy.quantile(shares, [0.4, 0.6])
        if direction.high - direction.low < _SMALLEST_EXTENT * abs(direction.high) or not low + 1e-6 < high:
            return None
        face = direction.above(low, high)
        return face if cell.polyhedron.truth(face) is None else None

    def _disagreement(self) -> Reals:
        """For each axis, how much the planes lean along it in a way that one slanted cut cannot follow."""
        rise = self._rise()
        if numpy.linalg.norm(rise) <= _OPPOSED:
            return abs(self._normals).mean(axis=0)  # type: ignore[no-any-return]
        pivot = abs(rise).argmax()
        facing = self._signs * (self._normals @ rise) > 0
        leaning = self._normals - numpy.outer(self._normals[:, pivot] * facing, rise / rise[pivot])
        scores: Reals = abs(leaning).mean(axis=0)
        # A cell that is long in the direction of the rise shows planes from far off the border, which mislead.
        scores[pivot] = max(
            scores[pivot], 0.3 * scores.max() * abs(rise[pivot]) / max(abs(rise).sum() - abs(rise[pivot]), 1e-9)
        )
        return scores
