"""Random streams, one for each (seed, task, run), so that no result depends on who simulates a run, or when.

The generator is SplitMix64: a counter, and a function that scrambles it.
"""

import functools
import math
from collections.abc import Sequence

from pta.native.code import Code, Routine
from pta.native.terms import INT, REAL, Cell, Operand, Term

_INCREMENT = 0x9E3779B97F4A7C15
_LAYERS = 256
_TAIL = 7.69711747013104972  # where the lowest of 256 layers of equal area under exp(-x) ends


def new_seed() -> int:
    import os

    return int.from_bytes(os.urandom(4))


def stream_key(*parts: int | str | bytes) -> int:
    """64 bits that stand for a seed and a task. Different parts give unrelated keys."""
    import hashlib

    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=8).digest(), signed=True)


def scramble(word: Term) -> Term:
    word = word.get()
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9
    word = (word ^ (word >> 27)) * 0x94D049BB133111EB
    return word ^ (word >> 31)


def digest(start: Term, words: Sequence[Term]) -> Term:
    """A 64-bit hash."""
    return functools.reduce(lambda total, word: scramble((total ^ word.bits()) + _INCREMENT), words, scramble(start))


def unit(bits: Term) -> Term:
    """Uniform in [0, 1), from the upper 53 of 64 random bits."""
    return (bits >> 11).to(REAL) * 2.0**-53


class Stream:
    """Each method emits code that draws. Copying `state` saves the stream, and writing it back repeats the draws."""

    def __init__(self, code: Code, state: Cell | None = None) -> None:
        self.code = code
        self.state = code.cell(INT) if state is None else state

    def start(self, key: Term, run: Operand) -> None:
        self.state.set(scramble(key + scramble(self.code.term(run) * _INCREMENT)))

    def bits(self) -> Term:
        counter = self.state + _INCREMENT
        self.state.set(counter)
        return scramble(counter)

    def bits_at(self, position: Operand) -> Term:
        """The draw at any position, negative ones too, without moving the stream."""
        return scramble(self.state + self.code.term(position) * _INCREMENT)

    def uniform(self) -> Term:
        """In [0, 1)."""
        return self.code.sampled("uniform", unit(self.bits()))

    def below(self, count: Operand) -> Term:
        """An integer in [0, count)."""
        return (self.uniform() * count).to(INT)

    def normal(self) -> Term:
        radius = self.code.intrinsic("sqrt", self._ziggurat() * 2.0)
        return self.code.sampled("normal", radius * self.code.intrinsic("cos", unit(self.bits()) * math.tau))

    def exponential(self) -> Term:
        """With rate 1."""
        return self.code.sampled("exponential", self._ziggurat())

    @functools.cached_property
    def _ziggurat(self) -> Routine:
        """Marsaglia and Tsang's method: 98 draws in 100 cost a multiplication and a comparison, and no logarithm."""
        code, area = self.code, (_TAIL + 1) * math.exp(-_TAIL)
        edges = [_TAIL + 1, _TAIL]
        while len(edges) < _LAYERS:
            edges.append(-math.log(math.exp(-edges[-1]) + area / edges[-1]))
        edges.append(0.0)
        widths, heights = code.table(REAL, edges), code.table(REAL, (math.exp(-edge) for edge in edges))

        def propose() -> tuple[Term, Term]:
            bits = self.bits()
            layer = bits & (_LAYERS - 1)
            return layer, unit(bits) * widths[layer]

        @code.routine(INT, REAL, result=REAL)
        def outside_core(first_layer: Term, first_point: Term) -> None:
            layer, point = code.local(INT, first_layer), code.local(REAL, first_point)
            with code.loop():
                with code.when(layer.equals(0) & (point >= _TAIL)):
                    code.leave(_TAIL - code.intrinsic("log", 1.0 - unit(self.bits())))
                height = heights[layer] + unit(self.bits()) * (heights[layer + 1] - heights[layer])
                with code.when((point < widths[layer + 1]) | (height < code.intrinsic("exp", -point))):
                    code.leave(point)
                for cell, value in zip((layer, point), propose(), strict=True):
                    cell.set(value)

        @code.routine(result=REAL, inline=True)
        def draw() -> Term:
            layer, point = propose()
            with code.when(point >= widths[layer + 1], rarely=True):
                code.leave(outside_core(layer, point))
            return point

        return draw


class EagerStream(Stream):
    """The same numbers, each scrambled one draw ahead. Only `start` may set it.

    After a branch that the processor guessed wrongly, the next number is then ready at once.
    """

    def __init__(self, code: Code) -> None:
        super().__init__(code)
        self._ready = code.cell(INT)

    def start(self, key: Term, run: Operand) -> None:
        super().start(key, run)
        self._ready.set(super().bits())

    def bits(self) -> Term:
        ready = self._ready.get()
        self._ready.set(super().bits())
        return ready
