from dataclasses import replace

import pytest

from pta.errors import InputError
from pta.model.evaluation import Environment, compile_expression
from pta.model.expressions import FALSE, TRUE, InLocation, Parameter, constant
from pta.model.operations import operation
from pta.model.properties import Bound, Freedom, Pattern, Quantified, Recurrence, Synthesis, Temporal
from pta.readers import parse_model
from pta.readers.imiprop import parse_query
from tests.readers.samples import EVERYTHING

MODEL = parse_model(EVERYTHING)
LAST = InLocation(0, 1)


def path(quantifier, operator, *operands, bound=None):
    return Quantified(quantifier, Temporal(operator, operands, bound), "stepping")


@pytest.mark.parametrize(
    ("text", "formula"),
    [
        ("EF(loc[main] = last)", path("E", "F", LAST)),
        ("EF main is in last", path("E", "F", LAST)),
        ("EF", path("E", "F", FALSE)),
        ("AGnot(accepting)", path("A", "G", operation("not", [LAST]))),
        ("AG(loc[w___1] = idle)", path("A", "G", InLocation(2, 0))),
        ("AF_[0, infinity) (accepting)", path("A", "F", LAST)),
        ("EG_(p, q] accepting", path("E", "G", LAST, bound=Bound(Parameter(0), Parameter(1), True))),
        ("E True U_[0, q) (accepting)", path("E", "U", TRUE, LAST, bound=Bound(None, Parameter(1), False, True))),
        ("Valid", path("E", "F", TRUE)),
        ("Loop", Recurrence((TRUE,))),
        ("NZCycle", Recurrence((TRUE,), divergent=True)),
        ("AccCycle", Recurrence((LAST,))),
        ("LoopThrough(accepting, loc[w[0]] = idle,)", Recurrence((LAST, InLocation(1, 0)))),
        ("DeadlockFree", Freedom("deadlock")),
        ("BCcover(p = 0..1 & q = 1)", Synthesis("BCcover")),
        ("BCrandom(p = 0..1 & q = 1, 50, step = 1)", Synthesis("BCcover")),
    ],
)
def test_algorithms(text, formula):
    found = parse_query(f"(* a comment *) property := #synth {text};", MODEL)
    assert (found.formula, found.mode, found.projection) == (formula, "synth", None)
    assert parse_query(found.text, MODEL).formula == formula


def test_arguments():
    for text in ("EFpmin(accepting, q)", "EFpmin accepting, q"):
        found = parse_query(f"#witness {text}; projectresult(q)", MODEL)
        assert (found.formula, found.mode, found.projection) == (Synthesis("EFpmin", LAST, "q"), "witness", ("q",))
    assert parse_query("#synth TracePreservation(q = 2 & p = 1)", MODEL).formula == Synthesis("IM", point=(1, 2))
    assert parse_query("#synth PRP(cells[0] > total(1), q = 2 & p = 1)", MODEL).formula.point == (1, 2)


@pytest.mark.parametrize(
    ("predicate", "truth"),
    [
        ("total(1) = 7 and not ready", True),
        ("forall k in [0, N - 1]: cells[k] > 3", False),
        ("exists k in [0, N - 1]: cells[k] > 3 & cells[i] = 4", True),
        ("i in [2 .. 3] or main is not in first", False),
        ("loc[main] <> first => False", True),
    ],
)
def test_predicates(predicate, truth):
    (expression,) = parse_query(f"#synth EF({predicate})", MODEL).formula.path.operands
    assert compile_expression(expression)(Environment([0, 0, 0], [1, 0, False, 3, 4])) is truth


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("if b then (* first *) a\nhas happened before", Pattern("happened_before", ("b", "a"))),
        ("a within 3", Pattern("within", ("a",), duration=constant(3))),
        (
            "everytime a then eventually b within q once before next",
            Pattern("eventually", ("a", "b"), "once", Parameter(1)),
        ),
        ("always sequence (a, b,)", Pattern("sequence", ("a", "b"), "every")),
    ],
)
def test_patterns(text, pattern):
    assert parse_query(f"#synth pattern({text})", MODEL).formula == replace(pattern, runs="stepping")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#synth Win(accepting)", "games"),
        ("#synth EF_[0, x] accepting", "no clock"),
        ("#synth PRP(accepting)", "takes a predicate, a comma"),
        ("#synth AGnto(accepting)", "did you mean 'AGnot'"),
        ("#synth CycleThrough(x > 1)", "cannot depend on a clock"),
        ("#synth EFpmax(accepting, x)", "unknown parameter 'x'"),
        ("#synth pattern(c within 3)", "1:16: unknown action 'c'"),
        ("#synth pattern(a within x)", "no clock"),
        ("EF(accepting)", "#synth"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        parse_query(text, MODEL)
