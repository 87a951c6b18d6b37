import dataclasses
import itertools
import math
import random
from fractions import Fraction

import pytest

import smc
from pta.errors import InputError
from pta.model.evaluation import Environment, compile_expression
from smc import Accuracy
from tests.simulation.support import chance, holds, network, prism, simulation

DONE = "loc done: invariant True loc other: invariant True"


def single(locations, **options):
    return network({"A": ("a, b", f"{locations} {DONE}")}, **options)


def test_one_compilation_serves_every_point():
    racers = {
        name: ("", f"loc l0: invariant {limit} when True goto done; {DONE}")
        for name, limit in [("A", "x <= p"), ("B", "y <= 1")]
    }
    race = simulation(network(racers, declarations="p : parameter;"), "P>=0.6 [ loc[B] = l0 U loc[A] = done ]")
    for point, exact in [(Fraction(1, 2), 0.75), (2, 0.25), (0, 1)]:
        low, high = race.estimate({"p": point}, Accuracy(1e-6)).interval
        assert low <= exact <= high
        assert race.test({"p": point}).verdict == (exact > 0.6)
    run = race.find_run("violating", {"p": Fraction(1, 2)}, seed=3, task=2)
    assert run.value is False and run.steps[-1].state["loc[B]"] == "done" and run.steps[-1].time < 0.5
    assert race.replay({"p": Fraction(1, 2)}, 3, 2, run.number) == run
    assert race.find_run("violating", {"p": 0}, seed=3, among=1000) is None


def test_delays_start_when_an_edge_is_first_enabled():
    assert holds(chance(single("loc l0: invariant x <= 5 when x >= 1 goto done;"), "F<=2 loc[A] = done"), 1 / 4)
    assert holds(
        chance(single("loc l0: invariant True when x >= 1 & x <= 3 goto done;"), "F loc[A] = done"), 1 - math.exp(-2)
    )
    gap = single("loc l0: invariant x <= 4 when x <= 1 goto done; when x >= 3 goto other;")
    assert holds(chance(gap, "F loc[A] = done"), 1 / 4)


def test_enabled_edges_and_instants_are_equally_likely():
    assert holds(
        chance(single("loc l0: invariant x <= 1 when True goto done; when x >= 1/2 goto other;"), "F loc[A] = other"),
        1 / 4,
    )
    assert holds(
        chance(single("loc l0: invariant True when x = 1/3 goto done; when x = 1 goto other;"), "F loc[A] = done"),
        1 / 2,
    )


def test_equalities_are_hit_and_strict_bounds_respected_after_many_steps():
    ticker = "loc l0: invariant x <= p when x = p do { x := 0, n := n + 1 } goto l0;"
    edges = "when y = q goto done; when y < q & n = 1000001 goto other; when y > q goto other;"
    model = network(
        {"T": ("", ticker), "A": ("", f"loc l0: invariant y <= q {edges} {DONE}")},
        declarations="p, q : parameter; n : int;",
        discrete="n := 0",
    )
    tie = simulation(model, "P=? [ F<=q loc[A] = done & n = 1000000 ]")
    for period in (Fraction(1, 10), Fraction(1, 3), Fraction(7, 10**9), Fraction(10**9, 7)):
        assert tie.source({"p": period, "q": 10**6 * period}, 1)(0, 1).successes == 1


def test_sums_of_parameters_are_exact():
    stages = """loc l0: invariant x <= p when x = p do { x := 0 } goto l1;
        loc l1: invariant x <= q when x = q & y = r goto done; when x = q & y > r goto other;"""
    late = simulation(single(stages, declarations="p, q, r : parameter;"), "P=? [ F loc[A] = other ]")
    for third, expected in [("0.3", 0), ("0.299999999999", 10)]:
        tally = late.source({"p": Fraction("0.1"), "q": Fraction("0.2"), "r": Fraction(third)}, 1)(0, 10)
        assert (tally.successes, tally.timelocks) == (expected, 0)


def test_bounds_of_properties_are_strict_or_not():
    model = single("loc l0: invariant x <= 1/3 when x = 1/3 goto done;")
    paths = {"F<=1/3 loc[A] = done": 1, "F<1/3 loc[A] = done": 0, "F>1/3 loc[A] = l0": 0, "F>=1/3 loc[A] = l0": 1}
    paths |= {"F loc[A] = l0 & x >= 1/3": 1, "G (loc[A] = l0 => x <= 1/3)": 1, "F<=2 x > 2": 0, "F<=2 x = 1.5": 1}
    paths |= {"F G>0 loc[A] = l0": 0, "G F>0 loc[A] = done": 1, "F<=1/4 F<=1/12 loc[A] = done": 1}
    for path, expected in paths.items():
        assert chance(model, path, samples=5).estimate == expected, path


