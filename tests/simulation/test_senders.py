"""Who times a shared action: marks, inference and refusals, against closed forms."""

import dataclasses
import math
import random
from pathlib import Path

import pytest

import smc
from pta.errors import InputError, InputWarning
from pta.model import Channel
from pta.model.senders import marks, with_senders
from pta.readers import read_model
from pta.readers.boxes import read_box
from synthesis import inspect_model, inverse_method
from tests.simulation.root_contention import elected_by
from tests.simulation.support import chance, holds, network, simulation

ENDS = "loc done: invariant True loc other: invariant True"
RCP = Path(__file__).parents[2] / "casestudies/rcp/rcp.imi"


def reply(accepts="True", flight="invariant y <= 12", extra="", timeout=True):
    """A reply that takes up to 12, and a client that gives up at 3."""
    gives_up = "when x = 3 sync abort goto other;" * timeout
    return network(
        {
            "client": ("ack, abort", f"loc l0: invariant x <= 3 when {accepts} sync ack goto done; {gives_up} {ENDS}"),
            "wire": (
                "ack, abort",
                f"loc l0: {flight} when True sync ack goto done; when True sync abort goto other; {extra} {ENDS}",
            ),
        },
        declarations="n : int;",
        discrete="n := 0",
    )


@pytest.mark.parametrize(
    ("model", "exact"),
    [
        (reply(), 1 / 4),
        (reply("y >= 0"), 1 / 4),
        (reply("x > 0"), 1 / 4),
        (reply("x <= 3"), 1 / 4),
        (reply("x < 3 & x - y >= 0 & n >= 0"), 1 / 4),
        (reply("x <= 2"), 1 / 6),
        (reply(extra="when y > 12 goto other; when n = 1 goto other; when False goto other;"), 1 / 4),
        (reply(flight="invariant True delay { uniform(0, 12) }"), 1 / 4),
        (reply(flight="invariant True delay { uniform(10, 12) }"), 0),
        (reply("x <= 2", "invariant y <= 12 delay { uniform(0, 12) }"), 1 / 6),
        (reply("x >= 1", "invariant True delay { uniform(0, 12) }"), None),
        (reply(flight="invariant True delay { exponential(1/4) }"), 1 - math.exp(-3 / 4)),
    ],
)
def test_the_receivers_deadline_does_not_hurry_a_reply(model, exact):
    if exact is None:  # the client's guard and the wire's delay both claim it
        with pytest.raises(InputError, match="times the action"):
            chance(model, "F loc[client] = done")
        model, exact = with_senders(model, "ack=wire, abort=client"), 1 / 4
    assert holds(chance(model, "F loc[client] = done"), exact)


def pair(first, second, mark=""):
    locations = [f"loc l0: {each} when True sync a goto done; {ENDS}" for each in (first, second)]
    return network({"A": ("a", locations[0]), "B": ("a" + mark, locations[1])})


def test_a_guess_is_refused_and_a_mark_settles_it():
    model = pair("invariant x <= 10", "invariant y <= 2")
    with pytest.raises(InputError, match=r"(?s)'A' and 'B' times the action 'a'.*--sender a=A.*a!"):
        chance(model, "F<=1 taken(a)")
    assert holds(chance(pair("invariant x <= 10", "invariant y <= 2", "!"), "F<=1 taken(a)"), 1 / 2)
    assert holds(chance(with_senders(model, {"a": "A"}), "F<=1 taken(a)"), 1 / 10)
    assert marks(with_senders(pair("invariant True", "invariant True", "!"), ["a = A"])) == {"a": "A"}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("b=A", "unknown action 'b'"),
        ("a=C", "unknown automaton"),
        ("a", "ACTION=AUTOMATON"),
        ("a=A,a=B", "two senders"),
    ],
)
def test_bad_marks(given, message):
    with pytest.raises(InputError, match=message):
        with_senders(pair("invariant True", "invariant True"), given)


def test_a_box_marks_senders(tmp_path):
    (tmp_path / "m.box").write_text(f"model: {RCP}\nsender: idle1 = node1\nrc_slow_min = 1..2\ndelay = 1..2\n")
    assert marks(read_box(tmp_path / "m.box", senders="idle2=node2").model) == {"idle1": "node1", "idle2": "node2"}
    (tmp_path / "m.box").write_text(f"model: {RCP}\nsender: idle1 = node2\nrc_slow_min = 1..2\ndelay = 1..2\n")
    with pytest.raises(InputError, match=r"m.box:2:\d+: 'node2' takes no part"):
        read_box(tmp_path / "m.box")


def test_candidates_that_draw_alike_need_no_mark():
    assert holds(chance(pair("invariant True", "invariant True"), "F<=1 taken(a)"), 1 - math.exp(-1))
    assert holds(chance(pair("invariant x <= 4", "invariant y <= 4"), "F<=1 taken(a)"), 1 / 4)
    with pytest.raises(InputError, match="times the action"):  # with A, `a` shares one draw with the other edge
        chance(pair("invariant True when True goto other;", "invariant True"), "F<=1 taken(a)")


