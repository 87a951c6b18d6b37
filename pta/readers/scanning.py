"""The tokens of IMITATOR's languages.

Lark's lexers do not fit them: comments nest, and a word that one version of IMITATOR reserves is a plain name in
another. Here a word is a keyword only where the parser can take it as one.
"""

import re
from collections.abc import Callable

from pta.errors import InputError
from pta.readers.lalr import Grammar, Tokens
from pta.readers.parsing import Source, character_error
from pta.readers.qualified import QUALIFIED
from pta.readers.trees import Token

_TOKEN = re.compile(
    r"""\s*(?:
      (?P<word>\#?[A-Za-z_][A-Za-z0-9_]*)
    | (?P<NUMBER>(?:[0-9]*\.[0-9]+|[0-9]+)(?:[eE][-+]?[0-9]+)?)
    | (?P<comment>\(\*|/\*)
    | (?P<dashes>--)
    | (?P<STRING>"[^"\n]*")
    | (?P<sign><[-=>]|[>:!=]=|=>|&&|\|\||\.\.|[-+*/()\[\]{}<>=&|,;:'])
    | (?P<stray>\S)
    | $)""",
    re.VERBOSE,
)
_QUALIFIED = re.compile(QUALIFIED)
_DOTTED = re.compile(rf"{QUALIFIED}\.[A-Za-z_][A-Za-z0-9_]*")  # for a grammar that reads a last index by itself
_SYNONYMS = {"&&": "&", "||": "|", "!=": "<>", "==": "="}
_COMMENT_MARKS = {"(*": re.compile(r"\(\*|\*\)"), "/*": re.compile(r"/\*|\*/")}
_MODES = frozenset({"#synth", "#witness", "#exhibit", "#exemplify", "#exemplification"})
_ONLY_IN_VERSION_3 = frozenset({"ACTIONS", "ARROW", "CONTINUOUS", "MODE"})

# Where both a keyword and a name would do, what follows decides. These words are keywords in every version.
_ALWAYS_KEYWORDS = frozenset({"True", "False", "accepting", "constant", "do", "end", "goto", "loc", "not", "when"})
_AFTER_KEYWORD = {
    "choose": r"\s*\{",
    "delay": r"\s*\{",
    "flow": r"\s*\{",
    "reward": r"\s*\{(?!\s*\})",
    "in": r"\s*\[",
    "inside": r"\s*\[",
    "return": r"(?!\s*(?:[:=']|<-))",
    "init": r"\s*:?=",
    "priority": r"\s+\w+\s*[<\[]",
    "property": r"\s*:=",
    "projectresult": r"\s*\(",
    "minimize": r"\s*\(",
    "maximize": r"\s*\(",
    "forall": r"\s+\w+\s+in\b",
    "exists": r"\s+\w+\s+in\b",
    **dict.fromkeys(("U_", "W_", "R_"), r"\s*[\[(]"),
}
_AFTER_NAME = re.compile(r"\s*(?:[:=,'\[]|<-)")


def scan(source: Source, grammar: Grammar, can_take: Callable[[str], bool]) -> Tokens:
    terminals = dict(grammar.terminals)
    terminals |= {spelling: terminals[sign] for spelling, sign in _SYNONYMS.items() if sign in terminals}
    text, qualified = source.text, _DOTTED if "[" in terminals else _QUALIFIED
    position, previous, version_3 = 0, "", False
    while (match := _TOKEN.match(text, position)) and (kind := match.lastgroup):
        start, position = match.span(kind)
        value = text[start:position]
        if value[0] == "#":
            if value not in _MODES and "#include" not in terminals:  # a comment, in points and boxes
                position = _end_of_line(text, start)
                continue
            kind = terminals.get(value, "MODE")
        elif kind == "word":
            if text[position : position + 1] in ".([" and (longer := qualified.match(text, start)):
                value, position = longer[0], longer.end()
            kind = terminals.get(value, "NAME")
            if kind != "NAME" and can_take("NAME"):
                kind = kind if _is_keyword(value, text, position) and can_take(kind) else "NAME"
        elif kind == "sign":
            if value == "<-" and not can_take("ARROW"):  # as in `x<-1`
                value, position = "<", position - 1
            kind = terminals.get(value, "UNKNOWN")
            if kind == previous == "AND":
                continue
        elif kind == "comment":
            source.comment_marks.add(value)
            position = _end_of_comment(source, start)
            continue
        elif kind == "dashes":
            # A comment in version 2, two minus signs in version 3.
            between_digits = text[start - 1 : start].isdigit() and text[position : position + 1].isdigit()
            if (version_3 or between_digits) and can_take("MINUS") and not _starts_line(text, start):
                kind, value, position = "MINUS", "-", position - 1
            else:
                source.comment_marks.add(value)
                position = _end_of_line(text, start)
                continue
        elif value == "!" and can_take("SENDS"):
            kind = "SENDS"
        elif kind == "stray":
            raise character_error(value, source.at_offset(start))
        version_3 = version_3 or kind in _ONLY_IN_VERSION_3
        previous = kind
        token = Token(value)
        token.type = kind
        token.start = start
        position = (yield token) or position


def _is_keyword(word: str, text: str, after: int) -> bool:
    if word in _ALWAYS_KEYWORDS:
        return True
    if word in _AFTER_KEYWORD:
        return re.compile(_AFTER_KEYWORD[word]).match(text, after) is not None
    return _AFTER_NAME.match(text, after) is None


def _starts_line(text: str, start: int) -> bool:
    return not text[text.rfind("\n", 0, start) + 1 : start].strip()


def _end_of_line(text: str, start: int) -> int:
    return end if (end := text.find("\n", start)) >= 0 else len(text)


def _end_of_comment(source: Source, start: int) -> int:
    opening = source.text[start : start + 2]
    depth = 0
    for mark in _COMMENT_MARKS[opening].finditer(source.text, start):
        depth += 1 if mark.group() == opening else -1
        if depth == 0:
            return mark.end()
    closing = "*)" if opening == "(*" else "*/"
    hint = f"comments nest, so each {opening} needs its own {closing}"
    raise InputError("this comment is never closed", source.at_offset(start), hint)
