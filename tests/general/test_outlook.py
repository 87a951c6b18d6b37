"""Foresight from the control graph: it leaves work out, and never changes an answer."""

import random

import pytest

from pta.linear import in_region
from pta.model.semantics import Network
from pta.readers import parse_model
from synthesis.properties import Reductions, outlook, search
from synthesis.properties.zones import OpenZones
from synthesis.queries.solving import synthesize
from synthesis.runs import replay
from tests.general.hybrid import ROUNDS, same_region
from tests.uppaal.explorer import Explorer, RandomSystem

BLIND = Reductions(foresight=False)


@pytest.fixture
def at_once(monkeypatch):
    """The outlook is complete before the search begins."""
    plain = OpenZones.look_ahead

    def look_ahead(zones, *known):
        plain(zones, *known)
        if zones.outlook:
            zones.outlook.advance(10**6)

    monkeypatch.setattr(OpenZones, "look_ahead", look_ahead)
    monkeypatch.setattr(outlook, "_WORK_FOR_AN_EDGE", 10**4)


def random_shop(chance):
    """Jobs that report to a checker, with now and then something that a bound on the time left must not overlook."""

    def seldom(usual, *others):
        return chance.choice(others) if chance.random() < 0.12 else usual

    lines = ["var c0, c1, time : clock; p0, p1 : parameter; n : int;"]
    for job in range(2):
        lines.append(f"automaton J{job} actions: done{job}, both;")
        for place in range(3):
            clock, wait = seldom(f"c{job}", f"c{1 - job}"), chance.choice(["1", "2", "3", "p0", "p0 + 1", "3 - p0"])
            flow = seldom("", *(f"flow {{c{job}' = {rate}}}" for rate in ("0", "1/2", "2", "-1")))
            flow = flow or seldom("", "", "flow {time' = 0}")
            lines.append(f"loc l{place}: invariant {seldom('True', f'{clock} <= {wait}')} {flow}")
            for target in [place + 1, *chance.sample(range(4), chance.random() < 0.4)]:
                guard = f"{seldom(clock, f'2 * {clock}')} {chance.choice(['>=', '>=', '=', '>', '<='])} {wait}"
                update = seldom(f"c{job} := 0", "", "", f"c{job} := 2", f"c{1 - job} := 0", "time := 0", "n := 1")
                action = f"sync done{job}" if target == 3 else seldom("", "sync both")
                lines.append(
                    f"when {seldom(guard, 'True', guard + ' & n = 0')} {action} do {{{update}}} goto l{target};"
                )
        lines += ["loc l3: invariant True", "end"]
    deadline, place = chance.choice(["time <= p1", "time < p1", "2 * time <= 11"]), chance.randrange(5)
    lines.append("automaton C actions: done0, done1;")
    for count in range(3):
        lines.append(f"loc k{count}: invariant {seldom(deadline, 'True') if place < 2 else 'True'}")
        for job in range(2 * (count < 2)):
            guard = seldom(deadline, "True") if place == 2 else "True"
            lines.append(f"when {guard} sync done{job} goto k{count + 1};")
    start = ["time = 0", seldom("c0 = 0", "c0 = -3", "c0 >= 0"), "c1 = 0", seldom("p0 >= 0", "p0 >= -2"), "p1 >= 0"]
    places = "loc[J0] := l0, loc[J1] := l0, loc[C] := k0, n := 0"
    lines.append(f"end init := {{ discrete = {places}; continuous = {' & '.join(start)}; }} end")
    goal = chance.choice(["loc[C] = k2", "loc[C] = k2", "loc[C] = k1 & n = 1", "loc[C] = k2 or loc[J0] = l2"])
    queries = [f"EF(({goal}) & {deadline})", f"EF_[0, {chance.choice(['p1', '5'])}] ({goal})", f"EFtmin({goal})"]
    return "\n".join(lines), chance.choice([f"EF({goal})", f"EFpmin({goal}, p1)"] if place < 3 else queries)


def check_shop(seed):
    text, query = random_shop(random.Random(seed))
    model = parse_model(text)
    expected, found = (
        synthesize(model, f"#synth {query}", state_limit=300, reductions=r) for r in (BLIND, Reductions())
    )
    if not (expected.complete and found.complete):
        assert not expected.complete or same_region(found.region + expected.region, expected.region)
        return
    assert found.optimum == expected.optimum
    assert (found.optimum and not found.optimum.attained) or same_region(found.region, expected.region)
    for witness in synthesize(model, f"#witness {query}", state_limit=1000).witnesses if seed % 3 == 0 else ():
        assert replay(Network(model), witness.run)


@pytest.mark.parametrize("seed", range(120 * ROUNDS))
def test_deadlines_cut_off_no_run_that_is_in_time(seed, at_once):
    check_shop(seed)


@pytest.mark.parametrize("seed", range(20 * ROUNDS))
def test_it_may_come_in_the_middle_of_a_search(seed, monkeypatch):
    monkeypatch.setattr(outlook, "_ZONES_BEFORE", 0)
    monkeypatch.setattr(search, "_SHORT_TURN", 2)
    check_shop(10**6 + seed)


@pytest.mark.parametrize("seed", range(25 * ROUNDS))
def test_channels_and_priorities_agree_with_the_plain_explorer(seed, at_once):
    system, k = RandomSystem(random.Random(3000 + seed)), seed % 4
    model, reached = parse_model(system.text(k), "xta"), {at.locations[:2] for at in Explorer(system, k).arcs}
    for first, second in ((1, 1), (1, 2), (2, 1), (2, 2), (0, 2)):
        found = synthesize(model, f"E<> P0.l{first} && P1.l{second}", state_limit=20_000)
        assert in_region(found.region, ()) == ((first, second) in reached)


