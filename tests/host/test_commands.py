"""A command can always be stopped, says what it is doing, and ends before the memory does."""

import json
import os
import pty
import re
import select
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from types import SimpleNamespace

import pytest

from pta.model.semantics import Network
from pta.readers import read_model
from pta.runtime import memory
from pta.runtime.console import time_limited
from pta.runtime.graphviz import write_graph
from pta.runtime.limits import LimitReached, Limits
from synthesis.exploration.sweep import graph_at
from tests.host.processes import HERE, PATIENCE, finish, start_command

MEGABYTE = 1 << 20
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits or devices")


@pytest.mark.parametrize("module", ["click", "cysignals.signals", "llvmlite"])
def test_ctrl_c_during_an_import_gets_a_message(module):
    first = f"""
        import sys
        class Interrupter:
            def find_spec(name, *_):
                if name == {module!r}:
                    signal.raise_signal(signal.SIGINT)
        sys.meta_path.insert(0, Interrupter)
    """
    simulate = ["smc", "--at", "p=1", "--property", "P=? [ F<=5 n < 0 ]"]
    arguments = simulate if module == "llvmlite" else ["imitate", "--pi0", "p=1"]
    status, printed, errors = finish(start_command(*arguments, "nestedloop.imi", first=first))
    assert status == 3 and "stopped" in (printed + errors).lower() and "Traceback" not in errors


@pytest.mark.parametrize("function", ["__init__", "__del__"])
def test_ctrl_c_inside_an_object_of_llvmlite_gets_a_message(function):
    first = f"""
        import sys
        def interrupt(frame, event, _):
            owner = type(frame.f_locals.get("self")).__name__ if frame.f_code.co_name == {function!r} else ""
            if owner == "PipelineTuningOptions":
                sys.setprofile(None)
                signal.getsignal(signal.SIGINT)(signal.SIGINT, frame)
        import smc.command, pta.native.machine
        sys.setprofile(interrupt)
    """
    arguments = ["nestedloop.imi", "--at", "p=1", "--property", "P=? [ F<=5 n < 0 ]"]
    status, _, errors = finish(start_command("smc", *arguments, first=first))
    assert status == 3 and "Traceback" not in errors


@on_linux
@pytest.mark.parametrize("option", ["--help", "--version"])
def test_help_on_a_full_output_gets_a_message(option):
    with open("/dev/full", "w") as full:
        status, _, errors = finish(start_command("check", option, stdout=full))
    assert (status, errors) == (2, "error: standard output: No space left on device\n")


def test_the_time_limit_reaches_a_long_update_in_a_worker():
    arguments = ["endless.box", "--model", "nestedloop.imi", "--jobs", 2, "--time-limit", 0.5, "--json"]
    status, printed, _ = finish(start_command("cartography", *arguments))
    assert status == 3 and json.loads(printed)["stopped"] == "the time limit"


@pytest.mark.parametrize("query", ["P=? [ F<=5 n < 0 ]", "P<0.000001 [ F<=5 n < 0 ]", "P>0 [ F<=5 n < 0 ]"])
def test_one_ctrl_c_in_a_long_update_stops_every_method(query):
    """The signal comes at the first poll, which is inside the update."""
    first = """
        import pta.native.machine
        signals = [signal.SIGINT]
        pta.native.machine.poll = lambda: signals and signal.raise_signal(signals.pop())
    """
    status, _, errors = finish(start_command("smc", "nestedloop.imi", "--at", "p=1", "--property", query, first=first))
    assert status == 3 and "Traceback" not in errors


def test_the_time_limit_stops_work_that_never_polls():
    earlier = signal.getsignal(signal.SIGALRM)
    with pytest.raises(LimitReached), Limits.starting_now(0.05).enforced(), time_limited():
        time.sleep(PATIENCE)
    assert signal.getsignal(signal.SIGALRM) == earlier


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_the_time_limit_stops_a_layout(tmp_path):
    tangle = "digraph {" + " ".join(f"{a} -> {(a * b + 1) % 900}" for a in range(900) for b in range(2, 9)) + "}"
    with pytest.raises(LimitReached), Limits.starting_now(0.1).enforced():
        write_graph(tangle, tmp_path / "tangle.svg")
    assert (tmp_path / "tangle.dot").read_text() == tangle


