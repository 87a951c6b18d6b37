"""When to take the steps of a trace: exact times that satisfy every guard and invariant on the way."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import count, pairwise
from typing import NamedTuple

from pta.linear import Number, Piece, Point, constraint
from pta.model import RateInterval
from pta.model.semantics import Network, State, Step

_ONE = -1  # the key of a form's constant
# A linear form over the unknowns. Those are, for each clock, the time at which it would have shown 0, then the time of
# the start, of each step, and of the end. Last come the gains: how far a clock that drifts moves in one delay.
_SparseForm = dict[int, Number]
TimeWindow = tuple[Number, Number]  # the earliest and the latest time


class _Inequality(NamedTuple):
    """A form that must not be negative."""

    form: _SparseForm
    strict: bool


class Timing(NamedTuple):
    clocks: Point  # at the start
    delays: Point  # before each step, and after the last
    gains: list[dict[str, Number]]  # in each of those delays, of the clocks whose rate lies in an interval


def _combine(terms: Iterable[tuple[Number, _SparseForm]]) -> _SparseForm:
    total: _SparseForm = defaultdict(int)
    for factor, form in terms:
        if factor:
            for unknown, coefficient in form.items():
                total[unknown] += factor * coefficient
    return {unknown: coefficient for unknown, coefficient in total.items() if coefficient}


def _rows(
    network: Network, trace: Sequence[Step], point: Point, ending: Piece, gains: list[dict[int, int]]
) -> list[_Inequality]:
    """`gains` has, for each delay, the unknown of each clock that drifts."""
    assert network.start is not None
    rows: list[_Inequality] = []
    parameters: list[_SparseForm] = [{_ONE: value} for value in point]
    now = len(network.clocks)
    clocks: list[_SparseForm] = [{now: 1, clock: -1} for clock in range(now)]

    def value(numbers: Sequence[Number]) -> _SparseForm:
        return _combine(zip(numbers, (*parameters, *clocks, {_ONE: 1}), strict=True))

    def require(piece: Piece) -> None:
        sides = (side for part in piece for side in part.inequalities())
        rows.extend(_Inequality(value((*side.coefficients, side.constant)), side.relation == ">") for side in sides)

    def wait(state: State) -> None:
        nonlocal now
        assert state.invariant is not None
        require(state.invariant)
        now += 1
        delay: _SparseForm = {now: 1, now - 1: -1}
        rows.append(_Inequality(delay, False))
        if state.urgent:
            rows.append(_Inequality(_combine([(-1, delay)]), False))
        for clock, rate in enumerate(state.stated_rates):
            if isinstance(rate, RateInterval):
                gain: _SparseForm = {gains[now - len(clocks) - 1][clock]: 1}
                rows.append(_Inequality(_combine([(1, gain), (-rate.low, delay)]), False))
                rows.append(_Inequality(_combine([(-1, gain), (rate.high, delay)]), False))
            clocks[clock] = _combine(
                [(1, clocks[clock]), (1, gain) if isinstance(rate, RateInterval) else (rate, delay)]
            )
        require(state.invariant)  # it is convex, so it holds in between too

    require(network.start)
    wait(network.initial)
    for step in trace:
        require(step.move.guard)
        for clock, form in [(clock, value(numbers)) for clock, numbers in step.resets]:
            clocks[clock] = form
        wait(step.target)
    require(ending)
    return rows


def _holds(row: _Inequality, values: Sequence[Number]) -> bool:
    total = sum(c if unknown == _ONE else c * values[unknown] for unknown, c in row.form.items())
    return total > 0 if row.strict else total >= 0


def _is_difference(row: _Inequality) -> bool:
    coefficients = [c for unknown, c in row.form.items() if unknown != _ONE]
    return len(coefficients) in (0, 2) and sum(coefficients) == 0


def _earliest(rows: list[_Inequality], size: int) -> Point | None:
    """The least solution of a system of difference constraints, by Bellman and Ford.

    A strict bound is passed by a small margin, which is chosen to be a round number.
    """
    pushes: list[list[tuple[int, Number, bool]]] = [[] for _ in range(size)]
    for form, strict in rows:
        if unknowns := sorted(form.keys() - {_ONE}, key=form.__getitem__):
            earlier, later = unknowns
            pushes[earlier].append((later, Fraction(-form.get(_ONE, 0), form[later]), strict))
        elif not _holds(_Inequality(form, strict), ()):
            return None
    least: list[tuple[Number, int]] = [(0, 0)] * size  # a value, and how many margins above it
    lengths, pending, waiting = [0] * size, deque(range(size)), set(range(size))
    while pending:
        earlier = pending.popleft()
        waiting.remove(earlier)
        for later, gap, strict in pushes[earlier]:
            if (pushed := (least[earlier][0] + gap, least[earlier][1] + strict)) > least[later]:
                least[later], lengths[later] = pushed, lengths[earlier] + 1
                if lengths[later] > size:
                    return None
                if later not in waiting:
                    waiting.add(later)
                    pending.append(later)
    margins = (Fraction(1, factor * 10**digits) for digits in count() for factor in (1, 2))
    candidates = (tuple(value + above * margin for value, above in least) for margin in margins)
    return next(values for values in candidates if all(_holds(row, values) for row in rows))


def _by_linear_program(rows: list[_Inequality], size: int) -> Point | None:
    from pta.geometry.polyhedra import find_point

    dense = (
        constraint([form.get(unknown, 0) for unknown in range(size)], form.get(_ONE, 0), ">" if strict else ">=")
        for form, strict in rows
    )
    return find_point(size, dict.fromkeys(dense))


def find_timing(
    network: Network, trace: Sequence[Step], point: Point, ending: Piece = (), windows: Sequence[TimeWindow] = ()
) -> Timing | None:
    """Times for the steps of a trace at one point, with a last delay after which `ending` holds; or None."""
    if network.start is None or any(step.target.invariant is None for step in trace):
        return None
    start, states = len(network.clocks), [network.initial, *(step.target for step in trace)]
    unknowns = count(times := start + len(trace) + 2)
    gains = [
        {clock: next(unknowns) for clock, rate in enumerate(state.stated_rates) if isinstance(rate, RateInterval)}
        for state in states
    ]
    rows = _rows(network, trace, point, ending, gains)
    for moment, (low, high) in enumerate(windows, start + 1):
        rows += [
            _Inequality({moment: 1, start: -1, _ONE: -low}, False),
            _Inequality({moment: -1, start: 1, _ONE: high}, False),
        ]
    values = (_earliest if all(map(_is_difference, rows)) else _by_linear_program)(rows, next(unknowns))
    if values is None:
        return None
    return Timing(
        tuple(values[start] - value for value in values[:start]),
        tuple(later - earlier for earlier, later in pairwise(values[start:times])),
        [{network.model.clocks[clock]: values[unknown] for clock, unknown in each.items()} for each in gains],
    )
