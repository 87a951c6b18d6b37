"""Estimates on a grid over the box, for the heat map and for the probabilities that parts are labelled with."""

import itertools
import math
from collections.abc import Iterator

import numpy

from pta.linear import Point
from pta.model.properties import Probability
from smc.cells.counts import CellNode, CellShape, Reals
from smc.statistics.samples import Tally
from synthesis.results import Heat
from synthesis.verdicts.sampling.cells import ConvexCell
from synthesis.verdicts.sampling.claim import SampledClaim
from synthesis.verdicts.sampling.sources import CellRuns, PointRuns

_MOST_POINTS, _MOST_ON_AN_AXIS = 2500, 129
_TRIAL_RUNS, _LEAST_RUNS, _USUAL_RUNS = 16, 400, 2500
_RARE_EVENTS = 100  # at the threshold
_SMALLEST_BLOCK = 8  # grid points


def _axes(whole: ConvexCell, points: float) -> list[Reals]:
    varies = [low < high for low, high in whole.cube.ranges]
    count = min(max(int(min(points, _MOST_POINTS) ** (1 / max(sum(varies), 1))), 2), _MOST_ON_AN_AXIS)
    return [numpy.linspace(-1, 1, count) if each else numpy.zeros(1) for each in varies]


def _grid(axes: list[Reals]) -> Reals:
    return numpy.stack(numpy.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))


def _wanted_runs(claim: SampledClaim, effort: float) -> float:
    if (epsilon := claim.statistics.epsilon) and claim.is_bounded:
        return (1.3 * (claim.bounds[1] - claim.bounds[0]) / epsilon) ** 2  # for the widest 99% interval
    rarer = claim.rarer if isinstance(claim.formula, Probability) else 0
    return max(_USUAL_RUNS, _RARE_EVENTS / rarer if rarer > 0 else 0) * max(effort, 1)


def _heat(claim: SampledClaim, axes: list[Reals], values: dict[int, float | None], runs: int) -> Heat:
    counts = tuple(map(len, axes))
    # Ten digits tell 0.999999999 from 1, and keep the stored grid small.
    listed = (values.get(index) for index in range(math.prod(counts)))
    rounded = tuple(float(f"{each:.10g}") if each is not None and math.isfinite(each) else None for each in listed)
    return Heat(
        "probability" if isinstance(claim.formula, Probability) else "reward", claim.text, counts, rounded, runs
    )


def _blocks(places: Reals, members: Reals, level: int) -> Iterator[tuple[CellNode, int | None]]:
    """A tree of boxes over some grid points, so that a run that is sure on a box is not looked at for its points."""
    if len(members) <= _SMALLEST_BLOCK:
        for member in members.tolist():
            yield CellNode(CellShape(places[member : member + 1], numpy.zeros(1, int), 0), level), member
        return
    ordered = members[places[members, numpy.ptp(places[members], axis=0).argmax()].argsort(kind="stable")]
    for part in numpy.array_split(ordered, 2):
        ends = ({low, high} for low, high in zip(places[part].min(axis=0), places[part].max(axis=0), strict=True))
        corners = numpy.array(list(itertools.product(*map(sorted, ends))))
        yield CellNode(CellShape(corners, numpy.zeros(len(corners), int), 0), level, simulates=False), None
        yield from _blocks(places, part, level + 1)


def heat_from_cells(
    claim: SampledClaim, whole: ConvexCell, source: CellRuns, work: float, effort: float
) -> Heat | None:
    """The heat map of a probability, where one run on the whole box serves every grid point. None if runs fork too much
    for that."""
    axes = _axes(whole, _MOST_POINTS)
    places = _grid(axes)
    listed = [(CellNode(whole.shape, 0), None), *_blocks(places, whole.holds(places).nonzero()[0], 1)]
    nodes = [node for node, _ in listed]
    trial = source.count(nodes, _TRIAL_RUNS, work * _TRIAL_RUNS / _LEAST_RUNS, f"heat {effort}")
    if trial.runs < _TRIAL_RUNS or not listed[1:]:
        return None
    counts = source.count(nodes, math.ceil(_wanted_runs(claim, effort)), work, f"heat {effort}")
    values = {
        member: Tally.of_successes(succeed, counts.runs, counts.runs - succeed - fail).estimate
        for (_, member), (succeed, fail) in zip(listed, counts.sure.tolist(), strict=True)
        if member is not None
    }
    return _heat(claim, axes, values, counts.runs)


def heat_from_points(claim: SampledClaim, whole: ConvexCell, source: PointRuns, work: float, effort: float) -> Heat:
    wanted = _wanted_runs(claim, effort)
    axes = _axes(whole, work / (source.point_cost + max(wanted / 4, _LEAST_RUNS) * source.run_cost))
    places = _grid(axes)
    inside = whole.holds(places).nonzero()[0].tolist()
    runs = math.ceil(min(wanted, max(work / max(len(inside), 1) / source.run_cost, _LEAST_RUNS / 4)))
    points: list[Point] = whole.cube.points(places[inside], math.lcm(*(max(len(axis) - 1, 1) for axis in axes)))
    values, most = dict[int, float | None](), source.work + 3 * work + len(inside) * _LEAST_RUNS * source.run_cost
    for index, tally in zip(inside, source.tallies(points, runs, "heat"), strict=True):
        values[index] = tally.estimate
        if source.work > most:  # runs are far longer than the trial showed
            break
    return _heat(claim, axes, values, runs)
