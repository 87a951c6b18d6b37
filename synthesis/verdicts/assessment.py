"""Properties at a reference point, each with the part of the tile on which its answer holds."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from pta.geometry.polyhedra import polyhedron
from pta.linear import Piece, Point, Region, in_piece, piece_texts, piece_words, region_texts
from pta.model import Model
from pta.model.exactness import is_exact
from pta.model.properties import Property
from pta.runtime.limits import NO_LIMITS, Limits
from synthesis.proving.claims import Method, check_properties, planned_claims
from synthesis.reports.words import interval_words
from synthesis.results import Basis, Part
from synthesis.verdicts.findings import Colour, Finding, JudgedTile, run_lines
from synthesis.verdicts.judge import Judge
from synthesis.verdicts.settings import Statistics


@dataclass(frozen=True)
class PropertyOutcome:
    """What was found for one property."""

    property: str
    verdict: Colour | None  # None for a query with `=?`
    basis: Basis
    probability: tuple[float, float] | None
    valid: Piece  # where the verdict and the probability hold; after simulation, the reference point alone
    witness: Mapping[str, Any] | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Assessment:
    parameters: tuple[str, ...]
    tile: Piece
    outcomes: tuple[PropertyOutcome, ...]
    statistics: Statistics
    # Timelocks are sought only if every property holds, and only within `valid`.
    timelock: Region = ()  # where one is reachable
    timelock_run: Mapping[str, Any] | None = None
    notes: tuple[str, ...] = ()

    @property
    def verdict(self) -> Colour | None:
        """Good if every property holds; None if there are only queries."""
        verdicts = {outcome.verdict for outcome in self.outcomes}
        worst_first: tuple[Colour, ...] = ("bad", "unknown", "good")
        return next((colour for colour in worst_first if colour in verdicts), None)

    @property
    def probability(self) -> tuple[float, float] | None:
        """Of the first probabilistic property."""
        return next((outcome.probability for outcome in self.outcomes if outcome.probability), None)

    @property
    def valid(self) -> Piece:
        """Where every outcome holds."""
        faces = (face for outcome in self.outcomes for face in outcome.valid)
        return _minimal(tuple(dict.fromkeys(faces)), len(self.parameters))

    def document(self) -> dict[str, Any]:
        """The fields that `imitate` adds to its JSON document."""
        statistics = {name: value for name, value in asdict(self.statistics).items() if value is not None}
        return {
            "verdict": self.verdict,
            "basis": "proof" if all(outcome.basis == "proof" for outcome in self.outcomes) else "statistical",
            "probability": self.probability,
            "valid": piece_texts(self.valid, self.parameters),
            "properties": [
                {**asdict(outcome), "valid": piece_texts(outcome.valid, self.parameters)} for outcome in self.outcomes
            ],
            "timelock": region_texts(self.timelock, self.parameters),
            "timelock_run": self.timelock_run,
            "notes": self.notes,
            **({"statistics": statistics, "seed": self.statistics.seed} if statistics else {}),
        }

    def words(self) -> str:
        lines = [line for outcome in self.outcomes for line in self._lines(outcome)]
        if self.timelock:
            known = polyhedron(len(self.parameters), self.valid)
            cuts = [tuple(face for face in piece if not known.entails(face)) for piece in self.timelock]
            where = " or ".join(piece_words(piece, self.parameters) for piece in cuts)
            lines.append(f"A timelock is reachable {f'where {where}' if all(cuts) else 'wherever these answers hold'}.")
            lines += [f"  {line}" for line in run_lines("A run", self.timelock_run)] if self.timelock_run else []
        lines += [f"Note: {note}" for note in self.notes]
        return "\n".join(lines + ([f"Seed: {self.statistics.seed}"] if self.statistics.seed is not None else []))

    def __str__(self) -> str:
        return self.words()

    def _lines(self, outcome: PropertyOutcome) -> list[str]:
        answers = (
            [{"good": "holds", "bad": "fails", "unknown": "undecided"}[outcome.verdict]] if outcome.verdict else []
        )
        if outcome.probability:
            answers.append(f"probability {interval_words(outcome.probability)}")
        tile = polyhedron(len(self.parameters), self.tile)
        if outcome.basis == "statistical":
            confidence = 1 - min(self.statistics.alpha or 0, self.statistics.beta or 0)
            where = f"by simulation, with confidence {confidence:.12g}, at the reference point only"
        elif further := tuple(face for face in outcome.valid if not tile.entails(face)):
            where = f"by proof, on the part of the tile where {piece_words(further, self.parameters)}"
        else:
            where = "by proof, on the whole tile"
        lines = [f"Property: {outcome.property}", f"  {', '.join(answers) or 'estimated'}: {where}"]
        lines += [f"  Note: {note}" for note in outcome.notes]
        if outcome.witness:
            lines += [f"  {line}" for line in run_lines("A run against it", outcome.witness)]
        return lines


def _minimal(piece: Piece, dimension: int) -> Piece:
    essential = {face.reduced() for face in polyhedron(dimension, piece).constraints()}
    kept = tuple(face for face in piece if face.reduced() in essential)
    return kept if len(kept) == len(essential) else piece


def assess(
    model: Model,
    properties: Sequence[Property],
    piece: Piece,
    point: Point,
    statistics: Statistics | None = None,
    limits: Limits = NO_LIMITS,
) -> Assessment:
    """Judge each property at `point`, a point of the tile `piece`. Raises `LimitReached`."""
    check_properties(model, properties)
    claims = planned_claims(properties)
    simulated = any(claim.method is Method.SIMULATION for claim in claims)
    statistics = (statistics or Statistics()).settled() if simulated else Statistics()
    outcomes = []
    for number, found in enumerate(properties):
        judge = Judge(model, [found], statistics, [(value, value) for value in point])
        case = JudgedTile(judge.graphs, point, limits, number, len(properties))
        finding = judge.checker.around(case, piece)
        part = next(part for part in finding.parts if in_piece(part.constraints, point))
        verdict = None if all(claim.is_query() for claim in judge.claims) else part.verdict
        run = finding.witness if verdict == "bad" else None
        valid = _minimal(part.constraints, len(point))
        outcomes.append(
            PropertyOutcome(found.text, verdict, finding.basis, part.probability, valid, run, tuple(finding.notes))
        )
    assessment = Assessment(model.parameters, piece, tuple(outcomes), statistics)
    if assessment.verdict != "good" or not is_exact(model):
        return assessment
    judge, valid = Judge(model, properties, statistics), assessment.valid
    case = JudgedTile(judge.graphs, point, limits)
    finding = judge.marked(case, valid, Finding([Part(valid, "good")]))
    marked = tuple(part.constraints for part in finding.parts if part.timelock)
    run = judge.timelocks.run_at(case, case.point_among(marked)) if marked else None
    return replace(assessment, timelock=marked, timelock_run=run, notes=tuple(finding.notes))
