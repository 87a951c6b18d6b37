"""QuaTEx: the expected value of a function of the run, defined by recursion over its steps."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from pta.model.expressions import Constant, Expression, Type
from pta.model.properties import Formula
from pta.model.ranges import hull
from pta.native.expressions import KINDS
from pta.native.terms import INT, Term
from smc.dynamics.base import GOING, IDLE, NO_STEP, Dynamics
from smc.monitors.base import Monitor
from smc.statistics.samples import Extent


@dataclass(frozen=True)
class Elapsed(Expression):
    """The time, or the number of steps, at which the current state was entered."""

    unit: Literal["time", "steps"]

    @property
    def type(self) -> Type:
        return "real" if self.unit == "time" else "int"


@dataclass(frozen=True)
class Continue:
    """The value of a definition, in this state or in the next. The arguments are evaluated in this one."""

    definition: int
    arguments: tuple[Expression, ...]
    next_state: bool


@dataclass(frozen=True)
class Choice:
    condition: Expression
    then: "DefinitionBody"
    otherwise: "DefinitionBody"


DefinitionBody = Expression | Continue | Choice


@dataclass(frozen=True)
class Definition:
    parameters: tuple[Type, ...]  # read as local variables
    body: DefinitionBody


def parts(body: DefinitionBody) -> Iterator[DefinitionBody]:
    yield body
    if isinstance(body, Choice):
        yield from parts(body.then)
        yield from parts(body.otherwise)


@dataclass(frozen=True)
class Expectation(Formula):
    """`E [ body ]`, where the body is the first definition. No definition reaches itself without a step."""

    definitions: tuple[Definition, ...] = field(repr=False)
    threshold = None

    @property
    def children(self) -> tuple[Expression, ...]:
        return tuple(
            expression
            for definition in self.definitions
            for part in parts(definition.body)
            for expression in (
                part.arguments
                if isinstance(part, Continue)
                else (part.condition if isinstance(part, Choice) else part,)
            )
        )


class ExpectationMonitor(Monitor):
    def __init__(self, dynamics: Dynamics, expectation: Expectation) -> None:
        super().__init__(dynamics)
        self._definitions, self._current = expectation.definitions, self.code.cell(INT)
        self._arguments = [[self.code.cell(KINDS[kind]) for kind in each.parameters] for each in self._definitions]
        values = [part for each in self._definitions for part in parts(each.body) if isinstance(part, Expression)]
        if not all(value.type == "bool" or (isinstance(value, Constant) and value.value in (0, 1)) for value in values):
            ranges = [(0, math.inf) if isinstance(each, Elapsed) else self.compiler.ranges(each) for each in values]
            self.extent = Extent(hull(ranges), 1.0)

    def special(self, node: Expression) -> Term | None:
        if isinstance(node, Elapsed):
            return self.dynamics.now if node.unit == "time" else self.dynamics.steps
        return super().special(node)

    def begin(self) -> None:
        self._current.set(0)

    def enter(self) -> None:
        with self.code.loop() as loop:
            for number in self.code.switch(self._current, len(self._definitions)):
                definition = self._definitions[number]
                slots = enumerate(zip(definition.parameters, self._arguments[number], strict=True))
                self.compiler.locals = {(index, kind): cell for index, (kind, cell) in slots}
                self._evaluate(definition.body, loop.done)

    def _evaluate(self, body: DefinitionBody, wait: str) -> None:
        code, compiler = self.code, self.compiler
        if isinstance(body, Choice):
            with code.when(compiler.value(body.condition)) as start_else:
                self._evaluate(body.then, wait)
                start_else()
                self._evaluate(body.otherwise, wait)
        elif isinstance(body, Continue):
            values = [compiler.value(argument) for argument in body.arguments]
            for cell, value in zip(self._arguments[body.definition], values, strict=True):
                cell.set(value)
            self._current.set(body.definition)
            if body.next_state:
                code.jump(wait)
        else:
            self.finish(compiler.value(body))

    def stay(self) -> None:
        code, dynamics = self.code, self.dynamics
        with code.when(dynamics.ending.differs(GOING)):
            # A state that lasts for ever is its own successor, one step or an infinite time later.
            code.jump(self.undecided, dynamics.ending.differs(IDLE))
            dynamics.now.add(1.0 if dynamics.discrete else math.inf)
            dynamics.taken.set(NO_STEP)
            code.jump(self.stepped)
