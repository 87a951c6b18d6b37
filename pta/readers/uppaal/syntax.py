"""A model as it is written, whichever kind of file it came from."""

import functools
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pta.errors import InputError, Place
from pta.readers.parsing import Source, parse
from pta.readers.repeats import without_digits
from pta.readers.trees import Echo, Tree

COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_LONGEST_LABEL = 400
_UNSUPPORTED = {
    r"dynamic\s+\w+\s*\(|spawn\s+\w+|numOf\s*\(|foreach\s*\(|exit\s*\(\s*\)": "dynamic templates and 'spawn' are",
    r'import\s*"': "external functions are",
    r"(before|after)_update\b": "'before_update' and 'after_update' are",
    r"(switch\s*\(|enum\b)": "'switch' and 'enum' are",
}


class Excerpt(Source):
    """A text whose places say which part of the model they lie in."""

    def of(self, part: str) -> "Excerpt":
        other = Excerpt.__new__(Excerpt)  # `copy.copy` takes longer than reading a label
        vars(other).update(vars(self), part=part)
        return other


class Phrase(NamedTuple):
    """A syntax tree, and the text that it was parsed from."""

    source: Excerpt
    tree: Any


@dataclass
class LocationSyntax:
    name: str
    place: Place
    marks: set[str] = field(default_factory=set)  # of "urgent", "commit" and "branchpoint"
    labels: dict[str, Phrase] = field(default_factory=dict)  # "condition" and "rate"


class EdgeSyntax(NamedTuple):
    source: LocationSyntax
    target: LocationSyntax
    labels: dict[str, Phrase]  # "selection", "condition", "synchronisation", "updates", and "rate" for a weight
    place: Place


class TemplateSyntax(NamedTuple):
    name: str
    place: Place
    parameters: Phrase | None
    declarations: list[Phrase]
    locations: list[LocationSyntax]
    initial: LocationSyntax
    edges: list[EdgeSyntax]


@dataclass
class SystemSyntax:
    items: list[Phrase | TemplateSyntax] = field(default_factory=list)  # in the order in which they are declared
    charts: set[str] = field(default_factory=set)
    queries: list[tuple[str, Place]] = field(default_factory=list)


class SyntaxFault(InputError):
    """The text may yet be right in the other generation of the syntax."""


def without_comments(text: str) -> str:
    """Everything else keeps its line and column."""
    return COMMENT.sub(lambda comment: re.sub(r"[^\n]", " ", comment[0]), text)


def parse_phrase(source: Excerpt, start: str) -> Phrase:
    """A file has thousands of labels that differ only in their digits. One of each shape is parsed."""
    if len(source.text) <= _LONGEST_LABEL and (tree := _tree_of_shape(without_digits(source.text), start)):
        return Phrase(source, Echo(tree, source.text, 0))
    return Phrase(source, _tree(source, start))


@functools.lru_cache(maxsize=1 << 10)
def _tree_of_shape(shape: str, start: str) -> Tree | None:
    try:
        return _tree(Source("", shape), start)
    except InputError:  # the text itself will give the message
        return None


def _tree(source: Source, start: str) -> Tree:
    code = without_comments(source.text) if "/" in source.text else source.text
    if (
        "/*" in source.text
        and (last := [*COMMENT.finditer(source.text)][-1])[0][:2] == "/*"
        and last[0][2:][-2:] != "*/"
    ):
        raise InputError("this comment is never closed", source.at_offset(last.start()))
    for pattern, what in _UNSUPPORTED.items():
        if found := re.search(rf"\b(?:{pattern})", code):
            raise InputError(f"{what} not supported", source.at_offset(found.start()))
    try:
        return parse("uppaal", source, f"start_{start}")
    except InputError as error:
        raise SyntaxFault(error.message, error.place, error.hint) from None


def is_increment(node: Any) -> bool:
    """Or a decrement, before its operand or after it."""
    return getattr(node, "data", "") in ("prefixed", "postfixed") and ("++" in node.children or "--" in node.children)


def edge_part(template: str, source: LocationSyntax, target: LocationSyntax) -> str:
    return f"template {template}, edge {source.name} -> {target.name}"
