"""Limits on a job, checked while it runs.

Work that is handed `Limits` checks them itself. Work too deep to be handed anything, such as a loop in an update, calls
`poll`, which checks the limits that the job has put in force with `Limits.enforced`.
"""

import gc
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import astuple, dataclass

_WORK_BETWEEN_CHECKS = 50
_SECONDS_BETWEEN_LOOKS = 0.1  # at the memory
_next_look = time.monotonic() + 6 * _SECONDS_BETWEEN_LOOKS  # a short command never looks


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

    def narrowed(self, seconds: float | None, states: int | None) -> "Limits":
        """These limits, and also so many seconds from now and so many states."""
        other = Limits.starting_now(seconds, states)
        deadlines, counts = (
            [each for each in pair if each is not None] for pair in zip(astuple(self), astuple(other), strict=True)
        )
        return Limits(min(deadlines, default=None), min(counts, default=None))

    def seconds_left(self) -> float:
        return math.inf if self.deadline is None else self.deadline - time.time()

    def expired(self) -> bool:
        return self.deadline is not None and time.time() > self.deadline

    def check(self, states: int = 0) -> None:
        """An exploration says how many `states` it holds, and is also stopped before the memory runs out."""
        if states and time.monotonic() > _next_look:
            _look(states)
        if self.states is not None and states > self.states:
            raise TooManyStates(f"the limit of {self.states} states")
        if self.expired():
            raise LimitReached("the time limit")

    @contextmanager
    def enforced(self) -> Iterator["Limits"]:
        """Put the deadline in force for this thread. Without a deadline, the one already in force stays.

        An allocation that fails counts as a limit too.
        """
        limits = self if self.deadline is not None else Limits(in_force().deadline, self.states)
        token = _in_force.set(limits)
        try:
            yield limits
        except MemoryError:
            raise LimitReached("a lack of memory") from None
        finally:
            _in_force.reset(token)


NO_LIMITS = Limits()
_in_force = ContextVar("limits", default=NO_LIMITS)
# Is told, a few times a second, how many states the exploration under way holds.
watcher: ContextVar[Callable[[int], None]] = ContextVar("watcher", default=lambda states: None)


def _look(states: int) -> None:
    from pta.runtime.memory import shortage

    global _next_look
    _next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
    watcher.get()(states)
    if owner := shortage():
        raise LimitReached(f"the limit of the {owner}'s memory")


def why_stopped(reason: LimitReached | KeyboardInterrupt) -> str:
    """The text of a result's `stopped` field."""
    return str(reason) or "Ctrl-C"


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
    if enabled := gc.isenabled():  # otherwise another thread may be about to enable it, for good
        gc.disable()
    try:
        yield
    finally:
        if for_good:
            gc.freeze()
        if enabled:
            gc.enable()
