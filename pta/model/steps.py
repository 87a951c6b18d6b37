"""The step table: a model lowered once into the moves that its automata can make together.

Every engine reads this table, and none groups edges in a way of its own.
"""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from pta.model import Channel, Edge, Model
from pta.model.evaluation import assignments
from pta.model.expressions import Clock, Expression, Select, Statement, Variable


def write_set(updates: Iterable[Statement]) -> set[Expression]:
    """The clocks and the global variables that the updates may write."""
    written, pending = set[Expression](), [target for each in assignments(updates) for target in each.targets]
    while pending:
        target = pending.pop()
        if isinstance(target, Select):
            pending += target.options
        elif isinstance(target, Clock) or (isinstance(target, Variable) and not target.local):
            written.add(target)
    return written


def written_variables(updates: Iterable[Statement]) -> set[int]:
    return {written.index for written in write_set(updates) if isinstance(written, Variable)}


def conflicting_writes(name: str, first: str, second: str) -> str:
    return f"'{first}' and '{second}' give '{name}' different values in the same step"


class PlacedEdge(NamedTuple):
    """An edge, and where it stands: `automata[automaton].locations[location].edges[position]`."""

    automaton: int
    location: int
    position: int
    edge: Edge
    port: int

    @property
    def writes(self) -> set[Expression]:
        return write_set(update for branch in self.edge.branches for update in branch.updates)


class TakenEdge(NamedTuple):
    """`edge` and `branch` count from 0, in the order in which the model gives them for the location."""

    automaton: str
    source: str
    edge: int
    branch: int
    target: str


class Port(NamedTuple):
    """The edges by which one automaton takes part in one action. On a channel, its sending or its receiving edges."""

    number: int
    automaton: int
    edges: list[PlacedEdge]


@dataclass(frozen=True, eq=False)
class Synchronisation:
    """One way to move together: each of `ports` takes one of its enabled edges, or else blocks the move.

    Each of `optional` takes an enabled edge too, and stays out if it has none. Updates run in the order of `ports`,
    then of `optional`, unless the model's updates are simultaneous.
    """

    number: int
    action: str | None
    ports: tuple[Port, ...]
    optional: tuple[Port, ...] = ()
    sender: int | None = None  # the automaton that times the move, where the model says so
    internal: bool = False  # its action is in no alphabet, so its edges have nothing to do with each other
    urgent: bool = False  # time cannot pass while its guards hold
    priority: int = 0  # its channel's

    @cached_property
    def contested(self) -> dict[Expression, list[int]]:
        """The clocks and variables that several of its automata may write, with those automata."""
        writers: dict[Expression, list[int]] = {}
        for port in (*self.ports, *self.optional) if len(self.ports) + len(self.optional) > 1 else ():
            for written in set().union(*(placed.writes for placed in port.edges)):
                writers.setdefault(written, []).append(port.automaton)
        return {written: automata for written, automata in writers.items() if len(automata) > 1}


