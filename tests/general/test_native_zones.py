"""The native zone core, against the search with polyhedra and against the plain explorer."""

import dataclasses
import math
import random
from contextlib import suppress
from fractions import Fraction

import pytest

from benchmarks.models import fischer, task_set
from pta import model as models
from pta.errors import InputError
from pta.geometry.polyhedra import Polyhedron
from pta.geometry.regions import as_region
from pta.linear import box_piece, in_region, point_piece
from pta.model.expressions import InLocation, Variable, constant
from pta.model.operations import operation
from pta.model.properties import Freedom
from pta.model.semantics import Network
from pta.model.steps import Synchronisation
from pta.readers import parse_model
from pta.readers.imiprop import parse_query
from pta.runtime.limits import LimitReached, Limits
from pta.zones.native import index
from pta.zones.native.kernel import kernel_for
from pta.zones.native.packing import packings
from pta.zones.native.search import PointSearch
from pta.zones.thresholds import Thresholds
from synthesis.properties import Reductions, RunQuestion, search, settling
from synthesis.properties.ledger import Ledger, OptimumLedger
from synthesis.properties.points import PointProver
from synthesis.queries.solving import synthesize
from tests.general.hybrid import ROUNDS, random_point, same_region
from tests.general.test_random_properties import locations_at
from tests.tiling.networks import RandomNetwork, TooLarge
from tests.uppaal.explorer import Explorer, RandomSystem

HALF = constant(Fraction(1, 2))
EXACT = Reductions(native=False)


def condition(model, text):
    return parse_query(f"#synth EF({text})", model).formula.path.operands[0]


def question(model, goal):
    return RunQuestion(model, condition(model, goal), EXACT)


def natively(asked, within=(), work=2000):
    """The ledger that the native core fills alone, and whether it is final."""
    ledger = Ledger(asked.zones.allowed(within))
    return ledger, PointProver(asked.zones, ledger).turn(work, Limits(states=20_000))


def check_against_polyhedra(asked, within):
    ledger, final = natively(asked, within)
    try:
        expected = asked.region(within, Limits(states=150))
    except LimitReached:
        return
    assert same_region(as_region(ledger.found) + expected, expected)
    assert not any(not part.where(*piece).is_empty() for part in ledger.cleared for piece in expected)
    assert not final or same_region(as_region(ledger.found), expected)


@pytest.mark.parametrize("seed", range(30 * ROUNDS))
def test_answers_agree_with_the_plain_explorer_and_with_polyhedra(seed):
    chance = random.Random(seed)
    network = RandomNetwork(chance, cyclic=seed % 4 > 0, negative=seed % 10 == 9)
    last = len(network.automata[0]) - 1
    asked = question(network.model, f"loc[A0] = l{last}")
    check_against_polyhedra(asked, box_piece([(0, 4)] * 2) if seed % 2 else ())
    whole, _ = natively(asked)
    for point in (random_point(chance) for _ in range(4)) if seed % 10 < 9 else ():
        try:
            arcs = network.traces(point)
        except TooLarge:
            continue
        reached = any(locations[0] == last for locations in locations_at(network, arcs).values())
        assert not in_region(as_region(whole.cleared if reached else whole.found), point)
        alone, final = natively(asked, point_piece(point))
        assert final and bool(alone.found) == reached, point


def with_channels(model, chance, untimed_receivers=0.9, random_edges=0.2):
    """Actions become channels, some urgent locations committed, some guards disjunctions and some edges random."""
    channels = [models.Channel(name, chance.random() < 0.5, chance.random() < 0.3) for name in "ab"]
    guards = [edge.guard for each in model.automata for at in each.locations for edge in at.edges]

    def changed(edge):
        channel = chance.choice([None, *channels])
        role = channel and chance.choice(["send", "receive"])
        guard = operation("or", [edge.guard, chance.choice(guards)]) if chance.random() < 0.2 else edge.guard
        if channel and (
            channel.urgent or (channel.broadcast and role == "receive" and chance.random() < untimed_receivers)
        ):
            guard = chance.choice([models.TRUE, condition(model, "n = 0")])
        branches = edge.branches
        if chance.random() < random_edges:
            branches = [
                dataclasses.replace(each, weight=HALF) for each in (*branches, models.Branch(chance.randrange(2)))
            ]
        return dataclasses.replace(
            edge, action=channel and channel.name, role=role, guard=guard, branches=tuple(branches)
        )

    def rewired(location):
        committed = chance.random() < 0.2
        edges = tuple(map(changed, location.edges))
        return dataclasses.replace(location, edges=edges, committed=committed, urgent=committed or location.urgent)

    automata = [
        dataclasses.replace(each, alphabet=(), locations=tuple(map(rewired, each.locations))) for each in model.automata
    ]
    return dataclasses.replace(
        model, automata=tuple(automata), channels=tuple(channels), simultaneous_updates=chance.random() < 0.2
    )


