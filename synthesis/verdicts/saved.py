"""Going back to a saved result: finding its model, and colouring its tiles anew."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pta.errors import InputError, InputWarning
from pta.model import Model
from pta.model.digest import model_digest
from pta.model.properties import Property
from pta.model.senders import GivenSenders, marks, with_senders
from pta.readers import as_properties, read_model
from pta.readers.points import parse_assignments
from pta.runtime.console import Progress, no_progress
from pta.runtime.files import FilePath as FilePath
from pta.runtime.limits import LimitReached, Limits
from pta.runtime.workers import Workers
from synthesis.proving.claims import check_properties
from synthesis.reports.cartography import Cartography, load_cartography
from synthesis.results.coverage import LOST_TILES, concluded
from synthesis.results.migration import is_made_from, mismatch_hint
from synthesis.results.store import storing
from synthesis.verdicts.classification import classify
from synthesis.verdicts.settings import Statistics


def constants_of(result: Cartography) -> dict[str, str]:
    """All the values that the model was read with."""
    return {**{name: str(value) for name, value in result.fixed.items()}, **result.constants}


def origin(result: Cartography, model: Model) -> dict[str, object]:
    """What `replay` needs to read the same model."""
    return {"model": model.source, "constants": constants_of(result)}


def find_model(stored: str, document: FilePath | None) -> Path:
    """A model that a document names: from here, as when it was written, or else from the document's folder."""
    folder = Path(document).parent if document else Path()
    for path in (Path(stored), folder / stored, folder / Path(stored).name):
        if path.is_file():
            return path
    problem = f"cannot find the model {stored}" if stored else f"{document} does not name its model"
    raise InputError(problem, hint="say where it is with --model")


def read_with(path: FilePath, constants: Mapping[str, str], parameters: Collection[str]) -> Model:
    values = parse_assignments(", ".join(f"{name}={value}" for name, value in constants.items())) if constants else {}
    return read_model(path, values, parameters)


def open_result(
    result: Cartography | FilePath, model: Model | FilePath | None = None, senders: GivenSenders | None = None
) -> tuple[Cartography, Model]:
    """A result with its model. Tiles mean nothing for another model, so one that has changed is refused.

    The model gets the senders that the result was made with, unless `senders` names others.
    """
    path = None
    if not isinstance(result, Cartography):
        path, result = result, load_cartography(result)
    if not isinstance(model, Model):
        model = read_with(model or find_model(result.model, path), constants_of(result), result.parameters)
    if not is_made_from(result, model):
        raise InputError(
            f"{model.source} is not the model that {path or 'the result'} was made from, or has changed since",
            hint=f"give the original with --model, or compute the tiles again with cartography{mismatch_hint(result)}",
        )
    marked = with_senders(with_senders(model, result.senders), senders)
    for action, sender in marks(with_senders(model, senders)).items() - marks(marked).items():
        message = f"'{action}' stays timed by {result.senders[action]}, as when the result was made"
        warnings.warn(f"{message}; classify --sender {action}={sender} changes that", InputWarning, stacklevel=1)
    return result, marked


def reclassify(
    result: Cartography | FilePath,
    properties: Sequence[str | Property] = (),
    *,
    model: Model | FilePath | None = None,
    senders: GivenSenders | None = None,
    statistics: Statistics | None = None,
    jobs: int = 1,
    cluster: str | None = None,
    time_limit: float | None = None,
    state_limit: int | None = None,
    output: FilePath | None = None,
    progress: Progress = no_progress,
) -> Cartography:
    """Judge the tiles of a result by `properties`, or if none is given by its own, without computing them again.

    Its own properties keep their error bounds, unless `statistics` gives others. A limit or Ctrl-C gives a map whose
    `stopped` says why. With `output`, verdicts are stored as they come.
    """
    limits = Limits.starting_now(time_limit, state_limit)
    with storing(output, model.source if isinstance(model, Model) else None) as store:
        result, model = open_result(result, model, senders)
        wanted = as_properties(properties or result.properties, model)
        if not wanted:
            raise InputError("there is no property to judge the tiles by", hint="give one with --property")
        check_properties(model, wanted)
        statistics, texts = statistics or Statistics(), tuple(found.text for found in wanted)
        if texts == result.properties:
            renewed = ("seed", "beta") if statistics.alpha else ("seed",)  # beta follows a new alpha
            statistics = statistics.filled_from({k: v for k, v in result.statistics.items() if k not in renewed})
        blank = latest = replace(
            result.without_colours(),
            stopped=result.stopped if result.frontier or result.stopped == LOST_TILES else None,
            model_digest=model_digest(model),
            properties=texts,
            senders=marks(model),
        )
        with Workers(jobs, cluster, limits) as workers:
            try:
                for latest in classify(blank, model, wanted, statistics, workers, limits, progress):
                    store.offer(latest)
            except (LimitReached, KeyboardInterrupt) as reason:
                latest = replace(latest, stopped=latest.stopped or str(reason) or "Ctrl-C")
        latest = concluded(latest)
        store.finish(latest)
    return latest
