"""Monitors: automata that read a trace, and find out whether it shows a given behaviour."""

import itertools
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, Protocol

from pta.model import Model
from pta.model.evaluation import Environment, compile_expression, is_timed
from pta.model.expressions import Constant, Expression, InLocation, Operation
from pta.model.properties import Bound, Pattern, Temporal, is_state_formula
from pta.model.semantics import State, Step

Duties = frozenset[tuple[int, int]]  # subformulas that must hold from the next state on, each with its age in steps
_MET: Duties = frozenset()


class TraceMonitor(Protocol):
    """A nondeterministic automaton that reads each state with the step that led there."""

    start: Hashable
    found: Hashable

    def read(self, memory: Any, state: State, step: Step | None) -> Sequence[Hashable]: ...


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

    def read(self, memory: int, state: State, step: Step | None) -> Sequence[Hashable]:
        return (self._targets[memory].get(step.move.action if step else None, memory),)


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

    def read(self, memory: Duties, state: State, step: Step | None) -> Sequence[Hashable]:
        action = step.move.action if step else None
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
