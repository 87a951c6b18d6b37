"""What an exploration needs of zones."""

from collections.abc import Hashable
from typing import Any, Protocol

from pta.linear import Piece
from pta.model.semantics import Network, State, Step
from pta.zones.scope import Scope

Zone = Any  # hashable, and meaningful only to the domain that made it


class Domain(Protocol):
    """A representation of parametric zones. Each zone holds the clock values reachable in a state, after any delay.

    Zones are taken modulo a scope: they need to be right only for the valuations in it.
    """

    network: Network
    scope: Scope

    def admissible(self) -> Piece | None:
        """The conditions that the initial constraint sets on the parameters, except those that the scope implies.

        None if they hold nowhere in the scope.
        """

    def initial(self) -> Zone | None:
        """The first zone; None if the reference point breaks the initial constraint. It may shrink the scope."""

    def successors(self, state: State, zone: Zone) -> list[tuple[Step, Zone]]:
        """The steps that are possible at the reference point, each with its successor zone.

        The scope shrinks to the valuations at which exactly these steps are possible.
        """

    def release(self, state: State) -> None:
        """Free the steps of a state that has just been expanded, if they are unlikely to be needed again.

        They would be made anew, so this is only for a caller that keeps no steps to compare.
        """

    def fingerprint(self, zone: Zone) -> Hashable:
        """A hash that agrees for any two zones of one state that are equal at the reference point."""

    def equal(self, first: Zone, second: Zone) -> bool:
        """Whether two zones of one state are equal on the whole scope. This never shrinks the scope."""

    def extrapolate(self, state: State, zone: Zone, force: bool) -> Zone:
        """A zone, perhaps larger, with the same traces. With `force`, the scope may shrink to allow it."""

    def learn(self, state: State) -> bool:
        """Record the clock bounds that depend on this state's variables, for extrapolation.

        True if one is new, in which case earlier extrapolations may have been unsound.
        """

    def equalise(self, first: Zone, second: Zone) -> bool:
        """If two zones of one state are equal at the reference point, shrink the scope until they are `equal`."""

    def constraints(self, state: State, zone: Zone) -> Piece:
        """The zone as constraints over the parameters and the clocks. They are exact only within the scope."""
