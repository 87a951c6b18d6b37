"""PRISM's filters: one value from the values of a formula in a set of states."""

import math
from collections.abc import Callable

import numpy as np
from gmpy2 import mpq

from pta.errors import InputError
from pta.model.expressions import Expression
from pta.model.properties import Filter
from pta.runtime.rounding import estimate_text
from smc.solving.arithmetic import compared
from smc.solving.graphs import EPSILON, Enclosure, Numbers
from smc.solving.spaces import StateSpace
from smc.starts import state_words

_MOST_PRINTED = 1000


def filtered(node: Filter, values: Enclosure, states: Enclosure, space: StateSpace) -> Enclosure | None:
    """None if too little is known of which states are meant."""
    size, sure, possible = space.graph.size, states.low, states.high
    kind = bool if node.type == "bool" else space.graph.weights.dtype

    def everywhere(low: object, high: object) -> Enclosure:
        return Enclosure(np.full(size, low, kind), np.full(size, high, kind))

    if not possible.any():
        raise InputError("no reachable state satisfies the filter's condition", node.place)
    match node.operator:
        case "forall":
            return everywhere(values.low[possible].all(), values.high[sure].all())
        case "exists":
            return everywhere(values.low[sure].any(), values.high[possible].any())
        case "count":
            return everywhere(int(values.low[sure].sum()), int(values.high[possible].sum()))
    if not np.array_equal(sure, possible):
        return None
    members = np.flatnonzero(sure)
    low, high = values.low[members], values.high[members]
    match node.operator:
        case "min" | "max":
            return everywhere(getattr(low, node.operator)(), getattr(high, node.operator)())
        case "range":
            return everywhere(low.min(), high.max())
        case "sum" | "avg":
            count = len(members) if node.operator == "avg" else 1
            is_exact = space.graph.is_exact or (
                node.type == "int" and max(np.abs(low).sum(), np.abs(high).sum()) < 2**53
            )
            return everywhere(_total(low, count, 0 if is_exact else -1), _total(high, count, 0 if is_exact else 1))
        case "argmin" | "argmax":
            best = Enclosure(*(getattr(bound, node.operator[3:])() for bound in (low, high)))
            attains = compared("<=" if node.operator == "argmin" else ">=", values, best)
            is_alone = np.count_nonzero(attains.high & sure) == 1
            return Enclosure((attains.high if is_alone else attains.low) & sure, attains.high & sure)
    if node.operator == "state" and len(members) > 1:
        message = f"the filter needs one state, and {len(members)} reachable states satisfy its condition"
        raise InputError(message, node.place, "ask for the min, the max or the avg")
    first = np.lexsort(space.listed.valuations(members)[::-1])[0]
    return everywhere(low[first], high[first])


def _total(values: Numbers, divisor: int, side: int) -> object:
    """Rounded to that side."""
    if len(infinite := set(values[np.abs(values) == np.inf])):
        return infinite.pop() if len(infinite) == 1 else np.inf * (side or 1)
    if values.dtype == object:
        return mpq(values.sum()) / divisor
    return (values.sum() + side * (len(values) + 1) * EPSILON * np.abs(values).sum()) / divisor


def remarks_on(formula: Expression, values_of: Callable[[Expression], Enclosure], space: StateSpace) -> tuple[str, ...]:
    """The states that a filter prints, or one in which it finds its answer."""
    if not (isinstance(formula, Filter) and space.listed.is_whole):
        return ()
    if (name := formula.operator) not in ("print", "printall", "min", "max", "forall", "exists"):
        return ()
    (low, high), members = values_of(formula.operand), np.flatnonzero(values_of(formula.states).low)

    def words(state: int) -> str:
        return state_words(space.model, space.listed.valuations(np.array([state]))[:-1, 0].tolist())

    def text(state: int) -> str:
        if low.dtype == bool:
            return "undecided" if low[state] != high[state] else str(low[state]).lower()
        least, most = float(low[state]), float(high[state])
        return f"{most:.10g}" if math.isclose(least, most) else estimate_text(None, (least, most))

    if name in ("min", "max"):
        best = [members[getattr(low[members], f"arg{name}")()]] if len(members) else []
        return tuple(f"found in {words(state)}" for state in best)
    if name in ("forall", "exists"):
        telling = members[(~high if name == "forall" else low)[members]]
        return tuple(f"it {'fails' if name == 'forall' else 'holds'} in {words(state)}" for state in telling[:1])
    shown = members[(low[members] != 0) | (high[members] != 0) | (name == "printall")]
    more = [f"and {len(shown) - _MOST_PRINTED} more states"] * (len(shown) > _MOST_PRINTED)
    return *(f"{words(state)}: {text(state)}" for state in shown[:_MOST_PRINTED]), *more
