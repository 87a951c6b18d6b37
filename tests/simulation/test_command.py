import csv
import json
import math
import subprocess
import sys
import tracemalloc

import pytest
from click.testing import CliRunner

import smc
from pta.errors import InputError
from smc.command import main

DECAY = """ctmc
const int N;
module atoms left : [0..N] init N; [decay] left>0 -> left : (left'=left-1); endmodule
label "gone" = left=0;
rewards "left" true : left; endrewards
"""
COIN = """
class Coin:
    discrete = True

    def __init__(self, bias=0.5):
        self.bias = bias

    def initial(self, random):
        return {"heads": 0, "tosses": []}

    def step(self, state, random):
        state["tosses"].append(random.random() < self.bias)
        state["heads"] = sum(state["tosses"])
"""
GONE = 'P=? [ F<=1 "gone" ]'


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "decay.sm").write_text(DECAY)
    (tmp_path / "coin.py").write_text(COIN)


def invoke(model, query, *options):
    return CliRunner().invoke(main, [model, "--property", query, "--seed", "1", *options], catch_exceptions=False)


def document(*arguments, status=0):
    result = invoke(*arguments, "--json")
    assert result.exit_code == status, result.output
    return json.loads(result.stdout)


def within(answer, exact):
    return answer["interval"][0] <= exact <= answer["interval"][1]


def test_an_estimate_and_a_verdict():
    answer = document("decay.sm", GONE, "--const", "N=2")
    assert within(answer, (1 - math.exp(-1)) ** 2) and answer["interval"][1] - answer["interval"][0] <= 0.02
    assert (answer["format"], answer["complete"], answer["seed"], answer["method"]) == (
        1,
        True,
        1,
        "confidence sequence",
    )
    for method in ("sprt", "ssp", "sequence", "clopper-pearson", "hoeffding"):
        assert document("decay.sm", 'P>0.3 [ F<=1 "gone" ]', "--const", "N=2", "--method", method)["verdict"] is True


def test_the_seed_used_repeats_the_answer():
    first = smc.check("decay.sm", GONE, constants={"N": 2})
    assert smc.check("decay.sm", GONE, constants="N=2", seed=first.seed) == first


@pytest.mark.parametrize(
    ("model", "query", "options"),
    [
        ("decay.sm", "R=? [ C<=1 ]", ["--const", "N=3", "--samples", "30000"]),
        ("decay.sm", 'P>=0.62 [ F<=1 P>0.5 [ F<=0.5 "gone" ] ]', ["--const", "N=1:2", "--delta", "0.002"]),
        ("coin.py", "P=? [ F<=3 heads=2 ]", ["--samples", "9000"]),
    ],
)
def test_the_answer_does_not_depend_on_the_number_of_workers(model, query, options):
    assert document(model, query, *options, "--jobs", "2") == document(model, query, *options)


def test_a_sweep_gives_a_table_and_a_curve(tmp_path):
    table = document("decay.sm", 'P=? [ F<=0:0.5:1 "gone" ]', "--const", "N=1:2", "--csv", "t.csv", "--plot", "c.svg")
    assert table["sweep"] == ["N", "bound"] and len(table["results"]) == 6
    for answer in table["results"]:
        assert within(answer, (1 - math.exp(-float(answer["values"]["bound"]))) ** int(answer["values"]["N"]))
        assert answer["alpha"] == pytest.approx(0.01 / 6)
    rows = list(csv.DictReader((tmp_path / "t.csv").read_text().splitlines()))
    assert [float(row["estimate"]) for row in rows] == [answer["estimate"] for answer in table["results"]]
    assert "N = 2" in (tmp_path / "c.svg").read_text()


def test_a_file_of_properties_with_a_constant(tmp_path):
    (tmp_path / "all.props").write_text('const double T;\nR{"left"}=? [ I=T ]\nP<0.01 [ F<=T "gone" ]\n')
    mean, test = document("decay.sm", "all.props", "--const", "N=4,T=1")["results"]
    assert within(mean, 4 / math.e) and mean["method"] == "empirical Bernstein" and test["verdict"] is False


def test_the_least_bound():
    found = smc.least_bound("decay.sm", 'P>=0.9 [ F<=T "gone" ]', "T", constants="N=1, T=0:0.25:1000", seed=1)
    assert found.value == 2.5 and len(found.tests) <= 12 and "2.5" in repr(found)
    assert document("decay.sm", 'P>=0.9 [ F<=T "gone" ]', "--const", "N=1,T=0:1", "--least", "T")["least"] is None


def test_a_run_is_replayed_from_its_seed_and_number():
    run = document("decay.sm", GONE, "--const", "N=3", "--run", "satisfying")["run"]
    assert [step["state"]["left"] for step in run["steps"]] == [3, 2, 1, 0] and run["steps"][-1]["time"] <= 1
    assert document("decay.sm", GONE, "--const", "N=3", "--run", str(run["number"]))["run"] == run


