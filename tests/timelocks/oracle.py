"""Random networks with shared actions and a variable, and their timelocks by brute force on clock regions.

Nothing here imports the product. `RandomModel(chance).text` is an `.imi` model over the parameters p0 and p1, and
`RegionGraph(model, point)` answers for one valuation of them.
"""

import itertools
import math
import operator
from collections import defaultdict
from fractions import Fraction
from typing import NamedTuple

RELATIONS = {"<": operator.lt, "<=": operator.le, "=": operator.eq, ">=": operator.ge, ">": operator.gt}
ACTIONS = ("a", "b")
COUNT = 3  # the variable n counts modulo this
UNIT = 12  # clocks count twelfths, which leaves room for the order of their fractional parts


class Bound(NamedTuple):
    """A clock against a constant, plus perhaps a parameter or the variable."""

    clock: int
    relation: str
    constant: int
    plus: str | None = None

    def __str__(self):
        return f"x{self.clock} {self.relation} {f'{self.plus} + ' if self.plus else ''}{self.constant}"


class Branch(NamedTuple):
    target: int
    resets: dict  # from a clock to a constant
    counts: bool


class Edge(NamedTuple):
    guard: list
    unless: int | None  # a value of n that disables it
    action: str | None
    branches: list  # equally likely


class Location(NamedTuple):
    invariant: list
    urgent: bool
    edges: list


class RandomModel:
    """With `stopwatch`, a stopped clock that nothing reads makes the product use general polyhedra."""

    def __init__(self, chance, stopwatch=False):
        self.clocks = chance.choice([1, 2, 2])

        def bound(relations, clock=None):
            plus = chance.choice([None, None, "p0", "p1", "p0", "p1", "n"])
            clock = chance.randrange(self.clocks) if clock is None else clock
            return Bound(clock, chance.choice(relations), chance.choice([0, 0, 1] if plus else [0, 1, 2, 3]), plus)

        def branch(size, eagerness):
            resets = {c: int(chance.random() < 0.07) for c in range(self.clocks) if chance.random() < eagerness}
            return Branch(chance.randrange(size), resets, chance.random() < 0.25)

        def edge(size):
            guard = [bound(["<", "<=", "=", ">=", ">=", ">"]) for _ in range(chance.choice([0, 1, 1, 2]))]
            branches = [branch(size, 0.5) for _ in range(chance.choice([1, 1, 1, 2]))]
            return Edge(guard, chance.choice([None, None, None, 0, 1]), chance.choice([None, *ACTIONS]), branches)

        def location(index, size):
            invariant = [bound(["<="] if index == 0 else ["<=", "<=", "<"])] if chance.random() < 0.7 else []
            edges = [edge(size) for _ in range(chance.randint(1, 2))]
            if invariant and (draw := chance.random()) < 0.85:  # or else most models would simply get stuck
                way_out = Edge(
                    [bound([">="], invariant[0].clock)] * chance.randint(0, 1), None, None, [branch(size, 0.9)]
                )
                edges += [way_out, *[Edge([], None, None, [Branch(index, {}, False)])] * (draw < 0.35)]
            return Location(invariant, index > 0 and chance.random() < 0.06, edges)

        sizes = [chance.randint(2, 3), chance.randint(1, 2)]
        self.automata = [[location(index, size) for index in range(size)] for size in sizes]
        self.alphabets = [{edge.action for at in each for edge in at.edges} - {None} for each in self.automata]
        self.text = self._text(stopwatch)

    def _text(self, stopwatch):
        clocks = [f"x{clock}" for clock in range(self.clocks)] + ["unread"] * stopwatch
        lines = [f"var {', '.join(clocks)} : clock; p0, p1 : parameter; n : int;"]
        for number, locations in enumerate(self.automata):
            lines.append(f"automaton A{number} actions: {', '.join(sorted(self.alphabets[number]))};")
            for index, (invariant, urgent, edges) in enumerate(locations):
                stay = (" & ".join(map(str, invariant)) or "True") + " stop {unread}" * stopwatch
                lines.append(f"{'urgent ' * urgent}loc l{index}: invariant {stay}")
                for guard, unless, action, branches in edges:
                    when = " & ".join([*map(str, guard), *[f"n <> {unless}"] * (unless is not None)]) or "True"
                    ways = " ".join(f"1/{len(branches)}: {_effect(each)};" for each in branches)
                    lines.append(f"  when {when} {f'sync {action} ' if action else ''}choose {{ {ways} }};")
            lines.append("end")
        start = " & ".join(f"{clock} = 0" for clock in clocks)
        first = "loc[A0] := l0, loc[A1] := l0, n := 0"
        return "\n".join([*lines, f"init := {{ discrete = {first}; continuous = {start} & p0 >= 0 & p1 >= 0; }} end"])


def _effect(branch):
    updates = [f"x{clock} := {value}" for clock, value in branch.resets.items()]
    updates += [f"if n = {COUNT - 1} then n := 0 else n := n + 1 end"] * branch.counts
    return f"do {{{'; '.join(updates)}}} goto l{branch.target}"


