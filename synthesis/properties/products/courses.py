"""Courses: the one shape of run that each of the usual temporal operators asks for, or forbids.

Time bounds become conditions on the watcher's timer. While the watch lasts, a state of the product is a state of the
model and one convex cell of the condition that the run must stay in, so no delay can jump over a breach.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from pta.linear import Piece, Region
from pta.model import Model
from pta.model.evaluation import nodes_read
from pta.model.expressions import FALSE, TRUE, ActionTaken, Clock, Expression, Operation
from pta.model.operations import operation
from pta.model.properties import Bound, Deadlocked, Formula, Quantified, Recurrence, Runs, Temporal
from pta.model.resets import Resets, before_resets
from pta.model.semantics import Move, State, Step
from synthesis.backward.zeno import can_idle
from synthesis.properties.deadlocks import SeemsStuck
from synthesis.properties.products.cells import (
    ClockCell,
    cells_of,
    compile_region,
    crossing,
    direction_in,
    stuck_in,
    with_ends,
)
from synthesis.properties.products.watcher import WATCHING, Phase, Product, ProductState, Reading, Watched, with_watcher


class Course(NamedTuple):
    """A run that stays in `stay` up to and including a moment of `goal`; with `endless`, or for all of its life.

    It is watched from its start, or from any moment at which `trigger` holds.
    """

    stay: Expression
    goal: Expression
    endless: Runs | None = None
    trigger: Expression | None = None
    ends: bool = True  # with `endless`, whether a run with finitely many steps counts
    loops: bool = True  # and whether one with infinitely many does

    def watching(self, model: Model) -> Watched:
        # Where a run can end depends on what it cannot do as well, so then each bound counts both ways.
        readings = [Reading(Phase.DURING, each, None if self.endless else True) for each in (self.stay, self.goal)]
        return with_watcher(model, [*readings, Reading(Phase.BEFORE, self.trigger or TRUE, True)])

    @property
    def conditions(self) -> list[Expression]:
        return [self.stay, self.goal, self.trigger or TRUE]


def is_condition(node: Expression) -> bool:
    """Whether one state, with its clock values, decides it."""
    return not any(isinstance(part, Formula) and not isinstance(part, Deadlocked) for part in node.walk())


def _negated(node: Expression) -> Expression:
    return node.operands[0] if isinstance(node, Operation) and node.operator == "not" else operation("not", [node])


def _demands(node: Expression, wanted: bool) -> Iterator[tuple[Expression, bool]]:
    """The parts that must all have their own value, for the whole to have the one that is wanted."""
    if isinstance(node, Operation) and node.operator == "not":
        yield from _demands(node.operands[0], not wanted)
    elif isinstance(node, Operation) and node.operator == ("and" if wanted else "or") and not is_condition(node):
        for operand in node.operands:
            yield from _demands(operand, wanted)
    elif isinstance(node, Temporal) and node.operator == "G":
        yield Temporal("F", (_negated(node.operands[0]),), node.bound), not wanted
    else:
        yield node, wanted


def _until(node: Expression, wanted: bool, runs: Runs, timer: Clock) -> Course | None:
    if not isinstance(node, Temporal) or node.operator == "X" or not all(map(is_condition, node.operands)):
        return None
    bound = node.bound or Bound()
    if bound.steps:
        return None
    ripe = operation(">" if bound.low_strict else ">=", [timer, bound.low]) if bound.low else TRUE
    in_time = operation("<" if bound.high_strict else "<=", [timer, bound.high]) if bound.high else TRUE
    waiting = node.operands[0] if node.operator == "U" else TRUE
    met = operation("and", [node.operands[-1], ripe, in_time])
    if wanted:
        return Course(operation("and", [operation("or", [waiting, met]), in_time]), met)
    return Course(_negated(met), operation("or", [_negated(waiting), _negated(in_time)]), runs)


def course_of(formula: Quantified, model: Model) -> Course | None:
    """The run that shows an `E` formula, or that refutes an `A` formula; None if it has another shape."""
    timer, existential = Clock(len(model.clocks)), formula.quantifier == "E"
    match formula.path:
        case Operation(
            "or", (Temporal("U", (stay, _)) as until, Operation("and", (Temporal("G", (same,), None), Recurrence())))
        ):
            course = _until(until, True, formula.runs, timer) if stay == same else None
            if course and existential:
                return Course(operation("or", [stay, course.goal]), course.goal, formula.runs, ends=False)
            return course and Course(_negated(course.goal), _negated(stay), formula.runs, loops=False)
    (path, wanted), *others = _demands(formula.path, existential)
    if others:
        return None
    if course := _until(path, wanted, formula.runs, timer):
        return course
    if not (wanted and isinstance(path, Temporal) and path.operator == "F" and path.bound is None):
        return None
    demands = list(_demands(path.operands[0], True))
    later = [(node, value) for node, value in demands if not is_condition(node)]
    if len(later) == 1 and isinstance(inner := later[0][0], Quantified) and (inner.quantifier == "E") == later[0][1]:
        later = list(_demands(inner.path, later[0][1]))  # "some run goes on so that" adds nothing to "some run"
    course = _until(*later[0], formula.runs, timer) if len(later) == 1 else None
    now = [node if value else _negated(node) for node, value in demands if is_condition(node)]
    return course and course._replace(trigger=operation("and", now))


class _Alarm(Move):
    def _outcomes(self) -> list[Step]:
        raise SeemsStuck  # they are asked for only once a zone meets the guard


class _Stay(NamedTuple):
    """What the watcher remembers in a state."""

    action: str | None  # that led here, if a condition reads it
    cell: Piece = ()


class CourseProduct(Product):
    """Reaches `Phase.FOUND` where a run meets the goal, or can end. Runs that loop are cycles in `Phase.DURING`.

    If it is `hopeful`, it raises `SeemsStuck` where a run would end for want of a step.
    """

    def __init__(
        self, course: Course, kept: Iterable[int], timer: int, model: Model, keep: Iterable[int], hopeful: bool = False
    ) -> None:
        super().__init__(model, {*keep, *kept})
        self._course, self._hopeful = course, hopeful
        self._stay, self._goal, self._trigger = map(compile_region, course.conditions)
        self._actions = {node.action for node in nodes_read(course.conditions) if isinstance(node, ActionTaken)}
        self._restart: Resets = ((timer, (*self.zeros, 0)),)
        self._cells: dict[tuple[State, str | None], tuple[ClockCell, ...]] = {}

    @cached_property
    def _left(self) -> State:
        """Nothing after a breach matters, so one state stands for all."""
        state = self._instant(self.in_phase(self._opening.base, Phase.LEFT))
        state.invariant, state.live, state.urgent = (), (), False
        return state

    def _cells_in(self, base: State, action: str | None) -> tuple[ClockCell, ...]:
        if (base, action) not in self._cells:
            self._cells[base, action] = cells_of(self._stay(base, action))
        return self._cells[base, action]

    def _inside(self, base: State, action: str | None, cell: Piece) -> State:
        return self.paired(base, _Stay(action, cell), with_ends(cell, direction_in(base)) if cell else ())

    def _entries(self, base: State, action: str | None, resets: Resets) -> Iterator[tuple[Piece, State]]:
        """The states of the product that a state of the model is entered as, each with its guard before the resets."""
        action = action if action in self._actions else None
        if base.locations[-1] == Phase.BEFORE:
            yield (), self.paired(base, _Stay(action))
            return
        for cell, inside in self._cells_in(base, action):
            needs = cell if inside else cell + (base.invariant or ())
            guard = tuple(before_resets(face, resets, len(self.parameters)) for face in needs)
            if all(face.holds(()) for face in guard if not any(face.coefficients)):
                guard = tuple(face for face in guard if any(face.coefficients))
                yield guard, self._inside(base, action, cell) if inside else self._left

    def _beginnings(self, source: ProductState, action: str | None, where: Region) -> Iterator[Move]:
        for piece in where:
            for guard, target in self._entries(self.in_phase(source.base, Phase.DURING), action, self._restart):
                if target is not self._left:
                    yield self.own_move(source, piece + guard, target, self._restart)

    def first_moves(self, opening: ProductState) -> Iterable[Move]:
        if self._course.trigger is None:
            return self._beginnings(opening, None, ((),))
        return [self.own_move(opening, (), self.paired(opening.base, _Stay(None)))]

    def product_moves(self, state: ProductState) -> Iterable[Move]:
        assert isinstance(state.memory, _Stay)
        (action, cell), base = state.memory, state.base
        strictly = tuple(face for face in cell if face.relation == ">")  # the invariant holds the cell's ends too
        moves = []
        for move in base.moves:
            if not move.targets():
                moves.append(self.failing_move(state, move, strictly))
                continue
            for step in (step for step in move.steps if step.target.invariant is not None):
                for guard, target in self._entries(step.target, move.action, step.resets):
                    moves.append(self.shared_move(state, step, strictly + guard, target))
        if state.phase == Phase.BEFORE:
            return [*self._beginnings(state, action, self._trigger(base, action)), *moves]
        for other, inside in self._cells_in(base, action):
            moment = None if other == cell else crossing(cell, other, base.invariant or (), direction_in(base))
            if moment is not None:
                moves.append(self.own_move(state, moment, self._inside(base, action, other) if inside else self._left))
        met = self._goal(base, action) if self._course.goal != FALSE else ()
        finds: dict[Piece, str | None] = dict.fromkeys(met)
        if self._course.endless and self._course.ends and () not in finds:
            if self._course.endless != "stepping" and can_idle(state):
                finds[()] = "at its end, it can wait for ever"
            elif self._hopeful:
                moves += [_Alarm(state, WATCHING, (), strictly + piece) for piece in stuck_in(state, moves)]
            else:
                finds = dict.fromkeys(stuck_in(state, moves), "at its end, no step is possible, now or later") | finds
        finish = [
            self.own_move(state, strictly + piece, self.found(base), (), ending) for piece, ending in finds.items()
        ]
        return finish if () in finds and not strictly else finish + moves
