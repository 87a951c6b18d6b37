"""What all commands share: options, exit statuses, JSON output and the progress bar."""

import atexit
import functools
import gc
import math
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

import click

from pta.errors import InputError, InputWarning
from pta.runtime.limits import LimitReached, Limits, in_force, poll, watcher, why_stopped
from pta.runtime.outputs import BAD_INPUT, STOPPED

_COLLECTION_THRESHOLDS = (500_000, 1, 1)
# Past its time limit, a command may still draw what is finished: for this many seconds, and this share of the limit.
_GRACE_SECONDS, _GRACE_SHARE = 2, 0.1
_SECONDS_BETWEEN_DRAWINGS, _QUIET_SECONDS = 0.1, 0.4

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
sender_option = click.option(
    "--sender", "senders", multiple=True, metavar="ACTION=AUTOMATON", help="Say which automaton times a shared action."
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


def stop(reason: str) -> NoReturn:
    click.echo(f"stopped by {reason}", err=True)
    sys.exit(STOPPED)


class _Command(click.Command):
    """A command that also handles Ctrl-C and a failed write while it parses its options.

    That is when click prints the help and the version, and it would end such a failure with status 1.
    """

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except KeyboardInterrupt:
            stop("Ctrl-C")
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            click.echo(f"error: {error.filename or 'standard output'}: {error.strerror}", err=True)
            with suppress(OSError):
                sys.stdout.close()  # or Python tries to write it again on the way out
            sys.exit(BAD_INPUT)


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
        with warnings.catch_warnings():
            warnings.simplefilter("default", InputWarning)
            warnings.showwarning = lambda message, *_, **__: click.echo(f"warning: {message}", err=True)
            try:
                with last_moment.enforced():
                    function(**options)
            except InputError as error:
                click.echo(f"error: {error}", err=True)
                sys.exit(BAD_INPUT)
            except (LimitReached, KeyboardInterrupt) as reason:
                stop(why_stopped(reason))

    decorated = click.version_option(package_name="tessera-pta", prog_name="Tessera")(guarded)
    return click.command(cls=_Command, context_settings={"help_option_names": ["-h", "--help"]})(decorated)


def no_progress(share: float, words: str) -> None:
    """The `Progress` that shows nothing."""


class _StatusLine:
    """The job's progress, with the size of the exploration under way when that is all that moves."""

    def __init__(self) -> None:
        self._share, self._words = 0.0, ""
        self._reported, self._drawn = time.monotonic(), -math.inf

    def report(self, share: float, words: str) -> None:
        self._share, self._words, self._reported = share, words, time.monotonic()
        self._draw(words)

    def watch(self, states: int) -> None:
        if time.monotonic() > self._reported + _QUIET_SECONDS:
            self._draw(self._words, f"{states:,} states" if states else "")

    def _draw(self, *parts: str) -> None:
        from pta.runtime.memory import bytes_used

        if time.monotonic() < self._drawn + _SECONDS_BETWEEN_DRAWINGS:
            return
        self._drawn = time.monotonic()
        line = ", ".join(filter(None, [*parts, f"{bytes_used() / 1e6:,.0f} MB"]))
        if 0.01 <= self._share <= 0.99:  # a bar at either end says nothing, and may stay there for ever
            line = f"[{'#' * round(20 * self._share):-<20}] {self._share:3.0%} {line}"
        click.echo(f"\r{line[:79]}\x1b[K", err=True, nl=False)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A line of live counts on standard error, if that is a terminal. It leaves no trace."""
    if not sys.stderr.isatty():
        yield no_progress
        return
    line = _StatusLine()
    token = watcher.set(line.watch)
    try:
        yield line.report
    finally:
        watcher.reset(token)
        clear_progress()


def clear_progress() -> None:
    if sys.stderr.isatty():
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
        # it repeats, in case a library swallows the exception
        signal.setitimer(signal.ITIMER_REAL, min(max(seconds, 0.001), 1e8), 0.2)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)
