"""Points: a value for each parameter, from a file or from the text of an option."""

import os
from collections.abc import Iterable, Mapping
from fractions import Fraction

from pta.errors import InputError, Place, unknown_name
from pta.model import Model
from pta.model.expressions import Value
from pta.readers.parsing import Source, warn
from pta.readers.values import POINT_ALGORITHMS, ValueEntry, as_number, parse_values
from pta.runtime.files import read_text


def parse_assignments(text: str, source: str = "--const") -> dict[str, Value]:
    """Read `N=5, rate=1/2, flag=true`."""
    entries = parse_values(Source(source, text)).entries
    _refuse_ranges(entries)
    return {name: entry.value for name, entry in entries.items()}


def read_point(file_or_text: str | os.PathLike[str] | None, model: Model) -> dict[str, Fraction]:
    """A point in the order of `model.parameters`: `delay=30, period=1/2`, a `.pi0` file or `#synth IM(...)`."""
    source, is_file = _point_source(file_or_text)
    entries, algorithm, projection = parse_values(source, POINT_ALGORITHMS)
    if projection:
        warn("'projectresult' is applied by `synthesize` only", source.place(projection[0]))
    lenient = algorithm is not None or (is_file and source.name.lower().endswith(".pi0"))
    return point_of(entries, model, lenient, source.name if is_file else "the point")


def read_values(file_or_text: str | os.PathLike[str]) -> dict[str, Fraction]:
    """A point as it is written, for a caller that has no model to match its names with."""
    entries = parse_values(_point_source(file_or_text)[0], POINT_ALGORITHMS).entries
    _refuse_ranges(entries)
    return {name: as_number(name, entry) for name, entry in entries.items()}


def _point_source(file_or_text: str | os.PathLike[str] | None) -> tuple[Source, bool]:
    """The text of a point, and whether it comes from a file."""
    given = os.fspath(file_or_text or "")
    is_file = bool(given.strip()) and ("=" not in given or os.path.isfile(given))
    if is_file and given.isidentifier() and not os.path.exists(given):
        raise InputError(f"'{given}' is neither a file nor a point", hint=f"a point is written {given}=1")
    return Source(given, read_text(given)) if is_file else Source("<point>", given), is_file


def point_of(entries: Mapping[str, ValueEntry], model: Model, lenient: bool, source: str) -> dict[str, Fraction]:
    """With `lenient`, names are matched as IMITATOR matches them."""
    _refuse_ranges(entries)
    point = {name: as_number(name, entry) for name, entry in of_parameters(entries, model, lenient).items()}
    if lenient:
        point |= values_for_unused(model, point)
    require_parameters(model, point, source)
    return {name: point[name] for name in model.parameters}


def of_parameters(entries: Mapping[str, ValueEntry], model: Model, lenient: bool) -> dict[str, ValueEntry]:
    """The entries that name a parameter. Any other is an error, or with `lenient` a warning."""
    for name, entry in entries.items():
        if name in model.parameters:
            continue
        if lenient:
            warn(f"'{name}' is not a parameter of the model, and is ignored", entry.place)
        elif name in model.definitions:
            raise InputError(f"'{name}' is a constant, not a parameter", entry.place, "give it a value with --const")
        else:
            raise unknown_name("parameter", name, model.parameters, entry.place)
    return {name: entry for name, entry in entries.items() if name in model.parameters}


def values_for_unused(model: Model, given: Iterable[str]) -> dict[str, Fraction]:
    """IMITATOR drops the parameters that nothing depends on, so its files need not mention them."""
    missing = set(model.parameters).difference(given)
    if not missing:
        return {}
    from pta.readers.unused import unused_parameters

    return {name: value for name, value in unused_parameters(model).items() if name in missing}


def require_parameters(model: Model, given: Iterable[str], source: str, place: Place | None = None) -> None:
    named = set(given)
    if missing := [name for name in model.parameters if name not in named]:
        names = ", ".join(f"'{name}'" for name in missing)
        message = f"{source} gives no value to the parameter{'s' * (len(missing) > 1)} {names}"
        raise InputError(message, place, f"add one, as in {missing[0]} = 1")


def _refuse_ranges(entries: Mapping[str, ValueEntry]) -> None:
    for name, entry in entries.items():
        if entry.high is not None:
            raise InputError(f"'{name}' needs one value, not a range", entry.place, "ranges belong in a box")
