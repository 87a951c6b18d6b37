"""The search behind every property, on the exploration loop of the inverse method."""

import heapq
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from pta.geometry.polyhedra import Polyhedron
from pta.geometry.polyhedra.motion import prepare_for_copies
from pta.model.clock_usage import runs_at_rate_one
from pta.model.semantics import Network, State, Step
from pta.runtime.console import Progress, no_progress
from pta.runtime.limits import Limits, no_garbage_collection
from pta.zones.polyhedral import Solid
from synthesis.exploration.graph import ZoneGraph
from synthesis.properties.candidates import Candidate, Candidates, Parent
from synthesis.properties.ledger import Ledger
from synthesis.properties.outlook import Outlook
from synthesis.properties.zones import OpenZones

if TYPE_CHECKING:
    from synthesis.properties.points import PointProver

STATES_BEFORE_NATIVE = 160  # they take about as long as compiling does
_WAIT_IF_UNSURE = 3  # with parameters the points may be many, and with stopwatches a proof may fail
_TURN, _GUIDED_TURN = 40, 160  # expansions of a scout at a time
_SHORTEST_TURN, _SHORT_TURN, _EFFORT_OF_A_TURN = 2, 10, 3  # where other work is done between turns
_TRIES_FOR_EACH_STEP = 4  # of the way to the goal, in the first turn of a guided scout
_USUAL_EFFORT = 30  # of expanding a state: its moves, times the generators of its zone
_USUAL_DIMENSION = 20  # a zone of more costs more for each generator, which the core's share makes up for
_WIDE, _HEAVY, _NARROW_NEED = 200, 5, 1 / 8
_FEW_DIMENSIONS = 5  # in which a zone has too few generators for counting them to pay
_FIRST_CLEARING = 400  # states; it is done again each time that they have doubled
_STAGE_WEIGHT = 32  # a trace this much longer waits for the next stage, so that no loop starves it
_MOST_PARTNERS = 12  # the latest zones of a state that one tries to merge with
_CROWDED = 8  # zones of one state, from which on its traces are checked for loops
_LOOPS = 3  # returns of one trace to a state, from which on it is extrapolated
_PATIENCE = 30  # failures in a row, after which pruning is tried less often
_STRIDE = 5  # a test that keeps failing is made once in so many times


