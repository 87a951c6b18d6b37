"""Which exact engine a model admits. Nothing heavy is loaded until one is used."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING

from pta.linear import Number
from pta.model import Model
from pta.model.expressions import Expression, Parameter, constant
from pta.runtime.console import Progress
from pta.runtime.limits import Limits
from smc.dynamics.python import PythonModel
from smc.monitors.foresight import Foresight, Moment
from smc.monitors.traps import MOST_STATES
from smc.monitors.until import as_simple_until

if TYPE_CHECKING:
    from smc.solving.chains import ChainSolver

BY_DISCRETE_STATES = "analysis of the discrete states"


def can_be_listed(model: Model) -> bool:
    return not (isinstance(model, PythonModel) or model.kind == "timed" or model.parameters)


def chain_solver(
    model: Model, limits: Limits, progress: Progress, effort: float = 1.0, has_choices: bool = False
) -> "ChainSolver | None":
    if not can_be_listed(model):
        return None
    from smc.solving.chains import ChainSolver

    return ChainSolver(model, limits, progress, effort, has_choices)


def at_point(model: Model, formula: Expression, point: Sequence[Number]) -> tuple[Model, Expression]:
    """Both with a constant in the place of each parameter."""
    from smc.solving.conditions import replaced

    def value(node: Expression) -> Expression | None:
        return constant(Fraction(point[node.index])) if isinstance(node, Parameter) else None

    return replace(replaced(model, value), parameters=()), replaced(formula, value)


def value_on_every_run(model: Model, path: Expression, most_states: int = MOST_STATES) -> bool | None:
    """Of an `F`, `G` or `U` whose goal is out of reach even in a slice of the model, where clocks allow everything."""
    until = as_simple_until(path)
    if until is None or isinstance(model, PythonModel):
        return None
    start = Moment([each.initial for each in model.automata], [each.initial for each in model.variables], None)
    return until.negated if Foresight(model, [until.right], most_states).look(start, most_states)[0] else None
