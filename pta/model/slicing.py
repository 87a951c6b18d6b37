"""Dropping the variables that nothing depends on.

A counter that is only ever incremented makes a finite model infinite, and changes none of its traces.
"""

from collections.abc import Iterable
from dataclasses import replace

from pta.model import ONE, Location, Model
from pta.model.clock_usage import distinct_conditions, distinct_updates, varying_rates
from pta.model.evaluation import assignments, expressions_read, nodes_read
from pta.model.expressions import Assign, Call, Expression, If, Statement, Variable, While
from pta.model.steps import step_table


def _variables(expressions: Iterable[Expression]) -> set[int]:
    return {node.index for node in nodes_read(expressions) if isinstance(node, Variable) and not node.local}


def _plain_target(statement: Statement) -> int | None:
    """The global variable that a statement sets, if it does nothing else."""
    if not isinstance(statement, Assign) or len(statement.targets) != 1:
        return None
    (target,) = statement.targets
    if not isinstance(target, Variable) or target.local:
        return None
    return None if any(isinstance(node, Call) for node in statement.values[0].walk()) else target.index


def idle_variables(model: Model, observed: Iterable[Expression] = ()) -> set[int]:
    """The unbounded variables that are updated, but bear neither on the runs nor on the `observed` expressions."""
    if all(variable.range for variable in model.variables):
        return set()
    locations = [location for automaton in model.automata for location in automaton.locations]
    roots = [*observed, *distinct_conditions(model)]
    roots += (each.weight for at in locations for edge in at.edges for each in edge.branches if each.weight is not ONE)
    roots += (wait for location in locations for wait in (location.delay, location.exit_rate) if wait)
    roots += (rate for location in locations for rate in varying_rates(location))
    if model.simultaneous_updates:  # two writes of different values are an error, even if nothing reads them
        roots += (written for way in step_table(model).synchronisations for written in way.contested)
    sources: dict[int, set[int]] = {}
    pending = distinct_updates(model)
    while pending:
        statement = pending.pop()
        if isinstance(statement, If):
            roots.append(statement.condition)
            pending += statement.then + statement.otherwise
        elif isinstance(statement, While):
            roots.append(statement.condition)
            pending += statement.body
        elif (target := _plain_target(statement)) is not None:
            sources.setdefault(target, set()).update(_variables(expressions_read([statement])))
        else:
            roots += expressions_read([statement])
            roots += (target for assignment in assignments([statement]) for target in assignment.targets)
    needed = _variables(roots) | {index for index, variable in enumerate(model.variables) if variable.range}
    frontier = list(needed)
    while frontier:
        new = sources.pop(frontier.pop(), set()) - needed
        needed |= new
        frontier += new
    return set(sources)


def without_idle_variables(model: Model, observed: Iterable[Expression] = ()) -> Model:
    """A model with the same edges and traces, in which idle variables are not tracked."""
    idle = idle_variables(model, observed)
    if not idle:
        return model

    def kept(statements: tuple[Statement, ...]) -> tuple[Statement, ...]:
        return tuple(pruned(statement) for statement in statements if _plain_target(statement) not in idle)

    def pruned(statement: Statement) -> Statement:
        if isinstance(statement, If):
            return If(statement.condition, kept(statement.then), kept(statement.otherwise))
        return replace(statement, body=kept(statement.body)) if isinstance(statement, While) else statement

    def sliced(location: Location) -> Location:
        edges = (
            replace(edge, branches=tuple(replace(branch, updates=kept(branch.updates)) for branch in edge.branches))
            for edge in location.edges
        )
        return replace(location, edges=tuple(edges))

    automata = (replace(each, locations=tuple(map(sliced, each.locations))) for each in model.automata)
    variables = (replace(each, tracked=False) if index in idle else each for index, each in enumerate(model.variables))
    return replace(model, automata=tuple(automata), variables=tuple(variables))
