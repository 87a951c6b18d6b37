"""What an exploration needs of zones."""

from collections.abc import Hashable
from typing import Any, Protocol

from pta.linear import Piece
from pta.model.semantics import Network, State, Step
from pta.zones.scope import Scope

Zone = Any  # hashable, and meaningful only to the domain that made it


class Domain(Protocol):
    """Zones modulo a scope. Each holds the clock values reachable in a state, after any delay."""

    network: Network
    scope: Scope

    def admissible(self) -> Piece | None:
        """What the initial constraint asks of the parameters, beyond the scope; None if it holds nowhere there."""

    def initial(self) -> Zone | None:
        """The first zone; None if the reference point breaks the initial constraint. It may shrink the scope."""

    def successors(self, state: State, zone: Zone) -> list[tuple[Step, Zone]]:
        """The steps possible at the reference point. The scope shrinks to where just those are possible."""

    def fingerprint(self, zone: Zone) -> Hashable:
        """The same for zones of one state that are equal at the reference point."""

    def equal(self, first: Zone, second: Zone) -> bool:
        """Whether two zones of one state are equal on the whole scope. It decides nothing."""

    def extrapolate(self, state: State, zone: Zone, force: bool) -> Zone:
        """A zone, perhaps larger, with the same traces. With `force`, the scope may shrink to allow it."""

    def learn(self, state: State) -> bool:
        """Note the bounds that a state's variables set on clocks. True if earlier extrapolation overlooked one."""

    def equalise(self, first: Zone, second: Zone) -> bool:
        """If two zones of one state are equal at the reference point, shrink the scope until they are `equal`."""

    def constraints(self, state: State, zone: Zone) -> Piece:
        """The zone as constraints over the parameters and the clocks, true to it within the scope."""
