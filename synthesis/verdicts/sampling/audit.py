"""Bounding the share of a colour that is wrong, by tests at fresh uniform points.

A test passes a wrongly coloured point with probability at most `_LENIENCE`. So if a share s of the colour is wrong, n
points in a row pass with probability at most exp(-(1 - _LENIENCE) s n). What fails is taken back, and the count starts
again with new points and a further part of the error.
"""

import functools
import math
from collections.abc import Generator, Iterator

import numpy

from pta.linear import Point
from smc.statistics.samples import SampleSource, Tally
from synthesis.verdicts.sampling.claim import SampledClaim
from synthesis.verdicts.sampling.patches import InferredCell, Patchwork
from synthesis.verdicts.sampling.sources import NESTED_ERROR, PointRuns

WRONG_SHARE = 1e-4  # the aim, if the work allows
_LENIENCE = 0.25
_GROWTH, _PATIENCE = 4, 30  # of a test's runs from look to look; and its most runs, in those of an estimate
_CANDIDATES = 2048  # drawn at a time
_GENTLE_ROUNDS = 200
_MOST_FAILURES, _LEAST_ROUND = 24, 500  # that one round collects, and the points that it tests for them


def _divergence(share: float, level: float) -> float:
    """Kullback and Leibler's. By Chernoff's bound, a mean of n values in [0, 1] strays so far with chance exp(-n times
    it)."""
    pairs = ((share, level), (1 - share, 1 - level))
    return sum(ours * math.log(ours / theirs) if theirs else math.inf for ours, theirs in pairs if ours > 0)


def _passes(claim: SampledClaim, side: bool, first_runs: int, most_runs: int, source: SampleSource) -> bool:
    tally, error = Tally(), _LENIENCE - NESTED_ERROR
    while tally.runs < most_runs:
        tally, error = tally.plus(source(tally.runs, (_GROWTH - 1) * tally.runs or first_runs)), error / 2
        share = claim.shares(tally)[0 if side else 1]
        evidence = tally.runs * _divergence(share, claim.level)
        if share > claim.level if side else share < claim.level:
            if evidence >= -math.log(error):
                return True
        elif evidence > 16:  # so clearly wrong that more runs would not mend it
            break
    return False


def first_runs_of(claim: SampledClaim, source: PointRuns, side: bool) -> int:
    """Of a test: enough to pass a point where every run agrees, and to cost as much as going to the point does."""
    against = claim.level if side else 1 - claim.level
    return math.ceil(max(source.point_cost / source.run_cost / 4, -3 / math.log(against)))


def _uniform(patches: list[InferredCell], chance: numpy.random.Generator) -> list[tuple[InferredCell, Point]]:
    """Points are drawn from the patches' bounding boxes, by their volumes, and kept if they lie in the patch."""
    sizes = numpy.array([patch.cell.extents[patch.cell.extents > 0].prod() for patch in patches])
    found: list[tuple[InferredCell, Point]] = []
    for patch, count in zip(patches, chance.multinomial(_CANDIDATES, sizes / sizes.sum()), strict=True):
        if count:
            places = patch.cell.lows + chance.random((count, len(patch.cell.lows))) * patch.cell.extents
            found += [(patch, point) for point in patch.cell.cube.points(places[patch.cell.holds(places)])]
    return [found[index] for index in chance.permutation(len(found))]


class ColourAudit:
    """Of the parts on one side of the level. `wrong_share` holds at any moment, for the parts as they then are."""

    def __init__(self, claim: SampledClaim, patchwork: Patchwork, source: PointRuns, side: bool, error: float) -> None:
        self._claim, self._patchwork, self._source, self._side, self._error = claim, patchwork, source, side, error
        self._round, self._passed, self._stream = 0, 0, claim.key("audit", side, repr(error))
        self._spent = 0.0

    def _needed(self, share: float) -> float:
        return math.log(self._round * (self._round + 1) / self._error) / (1 - _LENIENCE) / share

    @property
    def wrong_share(self) -> float:
        return min(1.0, self._needed(1.0) / self._passed) if self._passed else 1.0

    def run(self, work: float) -> Iterator[float]:
        """Go on until the aim is reached, or the work is spent. It says what part is done."""
        while self._spent < 2 * work:
            self._round += 1
            failures = yield from self._failures(max(work, self._spent + work / 5))
            if not failures:
                return
            for patch, point in failures:
                patch.suspects.append(point)
            # Later on, whole patches go, as what is left of the work is needed for a round without failures.
            start, is_late = self._source.work, self._spent > work / 3 or self._round > _GENTLE_ROUNDS
            for patch in dict.fromkeys(patch for patch, _ in failures):
                self._patchwork.take_back(patch, wholly=is_late)
            self._spent += self._source.work - start

    def _failures(self, work: float) -> Generator[float, None, list[tuple[InferredCell, Point]]]:
        """One round. After a failure it goes on for as long again, to take back several at once."""
        claim, source, first_runs = self._claim, self._source, first_runs_of(self._claim, self._source, self._side)
        chance = numpy.random.default_rng([self._stream % 2**64, self._round])
        test = functools.partial(_passes, claim, self._side, first_runs, _PATIENCE * self._patchwork.runs)
        patches = [patch for patch in self._patchwork.patches if patch.side is self._side and not patch.cell.is_flat]
        failures: list[tuple[InferredCell, Point]] = []
        tested, most, done = 0, math.inf, 0.0
        while patches:
            drawn, start = _uniform(patches, chance), source.work - self._spent
            keyed = [(point, claim.key(self._stream, self._round, tested + n)) for n, (_, point) in enumerate(drawn)]
            for place, passed in zip(drawn, source.each(keyed, test, 2 * first_runs), strict=True):
                tested, self._spent = tested + 1, source.work - start
                if not passed:
                    failures.append(place)
                    most = min(most, 2 * tested + _LEAST_ROUND)
                self._passed = 0 if failures else tested
                done = max(self._spent / work, self._passed / self._needed(WRONG_SHARE))
                if done >= 1 or tested >= most or len(failures) >= _MOST_FAILURES:
                    return failures
            yield done
        return failures
