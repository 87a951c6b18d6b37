"""The valuations for which a model has an initial state."""

from pta.linear import Piece
from pta.model import Model
from pta.model.exactness import is_exact
from pta.model.semantics import Network
from synthesis.exploration.sweep import admissible


def admitted(model: Model) -> Piece:
    """Also for a model that can only be simulated."""
    if is_exact(model):
        return admissible(Network(model)).constraints()
    if model.kind != "timed":
        return ()
    from smc.dynamics.start import Start

    return Start(model).admissible().constraints()
