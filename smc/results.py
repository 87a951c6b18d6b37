"""Answers, as JSON documents and in words."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from pta.model.expressions import Value
from pta.runtime.rounding import estimate_text
from smc.runs import Run, json_number
from smc.statistics.samples import BY_A_RUN, Decision, Estimate

_NEAR_ONE = 0.99999
_LONGEST_DENOMINATOR = 10**12  # that is printed


def exact_text(value: Value) -> str:
    """`0.25` where a decimal is exact, and `1/3` where none is."""
    if isinstance(value, Fraction) and value.denominator > 1 and Fraction(repr(float(value))) == value:
        return repr(float(value))
    return str(value).lower()


@dataclass(frozen=True, repr=False)
class Answer:
    """To `=?`, an `estimate` and an `interval`. To a threshold, a `verdict`, which is None if undecided."""

    query: str
    outcome: Estimate | Decision
    seed: int
    alpha: float
    beta: float
    task: int = 0
    values: Mapping[str, Value] = field(default_factory=dict)  # of what a sweep varies
    scheduler: int | None = None  # in an mdp: 0 for the uniform one
    notes: tuple[str, ...] = ()
    run: Run | None = None
    name: str | None = None  # of the property, in a `.props` file

    @property
    def estimate(self) -> float | None:
        return self.outcome.value if isinstance(self.outcome, Estimate) else None

    @property
    def interval(self) -> tuple[float, float] | None:
        return self.outcome.interval if isinstance(self.outcome, Estimate) else None

    @property
    def value(self) -> Fraction | None:
        """The exact number, where a small model was solved in rationals."""
        return self.outcome.exact if isinstance(self.outcome, Estimate) else None

    @property
    def verdict(self) -> bool | None:
        return self.outcome.verdict if isinstance(self.outcome, Decision) else None

    @property
    def bounds(self) -> tuple[float, float] | None:
        """What is known of the value, where a threshold is undecided."""
        return self.outcome.bounds if isinstance(self.outcome, Decision) and self.verdict is None else None

    @property
    def samples(self) -> int:
        return self.outcome.tally.runs

    @property
    def method(self) -> str:
        return self.outcome.method

    @property
    def complete(self) -> bool:
        return self.outcome.complete

    def document(self) -> dict[str, Any]:
        outcome, tally = self.outcome, self.outcome.tally
        fields: dict[str, Any] = {"complete": self.complete, "property": self.query}
        if self.name:
            fields["name"] = self.name
        if self.values:
            fields["values"] = {name: exact_text(value) for name, value in self.values.items()}
        if isinstance(outcome, Estimate):
            fields |= {"estimate": json_number(outcome.value), "interval": list(map(json_number, outcome.interval))}
            fields |= {} if self.value is None else {"value": str(self.value)}
        else:
            fields |= {"verdict": outcome.verdict, "indifference": outcome.indifference, "beta": self.beta}
            fields |= {"bounds": list(map(json_number, self.bounds))} if self.bounds else {}
        fields |= {"alpha": self.alpha, "samples": tally.runs, "method": self.method, "seed": self.seed}
        fields |= {"undecided": tally.undecided, "timelocks": tally.timelocks, "zeno": tally.zeno}
        fields["cut_short"] = tally.cut_short
        if self.scheduler is not None:
            fields["scheduler"] = self.scheduler or "uniform"
        return fields | {"notes": self.remarks()} | ({"run": self.run.document()} if self.run else {})

    def remarks(self) -> list[str]:
        tally, remarks = self.outcome.tally, list(self.notes)
        if tally.timelocks:
            remarks.append(
                f"{tally.timelocks} runs ended in a timelock, and reach no goal; see one with --run timelock"
            )
        if tally.zeno:
            remarks.append(f"{tally.zeno} Zeno runs are counted as undecided; see one with --run zeno")
        if tally.cut_short:
            remarks.append(
                f"in {tally.cut_short} runs, a stated delay was cut short by its own location's invariant or guards"
            )
        if not self.complete:
            remarks.append("stopped by a limit before the accuracy asked for was reached")
        return remarks

    def brief(self) -> str:
        if isinstance(self.outcome, Decision):
            return {True: "true", False: "false", None: "undecided"}[self.outcome.verdict]
        if self.value is not None:
            shown = f"{self.estimate:.12g}"
            is_plain = Fraction(shown) == self.value or self.value.denominator > _LONGEST_DENOMINATOR
            return shown if is_plain else f"{self.value}, about {shown}"
        return estimate_text(self.outcome.value, self.outcome.interval)

    def guarantee(self) -> str:
        outcome = self.outcome
        if not self.samples:
            known = f"; the value is {estimate_text(None, self.bounds)}" if self.bounds else ""
            return f"not statistical{known}" if self.complete or self._is_bounded() else "no run was finished"
        confidence = f"confidence {100 * (1 - self.alpha):.10g}%"
        if isinstance(outcome, Estimate):
            return confidence
        if outcome.verdict is None:
            known = f"; with {confidence}, the value is {estimate_text(None, self.bounds)}" if self.bounds else ""
            return f"the runs do not tell{known}"
        error = f"wrong with probability at most {self.beta if outcome.verdict else self.alpha:.3g}"
        if outcome.method == BY_A_RUN:
            return "certain"
        if not outcome.indifference:
            return error
        low, high = outcome.indifference
        return f"{error}, unless the probability lies strictly between {low:.6g} and {high:.6g}"

    def _is_bounded(self) -> bool:
        """Whether something is known of the value."""
        known = self.interval or self.bounds
        return known is not None and known != (0, 1) and math.isfinite(known[1] - known[0])

    def _complement(self) -> list[str]:
        """Digits behind many nines are hard to read."""
        if not (self.interval and _NEAR_ONE < self.interval[0] < self.interval[1] <= 1):
            return []
        rest = None if self.estimate is None else 1 - self.estimate
        return [f"  1 minus that: {estimate_text(rest, (1 - self.interval[1], 1 - self.interval[0]))}"]

    def __repr__(self) -> str:
        how = f"{self.method}, {self.samples} runs, seed {self.seed}" if self.samples else self.method
        title = f'"{self.name}": {self.query}' if self.name else self.query
        lines = [f"{title}: {self.brief()}", *self._complement(), f"  {self.guarantee()}", f"  {how}"]
        lines += [f"  note: {remark}" for remark in self.remarks()]
        return "\n".join(lines) + (f"\n\n{self.run}" if self.run else "")