@pytest.mark.parametrize(
    "arguments",
    [
        ["cartography", "endless.box"],
        ["cartography", "endless.box", "--jobs", 2],
        ["synthesize", "endless.imi", "never.imiprop"],
    ],
    ids=["cartography", "workers", "synthesize"],
)
def test_an_endless_model_shows_live_counts_until_ctrl_c(arguments):
    screen, terminal = pty.openpty()
    process, shown = start_command(*arguments, "--json", stderr=terminal), ""
    os.close(terminal)
    try:
        while len(set(re.findall(r"([\d,]+) states.*? \d+ MB", shown))) < 2:
            assert select.select([screen], [], [], 20)[0], shown
            shown += os.read(screen, 4096).decode()
        os.killpg(process.pid, signal.SIGINT)
        with suppress(OSError):  # this is how Linux says that the terminal is closed
            while more := os.read(screen, 4096):
                shown += more.decode()
        status, printed, _ = finish(process)
    finally:
        process.kill()
        os.close(screen)
    assert status == 3 and json.loads(printed)["stopped"] == "Ctrl-C"
    assert "%" not in shown and "Traceback" not in shown


@on_linux
@pytest.mark.parametrize(
    ("kind", "arguments"),
    [("AS", ["cartography", "endless.box"]), ("DATA", ["synthesize", "endless.imi", "never.imiprop"])],
)
def test_an_endless_model_stops_within_the_limit_of_the_process(kind, arguments):
    first = f"import resource; resource.setrlimit(resource.RLIMIT_{kind}, ({220 * MEGABYTE},) * 2)"
    status, printed, errors = finish(start_command(*arguments, "--json", first=first))
    assert (status, errors) == (3, "") and json.loads(printed)["stopped"] == "the limit of the process's memory"


def explore_without_end(monkeypatch):
    monkeypatch.setattr(memory, "_last_size", 0)
    graph_at(Network(read_model(HERE / "endless.imi")), (1,), Limits.starting_now(1))


def test_an_endless_model_stops_within_the_memory_of_the_machine(monkeypatch):
    monkeypatch.setattr(memory.psutil, "virtual_memory", lambda: SimpleNamespace(available=30 * MEGABYTE))
    with pytest.raises(LimitReached, match="machine's memory"):
        explore_without_end(monkeypatch)


@pytest.mark.parametrize(("cached", "reason"), [(0, "container's memory"), (8000 * MEGABYTE, "time limit")])
@pytest.mark.parametrize(
    ("membership", "folder", "limit", "use", "cache"),
    [
        ("0::/pod/job", "pod", "memory.max", "memory.current", "inactive_file"),
        ("4:memory:/hidden", "memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
    ],
    ids=["version 2", "version 1"],
)
def test_a_container_counts_but_not_its_cached_files(
    monkeypatch, tmp_path, membership, folder, limit, use, cache, cached, reason
):
    (tmp_path / "membership").write_text(f"1:cpu:/\n{membership}\n")
    (tmp_path / folder / "job").mkdir(parents=True)
    files = {limit: 9000 * MEGABYTE, use: 8990 * MEGABYTE, "memory.stat": f"{cache} {cached}", f"job/{limit}": "max"}
    for name, content in files.items():
        (tmp_path / folder / name).write_text(f"{content}\n")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "membership")
    with pytest.raises(LimitReached, match=reason):
        explore_without_end(monkeypatch)


@pytest.fixture
def empty_cluster():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "protocol": "tcp://", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=0, processes=False, dashboard_address="127.0.0.1:0", **options) as cluster:
        yield cluster.scheduler_address


@pytest.mark.parametrize("reason", ["the time limit", "Ctrl-C"])
def test_waiting_for_a_cluster_with_no_workers_can_be_stopped(empty_cluster, reason):
    limit = [] if reason == "Ctrl-C" else ["--time-limit", 0.1]
    process = start_command("cartography", "ceil.box", "--cluster", empty_cluster, "--json", *limit)
    assert "has no workers" in process.stderr.readline()
    if not limit:
        process.send_signal(signal.SIGINT)
    status, printed, errors = finish(process)
    assert status == 3 and reason in printed + errors and "Traceback" not in errors


def test_a_fresh_worker_loads_the_polyhedra_library_in_its_thread(empty_cluster, tmp_path):
    options = ["--host", "127.0.0.1", "--no-nanny", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    words = [sys.executable, "-m", "dask", "worker", empty_cluster, *options, "--local-directory", tmp_path]
    worker = subprocess.Popen(words, cwd=HERE.parents[1], stderr=subprocess.DEVNULL)
    try:
        arguments = ["--property", "P=? [ F<=1.5 loc[a] = l1 ]", "--samples", 50_000, "--seed", 1, "--json"]
        status, printed, errors = finish(start_command("smc", "late_start.imi", *arguments, "--cluster", empty_cluster))
    finally:
        worker.kill()
        worker.wait()
    assert status == 0, errors
    assert json.loads(printed)["estimate"] == pytest.approx(0.5, abs=0.02)
