"""Reading the model of a map, which may be written in Python."""

import os
from collections.abc import Mapping
from fractions import Fraction

from pta.model import Model
from pta.model.expressions import Value
from pta.readers import extension, read_model
from pta.runtime.files import FilePath


def read_any_model(
    path: FilePath, constants: Mapping[str, Value], ranges: Mapping[str, tuple[Fraction, Fraction]]
) -> Model:
    if extension(path) != ".py":
        return read_model(path, constants, ranges)
    from smc.dynamics.python import parametric_model

    return parametric_model(os.fspath(path), constants, ranges)
