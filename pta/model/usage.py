"""What a model's text makes use of."""

from collections.abc import Iterable, Iterator
from itertools import chain

from pta.linear import Piece
from pta.model import ONE, Model
from pta.model.clock_usage import distinct_conditions, distinct_updates, varying_rates
from pta.model.evaluation import Environment, compile_condition, expressions_read, nodes_read, unit_forms
from pta.model.expressions import Clock, Compound, Expression, Parameter, Variable


def _read_by_automata(model: Model) -> Iterator[Expression]:
    yield from distinct_conditions(model)
    yield from expressions_read(distinct_updates(model))
    for location in (location for automaton in model.automata for location in automaton.locations):
        yield from varying_rates(location)
        yield from (branch.weight for edge in location.edges for branch in edge.branches if branch.weight is not ONE)
        yield from filter(None, (location.delay, location.exit_rate))


def mentioned(model: Model) -> set[Expression]:
    """The variables, clocks and parameters that the automata, the labels or the rewards read."""
    expressions = [*_read_by_automata(model), *model.labels.values()]
    expressions += (part for rewards in model.rewards for item in rewards.items for part in (item.guard, item.value))
    return {
        node
        for node in nodes_read(expressions)
        if isinstance(node, Clock | Parameter) or (isinstance(node, Variable) and not node.local)
    }


def holds_containers(model: Model, also: Iterable[Expression] = ()) -> bool:
    """Whether the model, or some other expression, has a list, a stack, a queue or a binary word."""
    read = _read_by_automata(model)
    kinds = chain((variable.type for variable in model.variables), (node.type for node in nodes_read([*read, *also])))
    return any(isinstance(kind, Compound) for kind in kinds)


def initial_piece(model: Model, condition: Expression | None = None) -> Piece | None:
    """The initial constraint, or another condition on the first state, over parameters then clocks. None is false."""
    count = len(model.parameters)
    forms = unit_forms(count + len(model.clocks))
    locations, values = [each.initial for each in model.automata], [each.initial for each in model.variables]
    start = Environment(locations, values, forms[count:], forms[:count])
    return compile_condition(condition or model.initial_constraint)(start)