PLAIN = {
    "first": "True do {c := 0}",
    "flow": "",
    "second": "c >= 4",
    "last": "time <= d",
    "other": "True",
    "start": "c = 0",
    "goal": "",
}


@pytest.mark.parametrize(
    ("changes", "soonest"),
    [
        ({}, 4),
        ({"flow": "flow {c' = 2}"}, 2),
        ({"flow": "stop {time}"}, 0),
        ({"first": "True do {c := 3}"}, 1),
        ({"second": "c >= 4 do {time := 0}"}, 0),
        ({"start": "c = -3", "first": "True", "other": "True do {c := 0}"}, 4),
        ({"second": "c >= 4 goto l2; when c >= p + 4"}, 2),
        ({"second": "time <= d", "last": "True", "other": "time >= 4", "goal": "& loc[K] = k1"}, 0),
    ],
)
def test_what_a_sum_of_waits_must_not_overlook(changes, soonest, at_once):
    parts = PLAIN | changes
    text = """var c, time : clock; d, p : parameter;
        automaton J loc l0: invariant True when {first} goto l1;
        loc l1: invariant True {flow} when {second} goto l2; loc l2: invariant {last} end
        automaton K loc k0: invariant True when {other} goto k1; loc k1: invariant True end
        init := {{ discrete = loc[J] := l0, loc[K] := k0; continuous = {start} & time = 0 & d >= 0 & p >= -2; }} end"""
    found = synthesize(parse_model(text.format(**parts)), f"#synth EFpmin(loc[J] = l2 {parts['goal']}, d)")
    assert found.optimum.value == soonest


def test_a_clock_that_runs_backwards_before_its_reset_adds_no_wait(at_once):
    """It leaves l1 at time 3, when c is -3, and waits 4 more."""
    model = parse_model("""var c, time : clock;
        automaton J loc l0: invariant True when c = 0 goto l1;
        loc l1: invariant True flow {c' = -1} when time >= 3 & c <= 0 do {c := 0} goto l2; when c >= 5 goto l3;
        loc l2: invariant True when c >= 4 goto l3; loc l3: invariant time <= 7 end
        init := { discrete = loc[J] := l0; continuous = c = 0 & time = 0; } end""")
    assert synthesize(model, "#synth EF(loc[J] = l3)").region == ((),)


def shop(jobs, tasks):
    """Job j has tasks that each take j + 1. Nothing makes a job begin its next task, so it may dawdle."""
    lines = [f"var time, {', '.join(f'c{job}' for job in range(jobs))} : clock; deadline : parameter;"]
    for job in range(jobs):
        lines.append(f"automaton J{job} actions: done{job};")
        for task in range(tasks):
            action = f"sync done{job}" * (task == tasks - 1)
            lines.append(f"loc w{task}: invariant True stop {{c{job}}} when True do {{c{job} := 0}} goto r{task};")
            lines.append(
                f"loc r{task}: invariant c{job} <= {job + 1} when c{job} = {job + 1} {action} goto w{task + 1};"
            )
        lines.append(f"loc w{tasks}: invariant True end")
    lines.append(f"automaton C actions: {', '.join(f'done{job}' for job in range(jobs))};")
    for count in range(jobs + 1):
        lines.append(f"loc k{count}: invariant time <= deadline")
        lines += [f"when True sync done{job} goto k{count + 1};" for job in range(jobs) if count < jobs]
    places = "".join(f"loc[J{job}] := w0, " for job in range(jobs))
    start = "".join(f"c{job} = 0 & " for job in range(jobs))
    lines.append(
        f"end init := {{ discrete = {places}loc[C] := k0; continuous = {start}time = 0 & deadline >= 0; }} end"
    )
    return parse_model("\n".join(lines))


@pytest.mark.parametrize("query", ["EF(loc[C] = k3)", "EFpmin(loc[C] = k3, deadline)", "EFtmin(loc[C] = k3)"])
def test_the_longest_job_settles_a_shop_long_before_its_states_are_seen(query):
    found = synthesize(shop(3, 5), f"#synth {query}")
    assert found.complete and found.states < 11**3 / 3
    assert found.holds({"deadline": 15}) and not found.holds({"deadline": 14})


def test_no_zone_is_made_for_a_match_that_the_word_cannot_complete():
    word = "abab" * 50 + "abc" + "ab" * 100
    letters = (f"loc w{i}: invariant x <= {i} when x = {i} sync {a} goto w{i + 1};" for i, a in enumerate(word))
    model = parse_model(f"""var x : clock; t : parameter;
        automaton W actions: a, b, c; {" ".join(letters)} loc w{len(word)}: invariant True end
        automaton P actions: a, b, c;
        loc before: invariant True
            when True sync a goto before; when True sync b goto before; when True sync c goto before;
            when x = t sync a goto seen_a;
        loc seen_a: invariant True when True sync b goto seen_b;
        loc seen_b: invariant True when True sync c goto matched;
        loc matched: invariant True end
        init := {{ discrete = loc[W] := w0, loc[P] := before; continuous = x = 0 & t >= 0; }} end""")
    found, blind = (synthesize(model, "#synth EF(loc[P] = matched)", reductions=r) for r in (Reductions(), BLIND))
    assert found.region == blind.region and found.holds({"t": 200}) and not found.holds({"t": 198})
    assert found.states < blind.states / 2