def test_stopwatches_flows_and_linear_updates():
    model = single(
        """loc l0: invariant y <= 2 stop {x} when y = 2 do { y := 0 } goto l1;
        loc l1: invariant 2*x + y <= 7 flow {x' = 3} when 2*x + y = 7 do { y := x + y } goto l2;
        loc l2: invariant y >= 0 flow {y' = -2} when y = 0 goto done;"""
    )
    run = simulation(model, "P=? [ F loc[A] = done ]").replay({}, 1)
    assert [step.time for step in run.steps] == pytest.approx([0, 2, 3, 5])
    assert run.steps[-1].state == {"loc[A]": "done", "x": pytest.approx(5), "y": pytest.approx(0)}
    assert chance(model, "G<=4 abs(x - y) <= 2", samples=5).estimate == 1
    assert chance(model, "G<=4.1 abs(x - y) <= 2", samples=5).estimate == 0


def test_an_edge_needs_the_invariants_after_it():
    model = single(
        "loc l0: invariant x <= 10 when True goto l1; loc l1: invariant x >= 2 & x <= 4 when True goto done;"
    )
    assert holds(chance(model, "F<=3 loc[A] = l1"), 1 / 2)
    foreign = network(
        {
            "A": ("", f"loc l0: invariant x <= 4 when True do {{ n := 1 }} goto done; {DONE}"),
            "B": ("", "loc l0: invariant n*3 <= y"),
        },
        declarations="n : int;",
        discrete="n := 0",
    )
    assert holds(chance(foreign, "F<=3.5 n = 1"), 1 / 2)


def test_a_listener_does_not_change_the_senders_delay():
    sender = ("a", f"loc l0: invariant x <= 20 when x >= 4 sync a goto done; {DONE}")
    watchdog = """loc l0: invariant y <= 8 when True sync a goto done; when y = 8 goto other;
        loc done: invariant True loc other: invariant True when True sync a goto other;"""
    assert holds(chance(network({"W": ("a", watchdog), "S": sender}), "F loc[W] = done"), 1 / 4)
    unhurried = ("a", f"loc l0: invariant True delay {{ exponential(1/8) }} when True sync a goto done; {DONE}")
    everywhere = watchdog.replace("loc done: invariant True", "loc done: invariant True when True sync a goto done;")
    assert holds(chance(network({"W": ("a", everywhere), "S": unhurried}), "F loc[W] = done"), 1 - math.exp(-1))


def test_blocking_narrows_the_window_and_a_deadline_forces_a_step():
    sender = ("a", f"loc l0: invariant x <= 10 when x >= 1 sync a goto done; {DONE}")
    late = ("a", f"loc l0: invariant True when y >= 6 sync a goto done; {DONE}")
    assert holds(chance(network({"S": sender, "R": late}), "F<=7 taken(a)"), 1 / 4)
    hurried = ("a", f"loc l0: invariant y <= 2 when True sync a goto done; {DONE}")
    answer = chance(network({"S": sender, "R": hurried}), "F[2,2] loc[R] = l0")
    assert holds(answer, 8 / 9) and not answer.outcome.tally.timelocks


def test_urgency_branches_and_draws():
    model = single(
        """urgent loc l0: invariant True when True choose { 1/4: goto other; 3/4: do { d := uniform(1, 3) } goto l1; };
        loc l1: invariant x <= d when x = d goto done;""",
        declarations="d : rational;",
        discrete="d := 0",
    )
    assert holds(chance(model, "F<=1.5 loc[A] = done"), 3 / 16)


def test_a_stated_delay_is_not_drawn_again_when_others_move():
    waiting = ("", f"loc l0: invariant True delay {{ normal(5, 1) }} when True goto done; {DONE}")
    ticker = ("", "loc l0: invariant y <= 1/2 when y = 1/2 do { y := 0 } goto l0;")
    assert holds(chance(network({"A": waiting, "T": ticker}), "F<=4 loc[A] = done"), 0.158655)


def test_priorities():
    edges = "loc l0: invariant x <= 4 when True sync a goto done; when x >= 1 & x <= 2 sync b goto other;"
    model = single(edges)
    assert holds(chance(model, "F taken(b)"), 1 / 8)
    assert holds(chance(dataclasses.replace(model, priorities=(("a", "c"), ("c", "b"))), "F taken(b)"), 1 / 4)


def test_timelocks_are_reported_and_reach_no_goal():
    model = single("loc l0: invariant x <= 2 when True goto l1; loc l1: invariant x < 3 when x >= 3 goto done;")
    answer = chance(model, "F loc[A] = done", samples=50, run="timelock")
    assert (answer.estimate, answer.document()["timelocks"]) == (0, 50)
    assert answer.run.ending == "timelock" and "time cannot pass 3" in repr(answer)


def test_a_zero_time_loop_with_no_way_out_is_a_timelock():
    model = single("loc l0: invariant x <= 1 when True goto l1; loc l1: invariant x <= 1 when True goto l0;")
    answer = chance(model, "F<=2 loc[A] = done", samples=50, run="timelock")
    assert (answer.estimate, answer.document()["timelocks"]) == (0, 50) and "time cannot pass 1" in repr(answer)


def test_zeno_runs_with_a_way_out_are_reported_and_undecided():
    model = single("loc l0: invariant x <= 0 when True choose { 1/10000000: goto done; 9999999/10000000: goto l0; };")
    answer = smc.check(model, "P=? [ F<=2 loc[A] = done ]", seed=1, max_steps=1000)
    assert answer.interval == (0, 1) and answer.document()["zeno"] == answer.samples and "Zeno" in repr(answer)


