"""Runs tasks in this process, in local processes or on a Dask cluster, behind one interface.

Results are always consumed in the order of submission, so nothing depends on who ran a task or when.
"""

import os
import pickle
import signal
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from contextvars import ContextVar
from functools import cached_property
from typing import Any, Generic, Self, TypeVar

from pta.errors import InputError, InputWarning
from pta.runtime.limits import NO_LIMITS, LimitReached, Limits, in_force, watcher

Context = TypeVar("Context")
Item = TypeVar("Item")
Result = TypeVar("Result")

_CONNECT_SECONDS = 15
_WAIT_SECONDS = 0.2
_HANDOVER_SECONDS = 2  # past the deadline, for tasks to hand back what they have finished
_prepared = threading.local()  # Dask runs tasks in threads, and a context is not safe to share
_at_hand: ContextVar["Workers | None"] = ContextVar("workers", default=None)


def workers_at_hand() -> "Workers | None":
    """Those of the `with` block that this runs in, if they are other processes. It serves work that lies too deep to be
    handed any."""
    return _at_hand.get()


def _run(token: bytes, recipe: bytes, function: Callable[[Any, Item], Result], item: Item, limits: Limits) -> Result:
    with limits.enforced():
        if getattr(_prepared, "token", None) != token:
            prepare, arguments = pickle.loads(recipe)
            _prepared.context, _prepared.token = prepare(*arguments), token
        return function(_prepared.context, item)


def _start_worker(states: Any) -> None:
    """Tell the parent how large explorations grow, and do not outlive it."""
    import multiprocessing

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    watcher.set(lambda count: setattr(states, "value", count))
    _at_hand.set(None)  # a forked process has its parent's
    threading.Thread(target=follow_parent, daemon=True).start()


class Workers:
    """Use it in a `with` block. One job and no cluster means that tasks run here, when their result is asked for.

    Within the block, `limits` are in force, here and in every task.
    """

    def __init__(self, jobs: int = 1, cluster: str | None = None, limits: Limits = NO_LIMITS) -> None:
        self.count, self._enforcement = jobs, limits.enforced()
        self.are_elsewhere = bool(cluster) or jobs > 1
        self._client: Any = None
        self._deaths: tuple[type[Exception], ...] = ()
        self._states: Any = None  # the latest count of a local worker, in shared memory
        if cluster:
            with limits.enforced():
                self._connect(cluster)

    @cached_property
    def _executor(self) -> Any:
        """Local processes, which start only when there is a task for them."""
        import multiprocessing
        from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

        # A fork server is shared with the rest of the program, which must not inherit the signal mask of `_submit`.
        method = multiprocessing.get_start_method(allow_none=True) or multiprocessing.get_all_start_methods()[0]
        context = multiprocessing.get_context("fork" if method == "fork" else "spawn")
        self._states, self._deaths = context.RawValue("q"), (BrokenExecutor,)
        return ProcessPoolExecutor(self.count, context, _start_worker, (self._states,))

    def _connect(self, address: str) -> None:
        try:
            from distributed import Client, KilledWorker
        except ImportError:
            raise InputError("--cluster needs Dask", hint="in the checkout, run: pip install '.[cluster]'") from None
        seconds = min(_CONNECT_SECONDS, max(in_force().seconds_left(), _HANDOVER_SECONDS))
        try:
            self._client = Client(address, timeout=seconds, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
        from concurrent.futures import CancelledError

        self._executor, self._deaths = self._client.get_executor(pure=False), (KilledWorker, CancelledError)
        threads = sum(self._client.nthreads().values())
        self.count = max(2, threads)
        if not threads:
            warnings.warn(f"the cluster at {address} has no workers, so tasks wait for one", InputWarning, stacklevel=1)

    def _submit(self, *task: Any) -> Any:
        """Submit a task with Ctrl-C blocked.

        A worker process that is started here inherits the signal mask. So it never sees Ctrl-C, which only this process
        handles.
        """
        executor, mask = self._executor, signal.pthread_sigmask(signal.SIG_BLOCK, ())
        try:
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
            return executor.submit(_run, *task, in_force())
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def _result(self, future: Any) -> Any:
        """Wait, but not past the time limit: no worker may ever take the task."""
        while True:
            with suppress(TimeoutError):
                future.exception(_WAIT_SECONDS)
            if future.done():
                return future.result()
            watcher.get()(self._states.value if self._states else 0)
            if in_force().seconds_left() < -_HANDOVER_SECONDS:
                in_force().check()

    def __enter__(self) -> Self:
        self._enforcement.__enter__()
        self._outer = _at_hand.set(self if self.are_elsewhere else None)
        return self

    def __exit__(self, *_: object) -> None:
        _at_hand.reset(self._outer)
        self._enforcement.__exit__(None, None, None)
        if self._client:
            self._executor.shutdown(wait=False)
            self._client.close()
        elif "_executor" in vars(self):
            for process in list(self._executor._processes.values()):  # no public way before Python 3.14
                process.kill()
            self._executor.shutdown(cancel_futures=True)

    def job(self, prepare: Callable[..., Context], *arguments: Any) -> "Job[Context]":
        """Tasks that share `prepare(*arguments)`, such as a compiled model, which each worker makes once."""
        return Job(self, prepare, arguments)


class Job(Generic[Context]):
    """Functions must be importable by name, and arguments, items and results must pickle."""

    def __init__(self, workers: Workers, prepare: Callable[..., Context], arguments: tuple[Any, ...]) -> None:
        self._workers, self._prepare, self._arguments = workers, prepare, arguments
        self._token = os.urandom(16)
        self._recipe = pickle.dumps((prepare, arguments)) if workers.are_elsewhere else b""
        self._context: Context | None = None

    @property
    def context(self) -> Context:
        """This process's own context."""
        if self._context is None:
            self._context = self._prepare(*self._arguments)
        return self._context

    def map(
        self, function: Callable[[Context, Item], Result], items: Iterable[Item], ahead: int = 2
    ) -> Generator[Result, None, None]:
        """Results in the order of `items`, with at most `ahead` tasks under way for each worker.

        `items` may be endless. A deque is emptied from the left, and may be added to between results.
        """
        waiting = items if isinstance(items, deque) else deque()
        more = iter(()) if isinstance(items, deque) else iter(items)

        def available() -> bool:
            if not waiting:
                waiting.extend(item for _, item in zip(range(1), more, strict=False))
            return bool(waiting)

        if not self._workers.are_elsewhere:
            while available():
                yield function(self.context, waiting.popleft())
            return
        running: deque[Any] = deque()
        try:
            while True:
                while len(running) < ahead * self._workers.count and available():
                    running.append(self._workers._submit(self._token, self._recipe, function, waiting.popleft()))
                if not running:
                    return
                yield self._workers._result(running[0])
                running.popleft()
        except self._workers._deaths:
            raise LimitReached("the death of a worker") from None
        finally:
            for future in running:
                future.cancel()
