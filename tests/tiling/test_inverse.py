import json
from fractions import Fraction
from pathlib import Path

import pytest

from benchmarks.models import fischer, pipeline, workers
from pta.linear import piece_words
from synthesis import (
    InputError,
    LimitReached,
    Limits,
    ModelBuilder,
    inverse_method,
    parse_model,
    read_model,
)
from synthesis.exploration import graph as exploration
from synthesis.exploration.sweep import graph_at
from synthesis.exploration.traces import distinguishing_trace

BAND = Path(__file__).with_name("band.imi")
RCP = Path(__file__).parents[2] / "casestudies" / "rcp" / "rcp.imi"


def words(result):
    return [piece_words(piece, result.parameters) for piece in result.region]


def one_edge(guard, updates="", invariant="True", target="True", **options):
    model = ModelBuilder(["x", "y"], ["p", "q"], **options)
    model.automaton("A").location("a", invariant).location("b", target).edge("a", "b", guard, updates=updates)
    return model.build()


def test_root_contention_has_the_published_tile(run_command):
    output = run_command("imitate", RCP, "--pi0", "delay=30, rc_slow_min=159").stdout
    assert "  2*delay < 76 & 2*delay + 85 < rc_slow_min\n" in output
    assert "delay = 30          -30 / +7, within [0, 37)" in output


def test_faces_are_strict_where_they_must_be():
    result = inverse_method(BAND, {"p": 0.5})
    assert words(result) == ["3*p > 1 & 3*p < 2"]
    assert result.leeway()["p"] == (Fraction(1, 3), False, Fraction(2, 3), False)
    assert result.holds({"p": "2/5"}) and not result.holds({"p": "1/3"})


def test_a_class_need_not_be_convex():
    assert words(inverse_method(BAND, "p=1")) == ["3*p >= 2"]
    assert words(inverse_method(BAND, "p=1", complete=True)) == ["3*p >= 2", "p >= 0 & 3*p <= 1"]


def test_a_step_that_fails_adds_only_why_it_fails():
    result = inverse_method(one_edge("x >= p & x <= 1", target="y >= q"), {"p": 2, "q": 0})
    assert words(result) == ["p > 1 & q >= 0"]


def test_a_clock_may_be_reset_to_a_parameter():
    assert words(inverse_method(one_edge("True", "x <- p + 1", target="x <= q"), "p=1, q=5")) == ["p >= 0 & p + 1 <= q"]


def test_the_first_invariant_is_part_of_the_initial_constraint():
    with pytest.raises(InputError, match=r"initial constraint: it breaks q <= p"):
        inverse_method(one_edge("True", invariant="x <= p - q"), {"p": 1, "q": 2})


def test_a_faulty_update_is_an_error_only_where_its_guard_can_hold():
    model = one_edge("x >= p & n = 0", "n <- 1 / n", invariant="x <= q", variables={"n": 0})
    assert words(inverse_method(model, {"p": 2, "q": 1})) == ["q >= 0 & q < p"]
    with pytest.raises(InputError, match=r"(?s)<model>:\d+:\d+: division by zero.*n = 0"):
        inverse_method(model, {"p": 1, "q": 2})


def test_extrapolation_gives_fischer_its_exact_tile():
    result = inverse_method(fischer(3).build(), {"write": 2, "patience": 3})
    assert words(result) == ["write >= 0 & write < patience"] and not result.shrunk


def drifting():
    """Two periods that stay in step only if they are equal: the exact run never ends."""
    model = ModelBuilder(["x", "y"], ["p", "q"])
    for clock, period in ("xp", "yq"):
        automaton = model.automaton(f"A{clock}").location("a", f"{clock} <= {period}")
        automaton.edge("a", "a", f"{clock} >= {period}", updates=f"{clock} <- 0")
    return model.build()


def test_a_run_that_keeps_growing_is_shrunk():
    result = inverse_method(drifting(), {"p": 1, "q": 1})
    assert result.holds({"p": 2, "q": 2}) and not result.holds({"p": 1, "q": "1.001"})


