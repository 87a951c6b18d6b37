"""Dead clocks in PRISM modules, which keep their locations in variables."""

from pta.model.semantics import Network
from pta.readers import parse_model


def live_at(commands, declarations="s : [1..4];", others=""):
    model = parse_model(f"pta {others} module m {declarations} x : clock; {commands} endmodule", "prism")
    network = Network(model)
    return [bool(network.state(network.initial.locations, (value,)).live) for value in range(1, 5)]


def test_a_clock_is_dead_until_it_is_reset():
    commands = "[] s=1 -> (s'=2) & (x'=0); [] s=2 -> (s'=s+1); [] s=3 & x>=2 -> (s'=4);"
    assert live_at(commands) == [False, True, True, False]


def test_invariants_and_every_branch_count():
    commands = "invariant s=4 => x<=3 endinvariant [] s=1 -> 0.5 : (s'=2) + 0.5 : (s'=4); [] s=3 -> (s'=4) & (x'=0);"
    assert live_at(commands) == [True, False, False, True]


def test_a_variable_that_another_module_sets_says_nothing():
    others = "global s : [1..4]; module other [] s=4 -> (s'=1); endmodule"
    assert live_at("[] s=1 & x>=2 -> (s'=4);", "", others) == [True] * 4
