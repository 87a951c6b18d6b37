"""Probabilities of exactly 0 or 1, which no runs can show. What holds under every scheduler holds for the race."""

from contextlib import suppress
from dataclasses import replace

from pta.errors import InputError
from pta.geometry.regions import as_region
from pta.linear import Piece, Region
from pta.model.exactness import is_exact
from pta.model.properties import Probability
from pta.runtime.limits import Limits, TooManyStates
from synthesis.proving.provers import SchedulerProver
from synthesis.verdicts.findings import Colour, colour_of
from synthesis.verdicts.sampling.claim import SampledClaim

_MOST_STATES = 20_000


def proved_at_an_end(claim: SampledClaim, piece: Piece, limits: Limits) -> tuple[Colour, Region]:
    """Where the probability is proved to equal a threshold of 0 or 1, and the colour that it has there."""
    from synthesis.probability import as_until

    formula = claim.formula
    if not isinstance(formula, Probability) or not formula.threshold or claim.rarer or not is_exact(claim.model):
        return "unknown", ()
    try:
        as_until(formula.path)
    except InputError:
        return "unknown", ()
    holds = "=" in formula.threshold.relation
    prover = SchedulerProver(claim.model, replace(formula, optimum="min" if claim.level else "max"), piece)
    with suppress(TooManyStates):
        prover.advance(replace(limits, states=limits.states or _MOST_STATES), _MOST_STATES)
    return colour_of(holds), as_region(prover.where(holds))
