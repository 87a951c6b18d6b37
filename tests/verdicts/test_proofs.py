import random
from fractions import Fraction

import pytest

from pta.errors import InputError
from pta.linear import in_piece, in_region
from pta.model.semantics import Network
from pta.readers import parse_model
from pta.readers.properties import parse_property
from pta.runtime.limits import NO_LIMITS
from synthesis import cartography, make_box, synthesize
from synthesis.exploration.sweep import graph_at
from synthesis.properties.monitors import PathMonitor
from synthesis.runs import TimedRun, replay
from synthesis.verdicts import check_properties, compare_tiles, explain_tile, reclassify, untimed
from synthesis.verdicts.untimed import shortest_trace
from tests.tiling.networks import RandomNetwork
from tests.verdicts.models import A_FIRST, ORDER, RACE, STUCK, colour, judged, text

COIN = """pta const int p; const int q;
module m s : [0..4]; x : clock; y : clock;
  invariant (s=0 => x<=10) & (s=1 | s=2 => y<=0) endinvariant
  [] s=0 -> 0.5 : (s'=1) & (y'=0) + 0.5 : (s'=2) & (y'=0);
  [] s=1 & x<=p -> (s'=3);
  [] s=2 & x>=q -> (s'=3);
  [] s=1 | s=2 -> (s'=4);
endmodule"""


def colours(result, values):
    return "".join(colour(result, value)[0] for value in values)


def assert_witnesses_replay(result, model):
    """Returns how many there are."""
    runs = [TimedRun.from_document(tile.judgement.witness) for tile in result.tiles if tile.judgement.witness]
    for run in runs:
        replay(Network(model), run)
        assert in_region(result.region("bad"), run.valuation)
    return len(runs)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("A [ G !(loc[A] = waiting & loc[B] = done) ]", "gbb"),
        ("E [ F loc[A] = waiting & loc[B] = done ]", "bgg"),
        (f"E {A_FIRST}", "ggb"),
        ("A [ loc[B] = waiting W taken(a) ]", "gbb"),
        ("A [ G (taken(b) => G !taken(a)) ]", "gbb"),
        ("E [ X (taken(b) & X taken(a)) ]", "bgg"),
        ("E [ F{steps}<=1 taken(a) ]", "ggb"),
        ("E [ F{steps}>1 taken(a) ]", "bgg"),
        ("!E [ X taken(b) ]", "gbb"),
        ("!E [ X taken(b) ] | !E [ X taken(a) ]", "gbg"),
        ("E [ X taken(b) ] & E [ X taken(a) ]", "bgb"),
        ("a always occurs before b", "gbb"),
        ("sequence b, a", "bbg"),
        (f"A {A_FIRST}", "gbb"),
        ("A [ F loc[A] = done ]", "ggg"),
    ],
)
def test_the_order_of_two_actions(formula, expected):
    result = judged(ORDER, {"p": (0, 4)}, formula)
    assert colours(result, (1, 2, 3)) == expected
    assert {tile.judgement.basis for tile in result.tiles} == {"proof"}
    assert_witnesses_replay(result, parse_model(ORDER))


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("no deadlock", "ggbb"),
        ("no timelock", "ggbb"),
        ("go within 1", "gbbb"),
        ("A [ F loc[A] = idle ]", "ggbb"),
        ("A [ F<2 loc[A] = idle ]", "gbbb"),
        ("E [ G<=2.2 loc[A] = start ]", "bbgg"),
    ],
)
def test_what_traces_do_not_decide_splits_a_tile(formula, expected):
    result = judged(STUCK, {"p": (0, 4)}, formula)
    (tile,) = result.tiles
    assert (tile.judgement.verdict, tile.judgement.basis) == ("mixed", "proof")
    assert colours(result, (1, 2, Fraction(201, 100), 4)) == expected
    assert tile.judgement.violated == (formula,)
    assert assert_witnesses_replay(result, parse_model(STUCK)) == (formula[0] != "E")


def test_an_edge_that_nothing_forces_is_not_inevitable():
    source = text([("A", "go", "loc start: invariant True when x <= p sync go goto goal;\nloc goal: invariant True")])
    assert colours(judged(source, {"p": (1, 3)}, "A [ F loc[A] = goal ]"), (1, 2, 3)) == "bbb"


