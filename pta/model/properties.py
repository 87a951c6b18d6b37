"""Properties: formulas that extend `Expression`, so Boolean operations and atoms nest in them freely."""

from dataclasses import dataclass
from typing import Literal

from pta.errors import Place
from pta.linear import Number
from pta.model.expressions import Expression, Type


@dataclass(frozen=True)
class Bound:
    """When an operator applies, in time or in steps. Its ends may mention parameters, never variables."""

    low: Expression | None = None
    high: Expression | None = None
    low_strict: bool = False
    high_strict: bool = False
    steps: bool = False  # always so in a dtmc or an mdp


@dataclass(frozen=True)
class Threshold:
    relation: Literal["<", "<=", ">=", ">"]
    value: Number


class Formula(Expression):
    """Whatever cannot be evaluated in one state alone."""

    __slots__ = ()

    @property
    def type(self) -> Type:
        return "bool"


@dataclass(frozen=True)
class Temporal(Formula):
    operator: Literal["X", "F", "G", "U"]
    operands: tuple[Expression, ...]
    bound: Bound | None = None

    @property
    def children(self) -> tuple[Expression, ...]:
        return self.operands


@dataclass(frozen=True)
class Probability(Formula):
    """`P`, `Pmin` or `Pmax`. Here and below, no threshold means `=?`."""

    path: Expression
    threshold: Threshold | None = None
    optimum: Literal["min", "max"] | None = None

    @property
    def children(self) -> tuple[Expression, ...]:
        return (self.path,)


@dataclass(frozen=True)
class Steady(Formula):
    """`S [ condition ]`."""

    condition: Expression
    threshold: Threshold | None = None

    @property
    def children(self) -> tuple[Expression, ...]:
        return (self.condition,)


@dataclass(frozen=True)
class Reward(Formula):
    """`R [ C<=argument ]`, `R [ I=argument ]`, `R [ F argument ]` or `R [ S ]`, of `Model.rewards[structure]`."""

    structure: int
    operator: Literal["C", "I", "F", "S"]
    argument: Expression | None = None
    threshold: Threshold | None = None

    @property
    def children(self) -> tuple[Expression, ...]:
        return () if self.argument is None else (self.argument,)


@dataclass(frozen=True)
class Quantified(Formula):
    """`A [ path ]`, on every run, or `E [ path ]`, on some run."""

    quantifier: Literal["A", "E"]
    path: Expression

    @property
    def children(self) -> tuple[Expression, ...]:
        return (self.path,)


@dataclass(frozen=True)
class Pattern(Formula):
    """One of IMITATOR's observer patterns. `actions` are in the order in which the pattern's text names them.

    happened_before:  if b then a has happened before      (with a duration: ... within d before)
    within:           a within d
    eventually:       if a then eventually b within d
    sequence:         sequence a, b, c
    `repeat` is "first" for `if`, "every" for `everytime` and `always sequence`, "once" for `everytime ... once`.
    """

    shape: Literal["happened_before", "within", "eventually", "sequence"]
    actions: tuple[str, ...]
    repeat: Literal["first", "every", "once"] = "first"
    duration: Expression | None = None


@dataclass(frozen=True)
class Freedom(Formula):
    """No run reaches a state in which no step will ever be possible (deadlock), or time cannot diverge (timelock)."""

    of: Literal["deadlock", "timelock"]


@dataclass(frozen=True)
class Property:
    """A formula with the text that the user wrote for it."""

    formula: Expression
    text: str
    place: Place | None = None
    name: str | None = None  # as given in a `.props` file
