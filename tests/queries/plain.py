"""Temporal properties at one valuation, by brute force on clock regions. Nothing here imports the product."""

import copy
from typing import NamedTuple

from tests.timelocks.oracle import Bound, Branch, Edge, RegionGraph

SPELLINGS = {
    "divergent": {"and": "&", "or": "|", "not": "!", "at": "loc[A{}] = l{}", "deadlock": '"deadlock"', "=": "="},
    "stepping": {"and": "&", "or": "or", "not": "not ", "at": "loc[A{}] = l{}", "=": "="},
    "maximal": {"and": "&&", "or": "||", "not": "!", "at": "A{}.l{}", "deadlock": "deadlock", "=": "=="},
}


def random_bound(chance, clock, relations):
    plus = chance.choice([None, None, "p0", "p1"])
    return Bound(clock, chance.choice(relations), chance.randint(0, 1 if plus else 3), plus)


def random_condition(chance, model, runs, depth=2):
    """A tree of tuples, whose leaves test a location, the variable, a clock or deadlock."""
    draw = chance.random()
    if depth and draw < 0.4:
        return chance.choice(["and", "or"]), *(random_condition(chance, model, runs, depth - 1) for _ in range(2))
    if depth and draw < 0.55:
        return "not", random_condition(chance, model, runs, depth - 1)
    draw, automaton = chance.random(), int(chance.random() < 0.3)
    if draw < 0.3:
        return "clock", random_bound(chance, chance.randrange(model.clocks), ["<", "<=", "=", ">=", ">"])
    if draw < 0.37 and runs != "stepping":
        return ("deadlock",)
    return (
        ("n", chance.randrange(3))
        if draw < 0.5
        else ("at", automaton, chance.randrange(len(model.automata[automaton])))
    )


def condition_text(node, runs):
    kind, *rest, spelling = *node, SPELLINGS[runs]
    if kind in ("and", "or"):
        return "(" + f" {spelling[kind]} ".join(condition_text(each, runs) for each in rest) + ")"
    if kind == "not":
        return f"({spelling[kind]}({condition_text(rest[0], runs)}))"
    if kind in ("n", "clock"):
        return f"({f'n = {rest[0]}' if kind == 'n' else rest[0]})".replace(" = ", f" {spelling['=']} ")
    return f"({spelling[kind].format(*rest)})"


def bounds_in(node):
    return (
        [node[1]]
        if node[0] == "clock"
        else [b for each in node[1:] if isinstance(each, tuple) for b in bounds_in(each)]
    )


class Until(NamedTuple):
    left: tuple
    right: tuple
    low: Bound | None = None  # on the timer
    high: Bound | None = None


class PlainChecker(RegionGraph):
    """The clock after the model's last is a timer. `bounds` are those that the regions must tell apart."""

    def __init__(self, model, point, bounds):
        wider = copy.copy(model)
        wider.clocks += 1
        never = Edge([Bound(0, "<", 0), *bounds], None, None, [Branch(0, {}, False)])
        first, *others = model.automata[0]
        wider.automata = [[first._replace(edges=[*first.edges, never]), *others], *model.automata[1:]]
        super().__init__(wider, point)
        self.reachable = list(self.steps)

    def onward(self, state):
        """Its successors, each with whether a step leads there."""
        if state not in self.steps:
            self.steps[state] = list(self._steps(state))
            self.delays |= {state: later} if (later := self._later(state)) else {}
        found = [(target, True) for _, target in self.steps[state]]
        return [*found, (self.delays[state], False)] if state in self.delays else found

    def closure(self, starts, inside=lambda state: True, steps=True):
        found = {state for state in starts if inside(state)}
        pending = list(found)
        for state in pending:
            new = {
                target for target, by_step in self.onward(state) if (steps or not by_step) and inside(target)
            } - found
            found |= new
            pending += new
        return found

    def is_stuck(self, state):
        return not any(by_step for later in self.closure([state], steps=False) for _, by_step in self.onward(later))

    def holds(self, node, state):
        kind, *rest = node
        if kind in ("and", "or"):
            return (all if kind == "and" else any)(self.holds(each, state) for each in rest)
        if kind == "not":
            return not self.holds(rest[0], state)
        if kind == "clock":
            return self._holds(rest, state[1], state[2])
        if kind == "deadlock":
            return self.is_stuck(state)
        return state[1] == rest[0] if kind == "n" else kind == "true" or state[0][rest[0]] == rest[1]

    def _before(self, targets, states):
        sources = {}
        for state in states:
            for target, _ in self.onward(state):
                sources.setdefault(target, []).append(state)
        found, pending = set(targets), list(targets)
        for state in pending:
            new = set(sources.get(state, ())) - found
            found |= new
            pending += new
        return found

    def recurring(self, states, *kinds):
        """The states from which a path stays in `states`, and has infinitely many arcs of each kind."""
        while True:
            kept = states
            for kind in kinds:
                kept = self._before(
                    {s for s in kept if any(t in kept and kind(t, by) for t, by in self.onward(s))}, kept
                )
            if kept == states:
                return states
            states = kept

    def ends(self, states):
        """Whether a run can come to a deadlock, and wait there, within some states."""
        return any(self.is_stuck(state) and self.closure([state], steps=False) <= states for state in states)

    def lasts(self, starts, inside, runs):
        """Whether some complete run never leaves `inside`."""
        states = self.closure(starts, inside)
        if runs == "divergent":
            leaving = {state for state in states if not all(inside(target) for target, _ in self.onward(state))}
            return bool(self.recurring(states, is_tick) or states - self._before(leaving, states))
        return self.ends(states) or bool(self.recurring(states, lambda _, by_step: by_step or runs == "maximal"))

    def _met(self, until, state):
        return self.holds(until.right, state) and self._holds([b for b in until[2:] if b], state[1], state[2])

    def some_until(self, until, starts):
        passed = self.closure(starts, lambda state: self.holds(until.left, state) or self._met(until, state))
        return any(self._met(until, state) for state in passed)

    def waiting(self, until, starts):
        return self.closure(starts, lambda state: not self._met(until, state))

    def breaks_until(self, until, starts):
        """Whether the left operand can fail before the until is met."""
        return not all(self.holds(until.left, s) for s in self.waiting(until, starts))

    def every_until(self, until, starts, runs):
        return not self.breaks_until(until, starts) and not self.lasts(starts, lambda s: not self._met(until, s), runs)

    def restarted(self, condition):
        """The reachable states in which a condition holds, with the timer set to 0."""
        states = (state for state in self.reachable if self.holds(condition, state))
        return {self._state(*state[:2], [*state[2][:-2], 0, state[2][-1]]) for state in states}


def is_tick(target, by_step):
    return not by_step and target[2][-1] == 0
