"""Tiles and classes of random networks, against a plain explorer of one valuation at a time."""

import contextlib
import itertools
import os
import random
from fractions import Fraction

import pytest

from pta.geometry.polyhedra import Polyhedron
from pta.linear import box_piece, in_piece, in_region
from pta.runtime.limits import Limits
from synthesis.exploration import graph as exploration
from synthesis.tiling.inverse import inverse_method
from synthesis.tiling.job import cartography, make_box
from tests.tiling.networks import RandomNetwork, TooLarge, graph_traces, same_traces

ROUNDS = int(os.environ.get("TESSERA_TEST_ROUNDS", "1"))  # more, for a long soak
NUDGE = Fraction(1, 7)


def near_faces(piece, dimension):
    """Corners, the middles of edges, and points just beside them."""
    corners = Polyhedron(dimension, piece + box_piece([(0, 7)] * dimension)).vertices()
    on = {
        tuple(Fraction(a + b, 2) for a, b in zip(*pair, strict=True)) for pair in itertools.product(corners, repeat=2)
    }
    shifts = list(itertools.product((-NUDGE, 0, NUDGE), repeat=dimension))
    beside = {tuple(map(sum, zip(point, shift, strict=True))) for point in on for shift in shifts}
    return sorted(on), sorted(point for point in beside - on if min(point) >= 0)


def probes(chance, piece, dimension, count):
    return [p for group in near_faces(piece, dimension) for p in chance.sample(group, min(count, len(group)))]


def reference_point(chance, network):
    return {name: chance.choice([0, 1, 2, 2, 3, 4, Fraction(3, 2)]) for name in network.model.parameters}


@pytest.mark.parametrize("seed", range(120 * ROUNDS))
def test_a_class_holds_exactly_the_points_with_the_same_traces(seed):
    chance = random.Random(seed)
    network = RandomNetwork(chance, cyclic=False, parameters=chance.randint(1, 3))
    result = inverse_method(network.model, reference_point(chance, network), complete=True)
    expected = network.traces(result.point)
    assert same_traces(graph_traces(result.graph), expected)
    assert in_piece(result.tile, result.point) and not result.shrunk
    for piece in (result.tile, *result.region[:2]):
        for point in probes(chance, piece, len(result.point), 5):
            assert in_region(result.region, point) == same_traces(network.traces(point), expected), point
            assert in_region(result.region, point) or not in_piece(result.tile, point)


def check_cyclic(seed):
    chance = random.Random(seed)
    network = RandomNetwork(chance, cyclic=True)
    # A bound on states rather than on time, so that the test means the same on a busy machine.
    result = inverse_method(network.model, reference_point(chance, network), limits=Limits(states=100_000))
    assert in_piece(result.tile, result.point)
    with contextlib.suppress(TooLarge):
        expected = network.traces(result.point)
        assert same_traces(graph_traces(result.graph), expected)
        inside = [point for point in probes(chance, result.tile, 2, 8) if in_piece(result.tile, point)]
        for point in chance.sample(inside, min(3, len(inside))):
            assert same_traces(network.traces(point), expected), point


@pytest.mark.parametrize("seed", range(200 * ROUNDS))
def test_every_cyclic_network_gets_a_sound_tile(seed):
    check_cyclic(seed)


@pytest.fixture
def tiny_budgets(monkeypatch):
    """Makes small networks go through extrapolation and shrinking."""
    for name, value in [("PLAIN_STATES", 0), ("EXACT_STATES", 0), ("ZONES_PER_STATE", 0), ("_MOST_TWINS", 1)]:
        monkeypatch.setattr(exploration, name, value)
    monkeypatch.setattr(exploration, "_STATES_BETWEEN_REVIEWS", 2)


@pytest.mark.parametrize("seed", range(10_000, 10_000 + 60 * ROUNDS))
def test_shrunk_tiles_are_sound(seed, tiny_budgets):
    check_cyclic(seed)


def check_cover(seed, cyclic):
    chance = random.Random(seed)
    network = RandomNetwork(chance, cyclic)
    cover = "grid" if cyclic or seed % 2 else "dense"
    result = cartography(make_box(network.model, {"p0": (0, 4), "p1": (0, 3)}), cover=cover)
    for point in itertools.product((Fraction(n, 2) for n in range(9)), (Fraction(n, 3) for n in range(10))):
        owners = [tile for tile in result.tiles if in_piece(tile.constraints, point)]
        assert bool(owners) != in_region(result.uncovered, point)
        assert owners or (cover == "grid" and any(value.denominator > 1 for value in point))
    for tile in chance.sample(result.tiles, min(5, len(result.tiles))):
        assert in_piece(tile.constraints, tile.point)
        inside = [point for point in probes(chance, tile.constraints, 2, 6) if in_piece(tile.constraints, point)]
        with contextlib.suppress(TooLarge):
            expected = network.traces(tile.point)
            assert all(same_traces(network.traces(point), expected) for point in inside[:3])


@pytest.mark.parametrize("seed", range(60 * ROUNDS))
def test_tiles_and_uncovered_share_the_box(seed):
    check_cover(seed, cyclic=False)


@pytest.mark.parametrize("seed", range(25 * ROUNDS))
def test_covers_of_cyclic_networks_are_sound(seed, tiny_budgets):
    check_cover(seed, cyclic=True)


@pytest.mark.parametrize("seed", range(80 * ROUNDS))
def test_clocks_below_zero_are_extrapolated_soundly(seed, tiny_budgets):
    chance = random.Random(seed)
    network = RandomNetwork(chance, cyclic=True, negative=True)
    result = inverse_method(network.model, reference_point(chance, network), limits=Limits(states=100_000))
    inside = [point for point in probes(chance, result.tile, 2, 4) if in_piece(result.tile, point)]
    with contextlib.suppress(TooLarge):
        for point in [result.point, *inside[:2]]:
            assert same_traces(graph_traces(result.graph), network.traces(point, depth=7)), point