@pytest.mark.parametrize("seed", range(25 * ROUNDS))
def test_channels_and_committed_locations_agree_with_polyhedra(seed):
    chance = random.Random(seed)
    while len((network := RandomNetwork(chance, cyclic=True)).automata) < 2:
        pass
    model = with_channels(network.model, chance)
    goal = " & ".join(f"loc[{each.name}] = {chance.choice(each.locations[1:]).name}" for each in model.automata[:2])
    try:
        check_against_polyhedra(question(model, goal), box_piece([(0, 4)] * 2))
    except InputError as error:
        assert "different values in the same step" in str(error)


@pytest.mark.parametrize("seed", range(6 * ROUNDS))
def test_priorities_and_timed_receivers_agree_with_polyhedra(seed):
    chance, box = random.Random(seed), box_piece([(0, 4)] * 2)
    while True:  # until the answer depends on the parameters
        while len((network := RandomNetwork(chance, cyclic=True, negative=seed % 5 == 4)).automata) < 2:
            pass
        model = with_channels(network.model, chance, 0.2, 0)
        ranked = tuple(
            dataclasses.replace(each, priority=chance.randrange(1 + (seed % 4 > 0))) for each in model.automata
        )
        model = dataclasses.replace(model, automata=ranked, simultaneous_updates=False)
        asked = RunQuestion(model, Freedom("deadlock") if seed % 2 else InLocation(1, 1), EXACT)
        with suppress(LimitReached):
            region = asked.region(box, Limits(states=100))
            if region and not same_region(region, as_region([asked.zones.allowed(box)])):
                break
    check_against_polyhedra(asked, box)


def one_automaton(body, declarations="", start=""):
    return parse_model(f"""var x, y : clock; p : parameter; n : int; {declarations}
        automaton A actions: ; {body} loc goal: invariant True end
        init := {{ discrete = loc[A] := a, n := 0 {start}; continuous = x = 0 & y = 0 & p >= 0; }} end""")


def region_of(model, within=()):
    ledger, final = natively(question(model, "loc[A] = goal"), within)
    assert final
    return [[part.text(["p"]) for part in piece] for piece in as_region(ledger.found)]


def test_arrays_functions_and_bounds_that_read_variables():
    model = one_automaton(
        """loc a: invariant x <= rational_of_int(cost[n])
           when x = rational_of_int(cost[n]) & n < 2 do { x <- 0; n <- after(n); half <- half + 2 } goto a;
           when n = 2 & y <= p * half / 8 goto goal;""",
        "cost : int array(3); half : rational; fn after(k : int) : int begin return k + 1 end",
        ", cost := [3, 40, 5], half := 0",
    )
    assert region_of(model) == [["p >= 86"]]


@pytest.mark.parametrize("number", [10**6, 10**12, 10**30])
def test_a_number_that_does_not_fit_takes_wider_bounds(number):
    model = one_automaton(f"""loc a: invariant x <= {number}
        when x = {number} & n < 700 do {{ x <- 0; n <- n + 1 }} goto a;
        when n = 700 & y <= p goto goal;""")
    assert region_of(model, point_piece([700 * number])) == [[f"p = {700 * number}"]]
    assert region_of(model, point_piece([700 * number - Fraction(1, 3)])) == []


@pytest.mark.parametrize("others", [4, 9])
def test_a_coefficient_that_does_not_fit_takes_wider_bounds(others):
    names = [f"q{i}" for i in range(others)]
    model = parse_model(f"""var x, y : clock; p, {", ".join(names)} : parameter; n : int;
        automaton A actions: ;
        loc a: invariant x <= p when x = p & n < 40 do {{ x <- 0; n <- n + 1 }} goto a;
          when n = 40 & y < q0 goto goal;
        loc goal: invariant True end
        init := {{ discrete = loc[A] := a, n := 0; continuous = x = 0 & y = 0 & p >= 0; }} end""")
    assert next(packings(1 + others)).most_times([1, *[0] * (1 + others)]) < 40
    ledger, final = natively(question(model, "loc[A] = goal"))
    assert final and [part.text(model.parameters) for part in ledger.found[0].constraints()].count("40*p < q0") == 1


