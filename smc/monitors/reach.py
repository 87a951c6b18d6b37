"""What no monitor can answer, however many runs it sees."""

from pta.errors import InputError
from pta.model.expressions import ActionTaken, Constant, Expression, Operation
from pta.model.properties import Filter, Formula, Measure, Probability, Quantified, Reward, Steady


def beyond_runs(formula: Expression, has_choices: bool) -> str | None:
    """The name of a part of the formula that no runs can answer, if it has one."""
    inner = [part for child in formula.children for part in child.walk()]
    match formula:
        case Filter():
            return "a filter"
        case Quantified(quantifier):
            return f"'{quantifier}'"
        case Reward(optimum=optimum) if optimum or has_choices:
            return "a reward under all schedulers"
        case Reward(operator="C", argument=None):
            return "the total reward 'C'"
        case Steady() if any(isinstance(part, Formula | ActionTaken) for part in inner):
            return "a formula or an action inside 'S'"
        case Measure():
            nested = (part for part in inner if isinstance(part, Measure | Filter | Quantified))
            is_beyond = any(has_choices or not (isinstance(each, Probability) and each.threshold) for each in nested)
            return "this query inside another" if is_beyond else None
        case Operation(operands=operands) if any(isinstance(part, Formula) for part in inner):
            return next(filter(None, (beyond_runs(each, has_choices) for each in operands)), None)
    is_number = formula.type != "bool" and not isinstance(formula, Constant | Formula)
    return "a number that depends on the state" if is_number else None


def require_monitor(query: Expression) -> None:
    if part := beyond_runs(query, has_choices=False):
        raise InputError(f"{part} cannot be simulated", hint="smc solves it on a chain, at one point")
