"""The ways in which a run can end, or go on for ever, without reaching the goal of an until formula."""

from collections import defaultdict
from contextlib import suppress
from enum import Enum

from pta.linear import Piece
from pta.runtime.limits import OverBudget
from pta.zones.sets import Set
from synthesis.backward.arena import Arena, NodeSets, Option
from synthesis.backward.cycles import diverging, end_components, lasting, states_of
from synthesis.backward.timelocks import dead_ends, enclosed, traps
from synthesis.backward.zeno import can_idle
from synthesis.probability.question import ProbabilityQuestion


class OpenEnding(Enum):
    """How a run ends. Each value is the wording that a witness gives."""

    MET = "it reaches a state that decides the path"
    BROKEN = "it leaves the states in which it had to stay"
    LATE = "it passes the deadline"
    IDLE = "it waits for ever, since no invariant forces a step"
    HALT = "it comes to rest short of the goal"
    TIMELOCK = "it ends in a timelock"
    CYCLE = "from its end, it can go on for ever without the goal"
    ZENO = "it can loop for ever in bounded time"


class Endings:
    """For each ending, the sets of each node where it can begin."""

    def __init__(self, question: ProbabilityQuestion, arena: Arena) -> None:
        self.question, self.arena = question, arena
        self.found: dict[OpenEnding, dict[int, list[Set]]] = {ending: defaultdict(list) for ending in OpenEnding}
        self._dead = dead_ends(arena, arena.options)
        self._add(OpenEnding.TIMELOCK, self._dead)
        for node in arena.options if question.avoiding else ():
            if can_idle(arena.states[node]):
                could_leave = any(step.target is not step.move.source for step, _ in arena.graph.arcs[node])
                self.found[OpenEnding.IDLE if could_leave else OpenEnding.HALT][node] = [arena.whole(node)]
        resting = self.found[OpenEnding.IDLE].keys() | self.found[OpenEnding.HALT].keys()
        moving = (option for node, options in arena.options.items() if node not in resting for option in options)
        # The end components of which it is not yet known whether a scheduler can stay in them while time diverges.
        self.doubtful = list(end_components(moving)) if self.question.avoiding else []

    def settle_cycles(self) -> None:
        """Find the timelocks on cycles, and decide where time can diverge in the `doubtful` components."""
        arena, doubtful = self.arena, []
        if self.doubtful or not self.question.avoiding:
            for found in traps(arena, self._dead, thorough=False):
                self._add(OpenEnding.TIMELOCK, found)
        for options in self.doubtful:
            allowed = lasting(arena, {option: [option.enabled] for option in options})
            if not allowed:
                continue
            if not arena.sets.can_decide:  # the progress condition needs plain clocks
                self._add(OpenEnding.CYCLE, self._without_exit(options))
                if self.question.late is None:  # a run whose time grows passes any deadline anyway
                    doubtful.append(list(allowed))
                continue
            endless = diverging(arena, allowed)
            self._add(OpenEnding.CYCLE, endless)
            looping = states_of(arena, allowed).items()
            zeno = {
                node: [rest for part in parts for rest in arena.sets.outside(part, endless.get(node, []))]
                for node, parts in looping
            }
            self._add(OpenEnding.ZENO, zeno)
        self.doubtful = doubtful

    def _add(self, ending: OpenEnding, found: NodeSets) -> None:
        for node, parts in found.items():
            if parts:
                self.found[ending][node] += parts

    def _without_exit(self, component: list[Option]) -> NodeSets:
        """A run that cannot leave an end component, or stop in it, misses the goal whether or not time diverges."""
        inner = {(step, option.node) for option in component for step, _, _ in option.arcs}
        return enclosed(self.arena, (option.node for option in component), lambda *arc: arc in inner, self._dead)

    def failures(self, with_doubtful: bool = False) -> dict[int, list[tuple[Set, OpenEnding]]]:
        """For each node, the sets in which a scheduler that tries to avoid the goal has succeeded, each with how."""
        arena, late = self.arena, self.question.late
        found: dict[int, list[tuple[Set, OpenEnding]]] = defaultdict(list)
        if not self.question.avoiding:
            return found
        for ending in (OpenEnding.TIMELOCK, OpenEnding.IDLE, OpenEnding.HALT, OpenEnding.CYCLE):
            for node, parts in self.found[ending].items():
                found[node] += [(part, ending) for part in parts]
        for node in {option.node for options in self.doubtful for option in options} if with_doubtful else ():
            found[node].append((arena.whole(node), OpenEnding.CYCLE))
        for node in arena.options if late else ():
            if part := arena.sets.where(arena.states[node], arena.whole(node), late or ()):
                found[node].append((part, OpenEnding.LATE))
        return found

    def valuations(self, ending: OpenEnding) -> list[Piece]:
        """The valuations for which a run can come to an ending. If the budget runs out, it is an over-approximation."""
        with suppress(OverBudget):
            return list(self.arena.valuations(self.found[ending]))
        return [self.arena.sets.valuations(part) for parts in self.found[ending].values() for part in parts]
