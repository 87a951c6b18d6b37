"""What all readers share: from text to a syntax tree, places, syntax errors and exact numbers."""

import itertools
import re
import warnings
from bisect import bisect_right
from collections.abc import Callable, Collection
from fractions import Fraction
from typing import cast

from pta.errors import InputError, InputWarning, Place
from pta.linear import Number
from pta.readers.grammars import END
from pta.readers.lalr import Grammar, Parser, Tokens, UnexpectedCharacter, UnexpectedToken, grammar_named
from pta.readers.trees import Node, Token, Tree

MAX_NESTING = 200
MAX_DIGITS = 1000

_CLOSERS = (";", ")", "]", "}", ":", ",")
_LOOKALIKES = {
    "≤": "<=", "≥": ">=", "≠": "!=", "−": "-", "–": "-", "—": "-", "×": "*", "∧": "&", "∨": "|", "¬": "!",
    "→": "->", "…": "..", "“": '"', "”": '"', "’": "'", "′": "'",
}  # fmt: skip
_DECIMAL_COMMA = re.compile(r"(?<![\w.])\d+,\d+")


class Source:
    """A text and its name. With `origin`, the text was cut from a line of another file, starting at that place."""

    part = ""  # as in `Place`

    def __init__(self, name: str, text: str, origin: Place | None = None) -> None:
        self.name, self.origin = name, origin
        self.text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self.lines = self.text.split("\n")
        self._line_starts = [0, *itertools.accumulate([len(line) + 1 for line in self.lines[:-1]])]
        self.comment_marks: set[str] = set()  # those that a scanner has met, which can tell a language's version

    def at(self, line: int, column: int) -> Place:
        if self.origin is None:
            return tuple.__new__(Place, (self.name, line, column, self.lines[line - 1], self.part))
        if line == 1 and self.origin.text:
            source, line, first, text, part = self.origin
            return Place(source, line, first + column - 1, text, self.part or part)
        return Place(self.origin.source, self.origin.line + line - 1, column, self.lines[line - 1], self.part)

    def at_offset(self, offset: int) -> Place:
        starts = self._line_starts
        line = bisect_right(starts, offset)
        return self.at(line, offset - starts[line - 1] + 1)

    def place(self, node: Node) -> Place:
        """Where a token starts, or the first token that a tree has kept."""
        first = node
        while isinstance(first, Tree) and first.children:
            first = first.children[0]
        if not isinstance(first, Token):
            return self.at_offset(next((token.start for token in cast(Tree, node).tokens()), 0))
        starts, offset = self._line_starts, first.start  # `at_offset`, for each edge and operator of a model
        line = bisect_right(starts, offset)
        return self.at(line, offset - starts[line - 1] + 1)

    def spelling(self, node: Node) -> str:
        """With the blanks and comments that follow a tree."""
        return self.text[node.start : node.end] if isinstance(node, Tree) else node

    def error(self, message: str, node: Node, hint: str | None = None) -> InputError:
        return InputError(message, self.place(node), hint)

    def number(self, token: Token) -> Number:
        if len(token) < 19:
            if token.isdigit():
                return int(token)
            whole, _, decimals = token.partition(".")
            if (digits := whole + decimals).isdigit():
                return Fraction(int(digits), 10 ** len(decimals))
        return exact_number(token, self.place(token))


# Yields the tokens of a source. Its last argument tells whether the parser could take a terminal next.
Scanner = Callable[[Source, Grammar, Callable[[str], bool]], Tokens]


def warn(message: str, place: Place | None) -> None:
    warnings.warn(f"{place}: {message}" if place else message, InputWarning, stacklevel=2)


def exact_number(text: str, place: Place | None = None) -> Number:
    """The value of a numeral: an `int` for `12`, a `Fraction` for `0.5`, `.5`, `2.0` and `5e-1`."""
    digits, _, exponent = text.lower().partition("e")
    if len(text) > MAX_DIGITS or len(digits) + abs(int(exponent or 0)) > MAX_DIGITS:
        raise InputError(f"this number has more than {MAX_DIGITS} digits", place, "choose another unit")
    return int(text) if text.isdigit() else Fraction(text)


