"""Reading a stored cartography, of this release or an earlier one. Importing this loads msgspec."""

import json
import math
import os
from collections.abc import Sequence
from fractions import Fraction

import msgspec

from pta.errors import InputError, Place
from pta.linear import Constraint, Piece, box_piece, in_piece, parse_piece, parse_region
from pta.model.annotations import Annotations, Tolerance
from pta.runtime.files import FilePath, read_text
from synthesis.results import (
    INTERRUPTION,
    Audit,
    Batch,
    BoxColours,
    Frontier,
    Heat,
    Judgement,
    MapData,
    Optimum,
    Part,
    Tile,
    UntiledArea,
)
from synthesis.results.document import FORMAT
from synthesis.results.schema import (
    StoredBatches,
    StoredColours,
    StoredHeat,
    StoredJudgement,
    StoredMap,
    StoredOptimum,
    StoredRow,
    StoredTile,
    StoredWitness,
)

_MOST_BYTES = 2_000_000_000


def read_document(path: FilePath) -> object:
    name = os.fspath(path)
    try:
        return json.loads(read_text(name, most_bytes=_MOST_BYTES, replaceable=True))
    except json.JSONDecodeError as error:
        raise InputError(f"this is not JSON: {error.msg}", Place(name, error.lineno, error.colno)) from None
    except (ValueError, RecursionError):
        raise InputError(f"{name} is not a result of cartography") from None


def read_map(path: FilePath) -> MapData:
    name, document = os.fspath(path), read_document(path)
    if not isinstance(document, dict) or "tiles" not in document:
        raise InputError(f"{name} is not a result of cartography", hint="make one with: cartography V0.box -o FILE")
    if document.get("format") != FORMAT:
        raise InputError(f"{name} has format {document.get('format')}, and this release reads format {FORMAT}")
    try:
        return _map(msgspec.convert(document, StoredMap))
    except (msgspec.ValidationError, ValueError) as error:
        raise InputError(f"{name} is damaged: {error}") from None


def _require(condition: object, fault: str) -> None:
    """For what a schema cannot say: how the fields agree with each other."""
    if not condition:
        raise ValueError(fault)


def _map(stored: StoredMap) -> MapData:
    names = stored.parameters
    _require(sorted(names) == sorted(stored.box), "its box and its parameters differ")
    ranges = {name: (Fraction(stored.box[name][0]), Fraction(stored.box[name][1])) for name in names}
    _require(all(low <= high for low, high in ranges.values()), "its box is empty")
    _require(len({tile.id for tile in stored.tiles}) == len(stored.tiles), "two tiles have the same number")
    box, uncovered, frontier = box_piece(list(ranges.values())), parse_region(stored.uncovered, names), None
    if resume := stored.resume:
        _require(resume.hole_tiles <= resume.settled, "it counts more tiles in holes than in all")
        grid, holes, given_up = (_batches(each, len(names)) for each in (resume.grid, resume.holes, resume.given_up))
        shown = tuple(map(UntiledArea, uncovered))
        frontier = Frontier(
            grid, holes, given_up, resume.settled, resume.hole_tiles, resume.hole_work, resume.work, shown
        )
    return MapData(
        ranges,
        tuple(_tile(tile, names, box) for tile in stored.tiles),
        uncovered,
        parse_region(stored.excluded, names),
        order=tuple(stored.box),
        fixed={name: Fraction(value) for name, value in stored.fixed.items()},
        cover=stored.cover,
        hole_tiles=stored.hole_tiles,
        stopped=stored.stopped or (None if stored.complete and not frontier else INTERRUPTION),
        model=stored.model,
        model_digest=stored.model_digest,
        constants=stored.constants,
        properties=stored.properties,
        guarantee=stored.guarantee,
        statistics=msgspec.to_builtins(stored.statistics) or {},
        senders=stored.senders or {},
        frontier=frontier,
        colours=_colours(stored.colours, names) if stored.colours else None,
        surveys={int(claim): _colours(each, names) for claim, each in (stored.surveys or {}).items()},
        heat=_heat(stored.heat, len(names)) if stored.heat else None,
        objective=stored.objective,
        optimum=_optimum(stored.optimum, names) if stored.optimum else None,
        rewards_digest=stored.rewards_digest,
        annotations=_annotations(stored, box),
    )


