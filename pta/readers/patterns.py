"""Properties written in words: observer patterns, the order of two actions, and freedom from deadlock."""

import re
from collections.abc import Callable
from typing import Literal

from pta.errors import InputError, Place
from pta.model.expressions import Expression
from pta.model.properties import Freedom, Pattern

_ACTION = r"[\w.\[\]]+"  # what `\w+` stands for below, so that `appr[0]` is one name
_CONDITION = r"(?P<repeat>if|everytime) (?P<first>\w+) then "
_SHAPES: dict[Literal["happened_before", "within", "eventually"], str] = {
    "happened_before": _CONDITION + r"(?P<second>\w+) has happened (?P<once>once )?(within (?P<duration>.+?) )?before",
    "eventually": _CONDITION + r"eventually (?P<second>\w+) within (?P<duration>.+?)(?P<once> once before next)?",
    "within": r"(?P<first>\w+) within (?P<duration>.+)",
}
_HINT = (
    "the patterns are: if b then a has happened [within d] before; if a then eventually b within d; a within d; "
    "[always] sequence a, b; a always occurs before b. 'everytime' may replace 'if'"
)


def read_pattern(
    text: str, place: Place, action: Callable[[str, int], str], duration: Callable[[str, int], Expression]
) -> Pattern | Freedom:
    """`action` checks a name and `duration` reads an expression. Each is also given its offset in `text`."""

    def matching(shape: str) -> re.Match[str] | None:
        return re.fullmatch(shape.replace(" ", r"\s+").replace(r"\w+", _ACTION), text.rstrip())

    if matching(r"no \w+|\w+lock\W?free(dom)?"):
        return Freedom("deadlock" if "deadlock" in text else "timelock")
    if found := matching(r"(\w+) always occurs before (\w+)"):
        return Pattern("happened_before", (action(found[2], found.start(2)), action(found[1], found.start(1))))
    if found := matching(r"(always )?sequence\b\s*(\(\s*)?(\w+(?:\s*,\s*\w+)*)(?(2)\s*\))"):
        names = re.compile(_ACTION).finditer(text, *found.span(3))
        return Pattern(
            "sequence", tuple(action(name[0], name.start()) for name in names), "every" if found[1] else "first"
        )
    for shape, spelling in _SHAPES.items():
        if found := matching(spelling):
            parts = found.groupdict()
            if parts.get("once") and parts["repeat"] == "if":
                raise InputError("'once' goes with 'everytime', not with 'if'", place)
            return Pattern(
                shape,
                tuple(action(parts[key], found.start(key)) for key in ("first", "second") if key in parts),
                "once" if parts.get("once") else "every" if parts.get("repeat") == "everytime" else "first",
                duration(parts["duration"], found.start("duration")) if parts["duration"] else None,
            )
    raise InputError("syntax error: this is none of the patterns", place, _HINT)
