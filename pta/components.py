"""Strongly connected components."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

Vertex = TypeVar("Vertex", bound=Hashable)
_DONE = 1 << 62


def components(roots: Iterable[Vertex], successors: Callable[[Vertex], Iterable[Vertex]]) -> Iterator[list[Vertex]]:
    """The strongly connected components that the roots reach, by Tarjan's algorithm.

    They come in reverse topological order, each after all the components that it leads to. Within a component, the
    vertices are in the order in which the depth-first search finished them.
    """
    lowest: dict[Vertex, int] = {}
    finished: list[Vertex] = []
    for root in roots:
        if root in lowest:
            continue
        lowest[root] = len(lowest)
        path = [(root, iter(successors(root)), lowest[root], len(finished))]
        while path:
            vertex, onward, number, start = path[-1]
            for other in onward:
                if other not in lowest:
                    lowest[other] = len(lowest)
                    path.append((other, iter(successors(other)), lowest[other], len(finished)))
                    break
                lowest[vertex] = min(lowest[vertex], lowest[other])
            else:
                path.pop()
                finished.append(vertex)
                if lowest[vertex] == number:
                    component = finished[start:]
                    del finished[start:]
                    lowest.update(dict.fromkeys(component, _DONE))
                    yield component
                else:
                    lowest[path[-1][0]] = min(lowest[path[-1][0]], lowest[vertex])
