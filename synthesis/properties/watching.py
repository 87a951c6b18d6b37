"""Questions that are asked of a product: courses, and what a monitor of traces looks for."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

from pta.linear import Point
from pta.model import Model
from pta.model.evaluation import is_timed, nodes_read
from pta.model.expressions import FALSE, TRUE, ActionTaken, Clock, Constant, Expression, Operation, constant
from pta.model.operations import operation
from pta.model.slicing import without_idle_variables
from pta.runtime.limits import Limits
from pta.zones.watches import Watch
from synthesis.properties.acceleration import AcceleratedReachability
from synthesis.properties.bystanders import without_bystanders
from synthesis.properties.goal_edges import with_goal_edge
from synthesis.properties.ledger import Example, Ledger
from synthesis.properties.monitors import TraceMonitor
from synthesis.properties.native_proofs import WithNativeProofs
from synthesis.properties.products.cells import assuming_deadlock, reads_deadlock
from synthesis.properties.products.courses import Course, CourseProduct
from synthesis.properties.products.traces import TraceProduct
from synthesis.properties.products.watcher import Phase, Reading, with_watcher
from synthesis.properties.questions import Advancing, Hopeful, RunQuestion
from synthesis.properties.reachability import Reachability
from synthesis.properties.search import Filling
from synthesis.properties.zones import ALL_REDUCTIONS, OpenZones, Reductions

if TYPE_CHECKING:
    from synthesis.properties.lasting import DivergenceQuestion
    from synthesis.properties.points import PointProver
    from synthesis.runs import TimedRun


def is_discrete(condition: Expression) -> bool:
    """Whether locations and variables alone decide it."""
    nodes = list(nodes_read([condition]))
    return not (any(map(is_timed, nodes)) or reads_deadlock(condition) or ActionTaken in map(type, nodes))


def _at_best(node: Expression, wanted: bool = True) -> Expression:
    """A discrete condition that has the wanted value wherever this one may have it."""
    if is_discrete(node):
        return node
    if isinstance(node, Operation) and node.operator in ("and", "or", "not"):
        return operation(node.operator, [_at_best(each, wanted != (node.operator == "not")) for each in node.operands])
    return constant(wanted)


def question_for(model: Model, course: Course, reductions: Reductions = ALL_REDUCTIONS) -> RunQuestion:
    """Plain reachability needs no product, so the native core can take it."""
    nodes = list(nodes_read([course.goal]))
    if course.endless or course.trigger or reads_deadlock(course.goal) or ActionTaken in map(type, nodes):
        return CourseQuestion(model, course, reductions)
    if course.stay == TRUE and is_discrete(course.goal):
        return RunQuestion(model, course.goal, reductions)
    match course.stay:
        case Constant(True):
            return GoalQuestion(model, course.goal, TRUE, reductions)
        case Operation("<" | "<=", (Clock(timer), Constant(deadline))) if timer == len(model.clocks) and deadline > 0:
            return GoalQuestion(model, course.goal, course.stay, reductions)
    return CourseQuestion(model, course, reductions)


class GoalQuestion(RunQuestion):
    """For which valuations is a condition on clocks reachable while `in_time` holds?"""

    def __init__(self, model: Model, goal: Expression, in_time: Expression, reductions: Reductions) -> None:
        observed, found = with_goal_edge(model, goal, in_time)
        super().__init__(observed, operation("and", [found, _at_best(goal)]), reductions)
        self._model, self._observed, self._kind = model, True, AcceleratedReachability
        self.zones.look_ahead(operation("and", [goal, in_time]))


class CourseQuestion(RunQuestion):
    """For which valuations does some run take a course? With `only_loops`, it must keep moving, and time diverge."""

    def __init__(
        self, model: Model, course: Course, reductions: Reductions = ALL_REDUCTIONS, only_loops: bool = False
    ) -> None:
        self._model, self._observed, self._kind = model, True, Reachability
        self._course, self._only_loops, self._reductions = course, only_loops, reductions
        self._reads_deadlock = any(map(reads_deadlock, course.conditions))
        self._sliced = (
            without_bystanders(model, course.conditions) if reductions.slicing and not self._reads_deadlock else model
        )
        self.zones = self._zones(hopeful=not self._reads_deadlock)
        self._divergence = cache(self._divergence_question)

    def _zones(self, hopeful: bool) -> OpenZones:
        course, watched = self._course, self._course.watching(self._sliced)
        goal = watched.phase(Phase.FOUND)
        if ends_at_goal := not (course.endless or self._reads_deadlock or self._only_loops):
            # The search may then steer by the goal, and leave out what cannot lead there.
            goal = operation("and", [goal, _at_best(course.goal)])
        unfold = partial(CourseProduct, course, watched.kept, len(self._model.clocks), hopeful=hopeful)
        zones = OpenZones(watched.model, (goal,), self._reductions, not hopeful, unfold)
        if ends_at_goal:
            zones.look_ahead(TRUE if course.trigger else course.goal)  # a trigger starts the timer anew
        return zones

    @cached_property
    def _refusing(self) -> OpenZones:
        return self._zones(hopeful=False)

    def _divergence_question(self) -> "DivergenceQuestion":
        from synthesis.properties.lasting import DivergenceQuestion

        return DivergenceQuestion(self._sliced, self._course, trapped=not self._only_loops)

    @property
    def _needs_divergence(self) -> bool:
        return self._only_loops or self._course.endless == "divergent"

    def start(self, ledger: Ledger, merging: bool = True) -> Advancing:
        search = self._search(ledger, merging)
        is_helped = self._reductions.native and self._watch
        return WithNativeProofs(ledger, search, partial(self.native_prover, ledger)) if is_helped else search

    def _search(self, ledger: Ledger, merging: bool) -> Advancing:
        if not (self._course.endless or self._only_loops):
            return super().start(ledger, merging)
        if not self._course.loops:
            return Hopeful(
                *(partial(Filling, ledger, Reachability, zones, merging) for zones in (self.zones, self._refusing))
            )
        from synthesis.properties.lasting import Lasting

        divergence = self._divergence if self._needs_divergence else None
        return Hopeful(
            lambda: Lasting(ledger, self.zones, merging, divergence),
            lambda: Lasting(ledger, self._refusing, merging, divergence),
        )

    @cached_property
    def _watch(self) -> Watch | None:
        """What the native core must rule out, if it can show that no run takes the course."""
        stay, goal, endless, trigger, _, loops = self._course
        if endless and goal == FALSE and all(map(is_discrete, self._course.conditions)):
            return Watch(trigger, stay, endless == "stepping", not loops)
        if endless or trigger or stay != TRUE or self._only_loops or not self._reads_deadlock:
            return None
        stuck, free = (assuming_deadlock(goal, value) for value in (True, False))
        return Watch(stuck, stuck, True, True) if free == FALSE and is_discrete(stuck) else None

    def native_prover(self, ledger: Ledger) -> "PointProver":
        from synthesis.properties.points import PointProver

        conditions, reductions = self._course.conditions, self._reductions
        model = without_idle_variables(self._sliced, conditions) if reductions.slicing else self._sliced
        return PointProver(OpenZones(model, (), replace(reductions, slicing=False)), ledger, watch=self._watch)

    def told_run(self, point: Point, limits: Limits, hint: Example | None) -> "tuple[TimedRun, int, str | None] | None":
        found = super().told_run(point, limits, hint)
        if found is None and self._needs_divergence and (lasting := self._divergence().run(point, limits)):
            return lasting.run, 0, lasting.reason
        return found


class TraceQuestion(RunQuestion):
    """For which valuations is there a trace that a monitor finds? With `loops`, or one that it follows for ever."""

    def __init__(
        self,
        model: Model,
        monitor: TraceMonitor,
        reads: Sequence[Expression],
        reductions: Reductions = ALL_REDUCTIONS,
        loops: bool = False,
    ) -> None:
        self._model, self._observed, self._kind, self._loops = model, True, Reachability, loops
        watched = with_watcher(model, [Reading(Phase.DURING, each, None) for each in reads])
        goals = (watched.phase(Phase.FOUND),)
        self.zones = OpenZones(watched.model, goals, reductions, unfold=partial(TraceProduct, monitor))

    def start(self, ledger: Ledger, merging: bool = True) -> Advancing:
        from synthesis.properties.lasting import Lasting

        return Lasting(ledger, self.zones, merging, None) if self._loops else super().start(ledger, merging)
