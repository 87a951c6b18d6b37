"""The grammars, and their parsers.

Building LALR tables takes longer than most jobs, so the package's build stores them beside each grammar. Their file
is named after a hash of all that they depend on, so stale tables are never found. (Lark's own cache hashes the
file's path too, which changes on installation. Its `load` takes several times as long as unpickling the parser.)
This module imports nothing from the package, because the build runs it on its own.
"""

import contextlib
import functools
import hashlib
import io
import os
import pickle
import re
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import lark
from lark.parsers.lalr_analysis import Action

FOLDER = Path(__file__).parent


class _ParserWriter(pickle.Pickler):
    """A parser refers to a module, and compares its two kinds of action by identity. Those are stored by name."""

    def reducer_override(self, part: Any) -> Any:
        if isinstance(part, ModuleType):
            return import_module, (part.__name__,)
        return part.name if isinstance(part, Action) else NotImplemented


def tables_path(name: str) -> Path:
    ingredients = (FOLDER / f"{name}.lark").read_bytes() + Path(__file__).read_bytes() + lark.__version__.encode()
    return FOLDER / f"{name}-{hashlib.sha256(ingredients).hexdigest()[:16]}.tables"


@functools.cache
def parser(name: str) -> lark.Lark:
    """The parser for `name.lark`, whose entry points are the rules that have `start` as their first word."""
    tables = tables_path(name)
    with contextlib.suppress(FileNotFoundError), tables.open("rb") as file:
        stored: lark.Lark = pickle.load(file)
        return stored
    grammar = (FOLDER / f"{name}.lark").read_text(encoding="utf-8")
    starts = re.findall(r"^[?!]?(start\w*)\s*:", grammar, re.MULTILINE)
    # The contextual lexer would compile a regular expression for each parser state, at every start.
    saved = io.BytesIO()
    lark.Lark(grammar, parser="lalr", lexer="basic", start=starts).save(saved)
    built = lark.Lark.load(io.BytesIO(saved.getvalue()))  # without all that only the building needed
    with contextlib.suppress(OSError):  # in a read-only installation, the next start builds them again
        for stale in FOLDER.glob(f"{name}-*.tables"):
            stale.unlink()
        draft = FOLDER / f"{os.getpid()}.tables"
        with draft.open("wb") as file:
            _ParserWriter(file).dump(built)
        draft.replace(tables)
    return built


def build_all_tables() -> list[Path]:
    names = sorted(grammar.stem for grammar in FOLDER.glob("*.lark"))
    for name in names:
        parser(name)
    return [tables_path(name) for name in names]
