"""The colours of a map, for pictures and for the page."""

import heapq
from collections.abc import Sequence
from typing import NamedTuple


class Paint(NamedTuple):
    colour: str
    meaning: str = ""  # its line in the legend
    hatch: str = ""


# Sky blue and vermilion after Okabe and Ito. They differ in lightness too, so they survive a grey print.
# Later ones are painted over earlier ones: where tiles overlap, a verdict hides the lack of one, and bad hides good.
PAINTS = {
    "uncovered": Paint("#ffffff", "uncovered", "."),
    "undecided": Paint("#dedfe2", "undecided"),
    "no value": Paint("#dedfe2", "no value"),
    "excluded": Paint("#ffffff", "excluded", "/"),
    "good": Paint("#7cc4ef", "good"),
    "timelock": Paint("#c8e5f8", "good, timelock reachable", "\\"),
    "bad": Paint("#ea7c3c", "bad"),
    "region": Paint("#7cc4ef", "in the region"),
    # For two maps of one box. What has not changed is pale.
    "still undecided": Paint("#eeeeef", "undecided in both"),
    "still excluded": Paint("#ffffff", "excluded in both", "/"),
    "still good": Paint("#dcedf9", "good in both"),
    "still bad": Paint("#fae3d3", "bad in both"),
    "became undecided": Paint("#8d9197", "became undecided"),
    "became excluded": Paint("#8d9197", "became excluded", "/"),
    "became good": Paint("#1f7fc4", "became good"),
    "became bad": Paint("#d9560f", "became bad"),
}
# Paul Tol's light scheme, without its grey and orange, and paler: no tint may pass for a verdict.
TINTS = tuple(Paint(colour) for colour in ("#b5cfec", "#f3e8b4", "#ffcbd6", "#9bdbca", "#d5c4e8", "#d7e18e", "#c9edff"))
TINT_MEANING = "tile (tints only tell neighbours apart)"
INK = "#22262b"
HATCH_INK = "#8a8f96"
HEAT = "viridis"
VAGUE_WIDTH = 0.2  # a probability whose interval is wider than this is hatched
VAGUE = Paint("none", f"known only to ±{VAGUE_WIDTH / 2} or worse", "x")
TIMELOCK_HATCH = PAINTS["timelock"]._replace(colour="none")  # over the colour of a probability


def tints(neighbours: Sequence[set[int]]) -> list[int]:
    """An index into `TINTS` for each tile, such that neighbours differ.

    The tile with the fewest neighbours is coloured last, so that a planar map never needs more than six tints.
    """
    degrees = {tile: len(others) for tile, others in enumerate(neighbours)}
    queue, order = sorted((degree, tile) for tile, degree in degrees.items()), []
    while queue:
        _, tile = heapq.heappop(queue)
        if degrees.pop(tile, None) is not None:
            order.append(tile)
            for other in neighbours[tile] & degrees.keys():
                degrees[other] -= 1
                heapq.heappush(queue, (degrees[other], other))
    chosen, uses = [-1] * len(neighbours), [0] * len(TINTS)
    for tile in reversed(order):
        taken = [chosen[other] for other in neighbours[tile]]
        _, _, tint = min((taken.count(tint), used, tint) for tint, used in enumerate(uses))
        chosen[tile] = tint
        uses[tint] += 1
    return chosen
