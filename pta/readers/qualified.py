"""Names with indices and owners, such as `appr[0]`, `T(0)` and `T(0).Cross`, in any syntax of properties and boxes."""

import re
from collections.abc import Iterable

_NUMBERS = r"-?\d+(?:\s*,\s*-?\d+)*"
# Parentheses count only before a dot, since elsewhere they hold the arguments of a call.
QUALIFIED = rf"[A-Za-z_][A-Za-z0-9_]*(?:\({_NUMBERS}\)(?=\.[A-Za-z_]))?(?:\.[A-Za-z_][A-Za-z0-9_]*|\[-?\d+\])*"


def _key(name: str) -> list[str]:
    return re.findall(r"[-\w]+", re.sub(r"___(?=\d)", " ", name))


def respelled(name: str, known: Iterable[str]) -> str:
    """The model's own spelling of a name: `T(0)`, `T[0]` and `T___0` are one. Any other name stays as it is."""
    names, key = list(known), _key(name)
    return name if name in names else next((each for each in names if _key(each) == key), name)
