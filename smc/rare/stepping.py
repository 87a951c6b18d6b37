"""A run that can be saved between two steps, and taken up again any number of times."""

from pta.model import Model
from pta.model.expressions import ActionTaken, Expression
from pta.native.code import Code
from pta.native.terms import INT, Array
from smc.dynamics.base import ZENO, Dynamics
from smc.dynamics.chain import Chain
from smc.dynamics.timed import Timed
from smc.monitors.formula import is_bounded
from smc.monitors.until import UntilMonitor, as_simple_until

_ZENO_STEPS = 1000


class Stepper:
    """`path` is one `F`, `G` or `U` on discrete states, so that its monitor keeps no record of the run."""

    def __init__(self, code: Code, model: Model, path: Expression) -> None:
        until, self._first = as_simple_until(path), len(code.lasting)
        assert until is not None
        self.code, self.until, self.is_endless = code, until, not is_bounded(path)
        self.dynamics: Dynamics
        if model.kind == "timed":
            self.dynamics = Timed(code, model, _ZENO_STEPS)
        else:
            self.dynamics = Chain(code, model, self.is_endless, any(isinstance(n, ActionTaken) for n in path.walk()))
        self.monitor = UntilMonitor(self.dynamics, until)

    def memory(self) -> list[Array]:
        """The words that make up a run: all lasting ones that have been allocated since this object was begun."""
        blocks: list[Array] = []
        for array in self.code.lasting[self._first :]:
            if blocks and blocks[-1].offset + blocks[-1].length == array.offset:
                blocks[-1].length += array.words
            else:
                blocks.append(Array(self.code, INT, array.offset, array.words))
        return blocks

    def write_start(self) -> None:
        self.dynamics.begin()
        self.monitor.begin()

    def write_step(self) -> None:
        """Emit the step from a state that the monitor has entered to the next state."""
        code, dynamics, monitor = self.code, self.dynamics, self.monitor
        dynamics.wait()
        code.jump(monitor.undecided, dynamics.ending.equals(ZENO), rarely=True)
        monitor.stay()
        dynamics.move()
        code.place(monitor.stepped)
        dynamics.steps.add(1)
