"""Several answers together: a sweep, or a search for a least bound."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

from pta.errors import InputError
from pta.model.expressions import Value
from pta.runtime.files import write_atomically
from pta.runtime.rounding import estimate_text
from smc.curves import check_curve_path, curves_bytes
from smc.results import Answer, exact_text
from smc.statistics.samples import Decision


@dataclass(frozen=True, repr=False)
class Table:
    """Answers to several properties, or at several values of `names`. They share `alpha`, so all hold at once."""

    answers: tuple[Answer, ...]
    names: tuple[str, ...]
    seed: int
    alpha: float
    complete: bool = True

    def __iter__(self) -> Iterator[Answer]:
        return iter(self.answers)

    def __getitem__(self, index: int) -> Answer:
        return self.answers[index]

    def __len__(self) -> int:
        return len(self.answers)

    def document(self) -> dict[str, Any]:
        results = [answer.document() for answer in self.answers]
        return {
            "complete": self.complete,
            "sweep": self.names,
            "seed": self.seed,
            "alpha": self.alpha,
            "results": results,
        }

    def shortfalls(self) -> list[str]:
        """For a gate: each threshold that is not found to hold. Estimates ask for nothing."""
        if not (tests := [answer for answer in self if isinstance(answer.outcome, Decision)]):
            raise InputError("there is nothing to require", hint="give a property with a threshold, such as P>=0.9")

        def where(answer: Answer) -> str:
            return "".join(f", at {name} = {exact_text(value)}" for name, value in answer.values.items())

        return [f"{each.query} is not shown to hold{where(each)}" for each in tests if not each.verdict]

    def csv(self) -> str:
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(
            [*self.names, "property", "estimate", "low", "high", "verdict", "samples", "undecided", "method"]
        )
        for each in self.answers:
            values = [each.values[name] for name in self.names]
            numbers = [float(value) if isinstance(value, Fraction) else exact_text(value) for value in values]
            verdict = each.brief() if isinstance(each.outcome, Decision) else None
            query = each.query if each.query[:1].isalpha() else f"({each.query})"  # never a spreadsheet formula
            counts = each.samples, each.outcome.tally.undecided
            writer.writerow(
                [*numbers, query, each.estimate, *(each.interval or (None, None)), verdict, *counts, each.method]
            )
        return text.getvalue()

    def save_csv(self, path: str | Path) -> None:
        write_atomically(path, self.csv())

    def plot(self, path: str | Path) -> None:
        """Draw each curve with its confidence band, to a .png, .svg or .pdf file."""
        write_atomically(path, self._picture(check_curve_path(path)))

    def _picture(self, kind: str) -> bytes:
        caption = f"All points hold together with confidence {100 * (1 - self.alpha):.10g}%. Seed {self.seed}."
        return curves_bytes(self.answers, self.names, caption + ("" if self.complete else " Stopped by a limit."), kind)

    def _repr_png_(self) -> bytes | None:
        return self._picture("png") if self.names and self.answers else None

    def __repr__(self) -> str:
        if not self.names:
            lines = ["\n\n".join(map(repr, self.answers))]
        else:
            lines = []
            for query in dict.fromkeys(answer.query for answer in self.answers):
                lines += [query, *self._rows([answer for answer in self.answers if answer.query == query]), ""]
            lines.append(f"all hold together with confidence {100 * (1 - self.alpha):.10g}%; seed {self.seed}")
        return "\n".join(
            lines if self.complete else [*lines, "stopped by a limit: answers are missing or less precise"]
        )

    def _rows(self, answers: list[Answer]) -> list[str]:
        rows = [[*self.names, "answer", "runs", ""]]
        for answer in answers:
            tally, region = answer.outcome.tally, getattr(answer.outcome, "indifference", None)
            counts = (("timelocks", tally.timelocks), ("Zeno", tally.zeno), ("undecided", tally.undecided))
            remarks = [f"{count} {name}" for name, count in counts if count]
            remarks += [f"indifferent in ({region[0]:.6g}, {region[1]:.6g})"] if region else []
            remarks += [f"the value is {estimate_text(None, answer.bounds)}"] if answer.bounds else []
            values = [exact_text(answer.values[name]) for name in self.names]
            rows.append([*values, answer.brief(), str(answer.samples), ", ".join(remarks)])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


@dataclass(frozen=True, repr=False)
class LeastBound:
    """The least value of `name` at which a threshold was found to hold; None if it was not found to hold at all."""

    name: str
    value: Value | None
    tests: Table

    def document(self) -> dict[str, Any]:
        least = None if self.value is None else exact_text(self.value)
        return self.tests.document() | {"least": least, "samples": sum(answer.samples for answer in self.tests)}

    def __repr__(self) -> str:
        if self.value is None:
            return f"{self.tests}\nno value of {self.name} was found at which the property holds"
        least = f"the least {self.name} at which it holds" if self.tests.complete else "the least found so far"
        return f"{self.tests}\n{least} is {exact_text(self.value)}, if it holds at every larger value too"
