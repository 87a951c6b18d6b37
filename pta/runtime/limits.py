"""Limits on a job, checked while it runs.

Work that is handed `Limits` checks them itself. Work too deep to be handed anything, such as a loop in an update, calls
`poll`, which checks the limits that the job has put in force with `Limits.enforced`.
"""

import gc
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

_WORK_BETWEEN_CHECKS = 50


class LimitReached(Exception):
    """A limit stopped the work. The text says which, as in "the time limit"."""


class TooManyStates(LimitReached):
    """The one limit that concerns a single exploration, so that the rest of a job may go on."""


@dataclass(frozen=True)
class Limits:
    deadline: float | None = None  # on the wall clock, so that it means the same in every worker
    states: int | None = None  # of one exploration

    @staticmethod
    def starting_now(seconds: float | None = None, states: int | None = None) -> "Limits":
        return Limits(None if seconds is None else time.time() + seconds, states)

    def seconds_left(self) -> float:
        return math.inf if self.deadline is None else self.deadline - time.time()

    def expired(self) -> bool:
        return self.deadline is not None and time.time() > self.deadline

    def check(self, states: int = 0) -> None:
        if self.states is not None and states > self.states:
            raise TooManyStates(f"the limit of {self.states} states")
        if self.expired():
            raise LimitReached("the time limit")

    @contextmanager
    def enforced(self) -> Iterator["Limits"]:
        """Put the deadline in force for this thread. Without a deadline, the one already in force stays."""
        limits = self if self.deadline is not None else Limits(in_force().deadline, self.states)
        token = _in_force.set(limits)
        try:
            yield limits
        finally:
            _in_force.reset(token)


NO_LIMITS = Limits()
_in_force = ContextVar("limits", default=NO_LIMITS)


def in_force() -> Limits:
    return _in_force.get()


def poll() -> None:
    """Raise `LimitReached` if the work of this thread must stop."""
    in_force().check()


class OverBudget(Exception):
    """Some work has used up its budget. Whoever set the budget catches this, and settles for a weaker answer."""


class Budget:
    """Work, counted in operations and never in seconds, so that an answer is the same on every machine.

    The user's `limits` are checked along the way.
    """

    __slots__ = ("_next_check", "allowed", "limits", "spent")

    def __init__(self, allowed: float = math.inf, limits: Limits = NO_LIMITS) -> None:
        self.allowed, self.limits = allowed, limits
        self.spent = self._next_check = 0.0

    def allow(self, more: float) -> None:
        """From now on, this much may be spent."""
        self.allowed = self.spent + more

    def spend(self, work: float) -> None:
        self.spent += work
        if self.spent > self.allowed:
            raise OverBudget
        if self.spent > self._next_check:
            self._next_check = self.spent + _WORK_BETWEEN_CHECKS
            self.limits.check()


@contextmanager
def no_garbage_collection(for_good: bool = False) -> Iterator[None]:
    """For work that builds millions of small objects and keeps them: searching those for cycles doubles its time.

    With `for_good`, they are never searched afterwards either, which suits a process that ends with this job.
    """
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if for_good:
            gc.freeze()
        if enabled:
            gc.enable()
