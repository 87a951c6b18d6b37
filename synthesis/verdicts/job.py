"""Answering what is asked of a map: its colours, and its best point."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from pta.errors import InputError
from pta.model import Model
from pta.model.digest import model_digest, rewards_digest
from pta.model.properties import Formula, Objective, Property, Reward
from pta.model.semantics import Network
from pta.model.senders import marks
from pta.runtime.limits import LimitReached, why_stopped
from synthesis.reports.cartography import Cartography
from synthesis.results.areas import with_uncovered
from synthesis.results.coverage import concluded
from synthesis.verdicts.draft import Draft
from synthesis.verdicts.settings import Statistics

if TYPE_CHECKING:
    from synthesis.verdicts.box import BoxJudge


def with_question(
    result: Cartography,
    model: Model,
    properties: Sequence[Property],
    objective: Objective | None,
    statistics: Statistics,
) -> Cartography:
    """Check what is asked, and record it. The seed and the error bounds are fixed, so that every checkpoint has
    them."""
    is_simulated = bool(objective and isinstance(objective.formula, Formula))
    if properties:
        from synthesis.proving.claims import Method, check_properties, planned_claims

        check_properties(model, properties)
        methods = {claim.method for claim in planned_claims(properties)}
        if methods - {Method.SIMULATION}:
            Network(model)  # which refuses a model that has no zones
        is_simulated |= Method.SIMULATION in methods
    if is_simulated and model.kind == "mdp":
        raise InputError("in an mdp, a probability depends on the scheduler", hint="ask at one point, with smc")
    if is_simulated and model.initial_states is not None:
        raise InputError("a map needs one initial state", model.initial_place, "for a set, ask at one point with smc")
    formulas = [found.formula for found in properties] + ([objective.formula] if objective else [])
    reads_rewards = any(isinstance(node, Reward) for formula in formulas for node in formula.walk())
    return replace(
        result,
        model_digest=model_digest(model),
        rewards_digest=rewards_digest(model) if reads_rewards else "",
        properties=tuple(found.text for found in properties),
        objective=objective.line if objective else None,
        statistics=statistics.settled().given() if is_simulated else {},
        senders=marks(model),
    )


class ColouringJob(Draft):
    def run(self) -> Cartography:
        try:
            if self.properties:
                self._colour()
            else:
                self.add_tiles(None)
            if self.objective and not self.result.stopped and not self.result.optimum:
                from synthesis.verdicts.optimum import optimum

                found = optimum(self.result, self.model, self.objective, self.workers, self.limits)
                self.result = replace(self.result, optimum=found)
        except (LimitReached, KeyboardInterrupt) as reason:
            self.result = replace(self.result, stopped=self.result.stopped or why_stopped(reason))
        return concluded(with_uncovered(self.result))

    def add_tiles(self, box: "BoxJudge | None") -> None:
        """Do nothing here, since this job judges the tiles that the map has. A cartography overrides it to compute
        tiles."""

    def _colour(self) -> None:
        from synthesis.verdicts.box import BoxJudge
        from synthesis.verdicts.classification import classify

        box = BoxJudge(self)
        self.add_tiles(box)
        self.result = with_uncovered(self.result)
        classify(box)
