"""Storing a map while it grows."""

import os
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from pta.errors import InputError, InputWarning
from pta.runtime.files import FilePath, is_stream, reserved
from pta.runtime.outputs import ResultFile
from synthesis.results import INTERRUPTION, MapData
from synthesis.results.areas import with_uncovered
from synthesis.results.document import cartography_document

_SECONDS_BETWEEN_SAVES = 0.5
_WORK_TO_SAVING = 10  # a large result is saved less often


class NotStored(InputError):
    """A map was made, and could not be written. It is in `result`."""

    result: MapData


class Store:
    """Saves unfinished maps now and then, each as a whole result that can be drawn or resumed."""

    def __init__(self, file: ResultFile | None) -> None:
        self._file = file
        self._due, self._has_warned = time.monotonic() + _SECONDS_BETWEEN_SAVES, False

    def go_on(self) -> None:
        """The file holds an unfinished stage of this same job, so it need not be kept."""
        assert self._file
        self._file.is_ours = True

    def offer(self, result: MapData, now: bool = False) -> None:
        """A failure does not end the job, since a later write may succeed."""
        start = time.monotonic()
        if not self._file or (start < self._due and not now) or is_stream(self._file.path):
            return
        checkpoint = replace(with_uncovered(result), stopped=result.stopped or INTERRUPTION)
        try:
            self._file.store(cartography_document(checkpoint))
        except InputError as error:
            if not self._has_warned:
                warnings.warn(f"{error.message}; the job goes on, and will try again", InputWarning, stacklevel=1)
            self._has_warned = True
        end = time.monotonic()
        self._due = end + max(_SECONDS_BETWEEN_SAVES, _WORK_TO_SAVING * (end - start))

    def finish(self, result: MapData) -> None:
        if not self._file:
            return
        try:
            self._file.store(cartography_document(result))
        except InputError as error:
            failure = NotStored(f"the map was not stored: {error.message}", hint=error.hint)
            failure.result = result
            raise failure from None


@contextmanager
def storing(path: FilePath | None, *inputs: FilePath | None) -> Iterator[Store]:
    """Enter this before the job reads anything. Without a path, nothing is stored."""
    if not path:
        yield Store(None)
        return
    with reserved([path], inputs), ResultFile(os.fspath(path)) as file:
        yield Store(file)
