"""Exact probabilities and expected totals in a Markov chain."""

import heapq
from collections.abc import Callable, Sequence
from typing import Any

from gmpy2 import mpq


def words(number: Any) -> int:
    """About what arithmetic on a rational costs, against one of a single word."""
    return int((1 + int(number.denominator.bit_length()) // 256) ** 1.5)


def solve_chain(rows: Sequence[dict[int, Any]], gains: list[Any], spend: Callable[[int], None]) -> list[Any]:
    """The least solution of x[i] = gains[i] + the sum of rows[i][j] * x[j]. It uses up its arguments.

    States are eliminated one at a time, and those that add the fewest transitions go first. The numbers are rationals.
    `spend` is told about how many operations on words each takes, and may raise.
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
        spend((len(row) + 1) * (len(incoming) + 1) * words(max(row.values(), default=gains[state])))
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