class Search(ZoneGraph):
    """Goes stage by stage and breadth first, so that a state's zones meet and merge before any is expanded.

    A `scout` goes deep instead, towards the goal, so that pruning starts early. Its zones would spoil those merges,
    so it is a search of its own. Subclasses say what to note in the ledger.

    Here `place` names no node as the target of an arc, since a goal needs none. Searches that need arcs override it.
    """

    domain: OpenZones
    turns_for_each_of_the_scout = 12
    has_native_twin = False  # whether the native core can seek the same: the goal or, with none, a deadlock

    def __init__(self, zones: OpenZones, ledger: Ledger, scout: bool = False, merging: bool = True) -> None:
        super().__init__(zones)
        self.ledger, self.reductions, self._scout = ledger, zones.reductions, scout
        self._merging = merging and zones.reductions.merging
        self.known: dict[State, Candidates] = {}
        self.queue: list[tuple[Any, ...]] = []
        self._serials = itertools.count()
        self._depths: list[int] = []
        self._merged_parents: list[tuple[Parent, ...]] = []
        self.guide: Outlook | None = None  # then a scout follows the zones that may reach the goal soonest
        self.has_found = False  # a goal
        self._budget = 0
        self._in_vain = 0
        self._placed: dict[State, int] = {}
        self._looping: dict[State, int] = {}  # how often in a row extrapolation has changed nothing there

    def native_from(self) -> float:
        """After how many states the native core should help, if ever."""
        network, varies = self.domain.network, self.ledger.allowed.affine_dimension()
        if not (self.has_native_twin and self.reductions.native and type(network) is Network):
            return math.inf
        if runs_at_rate_one(network.model):
            return STATES_BEFORE_NATIVE * (_WAIT_IF_UNSURE if varies else 1)
        return math.inf if varies and not self.reductions.integers else STATES_BEFORE_NATIVE * _WAIT_IF_UNSURE

    def begin(self) -> None:
        if (zone := self.domain.first(self.ledger.allowed)) is not None:
            self.place(zone.state, zone, None)

    def turn(self, nodes: int, limits: Limits) -> bool:
        """Expand so many more nodes. True if the ledger is now final."""
        self._budget = len(self.states) + nodes
        self.grow(limits)
        return self.ledger.finished or not self.queue

    def _keeps_growing(self) -> bool:
        return False

    def trace_through(self, parent: Parent) -> list[Step]:
        return [*self.trace_to(parent[0]), parent[1]] if parent else []

    def parents_of(self, node: int) -> tuple[Parent, ...]:
        return self.parents[node], *self._merged_parents[node]

    def delayed(self, entry: Solid, parent: Parent) -> Polyhedron:
        """The whole zone. Extrapolation is dear, so it is kept for states that traces come back to again and again."""
        state = entry.state
        zone = self.domain.dynamics.delay(state, entry.polyhedron)
        if state not in self._looping:
            count = self._placed[state] = self._placed.get(state, 0) + 1
            if count < _CROWDED or count & (count - 1) or not self.reductions.widening:
                return zone
            if sum(step.target is state for step in self.trace_through(parent)) < _LOOPS:
                return zone
        misses = self._looping.get(state, 0)
        due = misses < _LOOPS or not misses % _STRIDE
        wide = self.domain.widen(state, zone, False) if due else zone
        self._looping[state] = misses + 1 if wide is zone else 0
        return wide

    def place(self, state: State, zone: Any, parent: Parent) -> int:
        known, inclusion = self.known.get(state), self.reductions.inclusion
        if known and inclusion and _covered(zone.polyhedron, known, True):  # a zone holds all that follows from it
            return -1
        whole = self.delayed(zone, parent)
        if (inclusion and state not in self._looping) or not _covered(whole, known, inclusion):
            self._drop_within(self.enqueue(state, whole, parent))
        return -1

    def _drop_within(self, candidate: Candidate) -> None:
        known = self.known[candidate.state]
        if len(known) > 1 and self.reductions.inclusion:
            for other in known.within(candidate):
                known.remove(other)

    def enqueue(self, state: State, zone: Polyhedron, parent: Parent) -> Candidate:
        candidate = Candidate(state, zone, parent, self._depths[parent[0]] + 1 if parent else 0)
        if state not in self.known:
            self.known[state] = Candidates()
        self.known[state].add(candidate)
        heapq.heappush(self.queue, (*self.rank(candidate, self._scout), candidate))
        return candidate

    def rank(self, candidate: Candidate, scout: bool) -> tuple[Any, ...]:
        """The lowest goes first."""
        state = candidate.state
        stage, serial = self.domain.stage(state), next(self._serials)
        if scout and self.guide:
            return self.guide.soonest(state, candidate.zone), self.guide.steps(state), -serial
        if scout:
            distance, spent = self.domain.distance(state.locations), self.domain.spent(state, candidate.zone)
            return distance, -stage, spent, -candidate.depth, -serial
        return stage * _STAGE_WEIGHT + candidate.depth, serial

    def settled(self, candidate: Candidate) -> bool:
        """Whether none of a zone's valuations is still in question."""
        if not self.reductions.pruning or (self._in_vain > _PATIENCE and len(self.states) % _STRIDE):
            return False
        outlook = self.domain.outlook
        zone = outlook.in_time(candidate.state, candidate.zone) if outlook else candidate.zone
        self._in_vain = self._in_vain + 1 if zone and self.ledger.wants(zone) else 0
        return not self._in_vain

    def needed(self, candidate: Candidate) -> bool:
        """Whether to expand a candidate whose turn has come. Its zone may grow."""
        while self._merging and self._merged(candidate):
            self._drop_within(candidate)
        prepare_for_copies(candidate.zone)
        return not self.settled(candidate)

    def _merged(self, candidate: Candidate) -> bool:
        known = self.known[candidate.state]
        for other in known.partners(candidate, _MOST_PARTNERS) if known.waiting else ():
            if (union := other.joinable.join(candidate.zone)) is not None:
                known.absorb(candidate, other, union)
                return True
        return False

    def admit(self) -> bool:
        while self.queue and len(self.states) < self._budget and not self.ledger.finished:
            candidate = heapq.heappop(self.queue)[-1]
            if candidate.waiting:
                self.known[candidate.state].stop_waiting(candidate)
                if self.needed(candidate):
                    candidate.node = len(self.states)
                    self.states.append(candidate.state)
                    self.zones.append(Solid(candidate.state, candidate.zone))
                    self.parents.append(candidate.parent)
                    self._merged_parents.append(candidate.merged)
                    self._depths.append(candidate.depth)
                    return True
        return False


def _covered(zone: Polyhedron, known: Candidates | None, inclusion: bool) -> bool:
    return known is not None and any(inclusion or zone.includes(other.zone) for other in known.around(zone))


SearchKind = Callable[[OpenZones, Ledger, bool, bool], Search]