def test_pmax_splits_a_tile_and_gives_its_values():
    result = judged(COIN, {"p": (1, 9), "q": (1, 9)}, "Pmax>=0.75 [ F s=3 ]", language="prism")
    assert [colour(result, 5, q) for q in (4, 5, Fraction(51, 10))] == ["good", "good", "bad"]
    assert {part.probability for part in result.tiles[0].judgement.parts} == {(1, 1), (0.5, 0.5)}


def test_a_query_gives_probabilities_and_no_colours():
    result = judged(COIN, {"p": (1, 9), "q": (1, 9)}, "Pmax=? [ F s=3 ]", language="prism")
    assert {(p.verdict, p.probability[0]) for p in result.tiles[0].judgement.parts} == {
        ("unknown", 1),
        ("unknown", 0.5),
    }


@pytest.mark.parametrize(
    ("source", "formula", "words"),
    [
        (RACE, "S>0.5 [ loc[A] = done ]", "steady-state"),
        (RACE, "loc[A] = done", "condition on one state"),
        (RACE, "A [ G E [ F loc[A] = done ] ]", "inside another"),
        (RACE, "Pmin>0 [ G x <= 2 ]", "clocks or parameters"),
        (RACE, "A [ F G taken(b) ]", "nesting"),
        (RACE, "A [ X taken(a) ]", "'X'"),
        (RACE, "Pmin>0.5 [ F[1,2] taken(a) ]", "lower bound"),
        (COIN, "A [ F s=3 ]", "probability 0"),
    ],
)
def test_what_cannot_be_decided_is_refused_by_name(source, formula, words):
    model = parse_model(source, "prism" if source is COIN else "imi")
    with pytest.raises(InputError, match=words):
        check_properties(model, [parse_property(formula, model)])


def random_path(chance, depth):
    """A formula that a finite trace can show, with its meaning on one: a list of (state, action)."""
    kind = chance.choice("FFUX&|" if depth else "alL")
    if not depth:
        here = chance.randrange(2)
        return {
            "a": ("loc[A0] != l0", lambda trace: trace[0][0].locations[0] != 0),
            "l": (f"loc[A0] = l{here}", lambda trace: trace[0][0].locations[0] == here),
            "L": ("n = 0", lambda trace: trace[0][0].values[0] == 0),
        }[kind]
    (one, first), (other, second) = (random_path(chance, chance.randrange(depth)) for _ in range(2))
    if kind in "&|":
        return f"({one}) {kind} ({other})", lambda trace: (all if kind == "&" else any)([first(trace), second(trace)])
    if kind == "X":
        return f"X ({one})", lambda trace: len(trace) > 1 and first(trace[1:])
    low, high = chance.choice([(0, 99), (0, 1), (1, 2), (2, 2)])
    bound = "" if high == 99 else f"{{steps}}[{low},{high}]"

    def until(trace):
        ends = range(low, min(high + 1, len(trace)))
        return any(second(trace[i:]) and (kind == "F" or all(first(trace[j:]) for j in range(i))) for i in ends)

    return (f"F{bound} ({other})" if kind == "F" else f"({one}) U{bound} ({other})"), until


def all_traces(graph, node=0, action=None):
    yield (here := [(graph.states[node], action)])
    for step, target in graph.arcs[node]:
        yield from (here + rest for rest in all_traces(graph, target, step.move.action))


@pytest.mark.parametrize("seed", range(60))
def test_unrolling_agrees_with_the_meaning_on_every_trace(seed):
    chance = random.Random(seed)
    model = RandomNetwork(chance, cyclic=False).model
    graph = graph_at(Network(model), (chance.randrange(4), chance.randrange(4)))
    traces = [trace for _, trace in zip(range(2000), all_traces(graph), strict=False)]
    for _ in range(5 * (len(traces) < 2000)):
        path, meaning = random_path(chance, 3)
        found = shortest_trace(graph, PathMonitor(parse_property(f"E [ {path} ]", model).formula.path, True), NO_LIMITS)
        shortest = min((len(trace) - 1 for trace in traces if meaning(trace)), default=None)
        assert (None if found is None else len(found)) == shortest, path


