"""The queueing studies, as plain chains and plain simulations."""

import math

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import expm_multiply


def chain(start, moves):
    """The states, with the first one first, and the generator. `moves` gives pairs of a rate and a state."""
    states, numbers, entries = [start], {start: 0}, []
    for source, state in enumerate(states):
        for rate, target in moves(*state):
            if rate:
                if numbers.setdefault(target, len(states)) == len(states):
                    states.append(target)
                entries += [(rate, source, numbers[target]), (-rate, source, source)]
    rates, rows, columns = zip(*entries, strict=True)
    return states, sparse.csr_array((rates, (rows, columns)), shape=(len(states),) * 2, dtype=float)


def mean_at(time, start, moves, value):
    states, generator = chain(start, moves)
    return expm_multiply(generator * time, np.array([float(value(*state)) for state in states]))[0]


def connections(attack):
    """The clients that connect, the chance of five within 4 seconds, and the longest backlog."""

    def moves(count):
        def leaving(waiting, greeting, forged, counted):
            room = greeting + forged < 8
            steps = [
                (waiting / 5, waiting - 1, greeting + room, forged, 0),
                (4 * greeting, waiting, greeting - 1, forged, 1),
                (attack * room, waiting, greeting, forged + 1, 0),
                (forged / 3, waiting, greeting, forged - 1, 0),
            ]
            if waiting or greeting:
                yield from ((rate, (w, g, f, count(counted, new, g + f))) for rate, w, g, f, new in steps)

        return leaving

    start, long_after = (10, 0, 0, 0), 60  # twelve times a client's mean wait
    accepted, peak = moves(lambda old, new, _: old + new), moves(lambda old, _, backlog: max(old, backlog))
    return (
        mean_at(long_after, start, accepted, lambda *state: state[-1]),
        mean_at(4, start, accepted, lambda *state: state[-1] >= 5),
        mean_at(long_after, start, peak, lambda *state: state[-1]),
    )


def coxian_full(capacity):
    def moves(first, second, slow):
        passes = first > 0 and second < capacity
        yield 4 * capacity * (first < capacity), (first + 1, second, slow)
        yield 0.2 * (first > 0 and not slow), (first, second, True)
        yield (2 if slow else 1.8) * passes, (first - 1, second + 1, False)
        yield 4 * (second > 0), (first, second - 1, slow)

    return mean_at(100, (0, 0, False), moves, lambda *state: state == (capacity, capacity, True))


def network_full(capacity, sources, routes, watched, copies, steps):
    """The share of time that a watched queue is full, and its standard error, over independent copies of a network.

    Customers reach each source at rate 0.9, and are served at rate 1. A route is (from, to, probability).
    """
    outside = len({origin for origin, _, _ in routes})
    events = [(outside, queue, 0.9) for queue in sources] + [(a, outside if b is None else b, p) for a, b, p in routes]
    origins, targets, rates = map(np.array, zip(*events, strict=True))
    # Every rate is a multiple of 0.1, so a uniform index into this table draws an event.
    table = np.repeat(np.arange(len(events)), np.rint(10 * rates).astype(int))
    chance, queues, full = np.random.default_rng(1), np.zeros((outside + 1, copies), int), np.zeros(copies)
    flat, columns, samples = queues.reshape(-1), np.arange(copies), 0
    for step in range(steps):
        event = table[chance.integers(len(table), size=copies)]
        origin, target = origins[event] * copies + columns, targets[event] * copies + columns
        queues[outside] = 1
        moved = flat[origin] > 0
        flat[origin] -= moved
        flat[target] = np.minimum(flat[target] + moved, capacity)
        if step > steps // 3 and step % 8 == 0:
            full += (queues[watched] == capacity).any(axis=0)
            samples += 1
    return full.mean() / samples, full.std() / samples / math.sqrt(copies)


def tandem_full(capacity, copies, steps):
    return network_full(capacity, [0], [(0, 1, 1), (1, 2, 1), (2, 3, 1), (3, None, 1)], [3], copies, steps)


def delta_routes(stages, width):
    for stage in range(stages - 1):
        for buffer in range(width):
            switch = buffer // 2
            up = 0.6 if switch % 2 else 0.8
            for output, probability in ((2 * switch, up), (2 * switch + 1, 1 - up)):
                shuffled = output if stage == stages - 2 else 2 * output % width + 2 * output // width
                yield stage * width + buffer, (stage + 1) * width + shuffled, probability
    yield from (((stages - 1) * width + buffer, None, 1) for buffer in range(width))


def delta_full(stages, width, capacity, copies, steps):
    last = list(range((stages - 1) * width, stages * width))
    return network_full(capacity, range(width), list(delta_routes(stages, width)), last, copies, steps)


def checkout_is_quick(tills, copies):
    """Each customer in turn takes the till that is free first. Ninety are far more than half an hour brings."""
    chance, rows = np.random.default_rng(1), np.arange(copies)
    free, arrival, quick = np.zeros((copies, tills)), np.zeros(copies), np.ones(copies, bool)
    for _ in range(90):
        arrival += chance.exponential(1 / 1.5, copies)
        till = free.argmin(axis=1)
        served = np.maximum(arrival, free[rows, till])
        quick &= (served > 30) | (served - arrival < 3)
        free[rows, till] = served + chance.lognormal(math.log(0.9), 0.5, copies)
    return quick.mean()
