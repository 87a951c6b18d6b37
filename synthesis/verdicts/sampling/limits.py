"""Boxes that simulation refuses: those with too many parameters, and those too fine for floating point."""

from itertools import pairwise

from pta.errors import InputError
from pta.model.clock_usage import conditions_of
from pta.model.evaluation import is_timed
from pta.model.expressions import Constant
from synthesis.verdicts.sampling.claim import SampledClaim

MOST_PARAMETERS = 10
# Two planes that are nearer than about 1e-13 of the largest value in the box are taken for one.
_NARROWEST_RANGE, _FINEST_GAP = 1e-9, 5e-13
_LARGE = 1e6  # in a smaller box, constants that are so near each other differ only by rounding


def require_mappable(claim: SampledClaim) -> None:
    if (count := len(claim.ranges)) > MOST_PARAMETERS:
        message = f"simulation colours a box of at most {MOST_PARAMETERS} parameters, and this has {count}"
        raise InputError(message, hint="give some of them one value")
    for name, (low, high) in zip(claim.model.parameters, claim.ranges, strict=True):
        size = max(abs(float(low)), abs(float(high)))
        if 0 < high - low < _NARROWEST_RANGE * size:
            message = f"the range of '{name}' is too narrow, beside its values, for simulation in floating point"
            raise InputError(message, hint="make the parameter an offset from a constant, or widen its range")
        if size > _LARGE and (gap := _finest_gap(claim)) < _FINEST_GAP * size:
            message = f"the range of '{name}' is too large for simulation to resolve times that differ by {gap:g}"
            raise InputError(message, hint="map its small values in a box of their own")


def _finest_gap(claim: SampledClaim) -> float:
    """Between the constants that the model and the property compare clocks and parameters with."""
    locations = (location for automaton in claim.model.automata for location in automaton.locations)
    conditions = [claim.formula, *(each for location in locations for each in conditions_of(location))]
    nodes = (node for condition in conditions if is_timed(condition) for node in condition.walk())
    values = {0, 1} | {node.value for node in nodes if isinstance(node, Constant) and node.type in ("int", "real")}
    return min(float(after - before) for before, after in pairwise(sorted(values)))
