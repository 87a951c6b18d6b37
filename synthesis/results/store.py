"""Storing a map while it grows."""

import os
import time
from dataclasses import replace

from synthesis.results import MapData
from synthesis.results.areas import with_uncovered
from synthesis.results.document import save_cartography

_SECONDS_BETWEEN_SAVES = 0.5


_WORK_TO_SAVING = 10  # a large result is saved less often


class Store:
    """Saves unfinished maps now and then, each as a whole result that can be drawn or resumed."""

    def __init__(self, path: str | os.PathLike[str] | None) -> None:
        self._path, self._due = path, 0.0

    def offer(self, result: MapData) -> None:
        if self._path and os.path.isfile(self._path) == os.path.exists(self._path) and time.monotonic() >= self._due:
            start = time.monotonic()
            save_cartography(replace(with_uncovered(result), stopped=result.stopped or "an interruption"), self._path)
            end = time.monotonic()
            self._due = end + max(_SECONDS_BETWEEN_SAVES, _WORK_TO_SAVING * (end - start))
