"""`P` inside a path formula: a test of its own in each state where the monitor needs it.

Each inner test is wrong so seldom that all of them together stay within `Nesting.error`. One that cannot tell makes
the outer run undecided, which widens the outer interval. A test's seed depends on its state alone, so results do not
depend on which worker met a state first.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from pta.errors import InputError
from pta.linear import Number
from pta.model.expressions import Expression
from pta.model.properties import Formula, Probability
from pta.native.machine import Machine
from pta.native.random import digest, stream_key
from pta.native.terms import INT, Array, Term
from pta.runtime.limits import Limits
from smc.dynamics.base import Dynamics
from smc.monitors.base import Monitor
from smc.statistics.samples import Tally
from smc.statistics.thresholds import decide_or_abstain

MOST_TESTS = 10**10  # more than any job can run: each takes over 20 microseconds
_REMEMBERED = 1 << 18
_FALSE, _TRUE, _UNKNOWN = 1, 2, 3  # in the low bits of a remembered state's hash


class Nesting(NamedTuple):
    error: float = 1e-4
    delta: float | None = None
    seed: int = 0


class InnerSampler(Protocol):
    """What simulates the runs of an inner test."""

    dynamics: Dynamics
    machine: Machine

    def set_point(self, point: Sequence[Number], scheduler: int = 0) -> None: ...

    def tally(self, key: int, start: int, count: int, limits: Limits) -> Tally: ...


def has_nested(query: Expression) -> bool:
    return any(isinstance(node, Probability) for child in query.children for node in child.walk())


class Nested:
    def __init__(self, monitor: Monitor, nesting: Nesting, sampler_of: Callable[[Probability], InnerSampler]) -> None:
        self._monitor, self._code, self._nesting, self._sampler_of = monitor, monitor.code, nesting, sampler_of
        self._tables: dict[Probability, Array] = {}
        self._samplers: dict[Probability, InnerSampler] = {}
        self._which, self._hash, self._salt = (self._code.cell(INT) for _ in range(3))
        self._restart, self._ask = self._code.label(), self._code.label()
        self._setting: tuple[tuple[Number, ...], int] = ((), 0)
        self._dynamics_special = monitor.compiler.special
        monitor.compiler.special = self._special

    def restart_here(self) -> None:
        """Mark the place where the monitor starts again, after it had to ask Python for the result of an inner test."""
        code = self._code
        code.jump(self._restart)
        code.place(self._ask)
        code.request(self)
        code.place(self._restart)

    def _special(self, node: Expression) -> Term | None:
        if not isinstance(node, Formula):
            return self._dynamics_special(node)
        code, dynamics = self._code, self._monitor.dynamics
        if not isinstance(node, Probability) or node.optimum:
            name = f"P{node.optimum}" if isinstance(node, Probability) else type(node).__name__
            name = {"Steady": "S", "Reward": "R", "Quantified": "A or E"}.get(name, name)
            raise InputError(f"'{name}' inside a path formula is not supported by simulation")
        if dynamics.model.kind == "timed":
            raise InputError("a nested 'P' is not supported on timed models, where it changes as time passes")
        if node not in self._tables:
            self._tables[node] = code.array(INT, _REMEMBERED)
        state = digest(self._salt, dynamics.identity) & ~3
        answer = self._tables[node][(state >> 2) & (_REMEMBERED - 1)] ^ state
        with code.when((answer < _FALSE) | (answer > _UNKNOWN), rarely=True):
            self._which.set(list(self._tables).index(node))
            self._hash.set(state)
            code.jump(self._ask)
        code.jump(self._monitor.undecided, answer.equals(_UNKNOWN), rarely=True)
        return answer.equals(_TRUE)

    def set_point(self, machine: Machine, point: Sequence[Number], scheduler: int) -> None:
        if self._tables:
            self._setting = tuple(point), scheduler
            # so that results cached at another point do not match
            machine[self._salt] = stream_key(repr(self._setting))

    def serve(self, machine: Machine, limits: Limits) -> None:
        which, state = machine[self._which], machine[self._hash]
        node = list(self._tables)[which]
        if node not in self._samplers:
            self._samplers[node] = self._sampler_of(node)
        sampler = self._samplers[node]
        sampler.set_point(*self._setting)
        sampler.dynamics.start_like(sampler.machine, self._monitor.dynamics, machine)
        key = stream_key(self._nesting.seed, "nested", which, state)
        assert node.threshold is not None
        verdict = decide_or_abstain(
            lambda start, count: sampler.tally(key, start, count, limits),
            node.threshold,
            self._nesting.error / MOST_TESTS,
            self._nesting.delta,
        )
        if not limits.expired():
            answer = _UNKNOWN if verdict is None else _TRUE if verdict else _FALSE
            machine[self._tables[node][(state >> 2) & (_REMEMBERED - 1)]] = state | answer
