"""`--integers`: integer hulls against enumeration, and answers against single valuations."""

import itertools
import random

import pytest

from pta.errors import InputError
from pta.geometry.lattice import halves, integer_hull
from pta.geometry.polyhedra import Polyhedron
from pta.linear import Constraint, box_piece, in_piece
from pta.readers import parse_model
from synthesis.properties import Reductions
from synthesis.queries.solving import synthesize
from tests.general.hybrid import ROUNDS, random_model
from tests.general.test_random_properties import locations_at, on_a_cycle
from tests.tiling.networks import RandomNetwork, TooLarge

BOX = "p0 = 0..3, p1 = 0..3"
GRID = list(itertools.product(range(4), repeat=2))
# It is at `hit` for p = 12/k and no other value: infinitely many pieces. Nothing ever bounds z.
DIVISORS = """var x, y, z : clock; p : parameter;
    automaton A actions: ;
    loc a: invariant x <= p
        when x = p do { x <- 0 } goto a;
        when x = p & y = 12 & z > 1 goto hit;
    loc hit: invariant True end
    init := { discrete = loc[A] := a; continuous = x = 0 & y = 0 & z = 0 & p >= 0; } end"""


@pytest.mark.parametrize("seed", range(40 * ROUNDS))
def test_a_hull_is_spanned_by_exactly_the_integer_points(seed):
    chance, size = random.Random(seed), 2 + seed % 2
    cuts = [
        Constraint(tuple(chance.choices(range(-7, 8), k=size)), chance.randint(-5, 20), chance.choice([">", ">="]))
        for _ in range(3)
    ]
    piece = (*box_piece([(-4, 4)] * size), *cuts)
    points = {point for point in itertools.product(range(-4, 5), repeat=size) if in_piece(piece, point)}
    hull = integer_hull(Polyhedron(size, piece))
    assert (hull is None) == (not points)
    if hull:
        assert all(map(hull.holds, points)) and set(hull.vertices()) <= points
        assert len(points) == 1 or all(0 < sum(map(half.holds, points)) < len(points) for half in halves(hull))


def test_an_unbounded_hull_keeps_its_directions():
    hull = integer_hull(Polyhedron(2, [Constraint((3, -2), -1, ">"), Constraint((0, 1), 0, ">=")]))
    assert hull.vertices() == [(1, 0), (2, 2)] and hull.directions() == [(1, 0), (2, 3)]


@pytest.mark.parametrize("seed", range(15 * ROUNDS))
def test_the_search_ends_and_agrees_with_the_plain_explorer(seed):
    network = RandomNetwork(random.Random(seed), cyclic=True)
    reach, loop = (
        synthesize(network.model, f"#synth {kind}(loc[A0] = l1)", within=BOX, integers=True, state_limit=20_000)
        for kind in ("EF", "CycleThrough")
    )
    assert reach.soundness == loop.soundness == "exact"
    for point in GRID[seed % 3 :: 3]:
        try:
            arcs = network.traces(point)
        except TooLarge:
            continue
        goals = [node for node, locations in locations_at(network, arcs).items() if locations[0] == 1]
        assert reach.holds(point) == bool(goals), point
        assert loop.holds(point) == any(on_a_cycle(arcs, node) for node in goals), point


@pytest.mark.parametrize("seed", range(25 * ROUNDS))
def test_stopwatches_and_deadlocks_agree_with_real_values(seed):
    chance = random.Random(seed)
    model, query = random_model(chance, cyclic=seed % 2 > 0), chance.choice(["EF(loc[A0] = l1)", "DeadlockFree"])
    real, whole = (synthesize(model, f"#synth {query}", within=BOX, integers=on, state_limit=100) for on in (0, 1))
    if not (real.complete and whole.complete):
        pytest.skip("too large for a quick test")
    assert list(map(whole.holds, GRID)) == list(map(real.holds, GRID))


@pytest.mark.parametrize("native", [False, True])
def test_it_ends_where_real_values_cannot(native):
    model, query = parse_model(DIVISORS), "#synth EF(loc[A] = hit)"
    stopped = synthesize(model, query, within="p = 0..20", state_limit=50)
    assert not stopped.complete and "--integers" in stopped.words()
    found = synthesize(model, query, within="p = 0..20", integers=True, reductions=Reductions(native=native))
    assert found.complete and found.document()["integers"] and "whole values" in found.words()
    assert [p for p in range(21) if found.holds({"p": p})] == [1, 2, 3, 4, 6, 12]
    with pytest.raises(InputError, match="whole values"):
        found.holds({"p": 1.5})


def test_optima_and_witnesses_are_whole():
    model = parse_model(DIVISORS.replace("y = 12", "y = 35").replace("p >= 0", "p > 1 & p < 35"))
    least = synthesize(model, "#synth EFpmin(loc[A] = hit, p)", integers=True)
    assert least.optimum.value == 5 and least.optimum.attained
    assert synthesize(model, "#witness EF(loc[A] = hit)", integers=True).witnesses[0].point["p"] in (5, 7)
    with pytest.raises(InputError, match="whole values"):
        synthesize(model, "#synth IM(p = 5)", integers=True)
