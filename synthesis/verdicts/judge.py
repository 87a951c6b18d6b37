"""Judging one tile by several properties."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from pta.linear import Number, Piece, in_piece, in_region, point_piece
from pta.model import Model
from pta.model.properties import Freedom, Pattern, Peak, Probability, Property, Quantified, Reward
from pta.model.slicing import idle_variables
from synthesis.properties.monitors import OrderMonitor, PathMonitor
from synthesis.proving.claims import Claim, Junction, Method, as_probability, claims_in, plan
from synthesis.results import ONLY_QUERIES, BoxColours, Heat, Judgement, Part
from synthesis.runs import TimedRun
from synthesis.verdicts.findings import ClaimChecker, Finding, Graphs, JudgedTile
from synthesis.verdicts.proofs import SchedulerChecker, ZoneChecker
from synthesis.verdicts.settings import Statistics
from synthesis.verdicts.surveyed import Surveyed
from synthesis.verdicts.timelocks import TimelockChecker
from synthesis.verdicts.untimed import TraceChecker

if TYPE_CHECKING:
    from synthesis.verdicts.sampling.claim import SampledClaim

_NO_TIMELOCK = Freedom("timelock")


class _Leaf(ClaimChecker):
    """One claim. Its checker is made when it is first needed, as that may compile the model."""

    def __init__(self, judge: "Judge", number: int) -> None:
        self._judge, self._claim, self._number = judge, judge.claims[number], number
        self._explained: JudgedTile | None = None  # the latest tile that was given a witness

    @cached_property
    def _checker(self) -> ClaimChecker:
        (method, formula, _), model = self._claim, self._judge.model
        if method is Method.SIMULATION:
            from synthesis.verdicts.sampling.checker import SimulationChecker

            return SimulationChecker(self._judge.sampled(self._number))
        if isinstance(formula, Pattern) and method is Method.TRACES:
            return TraceChecker(OrderMonitor(model, formula), False)
        if method is Method.ZONES:
            if formula == _NO_TIMELOCK:
                return self._judge.timelocks
            if isinstance(formula, Pattern) and formula.is_broken_by_timelocks:
                return _Combination("and", [ZoneChecker(model, formula), TimelockChecker(model, formula)])
            return ZoneChecker(model, formula)
        if isinstance(formula, Quantified) and method is Method.TRACES:
            wanted = formula.quantifier == "E"
            reads_idle = idle_variables(model) != idle_variables(model, [formula.path])
            return TraceChecker(PathMonitor(formula.path, wanted), wanted, reads_idle)
        assert isinstance(formula, Probability | Quantified)
        return SchedulerChecker(model, as_probability(formula))

    @cached_property
    def _surveyed(self) -> Surveyed:
        judge = self._judge
        heat = judge.heat if self._number == judge.measured else None
        return Surveyed(judge.surveys[self._number].judgement, judge.box, heat)

    def _labelled(self, finding: Finding) -> Finding:
        text, is_measured = self._claim.property.text, self._number == self._judge.measured
        return finding._replace(
            parts=[part if is_measured else replace(part, probability=None) for part in finding.parts],
            witness=finding.witness and {**finding.witness, "property": text},
            violated=[text] if any(part.verdict == "bad" for part in finding.parts) else [],
        )

    def over(self, case: JudgedTile, piece: Piece) -> Finding:
        if self._number not in self._judge.surveys:
            is_unknown = case.whole is not None or self._claim.method is Method.SIMULATION
            return self._labelled(Finding([Part(piece, "unknown")]) if is_unknown else self._checker.over(case, piece))
        finding = self._surveyed.whole() if piece == case.whole else self._surveyed.within(piece)
        if case.whole is None and self._claim.method is not Method.SIMULATION:  # noqa: SIM102
            if any(part.verdict == "unknown" for part in finding.parts):
                return self._labelled(self._checker.over(case, piece))
        bad = [part.constraints for part in finding.parts if part.verdict == "bad"]
        if bad and case.explained and self._explained is not case:
            self._explained, chosen = case, next((each for each in bad if in_piece(each, case.point)), bad[0])
            finding = finding._replace(witness=self._checker.witness(case, chosen))
        return self._labelled(finding)

    def around(self, case: JudgedTile, piece: Piece) -> Finding:
        return self._labelled(self._checker.around(case, piece))


class _Combination(ClaimChecker):
    """Each operand judges only the parts that those before it left open."""

    def __init__(self, operator: str, operands: Sequence[ClaimChecker]) -> None:
        self._deciding, self._neutral = ("bad", "good") if operator == "and" else ("good", "bad")
        self._operands = operands

    def over(self, case: JudgedTile, piece: Piece) -> Finding:
        return self._combine(case, piece, whole=True)

    def around(self, case: JudgedTile, piece: Piece) -> Finding:
        return self._combine(case, piece, whole=False)

    def _combine(self, case: JudgedTile, piece: Piece, whole: bool) -> Finding:
        decided: list[Part] = []
        pending: list[Part] = [Part(piece, "good" if self._neutral == "good" else "bad")]
        findings = []
        for operand in self._operands:
            pending, earlier_parts = [], pending
            for earlier in earlier_parts:
                findings.append((operand.over if whole else operand.around)(case, earlier.constraints))
                for part in (each for each in findings[-1].parts if whole or in_piece(each.constraints, case.point)):
                    verdict = earlier.verdict if part.verdict == self._neutral else part.verdict
                    joint = Part(part.constraints, verdict, earlier.probability or part.probability)
                    (decided if verdict == self._deciding else pending).append(joint)
        parts = decided + pending
        bad = [part.constraints for part in parts if part.verdict == "bad"]
        witnesses = (found.witness for found in findings if found.witness)
        return Finding(
            parts,
            "proof" if all(found.basis == "proof" for found in findings) else "statistical",
            next((run for run in witnesses if in_region(bad, TimedRun.from_document(run).valuation)), None),
            list(dict.fromkeys(note for found in findings for note in found.notes)),
            list(dict.fromkeys(text for found in findings for text in found.violated)) if bad else [],
        )


class Judge:
    """Everything that the tiles of one map share. Each worker makes one.

    `surveys` has what is known of single claims on the whole box. Tiles take their colours from those where they can.
    """

    def __init__(
        self,
        model: Model,
        properties: Sequence[Property],
        statistics: Statistics,
        box: Sequence[tuple[Number, Number]] = (),
        surveys: Mapping[int, BoxColours] = MappingProxyType({}),
        heat: Heat | None = None,
    ) -> None:
        self.model, self.statistics, self.graphs = model, statistics, Graphs(model)
        self.box, self.surveys, self.heat = box, surveys, heat
        self.tree = Junction("and", tuple(map(plan, properties)))
        self.claims = list(claims_in(self.tree))
        numeric = (n for n, claim in enumerate(self.claims) if isinstance(claim.formula, Probability | Reward | Peak))
        self.measured = next(numeric, None)  # the claim of the heat map
        self.leaves = [_Leaf(self, number) for number in range(len(self.claims))]
        self.checker = self._checker(self.tree)

    @cached_property
    def timelocks(self) -> TimelockChecker:
        return TimelockChecker(self.model)

    def sampled(self, number: int) -> "SampledClaim":
        """The claims that are simulated for a colour share the error."""
        from synthesis.verdicts.sampling.claim import SampledClaim

        (_, formula, found), statistics = self.claims[number], self.statistics
        assert isinstance(formula, Probability | Reward | Peak) and statistics.alpha and statistics.beta
        sharing = sum(claim.method is Method.SIMULATION and not claim.is_query() for claim in self.claims)
        error = min(statistics.alpha, statistics.beta) / max(sharing, 1)
        return SampledClaim(self.model, formula, found.text, number, self.box, statistics, error)

    def _number(self, claim: Claim) -> int:
        return next(number for number, other in enumerate(self.claims) if other is claim)

    def _checker(self, tree: Claim | Junction) -> ClaimChecker:
        if isinstance(tree, Claim):
            return self.leaves[self._number(tree)]

        def cost(operand: Claim | Junction) -> tuple[Method, bool]:
            """The order of judging: cheap methods first. Within a method the claim of the heat map comes last, since it
            cuts the tile into the most parts."""
            return max((claim.method, self._number(claim) == self.measured) for claim in claims_in(operand))

        return _Combination(tree.operator, [self._checker(operand) for operand in sorted(tree.operands, key=cost)])

    def settled(self, finding: Finding) -> Finding:
        """The finding as it is reported. If every claim is a query with `=?`, its parts keep their probabilities and
        have no colour."""
        if not all(claim.is_query() for claim in self.claims):
            return finding
        parts = [replace(part, verdict="unknown") for part in finding.parts]
        return finding._replace(parts=parts, notes=[ONLY_QUERIES, *finding.notes])

    def marked(self, case: JudgedTile, piece: Piece, finding: Finding) -> Finding:
        """The finding with a mark on the good parts from which a timelock is reachable, unless a property rules those
        out."""
        if any(claim.formula == _NO_TIMELOCK for claim in self.claims):
            return finding
        return self.timelocks.marked(case, piece, finding)

    def judgement(self, case: JudgedTile, piece: Piece) -> Judgement:
        return self.marked(case, piece, self.settled(self.checker.over(case, piece))).judgement()

    def witness(self, case: JudgedTile, piece: Piece) -> Mapping[str, Any] | None:
        """A run against the properties, at a point of a bad piece."""
        point = case.point_in(piece)
        return self.checker.around(replace(case, point=point), point_piece(point)).witness