class RegionGraph:
    """A state is the locations, n and the clocks' region. One more clock wraps round, which is called a tick.

    Time diverges on exactly the runs with infinitely many ticks.
    """

    def __init__(self, model, point):
        self.model, self._scale = model, math.lcm(*(Fraction(value).denominator for value in point))
        self._values = {None: 0, "p0": point[0], "p1": point[1]}
        self._limits = {}
        places = [at for each in model.automata for at in each]
        bounds = [b for at in places for guard in (at.invariant, *(edge.guard for edge in at.edges)) for b in guard]
        self._ceilings = [
            max((self._limit(b, COUNT - 1) for b in bounds if b.clock == clock), default=0)
            for clock in range(model.clocks)
        ]
        self.first = self._state((0,) * len(model.automata), 0, [0] * (model.clocks + 1))
        self.steps, self.delays = {}, {}  # of each state: its (action, target) pairs, and the next region
        pending = [self.first]
        for state in pending:
            if state not in self.steps:
                self.steps[state] = list(self._steps(state))
                if later := self._later(state):
                    self.delays[state] = later
                pending += self._successors(state)
        self._sources = defaultdict(list)
        for state in self.steps:
            for target in self._successors(state):
                self._sources[target].append(state)
        ticks = {state: later for state, later in self.delays.items() if later[2][-1] == 0}
        alive = set(self.steps)
        while alive != (kept := self._reaching({state for state, later in ticks.items() if later in alive})):
            alive = kept
        self.timelocks = set(self.steps) - alive
        self.dead_ends = set(self.steps) - self._reaching({*ticks.keys() & alive, *filter(self.steps.get, self.steps)})

    def is_timelock(self, locations, n, clocks):
        """Of a reachable state, with exact clock values. The ticking clock has no bearing on it."""
        scaled = [Fraction(value) * self._scale for value in clocks]
        ranks = sorted({0} | {value % 1 for value in scaled})
        region = self._state(tuple(locations), n, [UNIT * (v // 1) + 2 * ranks.index(v % 1) for v in scaled] + [0])
        (answer,) = {
            state in self.timelocks for state in self.steps if self._state(*state[:2], [*state[2][:-1], 0]) == region
        }
        return answer

    def strands(self, request, answer):
        """Whether a run can come to a timelock in which an `answer` is owed, and can no longer come.

        Each `request` asks for one. With no request, one is owed from the start.
        """
        hopeful = self._reaching({s for s, steps in self.steps.items() if any(a == answer for a, _ in steps)})
        pending = [(self.first, request is None)]
        seen = set(pending)
        for state, owed in pending:
            if owed and state in self.timelocks and state not in hopeful:
                return True
            onward = {(target, a == request is not None or (owed and a != answer)) for a, target in self.steps[state]}
            onward |= {(self.delays[state], owed)} if state in self.delays else set()
            pending += onward - seen
            seen |= onward
        return False

    def _successors(self, state):
        return [target for _, target in self.steps[state]] + ([self.delays[state]] if state in self.delays else [])

    def _reaching(self, targets):
        found, pending = set(targets), list(targets)
        for state in pending:
            new = set(self._sources[state]) - found
            found |= new
            pending += new
        return found

    def _limit(self, bound, n):
        if (bound, n) not in self._limits:
            plus = n if bound.plus == "n" else self._values[bound.plus]
            self._limits[bound, n] = int((bound.constant + plus) * self._scale * UNIT)
        return self._limits[bound, n]

    def _holds(self, bounds, n, clocks):
        return all(RELATIONS[b.relation](clocks[b.clock], self._limit(b, n)) for b in bounds)

    def _here(self, locations):
        return [automaton[index] for automaton, index in zip(self.model.automata, locations, strict=True)]

    def _state(self, locations, n, clocks):
        """With one fixed member of the region. None if an invariant fails."""
        if not all(self._holds(at.invariant, n, clocks) for at in self._here(locations)):
            return None
        values = [value if value <= top else math.inf for value, top in zip(clocks, self._ceilings, strict=False)]
        values.append(clocks[-1] % UNIT)
        ranks = sorted({0} | {value % UNIT for value in values if value < math.inf})
        return locations, n, tuple(v - v % UNIT + 2 * ranks.index(v % UNIT) if v < math.inf else v for v in values)

    def _later(self, state):
        locations, n, clocks = state
        fractions = [value % UNIT for value in clocks if value < math.inf]
        delay = 1 if 0 in fractions else UNIT - max(fractions)
        urgent = any(at.urgent for at in self._here(locations))
        return None if urgent else self._state(locations, n, [value + delay for value in clocks])

    def _steps(self, state):
        locations, n, clocks = state
        offers = [
            [(number, edge) for edge in at.edges if edge.unless != n and self._holds(edge.guard, n, clocks)]
            for number, at in enumerate(self._here(locations))
        ]
        moves = [[pair] for offer in offers for pair in offer if pair[1].action is None]
        for action in ACTIONS:
            if involved := [o for o, alphabet in zip(offers, self.model.alphabets, strict=True) if action in alphabet]:
                moves += itertools.product(
                    *([pair for pair in offer if pair[1].action == action] for offer in involved)
                )
        for move in moves:
            targets = [self._after(state, move, ways) for ways in itertools.product(*(e.branches for _, e in move))]
            if all(targets):  # chance may pick any branch, so each must keep the invariants
                yield from ((move[0][1].action, target) for target in targets)

    def _after(self, state, move, branches):
        locations, n, clocks = list(state[0]), state[1], list(state[2])
        for (number, _), branch in zip(move, branches, strict=True):
            locations[number], n = branch.target, (n + branch.counts) % COUNT
            for clock, value in branch.resets.items():
                clocks[clock] = value * self._scale * UNIT
        return self._state(tuple(locations), n, clocks)
