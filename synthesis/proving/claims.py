"""From properties to claims: what each asks, and which method decides it. The rest is refused here."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import IntEnum
from typing import Literal, NamedTuple

from pta.errors import InputError, Place
from pta.model import Model
from pta.model.expressions import Expression, Operation
from pta.model.operations import operation
from pta.model.properties import (
    Deadlocked,
    Extremum,
    Freedom,
    Pattern,
    Peak,
    Probability,
    Property,
    Quantified,
    Recurrence,
    Refused,
    Reward,
    Steady,
    Synthesis,
    Temporal,
    Threshold,
)
from synthesis.properties.monitors import shown_by_a_trace
from synthesis.properties.products.courses import course_of, is_condition

_OPPOSITES: dict[str, Literal["<", "<=", ">=", ">"]] = {"<": ">=", "<=": ">", ">=": "<", ">": "<="}
_QUANTIFIED = (
    "A and E take one F, G, U, W or R over conditions, with or without a time bound. One of those may stand inside"
    " another as in A [ G (a => F<=5 b) ]. Any operators may nest if there is no time bound and no clock, and a finite"
    " trace can refute the A or show the E"
)


class Method(IntEnum):
    """How a claim is decided. Methods are tried in this order, since what a cheap one refutes needs no other."""

    TRACES = 0
    ZONES = 1
    SCHEDULERS = 2
    SIMULATION = 3


class Claim(NamedTuple):
    method: Method
    formula: Expression
    property: Property

    def is_query(self) -> bool:
        return isinstance(self.formula, Probability | Reward | Peak) and self.formula.threshold is None


class Junction(NamedTuple):
    operator: Literal["and", "or"]
    operands: tuple["Claim | Junction", ...]


def claims_in(tree: Claim | Junction) -> Iterator[Claim]:
    if isinstance(tree, Claim):
        yield tree
    else:
        for operand in tree.operands:
            yield from claims_in(operand)


def plan(found: Property) -> Claim | Junction:
    """A property as a tree of "and" and "or" over claims. Every negation is moved into a claim."""

    def planned(node: Expression, wanted: bool) -> Claim | Junction:
        if is_condition(node):
            raise InputError(
                "a condition on one state says nothing about runs",
                found.place,
                "write A [ G condition ] if it must always hold, or E [ F condition ] if it must be reachable",
            )
        if isinstance(node, Operation) and node.operator == "not":
            return planned(node.operands[0], not wanted)
        if isinstance(node, Operation) and node.operator in ("and", "or"):
            operator: Literal["and", "or"] = "and" if (node.operator == "and") == wanted else "or"
            return Junction(operator, tuple(planned(operand, wanted) for operand in node.operands))
        formula = _simplified(node if wanted else _negation(node, found))
        return Claim(_method(formula, found), formula, found)

    return planned(found.formula, True)


def _negation(node: Expression, found: Property) -> Expression:
    if isinstance(node, Quantified):
        return Quantified("E" if node.quantifier == "A" else "A", operation("not", [node.path]), node.runs)
    if isinstance(node, Probability | Reward | Peak) and node.threshold:
        return replace(node, threshold=Threshold(_OPPOSITES[node.threshold.relation], node.threshold.value))
    _method(node, found)
    raise InputError("this can only be a whole property, and cannot be negated", found.place)


def _simplified(formula: Expression) -> Expression:
    match formula:
        case Quantified("A", Temporal("G", (Operation("not", (Deadlocked(),)),), None)):
            return Freedom("deadlock")
    return formula


def _method(formula: Expression, found: Property) -> Method:
    match formula:
        case Refused(error):
            raise error
        case Steady() | Reward(operator="S"):
            raise InputError(
                "a steady-state query cannot be proved, and cannot colour a map", found.place, _hint("smc")
            )
        case Reward() | Peak():
            return Method.SIMULATION
        case Extremum(kind):
            message = f"'{kind}' gives a number, which is neither true nor false"
            raise InputError(message, found.place, "ask it alone: at one point with check, or with synthesize")
        case Synthesis(algorithm):
            message = f"{algorithm} gives a region, and is neither true nor false of one valuation"
            raise InputError(message, found.place, "give it to synthesize")
        case Pattern(duration=duration):
            return Method.TRACES if duration is None else Method.ZONES
        case Freedom() | Recurrence():
            return Method.ZONES
        case Quantified(quantifier, path) if shown_by_a_trace(path, quantifier == "E"):
            return Method.TRACES
        case Quantified(runs=runs, path=path):
            return Method.SCHEDULERS if runs == "divergent" and _is_plain_until(path) else Method.ZONES
        case Probability(path, _, optimum):
            inner = [part for part in path.walk() if isinstance(part, Probability | Quantified | Steady | Reward)]
            if any(optimum or not isinstance(part, Probability) or part.optimum for part in inner):
                raise InputError("only a 'P' inside another 'P' can colour a map", found.place, _hint("smc"))
            return Method.SCHEDULERS if optimum else Method.SIMULATION
    raise InputError("a filter, or arithmetic on queries, cannot be proved on a timed model", found.place, _hint("smc"))


def _hint(command: str) -> str:
    return f"ask it at one point, with {command}"


def _is_plain_until(path: Expression) -> bool:
    from synthesis.probability import as_until

    try:
        as_until(path)
    except InputError:
        return False
    return True


def as_probability(formula: Probability | Quantified) -> Probability:
    """For a single temporal operator, `A` says what `Pmin>=1` does, and `E` what `Pmax>0` does.

    That fails only where an endless run of probability 0 decides, which `check_properties` refuses.
    """
    if isinstance(formula, Probability):
        return formula
    if formula.quantifier == "A":
        return Probability(formula.path, Threshold(">=", 1), "min")
    return Probability(formula.path, Threshold(">", 0), "max")


def _check_course(model: Model, formula: Quantified, place: Place | None) -> None:
    course = course_of(formula, model)
    if course is None:
        operators = [node for node in formula.path.walk() if isinstance(node, Temporal)]
        what = "this nesting of operators" if operators else "a path with no temporal operator"
        if any(node.operator == "X" for node in operators):
            what = "the operator 'X'"
        elif any(node.bound and node.bound.steps for node in operators):
            what = "a bound on the number of steps"
        elif any(isinstance(node, Probability | Steady | Reward) for node in formula.path.walk()):
            what = "a query inside a path"
        raise InputError(f"in '{formula.quantifier} [ ... ]', {what} cannot be analysed exactly", place, _QUANTIFIED)
    bounded = any(isinstance(node, Temporal) and node.bound and node.bound.high for node in formula.walk())
    edges = (edge for automaton in model.automata for location in automaton.locations for edge in location.edges)
    if course.endless == "divergent" and not bounded and any(edge.branches[1:] for edge in edges):
        raise InputError(
            f"this '{formula.quantifier}' property depends on endless runs, which in a model with probabilistic "
            "branches may have probability 0",
            place,
            f"write {'Pmin>=1' if formula.quantifier == 'A' else 'Pmax>0'} to leave those out, or give a time bound",
        )


def planned_claims(properties: Sequence[Property]) -> list[Claim]:
    return [claim for found in properties for claim in claims_in(plan(found))]


def check_properties(model: Model, properties: Sequence[Property]) -> None:
    """Refuse, before any work is done, what no method decides."""
    for method, formula, found in planned_claims(properties):
        if isinstance(formula, Quantified) and method is not Method.TRACES:
            _check_course(model, formula, found.place)
        elif isinstance(formula, Probability) and method is Method.SCHEDULERS:
            from synthesis.probability import as_until

            as_until(formula.path, found.place)


def is_proved(found: Property) -> bool:
    """Whether it is true or false of each valuation, and needs no simulation."""
    return not any(claim.method is Method.SIMULATION or claim.is_query() for claim in claims_in(plan(found)))


def require_timed(model: Model) -> None:
    if model.kind != "timed":
        hint = "this command is for timed models. Ask the same of smc, which solves what runs cannot answer"
        raise InputError(f"{model.source} is {model.kind_words}, and has no clocks", hint=hint)


def require_proved(model: Model, properties: Sequence[Property]) -> None:
    """Refuse what needs another command, and name that command."""
    require_timed(model)
    check_properties(model, properties)
    for claim in planned_claims(properties):
        if claim.method is Method.SIMULATION:
            hint = "ask it at one point with smc, or over a box with cartography. Pmin and Pmax can be proved"
            name = "'P'" if isinstance(claim.formula, Probability) else "a mean over runs"
            raise InputError(f"{name} is estimated by simulation, and cannot be proved", claim.property.place, hint)
        if claim.is_query():
            hint = "give a threshold, as in Pmin>=0.9, or ask for the value with check, imitate or cartography"
            raise InputError("'=?' asks for a number, which is neither true nor false", claim.property.place, hint)
