"""A whole cartography: tiles, then verdicts, stored as they come."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Literal

from pta.errors import InputError
from pta.model import Model
from pta.model.digest import model_digest
from pta.model.expressions import Value
from pta.model.properties import Property
from pta.model.senders import GivenSenders, marks, with_senders
from pta.model.valuations import NO_CONSTANTS, Exact, exact_number, in_order
from pta.readers import as_properties
from pta.readers.boxes import Box, read_box
from pta.readers.syntaxes import PropertySources
from pta.runtime.console import Progress, no_progress
from pta.runtime.files import FilePath
from pta.runtime.limits import LimitReached, Limits
from pta.runtime.workers import Workers
from synthesis.reports.cartography import Cartography
from synthesis.results.areas import with_uncovered
from synthesis.results.coverage import concluded, with_gaps_uncovered
from synthesis.results.store import Store, storing
from synthesis.tiling.cover import begin
from synthesis.tiling.cover import cover as tile_box
from synthesis.tiling.resuming import never_behind, resumed
from synthesis.verdicts.settings import Statistics

_TILING_SHARE = 2 / 3  # of a time limit, when verdicts are to follow


def make_box(model: Model, ranges: Mapping[str, tuple[Exact, Exact]]) -> Box:
    """A box for a model that is already in memory."""
    ends = {
        name: (Fraction(exact_number(low, name)), Fraction(exact_number(high, name)))
        for name, (low, high) in zip(model.parameters, in_order(ranges, model.parameters), strict=True)
    }
    for name, (low, high) in ends.items():
        if low > high:
            raise InputError(f"the range of '{name}' is empty", hint=f"write ({high}, {low})")
    return Box(model, Path(model.source), ends, tuple(ranges), {})


def cartography(
    box: Box | str | os.PathLike[str],
    *,
    model: str | os.PathLike[str] | None = None,
    constants: Mapping[str, Value] = NO_CONSTANTS,
    properties: PropertySources = (),
    cover: Literal["dense", "grid"] = "dense",
    hole_tiles: int | None = None,
    senders: GivenSenders | None = None,
    statistics: Statistics | None = None,
    jobs: int = 1,
    cluster: str | None = None,
    time_limit: float | None = None,
    state_limit: int | None = None,
    tile_limit: int | None = None,
    output: str | os.PathLike[str] | None = None,
    resume: bool = False,
    progress: Progress = no_progress,
) -> Cartography:
    """Cover a box with tiles, and judge them by `properties`, or if none is given by those of the box.

    A limit or Ctrl-C gives a partial map, whose `stopped` says why. With `output`, the map is stored as it grows,
    and `resume` goes on from that file. If the map cannot be stored in the end, `NotStored` is raised and holds it.
    """
    limits = Limits.starting_now(time_limit, state_limit)
    if cover not in ("dense", "grid"):
        raise InputError(f"unknown cover '{cover}'", hint="the covers are 'dense' and 'grid'")
    if resume and not output:
        raise InputError("there is no file to resume from", hint="name it with -o")
    with storing(output, box.model_path if isinstance(box, Box) else None) as store:
        if not isinstance(box, Box):
            box = read_box(box, model, constants, properties=properties)
            properties, constants = (), NO_CONSTANTS  # the box has them now
        marked, given = with_senders(box.model, senders), statistics or Statistics()
        wanted = as_properties(properties, marked, constants) or box.properties
        empty = Cartography(
            box.ranges,
            (),
            order=box.order,
            fixed=box.fixed,
            cover=cover,
            hole_tiles=hole_tiles,
            model=str(box.model_path),
            model_digest=model_digest(marked),
            constants={name: str(value).lower() for name, value in {**box.constants, **constants}.items()},
            properties=tuple(found.text for found in wanted),
            statistics=_settled(given, marked, wanted),
            senders=marks(marked),
            annotations=box.annotations,
        )
        result = begin(empty, marked)
        if output and resume and os.path.isfile(output):  # a run may have been killed before it stored anything
            result = _resume(result, marked, given, output, store)
            marked = with_senders(marked, result.senders)
        elif result.statistics or hole_tiles is not None:
            store.offer(result, now=True)  # so that not even an early kill forgets these options

        with Workers(jobs, cluster, limits) as workers:
            try:
                if result.frontier:
                    share = time_limit and time_limit * _TILING_SHARE
                    tiling = Limits.starting_now(share, state_limit) if wanted else limits
                    steps = never_behind(result, tile_box(result, marked, workers, tiling, tile_limit, progress))
                    for result in steps:
                        store.offer(result)
                if wanted:
                    from synthesis.verdicts import classify

                    settings = Statistics().filled_from(result.statistics)
                    steps = classify(with_uncovered(result), marked, wanted, settings, workers, limits, progress)
                    for result in steps:
                        store.offer(result)
            except (LimitReached, KeyboardInterrupt) as reason:
                result = replace(result, stopped=result.stopped or str(reason) or "Ctrl-C")
        result = concluded(with_uncovered(result))
        store.finish(result)
    return result


def _settled(statistics: Statistics, model: Model, properties: Sequence[Property]) -> dict[str, float]:
    """Check the properties, and fix the seed and the error bounds at once, so that every checkpoint has them."""
    if not properties:
        return {}
    from synthesis.proving.claims import Method, check_properties, planned_claims

    check_properties(model, properties)
    is_simulated = any(claim.method is Method.SIMULATION for claim in planned_claims(properties))
    return statistics.settled().given() if is_simulated else {}


def _resume(start: Cartography, model: Model, given: Statistics, path: FilePath, store: Store) -> Cartography:
    from synthesis.results.loading import read_map

    stored = with_gaps_uncovered(Cartography(**vars(read_map(path))))
    result = resumed(stored, start, model, given, path)
    if stored.stopped and result.tiles == stored.tiles:
        store.go_on()
    return result
