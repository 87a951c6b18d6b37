"""Lets the native core try to prove that no run lasts, beside the search with polyhedra that would find one."""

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

_WORK_OF_A_STATE = 1 / 2  # The core is of no use where there is such a run, so it gets less than it does for a goal.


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