class StepTable:
    """Internal moves come first, by automaton; then actions, in the order in which the alphabets name them."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.ports: list[Port] = []
        self.leaving: list[list[list[PlacedEdge]]] = []  # by automaton and location
        internal: list[tuple[str | None, Port]] = []
        channels = {channel.name: channel for channel in model.channels}
        shared: dict[str, dict[str | None, list[Port]]] = {}  # by action and role
        for number, automaton in enumerate(model.automata):
            own: dict[tuple[str | None, str | None], Port] = {}
            for action in automaton.alphabet:
                if action not in channels and (action, None) not in own:
                    own[action, None] = self._new_port(number)
                    shared.setdefault(action, {None: []})[None].append(own[action, None])
            leaving: list[list[PlacedEdge]] = [[] for _ in automaton.locations]
            self.leaving.append(leaving)
            for index, location in enumerate(automaton.locations):
                for position, edge in enumerate(location.edges):
                    if (port := own.get((edge.action, edge.role))) is None:
                        port = own[edge.action, edge.role] = self._new_port(number)
                        if edge.action in channels:
                            shared.setdefault(edge.action, {"send": [], "receive": [], None: []})[edge.role].append(
                                port
                            )
                        else:
                            internal.append((edge.action, port))
                    placed = tuple.__new__(PlacedEdge, (number, index, position, edge, port.number))  # twice as fast
                    port.edges.append(placed)
                    leaving[index].append(placed)
        self.synchronisations = [
            Synchronisation(number, action, (port,), sender=port.automaton, internal=True)
            for number, (action, port) in enumerate(internal)
        ]
        for action, roles in shared.items():
            if action in channels:
                self._add_channel(channels[action], roles["send"], roles["receive"], roles[None])
            else:
                self._add_action(action, roles[None])

    def _new_port(self, automaton: int) -> Port:
        self.ports.append(Port(len(self.ports), automaton, []))
        return self.ports[-1]

    def _add_action(self, action: str, ports: list[Port]) -> None:
        automata = self.model.automata
        senders = (port.automaton for port in ports if len(ports) == 1 or action in automata[port.automaton].sends)
        number = len(self.synchronisations)
        self.synchronisations.append(Synchronisation(number, action, tuple(ports), sender=next(senders, None)))

    def _add_channel(self, channel: Channel, senders: list[Port], receivers: list[Port], watchers: list[Port]) -> None:
        """`watchers` neither send nor receive. Like an observer, they take part in every move on the channel."""
        for sender in senders:
            others = tuple(port for port in receivers if port.automaton != sender.automaton)
            ways = [((sender,), others)] if channel.broadcast else [((sender, other), ()) for other in others]
            for ports, optional in ways:
                number = len(self.synchronisations)
                self.synchronisations.append(
                    Synchronisation(
                        number,
                        channel.name,
                        (*ports, *watchers),
                        optional,
                        sender.automaton,
                        urgent=channel.urgent,
                        priority=channel.priority,
                    )
                )

    @cached_property
    def needing(self) -> list[list[Synchronisation]]:
        """For each port, the synchronisations that it can block."""
        found: list[list[Synchronisation]] = [[] for _ in self.ports]
        for synchronisation in self.synchronisations:
            for port in synchronisation.ports:
                found[port.number].append(synchronisation)
        return found

    @property
    def edges(self) -> Iterator[PlacedEdge]:
        return (placed for automaton in self.leaving for location in automaton for placed in location)

    @cached_property
    def outranked(self) -> set[tuple[str, str]]:
        """The priorities as pairs (lower, higher), closed under transitivity."""
        pairs = set(self.model.priorities)
        while more := {(low, top) for low, high in pairs for middle, top in pairs if middle == high} - pairs:
            pairs |= more
        return pairs

    @cached_property
    def has_levels(self) -> bool:
        """Whether the priorities of channels or of automata tell some moves apart."""
        levels = {automaton.priority for automaton in self.model.automata if not automaton.observer}
        return len(levels) > 1 or any(way.priority for way in self.synchronisations)

    @property
    def has_priorities(self) -> bool:
        return self.has_levels or bool(self.outranked)

    def level(self, way: Synchronisation, participants: Iterable[int]) -> tuple[int, int] | None:
        """A move yields to any of a higher level. An observer's own move has none."""
        automata = (self.model.automata[number] for number in participants)
        levels = [automaton.priority for automaton in automata if not automaton.observer]
        return (way.priority, max(levels)) if levels else None

    @cached_property
    def _channels(self) -> dict[str | None, Channel]:
        return {channel.name: channel for channel in self.model.channels}

    def restrains(self, edge: Edge) -> bool:
        """Whether the edge, by being enabled, may rule out a delay or another move."""
        channel = self._channels.get(edge.action)
        if channel and edge.role and (channel.urgent or (channel.broadcast and edge.role == "receive")):
            return True
        return self.has_priorities

    def taken(self, placed: PlacedEdge, branch: int) -> TakenEdge:
        automaton = self.model.automata[placed.automaton]
        source, target = (automaton.locations[each] for each in (placed.location, placed.edge.branches[branch].target))
        return TakenEdge(automaton.name, source.name, placed.position, branch, target.name)

    def name_of(self, written: Expression) -> str:
        assert isinstance(written, Clock | Variable)
        model = self.model
        return model.clocks[written.index] if isinstance(written, Clock) else model.variables[written.index].name


@functools.lru_cache(maxsize=8)
def step_table(model: Model) -> StepTable:
    return StepTable(model)
