"""The cost of a statistical map beside that of a grid of single tests: python -m benchmarks.statistical_maps.

The grid resolves the same band as the map. Its points are half the band's median thickness apart, its tests have the
band's half-width in probability as their delta, and they share alpha. A random sample of them is timed, in this process
and after compiling. Such a grid says nothing between its points.
"""

import math
import random
import time
from fractions import Fraction
from pathlib import Path

import click
import numpy

import smc
from pta.readers.boxes import read_box
from synthesis import cartography
from synthesis.verdicts import Statistics

HERE = Path(__file__).parent
BOXES = [HERE.parent / "casestudies/rcp/V0.box", *sorted((HERE / "maps").glob("*.box"))]
ALPHA, STEPS, BAND_POINTS, TESTS = 0.01, 4000, 40, 150


def inside(region, points):
    found = numpy.zeros(len(points), bool)
    for piece in region:
        left = numpy.arange(len(points))
        for face in piece:
            left = left[points[left] @ numpy.array(face.coefficients, float) + face.constant > 0]
            if not len(left):
                break
        found[left] = True
    return found


def band(result):
    """Its share of the box, its median thickness as a share of a range, and some of its points."""
    lows, highs = numpy.array(list(result.ranges.values()), float).T
    undecided, points = result.region("unknown"), numpy.random.default_rng(0).uniform(lows, highs, (100_000, len(lows)))
    chosen = points[within := inside(undecided, points)][:BAND_POINTS]
    lines = numpy.tile(chosen[:, None, None, :], (1, len(lows), STEPS, 1))
    for axis in range(len(lows)):
        lines[:, axis, :, axis] = numpy.linspace(lows[axis], highs[axis], STEPS)
    decided = ~inside(undecided, lines.reshape(-1, len(lows))).reshape(lines.shape[:3])
    widths = []
    for point, rows in zip((chosen - lows) / (highs - lows) * STEPS, decided, strict=True):
        ends = [numpy.array([-1, *row.nonzero()[0], STEPS]) for row in rows]
        widths.append(min(end[end > at].min() - end[end <= at].max() for end, at in zip(ends, point, strict=True)))
    return within.mean(), numpy.median(widths) / STEPS, chosen


def compare(path):
    box, began = read_box(path), time.process_time()
    result = cartography(box, cover="none", statistics=Statistics(seed=1, alpha=ALPHA))
    ours, (share, thickness, points) = time.process_time() - began, band(result)
    simulation = smc.Simulation(box.model, box.properties[0])
    threshold = float(simulation.query.threshold.value)
    rarer = min(threshold, 1 - threshold)

    def distance(point):
        runs = math.ceil(2000 / rarer) if rarer > 1e-3 else math.ceil(100 / rarer)
        named = dict(zip(box.ranges, map(Fraction, point), strict=True))
        return abs(simulation.source(named, 1)(0, runs).mean - threshold)

    # Where the probability jumps, the band is thin in space and wide in probability, which single tests cannot use.
    delta = min(2 * numpy.median([distance(point) for point in points[:12]]), rarer / 2)
    count, chance = (math.ceil(2 / thickness) + 1) ** len(box.ranges), random.Random(0)
    began = time.process_time()
    for number in range(TESTS):
        point = {name: low + (high - low) * Fraction(chance.random()) for name, (low, high) in box.ranges.items()}
        simulation.test(point, smc.Accuracy(ALPHA / count, delta=delta), 1, number)
    grid = (time.process_time() - began) / TESTS * count
    name = path.parent.name if path.stem == "V0" else path.stem
    cells = (
        name,
        len(box.ranges),
        f"{share:.2%}",
        f"{ours:.1f} s",
        f"{count:,}",
        f"{grid:,.0f} s",
        f"{grid / ours:,.0f}",
    )
    return f"| {' | '.join(map(str, cells))} |"


@click.command()
@click.argument("boxes", nargs=-1, type=click.Path(exists=True, path_type=Path))
def main(boxes):
    """Times are CPU seconds with one worker."""
    print("| Box | Parameters | Undecided | Map | Tests in the grid | Grid | Ratio |\n|---|---|---|---|---|---|---|")
    for path in boxes or BOXES:
        print(compare(path), flush=True)


main()
