"""Edges that can never fire, as far as a quick look shows. It errs towards calling an edge live."""

from functools import cached_property

from pta.errors import InputError
from pta.linear import Piece
from pta.model import Model
from pta.model.cases import contradicts_itself
from pta.model.evaluation import nodes_read
from pta.model.expressions import TRUE, Variable
from pta.model.operations import operation
from pta.model.semantics import Network
from pta.model.steps import PlacedEdge
from pta.model.usage import initial_piece

_MOST_STATES = 2000


def _is_impossible(piece: Piece | None, parameters: int) -> bool:
    """Whether the constraints contradict each other, or one needs a negative clock."""
    if piece is None or contradicts_itself(piece):
        return True
    sides = (side for part in piece for side in part.inequalities())
    on_clocks = (side for side in sides if not any(side.coefficients[:parameters]) and max(side.coefficients) <= 0)
    return not all(side.holds([0] * len(side.coefficients)) for side in on_clocks)


class LiveEdges:
    def __init__(self, model: Model) -> None:
        self._model = model

    def __contains__(self, placed: PlacedEdge) -> bool:
        if placed.edge.guard == TRUE:
            return True
        location = self._model.automata[placed.automaton].locations[placed.location]
        condition = operation("and", [placed.edge.guard, location.invariant])
        try:
            if any(isinstance(node, Variable) for node in nodes_read([condition])):
                return self._fired is None or placed[:3] in self._fired
            return not _is_impossible(initial_piece(self._model, condition), len(self._model.parameters))
        except InputError:  # the model is beyond exact analysis
            return True

    @cached_property
    def _fired(self) -> set[tuple[int, int, int]] | None:
        """The edges that some discrete state allows, whatever the clocks say. None if the states are too many."""
        fired, pending = set[tuple[int, int, int]](), [Network(self._model).initial]
        seen, parameters = set(pending), len(self._model.parameters)
        while pending and len(seen) <= _MOST_STATES:
            state = pending.pop()
            for move in state.moves if state.invariant is not None else ():
                if not move.guard or not _is_impossible(move.guard + (state.invariant or ()), parameters):
                    fired.update(placed[:3] for placed in move.placed_edges)
                    new = [target for target in dict.fromkeys(move.targets()) if target not in seen]
                    pending += new
                    seen.update(new)
        return None if pending else fired
