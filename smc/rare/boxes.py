"""Cuts the space of a timed model's random draws into boxes, and shows for most that the rare event cannot happen.

One symbolic run settles a box. A comparison that mostly depends on one draw cuts the box there. Any other is followed
both ways, and the box is halved if the ways end differently. Boxes whose runs come to the same state go on as one.

The boxes left open have a known chance. Sampling within them is importance sampling whose likelihood ratio is that one
constant, so a binomial interval is exact.
"""

import heapq
import itertools
import math
import random
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from pta.linear import Number
from pta.runtime.limits import Limits
from smc.rare.replays import PathValue, SavedRun, SymbolicRuns
from smc.rare.unknowns import DrawBox, DrawRange, Intractable, Polynomial, added, extremes, influences
from smc.statistics.samples import Tally

_MOST_FORKED_WORK = 4000
_MOST_SAMPLED_STEPS = 10_000
_TOLERANCES = 10  # by which a comparison may be off: two strict bounds, and its own slack
_SWEEP = 1e4  # the factor by which the chances of the bundles in one sweep through time may differ
_ROUNDING = 1e-11  # of a sum of products of chances
_LEAST_CHANCE = 1e-300  # Rounding must not make a box vanish, or a proof that all are clear would pass over it.


@dataclass
class _Bundle:
    """The runs that come to `saved`, or with None to their start, and whose draws from there on lie in `box`."""

    chance: float
    box: DrawBox
    saved: SavedRun | None = None
    doubt: tuple[float, float] = (1.0, 1.0)  # on the chance, from the blur of the draws that the box names no more
    identity: Hashable | None = None
    turn: tuple[float, ...] = ()  # its place in the queue

    def bounds(self) -> tuple[float, float]:
        doubts = [self.doubt, *(span.doubt() for span in self.box.values() if span.blur)]
        least, greatest = map(math.prod, zip(*doubts, strict=True))
        return self.chance * least, self.chance * greatest


class _Dice:
    """Draws one point of a box."""

    def __init__(self, box: DrawBox, generator: random.Random) -> None:
        self._box, self._generator = box, generator
        self._drawn: dict[int, float] = {}

    def draw(self, name: int, distribution: str = "") -> float:
        if name not in self._drawn:
            self._drawn[name] = (self._box.get(name) or DrawRange.whole(distribution)).sample(self._generator)
        return self._drawn[name]

    def sign(self, polynomial: Polynomial) -> int:
        raise Intractable

    least = sign


class _Fork(NamedTuple):
    """A step to take from `saved`, with polynomials that are assumed to be negative."""

    saved: SavedRun | None
    assumed: tuple[Polynomial, ...]