class Filling:
    """A main search and its scout, which take turns at one ledger. It can be left, and taken up again.

    With `clearing`, a valuation that no waiting zone holds is cleared long before the search ends, if it ever does.
    """

    def __init__(
        self, ledger: Ledger, kind: SearchKind, zones: OpenZones, merging: bool = True, clearing: bool = False
    ) -> None:
        self._clear_at = _FIRST_CLEARING if clearing and ledger.allowed.affine_dimension() else math.inf
        self.ledger, self.main = ledger, kind(zones, ledger, False, merging)
        self.ended: Search | None = None  # the search that made the ledger final
        self._new_scout = partial(kind, zones, ledger, True, merging)
        self._scout = self._new_scout() if zones.reductions.scouting else None
        self._guided: Search | None = None
        for search in filter(None, (self.main, self._scout)):
            search.begin()
        self._native_from = self.main.native_from()
        self._prover: PointProver | None = None
        self._stint = _SHORTEST_TURN if self._native_from < math.inf else _SHORT_TURN if zones.outlook else math.inf
        self._has_few_points = self._native_from < math.inf and (
            zones.reductions.integers or not ledger.allowed.affine_dimension()
        )
        self._effort = 0.0  # of the states that were expanded with polyhedra

    @property
    def _work(self) -> float:
        """The work so far. Its unit is the expansion of one state with polyhedra."""
        return self.ledger.states + (self._prover.work if self._prover else 0)

    def _round(self) -> Iterator[tuple[Search, int]]:
        """Whose turn it is, and for how many states."""
        ratio = self.main.turns_for_each_of_the_scout
        if self._guided and self._guided.has_found:  # then it does the other scout's job better
            yield from self._stints(self._guided, _GUIDED_TURN)
        # While so few zones wait, the main search gets as deep as a scout would.
        elif self._scout and (len(self.main.queue) > ratio or not self._scout.states or ratio == 1):
            for scout in filter(None, (self._scout, self._guided)):
                yield from self._stints(scout, _TURN)
        yield from self._stints(self.main, _TURN * ratio)

    def _stints(self, search: Search, nodes: int, until_found: bool = False) -> Iterator[tuple[Search, int]]:
        """One turn, in parts, so that the native core and the outlook get theirs in between."""
        outlook = search.domain.outlook
        while nodes > 0 and not (until_found and search.has_found):
            yield search, (stint := int(min(nodes, self._stint)))
            nodes -= stint
            if outlook:
                outlook.advance(stint)
            if outlook and outlook.is_timed and self._scout and not self._guided:
                guided = self._guided = self._new_scout()
                guided.guide = outlook
                guided.begin()
                yield from self._stints(guided, _TRIES_FOR_EACH_STEP * outlook.steps(search.states[0]), True)

    def _native_turn(self, expanded: Sequence[Solid], limits: Limits) -> bool:
        # With few zones waiting, the search is likely to end soon, or to be one long trace. Light states count less.
        need = 1 if self._has_few_points or len(self.main.queue) > _WIDE else _NARROW_NEED
        before = self._effort
        if expanded:  # counting generators is dear, so the last zone stands for all
            zone = expanded[-1].polyhedron
            size = zone.generator_count() if zone.dimension > _FEW_DIMENSIONS else zone.dimension
            weight = size * (max(zone.dimension / _USUAL_DIMENSION, 1) if self._prover else 1)
            efforts = [max(len(state.moves) * weight / _USUAL_EFFORT, 1) for state, _ in expanded]
            self._effort += sum([effort if effort > _HEAVY else need * effort for effort in efforts])
        light = _EFFORT_OF_A_TURN * len(expanded) > _SHORT_TURN * (self._effort - before)
        self._stint = _SHORT_TURN if light else _SHORTEST_TURN
        if self._effort < self._native_from:
            return False
        if self._prover is None:
            from synthesis.properties.points import PointProver

            self._prover = PointProver(self.main.domain, self.ledger, type(self.main))
        return self._prover.turn(self._effort, limits)

    @no_garbage_collection()
    def advance(self, limits: Limits, states: float = math.inf, progress: Progress = no_progress) -> bool:
        """Expand about so many more states. True if the ledger is now final. Raises `LimitReached`."""
        ledger, enough = self.ledger, self._work + states
        while not self.ended and self._work < enough:
            for search, nodes in self._round():
                before = len(search.states)
                if limits.states is not None:
                    limits.check(ledger.states + 1)
                    nodes = min(nodes, limits.states - ledger.states)
                try:
                    if search.turn(nodes, limits):
                        self.ended = search
                        break
                finally:
                    ledger.states += len(search.states) - before
                if self._native_from < math.inf and self._native_turn(search.zones[before:], limits):
                    self.ended = self.main
                    break
            if not self.ended and ledger.states >= self._clear_at:
                self._clear_at = 2 * ledger.states
                ledger.clear_all_but(entry[-1].zone for entry in self.main.queue if entry[-1].waiting)
            progress(0, f"{ledger.all_states} states, {len(ledger.found)} pieces")  # nothing tells how much is left
        return self.ended is not None


def fill(
    ledger: Ledger,
    kind: SearchKind,
    zones: OpenZones,
    limits: Limits,
    progress: Progress = no_progress,
    merging: bool = True,
) -> Search:
    """Search until the ledger is final, and return the search that ended.

    Raises `LimitReached`; the ledger then holds what was found.
    """
    filling = Filling(ledger, kind, zones, merging)
    filling.advance(limits, progress=progress)
    assert filling.ended
    return filling.ended
