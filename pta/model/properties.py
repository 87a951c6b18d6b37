"""The one form of properties, which PRISM's, IMITATOR's and UPPAAL's syntaxes are all read into.

Formulas extend `Expression`, so Boolean operations and atoms nest in them freely.
"""

from dataclasses import field
from typing import Literal

from pta.errors import InputError, Place
from pta.immutable import immutable
from pta.linear import Number
from pta.model.expressions import Expression, Operation, Type, Value
from pta.model.operations import operation

# The languages differ in which runs count as complete, and so in what "eventually" means.
#   divergent (PRISM):    time grows without bound, or the run ends in a timelock.
#   stepping (IMITATOR):  there are infinitely many steps, perhaps in bounded time, or the run ends in a deadlock.
#   maximal (UPPAAL):     as for stepping, or the run waits for ever where no invariant forbids it.
Runs = Literal["divergent", "stepping", "maximal"]


@immutable
class Bound:
    """When an operator applies, in time or in steps. Its ends may mention parameters, never variables."""

    low: Expression | None = None
    high: Expression | None = None
    low_strict: bool = False
    high_strict: bool = False
    steps: bool = False  # always so in a dtmc or an mdp


@immutable
class Threshold:
    relation: Literal["<", "<=", ">=", ">"]
    value: Number


class Formula(Expression):
    """Whatever cannot be evaluated in one state alone."""

    __slots__ = ()

    @property
    def type(self) -> Type:
        return "bool"


@immutable
class Temporal(Formula):
    operator: Literal["X", "F", "G", "U"]
    operands: tuple[Expression, ...]
    bound: Bound | None = None

    @property
    def children(self) -> tuple[Expression, ...]:
        return self.operands


def is_path_formula(node: Expression) -> bool:
    return isinstance(node, Temporal) or (isinstance(node, Operation) and any(map(is_path_formula, node.children)))


class Measure(Formula):
    """A number if it has no threshold, as with `=?`, and otherwise true or false."""

    __slots__ = ()

    @property
    def type(self) -> Type:
        return "bool" if getattr(self, "threshold", None) else "real"


@immutable
class Probability(Measure):
    """`P`, `Pmin` or `Pmax`."""

    path: Expression
    threshold: Threshold | None = None
    optimum: Literal["min", "max"] | None = None

    @property
    def children(self) -> tuple[Expression, ...]:
        return (self.path,)


@immutable
class Steady(Measure):
    """`S [ condition ]`."""

    condition: Expression
    threshold: Threshold | None = None

    @property
    def children(self) -> tuple[Expression, ...]:
        return (self.condition,)


@immutable
class Reward(Measure):
    """`R [ C<=argument ]`, `R [ C ]`, `R [ I=argument ]`, `R [ F argument ]` or `R [ S ]`, of `rewards[structure]`."""

    structure: int
    operator: Literal["C", "I", "F", "S"]
    argument: Expression | None = None
    threshold: Threshold | None = None
    optimum: Literal["min", "max"] | None = None

    @property
    def children(self) -> tuple[Expression, ...]:
        return () if self.argument is None else (self.argument,)


def maximises(query: Probability | Reward) -> bool:
    """Without `min` or `max`, a threshold must be met under every scheduler."""
    return query.optimum == "max" if query.optimum or not query.threshold else "<" in query.threshold.relation


@immutable
class Filter(Formula):
    """PRISM's `filter(operator, operand, states)`, over the reachable states."""

    operator: str
    operand: Expression
    states: Expression
    place: Place | None = field(default=None, compare=False, repr=False)

    @property
    def type(self) -> Type:
        own: dict[str, Type] = {"count": "int", "avg": "real", "argmin": "bool", "argmax": "bool"}
        return own.get(self.operator, self.operand.type)

    @property
    def children(self) -> tuple[Expression, ...]:
        return self.operand, self.states

    @property
    def is_one_value(self) -> bool:
        """Whether it is the same in every state."""
        return self.operator not in ("argmin", "argmax", "print", "printall")


@immutable
class Quantified(Formula):
    """`A [ path ]`, on every run, or `E [ path ]`, on some run."""

    quantifier: Literal["A", "E"]
    path: Expression
    runs: Runs = "divergent"

    @property
    def children(self) -> tuple[Expression, ...]:
        return (self.path,)


