"""Measures the tables of docs/performance.md: python -m benchmarks --help."""

import json
import os
import platform
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import click

from benchmarks.cases import Case, Words, large_graph_cases, library_cases, own_cases

PEER_SECONDS = 900


class Measure(NamedTuple):
    cpu: float
    wall: float
    megabytes: int
    output: str
    succeeded: bool


def measure(command: Words, seconds: float = PEER_SECONDS) -> Measure:
    """One whole process, in an empty folder and with an empty cache."""
    with tempfile.TemporaryDirectory() as folder, open(Path(folder) / ".output", "w+") as output:
        environment = os.environ | {"XDG_CACHE_HOME": folder}
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=subprocess.DEVNULL)
        timer = threading.Timer(seconds, process.kill)
        timer.start()
        _, process.returncode, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        timer.cancel()
        output.seek(0)
        megabytes = usage.ru_maxrss // (2**20 if sys.platform == "darwin" else 2**10)
        return Measure(usage.ru_utime + usage.ru_stime, wall, megabytes, output.read(), not process.returncode)


def ours(case: Case, *options: str) -> Measure:
    result = measure([Path(sys.executable).with_name(str(case.ours[0])), *case.ours[1:], "--json", *options])
    if not result.succeeded:
        raise click.ClickException(f"this failed: {' '.join(map(str, case.ours))}")
    return result


def size(output: str) -> str:
    document = json.loads(output)
    if "tiles" in document:
        return f"{len(document['tiles']):,} tiles"
    return next((f"{document[field]:,} {field}" for field in ("states", "samples") if field in document), "")


@click.command()
@click.option("--library", type=click.Path(exists=True, path_type=Path), help="IMITATOR's benchmarks folder.")
@click.option("--only", default="", metavar="REGEX", help="Only the cases whose 'group/name' matches.")
@click.option("--repeat", default=3, show_default=True, help="Our time is the median of this many runs.")
def main(library: Path | None, only: str, repeat: int) -> None:
    """Time Tessera, and beside it `imitator` and `tck-reach` if they are on the PATH."""
    imitator, tchecker = shutil.which("imitator"), shutil.which("tck-reach")
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}. Times are CPU seconds of")
    print(f"a whole process with one worker: for Tessera the median of {repeat}, for a peer one run.")
    with tempfile.TemporaryDirectory() as folder:
        cases = [*(library_cases(library.resolve()) if library else ()), *large_graph_cases(), *own_cases(Path(folder))]
        cases = [case for case in cases if re.search(only, f"{case.group}/{case.name}")]
        for group, members in groupby(cases, lambda case: case.group):
            print(f"\n{group}\n\n| Case | Size | Tessera | Memory | Peer | Ratio |\n|---|---|---|---|---|---|")
            ratios = []
            for case in members:
                best = sorted(ours(case) for _ in range(repeat))[repeat // 2]
                beside = " | "
                peer: Words = [imitator, *case.imitator, "-output-prefix", "out"] if imitator and case.imitator else []
                if peer := [tchecker, *case.tchecker] if tchecker and case.tchecker else peer:
                    theirs = measure(peer)
                    ratios += [theirs.cpu / best.cpu] * theirs.succeeded
                    beside = f"{theirs.cpu:.2f} s, {theirs.megabytes} MB" if theirs.succeeded else "no answer"
                    beside += f" | {ratios[-1]:.1f}" if theirs.succeeded else " | "
                row = f"| {case.name} | {size(best.output)} | {best.cpu:.2f} s | {best.megabytes} MB | {beside} |"
                print(row, flush=True)
            if ratios:
                print(f"\nGeometric mean of the ratios: {statistics.geometric_mean(ratios):.1f}")
        for case in cases:
            if case.name == "10 beats":
                one, two = (ours(case, "--cover", "dense", "--jobs", jobs).wall for jobs in "12")
                print(f"\n{case.name}, dense, by the wall clock: {one:.1f} s with one worker, {two:.1f} s with two")
            if case.name.endswith("pairs of periods"):
                one, two = (ours(case, "--jobs", jobs).wall for jobs in "12")
                print(f"\n{case.name}, by the wall clock: {one:.1f} s with one worker, {two:.1f} s with two")


main()
