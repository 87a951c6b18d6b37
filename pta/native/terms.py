"""Values in generated code. Python's operators on them emit LLVM instructions."""

import struct
from contextlib import AbstractContextManager
from typing import Literal, Protocol

NativeType = Literal["i1", "i64", "double", "%form"]
BOOL: NativeType = "i1"
INT: NativeType = "i64"
REAL: NativeType = "double"
FORM: NativeType = "%form"  # a real that depends on the parameters; only `smc.cells.forms` can compute with it

Plain = bool | int | float


class Emitter(Protocol):
    """What terms need of the code that they are part of."""

    def line(self, instruction: str) -> None: ...
    def emit(self, kind: NativeType, instruction: str) -> "Term": ...
    def copy(self, target: str, source: str, words: int) -> None: ...
    def scratch(self) -> AbstractContextManager[None]: ...
    def term(self, value: "Operand", kind: NativeType | None = None) -> "Term": ...
    def unify(self, left: "Operand", right: "Operand") -> tuple["Term", "Term"]: ...
    def max(self, left: "Operand", right: "Operand") -> "Term": ...
    def intrinsic(self, name: str, *operands: "Operand") -> "Term": ...
    def cell(self, kind: NativeType) -> "Cell": ...
    def word_address(self, offset: int) -> str: ...
    def words_of(self, kind: NativeType) -> int: ...
    def drawn(self, number: "Term") -> "Term": ...
    def size(self, number: "Operand") -> "Term": ...
    def on_forms(self, operation: str, *operands: "Operand") -> "Term": ...


class NotAffine(Exception):
    """The model uses a parameter where only a plain number can stand, so it can be simulated only at points."""


def spell(value: Plain, kind: NativeType) -> str:
    if kind == REAL:
        return "0x" + struct.pack(">d", value).hex()
    return str((int(value) + 2**63) % 2**64 - 2**63) if kind == INT else "true" if value else "false"


class Term:
    """A Boolean, a 64-bit integer or a double. Integers wrap here; the expression compiler adds the checks."""

    __slots__ = ("_name", "code", "kind")

    def __init__(self, code: Emitter, kind: NativeType, name: str) -> None:
        self.code, self.kind, self._name = code, kind, name

    def name(self) -> str:
        return self._name

    def get(self) -> "Term":
        """The value as it is at this point of the code."""
        return Term(self.code, self.kind, self.name())

    def to(self, kind: NativeType) -> "Term":
        """Convert. A double is truncated towards zero, and must fit."""
        if kind == self.kind or (self.kind, kind) == (FORM, REAL):
            return self
        if FORM in (self.kind, kind) and kind != BOOL:
            return self.code.on_forms("lift" if kind == FORM else "truncate", self)
        if kind == BOOL:
            return self.differs(0)
        cast = {(BOOL, INT): "zext", (BOOL, REAL): "uitofp", (INT, REAL): "sitofp", (REAL, INT): "fptosi"}
        return self.code.emit(kind, f"{cast[self.kind, kind]} {self.kind} {self.name()} to {kind}")

    def exactly(self, kind: NativeType) -> "Term":
        """Converted, for a place that holds nothing but this kind."""
        if (converted := self.to(kind)).kind != kind:
            raise NotAffine
        return converted

    def bits(self) -> "Term":
        """An integer that tells this value from every other of its kind."""
        if self.kind == FORM:
            raise NotAffine
        return self.code.emit(INT, f"bitcast double {self.name()} to i64") if self.kind == REAL else self.to(INT)

    def apply(self, integer: str, real: str, other: "Operand", result: NativeType | None = None) -> "Term":
        if FORM in (self.kind, getattr(other, "kind", None)):
            return self.code.on_forms(real, self, other)
        left, right = self.code.unify(self, other)
        instruction = real if left.kind == REAL else integer
        return self.code.emit(result or left.kind, f"{instruction} {left.kind} {left.name()}, {right.name()}")

    def __add__(self, other: "Operand") -> "Term":
        return self.apply("add", "fadd", other)

    def __sub__(self, other: "Operand") -> "Term":
        return self.apply("sub", "fsub", other)

    def __rsub__(self, other: Plain) -> "Term":
        return self.code.term(other) - self

    def __mul__(self, other: "Operand") -> "Term":
        return self.apply("mul", "fmul", other)

    def __truediv__(self, other: "Operand") -> "Term":
        return self.to(REAL).apply("", "fdiv", other)

    def __floordiv__(self, other: "Operand") -> "Term":
        """Of integers, truncated towards zero."""
        return self.apply("sdiv", "", other)

    def __mod__(self, other: "Operand") -> "Term":
        """Of integers, with the sign of the dividend."""
        return self.apply("srem", "", other)

    def __and__(self, other: "Operand") -> "Term":
        return self.apply("and", "", other)

    def __or__(self, other: "Operand") -> "Term":
        return self.apply("or", "", other)

    def __xor__(self, other: "Operand") -> "Term":
        return self.apply("xor", "", other)

    def __lshift__(self, other: "Operand") -> "Term":
        return self.apply("shl", "", other)

    def __rshift__(self, other: "Operand") -> "Term":
        """Fills with zeros."""
        return self.apply("lshr", "", other)

    def __invert__(self) -> "Term":
        return self ^ (True if self.kind == BOOL else -1)

    def __neg__(self) -> "Term":
        if self.kind == FORM:
            return self * -1.0
        return self.code.emit(REAL, f"fneg double {self.name()}") if self.kind == REAL else 0 - self

    def __abs__(self) -> "Term":
        return self.code.intrinsic("fabs", self) if self.kind == REAL else self.code.max(self, -self)

    def __lt__(self, other: "Operand") -> "Term":
        return self.apply("icmp slt", "fcmp olt", other, BOOL)

    def __le__(self, other: "Operand") -> "Term":
        return self.apply("icmp sle", "fcmp ole", other, BOOL)

    def __gt__(self, other: "Operand") -> "Term":
        return self.apply("icmp sgt", "fcmp ogt", other, BOOL)

    def __ge__(self, other: "Operand") -> "Term":
        return self.apply("icmp sge", "fcmp oge", other, BOOL)

    def equals(self, other: "Operand") -> "Term":
        return self.apply("icmp eq", "fcmp oeq", other, BOOL)

    def differs(self, other: "Operand") -> "Term":
        return self.apply("icmp ne", "fcmp une", other, BOOL)

    def __bool__(self) -> bool:
        raise TypeError("a term has no value until the code runs: use `code.when`")


