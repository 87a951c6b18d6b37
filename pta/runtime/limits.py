"""Limits on a job, checked while it runs."""

import gc
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

_WORK_BETWEEN_CHECKS = 50


class LimitReached(Exception):
    """A limit stopped the work. The text says which, as in "the time limit"."""


@dataclass(frozen=True)
class Limits:
    deadline: float | None = None  # on the wall clock, so that it means the same in every worker
    states: int | None = None  # of one exploration

    @staticmethod
    def starting_now(seconds: float | None = None, states: int | None = None) -> "Limits":
        return Limits(None if seconds is None else time.time() + seconds, states)

    def expired(self) -> bool:
        return self.deadline is not None and time.time() > self.deadline

    def check(self, states: int = 0) -> None:
        if self.states is not None and states > self.states:
            raise LimitReached(f"the limit of {self.states} states")
        if self.expired():
            raise LimitReached("the time limit")


NO_LIMITS = Limits()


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
