"""One run, step by step, as it is shown to a user."""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from pta.model.steps import TakenEdge
from smc.dynamics.base import NamedState, state_text

Ending = Literal["decided", "idle", "timelock", "zeno", "cut off"]
_SHOWN_STEPS = 2000
_ENDINGS = {
    "idle": "nothing happens any more",
    "timelock": "timelock: time cannot pass {time}",
    "zeno": "Zeno run: steps go on at time {time}, and time does not",
    "cut off": "cut off undecided",
}


def json_number(value: Any) -> Any:
    """JSON has no infinity, so it is written as the text "inf"."""
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


class RunStep(NamedTuple):
    time: float
    action: str | None
    state: NamedState  # after the step: `loc[A]` for each automaton, then variables, then clocks
    edges: tuple[TakenEdge, ...] = ()  # those that the step took


@dataclass(frozen=True, repr=False)
class Run:
    """The first step is the initial state. `seed`, `task` and `number` replay the run."""

    steps: tuple[RunStep, ...]
    value: bool | float | None  # of the path formula or the reward; None if undecided
    ending: Ending
    end_time: float
    seed: int
    task: int
    number: int
    omitted: int = 0  # steps after the last of `steps`

    def document(self) -> dict[str, Any]:
        steps = [
            {
                **step._asdict(),
                "state": {name: json_number(value) for name, value in step.state.items()},
                "edges": [edge._asdict() for edge in step.edges],
            }
            for step in self.steps
        ]
        fields = {name: getattr(self, name) for name in ("ending", "end_time", "seed", "task", "number", "omitted")}
        return {"steps": steps, "value": json_number(self.value), **fields}

    def __repr__(self) -> str:
        lines = [f"run {self.number} of seed {self.seed}", f"{'time':>12}  {'action':<12}  state (what changed)"]
        before: NamedState = {}
        for time, action, state, _ in self.steps[:_SHOWN_STEPS]:
            changed = {name: value for name, value in state.items() if name not in before or before[name] != value}
            lines.append(f"{time:>12.8g}  {action or '':<12}  {state_text(changed)}".rstrip())
            before = state
        if hidden := self.omitted + max(0, len(self.steps) - _SHOWN_STEPS):
            lines.append(f"... and {hidden} more steps")
        if self.ending in _ENDINGS:
            lines.append(_ENDINGS[self.ending].format(time=f"{self.end_time:.8g}"))
        if isinstance(self.value, bool):
            lines.append(f"the path formula is {str(self.value).lower()}")
        elif self.value is not None:
            lines.append(f"the run's value is {self.value:.8g}")
        return "\n".join(lines)
