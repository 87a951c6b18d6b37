"""Heat maps: the scale of colours, and a slice through a grid of estimates."""

import math
import re
from typing import TYPE_CHECKING, Literal, NamedTuple

from synthesis.maps.view import View
from synthesis.results import Heat, MapData

if TYPE_CHECKING:
    import numpy

    Heights = numpy.typing.NDArray[numpy.float64]

_THRESHOLD = re.compile(r"\b([PR])(?:\{[^}]*\})?(?:min|max)?\s*[<>]=?\s*(\d*\.?\d+(?:[eE][-+]?\d+)?)\s*\[")
_RARE = 0.01  # a threshold this close to 0 or 1 calls for a logarithmic scale
_MOST_DIGITS = 12
_POINTS_FOR_SMOOTHING = 16  # along an axis, for each pass


class HeatScale(NamedTuple):
    """Colours follow the height of a value. That is the value itself, its number of nines, or its logarithm."""

    quantity: str
    kind: Literal["linear", "nines", "logarithmic"]
    low: float
    high: float
    threshold: float | None = None

    def height(self, value: float) -> float:
        """Within the ends of the scale."""
        if self.kind == "nines":
            value = -math.log10(1 - value) if value < 1 else self.high
        elif self.kind == "logarithmic":
            value = math.log10(value) if value > 0 else self.low
        return min(max(value, self.low), self.high)

    def middle(self, interval: tuple[float, float]) -> float:
        return self.height(sum(interval) / 2)

    def ticks(self) -> dict[float, str]:
        """The labels of the colour bar, by their heights. A linear scale has none of its own."""
        if self.kind == "linear":
            return {}
        steps = range(math.ceil(self.low), math.floor(self.high) + 1)
        if self.kind == "nines":
            return {step: f"0.{'9' * step}" if step else "0" for step in steps}
        return {step: f"{10.0**step:g}" for step in steps}


def heat_scale(result: MapData) -> HeatScale | None:
    """One scale for all the slices of a map. None if it has no values to draw."""
    heat = result.heat
    if heat:
        values = sorted(value for value in heat.values if value is not None)
    else:
        values = sorted(end for part in result.parts() for end in part.probability or ())
    if not values:
        return None
    is_reward = heat is not None and heat.quantity == "reward"
    stated = (found for text in ([heat.property] if heat else result.properties) for found in _THRESHOLD.findall(text))
    threshold = next((float(number) for operator, number in stated if (operator == "R") == is_reward), None)
    if is_reward:
        return HeatScale("expected reward", "linear", *_round_ends(values[0], values[-1]), threshold)

    level = values[len(values) // 2] if threshold is None else threshold
    if not 0 < (rarity := min(level, 1 - level)) <= _RARE * 1.001:
        low, high = _round_ends(values[0], values[-1]) if values[-1] - values[0] > values[-1] * 1e-6 else (0.0, 1.0)
        return HeatScale("probability", "linear", low, min(high, 1.0), threshold)
    # The scale ends two digits past the threshold, or where the runs can no longer tell values apart.
    digits = min(math.ceil(-math.log10(rarity) - 1e-6) + 2, math.log10(max(heat.runs, 10)) if heat else _MOST_DIGITS)
    if level > 0.5:
        scale = HeatScale("probability", "nines", 0, digits, threshold)
        return scale._replace(low=max(0, min(math.floor(scale.height(values[0])), math.floor(digits) - 2)))
    scale = HeatScale("probability", "logarithmic", -digits, 0, threshold)
    return scale._replace(high=min(0, max(math.ceil(scale.height(values[-1])), math.ceil(-digits) + 2)))


def _round_ends(low: float, high: float) -> tuple[float, float]:
    step = 10.0 ** math.floor(math.log10((high - low) / 2 or abs(high) or 1))
    ends = math.floor(low / step + 1e-9) * step, math.ceil(high / step - 1e-9) * step
    return ends if ends[0] < ends[1] else (ends[0] - step, ends[1] + step)


def grid_heights(heat: Heat, scale: HeatScale) -> "Heights":
    """NaN where there is no estimate.

    On a logarithmic scale, estimates from a handful of rare runs form terraces. On a fine grid, each is therefore
    averaged with its neighbours.
    """
    import numpy

    listed = [math.nan if value is None else scale.height(value) for value in heat.values]
    heights = numpy.array(listed).reshape(heat.counts)
    for axis, count in enumerate(heat.counts):
        layers = heights.swapaxes(0, axis)
        for _ in range(min(count // _POINTS_FOR_SMOOTHING, 3) if scale.kind != "linear" else 0):
            mean = (layers[:-2] + 2 * layers[1:-1] + layers[2:]) / 4
            layers[1:-1] = numpy.where(numpy.isnan(mean), layers[1:-1], mean)
    return heights


def heat_slice(heat: Heat, scale: HeatScale, view: View) -> "Heights":
    """The heights in the plane of a view, by row and column. Between the layers of the grid they are interpolated."""
    import numpy

    heights = grid_heights(heat, scale)
    for axis, (name, (low, high)) in reversed(list(enumerate(view.ranges.items()))):
        if name in view.at:
            below, share = divmod((view.at[name] - low) / (high - low or 1) * (heat.counts[axis] - 1), 1)
            lower, upper = (heights.take([index], axis).squeeze(axis) for index in (below, below + bool(share)))
            heights = numpy.asarray(lower + float(share) * (upper - lower))
    if len(view.axes) < 2:
        return heights.reshape(1, -1)
    across, up = (list(view.ranges).index(name) for name in view.axes)
    return heights.T if across < up else heights
