"""The one model that every reader produces and every engine consumes: a network of automata.

A PRISM module is an automaton with a single location. An action is taken together by every automaton that
has it in its alphabet, so each of them can block it. An action that is a `Channel` has a sender and receivers instead.
`pta.model.steps` lowers both into one table.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pta.errors import Place
from pta.immutable import immutable
from pta.linear import Number
from pta.model.expressions import TRUE, Draw, Expression, Function, Statement, Type, Value, constant

ModelKind = Literal["timed", "dtmc", "ctmc", "mdp"]
ONE = constant(1)
SUM_TOLERANCE = 1e-5  # on the sum of probabilities. It is PRISM's, so that thirds may be written 0.333333


@immutable
class Declaration:
    """A discrete variable. Each cell of an array is one, named like `queue[2]`."""

    name: str
    type: Type
    initial: Value
    range: tuple[int, int] | None = None  # an update that leaves it is an error
    place: Place | None = field(default=None, compare=False, repr=False)
    tracked: bool = True  # false once `pta.model.slicing` has dropped its updates, so that its value means nothing


@immutable
class Branch:
    """One outcome of an edge. Its weight is a probability, or in a `ctmc` a rate."""

    target: int
    updates: tuple[Statement, ...] = ()
    weight: Expression = ONE


@immutable
class Edge:
    guard: Expression
    action: str | None
    branches: tuple[Branch, ...]
    place: Place | None = field(default=None, compare=False, repr=False)
    role: Literal["send", "receive"] | None = field(default=None, repr=False)  # if its action is a channel
    # For proofs, each branch is then possible on its own: whatever its weight, and the invariants after the others.
    free_branches: bool = field(default=False, repr=False)


class RateInterval(NamedTuple):
    """The rate of a clock that drifts. It may be any in the interval, and change at any moment."""

    low: Number
    high: Number

    def __str__(self) -> str:
        return f"[{self.low}, {self.high}]"


@immutable
class Location:
    """Once the discrete variables have values, an invariant is a conjunction of linear constraints.

    A guard is any Boolean combination of them.
    """

    name: str
    edges: tuple[Edge, ...] = ()
    invariant: Expression = TRUE
    urgent: bool = False
    accepting: bool = False
    # (clock, rate) where one is stated. A stopped clock has rate 0. An expression reads discrete variables only.
    flows: tuple[tuple[int, Number | Expression | RateInterval], ...] = ()
    delay: Draw | None = None  # how simulation draws the time spent here, in place of the default race
    place: Place | None = field(default=None, compare=False, repr=False)
    committed: bool = field(default=False, repr=False)  # it is urgent too, and the next move must leave such a location
    exit_rate: Expression | None = field(default=None, repr=False)  # of the simulated wait, where it has no deadline


@immutable
class Automaton:
    name: str
    locations: tuple[Location, ...]
    alphabet: tuple[str, ...] = ()
    initial: int = 0
    sends: tuple[str, ...] = field(default=(), repr=False)  # the shared actions that it is marked as timing
    priority: int = field(default=0, repr=False)  # decides between moves whose channels have the same priority
    observer: bool = field(default=False, repr=False)  # priorities and committed locations do not apply to it


@immutable
class Channel:
    """A binary channel pairs one sender with one receiver. On a broadcast, all that can receive do, and none need."""

    name: str
    broadcast: bool = False
    urgent: bool = False  # time cannot pass while the guards allow a move on it
    priority: int = 0  # a move is not taken while one of a higher priority can be; a move without a channel has 0


@immutable
class RewardItem:
    guard: Expression
    value: Expression
    on_step: bool = False  # earned by a step with `action` (None: an unlabelled step), not by staying in a state
    action: str | None = None


@immutable
class Rewards:
    name: str
    items: tuple[RewardItem, ...]


@dataclass(frozen=True, eq=False)
class Model:
    kind: ModelKind
    automata: tuple[Automaton, ...]
    variables: tuple[Declaration, ...] = ()
    clocks: tuple[str, ...] = ()
    parameters: tuple[str, ...] = ()
    initial_constraint: Expression = TRUE  # over clocks and parameters; says nothing that the source does not
    # In a synchronised step, does every automaton's update read the state before the step (PRISM), or do they
    # run one after the other in the order of `automata` (IMITATOR)? Guards and weights always read the state before.
    simultaneous_updates: bool = False
    priorities: tuple[tuple[str, str], ...] = ()  # (lower, higher): lower is not taken while higher can be
    definitions: Mapping[str, Expression] = field(default_factory=dict)  # constants and formulas, for properties
    labels: Mapping[str, Expression] = field(default_factory=dict)
    rewards: tuple[Rewards, ...] = ()
    source: str = "<model>"
    initial_place: Place | None = None
    functions: Mapping[str, Function] = field(default_factory=dict)  # for properties
    initial_states: Expression | None = None  # PRISM's set of initial states; then `Declaration.initial` means nothing
    channels: tuple[Channel, ...] = ()
    queries: tuple[tuple[str, Place], ...] = field(default=(), compare=False)  # those that its file stores
    vocabulary: object = field(default=None, compare=False, repr=False)  # what its reader keeps, for reading queries

    @property
    def kind_words(self) -> str:
        """What follows "this model is" in a message."""
        return {"timed": "a timed model", "mdp": "an mdp"}.get(self.kind, f"a {self.kind}")
