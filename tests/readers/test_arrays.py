"""Arrays are shared as in IMITATOR, or the model is refused."""

import pytest

import smc
from pta.errors import InputError
from pta.model.expressions import Evaluate
from pta.readers import parse_model
from pta.readers.imiprop import parse_query
from tests.readers.programs import program
from tests.readers.samples import after_step, content, one_edge

ROW, GRID = "int array(2)", "int array(2) array(2)"
DECLARATIONS = f"""i, r : int; u, v : {ROW}; g, h : {GRID}; FIXED = [7, 8] : {ROW};
    fn nine(w : {ROW}) : void begin w[0] <- 9; end
    fn twice(w : {ROW}) : void begin nine(w); w[1] <- 2 * w[0]; end
    fn pop(w : {ROW}) : int begin var top : int = w[0]; w[0] <- w[1]; w[1] <- 0; return top end
    fn both(a : {ROW}, b : {ROW}) : int begin a[0] <- 9; return b[0] end
    fn late(w : {ROW}) : int begin u[0] <- 9; return w[0] end
    fn replaced(w : {ROW}) : int begin u <- [9, 9]; return w[0] end
    fn move(w : {ROW}) : void begin i <- 1; w[0] <- 9; end
    fn same(w : {ROW}) : {ROW} begin return w end
    fn marked(w : {ROW}) : {ROW} begin w[1] <- 9; return w end
    fn total(w : {ROW}) : int begin return w[0] + w[1] end
    fn own() : int begin var w : {ROW} = [1, 2]; twice(w); return total(w) end"""


def model_text(update, guard="True"):
    return one_edge(DECLARATIONS, f"when {guard} do {{ {update} }}", "u := [1, 2], g := [[3, 4], [5, 6]]")


def simulation_gives(model, cells):
    goal = " & ".join(f"`{name}` = {value}" for name, value in cells.items())
    return smc.check(model, f"P=? [ F loc[A] = two & {goal} ]", samples=2, seed=1).estimate == 1


@pytest.mark.parametrize(
    ("update", "cells"),
    [
        ("nine(u)", {"u[0]": 9}),
        ("twice(g[1])", {"g[1][0]": 9, "g[1][1]": 18}),
        ("r <- 10 * pop(u)", {"r": 10, "u[0]": 2, "u[1]": 0}),
        ("while pop(u) > 0 do r <- r + 1; done", {"r": 2, "u[0]": 0}),
        ("r <- both(u, u)", {"r": 9}),
        ("r <- both(u, v)", {"r": 0, "u[0]": 9}),
        ("r <- late(u)", {"r": 9}),
        ("r <- replaced(u)", {"r": 1, "u[0]": 9}),
        ("move(g[i])", {"g[0][0]": 9, "g[1][0]": 5}),
        (f"var w : {ROW} = u; w[0] <- 9", {"u[0]": 9}),
        (f"var w : {ROW} = g[i]; i <- 1; g[0][1] <- 9; r <- w[1]", {"r": 9}),
        (f"var w : {ROW} = u; u <- v; v <- w", {"u[0]": 0, "v[0]": 1}),
        ("nine(array_copy(u)); nine([u[0], 0]); nine(FIXED); r <- FIXED[0]", {"u[0]": 1, "r": 7}),
        ("v <- array_copy(u); u[0] <- 9", {"v[0]": 1}),
        ("v <- FIXED; v[0] <- 9; u <- FIXED", {"u[0]": 7}),
        ("v <- u; u <- [0, 0]; u[0] <- 9", {"v[0]": 1}),
        ("h <- array_copy(g); h[0] <- [9, 9]", {"g[0][0]": 3}),
        ("v <- marked(u)", {"u[1]": 9, "v[1]": 9}),
        ("if False & pop(u) > 0 then r <- 1 end; nine(v)", {"u[0]": 1, "v[0]": 9}),
        ("h[0][0] <- 9", {"h[1][0]": 0}),
    ],
)
def test_what_a_step_gives(update, cells):
    assert after_step(model_text(update)).items() >= cells.items()
    assert simulation_gives(parse_model(model_text(update)), cells)


