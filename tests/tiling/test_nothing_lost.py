"""Whatever befalls a job, no finished work and no input is lost, and the map that it ends with is the same."""

import errno
import json
import os
import random
import shutil
import signal
import stat
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from click.testing import CliRunner

import smc.command
from benchmarks.models import metronomes
from synthesis import InputError, NotStored, Statistics, cartography, load_cartography
from synthesis.results import store
from synthesis.tiling import tasks

pytestmark = pytest.mark.filterwarnings("ignore::pta.errors.InputWarning")
RESULT, EARLIER = Path("r.json"), Path("r.json.earlier")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("first_release"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    Path("beats.imi").write_text(metronomes(3).text())
    Path("beats.box").write_text("p = 18 .. 35\nq = 18 .. 35\nproperty: A [ G xs <= ys + 1 ]\n")
    Path("safe.imiprop").write_text("property := #synth AGnot(loc[consumer] = starved);")


@pytest.fixture
def small_tasks(monkeypatch):
    """A small map then takes many tasks, with a checkpoint after each."""
    for name in ("_WORK_ON_GRID", "_WORK_IN_HOLES"):
        monkeypatch.setattr(tasks, name, 100)
    for name in ("_SECONDS_BETWEEN_SAVES", "_WORK_TO_SAVING"):
        monkeypatch.setattr(store, name, 0)


def document(path):
    return json.loads(path.read_text()) if path.exists() else None


def full_disk(_):
    raise OSError(errno.ENOSPC, "No space left on device")


class Kill(BaseException):
    """Nothing catches this, so nothing more is stored, as after SIGKILL. test_interruptions.py sends real ones."""


def kill():
    raise Kill


def at_step(count, action):
    """A progress callback that does something, once."""
    steps = iter(range(10**9))
    return lambda *_: action() if next(steps) == count else None


@pytest.mark.parametrize(("name", "seed"), [*(("beats", seed) for seed in range(7)), ("reply", 0), ("reply", 1)])
def test_any_sequence_of_mishaps_ends_with_the_uninterrupted_map(name, seed, small_tasks, monkeypatch):
    chance, box = random.Random(seed), f"{name}.box"
    options = {"statistics": Statistics(seed=7, alpha=0.002, delta=0.1), "hole_tiles": 12}
    cartography(box, output="whole.json", **options)
    expected, has_finished = document(Path("whole.json")), False
    size = len(expected["tiles"])
    for _ in range(10):
        before = document(RESULT)
        resume = before is not None and chance.random() < 0.8
        mishap = chance.choice(
            [
                {},
                {"tile_limit": chance.randint(1, size // 4)},
                {"tile_limit": chance.randint(size // 2, size)},
                {"state_limit": chance.randint(1, 14)},
                {"time_limit": 1e-9},
                {"progress": at_step(chance.randrange(size), lambda: signal.raise_signal(signal.SIGINT))},
                {"progress": at_step(chance.randrange(size // 2), kill)},
            ]
        )
        failures = chance.choice([0, 0, 0.5, 1])
        with monkeypatch.context() as patch, suppress(Kill, NotStored):
            patch.setattr(os, "fsync", lambda file, share=failures: chance.random() < share and full_disk(file))
            cartography(box, output=RESULT, resume=resume, **mishap, **({} if resume else options))
        after = document(RESULT)
        if resume:
            assert len(after["tiles"]) >= len(before["tiles"])
        if after and after["complete"]:
            assert after == expected
            has_finished = True
        assert not has_finished or expected in (after, document(EARLIER))
    cartography(box, output=RESULT, resume=True, **({} if RESULT.exists() else options))
    assert document(RESULT) == expected
    assert not EARLIER.exists() and not list(Path().glob(".*"))


def test_a_lower_tile_limit_takes_no_tile_and_no_colour_away(small_tasks):
    first = cartography("beats.box", output=RESULT, tile_limit=20)
    second = cartography("beats.box", output=RESULT, tile_limit=3, resume=True)
    assert len(first.tiles) == 20 and (second.tiles, second.uncovered) == (first.tiles, first.uncovered)
    assert cartography("beats.box", output=RESULT, resume=True).tiles == cartography("beats.box").tiles


def test_a_kill_forgets_no_seed_and_no_error_bound():
    with pytest.raises(Kill):
        cartography("reply.box", output=RESULT, statistics=Statistics(5, 1e-4), progress=at_step(0, kill))
    with pytest.raises(InputError, match="another delta"):
        cartography("reply.box", output=RESULT, resume=True, statistics=Statistics(delta=0.2))
    assert cartography("reply.box", output=RESULT, resume=True).statistics == {"seed": 5, "alpha": 1e-4, "beta": 1e-4}


def test_classify_keeps_the_error_bounds_and_the_senders(run_command):
    options = ["--alpha", 0.001, "--delta", 0.1, "--sender", "answer=server"]
    run_command("cartography", "reply.box", "-o", RESULT, *options)
    again = json.loads(run_command("classify", RESULT, "--json").stdout)
    assert (again["statistics"]["alpha"], again["statistics"]["delta"]) == (0.001, 0.1)
    assert again["senders"] == {"answer": "server"}
    outcome = run_command("cartography", "reply.box", "-o", RESULT, "--resume", "--sender", "answer=client")
    assert outcome.exit_code == 2 and "another sender" in outcome.stderr


@pytest.mark.parametrize(
    "command",
    [
        ["cartography", "buffer.box"],
        ["imitate", "buffer.imi", "--pi0", "p=2"],
        ["synthesize", "buffer.imi", "safe.imiprop"],
        ["classify", RESULT],
    ],
)
def test_a_fragment_does_not_replace_a_finished_result(command, run_command):
    shutil.copy("buffer.json", RESULT)
    assert run_command(*command, "-o", RESULT).exit_code == 0
    RESULT.chmod(0o640)
    finished = RESULT.read_text()
    for _ in range(2):
        outcome = run_command(*command, "-o", RESULT, "--time-limit", 1e-9)
        assert outcome.exit_code == 3 and not document(RESULT)["complete"] and EARLIER.read_text() == finished
    assert {stat.S_IMODE(path.stat().st_mode) for path in (RESULT, EARLIER)} == {0o640}
    assert run_command(*command, "-o", RESULT).exit_code == 0
    assert RESULT.read_text() == finished and not EARLIER.exists()


@pytest.mark.parametrize(
    ("command", "inputs"),
    [
        (["check", "reply.imi"], ["reply.imi", "reply_pauses.txt"]),
        (["imitate", "buffer.imi", "--pi0", "point.txt"], ["buffer.imi", "buffer_size.imi", "point.txt"]),
        (["cartography", "reply.box"], ["reply.box", "reply.imi", "reply_pauses.txt"]),
        (["synthesize", "buffer.imi", "safe.imiprop"], ["buffer_size.imi", "safe.imiprop"]),
        (["classify", "buffer.json"], ["buffer.imi", "buffer_size.imi"]),
        (["tilemap", "result.csv"], ["result.csv"]),
        (["explain", "buffer.json", 1], ["buffer.json", "buffer_size.imi"]),
    ],
)
def test_no_command_writes_over_an_input(command, inputs, run_command):
    shutil.copy("buffer.json", "result.csv")
    Path("point.txt").write_text("p = 2")
    for name in inputs:
        text = Path(name).read_text()
        (link := Path(f"link-to-{name}")).symlink_to(name)
        for output in (name, link):
            outcome = run_command(*command, "-o", output)
            assert outcome.exit_code == 2 and "is an input" in outcome.stderr and Path(name).read_text() == text


def test_smc_writes_over_no_file_that_its_model_reads():
    query = ["reply.imi", "--at", "timeout=5", "--property", "P=? [ F<=9 loc[client] = served ]"]
    outcome = CliRunner().invoke(smc.command.main, [*query, "--csv", "reply_pauses.txt"])
    assert outcome.exit_code == 2 and "is an input" in outcome.stderr


def test_a_python_call_writes_over_no_input():
    with pytest.raises(InputError, match="is an input"):
        cartography("buffer.box", output="buffer_size.imi")


@pytest.mark.parametrize(
    "command",
    [
        ["check", "buffer.imi", "--draw", "g.svg", "-o", "g.dot"],
        ["cartography", "buffer.box", "--traces", "g.svg", "--plot", "g-1.svg"],
    ],
)
def test_no_output_writes_over_another(command, run_command):
    assert "written twice" in run_command(*command).stderr


def test_a_read_only_file_is_refused_before_the_work():
    RESULT.write_text("mine")
    RESULT.chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        cartography("buffer.box", output=RESULT, progress=at_step(0, kill))
    assert RESULT.read_text() == "mine"


def command_line(name, *arguments):
    return [sys.executable, "-c", f"from synthesis.commands.{name} import main; main()", *map(str, arguments)]


def test_a_second_job_on_one_output_is_refused():
    def rival():
        outcomes.append(
            subprocess.run(command_line("check", "buffer.imi", "-o", RESULT), capture_output=True, text=True)
        )

    outcomes = []
    result = cartography("buffer.box", output=RESULT, progress=at_step(1, rival))
    assert outcomes[0].returncode == 2 and "another job is writing" in outcomes[0].stderr
    assert load_cartography(RESULT).tiles == result.tiles


def test_a_map_that_cannot_be_stored_is_still_printed(small_tasks, run_command, monkeypatch):
    monkeypatch.setattr(os, "fsync", full_disk)
    outcome = run_command("cartography", "beats.box", "-o", RESULT, "--json")
    printed = json.loads(outcome.stdout)
    assert outcome.exit_code == 2 and printed["complete"] and printed["stored"] is False
    assert outcome.stderr.count("the job goes on") == 1 and "was not stored" in outcome.stderr


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_standard_output_gets_a_message_and_loses_no_file():
    with open("/dev/full", "w") as full:
        command = command_line("cartography", "buffer.box", "-o", RESULT, "--plot", "tiles.csv")
        outcome = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (outcome.returncode, outcome.stderr) == (
        2,
        "error: cannot write the standard output: No space left on device\n",
    )
    assert document(RESULT)["complete"] and Path("tiles.csv").exists()
