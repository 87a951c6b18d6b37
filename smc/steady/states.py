"""The reachable states of a chain and the rates between them, by a compiled breadth-first search."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from pta.model import Declaration, Edge, Model
from pta.model.expressions import FALSE, ActionTaken, Expression, InLocation
from pta.native.code import Code, Routine
from pta.native.expressions import KINDS, Compiler
from pta.native.machine import Machine
from pta.native.random import digest
from pta.native.terms import INT, REAL, Buffer, Term
from pta.runtime.limits import Limits
from smc.dynamics.base import brief_state
from smc.dynamics.choices import total, weights
from smc.dynamics.commands import groups_of
from smc.steady.equations import SparseMatrix, Vector
from smc.steady.rates import is_positive, updates_of

TRANSITIONS_PER_STATE = 12  # the room for transitions, for each state that there is room for
GROUP_BITS = 24  # The low bits of a choice's key are 1 + the number of its group of commands, or 0 in a deadlock.
_STATES_BETWEEN_PAUSES = 1 << 14

Indices = NDArray[np.integer[Any]]


class ExplicitChain(NamedTuple):
    """State 0 is the initial one. The rates of a `dtmc` are its probabilities."""

    rates: SparseMatrix
    values: Vector


@dataclass(frozen=True)
class StateGraph:
    """State s has the transitions from `ends[s]` to `ends[s + 1]`. Of the states from `known` on, nothing is known.

    The initial states come first. `values` has a row for each expression that was asked for.
    """

    ends: Indices
    targets: Indices
    weights: NDArray[Any]  # rates or probabilities, as doubles or as rationals
    choices: Indices | None  # in a decision process, a key for each transition's choice
    values: NDArray[Any]
    known: int
    # For some states, a row for each variable, and one for the place in `watched` of the last action, counted from 1.
    valuations: Callable[[Indices], Indices]
    watched: Sequence[str]

    @property
    def size(self) -> int:
        return len(self.ends) - 1

    @property
    def is_whole(self) -> bool:
        return self.known == self.size


def without_loops(rates: SparseMatrix) -> SparseMatrix:
    loops = rates.diagonal()
    return rates - sparse.diags_array(loops) if loops.any() else rates


class _Field(NamedTuple):
    """Where a variable sits in a packed state."""

    word: int
    shift: int
    bits: int
    least: int


def _fields(variables: Sequence[Declaration]) -> list[_Field]:
    fields, word, used = [], 0, 0
    for variable in variables:
        least, most = variable.range or ((0, 1) if variable.type == "bool" else (0, 2**64 - 1))
        bits = min(max((most - least).bit_length(), 1), 64)
        if used + bits > 64:
            word, used = word + 1, 0
        fields.append(_Field(word, used, bits, least if bits < 64 else 0))
        used += bits
    return fields


class Explorer:
    """Evaluates `values` in each state. Also finds every fault that a run could meet, and raises it with its state.

    A state in which `halts` holds is never left. Without `keeps_choices`, an `mdp` is explored under the uniform
    scheduler.
    """

    def __init__(
        self, model: Model, *values: Expression, halts: Expression = FALSE, keeps_choices: bool = False
    ) -> None:
        code = self._code = Code()
        self._keeps_choices, self._choice, self._choices = keeps_choices, code.cell(INT), Buffer(code, INT)
        self._model, self._columns, self._halts = model, values, halts
        read = (node for each in (*values, halts) for node in each.walk())
        self._watched = list(dict.fromkeys(node.action for node in read if isinstance(node, ActionTaken)))
        # One more variable holds the action that led to the state, if the values ask about it.
        variables = (*model.variables, Declaration("", "int", 0, (0, len(self._watched))))
        self._fields = _fields(variables)
        self._width = 1 + self._fields[-1].word
        self._current = [code.cell(KINDS[variable.type], int(variable.initial)) for variable in variables]
        self._next = [code.cell(KINDS[variable.type], int(variable.initial)) for variable in variables]
        self._compiler = Compiler(code, model.variables, self._current, special=self._special).scope(writes=self._next)
        self._found, self._expanded, self._transitions, self._full, self._room = code.array(INT, 5).cells()
        self._depth_left, self._level_end = code.array(INT, 2).cells()
        self._states, self._slots, self._ends, self._targets = (Buffer(code, INT) for _ in range(4))
        self._rates, self._values = Buffer(code, REAL), Buffer(code, REAL)
        self._number = code.routine(result=INT)(self._write_number)
        self._entry, self._add_start = code.entry(self._write_search), code.entry(self._write_start)

    def explore(self, room: int, limits: Limits) -> ExplicitChain | None:
        """With the first of the values. None if the chain is too large for `room`."""
        graph = self.search(room, limits)
        if not graph.is_whole:
            return None
        rates = sparse.csr_array((graph.weights, graph.targets, graph.ends), shape=(graph.size, graph.size))
        rates.sum_duplicates()
        return ExplicitChain(without_loops(rates), graph.values[0])

    def search(
        self, room: int, limits: Limits, depth: float = math.inf, starts: Sequence[Sequence[int]] = ((),)
    ) -> StateGraph:
        """As much as fits in `room`, a power of two that holds the `starts`. States at `depth` are never left."""
        machine, transitions = Machine(self._code, short_lived=True), room * TRANSITIONS_PER_STATE
        machine[self._room], machine[self._level_end] = room, len(starts)
        machine[self._depth_left] = int(min(depth, room))
        arrays: dict[Buffer, Any] = {}
        columns = len(self._columns)
        lengths = {self._states: room * self._width, self._slots: 2 * room, self._ends: room + 1}
        lengths |= {self._values: room * columns, self._targets: transitions, self._rates: transitions}
        lengths[self._choices] = transitions * self._keeps_choices
        for buffer, length in lengths.items():
            # Untouched pages cost nothing.
            arrays[buffer] = np.zeros(length, float if buffer.kind == REAL else np.int64)
            machine[buffer.pointer], machine[buffer.capacity] = arrays[buffer].ctypes.data, length

        def describe() -> str:
            pairs = zip(self._model.variables, self._current, strict=False)
            return brief_state({variable.name: machine[cell] for variable, cell in pairs})

        def valuations(states: Indices) -> Indices:
            words = arrays[self._states].reshape(-1, self._width)[states].T
            masks = (2**field.bits - 1 if field.bits < 64 else -1 for field in self._fields)
            pairs = zip(self._fields, masks, strict=True)
            return np.array([((words[field.word] >> field.shift) & mask) + field.least for field, mask in pairs])

        for start in starts:
            for cell, value in zip(self._next, start, strict=False):
                machine[cell] = value
            machine.run(self._add_start)
        while not machine[self._full] and machine[self._expanded] < machine[self._found]:
            limits.check()
            machine.run(self._entry, describe)
        del arrays[self._slots]
        size, known, ends = machine[self._found], machine[self._expanded], arrays.pop(self._ends)
        count = ends[known : size + 1] = ends[known]
        targets, weights = arrays.pop(self._targets)[:count].astype(np.int32), arrays.pop(self._rates)[:count]
        choices = arrays.pop(self._choices)[:count] if self._keeps_choices else None
        values = arrays.pop(self._values)[: size * columns].reshape(size, columns).T
        ends = ends[: size + 1].astype(np.int32)
        return StateGraph(ends, targets, weights, choices, values, known, valuations, self._watched)

    def _special(self, node: Expression) -> Term | None:
        if isinstance(node, ActionTaken):
            return self._current[-1].equals(self._watched.index(node.action) + 1)
        return self._code.term(node.location == 0) if isinstance(node, InLocation) else None

    def _write_number(self) -> None:
        """The number of the state in `_next`, which gets one if it is new."""
        code, words = self._code, [self._code.term(0)] * self._width
        for field, cell in zip(self._fields, self._next, strict=True):
            words[field.word] |= (cell.to(INT) - field.least) << field.shift
        slot = code.local(INT, digest(code.term(0), words))
        with code.loop():
            entry = self._slots[slot & (self._slots.capacity - 1)]
            number = entry - 1
            with code.when(number < 0):
                with code.when(self._found >= self._room):
                    self._full.set(1)
                    code.leave(0)
                for offset, word in enumerate(words):
                    self._states[self._found * self._width + offset] = word
                self._found.add(1)
                entry.set(self._found)
                code.leave(self._found - 1)
            same = [self._states[number * self._width + offset].equals(word) for offset, word in enumerate(words)]
            with code.when(functools.reduce(Term.__and__, same)):
                code.leave(number)
            slot.add(1)

    def _write_start(self) -> None:
        self._number()

    def _write_search(self) -> None:
        code = self._code
        record = code.routine(REAL)(self._write_record)
        with code.count(0, _STATES_BETWEEN_PAUSES):
            with code.when(self._expanded >= self._found):
                code.leave()
            with code.when(self._expanded.equals(self._level_end)):
                self._level_end.set(self._found)
                self._depth_left.add(-1)
            for field, current, following in zip(self._fields, self._current, self._next, strict=True):
                word = self._states[self._expanded * self._width + field.word]
                current.set(((word >> field.shift) & (2**field.bits - 1)) + field.least)
                following.set(current)
            with code.when(~self._compiler.value(self._halts) & (self._depth_left > 0)):
                self._write_steps(record)
            with code.when(self._full.differs(0)):
                code.leave()
            for column, value in enumerate(self._columns):
                self._values[self._expanded * len(self._columns) + column] = self._compiler.real(value)
            self._expanded.add(1)
            self._ends[self._expanded] = self._transitions

    def _write_steps(self, record: Routine) -> None:
        code, choices = self._code, self._code.local(REAL, 0.0)
        for group in groups_of(self._model):
            self._next[-1].set(self._watched.index(group.action) + 1 if group.action in self._watched else 0)
            self._choice.set(group.number + 1)
            choices.add(self._action(group.parties, record)())
        if self._model.kind != "ctmc":
            with code.count(self._ends[self._expanded], self._transitions) as index:
                self._rates[index] = self._rates[index] / (1.0 if self._keeps_choices else choices)
            with code.when(choices.equals(0)):  # A deadlock is a self-loop without an action.
                self._next[-1].set(0)
                self._choice.set(0)
                record(1.0)

    def _write_record(self, rate: Term) -> None:
        code, target = self._code, self._number()
        with code.when(self._transitions >= self._targets.capacity):
            self._full.set(1)
            code.leave()
        with code.when(rate > 0):
            self._targets[self._transitions], self._rates[self._transitions] = target, rate
            if self._keeps_choices:
                self._choices[self._transitions] = self._choice
            self._transitions.add(1)

    def _action(self, modules: list[list[Edge]], record: Routine) -> Routine:
        """Records every outcome of one action, and returns how many combinations of commands are enabled."""
        code, compiler, outcomes = self._code, self._compiler, record
        digit = 1 << GROUP_BITS
        for edges in reversed(modules):
            outcomes = code.routine(REAL)(functools.partial(self._write_outcomes, edges, outcomes, digit))
            digit *= len(edges) | 1  # Being odd, it loses no bit if the key wraps.

        @code.routine(result=REAL)
        def action() -> Term:
            combinations = code.term(1.0)
            for edges in modules:  # a blocked action has no faults, so nothing else is evaluated before this is known
                combinations *= sum((compiler.real(edge.guard) for edge in edges), code.term(0.0))
                with code.when(combinations.equals(0)):
                    code.leave(0.0)
            outcomes(1.0)
            return combinations

        return action

    def _write_outcomes(self, edges: list[Edge], rest: Routine, digit: int, rate: Term) -> None:
        """For each enabled branch of one module: update `_next`, go on to the other modules, and undo the update."""
        code, compiler, are_rates = self._code, self._compiler, self._model.kind == "ctmc"
        before = self._choice.get()
        for number, edge in enumerate(edges):
            with code.when(compiler.value(edge.guard)):
                if self._keeps_choices:
                    self._choice.set(before + number * digit)
                checked = weights(compiler, edge, are_rates)
                whole = 1.0 if are_rates else total(checked)  # Probabilities may sum to 1 only roughly.
                for branch, weight in zip(edge.branches, checked, strict=True):
                    with code.when(compiler.value(is_positive(branch.weight))):
                        compiler.execute(branch.updates)
                        rest(rate * weight / whole)
                        for index in updates_of(branch):
                            self._next[index].set(self._current[index])
        if self._keeps_choices:
            self._choice.set(before)
