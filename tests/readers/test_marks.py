import pytest

from pta.errors import InputError
from pta.readers import parse_model
from pta.readers.builder import ModelBuilder


def network(first, second, instances=""):
    return parse_model(f"""
        template worker(id : int, own : action) actions: own!, done[id]!, stop; loc l: invariant True end
        automaton A {first} loc l: invariant True end
        automaton B {second} loc l: invariant True end
        {instances}
        init := {{ discrete = loc[A] := l, loc[B] := l{", forall i in [0, 1]: loc[w[i]] := l" * bool(instances)}; }}
    """)


@pytest.mark.parametrize(
    ("listed", "sends"),
    [
        ("actions: a, b;", ()),
        ("actions: a!, b;", ("a",)),
        ("synclabs: a, b !,;", ("b",)),
        ("actions: a; actions: a!, a!;", ("a",)),
        ("actions: c[2]!, forall i in [0, 1]: c[i]!, a;", ("c[2]", "c[0]", "c[1]")),
    ],
)
def test_marks(listed, sends):
    assert [automaton.sends for automaton in network(listed, "actions: a, b;").automata] == [sends, ()]


def test_a_template_marks_the_actions_that_it_is_given():
    model = network("", "", "forall i in [0, 1]: instantiate w[i] <- worker(i, go[i]);")
    assert [automaton.sends for automaton in model.automata[2:]] == [("go[0]", "done[0]"), ("go[1]", "done[1]")]


def test_two_senders_are_both_named():
    with pytest.raises(InputError, match="both 'A' and 'B' are marked as the sender of 'a'"):
        network("actions: a!;", "actions: a!;")
    with pytest.raises(InputError, match=r"both 'w\[0\]' and 'w\[1\]' are marked as the sender of 'go'"):
        network("", "", "forall i in [0, 1]: instantiate w[i] <- worker(i, go);")


def test_the_builder_marks_an_action():
    builder = ModelBuilder()
    automaton = builder.automaton("A").location("l").edge("l", "l", action="ask").edge("l", "l", action="reply")
    automaton.sends("reply")
    assert builder.build().automata[0].sends == ("reply",)
    with pytest.raises(InputError, match="replay"):
        automaton.sends("replay")
