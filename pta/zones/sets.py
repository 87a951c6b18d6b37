"""Convex sets of parameter and clock values, with the operations that a backward analysis needs.

A set may be empty for some valuations of the scope, and nothing is decided, so one analysis covers the whole scope.
With a narrower `Focus`, sets follow the reference point, and the scope shrinks to where they behave as they do there.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from enum import IntEnum
from typing import Any

from pta.linear import Piece
from pta.model.semantics import State, Step
from pta.runtime.limits import Budget, Limits
from pta.zones.domain import Domain, Zone

Set = Any  # never empty, compared by identity, and meaningful only to the `Sets` that made it; None is the empty set


class Focus(IntEnum):
    SCOPE = 0  # nothing is decided
    NEAR = 1  # all is decided but ties at the reference point, so the scope keeps a neighbourhood of it
    POINT = 2  # the work is that of the reference point alone, so it ends


class Sets(ABC):
    """The sets of a state range over its live clocks, and over `timer`, a clock that the model never reads."""

    can_decide = False

    def __init__(self, domain: Domain, timer: int | None, limits: Limits, focus: Focus) -> None:
        self.network, self.scope, self.timer, self.focus = domain.network, domain.scope, timer, focus
        self.limits, self.budget = limits, Budget(limits=limits)
        self.spend = self.budget.spend

    @abstractmethod
    def whole(self, state: State, zone: Zone) -> Set:
        """A zone of the domain, with any value of the timer."""

    @abstractmethod
    def where(self, state: State, part: Set, piece: Piece) -> Set | None:
        """With more constraints, over the parameters and the clocks."""

    @abstractmethod
    def meet(self, first: Set, second: Set) -> Set | None:
        """The intersection. It is one of the two, if that is known to lie in the other."""

    @abstractmethod
    def minus(self, first: Set, second: Set) -> list[Set]: ...

    @abstractmethod
    def before(self, part: Set, step: Step, target: Set) -> Set | None:
        """The members of `part` that the step's resets take into `target`."""

    @abstractmethod
    def past(self, state: State, part: Set, whole: Set) -> Set:
        """The members of `whole` from which a delay, perhaps of zero, leads into `part`."""

    @abstractmethod
    def includes(self, outer: Set, inner: Set) -> bool:
        """True only if it is so on the whole scope. It may overlook an inclusion, except with `Focus.POINT`."""

    @abstractmethod
    def extent(self, part: Set) -> Any:
        """A key to sort by, which tends to put a set after its subsets."""

    @abstractmethod
    def fingerprint(self, part: Set) -> Hashable:
        """The same for sets that include each other."""

    @abstractmethod
    def valuations(self, part: Set) -> Piece:
        """Where in the scope a set is not empty."""

    @abstractmethod
    def starts(self, part: Set) -> Piece | None:
        """Where in the scope a set of the first state holds clock values that the model may start with."""

    @abstractmethod
    def constraints(self, state: State, part: Set) -> Piece:
        """Over the parameters and the clocks."""

    def covering(self, part: Set, others: list[Set]) -> Set | None:
        """One of the others that includes it."""
        return next((other for other in reversed(others) if self.includes(other, part)), None)

    def union(self, parts: Iterable[Set | None]) -> list[Set]:
        """Without the sets that another includes."""
        kept: list[Set] = []
        for part in sorted(dict.fromkeys(filter(None, parts)), key=self.extent, reverse=True):
            if not (kept and self.covering(part, kept)):
                kept.append(part)
        return kept

    def outside(self, whole: Set, parts: list[Set]) -> list[Set]:
        """What the parts leave of a set."""
        left = [] if whole in parts else [whole]
        for part in parts:
            left = [rest for each in left for rest in self.minus(each, part)]
        return left
