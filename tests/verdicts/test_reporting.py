"""What the commands say of maps without tiles, of queries, and of parts that were not measured."""

import csv
import io
from pathlib import Path

import pytest

from pta.errors import InputError
from pta.linear import box_piece
from pta.readers import parse_model
from pta.readers.objectives import read_objective
from pta.runtime.limits import Limits
from pta.runtime.workers import Workers
from synthesis import cartography
from synthesis.maps import map_figure
from synthesis.maps.layers import chosen_colouring
from synthesis.maps.table import tile_table
from synthesis.reports.advice import advice
from synthesis.reports.cartography import load_cartography
from synthesis.results import BoxColours, Judgement, MapData, Part, Tile
from synthesis.summary.region import GoodRegion
from synthesis.summary.timelocks import UNSETTLED
from synthesis.verdicts import Statistics, explain_tile
from synthesis.verdicts.optimum import optimum
from tests.verdicts.models import RACE, judged, text

QUICK = Statistics(1, effort=0.02)
COIN = """dtmc const double p;
module m s : [0..2]; [] s = 0 -> p : (s' = 1) + 1 - p : (s' = 2); endmodule
rewards s = 1 : 1; endrewards
"""
WAIT = """const int B = 5; int n = 0;
process P() { clock x; state W { x <= B }, D; init W; trans W -> D { assign n = 3; }; }
system P;
"""


@pytest.fixture(autouse=True)
def models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("coin.pm").write_text(COIN)
    Path("wait.xta").write_text(WAIT)


def mapped(*lines, **options):
    Path("a.box").write_text("\n".join(lines))
    return cartography("a.box", statistics=QUICK, **options)


@pytest.mark.parametrize("query", ["Pr[<=3](<> P.D)", "E[<=3; 100](max: n)"])
def test_a_query_of_uppaal_gives_a_heat_map(query, run_command):
    result = mapped("model: wait.xta", "B = 3 .. 6", f"property: {query}")
    assert chosen_colouring(result, "verdict") == "probability"
    assert advice(result) is None and "runs from" in str(result) and "known to be good" not in str(result)
    assert "nothing to require" in run_command("cartography", "a.box", "--require").output
    assert (
        run_command("cartography", "a.box", "--effort", "0.02", "--plot", "a.html", "--colour", "reward").exit_code == 0
    )


def test_the_table_of_a_map_without_tiles_has_its_colours():
    result = mapped("model: coin.pm", "p = 0 .. 1", "property: P>=0.5 [ F s = 1 ]")
    rows = list(csv.DictReader(io.StringIO(tile_table(result))))
    assert {(row["tile"], row["verdict"]) for row in rows} == {("", "good"), ("", "bad"), ("", "unknown")}
    assert all("p" in row["constraint"] and row["timelock"] == "" for row in rows)


def test_a_query_without_tiles_or_a_grid_still_shows_its_values():
    result = judged(RACE, {"p": (0, 3)}, "Pmin=? [ F<=2 loc[A] = done ]", cover="none")
    assert advice(result) is None and "Probability: in [0, 1]" in str(result)
    assert "Probability: 1" in str(mapped("model: coin.pm", "p = 1", "property: P=? [ F s = 1 ]"))
    assert "use smc" in advice(mapped("model: coin.pm", "p = 1", "property: R=? [ C<=2 ]"))


def test_an_objective_alone_stores_its_seed():
    result = mapped("model: coin.pm", "p = 0 .. 1", "maximise: P=? [ F s = 1 ]", output="a.json")
    assert load_cartography("a.json").statistics == result.statistics and result.statistics["seed"] == 1


def test_a_range_of_probabilities_does_not_speak_for_parts_that_a_proof_has_settled():
    Path("race.imi").write_text(RACE)
    either = "P<=0.5 [ F<=1 loc[A] = done ] | A [ F<=1 loc[A] = done ]"  # the probability is 1 where the proof holds
    result = mapped("model: race.imi", "p = 0.5 .. 5", f"property: {either}")
    lines = explain_tile(result, result.tile_at({"p": 1}).id).words().splitlines()
    assert any("of the good parts" in line and "where it was measured" in line for line in lines)


