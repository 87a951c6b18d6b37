"""When, and how hard, to look for a proof that a run is trapped in states that can no longer change its value.

A run's result must not depend on the runs that came before it, or it would depend on the number of workers.
"""

from collections.abc import Sequence

from pta.model.expressions import Expression
from pta.native.machine import Machine
from smc.dynamics.base import Dynamics
from smc.dynamics.python import PythonDynamics
from smc.monitors.foresight import Foresight, Moment

MOST_STATES = 5000  # of one exploration
_FEW_STATES = 200
_LONG_RUN = 1 << 16
_STEPS_PER_EXPLORED_STATE = 2000  # simulating this many steps costs about as much as exploring one state


class Traps:
    """Schedules the searches for a trap.

    In a chain, a trap that is missed early is still found at the run's last step, with the same outcome. So the effort
    may adapt to what earlier searches found. A timed run could meet a timelock in between, which would change its
    outcome, so there the effort is fixed.
    """

    def __init__(self, dynamics: Dynamics, watched: Sequence[Expression], max_steps: int) -> None:
        self._dynamics, self._max_steps = dynamics, max_steps
        self._watched = () if isinstance(dynamics, PythonDynamics) else watched
        self._foresights: dict[int, Foresight] = {}
        self._credit = float(_FEW_STATES)
        self.patience = 256 if self._watched else _LONG_RUN  # steps before the first look

    def look(self, machine: Machine, steps: int) -> tuple[int, int]:
        """Two bit masks over the watched conditions: those that will never hold again, and those that always will."""
        dynamics, model = self._dynamics, self._dynamics.model
        if not self._watched or steps > self._max_steps:
            return 0, 0
        adaptive, last = model.kind != "timed", steps == self._max_steps
        most = MOST_STATES if adaptive or last or steps >= _LONG_RUN else _FEW_STATES
        if most not in self._foresights:
            self._foresights[most] = Foresight(model, self._watched, most)
        locations = [machine[cell] for cell in dynamics.locations.cells()] or [0] * len(model.automata)
        values = [machine[cell] for cell in dynamics.variables]
        moment = Moment(locations, values, dynamics.actions[machine[dynamics.taken]])
        self._credit += steps / _STEPS_PER_EXPLORED_STATE
        budget = min(most, int(self._credit)) if adaptive and not last else most
        never, always, cost = self._foresights[most].look(moment, budget)
        self._credit = max(0.0, self._credit - cost)
        if adaptive and steps == self.patience:
            self.patience = max(8, steps * 3 // 4) if never or always else min(steps * 5 // 4, _LONG_RUN)
        return never, always
