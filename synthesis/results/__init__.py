"""What a cartography found."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, Literal, NamedTuple, Self

from pta.linear import Piece, Point, Region, in_piece
from pta.model.annotations import Annotations
from pta.model.valuations import Valuation, exact_point

Verdict = Literal["good", "bad", "mixed", "unknown"]
Basis = Literal["proof", "statistical"]

INTERRUPTION = "an interruption"  # what stopped a map that was stored while its job ran


@dataclass(frozen=True)
class Part:
    """A convex part of a tile. An `unknown` part is undecided."""

    constraints: Piece
    verdict: Literal["good", "bad", "unknown"]
    probability: tuple[float, float] | None = None  # of the first probabilistic property
    timelock: bool = False  # a timelock is reachable at every point of this part


@dataclass(frozen=True)
class Judgement:
    """How a tile fares against the properties. Its parts do not overlap, and together they are the tile."""

    verdict: Verdict
    basis: Basis
    parts: tuple[Part, ...]
    witness: Mapping[str, Any] | None = None  # a timed run that violates a property, as it is stored
    notes: tuple[str, ...] = ()  # timelocks, Zeno runs, why it is unknown
    violated: tuple[str, ...] = ()  # the properties that fail on some part


@dataclass(frozen=True)
class Tile:
    """A convex set of valuations, inside the box, that all allow the same sequences of edges."""

    id: int
    point: Point
    constraints: Piece
    states: int
    transitions: int
    shrunk: bool = False  # narrowed to make the exploration stop
    judgement: Judgement | None = None


class UntiledArea(NamedTuple):
    """A part of the box that has no tiles yet: a convex piece, less some holes."""

    constraints: Piece
    holes: tuple[Piece, ...] = ()
    shrunk: bool = False


Batch = tuple[UntiledArea, ...]  # what a worker takes at once


@dataclass(frozen=True)
class Frontier:
    """Where an unfinished cartography goes on."""

    grid: tuple[Batch, ...] = ()  # may hold integer points
    holes: tuple[Batch, ...] = ()
    given_up: tuple[Batch, ...] = ()
    settled: int = 0  # how many tiles these tasks follow; later ones come from a task that was cut short
    hole_tiles: int = 0
    hole_work: int = 0
    shown: tuple[UntiledArea, ...] | None = field(default=None, compare=False)  # what is left after those later tiles

    def tasks(self) -> tuple[UntiledArea, ...]:
        return tuple(task for batch in self.grid + self.holes + self.given_up for task in batch)


@dataclass(frozen=True, repr=False)
class MapData:
    """Points and constraints have one coordinate for each key of `ranges`, in that order."""

    ranges: Mapping[str, tuple[Fraction, Fraction]]
    tiles: tuple[Tile, ...]
    uncovered: Region = ()
    excluded: Region = ()  # outside the model's initial constraint
    order: tuple[str, ...] = ()  # the parameters as the box lists them: the first two are the default axes
    fixed: Mapping[str, Fraction] = field(default_factory=dict)
    cover: Literal["dense", "grid"] = "dense"
    hole_tiles: int | None = None  # the budget for the holes between grid points, if the user gave one
    stopped: str | None = None  # the limit that cut the job short
    model: str = ""  # the path of the model's file
    model_digest: str = ""
    constants: Mapping[str, str] = field(default_factory=dict)
    properties: tuple[str, ...] = ()
    guarantee: str | None = None  # one sentence on what the verdicts mean
    statistics: Mapping[str, float] = field(default_factory=dict)  # seed, alpha, beta, delta, epsilon
    senders: Mapping[str, str] = field(default_factory=dict)  # the automaton that is marked as timing each action
    frontier: Frontier | None = None
    annotations: Annotations = field(default_factory=Annotations)  # design points, units and tolerances

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(self.ranges)

    def region(self, verdict: Literal["good", "bad", "unknown"]) -> Region:
        parts = (part for tile in self.tiles if tile.judgement for part in tile.judgement.parts)
        return tuple(part.constraints for part in parts if part.verdict == verdict)

    def without_colours(self, keep_proofs: bool = False) -> Self:
        def cleared(tile: Tile) -> Tile:
            is_kept = tile.judgement is None or (keep_proofs and tile.judgement.basis == "proof")
            return tile if is_kept else replace(tile, judgement=None)

        return replace(self, tiles=tuple(map(cleared, self.tiles)))

    def tile_at(self, point: Valuation) -> Tile | None:
        """A tile that holds the point. Where several do, they have the same traces."""
        exact = exact_point(point, self.parameters)
        return next((tile for tile in self.tiles if in_piece(tile.constraints, exact)), None)

    def verdict_at(self, point: Valuation) -> Literal["good", "bad", "unknown"]:
        exact = exact_point(point, self.parameters)
        parts = (part for tile in self.tiles if tile.judgement for part in tile.judgement.parts)
        found = {part.verdict for part in parts if in_piece(part.constraints, exact)} - {"unknown"}
        return found.pop() if len(found) == 1 else "unknown"
