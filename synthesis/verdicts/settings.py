"""How sure statistical verdicts must be. Importing this costs nothing."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from pta.errors import InputError


@dataclass(frozen=True)
class Statistics:
    """What is None gets a default. A missing seed is drawn, and reported with the result."""

    seed: int | None = None
    alpha: float | None = None  # some point of the whole map is wrongly called bad at most this often
    beta: float | None = None  # the same for good; by default alpha
    delta: float | None = None  # a point whose probability is this near the threshold may stay undecided
    epsilon: float | None = None  # half-width of the estimated probabilities
    effort: float | None = None  # a factor on the work, for a thinner undecided band

    def __post_init__(self) -> None:
        if self.seed is not None and not (isinstance(self.seed, int) and 0 <= self.seed < 2**64):
            raise InputError(f"the seed must be a whole number from 0 to 2^64 - 1, and is {self.seed}")
        if self.effort is not None and not 0.001 <= self.effort <= 1e9:
            raise InputError(f"the effort must lie between 0.001 and 1e9, and is {self.effort}")

    def given(self) -> dict[str, Any]:
        """The settings that have a value, as a result stores them."""
        return {name: value for name, value in asdict(self).items() if value is not None}

    def filled_from(self, stored: Mapping[str, Any]) -> "Statistics":
        """These settings, with the stored ones where none is given."""
        return Statistics(**{**stored, **self.given()})

    def settled(self) -> "Statistics":
        """With a seed and both error bounds. The defaults of the rest depend on the property and on the map."""
        from smc.statistics.samples import DEFAULT_ALPHA, Accuracy

        alpha = DEFAULT_ALPHA if self.alpha is None else self.alpha
        Accuracy(alpha, self.beta, self.delta, self.epsilon)  # which refuses what is out of range
        seed = int.from_bytes(os.urandom(4)) if self.seed is None else self.seed
        return replace(self, seed=seed, alpha=alpha, beta=self.beta or alpha)
