"""Trace sets: comparing them and drawing them."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from pta.model.semantics import Step
from pta.runtime.graphviz import quoted
from synthesis.exploration.graph import ZoneGraph

Arcs = Sequence[Sequence[tuple[Step, int]]]


class TraceDifference(NamedTuple):
    """A trace whose last step is possible in only one of two graphs."""

    steps: list[Step]
    in_first: bool


def distinguishing_trace(first: ZoneGraph, second: ZoneGraph) -> TraceDifference | None:
    """A shortest trace that tells two graphs of one `Network` apart; None if their traces are the same."""
    return difference(first.arcs, second.arcs)


def difference(first: Arcs, second: Arcs) -> TraceDifference | None:
    parents: dict[tuple[int, int], tuple[tuple[int, int], Step] | None] = {(0, 0): None}
    pending = deque(parents)
    while pending:
        pair = pending.popleft()
        ours, theirs = dict(first[pair[0]]), dict(second[pair[1]])
        for step in (*ours, *theirs):
            if step not in ours or step not in theirs:
                steps = [step]
                while parent := parents[pair]:
                    pair, earlier = parent
                    steps.append(earlier)
                return TraceDifference(steps[::-1], step in ours)
            if (target := (ours[step], theirs[step])) not in parents:
                parents[target] = pair, step
                pending.append(target)
    return None


def trace_set_dot(graph: ZoneGraph, title: str) -> str:
    """The graph in Graphviz's language. Its paths from the bold node are the traces."""
    lines = [
        "digraph traces {",
        f"  graph [label={quoted(title)}, labelloc=t, fontname=Helvetica];",
        "  node [shape=box, style=rounded, fontname=Helvetica, fontsize=10];",
        "  edge [fontname=Helvetica, fontsize=10];",
    ]
    for node, (state, arcs) in enumerate(zip(graph.states, graph.arcs, strict=True)):
        lines.append(f"  {node} [label={quoted(*state.words())}{'' if node else ', penwidth=2.5'}];")
        for step, target in arcs:
            chance = [] if step.probability == 1 else [f"({step.probability})"]
            lines.append(f"  {node} -> {target} [label={quoted(' '.join([step.move.action or 'τ', *chance]))}];")
    return "\n".join([*lines, "}\n"])
