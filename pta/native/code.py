"""Writes LLVM IR as text, from Python that reads like the program it generates.

    code = Code()
    total = code.cell(REAL)

    @code.entry
    def main() -> None:
        with code.count(0, 10) as index, code.when(index > 4):
            total.add(index * 0.5)

All that outlives a call is in one block of 8-byte words, which Python reads and writes between calls
(see `pta.native.machine`). Nothing that a user wrote reaches the text, apart from numbers.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from pta.errors import Place
from pta.native.terms import (
    BOOL,
    FORM,
    INT,
    REAL,
    Array,
    Cell,
    ConstantArray,
    NativeType,
    NotAffine,
    Operand,
    Plain,
    Term,
    spell,
)

RARELY = ', !prof !{!"branch_weights", i32 1, i32 100000}'
_ROUNDS_BETWEEN_POLLS = 1 << 18


class Failure(NamedTuple):
    """A run-time error in the user's model. `{value}` in the message stands for the offending value."""

    message: str
    place: Place | None
    kind: NativeType
    hint: str | None = None


class Loop(NamedTuple):
    """Labels to jump to from a loop's body."""

    again: str
    done: str


@dataclass
class Routine:
    """A generated function. Calling it emits a call, which passes a failure on to the caller's caller."""

    code: "Code"
    symbol: str
    arguments: tuple[NativeType, ...]
    result: NativeType | None
    can_fail: bool = False
    prologue: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    addresses: dict[int, str] = field(default_factory=dict)
    resumptions: list[str] | None = None  # only an entry point has them
    handler: str | None = None  # the label at which a failure is caught

    def unchecked(self, *arguments: Operand) -> Term:
        """Call, and leave `code.failure` for the caller to look at."""
        pairs = zip(arguments, self.arguments, strict=True)
        listed = "".join(f", {kind} {self.code.term(value, kind).exactly(kind).name()}" for value, kind in pairs)
        call = f"call {self.result or 'void'} @{self.symbol}(ptr %memory{listed})"
        if self.result:
            return self.code.emit(self.result, call)
        self.code.line(call)
        return self.code.term(False)

    def __call__(self, *arguments: Operand) -> Term:
        result = self.unchecked(*arguments)
        if self.can_fail:
            with self.code.when(self.code.failure.differs(0), rarely=True):
                self.code.unwind()
        return result


