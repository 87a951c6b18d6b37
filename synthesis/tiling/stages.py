"""The order of work in a cartography: colours first, then tiles, then the tiles' own verdicts.

One search of the box may never end where the tiles do, and the other way round. So they take turns, with growing
budgets, until one of them is done.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from pta.runtime.limits import Limits
from synthesis.reports.cartography import Cartography
from synthesis.results.areas import with_uncovered
from synthesis.tiling.cover import SPENT_WORK, cover
from synthesis.verdicts.job import ColouringJob

if TYPE_CHECKING:
    from synthesis.verdicts.box import BoxJudge

TILING_WORK = 500_000  # once the box has its colours, unless the user asks for a cover: some seconds
_FIRST_WORK = 8_000  # of tiling, which takes about as long as the first search of the box may
_GROWTH_OF_WORK, _GROWTH_OF_STATES = 4, 3  # a search that goes on and on pays more for each state
_TILING_SHARE = 2 / 3  # of the time that is left, when verdicts are to follow


@dataclass(eq=False, repr=False)
class CartographyJob(ColouringJob):
    most_tiles: int | None
    announce: Callable[[Cartography], None] | None  # is given the final colours, if tiles then take a while

    def add_tiles(self, box: "BoxJudge | None") -> None:
        if self.result.frontier and box:
            self._take_turns(box)
        elif self.result.frontier:
            self._tile(math.inf, self.limits)

    def _tile(self, work: float, limits: Limits) -> bool:
        """Add tiles until none is left to find or a limit stops the job. False if the budget `work` was spent first."""
        start = self.result
        steps = cover(start, self.model, self.workers, limits, self.most_tiles, self.progress, work)
        for result in _never_behind(start, steps):
            if result.stopped == SPENT_WORK:
                self.result = replace(result, stopped=None)
                return False
            self.result = result
            if result.cover == "auto" and not result.frontier:
                self.result = replace(result, cover="dense")  # as it has turned out
            self.store.offer(self.result)
        return True

    def _take_turns(self, box: "BoxJudge") -> None:
        from synthesis.verdicts.box import FIRST_STATES

        self.result = replace(self.result, stopped=None)
        box.prove(FIRST_STATES, schedulers=False)
        box.simulate()
        limits = self._limits_of_tiling()
        for turn in itertools.count():
            box.prove(FIRST_STATES * _GROWTH_OF_STATES**turn, schedulers=turn > 1)
            if box.is_final:
                break
            if self._tile(_FIRST_WORK * _GROWTH_OF_WORK**turn, limits):
                return
        self.store.offer(self.result, now=True)
        if self._tile(_FIRST_WORK * _GROWTH_OF_WORK, limits):
            return
        if self.announce:
            self.announce(self.result)
        if not self._tile(TILING_WORK if self.result.cover == "auto" else math.inf, limits):
            self.result = replace(with_uncovered(self.result), frontier=None)

    def _limits_of_tiling(self) -> Limits:
        left = self.limits.seconds_left()
        return self.limits if left == math.inf else self.limits.narrowed(left * _TILING_SHARE, None)


def _never_behind(start: Cartography, steps: Iterator[Cartography]) -> Iterator[Cartography]:
    """The steps of a tiling, with all the tiles and colours that `start` already has.

    The task that was cut short is done again, and until it has caught up, the map stays as it was.
    """
    for step in steps:
        if step.stopped and len(step.tiles) <= len(start.tiles):
            yield replace(start, stopped=step.stopped)
        elif step.frontier is None or len(step.tiles) >= len(start.tiles):
            pairs = zip(start.tiles, step.tiles, strict=False)
            kept = tuple(
                old if (old.point, old.constraints) == (new.point, new.constraints) else new for old, new in pairs
            )
            yield replace(step, tiles=kept + step.tiles[len(kept) :])
