"""The zones of models with stopwatches, rates, linear updates or guards over several clocks.

Schedules are mostly deterministic: a state is entered with a single value of each clock, which is a term over the
parameters. Its zone is then a line segment, traced as time passes, and a step only has to bound the delay, which
`BoundTable` does by look-ups. Any other zone is a general polyhedron, until a step leads to a single value again.
"""

from collections.abc import Hashable, Iterable, Sequence
from fractions import Fraction
from operator import mul
from typing import Any, NamedTuple

from pta.geometry.polyhedra import Polyhedron
from pta.geometry.polyhedra.motion import ExactVector, Intersection, shadow
from pta.linear import Constraint, Number, Piece, constraint
from pta.memo import Memo
from pta.model.semantics import Move, Network, State, Step
from pta.zones.bounds import INFINITY, ZERO, BoundTable
from pta.zones.dynamics import Jump
from pta.zones.matrices import exact_ratio
from pta.zones.polyhedral import PolyhedralZones, Solid
from pta.zones.scope import Scope

FORGOTTEN = INFINITY  # stands for a clock that is past every bound that it may yet be compared with


class Segment(NamedTuple):
    """The clocks start at `origin`, and move as long as the invariant allows."""

    state: State
    origin: tuple[int, ...]


class _Form(NamedTuple):
    """An affine form over the parameters and the clocks.

    `term` is its part without clocks. `factors` pairs each clock with a table that multiplies by its coefficient.
    """

    term: int
    factors: tuple[tuple[int, Memo[int, int]], ...]


class _Window(NamedTuple):
    """Constraints rewritten as bounds on a delay.

    `upper` bounds the delay, `lower` bounds its negation, and `steady` holds those that no delay affects.
    """

    upper: tuple[_Form, ...]
    lower: tuple[_Form, ...]
    steady: tuple[_Form, ...]


class _SegmentEffect(NamedTuple):
    jump: Jump
    window: _Window
    values: tuple[_Form | int, ...]  # the clocks after the step, if it is taken at once; an int names a clock to copy
    slopes: tuple[Memo[int, int] | None, ...]  # what each unit of delay adds to them
    onward: bool  # whether taking the step later only enters the same segment further along


class _SegmentPlan:
    __slots__ = ("effects", "guard", "move")

    def __init__(self, move: Move, guard: _Window) -> None:
        self.move, self.guard = move, guard
        self.effects: list[tuple[Step, _SegmentEffect]] | None = None


