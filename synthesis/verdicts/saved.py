"""Going back to a saved result, and finding its model."""

import warnings
from collections.abc import Mapping
from pathlib import Path

from pta.errors import InputError, InputWarning
from pta.model import Model
from pta.model.senders import GivenSenders, marks, with_senders
from pta.readers.boxes import ParameterRanges
from pta.readers.points import parse_assignments
from pta.runtime.files import FilePath as FilePath
from synthesis.reports.cartography import Cartography, load_cartography
from synthesis.results.migration import is_made_from, mismatch_hint
from synthesis.results.models import read_any_model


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


def read_with(path: FilePath, constants: Mapping[str, str], ranges: ParameterRanges) -> Model:
    values = parse_assignments(", ".join(f"{name}={value}" for name, value in constants.items())) if constants else {}
    return read_any_model(path, values, ranges)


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
        model = read_with(model or find_model(result.model, path), constants_of(result), result.ranges)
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
