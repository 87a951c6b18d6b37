"""Plain simulators of the studies of video, audio, image processing and CAN. Each gives many runs' outcomes."""

import math
import random

import numpy as np


def _finishing_times(releases, services):
    """Of one server that takes its jobs in order. Runs are rows, and jobs are columns."""
    finished, free = np.empty(services.shape), 0.0
    for job in range(services.shape[1]):
        free = finished[:, job] = np.maximum(free, releases[job]) + services[:, job]
    return finished


def video_plays(playout_delay, cost, runs, buffer=4):
    chance, frames = np.random.default_rng(1), np.arange(24)
    means = cost * np.array([4, 1, 1, 2, 1, 1, 2, 1, 1, 2, 1, 1] * 2)
    decoded = _finishing_times(40 * frames, means * chance.uniform(0.5, 1.5, (runs, 24)))
    shown = playout_delay + 40 * frames
    late = decoded > shown
    return ~(late[:, 1:] & late[:, :-1]).any(axis=1) & ~(decoded[:, buffer:] < shown[:-buffer]).any(axis=1)


def audio_plays(playout_delay, backoff, runs, buffer=6):
    chance, packets = np.random.default_rng(1), np.arange(25)
    failures = chance.geometric(0.8, (runs, 25)) - 1
    services = chance.uniform(4, 8, failures.shape)
    for attempt in range(failures.max()):
        lost_time = chance.uniform(4, 8, failures.shape) + chance.uniform(backoff / 2, backoff, failures.shape)
        services += (failures > attempt) * lost_time
    delivered = _finishing_times(20 * packets, services)
    overflows = delivered[:, :-buffer] > 20 * packets[buffer:]
    return (delivered <= playout_delay + 20 * packets).all(axis=1) & ~overflows.any(axis=1)


def image_times(ahead, runs):
    """When each image is finished, and the greatest change in time between successive lines after the first."""
    chance = np.random.default_rng(1)
    handed, filtered, joined = np.zeros(runs), np.zeros((4, runs)), [np.zeros(runs)]
    for line in range(8):
        handed = np.maximum(handed, joined[max(0, line - ahead)]) + chance.uniform(1, 2, runs)
        filtered = np.maximum(filtered, handed) + chance.uniform(8, 12, (4, runs))
        joined.append(np.maximum(joined[-1], filtered.max(axis=0)) + chance.uniform(1, 2, runs))
    return joined[-1], abs(np.diff(joined[1:], 2, axis=0)).max(axis=0)


def can_worst_responses(period, runs):
    """The longest that any of the status frames released at 10, ..., 50 takes; infinite if that is 10 or more."""
    chance = random.Random(1)

    def worst():
        now, longest = 0.0, 0.0
        alarm, control, status = chance.expovariate(1 / 8), chance.uniform(0, period), 10  # the next release of each
        while status <= 50:
            now = max(now, min(alarm, control, status))
            if now >= status + 10:
                return math.inf
            length = chance.uniform(111, 135) / 125
            if alarm <= now:
                alarm = now + chance.expovariate(1 / 8)
            elif control <= now:
                control += period * (1 + (now - control) // period)
            else:
                longest, status = max(longest, now + length - status), status + 10
            now += length
        return longest

    return np.array([worst() for _ in range(runs)])
