"""The text of a Maude model: with the files that it loads, with its constants set, and known to be free of errors."""

import functools
import importlib.util
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from pta.errors import InputError, Place, unknown_name
from pta.model.expressions import Value
from pta.runtime.files import read_text

_LOAD = re.compile(r"\s*(?:s?load|in)\s+(\S+)\s*$")
_END = re.compile(r"\s*(?:eof|q|quit)\s*$")
_CONSTANT = re.compile(r"(\beq\s+(\w+)\s*=\s*)(-?\d[\d./e+-]*|true|false)(?=\s+\.(?:\s|$))")
_COMMENT = re.compile(r"(?:^|(?<=\s))(?:\*\*\*|---)")
_WARNING = re.compile(r"Warning: (?:<standard input>, line (\d+)[^:]*: )?(.*)")
_TRIAL = "import maude, sys; maude.init(advise=False); maude.input(sys.stdin.buffer.read().decode())"
_TRIAL_SECONDS = 30
_NO_COMMANDS = "a model holds modules only: remove commands such as rewrite and search, or put them after a line 'eof'"


def theory_text(path: str, constants: Mapping[str, Value]) -> str:
    if importlib.util.find_spec("maude") is None:
        raise InputError(f"{path} needs the package maude", hint="in the checkout, run: pip install '.[maude]'")
    lines = _with_constants(list(_lines(Path(path), set(), None)), constants)
    text = "".join(f"{line.text}\n" for line in lines)
    _refuse_faults(text, lines, path)
    return text


def _lines(path: Path, loaded: set[Path], named_at: Place | None) -> Iterator[Place]:
    """A file that lies beside the one that loads it is put in its place, once. Maude finds its own library itself."""
    loaded.add(path.resolve())
    for number, text in enumerate(read_text(path, named_at).split("\n"), 1):
        line = Place(str(path), number, 1, text)
        code = _COMMENT.split(text)[0]
        if _END.match(code):
            return
        names = (load[1], f"{load[1]}.maude") if (load := _LOAD.match(code)) else ()
        if (other := next((path.parent / name for name in names if (path.parent / name).is_file()), None)) is None:
            yield line
        elif other.resolve() not in loaded:
            yield from _lines(other, loaded, line)


def _with_constants(lines: list[Place], constants: Mapping[str, Value]) -> list[Place]:
    """A constant is an operator with an equation such as `eq loss = 0.1 .`, on one line."""
    known: dict[str, None] = {}

    def replaced(equation: re.Match[str]) -> str:
        start, name, old = equation.groups()
        known[name] = None
        return start + (_literal(name, constants[name], old) if name in constants else old)

    def with_values(text: str) -> str:
        code = _COMMENT.split(text)[0]
        return _CONSTANT.sub(replaced, code) + text[len(code) :]

    changed = [line._replace(text=with_values(line.text)) for line in lines]
    if unknown := [name for name in constants if name not in known]:
        raise unknown_name("constant", unknown[0], known)
    return changed


def _literal(name: str, value: Value, old: str) -> str:
    """Maude converts no number by itself, so the new value is written in the sort of the old one."""
    if isinstance(value, bool) != (old in ("true", "false")):
        raise InputError(f"the constant '{name}' is {old} in the model, and cannot be {str(value).lower()}")
    return f"{float(value):.17e}" if re.fullmatch(r"-?\d+(\.\d*(e.*)?|e.*)", old) else str(value).lower()


def _refuse_faults(text: str, lines: list[Place], path: str) -> None:
    """Maude only warns of a statement that it cannot read, and goes on without it. That would change the answers."""
    try:
        printed, warnings = _trial(text)
    except subprocess.TimeoutExpired:
        raise InputError(f"Maude has not read {path} after {_TRIAL_SECONDS} seconds", hint=_NO_COMMANDS) from None
    if warning := _WARNING.search(warnings):
        place = lines[min(int(warning[1]), len(lines)) - 1] if warning[1] else None
        raise InputError(f"Maude cannot read {'this' if place else path}: {warning[2].rstrip(':.')}", place)
    if warnings.strip():
        raise InputError(f"Maude cannot read {path}: {warnings.strip().splitlines()[-1]}")
    if printed.strip():
        raise InputError(f"{path} runs a command when it is loaded", hint=_NO_COMMANDS)


@functools.lru_cache(maxsize=8)
def _trial(text: str) -> tuple[str, str]:
    """What Maude prints, and what it warns of. Bad input confuses its one parser for good, so it is tried elsewhere."""
    words = [sys.executable, "-P", "-c", _TRIAL]
    done = subprocess.run(words, input=text.encode(), capture_output=True, timeout=_TRIAL_SECONDS)
    warnings = re.sub(r"\x1b\[\d*m", "", done.stderr.decode(errors="replace"))
    return done.stdout.decode(errors="replace"), warnings or "it crashed" * bool(done.returncode)
