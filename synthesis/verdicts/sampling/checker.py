"""A `P` or `R` claim at one point: its verdict, and a run against it."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from pta.linear import Piece, Point, in_region, point_piece
from pta.model.exactness import is_exact
from pta.model.properties import Probability
from pta.runtime.console import no_progress
from pta.runtime.limits import LimitReached, Limits
from smc.methods import Inquiry
from smc.monitors.nested import Nesting, has_nested
from smc.rare.events import RareEvents
from smc.simulation import RunKind, Simulation
from smc.statistics.samples import Accuracy, Conclusion, Decision, Estimate
from smc.statistics.thresholds import decide_or_abstain, verdict_of
from synthesis.results import Part
from synthesis.verdicts.findings import ClaimChecker, Finding, JudgedTile, colour_of, witness
from synthesis.verdicts.sampling.claim import RARE, SampledClaim
from synthesis.verdicts.sampling.ends import proved_at_an_end
from synthesis.verdicts.sampling.examples import exact_run
from synthesis.verdicts.sampling.notes import AT_AN_END, run_notes

_RUNS_SEARCHED = 1000  # for an example, times the runs in which the threshold allows one
_TOO_CLOSE = "the value is too near the threshold to tell; --delta sets how near"


def estimate_at(claim: SampledClaim, point: Point, purpose: str, limits: Limits) -> Estimate:
    """The estimate that `smc` gives at this point, whatever the claim's threshold."""
    query = replace(claim, formula=replace(claim.formula, threshold=None))
    found = _answer(query, point, Accuracy(claim.error, epsilon=claim.statistics.epsilon), purpose, limits)
    assert isinstance(found, Estimate)
    return found


def _simulation(claim: SampledClaim) -> Simulation:
    nesting = Nesting(claim.error / 10, claim.statistics.delta, claim.key("nested"))
    return Simulation(claim.model, claim.formula, nesting=nesting if has_nested(claim.formula) else None)


def _answer(claim: SampledClaim, point: Point, accuracy: Accuracy, purpose: str, limits: Limits) -> Conclusion:
    found = Inquiry(_simulation(claim), claim.named(point), accuracy, claim.key(purpose), 0, None, limits, no_progress)
    if not (answer := found.answer()).complete:
        raise LimitReached("the time limit")
    return answer


class SimulationChecker(ClaimChecker):
    """Areas are coloured by a `Survey` of the whole box, and not here."""

    def __init__(self, claim: SampledClaim) -> None:
        self._claim = claim

    @cached_property
    def _runs(self) -> Simulation:
        return _simulation(self._claim)

    def around(self, case: JudgedTile, piece: Piece) -> Finding:
        # The claims of several properties are numbered alike, so the case tells their runs apart.
        claim = replace(self._claim, number=(self._claim.number, case.id), error=self._claim.error / case.tiles / 2)
        alone, threshold = point_piece(case.point), claim.formula.threshold
        estimate = estimate_at(claim, case.point, "estimate", case.limits)
        holds = verdict_of(estimate.interval, threshold) if threshold else True
        if holds is None:
            holds = self._test(claim, case.point, case.limits)
        notes = [*run_notes(estimate.tally), *estimate.notes]
        if holds is None and claim.is_bounded:
            notes.append(_TOO_CLOSE if claim.rarer else AT_AN_END)
        interval = estimate.interval if isinstance(claim.formula, Probability) else None
        if not interval and not threshold:  # A part has a field for a probability, but none for a mean.
            low, high = estimate.interval
            notes.insert(0, f"the mean lies in [{low:.6g}, {high:.6g}]")
        example = self.witness(case, alone) if holds is False else None
        return Finding([Part(alone, colour_of(holds), interval)], "statistical", example, notes)

    def _test(self, claim: SampledClaim, point: Point, limits: Limits) -> bool | None:
        """The verdict at one point, or None. Unlike the default test of `smc`, it has no indifference region, so it
        abstains near the threshold."""
        formula, accuracy = claim.formula, Accuracy(claim.error, delta=claim.statistics.delta)
        if not isinstance(formula, Probability) or not claim.rarer:
            found = _answer(claim, point, accuracy, "test", limits)
            assert isinstance(found, Decision)
            if found.verdict is None and not found.tally.zeno:
                colour, region = proved_at_an_end(claim, point_piece(point), limits)
                return colour == "good" if in_region(region, point) else None
            return found.verdict
        assert formula.threshold
        if claim.rarer < RARE:
            holds = RareEvents(self._runs).test(claim.named(point), accuracy, claim.key("test"), 0, limits).verdict
        else:
            source = self._runs.source(claim.named(point), claim.key("test"), 0, limits)
            holds = decide_or_abstain(source, formula.threshold, claim.error, accuracy.delta)
        limits.check()
        return holds

    def witness(self, case: JudgedTile, piece: Piece) -> dict[str, Any] | None:
        claim, formula, point = self._claim, self._claim.formula, case.point_in(piece)
        if not (isinstance(formula, Probability) and formula.threshold and is_exact(claim.model)):
            return None
        too_few = ">" in formula.threshold.relation
        kind: RunKind = "violating" if too_few else "satisfying"
        among = int(_RUNS_SEARCHED / max(claim.rarer, 1e-4))
        simulated = self._runs.find_run(kind, claim.named(point), claim.key("example"), 0, among, case.limits)
        run = exact_run(case.network, simulated, point, formula.path) if simulated else None
        reason = f"one of too many simulated runs that {'do not satisfy' if too_few else 'satisfy'} the path"
        ending = "; it ends in a timelock" if simulated and simulated.ending == "timelock" else ""
        return witness(run, reason + ending)
