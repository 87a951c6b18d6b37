"""Where some properties all hold. This one engine serves `synthesize`, `check`, `cartography` and `classify`."""

import math
from collections.abc import Sequence

from pta.geometry.regions import as_region, subtract_all
from pta.linear import Piece, Point, Region
from pta.model import Model
from pta.model.properties import Property
from pta.runtime.console import Progress, no_progress
from pta.runtime.limits import NO_LIMITS, Limits
from synthesis.properties.zones import ALL_REDUCTIONS, Reductions
from synthesis.proving.claims import Claim, Junction, is_proved, plan, require_proved
from synthesis.proving.provers import Evidence, JointProver, Prover, prover_for

__all__ = ["Evidence", "Proof", "is_proved"]


class Proof:
    """The work can be left and taken up again, and `good` and `bad` are right at every moment.

    They lie within the piece `within` and the model's initial constraint. With `one`, a search for a run ends at the
    first that it finds.
    """

    def __init__(
        self,
        model: Model,
        properties: Sequence[Property],
        within: Piece = (),
        reductions: Reductions = ALL_REDUCTIONS,
        one: bool = False,
    ) -> None:
        require_proved(model, properties)

        def decided(tree: Claim | Junction) -> Prover:
            if isinstance(tree, Junction):
                return JointProver(tree.operator == "or", [decided(operand) for operand in tree.operands])
            return prover_for(model, tree.formula, within, reductions, one)

        self._each = [(found, decided(plan(found))) for found in properties]
        provers = [prover for _, prover in self._each]
        self.prover = JointProver(False, provers) if provers[1:] else provers[0]

    def advance(self, limits: Limits = NO_LIMITS, states: float = math.inf, progress: Progress = no_progress) -> bool:
        """Do about the work of so many more states. True once nothing more can be learnt. Raises `LimitReached`."""
        if not self.finished:
            self.prover.advance(limits, states, progress)
        return self.finished

    @property
    def finished(self) -> bool:
        return self.prover.finished

    @property
    def states(self) -> int:
        return self.prover.states

    @property
    def good(self) -> Region:
        return as_region(self.prover.where(True))

    @property
    def bad(self) -> Region:
        return as_region(self.prover.where(False))

    @property
    def undecided(self) -> Region:
        return as_region(subtract_all(self.prover.allowed, self.good + self.bad))

    @property
    def exact(self) -> bool:
        """Whether every valuation is good or bad."""
        return self.finished and not self.undecided

    @property
    def notes(self) -> list[str]:
        return self.prover.notes()

    def evidence(self, point: Point, limits: Limits = NO_LIMITS) -> Evidence | None:
        """At a bad point, a run against a property; at a good one, a run for one. Not every verdict has a run."""
        holds = any(part.holds(point) for part in self.prover.where(True))
        for found, prover in self._each:
            if any(part.holds(point) for part in prover.where(holds)) and (run := prover.evidence(point, limits)):
                return run._replace(text=found.text)
        return None
