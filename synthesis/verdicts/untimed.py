"""Claims that a tile's traces decide: whether some finite trace shows a given behaviour."""

import itertools
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, Protocol

from pta.linear import Piece
from pta.model import Model
from pta.model.evaluation import Environment, compile_expression, is_timed
from pta.model.expressions import Constant, Expression, InLocation, Operation
from pta.model.properties import Bound, Formula, Pattern, Temporal
from pta.model.semantics import State, Step
from pta.runtime.limits import Limits, OverBudget
from synthesis.exploration.graph import ZONES_PER_STATE, ZoneGraph
from synthesis.results import Part
from synthesis.runs import same_step
from synthesis.verdicts.findings import MOST_STATES, UNFINISHED, ClaimChecker, Finding, JudgedTile, colour_of, witness

Duties = frozenset[tuple[int, int]]  # subformulas that must hold from the next state on, each with its age in steps
_MET: Duties = frozenset()
_Place = tuple[int, State, Hashable]  # of a search: a node, the state that the monitor reads there, and its memory


class TraceMonitor(Protocol):
    """A nondeterministic automaton that reads each state with the action that led there."""

    start: Hashable
    found: Hashable

    def read(self, memory: Any, state: State, action: str | None) -> Sequence[Hashable]: ...


class OrderMonitor:
    """Finds a breach of a pattern without a duration. Its memory is the location of the pattern's observer."""

    def __init__(self, model: Model, pattern: Pattern) -> None:
        from synthesis.properties.observers import observe

        observed, breach = observe(model, pattern)
        assert isinstance(breach, InLocation)
        observer = observed.automata[breach.automaton]
        self.start: Hashable = observer.initial
        self.found: Hashable = breach.location
        self._targets = [{edge.action: edge.branches[0].target for edge in here.edges} for here in observer.locations]

    def read(self, memory: int, state: State, action: str | None) -> Sequence[Hashable]:
        return (self._targets[memory].get(action, memory),)


def is_state_formula(node: Expression) -> bool:
    return not any(isinstance(part, Formula) for part in node.walk())


def shown_by_a_trace(path: Expression, wanted: bool = True) -> bool:
    """Whether every run on which `path` has the value `wanted` shows that by a finite trace, whatever its timing."""
    if is_state_formula(path):
        return not is_timed(path)
    if isinstance(path, Operation):
        return all(shown_by_a_trace(operand, wanted != (path.operator == "not")) for operand in path.operands)
    if not isinstance(path, Temporal) or wanted == (path.operator == "G"):
        return False
    bound = path.bound
    if bound and (not bound.steps or path.operator == "X" or any(e and is_timed(e) for e in (bound.low, bound.high))):
        return False
    return all(shown_by_a_trace(operand, wanted) for operand in path.operands)


def _step_range(bound: Bound | None) -> tuple[int, int | None]:
    first = int(bound.low.value) + bound.low_strict if bound and isinstance(bound.low, Constant) else 0
    return first, int(bound.high.value) - bound.high_strict if bound and isinstance(bound.high, Constant) else None


def _both(first: Iterable[Duties], second: Iterable[Duties]) -> list[Duties]:
    return [one | other for one, other in itertools.product(first, second)]


class PathMonitor:
    """Finds a trace on which a formula that is `shown_by_a_trace` has the value `wanted`, by unrolling it."""

    found: Hashable = _MET

    def __init__(self, path: Expression, wanted: bool) -> None:
        self._atoms: list[Callable[[Environment], Any]] = []
        # Each gives the ways to meet a subformula, from the truth of the atoms and its age.
        self._unrollers: list[Callable[[Sequence[bool], int], list[Duties]]] = []
        self._truths: dict[tuple[State, str | None], tuple[bool, ...]] = {}
        self._moves: dict[tuple[Duties, tuple[bool, ...]], Sequence[Duties]] = {}
        self.start: Hashable = frozenset({(self._compile(path, wanted), 0)})

    def _compile(self, node: Expression, wanted: bool) -> int:
        unrollers = self._unrollers
        if is_state_formula(node):
            atom = len(self._atoms)
            self._atoms.append(compile_expression(node))
            unrollers.append(lambda truths, age: [_MET] if truths[atom] == wanted else [])
            return len(unrollers) - 1
        if isinstance(node, Operation) and node.operator == "not":
            return self._compile(node.operands[0], not wanted)
        operands = [self._compile(operand, wanted) for operand in node.children]
        own = len(unrollers)

        def all_of(truths: Sequence[bool], age: int) -> list[Duties]:
            ways = [_MET]
            for operand in operands:
                ways = _both(ways, unrollers[operand](truths, 0))
            return ways

        def one_of(truths: Sequence[bool], age: int) -> list[Duties]:
            return [way for operand in operands for way in unrollers[operand](truths, 0)]

        def until(truths: Sequence[bool], age: int) -> list[Duties]:
            if last is not None and age > last:
                return []
            later = [frozenset({(own, age + (age < first or last is not None))})]
            waiting = _both(unrollers[operands[0]](truths, 0), later) if len(operands) > 1 else later
            return waiting + (unrollers[operands[-1]](truths, 0) if age >= first else [])

        if isinstance(node, Temporal):
            first, last = (1, 1) if node.operator == "X" else _step_range(node.bound)
            unrollers.append(until)
        else:
            unrollers.append(all_of if isinstance(node, Operation) and (node.operator == "and") == wanted else one_of)
        return own

    def read(self, memory: Duties, state: State, action: str | None) -> Sequence[Hashable]:
        truths = self._truths.get((state, action))
        if truths is None:
            truths = self._truths[state, action] = tuple([atom(state.environment(action)) for atom in self._atoms])
        moves = self._moves.get((memory, truths))
        if moves is None:
            ways = [_MET]
            for formula, age in sorted(memory):
                ways = list(dict.fromkeys(_both(ways, self._unrollers[formula](truths, age))))
            moves = self._moves[memory, truths] = [way for way in ways if not any(other < way for other in ways)]
        return moves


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
            for memory in monitor.read(place[2], state, step.move.action):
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
