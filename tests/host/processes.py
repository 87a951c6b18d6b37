"""Fresh interpreters, since what is tested here happens once in the life of a process."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

HERE = Path(__file__).parent
PATIENCE = 60
_ENVIRONMENT = {**os.environ, "PYTHONPATH": str(HERE.parents[1])}


def start(program, *arguments, **options):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    words = [sys.executable, "-c", textwrap.dedent(program), *map(str, arguments)]
    return subprocess.Popen(words, cwd=HERE, env=_ENVIRONMENT, text=True, start_new_session=True, **streams | options)


def start_command(name, *arguments, first="", **options):
    """As the installed script does, after the lines `first`."""
    usual = "import os, signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    program = f"{usual}\n{textwrap.dedent(first)}\nfrom synthesis.launch import {name}\n{name}()"
    return start(program, *arguments, **options)


def finish(process):
    """The exit status, the standard output and the standard error."""
    try:
        printed, errors = process.communicate(timeout=PATIENCE)
    finally:
        process.kill()
    return process.returncode, printed, errors


def run(program):
    status, printed, errors = finish(start(program))
    assert status == 0, errors
    return printed
