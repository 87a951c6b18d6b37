"""The queries that a model's file stores. Symbolic ones are proved, and statistical ones are simulated."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pta.model import Model
from pta.model.expressions import Value
from pta.model.properties import Peak, Probability, Property
from pta.readers.inputs import GivenPoint, as_point
from pta.runtime.console import Progress
from pta.runtime.limits import Limits
from synthesis.queries.answers import Unanswered, answer_each
from synthesis.queries.checking import CheckResult, check_at

if TYPE_CHECKING:
    from smc.results import Answer


@dataclass(frozen=True)
class SimulatedResult:
    answer: "Answer"
    is_number: bool

    @property
    def query(self) -> str:
        return self.answer.query

    @property
    def falls_short(self) -> bool:
        return not (self.answer.verdict or self.is_number)

    def document(self) -> dict[str, Any]:
        return {**self.answer.document(), "stopped": None if self.answer.complete else "a limit"}

    def words(self) -> str:
        return repr(self.answer)


def _is_statistical(found: Property) -> bool:
    return isinstance(found.formula, Peak) or (isinstance(found.formula, Probability) and not found.formula.optimum)


def check_or_simulate(
    model: Model,
    wanted: Sequence[Property],
    at: GivenPoint,
    constants: Mapping[str, Value],
    limits: Limits,
    progress: Progress,
    seed: int | None,
) -> Iterator[CheckResult | SimulatedResult | Unanswered]:
    """In the order given. The simulated answers hold together, with the default confidence of `smc`."""

    def simulated(found: Property) -> SimulatedResult:
        nonlocal seed
        import smc
        from smc.statistics.samples import DEFAULT_ALPHA

        answer = smc.check(
            model,
            found,
            at=dict(zip(model.parameters, as_point(at, model), strict=True)),
            alpha=DEFAULT_ALPHA / sum(map(_is_statistical, wanted)),
            seed=seed,
            time_limit=limits.deadline and max(limits.deadline - time.time(), 0.001),
            progress=progress,
        )
        seed = answer.seed  # so that one number repeats them all
        return SimulatedResult(answer, getattr(found.formula, "threshold", None) is None)

    for found in wanted:
        if _is_statistical(found):
            (result,) = answer_each([found], simulated)
            yield result
            if isinstance(result, SimulatedResult) and not (result.answer.complete or limits.expired()):
                return  # by Ctrl-C
        else:
            (proved,) = check_at(model, [found], at, constants, limits, progress)
            yield proved
            if getattr(proved, "stopped", None) == "Ctrl-C":
                return
