"""A few short inequalities that describe most of a region of many pieces, and no point outside it.

Everything outside the region is given as convex obstacles. A piece avoids an obstacle if one of its faces has the
whole obstacle beyond it. Floating point chooses the faces, so as to keep as many sample points of the region as
possible. Wherever a face passes close to an obstacle, exact arithmetic checks the piece. Importing this loads numpy.
"""

import itertools
import math
from collections.abc import Iterable, Sequence
from fractions import Fraction

import numpy
from numpy.typing import NDArray

from pta.geometry.polyhedra import Polyhedron
from pta.linear import Constraint, Piece, Region, constraint

Floats = NDArray[numpy.float64]
Slopes = tuple[Fraction, ...]  # of a face that reads `slopes · point < bound`

_MOST_PIECES, _MOST_FACES = 4, 5
_COST_OF_A_FACE = 0.018  # the share of the region that one more inequality must add
_ENOUGH = 0.96  # of the region
_MOST_SAMPLES, _FEWEST_SAMPLES = 3000, 20
_MOST_DIRECTIONS, _NEIGHBOURS, _REFINEMENTS = 160, 70, 3
_LEVELS = (0.995, 0.985, 0.97, 0.95, 0.92, 0.88, 0.82, 0.74, 0.62, 0.5, 0.38, 0.25, 0.12, 0.04)
_CLOSE = 1e-9  # as a share of the box; nearer than this, floating point is not trusted
_ROUNDING = 0.003  # of the box, which a bound may give up in order to be short


class _Directions:
    """Candidate directions for faces, with the heights of the samples and of the obstacles along each."""

    def __init__(self, ranges: Sequence[tuple[Fraction, Fraction]], obstacles: Sequence[Polyhedron], samples: Floats):
        self.lows, self.widths = [low for low, _ in ranges], numpy.array([float(high - low) for low, high in ranges])
        self.samples = samples
        corners = [shape.float_vertices() for shape in obstacles]
        self._starts = numpy.cumsum([0, *map(len, corners[:-1])])
        stacked = numpy.array([corner for each in corners for corner in each])
        self._corners = (stacked - numpy.array(self.lows, float)) / self.widths
        self.slopes: list[Slopes] = []
        self.normals = numpy.zeros((0, len(ranges)))  # the same in the unit cube; their absolute values sum to 1
        self.floors = numpy.zeros((0, len(obstacles)))  # the least height of each obstacle
        self.heights = numpy.zeros((0, len(samples)), numpy.float32)

    def add(self, normals: Iterable[Floats], digits: Sequence[int]) -> None:
        """Each direction of the unit cube, with its slopes rounded to each of these numbers of digits."""
        rounded = (self._rounded(normal, count) for count, normal in itertools.product(digits, normals) if normal.any())
        known = set(self.slopes)
        if not (fresh := [slopes for slopes in dict.fromkeys(rounded) if slopes not in known]):
            return
        scaled = numpy.array(fresh, float) * self.widths
        scaled /= abs(scaled).sum(axis=1, keepdims=True)
        self.slopes += fresh
        self.normals = numpy.vstack([self.normals, scaled])
        self.floors = numpy.vstack(
            [self.floors, numpy.minimum.reduceat(scaled @ self._corners.T, self._starts, axis=1)]
        )
        self.heights = numpy.vstack([self.heights, (scaled @ self.samples.T).astype(numpy.float32)])

    def _rounded(self, normal: Floats, digits: int) -> Slopes:
        """The parameter that matters most gets the slope 1 or -1, and those that hardly matter get none."""
        pivot = int(abs(normal).argmax())
        slopes = numpy.where(abs(normal) > 0.03 * abs(normal[pivot]), normal / self.widths, 0)
        return tuple(Fraction(f"{slope:.{digits}g}") for slope in slopes / abs(slopes[pivot]))


_Faces = dict[int, float]  # for some of the directions, the height below which a piece lies


