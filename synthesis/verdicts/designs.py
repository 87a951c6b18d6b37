"""Explaining a design point: its verdict and margins, with a run at the nearest point that is bad."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from pta.errors import InputError
from pta.linear import Point, in_piece, point_piece
from pta.model import Model
from pta.model.semantics import Network
from pta.model.valuations import Valuation
from pta.readers import as_properties
from pta.readers.points import read_values
from pta.runtime.files import FilePath
from pta.runtime.limits import NO_LIMITS, LimitReached, Limits
from synthesis.maps.layers import has_only_queries, verdict_name
from synthesis.reports.cartography import Cartography
from synthesis.reports.words import basis_words
from synthesis.results import MapData
from synthesis.runs import TimedRun, replay
from synthesis.summary.designs import Design, Terrain
from synthesis.summary.margins import GivenTolerances, RegionResult
from synthesis.summary.requirements import Requirement
from synthesis.verdicts.assessment import Assessment, PropertyOutcome, assess
from synthesis.verdicts.findings import run_lines
from synthesis.verdicts.saved import open_result, origin
from synthesis.verdicts.settings import Statistics


@dataclass(frozen=True)
class PointExplanation:
    design: Design
    failures: tuple[PropertyOutcome, ...] = ()  # at the nearest bad point, which may be the design itself
    origin: Mapping[str, Any] | None = None
    stopped: str | None = None  # the limit that ended the search for a run
    tested: str | None = None  # for a good point of an audited map: the verdict of a test at the point itself

    @property
    def witness(self) -> Mapping[str, Any] | None:
        return next((failure.witness for failure in self.failures if failure.witness), None)

    @property
    def run(self) -> TimedRun | None:
        return TimedRun.from_document(self.witness) if self.witness else None

    def shortfalls(self, requirement: Requirement) -> list[str]:
        if self.tested not in (None, "good"):
            return [f"{self.design.label} is good on the map, but a test at that point leaves it {self.tested}"]
        return requirement.shortfalls(self.design)

    def document(self) -> dict[str, Any]:
        result = self.design.terrain.map
        tile = result and result.tile_at(self.design.terrain.named(self.design.point))
        return {
            "complete": self.stopped is None,
            "stopped": self.stopped,
            **(self.origin or {}),
            **self.design.document(),
            "tile": tile and tile.id,
            "reach": result and result.reach,
            "tested": self.tested,
            "violated": [failure.property for failure in self.failures],
            "witness": self.witness,
        }

    def words(self) -> str:
        design, lines = self.design, self.design.lines()
        if result := design.terrain.map:
            tile = result.tile_at(design.terrain.named(design.point))
            parts = ((judgement, part) for judgement in result.judgements() for part in judgement.parts)
            deciding = (
                j for j, part in parts if part.verdict != "unknown" and in_piece(part.constraints, design.point)
            )
            facts = [*map(basis_words, list(deciding)[:1]), *([f"in tile {tile.id}"] if tile else [])]
            lines[0] += f" ({', '.join(facts)})" if facts else ""
        else:
            lines[0] += " (in the region)" if design.verdict == "good" else " (not in the region)"
        if self.tested:
            lines.insert(1, f"An audit speaks of no single point, so this one was tested: it is {self.tested}.")
        for failure in self.failures:
            lines.append(f"Fails{' there' * (design.verdict != 'bad')}: {failure.property}")
            lines += run_lines("A run against it", failure.witness) if failure.witness else []
        if self.stopped:
            lines.append(f"Stopped by {self.stopped} before a run was found.")
        return "\n".join(lines)

    def __str__(self) -> str:
        return self.words()


def explain_point(
    result: Cartography | RegionResult | FilePath,
    point: Valuation | FilePath,
    *,
    tolerances: GivenTolerances | None = None,
    model: Model | FilePath | None = None,
    limits: Limits = NO_LIMITS,
) -> PointExplanation:
    """Judge a point by a map, or by a region from `synthesize`.

    `point` holds values, or is their text or file, or the name of one of the box's design points.
    """
    return Explainer(result, model).explain(point, tolerances, limits)


class Explainer:
    """Opens a result once, for any number of points."""

    def __init__(self, result: Cartography | RegionResult | FilePath, model: Model | FilePath | None = None) -> None:
        from synthesis.results.regions import read_region

        source = read_region(result) or result if isinstance(result, str | os.PathLike) else result
        self._opened = None
        if isinstance(source, Cartography | str | os.PathLike):
            self._opened = open_result(source, model)
            source = self._opened[0]
            if not source.properties or has_only_queries(source):
                raise InputError("this map has no colours", hint="give it a property with a verdict, with classify")
        self.terrain = Terrain(source)

    def explain(
        self, point: Valuation | FilePath, tolerances: GivenTolerances | None = None, limits: Limits = NO_LIMITS
    ) -> PointExplanation:
        designs = self.terrain.annotations.designs
        is_title = isinstance(point, str) and (
            point in designs or (bool(designs) and "=" not in point and not os.path.exists(point))
        )
        if isinstance(point, os.PathLike) or (isinstance(point, str) and not is_title):
            point = read_values(point)
        design = self.terrain.design(point, tolerances)
        if not self._opened:
            return PointExplanation(design)
        (result, model), bad = self._opened, design.nearest_bad.point
        try:
            is_doubted = design.standing == "good" and self.terrain.gauge.doubt
            tested = _assessed(result, model, design.point, limits).verdict if is_doubted else None
            failures = () if bad is None else _failures(_assessed(result, model, bad, limits), model)
        except LimitReached as reason:
            return PointExplanation(design, (), origin(result, model), str(reason))
        return PointExplanation(design, failures, origin(result, model), tested=tested and verdict_name(tested))


def _assessed(result: MapData, model: Model, point: Point, limits: Limits) -> Assessment:
    settings: dict[str, Any] = {name: result.statistics.get(name) for name in asdict(Statistics())}
    alone = point_piece(point)
    return assess(model, as_properties(result.properties, model), alone, point, Statistics(**settings), limits)


def _failures(found: Assessment, model: Model) -> tuple[PropertyOutcome, ...]:
    """The properties that fail. Their runs are replayed on the model before they are shown."""
    failures = tuple(outcome for outcome in found.outcomes if outcome.verdict == "bad")
    for witness in (failure.witness for failure in failures if failure.witness):
        replay(Network(model), TimedRun.from_document(witness))
    return failures
