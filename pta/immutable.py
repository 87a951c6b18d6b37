"""The decorator for the parts of a model and of a property. There are dozens of kinds, and large models have
millions."""

from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

Decorated = TypeVar("Decorated")


@dataclass_transform(field_specifiers=(field,), frozen_default=True)
def immutable(kind: type[Decorated]) -> type[Decorated]:
    """Like a frozen dataclass, whose objects take four times as long to make. Here it is mypy that refuses assignments.

    `dataclass` would also compile the three methods below anew for each class, which every command pays for as it
    starts.
    """
    kind.__doc__ = kind.__doc__ or kind.__name__  # or it would work out a signature to put here
    made: Any = dataclass(slots=True, eq=False, repr=False)(kind)
    compared = [each.name for each in fields(made) if each.compare]
    key = attrgetter(*compared) if compared else lambda _: ()
    made.__eq__ = lambda self, other: key(self) == key(other) if type(other) is made else NotImplemented
    made.__hash__ = lambda self: hash(key(self))
    made.__repr__ = _shown
    return made  # type: ignore[no-any-return]


def _shown(part: Any) -> str:
    values = (f"{each.name}={getattr(part, each.name)!r}" for each in fields(part) if each.repr)
    return f"{type(part).__name__}({', '.join(values)})"
