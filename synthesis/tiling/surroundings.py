"""Requiring a margin where there is no map: only the values that the margin spans are mapped."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from pta.errors import InputError
from pta.model import Model
from pta.model.properties import Property
from pta.model.valuations import Valuation, exact_point
from pta.runtime.limits import NO_LIMITS, LimitReached, Limits
from synthesis.summary.designs import Terrain
from synthesis.summary.requirements import Requirement
from synthesis.tiling.job import cartography, make_box
from synthesis.verdicts.settings import Statistics


def required_margin(model: Model, margin: str) -> Requirement:
    if not model.parameters:
        hint = "give the constants ranges in a box, name the point in a line 'design:', and run cartography"
        raise InputError("a margin is a move of the parameters, and this model has none", hint=hint)
    return Requirement.of(margin, model.parameters, {})


def margin_shortfalls(
    model: Model,
    properties: Sequence[Property],
    point: Valuation,
    margin: str,
    statistics: Statistics | None = None,
    limits: Limits = NO_LIMITS,
) -> list[str]:
    """Empty if the properties hold wherever the point may move within `margin`. No value is moved below zero."""
    requirement, ranges = required_margin(model, margin), {}
    for name, value in zip(model.parameters, map(Fraction, exact_point(point, model.parameters)), strict=True):
        move = requirement.moves[name].at(value) if name in requirement.moves else 0
        ranges[name] = (value - move if value < 0 else max(value - move, Fraction(0)), value + move)
    result = cartography(make_box(model, ranges), properties=properties, statistics=statistics, limits=limits)
    design = Terrain(result).design(point)
    shortfalls = replace(requirement, warns_of_edge=False).shortfalls(design)
    if shortfalls and result.stopped and not result.region("bad"):
        raise LimitReached(result.stopped)
    return shortfalls
