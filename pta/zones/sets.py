"""Convex sets of parameter and clock values, with the operations that a backward analysis needs.

By default a set may be empty for some valuations of the scope, and no operation shrinks the scope, so one analysis
covers all of it. That need not terminate. With a narrower `Focus`, the scope shrinks to the valuations at which the
sets behave as they do at the reference point.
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
    SCOPE = 0  # The scope never shrinks.
    # It shrinks except for ties at the reference point, and so keeps a neighbourhood of that point.
    NEAR = 1
    POINT = 2  # It shrinks for every comparison. The work is then that of one valuation, so it terminates.


class Sets(ABC):
    """The sets of a state range over its live clocks, and over `timer`, a clock that the model never reads."""

    can_decide = False

    def __init__(self, domain: Domain, timer: int | None, limits: Limits, focus: Focus) -> None:
        self.network, self.scope, self.timer, self.focus = domain.network, domain.scope, timer, focus
        self.limits, self.budget = limits, Budget(limits=limits)
        self.spend = self.budget.spend

    @abstractmethod
    def whole(self, state: State, zone: Zone) -> Set:
        """A zone of the domain as a set, in which the timer has any value."""

    @abstractmethod
    def where(self, state: State, part: Set, piece: Piece) -> Set | None:
        """The members of `part` that satisfy more constraints, over the parameters and the clocks."""

    @abstractmethod
    def meet(self, first: Set, second: Set) -> Set | None:
        """The intersection. If one of the two is known to lie in the other, the result is that very object."""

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
        """True only if `inner` lies in `outer` on the whole scope. Without `Focus.POINT`, it may miss an inclusion."""

    @abstractmethod
    def extent(self, part: Set) -> Any:
        """A key to sort by, which tends to put a set after its subsets."""

    @abstractmethod
    def fingerprint(self, part: Set) -> Hashable:
        """A hash that agrees for equal sets."""

    @abstractmethod
    def valuations(self, part: Set) -> Piece:
        """The valuations of the scope for which a set is not empty."""

    @abstractmethod
    def starts(self, part: Set) -> Piece | None:
        """The valuations for which a set of the initial state holds clock values that the model may start with."""

    @abstractmethod
    def constraints(self, state: State, part: Set) -> Piece:
        """The set as constraints over the parameters and the clocks."""

    def covering(self, part: Set, others: list[Set]) -> Set | None:
        """A set among `others` that includes `part`, if one is found."""
        return next((other for other in reversed(others) if self.includes(other, part)), None)

    def union(self, parts: Iterable[Set | None]) -> list[Set]:
        """A union as a list of convex sets, without those that another subsumes."""
        kept: list[Set] = []
        for part in sorted(dict.fromkeys(filter(None, parts)), key=self.extent, reverse=True):
            if not (kept and self.covering(part, kept)):
                kept.append(part)
        return kept

    def outside(self, whole: Set, parts: list[Set]) -> list[Set]:
        """The difference of `whole` and the union of `parts`."""
        left = [] if whole in parts else [whole]
        for part in parts:
            left = [rest for each in left for rest in self.minus(each, part)]
        return left
