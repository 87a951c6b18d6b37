"""What a command leaves behind: its printed answer, its files and its exit status."""

import json
import math
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import click

from pta.errors import InputError, InputWarning
from pta.runtime.files import FilePath, check_writable, reserved, was_read, write_atomically, writing

UNMET = 1
BAD_INPUT = 2
STOPPED = 3


class OutputPath(click.Path):
    """A file to write, checked before the work starts."""

    def __init__(self) -> None:
        super().__init__(path_type=Path, readable=False)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            check_writable(value)
        except InputError as error:
            self.fail(str(error), param, ctx)
        return super().convert(value, param, ctx)


output_option = click.option("-o", "--output", type=OutputPath(), help="Write the JSON document to this file.")


def refuse_overwriting(outputs: Iterable[FilePath | None], inputs: Iterable[FilePath | None] = ()) -> None:
    """Reserve the outputs until the command ends. Call it before anything is read."""
    click.get_current_context().with_resource(reserved(outputs, inputs))


def json_text(document: Mapping[str, Any]) -> str:
    return json.dumps(document, allow_nan=False) + "\n"


class ResultFile:
    """Where a job stores its document. Use it in a `with` block.

    A partial document never destroys an earlier result: that is kept beside it, until a finished one is stored.
    """

    def __init__(self, path: FilePath) -> None:
        self.path, self._earlier = path, Path(f"{os.fspath(path)}.earlier")
        self.is_ours = False  # whether the file holds an earlier stage of this same job
        self._has_kept = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._has_kept:
            message = f"{self.path} is unfinished, so the result that it held is kept in {self._earlier}"
            warnings.warn(message, InputWarning, stacklevel=1)

    def store(self, document: Mapping[str, Any]) -> None:
        if not document["complete"] and not self.is_ours and _worth(self.path) >= max(_worth(self._earlier), 1):
            with writing(self._earlier):
                write_atomically(self._earlier, Path(self.path).read_bytes(), like=self.path)
            self._has_kept = True
        write_atomically(self.path, json_text(document))
        self.is_ours = True
        if document["complete"] and _worth(self._earlier) and not was_read(self._earlier):
            with suppress(InputError, OSError):  # the user may have made it read-only, to keep it
                check_writable(self._earlier)
                self._earlier.unlink()
            self._has_kept = False


def _worth(path: FilePath) -> float:
    """Ranks files: a finished result above all, a partial one by its size, and anything else at 0."""
    with suppress(OSError, ValueError, RecursionError, TypeError, KeyError):
        if os.path.isfile(path):
            data = Path(path).read_bytes()
            return math.inf if json.loads(data)["complete"] else len(data)
    return 0


def report(document: Mapping[str, Any], words: Callable[[], str], as_json: bool, output: Path | None) -> None:
    """Store the answer, print it, and exit with `STOPPED` if it is not complete."""
    document = {"format": 1, "complete": True, **document}
    try:
        if output:
            with ResultFile(output) as file:
                file.store(document)
    finally:  # a full disk must not lose the printed answer
        print_text(json_text(document) if as_json else words() + "\n")
    if not document["complete"]:
        sys.exit(STOPPED)


def require(shortfalls: Iterable[str]) -> None:
    """For `--require`, once the answer is out: say what falls short, if anything does, and exit with `UNMET`."""
    if lines := [f"requirement not met: {shortfall}" for shortfall in shortfalls]:
        click.echo("\n".join(lines), err=True)
        sys.exit(UNMET)


def print_text(text: str) -> None:
    try:
        click.echo(text, nl=False)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would fail again as it exits
        if not isinstance(error, BrokenPipeError):  # a reader such as `head` has all that it wants
            raise InputError(f"cannot write the standard output: {error.strerror}") from None
