"""What an event does to an envelope: a lower and an upper bound for each variable.

The new envelope holds the successor of every state in the old one, and a single state stays a single state. That is all
that exactness needs. Tightness only decides how soon the bounds meet.

The programs here read the bounds of the model's variable `i` as the variables `2*i` and `2*i + 1`, and then the
event's uniform number.
"""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

from pta.model.expressions import Constant, Expression, Operation, Operator, Variable
from smc.steady.cases import EventCase, variables_of
from smc.steady.events import Event
from smc.steady.intervals import End, Program, Span, as_expression

_MOST_SLICES = 4  # at each end of a variable's interval


class EnvelopeProgram(NamedTuple):
    """Run the program, then evaluate `results`."""

    program: Program
    results: dict[int, Expression]


def value_bounds(value: Expression, everything: EventCase) -> EnvelopeProgram:
    """The least (result 0) and the greatest (result 1) value on the envelope."""
    program = Program(2 * len(everything.box) - 1)
    span = program.span(value, _envelope(everything))
    return EnvelopeProgram(program, {0: as_expression(span.low), 1: as_expression(span.high)})


def next_envelope(event: Event, everything: EventCase) -> EnvelopeProgram:
    """The results are the new values of the bounds that may change."""
    program, before = Program(2 * len(everything.box) - 1), _envelope(everything)
    changed = sorted({index for _, updates in event.cases for index in updates})
    reach = {index: max(_jump(updates.get(index)) for _, updates in event.cases) for index in changed}
    images: dict[int, list[tuple[End, Span]]] = {index: [] for index in changed}
    for case, updates in event.cases:
        inside, box = _intersect(program, before, case)
        for index in changed:
            value = updates.get(index, Variable(index, before[index].low.type))
            branching = [
                node for node in value.walk() if isinstance(node, Operation) and node.operator in ("if", "mod")
            ]
            sliced = index in variables_of(*case.conditions, *branching)
            for exists, part in _slices(program, box, index, reach[index]) if sliced else [(True, box)]:
                possible = [program.span(condition, part).high for condition in case.conditions]
                images[index].append((program.do("and", inside, exists, *possible), program.span(value, part)))
    results = {}
    for index in changed:
        results[2 * index], results[2 * index + 1] = map(as_expression, _hull(program, images[index], before[index]))
    return EnvelopeProgram(program, results)


def _envelope(everything: EventCase) -> dict[int, Span]:
    spans = {}
    for index, span in everything.box.items():
        if isinstance(span.least, Fraction):
            spans[index] = span._replace(low=Variable(2 * index, "real"), high=Variable(2 * index, "real"))
        else:
            low, high = (Variable(2 * index + end, as_expression(span.least).type) for end in (0, 1))
            spans[index] = span._replace(low=low, high=high)
    return spans


def _lattice(span: Span) -> tuple[Operator, Operator]:
    return ("and", "or") if isinstance(span.least, bool) else ("min", "max")


def _intersect(program: Program, envelope: Mapping[int, Span], case: EventCase) -> tuple[End, dict[int, Span]]:
    """Whether the envelope meets the case's box, and where."""
    do, tests, box = program.do, [], dict(envelope)
    for index, (least, most, _, _) in case.box.items():
        whole = envelope[index]
        low, high = whole.low, whole.high
        if least > whole.least:
            tests.append(high if least is True else do(">=", high, least))
        if most < whole.most:
            tests.append(do("not", low) if most is False else do("<=", low, most))
        if least == most:
            box[index] = case.box[index]
        elif (least, most) != whole[:2]:
            low = do("max", low, least) if least > whole.least else low
            box[index] = Span(least, most, low, do("min", high, most) if most < whole.most else high)
    return do("and", *tests), box


def _jump(value: Expression | None) -> int:
    """A guess at how far an update moves its variable."""
    sums = [node for node in (value.walk() if value else ()) if isinstance(node, Operation) and node.operator in "+-"]
    steps = [abs(int(part.value)) for node in sums for part in node.operands if isinstance(part, Constant)]
    return min(max([1, *steps]), _MOST_SLICES)


def _slices(program: Program, box: dict[int, Span], index: int, count: int) -> Iterator[tuple[End, dict[int, Span]]]:
    """Cut a box into the values near each end of one variable, and the middle. Each comes with whether it exists.

    Departures at the rate `q*mu` may take the upper bound down and leave the lower alone. On the whole box, interval
    arithmetic would see only that some states move and some do not, and the envelope would widen.
    """
    do, span = program.do, box[index]
    if span.least == span.most:
        yield True, box
        return
    for end in (span.low, span.high):
        yield True, {**box, index: span._replace(low=end, high=end)}
    if isinstance(span.least, bool):
        return
    for step in range(1, count):
        for end in (do("min", do("+", span.low, step), span.high), do("max", do("-", span.high, step), span.low)):
            yield True, {**box, index: span._replace(low=end, high=end)}
    if span.least + count <= span.most - count:
        low, high = do("+", span.low, count), do("-", span.high, count)
        yield do("<=", low, high), {**box, index: Span(span.least + count, span.most - count, low, high)}


def _hull(program: Program, images: list[tuple[End, Span]], whole: Span) -> tuple[End, End]:
    """The bounds of the union of the images that are possible.

    They are clipped to the variable's declared range, which is sound because no state's successor leaves it.
    """
    do, (meet, join) = program.do, _lattice(whole)
    low = do(meet, *(do("if", possible, image.low, whole.most) for possible, image in images))
    high = do(join, *(do("if", possible, image.high, whole.least) for possible, image in images))
    if any(image.least < whole.least for _, image in images):
        low = do(join, low, whole.least)
    if any(image.most > whole.most for _, image in images):
        high = do(meet, high, whole.most)
    return low, high