def test_a_stated_delay_is_never_cut_short_silently():
    with pytest.raises(InputError, match="cut short the delay of 'l0' in 'A'"):
        chance(with_senders(pair("invariant True delay { uniform(0, 9) }", "invariant y <= 2"), "a=A"), "F taken(a)")
    with pytest.warns(InputWarning, match="delay of 'l0' in 'A' has no effect"):
        chance(pair("invariant True delay { uniform(0, 9) }", "invariant y <= 2", "!"), "F taken(a)", samples=10)
    answer = chance(pair("invariant x <= 3 delay { uniform(0, 9) }", "invariant True"), "F<3 taken(a)")
    assert holds(answer, 1 / 3) and answer.document()["cut_short"] > answer.samples / 2 and "cut short" in repr(answer)


def test_a_step_of_another_at_the_end_of_a_guard_does_not_fire_it():
    expiring = ("", f"loc l0: invariant True when x <= 1 goto done; {ENDS}")
    ticker = ("", "loc l0: invariant y <= 1/2 when y = 1/2 do { y := 0 } goto l0;")
    assert holds(chance(network({"A": expiring, "T": ticker}), "F<=3 loc[A] = done"), 1 - math.exp(-1))


def test_root_contention_agrees_with_a_plain_simulator():
    model, path = read_model(RCP), "F<=240 loc[observer] = elected"
    point = {"rc_slow_min": 170, "delay": 25}
    # By hand: one fast and one slow node always succeed, two fast ones with 3/25, and two slow ones with 43/108.
    first_round = chance(read_model(RCP, {"rounds": 1}), path + " & !overtime", at=point)
    assert holds(first_round, 1 / 2 + 3 / 100 + 43 / 432)
    random_source = random.Random(1)
    plain = sum(elected_by(random_source, 170, 25, 240) for _ in range(60_000)) / 60_000
    assert chance(model, path, at=point, samples=200_000).estimate == pytest.approx(plain, abs=0.008)


def test_check_says_who_times_each_shared_action():
    senders = inspect_model(RCP).document()["senders"]
    assert {action: senders[action]["automata"] for action in ("idle1", "request2", "got_idle1", "root1")} == {
        "idle1": ["node1"],
        "request2": ["node2"],
        "got_idle1": ["wire12"],
        "root1": ["node1"],
    }
    assert "a: B (marked)" in str(inspect_model(pair("invariant True", "invariant True", "!"))).replace("\n", " ")
    assert inspect_model(pair("invariant x <= 1", "invariant y <= 2")).document()["senders"]["a"]["basis"] == "open"


def test_simultaneous_writes_must_agree():
    def model(value):
        writers = {
            name: ("a" + mark, f"loc l0: invariant x <= 1 when True sync a do {{ n := {v} }} goto done; {ENDS}")
            for name, mark, v in (("A", "!", 257), ("B", "", value))
        }
        return dataclasses.replace(
            network(writers, declarations="n : int;", discrete="n := 256"), simultaneous_updates=True
        )

    assert chance(model(257), "F n = 257", samples=5).estimate == 1 and inverse_method(model(257)).graph.transitions
    for ask in (lambda: chance(model(256), "F n = 257"), lambda: inverse_method(model(256))):
        with pytest.raises(InputError, match="'A' and 'B' give 'n' different values"):
            ask()


def on_channel(channel, **roles):
    """Each automaton sends or receives on `a` by the edges that carry it."""
    model = network({name: ("a", f"{locations} {ENDS}") for name, (_, locations) in roles.items()})

    def located(location, role):
        edges = tuple(dataclasses.replace(edge, role=role if edge.action else None) for edge in location.edges)
        return dataclasses.replace(location, edges=edges, committed=location.urgent)

    automata = (
        dataclasses.replace(each, locations=tuple(located(at, roles[each.name][0]) for at in each.locations))
        for each in model.automata
    )
    return dataclasses.replace(model, automata=tuple(automata), channels=(channel,))


def test_channels_and_committed_locations():
    sender = ("send", "loc l0: invariant x <= 4 when True sync a goto done;")
    always, early = (
        ("receive", f"loc l0: invariant True when {guard} sync a goto done;") for guard in ("True", "y <= 1")
    )
    binary = on_channel(Channel("a"), R=always, S=sender, Q=early)
    assert holds(chance(binary, "F loc[Q] = done"), 1 / 8)
    broadcast = on_channel(Channel("a", broadcast=True), R=always, S=sender, Q=early)
    assert holds(chance(broadcast, "F loc[Q] = done & loc[R] = done"), 1 / 4)
    taken = simulation(broadcast, "P=? [ F taken(a) ]").replay({}, 1).steps[1].edges
    assert [edge.automaton for edge in taken[:2]] == ["S", "R"]
    assert chance(on_channel(Channel("a", urgent=True), R=always, S=sender), "F<=0 taken(a)", samples=20).estimate == 1
    hasty = ("receive", "loc l0: invariant x <= 0 when True goto done;")
    committed = ("receive", "urgent loc l0: invariant True when True goto done;")
    first = smc.check(on_channel(Channel("a"), H=hasty, C=committed), "P=? [ X loc[C] = done ]", samples=50, seed=1)
    assert first.estimate == 1
