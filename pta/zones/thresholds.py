"""The comparisons that lie ahead of each clock, for widening zones.

Guards bound a clock from below or from above. Past all its lower bounds, a clock gains nothing by being larger; past
all its upper bounds, it gains nothing by being smaller. So those values can be added to a zone, and add no trace.
"""

import functools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple, TypeGuard

from pta.linear import Constraint, Piece
from pta.memo import Memo
from pta.model import Location
from pta.model.clock_usage import CarriedBack, clocks_in, comparisons, conditions_of, falling_clocks, updates_of
from pta.model.evaluation import assignments, expressions_read, is_timed, nodes_read
from pta.model.expressions import Clock, Constant, Expression, Operation, Parameter, Select, Variable, constant
from pta.model.operations import operation
from pta.model.ranges import Ranges
from pta.model.reachable_ranges import assigned_ranges
from pta.model.semantics import Network, State

# Whether a bound is a lower one, and where the clock is past it for good; None if that cannot be said.
_Mark = tuple[bool, Constraint | None]
_VARYING: _Mark = (False, Constraint((), 0, ">="))  # stands for the bounds that depend on variables
_LOWER, _UPPER, _BOTH = 1, 2, 3
_SIDES = {"<": _UPPER, "<=": _UPPER, "=": _BOTH, ">=": _LOWER, ">": _LOWER}


class Ahead(NamedTuple):
    """Where a clock is past all its lower bounds, and past all its upper bounds. None is nowhere."""

    lower: Piece | None
    upper: Piece | None

    @property
    def both(self) -> Piece | None:
        return None if self.lower is None or self.upper is None else tuple(dict.fromkeys(self.lower + self.upper))


