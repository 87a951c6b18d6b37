"""The algorithms that choose among valuations, against plain explorers; and the engines against each other."""

import random

import pytest

from pta.linear import box_piece, in_region
from pta.readers import as_properties, parse_model
from pta.runtime.limits import LimitReached, Limits
from synthesis import check, synthesize
from synthesis.proving.proof import Proof
from tests.general.hybrid import ROUNDS, random_model, random_point
from tests.queries.plain import PlainChecker
from tests.queries.test_random_courses import BOX, FEW
from tests.queries.test_random_courses import random_model as plain_model
from tests.tiling.networks import RandomNetwork, TooLarge
from tests.timelocks.oracle import Bound, RandomModel


def traces_of(arcs, node=0):
    """Of an acyclic graph: every trace, with whether it is maximal."""
    yield (), not arcs[node]
    for step, target in arcs[node].items():
        yield from (((step, *rest), whole) for rest, whole in traces_of(arcs, target))


@pytest.mark.parametrize("seed", range(20 * ROUNDS))
def test_variants_of_the_inverse_method(seed):
    chance = random.Random(seed)
    network, reference = RandomNetwork(chance, cyclic=False), random_point(chance)
    values = f"p0 = {reference[0]} & p1 = {reference[1]}"
    fewer, some = (synthesize(network.model, f"#synth {name}({values})") for name in ("IMK", "IMunion"))
    assert fewer.soundness == some.soundness == "exact"
    try:
        own = dict(traces_of(network.traces(reference)))
        for point in (reference, *(random_point(chance) for _ in range(4))):
            theirs = dict(traces_of(network.traces(point)))
            assert fewer.holds(point) == (theirs.keys() <= own.keys())
            assert some.holds(point) == (theirs.keys() <= own.keys() and any(map(own.get, theirs)))
    except TooLarge:
        pytest.skip("too large for a quick test")


@pytest.mark.parametrize("seed", range(12 * ROUNDS))
def test_least_time_and_preserved_reachability(seed):
    chance = random.Random(seed)
    source, points = plain_model(chance, seed), [(chance.randint(0, 2), chance.randint(0, 2)) for _ in range(3)]
    model, goal = parse_model(source.text), "loc[A0] = l1"
    soonest = synthesize(model, f"#synth EFtmin({goal})", within=BOX, limits=FEW)
    alike = synthesize(model, f"#synth PRP({goal}, p0 = {points[0][0]} & p1 = {points[0][1]})", limits=FEW)
    best, verdicts = soonest.optimum and soonest.optimum.value, []
    for point in points:
        timer = Bound(source.clocks, "<=", int(best or 0) + 1)
        plain = PlainChecker(source, point, [timer])
        arrivals = [state for state in plain.reachable if state[0][0] == 1]
        verdicts.append(bool(arrivals))
        assert alike.holds(point) == (verdicts[-1] == verdicts[0]) or (
            alike.soundness == "under" and not alike.holds(point)
        )
        if soonest.complete and best is not None and best == int(best):
            early, in_time = (("clock", timer._replace(relation=sign, constant=best)) for sign in ("<", "<="))
            assert not any(plain.holds(early, state) for state in arrivals)
            assert not soonest.optimum.attained or soonest.holds(point) == any(
                plain.holds(in_time, s) for s in arrivals
            )
        assert not soonest.complete or best is not None or not arrivals


@pytest.mark.parametrize("seed", range(24 * ROUNDS))
def test_every_run_is_every_scheduler(seed):
    """The product against the backward analysis of probabilities, also with branches, stopwatches and rates."""
    chance = random.Random(seed)
    model = random_model(chance, cyclic=True) if seed % 2 else parse_model(RandomModel(chance).text)
    goal, deadline = (
        f"loc[A0] = l{chance.randint(0, 1)}",
        chance.choice(["<=2", "<3", "<=p0+1", "" if seed % 2 else "<1"]),
    )
    path = chance.choice([f"F{deadline} !({goal})", f"({goal}) U{deadline} loc[A0] = l1", f"G{deadline} {goal}"])
    point = random_point(chance)
    at, limits = dict(zip(BOX, point, strict=True)), Limits(states=150)
    for ours, theirs in (("A", "Pmin>=1"), ("E", "Pmax>0")):
        proof = Proof(model, as_properties(f"{ours} [ {path} ]", model), box_piece([(value, value) for value in point]))
        try:
            proof.advance(limits)
        except LimitReached:
            continue
        expected = check(model, f"{theirs} [ {path} ]", at=at, limits=limits).verdict
        assert expected is None or not in_region(proof.bad if expected else proof.good, point), path
