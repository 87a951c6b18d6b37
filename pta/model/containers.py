"""Lists, stacks, queues and binary words: values that one variable holds whole, and what can be done with them.

They never change. An update such as a push gives the variable a new value.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

MOST_ITEMS = 10_000  # of a container, and bits of a word

ContainerShape = Literal["list", "stack", "queue", "array"]  # an array is one value only inside another container
ContainerOperator = Literal[
    "list", "array", "item", "copy", "length", "member", "first", "rest", "reverse", "prepend", "append", "cleared",
    "word_left", "word_right", "fill_left", "fill_right", "logand", "logor", "logxor", "lognot", "unsigned",
]  # fmt: skip


class Container(NamedTuple):
    """The first item is the head of a list, the top of a stack, or the one that has waited longest in a queue."""

    shape: ContainerShape
    items: tuple[Any, ...] = ()

    def __str__(self) -> str:
        items = f"[{', '.join(map(str, self.items))}]"
        return items if self.shape == "array" else f"{self.shape}({items})"


class BinaryWord(NamedTuple):
    width: int
    bits: int = 0

    def __str__(self) -> str:
        return f"0b{self.bits:0{self.width}b}"


def _filled(container: Container) -> tuple[Any, ...]:
    if not container.items:
        raise ValueError(f"this {container.shape} is empty")
    return container.items


def _with_room(container: Container) -> tuple[Any, ...]:
    if len(container.items) >= MOST_ITEMS:
        raise ValueError(f"a {container.shape} grows past the limit of {MOST_ITEMS} items")
    return container.items


def _item(container: Container, index: int) -> Any:
    if not 0 <= index < len(container.items):
        raise ValueError(f"the index {index} is outside a {container.shape} of {len(container.items)} items")
    return container.items[index]


def _places(word: BinaryWord, count: int) -> int:
    if not 0 <= count <= word.width:
        raise ValueError(f"a word of {word.width} bits cannot be shifted by {count}")
    return count


def _word(width: int, bits: int) -> BinaryWord:
    return BinaryWord(width, bits & ((1 << width) - 1))


CONTAINER_OPERATORS: dict[ContainerOperator, Callable[..., Any]] = {
    "list": lambda *items: Container("list", items),
    "array": lambda *items: Container("array", items),
    "item": _item,
    "copy": lambda container: container,
    "length": lambda container: len(container.items),
    "member": lambda item, container: item in container.items,
    "first": lambda container: _filled(container)[0],
    "rest": lambda container: Container(container.shape, _filled(container)[1:]),
    "reverse": lambda container: Container(container.shape, container.items[::-1]),
    "prepend": lambda item, container: Container(container.shape, (item, *_with_room(container))),
    "append": lambda item, container: Container(container.shape, (*_with_room(container), item)),
    "cleared": lambda container: Container(container.shape),
    "word_left": lambda word, count: _word(word.width, word.bits << _places(word, count)),
    "word_right": lambda word, count: _word(word.width, word.bits >> _places(word, count)),
    "fill_left": lambda word, count: _word(word.width + count, word.bits << count),
    "fill_right": lambda word, count: _word(word.width + count, word.bits),
    "logand": lambda word, other: _word(word.width, word.bits & other.bits),
    "logor": lambda word, other: _word(word.width, word.bits | other.bits),
    "logxor": lambda word, other: _word(word.width, word.bits ^ other.bits),
    "lognot": lambda word: _word(word.width, ~word.bits),
    "unsigned": lambda word: word.bits,
}
