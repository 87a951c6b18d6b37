"""How much time a goal still needs, when it must be reached by a deadline.

A clock that runs no faster than time, and is only ever set to zero, needs k units of time between a reset and a guard
that it be at least k. Summed along the best path of the control graph, these waits bound the time that is left.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import cache, cached_property
from operator import add, ge

from pta.errors import InputError
from pta.linear import Constraint
from pta.model import Automaton, Branch, Edge
from pta.model.clock_usage import always_reset, rate_range, updates_of
from pta.model.evaluation import assignments
from pta.model.expressions import TRUE, Assign, Clock, Constant, Expression, Operation, Parameter
from pta.model.ranges import Ranges
from pta.model.resets import Form
from pta.model.semantics import Network
from pta.model.steps import write_set
from synthesis.properties.control import ControlGraph

# The time that is left is at least the first form, and at least the second less the clock. Forms are over the
# parameters, and have no negative number, so that a form with smaller numbers has smaller values.
Wait = tuple[Form, Form]
_OnClock = tuple[int, Constraint]  # on one clock


class TimeBounds:
    """What the text of a model says about the passing of time."""

    def __init__(self, network: Network) -> None:
        self._network, self._kept = network, len(network.parameters)
        self._bounds = cache(self._bounds_in)
        self._effects: dict[tuple[int, Form | None], int] = {}  # a bit for each wait of a clock; with None, its reset

    def _bounds_in(self, condition: Expression) -> frozenset[_OnClock]:
        """Those on single clocks that a condition implies, whatever the variables hold."""
        if not isinstance(condition, Operation):
            return frozenset()
        if condition.operator == "and":
            return frozenset().union(*map(self._bounds, condition.operands))
        kinds = set(map(type, condition.walk()))
        if Clock in kinds and kinds <= {Operation, Constant, Clock, Parameter}:
            with suppress(InputError):  # it is not convex
                return self._on_one_clock(self._network.constraints(condition, self._network.initial) or ())
        return frozenset()

    def _on_one_clock(self, parts: Iterable[Constraint]) -> frozenset[_OnClock]:
        sides = (side for part in parts for side in part.inequalities())
        used = (([clock for clock, c in enumerate(side.coefficients[self._kept :]) if c], side) for side in sides)
        return frozenset((clocks[0], side) for clocks, side in used if len(clocks) == 1)

    def _common(self, cases: Iterable[Iterable[Expression]]) -> frozenset[_OnClock]:
        """The upper bounds that the conditions of each case imply."""
        common: frozenset[_OnClock] | None = None
        for conditions in cases:
            bounds = frozenset().union(*map(self._bounds, conditions))
            common = bounds if common is None else common & bounds
            if not common:
                break
        # An equality measures the time. Its upper half would make each zone dearer, and seldom cut one off.
        open_below = ((c, side) for c, side in common or () if (c, side.mirrored(">=")) not in (common or ()))
        return frozenset((clock, side) for clock, side in open_below if side.coefficients[self._kept + clock] < 0)

    def deadlines(self, known: Expression, goals: dict[int, set[int]], alone: bool) -> list[_OnClock]:
        """The upper bounds that hold when the goal is first met, on clocks that show the time that has passed.

        The condition `known` holds then, and the automata in `goals` are in one of those locations. If the goal is
        about one of them `alone`, that has just entered such a location.
        """
        automata = self._network.model.automata
        stated: set[_OnClock] = set()
        for number, automaton in enumerate(automata):
            places, ends = automaton.locations, goals.get(number, range(len(automaton.locations)))
            stated |= self._common([places[end].invariant] for end in ends)
            if alone and number in goals and automaton.initial not in ends:
                stated |= self._common(
                    (source.invariant, edge.guard)
                    for index, source in enumerate(places)
                    for edge in (source.edges if index not in ends else ())
                    if any(branch.target in ends for branch in edge.branches)
                )
        # A watcher sets its timer only as the run begins, or else nothing is `known`.
        found = self._steady(stated, automata) | self._steady(self._common([[known]]), self._actors)
        return sorted(found)

    @property
    def _actors(self) -> list[Automaton]:
        return [automaton for automaton in self._network.model.automata if not automaton.observer]

    def _steady(self, bounds: Iterable[_OnClock], writers: Iterable[Automaton]) -> set[_OnClock]:
        if not bounds:
            return set()
        written = write_set(update for each in writers for place in each.locations for update in updates_of(place))
        slow = {clock for clock, low, _ in self._rates if low < 1}
        return {(clock, side) for clock, side in bounds if Clock(clock) not in written and clock not in slow}

    @cached_property
    def _rates(self) -> list[tuple[int, float | Fraction, float | Fraction]]:
        model = self._network.model
        flows = {flow for automaton in model.automata for place in automaton.locations for flow in place.flows}
        return [(clock, *rate_range(rate, Ranges(model.variables))) for clock, rate in flows]

    @cached_property
    def _not_negative(self) -> set[int]:
        """The parameters and clocks that are not negative at the start."""
        sides = (side for part in self._network.start or () for side in part.inequalities())
        alone = (side for side in sides if side.constant <= 0 and sum(map(bool, side.coefficients)) == 1)
        return {axis for side in alone for axis, c in enumerate(side.coefficients) if c > 0}

    @cached_property
    def _stopwatches(self) -> set[int]:
        """The clocks that are never negative, and never gain on time."""
        model = self._network.model
        clocks = {axis - self._kept for axis in self._not_negative if axis >= self._kept}
        clocks -= {clock for clock, low, high in self._rates if low < 0 or high > 1}
        updates = (update for each in model.automata for place in each.locations for update in updates_of(place))
        for assignment in assignments(updates):
            for target, value in zip(assignment.targets, assignment.values, strict=True):
                if not isinstance(value, Constant) or value.value:
                    written = write_set([Assign((target,), (value,))])
                    clocks -= {each.index for each in written if isinstance(each, Clock)}
        return clocks

    def label(self, edge: Edge, branch: Branch) -> int:
        """A bit for each wait that its guard needs, and for each reset."""
        if edge.guard == TRUE and not branch.updates:
            return 0
        effects: list[tuple[int, Form | None]] = [(c, None) for c in self._network.clocks_of(always_reset(branch))]
        for clock, side in sorted(self._bounds(edge.guard)):
            if (scale := side.coefficients[self._kept + clock]) > 0:
                numbers = (*side.coefficients[: self._kept], side.constant)
                signed = all(axis in self._not_negative for axis, c in enumerate(numbers[:-1]) if c)
                if signed and max(numbers) <= 0:
                    effects.append((clock, tuple([Fraction(-c, scale) if c % scale else -c // scale for c in numbers])))
        kept = (effect for effect in effects if effect[0] in self._stopwatches)
        return sum({self._effects.setdefault(effect, 1 << len(self._effects)) for effect in kept})

    def waiting_clocks(self) -> list[int]:
        """Those that some label makes wait."""
        return sorted({clock for clock, form in self._effects if form and any(form)})

    def fill_waits(self, graph: ControlGraph, clock: int, waits: dict[int, Wait]) -> Iterator[float]:
        """The wait that a clock shows in each node that leads to a goal. It yields the work done on the way."""
        own = [(bit, form) for (about, form), bit in self._effects.items() if about == clock]
        mask, nothing = sum(bit for bit, _ in own), (0,) * (self._kept + 1)

        @cache
        def before(label: int, wait: Wait) -> Wait:
            forms = [form for bit, form in own if label & bit]
            later, now = (wait[1], wait[1]) if None in forms else wait
            for form in filter(None, forms):
                longer = tuple(map(add, form, later))
                now = longer if all(map(ge, longer, now)) else now
            return later, now

        waits.update(dict.fromkeys(graph.goals, (nothing, nothing)))
        pending, queued = deque(graph.goals), set(graph.goals)
        while pending:
            queued.remove(node := pending.popleft())
            later = waits[node]
            for source, label in graph.incoming[node]:
                wait, old = before(label & mask, later) if label & mask else later, waits.get(source)
                if old is not None and old != wait:
                    wait = tuple(map(min, old[0], wait[0])), tuple(map(min, old[1], wait[1]))
                if old != wait:
                    waits[source] = wait
                    if source not in queued:
                        queued.add(source)
                        pending.append(source)
            yield 1