def test_thirty_bounded_parameters_need_no_vertices():
    text = pipeline(30).text().replace(">= 0", ">= 1 & BOUND")
    for i in range(30):
        text = text.replace("BOUND", f"d{i} <= 10", 1)
    result = inverse_method(parse_model(text), {f"d{i}": 2 for i in range(30)})
    assert len(result.tile) == 61 and result.leeway()["d7"] == (1, True, 10, True)


def test_a_cut_off_exploration_is_no_tile(run_command):
    with pytest.raises(LimitReached):
        inverse_method(RCP, "delay=30, rc_slow_min=159", limits=Limits(states=20))
    outcome = run_command("imitate", RCP, "--pi0", "delay=30, rc_slow_min=159", "--state-limit", 20, "--json")
    document = json.loads(outcome.stdout)
    assert (outcome.exit_code, document["complete"], document["region"]) == (3, False, [])


def test_the_shortest_trace_that_tells_tiles_apart():
    network = inverse_method(read_model(BAND), "p=0").graph.domain.network
    low, middle, high = (graph_at(network, (value,)) for value in (0, Fraction(1, 2), 1))
    difference = distinguishing_trace(low, middle)
    assert [step.move.action for step in difference.steps] == ["fail"] and not difference.in_first
    assert distinguishing_trace(low, high) is None


def test_traces_are_drawn(run_command, tmp_path):
    assert run_command("imitate", BAND, "--pi0", "p=1/2", "--traces", tmp_path / "traces.svg").exit_code == 0
    dot = (tmp_path / "traces.dot").read_text()
    assert dot.count("->") == 2 and 'label="fail"' in dot


def test_an_input_is_never_overwritten(run_command, tmp_path):
    (model := tmp_path / "band.imi").write_text(BAND.read_text())
    assert run_command("imitate", model, "--pi0", "p=1", "-o", model).exit_code == 2
    assert model.read_text() == BAND.read_text()


def test_a_class_is_put_together_from_shrunk_tiles(monkeypatch):
    """The class is the periods of which the same number pass before time 80."""
    for name in ("PLAIN_STATES", "EXACT_STATES", "CLASS_STATES", "ZONES_PER_STATE"):
        monkeypatch.setattr(exploration, name, 0)
    model = ModelBuilder(["x", "y"], ["p"], constraint="p >= 1 & p <= 2")
    automaton = model.automaton("A").location("a", "x <= p").location("b")
    automaton.edge("a", "a", "x = p", updates="x <- 0").edge("a", "b", "y >= 80")
    exact = {"p": "4/3"}
    assert inverse_method(model.build(), exact).holds(exact)
    result = inverse_method(model.build(), exact, complete=True)
    assert words(result) == ["60*p >= 80 & 59*p < 80"] and not result.shrunk


def test_a_move_needs_every_branch_to_keep_its_invariant():
    model = ModelBuilder(["x"], ["p"])
    automaton = model.automaton("A").location("a").location("heads").location("tails", "x <= p")
    automaton.edge("a", {"heads": "1/2", "tails": "1/2"}, "x >= 2")
    assert [inverse_method(model.build(), {"p": p}).graph.transitions for p in (1, 2)] == [0, 2]


def test_a_large_graph_counts_its_transitions(monkeypatch):
    """Six workers finish in any order: a state for each set of them, and a step for each worker that is still busy."""
    monkeypatch.setattr("synthesis.exploration.graph.LISTED_NODES", 5)
    monkeypatch.setattr("pta.zones.matrices._MOST_KEPT", 3)
    result = inverse_method(workers(6).build(), "least = 1, most = 20")
    assert not result.explored.lists_all_arcs
    assert (result.document()["states"], result.document()["transitions"]) == (2**6, 6 * 2**5)
    assert result.traces_dot().count("->") == 6 * 2**5
    assert distinguishing_trace(result.graph, graph_at(result.graph.domain.network, (2, 19))) is None
