"""The order of updates.

Since IMITATOR 3.4, updates run one after the other. Before, all the updates of a step read the state before it.
The two agree unless an update reads or overwrites what another has written, and only then is anything rewritten.
"""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from pta.errors import InputError, Place
from pta.model import Automaton, Edge
from pta.model.evaluation import assignments, expressions_read
from pta.model.expressions import (
    Assign,
    Call,
    Clock,
    Constant,
    Draw,
    Evaluate,
    Expression,
    Function,
    If,
    Return,
    Statement,
    Variable,
    While,
)
from pta.readers.imi.names import leaves

MAX_CONDITIONS = 10


@dataclass(eq=False, repr=False)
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
                self.read(expressions_read([statement]))
                for target in statement.targets:
                    self.writes.update(filter(_is_global, leaves(target)))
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


def accesses_of(expressions: Iterable[Expression]) -> Accesses:
    result = Accesses()
    result.read(expressions)
    return result


def own_assignments(statements: Iterable[Statement]) -> Iterator[Assign]:
    """The assignments among the statements, without those inside the functions that they call.

    So all the local variables in them belong to one function or update.
    """
    for statement in statements:
        if isinstance(statement, Assign):
            yield statement
        elif isinstance(statement, If):
            yield from own_assignments(statement.then + statement.otherwise)
        elif isinstance(statement, While):
            yield from own_assignments(statement.body)


def written_slots(statements: Iterable[Statement]) -> set[int]:
    """The slots of the local variables that the statements may assign."""
    targets = (leaf for each in own_assignments(statements) for leaf in leaves(each.targets))
    return {target.index for target in targets if isinstance(target, Variable) and target.local}


@functools.lru_cache(maxsize=4096)
def _of_function(function: Function) -> Accesses:
    return accesses(function.body)


def double_write(statements: Sequence[Statement]) -> tuple[Place | None, Place | None] | None:
    """The places of two assignments on one path that may give one variable or clock different values."""
    earlier: defaultdict[Expression, list[tuple[Expression, Expression, Place | None]]] = defaultdict(list)
    for statement in statements:
        cases = (statement.then, statement.otherwise) if isinstance(statement, If) else ()
        if clash := next(filter(None, map(double_write, cases)), None):
            return clash
        writes = [
            (cell, target, value, each.place)
            for each in own_assignments([statement])
            for target, value in zip(each.targets, each.values, strict=True)
            for cell in filter(_is_global, leaves(target))
        ]
        for cell, target, value, place in writes:
            for other_target, other_value, other_place in earlier[cell]:
                is_swap = (value, other_value) == (other_target, target)  # harmless even if the two cells are one
                if value != other_value and not is_swap:
                    return other_place, place
        for cell, target, value, place in writes:
            earlier[cell].append((target, value, place))
    return None


def too_intricate(place: Place | None) -> InputError:
    hint = "write the model with <-, whose updates run in order"
    return InputError("this update is too intricate to be done at once, as before IMITATOR 3.4", place, hint)


def simultaneous(statements: Sequence[Statement], place: Place | None) -> tuple[Statement, ...]:
    """Statements that do in sequence what the given ones do at once: all the tests, then one assignment."""
    if clash := double_write(statements):
        hint = f"the other write is at {clash[0]}; keep one, join them with if ... else, or write the model with <-"
        raise InputError("updates that are done at once may give one variable two values", clash[1], hint)
    if not accesses(statements).reads_own_write:
        return tuple(statements)

    def merged(pending: Sequence[Statement], done: dict[Expression, Expression], tests: int) -> tuple[Statement, ...]:
        for position, statement in enumerate(pending):
            if isinstance(statement, While | Evaluate | Return) or tests > MAX_CONDITIONS:
                raise too_intricate(place)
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


def edges_that_overwrite_a_partner(automata: Sequence[Automaton]) -> Iterator[Edge]:
    """The synchronised edges that may write what an earlier automaton does, unless both write one constant."""
    written: defaultdict[tuple[str, Expression], set[Expression]] = defaultdict(set)
    for automaton in automata:
        writes = [
            (edge, (edge.action, cell), value)
            for location in automaton.locations
            for edge in location.edges
            if edge.action is not None
            for each in assignments(update for branch in edge.branches for update in branch.updates)
            for target, value in zip(each.targets, each.values, strict=True)
            for cell in filter(_is_global, leaves(target))
        ]
        for edge, key, value in writes:
            if any(not _same_number(value, other) for other in written[key]):
                yield edge
        for _, key, value in writes:
            written[key].add(value)


def _same_number(first: Expression, second: Expression) -> bool:
    return isinstance(first, Constant) and isinstance(second, Constant) and first.value == second.value
