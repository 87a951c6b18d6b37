"""Reference points on the grid, against trying every point."""

import itertools
import random

import pytest

from pta.geometry import points
from pta.geometry.polyhedra import Polyhedron
from pta.linear import Constraint, box_piece, in_piece


@pytest.mark.parametrize("tries", [2, 1000], ids=["with isl", "by enumeration"])
def test_an_integer_point_is_found_exactly_if_there_is_one(tries, monkeypatch):
    monkeypatch.setattr(points, "_TRIES", tries)
    chance, outcomes = random.Random(0), set()
    for _ in range(600):
        size = chance.randint(1, 3)
        cuts = [
            Constraint(
                tuple(chance.randint(-7, 7) for _ in range(size)),
                chance.randint(-9, 9),
                chance.choice([">", ">=", "="]),
            )
            for _ in range(chance.randint(1, 4))
        ]
        piece = (*box_piece([(-3, 4)] * size), *cuts)
        if not (area := Polyhedron(size, piece)).is_empty():
            inside = [point for point in itertools.product(range(-3, 5), repeat=size) if in_piece(piece, point)]
            assert points.integer_point(area) in (inside or [None]), piece
            outcomes.add(bool(inside))
    assert outcomes == {True, False}


def test_an_unbounded_polyhedron_has_its_points_too():
    ray = (Constraint((3, -7), 1, "="), Constraint((1, 0), -5, ">"))
    assert in_piece(ray, points.integer_point(Polyhedron(2, ray)))
    assert points.integer_point(Polyhedron(2, [Constraint((2, -4), 1, "=")])) is None