def test_what_the_core_cannot_do_is_left_to_polyhedra():
    squared = "n <- n * n + 3037000500"
    for update, guard in ((squared, f"n > {2**70}"), (squared, f"n - {2**62} > {2**62}"), ("r <- r + 1/3", "r = 1")):
        body = f"loc a: invariant True when True do {{ {update} }} goto a; when {guard} goto goal;"
        model = one_automaton(body, "r : rational;", ", r := 0")
        ledger, final = natively(question(model, "loc[A] = goal"))
        assert not final and not ledger.found and not ledger.cleared
        assert synthesize(model, "#synth EF(loc[A] = goal)").region == synthesize(model, "#synth EF(True)").region


def test_a_fault_is_reported_as_the_exact_semantics_words_it():
    body = (
        "loc a: invariant True when x >= 1 do { x <- 0; n <- n + 1; cell[n] <- 1 } goto a; when cell[0] = 1 goto goal;"
    )
    with pytest.raises(InputError, match=r"the index 2 is out of the range 0\.\.1, in the state"):
        region_of(one_automaton(body, "cell : int array(2);", ", cell := [0, 0]"))


@pytest.mark.parametrize("algorithm", ["AGnot({})", "EFpmin({}, write)"])
def test_a_large_search_hands_over_to_the_core(algorithm, monkeypatch):
    query = "#synth " + algorithm.format("loc[process1] = critical & loc[process2] = critical")
    expected = synthesize(parse_model(fischer(2).text()), query, reductions=EXACT)
    monkeypatch.setattr(search, "STATES_BEFORE_NATIVE", 20)
    found = synthesize(parse_model(fischer(6).text()), query, limits=Limits(states=100_000))
    assert found.soundness == "exact" and same_region(found.region, expected.region)


def test_an_optimum_that_is_not_attained_waits_for_the_polyhedra():
    model = one_automaton("loc a: invariant True when x >= 10 & x = p goto goal; when x = 3 & x <= p goto goal;")
    zones = question(model, "loc[A] = goal").zones
    greatest, least = (OptimumLedger(zones.allowed(), 0, sign) for sign in (-1, 1))
    assert not PointProver(zones, greatest).turn(2000, Limits()) and greatest.best == (-math.inf, True)
    assert PointProver(zones, least).turn(2000, Limits()) and least.best == (3, False)


@pytest.mark.parametrize("seed", range(15 * ROUNDS))
def test_uppaal_systems_agree_with_their_plain_explorer(seed):
    chance = random.Random(seed)
    model = parse_model((system := RandomSystem(chance)).text(9), "xta", parameters=["k"])
    places = [operation("=", [Variable(0, "int"), constant(seed % 3)]), InLocation(0, 1 + seed % 2)]
    ledger, final = natively(RunQuestion(model, operation("and", places), EXACT), box_piece([(0, 3)]))
    for k in range(4):
        reached = any(at.v == seed % 3 and at.locations[0] == 1 + seed % 2 for at in Explorer(system, k).arcs)
        assert not in_region(as_region(ledger.cleared if reached else ledger.found), (k,))
        assert not final or in_region(as_region(ledger.found), (k,)) == reached


@pytest.mark.parametrize("seed", range(8 * ROUNDS))
def test_deadlocks_agree_with_the_plain_explorer(seed):
    chance = random.Random(seed)
    while True:  # most random systems are stuck for every value
        system = RandomSystem(chance)
        stuck = [any(map((explorer := Explorer(system, k)).is_deadlocked, explorer.arcs)) for k in range(4)]
        if not all(stuck) or seed % 4 == 0:
            break
    asked = RunQuestion(parse_model(system.text(9), "xta", parameters=["k"]), Freedom("deadlock"), EXACT)
    ledger, final = natively(asked, box_piece([(0, 3)]))
    assert final and [in_region(as_region(ledger.found), (k,)) for k in range(4)] == stuck


