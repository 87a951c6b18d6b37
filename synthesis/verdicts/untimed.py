"""Claims that a tile's traces decide: whether some finite trace shows a given behaviour."""

from collections import deque
from collections.abc import Hashable

from pta.linear import Piece
from pta.model.semantics import State, Step
from pta.runtime.limits import Limits, OverBudget
from synthesis.exploration.graph import ZONES_PER_STATE, ZoneGraph
from synthesis.properties.monitors import TraceMonitor
from synthesis.results import Part
from synthesis.runs import same_step
from synthesis.verdicts.findings import MOST_STATES, UNFINISHED, ClaimChecker, Finding, JudgedTile, colour_of, witness

_Place = tuple[int, State, Hashable]  # of a search: a node, the state that the monitor reads there, and its memory


def shortest_trace(
    graph: ZoneGraph, monitor: TraceMonitor, limits: Limits, start: State | None = None
) -> list[Step] | None:
    """One on which the monitor finds what it looks for.

    If the monitor reads variables that the graph leaves out, `start` is the first state of the model that has them.
    They may grow for ever, so that search may raise `OverBudget`.
    """
    first, budget = start or graph.states[0], max(MOST_STATES, ZONES_PER_STATE * len(graph.states))
    parents: dict[_Place, tuple[_Place, Step] | None]
    parents = {(0, first, memory): None for memory in monitor.read(monitor.start, first, None)}
    if (0, first, monitor.found) in parents:
        return []
    pending = deque(parents)
    while pending:
        limits.check(len(parents) if start else 0)
        if start and not limits.states and len(parents) > budget:
            raise OverBudget
        place = pending.popleft()
        for step, node in graph.arcs[place[0]]:
            state = same_step(place[1], step).target if start else step.target
            for memory in monitor.read(place[2], state, step):
                if memory == monitor.found:
                    steps = [step]
                    while parent := parents[place]:
                        place, earlier = parent
                        steps.append(earlier)
                    return steps[::-1]
                if (node, state, memory) not in parents:
                    parents[node, state, memory] = place, step
                    pending.append((node, state, memory))
    return None


class TraceChecker(ClaimChecker):
    """The claim is that the monitor finds a trace (`wanted`), or that it finds none."""

    def __init__(self, monitor: TraceMonitor, wanted: bool, reads_idle_variables: bool = False) -> None:
        self._monitor, self._wanted, self._reads_idle_variables = monitor, wanted, reads_idle_variables

    def over(self, case: JudgedTile, piece: Piece) -> Finding:
        start = case.network.initial if self._reads_idle_variables else None
        try:
            trace = shortest_trace(case.graph, self._monitor, case.limits, start)
        except OverBudget:
            return Finding([Part(piece, "unknown")], notes=[UNFINISHED])
        parts = [Part(piece, colour_of((trace is not None) == self._wanted))]
        if trace is None or self._wanted or not case.explained:
            return Finding(parts)
        run = case.graphs.run(trace, case.point_in(piece))
        return Finding(parts, witness=witness(run, "no run with fewer steps violates the property"))
