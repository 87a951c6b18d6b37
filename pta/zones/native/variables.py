"""The discrete state in generated code: a few words, with as many bytes for each variable as it needs."""

from collections.abc import Callable
from dataclasses import replace

from pta.model import Model
from pta.model.expressions import Clock, Constant, Expression, InLocation, Operation, Parameter, Select, constant
from pta.native.code import Code
from pta.native.expressions import Compiler
from pta.native.terms import BOOL, INT, Cell, NativeType, Operand, Term
from pta.zones.native.packing import Lanes

_KEEP_WHOLE = frozenset({"+", "-", "*", "min", "max", "negate", "abs", "if"})


class Unsupported(Exception):
    """The native core cannot take this model, so the exact engine does."""


class WholeCode(Code):
    """No double may decide a zone. A variable of rational type is an integer here, and must be plain to see as one."""

    real = INT


class WholeCompiler(Compiler):
    on_reset: Callable[["WholeCompiler", Expression, Expression], Callable[[], None]]  # `prepare_store` for a clock

    def prepare_store(self, target: Expression, source: Expression) -> Callable[[], None]:
        leaf = target
        while isinstance(leaf, Select):
            leaf = leaf.options[0]
        return self.on_reset(self, target, source) if isinstance(leaf, Clock) else super().prepare_store(target, source)

    def value(self, expression: Expression) -> Term:
        if isinstance(expression, Clock | Parameter):
            raise Unsupported("a clock or a parameter outside a linear constraint")
        if isinstance(expression, Constant | Operation) and expression.kind == "real":
            if isinstance(expression, Constant) and expression.value.denominator == 1:
                expression = constant(int(expression.value))
            elif isinstance(expression, Operation) and expression.operator in _KEEP_WHOLE:
                expression = replace(expression, kind="int")
            else:
                raise Unsupported("fractions in discrete variables")
        return super().value(expression)


class _NarrowCell(Cell):
    """A signed integer, or a Boolean, in a few bytes."""

    __slots__ = ("_base", "_bits", "_position")

    def __init__(self, code: Code, kind: NativeType, base: Cell, bits: int, position: Operand) -> None:
        super().__init__(code, kind, None)
        self._base, self._bits, self._position = base, bits, position

    def address(self) -> str:
        position = self.code.term(self._position, INT).name()
        return self.code.emit(INT, f"getelementptr i{self._bits}, ptr {self._base.address()}, i64 {position}").name()

    def _lanes(self, bits: int, name: str) -> Lanes:
        assert isinstance(self.code, Code)
        return Lanes(self.code, bits, None, name)

    def name(self) -> str:
        loaded = self.code.emit(INT, f"load i{self._bits}, ptr {self.address()}").name()
        return self._lanes(self._bits, loaded).resized(1 if self.kind == BOOL else 64, signed=True).name

    def set(self, value: Operand) -> None:
        stored = self._lanes(64, self.code.term(value, self.kind).to(INT).name()).resized(self._bits)
        self.code.line(f"store {stored.type} {stored.name}, ptr {self.address()}")


def _bits_for(low: int, high: int) -> int:
    return next((bits for bits in (8, 16, 32) if -(1 << bits - 1) <= low and high < 1 << bits - 1), 64)


class DiscreteState:
    def __init__(self, code: Code, model: Model, has_flag: bool) -> None:
        self._code, self._model = code, model
        self._location_bits = _bits_for(0, max(len(automaton.locations) for automaton in model.automata))
        widths = [
            8 if each.type == "bool" else _bits_for(*each.range) if each.range else 64 for each in model.variables
        ]
        used, positions = len(model.automata) * self._location_bits, {}
        flag, used = used // 8, used + 8 * has_flag
        for index in sorted(range(len(widths)), key=widths.__getitem__):
            positions[index] = -(-used // widths[index])
            used = (positions[index] + 1) * widths[index]
        self.memory = code.array(INT, -(-used // 64))
        self._variables = [
            _NarrowCell(code, BOOL if each.type == "bool" else INT, self.memory[0], widths[index], positions[index])
            for index, each in enumerate(model.variables)
        ]
        self.is_watched = _NarrowCell(code, BOOL, self.memory[0], 8, flag)  # only if it `has_flag`
        self.compiler = WholeCompiler(code, model.variables, self._variables, special=self._in_location)

    def location(self, automaton: Operand) -> Cell:
        return _NarrowCell(self._code, INT, self.memory[0], self._location_bits, automaton)

    def _in_location(self, node: Expression) -> Term | None:
        return self.location(node.automaton).equals(node.location) if isinstance(node, InLocation) else None

    def start(self) -> None:
        for number, automaton in enumerate(self._model.automata):
            self.location(number).set(automaton.initial)
        for cell, variable in zip(self._variables, self._model.variables, strict=True):
            cell.set(self.compiler.value(constant(variable.initial)))
