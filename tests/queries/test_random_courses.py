"""Each temporal operator, in each language's meaning, against the plain checker on random models."""

import random
from fractions import Fraction

import pytest

from pta.linear import box_piece, in_region
from pta.model.semantics import Network
from pta.readers import as_properties, parse_model
from pta.runtime.limits import LimitReached, Limits
from synthesis import check, synthesize
from synthesis.properties import search
from synthesis.proving.proof import Proof
from synthesis.runs import replay
from tests.general.hybrid import ROUNDS
from tests.queries.plain import PlainChecker, Until, bounds_in, condition_text, is_tick, random_bound, random_condition
from tests.timelocks.oracle import Bound, RandomModel

TRUE = ("true",)
FEW = Limits(states=250)
BOX = {"p0": (0, 2), "p1": (0, 2)}
SHAPES = {
    "divergent": ["EU", "AU", "AF", "EG", "EF", "leads"],
    "stepping": ["EU", "AU", "AF", "EG", "EW", "AW", "ER", "AR", "NZCycle"],
    "maximal": ["AF", "EG", "EF", "AG", "leads"],
}


def random_model(chance, seed):
    model = RandomModel(chance)
    for location in (location for automaton in model.automata for location in automaton):
        for edge in location.edges:
            del edge.branches[1:]
    model.text = model._text(stopwatch=seed % 7 == 3)
    return model


def random_interval(chance, model, runs, shape):
    """The bounds on the timer, and their text."""
    low, high = (random_bound(chance, model.clocks, signs) for signs in ([">", ">="], ["<", "<="]))
    first, last = (str(bound).split(maxsplit=2)[2] for bound in (low, high))
    if chance.random() < 0.45 or (runs == "maximal" and shape != "leads"):
        return None, None, ""
    if runs == "stepping" and chance.random() < 0.3:
        return low, None, f"_{'(['[low.relation == '>=']}{first}, infinity)"
    if runs == "stepping":
        return low, high, f"_{'(['[low.relation == '>=']}{first}, {last}{')]'[high.relation == '<=']}"
    if runs == "maximal":
        return None, high._replace(relation="<="), f"[<={last}]"
    return (
        (low, None, f"{low.relation}({first})") if chance.random() < 0.3 else (None, high, f"{high.relation}({last})")
    )


def property_text(runs, shape, a, b, interval):
    quantifier, operator = shape[:2]
    if runs == "maximal":
        return f"{a} -->{interval} {b}" if shape == "leads" else f"{quantifier}{'<>' if operator == 'F' else '[]'} {b}"
    if shape == "leads":
        return f"A [ G ({a} => F{interval} {b}) ]"
    if runs == "divergent":
        return f"{quantifier} [ {a if operator == 'U' else ''} {operator}{interval} {b} ]"
    if shape == "NZCycle":
        return "#synth NZCycle"
    return f"#synth {shape}{interval} {b}" if operator in "FG" else f"#synth {quantifier} {a} {operator}{interval} {b}"


def truth(plain, runs, shape, until):
    start, (a, b) = [plain.first], until[:2]
    if shape == "NZCycle":
        return bool(plain.recurring(set(plain.reachable), is_tick, lambda _, by_step: by_step))
    if shape == "leads":
        return plain.every_until(until._replace(left=TRUE), plain.restarted(a), runs)
    if shape[1] == "G":
        return not truth(plain, runs, {"EG": "AF", "AG": "EF"}[shape], until._replace(right=("not", b)))
    until = until._replace(**{"F": {"left": TRUE}, "R": {"left": b, "right": ("and", a, b)}}.get(shape[1], {}))
    if shape[1] in "FU":
        return plain.some_until(until, start) if shape[0] == "E" else plain.every_until(until, start, runs)
    if shape[0] == "A":
        return not plain.breaks_until(until, start) and not plain.ends(plain.waiting(until, start))
    kept = plain.closure(start, lambda state: plain.holds(until.left, state))
    return plain.some_until(until, start) or bool(plain.recurring(kept, lambda _, by_step: by_step))


@pytest.mark.parametrize("seed", range(60 * ROUNDS))
def test_operators_agree_with_the_plain_checker(seed, monkeypatch):
    monkeypatch.setattr(search, "_FIRST_CLEARING", 1)
    monkeypatch.setattr(search, "_TURN", 2)
    chance, runs = random.Random(seed), list(SHAPES)[seed % 3]
    source, shape = random_model(chance, seed), SHAPES[runs][seed // 3 % len(SHAPES[runs])]
    a, b = (random_condition(chance, source, runs) for _ in range(2))
    low, high, interval = random_interval(chance, source, runs, shape)
    text = property_text(runs, shape, condition_text(a, runs), condition_text(b, runs), interval)
    model = parse_model(source.text)
    proof = Proof(model, as_properties(text, model), box_piece(list(BOX.values())))
    try:
        while not proof.advance(FEW, 50):
            pass
    except LimitReached:
        assert not proof.finished
    good, bad = proof.good, proof.bad
    for point in {(chance.randint(0, 2), chance.choice([0, 1, 2, 2, 1, Fraction(1, 2)])) for _ in range(2)}:
        plain = PlainChecker(source, point, [*bounds_in(a), *bounds_in(b), *filter(None, [low, high])])
        expected = truth(plain, runs, shape, Until(a, b, low, high))
        assert not in_region(bad if expected else good, point), (text, point)
        assert in_region(good + bad, point) or not proof.finished or proof.notes, (text, point)
        answer = check(model, text, at=dict(zip(BOX, point, strict=True)), limits=FEW)
        assert answer.verdict is expected or answer.stopped or answer.notes, (text, point)
        if answer.evidence:
            visits = replay(Network(model), answer.evidence.run)
            assert answer.evidence.against is not expected
            assert visits[-1 - answer.evidence.loop].state is visits[-1].state


@pytest.mark.parametrize("seed", range(16 * ROUNDS))
def test_extrema_agree_with_the_plain_checker(seed):
    chance, kind = random.Random(seed), ("sup", "inf")[seed % 2]
    source = random_model(chance, seed)
    condition = random_condition(chance, source, "maximal", depth=1)
    text, model = f"{kind}{{{condition_text(condition, 'maximal')}}}: x0", parse_model(source.text)
    function, point = synthesize(model, text, within=BOX, limits=FEW), (chance.randint(0, 2), chance.randint(0, 2))
    answer = check(model, text, at=dict(zip(BOX, point, strict=True)), limits=FEW)
    if not answer.complete:
        pytest.skip("too large for a quick test")
    assert not function.complete or function.at(point) == answer.value
    level = min(answer.value or 0, 6)
    plain = PlainChecker(source, point, [*bounds_in(condition), Bound(0, "=", int(level) + 1)])

    def reached(relation, value):
        return any(plain.holds(("and", condition, ("clock", Bound(0, relation, value))), s) for s in plain.reachable)

    beyond, short = (">", level - 1) if kind == "sup" else ("<", level + 1)
    assert reached(beyond, short) == (answer.value is not None), text
    if answer.value == level:
        assert not reached(beyond, level) and reached("=", level) == answer.attained, text
        assert bool(answer.evidence) == answer.attained
