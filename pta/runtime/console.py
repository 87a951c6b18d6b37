"""What all commands share: options, exit statuses, JSON output and the progress bar."""

import atexit
import functools
import gc
import math
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from pta.errors import InputError, InputWarning
from pta.runtime.limits import LimitReached, Limits, in_force, poll
from pta.runtime.outputs import BAD_INPUT, STOPPED

_COLLECTION_THRESHOLDS = (500_000, 1, 1)
# Past its time limit, a command may still draw what is finished: for this many seconds, and this share of the limit.
_GRACE_SECONDS, _GRACE_SHARE = 2, 0.1

Progress = Callable[[float, str], None]  # the share that is done, and a few words on it


class _Between(click.FloatRange):
    """An open range. Unlike click's, it refuses nan."""

    def __init__(self, low: float, high: float | None = None) -> None:
        super().__init__(low, high, min_open=True, max_open=True)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document and nothing else.")
constants_option = click.option(
    "--const", "constants", multiple=True, metavar="N=5,K=2", help="Give values to the model's constants."
)
jobs_option = click.option(
    "--jobs", type=click.IntRange(1), default=1, help="Worker processes. The result does not depend on their number."
)
cluster_option = click.option("--cluster", metavar="ADDRESS", help="Run on the Dask scheduler at this address.")
seed_option = click.option("--seed", type=click.IntRange(0, 2**64 - 1), help="The same seed gives the same result.")
epsilon_option = click.option("--epsilon", type=_Between(0), help="Absolute half-width of an estimate.")
alpha_option = click.option(
    "--alpha", type=_Between(0, 0.5), help="Bound on the chance of error, for the whole answer."
)
beta_option = click.option("--beta", type=_Between(0, 0.5), help="The second error bound of a test. [default: alpha]")
delta_option = click.option("--delta", type=_Between(0, 0.5), help="Half-width of a test's indifference region.")
time_limit_option = click.option(
    "--time-limit", type=_Between(0), metavar="SECONDS", help="Stop after this long and keep what is finished."
)
state_limit_option = click.option(
    "--state-limit", type=click.IntRange(1), metavar="N", help="Stop an exploration that passes N symbolic states."
)


def command(function: Callable[..., None]) -> click.Command:
    """Make a command of a function, and turn its errors into messages and exit statuses. Apply it last."""

    @functools.wraps(function)
    def guarded(**options: Any) -> None:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # on sparse systems, its idle threads triple the CPU time
        # Most commands end before their garbage is worth looking for, and none need look for it on the way out.
        gc.set_threshold(*_COLLECTION_THRESHOLDS)
        atexit.register(gc.freeze)
        seconds = options.get("time_limit")
        last_moment = Limits.starting_now(seconds and seconds * (1 + _GRACE_SHARE) + _GRACE_SECONDS)
        with warnings.catch_warnings(), last_moment.enforced():
            warnings.simplefilter("default", InputWarning)
            warnings.showwarning = lambda message, *_, **__: click.echo(f"warning: {message}", err=True)
            try:
                function(**options)
            except InputError as error:
                click.echo(f"error: {error}", err=True)
                sys.exit(BAD_INPUT)
            except (LimitReached, KeyboardInterrupt) as reason:
                click.echo(f"stopped by {str(reason) or 'Ctrl-C'}", err=True)
                sys.exit(STOPPED)

    decorated = click.version_option(package_name="tessera", prog_name="Tessera")(guarded)
    return click.command(context_settings={"help_option_names": ["-h", "--help"]})(decorated)


def no_progress(share: float, words: str) -> None:
    """The `Progress` that shows nothing."""


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on standard error, if that is a terminal. It leaves no trace."""
    if not sys.stderr.isatty():
        yield no_progress
        return

    def show(share: float, words: str) -> None:
        filled = round(30 * min(max(share, 0), 1))
        click.echo(f"\r[{'#' * filled:-<30}] {share:4.0%} {words[:40]}\x1b[K", err=True, nl=False)

    try:
        yield show
    finally:
        click.echo("\r\x1b[K", err=True, nl=False)


@contextmanager
def time_limited() -> Iterator[None]:
    """For a command's work that never polls, such as drawing: interrupt it, anywhere, at the deadline in force.

    This borrows the alarm signal, so it has no place in a library call.
    """
    seconds = in_force().seconds_left()
    if seconds == math.inf or threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = signal.signal(signal.SIGALRM, lambda *_: poll())
    try:
        signal.setitimer(signal.ITIMER_REAL, min(max(seconds, 0.001), 1e8), 0.2)  # again, if a library swallows it
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)
