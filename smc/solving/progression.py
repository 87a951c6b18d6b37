"""Formulas of linear temporal logic in negation normal form, and what is left of one after a state has been read."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from pta.runtime.limits import Budget

_CLAUSE_COST = 300  # in the transitions that a budget counts
_MOST_WORK = 1e10


class Modality(NamedTuple):
    """`left U right`, or with `releases` `left R right`, between two numbers of steps.

    One without an upper bound starts at once. It is `strong` if it may not be put off for ever, as `U` and unlike `W`.
    """

    releases: bool
    left: "Residue"
    right: "Residue"
    low: int = 0
    high: float = math.inf
    strong: bool = False


# A disjunction of conjunctions, none of which includes another. A number stands for a condition on the present state.
Residue = frozenset[frozenset[int | Modality]]
FULFILLED: Residue = frozenset([frozenset()])
VIOLATED: Residue = frozenset()


def alone(part: int | Modality) -> Residue:
    return frozenset([frozenset([part])])


def eventually(goal: Residue) -> Residue:
    return goal if goal in (FULFILLED, VIOLATED) else alone(Modality(False, FULFILLED, goal, strong=True))


def always(held: Residue) -> Residue:
    return held if held in (FULFILLED, VIOLATED) else alone(Modality(True, VIOLATED, held))


def unbounded_in(*formulas: Residue) -> Iterator[Modality]:
    """The operators without an upper bound, at any depth."""
    for part in (part for formula in formulas for clause in formula for part in clause):
        if isinstance(part, Modality):
            yield from [part] * (part.high == math.inf)
            yield from unbounded_in(part.left, part.right)


class Progression:
    def __init__(self, budget: Budget) -> None:
        self._budget = Budget(min(budget.allowed, _MOST_WORK), budget.limits)
        self.after = functools.cache(self._after)

    def either(self, formulas: Iterable[Residue]) -> Residue:
        clauses = frozenset[frozenset[int | Modality]]().union(*formulas)
        self._budget.spend(_CLAUSE_COST * (len(clauses) + 3) ** 2 / 4)
        return frozenset(clause for clause in clauses if not any(other < clause for other in clauses))

    def both(self, formulas: Iterable[Residue]) -> Residue:
        total = FULFILLED
        for formula in formulas:
            total = self.either(frozenset(own | other for own in total) for other in formula)
        return total

    def mapped(self, formula: Residue, image: Callable[[int | Modality], Residue]) -> Residue:
        return self.either(self.both(map(image, clause)) for clause in formula)

    def _after(self, formula: Residue, letter: frozenset[int]) -> Residue:
        """What must hold from the next state on, if the conditions in `letter` hold now."""

        def image(part: int | Modality) -> Residue:
            if not isinstance(part, Modality):
                return FULFILLED if part in letter else VIOLATED
            if not part.high:
                return self.after(part.right, letter)
            outer, inner = (self.both, self.either) if part.releases else (self.either, self.both)
            later = alone(part._replace(low=max(part.low - 1, 0), high=part.high - 1))
            waits = inner([self.after(part.left, letter), later])
            return waits if part.low else outer([self.after(part.right, letter), waits])

        return self.mapped(formula, image)

    def assuming(self, formula: Residue, strong: bool, recurring: Iterable[Modality]) -> Residue:
        """Without unbounded operators that are `strong`, or else without weak ones, given which of them hold for good.

        A strong one holds for good if it does again and again, and is then as good as its weak form. A weak one does if
        it holds from some step on, and otherwise is as good as its strong form.
        """

        def image(part: int | Modality) -> Residue:
            if not isinstance(part, Modality):
                return alone(part)
            left, right = (self.mapped(operand, image) for operand in (part.left, part.right))
            if part.high < math.inf or part.strong != strong:
                return alone(part._replace(left=left, right=right))
            if (part in recurring) != strong:
                return VIOLATED if strong else FULFILLED
            return alone(part._replace(left=left, right=right, strong=not strong))

        return self.mapped(formula, image)
