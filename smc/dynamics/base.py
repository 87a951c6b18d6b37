"""The interface between a model and the loop that simulates it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from pta.linear import Number
from pta.model import Model
from pta.model.evaluation import Environment, Evaluator, compile_expression, is_timed
from pta.model.expressions import ActionTaken, Constant, Expression, InLocation, Operation, Parameter
from pta.model.steps import TakenEdge
from pta.native.code import Code
from pta.native.expressions import KINDS, ROUNDING, Compiler
from pta.native.machine import Machine
from pta.native.random import Stream
from pta.native.terms import BOOL, FORM, INT, Array, Cell, NativeType, Operand, Term

# What `wait` found: a step, a state that lasts for ever, one in which time stops, or steps that take no time.
GOING, IDLE, TIMELOCK, ZENO = range(4)
NO_STEP, UNLABELLED = 0, 1  # the first numbers in `action` and `taken`; the model's actions follow

NamedState = dict[str, bool | int | float | str]
_SHOWN_VALUES = 40


def state_text(state: NamedState) -> str:
    def shown(value: Any) -> str:
        return f"{value:.10g}" if isinstance(value, float) else str(value).lower() if isinstance(value, bool) else value

    return ", ".join(f"{name}={shown(value)}" for name, value in state.items())


def brief_state(state: NamedState) -> str:
    """A state as text that is short enough for an error message."""
    shown = state_text(dict(list(state.items())[:_SHOWN_VALUES]))
    return f"({shown}{', ...' if len(state) > _SHOWN_VALUES else ''})"


def add_exactly(cell: Cell, residue: Cell, amount: Term) -> None:
    """Kahan's summation, so that a million delays of 0.1 add up to within one rounding of 100000."""
    before, corrected = cell.get(), amount - residue
    after = before + corrected
    lost = (after - before) - corrected
    residue.set(cell.code.on_forms("linear", lost) if lost.kind == FORM else lost)
    cell.set(after)


