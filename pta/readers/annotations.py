"""The lines `design:`, `unit:` and `tolerance:` of a box."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from fractions import Fraction

from pta.errors import InputError, Place, unknown_name
from pta.linear import number_text
from pta.model.annotations import Annotations, Tolerance
from pta.model.expressions import Value
from pta.readers.parsing import Source, warn
from pta.readers.qualified import QUALIFIED
from pta.readers.values import ValueEntry, as_number, parse_values

ANNOTATION_KEYS = ("design", "designs", "unit", "units", "tolerance", "tolerances")
SettingLines = Sequence[tuple[str, Place]]

_DESIGN_NAME = re.compile(r'\s*("[^"]+"|[^:="]+?)\s*:(?!=)')
_ASSIGNED_NAME = re.compile(rf"({QUALIFIED})\s*:?=")


def read_annotations(
    settings: Mapping[str, SettingLines],
    ranges: Mapping[str, tuple[Fraction, Fraction]],
    constants: Mapping[str, Value],
) -> Annotations:
    """`constants` are the names that have one value in this box. A line may mention them too."""

    def lines(key: str) -> SettingLines:
        return [*settings.get(key, ()), *settings.get(key + "s", ())]

    units = _for_each_parameter(lines("unit"), ranges, constants)
    for name, (unit, place) in units.items():
        if not unit or not unit.isprintable():
            raise InputError(f"'{name}' needs a unit", place, f"write, for instance, unit: {name} = ms")
    return Annotations(
        _designs(lines("design"), ranges, constants),
        {name: unit for name, (unit, _) in units.items()},
        read_tolerances(lines("tolerance"), ranges, constants),
    )


def read_tolerances(
    lines: SettingLines, parameters: Collection[str], constants: Collection[str] = ()
) -> dict[str, Tolerance]:
    """From `delay = 2, period = 5%`, or from one amount for all the parameters."""
    tolerances = {}
    for name, (text, place) in _for_each_parameter(lines, parameters, constants).items():
        number = re.sub(r"^(±|\+/?-)|%$", "", text).strip()
        try:
            entries = parse_values(Source(place.source, f"amount = {number}")).entries
            amount = as_number(name, entries["amount"])
            is_valid = amount >= 0 and len(entries) == 1 and entries["amount"].high is None
        except InputError:
            is_valid = False
        if not is_valid:
            raise InputError(
                f"'{text}' is not a tolerance", place, "write an amount such as 2, 0.5 or 5%, with no unit"
            )
        tolerances[name] = Tolerance(amount, text.endswith("%"))
    if tolerances and not any(tolerance.amount for tolerance in tolerances.values()):
        raise InputError("every tolerance is 0", lines[0][1], "give at least one parameter some room to move")
    return tolerances


def _for_each_parameter(
    lines: SettingLines, parameters: Collection[str], constants: Collection[str]
) -> dict[str, tuple[str, Place]]:
    """The text that the lines give to each parameter. A line with no name speaks for all that are not named."""
    given: dict[str | None, tuple[str, Place]] = {}
    for name, text, place in (entry for line in lines for entry in _entries(*line)):
        if name in given:
            raise InputError(f"'{name}' is given twice" if name else "this is given twice for all parameters", place)
        if name and name not in parameters and name not in constants:
            raise unknown_name("parameter", name, parameters, place)
        given[name] = text, place
    return {name: found for name in parameters if (found := given.get(name, given.get(None)))}


def _entries(line: str, place: Place) -> Iterator[tuple[str | None, str, Place]]:
    unnamed, *rest = (text.strip(' \t,;&"') for text in _ASSIGNED_NAME.split(line))
    if "," in unnamed:
        raise InputError(f"'{unnamed}' does not say which parameter is meant", place, "write a = ..., b = ...")
    if unnamed:
        yield None, unnamed, place
    for match, text in zip(_ASSIGNED_NAME.finditer(line), rest[1::2], strict=True):
        if "," in text:
            raise InputError(f"'{text}' does not say which parameter is meant", place, "write a = ..., b = ...")
        yield match[1], text, place._replace(column=place.column + match.start())


def _designs(
    lines: SettingLines, ranges: Mapping[str, tuple[Fraction, Fraction]], constants: Mapping[str, Value]
) -> dict[str, dict[str, Fraction]]:
    designs = {}
    for number, (text, place) in enumerate(lines, 1):
        named = _DESIGN_NAME.match(text)
        title = named[1].strip('"') if named else "design" if len(lines) == 1 else f"design {number}"
        if title in designs:
            raise InputError(f"two designs are named '{title}'", place)
        start = named.end() if named else 0
        entries = parse_values(Source(place.source, text[start:], place._replace(column=place.column + start))).entries
        _check_design(entries, ranges, constants, place)
        # With --const, one box gives several maps, and a design lies on only some of them.
        if other := next((n for n, entry in entries.items() if n not in ranges and entry.value != constants[n]), None):
            warn(f"'{title}' is left off this map, which holds only for {other} = {constants[other]}", place)
        else:
            designs[title] = {name: as_number(name, entries[name]) for name in ranges}
    return designs


def _check_design(
    entries: Mapping[str, ValueEntry],
    ranges: Mapping[str, tuple[Fraction, Fraction]],
    constants: Collection[str],
    place: Place,
) -> None:
    for name, entry in entries.items():
        if name not in ranges and name not in constants:
            raise unknown_name("parameter", name, ranges, entry.place)
        if entry.high is not None:
            raise InputError(f"a design gives '{name}' one value, not a range", entry.place)
        if name in ranges and not ranges[name][0] <= as_number(name, entry) <= ranges[name][1]:
            low, high = map(number_text, ranges[name])
            raise InputError(f"this design is outside the box, where {name} = {low} .. {high}", entry.place)
    if missing := next((name for name in ranges if name not in entries), None):
        raise InputError(f"this design gives no value to '{missing}'", place)
