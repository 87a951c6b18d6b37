"""Who times a shared action: marks, and what the model's text settles where there is none.

In each state the simulator ranks the participants of an unmarked action by two claims. The stronger is a guard that has
held the action back. The weaker is a deadline or a stated delay, with no other way out of the participant's own. Where
these leave a tie, the *usual sender* decides: the one automaton that wins the action in the other states. This module
finds it. docs/simulation.md gives the rules in full.
"""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache, cached_property

from pta.errors import InputError, Place, unknown_name
from pta.model import Location, Model
from pta.model.clock_usage import clocks_in, may_hold_back
from pta.model.expressions import FALSE
from pta.model.liveness import LiveEdges
from pta.model.steps import PlacedEdge, Port, StepTable, Synchronisation

GivenSenders = str | Iterable[str] | Mapping[str, str]  # as in "ack=channel, abort=client"
HOLDS_BACK, MUST_ACT = 2, 1  # a participant's claim is the sum of those that apply


def marks(model: Model) -> dict[str, str]:
    """The automaton that is marked as the sender of each action that has one."""
    return {action: automaton.name for automaton in model.automata for action in automaton.sends}


def with_senders(model: Model, senders: GivenSenders | None, place: Place | None = None) -> Model:
    """The model with these marks, which replace its own marks on the same actions."""
    given = _read_senders(senders or {}, place)
    if not given:
        return model
    if model.kind != "timed":
        raise InputError(f"{model.source} is {model.kind_words}, in which no automaton times an action", place)
    alphabets = {automaton.name: automaton.alphabet for automaton in model.automata}
    for action, name in given.items():
        takers = [taker for taker, alphabet in alphabets.items() if action in alphabet]
        if not takers:
            raise unknown_name("action", action, dict.fromkeys(itertools.chain(*alphabets.values())), place)
        if any(channel.name == action for channel in model.channels):
            raise InputError(f"'{action}' is a channel, and is timed by whoever sends on it", place)
        if name not in alphabets:
            raise unknown_name("automaton", name, takers, place)
        if name not in takers:
            raise InputError(f"'{name}' takes no part in '{action}'", place, f"these do: {', '.join(takers)}")
    sent = {**marks(model), **given}
    automata = (replace(each, sends=tuple(a for a in sent if sent[a] == each.name)) for each in model.automata)
    return replace(model, automata=tuple(automata))


def _read_senders(senders: GivenSenders, place: Place | None) -> Mapping[str, str]:
    if isinstance(senders, Mapping):
        return senders
    given: dict[str, str] = {}
    for item in ",".join([senders] if isinstance(senders, str) else senders).split(","):
        action, _, name = (part.strip() for part in item.partition("="))
        if item.strip() and not (action and name):
            raise InputError(f"'{item.strip()}' does not name a sender", place, "write ACTION=AUTOMATON")
        if action and given.setdefault(action, name) != name:
            raise InputError(f"'{action}' is given two senders, '{given[action]}' and '{name}'", place)
    return given


def may_be_pressed(location: Location) -> bool:
    """Whether it may have a deadline or a stated delay."""
    return location.urgent or location.delay is not None or bool(clocks_in([location.invariant]))