class Dynamics(ABC):
    """How one kind of model moves. `begin`, `wait` and `move` emit code; methods that take a machine run in Python."""

    def __init__(self, code: Code, model: Model, integers: int = 0, reals: int = 0) -> None:
        """`integers` and `reals` count what a subclass adds to the state."""
        self.code, self.model = code, model
        self.discrete = model.kind in ("dtmc", "mdp")
        names = dict.fromkeys(action for automaton in model.automata for action in automaton.alphabet)
        edges = (edge for automaton in model.automata for location in automaton.locations for edge in location.edges)
        names.update(dict.fromkeys(edge.action for edge in edges if edge.action is not None))
        self.actions: list[str | None] = [None, None, *names]
        self.action_numbers = {name: number for number, name in enumerate(self.actions)}
        self.stream = Stream(code)
        self.steps, self.now = code.cell(INT), code.cell(code.real)
        self.timeless = code.cell(INT)  # how many steps in a row took no time
        self.cut_short = code.cell(BOOL)  # whether this run has cut a stated delay short
        self.delay, self.action, self.ending = code.cell(code.real), code.cell(INT), code.cell(INT)  # set by `wait`
        located = len(model.automata) if model.kind == "timed" else 0
        kinds = [code.real if variable.type == "real" else KINDS[variable.type] for variable in model.variables]
        words = 1 + located + integers + sum(map(code.words_of, [*kinds, *[code.real] * reals]))
        self.state, self._used = code.array(INT, words), 0
        with code.scratch():
            self.initial = code.array(INT, words)
        self.taken = self.state_array(INT, 1)[0]
        self.locations = self.state_array(INT, located)
        self.variables = [self.state_array(kind, 1)[0] for kind in kinds]
        self.identity: list[Term] = list(self.variables)  # what the future depends on, in a Markov chain
        self.compiler = Compiler(code, model.variables, self.variables, self.stream, self.special)
        self._fixed: dict[Expression, tuple[Cell, Evaluator]] = {}
        self._is_fixed: dict[int, tuple[Expression, bool]] = {}

    def state_array(self, kind: NativeType, length: int) -> Array:
        array = Array(self.code, kind, self.state.offset + self._used, length)
        self._used += array.words
        assert self._used <= self.state.length
        return array

    def fixed(self, expression: Expression) -> Cell:
        """An expression over constants and parameters. It is computed exactly, once for each point."""
        if expression not in self._fixed:
            kind = self.compiler.storage(expression.type) if is_timed(expression) else KINDS[expression.type]
            self._fixed[expression] = self.code.cell(kind), compile_expression(expression)
        return self._fixed[expression][0]

    def parametric(self) -> list[tuple[Expression, Cell]]:
        """The `fixed` expressions that mention a parameter."""
        return [(expression, cell) for expression, (cell, _) in self._fixed.items() if is_timed(expression)]

    def _only_parameters(self, node: Expression) -> bool:
        if not isinstance(node, Operation):
            return isinstance(node, Parameter | Constant)
        if id(node) not in self._is_fixed:
            self._is_fixed[id(node)] = node, all(self._only_parameters(operand) for operand in node.operands)
        return self._is_fixed[id(node)][1]

    def special(self, node: Expression) -> Term | None:
        if isinstance(node, InLocation):
            here = self.locations[node.automaton] if self.locations.length else self.code.term(0)
            return here.equals(node.location)
        if isinstance(node, ActionTaken):
            return self.taken.equals(self.action_numbers[node.action])
        if self.model.parameters and not isinstance(node, Constant) and self._only_parameters(node):
            return self.fixed(node) if any(isinstance(part, Parameter) for part in node.walk()) else None
        return None

    def slack(self, delay: Operand) -> Term:
        """The tolerance within which two times, about `delay` from now, count as the same time."""
        return self.code.tolerance((self.code.size(self.now) + self.code.size(delay)) * ROUNDING)

    def detect_zeno(self, instant: Term, most_steps: int) -> None:
        """After `wait`: end the run if its last steps, too many in a row, each took no more than an `instant`."""
        code, count = self.code, self.timeless
        count.set(code.select(self.delay <= instant, count + 1, 0))
        self.ending.set(code.select((count > most_steps) & self.ending.equals(GOING), ZENO, self.ending))

    def begin(self) -> None:
        self.state.copy_from(self.initial)
        for cell in (self.steps, self.now, self.ending, self.timeless, self.cut_short):
            cell.set(0)

    def reseed(self) -> None:  # noqa: B027
        """Forget the draws that the state holds for later, and draw them anew from `stream` when they are needed."""

    @abstractmethod
    def wait(self) -> None:
        """Draw the next step and set `delay`, `action` and `ending`. The state stays as it is."""

    @abstractmethod
    def move(self) -> None:
        """Take that step, and advance `now`."""

    def set_point(self, machine: Machine, point: Sequence[Number]) -> None:
        """Give the parameters values, and write the initial state."""
        environment = Environment(parameters=point)
        for expression, (cell, evaluate) in self._fixed.items():
            machine[cell] = self.compiler.plain(evaluate(environment), expression.type)
        machine[self.taken] = NO_STEP
        for cell, variable in zip(self.variables, self.model.variables, strict=True):
            machine[cell] = self.compiler.plain(variable.initial, variable.type, variable.place)
        self.write_initial(machine, point)
        machine.restore(self.initial, machine.snapshot(self.state))

    def write_initial(self, machine: Machine, point: Sequence[Number]) -> None:  # noqa: B027
        """Write what the state holds besides the variables."""

    def serve(self, machine: Machine, request: object) -> None:
        """Answer a request that this object's code made."""
        raise NotImplementedError

    def start_like(self, machine: Machine, other: "Dynamics", other_machine: Machine) -> None:
        """From now on, begin runs in the state that another simulator of the same model is in."""
        machine.restore(self.state, other_machine.snapshot(other.state))
        machine[self.taken] = NO_STEP
        machine.restore(self.initial, machine.snapshot(self.state))

    def edges_taken(self, machine: Machine) -> tuple[TakenEdge, ...]:
        """The edges that the last step took."""
        return ()

    def read(self, machine: Machine) -> NamedState:
        return {each.name: machine[cell] for each, cell in zip(self.model.variables, self.variables, strict=True)}

    def describe(self, machine: Machine) -> str:
        return brief_state(self.read(machine))
