"""Exact probabilities of reaching a goal in a Markov chain."""

import heapq
from collections.abc import Sequence

from gmpy2 import mpq

from pta.runtime.limits import Limits
from synthesis.backward.arena import Rational


def solve_chain(rows: Sequence[dict[int, Rational]], gains: list[Rational], limits: Limits) -> list[Rational]:
    """The least solution of x[i] = gains[i] + the sum of rows[i][j] * x[j]. It overwrites `rows` and `gains`.

    States are eliminated one at a time, and those that add the fewest transitions go first.
    """
    sources: list[set[int]] = [set() for _ in rows]
    for state, row in enumerate(rows):
        for target in row:
            sources[target].add(state)
    queue = sorted((len(row) * len(sources[state]), state) for state, row in enumerate(rows))
    order = []
    while queue:
        cost, state = heapq.heappop(queue)
        row, incoming = rows[state], sources[state]
        if len(row) * len(incoming) > cost:
            heapq.heappush(queue, (len(row) * len(incoming), state))
            continue
        limits.check()
        order.append(state)
        if loop := row.pop(state, 0):
            incoming.remove(state)
            scale = 1 / (1 - loop) if loop != 1 else 0
            gains[state] *= scale
            for target in row:
                row[target] *= scale
        for target in row:
            sources[target].remove(state)
            sources[target] |= incoming
        for source in incoming:
            other = rows[source]
            weight = other.pop(state)
            gains[source] += weight * gains[state]
            for target, chance in row.items():
                other[target] = other.get(target, 0) + weight * chance
    values = [mpq(0)] * len(rows)
    for state in reversed(order):
        values[state] = sum([chance * values[target] for target, chance in rows[state].items()], gains[state])
    return values
