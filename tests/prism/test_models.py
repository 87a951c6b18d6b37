import random
import re
from fractions import Fraction

import pytest

from pta.errors import InputError
from pta.model.expressions import Parameter, Variable, constant
from pta.readers import parse_model, read_model

MODULE = "module m x : [0..3]; [] x<3 -> (x'=x+1); endmodule"
TIMED = """pta
const int p; const int K; const int unused; const int slot = 2*p;
module m
  s : [0..K]; x : clock;
  invariant s=0 => x<=pow(2,s)*slot endinvariant
  [go] s=0 & x>=p -> 0.5 : (s'=1) & (x'=3) + 0.5 : true;
endmodule
label "done" = s=1;
rewards "r" [go] true : 2; s=0 : 1/2; endrewards
"""


def read(text, **constants):
    return parse_model(text, "prism", constants=constants)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1 + 2 * 3", 7),
        ("10 - 3 - 2 + 1", 6),
        ("12 / 2 / 3 * 2", Fraction(4)),
        ("-2 ^ 2", 4),
        ("2 ^ 3 ^ 2", 512),
        ("2 * -3 + 1", -5),
        ("!1 = 2", True),
        ("!true | true", True),
        ("true | false & false", True),
        ("false => false => false", True),
        ("false => true <=> false", True),
        ("1 < 2 = true", True),
        ("false ? 1 : true ? 2 : 3", 2),
        ("false ? 1/0 : 0.5", Fraction(1, 2)),
        ("func(max, 1, 5, 2)", 5),
        ("5e-1 + .5", Fraction(1)),
    ],
)
def test_precedence_and_values(text, value):
    assert read(f"dtmc formula f = {text}; {MODULE}").definitions["f"] == constant(value)


def test_renaming_is_simultaneous_and_follows_the_expansion_of_formulas():
    model = read("""ctmc formula mine = a;
        module one a : [0..1]; [s] b=0 -> mine : (a'=1); endmodule
        module two = one [a=b, b=a, s=t] endmodule""")
    edge = model.automata[1].locations[0].edges[0]
    assert (edge.action, edge.guard.operands[0], edge.branches[0].weight) == (
        "t",
        Variable(0, "int"),
        Variable(1, "int"),
    )


def test_a_constant_that_meets_only_clocks_is_a_parameter():
    model = read(TIMED, K=2)
    assert model.parameters == ("p",)
    assert Parameter(0) in model.definitions["slot"].walk()
    assert read(TIMED, K=2, p=Fraction(1, 3)).definitions["slot"] == constant(Fraction(2, 3))
    assert parse_model(TIMED, "prism", constants={"K": 1}, parameters=["unused"]).parameters == ("p", "unused")


@pytest.mark.parametrize("command", ["s<n -> true", "x<=n*n -> true", "true -> (s'=n)", "true -> n:true + 1-n:true"])
def test_any_other_constant_needs_a_value(command):
    with pytest.raises(InputError, match="'n' has no value"):
        read(f"pta const n; module m s : [0..1]; x : clock; [] {command}; endmodule")


def test_a_disabled_command_still_blocks_its_action():
    automaton = read("ctmc module m x : bool; [a] false -> true; [b] true -> 0 : true; endmodule").automata[0]
    assert (automaton.alphabet, automaton.locations[0].edges) == (("a", "b"), ())


def test_rounded_probabilities_are_made_to_sum_to_one():
    model = read("dtmc module m x : bool; [] true -> 0.333333:true + 0.333333:true + 0.333333:true; endmodule")
    assert {branch.weight for branch in model.automata[0].locations[0].edges[0].branches} == {constant(Fraction(1, 3))}


def test_init_blocks():
    text = "dtmc module m x : [0..3]; b : bool; endmodule init {} endinit"
    assert [variable.initial for variable in read(text.format("x=2 & b")).variables] == [2, True]
    assert read(text.format("x=2")).initial_states is not None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"smg {MODULE}", "'smg' models are not supported"),
        (f"mdp {MODULE} system m endsystem", "'system' is not supported"),
        ("dtmc module m x : bool; [] true -> [0.1,1] : true; endmodule", "intervals"),
        ("dtmc module m x : bool;\n[] true -> 0.5:true + 0.4:true; endmodule", ":2:1: .* sum to 0.9"),
        ("ctmc module m x : bool; [] true -> -1 : true; endmodule", "negative"),
        ("dtmc module m x : [0..1]; [] true -> (x'=1/1); endmodule", "must be an integer"),
        ("dtmc module m x : [0..1]; [] x -> true; endmodule", "must be a Boolean"),
        ("dtmc module m x : [0..1]; [] true -> (x'=0) & (x'=1); endmodule", "updated twice"),
        ("dtmc module m x : [0..1] init 2; endmodule", "outside its range"),
        ("dtmc module m x : [0..mod(1,0)]; endmodule", "modulo zero"),
        (f"dtmc {MODULE} module n [] true -> (x'=0); endmodule", "belongs to another"),
        (f"dtmc {MODULE} module n = m [a=b] endmodule", "must rename the variable 'x'"),
        ("dtmc global g : bool; module m [a] true -> (g'=true); endmodule", "global"),
        (f"dtmc const a = b; const b = a; {MODULE}", "a -> b -> a"),
        (f"dtmc const x = 1; {MODULE}", "declared twice"),
        ("dtmc const N; module m x : [0..N]; endmodule", "--const N="),
        ("pta module m x : clock; [] x*x<1 -> true; endmodule", "linear"),
        (f"dtmc {MODULE} rewards [typo] true : 1; endrewards", "unknown action"),
        (f"dtmc {MODULE} formula f0=x;" + "".join(f"formula f{n + 1}=f{n}+f{n};" for n in range(40)), "expands"),
        (f"dtmc {MODULE} formula f = {'-' * 5000}x;", "nested"),
    ],
    ids=lambda text: text[-30:],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_files_as_people_save_them(tmp_path):
    path = tmp_path / "modèle.PM"
    path.write_bytes(b"\xef\xbb\xbfdtmc // H\xe9rault\r\n" + MODULE.encode())
    assert read_model(path).automata == read(f"dtmc {MODULE}").automata
    path.write_bytes(f"dtmc {MODULE}".encode("utf-16"))
    with pytest.raises(InputError, match="not UTF-8"):
        read_model(path)


def test_mutated_models_are_read_or_refused():
    generator, tokens, refused = random.Random(1), re.findall(r"\w+'?|\"\w+\"|->|\.\.|[<>=]+|\S", TIMED), 0
    for _ in range(1500):
        mutant = list(tokens)
        position = generator.randrange(len(mutant))
        mutant[position : position + generator.randrange(3)] = generator.sample(tokens, generator.randrange(3))
        try:
            read(" ".join(mutant).replace("0 . 5", "0.5"), K=2)
        except InputError:
            refused += 1
    assert 0 < refused < 1500
