"""Runs generated code with its random draws as unknowns, so that one run stands for a whole box of them.

A number that depends on a draw is a NaN, whose spare bits name a polynomial kept in Python. Loads, stores and copies
move it like any other double. Only arithmetic that meets a NaN calls Python, so the rest runs at full speed, and the
race is the very one that plain runs use.
"""

import ctypes
import math
import operator
import re
import struct
from collections.abc import Callable
from typing import Any, Protocol

from pta.native.code import Code, Routine
from pta.native.machine import Machine
from pta.native.terms import BOOL, INT, REAL, NativeType, Operand, Term
from smc.rare.unknowns import SUPPORTS, Intractable, Polynomial, added, multiplied

_ON_DOUBLES = re.compile(
    r"(?:(fadd|fsub|fmul|fdiv|fneg|fptosi|fcmp \w+) double|call double @llvm\.(\w+)\.f64\(double) ([%\w]+)"
    r"(?:, (?:double )?([%\w]+))?"
)
_HUGE = 1e100  # From here on a number is infinite, or a marker.
_MARK, _NUMBERS = 0x7FFC << 48, (1 << 48) - 1
_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_int64] * 3, *[ctypes.c_double] * 2)
_RELATIONS: dict[str, Callable[[float, float], bool]] = {
    **{"fcmp olt": operator.lt, "fcmp ole": operator.le, "fcmp ogt": operator.gt, "fcmp oge": operator.ge},
    **{"fcmp oeq": operator.eq, "fcmp une": operator.ne},
}


class DrawOracle(Protocol):
    """Says what the draws are."""

    def draw(self, name: int, distribution: str) -> Polynomial | float: ...

    def sign(self, polynomial: Polynomial) -> int: ...

    def least(self, polynomial: Polynomial) -> float: ...


class SymbolicCode(Code):
    def __init__(self) -> None:
        super().__init__()
        self.callback = self.cell(INT)
        self.coarsest = self.cell(REAL)  # the greatest tolerance so far
        self.operations: list[str] = []
        self._routines: dict[str, Routine] = {}
        self._is_plain = False

    def emit(self, kind: NativeType, instruction: str) -> Term:
        if self._is_plain or not (found := _ON_DOUBLES.match(instruction)):
            return super().emit(kind, instruction)
        name, operands = found[1] or found[2], (Term(self, REAL, each) for each in (found[3], found[4] or found[3]))

        def plainly(first: Term, second: Term) -> Term:
            names = iter((first.name(), second.name()))
            return self.emit(kind, re.sub(r"%\w+|0x\w+", lambda _: next(names), instruction))

        return self._guarded(name, kind, plainly)(*operands)

    def _guarded(self, name: str, kind: NativeType, plainly: Callable[[Term, Term], Term]) -> Routine:
        """An operation that calls Python only if an operand is unknown."""

        def guarded(first: Term, second: Term) -> Term:
            with self.when(self.emit(BOOL, f"fcmp uno double {first.name()}, {second.name()}")):
                self.leave(self._call(name, first, second))
            return plainly(first, second)

        if name not in self._routines:
            self._is_plain = True
            self._routines[name] = self.routine(REAL, REAL, result=kind)(guarded)
            self._is_plain = False
        return self._routines[name]

    def size(self, number: Operand) -> Term:
        """The magnitude of a number. It only scales tolerances, so for an unknown a typical value will do, and the
        tolerances stay plain numbers."""
        return self._guarded("size", REAL, lambda first, _: abs(first))(number, 0.0)

    def tolerance(self, size: Operand) -> Term:
        size = super().tolerance(size)
        self.coarsest.set(self.select(size < _HUGE, self.max(size, self.coarsest), self.coarsest))
        return size

    def drawn(self, number: Term) -> Term:
        return self._guarded("drawn", REAL, lambda first, _: first)(number, 0.0)

    def sampled(self, distribution: str, number: Term) -> Term:
        """The number that the stream gave serves as the name of the draw: a stream that is wound back repeats both."""
        return self._call(distribution, number, number)

    def _call(self, name: str, first: Term, second: Term) -> Term:
        if name not in self.operations:
            self.operations.append(name)
        function = self.emit(INT, f"inttoptr i64 {self.callback.name()} to ptr").name()
        words = f"i64 {self.operations.index(name)}, i64 {first.bits().name()}, i64 {second.bits().name()}"
        return self.emit(REAL, f"call double {function}({words}, double {first.name()}, double {second.name()})")


