"""A goal that reads clocks, as the guard of an observer's edge. It is then a location like any other."""

from collections.abc import Iterator
from dataclasses import replace

from pta.model import Automaton, Branch, Channel, Declaration, Edge, Location, Model
from pta.model.clock_usage import updates_of
from pta.model.evaluation import is_timed
from pta.model.expressions import (
    TRUE,
    Assign,
    Call,
    Clock,
    Expression,
    InLocation,
    Operation,
    Select,
    Variable,
    constant,
)
from pta.model.operations import operation
from pta.model.steps import step_table, write_set
from synthesis.properties.goals import with_branches
from synthesis.properties.observers import OBSERVER, with_edge

_MAY_FAIL = {Select, Call, "/", "quotient", "remainder", "mod", "first", "rest", "item"}


def _with_variables(node: Expression, flags: dict[InLocation, Variable], first: int) -> Expression:
    """A guard cannot read a location, so each one that the goal mentions gets a variable."""
    if isinstance(node, InLocation):
        return flags.setdefault(node, Variable(first + len(flags), "bool"))
    parts = tuple(_with_variables(child, flags, first) for child in node.children)
    if isinstance(node, Operation):
        return replace(node, operands=parts)
    if isinstance(node, Select):
        return replace(node, options=parts[:-1], index=parts[-1])
    return replace(node, arguments=parts) if isinstance(node, Call) else node


def _flagging(automaton: Automaton, flags: dict[int, Variable]) -> Automaton:
    def branch(source: int, old: Branch) -> Branch:
        changed = [at for at in (source, old.target) if at in flags and source != old.target]
        writes = (Assign((flags[at],), (constant(at == old.target),)) for at in changed)
        return replace(old, updates=(*old.updates, *writes))

    return with_branches(automaton, branch)


def _operands(node: Expression, operator: str, wanted: bool = True) -> Iterator[Expression]:
    """Of a condition that is read as one long `and`, or one long `or`."""
    if isinstance(node, Operation) and node.operator == "not":
        yield from _operands(node.operands[0], operator, not wanted)
    elif isinstance(node, Operation) and node.operator in ("and", "or") and (node.operator == operator) == wanted:
        for operand in node.operands:
            yield from _operands(operand, operator, wanted)
    else:
        yield node if wanted else operation("not", [node])


def _cases(goal: Expression) -> Iterator[Expression]:
    """Of a disjunction. One that may fail to evaluate is looked at only where the discrete ones before it are false."""
    earlier: list[Expression] = []
    for case in _operands(goal, "or"):
        kinds = {getattr(node, "operator", type(node)) for node in case.walk()}
        yield operation("and", [*earlier, case]) if kinds & _MAY_FAIL else case
        earlier += [] if is_timed(case) else [operation("not", [case])]


def _home(model: Model, case: Expression) -> InLocation | None:
    """A location that a case of the goal needs, in an automaton that resets its clocks if there is one."""
    clocks = {node for node in case.walk() if isinstance(node, Clock)}
    if not clocks or step_table(model).has_priorities:
        return None

    def resets(place: InLocation) -> int:
        locations = model.automata[place.automaton].locations
        return len(clocks & write_set(update for here in locations for update in updates_of(here)))

    return max((part for part in _operands(case, "and") if isinstance(part, InLocation)), key=resets, default=None)


def with_goal_edge(model: Model, goal: Expression, in_time: Expression) -> tuple[Model, Expression]:
    """The model with the observer, and where that is once the goal has held.

    The clock after the model's last shows the time since the start. Time stops where `in_time` would fail.
    """
    flags: dict[InLocation, Variable] = {}
    automata, own = list(model.automata), [Edge(TRUE, OBSERVER, (Branch(1),), role="send")]
    for case in _cases(goal):
        home = _home(model, case)
        rest = operation("and", [part for part in _operands(case, "and") if part != home])
        guard = _with_variables(rest, flags, len(model.variables))
        if home is None:
            own.append(Edge(guard, None, (Branch(1),)))
        else:  # the guard stands in that location, so that its clocks are dead wherever a reset comes first
            answer = Edge(guard, OBSERVER, (Branch(home.location),), role="receive")
            automata[home.automaton] = with_edge(automata[home.automaton], home.location, answer)
    for number in {at.automaton for at in flags}:
        automata[number] = _flagging(
            automata[number], {at.location: flags[at] for at in flags if at.automaton == number}
        )
    added = (Declaration(OBSERVER, "bool", model.automata[at.automaton].initial == at.location) for at in flags)
    observer = Automaton(OBSERVER, (Location("waiting", tuple(own), in_time), Location("found")), observer=True)
    start = operation("=", [Clock(len(model.clocks)), constant(0)])
    observed = replace(
        model,
        automata=(*automata, observer),
        variables=(*model.variables, *added),
        clocks=(*model.clocks, OBSERVER),
        channels=(*model.channels, Channel(OBSERVER)),
        initial_constraint=operation("and", [model.initial_constraint, start]),
    )
    return observed, InLocation(len(model.automata), 1)
