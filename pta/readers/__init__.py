"""Readers of models, points, boxes and properties. Each raises `InputError` on bad input."""

import os
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Literal

from pta.errors import InputError
from pta.model import Model
from pta.model.expressions import Value
from pta.model.valuations import NO_CONSTANTS
from pta.runtime.files import read_text
from pta.runtime.limits import no_garbage_collection

if TYPE_CHECKING:
    from pta.model.properties import Property
    from pta.readers.syntaxes import PropertySources

Language = Literal["imi", "prism", "xml", "xta", "ta"]
LANGUAGES: Mapping[str, Language] = {
    ".imi": "imi",
    ".prism": "prism",
    ".pm": "prism",
    ".sm": "prism",
    ".nm": "prism",
    ".xml": "xml",
    ".xta": "xta",
    ".ta": "ta",
}


def extension(path: str | os.PathLike[str]) -> str:
    return os.path.splitext(path)[1].lower()


def read_model(
    path: str | os.PathLike[str], constants: Mapping[str, Value] = NO_CONSTANTS, parameters: Collection[str] = ()
) -> Model:
    """Read a model, in the language that its extension names.

    `constants` gives values to constants, and fixes parameters. `parameters` names constants to read as parameters.
    """
    # Published models of PRISM and UPPAAL have Latin-1 in comments. Anywhere else, it is refused by the parser.
    text = read_text(os.fspath(path), errors="strict" if LANGUAGES.get(extension(path), "imi") == "imi" else "replace")
    if extension(path) not in LANGUAGES:
        raise InputError(
            f"{path}: the extension does not name a model language", hint="a model ends in " + ", ".join(LANGUAGES)
        )
    return parse_model(text, LANGUAGES[extension(path)], os.fspath(path), constants, parameters)


@no_garbage_collection()
def parse_model(
    text: str,
    language: Language = "imi",
    source: str = "<model>",
    constants: Mapping[str, Value] = NO_CONSTANTS,
    parameters: Collection[str] = (),
) -> Model:
    """Like `read_model`, from text. `source` names it in messages, and included files are sought beside it."""
    if language == "imi":
        from pta.readers import imi

        return imi.build_model(text, source, constants, parameters)
    if language == "prism":
        from pta.readers import prism

        return prism.build_model(text, source, constants, parameters)
    if language in ("xml", "xta", "ta"):
        from pta.readers.uppaal.system import build_model

        return build_model(text, language, source, constants, parameters)
    hint = "the languages are 'imi', 'prism', and UPPAAL's 'xml', 'xta' and 'ta'"
    raise InputError(f"unknown model language '{language}'", hint=hint)


def as_properties(
    properties: "PropertySources", model: Model, constants: Mapping[str, Value] = NO_CONSTANTS
) -> "tuple[Property, ...]":
    """Properties in any syntax: text, files, or already read. Each has a text that can be stored and read again.

    With none, their readers are not even loaded.
    """
    if not properties:
        return ()
    from pta.readers.syntaxes import loaded, read_each, require_read, standing_alone

    found = read_each(loaded(properties), model, constants)
    require_read(found)
    return tuple(map(standing_alone, found))
