"""The native core's proofs that no run lasts, against the plain explorer and against polyhedra."""

import random
from contextlib import suppress

import pytest

from benchmarks.models import fischer
from pta.geometry.regions import as_region
from pta.linear import box_piece, in_region, point_piece
from pta.readers import as_properties, parse_model
from pta.runtime.limits import LimitReached, Limits
from synthesis import check
from synthesis.properties import Reductions, native_proofs
from synthesis.properties.ledger import Ledger
from synthesis.proving.provers import seeking
from tests.general.hybrid import ROUNDS
from tests.tiling.networks import RandomNetwork
from tests.uppaal.explorer import Explorer, RandomSystem

# Beats may come while the job runs, but only as many as fit into its time.
BEATS = """const int gap = 1; const int cost = 40;
process Job() { clock x; state Idle, Busy { x <= cost }; init Idle;
    trans Idle -> Busy { assign x = 0; }, Busy -> Idle { guard x >= cost; }; }
process Beat(const int[0,2] me) { clock y; state On; init On; trans On -> On { guard y >= gap + me; assign y = 0; }; }
system Job, Beat;"""


def asked(model, query):
    return seeking(model, as_properties(query, model)[0].formula, Reductions(native=False)).question


def proved(question, within, found=()):
    """Where the native core alone shows that there is no such run, once it is told where there is one."""
    ledger = Ledger(question.zones.allowed(within))
    for piece in found:
        ledger.add(ledger.allowed.where(*piece))
    question.native_prover(ledger).turn(3000, Limits(states=20_000))
    return as_region(ledger.cleared)


@pytest.mark.parametrize("seed", range(2, 2 + 4 * ROUNDS))
def test_leads_to_is_proved_exactly_where_the_plain_explorer_has_no_lasting_path(seed):
    chance = random.Random(seed)
    while True:  # it seldom holds, but for want of a cause
        system, (cause, effect) = RandomSystem(chance), chance.sample(range(3), 2)
        holds, is_caused = [], False
        for explorer in (Explorer(system, k) for k in range(4)):
            causes = {at for at in explorer.arcs if at.locations[0] == cause} if seed % 4 else {explorer.start}
            holds.append(not causes & explorer.lasting(lambda at, effect=effect: at.locations[0] != effect))
            is_caused |= holds[-1] and any(at.locations[0] != effect for at in causes)
        if is_caused:
            break
    model = parse_model(system.text(9), "xta", parameters=["k"])
    there = [f"{model.automata[0].name}.{model.automata[0].locations[each].name}" for each in (cause, effect)]
    question = asked(model, " --> ".join(there) if seed % 4 else f"A<> {there[1]}")
    region = proved(question, box_piece([(0, 3)]), [point_piece([k]) for k in range(4) if not holds[k]])
    assert all(holds[k] for k in range(4) if in_region(region, (k,)))
    assert [bool(proved(question, point_piece([k]))) for k in range(4)] == holds


@pytest.mark.parametrize("seed", range(3 * ROUNDS))
def test_no_proof_covers_a_run_that_polyhedra_find(seed):
    chance, box = random.Random(seed), box_piece([(0, 4)] * 2)
    query = ["#synth AF(loc[A0] = l1)", "A [ G (loc[A0] = l1 => F loc[A0] != l1) ]", "A0.l0 --> A0.l1"][seed % 3]
    while True:
        question = asked(RandomNetwork(chance, cyclic=True).model, query)
        with suppress(LimitReached):
            found = question.region(box, Limits(states=100))
            if found and found != as_region([question.zones.allowed(box)]):
                break
    for piece in proved(question, box, found):
        assert all(question.zones.allowed(piece).where(*other).is_empty() for other in found)


@pytest.mark.parametrize(("gap", "holds"), [(3, True), (0, False)])
def test_a_loop_counts_only_if_it_can_go_on_for_ever(gap, holds, monkeypatch):
    monkeypatch.setattr(native_proofs, "STATES_BEFORE_NATIVE", 1)
    model = parse_model(BEATS, "xta", parameters=["gap"])
    assert bool(proved(asked(model, "Job.Busy --> Job.Idle"), point_piece([gap]))) == holds
    assert check(model, "Job.Busy --> Job.Idle", at={"gap": gap}).verdict == holds


@pytest.mark.parametrize(("deadline", "holds"), [("t <= 10", True), ("t <= 11", False), ("t < 11", False)])
def test_the_cases_of_a_wide_broadcast_count_as_one_way_out(deadline, holds):
    """Taking the 256 cases out of the invariant one by one would last minutes."""
    text = f"""broadcast chan beat; clock t;
        process Node(const int[0,7] me) {{ clock x; state Idle, Busy; init Idle;
            trans Idle -> Busy {{ guard x >= 2; sync beat?; }}; }}
        process Hub() {{ state Wait {{ {deadline} }}, Sent; init Wait;
            trans Wait -> Sent {{ guard t >= 9 && t <= 10; sync beat!; }}; }}
        system Node, Hub;"""
    assert check(parse_model(text, "xta"), "A<> Hub.Sent").verdict == holds


def test_a_loop_through_the_end_of_the_watch_is_no_lasting_run():
    question = asked(fischer(3).build(), "process1.writing --> process1.waiting")
    assert in_region(proved(question, point_piece([2, 3])), (2, 3))


@pytest.mark.parametrize("seed", range(3 * ROUNDS))
def test_deadlocks_are_confined_where_the_plain_explorer_says(seed):
    system, query = RandomSystem(random.Random(seed)), f"A[] deadlock imply v != {seed % 3}"
    question = asked(parse_model(system.text(9), "xta", parameters=["k"]), query)
    for k in range(4):
        explorer = Explorer(system, k)
        holds = not any(at.v == seed % 3 and explorer.is_deadlocked(at) for at in explorer.arcs)
        assert bool(proved(question, point_piece([k]))) == holds
