"""Random models with stopwatches, rates, linear updates and sums of clocks, and what the tests compare them by."""

import os
import re
from fractions import Fraction

from pta.geometry.polyhedra import Polyhedron
from pta.geometry.regions import subtract_all
from pta.readers import parse_model
from synthesis.runs import timed_run
from tests.tiling.networks import RandomNetwork

ROUNDS = int(os.environ.get("TESSERA_TEST_ROUNDS", "1"))


def hybrid_text(chance, cyclic):
    network = RandomNetwork(chance, cyclic)
    clocks, owner, lines = range(1, network.clocks + 1), 0, []

    def update(match):
        one, other = chance.choice(clocks), chance.choice(clocks)
        forms = [f"x{one}", f"x{one} + 1", f"x{one} / 2", f"x{one} + x{other}", f"p0 - x{one}"]
        return f"{match[1]} := {chance.choice(forms)}" if chance.random() < 0.2 else match[0]

    for line in network.text.splitlines():
        owner += line.startswith("automaton")
        if re.match("(urgent )?loc ", line) and owner <= network.clocks and chance.random() < 0.6:
            rate = chance.choice(["0", "0", "0", "2", "1/2", "-1"])
            line += f" flow {{x{owner}' = {rate}}}"  # each clock has one owner, so rates never conflict
        elif line.startswith("  when x") and chance.random() < 0.1:
            line = line.replace("when ", f"when x{chance.choice(clocks)} + ")
        lines.append(re.sub(r"(x\d) := 0", update, line))
    return "\n".join(lines)


def random_model(chance, cyclic):
    """Plain or not."""
    return parse_model(hybrid_text(chance, cyclic)) if chance.random() < 0.5 else RandomNetwork(chance, cyclic).model


def random_point(chance):
    return tuple(chance.choice([0, 1, 1, 2, 2, 3, 4, Fraction(1, 2), Fraction(5, 2)]) for _ in range(2))


def name(step):
    return tuple(edge.place.line for _, edge in step.move.edges)


def timed_traces(network, point, depth):
    """The traces up to a length that have a timing. Each is solved for on its own, with no zone."""
    found = [[]]
    for trace in found:
        for move in (trace[-1].target if trace else network.initial).moves if len(trace) < depth else ():
            steps = (step for step in move.steps if step.target.invariant is not None)
            found += [[*trace, step] for step in steps if timed_run(network, [*trace, step], point)]
    return found


def graph_words(graph, depth):
    found = [((), 0)]
    for word, node in found:
        found += [((*word, name(step)), target) for step, target in graph.arcs[node] if len(word) < depth]
    return {word for word, _ in found}


def same_region(first, second, dimension=2):
    return not any(
        subtract_all(Polyhedron(dimension, piece), other)
        for one, other in ((first, second), (second, first))
        for piece in one
    )
