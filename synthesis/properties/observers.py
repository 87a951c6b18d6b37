"""Patterns as observers: one more automaton, which blocks nothing and reaches a bad location on a breach."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from pta.linear import Number
from pta.model import Automaton, Branch, Edge, Location, Model
from pta.model.expressions import TRUE, Assign, Clock, Expression, InLocation, constant
from pta.model.operations import operation
from pta.model.properties import Pattern

if TYPE_CHECKING:
    from synthesis.runs import TimedRun

OBSERVER = "(observer)"  # of the automaton and of its clock; no model can use this name
_BREACH, _DONE, _START, _ARMED = range(4)


class _Rule(NamedTuple):
    source: int
    action: str | None
    target: int
    late: bool | None = None  # whether the duration must have passed, or must not
    restarts: bool = False


def _rules(pattern: Pattern) -> Iterator[_Rule]:
    """An action with no rule in a location leaves the observer there."""
    again, timed = _DONE if pattern.repeat == "first" else _START, pattern.duration is not None
    if pattern.shape == "sequence":
        for here, expected in enumerate(pattern.actions, _START):
            onward = here + 1 if here + 1 - _START < len(pattern.actions) else again
            for action in dict.fromkeys(pattern.actions):
                yield _Rule(here, action, onward if action == expected else _BREACH)
    elif pattern.shape == "within":
        yield from (_Rule(_START, pattern.actions[0], _DONE), _Rule(_START, None, _BREACH, late=True))
    elif pattern.shape == "happened_before":
        effect, cause = pattern.actions
        yield _Rule(_START, effect, _BREACH)
        if cause != effect:
            yield _Rule(_START, cause, _ARMED, restarts=timed)
            yield _Rule(_ARMED, cause, _BREACH if pattern.repeat == "once" else _ARMED, restarts=timed)
            yield _Rule(_ARMED, effect, again, late=False if timed else None)
            if timed:
                yield _Rule(_ARMED, effect, _BREACH, late=True)
    else:
        request, response = pattern.actions
        yield from (_Rule(_START, request, _ARMED, restarts=True), _Rule(_ARMED, None, _BREACH, late=True))
        if request == response:  # each one answers the last, and asks for the next
            yield _Rule(_ARMED, request, _DONE if again == _DONE else _ARMED, restarts=True)
            return
        yield _Rule(_ARMED, response, again)
        if pattern.repeat == "once":
            yield from (_Rule(_START, response, _BREACH), _Rule(_ARMED, request, _BREACH))


def observe(model: Model, pattern: Pattern) -> tuple[Model, Expression]:
    """The model with an observer, and the predicate that holds once the pattern is broken."""
    return _observed(model, pattern, list(_rules(pattern))), InLocation(len(model.automata), _BREACH)


class Obligation(NamedTuple):
    """What a run still owes, and when."""

    model: Model  # with an observer that does not look at the time
    watched: Expression  # something may yet be owed
    pending: Expression
    answer: str | None  # the action that is owed


def obligation_of(model: Model, pattern: Pattern) -> Obligation:
    rules = [rule._replace(restarts=False) for rule in _rules(pattern) if not rule.late]
    start, armed = (InLocation(len(model.automata), here) for here in (_START, _ARMED))
    watched, pending = (start, start) if pattern.shape == "within" else (operation("or", [start, armed]), armed)
    return Obligation(_observed(model, pattern, rules), watched, pending, pattern.actions[-1])


def _observed(model: Model, pattern: Pattern, rules: list[_Rule]) -> Model:
    clock, zero = Clock(len(model.clocks)), constant(0)
    known = {action for automaton in model.automata for action in automaton.alphabet}
    alphabet = tuple(action for action in dict.fromkeys(pattern.actions) if action in known)

    def edge(rule: _Rule) -> Edge:
        guard: Expression = TRUE
        if rule.late is not None and pattern.duration is not None:
            guard = operation(">" if rule.late else "<=", [clock, pattern.duration])
        return Edge(guard, rule.action, (Branch(rule.target, (Assign((clock,), (zero,)),) * rule.restarts),))

    def location(here: int) -> Location:
        own = [rule for rule in rules if rule.source == here and rule.action in (None, *alphabet)]
        own += [_Rule(here, action, here) for action in alphabet if all(rule.action != action for rule in own)]
        return Location(str(here), tuple(map(edge, own)))

    count = 1 + max(max(rule.source, rule.target) for rule in rules)
    observer = Automaton(OBSERVER, tuple(map(location, range(count))), alphabet, _START, observer=True)
    return replace(
        model,
        automata=(*model.automata, observer),
        clocks=(*model.clocks, OBSERVER),
        initial_constraint=operation("and", [model.initial_constraint, operation("=", [clock, zero])]),
    )


def with_edge(automaton: Automaton, location: int, edge: Edge) -> Automaton:
    """The automaton with one more edge. That edge comes last, so the others keep their numbers."""
    locations = list(automaton.locations)
    locations[location] = replace(locations[location], edges=(*locations[location].edges, edge))
    return replace(automaton, locations=tuple(locations))


def unobserved(run: "TimedRun") -> "TimedRun":
    """A run of an observed model, as a run of the model itself."""
    steps = []
    waited: Number = 0  # before the steps that the observer took alone
    gained: dict[str, Number] = {}
    for step in run.steps:
        waited, gained = waited + step.delay, _summed(gained, step.gains)
        if step.action != OBSERVER and (edges := tuple(edge for edge in step.edges if edge.automaton != OBSERVER)):
            steps.append(step._replace(delay=waited, edges=edges, gains=gained))
            waited, gained = 0, {}
    clocks = {name: value for name, value in run.clocks.items() if name != OBSERVER}
    return replace(
        run,
        clocks=clocks,
        steps=tuple(steps),
        last_delay=run.last_delay + waited,
        last_gains=_summed(gained, run.last_gains),
    )


def _summed(first: Mapping[str, Number], second: Mapping[str, Number]) -> dict[str, Number]:
    return {name: first.get(name, 0) + second.get(name, 0) for name in (*first, *second)}
