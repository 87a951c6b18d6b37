"""The circuit studies, by trying every run in whole units of time.

That finds every fault at an integer point, because all the delays lie in closed intervals.
"""


def is_safe(wires, gates, inputs, holds, period=None):
    """`gates` gives for a wire the level that it tends to and its delay's bounds, and `inputs` the times of its flips.

    `holds` is asked about the wires, and about the flips of the inputs that are `done` in this period.
    """
    flips = frozenset((time, wire) for wire, times in inputs.items() for time in times)
    end = period or max(time for time, _ in flips)

    def settled(now, levels, ages, pending):
        unstable = (wire for wire, (level, _, _) in gates.items() if level(**levels) != levels[wire])
        return now, tuple(levels.items()), tuple((wire, ages.get(wire, 0)) for wire in unstable), pending

    todo = [settled(0, wires, {}, flips)]
    seen = set(todo)
    while todo:
        now, levels, ages, pending = todo.pop()
        levels, ages = dict(levels), dict(ages)
        if not holds(done=flips - pending, **levels):
            return False
        due = [wire for time, wire in pending if time == now]
        following = [
            settled(now, levels | {wire: 1 - levels[wire]}, ages, pending - {(now, wire)})
            for wire in [*due, *(wire for wire, age in ages.items() if age >= gates[wire][1])]
        ]
        if not due and all(age < gates[wire][2] for wire, age in ages.items()):
            older = {wire: age + 1 for wire, age in ages.items()}
            if period and now == period:
                following.append(settled(1, levels, older, flips))
            else:
                following.append(settled(min(now + 1, end + 1), levels, older, pending))
        todo += set(following) - seen
        seen.update(following)
    return True


def sr_latch(delay1, delay2):
    gates = {
        "q": (lambda r, not_q, **_: not (r or not_q), delay1, delay1),
        "not_q": (lambda s, q, **_: not (s or q), delay2, delay2),
    }
    return is_safe({"s": 1, "r": 1, "q": 0, "not_q": 0}, gates, {"s": [0], "r": [3]}, lambda q, **_: not q)


def flip_flop(g3_max, g4_max):
    gates = {
        "w1": (lambda d, ck, w2, **_: not ((d or ck) and w2), 7, 7),
        "w2": (lambda w1, ck, **_: not (w1 and ck), 5, 6),
        "w3": (lambda q, ck, w2, **_: not ((q or ck) and w2), 8, g3_max),
        "q": (lambda w3, **_: not w3, 3, g4_max),
    }
    wires = {"d": 0, "ck": 0, "w1": 1, "w2": 1, "w3": 1, "q": 0}
    return is_safe(wires, gates, {"d": [5, 32], "ck": [15, 39]}, lambda done, q, **_: q or (39, "ck") not in done)


def latch_circuit(hold, latch_delay):
    gates = {
        "n1": (lambda ck, **_: not ck, 15, 15),
        "n2": (lambda n1, **_: not n1, 15, 15),
        "differ": (lambda ck, n2, **_: ck != n2, 14, 14),
        "enable": (lambda ck, differ, **_: ck and differ, 8, 8),
        "q": (lambda enable, d, q, **_: d if enable else q, latch_delay, latch_delay),
    }
    wires = dict.fromkeys(["ck", "d", *gates], 0) | {"n1": 1}
    inputs = {"ck": [100, 200], "d": [90, 100 + hold]}
    return is_safe(wires, gates, inputs, lambda done, q, **_: q or (200, "ck") not in done)


def and_or(b_width, a_gap):
    def holds(done, x, y, **_):
        # No input has flipped yet, or all four have, while the loop must be clear. Two have while it must be set.
        return {0: x + y == 0, 2: x + y == 2, 4: x + y == 0}.get(len(done), True)

    gates = {"x": (lambda a, y, **_: a and y, 3, 4), "y": (lambda x, b, **_: x or b, 1, 2)}
    inputs = {"b": [10, 10 + b_width], "a": [30, 30 + a_gap]}
    return is_safe({"a": 1, "b": 0, "x": 0, "y": 0}, gates, inputs, holds, period=40)


def memory_write(setup_d, setup_wen):
    gates = {
        "d_far": (lambda d, **_: d, 70, 76),
        "wen_far": (lambda wen, **_: wen, 24, 28),
        "ck_far": (lambda ck, **_: ck, 10, 11),
        "d_held": (lambda ck_far, d_far, d_held, **_: d_held if ck_far else d_far, 14, 16),
        "wen_held": (lambda ck_far, wen_far, wen_held, **_: wen_held if ck_far else wen_far, 8, 9),
        "ck_low": (lambda ck_far, **_: not ck_far, 4, 5),
        "write": (lambda wen_held, ck_low, **_: not (wen_held or ck_low), 6, 8),
        "bit": (lambda write, d_held, bit, **_: d_held if write else bit, 15, 18),
        "q": (lambda bit, **_: bit, 10, 12),
    }
    wires = dict.fromkeys(["d", "ck", "read", *gates], 0) | dict.fromkeys(["wen", "wen_far", "wen_held", "ck_low"], 1)
    inputs = {"d": [120 - setup_d], "wen": [120 - setup_wen], "ck": [120, 180], "read": [178]}
    return is_safe(wires, gates, inputs, lambda read, q, **_: q or not read)