class Senders:
    """`unmarked` are the synchronisations whose sender must be inferred."""

    def __init__(self, table: StepTable) -> None:
        self._table, self._automata = table, table.model.automata
        possible = [each for each in table.synchronisations if all(map(self._live, each.ports))]
        self.unmarked = [each for each in possible if each.sender is None]
        self._ways = {port.number: each for each in possible for port in each.ports}
        flows = any(location.flows for automaton in self._automata for location in automaton.locations)
        shared = (placed for each in self.unmarked for port in each.ports for placed in port.edges)
        self._guarded = {placed[:3] for placed in shared if may_hold_back(placed.edge.guard, flows)}
        live = LiveEdges(table.model)
        self._fires = cache(lambda place: table.leaving[place[0]][place[1]][place[2]] in live)
        self._meetings = cache(self._find_meetings)

    @staticmethod
    def _live(port: Port) -> list[PlacedEdge]:
        return [placed for placed in port.edges if placed.edge.guard != FALSE]

    def _leaving(self, automaton: int, location: int) -> list[PlacedEdge]:
        edges = self._table.leaving[automaton][location]
        return [placed for placed in edges if placed.port in self._ways and placed.edge.guard != FALSE]

    def _stated_delays(self) -> Iterable[tuple[int, int]]:
        numbered = ((number, enumerate(automaton.locations)) for number, automaton in enumerate(self._automata))
        return ((number, index) for number, locations in numbered for index, location in locations if location.delay)

    def guard_may_hold_back(self, placed: PlacedEdge) -> bool:
        return placed[:3] in self._guarded

    @cached_property
    def held_by_delay(self) -> set[tuple[int, int]]:
        """The locations whose stated delay would have no edge left to apply to, if others' guards had their way.

        Such a delay holds its edges back as a guard would, so that it is never ignored.
        """

        def may_go_to_another(placed: PlacedEdge) -> bool:
            way = self._ways[placed.port]
            if way.sender is not None or self.guard_may_hold_back(placed):
                return way.sender not in (None, placed.automaton)
            others = (edge for port in way.ports if port.number != placed.port for edge in port.edges)
            return any(map(self.guard_may_hold_back, others))

        return {place for place in self._stated_delays() if all(map(may_go_to_another, self._leaving(*place)))}

    def idle_delays(self) -> list[tuple[int, int]]:
        """The locations with a stated delay whose edges are all marked as timed by others."""
        return [
            place
            for place in self._stated_delays()
            if (edges := self._leaving(*place))
            and all(self._ways[placed.port].sender not in (None, placed.automaton) for placed in edges)
        ]

    def _holds_back(self, placed: PlacedEdge) -> bool:
        return self.guard_may_hold_back(placed) or placed[:2] in self.held_by_delay

    def _claim(self, placed: PlacedEdge, usual: Mapping[Synchronisation, int]) -> int:
        def is_own(other: PlacedEdge) -> bool:
            way = self._ways[other.port]
            sender = usual.get(way) if way.sender is None else way.sender
            return sender == other.automaton or (way.sender is None and self._holds_back(other))

        pressed = may_be_pressed(self._automata[placed.automaton].locations[placed.location])
        others = (other for other in self._leaving(*placed[:2]) if other.port != placed.port)
        return HOLDS_BACK * self._holds_back(placed) + MUST_ACT * (
            pressed and not any(is_own(each) and self._fires(each[:3]) for each in others)
        )

    def _find_meetings(self, first: int, second: int) -> set[tuple[int, int]]:
        """The pairs of locations that two automata may be in at once, whatever the others and the guards say."""

        def targets(edges: Iterable[PlacedEdge]) -> set[int]:
            return {branch.target for placed in edges for branch in placed.edge.branches}

        def way_with(placed: PlacedEdge, other: int) -> Synchronisation | None:
            way = self._ways[placed.port]
            return way if placed.edge.role is None and any(port.automaton == other for port in way.ports) else None

        @cache
        def by_way(automaton: int, location: int, other: int) -> dict[Synchronisation | None, set[int]]:
            found: dict[Synchronisation | None, set[int]] = {None: set()}
            for placed in self._table.leaving[automaton][location]:
                if placed.edge.guard != FALSE and (placed.port in self._ways or placed.edge.role):
                    way = way_with(placed, other) if placed.port in self._ways else None
                    found.setdefault(way, set()).update(targets([placed]))
            return found

        pending = [(self._automata[first].initial, self._automata[second].initial)]
        met = set(pending)
        while pending:
            here, there = pending.pop()
            ours, theirs = by_way(first, here, second), by_way(second, there, first)
            after = {(target, there) for target in ours[None]} | {(here, target) for target in theirs[None]}
            for way in (ours.keys() & theirs.keys()) - {None}:
                after.update(itertools.product(ours[way], theirs[way]))
            pending += after - met
            met |= after
        return met

    def _winners(self, way: Synchronisation, usual: Mapping[Synchronisation, int]) -> list[int]:
        """The automata that have the highest claim, alone, in some state."""
        claims = [{(each.location, self._claim(each, usual)) for each in self._live(port)} for port in way.ports]
        sides = list(zip((port.automaton for port in way.ports), claims, strict=True))

        def wins(automaton: int, location: int, claim: int) -> bool:
            return all(
                any(weaker < claim and (location, there) in self._meetings(automaton, other) for there, weaker in its)
                for other, its in sides
                if other != automaton
            )

        return [automaton for automaton, own in sides if any(wins(automaton, *each) for each in own)]

    @cached_property
    def winners(self) -> dict[Synchronisation, list[int]]:
        """For each unmarked action. One that is settled is a way out for its sender, which may settle others."""
        usual: dict[Synchronisation, int] = {}
        while True:
            found = {way: [usual[way]] if way in usual else self._winners(way, usual) for way in self.unmarked}
            settled = {way: automata[0] for way, automata in found.items() if len(automata) == 1}
            if settled == usual:
                return found
            usual = settled

    def usual_sender(self, way: Synchronisation) -> int | None:
        automata = self.winners.get(way, [])
        return automata[0] if len(automata) == 1 else None