class _BoxWalk:
    """Follows one bundle, whose box shrinks as parts are cut off and put back."""

    def __init__(self, partition: "DrawPartition", bundle: _Bundle) -> None:
        self._partition, self.bundle = partition, replace(bundle, box=dict(bundle.box), identity=None)
        self.fork = _Fork(bundle.saved, ())
        self.other_forks: list[_Fork] = []
        self.last_assumed: Polynomial | None = None
        # The parts of a bundle that was merged keep its turn, so that they can merge again after their step.
        self._turn, self._least_in_turn = bundle.turn, bundle.chance / _SWEEP if bundle.identity else math.inf
        self._drawn = set(bundle.saved.draws() if bundle.saved else ())

    def draw(self, name: int, distribution: str) -> Polynomial:
        if name not in self.bundle.box:
            span = self.bundle.box[name] = DrawRange.whole(distribution)
            self._partition.neglected += self.bundle.chance * span.tail
        if distribution != "lot":
            self._drawn.add(name)
        return {(name,): 1.0}

    def least(self, polynomial: Polynomial) -> float:
        return extremes(polynomial, self.bundle.box)[0]

    def sign(self, polynomial: Polynomial) -> int:
        box = self.bundle.box
        least, greatest, rounding = extremes(polynomial, box)
        if greatest <= rounding or least >= -rounding:
            return (greatest > rounding) - (least < -rounding)
        term = (max(influences(polynomial, box))[1],)
        for negative in self.fork.assumed:
            if term in negative and term in polynomial:
                factor = polynomial[term] / negative[term]
                low, high, _ = extremes(added(polynomial, negative, -factor), box)
                if high <= rounding if factor > 0 else low >= -rounding:
                    return -1 if factor > 0 else 1
        if self._cut_by(polynomial, term[0]):
            return self.sign(polynomial)
        saved, assumed = self.fork
        self.other_forks.append(_Fork(saved, (*assumed, added({}, polynomial, -1.0))))
        self.fork, self.last_assumed = _Fork(saved, (*assumed, polynomial)), polynomial
        return -1

    def _cut_by(self, polynomial: Polynomial, draw: int) -> bool:
        """Cut the box where this draw alone decides the sign, if that settles most of it."""
        rest = {draws: each for draws, each in polynomial.items() if draws != (draw,)}
        if any(draw in draws for draws in rest):
            return False
        span = self.bundle.box[draw]
        roots = sorted(-end / polynomial[draw,] for end in extremes(rest, self.bundle.box)[:2])
        low, high = (min(max(root, span.low), span.high) for root in roots)
        return span.between(low, high).chance() <= span.chance() / 4 and self._cut(polynomial, low, high)

    def halve(self, polynomial: Polynomial) -> bool:
        draw = max(influences(polynomial, self.bundle.box))[1]
        return self._cut(polynomial, self.bundle.box[draw].quantile(0.5))

    def _cut(self, polynomial: Polynomial, *places: float) -> bool:
        """Cut the box at these places, along the draw that moves the polynomial most. The likeliest part is kept, and
        the others go back into the queue. False if nothing was cut off."""
        bundle = self.bundle
        influence, draw = max(influences(polynomial, bundle.box))
        span, rounding = bundle.box[draw], extremes(polynomial, bundle.box)[2]
        if influence <= 0 or (whole := span.chance()) <= 0:
            return False
        blur = (_TOLERANCES * self._partition.runs.tolerance(draw) + rounding) * (span.high - span.low) / influence
        pairs = itertools.pairwise([span.low, *places, span.high])
        *others, kept = sorted((span.between(*each, blur) for each in pairs if each[0] < each[1]), key=DrawRange.chance)
        if not others:
            return False
        for part in others:
            chance = bundle.chance * part.chance() / whole
            other = _Bundle(chance, bundle.box | {draw: part}, bundle.saved, bundle.doubt)
            self._partition.add(other, self._turn if chance > self._least_in_turn else ())
        bundle.box[draw], bundle.chance = kept, bundle.chance * kept.chance() / whole
        return True

    def arrive(self, saved: SavedRun) -> None:
        """All the runs of the bundle have come here. The draws that are spent leave the box."""
        bundle, runs, live = self.bundle, self._partition.runs, saved.draws()
        bundle.saved, self._least_in_turn, kept = saved, math.inf, {}
        for name, span in bundle.box.items():
            if name in live or not (span.is_whole or (name in self._drawn and not runs.repeats_draws)):
                kept[name] = span
            elif span.blur:
                least, greatest = span.doubt()
                bundle.doubt = bundle.doubt[0] * least, bundle.doubt[1] * greatest
        bundle.box = kept

    def identity(self) -> Hashable | None:
        """A key that bundles share if they can be merged. None while the box restricts draws that are yet to come."""
        saved, box = self.bundle.saved, self.bundle.box
        return self._partition.runs.identity(saved, box) if saved and len(box) == len(saved.draws()) else None


