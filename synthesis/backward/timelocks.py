"""Timelocks: the states, with their clock values, from which no run lets time diverge.

Any branch of a move counts as a way on, whatever its probability. From a timelock, a run can always go on to one of two
ends, and both are timelocks themselves. So it is enough to find those:

- a *dead end*, where no step will be possible and time is bounded;
- a *trap*, where steps go on for ever, none leads out, and time is bounded all the same.

A step that the analysis does not follow, such as one that reaches a goal, is a way out.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping

from pta.model.resets import before_resets
from pta.model.semantics import Step
from pta.runtime.limits import OverBudget
from pta.zones.sets import Set
from synthesis.backward.arena import Arena, NodeSets, Option
from synthesis.backward.cycles import Allowed, diverging, states_of
from synthesis.backward.zeno import Transition, can_idle, lasting_transitions, zeno_components

_MOST_DOUBLINGS = 40  # of the time that a run must last, before a loop is left undecided


def dead_ends(arena: Arena, nodes: Iterable[int]) -> NodeSets:
    found = {}
    for node in nodes:
        if not can_idle(arena.states[node]):
            whole = arena.whole(node)
            awaited = list(dict.fromkeys(arena.past(node, option.enabled) for option in arena.options[node]))
            if stuck := arena.sets.outside(whole, awaited):
                found[node] = stuck
    return found


def enclosed(arena: Arena, nodes: Iterable[int], stays: Callable[[Step, int], bool], exits: NodeSets) -> NodeSets:
    """The sets from which no run can reach `exits`, nor take a step for which `stays` is false."""
    nodes = list(dict.fromkeys(nodes))
    allowed = {option: [option.enabled] for node in nodes for option in arena.options[node]}
    leaving = [option for option in allowed if not all(stays(step, option.node) for step, _, _ in option.arcs)]
    free, _ = arena.leading_to(allowed, {node: exits[node] for node in nodes if node in exits}, leaving)
    return {node: left for node in nodes if (left := arena.sets.outside(arena.whole(node), free[node]))}


def _branches(arena: Arena, stays: Callable[[Step], bool]) -> dict[Transition, Option]:
    """Each branch that is followed, as a move of its own."""
    return {
        Transition(node, arc[0], arc[2]): Option(node, option.move, option.enabled, [arc])
        for node, options in arena.options.items()
        for option in options
        for arc in option.arcs
        if arc[2] >= 0 and stays(arc[0])
    }


def endless(arena: Arena, stays: Callable[[Step], bool]) -> NodeSets:
    """From where steps that all stay can go on for ever while time diverges. Raises `OverBudget`."""
    branches = _branches(arena, stays)
    looping = {branches[each]: [branches[each].enabled] for each in lasting_transitions(list(branches))}
    if arena.sets.can_decide:
        return diverging(arena, looping)
    return _outlasting(arena, looping, {option.node: [arena.whole(option.node)] for option in looping}, moving=True)


def traps(
    arena: Arena, dead: NodeSets, stays: Callable[[Step], bool] = lambda _: True, thorough: bool = True
) -> Iterator[NodeSets]:
    """The traps, one strongly connected component at a time. `dead` holds the dead ends. Raises `OverBudget`.

    With stopwatches or rates, a `thorough` analysis needs a timer and may not terminate. One that is not thorough may
    then miss traps.
    """
    branches = _branches(arena, stays)
    for component in zeno_components(branches, arena.sets.scope.truth):
        if found := _traps_in(arena, {each: branches[each] for each in component}, dead, thorough):
            yield found


def _traps_in(arena: Arena, component: Mapping[Transition, Option], dead: NodeSets, thorough: bool) -> NodeSets:
    inner, sets = {(each.step, each.source) for each in component}, arena.sets
    closed = enclosed(arena, (option.node for option in component.values()), lambda *arc: arc in inner, dead)
    allowed = {
        option: parts
        for option in component.values()
        if (parts := sets.union(sets.meet(option.enabled, part) for part in closed.get(option.node, ())))
    }
    lasting = lasting_transitions([each for each, option in component.items() if option in allowed])
    if not lasting:
        return closed
    looping = {component[each]: allowed[component[each]] for each in lasting}
    going_on: NodeSets = {option.node: closed[option.node] for option in looping}
    if sets.can_decide:
        going_on = diverging(arena, looping)
    elif thorough:
        going_on = _outlasting(arena, looping, going_on)
    free, _ = arena.leading_to(allowed, going_on)
    left = {node: [rest for part in parts for rest in sets.outside(part, free[node])] for node, parts in closed.items()}
    return {node: parts for node, parts in left.items() if parts}


def _outlasting(arena: Arena, allowed: Allowed, kept: NodeSets, moving: bool = False) -> NodeSets:
    """Where time can diverge, for any clocks: the largest set to which a run can always return after some least time.

    Any positive time gives the same set. Doubling it in each round finds the end of a long deadline soon. With
    `moving`, each round must also take a step.
    """
    sets, until = arena.sets, arena.until
    assert until.timer is not None
    restart, first_clock = ((until.timer, (*until.network.zeros, 0)),), len(until.network.parameters)

    def from_zero(node: int, part: Set, start: Set) -> Set | None:
        """The members of `part` that would lie in `start` if the timer showed 0."""
        faces = sets.constraints(arena.states[node], start)
        return sets.where(arena.states[node], part, tuple(before_resets(face, restart, first_clock) for face in faces))

    for doublings in range(_MOST_DOUBLINGS):
        later = until.elapsed(1 << doublings)
        aims = {n: sets.union(sets.where(arena.states[n], part, later) for part in parts) for n, parts in kept.items()}
        starts, moves = arena.leading_to(allowed, aims)
        if moving:
            starts = defaultdict(list, states_of(arena, moves))
        before, kept = (
            kept,
            {
                node: sets.union(from_zero(node, part, start) for part in parts for start in starts[node])
                for node, parts in kept.items()
            },
        )
        if not any(sets.outside(part, kept[node]) for node, parts in before.items() for part in parts):
            return kept
    raise OverBudget