@functools.lru_cache(maxsize=1 << 12)
def _direction(coefficients: tuple[int, ...]) -> tuple[tuple[int, ...], int]:
    """The coefficients divided by their greatest common divisor, and that divisor."""
    scale = math.gcd(*coefficients) or 1
    return tuple([c // scale for c in coefficients]), scale


def _further(one: Constraint, other: Constraint) -> bool:
    """Whether a clock passes the first of two parallel bounds later than the second.

    This is a total order, so which bound is kept does not depend on which came first.
    """
    ours, theirs = -one.constant * _direction(other.coefficients)[1], -other.constant * _direction(one.coefficients)[1]
    return (ours, one.relation == ">", one) > (theirs, other.relation == ">", other)


def _strongest(marks: set[_Mark]) -> frozenset[_Mark]:
    """Of parallel bounds, only the furthest counts."""
    kept: dict[object, _Mark] = {}
    for mark in marks:
        lower, past = mark
        key = (lower, past and _direction(past.coefficients)[0])
        rival = kept.setdefault(key, mark)[1]
        if past and rival and rival is not past and _further(past, rival):
            kept[key] = mark
    return frozenset(kept.values())


def _is_plain(condition: Expression) -> TypeGuard[Operation]:
    """A clock against a number or a parameter: most guards are, and long models have thousands."""
    if not isinstance(condition, Operation) or condition.operator not in _SIDES:
        return False
    left, right = condition.operands
    return isinstance(left, Clock) and isinstance(right, Constant | Parameter)


def _reads_variables(term: Expression) -> bool:
    return any(isinstance(node, Variable) for node in nodes_read([term]))


def _polarised(condition: Expression) -> Iterator[tuple[Operation, bool]]:
    """Each comparison on clocks, and whether it may also be needed to be false."""
    if isinstance(condition, Operation) and condition.operator in ("and", "or"):
        for operand in condition.operands:
            yield from _polarised(operand)
    elif _is_plain(condition):
        yield condition, False
    elif any(isinstance(node, Clock) for node in condition.walk()):
        for comparison in comparisons([condition]):
            yield comparison, comparison is not condition or comparison.operator == "!="


class Thresholds:
    """The lower and upper bounds (L and U) that each clock may yet be compared with, for LU extrapolation.

    With `refusals`, every bound counts as both a lower and an upper one. Extrapolation then also preserves what a state
    cannot do, which deadlocks depend on.

    A bound that depends on variables counts with the greatest value that their ranges allow. Tighter ones are learnt if
    the caller promises `learning`: it calls `learn` on each state that it expands, and starts again if that is true.
    """

    def __init__(self, network: Network, refusals: bool = False, learning: bool = False) -> None:
        self._network, self.refusals, self._learning = network, refusals, learning
        self._falling = falling_clocks(network.model)
        self._stated: dict[object, list[tuple[int, _Mark]]] = {}
        self._carried = [CarriedBack(each.automaton, self._stated_marks, _strongest) for each in network.outlines]
        self._learnt: dict[int, set[_Mark]] = defaultdict(set if learning else lambda: {(False, None), (True, None)})
        self._seen: set[State] = set()
        self._at = [Memo(functools.partial(self._marks_at, automaton)) for automaton in range(len(self._carried))]
        self._ahead: dict[object, tuple[Ahead, ...]] = {}
        self._sides = [Memo(functools.partial(self._sides_at, automaton)) for automaton in range(len(self._carried))]
        self._loose: dict[tuple[int, tuple[int, ...]], tuple[tuple[int, int], ...]] = {}

    def _marks_at(self, automaton: int, place: int) -> frozenset[tuple[int, _Mark]]:
        """They are worked out on demand: a search may see a handful of a generated model's thousands of locations."""
        clocks, ahead = self._network.clocks_of(self._network.live[automaton][place]), self._carried[automaton].ahead
        found = self._at[automaton][place] = frozenset([(c, mark) for c in clocks for mark in ahead(place, c)])
        return found

    def _sides_at(self, automaton: int, place: int) -> int:
        """Two bits for each clock: whether a lower bound lies ahead, and whether an upper one does.

        Mostly the location itself has both, and then those further on need not be looked at.
        """
        sides = 0
        if live := self._network.live[automaton][place]:
            for condition in conditions_of(self._network.outlines[automaton].automaton.locations[place]):
                if _is_plain(condition):
                    sides |= _SIDES[condition.operator] << 2 * condition.operands[0].index  # type: ignore[attr-defined]
            for clock in self._network.clocks_of(live):
                for mark in self._carried[automaton].ahead(place, clock) if ~sides >> 2 * clock & _BOTH else ():
                    sides |= (_BOTH if mark == _VARYING else _LOWER if mark[0] else _UPPER) << 2 * clock
        self._sides[automaton][place] = sides
        return sides

    def loose(self, state: State) -> tuple[tuple[int, int], ...]:
        """The live clocks, by position, that have no lower bound ahead (with 1), or no upper bound (with -1)."""
        sides = 0
        for automaton in state.timing():
            sides |= self._sides[automaton][state.places[automaton]]
        key = (sides, state.live)
        if (found := self._loose.get(key)) is None:
            found = self._loose[key] = tuple(
                (index, sign)
                for index, clock in enumerate(state.live)
                for sign, side in ((1, _LOWER), (-1, _UPPER))
                if not (sides >> 2 * clock & side or self._network.always_live >> clock & 1)
            )
        return found

    def _all_marks(self) -> Iterator[tuple[int, _Mark]]:
        for carried, outline in zip(self._carried, self._network.outlines, strict=True):
            for place in range(len(outline.automaton.locations)):
                yield from carried.own(place)

    @functools.cached_property
    def _varying_clocks(self) -> set[int]:
        return (
            {clock for clock, mark in self._all_marks() if mark == _VARYING} if self._network.model.variables else set()
        )

    def _marks_of(self, parts: Iterable[Constraint], both_ways: bool = False) -> Iterator[tuple[int, _Mark]]:
        first_clock = len(self._network.parameters)
        for side in (side for part in parts for side in part.inequalities()):
            used = [(clock, c > 0) for clock, c in enumerate(side.coefficients[first_clock:]) if c]
            for clock, lower in used:
                past = side if lower else side.negated()
                if both_ways:
                    past = past._replace(relation=">")
                yield clock, (lower, None if used[1:] or clock in self._falling else past)

    def _stated_marks(self, location: Location) -> Iterator[tuple[int, _Mark]]:
        updates = updates_of(location)
        if updates and any(assignments(updates)):
            yield from ((c, (lower, None)) for c in clocks_in(expressions_read(updates)) for lower in (False, True))
        table = self._network.table
        # What may block another move matters where it is false, too. With priorities, invariants take part in that.
        guards = [(edge.guard, table.restrains(edge)) for edge in location.edges]
        for condition, restrains in ((location.invariant, table.has_priorities), *guards):
            for comparison, either_way in _polarised(condition):
                for fixed in self._without_variables(comparison):
                    if fixed is None:
                        yield from ((clock, _VARYING) for clock in clocks_in([comparison]))
                        continue
                    stated = operation("=", fixed.operands) if either_way or restrains or self.refusals else fixed
                    if (marks := self._stated.get(stated)) is None:
                        parts = self._network.constraints(stated, self._network.initial) or ()
                        marks = self._stated[stated] = list(self._marks_of(parts, stated is not fixed))
                    yield from marks

    def _without_variables(self, comparison: Operation) -> Iterator[Operation | None]:
        """Comparisons whose bounds a clock passes no sooner, whatever the variables hold. None if there is no such."""
        left, right = comparison.operands
        if _is_plain(comparison) or not _reads_variables(comparison):
            yield comparison
        elif self._learning or len(clocks_in([comparison])) != 1 or Clock not in (type(left), type(right)):
            yield None
        else:
            for ceiling in self._ceilings(right if isinstance(left, Clock) else left):
                sides = (left, ceiling or right) if isinstance(left, Clock) else (ceiling or left, right)
                yield None if ceiling is None else replace(comparison, operands=sides)

    def _ceilings(self, term: Expression) -> list[Expression | None]:
        """Terms without variables, of which one is at least as great as this one in each state."""
        if clocks_in([term]):
            return [None]
        if not _reads_variables(term):
            return [term]
        if term.type == "int" and not is_timed(term):
            return [constant(int(high)) if math.isfinite(high := self._ranges(term)[1]) else None]
        if isinstance(term, Select) or (isinstance(term, Operation) and term.operator == "if"):
            options = term.options if isinstance(term, Select) else term.operands[1:]
            return list(dict.fromkeys(ceiling for option in options for ceiling in self._ceilings(option)))
        return [None]

    @functools.cached_property
    def _ranges(self) -> Ranges:
        return Ranges(self._network.model.variables, assigned_ranges(self._network.model, {}))

    @functools.cached_property
    def _as_written(self) -> "Thresholds":
        """The thresholds that the model states, without those that follow from the range of a variable."""
        return Thresholds(self._network, self.refusals, learning=True) if self._network.model.variables else self

    def learn(self, state: State) -> bool:
        """Note the bounds that a state's variables set on clocks. True if one is new."""
        if not self._varying_clocks or state in self._seen:
            return False
        self._seen.add(state)
        parts = [*(state.invariant or ()), *(part for move in state.moves for part in move.guard)]
        for move in state.moves:  # the invariant of a state that is never entered still decides a step
            parts += [part for target in move.targets() for part in target.invariant or ()]
        new = [
            (c, mark) for c, mark in self._marks_of(parts) if c in self._varying_clocks and mark not in self._learnt[c]
        ]
        for clock, mark in new:
            self._learnt[clock].add(mark)
        if new:
            self._ahead.clear()
        return bool(new)

    def stated(self, automaton: int, location: int) -> set[tuple[int, bool, Constraint | None]]:
        """The bounds ahead of one location: a clock, whether it is a lower one, and where the clock is past it.

        That is None for nowhere, and has no coefficients if it depends on variables.
        """
        outline = self._network.outlines[automaton]
        places = [location] if outline.variable is None else range(len(outline.automaton.locations))
        marks = {mark for place in places for mark in self._as_written._at[automaton][place]}
        varying = {(clock, (True, _VARYING[1])) for clock, mark in marks if mark == _VARYING}
        return {(clock, *mark) for clock, mark in marks | varying}

    @functools.cached_property
    def largest_constant(self) -> int:
        """Roughly the largest constant that any clock is compared with. It is at least 1."""
        pasts = (past for _, (_, past) in self._as_written._all_marks() if past and past.coefficients)
        return max([1, *(abs(past.constant) // max(map(abs, past.coefficients)) for past in pasts)])

    def ahead(self, state: State) -> tuple[Ahead, ...]:
        """The bounds that lie ahead of each of the state's live clocks."""
        key = tuple(filter(None, [self._at[automaton][state.places[automaton]] for automaton in state.timing()]))
        found = self._ahead.get((key, state.live))
        if found is None:
            pasts: dict[tuple[int, bool], set[Constraint | None]] = {}
            for marks in key:
                for clock, mark in marks:
                    for lower, past in self._learnt[clock] if mark == _VARYING else (mark,):
                        pasts.setdefault((clock, lower), set()).add(past)

            def piece(clock: int, lower: bool) -> Piece | None:
                parts = pasts.get((clock, lower), set())
                unknown = None in parts or self._network.always_live >> clock & 1
                return None if unknown else tuple(sorted(filter(None, parts)))

            found = tuple([Ahead(piece(clock, True), piece(clock, False)) for clock in state.live])
            self._ahead[key, state.live] = found
        return found