class _PieceSearch:
    """Looks for one convex piece about a seed, which holds as many of the `wanted` samples as it can."""

    def __init__(self, directions: _Directions, wanted: NDArray[numpy.bool_], seed: int) -> None:
        self._directions, self._wanted, self._seed = directions, wanted, seed

    def kept(self, faces: _Faces) -> NDArray[numpy.bool_]:
        below = (self._directions.heights[index] < bound for index, bound in faces.items())
        return numpy.all([self._wanted, *below], axis=0)  # type: ignore[no-any-return]

    def worth(self, faces: _Faces) -> float:
        return float(self.kept(faces).mean()) - _COST_OF_A_FACE * len(faces)

    def best(self) -> _Faces:
        """Empty if there is none."""
        heights, floors = self._directions.heights, self._directions.floors
        ordered = numpy.sort(heights[:, self._wanted], axis=1)
        # The share of the wanted samples that is left if this direction has to keep out that obstacle.
        left = numpy.array([row.searchsorted(floor) for row, floor in zip(ordered, floors, strict=True)])
        shares = numpy.where(floors > heights[:, [self._seed]], left / ordered.shape[1], 0)
        covers = filter(None, (self._cover(shares >= level, shares) for level in _LEVELS))
        return max(map(self.polished, sorted(covers, key=self.worth)[-3:]), key=self.worth, default={})

    def _cover(self, can_exclude: NDArray[numpy.bool_], shares: Floats) -> _Faces:
        """A greedy choice of directions that keep out all the obstacles. Empty if that takes too many."""
        chosen, remaining = list[int](), numpy.ones(can_exclude.shape[1], bool)
        weights = 1 / numpy.maximum(can_exclude.sum(axis=0), 1)  # obstacles with little choice come first
        while remaining.any():
            chosen.append(int((can_exclude[:, remaining] @ weights[remaining]).argmax()))
            if len(chosen) > _MOST_FACES or not can_exclude[chosen[-1], remaining].any():
                return {}
            remaining &= ~can_exclude[chosen[-1]]
        owners = numpy.array(chosen)[shares[chosen].argmax(axis=0)]
        return {index: self._directions.floors[index, owners == index].min() for index in set(owners.tolist())}

    def polished(self, faces: _Faces) -> _Faces:
        """Each face in turn is replaced by the best one for the obstacles that the others leave, or is dropped."""
        heights, floors = self._directions.heights, self._directions.floors
        for index in list(faces):
            others = {other: bound for other, bound in faces.items() if other != index}
            remaining = numpy.all(
                [numpy.ones(floors.shape[1], bool), *(floors[i] < b for i, b in others.items())], axis=0
            )
            if not remaining.any():
                faces = others
                continue
            bounds = floors[:, remaining].min(axis=1)
            counts = (heights[:, self.kept(others)] < bounds[:, None]).sum(axis=1)
            best = int((counts >= 0.997 * counts.max()).argmax())  # earlier directions have fewer digits
            faces = others | {best: min(bounds[best], others.get(best, math.inf))}
        return faces


def inner_approximation(
    ranges: Sequence[tuple[Fraction, Fraction]],
    obstacles: Sequence[Polyhedron],
    hints: Iterable[Constraint],
    inside: Floats,
    outside: Floats,
) -> Region:
    """`inside` and `outside` are sample points, with each range scaled from 0 to 1. `hints` are faces of the region."""
    if len(inside) < _FEWEST_SAMPLES or not obstacles:
        return ()
    size, chance = len(ranges), numpy.random.default_rng(0)
    directions = _Directions(ranges, obstacles, inside[:_MOST_SAMPLES])
    slanted = sorted({face.coefficients for face in hints if numpy.count_nonzero(face.coefficients) > 1})
    hinted = [-numpy.array(slopes, float) * directions.widths for slopes in slanted]
    directions.add([*numpy.eye(size), *-numpy.eye(size)], [1])
    directions.add([*hinted[:: 1 + len(hinted) // _MOST_DIRECTIONS], *chance.normal(size=(20 * size, size))], [1, 2])

    wanted, pieces = numpy.ones(len(directions.samples), bool), list[Piece]()
    while len(pieces) < _MOST_PIECES and 1 - wanted.mean() < _ENOUGH:
        search = _PieceSearch(directions, wanted, _deepest(directions.samples, wanted, outside))
        faces = search.best()
        for round_ in range(_REFINEMENTS if faces and size > 1 else 0):
            near = numpy.repeat(directions.normals[list(faces)], 1 + _NEIGHBOURS // len(faces), axis=0)
            directions.add(near + chance.normal(size=near.shape) * 0.06 / 2**round_, [2])
            faces = max(faces, search.polished(faces), search.polished(search.polished(faces)), key=search.worth)
        if (
            not faces
            or search.worth(faces) < _COST_OF_A_FACE / 2
            or (piece := _exact(directions, faces, obstacles)) is None
        ):
            break
        pieces.append(piece)
        wanted = wanted & ~search.kept(faces)
    return tuple(pieces)


def _deepest(samples: Floats, wanted: NDArray[numpy.bool_], outside: Floats) -> int:
    """Of the wanted samples, one that is far from all other points. The edge of the box counts for a little."""
    tried, others = wanted.nonzero()[0][:200], numpy.vstack([outside[:1000], samples[~wanted][:500]])
    gaps = ((samples[tried, None] - others) ** 2).sum(axis=2).min(axis=1, initial=1) ** 0.5
    return int(tried[numpy.minimum(gaps, 4 * numpy.minimum(samples[tried], 1 - samples[tried]).min(axis=1)).argmax()])


def _exact(directions: _Directions, faces: _Faces, obstacles: Sequence[Polyhedron]) -> Piece | None:
    """With short bounds. A bound is first tried as it stands, since the region may have that very face."""
    for slack in (_CLOSE, -10 * _CLOSE):
        piece, clearances = [], []
        for index, height in faces.items():
            slopes = directions.slopes[index]
            span = float(abs(numpy.array(slopes, float) * directions.widths).sum())
            origin = sum(slope * low for slope, low in zip(slopes, directions.lows, strict=True))
            bound = _short_number(origin + Fraction((height + slack) * span), _ROUNDING * span)
            piece.append(constraint([-slope for slope in slopes], bound, ">").reduced())
            clearances.append(directions.floors[index] - float(bound - origin) / span)
        close = (numpy.max(clearances, axis=0) < 5 * _CLOSE).nonzero()[0]
        if all(obstacles[index].where(*piece).is_empty() for index in close):
            return tuple(piece)
    return None


def _short_number(most: Fraction, loss: float) -> Fraction:
    """The one with the fewest digits among those that lie at most `loss` below `most`."""
    steps = (Fraction(10) ** power for power in itertools.count(math.ceil(math.log10(loss)) + 3, -1))
    return next(found for step in steps if most - (found := most // step * step) <= loss)
