"""Slices, against PPL and against the points themselves."""

import random
from fractions import Fraction

import pytest

from pta.geometry.polyhedra import Polyhedron
from pta.linear import Constraint, axis_bound, box_piece, in_piece
from synthesis.maps.colours import tints
from synthesis.maps.numbering import area
from synthesis.maps.outlines import Slicer, neighbours
from synthesis.maps.view import box_view
from tests.maps.samples import at_random, piece

RANGES = dict.fromkeys("abc", (Fraction(0), Fraction(4)))


def exact(corner):
    return Fraction(corner[0], corner[2]), Fraction(corner[1], corner[2])


@pytest.mark.parametrize("seed", range(6))
def test_slices_have_the_corners_and_open_faces_of_the_piece(seed):
    generator, kinds = random.Random(seed), set()
    for _ in range(300):
        faces = tuple(
            Constraint(
                tuple(generator.randint(-2, 2) for _ in range(3)),
                generator.randint(-4, 6),
                generator.choice((">", ">", ">=", ">=", ">=", "=")),
            )
            for _ in range(generator.randint(1, 4))
        )
        b = Fraction(generator.randint(0, 8), 2)
        outline = Slicer(box_view(RANGES, axes=("c", "a"), at={"b": b})).outline(faces)
        reference = Polyhedron(3, (*faces, *box_piece(list(RANGES.values())), axis_bound(3, 1, "=", b)))
        assert (outline is None) == reference.is_empty()
        if outline is None:
            continue
        corners = [(a, b, c) for c, a in map(exact, outline.corners)]
        kinds.add(min(3, len(corners)))
        assert sorted(corners) == reference.vertices()
        assert not outline.sides or area(outline.positions) > 0
        for index, side in enumerate(outline.sides):
            middle = [(x + y) / 2 for x, y in zip(corners[index], corners[(index + 1) % len(corners)], strict=True)]
            assert (side == "open") != in_piece(faces, middle)
        for index, corner in enumerate(outline.corners):
            accounted = outline.sides and "open" in (outline.sides[index], outline.sides[index - 1])
            assert bool(accounted or corner in outline.holes) != in_piece(faces, corners[index])
    assert kinds == {1, 2, 3}


def test_a_face_nearer_than_any_float_is_still_told_apart():
    slicer = Slicer(box_view(RANGES, at={"c": Fraction(1, 3)}))
    assert slicer.outline(piece("3*c < 1", "abc")) is None
    assert slicer.outline(piece(f"{3 * 10**30}*c < {10**30 + 1}", "abc")) is not None


def test_a_smaller_frame_keeps_the_kinds_of_the_sides():
    outline = Slicer(box_view(RANGES)).outline(piece("a >= 0 & b >= 0 & a + b < 3", "abc"))
    part = outline.within(((Fraction(0), Fraction(2)), (Fraction(1, 2), Fraction(4))))
    sides = dict(zip(map(exact, part.corners), part.sides, strict=True))
    assert sides == {(0, 0.5): "frame", (2, 0.5): "frame", (2, 1): "open", (0, 3): "closed"}


@pytest.mark.parametrize("seed", range(3))
def test_tiles_that_share_a_border_get_different_tints(seed):
    result = at_random(seed, 2, 60)
    outlines = [Slicer(box_view(result.ranges)).outline(tile.constraints) for tile in result.tiles]
    chosen = tints(neighbours(outlines))
    closures = [
        Polyhedron(2, [face._replace(relation=">=") if face.relation == ">" else face for face in tile.constraints])
        for tile in result.tiles
    ]
    pairs = [(i, j) for i in range(len(closures)) for j in range(i)]
    touching = [(i, j) for i, j in pairs if closures[i].intersection(closures[j]).affine_dimension() == 1]
    assert len(touching) > 60
    assert all(chosen[i] != chosen[j] for i, j in touching)
