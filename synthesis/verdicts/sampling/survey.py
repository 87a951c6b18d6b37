"""Colouring a box for one `P` or `R` claim: the choice of method, and the shares of the error and of the work."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import zip_longest

from pta.geometry.polyhedra import Polyhedron
from pta.linear import Piece, Region, written
from pta.model.properties import Probability
from pta.native.terms import NotAffine
from pta.runtime.limits import Limits
from pta.runtime.workers import Workers
from smc.cells.counts import CellNode
from smc.dynamics.python import PythonModel
from smc.monitors.nested import has_nested
from smc.statistics.samples import Tally
from synthesis.results import Audit, BoxColours, Heat, Part
from synthesis.verdicts.findings import Colour, Finding, divided
from synthesis.verdicts.sampling.audit import WRONG_SHARE, ColourAudit
from synthesis.verdicts.sampling.cells import ConvexCell, Cube
from synthesis.verdicts.sampling.claim import RARE, SampledClaim, SideOfLevel
from synthesis.verdicts.sampling.ends import proved_at_an_end
from synthesis.verdicts.sampling.heat import heat_from_cells, heat_from_points
from synthesis.verdicts.sampling.limits import require_mappable
from synthesis.verdicts.sampling.lookup import HeatLookup
from synthesis.verdicts.sampling.notes import AT_AN_END, BAND, UNBOUNDED, run_notes
from synthesis.verdicts.sampling.oracles import PointOracle, RareOracle, RunOracle
from synthesis.verdicts.sampling.patches import Patchwork
from synthesis.verdicts.sampling.refinement import Refinement, RefinementPlan
from synthesis.verdicts.sampling.sources import CellRuns, PointRuns

GROWTH = 4  # of the effort, from stage to stage
# The budgets at effort 1, for boxes of 1, 2, 3 and more parameters. Work is in the unit of `sources`.
_WORK = 4e8, 7.5e8, 8e8, 3.5e9
_CELLS = 300, 400, 600, 900
_LITTLE = 0.01, 0.015, 0.025, 0.04  # of the box may stay undecided far from the threshold
_MOST_FOR_RARITY = 2.5  # times the work, for a level near 0 or 1
_FOR_HEAT, _FOR_A_QUERY, _FOR_PATCHES = 0.06, 0.2, 1.0  # times the work
_AUDIT_WORK, _FEWEST_AUDITED = 1.2e10, 2000  # for each colour; and the points without which an audit says too little
_TRIAL_RUNS, _HOPELESS_RUN = 8, 3e5  # and the work of one
_RARE_EVENTS = 60  # that an estimate at a point needs
_FINEST_BAND, _RELATIVE_BAND = 0.01, 0.25  # the default delta, and its share of a level's distance from 0 or 1
_RUNS_FOR_A_BAND = 9  # times the variance, over delta squared
_TOO_BLURRED, _WORTH_AN_AUDIT, _THIN = 0.15, 0.08, 0.001  # shares of the box
_AUDIT_ERROR, _FIRST_STAGE_ERROR = 0.1, 0.65  # shares of the claim's error; later stages halve what is left


class Survey:
    """Colours the box for one claim, in stages of growing effort. `colours` is right at any moment, so a limit may stop
    it anywhere."""

    def __init__(self, claim: SampledClaim, whole: Piece, workers: Workers, limits: Limits) -> None:
        require_mappable(claim)
        self._claim, self._workers, self._limits = claim, workers, limits
        self._whole = ConvexCell(Cube(claim.ranges), Polyhedron(len(claim.ranges), whole))
        self._refinement: Refinement | None = None
        self._audited: tuple[Patchwork, dict[bool, ColourAudit]] | None = None
        self._proved: tuple[Colour, Region] = "unknown", ()
        self._stages, self.effort = 0, 0.0

    @cached_property
    def _cell_runs(self) -> CellRuns | None:
        """None if runs on cells cannot work, or if a trial shows them to be long and to fork at every turn."""
        try:
            source = CellRuns(self._claim, self._whole.polyhedron, self._workers, self._limits)
        except NotAffine:
            return None
        trial = source.count([CellNode(self._whole.shape, 0)], _TRIAL_RUNS, math.inf, "trial")
        is_hopeless = trial.overflows[0] > _TRIAL_RUNS / 2 and trial.work > _TRIAL_RUNS * _HOPELESS_RUN
        return None if is_hopeless and self._claim.is_bounded and self._claim.rarer else source

    @cached_property
    def _point_runs(self) -> PointRuns:
        whole = self._whole
        examples = [whole.centre, *filter(whole.polyhedron.holds, whole.cube.points(whole.samples[:_TRIAL_RUNS]))]
        return PointRuns(self._claim, examples, self._workers, self._limits)

    def _plan(self, effort: float, error: float) -> RefinementPlan:
        size = min(max(sum(low < high for low, high in self._claim.ranges), 1), len(_WORK)) - 1
        claim, rarer = self._claim, self._claim.rarer or _FINEST_BAND
        band = min(_FINEST_BAND, _RELATIVE_BAND * rarer) / math.sqrt(effort)
        if (threshold := claim.formula.threshold) and not claim.foregone:
            width = claim.span[1] - claim.span[0]
            if not isinstance(claim.formula, Probability) and threshold.value:
                band = min(band, _FINEST_BAND * abs(float(threshold.value)) / width / math.sqrt(effort))
            band = (claim.statistics.delta or 0.0) / width or band
        work = _WORK[size] * effort * min(max(math.sqrt(_FINEST_BAND / rarer), 1), _MOST_FOR_RARITY)
        runs = max(math.ceil(_RUNS_FOR_A_BAND * rarer * (1 - rarer) / band**2), 1000)
        return RefinementPlan(error, band, _LITTLE[size], runs, work, round(_CELLS[size] * math.sqrt(effort)))

    @property
    def can_improve(self) -> bool:
        """Whether more effort would decide more."""
        if self._claim.foregone or not self._claim.rarer:
            return False
        return bool(self._audited) or (self._refinement is not None and self._refinement.undecided > _THIN)

    def deepen(self, effort: float) -> Iterator[tuple[float, str]]:
        """Go on to this effort, and report the progress."""
        while self.effort < effort:
            stage = self.effort * GROWTH or 1.0
            stage = stage if stage * 2.5 < effort else effort
            if self.can_improve or not (self._stages or self._claim.foregone):
                yield from self._stage(stage)
            self.effort = stage
        if not self._claim.rarer and not self._endings().zeno:
            self._proved = proved_at_an_end(self._claim, self._whole.faces, self._limits)

    def _stage(self, effort: float) -> Iterator[tuple[float, str]]:
        # Half of the error is for points that are wrongly above the level, and half for those wrongly below.
        self._stages, error = self._stages + 1, self._claim.error / 2
        later = (1 - _AUDIT_ERROR - _FIRST_STAGE_ERROR) * 2 / 2**self._stages
        plan = self._plan(effort, error * (later if self._stages > 1 else _FIRST_STAGE_ERROR))
        if self._cell_runs and not self._audited:
            self._refinement = self._refinement or Refinement(self._whole, self._claim.level, self._cell_runs)
            yield from ((share, "runs on cells") for share in self._refinement.rounds(plan))
            if (self._refinement.undecided if self._is_rare else self._refinement.blurred) < _TOO_BLURRED:
                return
            plan = plan._replace(error=error * _AUDIT_ERROR / 2**self._stages)
        if self._claim.is_bounded and self._claim.rarer and not self._whole.is_flat:
            yield from self._audit(plan, effort)

    @property
    def _is_rare(self) -> bool:
        return isinstance(self._claim.formula, Probability) and 0 < self._claim.rarer < RARE

    def _oracle(self, plan: RefinementPlan) -> PointOracle:
        claim = self._claim
        if self._is_rare and not isinstance(claim.model, PythonModel) and not has_nested(claim.formula):
            return RareOracle(claim, self._workers, self._limits)
        affordable = plan.work * _FOR_PATCHES / plan.cells / self._point_runs.run_cost
        return RunOracle(
            claim, self._point_runs, math.ceil(min(plan.runs, max(affordable, _RARE_EVENTS / claim.rarer)))
        )

    def _audit(self, plan: RefinementPlan, effort: float) -> Iterator[tuple[float, str]]:
        oracle, work, sides = self._oracle(plan), _AUDIT_WORK * effort, (True, False)
        if work / max(map(oracle.cost, sides)) < (_FEWEST_AUDITED if self._refinement else _FEWEST_AUDITED / 20):
            return
        patchwork = Patchwork(self._claim.level, self._whole, oracle)
        yield from ((share, "runs at points") for share in patchwork.grow(plan.work * _FOR_PATCHES, plan.cells))
        rival = self._refinement.undecided if self._refinement and not self._audited else math.inf
        if patchwork.undecided > rival - _WORTH_AN_AUDIT:
            return
        audits = {side: ColourAudit(self._claim, patchwork, side, plan.error) for side in sides}
        if not self._audited and not self._refinement:  # otherwise the earlier colours stand until these are finished
            self._audited = patchwork, audits
        # They take turns, so that both colours have a bound if a limit stops them.
        for shares in zip_longest(*(audit.run(work) for audit in audits.values()), fillvalue=1.0):
            yield min(shares), "the audit"
        self._audited = patchwork, audits

    def _sides(self) -> list[tuple[ConvexCell, Piece, SideOfLevel]]:
        if not self._audited:
            return self._refinement.parts() if self._refinement else [(self._whole, (), None)]
        patchwork, audits = self._audited
        shown = {side for side, audit in audits.items() if audit.wrong_share < 1}
        # An audit speaks of volume, so it says nothing of a patch that has none.
        return [
            (patch.cell, (), patch.side if patch.side in shown and not patch.cell.is_flat else None)
            for patch in patchwork.patches
        ]

    def _parts(self, heat: Heat | None) -> Iterator[Part]:
        claim, (proved, region) = self._claim, self._proved
        lookup = HeatLookup(heat, claim.ranges) if heat and heat.quantity == "probability" else None
        for cell, faces, side in self._sides():
            if (shape := cell.polyhedron.where(*faces) if faces else cell.polyhedron).is_empty():
                continue
            colour, piece = claim.foregone or claim.colour(side), written(shape.constraints() if faces else cell.faces)
            low, high = (lookup and lookup.around(cell.vertices)) or (0.0, 1.0)
            if side is not None:
                low, high = (max(end, claim.level) if side else min(end, claim.level) for end in (low, high))
            inside, outside = divided(piece, len(claim.ranges), region if colour == "unknown" else ())
            yield from (Part(each, proved, (claim.level,) * 2) for each in inside)
            yield from (Part(each, colour, (low, high) if lookup else None) for each in outside)

    def colours(self, heat: Heat | None = None) -> BoxColours:
        """With `heat`, each part is labelled with its probabilities."""
        claim, parts = self._claim, list(self._parts(heat))
        colours = {part.verdict for part in parts}
        notes = run_notes(self._endings())
        if "unknown" in colours:
            notes.append(UNBOUNDED if not claim.is_bounded else BAND if claim.rarer else AT_AN_END)
        audit = None
        if self._audited:
            shares = {claim.colour(side): audit.wrong_share for side, audit in self._audited[1].items()}
            stated = {colour: _rounded_up(share) for colour, share in shares.items() if colour in colours}
            audit = Audit(stated.get("good", 0.0), stated.get("bad", 0.0))
        return BoxColours(Finding(parts, "statistical", notes=notes).judgement(), True, audit)

    def _endings(self) -> Tally:
        total = self._point_runs.total if "_point_runs" in vars(self) else Tally()
        if not self._refinement:
            return total
        timelocks, zeno, cut_off, cut_short = self._refinement.endings.tolist()
        return total.plus(Tally(zeno + cut_off, 0, 0, math.inf, -math.inf, zeno + cut_off, timelocks, zeno, cut_short))

    def heat(self) -> Heat:
        """Estimates on a grid. A query with `=?` needs no colours, so it spends much more work on these."""
        claim, effort = self._claim, self.effort or 1.0
        work = self._plan(effort, 0.0).work * (_FOR_HEAT if claim.formula.threshold else _FOR_A_QUERY)
        if isinstance(claim.formula, Probability) and not self._audited and self._cell_runs:  # noqa: SIM102
            if found := heat_from_cells(claim, self._whole, self._cell_runs, work, effort):
                return found
        return heat_from_points(claim, self._whole, self._point_runs, work, effort)


def _rounded_up(share: float) -> float:
    """The share, rounded up to two significant digits."""
    unit = 10.0 ** (math.floor(math.log10(share)) - 1)
    return WRONG_SHARE if share <= WRONG_SHARE else float(f"{math.ceil(share / unit) * unit:.2g}")
