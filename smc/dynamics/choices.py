"""Random choices among weighted options, such as the branches of an edge."""

import functools
import itertools
from collections.abc import Sequence

from pta.model import SUM_TOLERANCE, Edge
from pta.model.expressions import Constant
from pta.native.expressions import Compiler, as_double
from pta.native.random import Stream
from pta.native.terms import FORM, INT, Term

_BELOW_ONE = 1 - 2.0**-52


def total(terms: Sequence[Term]) -> Term:
    """The sum, as a tree, which the processor adds in parallel."""
    middle = len(terms) // 2
    return total(terms[:middle]) + total(terms[middle:]) if middle else terms[0]


def position(running_totals: Sequence[Term], uniform: Term) -> Term:
    """An index, drawn in proportion to the weights with these running totals. One of weight zero is never drawn."""
    last = running_totals[-1].get()
    target = (uniform * _BELOW_ONE * last).to(last.kind)
    target = last.code.drawn(target) if target.kind == FORM else target
    return total([last.code.term(0), *((bound <= target).to(INT) for bound in running_totals[:-1])])


def weights(compiler: Compiler, edge: Edge, are_rates: bool, enabled: Term | None = None) -> list[Term]:
    """The weights of an edge's branches, checked where the edge is `enabled`."""
    code, terms = compiler.code, [compiler.real(branch.weight) for branch in edge.branches]

    def require(condition: Term, message: str, value: Term) -> None:
        code.fail_if(~condition if enabled is None else enabled & ~condition, message, edge.place, value)

    for branch, term in zip(edge.branches, terms, strict=True):
        low, high = compiler.ranges(branch.weight)
        if low < 0 or high > 1e100:
            message = f"a {'rate' if are_rates else 'probability'} must be finite and not negative, and is {{value}}"
            require((term >= 0) & (term < 1e300), message, term)
    constants = _constant_weights(edge)
    if not are_rates and (constants is None or abs(sum(constants) - 1) > SUM_TOLERANCE):
        whole = functools.reduce(Term.__add__, terms)
        tolerance = code.term(SUM_TOLERANCE)
        if whole.kind == FORM:  # as in p/(p+q) + q/(p+q), where what is not linear cancels, though no form shows that
            whole, tolerance = code.on_forms("linear", whole), code.on_forms("nonlinearity", whole) * 2.0 + tolerance
        is_one = (whole - 1 <= tolerance) & (whole - 1 >= -tolerance)
        require(is_one, "the probabilities sum to {value}, not to 1", whole)
    return terms


def branch(compiler: Compiler, edge: Edge, stream: Stream, are_rates: bool) -> Term:
    """Draw the index of a branch."""
    if are_rates:  # checked when the edge was found enabled
        terms = [compiler.real(branch.weight) for branch in edge.branches] if len(edge.branches) > 1 else []
    else:
        terms = weights(compiler, edge, are_rates)
    if len(edge.branches) == 1:
        return compiler.code.term(0)
    if len(set(_constant_weights(edge) or ())) == 1:
        return stream.below(len(terms))
    return position(list(itertools.accumulate(terms)), stream.uniform())


def _constant_weights(edge: Edge) -> list[float] | None:
    values = [as_double(each.weight.value, edge.place) for each in edge.branches if isinstance(each.weight, Constant)]
    return values if len(values) == len(edge.branches) else None
