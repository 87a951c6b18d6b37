"""The second kind of number: an affine form over a cell, held in one LLVM vector.

The cell's bounding box is the cube [-1, 1]^d. The lanes of a form are, in this order:

- its value at the centre, and a coefficient for each parameter;
- a coefficient for each *noise symbol*, an unknown in [-1, 1] that stands for what one nonlinear expression over the
  parameters adds to its linear part. Being signed, it cancels when a time is compared with itself;
- `error`, a bound on all else that is not linear;
- `slack`, the multiple of the simulator's tolerance that it holds. It counts only where the rest is zero, so ties and
  strict bounds mean what they mean at a point;
- `chance`, not zero if the form depends on a number drawn from a density, and NaN if that is not known. At any one
  point of the cell, such a form is zero with probability 0.
"""

import functools
import math
from collections.abc import Callable, Sequence

from pta.native.code import Code, Routine
from pta.native.random import scramble, unit
from pta.native.terms import BOOL, FORM, INT, REAL, NativeType, NotAffine, Operand, Term, spell

LOST = -2  # in `Code.failure`: the run cannot be followed on this piece of the cell
ROUNDING = 2.0**-44  # relative
_HUGE = 1e150  # from here on a number is infinite, or a marker
_SPECIAL_LANES = 3
_MOST_FLOOR_STEPS = 64


