"""Errors that a user can mend, with the place in their text that caused them."""

from collections.abc import Iterable
from typing import NamedTuple

_SHOWN_COLUMNS = 160


class Place(NamedTuple):
    """A position in a file or in an option's text. Lines and columns count from 1."""

    source: str
    line: int
    column: int
    text: str = ""  # the whole line, for the caret
    part: str = ""  # of a model that is drawn, in which a line tells little: "template Train, edge Appr -> Stop"

    def __str__(self) -> str:
        return f"{self.source}:{self.line}:{self.column}"


class InputError(Exception):
    """Bad input. Commands print it and exit with status 2."""

    def __init__(self, message: str, place: Place | None = None, hint: str | None = None) -> None:
        super().__init__(message, place, hint)
        self.message, self.place, self.hint = message, place, hint

    def __str__(self) -> str:
        part = f"in {self.place.part}: " if self.place and self.place.part else ""
        lines = [f"{self.place}: {part}{self.message}" if self.place else self.message]
        if self.place and self.place.text:
            start = max(0, self.place.column - _SHOWN_COLUMNS // 2) if len(self.place.text) > _SHOWN_COLUMNS else 0
            shown = self.place.text[start : start + _SHOWN_COLUMNS].replace("\t", " ")
            lines += [f"    {shown}", "    " + " " * (self.place.column - 1 - start) + "^"]
        if self.hint:
            lines.append(f"hint: {self.hint}")
        return "\n".join(lines)


class UnknownName(InputError):
    name = ""


def unknown_name(kind: str, name: str, known: Iterable[str], place: Place | None = None) -> InputError:
    """The error for a name that does not exist, suggesting the nearest one that does."""
    import difflib

    names = list(known)
    if nearest := difflib.get_close_matches(name, names, n=1, cutoff=0.5):
        hint = f"did you mean '{nearest[0]}'?"
    else:
        hint = "known: " + ", ".join(names[:12]) + (", ..." if len(names) > 12 else "") if names else "there is none"
    error = UnknownName(f"unknown {kind} '{name}'", place, hint)
    error.name = str(name)
    return error


class InputWarning(UserWarning):
    """Input that is accepted but may surprise. Raised with `warnings.warn`; commands print it on standard error."""
