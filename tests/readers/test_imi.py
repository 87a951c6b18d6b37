import re
from contextlib import nullcontext
from fractions import Fraction

import pytest

from pta.errors import InputError, InputWarning
from pta.model.expressions import Draw
from pta.model.printing import expression_text
from pta.model.semantics import Network
from pta.readers import parse_model, read_model
from tests.readers.samples import EVERYTHING, VERSION_2, VERSION_3, after_step, content, one_edge

pytestmark = pytest.mark.filterwarnings("error")


def guard(declarations, condition):
    model = parse_model(one_edge(declarations, f"when {condition}"))
    return expression_text(model.automata[0].locations[0].edges[0].guard, model)


def test_both_spellings_give_one_model():
    assert content(parse_model(VERSION_2)) == content(parse_model(VERSION_3))


def test_the_whole_language():
    model = parse_model(EVERYTHING)
    assert [automaton.name for automaton in model.automata] == ["main", "w[0]", "w[1]"]
    assert model.clocks == ("x", "y", "z[0]", "z[1]")
    starts = {variable.name: variable.initial for variable in model.variables}
    assert starts == {"i": 0, "r": Fraction(1, 3), "ready": False, "cells[0]": 0, "cells[1]": 0}
    first, last = model.automata[0].locations
    assert (first.flows, first.delay.distribution, last.urgent, last.accepting) == (
        ((0, 2),),
        "exponential",
        True,
        True,
    )
    assert [(b.target, b.weight.value, len(b.updates)) for b in first.edges[1].branches] == [(0, 0.5, 1), (1, 0.5, 2)]
    worker = model.automata[2]
    assert (worker.alphabet, worker.locations[0].flows) == (("a",), ((1, 0),))
    assert expression_text(worker.locations[0].invariant, model) == "z[1] <= q"
    assert model.priorities == (("a", "b"),)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("x <= 2 p + 0.5p", "x <= 2*p + 1/2*p"),
        ("x <= 1/2 p", "x <= 1/2*p"),
        ("x <= 5e-1", "x <= 1/2"),
        ("x<-1", "x < -1"),
        ("x <= p--1", "x <= p - -1"),
        ("x <= p - 1 - i", "x <= p - 1 - i"),
        ("x <= i/2", "x <= i/2"),
        ("i/2 = 1", "quotient(i, 2) = 1"),
        ("r/2 = 1", "r/2 = 1"),
        ("7/2 = 3", "false"),
        ("rational_of_int(i)/2 = 1", "1*i/2 = 1"),
        ("& i = 0 & & x > 1", "i = 0 & x > 1"),
        ("(i = 0 => i = 1 | i = 2 & r = 0)", "!(i = 0) | i = 1 | i = 2 & r = 0"),
        ("0 inside [i, 3]", "0 >= i"),
    ],
)
def test_expressions(written, meant):
    assert guard("x : clock; p : parameter; i : int; r : rational;", written) == meant


WORDS = """delay rate priority uniform normal choose empirical done to from flow int list queue action bad next region
property initially function return seq EF pattern template forall minimize"""


@pytest.mark.parametrize("word", WORDS.split())
def test_words_stay_usable_as_names(word):
    text = (
        f"var x : clock; {word} : parameter; automaton {word} actions: {word};"
        f"loc {word}: invariant x <= 2 {word} when x >= {word} sync {word} goto {word}; end "
        f"init := {{ discrete = loc[{word}] := {word}; continuous = {word} >= 0; }}"
    )
    model = parse_model(text)
    assert expression_text(model.automata[0].locations[0].invariant, model) == f"x <= 2*{word}"
    assert after_step(one_edge(f"i, {word} : int;", f"when True do {{ i := 1, {word} := 2 }}"))[word] == 2


@pytest.mark.parametrize(
    ("updates", "expected"),
    [
        ("i <- j; j <- i", (2, 2)),
        ("i := j, j := i", (2, 2)),
        ("i' = j, j' = i", (2, 1)),
        ("i = j, j = i", (2, 1)),
        ("i' = 5, if i = 1 then j' = i else j' = 9 end", (5, 1)),
        ("i <- 5; if i = 1 then j <- i else j <- 9 end", (5, 9)),
        ("seq i := 5; i := i + 1; then j := i, i := j", (2, 6)),
        ("i <- -7 / j; j <- mod(-7, j)", (-3, -1)),
        ("i <- pow(j, 40) * pow(j, 40)", (2**80, 2)),
        ("for k from j downto 0 do i <- 10 * i + k; j <- 7; done", (1210, 7)),
        ("while i < 100 do i <- i * j done", (128, 2)),
        ("var i : int = i + 5; j <- i", (1, 6)),
    ],
)
def test_updates(updates, expected):
    values = after_step(one_edge("i, j : int;", f"when True do {{ {updates} }}", "i := 1, j := 2"))
    assert (values["i"], values["j"]) == expected


