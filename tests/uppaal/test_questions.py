"""Queries, names in other syntaxes, and constants that become parameters. The answers are known by hand."""

import json
import math
from fractions import Fraction

import pytest
from click.testing import CliRunner

import smc
from pta.errors import InputError
from pta.linear import in_region
from pta.readers import parse_model
from pta.readers.boxes import read_box
from synthesis import check, synthesize
from synthesis.commands.check import main
from tests.uppaal.samples import FAILOVER, RING

WORKERS = """
var x : clock;
template worker(id : int)
actions: start[id];
loc idle: invariant x <= id + 1 when x = id + 1 sync start[id] goto busy;
loc busy: invariant True
end
forall i in [0, 1]: instantiate w[i] <- worker(i);
init := { discrete = forall i in [0, 1]: loc[w[i]] := idle; continuous = x = 0; }
end
"""


@pytest.mark.parametrize(
    ("query", "verdict"),
    [
        ("E<> T(2).holding && lap < 5", False),
        ("E<> T(2).holding && lap <= 5", True),
        ("T(0).holding -->[<=7] T(2).holding", True),
        ("T(0).holding -->[<=6] T(2).holding", False),
        ("A[] busy imply exists (i : id_t) T(i).holding || T(i).done", True),
        ("A[] T(log.last[0]).x <= HOLD[log.last[0]] + 1 || !busy", True),
        ("E [ F T(2).holding & log.last[0] = 2 & T[2].x > 5 ]", True),
        ("E [ F loc[T[1]] = holding & loc[T(2)] = holding ]", False),
        ("A [ G (taken(pass[1]) => T(1).holding) ]", True),
        ("everytime pass[0] then eventually pass[1] within 3", True),
        ("if pass[1] then eventually pass[2] within 3", False),
        ("always sequence pass[0], pass[1], pass[2]", True),
        ("#synth EF(loc[T[1]] = done & T(0).idle & T(1).x = 4)", True),
        ("#synth pattern(if pass[2] then pass[1] has happened within 3 before)", False),
    ],
)
def test_queries_on_the_ring(query, verdict):
    assert check(parse_model(RING, "xta"), query, state_limit=5000).verdict is verdict


@pytest.mark.parametrize(
    "query",
    [
        "A[] w(1).busy imply w[0].busy && x >= 2",
        "A [ G (loc[w[1]] = busy => w(0).busy) ]",
        "start[0] always occurs before start[1]",
    ],
)
def test_the_same_names_on_an_imi_model(query):
    assert check(parse_model(WORKERS), query).verdict


def box(tmp_path, lines, text=RING):
    (tmp_path / "m.xta").write_text(text)
    (tmp_path / "m.box").write_text(lines)
    return read_box(tmp_path / "m.box")


@pytest.mark.parametrize(
    ("name", "least"),  # the time at which the third station surely has the token, as a function of the parameter
    [
        ("HOLD[1]", lambda p: p + 5),
        ("T(1).hold", lambda p: p + 5),
        ("Station.hold", lambda p: 2 * p + 3),
        ("T(0).slack", lambda p: p + 7),
        ("T.slack", lambda p: 2 * p + 6),
        ("slack", lambda p: 2 * p + 6),
    ],
)
def test_a_box_makes_a_parameter_of_any_constant(name, least, tmp_path):
    model = box(tmp_path, f"{name} = 0 .. 6").model
    assert model.parameters == (name,)
    found = synthesize(model, "E<> T(1).holding && !log.full && lap > 9", within=f"{name} = 0 .. 6")
    for value in (Fraction(n, 2) for n in range(13)):
        assert in_region(found.region, (value,)) == (least(value) > 9)
        assert check(tmp_path / "m.xta", "E<> T(1).holding && !log.full && lap > 9", at={name: value}).verdict == (
            least(value) > 9
        )


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("N", "", "", "sizes an array"),
        ("slack", "flag = 1", "flag = slack", "is stored in a discrete variable"),
        ("slack", "x >= hold", "flag < slack", "is compared with a discrete variable"),
        ("slack", "x >= hold", "x >= slack / 2", "is in a division of integers"),
        ("slack", "pass[id]?", "pass[slack]?", "is an index"),
    ],
)
def test_where_a_constant_cannot_be_a_parameter(name, old, new, message, tmp_path):
    with pytest.raises(InputError, match=f"'{name}' cannot be a parameter: here it {message}") as caught:
        box(tmp_path, f"{name} = 1 .. 3", RING.replace(old, new))
    assert (new or "HOLD[N]") in caught.value.place.text


