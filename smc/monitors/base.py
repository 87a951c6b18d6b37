"""The interface between a property and the loop that simulates a model."""

import math
from collections.abc import Sequence

from pta.model.expressions import Constant, Expression, constant
from pta.model.operations import as_real, operation
from pta.model.properties import Bound
from pta.native.machine import Machine
from pta.native.terms import BOOL, INT, Operand, Term
from smc.dynamics.base import Dynamics
from smc.statistics.samples import Extent


class Monitor:
    """`begin`, `enter`, `stay` and `foresee` emit code, which ends the run by `finish`."""

    extent: Extent | None = None  # of a run's value, if it is a number and not true or false
    watched: Sequence[Expression] = ()  # a proof that one of these can never change again may decide a run

    def __init__(self, dynamics: Dynamics) -> None:
        self.dynamics, self.code, self.compiler = dynamics, dynamics.code, dynamics.compiler.scope()
        self.compiler.special = self.special
        self.value, self.tracing = self.code.cell(self.code.real), self.code.cell(BOOL)
        self.never, self.always = self.code.cell(INT), self.code.cell(INT)  # a bit for each of `watched`
        # Labels to jump to: when the run has its value, when it is given up as undecided, and when the monitor leaves a
        # state without a step of the model.
        self.finished, self.undecided, self.stepped = (self.code.label() for _ in range(3))

    def special(self, node: Expression) -> Term | None:
        """A property's numbers are kept out of the code, so that a sweep over them compiles once."""
        is_number = isinstance(node, Constant) and node.kind != "bool"
        return self.dynamics.fixed(node) if is_number else self.dynamics.special(node)

    def finish(self, value: Operand, condition: Term | None = None) -> None:
        with self.code.when(self.code.term(True) if condition is None else condition):
            self.value.set(value)
            self.code.jump(self.finished)

    def begin(self) -> None:
        """A run starts."""

    def enter(self) -> None:
        """Emit the code for entering a state. It may start over, until its last condition has been evaluated."""

    def stay(self) -> None:
        """Emit the code for a stay whose delay and next action are known. If no step follows, finish the run."""

    def foresee(self) -> None:
        """Emit the code that uses `never` and `always`, which hold from the next state on."""

    def serve(self, machine: Machine) -> None:
        """Answer a request that this object's code made."""
        raise NotImplementedError


class Window:
    """A bound of an operator, as closed or open ends. Ends in steps are whole numbers, and closed."""

    def __init__(self, dynamics: Dynamics, bound: Bound | None) -> None:
        bound = bound or Bound()
        self.steps = bound.steps or dynamics.discrete
        self.low_strict, self.high_strict = (each and not self.steps for each in (bound.low_strict, bound.high_strict))
        low, high = bound.low, bound.high
        if self.steps and low is not None:
            low = (
                operation("+", [operation("floor", [low]), constant(1)])
                if bound.low_strict
                else operation("ceil", [low])
            )
        if self.steps and high is not None:
            high = (
                operation("-", [operation("ceil", [high]), constant(1)])
                if bound.high_strict
                else operation("floor", [high])
            )
        self.has_low, self.has_high = low is not None, high is not None
        self.low = dynamics.code.term(0.0) if low is None else dynamics.fixed(as_real(low))
        self.high = dynamics.code.term(math.inf) if high is None else dynamics.fixed(as_real(high))

    def is_empty(self) -> Term:
        high, low = self.high, self.low
        return (high <= low if self.low_strict or self.high_strict else high < low) | (high < 0)