class Arithmetic:
    """Answers the calls of a machine that runs symbolic code."""

    def __init__(self, code: SymbolicCode, machine: Machine) -> None:
        self.polynomials: dict[int, Polynomial] = {}  # by the bits of their NaN
        self.calls = 0
        self.measures: set[int] = set()  # the draws that are times or amounts, and not choices
        self._code, self._machine = code, machine
        self._oracle: DrawOracle
        self._raised: BaseException | None = None
        self._callback = _CALLBACK(self._answer)
        machine[code.callback] = ctypes.cast(self._callback, ctypes.c_void_p).value or 0

    def run(self, entry: Routine, oracle: DrawOracle) -> None:
        self._oracle, self._raised = oracle, None
        try:
            self._machine.run(entry)
        finally:
            if self._raised:
                raise self._raised

    def used_by(self, memory: bytes) -> dict[int, Polynomial]:
        known = self.polynomials
        return {word: known[word] for word in memoryview(memory).cast("q") if word in known}

    def _answer(self, operation: int, first_bits: int, second_bits: int, first: float, second: float) -> float:
        """No exception can cross native code. After one, every unknown is 1/2, which brings the step to some end."""
        self.calls += 1
        name, known = self._code.operations[operation], self.polynomials
        try:
            if name in SUPPORTS:
                value = 0.5 if self._raised else self._oracle.draw(first_bits, name)
            elif self._raised:
                value = _plain(name, *(0.5 if math.isnan(each) else each for each in (first, second)))
            else:
                value = self._apply(name, known.get(first_bits, first), known.get(second_bits, second))
        except BaseException as error:
            self._raised, value = self._raised or error, 0.0
        if not isinstance(value, dict):
            return value
        if len(value) <= (() in value):
            return value.get((), 0.0)
        known[bits := _MARK | (self.calls & _NUMBERS)] = value
        return float(struct.unpack("d", struct.pack("q", bits))[0])

    def _apply(self, name: str, first: Any, second: Any) -> Any:
        for number in (first, second):
            if isinstance(number, float) and not math.isfinite(number):
                if math.isnan(number) or name in ("fmul", "fdiv"):
                    raise Intractable
                return _plain(name, *(each if each is number else 1.0 for each in (first, second)))
        left: Polynomial = first if isinstance(first, dict) else {(): first}
        right: Polynomial = second if isinstance(second, dict) else {(): second}
        if name == "size":
            return sum(map(abs, left.values()))
        if name == "drawn":
            self.measures.update(*left)
            return left
        if name in ("fadd", "fsub"):
            return added(left, right, 1.0 if name == "fadd" else -1.0)
        if name in ("fcmp oeq", "fcmp une"):  # A draw has a density, so it almost never equals anything else.
            return float(bool(added(left, right, -1.0)) == (name == "fcmp une"))
        if name in _RELATIONS:
            return float(_RELATIONS[name](self._oracle.sign(added(left, right, -1.0)), 0))
        if name == "fmul":
            return added({}, left, second) if isinstance(second, float) else multiplied(left, right)
        if name == "fdiv" and isinstance(second, float) and second:
            return added({}, left, 1 / second)
        if name in ("fneg", "fabs"):
            return added({}, left, -1.0) if name == "fneg" or self._oracle.sign(left) < 0 else left
        if name in ("floor", "fptosi") and ((least := self._oracle.least(left)) >= 0 or name == "floor"):
            whole = math.floor(least)
            while self._oracle.sign(added(left, {(): whole + 1.0}, -1.0)) > 0:
                whole += 1
            return float(whole)
        raise Intractable


def _plain(name: str, first: float, second: float) -> float:
    simple = {"fadd": operator.add, "fsub": operator.sub, "fmul": operator.mul, "fdiv": operator.truediv, **_RELATIONS}
    if name in simple:
        return float(simple[name](first, second))
    if name in ("fneg", "fabs", "fptosi", "size", "drawn"):
        return -first if name == "fneg" else abs(first)
    raise Intractable
