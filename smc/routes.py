"""Which properties of a chain or a decision process are solved before any run is made, or in place of all runs."""

import math
from dataclasses import replace

from pta.errors import InputError
from pta.model import Model
from pta.model.expressions import Constant, Expression
from pta.model.properties import Measure, Probability, Quantified, Steady
from pta.runtime.console import Progress
from pta.runtime.limits import LimitReached, Limits
from smc.monitors.formula import is_bounded
from smc.monitors.nested import has_nested
from smc.monitors.reach import beyond_runs
from smc.monitors.until import as_simple_until
from smc.schedulers import UNIFORM
from smc.solving.engines import can_be_listed, chain_solver
from smc.statistics.samples import Conclusion, Decision, Estimate, Tally

_QUICK = 1 / 64  # the effort of a try at what runs could answer too


def _effort(formula: Expression, has_choices: bool) -> float:
    """How hard to try solving what runs could answer too."""
    parts = list(formula.walk())
    if has_choices and any(isinstance(part, Measure) for part in parts):
        return math.inf  # Runs give one side only.
    if any(isinstance(part, Measure) and part.type != "bool" for part in parts[1:]):
        return 1.0  # Arithmetic widens the intervals of runs.
    queries = [part for part in parts if isinstance(part, Probability)]
    may_not_end = any(not (is_bounded(each.path) or as_simple_until(each.path)) for each in queries)
    is_nested = any(has_nested(part) for part in parts if isinstance(part, Measure))
    return _QUICK if may_not_end or is_nested else 0.0


def solved(
    model: Model, formula: Expression, scheduler: int | None, wants_runs: bool, limits: Limits, progress: Progress
) -> tuple[Conclusion | None, bool]:
    """What listing the states shows, and whether that is the answer. If not, runs are to follow."""
    has_choices = model.kind == "mdp" and scheduler is None
    needed = (
        "a number" if isinstance(formula, Constant) and formula.type != "bool" else beyond_runs(formula, has_choices)
    )
    if not can_be_listed(model):
        if needed and not any(isinstance(part, Quantified) for part in formula.walk()):
            raise InputError(f"{needed} is supported only on a dtmc, a ctmc or an mdp, with values for all constants")
        return None, False
    has_optimum = any(getattr(part, "optimum", None) for part in formula.walk())
    if scheduler not in (None, UNIFORM) or (has_optimum and not has_choices):
        if needed:
            raise InputError(f"{needed} cannot be answered under this --scheduler", hint="leave the option out")
        return None, False
    effort = math.inf if needed else 0.0 if wants_runs else _effort(formula, has_choices)
    if not effort or not (solver := chain_solver(model, limits, progress, effort, has_choices)):
        return None, False
    found: Conclusion | None = None
    try:
        for found in solver.answers(formula, seeks_fraction=True):  # noqa: B007
            pass
    except (LimitReached, KeyboardInterrupt):
        return replace(found or nothing_known(formula), complete=False), True
    if solver.obstacle is None and found and (needed or has_choices or solver.is_settled):
        return found, True
    if not needed:
        return found if has_choices else None, False
    assert solver.obstacle is not None
    if found is None or _is_empty(found):
        raise InputError(f"{needed} cannot be simulated, and {solver.obstacle.message}", hint=solver.obstacle.hint)
    return replace(found, notes=(*found.notes, f"only bounds are known: {solver.obstacle.message}")), True


def nothing_known(formula: Expression) -> Conclusion:
    method, anything = "stopped before an answer was found", isinstance(formula, Probability | Steady)
    if formula.type == "bool":
        return Decision(None, method, Tally())
    return Estimate(None, (0.0, 1.0) if anything else (-math.inf, math.inf), method, Tally())


def _is_empty(found: Conclusion) -> bool:
    known = found.interval if isinstance(found, Estimate) else found.bounds
    return known is None or known == (0, 1) or not math.isfinite(known[1] - known[0])


def narrowed(sampled: Conclusion, proved: Conclusion | None) -> Conclusion:
    """What runs have shown, within the bounds from a part of the states."""
    if isinstance(sampled, Estimate) and isinstance(proved, Estimate):
        (low, high), (least, most) = sampled.interval, proved.interval
        interval = min(max(low, least), most), max(min(high, most), least)
        if interval != sampled.interval:
            return replace(sampled, value=None, interval=interval, method=f"{sampled.method}; {proved.method}")
    return sampled
