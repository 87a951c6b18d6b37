"""The top-level items of a model, with those of the files it includes."""

import functools
import os
from collections import defaultdict
from typing import NamedTuple

from pta.readers.parsing import Source, parse
from pta.readers.scanning import scan
from pta.readers.trees import Tree, parts
from pta.runtime.files import read_text

MAX_INCLUDE_DEPTH = 32


class IncludedItem(NamedTuple):
    source: Source
    tree: Tree


Items = defaultdict[str, list[IncludedItem]]  # by the name of their rule, in the order of the text


@functools.lru_cache(maxsize=16)
def _parsed(text: str, name: str) -> IncludedItem:
    source = Source(name, text)
    return IncludedItem(source, parse("imi", source, "start_model", scan))


def items_of(text: str, name: str) -> Items:
    """A file that is included twice counts once."""
    items: Items = defaultdict(list)
    seen = set()

    def collect(text: str, name: str, including: tuple[str, ...]) -> None:
        source, tree = _parsed(text, name)
        for item in tree.children:
            if not isinstance(item, Tree):
                continue
            if item.data != "include":
                items[item.data].append(IncludedItem(source, item))
                continue
            (quoted,) = parts(item)
            path = os.path.join(os.path.dirname(name), quoted[1:-1])
            included = read_text(path, source.place(quoted))
            identity = os.path.realpath(path)
            if identity in including:
                cycle = " -> ".join(map(os.path.basename, (*including[including.index(identity) :], identity)))
                raise source.error(f"include cycle: {cycle}", quoted, "a file cannot include itself")
            if len(including) > MAX_INCLUDE_DEPTH:
                raise source.error(f"includes are nested more than {MAX_INCLUDE_DEPTH} deep", quoted)
            if identity not in seen:
                seen.add(identity)
                collect(included, path, (*including, identity))

    collect(text, name, (os.path.realpath(name),))
    return items
