"""Exact least and greatest probabilities over all schedulers, proved for every point of a piece."""

from collections.abc import Iterator
from functools import lru_cache

from pta.linear import Piece, Point
from pta.model import Model
from pta.model.properties import Probability
from pta.runtime.limits import NO_LIMITS, Limits
from synthesis.probability.pieces import Cutter, StoppedWithBounds, ValuedPiece
from synthesis.probability.question import ProbabilityQuestion, as_until

__all__ = ["StoppedWithBounds", "ValuedPiece", "as_until", "tile_probabilities"]

_question = lru_cache(maxsize=8)(ProbabilityQuestion)  # the tiles of a map share the model's unfolded states


def tile_probabilities(
    model: Model,
    formula: Probability,
    piece: Piece,
    point: Point,
    limits: Limits = NO_LIMITS,
    *,
    threshold_only: bool = False,
    explained: bool = True,
) -> Iterator[ValuedPiece]:
    """`Pmin` or `Pmax` on disjoint pieces that together are `piece`. The first holds `point`; the rest come on demand.

    `piece` is any convex set within the model's initial constraint, usually a tile. The value is exact and constant on
    each piece, unless its notes say otherwise. With `threshold_only`, a piece may instead span all the values that give
    one verdict, which is faster. With `explained`, the first piece that a run can show to fail has a witness.
    Raises `InputError` for a path that `as_until` refuses, and `LimitReached`, which may be `StoppedWithBounds`.
    """
    return Cutter(_question(model, formula), limits, threshold_only, explained).pieces(piece, point)