Operand = Term | Plain


class Cell(Term):
    """A place that holds a value, and is read wherever it is used. `offset` is its word in the machine's memory."""

    __slots__ = ("_address", "offset")

    def __init__(self, code: Emitter, kind: NativeType, address: str | None, offset: int = -1) -> None:
        super().__init__(code, kind, "")
        self._address, self.offset = address, offset

    def address(self) -> str:
        return self._address or self.code.word_address(self.offset)

    def name(self) -> str:
        if self.kind != BOOL:
            return self.code.emit(self.kind, f"load {self.kind}, ptr {self.address()}, align 8").name()
        word = self.code.emit(INT, f"load i64, ptr {self.address()}")
        return self.code.emit(BOOL, f"trunc i64 {word.name()} to i1").name()

    def set(self, value: Operand) -> None:
        stored = self.code.term(value, self.kind).exactly(INT if self.kind == BOOL else self.kind)
        self.code.line(f"store {stored.kind} {stored.name()}, ptr {self.address()}, align 8")

    def add(self, amount: Operand) -> None:
        self.set(self + amount)


class Array:
    """Consecutive cells in the machine's memory. Nothing checks an index."""

    def __init__(self, code: Emitter, kind: NativeType, offset: int, length: int) -> None:
        self.code, self.kind, self.offset, self.length = code, kind, offset, length

    @property
    def words(self) -> int:
        return self.length * self.code.words_of(self.kind)

    def base(self) -> str:
        return self.code.word_address(self.offset)

    def __getitem__(self, index: Operand) -> Cell:
        if isinstance(index, int) and type(self) is Array:
            return Cell(self.code, self.kind, None, self.offset + index * self.code.words_of(self.kind))
        position = self.code.term(index, INT).name()
        element = FORM if self.kind == FORM else INT
        address = self.code.emit(INT, f"getelementptr inbounds {element}, ptr {self.base()}, i64 {position}")
        return Cell(self.code, self.kind, address.name())

    def __setitem__(self, index: Operand, value: Operand) -> None:
        self[index].set(value)

    def cells(self) -> list[Cell]:
        return [self[index] for index in range(self.length)]

    def copy_from(self, source: "Array") -> None:
        self.code.copy(self.base(), source.base(), source.words)


class ConstantArray(Array):
    """Constants that are part of the code."""

    def __init__(self, code: Emitter, kind: NativeType, symbol: str, length: int) -> None:
        super().__init__(code, kind, -1, length)
        self._symbol = symbol

    def base(self) -> str:
        return self._symbol


class Buffer(Array):
    """An array outside the machine's memory, which `Machine.reserve` allocates and grows."""

    def __init__(self, code: Emitter, kind: NativeType) -> None:
        super().__init__(code, kind, -1, 0)
        with code.scratch():
            self.pointer, self.capacity = code.cell(INT), code.cell(INT)

    def base(self) -> str:
        return self.code.emit(INT, f"load ptr, ptr {self.pointer.address()}").name()
