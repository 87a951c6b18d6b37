"""From a template, with its parameters bound and its declarations made, to an automaton."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any

from pta.errors import InputError, Place
from pta.linear import Number
from pta.model import ONE, Automaton, Branch, Edge, Location
from pta.model.clock_usage import clocks_in
from pta.model.evaluation import nodes_read
from pta.model.expressions import FALSE, TRUE, Clock, Constant, Expression, Operation, Select, Statement, constant
from pta.model.operations import operation
from pta.model.steps import write_set
from pta.readers.infallible import is_plain_condition, is_plain_update
from pta.readers.linearity import check_convex
from pta.readers.trees import parts
from pta.readers.uppaal.arithmetic import Operators
from pta.readers.uppaal.code import CodeLowering
from pta.readers.uppaal.data import within
from pta.readers.uppaal.expressions import Derivative
from pta.readers.uppaal.lowering import Frame
from pta.readers.uppaal.syntax import EdgeSyntax, LocationSyntax, Phrase, TemplateSyntax

_MOST_BRANCH_POINTS = 20  # in a row


class AutomatonLowering:
    def __init__(self, template: TemplateSyntax, reader: CodeLowering) -> None:
        self._template, self._reader = template, reader
        self._invariant_reader = replace(reader, in_invariant=True)
        self._locations = [each for each in template.locations if "branchpoint" not in each.marks]
        self.indices: dict[str, int] = {}
        for location in self._locations:
            if location.name in self.indices:
                raise InputError(f"there are two locations named '{location.name}'", location.place)
            self.indices[location.name] = len(self.indices)
        # By their spelling, the guards and updates that cannot fail, and that no selection bears on.
        self._guards: dict[str, Expression] = {}
        self._updates: dict[str, tuple[Statement, ...]] = {}
        self._leaving: dict[int, list[EdgeSyntax]] = {id(each): [] for each in template.locations}
        for edge in template.edges:
            self._leaving[id(edge.source)].append(edge)

    def build(self, name: str, priority: int) -> Automaton:
        if "branchpoint" in self._template.initial.marks:
            raise InputError("a branch point cannot be the initial location", self._template.initial.place)
        locations = tuple(map(self._location, self._locations))
        alphabet = dict.fromkeys(edge.action for location in locations for edge in location.edges if edge.action)
        return Automaton(name, locations, tuple(alphabet), self.indices[self._template.initial.name], priority=priority)

    def _location(self, syntax: LocationSyntax) -> Location:
        self._reader.inventory.spend(1, syntax.place)
        invariant = _condition(self._invariant_reader, syntax.labels.get("condition"))
        flows: tuple[tuple[int, Number | Expression], ...] = ()
        if not is_plain_condition(invariant):
            invariant, flows = self._without_rates(invariant, syntax.place)
            check_convex(invariant, syntax.place)
        rate = syntax.labels.get("rate")
        return Location(
            syntax.name,
            tuple(edge for written in self._leaving[id(syntax)] for edge in self._edges(written)),
            invariant,
            urgent=bool(syntax.marks),
            flows=flows,
            place=syntax.place,
            committed="commit" in syntax.marks,
            exit_rate=rate and _ratio(self._reader, rate),
        )

    def _without_rates(
        self, stated: Expression, place: Place
    ) -> tuple[Expression, tuple[tuple[int, Number | Expression], ...]]:
        bounds, flows = [], dict[int, Number | Expression]()
        for part in stated.operands if isinstance(stated, Operation) and stated.operator == "and" else [stated]:
            match part:
                case Operation("=", (Derivative(Clock(clock)), rate) | (rate, Derivative(Clock(clock)))):
                    here = Operators(part.place or place, self._reader.inventory)
                    if clocks_in([rate]) or any(isinstance(node, Derivative) for node in rate.walk()):
                        raise InputError(
                            "differential equations are not supported: this rate reads a clock", here.place
                        )
                    here.require_fixed(rate, "is the rate of a clock")
                    value = _plain_number(rate.value) if isinstance(rate, Constant) else rate
                    if flows.setdefault(clock, value) != value:
                        raise InputError("this clock is given two rates", here.place)
                case _ if any(isinstance(node, Derivative) for node in part.walk()):
                    message = "a rate is written x' == ..., for one fixed clock, and joined to the invariant by &&"
                    raise InputError(message, getattr(part, "place", None) or place)
                case _:
                    bounds.append(part)
        return operation("and", bounds), tuple(sorted(flows.items()))

    def _edges(self, syntax: EdgeSyntax) -> Iterator[Edge]:
        if "rate" in syntax.labels:
            raise InputError("only an edge that leaves a branch point can have a weight", syntax.place)
        for reader in _selections(self._reader, syntax):
            guard = self._guard(reader, syntax.labels.get("condition"))
            if guard == FALSE:
                continue
            branches = tuple(self._branches(reader, syntax, Frame(), 0))
            if "synchronisation" not in syntax.labels:
                yield Edge(guard, None, branches, syntax.place, free_branches=len(branches) > 1)
                continue
            source, tree = syntax.labels["synchronisation"]
            written, *sign = parts(tree)
            if not sign:
                raise source.error("a channel must be followed by ! to send, or by ? to receive", written)
            datum = replace(reader, source=source).read(written)
            if datum.kind != "chan":
                raise source.error("type error: only a channel can stand before ! or ?", written)
            for number, conditions in _alternatives(datum.cells[0]):
                reader.inventory.spend(len(conditions), syntax.place)
                channel = reader.inventory.channels[number]
                if channel.urgent and any(isinstance(node, Clock) for node in nodes_read([guard])):
                    raise InputError(
                        f"an edge on the urgent channel '{channel.name}' cannot test a clock", syntax.place
                    )
                whole = operation("and", [guard, *conditions])
                yield Edge(
                    whole,
                    channel.name,
                    branches,
                    syntax.place,
                    "send" if sign == ["!"] else "receive",
                    len(branches) > 1,
                )

    def _guard(self, reader: CodeLowering, phrase: Phrase | None) -> Expression:
        if phrase is None or reader is not self._reader:
            return _condition(reader, phrase)
        guard = self._guards.get(spelling := phrase.source.spelling(phrase.tree))
        if guard is None:
            guard = _condition(reader, phrase)
            if is_plain_condition(guard):
                self._guards[spelling] = guard
        return guard

    def _statements(self, reader: CodeLowering, phrase: Phrase, frame: Frame) -> tuple[Statement, ...]:
        known = self._updates if reader is self._reader else {}
        updates = known.get(spelling := phrase.source.spelling(phrase.tree))
        if updates is None:
            slots = frame.slots
            with frame.apart() as block:
                replace(reader, source=phrase.source, frame=frame).statements([phrase.tree])
            updates = tuple(block)
            if frame.slots == slots and all(is_plain_update(each, reader.inventory.variables) for each in updates):
                known[spelling] = updates
        return updates

    def _branches(self, reader: CodeLowering, syntax: EdgeSyntax, frame: Frame, depth: int) -> Iterator[Branch]:
        """The outcomes of an edge. One that enters a branch point goes on by each edge that leaves it."""
        updates = self._statements(reader, phrase, frame) if (phrase := syntax.labels.get("updates")) else ()
        if "branchpoint" not in syntax.target.marks:
            yield Branch(self.indices[syntax.target.name], updates)
            return
        options = [(inner, edge) for edge in self._leaving[id(syntax.target)] for inner in _selections(reader, edge)]
        if not options or depth > _MOST_BRANCH_POINTS:
            raise InputError("the edges from this branch point do not all lead to a location", syntax.target.place)
        weights = [_ratio(inner, edge.labels["rate"]) if "rate" in edge.labels else ONE for inner, edge in options]
        total, written = operation("+", weights), write_set(updates)
        for (inner, edge), weight in zip(options, weights, strict=True):
            if edge.labels.keys() & {"condition", "synchronisation"}:
                raise InputError("an edge that leaves a branch point cannot have a guard or a channel", edge.place)
            for branch in self._branches(inner, edge, frame, depth + 1):
                reader.inventory.spend(len(options), edge.place)
                chance = operation("/", [weight, total], edge.place) if len(options) > 1 else ONE
                chance = chance if branch.weight == ONE else operation("*", [chance, branch.weight], edge.place)
                if written and any(node in written for node in nodes_read([chance]) if not node.children):
                    message = (
                        "this weight reads what the edge into the branch point changes, which can be read two ways"
                    )
                    raise InputError(message, edge.place, "put a committed location between the two")
                yield Branch(branch.target, updates + branch.updates, chance)


def _plain_number(value: Number) -> Number:
    return int(value) if value.denominator == 1 else Fraction(value)


def _condition(reader: CodeLowering, phrase: Phrase | None) -> Expression:
    if phrase is None:
        return TRUE
    return operation("and", list(map(replace(reader, source=phrase.source).truth, parts(phrase.tree))))


def _ratio(reader: CodeLowering, phrase: Phrase) -> Expression:
    """`r` or `r : q`."""
    reader = replace(reader, source=phrase.source)
    numbers = [reader.at(node).number(reader.read(node)) for node in parts(phrase.tree)]
    if clocks_in(numbers):
        raise phrase.source.error("a rate or a weight that reads a clock is not supported", phrase.tree)
    return numbers[0] if len(numbers) == 1 else reader.at(phrase.tree).apply("/", *numbers)


def _selections(reader: CodeLowering, edge: EdgeSyntax) -> Iterator[CodeLowering]:
    """A reader for each combination of the values that an edge selects."""

    def bound(outer: CodeLowering, rest: list[Any]) -> Iterator[CodeLowering]:
        if not rest:
            yield outer
            return
        for inner in outer.each(rest[0], rest[1]):
            yield from bound(inner, rest[2:])

    reader.inventory.spend(1, edge.place)
    phrase = edge.labels.get("selection")
    return bound(replace(reader, source=phrase.source), parts(phrase.tree)) if phrase else iter([reader])


def _alternatives(channel: Expression) -> Iterator[tuple[int, list[Expression]]]:
    """Each channel that an expression may stand for, and when it does."""
    if isinstance(channel, Constant):
        yield int(channel.value), []
        return
    assert isinstance(channel, Select)
    index = within(channel.index, 0, len(channel.options) - 1, channel.place)
    for position, option in enumerate(channel.options):
        if (chosen := operation("=", [index, constant(position)])) != FALSE:
            yield from ((number, [chosen, *conditions]) for number, conditions in _alternatives(option))
