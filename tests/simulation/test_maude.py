"""Rewrite theories in Maude, against closed forms."""

import math
from concurrent.futures import ThreadPoolExecutor

import pytest

import smc
from pta.errors import InputError
from tests.simulation.support import holds

pytest.importorskip("maude")

BASE = """mod BASE is
  protecting CONVERSION .  protecting RANDOM .  protecting COUNTER .
  sort Config .
  op {_,_} : Float Nat -> Config [ctor] .
  var T : Float .  var N : Nat .
  op rate : -> Float .  eq rate = 1.0 .  *** eq hidden = 2 .
  op first : -> Nat .   eq first = 3 .
  op tick : Config -> Config .
  op getTime : Config -> Float .  eq getTime({T, N}) = T .
  op atoms : Config -> Nat .      eq atoms({T, N}) = N .
  op one-third : Config -> Rat .  eq one-third({T, N}) = N / 3 .
  op partial : Config -> Nat .    eq partial({T, 3}) = 0 .
  op chance : -> [Float] .        rl chance => (float(random(counter)) + 0.5) / 4294967296.0 .
endm
"""
DECAY = "rl tick({T, s N}) => {T - log(chance) / (rate * float(s N)), N} ."
GONE = "P=? [ F<=2 atoms = 0 ]"


@pytest.fixture
def theory(tmp_path):
    def write(statements=DECAY, start="{0.0, first}", after=""):
        (tmp_path / "base.maude").write_text(BASE)
        lines = ["load base", "mod MODEL is including BASE . var T : Float . var N : Nat .", statements]
        lines += [f"op initState : -> Config . eq initState = {start} .", "endm", after]
        (tmp_path / "model.maude").write_text("\n".join(lines))
        return tmp_path / "model.maude"

    return write


def answer(model, query=GONE, **options):
    return smc.check(model, query, **{"samples": 1500, "alpha": 1e-4, "seed": 1, **options})


@pytest.mark.parametrize(("rate", "first"), [(1, 3), ("1/2", 2)])
def test_steps_draw_independently_and_constants_are_set(theory, rate, first):
    exact = (1 - math.exp(-2 * {1: 1, "1/2": 0.5}[rate])) ** first
    assert holds(answer(theory(), constants={"rate": rate, "first": first}), exact)


def test_a_seed_gives_one_answer_in_any_process_or_thread(theory):
    model = theory()
    alone = answer(model, samples=600).estimate
    assert answer(model, samples=600, jobs=2).estimate == alone != answer(model, samples=600, seed=2).estimate
    with ThreadPoolExecutor() as threads:
        assert set(threads.map(lambda _: answer(model, samples=600).estimate, range(2))) == {alone}


def test_fractions_and_a_random_start(theory):
    model = theory(start="{5.0, if chance < 0.25 then 1 else 3 fi}")
    assert holds(answer(model, "eval E[ `one-third` < 0.34 & `one-third` > 0.33 ];"), 0.25)


@pytest.mark.parametrize("end", ["", "eq tick({T, 0}) = {T, 0} ."])
def test_a_run_is_over_when_tick_does_nothing(theory, end):
    assert holds(answer(theory(DECAY + "\n" + end), "P=? [ F atoms = 7 ]", samples=20), 0)


def test_a_state_that_chance_keeps_is_not_the_end(theory):
    model = theory("rl tick({T, 3}) => if chance < 0.9 then {T, 3} else {T + 1.0, 0} fi .")
    assert answer(model, samples=50).estimate == 1


def test_a_nested_probability_starts_from_the_state_in_hand(theory):
    rules = "rl tick({T, 3}) => {1.0, if chance < 0.25 then 1 else 2 fi} . rl tick({T, 1}) => {2.0, 0} ."
    assert holds(answer(theory(rules), "P=? [ F<=1 P>=0.6 [ F<=5 atoms = 0 ] ]", samples=400), 0.25)


def test_a_file_as_windows_saves_it(theory):
    model = theory(after="eof\nrewrite initState .")
    clean = answer(model, samples=100).estimate
    for path in model.parent.iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert answer(model, samples=100).estimate == clean


@pytest.mark.parametrize(
    ("parts", "options", "words"),
    [
        ({"statements": "eq first = thre ."}, {}, r"model.maude:3:1: Maude cannot read this: bad token thre"),
        ({"after": "load absent"}, {}, "absent"),
        ({"after": "rewrite initState ."}, {}, "runs a command"),
        ({"after": "mod LAST is endm"}, {}, "needs one operator 'initState', and has 0"),
        ({"statements": "rl tick({T, s N}) => {T - 1.0, N} ."}, {}, "getTime goes from 0.0 to -1.0"),
        ({"statements": "rl tick({T, N}) => {T, N - 9} ."}, {}, "has no sort"),
        ({"statements": "rl {T, N} => {T, s N} ."}, {}, "does not end"),
        ({}, {"query": "P=? [ F partial = 1 ]"}, "'partial' gives no value"),
        ({}, {"constants": {"hidden": 1}}, "unknown constant 'hidden'"),
        ({}, {"constants": {"rate": True}}, "cannot be true"),
        ({}, {"constants": {"first": "1/2"}}, "has no sort"),
    ],
)
def test_faults_are_named(theory, monkeypatch, parts, options, words):
    monkeypatch.setattr("smc.maude.simulator.MOST_REWRITES", 1000)
    with pytest.raises(InputError, match=words):
        answer(theory(**parts), **options)
    assert answer(theory(), samples=10).outcome.tally.runs == 10  # the fault has not confused Maude
