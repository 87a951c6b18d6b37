"""Loads PPL without the two changes that its import makes to the process.

PPL turns the processor's rounding upward when it is loaded, for shapes with floating-point bounds. Its polyhedra and
linear programs are on exact integers, and use a double only to choose among pivots that are all valid. So the caller's
rounding is put back for good, as pplpy itself did before its version 0.9.

pplpy imports cysignals, whose `__init__` replaces the handlers of nine signals, and fails outside the main thread.
pplpy needs only the compiled module inside that package, so the `__init__` is not run. A signal then waits for the end
of the operation in hand, and never leaves a polyhedron half changed.
"""

import ctypes
import importlib
import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def _same_rounding() -> Iterator[None]:
    process = ctypes.CDLL(None)
    direction = process.fegetround()
    try:
        yield
    finally:
        process.fesetround(direction)


@contextmanager
def _same_signals() -> Iterator[None]:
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
with _same_rounding(), _same_signals():
    import ppl

__all__ = ["ppl"]
