"""Random networks in UPPAAL's language, and a plain explorer of their regions that shares no code with the product."""

import itertools
import math
from fractions import Fraction
from typing import NamedTuple

CEILING = 3  # no clock is compared with more
CHANNELS = ("a", "b", "c[0]", "c[1]")


class Transition(NamedTuple):
    source: int
    target: int
    guard: str  # it reads the same in UPPAAL and in Python
    channel: str | None
    sends: bool
    updates: tuple[tuple[str, str], ...]


class Place(NamedTuple):
    mark: str | None
    invariant: str


class RandomSystem:
    """Its clocks are x and y, its variable is v, and k is a constant."""

    def __init__(self, chance):
        self.chance = chance
        self.kinds = {name: (chance.random() < 0.5, chance.random() < 0.25) for name in "abc"}  # broadcast, urgent
        self.processes = [self._process() for _ in range(chance.choice([2, 3, 3]))]
        ranked = chance.random() < 0.5
        self.channel_levels = {name: chance.randrange(3) if ranked else 0 for name in (*CHANNELS, None)}
        ranked = chance.random() < 0.4
        self.process_levels = sorted(chance.randrange(2) if ranked else 0 for _ in self.processes)

    def _comparison(self, relations):
        bound = self.chance.choice(["0", "1", "2", "3", "k", "k", "v + 1"])
        return f"{self.chance.choice('xy')} {self.chance.choice(relations)} {bound}"

    def _transition(self, source):
        chance = self.chance
        channel = chance.choice([None, None, "a", "a", "a", "b", "c[0]", "c[v % 2]"])
        guard = [f"v {chance.choice(['==', '!=', '<='])} {chance.randrange(3)}"] * (chance.random() < 0.2)
        while not (channel and self.kinds[channel[0]][1]) and chance.random() < 0.45:
            cases = [
                self._comparison(["<", "<=", "==", ">=", ">", ">=", "!="]) for _ in range(chance.choice([1, 1, 2]))
            ]
            guard.append("(" + " or ".join(cases) + ")")
        options = [("x", "0"), ("y", "0"), ("v", "(v + 1) % 3"), ("v", "(v * 2) % 3")]
        updates = tuple(chance.sample(options, chance.randrange(3)))
        return Transition(
            source, chance.randrange(3), " and ".join(guard) or "1", channel, chance.random() < 0.5, updates
        )

    def _process(self):
        chance = self.chance
        marks = [None, *(chance.choice([None, None, None, "urgent", "commit"]) for _ in range(2))]
        places = [Place(mark, self._comparison(["<="]) if chance.random() < 0.4 else "1") for mark in marks]
        return places, [self._transition(source) for source in (0, 0, 1, 1, 2, chance.randrange(3))]

    def text(self, k):
        lines = [f"const int k = {k}; clock x, y; int[0,2] v;"]
        for name, (broadcast, urgent) in self.kinds.items():
            lines.append(f"{'urgent ' * urgent}{'broadcast ' * broadcast}chan {name}{'[2]' * (name == 'c')};")
        if any(self.channel_levels.values()):
            lines.append(f"chan priority {_ranking({n or 'default': v for n, v in self.channel_levels.items()})};")
        for number, (places, transitions) in enumerate(self.processes):
            states = ", ".join(f"l{index} {{ {place.invariant} }}" for index, place in enumerate(places))
            marks = "".join(f"{place.mark} l{index}; " for index, place in enumerate(places) if place.mark)
            edges = ",\n  ".join(map(_edge_text, transitions))
            lines.append(f"process P{number}() {{ state {states}; {marks}init l0; trans\n  {edges}; }}")
        return "\n".join([*lines, f"system {_ranking({f'P{n}': v for n, v in enumerate(self.process_levels)})};"])


def _ranking(levels):
    return " < ".join(", ".join(n for n in levels if levels[n] == level) for level in sorted(set(levels.values())))


def _edge_text(edge):
    sync = f"sync {edge.channel}{'!' if edge.sends else '?'}; " if edge.channel else ""
    updates = ", ".join(f"{name} = {value}" for name, value in edge.updates)
    return f"l{edge.source} -> l{edge.target} {{ guard {edge.guard}; {sync}assign {updates}; }}"


