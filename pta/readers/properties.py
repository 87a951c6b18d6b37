"""Properties, from a line of text or from a `.props` file, in PRISM's syntax."""

import functools
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from pta.errors import InputError, Place
from pta.model import Model
from pta.model.expressions import Constant, Expression, Value
from pta.model.properties import Property, Refused, declaration
from pta.model.valuations import NO_CONSTANTS
from pta.readers.formulas import FormulaReader
from pta.readers.parsing import Source, parse
from pta.readers.prism.expressions import Syntax, constant_type, convert_constant
from pta.readers.prism.names import missing_value
from pta.readers.trees import Token, Tree
from pta.runtime.files import read_text

_UNNAMED_SOURCE = "<property>"
_COMMENT = re.compile(r"//[^\n]*")
_DECLARING = re.compile(r"\s*(const|formula|label)\b")


def parse_property(
    text: str, model: Model, place: Place | None = None, constants: Mapping[str, Value] = NO_CONSTANTS
) -> Property:
    """Read one property. `place` is where its text starts in a file; `constants` gives names the model lacks."""
    source, tree = _parse(text, _UNNAMED_SOURCE, place, "start")
    with _limited_depth():
        return _property(tree.children[0], FormulaReader(source, model, constants))


def read_properties(
    path: str | os.PathLike[str], model: Model, constants: Mapping[str, Value] = NO_CONSTANTS
) -> list[Property]:
    """Read a `.props` file. `constants` gives values to the constants that it declares."""
    return parse_properties(read_text(os.fspath(path)), model, os.fspath(path), constants)


def parse_properties(
    text: str, model: Model, source: str = "<properties>", constants: Mapping[str, Value] = NO_CONSTANTS
) -> list[Property]:
    """Like `read_properties`, from text."""
    file, tree = _parse(text, source, None, "start_file")
    with _limited_depth():
        reader = _FileReader(file, model, constants, tree.children)
        properties = [_property(item, reader) for item in tree.children if item.data == "property"]
    if not properties:
        raise InputError("the file has no property", file.at(1, 1))
    return properties


def parse_each(
    text: str, model: Model, source: str, constants: Mapping[str, Value], place: Place | None = None
) -> list[Property]:
    """Like `parse_properties`, but a property that cannot be read is `Refused`, and does not stop the others."""
    found: dict[int, Property] = {}  # by where they start
    text = Source(source, text).text
    while True:
        try:
            file, tree = _parse(text, source, place, "start_file")
            break
        except InputError as error:
            code = _COMMENT.sub(lambda comment: " " * len(comment[0]), text)
            start, end = _statement_at(code, error.place) if place is None else (0, 0)
            if not code[start:end].strip() or _DECLARING.match(code, start):
                raise
            found[start] = Property(Refused(error), " ".join(code[start:end].rstrip(";").split()), error.place)
            text = text[:start] + re.sub(r"\S", " ", text[start:end]) + text[end:]
    with _limited_depth():
        _FileReader(file, model, constants, tree.children)  # a fault among the declarations is one of the whole file
        for item in (item for item in tree.children if item.data == "property"):
            reader, (name, body) = _FileReader(file, model, constants, tree.children), _name_and_body(item)
            start, end = _span(body)
            try:
                found[start] = replace(_property(item, reader), declarations=reader.declarations())
            except InputError as error:
                shown = file.text[start:end].strip()
                found[start] = Property(Refused(error), shown, file.place(body), name[1:-1] if name else None)
    if not found:
        raise InputError("there is no property here", file.at(1, 1))
    return [found[start] for start in sorted(found)]


def _statement_at(code: str, place: Place | None) -> tuple[int, int]:
    """From one semicolon to the next. A line would not do, since a property may span several."""
    if place is None:
        return 0, 0
    offset = sum(len(line) + 1 for line in code.split("\n")[: place.line - 1]) + place.column - 1
    return code.rfind(";", 0, offset) + 1, code.find(";", offset) + 1 or len(code)


def mentioned_names(text: str, source: str = _UNNAMED_SOURCE) -> set[str]:
    """Every name in a property or a `.props` text. One that the model lacks may be a constant of the property."""
    tokens = _parse(text, source, None, "start_file")[1].tokens()
    return {token.strip("`") for token in tokens if token.strip("`").isidentifier()}