@pytest.mark.parametrize(
    "update",
    [
        "v <- u; u[0] <- 9",
        "v <- u; nine(v)",
        "v <- same(u); v[0] <- 9",
        "g <- [u, v]; g[0][0] <- 9",
        "g[0] <- g[1]; g[i][0] <- 9",
        "h <- array_copy(g); h[0][0] <- 9",
        "h <- array_append([g[0]], [g[1]]); h[0][0] <- 9",
        "h <- g; h[0] <- [9, 9]",
        "for k from 0 to 1 do u[0] <- k; v <- u; if k = 0 then r <- 1 end done; v[1] <- 0",
        "r <- u[0] + pop(u)",
        "if i > 0 & pop(u) > 0 then r <- 1 end",
    ],
)
def test_a_copy_that_would_differ_is_refused(update):
    with pytest.raises(InputError, match="second name") as caught:
        parse_model(model_text(update))
    assert "array_copy" in caught.value.hint


def test_sharing_lasts_through_one_step_and_no_longer():
    def network(action):
        return f"""var u, v : {ROW};
            automaton A actions: a; loc l: invariant True when True sync a do {{ v <- u }} goto l; end
            automaton B actions: {action}; loc l: invariant True when True sync {action} do {{ u[0] <- 9 }} goto l; end
            init := {{ discrete = loc[A] := l, loc[B] := l; }}"""

    assert len(parse_model(network("b")).automata) == 2
    with pytest.raises(InputError, match=r"<model>:3.*second name at <model>:2"):
        parse_model(network("a"))


def test_conditions_cannot_change_an_array():
    model = parse_model(model_text("r <- 1", "own() = 27 & pop(array_copy(u)) = 1"))
    assert after_step(model_text("r <- 1", "own() = 27 & pop(array_copy(u)) = 1"))["r"] == 1
    with pytest.raises(InputError, match="'pop' changes its array"):
        parse_model(model_text("", "pop(u) = 1"))
    with pytest.raises(InputError, match="'pop' changes its array"):
        parse_query("#synth EF(pop(u) = 1)", model)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (one_edge(f"u : {ROW}; fn f(w : {ROW}) : void begin w <- [0, 0]; end"), "replaced as a whole"),
        (model_text("v <- g[floor(uniform(0, 2))]"), "the index of a row"),
        (model_text("v <- same([late(u), 0])"), "an argument of a function"),
        (model_text("i <- 2; nine(g[i])"), "out of the range"),
        (one_edge(f"r : int; u : {ROW}; fn f(w : {ROW}) : void begin w[0] := 9; end", "when True do {f(u), r' = u[0]}"),
         "too intricate"),
    ],
    ids=["replaced argument", "drawn row", "effect in an argument", "no such row", "older spelling"],
)  # fmt: skip
def test_other_refusals(text, message):
    with pytest.raises(InputError, match=message):
        after_step(text)


def test_arrays_are_still_copied_where_that_is_right():
    """Stored results hash these statements."""
    for update in ("v <- {}", "r <- total({})", "u <- marked({})", f"var w : {ROW} = {{}}; r <- w[1]"):
        shared, copied = (content(parse_model(model_text(update.format(each)))) for each in ("u", "[u[0], u[1]]"))
        assert shared == copied
    (branch,) = parse_model(model_text("nine([1, 2])")).automata[0].locations[0].edges[0].branches
    assert [type(statement) for statement in branch.updates] == [Evaluate]


def test_a_long_chain_of_calls_is_read_or_refused_without_following_each_path(monkeypatch):
    monkeypatch.setattr("pta.readers.imi.names.MAX_EXPANSION", 20_000)

    def chain(first):
        calls = (f"fn f{n + 1}(w : {ROW}) : int begin r <- f{n}(w); return f{n}(w) end" for n in range(40))
        start = f"r : int; u : {ROW}; fn f0(w : {ROW}) : int begin {first} return w[0] end"
        return one_edge(" ".join([start, *calls]), "when True do { r <- f40(u) }")

    assert len(parse_model(chain("")).functions) == 41
    with pytest.raises(InputError, match="expand"):
        parse_model(chain("w[0] <- 1;"))


def test_random_programs_agree_with_python_or_are_refused():
    read = simulated = 0
    for seed in range(300):
        text, expected = program(seed)
        try:
            model = parse_model(text)
        except InputError as error:
            assert "second name" in str(error) or "returns an array" in str(error), text
            continue
        assert after_step(text) == expected, text
        read += 1
        if seed % 4 == 0 and "f0(" in text.partition("automaton")[2] and simulated < 12:
            simulated += 1
            assert simulation_gives(model, expected), text
    assert read > 200 and simulated == 12
