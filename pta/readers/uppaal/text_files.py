"""`.xta` and `.ta` files."""

from typing import Any

from pta.errors import unknown_name
from pta.readers.trees import Token, parts
from pta.readers.uppaal.syntax import (
    EdgeSyntax,
    Excerpt,
    LocationSyntax,
    Phrase,
    SystemSyntax,
    TemplateSyntax,
    edge_part,
    parse_phrase,
)


def read_text_file(text: str, name: str, old: bool) -> SystemSyntax:
    source, tree = parse_phrase(Excerpt(name, text), "old_file" if old else "file")
    items = (_template(source, parts(item)) if item.data == "process" else Phrase(source, item) for item in parts(tree))
    return SystemSyntax(list(items))


def _template(file: Excerpt, nodes: list[Any]) -> TemplateSyntax:
    name, parameters, declarations, states, *marks, initial, transitions = nodes
    source = file.of(f"template {name}")
    locations: dict[str, LocationSyntax] = {}

    def declare(token: Token, *labels: Any) -> None:
        here = file.of(f"template {name}, location {token}")
        if token in locations:
            raise source.error(f"there are two locations named '{token}'", token)
        stated = {str(label.data): Phrase(here, label) for label in labels if label is not None}
        locations[str(token)] = LocationSyntax(str(token), here.place(token), labels=stated)

    def find(token: Token) -> LocationSyntax:
        if token not in locations:
            raise unknown_name("location", token, locations, source.place(token))
        return locations[token]

    for state in parts(states):
        declare(*parts(state))
    for mark, *listed in map(parts, marks):
        for token in listed[::2]:
            if mark == "branchpoint":
                declare(token)
            find(token).marks.add(str(mark))
    edges: list[EdgeSyntax] = []
    for start, arrow, end, *labels in map(parts, parts(transitions)):
        if start is None and not edges:
            raise source.error("the first edge must name the location that it leaves", arrow)
        ends = edges[-1].source if start is None else find(start), find(end)
        here = file.of(edge_part(name, *ends))
        stated = {str(label.data): Phrase(here, label) for label in labels}
        if len(stated) < len(labels):
            raise here.error("this edge has two labels of one kind", arrow)
        edges.append(EdgeSyntax(*ends, stated, here.place(start or arrow)))
    return TemplateSyntax(
        str(name),
        source.place(name),
        parameters and Phrase(source, parameters),
        [Phrase(source, item) for item in parts(declarations)],
        list(locations.values()),
        find(initial),
        edges,
    )
