"""Where a scheduler can keep moving for ever, and where it can do so while time grows without bound.

Time can diverge in an end component exactly if some delay in it is positive, and every clock that it bounds from
above is also reset in it (the progress condition of Alur and Dill). This counts no units of time, so it needs no
decision on how long a cycle takes.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations

from pta.components import components
from pta.zones.matrix_sets import MatrixSets
from pta.zones.sets import Set
from synthesis.backward.arena import Arena, Option

Allowed = dict[Option, list[Set]]  # where each move may be taken


def end_components(options: Iterable[Option]) -> Iterator[list[Option]]:
    """The maximal end components, ignoring clocks: strongly connected sets of moves that no branch leaves."""
    pending = [list(options)]
    while pending:
        given = pending.pop()
        successors: dict[int, list[int]] = defaultdict(list)
        for option in given:
            successors[option.node] += [target for _, _, target in option.arcs]
        groups = enumerate(components(list(successors), successors.__getitem__))
        group_of = {node: number for number, nodes in groups for node in nodes}
        inner: dict[int, list[Option]] = defaultdict(list)
        leaking = set()
        for option in given:
            group = group_of[option.node]
            if all(group_of[target] == group for _, _, target in option.arcs):
                inner[group].append(option)
            else:
                leaking.add(group)
        for group, kept in inner.items():
            if group in leaking:
                pending.append(kept)
            else:
                yield kept


def states_of(arena: Arena, allowed: Allowed) -> dict[int, list[Set]]:
    """For each node, the clock values from which waiting leads to where some allowed move can be taken."""
    found: dict[int, list[Set]] = defaultdict(list)
    for option, parts in allowed.items():
        found[option.node] += [arena.past(option.node, part) for part in parts]
    return {node: arena.sets.union(parts) for node, parts in found.items()}


def _narrow(arena: Arena, allowed: Allowed, option: Option, parts: list[Set]) -> bool:
    """Restrict a move to these subsets of where it was allowed. False only if that surely changes nothing."""
    if all(arena.sets.covering(old, parts) for old in allowed[option]):
        return False
    if parts:
        allowed[option] = arena.sets.union(parts)
    else:
        del allowed[option]
    return True


def lasting(arena: Arena, allowed: Allowed) -> Allowed:
    """The greatest fixed point of the allowed moves after which, on every branch, another allowed move can follow."""
    allowed, changed = dict(allowed), True
    while changed:
        states, changed = states_of(arena, allowed), False
        for option, parts in list(allowed.items()):
            for step, _, node in option.arcs:
                onward = states.get(node, ())
                parts = arena.sets.union(arena.before(part, step, node, each) for part in parts for each in onward)
            changed |= _narrow(arena, allowed, option, parts)
    return allowed


def _ceilings(option: Option) -> Iterator[tuple[int, int | None]]:
    """The upper bounds of a move and its invariant: (x, None) for a bound on x, and (x, y) for one on x - y."""
    source = option.move.source
    for part in (*option.move.guard, *(source.invariant or ())):
        for side in part.inequalities():
            clocks = side.coefficients[len(source.network.parameters) :]
            if min(clocks, default=0) < 0:
                yield clocks.index(min(clocks)), clocks.index(max(clocks)) if max(clocks) > 0 else None


def _resets(option: Option) -> set[int]:
    return {clock for step, _, _ in option.arcs for clock, _ in step.resets}


def diverging(arena: Arena, allowed: Allowed) -> dict[int, list[Set]]:
    """The sets from which a scheduler can take allowed moves for ever, so that time diverges almost surely."""
    # An upper bound on x - y limits time only if y is reset infinitely often. So each such y is tried both ways: as
    # never reset again, and as reset, in which case the bound counts as one on x.
    added = {other for option in allowed for _, other in _ceilings(option) if other is not None}
    doubtful = sorted(added & {clock for option in allowed for clock in _resets(option)})
    found: dict[int, list[Set]] = defaultdict(list)
    for size in range(len(doubtful) + 1):
        for spared in combinations(doubtful, size):
            kept = {option: parts for option, parts in allowed.items() if _resets(option).isdisjoint(spared)}
            for node, parts in states_of(arena, _progressing(arena, kept, {None, *doubtful} - {*spared})).items():
                found[node] += parts
    return found


def _progressing(arena: Arena, allowed: Allowed, grounds: set[int | None]) -> Allowed:
    sets = arena.sets
    assert isinstance(sets, MatrixSets)
    resets = {option: _resets(option) for option in allowed}
    bounded = {option: {clock for clock, other in _ceilings(option) if other in grounds} for option in allowed}
    changed = True
    while changed:
        allowed, changed = lasting(arena, allowed), False
        for clock in sorted({clock for option in allowed for clock in bounded[option]}):
            _, onward = arena.leading_to(allowed, {}, [option for option in allowed if clock in resets[option]])
            for option in [option for option in allowed if clock in bounded[option]]:
                changed |= _narrow(arena, allowed, option, onward[option])
        waiting: dict[int, list[Set]] = defaultdict(list)
        for option, parts in allowed.items():
            state, whole = option.move.source, arena.whole(option.node)
            waiting[option.node] += filter(None, [sets.strict_past(state, part, whole) for part in parts])
        _, onward = arena.leading_to(allowed, waiting)
        for option in list(allowed):
            changed |= _narrow(arena, allowed, option, onward[option])
    return allowed
