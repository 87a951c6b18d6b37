"""Joins the answers to several queries, each found apart, into the answer to a formula over them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from pta.model.expressions import Operation
from smc.statistics.samples import Conclusion, Decision, Estimate, Tally


def combined(formula: Operation, outcomes: Sequence[Conclusion]) -> Conclusion:
    """`outcomes` are those of its operands. It holds if they all do."""
    method = "; ".join(dict.fromkeys(filter(None, (outcome.method for outcome in outcomes))))
    tally, complete = reduce(Tally.plus, (each.tally for each in outcomes)), all(each.complete for each in outcomes)
    notes = tuple(dict.fromkeys(note for each in outcomes for note in each.notes))
    regions = [each.indifference for each in outcomes if isinstance(each, Decision) and each.indifference]
    region = (min(low for low, _ in regions), max(high for _, high in regions)) if regions else None
    if formula.operator in ("and", "or", "not"):
        verdicts, deciding = [each.verdict for each in outcomes if isinstance(each, Decision)], formula.operator == "or"
        verdict = deciding if deciding in verdicts else None if None in verdicts else not deciding
        if formula.operator == "not" and verdict is not None:
            verdict = not verdict
        return Decision(verdict, method, tally, complete, region, notes=notes if verdict is None else ())
    low, high = _applied(formula, outcomes)
    if formula.type == "bool":
        if low != high:
            notes += ("the intervals of its parts do not decide it; a smaller --epsilon narrows them",)
        return Decision(bool(low) if low == high else None, method, tally, complete, region, notes=notes)
    points = [
        replace(each, interval=(each.value,) * 2) if isinstance(each, Estimate) and each.value is not None else each
        for each in outcomes
    ]
    least, most = _applied(formula, points)
    is_fair = (
        all(getattr(each, "value", 0) is not None for each in outcomes) and most - least <= 1e-9 * abs(most) < 1e300
    )
    return Estimate((least + most) / 2 if is_fair else None, (low, high), method, tally, complete, notes)


def _applied(formula: Operation, outcomes: Sequence[Conclusion]) -> tuple[float, float]:
    import numpy as np

    from smc.solving.arithmetic import applied
    from smc.solving.graphs import Enclosure

    ends = [
        each.interval if isinstance(each, Estimate) else (each.verdict is True, each.verdict is not False)
        for each in outcomes
    ]
    low, high = applied(formula, [Enclosure(np.array([a]), np.array([b])) for a, b in ends], np.array([True]), False)
    return float(low[0]), float(high[0])
