"""A cartography as stored data: format 1, which docs/results.md describes and every later release must open."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from pta.linear import piece_texts, region_texts
from pta.model.annotations import Annotations
from pta.runtime.files import FilePath, reserved
from pta.runtime.outputs import ResultFile
from synthesis.results import BoxColours, Judgement, MapData, Tile

FORMAT = 1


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
    if result.hole_tiles is not None:
        document["hole_tiles"] = result.hole_tiles
    if result.senders:
        document["senders"] = dict(result.senders)
    document |= _annotations_document(result.annotations)
    if result.properties:
        document |= {
            "properties": list(result.properties),
            "guarantee": result.guarantee,
            "good": region_texts(result.region("good"), names),
            "bad": region_texts(result.region("bad"), names),
        }
    if result.properties or result.statistics:  # an objective alone may be simulated too
        document |= {"statistics": dict(result.statistics), "seed": result.statistics.get("seed")}
    if result.properties and result.reach:
        document["reach"] = result.reach
    if result.audit:
        document["audit"] = result.audit._asdict()
    if result.colours:
        document["colours"] = _colours_document(result.colours, names)
    if result.heat:
        document["heat"] = vars(result.heat)
    if result.objective:
        optimum = result.optimum and asdict(result.optimum)
        if optimum and optimum["point"] is not None:
            optimum["point"] = dict(zip(names, map(str, optimum["point"]), strict=True))
        document |= {"objective": result.objective, "optimum": optimum}
    if result.rewards_digest:
        document["rewards_digest"] = result.rewards_digest
    if result.surveys:
        document["surveys"] = {str(claim): _colours_document(each, names) for claim, each in result.surveys.items()}
    if frontier := result.frontier:
        document["resume"] = {
            "settled": frontier.settled,
            "hole_tiles": frontier.hole_tiles,
            "hole_work": frontier.hole_work,
            **({"work": frontier.work} if frontier.work else {}),
            "grid": frontier.grid,  # as numbers, so that a resumed task is the same to the last detail
            "holes": frontier.holes,
            "given_up": frontier.given_up,
        }
    return document


def _annotations_document(annotations: Annotations) -> dict[str, Any]:
    designs = annotations.designs.items()
    fields = {
        "designs": {title: {name: str(value) for name, value in point.items()} for title, point in designs},
        "units": dict(annotations.units),
        "tolerances": {name: str(tolerance) for name, tolerance in annotations.tolerances.items()},
    }
    return {key: value for key, value in fields.items() if value}


def _tile_document(tile: Tile, names: Sequence[str], judged: bool) -> dict[str, Any]:
    document: dict[str, Any] = {
        "id": tile.id,
        "point": dict(zip(names, map(str, tile.point), strict=True)),
        "constraints": piece_texts(tile.constraints, names),
        "states": tile.states,
        "transitions": tile.transitions,
        "shrunk": tile.shrunk,
    }
    if tile.judgement:
        document |= _judgement_document(tile.judgement, names)
    elif judged:
        document |= {"verdict": "unknown", "basis": None}  # a limit came before its turn
    return document


def _judgement_document(judgement: Judgement, names: Sequence[str]) -> dict[str, Any]:
    parts = [
        {
            "constraints": piece_texts(part.constraints, names),
            "verdict": part.verdict,
            "probability": part.probability,
            **({"timelock": True} if part.timelock else {}),
        }
        for part in judgement.parts
    ]
    return {
        "verdict": judgement.verdict,
        "basis": judgement.basis,
        "parts": parts,
        "witness": judgement.witness,
        "notes": list(judgement.notes),
        "violated": list(judgement.violated),
    }


def _colours_document(colours: BoxColours, names: Sequence[str]) -> dict[str, Any]:
    audit = colours.audit and colours.audit._asdict()
    return {**_judgement_document(colours.judgement, names), "final": colours.is_final, "audit": audit}


def save_cartography(result: MapData, path: FilePath) -> None:
    with reserved([path]), ResultFile(path) as file:
        file.store(cartography_document(result))
