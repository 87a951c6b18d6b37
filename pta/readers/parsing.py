"""What all readers share: from text to a syntax tree, places, syntax errors and exact numbers."""

import re
import warnings
from collections.abc import Callable, Collection, Iterator
from fractions import Fraction
from typing import Any

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken
from lark.parsers.lalr_analysis import Shift

from pta.errors import InputError, InputWarning, Place
from pta.linear import Number
from pta.readers import grammars

MAX_NESTING = 200
MAX_DIGITS = 1000
_SHALLOW = 40  # states on the parser's stack, up to which it serves as a key

Node = Tree[Token] | Token

_CLOSERS = (";", ")", "]", "}", ":", ",")
_LOOKALIKES = {
    "≤": "<=", "≥": ">=", "≠": "!=", "−": "-", "–": "-", "—": "-", "×": "*", "∧": "&", "∨": "|", "¬": "!",
    "→": "->", "…": "..", "“": '"', "”": '"', "’": "'", "′": "'",
}  # fmt: skip
_DECIMAL_COMMA = re.compile(r"(?<![\w.])\d+,\d+")


class Source:
    """A text and its name. With `origin`, the text was cut from a line of another file, starting at that place."""

    def __init__(self, name: str, text: str, origin: Place | None = None) -> None:
        self.name, self.origin = name, origin
        self.text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self.lines = self.text.split("\n")
        self.comment_marks: set[str] = set()  # those that a scanner has met, which can tell a language's version

    def at(self, line: int, column: int) -> Place:
        if self.origin is None:
            return Place(self.name, line, column, self.lines[line - 1])
        if line == 1 and self.origin.text:
            return self.origin._replace(column=self.origin.column + column - 1)
        return Place(self.origin.source, self.origin.line + line - 1, column, self.lines[line - 1])

    def at_offset(self, offset: int) -> Place:
        return self.at(self.text.count("\n", 0, offset) + 1, offset - self.text.rfind("\n", 0, offset))

    def place(self, node: Node) -> Place:
        """Where a token starts, or the first token that a tree has kept."""
        token = node if isinstance(node, Token) else _first_token(node)
        return self.at(1, 1) if token is None else self.at(token.line or 1, token.column or 1)

    def error(self, message: str, node: Node, hint: str | None = None) -> InputError:
        return InputError(message, self.place(node), hint)

    def number(self, token: Token) -> Number:
        return int(token) if len(token) < 19 and token.isdigit() else exact_number(token, self.place(token))


# Yields the tokens of a source. Its last argument tells whether the parser could take a terminal next.
Scanner = Callable[[Source, Lark, Callable[[str], bool]], Iterator[Token]]


def parts(node: Node) -> list[Any]:
    """The children of a node, whose shape the grammar guarantees."""
    return node.children if isinstance(node, Tree) else []


def warn(message: str, place: Place | None) -> None:
    warnings.warn(f"{place}: {message}" if place else message, InputWarning, stacklevel=2)


def _first_token(tree: Tree[Token]) -> Token | None:
    pending: list[object] = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, Token):
            return node
        if isinstance(node, Tree):
            pending += reversed(node.children)
    return None


def exact_number(text: str, place: Place | None = None) -> Number:
    """The value of a numeral: an `int` for `12`, a `Fraction` for `0.5`, `.5`, `2.0` and `5e-1`."""
    digits, _, exponent = text.lower().partition("e")
    if len(text) > MAX_DIGITS or len(digits) + abs(int(exponent or 0)) > MAX_DIGITS:
        raise InputError(f"this number has more than {MAX_DIGITS} digits", place, "choose another unit")
    return int(text) if text.isdigit() else Fraction(text)


def parse(grammar: str, source: Source, start: str = "start", scanner: Scanner | None = None) -> Tree[Token]:
    """Parse with `grammars/<grammar>.lark`, and with lark's lexer unless a `scanner` is given.

    The tree is at most `MAX_NESTING` deep, so it can be walked by recursion. Grammars therefore write chains as
    repetitions, `term (PLUS term)*`. In messages, a terminal such as `NAME` is shown as "a name".
    """
    parser = grammars.parser(grammar)
    try:
        if scanner is None:
            tree = parser.parse(source.text, start=start)
        else:
            tree = _parse_scanned(parser, source, start, scanner)
    except UnexpectedCharacters as error:
        raise character_error(error.char, source.at(error.line, error.column)) from None
    except UnexpectedToken as error:
        raise _token_error(error, parser, source) from None
    level = [tree] if isinstance(tree, Tree) else []
    for _ in range(MAX_NESTING):
        level = [child for node in level for child in node.children if type(child) is Tree]
        if not level:
            return tree
    raise source.error(f"this is nested more than {MAX_NESTING} levels deep", level[0], "give names to its parts")