def two_automata(first, second, alphabet="actions", prefix=""):
    return prefix + "".join(
        [
            "var i, j : int; x : clock;",
            *(
                f"automaton {name} {alphabet}: a; loc l: invariant True when True sync a do {{ {update} }} goto l; end "
                for name, update in (("A", first), ("B", second))
            ),
            "init := loc[A] = l & loc[B] = l & i = 1 & j = 2;",
        ]
    )


def test_the_order_across_automata():
    assert after_step(two_automata("i <- j", "j <- i")) == {"i": 2, "j": 2}
    assert after_step(two_automata("i' = j", "j' = i")) == {"i": 2, "j": 1}
    assert after_step(two_automata("i := j", "j := i", "synclabs", "-- old\n")) == {"i": 2, "j": 1}
    with pytest.warns(InputWarning, match="run in order"):
        assert after_step(two_automata("i := j", "j := i", "synclabs")) == {"i": 2, "j": 2}
    with pytest.raises(InputError, match="ambiguous"):
        parse_model(two_automata("i <- j", "j' = i"))


def test_synchronised_writes_that_are_done_at_once_must_agree():
    assert not parse_model(two_automata("i' = 5", "i' = 5")).simultaneous_updates
    assert after_step(two_automata("i' = 2", "i' = j"))["i"] == 2
    assert after_step(two_automata("i <- 5", "i <- 6"))["i"] == 6
    with pytest.raises(InputError, match="different values"):
        after_step(two_automata("i' = 5", "i' = 6"))


@pytest.mark.parametrize(
    ("update", "is_refused"),
    [
        ("i' = 1, i' = 2", True),
        ("a[i]' = 1, a[j]' = 2", True),
        ("if j = 0 then i' = 1 end, i' = 2", True),
        ("seq j := 1 then i := 1, i := 2 end", True),
        ("seq i := 1; i := 2 then j := 1 end", False),
        ("i' = 1, i' = 1, a[0]' = 1, a[1]' = 2", False),
        ("if j = 0 then i' = 1 else i' = 2 end", False),
        ("a[i]' = a[j], a[j]' = a[i]", False),
    ],
)
def test_one_edge_cannot_give_two_values_at_once(update, is_refused):
    text = one_edge("i, j : int; a : int array(2);", f"when True do {{ {update} }}")
    with pytest.raises(InputError, match="two values") if is_refused else nullcontext():
        parse_model(text)


@pytest.mark.parametrize(("first", "second", "value"), [("i <- 5", "x <- i", 5), ("i' = 5", "x' = i", 1)])
def test_which_value_a_clock_update_reads(first, second, value):
    for text in (two_automata(first, second), two_automata(f"{first}, {second}", "")):
        (move,) = Network(parse_model(text)).initial.moves
        assert move.steps[0].resets == ((0, (0, value)),)


def test_an_action_declared_and_never_used_blocks_the_others():
    text = two_automata("", "").replace("when True sync a do {  } goto l;", "", 1)
    assert Network(parse_model(text)).initial.moves == []


def test_arrays_and_functions():
    declarations = """i : int; grid : int array(2) array(3); row : int array(2);
        fn swapped(pair : int array(2)) : int array(2) begin return [pair[1], pair[0]] end
        fn bump() : void begin i <- i + offset(); end
        fn offset() : int begin return array_length(grid) - 2 end"""
    edge = "when array_mem(4, grid[1]) & row <> [1, 1] do { bump(); grid[i][i - 1] <- 9; row <- swapped(grid[i]) }"
    values = after_step(one_edge(declarations, edge, "i := 1, grid := [[1, 2], [3, 4], [5, 6]]"))
    assert (values["i"], values["grid[2][1]"], values["row[0]"], values["row[1]"]) == (2, 9, 9, 5)


@pytest.mark.parametrize("cell", ["grid[i][0]", "grid[0][i]", "grid[0][i - 3]", "grid[2][0]"])
def test_each_index_is_checked(cell):
    with pytest.raises(InputError, match=r"<model>:3.*out of the range"):
        after_step(one_edge("i : int; grid : int array(2) array(2);", f"when True do {{ {cell} <- 1 }}", "i := 2"))