class DrawPartition:
    """At one point of the parameters. `rare` is the value of the formula that is sought."""

    def __init__(self, runs: SymbolicRuns, point: Sequence[Number], rare: bool) -> None:
        runs.set_point(point)
        self.runs, self._rare, self._order = runs, PathValue(rare), itertools.count()
        self._pending: list[tuple[tuple[float, ...], int, _Bundle]] = []  # One without a chance has merged.
        self._waiting: dict[Hashable, _Bundle] = {}
        self._stuck: list[_Bundle] = []  # open, and cutting does not help
        self.least = self._greatest = 0.0  # the chance of the boxes in which the event is sure
        self.neglected = 0.0  # that of the far tails, which no box covers
        self.settled = 0
        self._open: list[_Bundle] = []
        self.open_chance, self._open_bounds = 1.0, (1.0, 1.0)
        self.add(_Bundle(1.0, {}))

    def add(self, bundle: _Bundle, turn: tuple[float, ...] = ()) -> None:
        """Queue a bundle, merged with a waiting one that has the same future. Likely bundles go first. Among about
        equally likely ones that may merge, the earliest in time goes first."""
        bundle.chance = max(bundle.chance, _LEAST_CHANCE)
        if bundle.identity is not None:
            if twin := self._waiting.get(bundle.identity):
                both, pairs = bundle.chance + twin.chance, zip(bundle.doubt, twin.doubt, strict=True)
                least, greatest = ((own * bundle.chance + other * twin.chance) / both for own, other in pairs)
                bundle.chance, bundle.doubt, twin.chance = both, (least, greatest), 0.0
            self._waiting[bundle.identity] = bundle
        rank = -bundle.chance if bundle.saved is None or bundle.identity is None else self.runs.time(bundle.saved)
        bundle.turn = turn or (math.floor(-math.log(bundle.chance, _SWEEP)), bundle.identity is None, rank)
        heapq.heappush(self._pending, (bundle.turn, next(self._order), bundle))

    @property
    def can_refine(self) -> bool:
        return len(self._open) > len(self._stuck)

    def bounds(self, share: tuple[float, float] = (0.0, 1.0)) -> tuple[float, float]:
        """On the event's probability, given bounds on its share of the open boxes."""
        chance, (least, greatest) = self.open_chance, self._open_bounds
        low = self.least + max(chance * share[0] - (chance - least), 0.0)
        high = self._greatest + self.neglected + chance * share[1] + (greatest - chance)
        return low * (1 - _ROUNDING), min(high * (1 + _ROUNDING), 1.0)

    def refine(self, work: float, limits: Limits) -> None:
        """After an exception, the partition is of no more use."""
        stop = self.runs.work + work
        while self._pending and self.runs.work < stop:
            limits.check()
            if (bundle := heapq.heappop(self._pending)[2]).chance:
                self._waiting.pop(bundle.identity, None)
                self._settle(_BoxWalk(self, bundle), stop)
        self._open = [*(bundle for _, _, bundle in self._pending if bundle.chance), *self._stuck]
        least, greatest = map(math.fsum, zip((0.0, 0.0), *map(_Bundle.bounds, self._open), strict=True))
        self.open_chance, self._open_bounds = math.fsum(each.chance for each in self._open), (least, greatest)

    def _settle(self, walk: _BoxWalk, stop: float) -> None:
        runs, bundle, outcome, began = self.runs, walk.bundle, None, self.runs.work
        while runs.work - began < _MOST_FORKED_WORK:
            found = runs.advance(walk.fork.saved, walk, steps=int(walk.fork.saved is not None))
            if isinstance(found, SavedRun):
                walk.fork = walk.fork._replace(saved=found)
                if walk.last_assumed is None:
                    walk.arrive(found)
                    began, identity = runs.work, walk.identity()
                    is_light = self._pending and 100 * bundle.chance < self._pending[0][2].chance
                    if began > stop or is_light or identity is not None:
                        return self.add(replace(bundle, identity=identity))
            elif found == PathValue.UNDECIDED or outcome not in (None, found):
                break
            elif walk.other_forks:
                outcome, walk.fork = found, walk.other_forks.pop()
                walk.last_assumed = walk.fork.assumed[-1]
            else:
                return self._close(bundle, found == self._rare)
        if walk.last_assumed is not None and walk.halve(walk.last_assumed):
            return self.add(bundle)
        return self._stuck.append(bundle)

    def _close(self, bundle: _Bundle, is_rare: bool) -> None:
        self.settled += 1
        if is_rare:  # A box that its blur swallows is a tie between two times, and adds nothing to the lower bound.
            least, greatest = bundle.bounds()
            self.least, self._greatest = self.least + least, self._greatest + max(greatest, _LEAST_CHANCE)

    def sample(self, count: int, generator: random.Random, limits: Limits) -> Tally:
        """Runs from the open boxes, each in proportion to its chance. A success is the rare event."""
        outcomes = []
        for chosen in generator.choices(self._open, [each.chance for each in self._open], k=count):
            limits.check()
            dice = _Dice(chosen.box, generator)
            outcomes.append(self.runs.advance(chosen.saved and chosen.saved.at(dice.draw), dice, _MOST_SAMPLED_STEPS))
        decided = [outcome == self._rare for outcome in outcomes if outcome in (PathValue.FALSE, PathValue.TRUE)]
        return Tally.of_successes(sum(decided), count, count - len(decided))
