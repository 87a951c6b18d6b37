"""The summary of a model that `check` prints."""

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pta.model import Model
from pta.model.expressions import Constant
from pta.model.printing import expression_text, value_text
from pta.model.senders import Senders
from pta.model.steps import step_table
from pta.readers.inputs import GivenConstants, ModelOrPath, as_model
from synthesis.inspection.surprises import Surprise, surprises

_MOST_LISTED = 40
_OPEN_ADVICE = (
    "Proofs need no sender. A probability is refused where it would depend on an open one: mark it with\n"
    "--sender ACTION=AUTOMATON, or with 'actions: ACTION!;' in that automaton."
)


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
            "senders": _senders(model),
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
        if senders := facts["senders"]:
            lines += _row("timed by", (f"{action}: {_sender_words(**each)}" for action, each in senders.items()))
        lines += _row("automata", (f"{each['name']} ({_size(each['locations'], each['edges'])})" for each in automata))
        if any(each["basis"] == "open" for each in senders.values()):
            lines += ["", _OPEN_ADVICE]
        lines += ["", *(f"warning: {warning}" for warning in self.warnings)] if self.warnings else ["", "No warning."]
        return "\n".join(lines)


def inspect_model(model: ModelOrPath, constants: GivenConstants = None) -> Inspection:
    """List a model's parameters and size, and find what may surprise its author. Nothing is explored."""
    model = as_model(model, constants)
    return Inspection(model, tuple(surprises(model)))


def _senders(model: Model) -> dict[str, dict[str, Any]]:
    """For each shared action, the automata that may time it, and on what basis."""
    if model.kind != "timed":
        return {}
    table, found = step_table(model), {}
    senders, channels = Senders(table), {channel.name for channel in model.channels}
    for way in table.synchronisations:
        if way.action is None or way.action in channels or len(way.ports) < 2:
            continue
        if way.sender is not None:
            automata, basis = [way.sender], "marked"
        elif winners := senders.winners.get(way):
            automata, basis = winners, "inferred" if len(winners) == 1 else "by state"
        elif way in senders.winners:
            automata, basis = [port.automaton for port in way.ports], "open"
        else:
            continue  # it can never be taken
        found[way.action] = {"automata": [model.automata[number].name for number in automata], "basis": basis}
    return found


def _sender_words(automata: list[str], basis: str) -> str:
    return " or ".join(automata) + ("" if basis == "inferred" else f" ({basis})")


def _size(locations: int, edges: int) -> str:
    return f"{locations} location{'s' * (locations != 1)}, {edges} edge{'s' * (edges != 1)}"


def _row(title: str, entries: Iterable[str]) -> list[str]:
    items = [entry.replace(" ", "\N{NO-BREAK SPACE}") for entry in entries]  # so that lines break between entries
    shown = ", ".join(items[:_MOST_LISTED]) + (", ..." if len(items) > _MOST_LISTED else "")
    heading = f"  {title} ({len(items)})".ljust(20)
    lines = textwrap.wrap(shown, 120, initial_indent=heading, subsequent_indent=" " * 20, break_long_words=False)
    return [line.replace("\N{NO-BREAK SPACE}", " ") for line in lines or [heading.rstrip()]]
