"""Finding, in floating point, what a survey knows near a convex shape."""

import math
from collections.abc import Sequence

import numpy

from pta.geometry.polyhedra import Polyhedron
from pta.linear import Number
from smc.cells.counts import Reals
from synthesis.results import Heat, Part
from synthesis.verdicts.sampling.cells import Cube

_CLEARLY = 1e-9  # in the cube


class PartLookup:
    def __init__(self, parts: Sequence[Part], box: Sequence[tuple[Number, Number]]) -> None:
        self._parts, self._cube = parts, Cube(box)
        faces = {face: None for part in parts for face in part.constraints if face.relation != "="}
        rows = {face: row for row, face in enumerate(faces, 1)}
        self._planes = numpy.array([numpy.zeros(len(box) + 1), *map(self._cube.plane, faces)])
        lists = [[0, *(rows.get(face, 0) for face in part.constraints)] for part in parts]
        self._rows, self._starts = numpy.concatenate(lists), numpy.cumsum([0, *map(len, lists[:-1])])

    def near(self, shape: Polyhedron) -> list[Part]:
        """The parts that may meet the shape: all but those with a face that has the whole shape clearly outside it."""
        heights = self._cube.places(shape.vertices()) @ self._planes[:, 1:].T + self._planes[:, 0]
        is_apart = numpy.logical_or.reduceat((heights.max(axis=0) < -_CLEARLY)[self._rows], self._starts)
        return [self._parts[index] for index in (~is_apart).nonzero()[0].tolist()]


class HeatLookup:
    def __init__(self, heat: Heat, box: Sequence[tuple[Number, Number]]) -> None:
        self._values, self._runs = numpy.array(heat.values, float).reshape(heat.counts), heat.runs
        self._cube = Cube(box)

    def within(self, shape: Polyhedron) -> tuple[float, float] | None:
        return self.around(self._cube.places(shape.vertices())) if shape.keeps_vertices else None

    def around(self, places: Reals) -> tuple[float, float] | None:
        """Roughly, where the probability lies: from the grid points in and around the bounding box of some places."""
        indices = (places + 1) / 2 * (numpy.array(self._values.shape) - 1)
        ends = zip(indices.min(axis=0).tolist(), indices.max(axis=0).tolist(), strict=True)
        block = self._values[tuple(slice(math.floor(a + _CLEARLY), math.ceil(b - _CLEARLY) + 1) for a, b in ends)]
        known = block[~numpy.isnan(block)]
        if not known.size:
            return None
        least, greatest = float(known.min()), float(known.max())
        return max(least - self._reach(least), 0.0), min(greatest + self._reach(greatest), 1.0)

    def _reach(self, share: float) -> float:
        """About half of a 99% interval."""
        return 2.6 * math.sqrt(max(share * (1 - share), 0.0) / self._runs) + 5 / self._runs
