"""The integer points of a polyhedron. isl finds them, and is loaded only when rounding is not enough."""

import functools
import math
from collections.abc import Iterator
from itertools import islice
from operator import neg
from typing import Any

from pta.geometry.polyhedra import Polyhedron
from pta.geometry.polyhedra.motion import Drift
from pta.geometry.regions import subtract_all
from pta.linear import Constraint, Piece, Point, Region, axis_bound, point_piece

_MOST_PARTNERS = 12


def _text(part: Constraint) -> str:
    return "".join(f"{c:+}x{axis}" for axis, c in enumerate(part.coefficients) if c).lstrip("+") + f"{part.constant:+}"


def _tuple(dimension: int) -> str:
    return f"[{','.join(f'x{axis}' for axis in range(dimension))}]"


def _isl_set(dimension: int, piece: Piece) -> Any:
    import islpy

    rows = " and ".join(f"{_text(part)} {part.relation} 0" for part in piece)
    return islpy.BasicSet(f"{{ {_tuple(dimension)} : {rows} }}").to_set()


def sample(dimension: int, piece: Piece) -> Point | None:
    """Any integer point that satisfies the constraints."""
    sides = {side.coefficients: side.constant for part in piece for side in map(_rounded_inwards, part.inequalities())}
    if any(sides.get(tuple(map(neg, normal)), math.inf) < -constant for normal, constant in sides.items()):
        return None  # it lies between two neighbouring planes of integer points, as most slivers between tiles do
    import islpy

    found = _isl_set(dimension, piece).sample_point()
    if found.is_void():
        return None
    return tuple(int(found.get_coordinate_val(islpy.dim_type.set, axis).to_str()) for axis in range(dimension))


def _farthest_past(face: Constraint, piece: Piece) -> Point | None:
    """Of the integer points of a piece, one that breaks an inequality most; None if none does."""
    import islpy

    dimension = len(face.coefficients)
    form = islpy.Aff(f"{{ {_tuple(dimension)} -> [({_text(face)})] }}")
    least = int(_isl_set(dimension, piece).min_val(form).to_str())
    return sample(dimension, (*piece, Constraint(face.coefficients, face.constant - least, "="))) if least < 0 else None


def _rounded_inwards(side: Constraint) -> Constraint:
    factor = math.gcd(*side.coefficients) or 1
    constant = (side.constant - (side.relation == ">")) // factor
    return Constraint(tuple([c // factor for c in side.coefficients]), constant, ">=")


def _only(point: Point) -> Polyhedron:
    return Polyhedron(len(point), point_piece(point))


def _whole_ranges(polyhedron: Polyhedron) -> list[range]:
    """The whole values of each coordinate in the closure of a bounded polyhedron."""
    columns = zip(*polyhedron.vertices(), strict=True)
    return [range(math.ceil(min(values)), math.floor(max(values)) + 1) for values in columns]


def points_of_box(polyhedron: Polyhedron) -> float:
    """How many integer points its bounding box has."""
    return math.inf if polyhedron.directions() else math.prod(r.stop - r.start for r in _whole_ranges(polyhedron))


def integer_points(polyhedron: Polyhedron, first: Point = ()) -> Iterator[Point]:
    """Those of a bounded polyhedron, in order. `first` are the coordinates that it has fixed."""
    size, axis = polyhedron.dimension, len(first)
    for value in () if polyhedron.is_empty() else _whole_ranges(polyhedron)[axis]:
        if axis + 1 < size:
            yield from integer_points(polyhedron.where(axis_bound(size, axis, "=", value)), (*first, value))
        elif polyhedron.holds((*first, value)):
            yield (*first, value)


def has_more_points(polyhedron: Polyhedron, count: int) -> bool:
    """Whether it has more integer points than so many. One that is unbounded is taken to."""
    if (most := points_of_box(polyhedron)) <= count or most == math.inf:
        return most > count
    hull = integer_hull(polyhedron)  # a long sliver may have few points, and many planes without any
    return hull is not None and any(islice(integer_points(hull), count, None))


def integer_hull(polyhedron: Polyhedron) -> Polyhedron | None:
    """The least polyhedron with the same integer points; None if there are none."""
    return _hull(polyhedron.dimension, polyhedron.constraints())


def hulls(dimension: int, region: Region) -> list[Polyhedron]:
    """Integer hulls with the integer points of a region. Neighbours are joined where that adds no such point."""
    joined: list[Polyhedron] = []
    for part in filter(None, (_hull(dimension, piece) for piece in region)):
        for other in joined[: -_MOST_PARTNERS - 1 : -1]:
            both = part.hull(other)
            extra = subtract_all(both, [part.constraints(), other.constraints()])
            if all(sample(dimension, each.constraints()) is None for each in extra):
                joined.remove(other)
                part = both
        joined.append(part)
    return joined


@functools.lru_cache(maxsize=1 << 14)
def _hull(dimension: int, piece: Piece) -> Polyhedron | None:
    piece = tuple(_rounded_inwards(side) for part in piece for side in part.inequalities())
    outer = Polyhedron(dimension, piece)
    if outer.is_empty():
        return None
    vertices = outer.vertices()
    points = [vertex for vertex in vertices if all(value.denominator == 1 for value in vertex)]
    if len(points) == len(vertices):
        return outer
    if (first := points[0] if points else sample(dimension, piece)) is None:
        return None
    # It grows from within, until no integer point lies past any of its faces.
    inner = functools.reduce(Polyhedron.hull, map(_only, points), Drift(outer.directions()).apply(_only(first)))
    final: set[Constraint] = set()
    while faces := [side for part in inner.constraints() for side in part.inequalities() if side not in final]:
        if outer.entails(faces[0]) or (point := _farthest_past(faces[0], piece)) is None:
            final.add(faces[0])
        else:
            inner = inner.hull(_only(point))
    return inner


def halves(hull: Polyhedron) -> list[Constraint]:
    """Two half-spaces that share out the integer points of an integer hull; none if it has only one."""
    vertices = hull.vertices()
    spans = [(max(values) - min(values), axis, min(values)) for axis, values in enumerate(zip(*vertices, strict=True))]
    width, axis, low = max(spans, default=(0, 0, 0))
    if not width:
        if not (directions := hull.directions()):
            return []
        axis = next(axis for axis, step in enumerate(directions[0]) if step)
        low = vertices[0][axis] - (directions[0][axis] < 0)
    middle = low + width // 2
    return [axis_bound(hull.dimension, axis, "<=", middle), axis_bound(hull.dimension, axis, ">=", middle + 1)]