def parse(grammar: str, source: Source, start: str = "start", scanner: Scanner | None = None) -> Tree:
    """Parse with `grammars/<grammar>.lark`, and with the terminals that it defines unless a `scanner` is given.

    The tree is at most `MAX_NESTING` deep, so it can be walked by recursion. Grammars therefore write chains as
    repetitions, `term (PLUS term)*`. In messages, a terminal such as `NAME` is shown as "a name".
    """
    rules = grammar_named(grammar)
    parser = Parser(rules, start, source.text)
    try:
        tree: Tree = parser.parse(scanner(source, rules, parser.can_take) if scanner else rules.scan(source.text))
    except UnexpectedCharacter as error:
        raise character_error(source.text[error.offset], source.at_offset(error.offset)) from None
    except UnexpectedToken as error:
        raise _token_error(error, rules, source) from None
    # An echo is as deep as its original, and is passed over.
    level = [tree] if isinstance(tree, Tree) else []
    for _ in range(MAX_NESTING):
        level = [child for node in level for child in node.children if type(child) is Tree]
        if not level:
            return tree
    raise source.error(f"this is nested more than {MAX_NESTING} levels deep", level[0], "give names to its parts")


def character_error(character: str, place: Place) -> InputError:
    if character in "\ufffd\0":
        return InputError("the encoding is not UTF-8", place._replace(text=""), "save the file as UTF-8")
    if character in _LOOKALIKES:
        hint = f"write {_LOOKALIKES[character]} in its place"
    elif character == '"':
        hint = "close the quotes on the same line"
    elif character.isalpha():
        hint = "names are made of the letters a to z and A to Z, digits and _"
    else:
        hint = "remove it, or put it in a comment"
    return InputError(f"unexpected character {character!r}", place, hint)


def _token_error(error: UnexpectedToken, grammar: Grammar, source: Source) -> InputError:
    token = error.token
    expected = _spellings(error.acceptable, grammar)
    hint = "expected " + _one_of(expected)
    if token.type == END:
        return InputError("syntax error: the text ends too early", source.at_offset(len(source.text.rstrip())), hint)
    place = source.place(token)
    for comma in _DECIMAL_COMMA.finditer(place.text):
        if comma.start() < place.column <= comma.end():
            return decimal_comma_error(comma.group(), place)
    if token.isidentifier():
        import difflib

        if token.type != "NAME" and "a name" in expected:
            hint += f" ('{token}' is a reserved word)"
        elif nearest := difflib.get_close_matches(f"'{token.lower()}'", expected, n=1, cutoff=0.8):
            hint = f"did you mean {nearest[0]}?"
    return InputError(f"syntax error: unexpected '{token[:40]}'", place, hint)


def decimal_comma_error(text: str, place: Place | None) -> InputError:
    return InputError(f"'{text}' has a decimal comma", place, f"write {text.replace(',', '.')}, with a point")


def _spellings(terminals: Collection[str], grammar: Grammar) -> list[str]:
    """What to call each terminal, with those that are most often forgotten first."""
    spellings = set()
    for name in terminals:
        if name == END:
            spellings.add("the end of the text")
        elif name in grammar.spellings:
            spellings.add(f"'{grammar.spellings[name]}'")
        else:
            words = name.strip("_").lower().replace("_", " ")
            spellings.add(("an " if words[0] in "aeiou" else "a ") + words)
    return sorted(spellings, key=lambda text: (text[1:-1] not in _CLOSERS, text[0] == "'", not text[1].isalpha(), text))


def _one_of(options: list[str]) -> str:
    if len(options) > 12:
        return ", ".join(options[:12]) + ", ..."
    return " or ".join(filter(None, [", ".join(options[:-1]), *options[-1:]]))
