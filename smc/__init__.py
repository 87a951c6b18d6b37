"""What the runs of a model do: simulators, monitors, statistics and perfect sampling."""

from typing import TYPE_CHECKING

from pta.runtime.lazy import lazy_exports

if TYPE_CHECKING:
    from smc.api import check, least_bound, sweep
    from smc.dynamics.python import Simulator
    from smc.rare.events import RareEvents
    from smc.results import Answer
    from smc.runs import Run
    from smc.simulation import Simulation
    from smc.statistics.samples import Accuracy
    from smc.tables import LeastBound, Table

__all__ = [
    "Accuracy",
    "Answer",
    "LeastBound",
    "RareEvents",
    "Run",
    "Simulation",
    "Simulator",
    "Table",
    "check",
    "least_bound",
    "sweep",
]
__getattr__ = lazy_exports(
    __name__,
    {
        ".api": "check least_bound sweep",
        ".dynamics.python": "Simulator",
        ".rare.events": "RareEvents",
        ".results": "Answer",
        ".tables": "LeastBound Table",
        ".runs": "Run",
        ".simulation": "Simulation",
        ".statistics.samples": "Accuracy",
    },
)
