"""Reading the region that `synthesize -o` stored."""

import os
from fractions import Fraction
from typing import NamedTuple

import msgspec

from pta.errors import InputError
from pta.linear import Region, parse_region
from pta.runtime.files import FilePath
from synthesis.results.document import FORMAT
from synthesis.results.loading import read_document
from synthesis.results.schema import StoredNumber


class StoredRegion(msgspec.Struct):
    format: int
    parameters: tuple[str, ...]
    region: list[list[str]]
    soundness: str
    within: dict[str, tuple[StoredNumber, StoredNumber]] | None = None
    integers: bool = False


class SavedRegion(NamedTuple):
    parameters: tuple[str, ...]
    region: Region
    soundness: str
    within: dict[str, tuple[Fraction, Fraction]]
    integers: bool


def read_region(path: FilePath) -> SavedRegion | None:
    """None if the file holds some other document."""
    document = read_document(path)
    if not isinstance(document, dict) or "soundness" not in document or "tiles" in document:
        return None
    if "function" in document:
        raise InputError(f"{os.fspath(path)} holds a function, which calls no point good or bad")
    try:
        stored = msgspec.convert(document, StoredRegion)
        if stored.format != FORMAT or stored.soundness not in ("exact", "under", "over"):
            raise ValueError("its format or its soundness is not one that this release knows")
        within = {name: (Fraction(low), Fraction(high)) for name, (low, high) in (stored.within or {}).items()}
        return SavedRegion(
            stored.parameters, parse_region(stored.region, stored.parameters), stored.soundness, within, stored.integers
        )
    except (msgspec.ValidationError, ValueError) as error:
        raise InputError(f"{os.fspath(path)} is damaged: {error}") from None
