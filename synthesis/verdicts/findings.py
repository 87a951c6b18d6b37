"""What a checker is given, and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from pta.geometry.points import rational_point
from pta.geometry.polyhedra import Polyhedron, polyhedron
from pta.geometry.regions import merge, subtract
from pta.linear import Number, Piece, Point, in_piece, point_piece, written
from pta.model import Model
from pta.model.semantics import Network, Step
from pta.model.slicing import without_idle_variables
from pta.runtime.limits import Limits
from pta.zones.scope import Area
from synthesis.exploration.graph import ZoneGraph
from synthesis.exploration.sweep import Sweep, sweep_piece
from synthesis.results import Basis, Judgement, Part, Verdict
from synthesis.runs import TimedRun, timed_run, with_all_changes

Colour = Literal["good", "bad", "unknown"]

MOST_STATES = 50_000  # of a search that need not end, unless the user sets a limit
UNFINISHED = f"undecided, since the search did not end within {MOST_STATES:,} states; --state-limit allows more"
_MANY_TILES, _FEW_PARAMETERS, _ZONES_A_TILE = 8, 7, 30  # for one search of the whole box


def colour_of(holds: bool | None) -> Colour:
    return "unknown" if holds is None else "good" if holds else "bad"


def joined_pieces(shapes: list[Polyhedron]) -> list[Piece]:
    return [written(shape.constraints()) for shape in merge(shapes)]


def divided(piece: Piece, dimension: int, region: Sequence[Piece]) -> tuple[list[Piece], list[Piece]]:
    """Disjoint pieces that together are `piece`: those within the region, and the others."""
    inside: list[Polyhedron] = []
    others = [polyhedron(dimension, piece)] if region else []
    for each in region:
        if common := [both for part in others if not (both := part.narrowed(each)).is_empty()]:
            inside += common
            others = [left for part in others for left in subtract(part, each)]
    if not inside:
        return [], [piece]
    return (joined_pieces(inside), joined_pieces(others)) if others else ([piece], [])


def run_lines(heading: str, run: Mapping[str, Any]) -> list[str]:
    """A stored run, with its reason."""
    return [f"{heading} ({run['reason']}):", *(f"  {line}" for line in run["text"])]


class Graphs:
    """Zone graphs at single points. They share one domain, whose memory of the model saves most of the work.

    Like the tiles, they are found without the idle variables, with which they might be infinite.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._sweep: Sweep | None = None

    @cached_property
    def network(self) -> Network:
        """Made on demand, since a model that can only be simulated has none."""
        return Network(self._model)

    @cached_property
    def _sliced(self) -> Network:
        sliced = without_idle_variables(self._model)
        return self.network if sliced is self._model else Network(sliced)

    def at(self, point: Point, limits: Limits) -> ZoneGraph:
        alone = point_piece(point)
        if (sweep := self._sweep) is None:
            sweep = self._sweep = sweep_piece(self._sliced, alone, point, limits)
        else:
            sweep.scope.resume(Area(polyhedron(len(point), alone)), point)
            sweep.graph, sweep.limits = ZoneGraph(sweep.domain, sweep.graph.stage), limits
        return sweep.explore()

    def run(self, trace: Sequence[Step], point: Point) -> TimedRun:
        """A timed run of the whole model, for a trace of a graph whose tile holds the point."""
        run = timed_run(self._sliced, trace, point)
        assert run is not None
        return run if self._sliced is self.network else with_all_changes(self.network, run)


@dataclass(frozen=True)
class JudgedTile:
    """The tile that is being judged."""

    graphs: Graphs
    point: Point
    limits: Limits
    id: int = 0
    tiles: int = 1  # how many share the budgets of error and of work
    box: Sequence[tuple[Number, Number]] = ()
    explained: bool = True  # whether a witness is wanted
    states: int = 0  # of the tile's zone graph, if that is known
    whole: Piece | None = None  # if this is no tile but all that the model admits of the box, which only surveys judge

    @cached_property
    def graph(self) -> ZoneGraph:
        return self.graphs.at(self.point, self.limits)

    @property
    def network(self) -> Network:
        return self.graphs.network

    def point_in(self, piece: Piece) -> Point:
        point = self.point if in_piece(piece, self.point) else rational_point(polyhedron(len(self.point), piece))
        assert point is not None
        return point

    def point_among(self, pieces: Sequence[Piece]) -> Point:
        """The tile's own point, if one of the pieces holds it."""
        return self.point_in(next((piece for piece in pieces if in_piece(piece, self.point)), pieces[0]))

    def stored(self, run: TimedRun, reason: str) -> dict[str, Any] | None:
        """The stored witness for a run that was found without the idle variables. Their changes are put back."""
        return witness(with_all_changes(self.network, run), reason)

    def states_for_the_box(self) -> int:
        """The budget of one search of the whole box, which usually costs no more than a few tiles do. It may be 0."""
        if self.tiles < _MANY_TILES or not 0 < len(self.box) <= _FEW_PARAMETERS:
            return 0
        return min(_ZONES_A_TILE * self.tiles, self.limits.states or MOST_STATES)


class Finding(NamedTuple):
    """Parts that do not overlap. A query with `=?` holds everywhere."""

    parts: Sequence[Part]
    basis: Basis = "proof"
    witness: Mapping[str, Any] | None = None  # at a point of a bad part
    notes: Sequence[str] = ()
    violated: Sequence[str] = ()  # the texts of the properties that fail on some part

    def judgement(self) -> Judgement:
        colours = {part.verdict for part in self.parts}
        verdict: Verdict = "mixed" if {"good", "bad"} <= colours else colours.pop() if len(colours) == 1 else "unknown"
        return Judgement(verdict, self.basis, tuple(self.parts), self.witness, tuple(self.notes), tuple(self.violated))


class ClaimChecker:
    """Decides one claim. It is made once in each worker, and may keep what does not depend on the tile."""

    def over(self, case: JudgedTile, piece: Piece) -> Finding:
        """Judge a convex part of the tile, all of it."""
        raise NotImplementedError

    def around(self, case: JudgedTile, piece: Piece) -> Finding:
        """Judge only one part, which holds the tile's point. The piece may be unbounded."""
        return self.over(case, piece)

    def witness(self, case: JudgedTile, piece: Piece) -> Mapping[str, Any] | None:
        """A run against the claim, at a point of a piece on which it is known to fail."""
        return self.over(case, point_piece(case.point_in(piece))).witness


def witness(run: TimedRun | None, reason: str) -> dict[str, Any] | None:
    return {**run.document(), "reason": reason} if run else None
