"""Property synthesis: where a state is reachable, a pattern holds, a run loops or none gets stuck."""

from synthesis.properties.questions import Recurring, RunQuestion
from synthesis.properties.zones import Reductions

__all__ = ["Recurring", "Reductions", "RunQuestion"]