def _annotations(stored: StoredMap, box: Piece) -> Annotations:
    names, units, tolerances = stored.parameters, stored.units or {}, stored.tolerances or {}
    designs = {title: {n: Fraction(v) for n, v in point.items()} for title, point in (stored.designs or {}).items()}
    _require({*units, *tolerances} <= set(names), "a unit or a tolerance belongs to no parameter")
    for title, point in designs.items():
        is_inside = point.keys() == set(names) and in_piece(box, [point[name] for name in names])
        _require(is_inside, f"the design '{title}' is not a point of its box")
    amounts = {name: Tolerance(Fraction(text.rstrip("%")), text.endswith("%")) for name, text in tolerances.items()}
    return Annotations(designs, units, amounts)


def _tile(stored: StoredTile, names: Sequence[str], box: Piece) -> Tile:
    try:
        _require(stored.point.keys() == set(names), "its point has other names than the box")
        point, constraints = (
            tuple(Fraction(stored.point[name]) for name in names),
            parse_piece(stored.constraints, names),
        )
        _require(in_piece(constraints + box, point), "its point lies outside it")
        judgement = _judgement(stored, names)
    except (msgspec.ValidationError, ValueError) as error:
        raise ValueError(f"tile {stored.id}: {error}") from None
    return Tile(stored.id, point, constraints, stored.states, stored.transitions, stored.shrunk, judgement)


def _colours(stored: StoredColours, names: Sequence[str]) -> BoxColours:
    try:
        judgement = _judgement(stored, names)
        _require(judgement, "it has no parts")
    except (msgspec.ValidationError, ValueError) as error:
        raise ValueError(f"the colouring of the box: {error}") from None
    assert judgement
    audit = Audit(*msgspec.structs.astuple(stored.audit)) if stored.audit else None
    return BoxColours(judgement, stored.final, audit)


def _heat(stored: StoredHeat, dimension: int) -> Heat:
    fits = len(stored.counts) == dimension and math.prod(stored.counts) == len(stored.values)
    _require(fits, "its heat map does not fit its box")
    return Heat(*msgspec.structs.astuple(stored))


def _optimum(stored: StoredOptimum, names: Sequence[str]) -> Optimum:
    _require(stored.point is None or stored.point.keys() == set(names), "its optimum has other names than the box")
    point = None if stored.point is None else tuple(Fraction(stored.point[name]) for name in names)
    return Optimum(point, stored.value, stored.interval, stored.is_proved, stored.notes)


def _judgement(stored: StoredJudgement, names: Sequence[str]) -> Judgement | None:
    colours = {part.verdict for part in stored.parts}
    needed = {"mixed": {"good", "bad"} <= colours, "unknown": True}.get(stored.verdict, colours == {stored.verdict})
    _require(needed, "its verdict is not that of its parts")
    _require(bool(stored.basis) == bool(stored.parts), "it needs both a basis and parts, or neither")
    if stored.basis is None:
        return None
    witness = stored.witness and stored.witness | msgspec.to_builtins(msgspec.convert(stored.witness, StoredWitness))
    parts = tuple(
        Part(parse_piece(part.constraints, names), part.verdict, part.probability, part.timelock)
        for part in stored.parts
    )
    return Judgement(stored.verdict, stored.basis, parts, witness or None, stored.notes, stored.violated)


def _batches(stored: StoredBatches, dimension: int) -> tuple[Batch, ...]:
    def piece(rows: list[StoredRow]) -> Piece:
        _require(all(len(row[0]) == dimension for row in rows), "an area to resume has other parameters than the box")
        return tuple(Constraint(*row) for row in rows)

    def hole(rows: list[StoredRow]) -> Piece:
        return tuple(side for face in piece(rows) for side in face.inequalities())

    return tuple(
        tuple(UntiledArea(piece(rows), tuple(map(hole, holes)), shrunk) for rows, holes, shrunk in batch)
        for batch in stored
    )
