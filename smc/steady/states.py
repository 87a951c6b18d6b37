"""The reachable states of a chain and the rates between them, by a compiled breadth-first search."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from pta.model import Declaration, Edge, Model
from pta.model.expressions import Expression
from pta.runtime.limits import Limits
from smc.dynamics.base import brief_state
from smc.dynamics.choices import weights
from smc.dynamics.commands import groups_of
from smc.native.code import Code, Routine
from smc.native.expressions import KINDS, Compiler
from smc.native.machine import Machine
from smc.native.random import digest
from smc.native.terms import INT, REAL, Buffer, Term
from smc.steady.equations import SparseMatrix, Vector
from smc.steady.rates import is_positive, updates_of

TRANSITIONS_PER_STATE = 12  # the room for transitions, for each state that there is room for
_STATES_BETWEEN_PAUSES = 1 << 14


class ExplicitChain(NamedTuple):
    """State 0 is the initial one. The rates of a `dtmc` are its probabilities."""

    rates: SparseMatrix
    values: Vector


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
    """Also finds every fault that a run could meet, and raises it with its state."""

    def __init__(self, model: Model, value: Expression) -> None:
        code = self._code = Code()
        self._model, self._fields = model, _fields(model.variables)
        self._width = 1 + max((field.word for field in self._fields), default=0)
        self._current = [code.cell(KINDS[variable.type], int(variable.initial)) for variable in model.variables]
        self._next = [code.cell(KINDS[variable.type], int(variable.initial)) for variable in model.variables]
        self._compiler = Compiler(code, model.variables, self._current).scope(writes=self._next)
        self._found, self._expanded, self._transitions, self._full, self._room = code.array(INT, 5).cells()
        self._states, self._slots, self._ends, self._targets = (Buffer(code, INT) for _ in range(4))
        self._rates, self._values = Buffer(code, REAL), Buffer(code, REAL)
        self._number = code.routine(result=INT)(self._write_number)
        self._entry = code.entry(lambda: self._write_search(value))

    def explore(self, room: int, limits: Limits) -> ExplicitChain | None:
        """None if the chain is too large for `room`, a number of states that is a power of two."""
        machine, transitions = Machine(self._code, short_lived=True), room * TRANSITIONS_PER_STATE
        machine[self._room] = room
        arrays: dict[Buffer, Any] = {}
        lengths = {self._states: room * self._width, self._slots: 2 * room, self._ends: room + 1, self._values: room}
        for buffer, length in {**lengths, self._targets: transitions, self._rates: transitions}.items():
            # Untouched pages cost nothing.
            arrays[buffer] = np.zeros(length, float if buffer.kind == REAL else np.int64)
            machine[buffer.pointer], machine[buffer.capacity] = arrays[buffer].ctypes.data, length

        def describe() -> str:
            pairs = zip(self._model.variables, self._current, strict=True)
            return brief_state({variable.name: machine[cell] for variable, cell in pairs})

        while not machine[self._found] or machine[self._expanded] < machine[self._found]:
            limits.check()
            machine.run(self._entry, describe)
            if machine[self._full]:
                return None
        size, count = machine[self._found], machine[self._transitions]
        targets, ends = arrays[self._targets][:count].astype(np.int32), arrays[self._ends][: size + 1].astype(np.int32)
        rates = sparse.csr_array((arrays[self._rates][:count], targets, ends), shape=(size, size))
        rates.sum_duplicates()
        return ExplicitChain(rates, arrays[self._values][:size])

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

    def _write_search(self, value: Expression) -> None:
        code = self._code
        record = code.routine(REAL)(self._write_record)
        with code.when(self._found.equals(0)):
            self._number()
        with code.count(0, _STATES_BETWEEN_PAUSES):
            with code.when((self._expanded >= self._found) | self._full.differs(0)):
                code.leave()
            for field, current, following in zip(self._fields, self._current, self._next, strict=True):
                word = self._states[self._expanded * self._width + field.word]
                current.set(((word >> field.shift) & (2**field.bits - 1)) + field.least)
                following.set(current)
            choices = code.local(REAL, 0.0)
            for group in groups_of(self._model):
                choices.add(self._action(group.parties, record)())
            if self._model.kind == "dtmc":
                with code.count(self._ends[self._expanded], self._transitions) as index:
                    self._rates[index] = self._rates[index] / choices
            self._values[self._expanded] = self._compiler.real(value)
            self._expanded.add(1)
            self._ends[self._expanded] = self._transitions

    def _write_record(self, rate: Term) -> None:
        code, target = self._code, self._number()
        with code.when(self._transitions >= self._targets.capacity):
            self._full.set(1)
            code.leave()
        with code.when(target.differs(self._expanded) & (rate > 0)):
            self._targets[self._transitions], self._rates[self._transitions] = target, rate
            self._transitions.add(1)

    def _action(self, modules: list[list[Edge]], record: Routine) -> Routine:
        """Records every outcome of one action, and returns how many combinations of commands are enabled."""
        code, compiler, outcomes = self._code, self._compiler, record
        for edges in reversed(modules):
            outcomes = code.routine(REAL)(functools.partial(self._write_outcomes, edges, outcomes))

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

    def _write_outcomes(self, edges: list[Edge], rest: Routine, rate: Term) -> None:
        """For each enabled branch of one module: update `_next`, go on to the other modules, and undo the update."""
        code, compiler = self._code, self._compiler
        for edge in edges:
            with code.when(compiler.value(edge.guard)):
                checked = weights(compiler, edge, are_rates=self._model.kind == "ctmc")
                for branch, weight in zip(edge.branches, checked, strict=True):
                    with code.when(compiler.value(is_positive(branch.weight))):
                        compiler.execute(branch.updates)
                        rest(rate * weight)
                        for index in updates_of(branch):
                            self._next[index].set(self._current[index])
