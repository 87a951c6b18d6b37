import random
import re
from dataclasses import replace

import pytest

from pta.errors import InputError, Place
from pta.model import Automaton, Declaration, Location, Model, Rewards
from pta.model.expressions import ActionTaken, InLocation, Parameter, Select, Variable, constant
from pta.model.properties import (
    Bound,
    Deadlocked,
    Freedom,
    Pattern,
    Probability,
    Quantified,
    Reward,
    Steady,
    Temporal,
    Threshold,
)
from pta.readers import parse_model
from pta.readers.properties import lift_ranges, mentioned_names, parse_properties, parse_property

MODEL = Model(
    "timed",
    (Automaton("A", (Location("idle"), Location("F", accepting=True)), ("go", "stop")),),
    (
        Declaration("a", "bool", False),
        Declaration("b", "bool", False),
        *(Declaration(name, "int", 0) for name in ("n", "q[0]", "q[1]", "S")),
    ),
    parameters=("P",),
    labels={"up": Variable(0, "bool")},
    rewards=(Rewards("first", ()), Rewards("second", ())),
)
A, B, N = Variable(0, "bool"), Variable(1, "bool"), Variable(2, "int")
TWO, FIVE = constant(2), constant(5)


def formula(text, model=MODEL, **constants):
    return parse_property(text, model, constants=constants).formula


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('P=? [ F "up" ]', Probability(Temporal("F", (A,)))),
        ("Pmin>=1 [ a U[2,5] b ]", Probability(Temporal("U", (A, B), Bound(TWO, FIVE)), Threshold(">=", 1), "min")),
        (
            "P max=? [ G{steps}<5 a ]",
            Probability(Temporal("G", (A,), Bound(None, FIVE, False, True, True)), None, "max"),
        ),
        ("A [ F<=P (loc[A] = F) ]", Quantified("A", Temporal("F", (InLocation(0, 1),), Bound(None, Parameter(0))))),
        ("E [ X taken(go) ]", Quantified("E", Temporal("X", (ActionTaken("go"),)))),
        ("S<1 [ accepting ]", Steady(InLocation(0, 1), Threshold("<", 1))),
        ('R{"second"}=? [ C<=5 ]', Reward(1, "C", FIVE)),
        ("R{2}>2 [ I=5 ]", Reward(1, "I", FIVE, Threshold(">", 2))),
        ("R=? [ S ]", Reward(0, "S")),
        ("go always occurs before stop", Pattern("happened_before", ("stop", "go"))),
        ("if stop then go has happened before", Pattern("happened_before", ("stop", "go"))),
        (
            "everytime stop then go has happened once within 5 before",
            Pattern("happened_before", ("stop", "go"), "once", FIVE),
        ),
        ("everytime go then eventually stop within P", Pattern("eventually", ("go", "stop"), "every", Parameter(0))),
        (
            "everytime go then eventually stop within 2 once before next",
            Pattern("eventually", ("go", "stop"), "once", TWO),
        ),
        ("go within 2 + 3", Pattern("within", ("go",), "first", FIVE)),
        ("always sequence (go, stop)", Pattern("sequence", ("go", "stop"), "every")),
        ("sequence go, stop", Pattern("sequence", ("go", "stop"))),
        ("no timelock", Freedom("timelock")),
        ("deadlock-free", Freedom("deadlock")),
        ('E [ F "deadlock" ]', Quantified("E", Temporal("F", (Deadlocked(),)))),
    ],
)
def test_formulas(text, expected):
    assert formula(text) == expected


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("F a & b", "F (a & b)"),
        ("F a U b", "(F a) U b"),
        ("a | b U a & b", "(a | b) U (a & b)"),
        ("G (a => F<=5 b)", "G (!a | (F<=5 b))"),
        ("G !F a", "G (!(F a))"),
        ("F<=T-1 n>0", "F<=4 (n>0)"),
        ("F<=T (a)", "F<=5 a"),
        ("F=2 a", "F[2,2] a"),
        ("a R b", "!(!a U !b)"),
        ("a W<=2 b", "!(!b U<=2 (!a & !b))"),
        ("(F a) <=> b", "((F a) & b) | (!(F a) & !b)"),
        ("F q[1] > `S`", "F q[2-1] > `S`"),
    ],
)
def test_precedence_and_derived_operators(text, same):
    assert formula(f"P=? [ {text} ]", T=5) == formula(f"P=? [ {same} ]")


