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
Coverage = Literal["auto", "dense", "grid", "none"]  # "auto" is dense, but within a budget once the box has its colours

INTERRUPTION = "an interruption"  # what stopped a map that was stored while its job ran
ONLY_QUERIES = "'=?' has no threshold, so it gives values and no verdict"  # a note on every judgement of such a map


@dataclass(frozen=True)
class Part:
    """A convex part of a tile, or of the box. An `unknown` part is undecided."""

    constraints: Piece
    verdict: Literal["good", "bad", "unknown"]
    probability: tuple[float, float] | None = None  # of the first probabilistic property
    timelock: bool = False  # a timelock is reachable at every point of this part


@dataclass(frozen=True)
class Judgement:
    """How a tile, or the box, fares against the properties. Its parts do not overlap, and make up the whole."""

    verdict: Verdict
    basis: Basis
    parts: tuple[Part, ...]
    witness: Mapping[str, Any] | None = None  # a timed run that violates a property, as it is stored
    notes: tuple[str, ...] = ()  # timelocks, Zeno runs, why it is unknown
    violated: tuple[str, ...] = ()  # the properties that fail on some part


class Audit(NamedTuple):
    """For colours that were inferred from points: the largest share of each that may be wrong."""

    good: float
    bad: float
    of: Literal["colour", "box"] = "colour"  # the volume that they are shares of


@dataclass(frozen=True)
class BoxColours:
    """What was found for the whole box at once, whatever its tiles are."""

    judgement: Judgement
    is_final: bool  # otherwise tiles may decide what is unknown here
    audit: Audit | None = None


@dataclass(frozen=True)
class Heat:
    """Estimates of a probability or an expected reward on a grid. They are outside the guarantee of the colours."""

    quantity: Literal["probability", "reward"]
    property: str
    counts: tuple[int, ...]  # how many evenly spaced values each parameter takes, both ends included
    values: tuple[float | None, ...]  # the last parameter varies fastest; None where there is no estimate
    runs: int  # behind each value


@dataclass(frozen=True)
class Optimum:
    """The best good point that was found for an objective."""

    point: Point | None  # None if no point is good
    value: float | None = None
    interval: tuple[float | None, float | None] = (None, None)  # holds the value at the point; None is an open end
    is_proved: bool = False  # whether no good point is better, but for those on the way to an open face
    notes: tuple[str, ...] = ()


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
    work: int = 0  # on all these tiles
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
    cover: Coverage = "dense"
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
    colours: BoxColours | None = None
    surveys: Mapping[int, BoxColours] = field(default_factory=dict)  # of single claims, kept until the job is finished
    heat: Heat | None = None
    objective: str | None = None  # as in "minimise: timeout + retry"
    optimum: Optimum | None = None
    rewards_digest: str = ""  # if the colours or the optimum depend on the model's rewards
    annotations: Annotations = field(default_factory=Annotations)  # design points, units and tolerances

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(self.ranges)

    def judgements(self) -> list[Judgement]:
        """The judgement of the box, and those of the tiles."""
        found = [self.colours and self.colours.judgement, *(tile.judgement for tile in self.tiles)]
        return [judgement for judgement in found if judgement]

    def parts(self) -> list[Part]:
        """Enough parts to show every colour. They overlap where tiles do, or where tiles add to the box's colours."""
        if self.colours and self.colours.is_final:
            return list(self.colours.judgement.parts)
        decided = [part for part in self.colours.judgement.parts if part.verdict != "unknown"] if self.colours else []
        return decided + [part for tile in self.tiles if tile.judgement for part in tile.judgement.parts]

    def region(self, verdict: Literal["good", "bad", "unknown"]) -> Region:
        return tuple(part.constraints for part in self.parts() if part.verdict == verdict)

    @property
    def audit(self) -> Audit | None:
        return self.colours.audit if self.colours else None

    @property
    def reach(self) -> Literal["everywhere", "audited"] | None:
        """What the guarantee covers. None for statistical colours of the first release, which hold at tested points."""
        if not self.colours and any(judgement.basis == "statistical" for judgement in self.judgements()):
            return None
        return "audited" if self.audit else "everywhere"

    def without_colours(self, keep_proofs: bool = False) -> Self:
        def is_kept(judgement: Judgement) -> bool:
            return keep_proofs and judgement.basis == "proof"

        def cleared(tile: Tile) -> Tile:
            return tile if tile.judgement is None or is_kept(tile.judgement) else replace(tile, judgement=None)

        return replace(
            self,
            tiles=tuple(map(cleared, self.tiles)),
            colours=self.colours if self.colours and is_kept(self.colours.judgement) else None,
            surveys={claim: survey for claim, survey in self.surveys.items() if is_kept(survey.judgement)},
            heat=None,
            optimum=None,
        )

    def tile_at(self, point: Valuation) -> Tile | None:
        """A tile that holds the point. Where several do, they have the same traces."""
        exact = exact_point(point, self.parameters)
        return next((tile for tile in self.tiles if in_piece(tile.constraints, exact)), None)

    def verdict_at(self, point: Valuation) -> Literal["good", "bad", "unknown"]:
        exact = exact_point(point, self.parameters)
        found = {part.verdict for part in self.parts() if in_piece(part.constraints, exact)} - {"unknown"}
        return found.pop() if len(found) == 1 else "unknown"
