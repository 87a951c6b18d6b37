"""What guards, resets and invariants alone tell about the passage of time, without any zone.

Each test is sufficient and not necessary, and spares most models the analysis of their cycles.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from pta.components import components
from pta.linear import Constraint, Number, Piece, box_piece, in_piece
from pta.model import Model, RateInterval
from pta.model.clock_usage import clocks_in
from pta.model.resets import before_resets
from pta.model.semantics import State, Step

Truth = Callable[[Constraint], bool | None]  # whether a condition holds for all the valuations in question, or for none


class Transition(NamedTuple):
    """A step between two vertices, which may be discrete states or the nodes of a zone graph."""

    source: Hashable
    step: Step
    target: Hashable


def never_stops_time(model: Model) -> bool:
    """Whether time can pass for ever in every location."""
    locations = [location for automaton in model.automata for location in automaton.locations]
    hurried = any(channel.urgent for channel in model.channels)
    return not hurried and not any(location.urgent or clocks_in([location.invariant]) for location in locations)


def can_idle(state: State) -> bool:
    """Whether the invariant lets time pass for ever."""
    return not state.urgent and _is_endless(state.invariant or (), len(state.network.parameters), state.stated_rates)


@lru_cache(maxsize=1 << 12)
def _is_endless(invariant: Piece, first_clock: int, rates: tuple[Number | RateInterval, ...]) -> bool:
    slopes = [
        Constraint(side.coefficients[first_clock:], 0, ">=") for part in invariant for side in part.inequalities()
    ]
    if len(fixed := [rate for rate in rates if not isinstance(rate, RateInterval)]) == len(rates):
        return in_piece(slopes, fixed)
    from pta.geometry.polyhedra import find_point

    box = box_piece([rate if isinstance(rate, RateInterval) else (rate, rate) for rate in rates])
    return find_point(len(rates), [*box, *slopes]) is not None


@lru_cache(maxsize=1 << 12)
def _single_bounds(piece: Piece, first_clock: int, lower: bool) -> dict[int, list[Constraint]]:
    """The lower, or the upper, bounds that concern one clock alone."""
    found: dict[int, list[Constraint]] = {}
    for side in (side for part in piece for side in part.inequalities()):
        used = [(clock, c > 0) for clock, c in enumerate(side.coefficients[first_clock:]) if c]
        if len(used) == 1 and used[0][1] == lower:
            found.setdefault(used[0][0], []).append(side)
    return found


def _bounds(step: Step, lower: bool) -> dict[int, list[Constraint]]:
    source = step.move.source
    return _single_bounds((*step.move.guard, *(source.invariant or ())), len(source.network.parameters), lower)


def _cycles(transitions: Sequence[Transition]) -> Iterable[list[Transition]]:
    """The transitions that lie on a cycle, grouped by strongly connected component."""
    onward: dict[Hashable, list[Hashable]] = defaultdict(list)
    for source, _, target in transitions:
        onward[source].append(target)
    groups = enumerate(components(list(onward), onward.__getitem__))
    group_of = {vertex: number for number, vertices in groups for vertex in vertices}
    inner: dict[int, list[Transition]] = defaultdict(list)
    for each in transitions:
        if group_of[each.source] == group_of[each.target]:
            inner[group_of[each.source]].append(each)
    return inner.values()


def _refined(
    transitions: Sequence[Transition], ruled_out: Callable[[list[Transition]], set[Transition]]
) -> Iterator[list[Transition]]:
    """The components that are left once no component rules out any of its own transitions."""
    pending = list(_cycles(transitions))
    while pending:
        component = pending.pop()
        if gone := ruled_out(component):
            pending += _cycles([each for each in component if each not in gone])
        else:
            yield component


def zeno_components(transitions: Iterable[Transition], truth: Truth) -> list[list[Transition]]:
    """The components in which a run might be forced to loop for ever in bounded time.

    A run that takes any other transition infinitely often can let time diverge.
    """
    return _unpaced([each for each in transitions if not can_idle(each.step.move.source)], truth)


def takes_time(loop: Sequence[Step], truth: Truth) -> bool:
    """Whether time diverges on every run that repeats these steps for ever."""
    return not _unpaced([Transition(at, step, (at + 1) % len(loop)) for at, step in enumerate(loop)], truth)


def room_to_wait(loop: Sequence[Step]) -> Iterator[Piece]:
    """Conditions on the parameters under which a run that repeats these steps for ever can also let time diverge.

    If that run is Zeno, then in the end each clock that the loop resets stays near the value that it is given. One more
    short delay in each turn then breaks no lower bound, and no upper bound that lies above that value.
    """
    network = loop[0].move.source.network
    first_clock, states = len(network.parameters), [step.move.source for step in loop]
    faces = (face for step in loop for face in (*step.move.guard, *(step.move.source.invariant or ())))
    values = (value for step in loop for _, value in step.resets)
    if (
        any(sum(map(bool, face.coefficients[first_clock:])) > 1 for face in faces)
        or any(any(value[first_clock:-1]) for value in values)
        or any(min(rates, default=0) < 0 for state in states for rates in state.directions(range(len(network.clocks))))
        or not {clock for step in loop for clock in _bounds(step, lower=False)}
        <= {c for s in loop for c, _ in s.resets}
    ):
        return
    for start in (index for index, state in enumerate(states) if not state.urgent):
        turn = [*loop[start:], *loop[:start]]
        waited = {clock: value for step in turn for clock, value in step.resets}  # each as it was last reset
        needs = []
        for step in turn:
            for clock, ceilings in _bounds(step, lower=False).items():
                for ceiling in ceilings if clock in waited else ():
                    numbers, rest, _ = before_resets(ceiling, ((clock, waited[clock]),), first_clock)
                    needs.append(Constraint(numbers[:first_clock], rest, ">"))
            for clock, _ in step.resets:
                waited.pop(clock, None)
        yield tuple(dict.fromkeys(needs))


def _unpaced(transitions: Sequence[Transition], truth: Truth) -> list[list[Transition]]:
    """The components in which nothing makes a run spend time.

    A run that keeps resetting a clock, and keeps waiting for it to pass a higher bound, spends some least time on
    each round. So a transition of either kind is ruled out if every cycle through it has one of the other kind.
    """

    def paced(component: list[Transition]) -> set[Transition]:
        first_clock = len(component[0].step.move.source.network.parameters)
        floors = [_bounds(each.step, lower=True) for each in component]
        resets = [dict(each.step.resets) for each in component]

        def is_below(floor: Constraint, clock: int, value: tuple[Number, ...]) -> bool:
            numbers, rest, _ = before_resets(floor, ((clock, value),), first_clock)
            return not any(numbers[first_clock:]) and truth(Constraint(numbers[:first_clock], rest, ">=")) is False

        for clock in sorted(set().union(*floors) & set().union(*resets)):
            values = {each[clock] for each in resets if clock in each}
            stated = {floor for each in floors for floor in each.get(clock, ())}
            high = {floor for floor in stated if all(is_below(floor, clock, value) for value in values)}
            waiting = {each for each, own in zip(component, floors, strict=True) if high & {*own.get(clock, ())}}
            resetting = {each for each, own in zip(component, resets, strict=True) if clock in own}
            if waiting and (
                gone := always_with(waiting, resetting, component) | always_with(resetting, waiting, component)
            ):
                return gone
        return set()

    def always_with(some: set[Transition], others: set[Transition], component: list[Transition]) -> set[Transition]:
        return some.difference(*_cycles([each for each in component if each not in others]))

    return list(_refined(transitions, paced))


def lasting_transitions(transitions: Sequence[Transition]) -> list[Transition]:
    """Those that a run might take again and again while time diverges.

    It cannot if they bound a clock from above that keeps rising and is never reset, or if all their states are urgent.
    """

    def expiring(component: list[Transition]) -> set[Transition]:
        states = [each.step.move.source for each in component if not each.step.move.source.urgent]
        if not states:
            return set(component)
        clocks = range(len(states[0].network.clocks))
        slowest = {
            rates for state in {s.stated_rates: s for s in states}.values() for rates in state.directions(clocks)[:1]
        }
        rising = {clock for clock in clocks if all(rates[clock] > 0 for rates in slowest)}
        rising -= {clock for each in component for clock, _ in each.step.resets}
        return {each for each in component if rising & _bounds(each.step, lower=False).keys()}

    return [each for component in _refined(transitions, expiring) for each in component]