def test_cells_with_a_computed_index():
    assert formula("q[n] > 0").operands[0] == Select((Variable(3, "int"), Variable(4, "int")), N)


def test_a_dtmc_counts_steps():
    assert formula("P=? [ F<=5 a ]", replace(MODEL, kind="dtmc")).path.bound.steps


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("P=? [ F loc[A] = idel ]", "did you mean 'idle'"),
        ("P=? [ F up ]", "in quotes"),
        ("P=? [ F go ]", r"taken\(go\)"),
        ("P=? [ F a & F b ]", "ambiguous"),
        ("F a", "state formula"),
        ("S=? [ F a ]", "state formula"),
        ("P=? [ F<=n a ]", "must be a constant"),
        ("P=? [ F[5,2] a ]", "empty"),
        ("P=? [ F{steps}<=0.5 a ]", "whole number"),
        ("P>75 [ F a ]", "between 0 and 1"),
        ("P=? [ F P=? [ F a ] ]", "must be a Boolean"),
        ("P=? [ F n ]", "must be a Boolean"),
        ("P=? [ F q[2]=0 ]", "out of range"),
        ("P=? [ F a {b} ]", "filters"),
        ("filter(max, P=? [ F a ])", "filters are supported only"),
        ("Rmax=? [ F a ]", "'Rmax' is not supported"),
        ("R=? [ n=0 | (X a) ]", "a reward over a path formula"),
        ("R=? [ I<=1 ]", "unknown reward measure"),
        ("P=? [ F<=1:5 a ]", "range"),
        ("if go then eventually stpo within 1", "did you mean 'stop'"),
        ("if go then stop", "none of the patterns"),
        ('P=? [ F "deadlock" ]', "only under A and E"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        formula(text)


def test_errors_point_into_the_enclosing_file():
    with pytest.raises(InputError, match=r"V0\.box:7:21"):
        parse_property("go within typo", MODEL, Place("V0.box", 7, 11, "property: go within typo"))


def test_the_label_init_is_the_set_of_initial_states():
    model = parse_model("dtmc module m x : [0..3]; endmodule init x>1 endinit", "prism")
    assert formula('P=? [ F "init" ]', model) == formula("P=? [ F x>1 ]", model)


def test_files():
    text = """const T; const double half = T/2; label "both" = a & b; formula twice = 2*n;
        "soon": P>=0.5 [ F<=half "both" ]  // no semicolon
        R=? [ F twice > 2 ]
        P=? [ G<=T "soon" ];
        go within T"""
    soon, reward, nested, pattern = parse_properties(text, MODEL, constants={"T": 5})
    assert (soon.name, soon.text) == ("soon", 'P>=0.5 [ F<=half "both" ]')
    assert reward.formula == formula("R=? [ F 2*n > 2 ]")
    assert nested.formula == formula("P=? [ G<=5 P>=0.5 [ F<=2.5 a & b ] ]")
    assert pattern.formula.duration == FIVE
    with pytest.raises(InputError, match="'T' has no value"):
        parse_properties(text, MODEL)


def test_ranges_become_constants():
    assert lift_ranges("P=? [ F<=0:5:20 a ]") == ("P=? [ F<=bound a ]", {"bound": "0:5:20"})
    assert lift_ranges("R=? [ I=(1:3)]") == ("R=? [ I=bound]", {"bound": "1:3"})
    assert lift_ranges("P=? [ F<=1:2 (a ? 1:2)=bound ]") == ("P=? [ F<=bound2 (a ? 1:2)=bound ]", {"bound2": "1:2"})
    assert {"T", "a"} <= mentioned_names("P=? [ F<=T a ]")


def test_mutated_properties_are_read_or_refused():
    text = """const k = 2; "p": P>=1 [ G<=k (a => F[1,2] q[n] > min(n, 1)) ]; R{"first"}=? [ C<=5 ];
        A [ taken(go) U loc[A] != idle | "p" ]; S<1 [ b ? a : !b ]; if go then eventually stop within k ;"""
    generator, tokens, refused = random.Random(1), re.findall(r"\w+|\"\w+\"|[<>=!]+|\S", text), 0
    for _ in range(2500):
        mutant = list(tokens)
        position = generator.randrange(len(mutant))
        mutant[position : position + generator.randrange(3)] = generator.sample(tokens, generator.randrange(3))
        try:
            parse_properties(" ".join(mutant), MODEL)
        except InputError:
            refused += 1
    assert 0 < refused < 2500
