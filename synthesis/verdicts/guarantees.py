"""One sentence on what verdicts mean."""

from collections.abc import Sequence

from pta.model.properties import Probability
from synthesis.proving.claims import Claim, Method
from synthesis.verdicts.settings import Statistics

PROOF = "A verdict by proof holds at every point of its part of a tile."


def guarantee(claims: Sequence[Claim], statistics: Statistics) -> str:
    simulated = [claim for claim in claims if claim.method is Method.SIMULATION]
    thresholds = [c.formula.threshold for c in simulated if isinstance(c.formula, Probability) and c.formula.threshold]
    if not thresholds:
        if simulated:
            estimates = "probabilities by simulation are estimates at sampled points, and say nothing between them."
            return estimates.capitalize() if len(simulated) == len(claims) else f"{PROOF[:-1]}; {estimates}"
        return PROOF
    assert statistics.alpha and statistics.beta
    exception = ""
    if any(threshold.value in (0, 1) for threshold in thresholds):
        from smc.statistics.thresholds import default_delta

        exception = f" (a probability within {statistics.delta or default_delta(0):g} of 0 or 1 may pass for 0 or 1)"
    return (
        f"With probability at least {1 - min(statistics.alpha, statistics.beta):.12g}, a statistical colour is right"
        f" at every point that was tested, in all tiles at once{exception}; between those points, which lie at the"
        " corners and inside each part, it is inferred and not proved."
    )
