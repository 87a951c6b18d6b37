import pytest

from pta.model.expressions import Variable
from pta.model.slicing import idle_variables
from pta.readers import parse_model
from synthesis.tiling.inverse import inverse_method
from tests.readers.samples import one_edge

DECLARATIONS = "i, j : int; x : clock; fn peek() : int begin return j end"


@pytest.mark.parametrize(
    ("edge", "idle"),
    [
        ("when True do { i <- i + 1; j <- i }", {0, 1}),
        ("when i = 0 do { i <- i + 1; j <- i }", {1}),
        ("when j = 0 do { i <- i + 1; j <- i }", set()),
        ("when peek() = 0 do { i <- 1; j <- 1 }", {0}),
        ("when True do { i <- 1; j <- 1; x <- i }", {1}),
        ("when True do { i <- 1; if i = 1 then j <- 1 end }", {1}),
    ],
)
def test_which_variables_are_idle(edge, idle):
    assert idle_variables(parse_model(one_edge(DECLARATIONS, edge))) == idle


def test_what_a_property_observes_is_kept():
    model = parse_model(one_edge(DECLARATIONS, "when True do { i <- i + 1; j <- i }"))
    assert idle_variables(model, [Variable(0, "int")]) == {1}


def test_a_counter_that_nothing_reads_does_not_keep_the_inverse_method_running():
    model = parse_model("""var x : clock; p : parameter; rounds : int;
        automaton A loc l: invariant x <= p when x >= 1 do { x <- 0; rounds <- rounds + 1 } goto l; end
        init := { discrete = loc[A] := l; continuous = x = 0 & p >= 0; }""")
    result = inverse_method(model, {"p": 2})
    assert result.document()["states"] == 1
    assert "rounds" not in result.traces_dot()
