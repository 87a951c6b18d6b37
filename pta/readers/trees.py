"""Syntax trees. Their nodes know only offsets into the text, from which a `Source` works out lines and columns."""

from collections.abc import Iterator
from typing import Any


class Token(str):
    """A word, a number or a sign. Loops that make very many of them do as `new_token` does, without the call."""

    __slots__ = ("start", "type")
    type: str  # the name of its terminal in the grammar
    start: int

    @property
    def value(self) -> str:
        return str(self)

    @property
    def end(self) -> int:
        return self.start + len(self)

    def respelled(self, value: str, terminal: str | None = None) -> "Token":
        """Another token in the same place."""
        return new_token(terminal or self.type, value, self.start)


def new_token(terminal: str, value: str, start: int = 0) -> Token:
    token = Token(value)
    token.type, token.start = terminal, start
    return token


class Tree:
    """`data` names the rule. The text from `start` to `end` includes the blanks and comments that follow."""

    __slots__ = ("children", "data", "end", "start")

    def __init__(self, data: str, children: list[Any], start: int = 0, end: int = 0) -> None:
        self.data = data
        self.children = children
        self.start = start
        self.end = end

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tree) and self.data == other.data and self.children == other.children

    def __hash__(self) -> int:
        return hash((self.data, *self.children))

    def __repr__(self) -> str:
        return f"Tree({self.data!r}, {self.children!r})"

    def subtrees(self) -> list["Tree"]:
        """This tree and all below it, level by level."""
        found = [self]
        for tree in found:
            found += [child for child in tree.children if isinstance(child, Tree)]
        return found

    def tokens(self) -> Iterator[Token]:
        """Those that the tree has kept, in the order of the text."""
        pending: list[object] = [self]
        while pending:
            node = pending.pop()
            if isinstance(node, Token):
                yield node
            elif isinstance(node, Tree):
                pending += reversed(node.children)


class Echo(Tree):
    """The tree of a piece of `text` that differs from that of `original` in its digits at most.

    It has the same structure and offsets, so it is not parsed, and each level is copied only when it is looked at.
    """

    __slots__ = ("_children", "_original", "_text")

    def __init__(self, original: Tree, text: str, shift: int) -> None:
        self.data = original.data
        self.start = original.start + shift
        self.end = original.end + shift
        self._original = original
        self._text = text
        self._children: list[Any] | None = None

    @property
    def children(self) -> list[Any]:  # type: ignore[override]
        copies = self._children
        if copies is None:
            copies = self._children = []
            text, shift = self._text, self.start - self._original.start
            for child in self._original.children:
                if type(child) is Token:
                    start = child.start + shift
                    copy = Token(text[start : start + len(child)])
                    copy.type = child.type
                    copy.start = start
                    copies.append(copy)
                else:
                    copies.append(None if child is None else Echo(child, text, shift))
        return copies

    def __reduce__(self) -> tuple[Any, ...]:
        return Tree, (self.data, self.children, self.start, self.end)


Node = Tree | Token


def parts(node: Node) -> list[Any]:
    """The children of a node, whose shape the grammar guarantees."""
    return node.children if isinstance(node, Tree) else []
