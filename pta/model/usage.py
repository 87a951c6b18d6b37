"""What a model's text makes use of."""

from collections.abc import Iterable, Iterator
from itertools import chain

from pta.linear import Piece
from pta.model import Location, Model
from pta.model.clock_usage import conditions_of, updates_of, varying_rates
from pta.model.evaluation import Environment, compile_condition, expressions_read, nodes_read, unit_forms
from pta.model.expressions import Clock, Compound, Expression, Parameter, Variable


def _read_in(location: Location) -> Iterator[Expression]:
    yield from conditions_of(location)
    yield from varying_rates(location)
    yield from expressions_read(updates_of(location))
    yield from (branch.weight for edge in location.edges for branch in edge.branches)
    yield from filter(None, (location.delay, location.exit_rate))


def mentioned(model: Model) -> set[Expression]:
    """The variables, clocks and parameters that the automata, the labels or the rewards read."""
    expressions = [each for automaton in model.automata for place in automaton.locations for each in _read_in(place)]
    expressions += model.labels.values()
    expressions += (part for rewards in model.rewards for item in rewards.items for part in (item.guard, item.value))
    return {
        node
        for node in nodes_read(expressions)
        if isinstance(node, Clock | Parameter) or (isinstance(node, Variable) and not node.local)
    }


def holds_containers(model: Model, also: Iterable[Expression] = ()) -> bool:
    """Whether the model, or some other expression, has a list, a stack, a queue or a binary word."""
    read = (each for automaton in model.automata for place in automaton.locations for each in _read_in(place))
    kinds = chain((variable.type for variable in model.variables), (node.type for node in nodes_read([*read, *also])))
    return any(isinstance(kind, Compound) for kind in kinds)


def initial_piece(model: Model, condition: Expression | None = None) -> Piece | None:
    """The initial constraint, or another condition on the first state, over parameters then clocks. None is false."""
    count = len(model.parameters)
    forms = unit_forms(count + len(model.clocks))
    locations, values = [each.initial for each in model.automata], [each.initial for each in model.variables]
    start = Environment(locations, values, forms[count:], forms[:count])
    return compile_condition(condition or model.initial_constraint)(start)
