"""A chain after uniformisation: events that occur at constant rates, each with an effect on every state.

Each outcome of each combination of commands is an event. It changes nothing in a state where its guard fails. If its
rate depends on the state, it is thinned: it occurs at the greatest rate, and a uniform number accepts it with the right
probability.
"""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction

from pta.errors import Place
from pta.model import Edge, Model
from pta.model.expressions import TRUE, Constant, Expression, Operation, Variable
from pta.model.operations import operation
from smc.dynamics.commands import combinations, groups_of
from smc.steady.cases import EventCase, split, split_all, stays_within, value_range
from smc.steady.intervals import NoEnvelope, as_expression, between
from smc.steady.rates import count_holding, enabled_choices, is_positive, total_weight, updates_of

MOST_EVENTS = 2000
_MOST_DTMC_CHOICES = 200  # each is compared with all the others
_MOST_MERGED = 8

Updates = Mapping[int, Expression]


@dataclass(frozen=True)
class Event:
    rate: float
    cases: tuple[tuple[EventCase, Updates], ...]  # they cover every state, and agree where they overlap
    thinned: bool = False  # whether the cases read the uniform number, as the variable after the model's last


@dataclass(frozen=True)
class _Move:
    guard: Expression
    cases: list[EventCase]
    rate: float
    updates: Updates


def all_states(model: Model) -> EventCase:
    """The box of the declared ranges. It may hold states that no run reaches, which does no harm."""
    box = {len(model.variables): between(Fraction(0), Fraction(1))}
    for index, variable in enumerate(model.variables):
        if variable.range is None and variable.type != "bool":
            raise NoEnvelope(f"'{variable.name}' has no range")
        box[index] = between(*(variable.range or (False, True)))
        if max(map(abs, box[index])) > 2**52:
            raise NoEnvelope(f"the range of '{variable.name}' is too large")
    return EventCase(box)


def derive_events(model: Model) -> list[Event]:
    """The events of a chain.

    Raises `NoEnvelope` unless it can show that no state within the declared ranges has a fault, such as an update that
    leaves a variable's range.
    """
    everything, uniform = all_states(model), Variable(len(model.variables), "real")
    events: list[Event] = []
    constant_moves = []
    for guard, cases, rate, updates in _outcomes(model, everything):
        least, most = value_range(cases, rate)
        if most <= 0 or not updates:
            continue
        if least == most:
            constant_moves.append(_Move(guard, cases, float(most), updates))
            continue
        accepted = operation("<", [operation("*", [uniform, as_expression(most)]), rate])
        moving = [(case, updates) for case in split_all(cases, accepted)]
        staying = split(everything, guard, False) + split_all(cases, accepted, False)
        events.append(Event(float(most), (*moving, *((case, {}) for case in staying)), thinned=True))
    for group in _groups(constant_moves):
        events += _layers(group, everything)
    return events


def _outcomes(model: Model, everything: EventCase) -> Iterator[tuple[Expression, list[EventCase], Expression, Updates]]:
    groups = groups_of(model)
    actions = [group.parties for group in groups]
    size = sum(math.prod(sum(len(edge.branches) for edge in edges) for edges in modules) for modules in actions)
    if size > MOST_EVENTS:
        raise NoEnvelope(f"its commands combine in more than {MOST_EVENTS} ways")
    if model.kind == "dtmc" and combinations(groups) > _MOST_DTMC_CHOICES:
        raise NoEnvelope(f"it is a dtmc with more than {_MOST_DTMC_CHOICES} combinations of commands")
    choices = enabled_choices(model, functools.partial(_count_in_sets, everything)) if model.kind == "dtmc" else None
    for edges in (combination for modules in actions for combination in itertools.product(*modules)):
        guard = operation("and", [edge.guard for edge in edges])
        if not (cases := split(everything, guard)):
            continue
        for edge in edges:
            _check_weights(edge, cases, model)
        divisor = choices and _simplified(choices, cases)
        for branches in itertools.product(*(edge.branches for edge in edges)):
            rate = operation("*", [branch.weight for branch in branches])
            taken = split_all(cases, is_positive(rate))
            updates = {}
            for edge, branch in zip(edges, branches, strict=True):
                for index, value in updates_of(branch).items():
                    _check_update(model, index, value, taken, edge.place)
                    if value != Variable(index, value.type):
                        updates[index] = value
            yield guard, cases, operation("/", [rate, divisor]) if divisor else rate, updates


