"""Finding where a copy of an array behaves unlike the array itself.

In IMITATOR, assigning, passing or returning an array gives the same array a second name, until the step ends. Our
statements copy its cells. The two agree unless a cell is written under one name and then used under another, where
the copy is *stale*. This module follows every path through a step, whatever its conditions, to look for such a use.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pta.errors import InputError, Place
from pta.model import Automaton
from pta.model.evaluation import expressions_read
from pta.model.expressions import Assign, Call, Expression, If, Operation, Select, Statement, Variable, While
from pta.readers.imi.names import FunctionText, ImiNames, NewArray, cells, leaves, shape, shared_levels

_GLOBAL, _OUTERMOST = 0, 1  # the frames of the model's variables, and of the update or function that is checked

# A frame, and in it a variable, a cell of a call's result, or a value on its way to the target of an assignment.
_Slot = tuple[int, Variable | tuple[str, int]]


class StaleCopyError(InputError):
    pass


class _Link(NamedTuple):
    """Two slots may be one cell."""

    levels: int  # how many of the arrays around them are the same, from the innermost
    origin: Place | None
    by_call: bool


class _Staleness(NamedTuple):
    levels: int  # the dimensions of what was assigned under the other name: 0 for a cell, 1 for a row
    write: Place | None
    link: _Link

    def error(self) -> StaleCopyError:
        hint = "write array_copy(...) there, around each row if it has rows"
        if self.link.by_call:
            hint += ", or make that call a statement of its own, with an array that it does not replace"
        else:
            hint += ", or use only one of the names until the step ends"
        message = f"this may change an array that got a second name at {self.link.origin}, which is still in use"
        return StaleCopyError(message, self.write, hint)


@dataclass(eq=False, repr=False)
class _Aliases:
    """What may hold at one point of a step."""

    links: dict[_Slot, dict[_Slot, _Link]] = field(default_factory=dict)  # symmetric
    stale: dict[_Slot, _Staleness] = field(default_factory=dict)

    def within(self, last_frame: int) -> "_Aliases":
        """A copy, without the frames after this one."""
        rows = ((slot, row) for slot, row in self.links.items() if slot[0] <= last_frame)
        links = {slot: {other: link for other, link in row.items() if other[0] <= last_frame} for slot, row in rows}
        stale = {slot: why for slot, why in self.stale.items() if slot[0] <= last_frame}
        return _Aliases({slot: row for slot, row in links.items() if row}, stale)

    def facts(self) -> frozenset[object]:
        links = ((slot, other, link.levels) for slot, row in self.links.items() for other, link in row.items())
        return frozenset([*links, *((slot, why.levels) for slot, why in self.stale.items())])

    def join(self, other: "_Aliases") -> None:
        for slot, row in other.links.items():
            self.link(slot, row)
        for slot, why in other.stale.items():
            self._spoil(slot, why)

    def link(self, slot: _Slot, others: dict[_Slot, _Link]) -> None:
        for other, link in others.items():
            known = self.links.get(slot, {}).get(other)
            if other != slot and (known is None or known.levels < link.levels):
                self.links.setdefault(slot, {})[other] = self.links.setdefault(other, {})[slot] = link

    def _spoil(self, slot: _Slot, why: _Staleness) -> None:
        if slot not in self.stale or self.stale[slot].levels < why.levels:
            self.stale[slot] = why

    def use(self, slot: _Slot) -> None:
        if slot in self.stale:
            raise self.stale[slot].error()

    def write(self, slot: _Slot, levels: int, surely: bool, place: Place | None) -> None:
        """Assign the slot, as part of a value with this many dimensions."""
        if slot in self.stale and self.stale[slot].levels > levels:
            self.use(slot)  # the row that holds it has been replaced
        for other, link in list(self.links.get(slot, {}).items()):
            if link.levels > levels:
                self._spoil(other, _Staleness(levels, place, link))
            elif surely:
                del self.links[slot][other], self.links[other][slot]
        if surely:
            self.stale.pop(slot, None)

    def forget(self, slot: _Slot) -> None:
        self.stale.pop(slot, None)
        for other in self.links.pop(slot, {}):
            del self.links[other][slot]


class _Paths:
    """Runs statements on `_Aliases` in place of values."""

    def __init__(self, names: ImiNames, aliases: _Aliases) -> None:
        self.names, self.aliases = names, aliases
        self._frame = self._last_frame = _OUTERMOST
        self._called: set[int] = set()  # the cells of one result come from one call
        self._outcomes: dict[object, _Aliases] = {}  # without this, a chain of calls could take exponential time

    def slot(self, leaf: Expression) -> _Slot | None:
        if isinstance(leaf, Variable):
            return self._frame if leaf.local else _GLOBAL, leaf
        return (self._frame, ("result", id(leaf))) if id(leaf) in self.names.array_calls else None

    def slots(self, expressions: Iterable[Expression]) -> list[_Slot]:
        return [slot for leaf in leaves(tuple(expressions)) if (slot := self.slot(leaf))]

    def run(self, statements: Iterable[Statement]) -> None:
        for statement in statements:
            self._called = set()
            if isinstance(statement, Assign):
                self._assign(statement)
            elif isinstance(statement, If):
                self.read(statement.condition)
                before = self._snapshot()
                self.run(statement.then)
                self.aliases, after_then = before, self.aliases
                self.run(statement.otherwise)
                self.aliases.join(after_then)
            elif isinstance(statement, While):
                self._loop(statement)
            else:
                (call,) = expressions_read([statement])
                if (whole := self.names.array_calls.get(id(call))) is None or call is whole.calls[0]:
                    self.read(call)

    def _snapshot(self) -> _Aliases:
        return self.aliases.within(self._last_frame)

    def _loop(self, loop: While) -> None:
        self.read(loop.condition)
        while True:
            before = self._snapshot()
            self.run(loop.body)
            self._called = set()
            self.read(loop.condition)
            self.aliases.join(before)
            if self.aliases.facts() == before.facts():
                return

    def read(self, expression: Expression) -> None:
        if isinstance(expression, Call):
            self._call(expression)
        elif isinstance(expression, Operation) and expression.operator in ("and", "or"):
            self.read(expression.operands[0])
            for operand in expression.operands[1:]:
                skipped = self._snapshot()
                self.read(operand)
                self.aliases.join(skipped)
        else:
            for child in expression.children[::-1] if isinstance(expression, Select) else expression.children:
                self.read(child)
        if slot := self.slot(expression):
            self.aliases.use(slot)

    def _hold(self, slot: _Slot, value: Expression, link: _Link) -> None:
        """Evaluate a value into a new slot."""
        self.read(value)
        self.aliases.forget(slot)
        others: list[tuple[_Slot, _Link]] = []
        for source in self.slots([value]) if link.levels else ():
            others.append((source, link))
            for other, known in self.aliases.links.get(source, {}).items():
                others.append((other, link._replace(levels=min(link.levels, known.levels))))
        self.aliases.link(slot, dict(sorted(others, key=lambda pair: pair[1].levels)))

    def _assign(self, statement: Assign) -> None:
        whole = self.names.array_assignments.get(id(statement))
        levels = shared_levels(whole.value) if whole else [0] * len(statement.values)
        held: list[_Slot] = [(self._frame, ("value", number)) for number in range(len(levels))]
        for slot, value, shared in zip(held, statement.values, levels, strict=True):
            self._hold(slot, value, _Link(shared, statement.place, by_call=False))
        for index in expressions_read([Assign(statement.targets, ())]):
            self.read(index)
        for slot, target in zip(held, statement.targets, strict=True):
            self.aliases.use(slot)
            for each in self.slots([target]):
                dimensions = len(shape(whole.target)) if whole else 0
                self.aliases.write(each, dimensions, not isinstance(target, Select), statement.place)
        for slot, target in zip(held, statement.targets, strict=True):
            others = dict(self.aliases.links.get(slot, {}))
            self.aliases.forget(slot)
            for each in self.slots([target]):
                self.aliases.link(each, others)

    def _call(self, call: Call) -> None:
        text, whole = self.names.texts[call.function], self.names.array_calls.get(id(call))
        calls = whole.calls if whole else (call,)
        if whole and shape(text.returned):
            if id(calls[0]) in self._called:
                return
            self._called.add(id(calls[0]))
        caller, called, frame = self._frame, self._called, self._last_frame + 1
        self._last_frame = frame
        levels = shared_levels(NewArray(whole.arguments)) if whole else [0] * len(call.arguments)
        for formal, value, shared in zip(cells(text.formals), call.arguments, levels, strict=True):
            assert isinstance(formal, Variable)
            self._hold((frame, formal), value, _Link(shared, call.place, by_call=True))
        key = (id(call), caller, frame, self.aliases.facts())
        if key not in self._outcomes:
            self._frame = frame
            self.run(text.statements)
            self._called = set()
            for each, value, shared in zip(calls, cells(text.returned), shared_levels(text.returned), strict=False):
                self._hold((caller, ("result", id(each))), value, _Link(shared, call.place, by_call=False))
            self._outcomes[key] = self.aliases.within(frame - 1)
        self.aliases = self._outcomes[key].within(frame - 1)
        self._frame, self._called, self._last_frame = caller, called, frame - 1

    def finish(self, outliving: Iterable[Expression] = ()) -> _Aliases:
        """The model's variables, and these others, are used after the statements."""
        for slot in [*self.slots(outliving), *self.aliases.within(_GLOBAL).stale]:
            self.aliases.use(slot)
        return self.aliases.within(_GLOBAL)


