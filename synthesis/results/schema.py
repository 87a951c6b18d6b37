"""The shape of a stored cartography, which msgspec checks. docs/results.md says what the fields mean.

Fields that are not listed here are ignored. A field that the first release did not write needs a default.
"""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from pta.linear import Relation
from synthesis.results import Basis, Coverage, Verdict

StoredNumber = Annotated[str, Meta(pattern=r"^-?\d+(/[1-9]\d*|\.\d+)?$", max_length=4000)]
StoredTolerance = Annotated[str, Meta(pattern=r"^\d+(/[1-9]\d*|\.\d+)?%?$", max_length=4000)]
StoredCount = Annotated[int, Meta(ge=0)]
StoredChance = Annotated[float, Meta(ge=0, le=1)]
StoredPiece = list[str]
StoredRow = tuple[tuple[int, ...], int, Relation]
StoredBatches = list[list[tuple[list[StoredRow], list[list[StoredRow]], bool]]]


class StoredPart(Struct):
    constraints: StoredPiece
    verdict: Literal["good", "bad", "unknown"]
    probability: tuple[StoredChance, StoredChance] | None
    timelock: bool = False


class StoredJudgement(Struct, kw_only=True):
    verdict: Verdict = "unknown"
    basis: Basis | None = None
    parts: tuple[StoredPart, ...] = ()
    witness: dict[str, Any] | None = None
    notes: tuple[str, ...] = ()
    violated: tuple[str, ...] = ()


class StoredTile(StoredJudgement):
    id: StoredCount
    point: dict[str, StoredNumber]
    constraints: StoredPiece
    states: StoredCount
    transitions: StoredCount
    shrunk: bool


class StoredAudit(Struct):
    good: StoredChance
    bad: StoredChance
    of: Literal["colour", "box"]


class StoredColours(StoredJudgement):
    final: bool
    audit: StoredAudit | None


class StoredHeat(Struct):
    quantity: Literal["probability", "reward"]
    property: str
    counts: tuple[Annotated[int, Meta(ge=1)], ...]
    values: tuple[float | None, ...]
    runs: StoredCount


class StoredOptimum(Struct):
    point: dict[str, StoredNumber] | None
    value: float | None
    interval: tuple[float | None, float | None]
    is_proved: bool
    notes: tuple[str, ...]


class StoredWitness(Struct):
    """What is shown of a witness as it stands. Its steps are checked when it is replayed."""

    text: list[str]
    property: str = "a property"
    reason: str = "as it was stored"


class StoredFrontier(Struct):
    settled: StoredCount
    hole_tiles: StoredCount
    hole_work: StoredCount
    grid: StoredBatches
    holes: StoredBatches
    given_up: StoredBatches
    work: StoredCount = 0


class StoredStatistics(Struct, omit_defaults=True):
    seed: StoredCount | None = None
    alpha: StoredChance | None = None
    beta: StoredChance | None = None
    delta: StoredChance | None = None
    epsilon: Annotated[float, Meta(gt=0, le=1e300)] | None = None
    effort: Annotated[float, Meta(gt=0, le=1e300)] | None = None


class StoredMap(Struct):
    complete: bool
    stopped: str | None
    model: str
    model_digest: str
    constants: dict[str, str]
    parameters: list[str]
    box: dict[str, tuple[StoredNumber, StoredNumber]]
    fixed: dict[str, StoredNumber]
    cover: Coverage
    tiles: list[StoredTile]
    uncovered: list[StoredPiece]
    excluded: list[StoredPiece]
    hole_tiles: StoredCount | None = None
    properties: tuple[str, ...] = ()
    guarantee: str | None = None
    statistics: StoredStatistics | None = None
    senders: dict[str, str] | None = None
    resume: StoredFrontier | None = None
    colours: StoredColours | None = None
    surveys: dict[Annotated[str, Meta(pattern=r"^\d{1,9}$")], StoredColours] | None = None
    heat: StoredHeat | None = None
    objective: str | None = None
    optimum: StoredOptimum | None = None
    rewards_digest: str = ""
    designs: dict[str, dict[str, StoredNumber]] | None = None
    units: dict[str, str] | None = None
    tolerances: dict[str, StoredTolerance] | None = None