class Code:
    """Code for one point of the parameters. `smc.cells.forms` has the variant for a whole cell of them."""

    real: NativeType = REAL  # holds a number that may depend on the parameters

    def __init__(self) -> None:
        self.words = 0
        self.lasting: list[Array] = []  # all memory but that allocated as `scratch`
        self.initial: list[tuple[Cell, Plain]] = []
        self.failures: list[Failure] = []
        self.requests: list[object] = []
        self._definitions: list[str] = []
        self._declarations: dict[str, None] = {}
        self._open: list[Routine] = []
        self._names = 0
        self.failure = self.cell(INT)  # 1 + an index into `failures`, or -1 when a poll said to stop
        self.failing_value = self.cell(INT)
        self.pending = self.cell(INT)  # 1 + an index into `requests`
        self.poller = self.cell(INT)  # the address of a function that says whether to go on
        self._rounds = self.cell(INT)  # since the last poll
        self.lasting.clear()

    def text(self) -> str:
        return "\n".join([*(f"declare {declaration}" for declaration in self._declarations), *self._definitions])

    # Storage

    def array(self, kind: NativeType, length: int) -> Array:
        """Cells in memory, zero at first."""
        array = Array(self, kind, self.words, length)
        self.words += array.words
        self.lasting.append(array)
        return array

    def words_of(self, kind: NativeType) -> int:
        return 1

    @contextmanager
    def scratch(self) -> Iterator[None]:
        """What is allocated here carries nothing from one step of a run to the next, so no copy of a run needs it."""
        count = len(self.lasting)
        yield
        del self.lasting[count:]

    def cell(self, kind: NativeType, initial: Plain = 0) -> Cell:
        cell = self.array(kind, 1)[0]
        if initial:
            self.initial.append((cell, initial))
        return cell

    def local(self, kind: NativeType, initial: Operand | None = None) -> Cell:
        """A variable of the function being written. It does not survive a `request`."""
        address = self._fresh("%")
        self._open[-1].prologue.append(f"{address} = alloca {INT if kind == BOOL else kind}")
        cell = Cell(self, kind, address)
        if initial is not None:
            cell.set(initial)
        return cell

    def table(self, kind: NativeType, values: Iterable[Plain]) -> ConstantArray:
        stored, symbol = REAL if kind == REAL else INT, self._fresh("@")
        items = [f"{stored} {spell(value, stored)}" for value in values]
        self._definitions.append(f"{symbol} = private constant [{len(items)} x {stored}] [{', '.join(items)}]")
        return ConstantArray(self, kind, symbol, len(items))

    def word_address(self, offset: int) -> str:
        routine = self._open[-1]
        if offset not in routine.addresses:
            routine.addresses[offset] = f"%word{offset}"
            routine.prologue.append(f"%word{offset} = getelementptr inbounds i64, ptr %memory, i64 {offset}")
        return routine.addresses[offset]

    def copy(self, target: str, source: str, words: int) -> None:
        """From one address to another."""
        self.declare("void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)")
        self.line(
            f"call void @llvm.memcpy.p0.p0.i64(ptr align 8 {target}, ptr align 8 {source}, i64 {8 * words}, i1 0)"
        )

    # Values

    def line(self, instruction: str) -> None:
        self._open[-1].lines.append(instruction)

    def emit(self, kind: NativeType, instruction: str) -> Term:
        name = self._fresh("%")
        self._open[-1].lines.append(f"{name} = {instruction}")
        return Term(self, kind, name)

    def declare(self, signature: str) -> None:
        self._declarations[signature] = None

    def term(self, value: Operand, kind: NativeType | None = None) -> Term:
        if isinstance(value, Term):
            return value.to(kind or value.kind)
        if kind == FORM:
            return self.on_forms("lift", value)
        kind = kind or _kind(value)
        return Term(self, kind, spell(value, kind))

    def unify(self, left: Operand, right: Operand) -> tuple[Term, Term]:
        kinds = (_kind(left), _kind(right))
        kind = FORM if FORM in kinds else REAL if REAL in kinds else INT if INT in kinds else BOOL
        return self.term(left, kind), self.term(right, kind)

    def select(self, condition: Term, then: Operand, otherwise: Operand) -> Term:
        """Both operands are evaluated."""
        first, second = self.unify(then, otherwise)
        kind = first.kind
        return self.emit(kind, f"select i1 {condition.name()}, {kind} {first.name()}, {kind} {second.name()}")

    def min(self, left: Operand, right: Operand) -> Term:
        first, second = (term.get() for term in self.unify(left, right))
        return self.select(first < second, first, second)

    def max(self, left: Operand, right: Operand) -> Term:
        first, second = (term.get() for term in self.unify(left, right))
        return self.select(first > second, first, second)

    def intrinsic(self, name: str, *operands: Operand, kind: NativeType = REAL) -> Term:
        """One of LLVM's functions whose operands and result are of one kind, such as log, pow or floor."""
        if FORM in map(_kind, operands):
            return self.on_forms(name, *operands)
        symbol = f"@llvm.{name}.{'f64' if kind == REAL else kind}"
        self.declare(f"{kind} {symbol}({', '.join(kind for _ in operands)})")
        listed = ", ".join(f"{kind} {self.term(operand, kind).name()}" for operand in operands)
        return self.emit(kind, f"call {kind} {symbol}({listed})")

    def on_forms(self, operation: str, *operands: Operand) -> Term:
        raise NotAffine

    def size(self, number: Operand) -> Term:
        """A plain double that bounds the absolute value."""
        return abs(self.term(number, REAL))

    def tolerance(self, size: Operand) -> Term:
        """A difference so small that it stands for rounding, and for no real gap."""
        return self.min(size, 1e290)  # finite, even beside an infinite value

    def sampled(self, distribution: str, number: Term) -> Term:
        """All chance in a timed model passes here, which `smc.rare.boxes` relies on.

        The number is a standard "uniform", "exponential" or "normal" one, or a "lot": a uniform that is read again.
        """
        return number

    def drawn(self, number: Term) -> Term:
        """Say that a number has just been drawn from a density, so that it equals no earlier one."""
        return number

    def with_overflow(self, operation: str, left: Term, right: Term) -> tuple[Term, Term]:
        """The result of "add", "sub" or "mul" on integers, and whether it wrapped."""
        function = f"{{i64, i1}} @llvm.s{operation}.with.overflow.i64"
        self.declare(f"{function}(i64, i64)")
        pair = self.emit(INT, f"call {function}(i64 {left.name()}, i64 {right.name()})").name()
        part = f"extractvalue {{i64, i1}} {pair}"
        return self.emit(INT, f"{part}, 0"), self.emit(BOOL, f"{part}, 1")

    # Control flow

    def label(self) -> str:
        return self._fresh("")

    def place(self, label: str) -> None:
        """Put a label here."""
        self._open[-1].lines += [f"br label %{label}", f"{label}:"]

    def jump(self, label: str, condition: Term | None = None, rarely: bool = False) -> None:
        after = self.label()
        if condition is None:
            self.line(f"br label %{label}")
        else:
            self.line(f"br i1 {condition.name()}, label %{label}, label %{after}{RARELY if rarely else ''}")
        self.line(f"{after}:")

    @contextmanager
    def when(self, condition: Term, rarely: bool = False) -> Iterator[Callable[[], None]]:
        """An `if`. Call what it yields to start the `else`."""
        then, otherwise, end = self.label(), self.label(), self.label()
        self.line(f"br i1 {condition.name()}, label %{then}, label %{otherwise}{RARELY if rarely else ''}")
        self.line(f"{then}:")
        unplaced = [otherwise]

        def start_else() -> None:
            self._open[-1].lines += [f"br label %{end}", f"{unplaced.pop()}:"]

        yield start_else
        if unplaced:
            start_else()
        self.place(end)

    @contextmanager
    def loop(self) -> Iterator[Loop]:
        """Repeats until the body jumps to `done`."""
        loop = Loop(self.label(), self.label())
        self.place(loop.again)
        yield loop
        self._open[-1].lines += [f"br label %{loop.again}", f"{loop.done}:"]

    @contextmanager
    def count(self, start: Operand, stop: Operand) -> Iterator[Term]:
        """`for index in range(start, stop)`."""
        counter, end = self.local(INT, start), self.term(stop, INT).get()
        with self.loop() as loop:
            index = counter.get()
            self.jump(loop.done, index >= end)
            counter.set(index + 1)
            yield index

    def switch(self, index: Term, cases: int | Iterable[int]) -> Iterator[int]:
        """Iterate over this to write each case. Any other index does nothing."""
        labels = {case: self.label() for case in (range(cases) if isinstance(cases, int) else cases)}
        end = self.label()
        targets = " ".join(f"i64 {case}, label %{label}" for case, label in labels.items())
        self.line(f"switch i64 {index.to(INT).name()}, label %{end} [{targets}]")
        for case, label in labels.items():
            self.line(f"{label}:")
            yield case
            self.line(f"br label %{end}")
        self.line(f"{end}:")

    # Functions

    def routine(
        self, *arguments: NativeType, result: NativeType | None = None, inline: bool = False
    ) -> Callable[[Callable[..., Operand | None]], Routine]:
        """A decorator that writes a function at once, even in the middle of another."""

        def define(body: Callable[..., Operand | None]) -> Routine:
            routine = Routine(self, self._fresh(""), arguments, result)
            return self._define(routine, body, "internal", "alwaysinline" if inline else "")

        return define

    def entry(self, body: Callable[[], None]) -> Routine:
        """A decorator that writes a function for `Machine.run`."""
        return self._define(Routine(self, self._fresh(""), (), None, resumptions=[]), body, "", "")

    def leave(self, value: Operand | None = None) -> None:
        """Return from the function being written."""
        kind = self._open[-1].result
        self.line(
            f"ret {kind} {self.term(0 if value is None else value, kind).exactly(kind).name()}" if kind else "ret void"
        )
        self.line(f"{self.label()}:")

    def unwind(self) -> None:
        """Return because `failure` is set."""
        routine = self._open[-1]
        if routine.handler:
            self.jump(routine.handler)
        else:
            routine.can_fail = True
            self.leave()

    @contextmanager
    def catching(self, handler: str) -> Iterator[None]:
        """A failure in the code written here jumps to the label, instead of returning."""
        self._open[-1].handler = handler
        yield
        self._open[-1].handler = None

    @property
    def itself(self) -> Routine:
        """The function being written, for recursion."""
        return self._open[-1]

    def fail_if(
        self, condition: Term, message: str, place: Place | None, value: Term | None = None, hint: str | None = None
    ) -> None:
        with self.when(condition, rarely=True):
            if value is not None and value.kind == FORM:
                # The run stands for many points, and the value that offends is not the one at their centre.
                message, value = message.replace("{value}", "a wrong value") + " somewhere in the box", None
            self.failures.append(Failure(message, place, INT if value is None else value.kind, hint))
            self.failure.set(len(self.failures))
            if value is not None:
                self.failing_value.set(value.bits())
            self.unwind()

    def poll(self) -> None:
        """Put this wherever the user's model decides how long the code runs, so that limits and Ctrl-C can stop it."""
        self._rounds.add(1)
        with self.when(self._rounds > _ROUNDS_BETWEEN_POLLS, rarely=True):
            poller = self.emit(INT, f"inttoptr i64 {self.poller.name()} to ptr")
            with self.when(self.emit(INT, f"call i64 {poller.name()}()").differs(1)):
                self.failure.set(-1)
                self.unwind()
            self._rounds.set(0)

    def request(self, request: object) -> None:
        """In an entry point: make `Machine.run` return `request`. The next `run` goes on from here.

        Only memory survives, so no term and no local may be used across this point.
        """
        resumptions, label = self._open[-1].resumptions, self.label()
        assert resumptions is not None
        self.requests.append(request)
        self.pending.set(len(self.requests))
        resumptions.append(f"i64 {len(self.requests)}, label %{label}")
        self._open[-1].lines += ["ret void", f"{label}:"]

    def _define(self, routine: Routine, body: Callable[..., Operand | None], linkage: str, attribute: str) -> Routine:
        self._open.append(routine)
        arguments: Sequence[Term] = [Term(self, kind, self._fresh("%")) for kind in routine.arguments]
        self.leave(body(*arguments))
        self.line("unreachable")
        written, routine.lines = routine.lines, []
        if routine.resumptions:
            resumed, start = self.pending.name(), self.label()
            self.pending.set(0)
            routine.lines += [f"switch i64 {resumed}, label %{start} [{' '.join(routine.resumptions)}]", f"{start}:"]
        listed = "".join(f", {argument.kind} {argument.name()}" for argument in arguments)
        head = f"define {linkage} {routine.result or 'void'} @{routine.symbol}(ptr noalias %memory{listed})"
        parts = [f"{head} nounwind {attribute} {{", *routine.prologue, *routine.lines, *written, "}"]
        self._definitions.append("\n".join(parts))
        routine.prologue, routine.lines = [], []
        return self._open.pop()

    def _fresh(self, sigil: str) -> str:
        self._names += 1
        return f"{sigil}n{self._names}"


def _kind(value: Operand) -> NativeType:
    if isinstance(value, Term):
        return value.kind
    return BOOL if isinstance(value, bool) else INT if isinstance(value, int) else REAL