@pytest.mark.parametrize("seed", range(8 * ROUNDS))
def test_deadlocks_agree_with_polyhedra(seed):
    chance, box = random.Random(seed), box_piece([(0, 4)] * 2)
    while True:
        network = RandomNetwork(chance, cyclic=True, negative=seed % 10 == 9)
        asked = RunQuestion(network.model, Freedom("deadlock"), EXACT)
        with suppress(LimitReached):
            if not same_region(asked.region(box, Limits(states=150)), as_region([asked.zones.allowed(box)])):
                break
    check_against_polyhedra(asked, box)


@pytest.mark.parametrize(
    ("priorities", "other", "sought"),
    [("", "", Freedom("deadlock")), ("chan priority default < b;", ", held -> other { }", "loc[R] = other")],
)
def test_a_committed_receiver_that_stays_out_lets_no_broadcast_go(priorities, other, sought):
    """So that broadcast is no way out, and blocks no move of a lower priority."""
    text = f"""const int k = 1; broadcast chan b; clock x; {priorities}
        process S() {{ state on; init on; trans on -> on {{ sync b!; }}; }}
        process R() {{ state held, heard, other; commit held; init held;
            trans held -> heard {{ guard x >= k; sync b?; }}{other}; }}
        system S, R;"""
    model = parse_model(text, "xta", parameters=["k"])
    asked = question(model, sought) if other else RunQuestion(model, sought, EXACT)
    ledger, final = natively(asked, box_piece([(0, 2)]))
    assert final and [in_region(as_region(ledger.found), (k,)) for k in range(3)] == [False, True, True]


def test_a_time_limit_stops_the_core_within_one_zone():
    """The oldest clock is always a way out, but showing that divides the zone by the order of all the clocks."""
    clocks = [f"x{i}" for i in range(13)]
    model = parse_model(f"""var {", ".join(clocks)} : clock;
        automaton A actions: ;
        loc a: invariant {" & ".join(f"{x} < 3" for x in clocks)} {" ".join(f"when {x} >= 2 goto a;" for x in clocks)}
        end init := {{ discrete = loc[A] := a; continuous = {" & ".join(f"{x} >= 0" for x in clocks)}; }} end""")
    network = Network(model)
    at_point = PointSearch(kernel_for(network, None, Thresholds(network), next(packings(0))), Polyhedron(0), [], ())
    with Limits(deadline=0).enforced(), pytest.raises(LimitReached):
        at_point.advance(1)


def test_the_core_knows_every_field_of_a_model():
    """It must play a new construct, or refuse it in `refuse_unsupported`. Only then add the field here."""
    known = {
        models.Branch: "target updates weight",
        models.Edge: "guard action branches place role free_branches",
        models.Location: "name edges invariant urgent accepting flows delay place committed exit_rate",
        models.Automaton: "name locations alphabet initial sends priority observer",
        models.Channel: "name broadcast urgent priority",
        Synchronisation: "number action ports optional sender internal urgent priority",
    }
    for kind, names in known.items():
        assert {field.name for field in dataclasses.fields(kind)} == set(names.split())


@pytest.mark.parametrize("seed", range(3 * ROUNDS))
def test_the_index_of_zones_leaves_out_no_cover(seed, monkeypatch):
    """With one zone to a list, every state has a tree. Which zones are stored does not depend on how they are found."""
    chance = random.Random(seed)
    tasks = [(1, chance.randint(1, 2), period) for period in (chance.randint(5, 8), "p", "q")]
    model = (task_set(tasks, preemptive=False) if seed % 2 else fischer(3 + seed % 4 // 2)).build()
    point, counts = point_piece([chance.randint(9, 13), chance.randint(12, 17)]), []
    for longest in (1, 10**6):
        monkeypatch.setattr(index, "_LONGEST_LIST", longest)
        asked = question(model, "missed" if seed % 2 else "turn > 9")
        ledger, final = natively(asked, box_piece([(9, 10), (12, 13)]) if seed % 6 == 0 else point)
        counts.append((final, ledger.native_states, as_region(ledger.found)))
    assert counts[0] == counts[1] and counts[0][0] and counts[0][1] > 20


def test_a_fault_of_two_among_many_automata_is_found_early(monkeypatch):
    monkeypatch.setattr(settling, "_ZONES_BEFORE_SCOUTING", 0)
    monkeypatch.setattr(settling, "_SLICE", 100)
    asked = question(fischer(9).build(), "loc[process1] = critical & loc[process2] = critical")
    ledger, final = natively(asked, point_piece([3, 2]))
    assert final and len(ledger.example.trace) == 6 and ledger.native_states < 3000
