"""Cartographies made by hand, and at random."""

import random
from fractions import Fraction

from pta.geometry.polyhedra import Polyhedron, find_point
from pta.linear import Constraint, box_piece, parse_piece
from pta.model.annotations import Annotations, Tolerance
from synthesis.reports.cartography import Cartography
from synthesis.results import BoxColours, Heat, Judgement, Optimum, Part, Tile


def piece(text, names="ab"):
    return parse_piece(text.split("&") if text else [], list(names))


def tile(number, constraints, dimension, verdict=None, probability=None, parts=None, **more):
    whole = Part(constraints, verdict if verdict in ("good", "bad") else "unknown", probability)
    judgement = verdict and Judgement(verdict, more.pop("basis", "proof"), parts or (whole,), **more)
    return Tile(number, find_point(dimension, constraints), constraints, 3, 2, judgement=judgement)


def by_hand(tiles, names="ab", size=10, **fields):
    """`tiles` maps constraints to verdicts, in a box from 0 to `size`."""
    ranges = dict.fromkeys(names, (Fraction(0), Fraction(size)))
    box = box_piece(list(ranges.values()))
    made = (
        tile(i, piece(text, names) + box, len(names), verdict) for i, (text, verdict) in enumerate(tiles.items(), 1)
    )
    return Cartography(ranges, tuple(made), **fields)


def showcase():
    """Every kind of thing that a map can show."""
    box = box_piece([(0, 10), (0, 10)])
    split = piece("a > 6 & b < 5") + box
    parts = (
        Part(split + piece("2*b + 12 <= 2*a"), "good", (0.8, 0.9)),
        Part(split + piece("2*b + 12 > 2*a & 2*b + 11 < 2*a"), "unknown", (0.4, 0.85)),
        Part(split + piece("2*b + 11 >= 2*a"), "bad", (0.2, 0.3)),
    )
    tiles = (
        tile(1, piece("a < 4 & b < 5 & a + b >= 2") + box, 2, "good", (1.0, 1.0)),
        tile(2, piece("a = 4 & b < 5") + box, 2, "bad", (0.0, 0.0)),
        tile(3, piece("a > 4 & a <= 6 & b < 5") + box, 2, "good", (0.75, 0.75)),
        tile(4, split, 2, "mixed", parts=parts, basis="statistical"),
        tile(5, piece("b >= 5 & a < 4") + box, 2, "bad", (0.5, 0.5), witness={"text": ["time  action", " 4.5  crash"]}),
        tile(6, piece("b = 5 & a = 4") + box, 2, "good", (0.9, 0.9)),
        tile(7, piece("b >= 5 & a >= 4 & a + b > 9 & a + b < 15") + box, 2, "unknown", notes=("a run got stuck",)),
    )
    return Cartography(
        dict.fromkeys("ab", (Fraction(0), Fraction(10))),
        tiles,
        uncovered=(piece("a + b >= 15") + box,),
        excluded=(piece("a + b < 2") + box,),
        model="models/showcase.imi",
        properties=("P>=0.75 [ F done ]",),
    )


def designed():
    designs = {"nominal": {"a": Fraction(3), "b": Fraction(4)}}
    annotations = Annotations(designs, {"a": "ms"}, {"a": Tolerance(Fraction(1)), "b": Tolerance(Fraction(25), True)})
    return by_hand({"a + b < 12": "good", "a + b >= 12": "bad"}, annotations=annotations)


def untiled():
    """Colours and a heat grid for the whole box. The probability has 5 - 0.4*a nines."""
    box, text = box_piece([(0, 10)] * 2), "P>=0.999 [ F done ]"
    areas = {"a < 4 & b < 5": "good", "a < 4 & b >= 5": "good", "a >= 4 & a <= 6": "unknown", "a > 6": "bad"}
    parts = tuple(Part(piece(area) + box, verdict) for area, verdict in areas.items())
    values = tuple(1 - 10 ** (2 * column - 5) for column in range(3) for _ in range(2))
    return by_hand(
        {},
        cover="none",
        uncovered=(box,),
        properties=(text,),
        colours=BoxColours(Judgement("mixed", "statistical", parts), True),
        heat=Heat("probability", text, (3, 2), values, 10**6),
        objective="maximise: a",
        optimum=Optimum((3, 2), 3.0, (3.0, 3.0)),
    )


def from_cells(seed, dimension, is_good, count=150):
    """As simulation colours a box: many cells, of which those that a curved border crosses are undecided."""
    tiles = at_random(seed, dimension, count, thin=0).tiles
    found = ({is_good(*corner) for corner in Polyhedron(dimension, each.constraints).vertices()} for each in tiles)
    verdicts = ("unknown" if len(each) > 1 else "good" if each.pop() else "bad" for each in found)
    parts = tuple(Part(each.constraints, verdict) for each, verdict in zip(tiles, verdicts, strict=True))
    ranges = {f"p{axis}": (Fraction(0), Fraction(60)) for axis in range(dimension)}
    return Cartography(ranges, (), cover="none", colours=BoxColours(Judgement("mixed", "statistical", parts), True))


def at_random(seed, dimension, count, size=60, verdicts=("good", "bad"), thin=0.1):
    """A box cut again and again by planes such as the inverse method finds. Verdicts are drawn for each tile."""
    generator = random.Random(seed)
    cells = [Polyhedron(dimension, box_piece([(0, size)] * dimension))]
    while len(cells) < count:
        cell = cells.pop(generator.randrange(1 + len(cells) // 2))
        slope = tuple(generator.choice((-1, 0, 0, 1, 1, 2)) for _ in range(dimension))
        low, high = cell.minimum(slope).value, cell.maximum(slope).value
        level = round(low + (high - low) * generator.uniform(0.3, 0.7))
        above = Constraint(slope, -level, generator.choice((">", ">=")))
        cuts = [above, above.negated()]
        if generator.random() < thin:
            cuts = [above._replace(relation=">"), above._replace(relation="="), above.mirrored(">")]
        cells += [part for cut in cuts if not (part := cell.where(cut)).is_empty()]
    tiles = (
        tile(i, cell.constraints(), dimension, generator.choice(verdicts), (generator.random(),) * 2)
        for i, cell in enumerate(cells, 1)
    )
    ranges = {f"p{axis}": (Fraction(0), Fraction(size)) for axis in range(dimension)}
    return Cartography(ranges, tuple(tiles))
