"""The good parts from which a timelock is reachable."""

from dataclasses import dataclass
from fractions import Fraction

from pta.linear import Region
from synthesis.results import MapData, Part

# A part without the mark is not thereby free of timelocks: its tile may carry this note, or predate the marks.
UNSETTLED = "the search for timelocks did not end within its budget, so a good part without the mark may hold one"


def timelock_parts(result: MapData) -> list[Part]:
    """The parts with a timelock mark, both of the box and of the tiles."""
    return [part for judgement in result.judgements() for part in judgement.parts if part.timelock]


@dataclass(frozen=True)
class TimelockSummary:
    region: Region  # in the form of `Summary.good`
    share: Fraction | float  # of the box's volume
    share_interval: tuple[float, float] | None  # if the share is an estimate
    # The most robust point's margin if marked parts count against it. None if it lies in one.
    clearance: Fraction | float | None
