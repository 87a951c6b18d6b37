"""What a state needs to know of all its locations, as counters that are packed into one integer.

Each location has a weight, and a state's *tally* is the sum of the weights of its locations. A step thus changes it by
the weights of the automata that move, however many others are idle. Each counter starts from a bias, chosen so that
its top bit, its *flag*, tells what matters: that it has reached 1, or that all ports of a synchronisation are ready.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import or_

from pta.memo import Memo
from pta.model.steps import StepTable, Synchronisation


def ones(bits: int) -> list[int]:
    """The positions of the bits that are set, in order."""
    found = []
    while bits:
        found.append(position := bits.bit_length() - 1)
        bits ^= 1 << position
    found.reverse()
    return found


class Tallies:
    """The layout of the tallies of one network."""

    def __init__(self, table: StepTable, live: Sequence[Sequence[int]], always_live: Iterable[int]) -> None:
        """`live` has a bit for each live clock, by automaton and location."""
        self.bias = self._width = 0
        automata = len(table.model.automata)
        users = [0] * len(table.model.clocks)
        for clock in (clock for own in live for clock in ones(reduce(or_, own))):
            users[clock] += 1
        kept = set(always_live)
        clocks = [self._counter(most, int(clock not in kept)) for clock, most in enumerate(users)]
        self._clock_units = [1 << unit for unit, _ in clocks]
        self._clock_at = {flag: clock for clock, (_, flag) in enumerate(clocks)}
        self._clock_flags = sum(1 << flag for flag in self._clock_at)
        self._clock_sets: Memo[int, tuple[int, ...]] = Memo(self._new_clock_set)
        self.live_weights: Memo[int, int] = Memo(self._new_live_weight)

        self.urgent_unit, self.urgent_flag = (1 << bit for bit in self._counter(automata, 1))
        self.committed_unit, self.committed_flag = (1 << bit for bit in self._counter(automata, 1))
        self._all_automata = (1 << automata) - 1
        # Three blocks have a bit for each automaton: whether it has an invariant, a flow, and a live clock.
        self.bounding, self.flowing, self.timing, self._ready = (self._width + automata * part for part in range(4))

        # Two counters for each synchronisation follow, in two equal blocks. The first counts the ports that have an
        # edge in their location. The second leaves out the edges that wait for a variable to have a certain value.
        bias, self.bias, self._width = self.bias, 0, 0
        ways = [self._counter(len(way.ports), len(way.ports)) for way in table.synchronisations]
        self.bias = bias + ((self.bias + (self.bias << self._width)) << self._ready)
        self._way_at = {flag: way for way, (_, flag) in zip(table.synchronisations, ways, strict=True)}
        self._way_flags = sum(1 << flag for flag in self._way_at)
        self.urgent_ways = sum(1 << flag for flag, way in self._way_at.items() if way.urgent)
        self._table, self._ways = table, ways

    def _counter(self, most: int, enough: int) -> tuple[int, int]:
        """Add a counter that runs from 0 to `most`, with its flag set from `enough` on. Gives its unit and its flag."""
        unit, size = self._width, (max(enough, most - enough + 1) - 1).bit_length()
        self.bias += ((1 << size) - enough) << unit
        self._width += size + 1
        return unit, unit + size

    def _new_live_weight(self, clocks: int) -> int:
        weight = self.live_weights[clocks] = sum(self._clock_units[clock] for clock in ones(clocks))
        return weight

    def _new_clock_set(self, flags: int) -> tuple[int, ...]:
        clocks = self._clock_sets[flags] = tuple([self._clock_at[flag] for flag in ones(flags)])
        return clocks

    def port_weights(self, port: int) -> tuple[int, int, int]:
        """Its weight if all its edges wait for a value, its weight if not, and the flags of its synchronisations."""
        ways = [self._ways[way.number] for way in self._table.needing[port]]
        waiting = sum([1 << unit for unit, _ in ways]) << self._ready
        return waiting, waiting + (waiting << self._width), sum([1 << flag for _, flag in ways])

    def live(self, tally: int) -> tuple[int, ...]:
        return self._clock_sets[tally & self._clock_flags]

    def automata(self, tally: int, block: int) -> list[int]:
        """Those that have their bit set in the block `bounding`, `flowing` or `timing`."""
        return ones(tally >> block & self._all_automata)

    def ways(self, tally: int, woken: int, among: int) -> Iterable[Synchronisation]:
        """Those that may be enabled. `woken` flags the ones with an edge that waits for a value which is now there."""
        ready = tally >> self._ready
        return map(self._way_at.__getitem__, ones((ready >> self._width | ready & woken) & self._way_flags & among))
