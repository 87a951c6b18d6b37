"""Printing the answers to one property or to several."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import click

from pta.errors import InputError
from pta.runtime import console, outputs
from pta.runtime.files import write_atomically


class Printable(Protocol):
    def document(self) -> dict[str, Any]: ...

    def words(self) -> str: ...


def warn_of(refusals: Sequence[InputError], answered: int) -> None:
    """A property that is refused is an error only if all are."""
    if not answered:
        raise refusals[0]
    for error in refusals:
        click.echo(f"warning: a property is left out: {error}", err=True)


def report_each(answers: Sequence[Printable], as_json: bool, output: Path | None) -> None:
    """Several answers go under `results`."""
    documents = [answer.document() for answer in answers]
    errors = [error for answer in answers if (error := getattr(answer, "error", None))]
    warn_of(errors, len(answers) - len(errors))
    document = documents[0]
    if documents[1:]:
        stopped = next(filter(None, (each.get("stopped") for each in documents)), None)
        shared: dict[str, Any] = {
            key: each[key] for each in documents for key in ("model", "constants", "point") if key in each
        }
        document = {"complete": stopped is None, "stopped": stopped, **shared, "results": documents}
    outputs.report(document, lambda: "\n\n".join(answer.words() for answer in answers), as_json, output)


def draw_answer(answer: Printable, plot: Path | None, axes: tuple[str, ...] | None, at: Any) -> None:
    """Of a region or a function. A property that is refused has no picture."""
    if plot and (figure := getattr(answer, "figure", None)):
        from pta.runtime.pictures import picture_bytes

        with console.time_limited():
            write_atomically(plot, picture_bytes(figure(axes, at), plot.suffix[1:].lower()))
