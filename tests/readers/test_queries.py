import pytest

from pta.errors import InputError
from pta.model.evaluation import Environment, compile_expression
from pta.model.expressions import FALSE, TRUE, InLocation, Parameter, constant
from pta.model.properties import Pattern
from pta.readers import parse_model
from pta.readers.imiprop import parse_query
from tests.readers.samples import EVERYTHING

MODEL = parse_model(EVERYTHING)
LAST = InLocation(0, 1)


@pytest.mark.parametrize(
    ("text", "algorithm", "predicates"),
    [
        ("EF(loc[main] = last)", "EF", (LAST,)),
        ("EF main is in last", "EF", (LAST,)),
        ("EF", "EF", (FALSE,)),
        ("AGnot(accepting)", "AGnot", (LAST,)),
        ("AG(loc[w___1] = idle)", "AG", (InLocation(2, 0),)),
        ("Loop", "Cycle", (TRUE,)),
        ("AccCycle", "CycleThrough", (LAST,)),
        ("LoopThrough(accepting, loc[w[0]] = idle,)", "CycleThrough", (LAST, InLocation(1, 0))),
        ("DeadlockFree", "DeadlockFree", ()),
        ("BCcover(p = 0..1 & q = 1)", "BCcover", ()),
    ],
)
def test_algorithms(text, algorithm, predicates):
    query = parse_query(f"(* a comment *) property := #synth {text};", MODEL)
    assert (query.algorithm, query.predicates, query.witness, query.projection) == (algorithm, predicates, False, None)


def test_arguments():
    for text in ("EFpmin(accepting, q)", "EFpmin accepting, q"):
        query = parse_query(f"#witness {text}; projectresult(q)", MODEL)
        assert (query.predicates, query.parameter, query.witness, query.projection) == ((LAST,), "q", True, ("q",))
    query = parse_query("#synth TracePreservation(q = 2 & p = 1)", MODEL)
    assert (query.algorithm, query.point) == ("IM", {"p": 1, "q": 2})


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
    (expression,) = parse_query(f"#synth EF({predicate})", MODEL).predicates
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
    assert parse_query(f"#synth pattern({text})", MODEL).pattern == pattern


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#synth AF(accepting)", "'AF' is not supported"),
        ("#synth EF_[0, 2] accepting", "'EF_' is not supported"),
        ("#synth A (True) U (accepting)", "'A' is not supported"),
        ("#exemplify EF(accepting)", "'#exemplify' is not supported"),
        ("#synth AGnto(accepting)", "did you mean 'AGnot'"),
        ("#synth EF(x > 1)", "cannot depend on a clock"),
        ("#synth EFpmax(accepting, x)", "unknown parameter 'x'"),
        ("#synth pattern(c within 3)", "1:16: unknown action 'c'"),
        ("#synth pattern(a within x)", "no clock"),
        ("EF(accepting)", "#synth"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        parse_query(text, MODEL)
