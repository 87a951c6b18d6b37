"""Going back to a saved result: finding its model, and colouring its tiles anew."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pta.errors import InputError
from pta.model import Model
from pta.model.digest import model_digest
from pta.model.first_digest import first_digest
from pta.model.properties import Property
from pta.readers import as_properties, read_model
from pta.readers.points import parse_assignments
from pta.runtime.console import Progress, no_progress
from pta.runtime.files import check_writable
from pta.runtime.limits import LimitReached, Limits
from pta.runtime.workers import Workers
from synthesis.reports.cartography import Cartography, load_cartography
from synthesis.results.document import save_cartography
from synthesis.results.store import Store
from synthesis.verdicts.claims import check_properties
from synthesis.verdicts.classification import classify
from synthesis.verdicts.settings import Statistics

FilePath = str | os.PathLike[str]


def constants_of(result: Cartography) -> dict[str, str]:
    """All the values that the model was read with."""
    return {**{name: str(value) for name, value in result.fixed.items()}, **result.constants}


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


def open_result(result: Cartography | FilePath, model: Model | FilePath | None = None) -> tuple[Cartography, Model]:
    """A result with its model. Tiles mean nothing for another model, so one that has changed is refused."""
    path = None
    if not isinstance(result, Cartography):
        path, result = result, load_cartography(result)
    if not isinstance(model, Model):
        model = read_with(model or find_model(result.model, path), constants_of(result), result.parameters)
    if result.model_digest not in (model_digest(model), first_digest(model)):
        raise InputError(
            f"{model.source} is not the model that {path or 'the result'} was made from, or has changed since",
            hint="give the original with --model, or compute the tiles again with cartography",
        )
    return result, model


def reclassify(
    result: Cartography | FilePath,
    properties: Sequence[str | Property] = (),
    *,
    model: Model | FilePath | None = None,
    statistics: Statistics | None = None,
    jobs: int = 1,
    cluster: str | None = None,
    time_limit: float | None = None,
    state_limit: int | None = None,
    output: FilePath | None = None,
    progress: Progress = no_progress,
) -> Cartography:
    """Judge the tiles of a result by `properties`, or if none is given by its own, without computing them again.

    A limit or Ctrl-C gives a map whose `stopped` says why. With `output`, verdicts are stored as they come.
    """
    limits = Limits.starting_now(time_limit, state_limit)
    result, model = open_result(result, model)
    wanted = as_properties(properties or result.properties, model)
    if not wanted:
        raise InputError("there is no property to judge the tiles by", hint="give one with --property")
    check_properties(model, wanted)
    if output:
        check_writable(Path(output))
    tiles = tuple(replace(tile, judgement=None) for tile in result.tiles)
    blank = latest = replace(result, tiles=tiles, stopped=result.stopped if result.frontier else None)
    store = Store(output)
    with Workers(jobs, cluster) as workers:
        try:
            for latest in classify(blank, model, wanted, statistics or Statistics(), workers, limits, progress):
                if any(tile.judgement for tile in latest.tiles):  # until then, an earlier result is worth more
                    store.offer(latest)
        except (LimitReached, KeyboardInterrupt) as reason:
            latest = replace(latest, stopped=latest.stopped or str(reason) or "Ctrl-C")
    if output:
        save_cartography(latest, output)
    return latest
