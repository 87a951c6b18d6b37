"""One analysis of one zone graph: bounds on the greatest probability, at every valuation of the scope."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

from pta.errors import InputError
from pta.linear import Piece
from pta.runtime.limits import OverBudget
from pta.zones.sets import Sets
from synthesis.backward.arena import Arena, Rational
from synthesis.backward.cover import Cover
from synthesis.backward.until import Status
from synthesis.probability.endings import Endings, OpenEnding
from synthesis.probability.question import ProbabilityQuestion
from synthesis.probability.values import ONE, Plan, WinningValues

_ROUNDS = (4, 8, 16, 32, 64, 128)
_NOTES = {
    OpenEnding.TIMELOCK: "a scheduler can walk into a timelock; such a run counts as stopping there, short of any goal",
    OpenEnding.IDLE: "a scheduler can wait for ever before the goal, since no invariant forces a step",
    OpenEnding.ZENO: "schedulers that loop for ever in bounded time exist, and are left out",
}


class Level(NamedTuple):
    """A value that some scheduler attains on a part of the scope."""

    value: Fraction
    valuations: Piece
    plan: Plan | None


def as_fraction(value: Rational) -> Fraction:
    return Fraction(int(value.numerator), int(value.denominator))


class Analysis:
    """Bounds on the greatest probability. `levels` is sorted by falling value.

    At a valuation, the first level that holds it gives a lower bound; if none does, that bound is 0. If `exact`, the
    lower bound is the probability itself. `ceiling` is an upper bound on the whole scope.

    An exact analysis without a deadline may stand for one with it, whose probability is then within `gap`.
    """

    def __init__(self, question: ProbabilityQuestion, graph: Cover, sets: Sets, patience: float) -> None:
        """Each phase stops iterating on cycles after `patience` units of work, and gives up after twice that."""
        self.question = question
        self.arena = arena = Arena(question, graph, sets)
        if edge := graph.domain.network.split_at:
            message = "Pmin and Pmax need branches whose weights are positive, and which no invariant can rule out"
            raise InputError(message, edge.place)
        self.levels: list[Level] = []
        self.ceiling = Fraction(1)  # an upper bound on the whole scope
        self.exact, self.gap = False, Fraction(0)
        self.plans: dict[int, list[Plan]] = {}  # of each node, if it is exact
        self.notes: list[tuple[str, list[Piece]]] = []  # each with where it applies
        self._sets, self._patience = sets, patience
        if not arena.options:
            self._settle_at_once()
            return
        self._endings = endings = Endings(question, arena)
        self._allow()
        with suppress(OverBudget):
            endings.settle_cycles()
        self.notes = [(note, endings.valuations(ending)) for ending, note in _NOTES.items()]
        self.levels, final = self._solve(False)
        self.exact = final and not endings.doubtful
        if self.exact:
            self.ceiling = self.levels[0].value if self.levels else Fraction(0)
        else:
            levels, final = self._solve(True) if final else ([], False)
            if not final:
                levels, _ = self._solve(True, blind=True)
            self.ceiling = levels[0].value if levels else Fraction(0)

    def bounds(self, value: Fraction) -> tuple[Fraction, Fraction]:
        """On the probability, where the first level has this value."""
        if not self.exact:
            return value, self.ceiling
        if self.question.avoiding:
            return value, min(value + self.gap, Fraction(1))
        return max(value - self.gap, Fraction(0)), value

    def ceilings(self) -> Iterator[list[Level]]:
        """Ever better upper bounds that vary over the scope. Each is a list of levels, read as `levels` is."""
        values = WinningValues(self.question, self.arena, self._endings.failures(with_doubtful=True))
        budget = self._sets.budget.spent + self._patience
        for rounds in _ROUNDS:
            self._sets.budget.allowed = budget
            try:
                values.descend(rounds)
            except OverBudget:
                return
            finally:
                self._sets.budget.allowed = float("inf")
            yield self._levels(values.plans[0])

    def _allow(self) -> float:
        self._sets.budget.allowed = self._sets.budget.spent + 2 * self._patience
        return self._sets.budget.spent + self._patience

    def _settle_at_once(self) -> None:
        arena, question = self.arena, self.question
        status, state = question.status(arena.states[0], None), arena.states[0]
        piece: Piece | None
        if status is Status.MET:
            piece, ending = (
                (question.late, OpenEnding.LATE) if question.avoiding else (question.in_time, OpenEnding.MET)
            )
        else:
            piece, ending = () if question.avoiding else None, OpenEnding.BROKEN
        part = None if piece is None else arena.sets.where(state, arena.whole(0), piece)
        self.levels, self.exact = self._levels([Plan(0, part, ONE, ending)] if part else []), True

    def _levels(self, plans: list[Plan]) -> list[Level]:
        levels = []
        for plan in plans:
            if (valuations := self._sets.starts(plan.part)) is not None:
                levels.append(Level(as_fraction(plan.value), valuations, plan))
                if not valuations:
                    break
        return levels

    def _solve(self, with_doubtful: bool, blind: bool = False) -> tuple[list[Level], bool]:
        self._sets.budget.allowed = float("inf")
        values = WinningValues(self.question, self.arena, self._endings.failures(with_doubtful), blind)
        try:
            final = values.solve() if blind else values.solve(self._allow())
        except OverBudget:
            return [], False
        finally:
            self._sets.budget.allowed = float("inf")
        self.plans = values.plans
        return self._levels(values.plans[0]), final
