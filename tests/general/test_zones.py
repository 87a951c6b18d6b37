"""General zones, against matrices on plain models and against solved traces on the others."""

import functools
import itertools
import random
from fractions import Fraction

import pytest

from pta.geometry.polyhedra import Polyhedron
from pta.geometry.polyhedra.joining import Joinable
from pta.geometry.polyhedra.motion import Map, lean
from pta.geometry.regions import merge, subtract, subtract_all
from pta.linear import Constraint, box_piece, constraint, in_piece, in_region
from pta.model.semantics import Network
from pta.readers import parse_model
from pta.runtime.limits import LimitReached, Limits
from pta.zones.polyhedral import PolyhedralZones
from pta.zones.scope import Area
from pta.zones.segments import SegmentZones
from synthesis.exploration import sweep
from synthesis.exploration.graph import Stage
from synthesis.properties.candidates import Candidate, Candidates
from synthesis.tiling.inverse import inverse_method
from tests.general.hybrid import ROUNDS, graph_words, hybrid_text, name, random_point, same_region, timed_traces
from tests.tiling.networks import RandomNetwork, TooLarge, graph_traces, same_traces

DOMAINS = pytest.mark.parametrize("domain", [SegmentZones, PolyhedralZones])


def named(point):
    return {f"p{index}": value for index, value in enumerate(point)}


def corners_and_middle(piece):
    corners = Polyhedron(2, piece + box_piece([(0, 6)] * 2)).vertices()
    middle = tuple(Fraction(sum(values), len(corners)) for values in zip(*corners, strict=True))
    return [point for point in (middle, *corners) if in_piece(piece, point)][:3]


@DOMAINS
@pytest.mark.parametrize("seed", range(50 * ROUNDS))
def test_both_kinds_of_zones_give_the_same_class(seed, domain, monkeypatch):
    chance = random.Random(seed)
    model, point = RandomNetwork(chance, cyclic=False).model, named(random_point(chance))
    expected = inverse_method(model, point, complete=True)
    monkeypatch.setattr(sweep, "choose_domain", domain)
    found = inverse_method(model, point, complete=True)
    assert isinstance(found.graph.domain, domain)
    assert same_region(found.region, expected.region)
    assert same_traces(graph_traces(found.graph), graph_traces(expected.graph))


@DOMAINS
@pytest.mark.parametrize("seed", range(40 * ROUNDS))
def test_widening_and_shrinking_keep_the_traces_of_plain_models(seed, domain, monkeypatch):
    chance = random.Random(seed)
    network, point = RandomNetwork(chance, cyclic=True), random_point(chance)
    monkeypatch.setattr(sweep, "choose_domain", domain)
    area = Area(Polyhedron(2, box_piece([(0, 6)] * 2)))
    search = sweep.Sweep(Network(network.model), area, point, Limits(states=150))
    search.graph.stage = Stage.SHRINKING
    try:
        found = graph_traces(search.explore())
        for other in (point, *corners_and_middle(search.scope.area.convex_part(point).constraints())):
            assert same_traces(found, network.traces(other)), other
    except (LimitReached, TooLarge):
        pytest.skip("too large for a quick test")


@pytest.mark.parametrize("seed", range(80 * ROUNDS))
def test_each_tile_of_a_hybrid_model_has_the_traces_that_can_be_timed(seed):
    chance, cyclic, depth = random.Random(seed), seed % 2, 3
    network, point = Network(parse_model(hybrid_text(chance, cyclic))), random_point(chance)
    area = Area(Polyhedron(2, box_piece([(0, 6)] * 2)))
    search = sweep.Sweep(network, area, point, Limits(states=100))
    search.graph.stage = Stage.SHRINKING if cyclic else Stage.PLAIN
    try:
        for _, graph in zip(range(3), search, strict=False):
            tile = search.scope.area.convex_part(search.scope.point).constraints()
            for other in corners_and_middle(tile)[:2]:
                timed = {tuple(map(name, trace)) for trace in timed_traces(network, other, depth)}
                assert graph_words(graph, depth) == timed, other
    except LimitReached:
        pytest.skip("too large for a quick test")


def test_a_clock_that_is_never_reset_does_not_keep_a_schedule_from_closing():
    model = parse_model("""
        var work, period, age : clock; cost : parameter;
        automaton task actions: ;
        loc busy: invariant work <= cost & period <= 10
            when work = cost goto idle;
        loc idle: invariant period <= 10 stop { work }
            when period = 10 do { work := 0; period := 0 } goto busy;
            when age >= 35 & work <= 4 goto idle;
        end
        init := { discrete = loc[task] := busy; continuous = work = 0 & period = 0 & age = 0 & cost >= 0; }
        end""")
    result = inverse_method(model, {"cost": 7}, limits=Limits(states=20_000))
    assert result.document()["region"] == [["cost > 4", "cost <= 10"]] and not result.shrunk


