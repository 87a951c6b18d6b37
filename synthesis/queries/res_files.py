"""A result in the layout of IMITATOR's `.res` files, for the scripts that read those."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

_RULE, _STARS = "-" * 60, f"({'*' * 60})"
_SOUNDNESS = {"exact": "exact", "under": "possible under-approximation", "over": "possible over-approximation"}


def _inequality(text: str) -> str:
    """IMITATOR writes no `<`."""
    left, relation, right = re.split(r" (<=|>=|<|>|=) ", text)
    return f"{right} {relation.replace('<', '>')} {left}" if "<" in relation else text


def _constraint(region: Sequence[Sequence[str]]) -> str:
    if not region or not all(region):
        return "True" if region else "False"
    return " " + "\nOR\n  ".join("\n& ".join(map(_inequality, piece)) for piece in region)


def _fields(fields: Mapping[str, object]) -> str:
    return "\n".join(f"{name:40}: {value}" for name, value in fields.items())


def _termination(document: Mapping[str, Any]) -> str:
    if stopped := document.get("stopped"):
        return (
            f"{'states' if 'states' in stopped or 'memory' in stopped else 'time'} limit (some successor(s) unexplored)"
        )
    if document.get("examples") and document["soundness"] != "exact":
        return "terminated after reaching a target state (some states may have been unexplored)"
    return "regular termination"


def _nature(soundness: str, termination: str, nature: str = "good") -> str:
    fields = {"Constraint soundness": _SOUNDNESS[soundness], "Termination": termination, "Constraint nature": nature}
    return f"{_RULE}\n{_fields(fields)}\n{_RULE}"


def _tile(number: int, tile: Mapping[str, Any]) -> str:
    point = "\n& ".join(f"{name} = {value}" for name, value in tile["point"].items())
    sizes = {"Number of states": tile["states"], "Number of transitions": tile["transitions"]}
    nature = {"good": "good", "bad": "bad", None: "good"}.get(tile.get("verdict"), "good/bad")
    return (
        f"{_STARS}\n Tile #{number}\n\n Pi{number}:\n  {point}\n\n K{number}:\n{_constraint([tile['constraints']])}\n\n"
        f"{_nature('under', 'regular termination', nature)}\n"  # a tile is cut to the box, and may be part of a class
        f"{_fields(sizes)}\n{_RULE}\n{_STARS}"
    )


def res_text(document: Mapping[str, Any]) -> str:
    """The document is that of `synthesize` for one property, or of a cartography."""
    heading = f"{_STARS[:-1]}\n * Result by: Tessera\n {_STARS[1:]}"
    if "tiles" in document:
        stopped = document.get("stopped") and ("tiles limit" if "tile" in document["stopped"] else "time limit")
        totals = {
            "Number of tiles computed": len(document["tiles"]),
            "Coverage": "unknown" if stopped else "integer-complete",
            "Termination": stopped or "regular termination",
        }
        tiles = (_tile(number, tile) for number, tile in enumerate(document["tiles"], 1))
        return "\n\n".join(
            [heading, *tiles, f"{_STARS}\nGENERAL STATISTICS\n{_STARS}\n{_RULE}\n{_fields(totals)}\n{_RULE}\n"]
        )
    return (
        f"{heading}\n\nBEGIN CONSTRAINT\n{_constraint(document['region'])}\nEND CONSTRAINT\n\n"
        f"{_nature(document['soundness'], _termination(document))}\n"
        f"{_fields({'Number of states': document['states']})}\n{_RULE}\n"
    )
