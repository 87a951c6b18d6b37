"""The ways in which a run can leave an until open for good."""

from collections import defaultdict
from contextlib import suppress
from enum import Enum
from operator import mul

from pta.linear import Piece
from pta.model.semantics import State
from pta.runtime.limits import OverBudget
from pta.zones.sets import Set
from synthesis.exploration.graph import Stage
from synthesis.probability.arena import Arena, Option
from synthesis.probability.cycles import diverging, end_components, lasting, states_of


class OpenEnding(Enum):
    """Each value says how a run ends."""

    MET = "it reaches a state that decides the path"
    BROKEN = "it leaves the states in which it had to stay"
    LATE = "it passes the deadline"
    IDLE = "it waits for ever, since no invariant forces a step"
    HALT = "it comes to rest short of the goal"
    TIMELOCK = "it ends in a timelock"
    CYCLE = "from its end, it can go on for ever without the goal"
    ZENO = "it can loop for ever in bounded time"


def can_idle(state: State) -> bool:
    """Whether the invariant lets time pass for ever."""
    parameters = len(state.network.parameters)
    sides = (side for part in state.invariant or () for side in part.inequalities())
    return not state.urgent and all(sum(map(mul, side.coefficients[parameters:], state.rates)) >= 0 for side in sides)


class Endings:
    """For each ending, the sets of each node where it can begin."""

    def __init__(self, arena: Arena) -> None:
        self.arena = arena
        self.found: dict[OpenEnding, dict[int, list[Set]]] = {ending: defaultdict(list) for ending in OpenEnding}
        self._invariants: dict[object, bool] = {}
        for node, options in arena.options.items():
            if self._can_idle(arena.states[node]):
                if arena.question.avoiding:
                    could_leave = any(step.target is not step.move.source for step, _ in arena.graph.arcs[node])
                    self.found[OpenEnding.IDLE if could_leave else OpenEnding.HALT][node] = [arena.whole(node)]
                continue
            awaited = list(dict.fromkeys(arena.past(node, option.enabled) for option in options))
            if stuck := arena.sets.outside(arena.whole(node), awaited):
                self.found[OpenEnding.TIMELOCK][node] = stuck
        resting = self.found[OpenEnding.IDLE].keys() | self.found[OpenEnding.HALT].keys()
        moving = (option for node, options in arena.options.items() if node not in resting for option in options)
        # The cycles that may or may not let a scheduler avoid the goal.
        self.doubtful = list(end_components(moving)) if arena.question.avoiding else []

    def _can_idle(self, state: State) -> bool:
        key = (state.invariant, state.urgent, self.arena.sets.can_decide or state.rates)
        if key not in self._invariants:
            self._invariants[key] = can_idle(state)
        return self._invariants[key]

    def settle_cycles(self) -> None:
        """Remove what doubt can be removed."""
        arena, doubtful = self.arena, []
        for options in self.doubtful:
            allowed = lasting(arena, {option: [option.enabled] for option in options})
            if not allowed:
                continue
            if not arena.sets.can_decide:  # the progress condition needs plain clocks
                self._add(OpenEnding.CYCLE, self._traps(options, {}))
                if arena.question.late is None:  # a run whose time grows passes any deadline anyway
                    doubtful.append(list(allowed))
                continue
            endless = diverging(arena, allowed)
            self._add(OpenEnding.CYCLE, endless)
            looping = states_of(arena, allowed).items()
            zeno = {
                node: [rest for part in parts for rest in arena.sets.outside(part, endless.get(node, []))]
                for node, parts in looping
            }
            if any(zeno.values()):
                self._add(OpenEnding.ZENO, zeno)
                self._add(OpenEnding.TIMELOCK, self._traps(options, endless))
        self.doubtful = doubtful

    def _add(self, ending: OpenEnding, found: dict[int, list[Set]]) -> None:
        for node, parts in found.items():
            if parts:
                self.found[ending][node] += parts

    def _traps(self, inner: list[Option], endless: dict[int, list[Set]]) -> dict[int, list[Set]]:
        """Where no scheduler can leave an end component, stop in it, or reach `endless`."""
        arena, staying = self.arena, set(inner)
        nodes = dict.fromkeys(option.node for option in inner)
        allowed = {option: [option.enabled] for node in nodes for option in arena.options[node]}
        seeds = {node: self.found[OpenEnding.TIMELOCK].get(node, []) + endless.get(node, []) for node in nodes}
        free, _ = arena.leading_to(allowed, seeds, [option for option in allowed if option not in staying])
        return {node: arena.sets.outside(arena.whole(node), free[node]) for node in nodes}

    def failures(self, with_doubtful: bool = False) -> dict[int, list[tuple[Set, OpenEnding]]]:
        """Where a scheduler that avoids the goal has done so."""
        arena, late = self.arena, self.arena.question.late
        found: dict[int, list[tuple[Set, OpenEnding]]] = defaultdict(list)
        if not arena.question.avoiding:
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
        """Where in the scope a run can come to an ending. Over budget, it errs towards too much."""
        arena, seeds = self.arena, self.found[ending]
        if seeds and arena.graph.stage is not Stage.PLAIN:  # zones may hold what no run reaches
            with suppress(OverBudget):
                first = arena.leading_to(arena.everything, seeds)[0][0]
                return [piece for piece in map(arena.sets.starts, first) if piece is not None]
        return list(dict.fromkeys(arena.sets.valuations(part) for parts in seeds.values() for part in parts))
