"""Clocks in generated code: their values as time passes, and the window of delays in which a constraint holds.

Times are doubles, and two within `slack` of each other are the same time. That is how `x = p` is hit exactly. A window
is a closed interval of delays: a strict bound is a closed one moved inwards by a few times the slack.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pta.errors import InputError
from pta.model.expressions import COMPARISONS, Clock, Expression, Operation, Select
from pta.native.expressions import Compiler, compare
from pta.native.terms import BOOL, REAL, Operand, Term
from smc.dynamics.base import Dynamics

RESOLUTION = 2.0**-44  # of time, relative to the time elapsed
STRICT_MARGIN = 4
_NEGATIONS = {"=": "!=", "!=": "=", "<": ">=", "<=": ">", ">=": "<", ">": "<="}


class Line(NamedTuple):
    """A value that changes with the delay: `value + slope * delay`. `size` scales its rounding error."""

    value: Term
    slope: Term
    size: Term

    def __neg__(self) -> "Line":
        return Line(-self.value, -self.slope, self.size)

    def plus(self, other: "Line") -> "Line":
        return Line(self.value + other.value, self.slope + other.slope, self.size + other.size)

    def times(self, factor: Term) -> "Line":
        return Line(self.value * factor, self.slope * factor, self.size * factor.code.size(factor))


class Clocks:
    def __init__(self, dynamics: Dynamics) -> None:
        self.code, self._now, count = dynamics.code, dynamics.now, len(dynamics.model.clocks)
        self.values, self.residues = (dynamics.state_array(self.code.real, count) for _ in range(2))
        self.scale = dynamics.state_array(REAL, 1)[0]  # the largest value that a clock was ever given
        self.rates = self.code.array(REAL, count)
        self.slopes = self.code.array(REAL, count)  # like rates, but 0 for a clock that the step on trial resets
        self.code.initial += [(cell, 1.0) for cell in self.rates.cells()]
        locations = [location for automaton in dynamics.model.automata for location in automaton.locations]
        self.flowing = sorted({clock for location in locations for clock, rate in location.flows if rate != 1})
        self.stated_rates = [self.rates[n] if n in self.flowing else self.code.term(1.0) for n in range(count)]
        with self.code.scratch():
            self.low, self.high = self.code.cell(self.code.real), self.code.cell(self.code.real)  # the window
        # Properties look at the state this long after it was entered, or just after that.
        self.elapsed, self.just_after = self.code.cell(self.code.real), self.code.cell(BOOL)
        self._mentions: dict[int, tuple[Expression, bool]] = {}

    def mentioned(self, node: Expression) -> bool:
        if id(node) not in self._mentions:
            self._mentions[id(node)] = node, isinstance(node, Clock) or any(map(self.mentioned, node.children))
        return self._mentions[id(node)][1]

    def slack(self, delay: Operand) -> Term:
        return self.code.tolerance((self.code.size(self._now) + self.scale + self.code.size(delay)) * RESOLUTION)

    def before(self, first: Operand, second: Operand) -> Term:
        """Whether one delay is shorter than another by more than the slack."""
        shorter = self.code.term(first, REAL).get()
        return shorter + self.slack(shorter) < second

    def line(
        self,
        compiler: Compiler,
        node: Expression,
        clock: Callable[[int], tuple[Term, Term]],
        kink: Callable[[Line], None] | None = None,
    ) -> Line:
        """`clock` gives a clock's value and slope. With `kink`, abs, min and max are allowed, and reported to it."""
        code = self.code

        def below(operand: Expression) -> Line:
            return self.line(compiler, operand, clock, kink)

        if not self.mentioned(node):
            value = compiler.real(node)
            return Line(value, code.term(0.0), code.size(value))
        match node:
            case Clock(index):
                value, slope = (term.get() for term in clock(index))
                return Line(value, slope, code.size(value))
            case Operation("+", operands):
                return functools.reduce(Line.plus, map(below, operands))
            case Operation("-", (left, right)):
                return below(left).plus(-below(right))
            case Operation("negate", (operand,)):
                return -below(operand)
            case Operation("*", operands) if sum(map(self.mentioned, operands)) == 1:
                factors = [compiler.real(operand) for operand in operands if not self.mentioned(operand)]
                return functools.reduce(Line.times, factors, below(next(filter(self.mentioned, operands))))
            case Operation("/", (left, right)) if not self.mentioned(right):
                divisor = compiler.real(right)
                code.fail_if(divisor.equals(0), "division by zero", node.place)
                return below(left).times(code.term(1.0) / divisor)
            case Operation("abs" | "min" | "max", operands) if kink:
                lines = [below(operand) for operand in operands]
                best, *others = lines if node.operator != "abs" else [lines[0], -lines[0]]
                for other in others:
                    kink(difference := best.plus(-other))
                    keep = self.holds(difference, "<" if node.operator == "min" else ">", code.term(True))
                    best = Line(*(code.select(keep, *pair) for pair in zip(best, other, strict=True)))
                return best
            case Operation("if") | Select():
                cells = [code.local(kind, 0.0) for kind in (code.real, REAL, REAL)]

                def keep_line(option: Expression) -> None:
                    for cell, term in zip(cells, below(option), strict=True):
                        cell.set(term)

                self._alternatives(compiler, node, keep_line, clock_conditions=kink is not None)
                return Line(*(cell.get() for cell in cells))
        raise InputError("this expression is not linear in the clocks", getattr(node, "place", None))

    def _alternatives(
        self, compiler: Compiler, node: Expression, write: Callable[[Expression], None], clock_conditions: bool = False
    ) -> None:
        if isinstance(node, Select):
            for option in compiler.options(node):
                write(option)
            return
        assert isinstance(node, Operation)
        if self.mentioned(node.operands[0]) and not clock_conditions:
            raise InputError("the condition of a conditional cannot depend on a clock here", node.place)
        with self.code.when(compiler.value(node.operands[0])) as start_else:
            write(node.operands[1])
            start_else()
            write(node.operands[2])

    def holds(self, line: Line, relation: str, just_after: Term) -> Term:
        """Whether the line is in this relation to zero, now or a moment later."""
        slack, zero = self.slack(line.size), self.code.term(0.0)
        leaving = just_after & (abs(line.value) <= slack)
        return self.code.select(leaving, compare(relation, line.slope, zero), compare(relation, line.value, slack))

    # Windows

    def open_window(self, since: Operand = 0.0) -> None:
        self.low.set(since)
        self.high.set(math.inf)

    def is_open(self) -> Term:
        return ~self.before(self.high, self.low)

    def restrict(self, compiler: Compiler, node: Expression, slopes: Sequence[Term], wanted: bool = True) -> None:
        """Narrow the window to the delays after which `node` has the value `wanted`."""
        code = self.code
        if not self.mentioned(node):
            value = compiler.value(node)
            self.high.set(code.select(value if wanted else ~value, self.high, -1e200))
        elif isinstance(node, Select) or (isinstance(node, Operation) and node.operator == "if"):
            self._alternatives(compiler, node, lambda option: self.restrict(compiler, option, slopes, wanted))
        elif not isinstance(node, Operation):
            raise InputError("a function of a clock cannot be a guard or an invariant", getattr(node, "place", None))
        elif node.operator == "not":
            self.restrict(compiler, node.operands[0], slopes, not wanted)
        elif node.operator in COMPARISONS:
            left, right = (self.line(compiler, side, lambda i: (self.values[i], slopes[i])) for side in node.operands)
            self._bound(node, left.plus(-right), node.operator if wanted else _NEGATIONS[node.operator])
        elif (node.operator == "and") == wanted:
            end = code.label()
            for operand in node.operands:
                self.restrict(compiler, operand, slopes, wanted)
                if not self.mentioned(operand):
                    code.jump(end, self.high.equals(-1e200))
            code.place(end)
        else:
            self._either(compiler, node, slopes, wanted)

    def _either(self, compiler: Compiler, node: Operation, slopes: Sequence[Term], wanted: bool) -> None:
        code, end = self.code, self.code.label()
        timed = [operand for operand in node.operands if self.mentioned(operand)]
        for operand in node.operands:
            if not self.mentioned(operand):
                code.jump(end, compiler.value(operand).equals(wanted))
        if len(timed) == 1:
            self.restrict(compiler, timed[0], slopes, wanted)
        else:
            outer = self.low.get(), self.high.get()
            low, high = code.local(code.real, math.inf), code.local(code.real, -1e200)
            for operand in timed:
                self.low.set(outer[0])
                self.high.set(outer[1])
                self.restrict(compiler, operand, slopes, wanted)
                with code.when(self.is_open()):
                    apart = (low < math.inf) & (self.before(high, self.low) | self.before(self.high, low))
                    code.fail_if(apart, "a disjunction of clock constraints is not convex", node.place)
                    low.set(code.min(low, self.low))
                    high.set(code.max(high, self.high))
            self.low.set(code.select(low < math.inf, low, outer[0]))
            self.high.set(high)
        code.place(end)

    def _bound(self, node: Operation, line: Line, relation: str) -> None:
        if relation == "!=":
            raise InputError("'!=' on clocks is not convex", node.place, "write one edge for each case")
        self._bounders(relation)(*(-line if ">" in relation else line))

    @functools.cached_property
    def _bounders(self) -> Callable[[str], Callable[..., Term]]:
        code = self.code

        def bound(relation: str, *terms: Term) -> None:
            """`line relation 0`, for one of <, <= and =."""
            line = Line(*terms)
            with code.when(line.slope.equals(0)):
                self.high.set(code.select(compare(relation, line.value, self.slack(line.size)), self.high, -1e200))
                code.leave()
            crossing = -line.value / line.slope
            margin = self.slack(crossing) * STRICT_MARGIN if relation == "<" else 0.0
            with code.when((line.slope > 0) | (relation == "=")):
                self.high.set(code.min(self.high, crossing - margin))
            with code.when((line.slope < 0) | (relation == "=")):
                self.low.set(code.max(self.low, crossing + margin))

        @functools.cache
        def routine(relation: str) -> Callable[..., Term]:
            return code.routine(code.real, REAL, REAL)(functools.partial(bound, relation))

        return lambda relation: routine(relation.replace(">", "<"))

    # What properties see

    def _observed(self, index: int) -> tuple[Term, Term]:
        return self.values[index] + self.rates[index] * self.elapsed, self.rates[index]

    def _difference(self, compiler: Compiler, node: Operation, kink: Callable[[Line], None]) -> Line:
        left, right = (self.line(compiler, side, self._observed, kink) for side in node.operands)
        return left.plus(-right)

    def _compares_clocks(self, node: Expression) -> bool:
        is_comparison = isinstance(node, Operation) and node.operator in COMPARISONS
        return is_comparison and node.children[0].type != "bool" and self.mentioned(node)

    def observe(self, compiler: Compiler, node: Expression) -> Term | None:
        """A clock, or a comparison of clocks, `elapsed` after the state was entered."""
        if isinstance(node, Clock):
            return self._observed(node.index)[0]
        if isinstance(node, Operation) and self._compares_clocks(node):
            return self.holds(self._difference(compiler, node, lambda _: None), node.operator, self.just_after)
        return None

    def next_change(self, compiler: Compiler, atoms: Sequence[Expression]) -> Term:
        """The next value of `elapsed` at which one of the atoms may change."""
        code, soonest = self.code, self.code.local(self.code.real, math.inf)

        def meet_zero(line: Line) -> None:
            with code.when(line.slope.differs(0) & (abs(line.value) > self.slack(line.size))):
                crossing = -line.value / line.slope
                soonest.set(code.select(crossing > 0, code.min(soonest, crossing), soonest))

        for node in (node for atom in atoms for node in atom.walk()):
            if isinstance(node, Operation) and self._compares_clocks(node):
                meet_zero(self._difference(compiler, node, meet_zero))
        return self.elapsed + soonest
