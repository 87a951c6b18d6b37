"""Colouring a saved map anew, without computing its tiles again."""

from dataclasses import replace

from pta.errors import InputError
from pta.model import Model
from pta.model.senders import GivenSenders
from pta.readers.inputs import GivenConstants, properties_for
from pta.readers.objectives import read_objective
from pta.readers.syntaxes import PropertySources
from pta.runtime.console import Progress, no_progress
from pta.runtime.files import FilePath
from pta.runtime.limits import NO_LIMITS, Limits
from pta.runtime.workers import Workers
from synthesis.reports.cartography import Cartography
from synthesis.results.coverage import LOST_TILES
from synthesis.results.store import storing
from synthesis.verdicts.job import ColouringJob, with_question
from synthesis.verdicts.saved import open_result
from synthesis.verdicts.settings import Statistics


def reclassify(
    result: Cartography | FilePath,
    properties: PropertySources = (),
    *,
    model: Model | FilePath | None = None,
    constants: GivenConstants = None,
    senders: GivenSenders | None = None,
    statistics: Statistics | None = None,
    jobs: int = 1,
    cluster: str | None = None,
    limits: Limits = NO_LIMITS,
    time_limit: float | None = None,
    state_limit: int | None = None,
    output: FilePath | None = None,
    progress: Progress = no_progress,
) -> Cartography:
    """Colour a result by `properties`, or if none is given by its own.

    Its own properties keep their error bounds, unless `statistics` gives others. A limit or Ctrl-C gives a map whose
    `stopped` says why. With `output`, verdicts are stored as they come. `constants` are those of the properties.
    """
    limits = limits.narrowed(time_limit, state_limit)
    with storing(output, model.source if isinstance(model, Model) else None) as store:
        result, model = open_result(result, model, senders)
        wanted = properties_for(model, properties or result.properties, constants)
        if not wanted:
            raise InputError("there is no property to judge the tiles by", hint="give one with --property")
        statistics = statistics or Statistics()
        if tuple(found.text for found in wanted) == result.properties:
            renewed = ("seed", "beta") if statistics.alpha else ("seed",)  # beta follows a new alpha
            statistics = statistics.filled_from({k: v for k, v in result.statistics.items() if k not in renewed})
        objective = read_objective(result.objective, model) if result.objective else None
        stopped = result.stopped if result.frontier or result.stopped == LOST_TILES else None
        blank = with_question(replace(result.without_colours(), stopped=stopped), model, wanted, objective, statistics)
        with Workers(jobs, cluster, limits) as workers:
            result = ColouringJob(blank, model, wanted, objective, store, workers, limits, progress).run()
        store.finish(result)
    return result