def test_clocks_start_at_their_least_value():
    model = single(
        "loc l0: invariant x <= 5 when x = 5 goto done;",
        declarations="p : parameter;",
        continuous="x >= p & y = x + 1 & p > 0",
    )
    simulated = simulation(model, "P=? [ F loc[A] = done ]")
    assert simulated.replay({"p": 2}, 1).steps[0].state == {"loc[A]": "l0", "x": 2, "y": 3}
    for point in (0, 6):
        with pytest.raises(InputError, match="initial constraint"):
            simulated.replay({"p": point}, 1)


def test_probabilistic_timed_automata_in_the_prism_language():
    model = prism(
        """pta module m s : [0..2]; x : clock; invariant (s=0 => x<=2) endinvariant
        [] s=0 & x>=1 -> 0.5 : (s'=1) + 0.25 : (x'=0) + 0.25 : (s'=2);
        [] s>0 -> true; endmodule rewards s=0 : 1; endrewards"""
    )
    assert holds(chance(model, "F s=1", samples=5000), 2 / 3)
    assert holds(smc.check(model, "R=? [ F s>0 ]", seed=1), 2)
    with pytest.raises(InputError, match="cannot find Pmax"):
        smc.check(model, "Pmax=? [ F s=1 ]")


def random_network(rng):
    def bound(relations):
        return f"{rng.choice(['x', 'y', 'x - y'])} {rng.choice(relations)} {rng.randint(1, 9)}/3"

    def location(index):
        edges = "".join(
            f"when {rng.choice(['True', bound(['<', '<=', '=', '>=', '>'])])} {rng.choice(['', '', 'sync a'])} "
            f"do {{ {rng.choice(['', 'x := 0', 'y := 0', 'x := 0, y := 0'])} }} goto l{rng.randrange(3)};"
            for _ in range(3)
        )
        return f"loc l{index}: invariant {rng.choice(['True', bound(['<', '<=']), bound(['<='])])} {edges}"

    return network({name: (a, "\n".join(map(location, range(3)))) for name, a in (("A", "a!"), ("B", "a"))})


def satisfied(condition, clocks):
    """Exactly, once times that are within rounding of a third are put on it."""
    snapped = [Fraction(round(3 * c), 3) if abs(3 * c - round(3 * c)) < 1e-14 * 30 else Fraction(c) for c in clocks]
    difference = 3 * (clocks[0] - clocks[1])
    if abs(difference - round(difference)) < 1e-13 and snapped[0].denominator > 3:
        snapped[0] = snapped[1] + Fraction(round(difference), 3)
    return compile_expression(condition)(Environment(clocks=snapped))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(6))
def test_no_run_breaks_a_guard_or_an_invariant(seed):
    model = random_network(random.Random(seed))
    simulated, steps = simulation(model, "P=? [ G{steps}<=12 loc[A] = l0 | loc[A] != l0 ]"), 0
    for number in range(60):
        run = simulated.replay({}, 1, 0, number).steps
        for before, after in itertools.pairwise(run):
            steps += 1
            clocks = [before.state[clock] + after.time - before.time for clock in "xy"]
            fitting = []
            for automaton in model.automata:
                source, target = (int(step.state[f"loc[{automaton.name}]"][1]) for step in (before, after))
                assert satisfied(automaton.locations[source].invariant, clocks)
                assert satisfied(automaton.locations[target].invariant, [after.state[clock] for clock in "xy"])
                edges = [edge for edge in automaton.locations[source].edges if edge.action == after.action]
                fitting.append(any(e.branches[0].target == target and satisfied(e.guard, clocks) for e in edges))
            assert (all if after.action else any)(fitting)
    assert steps > 50


def test_steps_of_others_at_an_instant_do_not_favour_it():
    chooser = ("", f"loc l0: invariant True when x = 1 goto done; when x = 2 goto other; {DONE}")
    ticker = ("", "loc l0: invariant y <= 1/2 when y = 1/2 do { y := 0 } goto l0;")
    assert holds(chance(network({"A": chooser, "T": ticker}), "F<=3 loc[A] = done"), 1 / 2)


def test_quatex_reads_clocks_and_its_own_arguments():
    model = single("loc l0: invariant x <= 4 when True goto done;")
    text = "Late(limit) = if loc[A] = done then x > limit else # Late(limit) fi; eval E[ Late(3) ]"
    assert holds(smc.check(model, text, seed=1), 1 / 4)


def test_what_becomes_of_a_trapped_run_does_not_depend_on_earlier_runs():
    doomed = """loc l0: invariant x <= 1 when True goto done; when True goto l1;
        loc l1: invariant x <= 1 & y <= 60 when x > 0 & y < 59 do { x := 0 } goto l1;"""
    model = single(doomed)
    warm = simulation(model, "P=? [ F loc[A] = done ]").source({}, 1)
    warm(0, 2000)
    fresh = simulation(model, "P=? [ F loc[A] = done ]").source({}, 1)(0, 300)
    assert warm(0, 300) == fresh and fresh.timelocks > 0
