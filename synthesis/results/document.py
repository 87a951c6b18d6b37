"""A cartography as stored data: format 1, which docs/results.md describes and every later release must open."""

import json
import os
from collections.abc import Mapping, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

from pta.errors import InputError, Place
from pta.linear import Constraint, Piece, parse_piece, parse_region, piece_texts, region_texts
from pta.runtime.files import read_text, write_atomically
from pta.runtime.outputs import json_text
from synthesis.results import Batch, Frontier, Judgement, MapData, Part, Tile, UntiledArea

FORMAT = 1
_MOST_BYTES = 2_000_000_000


def cartography_document(result: MapData) -> dict[str, Any]:
    names = result.parameters
    document: dict[str, Any] = {
        "format": FORMAT,
        "complete": result.stopped is None,
        "stopped": result.stopped,
        "model": result.model,
        "model_digest": result.model_digest,
        "constants": dict(result.constants),
        "parameters": list(names),
        "box": {name: [str(end) for end in result.ranges[name]] for name in result.order or names},
        "fixed": {name: str(value) for name, value in result.fixed.items()},
        "cover": result.cover,
        "tiles": [_tile_document(tile, names, bool(result.properties)) for tile in result.tiles],
        "uncovered": region_texts(result.uncovered, names),
        "excluded": region_texts(result.excluded, names),
    }
    if result.properties:
        document |= {
            "properties": list(result.properties),
            "guarantee": result.guarantee,
            "statistics": dict(result.statistics),
            "seed": result.statistics.get("seed"),
            "good": region_texts(result.region("good"), names),
            "bad": region_texts(result.region("bad"), names),
        }
    if frontier := result.frontier:
        document["resume"] = {
            "settled": frontier.settled,
            "hole_tiles": frontier.hole_tiles,
            "hole_work": frontier.hole_work,
            "grid": frontier.grid,  # as numbers, so that a resumed task is the same to the last detail
            "holes": frontier.holes,
            "given_up": frontier.given_up,
        }
    return document


def _tile_document(tile: Tile, names: Sequence[str], judged: bool) -> dict[str, Any]:
    document: dict[str, Any] = {
        "id": tile.id,
        "point": dict(zip(names, map(str, tile.point), strict=True)),
        "constraints": piece_texts(tile.constraints, names),
        "states": tile.states,
        "transitions": tile.transitions,
        "shrunk": tile.shrunk,
    }
    if judgement := tile.judgement:
        parts = [
            {
                "constraints": piece_texts(part.constraints, names),
                "verdict": part.verdict,
                "probability": part.probability,
                **({"timelock": True} if part.timelock else {}),
            }
            for part in judgement.parts
        ]
        document |= {"verdict": judgement.verdict, "basis": judgement.basis, "parts": parts}
        document |= {"witness": judgement.witness, "notes": list(judgement.notes), "violated": list(judgement.violated)}
    elif judged:
        document |= {"verdict": "unknown", "basis": None}  # a limit came before its turn
    return document


def save_cartography(result: MapData, path: str | os.PathLike[str]) -> None:
    write_atomically(Path(path), json_text(cartography_document(result)))


def read_map(path: str | os.PathLike[str]) -> MapData:
    name = os.fspath(path)
    try:
        document = json.loads(read_text(name, most_bytes=_MOST_BYTES))
    except json.JSONDecodeError as error:
        raise InputError(f"this is not JSON: {error.msg}", Place(name, error.lineno, error.colno)) from None
    except (ValueError, RecursionError):
        raise InputError(f"{name} is not a result of cartography") from None
    if not isinstance(document, dict) or "tiles" not in document:
        raise InputError(f"{name} is not a result of cartography", hint="make one with: cartography V0.box -o FILE")
    if document.get("format") != FORMAT:
        raise InputError(f"{name} has format {document.get('format')}, and this release reads format {FORMAT}")
    try:
        return _cartography(document)
    except KeyError as error:
        raise InputError(f"{name} is damaged: the field {error} is missing") from None
    except (ValueError, TypeError, AttributeError, ArithmeticError) as error:
        raise InputError(f"{name} is damaged: {error}") from None


def _cartography(document: Mapping[str, Any]) -> MapData:
    names, box, resume = document["parameters"], document["box"], document.get("resume")
    ends = {name: tuple(map(Fraction, box[name])) for name in names}
    return MapData(
        {name: (low, high) for name, (low, high) in ends.items()},
        tuple(_tile(tile, names) for tile in document["tiles"]),
        parse_region(document["uncovered"], names),
        parse_region(document["excluded"], names),
        order=tuple(box),
        fixed={name: Fraction(value) for name, value in document["fixed"].items()},
        cover=document["cover"],
        stopped=document["stopped"],
        model=document["model"],
        model_digest=document["model_digest"],
        constants=document["constants"],
        properties=tuple(map(str, document.get("properties", ()))),
        guarantee=document.get("guarantee"),
        statistics=document.get("statistics", {}),
        frontier=resume
        and Frontier(
            _batches(resume["grid"]),
            _batches(resume["holes"]),
            _batches(resume["given_up"]),
            resume["settled"],
            resume["hole_tiles"],
            resume["hole_work"],
        ),
    )


def _one_of(value: Any, *allowed: str) -> Any:
    if value not in allowed:
        raise ValueError(f"'{value}' is none of {', '.join(allowed)}")
    return value


def _tile(document: Mapping[str, Any], names: Sequence[str]) -> Tile:
    judgement = None
    if "parts" in document:
        judgement = Judgement(
            _one_of(document["verdict"], "good", "bad", "mixed", "unknown"),
            _one_of(document["basis"], "proof", "statistical"),
            tuple(
                Part(
                    parse_piece(part["constraints"], names),
                    _one_of(part["verdict"], "good", "bad", "unknown"),
                    part["probability"] and (float(part["probability"][0]), float(part["probability"][1])),
                    bool(part.get("timelock")),
                )
                for part in document["parts"]
            ),
            document["witness"],
            tuple(map(str, document["notes"])),
            tuple(map(str, document.get("violated", ()))),
        )
    return Tile(
        int(document["id"]),
        tuple(Fraction(document["point"][name]) for name in names),
        parse_piece(document["constraints"], names),
        int(document["states"]),
        int(document["transitions"]),
        bool(document["shrunk"]),
        judgement,
    )


def _batches(stored: Any) -> tuple[Batch, ...]:
    return tuple(tuple(_task(*task) for task in batch) for batch in stored)


def _task(constraints: Any, holes: Any, shrunk: bool) -> UntiledArea:
    def piece(rows: Any) -> Piece:
        return tuple(Constraint(tuple(numbers), rest, _one_of(sign, ">", ">=", "=")) for numbers, rest, sign in rows)

    return UntiledArea(piece(constraints), tuple(map(piece, holes)), shrunk)
