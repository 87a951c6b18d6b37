"""The best good point for an objective: exactly for a sum of parameters, and otherwise the best that a search finds."""

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from pta.errors import InputError
from pta.geometry.points import rational_point
from pta.geometry.polyhedra import Polyhedron, polyhedron
from pta.geometry.regions import merge, without
from pta.linear import Constraint, Point, box_piece, closure, constraint, in_piece
from pta.model import Model
from pta.model.evaluation import Affine, Environment, compile_expression, unit_forms
from pta.model.properties import Formula, Objective, Peak, Probability, Reward
from pta.runtime.limits import Limits
from pta.runtime.workers import Workers
from synthesis.exploration.admitted import admitted
from synthesis.results import MapData, Optimum
from synthesis.summary.timelocks import UNSETTLED, timelock_parts
from synthesis.verdicts.settings import Statistics

_NEARLY = Fraction(1, 1000)  # of the objective's range on the box: how near a point gets to a bound that none attains
_OPEN_FACE = "the best value, {:.10g}, lies on a face that is not good, so points come as near to it as one likes"
_SEARCHED = "this is the best of the points that were tried"
_ESTIMATED = f"{_SEARCHED}; its interval comes from runs that played no part in that"
_UNDECIDED = "an undecided point may be better"
_AUDITED = "the map is audited, so this point, like any other, may be wrongly good"
_WITHOUT_TIMELOCKS = "good points at which a timelock is reachable are left out"
_ONLY_TIMELOCKS = "a timelock is reachable at this point, as at every good one"
_PERHAPS_A_TIMELOCK = "a timelock is not ruled out at this point, as the search for them ran out of budget"
_MERGED_NEIGHBOURS = 64


def _candidates(result: MapData) -> tuple[list[Polyhedron], list[str]]:
    """The good region, with a note. A property often holds only because time stops, and then the cost is least too."""
    size, marked = len(result.ranges), timelock_parts(result)
    good = [part for part in result.parts() if part.verdict == "good"]
    # The box and each tile have a search of their own, and one may have marked what another had no budget for.
    locked = merge((polyhedron(size, part.constraints) for part in marked), _MERGED_NEIGHBOURS)
    free = without((polyhedron(size, part.constraints) for part in good if not part.timelock), locked)
    if free or not marked:
        return free, [_WITHOUT_TIMELOCKS] * bool(marked)
    return without((polyhedron(size, part.constraints) for part in good), []), [_ONLY_TIMELOCKS]


def _may_hide_a_timelock(result: MapData, point: Point) -> bool:
    """Whether a search for timelocks there ran out of budget, and no tile's search made up for it."""
    if any(in_piece(part.constraints, point) for part in timelock_parts(result)):
        return False
    tiles = [tile.judgement for tile in result.tiles if tile.judgement and in_piece(tile.constraints, point)]
    searches = tiles or ([result.colours.judgement] if result.colours else [])
    return bool(searches) and all(UNSETTLED in judgement.notes for judgement in searches)


def optimum(result: MapData, model: Model, objective: Objective, workers: Workers, limits: Limits) -> Optimum:
    found = _best(result, model, objective, workers, limits)
    is_doubtful = found.point is not None and _may_hide_a_timelock(result, found.point)
    return replace(found, notes=(*found.notes, _PERHAPS_A_TIMELOCK)) if is_doubtful else found


def _best(result: MapData, model: Model, objective: Objective, workers: Workers, limits: Limits) -> Optimum:
    box = list(result.ranges.values())
    if result.properties:
        shapes, notes = _candidates(result)
    else:
        shapes, notes = without([polyhedron(len(box), (*box_piece(box), *admitted(model)))], []), []
    if not shapes:
        return Optimum(None)
    notes += [_AUDITED] * bool(result.audit)
    sign, formula = 1 if objective.goal == "minimise" else -1, objective.formula
    if isinstance(formula, Probability | Reward | Peak):
        from synthesis.verdicts.sampling.checker import estimate_at
        from synthesis.verdicts.sampling.claim import SampledClaim
        from synthesis.verdicts.sampling.search import least_by_runs

        statistics = Statistics().filled_from(result.statistics)
        claim = SampledClaim(model, formula, objective.text, "objective", box, statistics, statistics.alpha or 0.0)
        point = least_by_runs(claim, sign, shapes, workers, limits)
        found = estimate_at(claim, point, "optimum", limits)
        value, low, high = (_finite(each) for each in (found.value, *found.interval))
        return Optimum(point, value, (low, high), False, (*notes, _ESTIMATED, *found.notes))
    assert not isinstance(formula, Formula)
    evaluate = compile_expression(formula)

    def value_at(point: Point) -> float:
        return float(evaluate(Environment(parameters=point)))

    try:
        form = evaluate(Environment(parameters=unit_forms(len(box))))
    except InputError:  # it is not linear
        form = None
    if not isinstance(form, Affine):
        from synthesis.verdicts.sampling.search import least_by_values

        point, is_proved = least_by_values(lambda each: sign * value_at(each), box, shapes), False
        notes.append(_SEARCHED)
    else:
        signed = constraint([sign * each for each in form.numbers[:-1]], 0, ">=")
        point, bound = _least_on_a_line(signed, box, shapes)
        notes += [_OPEN_FACE.format(value_at(bound))] * (point != bound)
        is_proved = not result.audit and not (result.region("unknown") or _has_colourless_parts(result))
        notes += [_UNDECIDED] * (not is_proved and not result.audit)
    return Optimum(point, value_at(point), (value_at(point),) * 2, is_proved, tuple(notes))


def _has_colourless_parts(result: MapData) -> bool:
    return bool(result.properties and result.uncovered and not (result.colours and result.colours.is_final))


def _finite(number: float | None) -> float | None:
    return number if number is not None and math.isfinite(number) else None


def _least_on_a_line(
    form: Constraint, box: list[tuple[Fraction, Fraction]], shapes: list[Polyhedron]
) -> tuple[Point, Point]:
    """A point where the form is least, or nearly so; and one of the closure where it is least."""

    def lows() -> Iterator[tuple[Fraction, bool, Polyhedron]]:
        for shape in shapes:
            least = shape.minimum(form.coefficients)
            assert least is not None
            yield least.value, not least.attained, shape

    least, is_open, shape = min(lows(), key=lambda found: found[:2])
    reach = _NEARLY * sum(
        abs(factor) * (high - low) for factor, (low, high) in zip(form.coefficients, box, strict=True)
    )
    near = constraint([-each for each in form.coefficients], least + is_open * reach, ">=")
    at_least = constraint([-each for each in form.coefficients], least, ">=")
    point = rational_point(shape.where(near))
    bound = rational_point(polyhedron(len(box), [*closure(shape.constraints()), at_least])) if is_open else point
    assert point is not None and bound is not None
    return point, bound
