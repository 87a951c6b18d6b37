"""The grammars, and the tables that lark builds from them.

Building LALR tables takes longer than most jobs, so the package's build stores them beside each grammar, as plain data
that `pta.readers.lalr` runs without lark. Their file is named after a checksum of the grammar and of this module, so
stale tables are never found. This module imports nothing from the package, because the build runs it on its own.
"""

import contextlib
import os
import pickle
import re
import zlib
from typing import Any, TypedDict

FOLDER = os.path.dirname(__file__)
END = "$END"  # lark's name for the terminal that follows the text


class Tables(TypedDict):
    starts: dict[str, int]  # the first state for each entry point
    states: list[dict[str, int]]  # by symbol: the state to go to, or the complement (~) of the rule to reduce by
    # Each rule has its symbol; its length; the label of its tree, or None if its children are spliced into the parent;
    # the children to keep, or None for all; whether an only child stands for the tree; and whether it is `repeated`.
    # A child to keep is its index, or None for an absent option, and whether it is spliced in.
    rules: list[tuple[Any, ...]]
    repeated: list[str]  # the symbols for `pta.readers.repeats`, which a grammar lists after "// Often repeated:"
    spellings: dict[str, str]  # of the terminals that are plain strings
    pattern: str  # matches a token, in a group that is named after its terminal
    keywords: dict[str, dict[str, str]]  # for a terminal such as NAME, the spellings that are terminals of their own
    ignored: set[str]


def _contents(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def grammar_text(name: str) -> str:
    return _contents(os.path.join(FOLDER, f"{name}.lark")).decode()


def tables_path(name: str) -> str:
    return os.path.join(FOLDER, f"{name}-{zlib.crc32(grammar_text(name).encode() + _contents(__file__)):08x}.tables")


def tables(name: str) -> Tables:
    """The tables for `name.lark`."""
    path = tables_path(name)
    with contextlib.suppress(FileNotFoundError):
        stored: Tables = pickle.loads(_contents(path))
        return stored
    built = _build(grammar_text(name))
    with contextlib.suppress(OSError):  # in a read-only installation, the next start builds them again
        for other in os.listdir(FOLDER):
            if other.startswith(f"{name}-") and other != os.path.basename(path):
                os.remove(os.path.join(FOLDER, other))
        draft = os.path.join(FOLDER, f"{os.getpid()}.tables")
        with open(draft, "wb") as file:
            pickle.dump(built, file, protocol=5)
        os.replace(draft, path)
    return built


def build_all_tables() -> list[str]:
    names = sorted(file.removesuffix(".lark") for file in os.listdir(FOLDER) if file.endswith(".lark"))
    for name in names:
        tables(name)
    return [tables_path(name) for name in names]


def lark_parser(grammar: str) -> Any:
    """Its entry points are the rules that have `start` as their first word."""
    import lark

    return lark.Lark(grammar, parser="lalr", lexer="basic", start=re.findall(r"(?m)^[?!]?(start\w*)\s*:", grammar))


def _build(grammar: str) -> Tables:
    from sys import intern  # a name that is one object is stored once

    from lark.parsers.lalr_analysis import Shift

    parser = lark_parser(grammar)
    table = parser.parser.parser._parse_table
    numbers = {rule: number for number, rule in enumerate(parser.rules)}
    states = [
        {intern(str(symbol)): to if action is Shift else ~numbers[to] for symbol, (action, to) in row.items()}
        for _, row in sorted(table.states.items())
    ]
    for state in table.end_states.values():
        states[state][END] = state
    repeated = " ".join(re.findall(r"// Often repeated:(.*)", grammar)).split()

    # Of the terminals that match, lark takes the first in this order.
    ranked = sorted(parser.terminals, key=lambda t: (-t.priority, -t.pattern.max_width, -len(t.pattern.value), t.name))
    strings = [each for each in ranked if each.pattern.type == "str"]
    keywords: dict[str, dict[str, str]] = {}
    for wide in (each for each in ranked if each.pattern.type == "re"):
        for word in strings:
            if word.priority == wide.priority and re.fullmatch(wide.pattern.to_regexp(), word.pattern.value):
                keywords.setdefault(str(wide.name), {})[word.pattern.value] = str(word.name)
    covered = {name for words in keywords.values() for name in words.values()}
    return Tables(
        starts={str(name): state for name, state in table.start_states.items()},
        states=states,
        rules=[_rule(rule, repeated) for rule in parser.rules],
        repeated=repeated,
        spellings={str(each.name): each.pattern.value for each in strings},
        pattern="|".join(f"(?P<{t.name}>{t.pattern.to_regexp()})" for t in ranked if t.name not in covered),
        keywords=keywords,
        ignored=set(map(str, parser.ignore_tokens)),
    )


def _rule(rule: Any, repeated: list[str]) -> tuple[Any, ...]:
    options, symbol = rule.options, str(rule.origin.name)
    kept: list[tuple[int | None, bool]] = []
    children = enumerate(rule.expansion)
    for is_absent in options.empty_indices or [False] * len(rule.expansion):
        if is_absent:
            kept.append((None, False))
            continue
        index, child = next(children)
        if options.keep_all_tokens or not (child.is_term and child.filter_out):
            kept.append((index, not child.is_term and child.name.startswith("_")))
    keeps_all = kept == [(index, False) for index in range(len(rule.expansion))]
    label = None if symbol.startswith("_") else str(rule.alias or symbol)
    collapses = bool(options.expand1 and not rule.alias)
    return symbol, len(rule.expansion), label, None if keeps_all else tuple(kept), collapses, symbol in repeated
