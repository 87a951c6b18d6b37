"""`.xml` files. Expat fetches nothing, and a file that declares an entity is refused before one can be expanded."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NoReturn
from xml.parsers import expat

from pta.errors import InputError, Place
from pta.readers.parsing import character_error
from pta.readers.trees import parts
from pta.readers.uppaal.syntax import (
    EdgeSyntax,
    Excerpt,
    LocationSyntax,
    Phrase,
    SystemSyntax,
    TemplateSyntax,
    edge_part,
    parse_phrase,
    without_comments,
)

# For each kind of label: the rule that parses it, and its name in `syntax`.
_LOCATION_LABELS = {"invariant": ("condition", "condition"), "exponentialrate": ("rate", "rate")}
_EDGE_LABELS = {
    "select": ("select", "selection"),
    "guard": ("condition", "condition"),
    "synchronisation": ("synchronisation", "synchronisation"),
    "assignment": ("updates", "updates"),
    "probability": ("rate", "rate"),
}
_REMARKS = ("comments", "testcode", "testcodeEnter", "testcodeExit")
# The elements that each may hold. A misspelt one would otherwise drop a part of the model unseen.
_CHILDREN = {
    "nta": {"imports", "declaration", "template", "lsc", "instantiation", "system", "queries"},
    "template": {"name", "parameter", "declaration", "location", "branchpoint", "init", "transition"},
    "location": {"name", "label", "urgent", "committed"},
    "transition": {"source", "target", "label", "nail"},
    **{tag: set() for tag in ("declaration", "instantiation", "system", "parameter", "label", "formula")},
}


@dataclass
class _Element:
    tag: str
    attributes: Mapping[str, str]
    place: Place
    text_place: Place
    pieces: list[str] = field(default_factory=list)
    children: list["_Element"] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    def all(self, *tags: str) -> list["_Element"]:
        return [child for child in self.children if child.tag in tags]

    def optional(self, tag: str) -> "_Element | None":
        found = self.all(tag)
        if len(found) > 1:
            raise InputError(f"<{self.tag}> has more than one <{tag}>", found[1].place)
        return found[0] if found else None

    def name(self) -> str:
        element = self.optional("name")
        name = element.text.strip() if element else ""
        if name and not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise InputError(
                f"{name[:40]!r} cannot be a name", self.place, "a name is made of ASCII letters, digits and _"
            )
        return name

    def parsed(self, start: str, part: str = "") -> Phrase:
        return parse_phrase(Excerpt(self.place.source, self.text, self.text_place).of(part), start)


def _root(text: str, source: str) -> _Element:
    parser, body = expat.ParserCreate(), text.lstrip("\ufeff \t\r\n")
    skipped = text.count("\n", 0, len(text) - len(body))

    def here() -> Place:
        return Place(source, skipped + parser.CurrentLineNumber, parser.CurrentColumnNumber + 1)

    def start(tag: str, attributes: dict[str, str]) -> None:
        if len(open_elements) == 1 and tag != "nta":
            raise InputError(f"this is not a model of UPPAAL: it starts with <{tag[:40]}>, not with <nta>", here())
        if tag not in _CHILDREN.get(open_elements[-1].tag, {tag}):
            raise InputError(f"<{tag[:40]}> cannot stand in <{open_elements[-1].tag}>", here())
        place = here()
        open_elements[-1].children.append(element := _Element(tag, attributes, place, place))
        open_elements.append(element)

    def characters(piece: str) -> None:
        if not open_elements[-1].pieces:
            open_elements[-1].text_place = here()
        open_elements[-1].pieces.append(piece)

    def refuse_entity(name: str, *_: object) -> NoReturn:
        raise InputError(f"the entity '{name[:40]}' is not expanded", here(), "write its text in its place")

    if "\0" in body:
        raise character_error("\0", Place(source, 1, 1))
    open_elements = [_Element("", {}, here(), here())]
    parser.StartElementHandler, parser.EndElementHandler = start, lambda _: open_elements.pop()
    parser.CharacterDataHandler = characters
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(body, True)
    except expat.ExpatError as error:
        place = Place(source, skipped + error.lineno, error.offset + 1, body.split("\n")[error.lineno - 1 :][:1][0])
        hint = "inside a label, write < as &lt; and & as &amp;" if "token" in str(error) else None
        raise InputError(f"this is not valid XML: {expat.ErrorString(error.code)}", place, hint) from None
    return open_elements[0].children[0]


def read_xml_file(text: str, name: str, old: bool) -> SystemSyntax:
    root, system = _root(text, name), SystemSyntax()
    for element in root.all("declaration"):
        system.items += _declarations(element, old, "global declarations")
    system.items += (_template(element, old) for element in root.all("template"))
    for element in root.all("instantiation", "system"):
        system.items += _declarations(element, old, "system declarations")
    system.charts = {name.text.strip() for chart in root.all("lsc") for name in chart.all("name")}
    queries = (query for queries in root.all("queries") for query in queries.all("query"))
    formulas = (formula for query in queries for formula in query.all("formula"))
    system.queries = [(each.text, each.text_place) for each in formulas if without_comments(each.text).strip()]
    return system


def _declarations(element: _Element, old: bool, part: str) -> Iterator[Phrase]:
    source, tree = element.parsed("old_file" if old else "file", part)
    return (Phrase(source, item) for item in parts(tree))


def _labels(element: _Element, kinds: Mapping[str, tuple[str, str]], part: str) -> dict[str, Phrase]:
    labels: dict[str, Phrase] = {}
    for label in element.all("label"):
        kind = label.attributes.get("kind", "")
        if kind in _REMARKS or not without_comments(label.text).strip():
            continue
        if kind not in kinds or kinds[kind][1] in labels:
            problem = "has two labels" if kind in kinds else "cannot have a label"
            raise InputError(f"a {element.tag} {problem} of the kind '{kind[:40]}'", label.place._replace(part=part))
        source, tree = label.parsed(kinds[kind][0], part)
        labels[kinds[kind][1]] = Phrase(source, tree.children[0])
    return labels


def _template(element: _Element, old: bool) -> TemplateSyntax:
    if not (name := element.name()):
        raise InputError("this template has no name", element.place)
    part = f"template {name}"
    locations: dict[str, LocationSyntax] = {}
    for each in element.all("location", "branchpoint"):
        identity = each.attributes.get("id", "")
        if not identity or identity in locations:
            raise InputError(f"each {each.tag} needs an id of its own", each.place._replace(part=part))
        title = each.name() or "_" + re.sub(r"[^A-Za-z0-9]", "_", identity)
        here = f"{part}, location {title}"
        marks = {"commit" if mark.tag == "committed" else mark.tag for mark in (each, *each.all("urgent", "committed"))}
        labels = _labels(each, _LOCATION_LABELS, here)
        locations[identity] = LocationSyntax(title, each.place._replace(part=here), marks - {"location"}, labels)

    def referred(parent: _Element, tag: str) -> LocationSyntax:
        reference = parent.optional(tag)
        if reference is None or reference.attributes.get("ref") not in locations:
            what = "initial location" if tag == "init" else tag
            message = f"this {parent.tag} has no {what}" + (" among the template's locations" if reference else "")
            raise InputError(message, (reference or parent).place._replace(part=part))
        return locations[reference.attributes["ref"]]

    edges = []
    for each in element.all("transition"):
        ends = referred(each, "source"), referred(each, "target")
        here = edge_part(name, *ends)
        edges.append(EdgeSyntax(*ends, _labels(each, _EDGE_LABELS, here), each.place._replace(part=here)))
    parameters = None
    if written := element.optional("parameter"):
        source, tree = written.parsed("old_parameters" if old else "parameters", part)
        parameters = Phrase(source, tree.children[0])
    declarations = [item for each in element.all("declaration") for item in _declarations(each, old, part)]
    place = element.place._replace(part=part)
    return TemplateSyntax(
        name, place, parameters, declarations, [*locations.values()], referred(element, "init"), edges
    )