def test_an_error_on_a_cell_names_no_innocent_value():
    with pytest.raises(InputError, match="not negative, and is a wrong value somewhere in the box"):
        mapped("model: coin.pm", "p = 0 .. 1.5", "property: P>=0.5 [ F s = 1 ]")


def test_no_common_factor_is_written_over_the_notes():
    figure = map_figure(judged(RACE.replace("p : parameter", "p, q : parameter"), {"p": (0, 3), "q": (0, 10**7)}))
    figure.draw_without_rendering()
    axis = figure.axes[0].yaxis
    assert not axis.get_offset_text().get_text() and "10000000" in [each.get_text() for each in axis.get_ticklabels()]


@pytest.mark.parametrize("cover", [None, "none"])
def test_the_best_point_is_not_one_at_which_time_stops(cover):
    job = "loc waiting: invariant x <= p when x >= 2 sync a goto done;\nloc done: invariant True"  # stuck if p < 2
    Path("job.imi").write_text(text([("A", "a", job)]))
    question = "model: job.imi", "property: A [ G<=1 loc[A] = waiting ]", "minimise: p"
    best = mapped(*question, "p = 0 .. 5", cover=cover).optimum
    assert best.point == (2,) and "left out" in best.notes[0]
    best = mapped(*question, "p = 0 .. 1", cover=cover).optimum
    assert best.point == (0,) and "a timelock is reachable at this point" in best.notes[0]


@pytest.mark.parametrize("command", ["[] s = N -> (s' = 9);", "[] s < 9 -> (s' = s + 1 >= last ? 9 : s + 1);"])
def test_a_count_of_retries_is_not_mapped_between_the_integers(command):
    source = f"dtmc const int N; const int last = N + 1; module m s : [0..9]; {command} endmodule"
    question = "model: retry.pm", "N = 1 .. 8", "property: P<=0.1 [ F s = 9 ]"
    Path("retry.pm").write_text(source)
    with pytest.raises(InputError, match="'N' cannot be a parameter: it is an integer"):
        mapped(*question)
    Path("retry.pm").write_text(source.replace("const int", "const double"))
    assert mapped(*question).colours.is_final


@pytest.mark.parametrize("is_final", [True, False])
def test_a_mark_in_a_tile_counts_against_the_colours_of_the_box(is_final):
    """The search for timelocks on the box ran out of budget, and that of the only tile did not."""
    model = parse_model(RACE)
    whole, low = box_piece([(0, 5)]), box_piece([(0, 2)])
    box = BoxColours(Judgement("good", "proof", (Part(whole, "good"),), notes=(UNSETTLED,)), is_final)
    tile = Tile(1, (1,), low, 1, 1, judgement=Judgement("good", "proof", (Part(low, "good", timelock=True),)))
    result = MapData({"p": (0, 5)}, (tile,), (whole,), properties=("A [ G true ]",), colours=box)
    best = optimum(result, model, read_objective("minimise: p", model), Workers(), Limits())
    assert 2 < best.point[0] < 2.1 and "left out" in best.notes[0] and "not ruled out" in best.notes[-1]
    assert GoodRegion(result, timelock=False).holes


@pytest.mark.parametrize(("rate", "message"), [("p", "rate must be positive"), ("1/p", "mean must be positive")])
def test_an_exponential_delay_without_a_rate_is_named(rate, message):
    job = f"loc a: invariant True delay {{ exponential({rate}) }} when True sync a goto b;\nloc b: invariant True"
    Path("job.imi").write_text(text([("A", "a", job)]))
    with pytest.raises(InputError, match=rf"job.imi:\d+:\d+: an exponential {message}"):
        mapped("model: job.imi", "p = 0 .. 3", "property: P>=0.5 [ F<=1 loc[A] = b ]")


def test_a_model_in_python_is_not_called_a_chain():
    Path("shop.py").write_text(
        "class Shop:\n def __init__(self, p=1): pass\n def initial(self, chance): return {'n': 0}\n"
        " def step(self, state, chance): return 1, state\n"
    )
    with pytest.raises(InputError, match="is a model in code"):
        mapped("model: shop.py", "p = 0 .. 1")
