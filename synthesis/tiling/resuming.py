"""Going on from a stored map, to end with the map of a run that was never stopped."""

import os
import warnings
from dataclasses import replace

from pta.errors import InputError, InputWarning
from pta.model import Model
from pta.runtime.files import FilePath
from synthesis.reports.cartography import Cartography
from synthesis.results import Frontier
from synthesis.results.areas import as_area, with_uncovered
from synthesis.results.coverage import LOST_TILES, gaps
from synthesis.results.migration import doubts, is_first_release, is_made_from, mismatch_hint
from synthesis.verdicts.settings import Statistics


def resumed(stored: Cartography, start: Cartography, model: Model, given: Statistics, path: FilePath) -> Cartography:
    """The map to go on from. `start` is the empty map of the job as it is asked for now.

    Options that are not given again keep their stored values.
    """
    if (start.cover, stored.cover) == ("auto", "dense"):
        start = replace(start, cover="dense")
    _refuse_another_job(stored, start, model, given, os.fspath(path))
    if not _lies_within(stored, start):
        raise InputError(f"{path} is damaged: an area to resume lies outside the box, or in its excluded part")
    if start.statistics and not stored.statistics and given.alpha is None:
        message = f"{path} does not record its seed and error bounds; give them again if they were not the defaults"
        warnings.warn(message, InputWarning, stacklevel=1)
    start = replace(
        start,
        hole_tiles=stored.hole_tiles if start.hole_tiles is None else start.hole_tiles,
        statistics=stored.statistics or start.statistics,
        senders={**stored.senders, **start.senders},
    )
    if _has_lost_tiles(stored):
        warnings.warn(f"{path} has lost some of its tiles, so all are computed again", InputWarning, stacklevel=1)
        return start
    if (
        stored.frontier is None
        and stored.uncovered
        and (stored.hole_tiles, stored.cover) != (start.hole_tiles, start.cover)
    ):
        return start  # a finished tiling keeps no record of where its holes could go on
    if is_first_release(stored):
        for doubt in doubts(stored):
            warnings.warn(
                f"{path} is from the first release: {doubt}, so they are judged anew", InputWarning, stacklevel=1
            )
        stored = stored.without_colours()
    elif (stored.senders, stored.rewards_digest) != (start.senders, start.rewards_digest):
        stored = stored.without_colours(keep_proofs=True)
    kept = "tiles", "uncovered", "frontier", "guarantee", "colours", "surveys", "heat"
    optimum = stored.optimum if stored.objective == start.objective else None
    return replace(start, optimum=optimum, **{name: getattr(stored, name) for name in kept})


def _refuse_another_job(stored: Cartography, start: Cartography, model: Model, given: Statistics, name: str) -> None:
    def refuse(what: str, more: str = "") -> InputError:
        hint = f"resume with what it was started with, or name another file after -o{more}"
        return InputError(f"cannot resume {name}: it was made with another {what}", hint=hint)

    settings = given.given() if stored.statistics else {}
    differences = {
        "box": (list(stored.ranges.items()), stored.fixed) != (list(start.ranges.items()), start.fixed),
        "property": ["".join(p.split()) for p in stored.properties] != ["".join(p.split()) for p in start.properties],
        "cover": stored.cover != start.cover and (stored.cover, start.cover) != ("auto", "dense"),
        "sender": any(start.senders.get(action, sender) != sender for action, sender in stored.senders.items()),
        **{key: value != stored.statistics.get(key) for key, value in settings.items()},
    }
    for what, differs in differences.items():
        if differs:
            raise refuse(what)
    if not is_made_from(stored, model):
        raise refuse("model", mismatch_hint(stored))


def _lies_within(stored: Cartography, start: Cartography) -> bool:
    """Whether all that is left to do is among what there was to do at the start."""
    left, whole = (
        [as_area(task, len(start.ranges)).polyhedron for task in (each.frontier or Frontier()).tasks()]
        for each in (stored, start)
    )
    return all(any(area.includes(part) for area in whole) for part in left)


def _has_lost_tiles(stored: Cartography) -> bool:
    if any(tile.id != number for number, tile in enumerate(stored.tiles, 1)):
        return True
    if (frontier := stored.frontier) is None:
        return stored.stopped == LOST_TILES
    settled = replace(stored, tiles=stored.tiles[: frontier.settled], frontier=replace(frontier, shown=None))
    return len(stored.tiles) < frontier.settled or bool(gaps(with_uncovered(settled)))
