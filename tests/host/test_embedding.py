"""A program that calls Tessera keeps its arithmetic and its signals, and may call from any thread."""

import json
import sys

import pytest

from tests.host.processes import finish, run, start_command

UPWARD = {"x86_64": 0x800, "aarch64": 0x400000, "arm64": 0x400000}


def test_the_rounding_of_the_caller_and_of_compiled_code_is_to_nearest(tmp_path):
    run(f"""
        import pathlib, synthesis
        from synthesis.maps import save_map
        result = synthesis.cartography("ceil.box", statistics=synthesis.Statistics(seed=1))
        assert result.verdict_at({{"p": 2}}) == "good"
        save_map(result, pathlib.Path({str(tmp_path / "map.html")!r}))
        one, tiny = float("1"), float("1e-30")
        assert one + tiny == one == one - tiny
    """)


def test_polyhedra_are_right_in_either_rounding_and_leave_it_alone():
    """The oracle tries every crossing of two faces. The coefficients are too long for a double."""
    run(f"""
        import ctypes, itertools, platform, random
        from fractions import Fraction
        process, upward = ctypes.CDLL(None), {UPWARD}[platform.machine()]
        process.fesetround(upward)
        from pta.geometry.polyhedra import Polyhedron, farthest_point
        from pta.linear import Constraint
        assert process.fegetround() == upward

        for direction, seed in itertools.product((upward, 0), range(40)):
            process.fesetround(direction)
            chance = random.Random(seed)
            near = lambda whole: whole * 10**25 + chance.randint(-9, 9)
            faces = [(1, 0, 9), (-1, 0, 9), (0, 1, 9), (0, -1, 9)]
            faces += [(near(chance.randint(-2, 2)), near(chance.randint(-2, 2)), near(3)) for _ in range(8)]
            crossings = {{
                (Fraction(b * f - c * e, a * e - b * d), Fraction(c * d - a * f, a * e - b * d))
                for (a, b, c), (d, e, f) in itertools.combinations(faces, 2) if a * e != b * d
            }}
            corners = sorted((x, y) for x, y in crossings if all(a * x + b * y + c >= 0 for a, b, c in faces))
            piece = [Constraint((a, b), c, ">=") for a, b, c in faces]
            assert Polyhedron(2, piece).vertices() == corners
            assert sum(farthest_point(piece, (1, 1))) == max(map(sum, corners))
            assert process.fegetround() == direction
    """)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the handlers in /proc")
def test_a_first_call_may_come_from_a_thread_and_no_call_touches_a_signal():
    run("""
        import os, signal
        from concurrent.futures import ThreadPoolExecutor
        import smc, synthesis

        def handlers():
            lines = [line.split() for line in open("/proc/self/status")]
            standard = [int(line[1], 16) % 2**31 for line in lines if line[0] in ("SigBlk:", "SigIgn:", "SigCgt:")]
            return standard, [signal.getsignal(number) for number in range(1, 32)]

        def work(jobs):
            tiles = synthesis.cartography("ceil.box", jobs=jobs, time_limit=100).tiles
            return len(tiles), smc.check("late_start.imi", "P=? [ F<=2 loc[a] = l1 ]", samples=10).estimate

        numbers, seen = [signal.SIGHUP, signal.SIGINT, signal.SIGALRM, signal.SIGQUIT, signal.SIGPROF], []
        for number in numbers:
            signal.signal(number, lambda number, frame: seen.append(number))
        before = handlers()
        assert ThreadPoolExecutor().submit(work, 1).result() == (1, 1) == work(2)
        assert handlers() == before
        for number in numbers:
            signal.raise_signal(number)
        assert seen == numbers
    """)


def test_a_program_can_still_have_cysignals_for_itself():
    run("""
        import pta.geometry.polyhedra
        import cysignals.signals, signal
        assert signal.getsignal(signal.SIGINT) is cysignals.signals.python_check_interrupt
    """)


@pytest.mark.parametrize("name", ["SIGHUP", "SIGINT"])
def test_a_command_goes_on_ignoring_what_it_was_told_to_ignore(name):
    """As under nohup, and in the background of a script. The signal comes a hundred times a second."""
    first = f"""
        signal.signal(signal.{name}, signal.SIG_IGN)
        import threading, time
        def pester():
            while True:
                os.kill(os.getpid(), signal.{name})
                time.sleep(0.01)
        threading.Thread(target=pester, daemon=True).start()
    """
    status, printed, _ = finish(start_command("cartography", "ceil.box", "--json", first=first))
    assert status == 0 and json.loads(printed)["complete"]


def test_gmpy2_still_knows_its_version():
    run("""
        import sys, pta.geometry.polyhedra, gmpy2
        assert "importlib.metadata" not in sys.modules
        import importlib.metadata
        assert gmpy2.__version__ == gmpy2.version() == importlib.metadata.version("gmpy2")
    """)
