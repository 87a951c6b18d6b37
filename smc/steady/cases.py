"""Conditions on a chain's state as unions of cases. A case is a box of states, with more conditions inside it."""

import heapq
import math
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from pta.model.expressions import COMPARISONS, Constant, Expression, Operation, Variable
from pta.model.operations import operation
from smc.steady.intervals import End, Program, Span, between

_MOST_CASES = 24
_MOST_SPLITS = 200
_NEGATED = {"=": "!=", "!=": "=", "<": ">=", "<=": ">", ">=": "<", ">": "<="}
_NUMBERS = Program()  # it only ever computes on known numbers, so it never records a step


class EventCase(NamedTuple):
    box: Mapping[int, Span]
    conditions: tuple[Expression, ...] = ()  # those that are not bounds on one variable

    def narrowed(self, index: int, least: End, most: End) -> list["EventCase"]:
        span = self.box[index]
        least, most = max(least, span.least), min(most, span.most)
        return [EventCase({**self.box, index: between(least, most)}, self.conditions)] if least <= most else []

    def span(self, expression: Expression) -> Span:
        return _NUMBERS.span(expression, self.box)

    def is_possible(self) -> bool:
        return all(self.span(condition).most for condition in self.conditions)


def variables_of(*expressions: Expression) -> list[int]:
    """One entry for each time that a variable is read."""
    return [node.index for expression in expressions for node in expression.walk() if isinstance(node, Variable)]


def split(case: EventCase, condition: Expression, wanted: bool = True) -> list[EventCase]:
    """The part of `case` in which `condition` has the value `wanted`."""
    if isinstance(condition, Variable):
        return case.narrowed(condition.index, wanted, wanted)
    if isinstance(condition, Operation):
        if condition.operator == "not":
            return split(case, condition.operands[0], not wanted)
        if condition.operator in ("and", "or") and (parts := _connected(case, condition, wanted)) is not None:
            return parts
        if condition.operator in COMPARISONS and (parts := _bounded(case, condition, wanted)) is not None:
            return parts
    span = case.span(condition)
    if span.least == span.most:
        return [case] if span.least == wanted else []
    opposite = operation("not", [condition])
    asked, other = (condition, opposite) if wanted else (opposite, condition)
    if other in case.conditions:
        return []
    return [case if asked in case.conditions else EventCase(case.box, (*case.conditions, asked))]


def split_all(cases: Iterable[EventCase], condition: Expression, wanted: bool = True) -> list[EventCase]:
    return [part for case in cases for part in split(case, condition, wanted)]


def _connected(case: EventCase, node: Operation, wanted: bool) -> list[EventCase] | None:
    """`split` for a conjunction or a disjunction. None if there would be too many cases."""
    deciding = node.operator == "or"
    decided: list[EventCase] = []
    undecided = [case]
    for operand in node.operands:
        if wanted == deciding:
            decided += split_all(undecided, operand, deciding)
        undecided = split_all(undecided, operand, not deciding)
        if len(decided) + len(undecided) > _MOST_CASES:
            return None
    return decided if wanted == deciding else undecided


def _bounded(case: EventCase, node: Operation, wanted: bool) -> list[EventCase] | None:
    """`split` for a comparison of an integer variable with a constant. None for any other comparison."""
    relation = node.operator if wanted else _NEGATED[node.operator]
    variable, limit = node.operands
    if isinstance(variable, Constant):
        variable, limit, relation = limit, variable, relation.translate(str.maketrans("<>", "><"))
    if not (isinstance(variable, Variable) and variable.kind == "int" and isinstance(limit, Constant)):
        return None
    floor, ceiling = math.floor(limit.value), math.ceil(limit.value)
    below, above = (-math.inf, ceiling - 1), (floor + 1, math.inf)
    ranges: dict[str, list[tuple[End, End]]] = {
        "<": [below], "<=": [(-math.inf, floor)], "=": [(ceiling, floor)],
        ">": [above], ">=": [(ceiling, math.inf)], "!=": [below, above],
    }  # fmt: skip
    return [part for ends in ranges[relation] for part in case.narrowed(variable.index, *ends)]


def value_range(cases: Iterable[EventCase], expression: Expression) -> tuple[End, End]:
    """Bounds on a numeric expression over the cases.

    Interval arithmetic is loose where a variable is read twice, so such bounds are tightened by splitting boxes.
    """
    cases, read = list(cases), variables_of(expression)
    if len(read) == len(set(read)):
        spans = [case.span(expression) for case in cases]
        return min(span.least for span in spans), max(span.most for span in spans)
    return -_greatest(cases, expression, lambda span: -span.least), _greatest(cases, expression, lambda span: span.most)


def stays_within(cases: list[EventCase], expression: Expression, least: End, most: End) -> bool:
    """Whether it can be shown that a number stays in a range."""
    return bool(
        _greatest(cases, expression, lambda span: span.most, most) <= most
        and _greatest(cases, expression, lambda span: -span.least, -least) <= -least
    )


def _greatest(
    cases: list[EventCase], expression: Expression, end: Callable[[Span], End], enough: End = -math.inf
) -> End:
    """An upper bound on `end` of the expression's span, by branch and bound. It stops at or below `enough`."""
    heap = [(-end(case.span(expression)), -order, case) for order, case in enumerate(cases)]
    heapq.heapify(heap)
    order = len(cases)
    for _ in range(_MOST_SPLITS):
        if not heap or -heap[0][0] <= enough:
            break
        case = heap[0][2]
        wide = [index for index in variables_of(expression) if case.box[index].least < case.box[index].most]
        if not wide:
            break
        index = max(wide, key=lambda index: (case.box[index].most - case.box[index].least) * wide.count(index))
        heapq.heappop(heap)
        least, most = case.box[index][:2]
        middle = least if isinstance(least, bool) else (least + most) // 2
        for half in case.narrowed(index, least, middle) + case.narrowed(index, type(least)(middle + 1), most):
            if half.is_possible():
                order += 1
                heapq.heappush(heap, (-end(half.span(expression)), -order, half))
    return -heap[0][0] if heap else -math.inf