def _names_arrays(names: ImiNames) -> bool:
    return bool(names.array_assignments or names.array_calls)


def check_update(names: ImiNames, statements: Sequence[Statement]) -> None:
    if _names_arrays(names):
        paths = _Paths(names, _Aliases())
        paths.run(statements)
        paths.finish()


def check_function(names: ImiNames, text: FunctionText) -> None:
    """As if its arguments were separate arrays. `check_update` looks at each call with the real ones."""
    if _names_arrays(names):
        paths = _Paths(names, _Aliases())
        paths.run(text.statements)
        for value in cells(text.returned):
            paths.read(value)
        paths.finish(cells(text.formals))


def check_shared_steps(names: ImiNames, automata: Sequence[Automaton]) -> None:
    """A second name that one automaton gives to an array lasts through the updates of its partners."""
    before: dict[str, _Aliases] = {}
    for automaton in automata if _names_arrays(names) else ():
        after: dict[str, _Aliases] = {}
        for edge in (edge for location in automaton.locations for edge in location.edges):
            for branch in edge.branches:
                if edge.action is not None:
                    paths = _Paths(names, before.get(edge.action, _Aliases()).within(_GLOBAL))
                    paths.run(branch.updates)
                    after.setdefault(edge.action, _Aliases()).join(paths.finish())
        before |= after
