"""Automata that a property need not look at."""

from collections.abc import Sequence
from dataclasses import replace

from pta.components import components
from pta.model import Automaton, Model
from pta.model.clock_usage import conditions_of, updates_of
from pta.model.evaluation import is_timed, nodes_read
from pta.model.expressions import TRUE, Expression, InLocation
from pta.model.steps import step_table


def _stands_by(automaton: Automaton) -> bool:
    """Whether it takes finitely many steps, alone, that change nothing else and never hold time back."""
    places = automaton.locations
    onward = [[branch.target for edge in here.edges for branch in edge.branches] for here in places]
    return (
        not any(here.urgent or here.flows or here.invariant != TRUE or updates_of(here) for here in places)
        and not any(edge.action for here in places for edge in here.edges)
        and not any(is_timed(condition) for here in places for condition in conditions_of(here))
        and not any(
            group[1:] or group[0] in onward[group[0]] for group in components([automaton.initial], onward.__getitem__)
        )
    )


def without_bystanders(model: Model, conditions: Sequence[Expression]) -> Model:
    """They keep their numbers and stay where they start. Any run can be completed with their steps."""
    if step_table(model).has_priorities:
        return model
    seen = {node.automaton for node in nodes_read(conditions) if isinstance(node, InLocation)}
    idle = {number for number, automaton in enumerate(model.automata) if number not in seen and _stands_by(automaton)}
    automata = (
        replace(each, locations=tuple(replace(here, edges=()) for here in each.locations)) if number in idle else each
        for number, each in enumerate(model.automata)
    )
    return replace(model, automata=tuple(automata)) if idle else model
