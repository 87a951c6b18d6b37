"""UPPAAL's queries, on a model in any language."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pta.errors import InputError, Place, unknown_name
from pta.model import Model
from pta.model.expressions import (
    TRUE,
    Clock,
    Compound,
    Constant,
    Expression,
    InLocation,
    Parameter,
    Value,
    Variable,
    constant,
)
from pta.model.operations import operation
from pta.model.properties import (
    Bound,
    Deadlocked,
    Extremum,
    Peak,
    Probability,
    Property,
    Quantified,
    Refused,
    Temporal,
    Threshold,
    leads_to,
)
from pta.model.valuations import NO_CONSTANTS
from pta.readers.trees import Token, Tree, parts
from pta.readers.uppaal.code import CodeLowering
from pta.readers.uppaal.data import CLOCK, ArrayOf, Datum, plain, single
from pta.readers.uppaal.names import Inventory, Namespace, Processes, built_in_names
from pta.readers.uppaal.syntax import Excerpt, parse_phrase, without_comments
from pta.readers.uppaal.system import Vocabulary

_UNSUPPORTED = {
    r"\A(strategy|control\w*|m(in|ax)(E|Pr)|(load|save)Strategy)\b|\bunder\s+\w+\s*\Z": "strategies are",
    r"\Asat\s*:": "live sequence charts are",
    r"\Asimulate\b": "'simulate' is",
    r"\Abounds\s*[:{]": "'bounds' is",
    r"\APr\s*\(": "'Pr' without a bound in [ ] is",
    r"[<>]=\s*Pr\b": "a comparison of two probabilities is",
}
_HINTS = {
    "'simulate' is": "smc --run 0 shows a run of a 'Pr' query",
    "'bounds' is": "ask for sup and inf",
    "'Pr' without a bound in [ ] is": "nest F, G and U in PRISM's syntax, as in P=? [ F[0,10] G[0,2] done ]",
    "a comparison of two probabilities is": "estimate both",
}


def parse_query(
    text: str, model: Model, place: Place | None = None, constants: Mapping[str, Value] = NO_CONSTANTS
) -> list[Property]:
    """One property, or for `sup: a, b` one for each expression. `place` is where the text starts in a file."""
    whole = Excerpt("<property>", re.sub(r"\\(?=\s*\n)", " ", without_comments(text)), place)
    start = whole.at_offset(len(whole.text) - len(whole.text.lstrip()))
    source = Excerpt(whole.name, whole.text.strip(), start)
    for pattern, what in _UNSUPPORTED.items():
        if found := re.search(pattern, source.text):
            raise InputError(f"{what} not supported", source.at_offset(found.start()), _HINTS.get(what))
    inventory = Inventory({}, ())
    inventory.parameters += model.parameters
    own = model.vocabulary.names() if isinstance(model.vocabulary, Vocabulary) else _names_of(model)
    extra = {**{name: constant(value) for name, value in constants.items()}, **model.definitions}
    given = {
        name: plain(value)
        for name, value in extra.items()
        if name.isidentifier() and not isinstance(value.type, Compound) and own.find(name) is None
    }
    try:
        (tree,) = parts(parse_phrase(source, "query").tree)
        return _QueryLowering(inventory, Namespace(own, given), source).properties(tree)
    except RecursionError:
        raise InputError("the query is nested too deeply", start) from None


def parse_queries(
    text: str, model: Model, source: str = "<queries>", constants: Mapping[str, Value] = NO_CONSTANTS
) -> list[Property]:
    """The text of a `.q` file: a query on each line, which goes on after a backslash."""
    file = Excerpt(source, text)
    lines = re.finditer(r"\S(?:\\[ \t]*\n|[^\n])*", without_comments(file.text))
    found = [each for line in lines for each in _tolerantly(line[0], model, file.at_offset(line.start()), constants)]
    if not found:
        raise InputError("the file has no query", file.at(1, 1))
    return found


def stored_queries(model: Model) -> list[Property]:
    if not model.queries:
        raise InputError(f"{model.source} stores no query", hint="give one with --property")
    return [each for text, place in model.queries for each in _tolerantly(text, model, place, NO_CONSTANTS)]


def _tolerantly(text: str, model: Model, place: Place, constants: Mapping[str, Value]) -> list[Property]:
    """Saved files often keep queries on names that are gone. Those must not stop the others."""
    try:
        return parse_query(text, model, place, constants)
    except InputError as error:
        return [Property(Refused(error), _one_line(without_comments(text)), place)]


def _one_line(text: str) -> str:
    return " ".join(text.replace("\\", " ").split())


def _names_of(model: Model) -> Namespace:
    """Of a model in another language. Its automaton `w[0]` is `w(0)` or `w[0]` here."""
    cells = {
        **{name: plain(value) for name, value in model.definitions.items() if not isinstance(value.type, Compound)},
        **{name: plain(Parameter(index)) for index, name in enumerate(model.parameters)},
        **{name: single(CLOCK, Clock(index)) for index, name in enumerate(model.clocks)},
        **{
            each.name: plain(Variable(index, each.type))
            for index, each in enumerate(model.variables)
            if not isinstance(each.type, Compound)
        },
    }

    def gathered(name: str) -> Datum | None:
        if name in cells or name not in arrays:
            return cells.get(name)
        rows: list[Datum] = []
        while row := gathered(f"{name}[{len(rows)}]"):
            rows.append(row)
        return (
            Datum(ArrayOf(rows[0].type, range(len(rows))), tuple(c for row in rows for c in row.cells))
            if rows
            else None
        )

    arrays = {name[: bracket.start()] for name in cells for bracket in re.finditer(r"\[", name)}
    entries: dict[str, object] = {name: gathered(name) for name in {each.partition("[")[0]: 0 for each in cells}}
    for number, automaton in enumerate(model.automata):
        name, *indices = re.split(r"[\[\]]+", automaton.name.rstrip("]"))
        locations = {each.name: plain(InLocation(number, index)) for index, each in enumerate(automaton.locations)}
        processes = entries.setdefault(name, Processes({}))
        if isinstance(processes, Processes):
            processes.members[tuple(map(int, indices))] = Namespace(None, {**entries, **locations})
    return Namespace(built_in_names(), entries)


@dataclass
class _QueryLowering(CodeLowering):
    def properties(self, tree: Tree) -> list[Property]:
        text, place = _one_line(self.source.text), self.source.at(1, 1)
        if tree.data != "extremum":
            formula = getattr(self, f"_{tree.data}")(*tree.children)
            runs: Any = parts(parts(tree)[1])[2] if tree.data in ("probability", "expectation") else None
            count = None if runs is None else self.whole_number(runs, "counts runs")
            if count is not None and count < 1:
                raise self.source.error("the number of runs must be at least 1", runs)
            return [Property(formula, text, place, samples=count)]
        word, condition, *values = parts(tree)
        where = TRUE if condition is None else self.truth(condition)
        head, tail = re.split(r"(?<=[pf}]) ?:(?![^{]*})", text, maxsplit=1)
        return [
            Property(Extremum(word.value, where, self.at(node).number(self.read(node))), f"{head}: {written}", place)
            for node, written in zip(values, _list_items(tail), strict=True)
        ]

    def _quantified_path(self, word: Token, node: Any) -> Expression:
        path = Temporal("G" if "[" in word else "F", (self.truth(node),))
        return Quantified("A" if word[0] == "A" else "E", path, "maximal")

    def _leads_to(self, cause: Any, _: Token, deadline: Any, effect: Any) -> Expression:
        bound = None if deadline is None else Bound(high=self._limit(deadline))
        return leads_to(self.truth(cause), self.truth(effect), "maximal", bound)

    def _limit(self, node: Any) -> Expression:
        limit = self.known(self.at(node).number(self.read(node)), node)
        if isinstance(limit, Constant) and limit.value < 0:
            raise self.source.error("a bound cannot be negative", node)
        return limit

    def _horizon(self, measure: Any, limit: Any, _: Any) -> tuple[Bound, Expression | None]:
        """The bound, and the clock that it is on, if it is not on time or on steps."""
        if measure == "#":
            self.whole_number(limit, "counts steps")
        bound = Bound(high=self._limit(limit), steps=measure == "#")
        if measure in (None, "#"):
            return bound, None
        if (clock := self.read(measure)).kind != "clock":
            raise self.source.error("a run is bounded by time, by steps (#) or by a clock", measure)
        return bound, clock.cells[0]

    def _probability(self, _: Token, horizon: Any, path: Any, threshold: Any) -> Expression:
        limit, clock = self._horizon(*parts(horizon))
        assert limit.high is not None
        bound, running = (None, operation("<=", [clock, limit.high])) if clock else (limit, TRUE)
        *head, last = parts(path)
        stay, goal, always = running, self.truth(last), head == ["[", "]"]
        if not always and head != ["<>"]:
            if head[1] != "U":
                raise self.source.error(f"syntax error: unexpected '{head[1]}'", head[1], "expected 'U' or ')'")
            stay = operation("and", [running, self.truth(head[0])])
        formula: Expression
        if stay == TRUE:
            formula = Temporal("G" if always else "F", (goal,), bound)
        else:
            sought = operation("and", [running, operation("not", [goal]) if always else goal])
            formula = Temporal("U", (stay, sought), bound)
            formula = operation("not", [formula]) if always else formula
        if threshold is None:
            return Probability(formula)
        relation, node = parts(threshold)
        if not isinstance(level := self._limit(node), Constant) or level.value > 1:
            raise self.source.error("a probability lies between 0 and 1, and this threshold does not", node)
        return Probability(formula, Threshold(relation.value, level.value))

    def _expectation(self, _: Token, horizon: Any, word: Token, node: Any) -> Expression:
        bound, clock = self._horizon(*parts(horizon))
        if word not in ("min", "max"):
            raise self.source.error(f"syntax error: unexpected '{word}'", word, "expected 'min' or 'max'")
        return Peak("max" if word == "max" else "min", self.at(node).number(self.read(node)), bound, clock)

    def _atom(self, token: Token) -> Datum:
        return plain(Deadlocked()) if token.type == "DEADLOCK" else super()._atom(token)

    def meaning(self, node: Any) -> object:
        """Also of what follows the name of a process."""
        if getattr(node, "data", "") != "member":
            return super().meaning(node)
        owner, selector = parts(node)
        root, arguments = owner, list[Any]()
        while getattr(root, "data", "") in ("call", "indexed"):
            arguments[:0] = parts(parts(root)[1]) if root.data == "call" else parts(root)[1:]
            root = parts(root)[0]
        if not isinstance(root, Token) or not isinstance(processes := self.names.find(root), Processes):
            return super()._member(owner, selector)
        name, place = selector[1:].strip(), self.source.place(selector)

        def member(values: tuple[int, ...]) -> object:
            if values not in processes.members:
                titles = {
                    each: f"{root}({','.join(map(str, each))})" if each else root
                    for each in (*processes.members, values)
                }
                raise unknown_name("process", titles.pop(values), titles.values(), self.source.place(root))
            if (found := processes.members[values].find(name)) is None:
                raise unknown_name(f"location or variable of {root},", name, processes.members[values], place)
            return found

        numbers = [self.at(each).integer(self.read(each), "chooses a process") for each in arguments]
        if all(isinstance(number, Constant) for number in numbers):
            return member(tuple(int(number.value) for number in numbers if isinstance(number, Constant)))
        options = [member(values) for values in processes.members]
        data = [
            option for option in options if isinstance(option, Datum) and option.type == getattr(options[0], "type", 0)
        ]
        if len(data) < len(options) or {len(numbers), *map(len, processes.members)} != {1}:
            raise self.source.error("this process must be chosen by constants", root)
        indices = range(min(processes.members)[0], max(processes.members)[0] + 1)
        return Datum(ArrayOf(data[0].type, indices), tuple(c for each in data for c in each.cells)).element(
            numbers[0], place
        )

    def _member(self, owner: Any, selector: Token) -> Datum:
        if not isinstance(found := self.meaning(Tree("member", [owner, selector])), Datum):
            raise self.source.error(f"'{selector[1:]}' is not a location, a variable or a constant", selector)
        return found


def _list_items(text: str) -> Iterator[str]:
    """Splits at the commas outside brackets."""
    depth = start = 0
    for position, character in enumerate(text + ","):
        depth += (character in "([") - (character in ")]")
        if character == "," and not depth:
            yield text[start:position].strip()
            start = position + 1