def test_a_name_that_is_no_single_constant(tmp_path):
    with pytest.raises(InputError, match="declare it 'const'"):
        box(tmp_path, "busy = 0 .. 1")
    with pytest.raises(InputError, match="both 'Starter' and 'Station' have a constant 'slack'"):
        box(tmp_path, "slack = 0 .. 1", RING.replace("state first", "const int slack = 2; state first"))


def one_process(declarations, body):
    return parse_model(f"{declarations} process P() {{ {body} }} system P;", "xta")


def test_proofs_take_every_branch_and_simulation_weighs_them():
    edges = "a -> b { }, b -> c { probability 0; }, -> d { probability 3; }, -> e { }, -> f { probability 0; }"
    model = one_process(
        "clock x;", f"state a {{ x <= 2 }}, c, d, e, f {{ x < 0 }}; branchpoint b; init a; trans {edges};"
    )
    assert [check(model, f"E<> P.{name}").verdict for name in "cdf"] == [True, True, False]
    low, high = smc.check(model, "Pr[<=1](<> P.d)", seed=1, jobs=1).outcome.interval
    assert low < 3 / 8 < high
    with pytest.raises(InputError, match="Pmin and Pmax need"):
        check(model, "Pmax=? [ F P.d ]")


WAITING = "state a { RATES }, b { c' == 0 }; init a; trans a -> b { guard GUARD; assign n = 4; };"


@pytest.mark.parametrize(
    ("rates", "guard", "query", "value"),
    [
        ("true; 1 : 4", "true", "Pr[<=2](<> P.b)", 1 - math.exp(-0.5)),
        ("true; n", "true", "Pr[<=2](<> P.b)", 0),
        ("x <= 4; 100", "x >= 1", "Pr[<=2](<> P.b)", 1 / 3),  # a deadline overrides the rate
        ("n == 1 imply x <= 4; 2", "x >= 1", "Pr[<=2](<> P.b)", 1 - math.exp(-2)),
        ("x <= 4 && c' == n + 2", "true", "Pr[c<=2]([] P.a)", 3 / 4),
        ("x <= 4", "x == 1 || x == 3", "Pr[<=2](P.a U P.b)", 1 / 2),
        ("x <= 4", "x < 1 || x >= 1", "Pr[<=3](<> P.b)", 3 / 4),
        ("x <= 4", "x <= 1 || x >= 3", "Pr[<=2](<> P.b)", 1 / 4),
        ("x <= 4", "true", "Pr[#<=0](<> P.b)", 0),
        ("x <= 4 && c' == 3", "true", "E[<=2; 20000](max: c)", 4.5),
        ("x <= 4", "true", "E[<=1; 20000](min: 2 - n)", 1),
        ("x <= 4 && c' == 2", "true", "E[c<=2; 20000](max: n)", 1),
        ("x <= 4", "true", "E[#<=1; 20000](max: n + P.a)", 4),
    ],
)
def test_statistical_queries(rates, guard, query, value):
    model = one_process("clock x, c; int n;", WAITING.replace("RATES", rates).replace("GUARD", guard))
    low, high = smc.check(model, query, seed=1, jobs=1, alpha=0.001).outcome.interval
    assert low <= value <= high and high - low < (0.03 if query[0] == "P" else 0.2)


def test_an_update_reads_a_clock_at_the_moment_of_its_step():
    model = one_process("clock x; double d;", "state a { x <= 4 }, b; init a; trans a -> b { assign d = x; };")
    low, high = smc.check(model, "Pr[<=9](<> d > 3 && x != 1)", seed=1, jobs=1).outcome.interval
    assert low < 1 / 4 < high


def test_the_stored_queries_are_proved_or_simulated(tmp_path):
    more = ("Pr[&lt;=5](&lt;&gt; Primary.Down) &gt;= 0.4", "E[&lt;=5; 100](max: Primary.Down)", "A[] Gone.there", " ")
    queries = "".join(f"<query><formula>{each}</formula></query>" for each in more)
    text = FAILOVER.read_text(encoding="utf-8")
    (tmp_path / "m.xml").write_text(text[: text.rindex("<query>")] + queries + "</queries></nta>", encoding="utf-8")
    done = CliRunner().invoke(
        main, [str(tmp_path / "m.xml"), "--stored", "--seed", "1", "--json", "--at", "TIMEOUT=24"]
    )
    results = json.loads(done.stdout)["results"]
    assert [each.get("verdict") for each in results] == [False, True, True, None, None]
    assert results[3]["samples"] == 100 and "Gone" in results[4]["refused"]