@pytest.mark.parametrize("seed", range(25))
def test_verdicts_hold_at_points_other_than_the_reference(seed):
    chance = random.Random(seed)
    model = RandomNetwork(chance, cyclic=False).model
    tiles = cartography(make_box(model, {"p0": (0, 4), "p1": (0, 4)}))
    points = [(Fraction(chance.randrange(13), 3), Fraction(chance.randrange(9), 2)) for _ in range(4)]
    for formula in ("A [ G loc[A0] != l1 ]", "no timelock", "A [ G<=2 loc[A0] != l1 ]"):
        result = reclassify(tiles, [formula], model=model)
        assert assert_witnesses_replay(result, model) == sum(bool(t.judgement.violated) for t in result.tiles)
        for point in points:
            if any(in_piece(tile.constraints, point) for tile in result.tiles):
                box = make_box(
                    model, {name: (value, value) for name, value in zip(model.parameters, point, strict=True)}
                )
                assert colour(result, *point) == cartography(box, properties=[formula]).tiles[0].judgement.verdict


@pytest.mark.parametrize("formula", ["no deadlock", "Pmax<1 [ F loc[A] = two ]"])
def test_a_witness_shows_variables_that_the_analysis_left_out(formula):
    locations = "loc one: invariant x <= p when True sync go do {n := n + 7} goto two;\nloc two: invariant True"
    source = text([("A", "go", locations)], variables="n : int;").replace("discrete =", "discrete = n := 0,")
    result = judged(source, {"p": (1, 2)}, formula)
    assert assert_witnesses_replay(result, parse_model(source)) == 1
    assert result.tiles[0].judgement.witness["steps"][0]["changes"] == {"n": "7"}


# `n` counts for ever, and nothing reads it. `stop` is possible where q < p.
COUNTER = text(
    [
        (
            "A",
            "tick, stop",
            "loc busy: invariant x <= p when x = p sync tick do { x := 0, n := n + 1 } goto busy;"
            " when x > q sync stop goto done;\nloc done: invariant True",
        )
    ],
    parameters="p, q",
    variables="n : int;",
).replace("loc[A] := busy,", "loc[A] := busy, n := 0,")


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("A [ G loc[A] = busy ]", "bg"),
        ("tick always occurs before stop", "bg"),
        ("E [ F n = 5 ]", "gg"),
        ("A [ G n < 3 ]", "bb"),
        ("A [ G (n < 3 | loc[A] = busy) ]", "bu"),
    ],
)
def test_a_counter_that_nothing_reads_does_not_keep_a_proof_from_ending(monkeypatch, formula, expected):
    monkeypatch.setattr(untimed, "MOST_STATES", 100)
    result = judged(COUNTER, {"p": (1, 4), "q": (0, 5)}, formula, time_limit=10)
    assert not result.stopped
    assert "".join(colour(result, 2, q)[0] for q in (1, 3)) == expected
    assert assert_witnesses_replay(result, parse_model(COUNTER)) == expected.count("b")


def test_tiles_are_compared_and_explained_with_such_a_counter():
    model, result = parse_model(COUNTER), judged(COUNTER, {"p": (1, 4), "q": (0, 5)}, "A [ G n < 2 ]")
    assert [step.changes for step in explain_tile(result, 1, model=model).run.steps] == [{"n": "1"}, {"n": "2"}]
    assert [step.action for step in compare_tiles(result, 1, 2, model=model).run.steps] == ["stop"]


def test_every_engine_disables_a_step_whose_other_branch_breaks_an_invariant(tmp_path):
    locations = """loc start: invariant True when x >= p choose { 1/2: goto won; 1/2: goto lost; };
        loc won: invariant True
        loc lost: invariant x <= 2"""
    source = text([("A", "", locations)])
    for formula in ("E [ F loc[A] = won ]", "E [ F<=20 loc[A] = won ]", "Pmax>0 [ F loc[A] = won ]"):
        assert colours(judged(source, {"p": (0, 4)}, formula), (1, 2, 3)) == "ggb"
    (query := tmp_path / "won.imiprop").write_text("property := #synth EF(loc[A] = won);")
    region = synthesize(parse_model(source), query).region
    assert [in_region(region, (p,)) for p in (1, 2, 3)] == [True, True, False]
