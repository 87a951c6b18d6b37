"""The summary of a model that `check` prints."""

import os
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pta.model import Model
from pta.model.expressions import Constant
from pta.model.printing import expression_text, value_text
from pta.readers import read_model
from synthesis.inspection.surprises import Surprise, surprises

_MOST_LISTED = 40


@dataclass(frozen=True)
class Inspection:
    model: Model
    warnings: tuple[Surprise, ...]

    def document(self) -> dict[str, Any]:
        model = self.model
        return {
            "model": model.source,
            "kind": model.kind,
            "parameters": list(model.parameters),
            "constants": {
                name: value_text(each.value) for name, each in model.definitions.items() if isinstance(each, Constant)
            },
            "clocks": list(model.clocks),
            "variables": {variable.name: value_text(variable.initial) for variable in model.variables},
            "actions": list(dict.fromkeys(action for automaton in model.automata for action in automaton.alphabet)),
            "automata": [
                {
                    "name": automaton.name,
                    "locations": len(automaton.locations),
                    "edges": sum(len(location.edges) for location in automaton.locations),
                }
                for automaton in model.automata
            ],
            "initial_constraint": expression_text(model.initial_constraint, model),
            "warnings": [
                {"kind": each.kind, "message": each.message, "place": each.place and str(each.place)}
                for each in self.warnings
            ],
        }

    def __str__(self) -> str:
        facts = self.document()
        automata = facts["automata"]
        size = _size(sum(each["locations"] for each in automata), sum(each["edges"] for each in automata))
        lines = [f"{facts['model']}: {'a timed model' if facts['kind'] == 'timed' else facts['kind']} with {size}"]
        lines += _row("parameters", facts["parameters"])
        lines += _row("constants", (f"{name}={value}" for name, value in facts["constants"].items() if "[" not in name))
        lines += _row("clocks", facts["clocks"])
        lines += _row("variables", (f"{name}={value}" for name, value in facts["variables"].items()))
        lines += _row("actions", facts["actions"])
        lines += _row("automata", (f"{each['name']} ({_size(each['locations'], each['edges'])})" for each in automata))
        lines += ["", *(f"warning: {warning}" for warning in self.warnings)] if self.warnings else ["", "No warning."]
        return "\n".join(lines)


def inspect_model(model: Model | str | os.PathLike[str]) -> Inspection:
    """List a model's parameters and size, and find what may surprise its author. Nothing is explored."""
    if not isinstance(model, Model):
        model = read_model(model)
    return Inspection(model, tuple(surprises(model)))


def _size(locations: int, edges: int) -> str:
    return f"{locations} location{'s' * (locations != 1)}, {edges} edge{'s' * (edges != 1)}"


def _row(title: str, entries: Iterable[str]) -> list[str]:
    items = [entry.replace(" ", "\N{NO-BREAK SPACE}") for entry in entries]  # so that lines break between entries
    shown = ", ".join(items[:_MOST_LISTED]) + (", ..." if len(items) > _MOST_LISTED else "")
    heading = f"  {title} ({len(items)})".ljust(20)
    lines = textwrap.wrap(shown, 120, initial_indent=heading, subsequent_indent=" " * 20, break_long_words=False)
    return [line.replace("\N{NO-BREAK SPACE}", " ") for line in lines or [heading.rstrip()]]