def _parse_scanned(parser: Lark, source: Source, start: str, scanner: Scanner) -> Any:
    progress: Any = parser.parse_interactive(start=start)
    state = progress.parser_state
    table, stack = state.parse_conf.states, state.state_stack

    answers: dict[tuple[Any, ...], bool] = {}

    def can_take(terminal: str) -> bool:
        if terminal not in table[stack[-1]]:
            return False
        if len(stack) > _SHALLOW:
            return reaches_shift(terminal)
        if (answer := answers.get(key := (terminal, *stack))) is None:
            answer = answers[key] = reaches_shift(terminal)
        return answer

    def reaches_shift(terminal: str) -> bool:
        """LALR merges lookaheads, so the table alone says yes too often: follow its reductions."""
        depth, top = len(stack) - 1, stack[-1]
        pushed: list[int] = []
        while entry := table[top].get(terminal):
            action, rule = entry
            if action is Shift:
                return True
            kept = len(pushed) - len(rule.expansion)
            depth += min(kept, 0)
            del pushed[max(kept, 0) :]
            top = table[pushed[-1] if pushed else stack[depth]][rule.origin.name][1]
            pushed.append(top)
        return False

    try:
        _feed(state, scanner(source, parser, can_take))
        return progress.feed_eof()
    except UnexpectedToken as error:
        error.interactive_parser = progress  # so that it can tell exactly what was acceptable
        raise


def _passes_on(rule: Any) -> bool:
    """Whether reducing by a rule leaves its only child as it is."""
    if len(rule.expansion) != 1 or not rule.options.expand1 or rule.alias or rule.options.empty_indices:
        return False
    (symbol,) = rule.expansion
    return not (symbol.filter_out if symbol.is_term else symbol.name.startswith("_"))


def _feed(state: Any, tokens: Iterator[Token]) -> None:
    """Lark's own loop, three times as fast: an atom climbs through all the levels of precedence in one step."""
    table, callbacks = state.parse_conf.states, state.parse_conf.callbacks
    stack, values = state.state_stack, state.value_stack
    # By the two top states and the next terminal: the new top state, then the state to shift to or the reduction.
    plans: dict[tuple[int, int, str], tuple[int, int | None, int, Any, str]] = {}

    def plan(below: int, top: int, token: Token) -> tuple[int, int | None, int, Any, str]:
        while (entry := table[top].get(token.type)) and entry[0] is not Shift and _passes_on(entry[1]):
            top = table[below][entry[1].origin.name][1]
        if entry is None:
            stack[-1] = top
            state.feed_token(token)  # which raises the syntax error
        action, rule = entry
        return (
            (top, rule, 0, None, "")
            if action is Shift
            else (top, None, len(rule.expansion), callbacks[rule], str(rule.origin.name))
        )

    below = stack[-1]
    for token in tokens:
        terminal = token.type
        while True:
            key = (below, stack[-1], terminal)
            found = plans.get(key)
            if found is None:
                found = plans[key] = plan(below, stack[-1], token)
            stack[-1], shifted, size, build, origin = found
            if shifted is not None:
                break
            children = []
            if size:
                children = values[-size:]
                del stack[-size:], values[-size:]
            below = stack[-1]
            values.append(build(children))
            stack.append(table[below][origin][1])
        below = stack[-1]
        stack.append(shifted)
        values.append(token)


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


def _token_error(error: UnexpectedToken, parser: Lark, source: Source) -> InputError:
    token = error.token
    expected = _spellings(error.accepts or error.expected, parser)
    hint = "expected " + _one_of(expected)
    if token.type == "$END":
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


def _spellings(terminals: Collection[str], parser: Lark) -> list[str]:
    """What to call each terminal, with those that are most often forgotten first."""
    patterns = {terminal.name: terminal.pattern for terminal in parser.terminals}
    spellings = set()
    for name in terminals:
        if name == "$END":
            spellings.add("the end of the text")
        elif name in patterns and patterns[name].type == "str":
            spellings.add(f"'{patterns[name].value}'")
        else:
            words = name.strip("_").lower().replace("_", " ")
            spellings.add(("an " if words[0] in "aeiou" else "a ") + words)
    return sorted(spellings, key=lambda text: (text[1:-1] not in _CLOSERS, text[0] == "'", not text[1].isalpha(), text))


def _one_of(options: list[str]) -> str:
    if len(options) > 12:
        return ", ".join(options[:12]) + ", ..."
    return " or ".join(filter(None, [", ".join(options[:-1]), *options[-1:]]))
