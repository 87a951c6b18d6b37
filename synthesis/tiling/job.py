"""A whole cartography: from a box and options to a stored map."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from pta.errors import InputError
from pta.model import Model
from pta.model.exactness import is_exact
from pta.model.semantics import Network
from pta.model.senders import GivenSenders, with_senders
from pta.model.valuations import constant_texts, in_order
from pta.readers import as_properties
from pta.readers.boxes import Box, read_box
from pta.readers.inputs import GivenConstants, GivenRanges, ModelOrPath, as_constants, as_ranges, read_inputs
from pta.readers.syntaxes import PropertySources
from pta.runtime.console import Progress, no_progress
from pta.runtime.files import FilePath
from pta.runtime.limits import NO_LIMITS, Limits
from pta.runtime.workers import Workers
from synthesis.reports.cartography import Cartography
from synthesis.results import Coverage
from synthesis.results.coverage import with_gaps_uncovered
from synthesis.results.models import read_any_model
from synthesis.results.store import Store, storing
from synthesis.tiling.cover import begin
from synthesis.tiling.stages import CartographyJob
from synthesis.verdicts.job import with_question
from synthesis.verdicts.settings import Statistics


def make_box(model: ModelOrPath, ranges: GivenRanges, constants: GivenConstants = None) -> Box:
    """A box without a file. In a model that is given by its path, a constant that has a range becomes a parameter."""
    given = as_ranges(ranges)
    model, _, values = read_inputs(model, (), constants, tuple(given))
    ends = dict(zip(model.parameters, in_order(given, model.parameters), strict=True))
    return Box(model, Path(model.source), ends, tuple(given), {}, constants=values)


def cartography(
    box: Box | str | os.PathLike[str],
    *,
    model: str | os.PathLike[str] | None = None,
    constants: GivenConstants = None,
    properties: PropertySources = (),
    cover: Literal["dense", "grid", "none"] | None = None,
    hole_tiles: int | None = None,
    senders: GivenSenders | None = None,
    statistics: Statistics | None = None,
    jobs: int = 1,
    cluster: str | None = None,
    limits: Limits = NO_LIMITS,
    time_limit: float | None = None,
    state_limit: int | None = None,
    tile_limit: int | None = None,
    output: str | os.PathLike[str] | None = None,
    resume: bool = False,
    progress: Progress = no_progress,
    announce: Callable[[Cartography], None] | None = None,
) -> Cartography:
    """Colour a box by `properties`, or if none is given by those of the box, and cover it with tiles.

    With no `cover`, the tiles are dense, but get only some seconds of work once the whole box has its colours.
    `announce` is then given those colours, if tiles take a while.
    A limit or Ctrl-C gives a partial map, whose `stopped` says why. With `output`, the map is stored as it grows,
    and `resume` goes on from that file. If the map cannot be stored in the end, `NotStored` is raised and holds it.
    """
    limits, values = limits.narrowed(time_limit, state_limit), as_constants(constants)
    if cover not in (None, "dense", "grid", "none"):
        raise InputError(f"unknown cover '{cover}'", hint="the covers are 'dense', 'grid' and 'none'")
    if isinstance(model, Model):
        hint = "give the model's path, or call cartography(make_box(model, ranges))"
        raise InputError("a box in a file may fix constants, so it reads its model itself", hint=hint)
    if resume and not output:
        raise InputError("there is no file to resume from", hint="name it with -o")
    with storing(output, box.model_path if isinstance(box, Box) else None) as store:
        if not isinstance(box, Box):
            box = read_box(box, model, values, properties=properties, read=read_any_model)
            properties, values = (), {}  # the box has them now
        marked, given = with_senders(box.model, senders), statistics or Statistics()
        wanted = as_properties(properties, marked, values) or box.properties
        known = {*marked.definitions, *marked.parameters}
        values = {name: value for name, value in values.items() if name in known}  # the properties keep theirs
        empty = Cartography(
            box.ranges,
            (),
            order=box.order,
            fixed=box.fixed,
            cover=_coverage(cover, hole_tiles, marked, bool(wanted), bool(box.objective)),
            hole_tiles=hole_tiles,
            model=str(box.model_path),
            constants=constant_texts({**box.constants, **values}),
            annotations=box.annotations,
        )
        result = begin(with_question(empty, marked, wanted, box.objective, given), marked)
        if output and resume and os.path.isfile(output):  # a run may have been killed before it stored anything
            result = _resume(result, marked, given, output, store)
            marked = with_senders(marked, result.senders)
        elif result.statistics or hole_tiles is not None:
            store.offer(result, now=True)  # so that not even an early kill forgets these options
        with Workers(jobs, cluster, limits) as workers:
            means = store, workers, limits, progress
            result = CartographyJob(result, marked, wanted, box.objective, *means, tile_limit, announce).run()
        store.finish(result)
    return result


def _coverage(cover: Coverage | None, hole_tiles: int | None, model: Model, judged: bool, optimised: bool) -> Coverage:
    if cover == "none" and not (judged or optimised):
        raise InputError(
            "--cover none asks for colours alone, and there is no property", hint="give one with --property"
        )
    if cover != "none" and not is_exact(model):
        if cover or not (judged or optimised):
            Network(model)  # which says why it has no zones
            hint = "give a P or R property, and no --cover, for colours without tiles"
            raise InputError("a probability depends on a clock or a parameter, so this model has no tiles", hint=hint)
        return "none"
    return cover or ("auto" if judged and hole_tiles is None else "dense")


def _resume(start: Cartography, model: Model, given: Statistics, path: FilePath, store: Store) -> Cartography:
    from synthesis.results.loading import read_map
    from synthesis.tiling.resuming import resumed

    stored = with_gaps_uncovered(Cartography(**vars(read_map(path))))
    result = resumed(stored, start, model, given, path)
    if stored.stopped and result.tiles == stored.tiles:
        store.go_on()
    return result
