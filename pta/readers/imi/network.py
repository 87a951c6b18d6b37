"""Putting a model together."""

import graphlib
import itertools
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from pta.errors import InputError, unknown_name
from pta.model import Automaton, Model
from pta.model.expressions import Statement, Value
from pta.readers.imi.automata import AutomatonReader, blueprints
from pta.readers.imi.containers import is_shared, refuse_aliases
from pta.readers.imi.declarations import Declarations
from pta.readers.imi.expressions import ImiExpressionReader
from pta.readers.imi.includes import Items
from pta.readers.imi.initial import InitialState
from pta.readers.imi.names import ImiNames
from pta.readers.imi.order import edges_that_overwrite_a_partner, edges_that_read_a_partner
from pta.readers.imi.sharing import check_shared_steps
from pta.readers.parsing import warn
from pta.readers.trees import parts


def build_network(items: Items, source: str, constants: Mapping[str, Value], parameters: Collection[str]) -> Model:
    declared = Declarations(constants, parameters)
    declared.read(items)
    builder = AutomatonReader(declared.names, before_3_4=declared.has_region or bool(items["command"]))
    plans = list(blueprints(items, declared.names))
    automata = [builder.build(plan) for plan in plans]
    if not automata:
        raise InputError(f"{source}: the model has no automaton", hint="write: automaton NAME loc ... end")

    check_shared_steps(declared.names, automata)
    start = InitialState(declared.names, declared.variables)
    constraint = start.read(items)
    for index, plan in enumerate(plans):
        initial = start.locations.get(index, builder.initially.get(index))
        if initial is None:
            hint = f"write loc[{plan.name}] := {automata[index].locations[0].name} in 'init'"
            raise InputError(f"the automaton '{plan.name}' has no initial location", start.place or plan.place, hint)
        automata[index] = replace(automata[index], initial=initial)

    for where, tree in items["command"]:
        word = parts(tree)[0]
        warn(f"'{word}' inside a model is not applied; give it as an option or in a property file", where.place(word))
    if not builder.since_3_4 and any(plan.scope.source.comment_marks - {"(*"} for plan in plans):
        builder.before_3_4 |= builder.maybe_older
    if any(is_shared(variable.type) for variable in declared.variables):
        _refuse_aliases_across(automata)
    automata, simultaneous_updates = _settle_order(automata, builder)
    return Model(
        "timed",
        tuple(automata),
        tuple(declared.variables),
        tuple(declared.clocks),
        tuple(declared.parameters),
        constraint,
        simultaneous_updates=simultaneous_updates,
        priorities=_priorities(items, declared.names, automata),
        definitions=declared.definitions,
        rewards=builder.rewards.structures(),
        source=source,
        initial_place=start.place,
        functions=declared.functions,
    )


def _refuse_aliases_across(automata: Sequence[Automaton]) -> None:
    """The updates of a shared action run in one step."""
    shared = Counter(action for automaton in automata for action in automaton.alphabet)
    updates: dict[str, list[Statement]] = {}
    for edge in (edge for automaton in automata for location in automaton.locations for edge in location.edges):
        if edge.action and shared[edge.action] > 1:
            updates.setdefault(edge.action, []).extend(each for branch in edge.branches for each in branch.updates)
    for statements in updates.values():
        refuse_aliases(statements)


def _settle_order(automata: list[Automaton], builder: AutomatonReader) -> tuple[list[Automaton], bool]:
    """Updates run in order, unless the model has a spelling that only versions before 3.4 accept."""
    if not builder.before_3_4 and (builder.since_3_4 or not builder.maybe_older):
        return automata, False
    across = [*edges_that_read_a_partner(automata), *edges_that_overwrite_a_partner(automata)]
    edges = (edge for automaton in automata for location in automaton.locations for edge in location.edges)
    sensitive = next(itertools.chain(across, filter(builder.order_matters, edges)), None)
    if sensitive is None:
        return automata, False
    if not builder.before_3_4:
        advice = "write <- to confirm, or x' = ... to have them read the state before the step, as older versions did"
        warn(f"these updates run in order, as in IMITATOR 3.4; {advice}", sensitive.place)
        return automata, False
    if builder.since_3_4:
        hint = "the model mixes <-, which runs in order, with older spellings, which update at once; keep to <-"
        raise InputError("the order of these updates matters, and is ambiguous", sensitive.place, hint)
    if across and builder.two_phases:
        hint = "write the model with <-, whose updates run in order"
        raise InputError("'seq' is not supported where synchronised updates share a variable", across[0].place, hint)
    return [builder.at_once(automaton) for automaton in automata], bool(across)


def _priorities(items: Items, names: ImiNames, automata: Sequence[Automaton]) -> tuple[tuple[str, str], ...]:
    """Every pair (lower, higher) of the transitive closure."""
    actions = dict.fromkeys(action for automaton in automata for action in automaton.alphabet)
    above: dict[str, dict[str, None]] = {}
    places = {}
    for source, tree in items["priority"]:
        nodes = parts(tree)[::2]
        chain = [ImiExpressionReader(names, source).label(node) for node in nodes]
        for action, node in zip(chain, nodes, strict=True):
            places[action] = source.place(node)
            if action not in actions:
                raise unknown_name("action", action, actions, places[action])
        for lower, higher in itertools.pairwise(chain):
            above.setdefault(lower, {})[higher] = None
    try:
        highest_first = list(graphlib.TopologicalSorter(above).static_order())
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        raise InputError(f"the priorities form a cycle: {' < '.join(cycle)}", places[cycle[0]]) from None
    for lower in highest_first:
        for higher in list(above.get(lower, ())):
            above[lower] |= above.get(higher, {})
        names.expand(len(above.get(lower, ())), places[lower])
    return tuple((lower, higher) for lower, highers in above.items() for higher in highers)
