"""Judging one tile by several properties."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from pta.linear import Piece, in_piece, in_region
from pta.model import Model
from pta.model.properties import Freedom, Pattern, Probability, Property, Quantified
from pta.model.slicing import idle_variables
from synthesis.properties.monitors import OrderMonitor, PathMonitor
from synthesis.proving.claims import Claim, Junction, Method, as_probability, claims_in, plan
from synthesis.results import Judgement, Part, Verdict
from synthesis.runs import TimedRun
from synthesis.verdicts.findings import ClaimChecker, Finding, Graphs, JudgedTile
from synthesis.verdicts.proofs import SchedulerChecker, ZoneChecker
from synthesis.verdicts.settings import Statistics
from synthesis.verdicts.timelocks import TimelockChecker
from synthesis.verdicts.untimed import TraceChecker

_NO_TIMELOCK = Freedom("timelock")
_QUERY = "'=?' has no threshold, so it gives probabilities and no verdict"


class _Leaf(ClaimChecker):
    """One claim. Its checker is made when it is first needed, as that may compile the model."""

    def __init__(self, judge: "Judge", claim: Claim, number: int, measured: bool) -> None:
        self._judge, self._claim, self._number, self._measured = judge, claim, number, measured

    @cached_property
    def _checker(self) -> ClaimChecker:
        (method, formula, _), model = self._claim, self._judge.model
        if method is Method.SIMULATION:
            from synthesis.verdicts.sampling.checker import SimulationChecker

            assert isinstance(formula, Probability)
            sharing = sum(claim.method is Method.SIMULATION for claim in self._judge.claims)
            return SimulationChecker(model, formula, self._judge.statistics, self._number, sharing)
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

    def _labelled(self, finding: Finding) -> Finding:
        text = self._claim.property.text
        return finding._replace(
            parts=[part if self._measured else replace(part, probability=None) for part in finding.parts],
            witness=finding.witness and {**finding.witness, "property": text},
            violated=[text] if any(part.verdict == "bad" for part in finding.parts) else [],
        )

    def over(self, case: JudgedTile, piece: Piece) -> Finding:
        return self._labelled(self._checker.over(case, piece))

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
    """Everything that the tiles of one map share. Each worker makes one."""

    def __init__(self, model: Model, properties: Sequence[Property], statistics: Statistics) -> None:
        self.model, self.statistics, self.graphs = model, statistics, Graphs(model)
        self.tree = Junction("and", tuple(map(plan, properties)))
        self.claims = list(claims_in(self.tree))
        self._measured = next((claim for claim in self.claims if isinstance(claim.formula, Probability)), None)
        self.timelocks = TimelockChecker(model)
        self.checker = self._checker(self.tree)

    def _checker(self, tree: Claim | Junction) -> ClaimChecker:
        if isinstance(tree, Claim):
            number = next(number for number, claim in enumerate(self.claims) if claim is tree)
            return _Leaf(self, tree, number, tree is self._measured)

        def cost(operand: Claim | Junction) -> tuple[Method, bool]:
            """The claim of the heat map comes after its like, since it cuts the tile into the most parts."""
            return max((claim.method, claim is self._measured) for claim in claims_in(operand))

        return _Combination(tree.operator, [self._checker(operand) for operand in sorted(tree.operands, key=cost)])

    def settled(self, finding: Finding) -> Finding:
        """Queries alone give probabilities, and no colours."""
        if not all(claim.is_query() for claim in self.claims):
            return finding
        parts = [replace(part, verdict="unknown") for part in finding.parts]
        return finding._replace(parts=parts, notes=[_QUERY, *finding.notes])

    def marked(self, case: JudgedTile, piece: Piece, finding: Finding) -> Finding:
        """With a mark on the good parts from which a timelock is reachable, unless a property rules those out."""
        if any(claim.formula == _NO_TIMELOCK for claim in self.claims):
            return finding
        return self.timelocks.marked(case, piece, finding)

    def judgement(self, case: JudgedTile, piece: Piece) -> Judgement:
        parts, basis, witness, notes, violated = self.marked(case, piece, self.settled(self.checker.over(case, piece)))
        colours = {part.verdict for part in parts}
        verdict: Verdict = "mixed" if {"good", "bad"} <= colours else colours.pop() if len(colours) == 1 else "unknown"
        return Judgement(verdict, basis, tuple(parts), witness, tuple(notes), tuple(violated))
