"""A map in the making."""

from collections.abc import Sequence
from dataclasses import dataclass

from pta.model import Model
from pta.model.properties import Objective, Property
from pta.runtime.console import Progress
from pta.runtime.limits import Limits
from pta.runtime.workers import Workers
from synthesis.reports.cartography import Cartography
from synthesis.results.store import Store


@dataclass(eq=False, repr=False)
class Draft:
    """The one owner of the map, with what is asked of it and the means to answer.

    `result` grows, and is right whenever a limit stops the work.
    """

    result: Cartography
    model: Model
    properties: Sequence[Property]
    objective: Objective | None
    store: Store
    workers: Workers
    limits: Limits
    progress: Progress
