"""The order of updates.

Since IMITATOR 3.4, updates run one after the other. Before, all the updates of a step read the state before it.
The two agree unless an update reads what another has written, and only then is anything rewritten.
"""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from pta.errors import InputError, Place
from pta.model import Automaton, Edge
from pta.model.expressions import (
    Assign,
    Call,
    Clock,
    Draw,
    Evaluate,
    Expression,
    Function,
    If,
    Return,
    Select,
    Statement,
    Variable,
    While,
)

MAX_CONDITIONS = 10


@dataclass
class Accesses:
    """The global variables and clocks that some statements may read and write."""

    reads: set[Expression] = field(default_factory=set)
    writes: set[Expression] = field(default_factory=set)
    reads_own_write: bool = False
    draws: bool = False
    call_depth: int = 0

    @property
    def has_effects(self) -> bool:
        return bool(self.writes) or self.draws

    def read(self, expressions: Iterable[Expression]) -> None:
        for expression in expressions:
            for part in expression.walk():
                if _is_global(part):
                    self.reads.add(part)
                    self.reads_own_write |= part in self.writes
                elif isinstance(part, Call):
                    called = _of_function(part.function)
                    self.read(called.reads)
                    self.writes |= called.writes
                    self.draws |= called.draws
                    self.call_depth = max(self.call_depth, called.call_depth + 1)
                elif isinstance(part, Draw):
                    self.draws = True

    def run(self, statements: Iterable[Statement]) -> None:
        for statement in statements:
            if isinstance(statement, Assign):
                self.read(statement.values)
                self.read(target.index for target in statement.targets if isinstance(target, Select))
                for target in statement.targets:
                    self.writes.update(filter(_is_global, target.options if isinstance(target, Select) else [target]))
            elif isinstance(statement, If):
                self.read([statement.condition])
                before = set(self.writes)
                self.run(statement.then)
                self.writes, after_then = before, self.writes
                self.run(statement.otherwise)
                self.writes |= after_then
            elif isinstance(statement, While):
                self.read([statement.condition])
                self.run(statement.body)
            else:
                self.read([statement.call if isinstance(statement, Evaluate) else statement.value])


def _is_global(part: Expression) -> bool:
    return isinstance(part, Clock) or (isinstance(part, Variable) and not part.local)


def accesses(statements: Iterable[Statement]) -> Accesses:
    result = Accesses()
    result.run(statements)
    return result


@functools.lru_cache(maxsize=4096)
def _of_function(function: Function) -> Accesses:
    return accesses(function.body)


def simultaneous(statements: Sequence[Statement], place: Place | None) -> tuple[Statement, ...]:
    """Statements that do in sequence what the given ones do at once: all the tests, then one assignment."""
    if not accesses(statements).reads_own_write:
        return tuple(statements)

    def merged(pending: Sequence[Statement], done: dict[Expression, Expression], tests: int) -> tuple[Statement, ...]:
        for position, statement in enumerate(pending):
            if isinstance(statement, While | Evaluate | Return) or tests > MAX_CONDITIONS:
                hint = "write the model with <-, whose updates run in order"
                raise InputError("this update is too intricate to be done at once, as before IMITATOR 3.4", place, hint)
            if isinstance(statement, If):
                rest = pending[position + 1 :]
                then, otherwise = (
                    merged([*case, *rest], done, tests + 1) for case in (statement.then, statement.otherwise)
                )
                return (If(statement.condition, then, otherwise),)
            done = done | dict(zip(statement.targets, statement.values, strict=True))
        return (Assign(tuple(done), tuple(done.values()), place),) if done else ()

    return merged(statements, {}, 0)


def edges_that_read_a_partner(automata: Sequence[Automaton]) -> Iterator[Edge]:
    """The synchronised edges whose updates read what an earlier automaton may write in the same step."""
    written: defaultdict[str, set[Expression]] = defaultdict(set)
    for automaton in automata:
        touched = [
            (edge, edge.action, accesses(branch.updates))
            for location in automaton.locations
            for edge in location.edges
            for branch in edge.branches
            if edge.action is not None and branch.updates
        ]
        yield from (edge for edge, action, access in touched if access.reads & written[action])
        for _, action, access in touched:
            written[action] |= access.writes