def test_a_time_limit_keeps_what_is_finished(tmp_path):
    options = ["--const", "N=3", "--samples", str(10**12), "--time-limit", "1.5", "-o", "out.json"]
    answer = document("decay.sm", GONE, *options, status=3)
    assert not answer["complete"] and within(answer, (1 - math.exp(-1)) ** 3)
    assert json.loads((tmp_path / "out.json").read_text()) == answer


def test_memory_does_not_grow_with_the_number_of_samples():
    def peak(samples):
        tracemalloc.start()
        smc.check("decay.sm", 'P=? [ F<=1 G<=1 "gone" ]', constants={"N": 1}, samples=samples)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    assert peak(1000) + 200_000 > peak(1_000_000)


def test_a_query_imports_no_numerical_library():
    script = f"import smc, sys; smc.check('decay.sm', {GONE!r}, constants='N=1'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "llvmlite" in loaded and not {"numpy", "scipy", "matplotlib", "ppl"} & set(loaded)


def test_quatex():
    text = """
        square(x) = x * x;
        Last() = if "gone" then time else # Last() fi;
        At(t, before) = if time > t then before else #(At(t, square(left))) fi;
        Quick() = if time() > 1 then false else if left = 0 then true else # Quick() fi fi;
        eval E[ Last() ]; eval E[ At(1, 0) ]; eval E[ Quick() ];"""
    last, square, quick = document("decay.sm", text, "--const", "N=2")["results"]
    assert within(last, 1.5) and within(square, 2 / math.e + 2 / math.e**2) and within(quick, (1 - 1 / math.e) ** 2)
    assert "solution" in last["method"] and quick["method"] == "confidence sequence"


def test_a_python_model():
    assert within(document("coin.py", "P=? [ F<=3 heads=3 ]", "--const", "bias=0.8", "--samples", "3000"), 0.512)
    nested = document("coin.py", "P=? [ X P>0.4 [ X heads=2 ] ]", "--const", "bias=0.8", "--samples", "500")
    assert within(nested, 0.8) and nested["undecided"] == 0


def test_faults_of_a_python_model(tmp_path):
    (tmp_path / "bad.py").write_text(COIN.replace("sum(", "1 / sum("))
    with pytest.raises(InputError, match=r"bad\.py:13:.*ZeroDivisionError"):
        smc.check("bad.py", "P=? [ F<=3 heads=3 ]")
    (tmp_path / "bad.py").write_text(COIN.replace("discrete = True", ""))
    with pytest.raises(InputError, match="returned no time"):
        smc.check("bad.py", "P=? [ F<=3 heads=3 ]")


@pytest.mark.parametrize(
    ("query", "options", "message"),
    [
        (GONE, [], "decay.sm:"),
        (GONE, ["--const", "N=1,M=2"], "unknown constant 'M'"),
        (GONE, ["--const", "N=5:1"], "is empty"),
        (GONE, ["--const", "N=1:100000"], "at most 10000 points"),
        (GONE, ["--const", "N=1,N=1:3"], "given twice"),
        (GONE, ["--const", "N=1", "--at", "p=1"], "unknown parameter 'p'"),
        (GONE, ["--const", "N=1", "--plot", "c.png"], "draws a sweep"),
        (GONE, ["--const", "N=1", "--scheduler", "uniform"], "only an mdp"),
        (GONE, ["--const", "N=1", "--run", "nice"], "not 'nice'"),
        (GONE, ["--const", "N=1", "-o", "decay.sm"], "would be overwritten"),
        (GONE, ["--const", "N=1:3", "--least", "N"], "with a threshold"),
        ("P=? [ F left=0 ]", ["--const", "N=1,left=1"], "not a constant"),
        ('A [ F<=1 "gone" ]', ["--const", "N=1"], "takes no bound on time"),
        ('P=? [ F S>0.5 [ "gone" ] ]', ["--const", "N=1", "--run", "0"], "no run can be shown"),
        ("absent.props", ["--const", "N=1"], "cannot read absent.props"),
        ("f() = f(); eval E[ f() ]", ["--const", "N=1"], "calls itself without a step"),
        ("f() = # f(); eval E[ 1 + f() ]", ["--const", "N=1"], "whole value of a branch"),
        ("f() = if time > 1e9 then 0 * time else # f() fi; eval E[ f() ]", ["--const", "N=1"], "undefined"),
        ("f(a) = a; eval E[ # f() ]", ["--const", "N=1"], "takes 1 argument"),
    ],
)
def test_bad_input(query, options, message):
    result = invoke("decay.sm", query, *options)
    assert result.exit_code == 2 and message in result.stderr


def test_a_cluster_gives_the_answer_of_one_process():
    from distributed import LocalCluster

    options = {"constants": "N=3", "samples": 20_000, "seed": 1}
    with LocalCluster(
        host="127.0.0.1", n_workers=2, processes=False, protocol="tcp://", dashboard_address=None
    ) as dask:
        remote = smc.check("decay.sm", "R=? [ C<=1 ]", cluster=dask.scheduler_address, **options)
    assert remote == smc.check("decay.sm", "R=? [ C<=1 ]", **options)
