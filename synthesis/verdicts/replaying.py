"""Checking a run from a file against a model, which may have changed since."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from pta.errors import InputError, Place, unknown_name
from pta.model.expressions import Value
from pta.model.semantics import Network
from pta.model.valuations import NO_CONSTANTS, Valuation, constant_texts, exact_number
from pta.runtime.files import FilePath, read_text
from synthesis.runs import NotARun, TimedRun, Visit, replay
from synthesis.verdicts.saved import find_model, read_with

_PLACES_OF_A_RUN = ("witness", "counterexample", "run", "properties", "results", "results", "timelock_run")


@dataclass(frozen=True)
class Replay:
    run: TimedRun
    visits: tuple[Visit, ...]  # empty if the model does not allow the run
    fault: str | None

    def _end(self) -> dict[str, Any]:
        last = self.visits[-1]
        clocks = zip(last.state.network.model.clocks, map(str, last.clocks), strict=True)
        return {"time": str(last.left), "state": last.state.words(), "clocks": dict(clocks)}

    def document(self) -> dict[str, Any]:
        return {"allowed": self.fault is None, "fault": self.fault, "end": None if self.fault else self._end()}

    def words(self) -> str:
        if self.fault:
            return f"{self.run.words()}\n{self.fault[0].upper()}{self.fault[1:]}."
        end = self._end()
        values = [*end["state"], *(f"{name} = {value}" for name, value in end["clocks"].items())]
        return (
            f"{self.run.words()}\nThe model allows this run. It ends at time {end['time']}, with {', '.join(values)}."
        )


def _load(path: FilePath) -> tuple[Mapping[str, Any], TimedRun]:
    name = os.fspath(path)
    try:
        document = json.loads(read_text(name))
    except json.JSONDecodeError as error:
        raise InputError(f"this is not JSON: {error.msg}", Place(name, error.lineno, error.colno)) from None
    except (ValueError, RecursionError):
        document = None
    if isinstance(document, dict) and isinstance(document.get("constants", {}), dict):
        pending: list[Any] = [document]
        for holder in pending:
            if isinstance(holder, dict) and "steps" in holder:
                return document, TimedRun.from_document(holder)
            if isinstance(holder, dict | list):
                pending += holder if isinstance(holder, list) else map(holder.get, _PLACES_OF_A_RUN)
    raise InputError(f"{name} holds no run", hint="save one with: explain RESULT.json TILE -o FILE")


def replay_file(
    path: FilePath,
    model: FilePath | None = None,
    constants: Mapping[str, Value] = NO_CONSTANTS,
    at: Valuation | None = None,
) -> Replay:
    """Replay the run of a document that a command wrote. `at` moves some parameters."""
    document, run = _load(path)
    for name, value in (at or {}).items():
        if name not in run.point:
            raise unknown_name("parameter", name, run.point)
        run = replace(run, point={**run.point, name: exact_number(value, name)})
    values = {**document.get("constants", {}), **constant_texts(constants)}
    network = Network(
        read_with(
            model or find_model(str(document.get("model", "")), path),
            values,
            {name: (Fraction(value),) * 2 for name, value in run.point.items()},
        )
    )
    try:
        return Replay(run, tuple(replay(network, run)), None)
    except NotARun as fault:
        return Replay(run, (), fault.message)
