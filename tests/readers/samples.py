"""Small models for the readers' tests."""

from pta.model.semantics import Network
from pta.readers import parse_model

EVERYTHING = """\
(* Most of the language, (* with a nested comment *) and an accent: é *)
var
    x, y : clock;
    p, q : parameter;
    N = 2 : int;
    HALF = 0.5 : constant;
    i : int;
    r : rational;
    ready : bool;
    cells : int array(2);
synt_var
    z : clock array(N);

function total(limit : int) : int
begin
    var sum : int = 0;
    for k from 0 to limit do sum <- sum + cells[k]; done
    return sum
end

template worker(id : int, go : action)
actions: go;
loc idle: invariant z[id] <= q stop { y }
    when z[id] >= 1 sync go do { z[id] <- 0; cells[id] <- 1 } goto idle;
end

automaton main
actions: a, b;
loc first: invariant x <= p + 3/2 flow { x' = 2 } delay { exponential(1/4) }
    when x >= 2 q & not(ready) sync a do { if i < N then i <- i + 1 else ready <- True end } goto first;
    when total(1) inside [0, 2] sync b do { x <- 0 } choose {
        HALF: goto first;
        1/2: do { r <- uniform(0, 1) } goto last;
    };
accepting urgent loc last: invariant True
end

forall id in [0, N - 1]: instantiate w[id] <- worker(id, a);
priority a < b;

init := {
    discrete = loc[main] := first, forall id in [0, N - 1]: loc[w[id]] := idle, i := 0, cells := [0, 0], r := 1/3;
    continuous = x = 0 & y = 0 & p >= 0 & q >= 0 & forall id in [0, N - 1]: z[id] = 0;
}
end
"""

VERSION_2 = """\
-- A comment, with (* no partner
var x : clock; n : discrete; p : parameter; /* another /* nested */ one */
automaton A
synclabs: a;
initially one;
loc one: while x <= p wait {}
    when x >= 1/2 p & n < 2 do {x' = 0, n' = n + 1} sync a goto two;
loc two: while True wait
end -- A
var init : region;
init := True & loc[A] = one & x = 0 & n = 1 & p >= 0;
"""

VERSION_3 = """\
var x : clock; n : rational; p : parameter;
automaton A
actions: a;
loc one: invariant x <= p
    when x >= 1/2 * p && n < 2 sync a do {x <- 0; n <- n + 1} goto two;
loc two: invariant True
end
init := { discrete = loc[A] := one, n := 1; continuous = x = 0 & p >= 0; }
end
"""


def one_edge(declarations="", edge="when True", start="", invariant="True"):
    """The text of a model whose automaton A goes from `one` to `two`."""
    return (
        f"var {declarations}\nautomaton A actions: a; loc one: invariant {invariant}\n{edge} goto two;\n"
        f"loc two: invariant True end\ninit := {{ discrete = loc[A] := one, {start}; }}"
    )


def after_step(text):
    """The variables after the one step that the first state allows."""
    model = parse_model(text)
    (move,) = Network(model).initial.moves
    return {variable.name: value for variable, value in zip(model.variables, move.steps[0].target.values, strict=True)}


def content(model):
    """All that a model means. Functions compare by identity, so this compares their text."""
    return repr((model.automata, model.variables, model.clocks, model.parameters, model.initial_constraint))
