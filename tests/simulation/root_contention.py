"""Root contention as a queue of events, written from the protocol and not from the model."""

import heapq


def elected_by(chance, slow_min, delay, deadline):
    """One run. A signal's delay is uniform in what its bound leaves once the signal before it has arrived."""
    events, asked, waiting, arrived = [], [True, True], [True, True], [0.0, 0.0]

    def send(time, node, signal):
        arrived[node] = chance.uniform(max(time, arrived[node]), time + delay)
        heapq.heappush(events, (arrived[node], 1 - node, signal))

    def toss(time, node):
        send(time, node, "idle")
        waiting[node] = True
        wait = chance.uniform(76, 85) if chance.random() < 0.5 else chance.uniform(slow_min, 200)
        heapq.heappush(events, (time + wait, node, "wake"))

    toss(0.0, 0)
    toss(0.0, 1)
    roots = 0
    while events:
        time, node, what = heapq.heappop(events)
        if time > deadline or roots > 1:
            return False
        if what == "ack":
            return not waiting[node]
        if what == "wake":
            waiting[node] = False
            roots += asked[node]
            send(time, node, "ack" if asked[node] else "request")
        else:
            asked[node] = what == "request"
            if asked[node] and not waiting[node]:
                toss(time, node)
    return False
