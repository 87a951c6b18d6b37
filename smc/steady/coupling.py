"""Coupling from the past (Propp and Wilson), compiled.

A sample is the state at time 0 of a run that began infinitely long ago. To find it, an envelope of all states is run
from some *horizon* in the past up to time 0. If the value that is being averaged is then the same on the whole
envelope, that is its value in the sample. If not, the horizon is doubled.

The event at each past time is a function of the sample's number and of that time, so every horizon sees the same
events. Which horizons are tried therefore changes only the cost.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pta.model import Declaration, Model
from pta.model.expressions import Expression
from pta.native.code import Code
from pta.native.expressions import KINDS, Compiler
from pta.native.machine import Machine
from pta.native.random import Stream, unit
from pta.native.terms import BOOL, INT, REAL, Buffer, Term
from smc.steady.envelopes import EnvelopeProgram, next_envelope, value_bounds
from smc.steady.events import Event, all_states

_STEPS_BETWEEN_PAUSES = 1 << 23
_MOST_SAMPLES_BETWEEN_PAUSES = 1 << 14
_DOMINANT_SHARE = 0.9
_DRAWS = 3  # at each past time: the event, its uniform number, and how often the dominant event follows it


class Samples(NamedTuple):
    values: list[float]  # nan where the work ran out first
    horizons: list[int]
    steps: int


class Coupler:
    """Exact samples of `value` under the long-run distribution."""

    def __init__(self, model: Model, events: Sequence[Event], value: Expression) -> None:
        code = self._code = Code()
        self._everything = all_states(model)
        self._declarations = [declaration for declaration in model.variables for _ in ("low", "high")]
        self._envelope = [code.cell(KINDS[declaration.type]) for declaration in self._declarations]
        self._key, self._start, self._count, self._first_horizon, self._most_steps = code.array(INT, 5).cells()
        self._drawn, self._steps = code.array(INT, 2).cells()
        self._values, self._horizons = Buffer(code, REAL), Buffer(code, INT)
        self._entry = code.entry(lambda: self._write_samples(events, value))
        self._machine = Machine(code)

    def draw(self, key: int, start: int, count: int, first_horizon: int, most_steps: int) -> Iterator[Samples]:
        """The samples numbered from `start`, in short batches. Each sample is given at most `most_steps`."""
        machine, end = self._machine, start + count
        values = machine.reserve(self._values, _MOST_SAMPLES_BETWEEN_PAUSES)
        horizons = machine.reserve(self._horizons, _MOST_SAMPLES_BETWEEN_PAUSES)
        while start < end:
            machine[self._key], machine[self._start] = key, start
            machine[self._count] = min(end - start, _MOST_SAMPLES_BETWEEN_PAUSES)
            machine[self._first_horizon], machine[self._most_steps] = first_horizon, most_steps
            machine.run(self._entry)
            drawn = machine[self._drawn]
            start += drawn
            yield Samples(values[:drawn], horizons[:drawn], machine[self._steps])

    def _write_samples(self, events: Sequence[Event], value: Expression) -> None:
        code = self._code
        stream = Stream(code, code.local(INT))
        self._steps.set(0)
        with code.count(0, self._count) as number:
            stream.start(self._key, self._start + number)
            horizon, left = code.local(INT, self._first_horizon), code.local(INT, self._most_steps)
            self._values[number] = math.nan
            with code.loop() as doubling:

                def spend(steps: Term | int) -> None:
                    code.jump(doubling.done, left < steps, rarely=True)
                    left.set(left - steps)

                spend(horizon)
                for index, cell in enumerate(self._envelope):
                    cell.set(self._everything.box[index // 2][index % 2])
                dominant, others = _dominant(events)
                with code.count(0, horizon) as elapsed:
                    position = (horizon - elapsed) * _DRAWS
                    for chosen in code.switch(self._choose(others, stream.bits_at(position)), len(others)):
                        self._apply(others[chosen], unit(stream.bits_at(position + 1)))
                    if dominant:
                        for _ in self._repeat(dominant, others, unit(stream.bits_at(position + 2))):
                            spend(1)
                low, high = self._evaluate(value_bounds(value, self._everything), 0.0).values()
                with code.when(low.equals(high)):
                    self._values[number] = low
                    code.jump(doubling.done)
                horizon.set(horizon * 2)
            self._horizons[number] = horizon
            self._drawn.set(number + 1)
            self._steps.add(self._most_steps - left)
            with code.when(self._steps > _STEPS_BETWEEN_PAUSES):
                code.leave()

    def _choose(self, events: Sequence[Event], bits: Term) -> Term:
        if not events:
            return self._code.term(0)
        thresholds, aliases = (self._code.table(INT, row) for row in _alias_table([event.rate for event in events]))
        column = bits & (thresholds.length - 1)
        return self._code.select((bits >> 12) < thresholds[column], column, aliases[column])

    def _repeat(self, dominant: Event, others: Sequence[Event], uniform: Term) -> Iterator[None]:
        """Emit a loop over a geometric number of dominant events, which stops early once one changes nothing.

        The caller iterates over this, to emit code of its own into the loop's body. Seen backwards from time 0, a
        stretch of dominant events is ended by an event of another kind. So in forward time, as here, the stretch
        follows that event.
        """
        code = self._code
        decay = math.log1p(sum(event.rate for event in others) / dominant.rate)
        length = code.min(code.intrinsic("log", 1.0 - uniform) / -max(decay, 1e-300), 2.0**62).to(INT)
        done = code.label()
        with code.count(0, length):
            code.jump(done, ~self._apply(dominant, 0.0))
            yield
        code.place(done)

    def _apply(self, event: Event, uniform: Term | float) -> Term:
        """Emit the effect of an event on the envelope. The result is whether the envelope changed."""
        changed = self._code.term(False, BOOL)
        for index, bound in self._evaluate(next_envelope(event, self._everything), uniform).items():
            changed |= bound.differs(self._envelope[index])
            self._envelope[index].set(bound)
        return changed

    def _evaluate(self, bounds: EnvelopeProgram, uniform: Term | float) -> dict[int, Term]:
        """Compile a program. Each step is declared with its range, so the compiler can leave out overflow checks."""
        declarations = [*self._declarations, Declaration("uniform", "real", 0, (0, 1))]
        terms = [*self._envelope, self._code.term(uniform)]
        compiler = Compiler(self._code, declarations, terms)
        for step in bounds.program.steps:
            terms.append(compiler.value(step))
            declarations.append(Declaration("step", step.type, 0, compiler.ranges(step)))  # type: ignore[arg-type]
        return {index: compiler.value(result) for index, result in bounds.results.items()}


def _dominant(events: Sequence[Event]) -> tuple[Event | None, Sequence[Event]]:
    """An event much more frequent than all the others together, such as an arrival at a queue that is always full."""
    total = sum(event.rate for event in events)
    for event in events:
        if len(events) > 1 and event.rate > _DOMINANT_SHARE * total and not event.thinned:
            return event, [other for other in events if other is not event]
    return None, events


def _alias_table(weights: Sequence[float]) -> tuple[list[int], list[int]]:
    """Walker's table, as long as a power of two. A column stands for itself if 52 random bits are below its entry."""
    size, total = 1 << (len(weights) - 1).bit_length(), math.fsum(weights)
    shares = [weight / total * size for weight in weights] + [0.0] * (size - len(weights))
    thresholds, aliases = [1 << 52] * size, list(range(size))
    small, large = ([column for column in range(size) if (shares[column] < 1) == low] for low in (True, False))
    while small and large:
        column, donor = small.pop(), large[-1]
        thresholds[column], aliases[column] = round(shares[column] * 2**52), donor
        shares[donor] -= 1 - shares[column]
        if shares[donor] < 1:
            small.append(large.pop())
    return thresholds, aliases
