"""Bounding the share of a colour that is wrong, by tests at fresh uniform points.

A test passes a wrongly coloured point with probability at most `LENIENCE`. So if a share s of the colour is wrong, n
points in a row pass with probability at most exp(-(1 - LENIENCE) s n). What fails is taken back, and the count starts
again with new points and a further part of the error.
"""

import math
from collections.abc import Generator, Iterator

import numpy

from pta.linear import Point
from synthesis.verdicts.sampling.claim import SampledClaim
from synthesis.verdicts.sampling.oracles import LENIENCE
from synthesis.verdicts.sampling.patches import InferredCell, Patchwork

WRONG_SHARE = 1e-4  # the aim, if the work allows
_WORK_OF_A_TURN, _MOST_CANDIDATES = 3e7, 4096  # the points that are drawn at a time
_GENTLE_ROUNDS = 200
_MOST_FAILURES = 24  # that one round collects


def _uniform(
    patches: list[InferredCell], chance: numpy.random.Generator, candidates: int
) -> list[tuple[InferredCell, Point]]:
    """Points are drawn from the patches' bounding boxes, by their volumes, and kept if they lie in the patch."""
    sizes = numpy.array([patch.cell.extents[patch.cell.extents > 0].prod() for patch in patches])
    found: list[tuple[InferredCell, Point]] = []
    for patch, count in zip(patches, chance.multinomial(candidates, sizes / sizes.sum()), strict=True):
        if count:
            places = patch.cell.lows + chance.random((count, len(patch.cell.lows))) * patch.cell.extents
            found += [(patch, point) for point in patch.cell.cube.points(places[patch.cell.holds(places)])]
    return [found[index] for index in chance.permutation(len(found))]


class ColourAudit:
    """The audit of the patches on one side of the level. `wrong_share` holds at any moment, for the patches as they
    then are."""

    def __init__(self, claim: SampledClaim, patchwork: Patchwork, side: bool, error: float) -> None:
        self._claim, self._patchwork, self._oracle, self._side, self._error = (
            claim,
            patchwork,
            patchwork.oracle,
            side,
            error,
        )
        self._round, self._passed, self._stream = 0, 0, claim.key("audit", side, repr(error))
        self._spent = 0.0

    def _needed(self, share: float) -> float:
        return math.log(self._round * (self._round + 1) / self._error) / (1 - LENIENCE) / share

    @property
    def wrong_share(self) -> float:
        return min(1.0, self._needed(1.0) / self._passed) if self._passed else 1.0

    def run(self, work: float) -> Iterator[float]:
        """Audit until `wrong_share` is small enough or the work is spent, and yield the share of the job that is
        done."""
        while self._spent < 2 * work:
            self._round += 1
            failures = yield from self._failures(max(work, self._spent + work / 5))
            if not failures:
                return
            for patch, point in failures:
                patch.suspects.append(point)
            # Later on, whole patches go, as what is left of the work is needed for a round without failures.
            start, is_late = self._oracle.work, self._spent > work / 3 or self._round > _GENTLE_ROUNDS
            for patch in dict.fromkeys(patch for patch, _ in failures):
                self._patchwork.take_back(patch, wholly=is_late)
            self._spent += self._oracle.work - start

    def _failures(self, work: float) -> Generator[float, None, list[tuple[InferredCell, Point]]]:
        """One round of tests, which returns the points that fail. After the first failure it goes on for as long again,
        so that several patches can be taken back at once."""
        claim, oracle = self._claim, self._oracle
        chance = numpy.random.default_rng([self._stream % 2**64, self._round])
        patches = [patch for patch in self._patchwork.patches if patch.side is self._side and not patch.cell.is_flat]
        failures: list[tuple[InferredCell, Point]] = []
        candidates = min(math.ceil(_WORK_OF_A_TURN / oracle.cost(self._side)), _MOST_CANDIDATES)
        tested, most, done = 0, math.inf, 0.0
        while patches:
            drawn, start = _uniform(patches, chance, candidates), oracle.work - self._spent
            keyed = [(point, claim.key(self._stream, self._round, tested + n)) for n, (_, point) in enumerate(drawn)]
            for place, passed in zip(drawn, oracle.tests(keyed, self._side), strict=True):
                tested, self._spent = tested + 1, oracle.work - start
                if not passed:
                    failures.append(place)
                    most = min(most, 2 * tested + candidates // 4)
                self._passed = 0 if failures else tested
                done = max(self._spent / work, self._passed / self._needed(WRONG_SHARE))
                if done >= 1 or tested >= most or len(failures) >= _MOST_FAILURES:
                    return failures
            yield done
        return failures