class Region(NamedTuple):
    locations: tuple[int, ...]
    v: int
    x: Fraction
    y: Fraction


class Explorer:
    """A region is a point of it whose fractional parts are thirds. `arcs` has its steps, and `later` its delay."""

    def __init__(self, system, k):
        self.system, self.k = system, k
        self.start = Region((0,) * len(system.processes), 0, Fraction(0), Fraction(0))
        self.arcs, self.later, pending = {}, {}, [self.start]
        while pending:
            if (here := pending.pop()) not in self.arcs:
                self.arcs[here], self.later[here] = self._steps(here), self._delay(here)
                pending += [*self.arcs[here], *filter(None, [self.later[here]])]

    def value(self, text, at):
        return eval(_compiled(text), {"k": self.k, "v": at.v, "x": at.x, "y": at.y})

    def _places(self, at):
        return [places[index] for (places, _), index in zip(self.system.processes, at.locations, strict=True)]

    def _exists(self, at):
        return all(self.value(place.invariant, at) for place in self._places(at))

    def _meetings(self, at):
        """Each channel with the edges that the guards allow on it, the sender's first."""
        enabled = [
            (number, edge, edge.channel and edge.channel.replace("v % 2", str(at.v % 2)))
            for number, (_, edges) in enumerate(self.system.processes)
            for edge in edges
            if edge.source == at.locations[number] and self.value(edge.guard, at)
        ]
        for sender, edge, channel in enabled:
            listening = [(n, each) for n, each, on in enabled if n != sender and on == channel and not each.sends]
            if channel is None:
                yield None, [(sender, edge)]
            elif edge.sends and self.system.kinds[channel[0]][0]:
                groups = [list(group) for _, group in itertools.groupby(listening, lambda pair: pair[0])]
                yield from ((channel, [(sender, edge), *chosen]) for chosen in itertools.product(*groups))
            elif edge.sends:
                yield from ((channel, [(sender, edge), receiver]) for receiver in listening)

    def _steps(self, at):
        committed = {number for number, place in enumerate(self._places(at)) if place.mark == "commit"}
        found = []
        for channel, edges in self._meetings(at):
            after, locations = at, list(at.locations)
            for number, edge in edges:
                locations[number] = edge.target
                for name, value in edge.updates:
                    after = after._replace(**{name: self.value(value, after)})
            after = _canonical(after._replace(locations=tuple(locations)))
            if self._exists(after) and (not committed or committed & {number for number, _ in edges}):
                level = self.system.channel_levels[channel], max(self.system.process_levels[n] for n, _ in edges)
                found.append((level, after))
        return {after for level, after in found if level == max(level for level, _ in found)}

    def _delay(self, at):
        urgent = any(channel and self.system.kinds[channel[0]][1] for channel, _ in self._meetings(at))
        if urgent or any(place.mark for place in self._places(at)):
            return None
        parts = [clock % 1 for clock in (at.x, at.y) if clock <= CEILING] or [0]
        wait = Fraction(1, 6) if 0 in parts else 1 - max(parts)
        after = _canonical(at._replace(x=at.x + wait, y=at.y + wait))
        return after if self._exists(after) else None

    def is_deadlocked(self, at):
        while not self.arcs[at]:
            if self.later[at] in (None, at):
                return True
            at = self.later[at]
        return False

    def lasting(self, holds):
        """The regions from which some maximal path keeps to `holds`: it is endless, or it can go no further."""
        kept = {at for at in self.arcs if holds(at)}
        onward = {at: self.arcs[at] | {self.later[at]} - {None} for at in kept}
        while lost := {at for at in kept if onward[at] and not onward[at] & kept}:
            kept -= lost
        return kept


_CODE = {}


def _compiled(text):
    return _CODE.get(text) or _CODE.setdefault(text, compile(text, text, "eval"))


def _canonical(at):
    parts = sorted({0, *(clock % 1 for clock in (at.x, at.y) if clock <= CEILING)})
    x, y = (
        math.floor(clock) + Fraction(parts.index(clock % 1), 3) if clock <= CEILING else Fraction(CEILING + 1)
        for clock in (at.x, at.y)
    )
    return at._replace(x=x, y=y)
