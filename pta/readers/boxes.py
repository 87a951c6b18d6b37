"""Boxes: a range or a value for each parameter, with the model and the properties that they go with."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

from pta.errors import InputError, Place
from pta.model import Model
from pta.model.annotations import Annotations
from pta.model.expressions import Value
from pta.model.properties import Objective, Property
from pta.model.senders import GivenSenders, with_senders
from pta.model.valuations import NO_CONSTANTS
from pta.readers import LANGUAGES, extension, read_model
from pta.readers.annotations import ANNOTATION_KEYS, read_annotations
from pta.readers.parsing import Source, warn
from pta.readers.points import of_parameters, require_parameters, values_for_unused
from pta.readers.syntaxes import (
    PropertySources,
    PropertyText,
    is_file,
    loaded,
    read_each,
    require_read,
    standing_alone,
    without_own_constants,
)
from pta.readers.values import BOX_ALGORITHMS, ValueEntry, as_number, goal_of, parse_values
from pta.runtime.files import read_text

ParameterRanges = Mapping[str, tuple[Fraction, Fraction]]
ModelReader = Callable[[Path, Mapping[str, Value], ParameterRanges], Model]  # is given the constants and the parameters

_GOALS = "minimise", "maximise", "minimize", "maximize"
_SETTING = re.compile(r'\s*(\w+)\s*:(?!=)\s*((?:[^#"]+|"[^"]*"?|#(?=synth\b|witness\b|\s*<=))*)')  # up to a comment


@dataclass(frozen=True)
class Box:
    model: Model  # parameters given one value are constants in it, and constants given a range are parameters
    model_path: Path
    ranges: dict[str, tuple[Fraction, Fraction]]  # in the order of `model.parameters`
    order: tuple[str, ...]  # the same names, as the box lists them
    fixed: dict[str, Fraction]  # the numbers that the box gives to the other names
    properties: tuple[Property, ...] = ()
    constants: Mapping[str, Value] = field(default_factory=dict)  # with `fixed`, all that the model was read with
    annotations: Annotations = field(default_factory=Annotations)
    objective: Objective | None = None


def read_box(
    path: str | os.PathLike[str],
    model_path: str | os.PathLike[str] | None = None,
    constants: Mapping[str, Value] = NO_CONSTANTS,
    senders: GivenSenders | None = None,
    properties: PropertySources = (),
    read: ModelReader = read_model,
) -> Box:
    """Read a `.box`, a `.v0` or `#synth BCcover(...)`. The other arguments override what the file says."""
    source = Source(os.fspath(path), read_text(Path(path)))
    if extension(path) in LANGUAGES:
        raise InputError(f"{path} is a model, not a box", hint="give the box first, and the model with --model")
    imitators = extension(path) in (".v0", ".imiprop")
    settings = {} if imitators else _take_settings(source)
    entries, algorithm, projection = parse_values(source, BOX_ALGORITHMS)
    if projection:
        raise source.error("'projectresult' is not supported in a cartography", projection[0])
    for name, entry in entries.items():
        if entry.high is not None and entry.high < entry.value:
            hint = f"write {name} = {entry.high} .. {entry.value}"
            raise InputError(f"the range of '{name}' is empty", entry.place, hint)
    model_path = Path(model_path) if model_path else _find_model(Path(path), settings.get("model", []))

    written = loaded(properties) or [_property_text(Path(path), *line) for line in settings.get("property", [])]
    given = {**{name: entry.value for name, entry in entries.items() if entry.high is None}, **constants}

    model, implied = None, {}
    if imitators or algorithm is not None:
        model, constants = _read_with(read, model_path, constants, {}, {}, written)
        if algorithm is not None and "step" in entries and "step" not in model.parameters:
            _check_step(entries.pop("step"))
        entries = of_parameters({name: entries[name] for name in entries if name not in constants}, model, True)
        implied = values_for_unused(model, entries)
    ranges = {
        name: (as_number(name, entry), Fraction(entry.high))
        for name, entry in entries.items()
        if entry.high is not None and entry.high != entry.value and name not in constants
    }
    fixed = {name: constants.get(name, entry.value) for name, entry in entries.items() if name not in ranges}
    if model is None or fixed or implied:
        model, used = _read_with(read, model_path, {**implied, **fixed, **constants}, ranges, entries, written)
        fixed, constants = ({name: some[name] for name in some if name in used} for some in (fixed, constants))
    require_parameters(model, ranges, source.name)
    if marked := settings.get("sender"):
        for text, place in marked:  # one by one first, so that an error names its line
            with_senders(model, text, place)
        model = with_senders(model, [text for text, _ in marked], marked[-1][1])
    model = with_senders(model, senders)

    found = read_each(written, model, given)
    if not found and goal_of(source):
        from pta.readers.imiprop import goal_property

        found = list(filter(None, [goal_property(source, model)]))
    require_read(found)
    numbers = {name: Fraction(value) for name, value in fixed.items() if not isinstance(value, bool)}
    others = {**implied, **{name: value for name, value in fixed.items() if name not in numbers}, **constants}
    in_model_order = {name: ranges[name] for name in model.parameters}
    annotations = read_annotations(settings, ranges, {**others, **numbers})
    return Box(
        model,
        model_path,
        in_model_order,
        tuple(ranges),
        numbers,
        tuple(map(standing_alone, found)),
        others,
        annotations,
        _objective(settings, model, given),
    )


def _objective(
    settings: Mapping[str, list[tuple[str, Place]]], model: Model, constants: Mapping[str, Value]
) -> Objective | None:
    lines = [(f"{goal}: {text}", place) for goal in _GOALS for text, place in settings.get(goal, [])]
    if not lines:
        return None
    if lines[1:]:
        raise InputError("a box can have only one objective", lines[1][1], "state the other as a property")
    from pta.readers.objectives import read_objective

    return read_objective(lines[0][0], model, lines[0][1], constants)


def _property_text(box: Path, text: str, place: Place) -> PropertyText:
    """A line of a box holds a property, or the name of a file of them."""
    path = box.parent / text.strip('"')
    return PropertyText(read_text(path, place), str(path)) if is_file(str(path)) else PropertyText(text, place=place)


def _take_settings(source: Source) -> dict[str, list[tuple[str, Place]]]:
    """Remove the lines such as `model: ...` from the source, and return them."""
    settings: dict[str, list[tuple[str, Place]]] = {}
    kept = []
    for number, line in enumerate(source.lines, 1):
        if setting := _SETTING.match(line):
            key, place = setting[1].lower(), source.at(number, setting.start(2) + 1)
            if key not in ("model", "property", "sender", *_GOALS, *ANNOTATION_KEYS):
                hint = f"a box has lines such as 'model: m.imi', 'property: ...' and '{setting[1]} = 1 .. 5'"
                raise InputError(f"unknown setting '{setting[1]}:'", source.at(number, setting.start(1) + 1), hint)
            if not setting[2]:
                raise InputError(f"nothing follows '{key}:'", place)
            settings.setdefault(key, []).append((setting[2].rstrip(), place))
        kept.append(" " * len(line) if setting else line)  # places are found from offsets, so these must stay
    source.text = "\n".join(kept)
    return settings


def _find_model(box: Path, named: list[tuple[str, Place]]) -> Path:
    if len(named) > 1:
        raise InputError("the model is named twice", named[1][1])
    if named:
        path = box.parent / named[0][0].strip('"')
        read_text(path, named[0][1])  # so that a missing file is reported at this line
        return path
    models = sorted(path for path in box.parent.iterdir() if extension(path) in LANGUAGES and path.name[0] != ".")
    candidates = [path for path in models if path.stem == box.stem] or models
    if len(candidates) != 1:
        found = ", ".join(path.name for path in candidates[:8]) or "none"
        message = f"{box} does not say which model it is for (beside it: {found})"
        raise InputError(message, hint="add a line 'model: FILE' to a .box, or give --model")
    return candidates[0]


def _check_step(step: ValueEntry) -> None:
    if step.value != 1:
        warn("'step' is not applied: the default cover is dense, and --cover grid takes the integers", step.place)


def _read_with(
    read: ModelReader,
    path: Path,
    constants: Mapping[str, Value],
    parameters: ParameterRanges,
    entries: Mapping[str, ValueEntry],
    written: Sequence[PropertyText | Property],
) -> tuple[Model, dict[str, Value]]:
    """The model, and those of the constants that are its own. An error about a name of the box gets its line."""
    try:
        return without_own_constants(lambda own: (read(path, own, parameters), own), constants, written)
    except InputError as error:
        blamed = next((entry for name, entry in entries.items() if f"'{name}'" in error.message), None)
        if error.place is not None or blamed is None:
            raise
        raise InputError(error.message, blamed.place, error.hint) from None
