"""Properties as users give them: as text or as a file, in any of the syntaxes. This is where one is chosen."""

import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, TypeVar

from pta.errors import Place, UnknownName
from pta.model import Model
from pta.model.expressions import Value, constant
from pta.model.properties import Property, Refused, declaration
from pta.model.valuations import NO_CONSTANTS
from pta.runtime.files import read_text

PropertyLanguage = Literal["prism", "imitator", "uppaal"]
PropertySource = str | os.PathLike[str] | Property
PropertySources = PropertySource | Sequence[PropertySource]
Read = TypeVar("Read")

PROPERTY_FILES = (".props", ".prop", ".pctl", ".csl", ".quatex", ".imiprop", ".q")
_TEXT = "<property>"
_COMMENTS = re.compile(r'"[^"\n]*"|//[^\n]*|/\*.*?\*/', re.DOTALL)
_IMITATOR = re.compile(r"#(synth|witness|exhibit|exemplif)|\bproperty\s*:=|^\s*(E[FG]|A[FG]|AGnot)(_\s*\[|_?\s*\()")
_UPPAAL = re.compile(
    r"""\b[AE]\s*(\[\s*\]|<>) | --> | \]\s*\(\s*(min|max)\s*:
      | ^\s*((sup|inf|bounds)\s*[:{] | Pr\s*[\[(] | (simulate|strategy|control)\b(?!\s*[-+*/=<>!&|]) | sat\s*:)""",
    re.MULTILINE | re.VERBOSE,
)
_DECLARATION = re.compile(r"\s*const (?:int|double|bool) (\w+) = ([-\w/]+);")


def is_file(item: object) -> bool:
    if isinstance(item, str):
        named = os.path.splitext(item)[1].lower() in PROPERTY_FILES and not re.search(r"[\[<>#]", item)
        return named or os.path.isfile(item)
    return isinstance(item, os.PathLike)


class PropertyText(NamedTuple):
    text: str
    source: str = _TEXT
    place: Place | None = None  # where it starts, if it was cut from another file

    @staticmethod
    def of(item: str | os.PathLike[str]) -> "PropertyText":
        given = os.fspath(item)
        return PropertyText(read_text(given), given) if is_file(item) else PropertyText(given)

    @property
    def language(self) -> PropertyLanguage:
        suffix, code = os.path.splitext(self.source)[1].lower(), _COMMENTS.sub("", self.text)
        if suffix == ".imiprop" or _IMITATOR.search(code):
            return "imitator"
        return "uppaal" if suffix == ".q" or _UPPAAL.search(_DECLARATION.sub("", code)) else "prism"

    def mentions(self, name: str) -> bool:
        return re.search(rf"(?<!\w){re.escape(name)}(?!\w)", _COMMENTS.sub("", self.text)) is not None

    def read(self, model: Model, constants: Mapping[str, Value] = NO_CONSTANTS) -> list[Property]:
        """`constants` gives values to names that the model lacks. Of several properties, some may be `Refused`."""
        taken = {*model.definitions, *model.parameters, *model.clocks, *(variable.name for variable in model.variables)}
        own = {name: value for name, value in constants.items() if name not in taken and self.mentions(name)}
        if self.language == "prism":
            from pta.readers.properties import parse_each

            found = parse_each(self.text, model, self.source, own, self.place)
        else:
            found = self._read_other(model, own)
        if all(isinstance(each.formula, Refused) for each in found):
            require_read(found)
        return found

    def _read_other(self, model: Model, own: dict[str, Value]) -> list[Property]:
        """These languages declare no constants, so theirs are handed over as if the model had them."""
        from pta.readers.points import parse_assignments

        text, start = self.text, 0
        while declared := _DECLARATION.match(text, start):
            own |= parse_assignments(f"{declared[1]} = {declared[2]}")
            start = declared.end()
        text = " " * start + text[start:]
        if own:
            model = replace(model, definitions={**model.definitions, **{n: constant(v) for n, v in own.items()}})
        if self.language == "imitator":
            from pta.readers.imiprop import parse_query

            found = [parse_query(text, model, self.source, self.place)]
        else:
            from pta.readers.uppaal import queries

            is_one = self.source == _TEXT
            found = (
                queries.parse_query(text, model, self.place)
                if is_one
                else queries.parse_queries(text, model, self.source)
            )
        return [
            replace(
                each, declarations="".join(declaration(n, own[n]) for n in own if PropertyText(each.text).mentions(n))
            )
            for each in found
        ]


def require_read(properties: Sequence[Property]) -> None:
    for found in properties:
        if isinstance(found.formula, Refused):
            raise found.formula.error


def loaded(sources: PropertySources) -> list[PropertyText | Property]:
    given = [sources] if isinstance(sources, str | os.PathLike | Property) else sources
    return [item if isinstance(item, Property) else PropertyText.of(item) for item in given]


def read_each(
    items: Sequence[PropertyText | Property], model: Model, constants: Mapping[str, Value] = NO_CONSTANTS
) -> list[Property]:
    return [each for item in items for each in ([item] if isinstance(item, Property) else item.read(model, constants))]


def without_own_constants(
    read: Callable[[dict[str, Value]], Read],
    constants: Mapping[str, Value],
    items: Collection[PropertyText | Property],
) -> Read:
    """Read a model with the constants, leaving out those that it lacks and that a property mentions."""
    left = dict(constants)
    while True:
        try:
            return read(dict(left))
        except UnknownName as error:
            texts = (item for item in items if isinstance(item, PropertyText))
            if error.place or error.name not in left or not any(text.mentions(error.name) for text in texts):
                raise
            del left[error.name]


def standing_alone(found: Property) -> Property:
    """With a text that can be stored, and read again without its file and its constants."""
    return replace(found, text=found.declarations + found.text, declarations="")
