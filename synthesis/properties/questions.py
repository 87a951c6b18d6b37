"""A question about a model's runs, ready to be asked of any set of valuations."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol

from pta.geometry.regions import as_region
from pta.linear import Piece, Point, Region, point_piece
from pta.model import Model
from pta.model.expressions import Expression
from pta.model.properties import Freedom, Pattern
from pta.model.semantics import Network
from pta.runtime.console import Progress, no_progress
from pta.runtime.limits import NO_LIMITS, Limits
from synthesis.properties.dead_variables import forgetting_dead_variables
from synthesis.properties.deadlocks import Deadlocks, SeemingDeadlocks, SeemsStuck
from synthesis.properties.ledger import Example, Ledger
from synthesis.properties.reachability import Reachability
from synthesis.properties.search import Filling, Search
from synthesis.properties.zones import ALL_REDUCTIONS, OpenZones, Reductions

if TYPE_CHECKING:
    from synthesis.runs import TimedRun


class Recurring(NamedTuple):
    """An infinite run that passes through each of the predicates again and again."""

    predicates: Sequence[Expression]


class Advancing(Protocol):
    """Work on a ledger that can be left, and taken up again."""

    def advance(self, limits: Limits, states: float = ..., progress: Progress = ...) -> bool:
        """Expand about so many more states. True if the ledger is now final. Raises `LimitReached`."""


class Hopeful:
    """Starts on zones that keep only what states can do, which are far fewer, and mostly show that no run gets stuck.

    They cannot show that one does. If one seems to, the work starts again on zones that keep refusals too.
    """

    def __init__(self, first: Callable[[], Advancing], then: Callable[[], Advancing]) -> None:
        self._start, self._then = first, then
        self._work: Advancing | None = None

    def advance(self, limits: Limits, states: float = math.inf, progress: Progress = no_progress) -> bool:
        try:
            self._work = self._work or self._start()
            return self._work.advance(limits, states, progress)
        except SeemsStuck:
            self._work = self._then()
            return self._work.advance(limits, states, progress)


class RunQuestion:
    """For which valuations does some run show `sought`?

    That is: reach a predicate over locations and variables, break a `Pattern` as IMITATOR means it, end in a deadlock
    (`Freedom`), or be `Recurring`. Timelocks have their own `TimelockQuestion`.
    """

    def __init__(self, model: Model, sought: Expression | Recurring, reductions: Reductions = ALL_REDUCTIONS) -> None:
        self._kind: type[Search]
        self._model, self._observed = model, isinstance(sought, Pattern)
        goals: Sequence[Expression]
        if isinstance(sought, Pattern):
            from synthesis.properties.observers import observe

            model, sought = observe(model, sought)
        if isinstance(sought, Recurring):
            from synthesis.properties.cycles import Cycles

            self._kind, goals = Cycles, sought.predicates
        elif isinstance(sought, Freedom):
            assert sought.of == "deadlock"
            self._kind, goals = Deadlocks, ()
        else:
            self._kind, goals = Reachability, (sought,)
        if reductions.dead_variables and not isinstance(sought, Recurring):  # a loop must return to the very same state
            model = forgetting_dead_variables(model, goals)
        self.zones = OpenZones(model, goals, reductions)
        if self._kind is Reachability:
            self.zones.look_ahead()

    @cached_property
    def _refusing(self) -> OpenZones:
        return OpenZones(self._model, (), self.zones.reductions, refusals=True)

    def start(self, ledger: Ledger, merging: bool = True) -> Advancing:
        if self._kind is Deadlocks:
            return Hopeful(
                lambda: Filling(ledger, SeemingDeadlocks, self.zones, merging, clearing=True),
                lambda: Filling(ledger, Deadlocks, self._refusing, merging, clearing=True),
            )
        return Filling(ledger, self._kind, self.zones, merging, clearing=issubclass(self._kind, Reachability))

    def fill(self, ledger: Ledger, limits: Limits, progress: Progress = no_progress) -> None:
        self.start(ledger).advance(limits, progress=progress)

    def region(self, within: Piece = (), limits: Limits = NO_LIMITS) -> Region:
        """The exact part of `within` where the answer is yes. Its pieces may overlap. Raises `LimitReached`."""
        ledger = Ledger(self.zones.allowed(within))
        self.fill(ledger, limits)
        return as_region([ledger.allowed] if ledger.found and ledger.exhausted else ledger.found)

    def run(
        self, point: Point, limits: Limits = NO_LIMITS, hint: Example | None = None
    ) -> "tuple[TimedRun, int] | None":
        """A timed run of the model at a point, and how many of its last steps form a cycle; None if there is none."""
        found = self.told_run(point, limits, hint)
        return found and found[:2]

    def told_run(self, point: Point, limits: Limits, hint: Example | None) -> "tuple[TimedRun, int, str | None] | None":
        """Also how it ends, if a watcher knows more of that than the run shows."""
        run = hint and self._timed(hint, point)
        if hint and not run and hint.retrace and hint.part.holds(point) and (trace := hint.retrace(point, limits)):
            run = self._timed(hint := hint._replace(trace=trace), point)
        if hint is None or run is None:
            ledger = Ledger(self.zones.allowed(point_piece(point)), one=True)
            self.start(ledger, merging=False).advance(limits)  # a merged zone has no one trace
            if (hint := ledger.example) is None or (run := self._timed(hint, point)) is None:
                return None
        ending = getattr(hint.trace[-1].move, "ending", None) if hint.trace else None
        return run, sum(bool(step.move.edges) for step in hint.trace[len(hint.trace) - hint.loop :]), ending

    def _timed(self, example: Example, point: Point) -> "TimedRun | None":
        from synthesis.properties.observers import unobserved
        from synthesis.runs import describe_step, find_step, timed_run

        network = example.trace[0].target.network if example.trace else self.zones.network
        run = timed_run(network, example.trace, point, example.ending)
        if run is None:
            return None
        run = unobserved(run) if self._observed else run
        state, steps = self._whole.initial, []
        for taken in run.steps:  # again, with the variables that the search left out
            step = find_step(state, taken.edges)
            if step is None:  # one of their updates fails
                return run
            state = step.target
            steps.append(describe_step(step, taken.delay, taken.gains))
        return replace(run, steps=tuple(steps))

    @cached_property
    def _whole(self) -> Network:
        return Network(self._model)