def lift_ranges(text: str, source: str = _UNNAMED_SOURCE) -> tuple[str, dict[str, str]]:
    """Turn each range on a bound into a new constant, to be swept like any other.

    `P=? [ F<=0:5:20 done ]` gives `("P=? [ F<=bound done ]", {"bound": "0:5:20"})`.
    """
    file, tree = _parse(text, source, None, "start_file")
    spans = sorted(_span(sweep) for sweep in tree.subtrees() if sweep.data == "sweep")
    taken = mentioned_names(text, source)
    candidates = (f"bound{number if number > 1 else ''}" for number in range(1, len(taken) + len(spans) + 1))
    fresh = (name for name in candidates if name not in taken)
    lifted, ranges, position = "", {}, 0
    for start, end in spans:
        if start >= position:  # else it is the inside of a range in parentheses
            name = next(fresh)
            ranges[name] = "".join(file.text[start:end].split()).strip("()")
            lifted += file.text[position:start] + name + ("" if file.text[end : end + 1] in " ,]" else " ")
            position = end
    return lifted + file.text[position:], ranges


@functools.lru_cache(maxsize=64)
def _parse(text: str, name: str, origin: Place | None, start: str) -> tuple[Source, Syntax]:
    source = Source(name, text, origin)
    return source, parse("properties", source, start)


@contextmanager
def _limited_depth() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise InputError("the property is nested too deeply") from None


def _span(node: Syntax) -> tuple[int, int]:
    tokens = [node] if isinstance(node, Token) else list(node.tokens())
    return tokens[0].start, tokens[-1].end


def _name_and_body(item: Syntax) -> tuple[Token | None, Syntax]:
    return (item.children[0], item.children[2]) if len(item.children) > 2 else (None, item.children[0])


def _property(item: Syntax, reader: FormulaReader) -> Property:
    name, body = _name_and_body(item)
    start, end = _span(body)
    text = reader.source.text[start:end].strip()
    return Property(reader.formula(body), text, reader.source.place(body), name[1:-1] if name else None)


class _FileReader(FormulaReader):
    """Adds a file's own constants, formulas, labels and named properties, which it reads when they are first used."""

    def __init__(self, source: Source, model: Model, constants: Mapping[str, Value], items: list[Syntax]) -> None:
        super().__init__(source, model, NO_CONSTANTS)
        self._file, self.given = source, constants
        self.declared: dict[str, Syntax] = {}  # labels and properties go by their quoted names
        self._open: set[str] = set()
        self._used: dict[str, None] = {}  # the file's own names, and the given ones
        for item in items:
            token = _name_and_body(item)[0] if item.data == "property" else item.children[1]
            if token is None:
                continue
            if token in self.declared or token in self.meanings or (token[0] == '"' and token[1:-1] in self.labels):
                raise source.error(f"{token} is declared twice, here and before or in the model", token)
            self.declared[token.value] = item
        for name, meaning in FormulaReader(source, model, constants).meanings.items():
            if name not in self.declared:
                self.meanings[name] = meaning

    def declarations(self) -> str:
        """The declarations of the names that have been used, as one line of text."""
        written = []
        for name in self._used:
            item, meaning = self.declared.get(name), self.meanings[name]
            if item is None or item.data == "constant":
                assert isinstance(meaning, Constant)
                written.append(declaration(name, meaning.value))
            else:
                start, end = _span(_name_and_body(item)[1] if item.data == "property" else item.children[2])
                body = " ".join(_COMMENT.sub("", self.source.text[start:end]).split())
                written.append(f"{'formula' if item.data == 'formula' else 'label'} {name} = {body}; ")
        return "".join(written)

    def read(self, node: Syntax) -> Expression:
        if isinstance(node, Token) and (node.value in self.declared or node.value in self.given):
            self._used[node.value] = None
        if isinstance(node, Tree) or node.value not in self.declared:
            return super().read(node)
        if node.value not in self.meanings:
            if node.value in self._open:
                raise self.source.error(f"{node} is defined in terms of itself", node)
            self._open.add(node.value)
            use, source = self.source.place(node), self.source
            self.source = self._file  # the duration in a pattern is read from a source of its own
            try:
                self.meanings[node.value] = self._define(self.declared[node.value], use)
            finally:
                self.source = source
        return self.meanings[node.value]

    def _define(self, item: Syntax, use: Place) -> Expression:
        if item.data == "property":
            in_path, self._in_path = self._in_path, False
            formula = self.formula(_name_and_body(item)[1])
            self._in_path = in_path
            return formula
        keyword, token, body = item.children
        if item.data != "constant":
            return self.within(body, False, "a label" if item.data == "label" else None)
        kind, name = constant_type(keyword), token.value
        if name in self.given:
            return convert_constant(name, self.given[name], kind, self.source.place(token))
        if body is None:
            raise missing_value(name, use)
        value = self.value(body, "bool" if kind == "bool" else "real", f"the value of '{name}'")
        return convert_constant(name, value, kind, self.source.place(token))
