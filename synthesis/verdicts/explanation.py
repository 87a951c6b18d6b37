"""Why a tile is bad, and how it differs from another."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pta.errors import InputError
from pta.geometry.polyhedra import polyhedron
from pta.geometry.regions import as_region
from pta.linear import Region, in_piece, piece_words, region_texts
from pta.model import Model
from pta.model.semantics import Network
from pta.readers import as_properties
from pta.runtime.files import FilePath
from pta.runtime.limits import NO_LIMITS, Limits
from synthesis.exploration.traces import distinguishing_trace
from synthesis.maps.layers import verdict_name
from synthesis.reports.cartography import Cartography
from synthesis.reports.words import basis_words, probability_words, tile_words
from synthesis.results import Tile
from synthesis.runs import TimedRun, replay
from synthesis.verdicts.findings import Graphs, JudgedTile, run_lines
from synthesis.verdicts.judge import Judge
from synthesis.verdicts.saved import open_result, origin
from synthesis.verdicts.settings import Statistics
from synthesis.verdicts.timelocks import TimelockChecker


def _tile(result: Cartography, number: int) -> Tile:
    for tile in result.tiles:
        if tile.id == number:
            return tile
    known = f"its tiles are {result.tiles[0].id} to {result.tiles[-1].id}" if result.tiles else "it has no tile"
    raise InputError(f"the result has no tile {number}", hint=known)


def _heading(result: Cartography, tile: Tile) -> str:
    judgement = tile.judgement
    verdict = f" ({verdict_name(judgement.verdict)}, {basis_words(judgement)})" if judgement else ""
    return f"Tile {tile.id}{verdict}: {tile_words(result, tile)}"


def _marked(tile: Tile) -> Region:
    return tuple(part.constraints for part in (tile.judgement.parts if tile.judgement else ()) if part.timelock)


@dataclass(frozen=True)
class Explanation:
    result: Cartography
    model: Model
    tile: Tile
    witness: Mapping[str, Any] | None  # as it is stored, with the property that it violates
    timelock_run: Mapping[str, Any] | None = None  # at a point of a good part

    @property
    def timelock(self) -> Region:
        """The good parts from which a timelock is reachable."""
        return as_region(polyhedron(len(self.tile.point), piece) for piece in _marked(self.tile))

    @property
    def run(self) -> TimedRun | None:
        return TimedRun.from_document(self.witness) if self.witness else None

    def document(self) -> dict[str, Any]:
        judgement = self.tile.judgement
        assert judgement
        return {
            **origin(self.result, self.model),
            "tile": self.tile.id,
            "verdict": judgement.verdict,
            "basis": judgement.basis,
            "violated": judgement.violated,
            "notes": judgement.notes,
            "witness": self.witness,
            "timelock": region_texts(self.timelock, self.result.parameters),
            "timelock_run": self.timelock_run,
        }

    def words(self) -> str:
        judgement = self.tile.judgement
        assert judgement
        lines, colours = (
            [_heading(self.result, self.tile)],
            Counter(verdict_name(part.verdict) for part in judgement.parts),
        )
        if len(colours) > 1:
            lines.append("Parts: " + ", ".join(f"{count} {colour}" for colour, count in sorted(colours.items())))
        where = "" if judgement.verdict == "bad" and len(judgement.violated) == 1 else " on a part of the tile"
        lines += [f"Fails{where}: {text}" for text in judgement.violated]
        if judgement.verdict == "good":
            lines += [f"Holds: {text}" for text in self.result.properties]
        for colour in sorted(colours):
            if words := probability_words([part for part in judgement.parts if verdict_name(part.verdict) == colour]):
                which = f" of the {colour} parts" if len(colours) > 1 else ""
                lines.append(f"Probability{which}: {words}")
        lines += [f"Note: {note}" for note in judgement.notes]
        if self.witness and (run := self.run):
            against = self.witness["property"] if len(judgement.violated) > 1 else "it"
            lines.append(f"A run against {against} ({self.witness['reason']}):")
            lines += [f"  {line}" for line in run.lines()]
        elif "bad" in colours:
            lines.append("No single run shows this.")
        if marked := self.timelock:
            where = " or ".join(piece_words(piece, self.result.parameters) for piece in marked)
            everywhere = all(part.timelock for part in judgement.parts)
            lines.append(
                f"Good, but a timelock is reachable{' on the whole tile' if everywhere else f' where {where}'}."
            )
            lines += run_lines("A run", self.timelock_run) if self.timelock_run else []
        return "\n".join(lines)

    def __str__(self) -> str:
        return self.words()


def explain_tile(
    result: Cartography | FilePath, tile: int, *, model: Model | FilePath | None = None, limits: Limits = NO_LIMITS
) -> Explanation:
    """A tile's verdict, with a run that violates a property. The run is replayed on the model before it is shown."""
    result, model = open_result(result, model)
    found = _tile(result, tile)
    if found.judgement is None:
        hint = "colour the result with classify, or name a second tile to compare the two"
        raise InputError(f"tile {tile} has no verdict to explain", hint=hint)
    witness = found.judgement.witness
    if witness is None and (bad := [part.constraints for part in found.judgement.parts if part.verdict == "bad"]):
        statistics, box = Statistics().filled_from(result.statistics), tuple(result.ranges.values())
        judge = Judge(model, as_properties(result.properties, model), statistics, box)
        case = JudgedTile(judge.graphs, found.point, limits, found.id)
        witness = judge.witness(case, next((each for each in bad if in_piece(each, found.point)), bad[0]))
    locked = None
    if marked := _marked(found):
        case = JudgedTile(Graphs(model), found.point, limits)
        locked = TimelockChecker(model).run_at(case, case.point_among(marked))
    for run in filter(None, (witness, locked)):
        replay(Network(model), TimedRun.from_document(run))
    return Explanation(result, model, found, witness, locked)


