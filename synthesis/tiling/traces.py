"""Drawing the trace set of each tile of a map."""

import re
from pathlib import Path

from pta.linear import piece_words
from pta.model import Model
from pta.model.semantics import Network
from pta.model.slicing import without_idle_variables
from pta.runtime.graphviz import write_graph
from synthesis.exploration.sweep import graph_at
from synthesis.exploration.traces import trace_set_dot
from synthesis.results import MapData


def is_tile_trace(candidate: Path, path: Path) -> bool:
    """Whether `save_tile_traces` may write `candidate`, given `path`."""
    name = rf"{re.escape(path.stem)}-\d+({re.escape(path.suffix)}|\.dot)"
    return candidate.parent.resolve() == path.parent.resolve() and bool(re.fullmatch(name, candidate.name))


def save_tile_traces(result: MapData, model: Model, path: Path) -> None:
    """Draw each tile's trace set, in a file named like `path` with the tile's number added."""
    network = Network(without_idle_variables(model))
    for tile in result.tiles:
        title = f"Tile {tile.id}: {piece_words(tile.constraints, result.parameters)}"
        write_graph(trace_set_dot(graph_at(network, tile.point), title), path.with_stem(f"{path.stem}-{tile.id}"))
