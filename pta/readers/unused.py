"""Parameters that make no difference to a model's runs."""

from fractions import Fraction

from pta.geometry.polyhedra import find_point
from pta.model import Model
from pta.model.expressions import Parameter
from pta.model.usage import initial_piece, mentioned


def unused_parameters(model: Model) -> dict[str, Fraction]:
    """An admissible value for each parameter that no automaton uses, and no initial constraint ties to the rest."""
    used = {node.index for node in mentioned(model) if isinstance(node, Parameter)}
    unused = set(range(len(model.parameters))) - used
    piece = initial_piece(model) or ()
    supports = [{axis for axis, factor in enumerate(part.coefficients) if factor} for part in piece]
    while tied := {axis for support in supports if support - unused for axis in support & unused}:
        unused -= tied
    own = [part for part, support in zip(piece, supports, strict=True) if support <= unused]
    point = find_point(len(model.parameters) + len(model.clocks), own)
    return {model.parameters[axis]: Fraction(point[axis]) for axis in unused} if point else {}
