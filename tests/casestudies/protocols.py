"""The studies of protocols and of scheduling, by hand."""

import itertools
import math
from fractions import Fraction

import numpy as np


def is_schedulable(control_cost, logger_cost):
    """Response-time analysis: by some time up to its deadline, a task and those above it have asked for no more."""
    tasks = [(2, 10), (control_cost, 25), (logger_cost, 60)]
    return all(
        any(sum(cost * math.ceil(t / period) for cost, period in tasks[: n + 1]) <= t for t in range(1, deadline + 1))
        for n, (_, deadline) in enumerate(tasks)
    )


def csma_in_time(propagation, slot, deadline=math.inf, start=0, choices=(2, 4, 4)):
    """The least probability that both frames get through, if a slot outlasts a round trip.

    At worst a collision is heard a whole propagation after it starts. Equal draws then collide again. After different
    ones, the lower sends its frame, and the other follows it at once.
    """
    total = Fraction(0)
    for first, second in itertools.product(range(choices[0]) if choices else (), repeat=2):
        sends = start + propagation + min(first, second) * slot
        if first == second:
            chance = csma_in_time(propagation, slot, deadline, sends, choices[1:])
        else:
            chance = sends + 2 * 808 <= deadline
        total += Fraction(chance) / choices[0] ** 2
    return total


def ptp_worst_offsets(queueing, copies):
    """The greatest offset in each of many half minutes, which hold 29 corrections.

    A correction leaves half the difference of the two delays, and the slave then gains 20 until the next.
    """
    chance = np.random.default_rng(1)
    down = 40 + chance.exponential(queueing, (copies, 29))
    up = np.maximum(40, chance.normal(50, 4, (copies, 29)))
    left = (up - down) / 2
    return np.maximum(20, np.maximum(abs(left), abs(left + 20)).max(axis=1))


def retransmission_times(timeout, copies):
    """For each of many files, the time that each of its five packets takes: until any copy's answer is back."""
    chance, shape = np.random.default_rng(1), (copies, 5, 16)
    round_trips = np.where(chance.random(shape) < 0.9**2, chance.gamma(2, 10, shape), np.inf)
    return (timeout * np.arange(shape[-1]) + round_trips).min(axis=2)