class SegmentZones(PolyhedralZones):
    """The `Domain` of the models that matrices cannot express."""

    def __init__(self, network: Network, scope: Scope) -> None:
        super().__init__(network, scope)
        self.bounds = BoundTable(scope)
        self._never = self.bounds.term((*[0] * self._kept, -1, 0))
        self._tables: dict[Number, Memo[int, int]] = {}
        self._windows: dict[tuple[Piece, ExactVector], _Window] = {}
        self._effects: dict[tuple[Intersection, Jump, ExactVector, ExactVector], _SegmentEffect] = {}
        self._plans: dict[State, tuple[_Window, list[_SegmentPlan]]] = {}

    def _times(self, factor: Number) -> Memo[int, int]:
        def scale(term: int) -> int:
            numbers = self.bounds.terms[term][:-1]
            table[term] = self.bounds.term((*[exact_ratio(number * factor, 1) for number in numbers], 0))
            return table[term]

        if factor not in self._tables:
            table = self._tables[factor] = Memo(scale)
        return self._tables[factor]

    def _form(self, numbers: Sequence[Number], strict: bool = False) -> _Form:
        clocks = enumerate(numbers[self._kept : -1])
        term = self.bounds.term((*numbers[: self._kept], numbers[-1], int(strict)))
        return _Form(term, tuple([(clock, self._times(c)) for clock, c in clocks if c]))

    def _window(self, piece: Piece, rates: ExactVector) -> _Window:
        found = self._windows.get((piece, rates))
        if found is None:
            kinds: tuple[list[_Form], ...] = ([], [], [])
            for side in (side for part in piece for side in part.inequalities()):
                slope = sum(map(mul, side.coefficients[self._kept :], rates))
                numbers = [exact_ratio(number, abs(slope) or 1) for number in (*side.coefficients, side.constant)]
                kinds[0 if slope < 0 else 1 if slope else 2].append(self._form(numbers, side.relation == ">"))
            found = self._windows[piece, rates] = _Window(*map(tuple, kinds))
        return found

    def _effect(self, step: Step, jump: Jump) -> _SegmentEffect:
        rates, later = self.dynamics.stay(step.move.source).rates, self.dynamics.stay(step.target).rates
        guard = self.dynamics.guard(step.move)
        effect = self._effects.get((guard, jump, rates, later))
        if effect is None:
            slopes = tuple([sum(map(mul, form[self._kept : -1], rates)) for form in jump.forms])
            copies = [
                form.index(1) - self._kept if sum(map(bool, form)) == 1 == sum(form[self._kept : -1]) else -1
                for form in jump.forms
            ]
            effect = self._effects[guard, jump, rates, later] = _SegmentEffect(
                jump,
                self._window(guard.constraints + jump.needs, rates),
                tuple([copy if copy >= 0 else self._form(form) for copy, form in zip(copies, jump.forms, strict=True)]),
                tuple([self._times(slope) if slope else None for slope in slopes]),
                slopes == later,
            )
        return effect

    def _least(self, forms: Iterable[_Form], origin: Sequence[int], bound: int) -> int:
        """The minimum of a bound and of some forms' values."""
        plus, least = self.bounds.plus, self.bounds.least
        for total, factors in forms:
            for clock, times in factors:
                # A forgotten clock is only ever compared by itself. It meets every lower bound, and no upper bound.
                if origin[clock] == FORGOTTEN:
                    total = INFINITY if sum(self.bounds.terms[times[self._never]]) < 0 else self._never
                else:
                    total = plus[total][times[origin[clock]]]
            bound = least[bound][total]
        return bound

    def _delays(self, window: _Window, origin: Sequence[int], upper: int) -> tuple[int, int, Piece] | None:
        """The delays that a window allows: a bound on the delay, a bound on its negation, and conditions.

        Some delay is possible at the valuations that meet the conditions. The result is None if there is no such
        valuation.
        """
        conditions = self.bounds.conditions
        steady = conditions[self._least(window.steady, origin, INFINITY)] if window.steady else ()
        if steady is None:
            return None
        upper = self._least(window.upper, origin, upper) if window.upper else upper
        lower = self._least(window.lower, origin, ZERO) if window.lower else ZERO
        room = conditions[self.bounds.plus[upper][lower]]
        return None if room is None else (upper, lower, steady + room)

    def _only_delay(self, upper: int, lower: int, effect: _SegmentEffect) -> int | None:
        """A single delay whose successor, once time passes, covers the successors of all possible delays; or None."""
        bounds = self.bounds
        if all(times is None for times in effect.slopes):
            return ZERO
        for floor in bounds.members[lower]:
            for ceiling in bounds.members[upper]:
                room = bounds.plus[ceiling][floor]
                if bounds.tighter(room, ZERO):
                    return ceiling
        if effect.onward and (term := bounds.terms[lower := bounds.simplest[lower]]) and not term[-1]:
            return self._times(-1)[lower]
        return None

    def _after(self, effect: _SegmentEffect, origin: Sequence[int], delay: int) -> tuple[int, ...]:
        values = [origin[v] if isinstance(v, int) else self._least((v,), origin, INFINITY) for v in effect.values]
        if delay != ZERO:
            plus = self.bounds.plus
            values = [
                plus[v][times[delay]] if times is not None else v
                for v, times in zip(values, effect.slopes, strict=True)
            ]
        return tuple(values)

    def successors(self, state: State, zone: Any) -> list[tuple[Step, Any]]:
        if isinstance(zone, Solid):
            return super().successors(state, zone)
        dynamics, decide, origin = self.dynamics, self.scope.decide, zone.origin
        if state not in self._plans:
            (rates,), invariant = dynamics.stay(state)
            guards = [self._window(dynamics.guard(move).constraints, rates) for move in state.moves]
            self._plans[state] = self._window(invariant, rates), list(map(_SegmentPlan, state.moves, guards))
        stay, plans = self._plans[state]
        longest, found = self._least(stay.upper, origin, INFINITY), []
        for plan in plans:
            if plan.effects is None:
                guarded = self._delays(plan.guard, origin, longest)
                if guarded is None or (dynamics.faulty(plan.move) and not decide(guarded[2])):
                    continue
                plan.effects = [(step, self._effect(step, jump)) for step, jump in dynamics.jumps(plan.move)]
            for step, effect in plan.effects:
                delays = self._delays(effect.window, origin, longest)
                if delays is None or (delays[2] and not decide(delays[2])):
                    continue
                if (delay := self._only_delay(delays[0], delays[1], effect)) is not None:
                    found.append((step, Segment(step.target, self._after(effect, origin, delay))))
                else:
                    inside = self._solid(zone).polyhedron.where(
                        *dynamics.guard(plan.move).constraints, *effect.jump.needs
                    )
                    found.append((step, self.enter(step.target, effect.jump.map.apply(self._within_scope(inside)))))
        return found

    def enter(self, state: State, entry: Polyhedron) -> Any:
        if (
            entry.affine_dimension() > self._kept
            or entry.affine_dimension() > shadow(entry, self._kept).affine_dimension()
        ):
            return super().enter(state, entry)
        values = _solve([part for part in entry.constraints() if part.relation == "="], self._kept, len(state.live))
        return Segment(state, tuple([self.bounds.term((*value, 0)) for value in values]))

    def _solid(self, zone: Segment | Solid) -> Solid:
        if isinstance(zone, Solid):
            return zone
        state, size = zone.state, len(zone.origin)
        parts = list(self.dynamics.stay(state).invariant)
        for index, value in enumerate(zone.origin):
            if value == FORGOTTEN:
                parts += self.dynamics.local(self.thresholds.ahead(state)[index].both or (), state.live)
            else:
                *parameters, rest, _ = self.bounds.terms[value]
                parts.append(constraint((*parameters, *[-(i == index) for i in range(size)]), rest, "="))
        return Solid(state, self.dynamics.delay(state, Polyhedron(self._kept + size, parts[::-1])))

    def fingerprint(self, zone: Any) -> Hashable:
        if isinstance(zone, Solid):
            return super().fingerprint(zone)
        return self.bounds.fingerprint((ZERO, *zone.origin))

    def equal(self, first: Any, second: Any) -> bool:
        if isinstance(first, Solid) or isinstance(second, Solid):
            return super().equal(self._solid(first), self._solid(second))
        return all(a == b or self.bounds.equals[a, b] for a, b in zip(first.origin, second.origin, strict=True))

    def equalise(self, first: Any, second: Any) -> bool:
        if isinstance(first, Solid) or isinstance(second, Solid):
            return super().equalise(self._solid(first), self._solid(second))
        bounds = self.bounds
        pairs = [(a, b) for a, b in zip(first.origin, second.origin, strict=True) if a != b]
        return all(bounds.value(a) == bounds.value(b) for a, b in pairs) and self.scope.decide(
            bounds.at_most(*pair) for a, b in pairs for pair in ((a, b), (b, a))
        )

    def extrapolate(self, state: State, zone: Any, force: bool) -> Any:
        if isinstance(zone, Solid):
            return super().extrapolate(state, zone, force)
        origin, still = list(zone.origin), (0,) * len(zone.origin)
        for index, ahead in enumerate(self.thresholds.ahead(state)):
            if origin[index] != FORGOTTEN and (beyond := ahead.both) is not None:
                forms = self._window(self.dynamics.local(beyond, state.live), still).steady
                needed = self.bounds.conditions[self._least(forms, origin, INFINITY)]
                if needed == () or (
                    force
                    and needed
                    and all(part.holds(self.scope.point) for part in needed)
                    and self.scope.decide(needed)
                ):
                    origin[index] = FORGOTTEN
        return Segment(state, tuple(origin))

    def constraints(self, state: State, zone: Any) -> Piece:
        return super().constraints(state, self._solid(zone))


def _solve(equations: Iterable[Constraint], kept: int, count: int) -> list[ExactVector]:
    """Each of the last `count` coordinates as a form of the first `kept`, from equations that determine them."""
    rows = [[Fraction(number) for number in (*part.coefficients, part.constant)] for part in equations]
    for index in range(count):
        axis = kept + index
        rows.insert(index, rows.pop(next(i for i in range(index, len(rows)) if rows[i][axis])))
        pivot = rows[index] = [number / -rows[index][axis] for number in rows[index]]
        rows = [
            [a + row[axis] * b for a, b in zip(row, pivot, strict=True)] if row[axis] and row is not pivot else row
            for row in rows
        ]
    return [tuple([exact_ratio(number, 1) for number in (*row[:kept], row[-1])]) for row in rows[:count]]
