"""Loads PPL without the changes that its import makes to the process.

PPL turns the processor's rounding upward when it is loaded, for shapes with floating-point bounds. Its polyhedra and
linear programs are on exact integers, and use a double only to choose among pivots that are all valid. So the caller's
rounding is put back for good, as pplpy itself did before its version 0.9. PPL also takes the profiler's signal, for
timeouts that are never set here.

pplpy imports cysignals, whose `__init__` replaces the handlers of nine more signals, and fails outside the main thread.
pplpy needs only the compiled module inside that package, so the `__init__` is not run. A signal then waits for the end
of the operation in hand, and never leaves a polyhedron half changed.
"""

import ctypes
import importlib
import importlib.util
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_SIGACTION_BYTES = 512  # more than the C structure takes on any system


@contextmanager
def _undoing_ppl_setup() -> Iterator[None]:
    process = ctypes.CDLL(None)
    direction = process.fegetround()
    handler = ctypes.create_string_buffer(_SIGACTION_BYTES)
    process.sigaction(signal.SIGPROF, None, handler)  # unlike `signal.signal`, this works in any thread
    try:
        yield
    finally:
        process.fesetround(direction)
        process.sigaction(signal.SIGPROF, handler, None)


@contextmanager
def _skipping_cysignals_setup() -> Iterator[None]:
    if "cysignals" in sys.modules or (package := importlib.util.find_spec("cysignals")) is None:
        yield
        return
    sys.modules["cysignals"] = importlib.util.module_from_spec(package)
    try:
        yield
    finally:  # a program that wants cysignals gets all of it from its own import
        del sys.modules["cysignals"]
        sys.modules.pop("cysignals.signals", None)


importlib.import_module("gmpy2")  # first, or it and what it imports would compute their constants rounding upward
with _undoing_ppl_setup(), _skipping_cysignals_setup():
    import ppl

__all__ = ["ppl"]
