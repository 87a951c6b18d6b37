"""Who times each move in the current state. `pta.model.senders` gives the rules, and the part that the text settles."""

import functools
import math
import warnings

from pta.errors import InputWarning
from pta.model.senders import HOLDS_BACK, MUST_ACT
from pta.model.steps import Synchronisation
from pta.native.code import Routine
from pta.native.random import scramble
from pta.native.terms import BOOL, INT, Cell, Term
from smc.dynamics.clocks import STRICT_MARGIN
from smc.dynamics.moves import MOST_MOVES, Moves

_OPEN = -1
_NO_WAY, _SEVERAL_WAYS = -1, -2


def _none_but(ways: Term, way: Term) -> Term:
    return ways.equals(_NO_WAY) | ways.equals(way)


class Ownership:
    """After `settle`, each move has the `offer` of its owner, and ends by that owner's deadline.

    The owner draws as if its partners would always accept, up to `own_high`, and they only block. Otherwise a
    receiver's guard would squeeze the sender's distribution.
    """

    def __init__(self, moves: Moves) -> None:
        self.moves, self.code, self._table = moves, moves.code, moves.layout.table
        code, automata = self.code, moves.deadlines.length
        self.offer, self.own_high = code.array(INT, MOST_MOVES), code.array(code.real, MOST_MOVES)
        self._senders = moves.layout.senders
        self._claims = code.array(INT, automata)  # of the participants of one move, by position
        # For each automaton, the synchronisation of the moves that are surely its own, and of those that usually are.
        self._way_out, self._usual_way, self._stakes = (code.array(INT, automata) for _ in range(3))
        ways = self._table.synchronisations
        self._usual = code.table(INT, (self._position(way, self._senders.usual_sender(way)) for way in ways))
        for number, index in self._senders.idle_delays():
            automaton = self._table.model.automata[number]
            location = automaton.locations[index]
            message = f"the delay of '{location.name}' in '{automaton.name}' has no effect: others time all its edges"
            warnings.warn(f"{location.place}: {message}" if location.place else message, InputWarning, stacklevel=1)

    def owner(self, move: Term) -> Term:
        return self.moves.offering(self.offer[move])

    def settle(self) -> None:
        code, moves = self.code, self.moves
        if self._senders.unmarked:
            with code.count(0, moves.deadlines.length) as automaton:
                self._way_out[automaton], self._usual_way[automaton], self._stakes[automaton] = _NO_WAY, _NO_WAY, 0
        with code.count(0, moves.count) as move:
            self._by_mark_or_guard(move)
        if self._senders.unmarked:
            tied = code.local(BOOL, False)
            with code.count(0, moves.count) as move, code.when(self.offer[move].equals(_OPEN)):
                self._by_claims(move)
                tied.set(tied | self.offer[move].equals(_OPEN))
            with code.when(tied):
                self._among_equals()
        with code.count(0, moves.count) as move:
            deadline = moves.deadlines[self.owner(move)]
            moves.high[move] = code.min(moves.high[move], deadline)
            with code.when(moves.sizes[moves.way[move]] > 1) as start_else:
                self.own_high[move] = code.min(moves.offer_high[self.offer[move]], deadline)
                start_else()
                self.own_high[move] = moves.high[move]
        if self._table.has_priorities:
            self._apply_priorities()

    @staticmethod
    def _position(way: Synchronisation, automaton: int | None) -> int:
        return next((position for position, port in enumerate(way.ports) if port.automaton == automaton), _OPEN)

    @functools.cached_property
    def _holds_back(self) -> Routine:
        """Whether an offer's guard was false for some time while its automaton was ready for the action."""
        code, moves, senders, edges = self.code, self.moves, self._senders, self.moves.layout.edges
        by_guard = code.table(BOOL, map(senders.guard_may_hold_back, edges))
        ports = code.table(INT, (moves.stays.watched.get(placed.port, 0) for placed in edges))
        by_delay = code.table(BOOL, (placed[:2] in senders.held_by_delay for placed in edges))

        @code.routine(INT, result=BOOL, inline=True)
        def holds_back(offer: Term) -> Term:
            edge = moves.offer_edge[offer].get()
            with code.when(by_delay[edge] | ~by_guard[edge]):
                code.leave(by_delay[edge])
            ready = moves.stays.ready_since[ports[edge]] - moves.dynamics.now
            return moves.offer_low[offer] > ready + moves.clocks.slack(0.0) * (2 * STRICT_MARGIN)

        return holds_back

    def _note_way(self, ways: Cell, way: Term) -> None:
        ways.set(self.code.select(_none_but(ways, way), way, _SEVERAL_WAYS))

    def _by_mark_or_guard(self, move: Term) -> None:
        code, moves, ways = self.code, self.moves, self._table.synchronisations
        way, count = moves.way[move].get(), code.local(INT, 0)
        marked = code.table(INT, (self._position(each, each.sender) for each in ways))[way].get()
        with moves.offers_of(way, moves.combination[move]) as (position, offer):
            owns = code.local(BOOL, position.equals(marked))
            if self._senders.unmarked:
                with code.when(marked.equals(_OPEN)):
                    owns.set(self._holds_back(offer))
                with code.when(position.equals(self._usual[way])):
                    self._note_way(self._usual_way[moves.offering(offer)], way)
            with code.when(owns):
                self.offer[move] = offer
                count.add(1)
        if self._senders.unmarked:
            with code.when(count.equals(1)) as start_else:
                self._note_way(self._way_out[self.owner(move)], way)
                start_else()
                self.offer[move] = _OPEN
        if any(each.urgent for each in ways):
            with code.when(code.table(BOOL, (each.urgent for each in ways))[way]):
                moves.deadlines[self.owner(move)] = 0.0
                moves.deadline.set(0.0)

    @functools.cached_property
    def _rank(self) -> Routine:
        """Fill `_claims` for a move, and return the highest."""
        code, moves = self.code, self.moves

        @code.routine(INT, result=INT)
        def rank(move: Term) -> Term:
            way, best = moves.way[move].get(), code.local(INT, 0)
            with moves.offers_of(way, moves.combination[move]) as (position, offer):
                automaton = moves.offering(offer)
                pressed = (moves.deadlines[automaton] < math.inf) | moves.stays.states_a_delay(automaton)
                must_act = pressed & _none_but(self._way_out[automaton], way)
                must_act = must_act & (position.equals(self._usual[way]) | _none_but(self._usual_way[automaton], way))
                self._claims[position] = self._holds_back(offer).to(INT) * HOLDS_BACK + must_act.to(INT) * MUST_ACT
                best.set(code.max(best, self._claims[position]))
            return best

        return rank

    def _by_claims(self, move: Term) -> None:
        code, moves, way = self.code, self.moves, self.moves.way[move].get()
        best, count, settled = self._rank(move), code.local(INT, 0), code.local(BOOL, False)
        with moves.offers_of(way, moves.combination[move]) as (position, offer):  # noqa: SIM117
            with code.when(self._claims[position].equals(best) & ~settled):
                self.offer[move] = offer
                count.add(1)
                settled.set(position.equals(self._usual[way]))
        self.offer[move] = code.select(settled | count.equals(1), self.offer[move], _OPEN)

    @functools.cached_property
    def _among_equals(self) -> Routine:
        """Give each move that is still open to its first candidate, if no other choice could change a probability.

        For that, the candidates must draw from one distribution, and for the same set of moves.
        """
        code, moves, clocks, stays = self.code, self.moves, self.moves.clocks, self.moves.stays

        def note_stakes(move: Term) -> None:
            with code.when(self.offer[move].equals(_OPEN)) as start_else:
                best = self._rank(move)
                with moves.offers_of(moves.way[move].get(), moves.combination[move]) as (position, offer):  # noqa: SIM117
                    with code.when(self._claims[position].equals(best)):
                        self._stakes[moves.offering(offer)].add(scramble(move + 1))
                start_else()
                self._stakes[self.owner(move)].add(scramble(move + 1))

        def same(first: Term, second: Term) -> Term:
            return ~clocks.before(first, second) & ~clocks.before(second, first)

        def draw_alike(move: Term, first: Term, second: Term) -> Term:
            offers, automata = (first, second), (moves.offering(first), moves.offering(second))
            deadlines = [moves.deadlines[automaton].get() for automaton in automata]
            ends = [code.min(moves.offer_high[o], deadline) for o, deadline in zip(offers, deadlines, strict=True)]
            lasts = [moves.lasts(offer, end) for offer, end in zip(offers, ends, strict=True)]
            pressed = [deadline < math.inf for deadline in deadlines]
            untimed = (stays.timer(automata[0]) > -math.inf) | (stays.timer(automata[1]) > -math.inf)
            by_density = same(*map(stays.stated_mean, automata)) & pressed[0].equals(pressed[1])
            by_density = by_density & (~pressed[0] | same(*ends)) & lasts[0] & lasts[1]
            at_once = same(ends[0], moves.low[move]) & same(ends[1], moves.low[move]) & pressed[0] & pressed[1]
            at_an_instant = ~lasts[0] & ~lasts[1]
            alike = at_once | (~untimed & (by_density | at_an_instant))
            return alike & self._stakes[automata[0]].equals(self._stakes[automata[1]])

        @code.routine()
        def among_equals() -> None:
            with code.count(0, moves.count) as move:
                note_stakes(move)
            with code.count(0, moves.count) as move, code.when(self.offer[move].equals(_OPEN)):
                best, way = self._rank(move), moves.way[move].get()
                with moves.offers_of(way, moves.combination[move]) as (position, offer):  # noqa: SIM117
                    with code.when(self._claims[position].equals(best)):
                        with code.when(self.offer[move].equals(_OPEN)) as start_else:
                            self.offer[move] = offer
                            start_else()
                            in_time = ~clocks.before(moves.deadline, moves.low[move])
                            with code.when(in_time & ~draw_alike(move, self.offer[move].get(), offer), rarely=True):
                                self._refuse(way)

        return among_equals

    def _refuse(self, way: Term) -> None:
        automata, ways = self._table.model.automata, self._table.synchronisations
        for number in self.code.switch(way, [each.number for each in self._senders.unmarked]):
            action, ports = ways[number].action, ways[number].ports
            *others, last = names = [automata[port.automaton].name for port in ports]
            listed = ", ".join(f"'{name}'" for name in others) + f" and '{last}'"
            message = f"the probability depends on which of {listed} times the action '{action}'"
            hint = (
                f"name its sender: give --sender {action}={names[0]}, or write 'sender: {action} = {names[0]}' in a "
                f"box, or 'actions: {action}!;' in that automaton"
            )
            self.code.fail_if(self.code.term(True), message, ports[0].edges[0].edge.place, hint=hint)

    def _apply_priorities(self) -> None:
        """Cut from each window the delays at which a higher action is possible."""
        code, moves, before, outranked = self.code, self.moves, self.moves.clocks.before, self._table.outranked
        ranked = list(dict.fromkeys([None, *(action for pair in sorted(outranked) for action in pair)]))
        actions = (way.action for way in self._table.synchronisations)
        rank = code.table(INT, (ranked.index(action) if action in ranked else 0 for action in actions))
        yields = code.table(BOOL, ((low, high) in outranked for low in ranked for high in ranked))
        # A window that has been cut loses nothing as a blocker: by transitivity, what cut it blocks as well.
        blocker = code.local(INT, 0)
        with code.loop() as loop:
            code.jump(loop.done, blocker >= moves.count)
            low, high = moves.low[blocker].get(), moves.high[blocker].get()
            with code.when(~before(high, low)), code.count(0, moves.count) as move:
                lower = yields[rank[moves.way[move]] * len(ranked) + rank[moves.way[blocker]]].get()
                if self._table.has_levels:
                    lower = lower | (moves.level(moves.way[move].get()) < moves.level(moves.way[blocker].get()))
                with code.when(lower), code.when(~before(high, moves.low[move]) & ~before(moves.high[move], low)):
                    resumes = moves.just_after(high)
                    with code.when((high < math.inf) & ~before(moves.high[move], resumes)):
                        moves.require_room(moves.count + 1)
                        for column in (moves.high, moves.way, moves.combination, self.offer, self.own_high):
                            column[moves.count] = column[move]
                        moves.low[moves.count] = resumes
                        moves.count.add(1)
                    moves.high[move] = code.min(moves.high[move], moves.just_after(low, -1))
            blocker.add(1)
