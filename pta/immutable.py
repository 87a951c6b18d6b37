"""The decorator for the parts of a model, of which a large one has hundreds of thousands."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

Decorated = TypeVar("Decorated")


@dataclass_transform(field_specifiers=(field,), frozen_default=True)
def immutable(kind: type[Decorated]) -> type[Decorated]:
    """Like a frozen dataclass, which takes four times as long to make. Here it is mypy that refuses assignments."""
    return dataclass(slots=True, unsafe_hash=True)(kind)
