"""Loads PPL without the changes that its import makes to the process.

PPL turns the processor's rounding upward when it is loaded, for shapes with floating-point bounds. Its polyhedra and
linear programs are on exact integers, and use a double only to choose among pivots that are all valid. So the caller's
rounding is put back for good, as pplpy itself did before its version 0.9.

pplpy imports cysignals, whose `__init__` replaces the handlers of nine signals, and fails outside the main thread.
pplpy needs only the compiled module inside that package, so the `__init__` is not run. A signal then waits for the end
of the operation in hand, and never leaves a polyhedron half changed.

pplpy also imports gmpy2, which looks up its own version among the installed packages. That takes a seventh of a small
command's time, so it is put off until somebody asks for the version.
"""

import ctypes
import importlib
import importlib.util
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

_SIGACTION_BYTES = 512  # more than the C structure takes on any system
_PROCESS = ctypes.CDLL(None)


@contextmanager
def _keeping_rounding() -> Iterator[None]:
    direction = _PROCESS.fegetround()
    try:
        yield
    finally:
        _PROCESS.fesetround(direction)


@contextmanager
def _keeping_handler(number: int) -> Iterator[None]:
    handler = ctypes.create_string_buffer(_SIGACTION_BYTES)
    _PROCESS.sigaction(number, None, handler)  # unlike `signal.signal`, this works in any thread
    try:
        yield
    finally:
        _PROCESS.sigaction(number, handler, None)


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


def _version_on_demand(name: str) -> str:
    if name != "__version__":
        raise AttributeError(f"module 'gmpy2' has no attribute '{name}'")
    return str(importlib.import_module("importlib.metadata").version("gmpy2"))


def _import_gmpy2() -> None:
    if "gmpy2" in sys.modules or "importlib.metadata" in sys.modules or threading.active_count() > 1:
        importlib.import_module("gmpy2")
        return
    stand_in = sys.modules["importlib.metadata"] = ModuleType("importlib.metadata")
    vars(stand_in)["version"] = str
    try:
        package = importlib.import_module("gmpy2")
    finally:
        del sys.modules["importlib.metadata"]
    for names in (vars(package), vars(package.gmpy2)):
        del names["__version__"]
        names["__getattr__"] = _version_on_demand


# gmpy2 goes first, so that its imports do not run while the rounding is upward. It takes a signal to word a crash.
with _keeping_handler(signal.SIGFPE):
    _import_gmpy2()
# PPL takes the profiler's signal, for timeouts that are never set here.
with _keeping_handler(signal.SIGPROF), _keeping_rounding(), _skipping_cysignals_setup():
    import ppl

__all__ = ["ppl"]
