"""Where each command starts. This loads next to nothing, so that Ctrl-C is in hand before the slow imports."""

import atexit
import gc
import os
import signal
import sys
import threading
from functools import partial
from importlib import import_module
from types import FrameType

_RETRY_SECONDS = 0.02


def _is_fragile(frame: FrameType) -> bool:
    """Whether an exception raised below this frame might be swallowed, or turn into another error.

    That is so in an import and in a finaliser. llvmlite leaves half-built objects behind, whose finalisers then fail.
    """
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    code = frame.f_code
    return code.co_filename.startswith("<frozen importlib") or code.co_name == "__del__" or package == "llvmlite"


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Raise `KeyboardInterrupt` if that is safe here, and otherwise try again in a moment."""
    while frame and not _is_fragile(frame):
        frame = frame.f_back
    if frame is None:
        raise KeyboardInterrupt
    retry = threading.Timer(_RETRY_SECONDS, os.kill, (os.getpid(), number))
    retry.daemon = True
    retry.start()


def _leave_at_once(succeeded: threading.Event) -> None:
    """End the process without freeing its objects one by one, which takes a tenth of a short job.

    Simulation may have run a user's own code, which may count on that to close its files.
    """
    if succeeded.is_set() and "smc" not in sys.modules:
        for stream in (sys.stdout, sys.stderr):
            if stream and not stream.closed:
                stream.flush()
        os._exit(0)


def launch(module: str) -> None:
    """Run the command `main` of a module, as the whole of this process."""
    succeeded = threading.Event()
    atexit.register(_leave_at_once, succeeded)  # it runs after all the handlers that are registered later
    try:
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # a background job ignores it
            signal.signal(signal.SIGINT, _interrupt)
        gc.disable()  # all that the imports make is kept, so searching it for cycles would be wasted time
        command = import_module(module)
        gc.freeze()
        gc.enable()
        command.main()
    except SystemExit as end:
        if not end.code:
            succeeded.set()
        raise
    except KeyboardInterrupt:
        from pta.runtime.console import stop

        stop("Ctrl-C")
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # only the way out is left


cartography = partial(launch, "synthesis.commands.cartography")
check = partial(launch, "synthesis.commands.check")
classify = partial(launch, "synthesis.commands.classify")
explain = partial(launch, "synthesis.commands.explain")
imitate = partial(launch, "synthesis.commands.imitate")
replay = partial(launch, "synthesis.commands.replay")
smc = partial(launch, "synthesis.commands.smc")
synthesize = partial(launch, "synthesis.commands.synthesize")
tilemap = partial(launch, "synthesis.commands.tilemap")