def _count_in_sets(everything: EventCase, guards: list[Expression]) -> Expression:
    """An expression for how many of the guards hold, with mutually exclusive guards counted together.

    Exactly one of `x=0` and `x>0` holds, which interval arithmetic would not see if it took them one by one.
    """
    sets: list[list[Expression]] = []  # each of guards that exclude one another
    for guard in guards:
        cases = split(everything, guard)
        for exclusive in reversed(sets):
            if not any(split_all(cases, other) for other in exclusive):
                exclusive.append(guard)
                break
        else:
            sets.append([guard])
    unions = [operation("or", exclusive) for exclusive in sets]
    return count_holding([union if split(everything, union, False) else TRUE for union in unions])


def _simplified(number: Expression, cases: list[EventCase]) -> Expression:
    ends = {end for case in cases for end in case.span(number)}
    return as_expression(ends.pop()) if len(ends) == 1 else number


def _check_update(model: Model, index: int, value: Expression, cases: list[EventCase], place: Place | None) -> None:
    variable = model.variables[index]
    if variable.range and not stays_within(cases, value, *variable.range):
        raise NoEnvelope(f"the guard at {place} does not show that '{variable.name}' stays in its range")


def _check_weights(edge: Edge, cases: list[EventCase], model: Model) -> None:
    if not all(stays_within(cases, branch.weight, 0, math.inf) for branch in edge.branches):
        raise NoEnvelope(f"the guard at {edge.place} does not show that no rate or probability is negative")
    if model.kind == "dtmc":
        total = total_weight(edge)
        is_one = {term: factor for term, factor in _linear_form(total).items() if factor} == {None: 1}
        if not (is_one or stays_within(cases, total, 1 - 1e-9, 1 + 1e-9)):
            raise NoEnvelope(f"the probabilities at {edge.place} cannot be shown to sum to 1")


def _linear_form(number: Expression) -> dict[Expression | None, Fraction]:
    """A factor for each part that is not itself a sum or a multiple. The key None stands for 1."""
    terms: list[tuple[Expression, Fraction]]
    match number:
        case Constant(value):
            return {None: Fraction(value)}
        case Operation("+", operands):
            terms = [(operand, Fraction(1)) for operand in operands]
        case Operation("-", (left, right)):
            terms = [(left, Fraction(1)), (right, Fraction(-1))]
        case Operation("*", (Constant(value), term) | (term, Constant(value))):
            terms = [(term, Fraction(value))]
        case Operation("/", (term, Constant(value))) if value:
            terms = [(term, 1 / Fraction(value))]
        case _:
            return {number: Fraction(1)}
    form: dict[Expression | None, Fraction] = {}
    for term, factor in terms:
        for part, inner in _linear_form(term).items():
            form[part] = form.get(part, Fraction(0)) + factor * inner
    return form


def _groups(moves: list[_Move]) -> list[list[_Move]]:
    """Moves that exclude each other and share an update, such as "pass a customer on" and "lose it, if full".

    They are one physical event written as several commands. Envelopes stay narrow only if they occur together.
    """
    groups: list[list[_Move]] = []
    by_update: dict[tuple[int, Expression], list[list[_Move]]] = {}
    for move in moves:
        shared = Counter(id(group) for update in move.updates.items() for group in by_update.get(update, ()))
        candidates = [group for update in move.updates.items() for group in by_update.get(update, ())[-_MOST_MERGED:]]
        for group in sorted(candidates, key=lambda group: (group[0].rate != move.rate, -shared[id(group)])):
            if len(group) < _MOST_MERGED and not any(split_all(other.cases, move.guard) for other in group):
                group.append(move)
                break
        else:
            groups.append([move])
            for update in move.updates.items():
                by_update.setdefault(update, []).append(groups[-1])
    return groups


def _layers(group: list[_Move], everything: EventCase) -> Iterator[Event]:
    """Split a group into events, so that its moves occur together as often as their rates allow.

    With rates 1 and 3, both moves occur together at rate 1, and the second alone at rate 2.
    """
    for below, rate in itertools.pairwise([0.0, *sorted({move.rate for move in group})]):
        moves = [move for move in group if move.rate >= rate]
        staying = split(everything, operation("or", [move.guard for move in moves]), False)
        moving = [(case, move.updates) for move in moves for case in move.cases]
        yield Event(rate - below, (*moving, *((case, {}) for case in staying)))
