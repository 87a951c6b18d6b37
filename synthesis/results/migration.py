"""Matching a stored result with its model, and what has changed for the results of the first release."""

import re

from pta.model import Model
from pta.model.digest import model_digest
from pta.model.first_digest import first_digest, is_first_digest
from pta.model.semantics import Network
from pta.model.slicing import without_idle_variables
from pta.readers import LANGUAGES, extension
from pta.runtime.limits import in_force
from synthesis.exploration.graph import Stage
from synthesis.exploration.sweep import sweep_piece
from synthesis.exploration.traces import difference
from synthesis.results import MapData, Tile

# An obligation with a deadline, as in "ack within 11", or freedom from timelocks. Opening a result reads no model.
_READS_TIMELOCKS = re.compile(
    r"^\s*\w+\s+within\s|\beventually\s.*\swithin\s|^\s*(no\s+timelock|timelock\W?free)", re.S
)


def is_first_release(result: MapData) -> bool:
    return is_first_digest(result.model_digest)


def doubts(result: MapData) -> list[str]:
    """Why some stored colours may be wrong by today's meaning."""
    if not is_first_release(result):
        return []
    judgements = [tile.judgement for tile in result.tiles if tile.judgement]
    found = []
    if any(judgement.basis == "statistical" for judgement in judgements):
        found.append("its statistical colours and probabilities may rest on a guess at the sender of a shared action")
    if any(map(_READS_TIMELOCKS.search, result.properties)) and result.region("good"):
        found.append("its good colours may overlook runs that end in a timelock")
    return found


def is_made_from(result: MapData, model: Model) -> bool:
    if not is_first_release(result):
        return result.model_digest == model_digest(model)
    if result.model_digest != first_digest(model):
        return False
    if not _order_of_updates_matters(model):
        return True
    # That digest is the same whether updates happen at once or in order. Only the tiles can tell which it was.
    network = Network(without_idle_variables(model))
    return all(_is_tile_of(network, tile) for tile in result.tiles)


def mismatch_hint(result: MapData) -> str:
    """What to add when `is_made_from` fails though the user may have changed nothing."""
    changed = "; a model whose functions write to their array arguments has changed meaning since this result was made"
    return changed * is_first_release(result)


def _order_of_updates_matters(model: Model) -> bool:
    if LANGUAGES.get(extension(model.source)) == "prism":  # that language has only one order
        return False
    from pta.readers.imi.order import edges_that_read_a_partner

    return model.simultaneous_updates or any(edges_that_read_a_partner(model.automata))


def _is_tile_of(network: Network, tile: Tile) -> bool:
    """Whether all its points have the same traces, in a graph of the size that was stored."""
    sweep = sweep_piece(network, tile.constraints, tile.point, in_force())
    graph = sweep.explore().copy()
    is_exact = sweep.graph.stage is Stage.PLAIN and not tile.shrunk  # otherwise the size depends on the area explored
    if is_exact and (len(graph.states), graph.transitions) != (tile.states, tile.transitions):
        return False
    while sweep.advance():
        if difference(graph.arcs, sweep.explore().arcs) is not None:
            return False
    return True
