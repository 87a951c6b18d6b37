"""Bounds on the value of a run, derived from the model. An interval for a mean has an end only where these have one."""

import functools
import math
from collections.abc import Iterator, Sequence

from pta.errors import InputError
from pta.linear import Number
from pta.model import Edge, Model, RewardItem
from pta.model.expressions import COMPARISONS, TRUE, Expression, Operation, Parameter, TakesEdge, Variable
from pta.model.operations import EXACT
from pta.model.properties import Peak, Reward
from pta.model.ranges import Range, Ranges, hull, product
from pta.model.reachable_ranges import reachable_ranges
from pta.model.semantics import Network, State
from pta.native.expressions import as_double
from smc.monitors.expectation import Choice, Continue, DefinitionBody, Elapsed, Expectation
from smc.monitors.paces import conjuncts, most_takings
from smc.monitors.reach import require_monitor
from smc.statistics.samples import Extent

_MOST_DISCRETE_STATES = 5000
_MOST_UNROLLED_STEPS = 2000

_Calls = dict[int, tuple[Range, ...]]  # the ranges of the arguments of each definition that may be called


def run_extent(model: Model, query: Reward | Expectation | Peak, point: Sequence[Number] = ()) -> Extent:
    return extent_over(model, query, [(value, value) for value in point])


def extent_over(model: Model, query: Reward | Expectation | Peak, box: Sequence[tuple[Number, Number]]) -> Extent:
    given: dict[Expression, Range] = {
        Parameter(index): (as_double(low), as_double(high)) for index, (low, high) in enumerate(box)
    }
    if isinstance(query, Expectation):
        return Extent(_Unrolling(model, query, given).results(), 1.0)
    if isinstance(query, Peak):
        return Extent(_peak_bounds(model, query, given), 1.0)
    ranges, items = Ranges(model.variables, given), model.rewards[query.structure].items
    sizes = (abs(end) for item in items for end in ranges(item.value))
    scale = min((size for size in sizes if 0 < size < math.inf), default=1.0)
    return Extent(_reward_bounds(model, query, ranges), scale)


def _peak_bounds(model: Model, peak: Peak, given: dict[Expression, Range]) -> Range:
    assert peak.bound.high is not None
    timed = not (peak.bound.steps or peak.clock)
    horizon = Ranges((), given)(peak.bound.high)[1] if timed else math.inf
    return Ranges(model.variables, given | reachable_ranges(model, given, horizon))(peak.value)


def _sum(ranges: Sequence[Range]) -> Range:
    return sum(low for low, _ in ranges), sum(high for _, high in ranges)


def _reward_bounds(model: Model, reward: Reward, ranges: Ranges) -> Range:
    def amount(items: list[RewardItem]) -> Range:
        return _sum(
            [ranges(each.value) if each.guard == TRUE else hull([ranges(each.value), (0, 0)]) for each in items]
        )

    require_monitor(reward)
    assert reward.argument is not None
    items, is_timed = model.rewards[reward.structure].items, model.kind == "timed"
    rate = amount([item for item in items if not item.on_step])
    if reward.operator == "I":
        return hull([rate, (0, 0)]) if is_timed else rate
    actions = {item.action for item in items if item.on_step}
    step = hull([(0, 0), *(amount([each for each in items if each.on_step and each.action == a]) for a in actions)])
    if reward.operator == "F":  # A goal that is missed, however seldom, costs infinitely much.
        return _sum([product(rate, (0, math.inf)), product(step, (0, math.inf))])[0], math.inf
    shortest, longest = ranges(reward.argument)
    if is_timed and not actions:
        return product(rate, (0, longest))
    if not actions or model.kind in ("dtmc", "mdp"):
        steps = longest
    elif is_timed:
        # Either the discrete states or the clocks may limit how often a step earns something.
        low, high = product(step, (0, _most_steps(model, frozenset(actions))))
        counts = ((item, _most_earnings(model, item, longest, ranges)) for item in items if item.on_step)
        least, most = _sum([product(ranges(item.value), (0, count)) for item, count in counts])
        return _sum([product(rate, (0, longest)), (max(low, least), min(high, most))])
    else:
        # The number of steps is dominated by a Poisson variable. Its tail beyond this bound has a mean below 1e-20,
        # which is too little to move any interval.
        mean = longest * sum(_greatest_rate(model, action, ranges) for action in actions)
        steps = mean + 11 * math.sqrt(mean) + 30
    return _sum([product(rate, (shortest, longest)), product(step, (0, steps))])


def _most_earnings(model: Model, item: RewardItem, duration: float, ranges: Ranges) -> float:
    edges = (part for part in conjuncts(item.guard) if isinstance(part, TakesEdge))
    return min((most_takings(model, edge, duration, ranges) for edge in edges), default=math.inf)


