"""Lets the native core try to rule out the runs of a `Watch`, in turns with the polyhedra, which would find one."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from pta.runtime.console import Progress, no_progress
from pta.runtime.limits import Limits
from synthesis.properties.ledger import Ledger
from synthesis.properties.questions import Advancing
from synthesis.properties.search import STATES_BEFORE_NATIVE

if TYPE_CHECKING:
    from synthesis.properties.points import PointProver

# The core cannot show that a run lasts, so its work may be in vain. It gets half the share that it has for a goal.
_WORK_OF_A_STATE = 1 / 2


class WithNativeProofs:
    def __init__(self, ledger: Ledger, search: Advancing, prover: Callable[[], "PointProver"]) -> None:
        self._ledger, self._search, self._new_prover, self._done = ledger, search, prover, False

    @cached_property
    def _prover(self) -> "PointProver":
        return self._new_prover()

    def advance(self, limits: Limits, states: float = math.inf, progress: Progress = no_progress) -> bool:
        ledger, enough = self._ledger, self._ledger.states + states
        while not self._done and ledger.states < enough:
            self._done = self._search.advance(limits, min(states, STATES_BEFORE_NATIVE), progress)
            if not self._done and ledger.states >= STATES_BEFORE_NATIVE:
                self._done = self._prover.turn(ledger.states * _WORK_OF_A_STATE, limits)
        return self._done
