"""Rewards in `.imi` models, against closed forms."""

import math

import pytest

import smc
from pta.errors import InputError
from pta.readers import parse_model
from pta.readers.properties import parse_property
from smc.monitors.extents import run_extent
from tests.readers.samples import content, one_edge

# Each try takes 2 on average, and succeeds with probability 1/4. So there are 4 tries and 3 losses on average.
RETRIES = """
var x : clock; power : parameter; tries : int; SIZE = 3 : constant;
automaton sender actions: send!;
loc trying: invariant x <= 3 reward { time: 1, energy: power }
    when x >= 1 sync send do { x <- 0; tries <- tries + 1 }
    reward { messages: 1, energy: SIZE, earlier: tries } choose {
        1/4: goto served;
        3/4: reward { losses: 1, 10 } goto trying;
    };
loc served: invariant True reward { idle: 2 }
end
automaton receiver actions: send;
loc even: invariant True when True sync send reward { first_of_two: 1, messages: 1/2 } goto odd;
loc odd: invariant True when True sync send goto even;
end
init := { discrete = loc[sender] := trying, loc[receiver] := even; continuous = x = 0 & power >= 0; }
"""

# Two edges have one action and two have none. The receiver has a choice too.
TWINS = """
template part(id : int) actions: a;
loc l: invariant True
    when True sync a reward { heard[id]: 1 } goto l;
    when True sync a goto l;
end
automaton A actions: a!;
loc l: invariant True delay { exponential(2) }
    when True sync a goto l;
    when True reward { alone: 1 } goto l;
    when True sync a reward { together: 1 } goto l;
    when True goto l;
end
instantiate w[0] <- part(0);
init := { discrete = loc[A] := l, loc[w[0]] := l; }
"""

LAMP = """
automaton A
loc on: invariant True delay { exponential(1/2) } reward { 3 } when True reward { 100 } goto off;
loc off: invariant True
end
init := { discrete = loc[A] := on; }
"""


def is_close(text, query, value, **options):
    answer = smc.check(parse_model(text), query, samples=100_000, seed=1, jobs=1, **options)
    return answer.estimate == pytest.approx(value, rel=0.03)


@pytest.mark.parametrize(
    ("name", "mean"),
    [
        ('{"time"}', 8),
        ('{"energy"}', 8 * 5 + 4 * 3),
        ('{"messages"}', 4 + 16 / 7 / 2),
        ('{"first_of_two"}', 1 / (1 - 9 / 16)),
        ('{"earlier"}', 3 / 4 * 16),  # the sum of k * (3/4)^k
        ('{"losses"}', 3),
        ('{"idle"}', 0),
        ("", 30),
    ],
)
def test_until_a_goal(name, mean):
    assert is_close(RETRIES, f"R{name}=? [ F loc[sender] = served ]", mean, at={"power": 5})


def test_up_to_a_time_and_at_one():
    still_on = math.exp(-3 / 2)
    assert is_close(LAMP, "R=? [ I=3 ]", 3 * still_on)
    assert is_close(LAMP, "R=? [ C<=3 ]", (3 * 2 + 100) * (1 - still_on))


def test_a_reward_belongs_to_its_edge_alone():
    text = TWINS.replace("instantiate w[0] <- part(0);", "").replace(", loc[w[0]] := l", "")
    assert is_close(text, 'R{"alone"}=? [ C<=10 ]', 20 / 4)
    assert is_close(text, 'R{"together"}=? [ C<=10 ]', 20 / 4)
    always = TWINS.replace("when True reward { alone: 1 } goto l;", "").replace("when True goto l;", "")
    assert is_close(always, 'R{"heard[0]"}=? [ C<=10 ]', 20 / 2)


def test_a_branch_that_cannot_be_drawn_earns_nothing():
    edge = "when True choose { n: reward { 1/n } goto two; 1 - n: reward { 7 } goto two; }; when False"
    assert is_close(one_edge("n : int;", edge), "R=? [ F loc[A] = two ]", 7)


def test_the_word_stays_a_name_and_rewards_change_no_automaton():
    text = one_edge("x : clock; reward : int;", "when x <= 2 reward do { reward <- 1 } %", invariant="x <= reward %")
    plain, earning = (parse_model(text.replace("%", each)) for each in ("", "reward { reward: reward }"))
    assert content(plain) == content(earning)
    assert (plain.rewards, [each.name for each in earning.rewards]) == ((), ["reward"])
    assert parse_model(one_edge("x : clock; reward : int;", invariant="x <= 2 reward {}")).rewards == ()


@pytest.mark.parametrize(
    ("amounts", "message"),
    [
        ("2 * x", "cannot depend on a clock"),
        ("1,5", "given two amounts"),
        ("a: 1, a: 2", "'a' is given two amounts"),
        ("True", "type error"),
        ("uniform(0, 1)", "random draw"),
        ("a: powr", "powr"),
    ],
)
def test_bad_amounts(amounts, message):
    with pytest.raises(InputError, match=f"<model>:3.*{message}"):
        parse_model(one_edge("x : clock;", f"when True reward {{ {amounts} }}"))


@pytest.mark.parametrize(
    ("old", "new", "most"),
    [
        ("", "", 11),  # the edge itself waits for 1
        ("when x >= 1 sync", "when 2.5 < x & tries >= 0 sync", 5),
        ("when x >= 1 sync", "when x >= 1 | tries > 2 sync", math.inf),
        ("do { x <- 0;", "do { x <- 0.5;", math.inf),
        ("do { x <- 0;", "do { if tries > 1 then x <- 0 end;", math.inf),
        ("sync send goto even", "sync send do { if tries > 1 then x <- 1 end } goto even", math.inf),
        ("x <= 3 reward", "x <= 3 flow { x' = 9 } reward", math.inf),
        ("10 } goto trying", "10 } goto served", 1),
    ],
)
def test_a_clock_that_paces_an_edge_bounds_its_reward(old, new, most):
    model = parse_model(RETRIES.replace("losses: 1,", "losses: 4/3,").replace(old, new))
    query = parse_property('R{"losses"}=? [ C<=10 ]', model).formula
    assert run_extent(model, query, (1,)).bounds == (0, most)
