"""IMITATOR's model language, in the spellings of versions 2 and 3, with Tessera's extensions."""

from collections.abc import Collection, Mapping

from pta.errors import InputError
from pta.model import Model
from pta.model.expressions import Value
from pta.readers.imi.includes import items_of
from pta.readers.imi.network import build_network


def build_model(text: str, source: str, constants: Mapping[str, Value], parameters: Collection[str]) -> Model:
    try:
        return build_network(items_of(text, source), source, constants, parameters)
    except RecursionError:
        raise InputError(f"{source}: constants or functions are defined through too long a chain of others") from None
