"""Sums over the locations of a state, each found from that of its parent."""

from operator import getitem

from pta.model.semantics import State


class LocationSum:
    """The numbers are given by automaton and location. Idle automata cost nothing."""

    def __init__(self, numbers: list[list[int]]) -> None:
        self._numbers = numbers
        self._known: dict[State | None, int] = {}

    def __call__(self, state: State) -> int:
        total = self._known.get(state)
        if total is None:
            total = self._known.get(state.parent)
            if state.parent is None or total is None:
                total = sum(map(getitem, self._numbers, state.locations))
            else:
                for edge in state.moved:
                    own = self._numbers[edge.automaton]
                    total += own[state.locations[edge.automaton]] - own[edge.placed.location]
            self._known[state] = total
        return total
