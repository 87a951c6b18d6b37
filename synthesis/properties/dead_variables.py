"""Forgetting a variable's value while nothing can read it, so that states which differ only there are one."""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from operator import is_, or_

from pta.model import Automaton, Branch, Location, Model
from pta.model.clock_usage import conditions_of, read_ahead, updates_of, varying_rates
from pta.model.evaluation import expressions_read, nodes_read
from pta.model.expressions import Assign, Constant, Expression, Variable
from pta.model.steps import written_variables
from pta.model.tally import ones
from synthesis.properties.goals import with_branches


def _bits(expressions: Iterable[Expression]) -> int:
    return sum({1 << node.index for node in nodes_read(expressions) if isinstance(node, Variable) and not node.local})


def _reads(location: Location) -> int:
    weights = (branch.weight for edge in location.edges for branch in edge.branches)
    updates = expressions_read(updates_of(location))
    return _bits([*conditions_of(location), *varying_rates(location), *weights, *updates])


def _always_written(branch: Branch) -> int:
    targets = (target for update in branch.updates if isinstance(update, Assign) for target in update.targets)
    return _bits(target for target in targets if isinstance(target, Variable))


def forgetting_dead_variables(model: Model, observed: Iterable[Expression]) -> Model:
    """A model with the same edges and traces. A variable that only one automaton reads gets its initial value back
    wherever that automaton will write it before it reads it again."""
    if not model.variables or all(len(automaton.locations) == 1 for automaton in model.automata):
        return model
    reads = [list(map(_reads, automaton.locations)) for automaton in model.automata]
    read = [reduce(or_, each) for each in reads]
    seen = shared = _bits(observed)
    for automaton, bits in zip(model.automata, read, strict=True):
        if model.simultaneous_updates:  # two writes in one step could be in conflict
            bits |= sum(1 << v for v in written_variables(u for at in automaton.locations for u in updates_of(at)))
        seen, shared = seen | bits, shared | seen & bits
    automata = [
        _forgetting(model, automaton, each, bits & ~shared) if bits & ~shared else automaton
        for automaton, each, bits in zip(model.automata, reads, read, strict=True)
    ]
    return model if all(map(is_, automata, model.automata)) else replace(model, automata=tuple(automata))


def _forgetting(model: Model, automaton: Automaton, reads: list[int], own: int) -> Automaton:
    live = read_ahead(automaton, reads, _always_written)
    if all(bits & own == own for bits in live):
        return automaton

    def branch(source: int, old: Branch) -> Branch:
        dying = (live[source] | _always_written(old)) & own & ~live[old.target]
        chosen = [(v, model.variables[v]) for v in ones(dying)]
        resets = [Assign((Variable(v, each.type),), (Constant(each.initial, each.type),)) for v, each in chosen]
        return replace(old, updates=(*old.updates, *resets)) if resets else old

    return with_branches(automaton, branch)
