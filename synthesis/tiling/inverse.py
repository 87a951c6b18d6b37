"""The inverse method: widening a reference point into a tile of valuations with the same traces."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from pta.errors import InputError
from pta.geometry.polyhedra import Polyhedron, polyhedron
from pta.geometry.regions import merge
from pta.linear import Piece, Point, Region, in_region, piece_words, region_texts
from pta.model import Model
from pta.model.semantics import Network
from pta.model.slicing import without_idle_variables
from pta.model.valuations import Valuation, exact_point
from pta.readers import as_properties
from pta.readers.inputs import GivenConstants, GivenPoint, ModelOrPath, as_constants, as_model, as_point, parameters_at
from pta.runtime.limits import NO_LIMITS, LimitReached, Limits, why_stopped
from pta.zones.scope import Area
from synthesis.exploration.graph import CLASS_STATES, EXACT_STATES, Stage, ZoneGraph
from synthesis.exploration.sweep import Sweep, admissible, graph_at
from synthesis.exploration.traces import difference, trace_set_dot
from synthesis.reports.worded import Worded

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from pta.readers.syntaxes import PropertySource
    from synthesis.verdicts import Assessment, Statistics

MOST_CLASS_WORK = 200_000  # expansions spent on putting a class together from shrunk tiles


class Leeway(NamedTuple):
    """The values that one parameter can take while the others stay. None is no bound."""

    low: Fraction | None
    low_included: bool
    high: Fraction | None
    high_included: bool

    def words(self, value: Fraction) -> str:
        if self.low is not None and self.low == self.high:
            return "cannot move"
        low = "(-inf" if self.low is None else f"{'[' if self.low_included else '('}{self.low}"
        high = "inf)" if self.high is None else f"{self.high}{']' if self.high_included else ')'}"
        down = "inf" if self.low is None else value - self.low
        up = "inf" if self.high is None else self.high - value
        return f"-{down} / +{up}, within {low}, {high}"


@dataclass(frozen=True)
class InverseResult(Worded):
    model: Model = field(repr=False)
    point: Point
    tile: Piece
    region: Region  # the tile alone, or the whole class
    initial: Piece  # what the model's initial constraint asks of the parameters
    shrunk: bool  # the region was narrowed to make the exploration stop
    explored: ZoneGraph = field(repr=False, compare=False)
    stopped: str | None = None  # the limit that left the class incomplete

    @property
    def parameters(self) -> tuple[str, ...]:
        return self.model.parameters

    @cached_property
    def graph(self) -> ZoneGraph:
        """The zone graph with all its transitions. Where they were only counted, it is explored again."""
        explored = self.explored
        return explored if explored.lists_all_arcs else graph_at(explored.domain.network, self.point)

    def holds(self, point: Valuation) -> bool:
        return in_region(self.region, exact_point(point, self.parameters))

    def assess(
        self,
        *properties: "PropertySource",
        constants: GivenConstants = None,
        statistics: "Statistics | None" = None,
        limits: Limits = NO_LIMITS,
        time_limit: float | None = None,
        state_limit: int | None = None,
    ) -> "Assessment":
        """Judge properties at the reference point, and on as much of the tile as a proof reaches."""
        from synthesis.verdicts import assess

        wanted = as_properties(properties, self.model, as_constants(constants))
        return assess(self.model, wanted, self.tile, self.point, statistics, limits.narrowed(time_limit, state_limit))

    def leeway(self) -> dict[str, Leeway]:
        return {name: _leeway(self.tile, self.point, axis) for axis, name in enumerate(self.parameters)}

    def traces_dot(self) -> str:
        return trace_set_dot(self.graph, piece_words(self.tile, self.parameters))

    def document(self) -> dict[str, Any]:
        return {
            "complete": self.stopped is None,
            "stopped": self.stopped,
            "point": dict(zip(self.parameters, map(str, self.point), strict=True)),
            "region": region_texts(self.region, self.parameters),
            "shrunk": self.shrunk,
            "states": len(self.explored.states),
            "transitions": self.explored.transitions,
            "leeway": {
                name: {key: str(v) if isinstance(v, Fraction) else v for key, v in leeway._asdict().items()}
                for name, leeway in self.leeway().items()
            },
        }

    def words(self) -> str:
        names, given = self.parameters, polyhedron(len(self.point), self.initial)
        pieces = [piece_words(tuple(part for part in piece if not given.entails(part)), names) for piece in self.region]
        lines = ["Tile:" if len(pieces) == 1 else f"Class, in {len(pieces)} convex pieces:"]
        lines.append("  " + "\n  or ".join(pieces))
        if self.initial:
            lines += ["within the initial constraint:", "  " + piece_words(self.initial, names)]
        if self.shrunk:
            lines.append("Shrunk to make the exploration stop: points outside may have the same traces too.")
        if self.stopped:
            lines.append(f"Stopped by {self.stopped}: this is only a part of the class.")
        lines.append(f"Trace set: {len(self.explored.states)} states, {self.explored.transitions} transitions.")
        if names:
            labels = [f"{name} = {value}" for name, value in zip(names, self.point, strict=True)]
            lines.append("Each parameter alone can move, inside the tile:")
            for label, value, leeway in zip(labels, self.point, self.leeway().values(), strict=True):
                lines.append(f"  {label:{max(map(len, labels))}}   {leeway.words(Fraction(value))}")
        return "\n".join(lines)

    def figure(self, axes: tuple[str, ...] | None = None) -> "Figure":
        """A matplotlib figure of the region, sliced through the reference point."""
        from synthesis.maps import region_figure

        shown = axes or self.parameters[:2]
        at = {name: value for name, value in zip(self.parameters, self.point, strict=True) if name not in shown}
        return region_figure(self.parameters, self.region, shown, at)


def _leeway(tile: Piece, point: Point, axis: int) -> Leeway:
    lows, highs = [], []
    for side in (side for part in tile for side in part.inequalities()):
        if slope := side.coefficients[axis]:
            edge, strict = point[axis] - Fraction(side.value(point), slope), side.relation == ">"
            if slope > 0:
                lows.append((edge, strict))
            else:
                highs.append((edge, not strict))
    low, open_below = max(lows, default=(None, True))
    high, closed_above = min(highs, default=(None, False))
    return Leeway(low, not open_below, high, closed_above)


def inverse_method(
    model: ModelOrPath,
    point: GivenPoint = None,
    *,
    complete: bool = False,
    constants: GivenConstants = None,
    limits: Limits = NO_LIMITS,
    time_limit: float | None = None,
    state_limit: int | None = None,
) -> InverseResult:
    """The tile around `point`, or with `complete` its whole class. Raises `LimitReached` if there is no tile yet."""
    limits, model = limits.narrowed(time_limit, state_limit), as_model(model, constants, parameters_at(model, point))
    reference, network = as_point(point, model), Network(without_idle_variables(model))
    allowed = admissible(network)
    initial = allowed.constraints()
    if broken := tuple(part for part in initial if not part.holds(reference)):
        raise InputError(
            f"the reference point is outside the model's initial constraint: it breaks "
            f"{piece_words(broken, model.parameters)}",
            model.initial_place,
        )
    sweep = Sweep(network, Area(allowed), reference, limits, counting=not complete)
    scope = sweep.scope
    if complete:
        scope.most_holes = None
    graph = sweep.explore()
    if graph.shrunk and not complete and (patient := _without_shrinking(network, allowed, reference, graph, limits)):
        sweep, scope, graph = patient, patient.scope, patient.graph
    tile = scope.spelt(scope.area.convex_part(reference))
    region, stopped, shrunk = (tile,), None, graph.shrunk
    if shrunk and not complete and len(graph.states) <= EXACT_STATES:
        graph = graph.copy()
        shrunk = _may_have_lost(sweep, graph)
    if complete:
        parts = scope.area.pieces()
        if shrunk:
            graph = graph.copy()
            stopped = _rest_of_class(sweep, graph, parts)
            shrunk = stopped is not None
        if len(parts) > 1:
            parts = merge(parts)
            parts.sort(key=lambda part: not part.holds(reference))
        region = tuple(map(scope.spelt, parts))  # type: ignore[assignment]
    return InverseResult(model, reference, tile, region, scope.spelt(allowed), shrunk, graph, stopped)


def _without_shrinking(
    network: Network, allowed: Polyhedron, point: Point, shrunk: ZoneGraph, limits: Limits
) -> Sweep | None:
    """A large graph may have been shrunk only for being large. If so, it ends by itself at about the same size."""
    if len(shrunk.states) <= EXACT_STATES:
        return None
    room = limits.narrowed(None, min(len(shrunk.states) * 3 // 2, CLASS_STATES))
    sweep = Sweep(network, Area(allowed), point, room, stage=Stage.EXTRAPOLATING, counting=True)
    sweep.scope.most_holes = None
    with suppress(LimitReached):
        return None if sweep.explore().shrunk else sweep
    return None


def _may_have_lost(sweep: Sweep, reference: ZoneGraph) -> bool:
    """Whether what shrinking cut off may have the same traces. Finding out may cost as much again as the tile did."""
    sweep.scope.forks[:] = [fork for fork in sweep.scope.forks if fork.position.shrunk]
    sweep.limits, enough = sweep.limits.narrowed(None, 2 * len(reference.states)), 2 * sweep.work
    with suppress(LimitReached):
        while sweep.work < enough:
            if not sweep.advance():
                return False
            if difference(reference.arcs, sweep.explore().arcs) is None:
                break
    return True


def _rest_of_class(sweep: Sweep, reference: ZoneGraph, parts: list[Polyhedron]) -> str | None:
    """Explore what shrinking cut off, and add to `parts` what has the same traces. Returns what stopped it."""
    sweep.scope.forks[:] = [fork for fork in sweep.scope.forks if fork.position.shrunk]
    try:
        while sweep.advance():
            if sweep.work > MOST_CLASS_WORK:
                return f"the limit of {MOST_CLASS_WORK} states spent on one class"
            if difference(reference.arcs, sweep.explore().arcs) is None:
                parts += sweep.scope.area.pieces()
    except (LimitReached, KeyboardInterrupt) as reason:
        return why_stopped(reason)
    return None


def unfinished_document(model: Model, point: Mapping[str, Fraction], reason: str) -> dict[str, Any]:
    """What is stored when a limit cuts the exploration off: no region at all."""
    return {"complete": False, "stopped": reason, "point": {n: str(point[n]) for n in model.parameters}, "region": []}