def leads_to(cause: Expression, effect: Expression, runs: Runs, bound: Bound | None = None) -> Quantified:
    """`cause --> effect`, which is `A [ G (cause => F effect) ]`."""
    answered = operation("or", [operation("not", [cause]), Temporal("F", (effect,), bound)])
    return Quantified("A", Temporal("G", (answered,)), runs)


@immutable
class Deadlocked(Formula):
    """A condition on a state with its clock values: no step is possible, now or after any delay."""


@immutable
class Recurrence(Formula):
    """A run takes infinitely many steps, and passes through each of the conditions again and again.

    Alone, it says that some run does. Inside a path, it speaks of that path's run.
    """

    conditions: tuple[Expression, ...]
    divergent: bool = False  # whether its time must also grow without bound

    @property
    def children(self) -> tuple[Expression, ...]:
        return self.conditions


@immutable
class Extremum(Formula):
    """The least upper bound, or the greatest lower one, of `value` in the reachable states where `condition` holds."""

    kind: Literal["sup", "inf"]
    condition: Expression
    value: Expression

    @property
    def children(self) -> tuple[Expression, ...]:
        return (self.condition, self.value)


@immutable
class Peak(Formula):
    """The mean, over runs, of the greatest or least value that `value` has until the bound is passed."""

    kind: Literal["max", "min"]
    value: Expression
    bound: Bound
    clock: Expression | None = None  # the bound is on this, and not on time
    threshold: Threshold | None = None

    @property
    def children(self) -> tuple[Expression, ...]:
        return (self.value, self.clock) if self.clock else (self.value,)


@immutable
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
    runs: Runs = "divergent"  # only then does a run that ends in a timelock miss a deadline that has not come

    @property
    def has_obligation(self) -> bool:
        """Whether it asks for an action to come, which a timelock can prevent."""
        return self.shape in ("within", "eventually")

    @property
    def is_broken_by_timelocks(self) -> bool:
        return self.has_obligation and self.runs == "divergent"


@immutable
class Freedom(Formula):
    """No run reaches a state in which no step will ever be possible (deadlock), or time cannot diverge (timelock)."""

    of: Literal["deadlock", "timelock"]


@immutable
class Synthesis(Formula):
    """One of IMITATOR's algorithms that choose among valuations, and so are neither true nor false of one.

    EFpmin, EFpmax:             those that reach `goal` with the best value of `parameter`
    EFtmin:                     those that reach `goal` soonest
    IM, IMconvex, IMK, IMunion: those whose traces are like the traces of `point`
    PRP:                        those that agree with `point` on whether `goal` is reachable
    BCcover, PRPC:              the tiles of a box, which `read_box` reads. PRPC colours them by `goal`
    """

    algorithm: Literal["EFpmin", "EFpmax", "EFtmin", "IM", "IMconvex", "IMK", "IMunion", "PRP", "BCcover", "PRPC"]
    goal: Expression | None = None
    parameter: str | None = None
    point: tuple[Number, ...] = ()


@immutable
class Refused(Formula):
    """Stands for a property of a file that could not be read, so that the others can still be answered."""

    error: InputError = field(compare=False)


@immutable
class Property:
    """A formula with the text that the user wrote for it."""

    formula: Expression
    text: str
    place: Place | None = None
    name: str | None = None  # as given in a `.props` file
    samples: int | None = None  # the number of runs, where the text states one
    declarations: str = ""  # those of its file that it uses, so that with its text they can be read again
    # What `synthesize` is to show: the region, one valuation with its run, or a valuation and a run of each kind.
    mode: Literal["synth", "witness", "exemplify"] = "synth"
    projection: tuple[str, ...] | None = None  # the parameters that `synthesize` keeps


def declaration(name: str, value: Value) -> str:
    """A constant of a property's own, as it is written before the property when that is stored."""
    kind = "bool" if isinstance(value, bool) else "int" if isinstance(value, int) else "double"
    return f"const {kind} {name} = {str(value).lower()}; "


@immutable
class Objective:
    """An expression over the parameters, or a query with `=?`, to make least or greatest among the good points."""

    goal: Literal["minimise", "maximise"]
    formula: Expression
    text: str

    @property
    def line(self) -> str:
        """The objective as a line of a box."""
        return f"{self.goal}: {self.text}"


def is_state_formula(node: Expression) -> bool:
    """Whether it has no temporal operator, no query and no "deadlock", so that one state decides it."""
    return not any(isinstance(part, Formula) for part in node.walk())