class FormCode(Code):
    """Set `decide` before emitting a comparison."""

    real: NativeType = FORM
    decide: Callable[[Term, Term, Term], Term]  # (form, margin, strict): whether it is positive, or with equality

    def __init__(self, parameters: int, noises: int) -> None:
        self.width = 1 << (parameters + noises + _SPECIAL_LANES).bit_length()
        super().__init__()
        self.parameters, self.noises = parameters, self.width - 1 - parameters - _SPECIAL_LANES
        self.error, self.slack, self.chance = range(self.width - _SPECIAL_LANES, self.width)
        self.resolution = self.cell(REAL)  # the latest tolerance, which is the size of the rounding in times
        self.draws = self.cell(INT)

    def text(self) -> str:
        return f"{FORM} = type <{self.width} x double>\n{super().text()}"

    def words_of(self, kind: NativeType) -> int:
        return self.width if kind == FORM else 1

    # Plain vectors

    def vector(self, lanes: Sequence[float]) -> Term:
        padded = [*lanes, *[0.0] * (self.width - len(lanes))]
        return Term(self, FORM, "<" + ", ".join(f"double {spell(lane, REAL)}" for lane in padded) + ">")

    def lanewise(self, instruction: str, left: Term, right: Term) -> Term:
        return self.emit(FORM, f"{instruction} {FORM} {left.name()}, {right.name()}")

    def lane(self, form: Term, index: int) -> Term:
        return self.emit(REAL, f"extractelement {FORM} {form.name()}, i32 {index}")

    def with_lane(self, form: Term, index: int, value: Operand) -> Term:
        return self.emit(
            FORM, f"insertelement {FORM} {form.name()}, double {self.term(value, REAL).name()}, i32 {index}"
        )

    def only(self, form: Term, lanes: range) -> Term:
        """The form with only these lanes kept, and zero in the others."""
        picks = ", ".join(f"i32 {index if index in lanes else self.width}" for index in range(self.width))
        operands = f"{FORM} {form.name()}, {FORM} zeroinitializer, <{self.width} x i32> <{picks}>"
        return self.emit(FORM, f"shufflevector {operands}")

    def total(self, form: Term) -> Term:
        """Summed in a fixed order, so that every machine and every level of optimisation rounds alike."""
        shift = self.width // 2
        while shift:
            picks = ", ".join(f"i32 {lane + shift}" if lane < shift else "i32 poison" for lane in range(self.width))
            upper = f"shufflevector {FORM} {form.name()}, {FORM} poison, <{self.width} x i32> <{picks}>"
            form, shift = self.lanewise("fadd", form, self.emit(FORM, upper)), shift // 2
        return self.lane(form, 0)

    def absolute(self, form: Term) -> Term:
        self.declare(f"{FORM} @llvm.fabs.v{self.width}f64({FORM})")
        return self.emit(FORM, f"call {FORM} @llvm.fabs.v{self.width}f64({FORM} {form.name()})")

    def dot(self, left: Term, right: Term) -> Term:
        return self.total(self.lanewise("fmul", left, right))

    def repeated(self, number: Operand) -> Term:
        first = self.with_lane(self.vector([]), 0, number).name()
        return self.emit(FORM, f"shufflevector {FORM} {first}, {FORM} poison, <{self.width} x i32> zeroinitializer")

    # Forms

    def radius(self, form: Term) -> Term:
        """How far it can be from its value at the centre."""
        return self.total(self.absolute(self.only(form, range(1, self.slack))))

    def nonlinearity(self, form: Term) -> Term:
        return self.total(self.absolute(self.only(form, range(1 + self.parameters, self.slack))))

    def size(self, number: Operand) -> Term:
        number = self.term(number)
        return super().size(self.lane(number, 0) * 2.0 if number.kind == FORM else number)

    def tolerance(self, size: Operand) -> Term:
        size = super().tolerance(size)
        self.resolution.set(self.select(size < _HUGE, size, self.resolution))
        return self.with_lane(self.vector([]), self.slack, size)

    def drawn(self, number: Term) -> Term:
        self.draws.add(1)
        return self.with_lane(number.to(FORM), self.chance, unit(scramble(self.draws)) + 1.0)

    def with_noise(self, form: Term, symbol: int) -> Term:
        """The form with all that is not linear in it named by one noise symbol."""
        linear = self.only(form, range(1 + self.parameters))
        return self.with_lane(linear, 1 + self.parameters + symbol, self.nonlinearity(form))

    def give_up_if(self, condition: Term) -> None:
        with self.when(condition, rarely=True):
            self.failure.set(LOST)
            self.unwind()

    def on_forms(self, operation: str, *operands: Operand) -> Term:
        first, last = self.term(operands[0]).get(), self.term(operands[-1]).get()
        match operation:
            case "lift" if not isinstance(operands[0], Term):
                return self.vector([float(operands[0])])
            case "lift":
                return self.with_lane(self.vector([]), 0, first)
            case "linear":
                return self.only(first, range(self.error))
            case "nonlinearity":
                return self.nonlinearity(first)
            case "fadd":
                return self.lanewise("fadd", first.to(FORM), last.to(FORM))
            case "fsub":
                return self.lanewise("fadd", first.to(FORM), self._scaled(last, -1.0))
            case "fmul" if first.kind != last.kind:
                return self._scaled(first, last) if first.kind == FORM else self._scaled(last, first)
            case "fmul":
                return self._product(first, last)
            case "fdiv":
                return (
                    first * self._curve("reciprocal")(last, 0.0) if last.kind == FORM else self._quotient(first, last)
                )
            case "fabs":
                return self.select(first < 0, -first, first)
            case "floor":
                return self._floor(first)
            case "truncate":
                return self.select(first < 0, -self._floor(-first), self._floor(first)).to(INT)
            case "log" | "exp" | "sqrt":
                return self._curve(operation)(first, 0.0)
            case "pow" if last.kind != FORM:
                return self._curve("pow")(first, last)
            case "pow":
                return self._power(first.to(FORM), last)
            case "fcmp oeq" | "fcmp une":
                equal = self.local(BOOL, False)
                with self.when(first >= last):
                    equal.set(last >= first)
                return equal.get() if operation == "fcmp oeq" else ~equal
            case "fcmp olt" | "fcmp ole" | "fcmp ogt" | "fcmp oge":
                return self._compare(*((last, first) if "l" in operation else (first, last)), strict="t" in operation)
        raise NotAffine

    def _scaled(self, form: Term, factor: Operand) -> Term:
        factors = self.with_lane(self.repeated(factor), self.error, abs(self.term(factor, REAL)))
        return self.lanewise("fmul", form.to(FORM), factors)

    def _quotient(self, form: Term, divisor: Term) -> Term:
        return self.lanewise("fdiv", form, self.with_lane(self.repeated(divisor), self.error, abs(divisor.to(REAL))))

    def _compare(self, larger: Term, smaller: Term, strict: bool) -> Term:
        infinite = {spell(value, REAL) for value in (math.inf, -math.inf, -1e200)}
        if {larger.name(), smaller.name()} & infinite:  # the usual test for "no such time" needs no geometry
            left, right = (self.lane(each, 0) if each.kind == FORM else each for each in (larger, smaller))
            return left > right if strict else left >= right
        return self._comparison(larger, smaller, strict)

    @functools.cached_property
    def _comparison(self) -> Routine:
        @self.routine(FORM, FORM, BOOL, result=BOOL)
        def comparison(larger: Term, smaller: Term, strict: Term) -> Term:
            left, right = self.lane(larger, 0), self.lane(smaller, 0)
            size = abs(left) + abs(right)
            with self.when(~(size < _HUGE)):
                self.leave((left > right) | (~strict & left.equals(right)))
            difference = larger - smaller
            slack, radius = self.lane(difference, self.slack), self.radius(difference)
            margin, value = abs(slack) + self.resolution + size * ROUNDING, left - right + slack
            with self.when((abs(value) > radius + margin * 2.0) | (radius <= margin)):
                self.leave((value > 0) | (~strict & value.equals(0)))
            return self.decide(difference, margin, (slack < 0) | (strict & slack.equals(0)))

        return comparison

    def _is_constant(self, form: Term) -> Term:
        return self.radius(form) <= abs(self.lane(form, 0)) * ROUNDING

    @functools.cached_property
    def _product(self) -> Routine:
        @self.routine(FORM, FORM, result=FORM)
        def product(left: Term, right: Term) -> Term:
            first, second = self.lane(left, 0), self.lane(right, 0)
            result = self.with_lane(left * second + right * first, 0, first * second)
            error = self.lane(result, self.error) + self.radius(left) * self.radius(right)
            chances = self.lane(left, self.chance), self.lane(right, self.chance)
            # A random factor may be multiplied by zero somewhere in the cell, unless the other is a plain constant.
            plain = [
                self._is_constant(each) & chance.equals(0) for each, chance in zip((left, right), chances, strict=True)
            ]
            known = plain[0] | plain[1] | (chances[0].equals(0) & chances[1].equals(0))
            chance = self.select(known, self.lane(result, self.chance), math.nan)
            return self.with_lane(self.with_lane(result, self.error, error), self.chance, chance)

        return product

    @functools.cached_property
    def _curve(self) -> Callable[[str], Routine]:
        """A function that is convex or concave on the form's range. Its second argument is the exponent of a power."""

        def enclose(name: str, form: Term, exponent: Term) -> Term:
            def at(point: Term) -> Term:
                if name == "reciprocal":
                    return self.term(1.0) / point
                return self.intrinsic(name, point, exponent) if name == "pow" else self.intrinsic(name, point)

            centre, radius = self.lane(form, 0), self.radius(form)
            chance = self.select(self.lane(form, self.chance).equals(0), 0.0, math.nan)
            with self.when(self._is_constant(form)):
                self.leave(self.with_lane(at(centre).to(FORM), self.chance, chance))
            low, high = at(centre - radius), at(centre + radius)
            self.give_up_if(~(abs(low) + abs(high) < _HUGE) | ((abs(centre) < radius) & (name != "exp")))
            # The curve leaves its chord by at most twice what it does in the middle.
            sag, slope = at(centre) - (low + high) * 0.5, (high - low) / (radius * 2.0)
            if name == "reciprocal":  # where the greatest distance is known
                sag = (self.intrinsic("sqrt", low * high) * self.select(centre < 0, -1.0, 1.0)) - (low + high) * 0.5
            result = self.with_lane(form * slope, 0, (low + high) * 0.5 + sag)
            error = self.lane(result, self.error) + abs(sag) + (abs(low) + abs(high)) * ROUNDING
            return self.with_lane(self.with_lane(result, self.error, error), self.chance, chance)

        return functools.cache(lambda name: self.routine(FORM, REAL, result=FORM)(functools.partial(enclose, name)))

    @functools.cached_property
    def _power(self) -> Routine:
        @self.routine(FORM, FORM, result=FORM)
        def power(base: Term, exponent: Term) -> Term:
            with self.when(self._is_constant(exponent) & self.lane(exponent, self.chance).equals(0)):
                self.leave(self._curve("pow")(base, self.lane(exponent, 0)))
            self.give_up_if(self.lane(base, 0) <= self.radius(base))
            return self.intrinsic("exp", exponent * self.intrinsic("log", base))

        return power

    @functools.cached_property
    def _floor(self) -> Routine:
        @self.routine(FORM, result=REAL)
        def floor(form: Term) -> Term:
            whole = self.local(REAL, self.intrinsic("floor", self.lane(form, 0)))
            with self.count(0, _MOST_FLOOR_STEPS), self.when(form < whole) as start_else:
                whole.add(-1.0)
                start_else()
                with self.when(form < whole + 1.0):
                    self.leave(whole)
                whole.add(1.0)
            self.give_up_if(self.term(True))
            return whole

        return floor
