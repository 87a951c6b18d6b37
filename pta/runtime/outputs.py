"""What a command leaves behind: its printed answer, its files and its exit status."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import click

from pta.errors import InputError
from pta.runtime.files import check_writable, write_atomically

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


def refuse_overwriting(outputs: Iterable[Path | None], inputs: Iterable[Path | str | None]) -> None:
    sources = [source for source in inputs if source and os.path.isfile(source)]
    written: set[str] = set()
    for output in filter(None, outputs):
        if output.exists() and any(map(output.samefile, sources)):
            raise InputError(f"{output} is an input, and would be overwritten", hint="name another file to write")
        if os.path.realpath(output) in written:
            raise InputError(f"{output} would be written twice", hint="give each output a file of its own")
        written.add(os.path.realpath(output))


def json_text(document: Mapping[str, Any]) -> str:
    return json.dumps(document, allow_nan=False) + "\n"


def report(document: Mapping[str, Any], words: Callable[[], str], as_json: bool, output: Path | None) -> None:
    """Print the answer, store it, and exit with `STOPPED` if it is not complete."""
    document = {"format": 1, "complete": True, **document}
    try:
        click.echo(json_text(document) if as_json else words() + "\n", nl=False)
    finally:  # a closed pipe must not lose the file, nor a full disk the printed answer
        if output:
            write_atomically(output, json_text(document))
    if not document["complete"]:
        sys.exit(STOPPED)