def test_constants_and_parameters_trade_places():
    text = one_edge("x : clock; late = 2 * early, early = 3 : constant; p : parameter;", "when x >= late + p")
    model = parse_model(text, constants={"p": Fraction(1, 2)}, parameters=["early"])
    assert model.parameters == ("early",)
    assert expression_text(model.automata[0].locations[0].edges[0].guard, model) == "x >= 2*early + 1/2"
    assert parse_model(text, constants={"early": 5}).definitions["late"].value == 10
    with pytest.raises(InputError, match="did you mean 'early'"):
        parse_model(text, constants={"erly": 1})


def test_the_initial_constraint_keeps_a_fixed_parameter_and_reads_initial_values():
    model = parse_model(VERSION_2.replace("n = 1 & p >= 0", "1 = n & p = 4 & x <= n + 1"))
    assert model.parameters == ("p",)
    assert expression_text(model.initial_constraint, model) == "x = 0 & p = 4 & x <= 2"


def test_priorities_are_transitive():
    text = VERSION_3.replace("actions: a;", "actions: a, b, c;").replace(
        "init :=", "priority b < c; priority a < b; init :="
    )
    assert sorted(parse_model(text).priorities) == [("a", "b"), ("a", "c"), ("b", "c")]
    with pytest.raises(InputError, match="cycle"):
        parse_model(text.replace("a < b", "c < b"))


def test_empirical_values_come_from_a_file_beside_the_model(tmp_path):
    (tmp_path / "m.imi").write_text(one_edge("r : rational;", 'when True do { r <- empirical("lags.txt") }'))
    (tmp_path / "lags.txt").write_text("# microseconds\r\n1.5\r\n\r\n1/4 2e1")
    (update,) = read_model(tmp_path / "m.imi").automata[0].locations[0].edges[0].branches[0].updates
    assert update.values == (Draw("empirical", samples=(1.5, 0.25, 20.0)),)
    (tmp_path / "lags.txt").write_text("1\n0,5\n")
    with pytest.raises(InputError, match=r"lags.txt:2:1.*decimal comma"):
        read_model(tmp_path / "m.imi")


@pytest.mark.parametrize(
    ("edge", "column", "message"),
    [
        ("when x >= pp", 11, "unknown name 'pp'"),
        ("when x * p >= 1", 8, "not linear"),
        ("when x < 1 | x * x > 2", 16, "not linear"),
        ("when 0 < x < 2", 12, "a < b & b < c"),
        ("when i", 6, "expected a Boolean"),
        ("when x ≤ 1", 8, "write <="),
        ("when x >= 0,5", 12, "decimal comma"),
        ("when x >= 2e-1", 11, "ambiguous"),
        ("when True sync b", 16, "does not declare the action 'b'"),
        ("when True do { p <- 1 }", 16, "only a variable or a clock"),
        ("when True do { i <- 0.5 }", 21, "floor"),
        ("when True do { e <- x }", 21, "cannot depend on a clock"),
        ("when True do { if x > 1 then i <- 1 end }", 19, "cannot depend on a clock"),
        ("when True do { e <- normal(0, -1) }", 21, "deviation >= 0"),
        ("when uniform(0, 1) < 1", 6, "only in an update"),
        ("when touch()", 6, "changes variables"),
        ("when list_length(i) = 0", 18, "needs a list"),
        ("when i = 0b101", 8, "binary(3)"),
        ("when True choose { 0.5: goto one; 0.4: goto two; } when True", 20, "sum to 9/10"),
        ("when True (* never (* closed *)", 11, "never closed"),
        ("when True sync a two; when True", 18, "'goto'"),
    ],
)
def test_errors_name_the_place_and_the_cause(edge, column, message):
    declarations = "x : clock; p : parameter; i : int; e : rational; fn touch() : bool begin i <- 1; return True end"
    with pytest.raises(InputError, match=re.escape(message)) as caught:
        parse_model(one_edge(declarations, edge))
    assert caught.value.place[1:3] == (3, column)


@pytest.mark.parametrize(
    ("declarations", "message"),
    [
        ("l : clock list;", "cannot be used here"),
        ("w : binary(0);", "from 1 to"),
        ("x : clock; x : parameter;", "declared twice"),
        ("a = b, b = a : constant;", "in terms of itself"),
        ("fn f() : int begin return f() end", "in terms of itself"),
        ("c : constant;", "has no value"),
        ("c = 1/0 : constant;", "division by zero"),
        ("c = 1/2 : int;", "remainder"),
    ],
)
def test_bad_declarations(declarations, message):
    with pytest.raises(InputError, match=message):
        parse_model(one_edge(declarations))
