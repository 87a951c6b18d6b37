"""From properties to claims: what each asks, and which method can decide it. The rest is refused here."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import IntEnum
from typing import Literal, NamedTuple

from pta.errors import InputError, Place
from pta.model import Model
from pta.model.expressions import Expression, Operation
from pta.model.operations import operation
from pta.model.properties import Freedom, Pattern, Probability, Property, Quantified, Reward, Steady, Threshold
from synthesis.properties.monitors import is_state_formula, shown_by_a_trace

_OPPOSITES: dict[str, Literal["<", "<=", ">=", ">"]] = {"<": ">=", "<=": ">", ">=": "<", ">": "<="}
_QUANTIFIED = (
    "A and E take one F, G, U, W or R over locations, variables and actions, with or without a deadline. Operators"
    " may nest if there is no time bound, and a finite trace can refute the A or show the E"
)


class Method(IntEnum):
    """In the order in which they are tried: what a cheap one refutes needs no other."""

    TRACES = 0
    ZONES = 1
    SCHEDULERS = 2
    SIMULATION = 3


class Claim(NamedTuple):
    method: Method
    formula: Expression
    property: Property

    def is_query(self) -> bool:
        return isinstance(self.formula, Probability) and self.formula.threshold is None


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
    """With every negation moved into a claim."""

    def planned(node: Expression, wanted: bool) -> Claim | Junction:
        if is_state_formula(node):
            raise InputError(
                "a condition on one state cannot colour a tile",
                found.place,
                "write A [ G condition ] if it must always hold, or E [ F condition ] if it must be reachable",
            )
        if isinstance(node, Operation):
            if node.operator == "not":
                return planned(node.operands[0], not wanted)
            operator: Literal["and", "or"] = "and" if (node.operator == "and") == wanted else "or"
            return Junction(operator, tuple(planned(operand, wanted) for operand in node.operands))
        formula = node if wanted else _negation(node)
        return Claim(_method(formula, found), formula, found)

    return planned(found.formula, True)


def _negation(node: Expression) -> Expression:
    if isinstance(node, Quantified):
        return Quantified("E" if node.quantifier == "A" else "A", operation("not", [node.path]))
    if isinstance(node, Probability) and node.threshold:
        return replace(node, threshold=Threshold(_OPPOSITES[node.threshold.relation], node.threshold.value))
    return node  # it is refused anyway: patterns and queries are whole properties


def _method(formula: Expression, found: Property) -> Method:
    if isinstance(formula, Steady | Reward):
        name = "a steady-state query 'S'" if isinstance(formula, Steady) else "a reward query 'R'"
        raise InputError(f"{name} cannot colour a tile", found.place, "ask it at one point, with smc")
    if isinstance(formula, Pattern):
        return Method.TRACES if formula.duration is None else Method.ZONES
    if isinstance(formula, Freedom):
        return Method.ZONES
    assert isinstance(formula, Probability | Quantified)
    if any(isinstance(part, Probability | Quantified | Steady | Reward) for part in formula.path.walk()):
        raise InputError("a query inside another cannot colour a tile", found.place)
    if isinstance(formula, Probability):
        return Method.SCHEDULERS if formula.optimum else Method.SIMULATION
    if shown_by_a_trace(formula.path, formula.quantifier == "E"):
        return Method.TRACES
    return Method.SCHEDULERS


def as_probability(formula: Probability | Quantified) -> Probability:
    """For a single temporal operator, `A` says what `Pmin>=1` does, and `E` what `Pmax>0` does.

    That fails only where an endless run of probability 0 decides, which `check_properties` refuses.
    """
    if isinstance(formula, Probability):
        return formula
    if formula.quantifier == "A":
        return Probability(formula.path, Threshold(">=", 1), "min")
    return Probability(formula.path, Threshold(">", 0), "max")


def _check_path(model: Model, formula: Probability | Quantified, place: Place | None) -> None:
    from synthesis.probability import as_until

    if isinstance(formula, Probability):
        as_until(formula.path, place)
        return
    try:
        _, _, bound, negated = as_until(formula.path, place)
    except InputError as error:
        raise InputError(f"in '{formula.quantifier} [ ... ]', {error.message}", place, _QUANTIFIED) from None
    edges = (edge for automaton in model.automata for location in automaton.locations for edge in location.edges)
    if bound.high is None and negated == (formula.quantifier == "E") and any(edge.branches[1:] for edge in edges):
        raise InputError(
            f"this '{formula.quantifier}' property depends on endless runs, which in a model with probabilistic "
            "branches may have probability 0",
            place,
            f"write {'Pmin>=1' if formula.quantifier == 'A' else 'Pmax>0'} to leave those out, or give a time bound",
        )


def planned_claims(properties: Sequence[Property]) -> list[Claim]:
    return [claim for found in properties for claim in claims_in(plan(found))]


def check_properties(model: Model, properties: Sequence[Property]) -> None:
    """Refuse, before any tile is computed, what cannot colour a map."""
    for claim in planned_claims(properties):
        if claim.method is Method.SCHEDULERS:
            assert isinstance(claim.formula, Probability | Quantified)
            _check_path(model, claim.formula, claim.property.place)
