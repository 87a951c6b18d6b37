"""The splitting of a tile, on probabilities that are given by a formula."""

import math
import random
from fractions import Fraction

import numpy
import pytest

from pta.linear import box_piece, in_piece, parse_piece
from pta.model.properties import Threshold
from smc.statistics.samples import Tally
from synthesis.verdicts.sampling.cells import CellFrame, ConvexCell
from synthesis.verdicts.sampling.probes import Probe, ThresholdQuestion
from synthesis.verdicts.sampling.survey import Effort, Survey

AT_LEAST = Threshold(">=", Fraction(3, 4))


def probe_at(point, probability, generator, threshold=AT_LEAST, error=1e-6, undecided=0.0):
    def source(start, count):
        lost = int(generator.binomial(count, undecided))
        return Tally.of_successes(int(generator.binomial(count - lost, probability)), count, lost)

    return Probe(point, ThresholdQuestion(threshold, 0.01, 0.05, 0.01), source, error)


def survey(function, piece, dimension, seed=0, cells=48):
    generator, points = numpy.random.default_rng(seed), []

    def probe(point):
        points.append(point)
        return probe_at(point, min(1, max(0, function(*map(float, point)))), generator)

    frame = CellFrame(piece, dimension, random.Random(seed))
    found = Survey(
        ConvexCell(frame, frame.shape, 32),
        ThresholdQuestion(AT_LEAST, 0.01, 0.05, 0.01),
        probe,
        Effort(100, cells, lambda: False),
    )
    found.run()
    return found.parts(), points


@pytest.mark.parametrize(
    ("function", "dimension", "most_undecided"),
    [
        (lambda x: 0.9 - 0.8 * math.exp(-(((x - 0.37) / 0.01) ** 2)), 1, 0.03),  # a narrow dip, far from any corner
        (lambda x: 0.75 + 0.2 * math.sin(25 * x), 1, 0.2),
        (lambda x, y: 1.2 - 0.7 * x - 0.5 * y, 2, 0.12),
        (lambda x, y: 2 * x + y < 1.3, 2, 0.03),
        (lambda x, y: not (x > 0.4 and y > 0.27 + 0.3 * x), 2, 0.04),  # a sharp corner
        (lambda x, y: math.hypot(x - 0.6, y - 0.4) > 0.12, 2, 0.04),  # an island
        (lambda x, y: 0.3 + 3 * math.hypot(x - 0.6, y - 0.4), 2, 0.1),
        (lambda x, y: 0.75 if x < 0.5 else 0.9, 2, 0.56),
        (lambda a, b, c, d: a + 2 * b < c + d + 0.5, 4, 0.15),
    ],
)
def test_no_point_gets_the_wrong_colour_and_few_get_none(function, dimension, most_undecided):
    parts, _ = survey(function, box_piece([(0, 1)] * dimension), dimension)
    chance, undecided = random.Random(1), 0
    for _ in range(600):
        point = tuple(Fraction(chance.randrange(1001), 1000) for _ in range(dimension))
        (part,) = [part for part in parts if in_piece(part.constraints, point)]
        assert part.verdict in ("unknown", "good" if function(*map(float, point)) >= 0.75 else "bad"), point
        undecided += part.verdict == "unknown"
    assert undecided <= 600 * most_undecided


@pytest.mark.parametrize(
    "faces",
    [
        ["x > 0", "y > 0", "x + y < 1"],
        ["x = 2*y", "x > 0", "x <= 1"],
        ["3*x = 1", "y = 0"],
        ["x > 0", "x < 1", "y >= 0", "y <= 1"],
    ],
)
def test_every_tested_point_lies_in_the_tile(faces):
    piece = parse_piece(faces, "xy")
    _, points = survey(lambda x, y: 1 - x, piece, 2, cells=8)
    assert points
    assert all(in_piece(piece, point) for point in points)


def test_a_closed_face_is_tested_though_its_corners_are_open():
    parts, _ = survey(lambda x, y: y > 0, parse_piece(["x > 0", "x < 1", "y >= 0", "y <= 1"], "xy"), 2)
    assert [p.verdict for p in parts if in_piece(p.constraints, (Fraction(1, 2), 0))] == ["unknown"]


def test_the_worst_of_very_many_corners_is_found():
    parts, _ = survey(lambda *values: 1 - 0.3 * sum(values) / 14, box_piece([(0, 1)] * 14), 14, cells=1)
    assert [part.verdict for part in parts] == ["unknown"]


def test_a_verdict_errs_no_more_often_than_its_bound_however_near_the_threshold():
    generator = numpy.random.default_rng(0)
    verdicts = [probe_at((), 0.7499, generator, error=0.1).verdict() for _ in range(100)]
    assert verdicts.count("good") <= 10


@pytest.mark.parametrize(
    ("relation", "value", "probability", "undecided", "expected"),
    [
        (">=", 1, 1.0, 0, "good"),
        (">=", 1, 0.97, 0, "bad"),
        ("<", 1, 0.97, 0, "good"),
        (">", 0, 0.0, 0, "bad"),
        ("<=", 0, 0.03, 0, "bad"),
        (">=", 0, 0.0, 0, "good"),
        (">=", 1, 1.0, 0.1, "unknown"),
        (">=", 0.75, 1.0, 0.5, "unknown"),
        (">=", 0.75, 1.0, 0.1, "good"),
        ("<", 0.75, 0.72, 0, "good"),
    ],
)
def test_extreme_thresholds_and_undecided_runs(relation, value, probability, undecided, expected):
    threshold = Threshold(relation, Fraction(value))
    assert probe_at((), probability, numpy.random.default_rng(0), threshold, undecided=undecided).verdict() == expected
