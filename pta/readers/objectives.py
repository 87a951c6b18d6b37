"""What a box asks to minimise or maximise among its good points."""

from collections.abc import Mapping

from pta.errors import InputError, Place
from pta.model import Model
from pta.model.expressions import Constant, Expression, Operation, Parameter, Value
from pta.model.properties import Objective, Peak, Probability, Reward
from pta.model.valuations import NO_CONSTANTS
from pta.readers.syntaxes import PropertyText, read_each, require_read, standing_alone

_HINT = 'write an expression over the parameters, as in timeout + 2*retry, or a query, as in R{"cost"}=? [ C<=100 ]'


def read_objective(
    line: str, model: Model, place: Place | None = None, constants: Mapping[str, Value] = NO_CONSTANTS
) -> Objective:
    """From its stored text, such as "minimise: timeout + retry". `place` is where the part after the colon starts."""
    key, _, text = (part.strip() for part in line.partition(":"))
    is_query = "[" in text
    # An expression is no property by itself, so it is read as one side of a comparison.
    found = read_each([PropertyText(text if is_query else f"{text} >= 0", place=place)], model, constants)
    require_read(found)
    formula = found[0].formula
    if is_query:
        if not _is_sampled_query(formula) or found[1:]:
            raise InputError(f"only a 'P=?' or an 'R=?' query over runs can follow '{key}:'", place, _HINT)
        text = standing_alone(found[0]).text
    else:
        formula = formula.operands[0] if isinstance(formula, Operation) and formula.operator == ">=" else formula
        leaves = [node for node in formula.walk() if not isinstance(node, Operation | Constant)]
        if formula.type == "bool" or not leaves or not all(isinstance(leaf, Parameter) for leaf in leaves):
            raise InputError(
                f"what follows '{key}:' must be a number that depends on the parameters alone", place, _HINT
            )
    return Objective("minimise" if key.startswith("min") else "maximise", formula, text)


def _is_sampled_query(formula: Expression) -> bool:
    match formula:
        case Probability(threshold=None, optimum=None) | Reward(threshold=None, operator="C" | "I" | "F"):
            return True
    return isinstance(formula, Peak) and formula.threshold is None