@dataclass(frozen=True)
class Comparison:
    result: Cartography
    model: Model
    tiles: tuple[Tile, Tile]
    only_in: int | None  # the tile that allows `run`; None if both have the same traces
    run: TimedRun | None  # all its steps but the last are possible in both tiles

    def document(self) -> dict[str, Any]:
        return {
            **origin(self.result, self.model),
            "tiles": [tile.id for tile in self.tiles],
            "same_traces": self.run is None,
            "only_in": self.only_in,
            "witness": self.run and self.run.document(),
        }

    def words(self) -> str:
        lines = [_heading(self.result, tile) for tile in self.tiles]
        if self.run is None:
            return "\n".join([*lines, "Both allow the same traces. Their timings and probabilities may still differ."])
        other = next(tile.id for tile in self.tiles if tile.id != self.only_in)
        count = len(self.run.steps)
        lines.append(f"The shortest trace that tells them apart has {count} step{'s' * (count > 1)}.")
        lines.append(f"Tile {self.only_in} allows it. In tile {other}, no timing makes its last step possible.")
        return "\n".join(lines + [f"  {line}" for line in self.run.lines()])

    def __str__(self) -> str:
        return self.words()


def compare_tiles(
    result: Cartography | FilePath,
    first: int,
    second: int,
    *,
    model: Model | FilePath | None = None,
    limits: Limits = NO_LIMITS,
) -> Comparison:
    """The shortest trace that only one of two tiles allows, as a timed run at that tile's point."""
    result, model = open_result(result, model)
    tiles, graphs = (_tile(result, first), _tile(result, second)), Graphs(model)
    difference = distinguishing_trace(*(graphs.at(tile.point, limits) for tile in tiles))
    if difference is None:
        return Comparison(result, model, tiles, None, None)
    owner = tiles[0 if difference.in_first else 1]
    return Comparison(result, model, tiles, owner.id, graphs.run(difference.steps, owner.point))
