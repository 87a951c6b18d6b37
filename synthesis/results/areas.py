"""The parts of a box that have no tiles yet, as geometry."""

from dataclasses import replace
from typing import TypeVar

from pta.geometry.polyhedra import polyhedron
from pta.linear import Region, written
from pta.zones.scope import Area
from synthesis.results import MapData, UntiledArea

AnyMap = TypeVar("AnyMap", bound=MapData)


def with_uncovered(result: AnyMap) -> AnyMap:
    """The map with `uncovered` worked out from its frontier."""
    if (frontier := result.frontier) is None:
        return result
    tasks = frontier.tasks() if frontier.shown is None else frontier.shown
    uncovered: Region = tuple(
        written(piece)
        for task in tasks
        for piece in (
            [part.constraints() for part in as_area(task, len(result.ranges)).pieces()]
            if task.holes
            else [task.constraints]
        )
    )
    return replace(result, uncovered=uncovered)


def as_task(area: Area, shrunk: bool = False) -> UntiledArea:
    return UntiledArea(area.polyhedron.constraints(), area.holes, shrunk)


def as_area(task: UntiledArea, dimension: int) -> Area:
    return Area(polyhedron(dimension, task.constraints), task.holes)
