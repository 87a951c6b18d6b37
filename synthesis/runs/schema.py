"""The shape of a stored run, which msgspec checks. Fields that are not listed here are ignored."""

from typing import Any

import msgspec

from pta.errors import InputError
from synthesis.results.schema import StoredCount, StoredNumber


class StoredEdge(msgspec.Struct):
    automaton: str
    source: str
    edge: StoredCount
    branch: StoredCount
    target: str


class StoredStep(msgspec.Struct):
    delay: StoredNumber
    action: str | None
    edges: list[StoredEdge]
    changes: dict[str, str]
    gains: dict[str, StoredNumber] = {}


class StoredRun(msgspec.Struct):
    point: dict[str, StoredNumber]
    clocks: dict[str, StoredNumber]
    steps: list[StoredStep]
    last_delay: StoredNumber
    last_gains: dict[str, StoredNumber] = {}


def validated_run(document: Any) -> StoredRun:
    try:
        return msgspec.convert(document, StoredRun)
    except msgspec.ValidationError as error:
        raise InputError(f"this is not a stored run: {error}") from None
