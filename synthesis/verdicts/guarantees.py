"""What the colours of a map mean, in a sentence or two."""

from collections.abc import Sequence

from synthesis.proving.claims import Claim, Method
from synthesis.results import Audit
from synthesis.verdicts.settings import Statistics

PROOF = "A colour by proof holds at every real point that has it."


def guarantee(claims: Sequence[Claim], statistics: Statistics, audit: Audit | None = None) -> str:
    simulated = [claim for claim in claims if claim.method is Method.SIMULATION]
    if not simulated:
        return PROOF
    if all(claim.is_query() for claim in simulated):
        estimates = "values by simulation are estimates at the points of a grid, and say nothing between them."
        return estimates.capitalize() if len(simulated) == len(claims) else f"{PROOF[:-1]}; {estimates}"
    assert statistics.alpha and statistics.beta
    chance = f"With probability at least {1 - min(statistics.alpha, statistics.beta):.12g}"
    if not audit:
        return f"{chance}, every real point of the map that is coloured good or bad has the right colour."
    wording = "what is {} is wrongly so" if audit.of == "colour" else "the box is wrongly {}"
    wrong = {"good": audit.good, "bad": audit.bad}
    shares = [f"at most {100 * share:.10g}% of {wording.format(colour)}" for colour, share in wrong.items() if share]
    return (
        "These colours are inferred from runs at points, and audited at fresh ones, so any one point may be wrong."
        + f" {chance}, {' and '.join(shares)}." * bool(shares)
    )
