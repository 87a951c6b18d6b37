"""Arranges a chain's commands so that a step looks at few of them.

Commands that fire together form a `Group`. Groups that need different values of one variable go under a
`CommandSwitch`, of which a step evaluates one case. What is left is cut into blocks, and a step evaluates again only
the blocks that read what it wrote.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from pta.model import Edge, Model
from pta.model.evaluation import nodes_read
from pta.model.expressions import FALSE, Constant, Expression, Operation, Variable
from pta.model.steps import PlacedEdge, step_table, written_variables

_LEAST_SAVING = 3  # a switch is worth its branch only if it saves evaluating this many groups
_ONE_BLOCK = 40
_MOST_BLOCKS = 63  # one bit each


@dataclass(eq=False)
class Group:
    """An unlabelled command, or an action with the commands that each module has for it."""

    number: int
    action: str | None
    placed: list[list[PlacedEdge]]

    @cached_property
    def parties(self) -> list[list[Edge]]:
        return [[each.edge for each in party] for party in self.placed]

    @cached_property
    def reads(self) -> set[int]:
        edges = [edge for party in self.parties for edge in party]
        read = [part for edge in edges for part in (edge.guard, *(branch.weight for branch in edge.branches))]
        return {node.index for node in nodes_read(read) if isinstance(node, Variable)}

    @cached_property
    def writes(self) -> list[int]:
        branches = (branch for party in self.parties for edge in party for branch in edge.branches)
        return sorted(written_variables(update for branch in branches for update in branch.updates))

    @cached_property
    def needs(self) -> dict[int, int]:
        """The value that each of some variables must have for this group to be enabled."""
        found: dict[int, int] = {}
        for party in self.parties:
            found.update(set.intersection(*(_equalities(edge.guard) for edge in party)))
        return dict(sorted(found.items()))

    slots = 1


@dataclass(eq=False)
class CommandSwitch:
    variable: int
    cases: dict[int, list["Group | CommandSwitch"]]

    @cached_property
    def slots(self) -> int:
        """The most groups that one case can enable."""
        return max(sum(item.slots for item in items) for items in self.cases.values())


CommandTree = Group | CommandSwitch


def _equalities(guard: Expression) -> set[tuple[int, int]]:
    match guard:
        case Operation("and", operands):
            return set().union(*map(_equalities, operands))
        case Operation("=", (Variable(index, "int"), Constant(value, "int"))):
            return {(index, int(value))}
        case Operation("=", (Constant(value, "int"), Variable(index, "int"))):
            return {(index, int(value))}
    return set()


def groups_of(model: Model) -> list[Group]:
    """The groups of a chain, from its step table. Each unlabelled command is one, and dead commands are left out."""
    groups: list[Group] = []
    for way in step_table(model).synchronisations:
        parties = [[placed for placed in port.edges if placed.edge.guard != FALSE] for port in way.ports]
        for chosen in [[[placed]] for placed in parties[0]] if way.internal else [parties]:
            if all(chosen):
                groups.append(Group(len(groups), way.action, chosen))
    return groups


def combinations(groups: list[Group]) -> int:
    """How many combinations of commands there are, enabled or not."""
    return sum(math.prod(map(len, group.parties)) for group in groups)


def forked(groups: list[Group], decided: frozenset[int] = frozenset()) -> list[CommandTree]:
    """The groups, arranged under switches on variables where that saves work, in roughly their original order."""
    candidates: dict[int, dict[int, list[Group]]] = defaultdict(lambda: defaultdict(list))
    for group in groups:
        for variable, value in group.needs.items():
            if variable not in decided:
                candidates[variable][value].append(group)

    def saving(cases: dict[int, list[Group]]) -> int:
        return sum(map(len, cases.values())) - max(map(len, cases.values()), default=0)

    items: dict[int, CommandTree] = {group.number: group for group in groups}
    placed: set[Group] = set()
    for variable in sorted(candidates, key=lambda variable: -saving(candidates[variable])):
        cases = {value: [each for each in case if each not in placed] for value, case in candidates[variable].items()}
        if saving(cases) >= _LEAST_SAVING:
            members = [group for case in cases.values() for group in case]
            placed.update(members)
            for group in members:
                del items[group.number]
            inner = {value: forked(case, decided | {variable}) for value, case in cases.items() if case}
            items[min(group.number for group in members)] = CommandSwitch(variable, inner)
    return [items[number] for number in sorted(items)]


def blocks_of(items: list[CommandTree]) -> list[list[CommandTree]]:
    slots = sum(item.slots for item in items)
    size = slots if slots <= _ONE_BLOCK else max(round(slots**0.5), slots // _MOST_BLOCKS + 1)
    blocks: list[list[CommandTree]] = [[]]
    filled = 0
    for item in items:
        if filled >= size:
            blocks.append([])
            filled = 0
        blocks[-1].append(item)
        filled += item.slots
    return blocks


def reads_of(items: list[CommandTree]) -> set[int]:
    return set().union(
        *(
            item.reads if isinstance(item, Group) else reads_of([each for case in item.cases.values() for each in case])
            for item in items
        )
    )
