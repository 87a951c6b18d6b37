"""A table that fills itself, for lookups that must run at the speed of a dictionary."""

from collections.abc import Callable
from typing import Generic, TypeVar

Key = TypeVar("Key")
Entry = TypeVar("Entry")


class Memo(dict[Key, Entry], Generic[Key, Entry]):
    """A cache that calls `compute` on a miss. `compute` stores the result itself, as it knows how long that holds."""

    __slots__ = ("__missing__",)  # the function itself stands where a method would, which saves a call on each miss

    def __init__(self, compute: Callable[[Key], Entry]) -> None:
        self.__missing__ = compute