def _greatest_rate(model: Model, action: str | None, ranges: Ranges) -> float:
    def offered(edges: Sequence[Edge]) -> float:
        return sum(max(0, ranges(each.weight)[1]) for edge in edges if edge.action == action for each in edge.branches)

    rates = [(action in automaton.alphabet, offered(automaton.locations[0].edges)) for automaton in model.automata]
    together = [rate for shares, rate in rates if shares]
    return sum(rate for shares, rate in rates if not shares) + (
        math.prod(together) if together and all(together) else 0
    )


@functools.lru_cache(maxsize=8)
def _most_steps(model: Model, actions: frozenset[str | None]) -> float:
    """The most steps with these actions that a run of a timed model can take, whatever its clocks say."""
    try:
        initial = Network(model).initial
        counts: dict[State, int] = {initial: 0}
        pending = [initial]
        for work, state in enumerate(pending):
            for move in state.moves:
                count = counts[state] + (move.action in actions)
                for target in (step.target for step in move.steps):
                    if count > counts.get(target, -1):
                        counts[target] = count
                        pending.append(target)
            # A count above the number of states has gone round a cycle.
            if counts[state] > len(counts) or len(counts) > _MOST_DISCRETE_STATES or work > 40 * _MOST_DISCRETE_STATES:
                return math.inf
    except InputError:  # The model draws values, or fails in a state that its clocks may rule out.
        return math.inf
    return max(counts.values())


class _Unrolling:
    """Follows a QuaTEx query step by step, with a range for each argument."""

    def __init__(self, model: Model, query: Expectation, given: dict[Expression, Range]) -> None:
        self._model, self._definitions, self._given = model, query.definitions, given
        self._results: Range = (math.inf, -math.inf)

    def results(self) -> Range:
        calls: _Calls = {0: ()}
        for step in range(_MOST_UNROLLED_STEPS):
            if not (calls := self._next(calls, (step, step))):
                return self._results
        # Widening: bounds that are still moving go to infinity, so that the iteration ends.
        while (wider := _widened(calls, self._next(calls, (_MOST_UNROLLED_STEPS, math.inf)))) != calls:
            calls = wider
        return self._results if self._results[0] <= self._results[1] else (-math.inf, math.inf)

    def _next(self, calls: _Calls, steps: Range) -> _Calls:
        time = steps if self._model.kind in ("dtmc", "mdp") else (0, math.inf)
        given = self._given | {Elapsed("steps"): steps, Elapsed("time"): time}
        following: _Calls = {}
        pending = list(calls.items())
        for number, arguments in pending:
            definition = self._definitions[number]
            names = [Variable(index, kind, True) for index, kind in enumerate(definition.parameters)]
            ranges = Ranges(self._model.variables, given | dict(zip(names, arguments, strict=True)))
            for end in _ends(definition.body, ranges):
                if not isinstance(end, Continue):
                    self._results = hull([self._results, ranges(end)])
                    continue
                values = tuple(map(ranges, end.arguments))
                if end.next_state:
                    known = following.get(end.definition, values)
                    following[end.definition] = tuple(map(hull, zip(known, values, strict=True)))
                else:
                    pending.append((end.definition, values))
        return following


def _widened(calls: _Calls, following: _Calls) -> _Calls:
    def widen(old: Range, new: Range) -> Range:
        return old[0] if old[0] <= new[0] else -math.inf, old[1] if old[1] >= new[1] else math.inf

    return calls | {number: tuple(map(widen, calls.get(number, new), new)) for number, new in following.items()}


def _ends(body: DefinitionBody, ranges: Ranges) -> Iterator[Expression | Continue]:
    if not isinstance(body, Choice):
        yield body
        return
    for truth in _truths(body.condition, ranges):
        yield from _ends(body.then if truth else body.otherwise, ranges)


def _truths(condition: Expression, ranges: Ranges) -> set[bool]:
    """The values that a condition may have."""
    match condition:
        case Operation("not", (operand,)):
            return {not truth for truth in _truths(operand, ranges)}
        case Operation("and" | "or" as operator, operands):
            parts, deciding = [_truths(operand, ranges) for operand in operands], operator == "or"
            return {truth for truth in (False, True) if (any if truth == deciding else all)(truth in p for p in parts)}
        case Operation(operator, (left, right)) if operator in COMPARISONS:
            (low, high), (least, most) = ranges(left), ranges(right)
            low, high = low - most, high - least
            # The simulator treats reals that differ only by rounding as equal. So a comparison is decided only if its
            # sides are far apart, or if both are whole numbers.
            if not (low > 0.5 or high < -0.5 or all(isinstance(end, int) for end in (low, high))):
                return {False, True}
            if max(abs(least), abs(most)) < 1e12 or "real" not in (left.type, right.type):
                return {bool(EXACT[operator](gap, 0)) for gap in (low, high, min(max(0, low), high))}
    return {False, True}