@pytest.mark.parametrize("seed", range(30 * ROUNDS))
def test_a_map_reads_every_coordinate_before_it_writes_any(seed):
    chance = random.Random(seed)
    source, kept = chance.randint(1, 4), 1
    point = [chance.randint(-9, 9) for _ in range(source)]
    numbers = [0, 0, 0, 1, 1, -2, Fraction(1, 3)]
    forms = [tuple(chance.choice(numbers) for _ in range(source + 1)) for _ in range(chance.randint(0, 4))]
    image = Map(source, kept, forms).apply(Polyhedron(source, box_piece([(value, value) for value in point])))
    values = [sum(c * v for c, v in zip(form, [*point, 1], strict=True)) for form in forms]
    assert image.vertices() == [(*point[:kept], *values)]


def random_constraints(chance, dimension):
    relations = [">=", ">=", ">", ">", "="]
    return [
        Constraint(tuple(chance.choices([-1, 0, 0, 1], k=dimension)), chance.randint(-1, 2), chance.choice(relations))
        for _ in range(chance.randint(0, 2))
    ]


def test_an_outline_does_not_depend_on_how_a_polyhedron_was_built():
    chance = random.Random(0)
    for dimension in [1, 2, 3] * 200 * ROUNDS:
        whole = Polyhedron(dimension, [part for _ in range(3) for part in random_constraints(chance, dimension)])
        cut = Constraint(tuple(chance.choices([-2, 1, 3], k=dimension)), chance.randint(-1, 2), ">")
        if not whole.is_empty():
            assert whole.outline() == whole.where(cut).hull(whole.where(cut.negated())).outline()
            assert whole.outline() == lean(whole).outline()
    square = Polyhedron(2, box_piece([(0, 1)] * 2))
    for cut in (Constraint((1, -1), 0, ">="), Constraint((1, 0), 0, ">")):
        assert square.outline() != square.where(cut).outline()


def test_polyhedra_are_joined_exactly_when_their_union_is_convex():
    chance = random.Random(0)
    some = functools.partial(random_constraints, chance)
    for dimension in [1, 2, 3] * 500 * ROUNDS:
        shared = some(dimension)
        first, second = (Polyhedron(dimension, shared + some(dimension)) for _ in range(2))
        convex = all(map(second.includes, subtract(first.hull(second), first.constraints())))
        assert (len(merge([first, second])) == 1) == convex
        assert (Joinable(lean(first)).join(lean(second)) is not None) == convex


@pytest.mark.parametrize("seed", range(30))
def test_bounding_boxes_never_rule_out_an_inclusion_or_a_touch(seed):
    chance, known, members = random.Random(seed), Candidates(), []
    scale = chance.choice([1, 1, 10**15])

    def face():
        return constraint(
            chance.choices([-3, -1, 0, 0, 1, 2], k=2), scale * chance.randint(-2, 6), chance.choice([">", ">="])
        )

    while len(members) < 25:
        if not (zone := Polyhedron(2, [face() for _ in range(chance.randint(1, 5))])).is_empty():
            assert list(known.around(zone)) == [each for each in members[::-1] if each.zone.includes(zone)]
            assert known.equal_to(zone) is next((e for e in known.around(zone) if zone.includes(e.zone)), None)
            known.add(new := Candidate(None, zone, None, 0))
            if len(members) % 3 == 2 and chance.random() < 0.5:
                other = members.pop(chance.randrange(len(members)))
                known.absorb(new, other, zone := zone.hull(other.zone))
            assert known.within(new) == [each for each in members if zone.includes(each.zone)]
            assert {each for each in members if each.zone.meets(zone)} <= set(known.partners(new, 26))
            members.append(new)


@pytest.mark.parametrize("seed", range(4))
def test_many_pieces_are_subtracted_exactly_and_a_budget_only_leaves_more(seed):
    chance, whole = random.Random(seed), Polyhedron(2, box_piece([(0, 20)] * 2))
    corners = [(chance.randrange(20), chance.randrange(20)) for _ in range(50)]
    pieces = [(*box_piece([(x, x + 3), (y, y + 3)]), constraint([1, 1], -x - y - 1, ">")) for x, y in corners]
    left, rough = subtract_all(whole, pieces), subtract_all(whole, pieces, most_cuts=10)
    assert len(rough) < len(left)
    for point in itertools.product(range(21), repeat=2):
        outside = not in_region(pieces, point)
        assert sum(part.holds(point) for part in left) == outside <= sum(part.holds(point) for part in rough)
