"""A whole cartography: tiles, then verdicts, stored as they come."""

import os
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pta.errors import InputError
from pta.linear import in_piece, in_region
from pta.model import Model
from pta.model.digest import model_digest
from pta.model.expressions import Value
from pta.model.first_digest import first_digest
from pta.model.properties import Property
from pta.model.valuations import NO_CONSTANTS, Exact, exact_number, in_order
from pta.readers import as_properties
from pta.readers.boxes import Box, read_box
from pta.runtime.console import Progress, no_progress
from pta.runtime.files import check_writable
from pta.runtime.limits import LimitReached, Limits
from pta.runtime.workers import Workers
from synthesis.reports.cartography import Cartography, load_cartography
from synthesis.results.areas import with_uncovered
from synthesis.results.document import save_cartography
from synthesis.results.store import Store
from synthesis.tiling.cover import begin, cover, hole_budget

if TYPE_CHECKING:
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
    properties: Sequence[str | Property] = (),
    cover: Literal["dense", "grid"] = "dense",
    hole_tiles: int | None = None,
    statistics: "Statistics | None" = None,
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
    and `resume` goes on from that file.
    """
    limits = Limits.starting_now(time_limit, state_limit)
    if cover not in ("dense", "grid"):
        raise InputError(f"unknown cover '{cover}'", hint="the covers are 'dense' and 'grid'")
    if not isinstance(box, Box):
        box = read_box(box, model, constants)
    wanted = as_properties(properties, box.model) or box.properties
    if wanted:
        from synthesis.verdicts import check_properties

        check_properties(box.model, wanted)
    result = Cartography(
        box.ranges,
        (),
        order=box.order,
        fixed=box.fixed,
        cover=cover,
        model=str(box.model_path),
        model_digest=model_digest(box.model),
        constants={name: str(value).lower() for name, value in {**box.constants, **constants}.items()},
        properties=tuple(found.text for found in wanted),
    )
    if output:
        check_writable(Path(output))
    elif resume:
        raise InputError("there is no file to resume from", hint="name it with -o")
    if output and resume and os.path.exists(output):  # a run may have been killed before it stored anything
        result = _resumable(load_cartography(output), result, box.model, statistics, output)
    else:
        result = begin(result, box.model)

    store = Store(output)
    with Workers(jobs, cluster) as workers:
        try:
            tiling = Limits.starting_now(time_limit * _TILING_SHARE, state_limit) if wanted and time_limit else limits
            for result in _tiles(result, box.model, workers, tiling, tile_limit, hole_tiles, progress):  # noqa: B020
                store.offer(result)
            if wanted:
                result = with_uncovered(result)
                for result in _verdicts(result, box.model, wanted, statistics, workers, limits, progress):  # noqa: B020
                    store.offer(result)
        except (LimitReached, KeyboardInterrupt) as reason:
            result = replace(result, stopped=result.stopped or str(reason) or "Ctrl-C")
    result = with_uncovered(result)
    if output:
        save_cartography(result, output)
    return result


def _tiles(
    result: Cartography,
    model: Model,
    workers: Workers,
    limits: Limits,
    tile_limit: int | None,
    hole_tiles: int | None,
    progress: Progress,
) -> Iterator[Cartography]:
    if result.frontier is None:
        return
    probes = [] if progress is no_progress else _probes(result)
    total, counted = len(probes), 0
    progress(0, "tiles")
    for step in cover(result, model, workers, limits, tile_limit, hole_tiles):
        probes = [p for p in probes if not any(in_piece(tile.constraints, p) for tile in step.tiles[counted:])]
        counted = len(step.tiles)
        if step.frontier and not step.frontier.grid:
            progress(hole_budget(step, hole_tiles).spent(step.frontier), f"{counted} tiles, now between grid points")
        else:
            progress(1 - len(probes) / max(total, 1), f"{counted} tiles")
        yield step


def _probes(result: Cartography) -> list[tuple[int, ...]]:
    """Points that tell roughly how much of the box is covered."""
    chance = random.Random(0)
    points = [tuple(chance.randint(int(low), int(high)) for low, high in result.ranges.values()) for _ in range(100)]
    return [point for point in points if not in_region(result.excluded, point)]


def _verdicts(
    result: Cartography,
    model: Model,
    properties: Sequence[Property],
    statistics: "Statistics | None",
    workers: Workers,
    limits: Limits,
    progress: Progress,
) -> Iterator[Cartography]:
    from synthesis.verdicts import classify
    from synthesis.verdicts.settings import Statistics

    settings = statistics or Statistics()
    settings = replace(settings, **{k: v for k, v in result.statistics.items() if k in asdict(settings)})  # type: ignore[arg-type]
    return classify(result, model, properties, settings, workers, limits, progress)


def _resumable(
    stored: Cartography,
    wanted: Cartography,
    model: Model,
    statistics: "Statistics | None",
    path: str | os.PathLike[str],
) -> Cartography:
    given = {name: value for name, value in asdict(statistics).items() if value is not None} if statistics else {}
    differences = {
        "box": (list(stored.ranges.items()), stored.fixed) != (list(wanted.ranges.items()), wanted.fixed),
        "model": stored.model_digest not in (wanted.model_digest, first_digest(model)),
        "cover": stored.cover != wanted.cover,
        "property": ["".join(p.split()) for p in stored.properties] != ["".join(p.split()) for p in wanted.properties],
        **{name: stored.statistics.get(name, value) != value for name, value in given.items()},
    }
    for what, differs in differences.items():
        if differs:
            hint = "resume with what it was started with, or name another file after -o"
            raise InputError(f"cannot resume {os.fspath(path)}: it was made with another {what}", hint=hint)
    return replace(stored, stopped=None)
