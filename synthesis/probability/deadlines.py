"""How much a far deadline can change a probability, from analyses without it and with a far nearer one.

The work of an exact analysis grows with about the cube of the deadline, while its effect mostly falls exponentially.
"""

import bisect
import functools
import math
from collections.abc import Callable, Iterator
from fractions import Fraction

from gmpy2 import mpq

from pta.elimination import solve_chain
from pta.linear import Piece, axis_bound, outward
from pta.zones.sets import Set
from synthesis.backward.arena import Rational
from synthesis.backward.cover import Cover
from synthesis.probability.analysis import Analysis, as_fraction
from synthesis.probability.question import ProbabilityQuestion
from synthesis.probability.values import Plan

_STEEPEST_TILT, _TILTS_TRIED = 128, 9  # exponents for Chernoff's bound, with the deadline as the unit of time
_WAIT_RATIO = 1.02  # between two lengths that a wait is compared with
_FINEST_WAIT = 64  # Waits are measured down to this part of the model's largest constant.
_MOST_LAPS = 2**60


def laps(question: ProbabilityQuestion, graph: Cover) -> int:
    """How many times the largest constant of a guard or an invariant fits into the deadline, at the reference point."""
    point = graph.domain.scope.point

    def largest(*pieces: Piece | None) -> Fraction:
        timed = ((part, max(map(abs, part.coefficients[len(point) :]))) for each in pieces for part in each or ())
        return max((abs(Fraction(part.value(point), scale)) for part, scale in timed if scale), default=Fraction(0))

    guards = {step.move.guard for arcs in graph.arcs for step, _ in arcs}
    unit = largest(*guards, *{state.invariant for state in graph.states})
    return min(int(largest(question.in_time) / unit), _MOST_LAPS) if unit else 0


def gaps(
    question: ProbabilityQuestion, endless: Analysis, count: int, analyse: Callable[[ProbabilityQuestion], Analysis]
) -> Iterator[Fraction]:
    """Bounds on how far the value is from that of `endless`, which is exact and has no deadline.

    `count` is the number of `laps`. `analyse` must use the sets of `endless`.
    """
    if not question.avoiding:
        yield _chance_of_being_late(question, endless, count)
    times = count // 2
    while times >= 2:
        near = analyse(question.sooner(times))
        if not near.exact:
            return
        higher, lower = (near, endless) if question.avoiding else (endless, near)
        yield higher.ceiling - next((level.value for level in lower.levels if not level.valuations), 0)
        if question.avoiding:
            yield _power(_contraction(near, endless), times)
        times = times // 2 if times != 3 else 2


def _power(base: Fraction, exponent: int) -> Fraction:
    """Rounded up."""
    if base in (0, 1):
        return base
    return Fraction(max(math.exp(math.log(outward(base, base)[1]) * exponent * (1 - 1e-9)) * (1 + 1e-9), 1e-300))


def _at_start(question: ProbabilityQuestion) -> Piece:
    return (axis_bound(question.network.dimension, question.network.dimension - 1, "<=", 0),)


def _contraction(near: Analysis, endless: Analysis) -> Fraction:
    """The least r such that, in every state, the chance of missing the near deadline is at most e + r (1 - e).

    Here e is the chance of missing the goal for ever. A greatest probability is convex in the values that it leads to,
    so with a deadline k times as far, the same holds for the k-th power of r.
    """
    sets, start, worst = near.arena.sets, _at_start(near.question), Fraction(0)
    for node, plans in near.plans.items():
        for plan in plans:
            if plan.value <= worst:
                break
            left, least = [sets.where(near.arena.states[node], plan.part, start)], Fraction(0)
            if left == [None]:
                continue
            for other in endless.plans[node]:
                if not (left := [rest for part in left for rest in sets.minus(part, other.part)]):
                    least = as_fraction(other.value)
                    break
            if least < 1:
                worst = max(worst, (as_fraction(plan.value) - least) / (1 - least))
    return worst


def _chance_of_being_late(question: ProbabilityQuestion, endless: Analysis, count: int) -> Fraction:
    """That the best scheduler without a deadline, if it never waits longer than it must, wins only after the deadline.

    Its plans form a Markov chain, with a longest wait for each. Chernoff's inequality bounds the sum of the waits.
    """
    firsts = list(dict.fromkeys(level.plan for level in endless.levels if level.plan and level.plan.choices))
    plans, numbers = list(firsts), {plan: number for number, plan in enumerate(firsts)}
    for plan in plans:
        for _, _, sequel in plan.branches():
            if sequel.choices and numbers.setdefault(sequel, len(plans)) == len(plans):
                plans.append(sequel)
    waits = list(map(_Waits(question, endless, count).share, plans))

    def bound(tilt: float) -> Fraction:
        rows: list[dict[int, Rational]] = [{} for _ in plans]
        gains = [mpq(0)] * len(plans)
        for number, (plan, wait) in enumerate(zip(plans, waits, strict=True)):
            factor = mpq(math.ceil(math.exp(tilt * wait) * (1 + 1e-9) * 2**16), 2**16)
            for _, chance, sequel in plan.branches():
                if sequel in numbers:
                    rows[number][numbers[sequel]] = rows[number].get(numbers[sequel], 0) + factor * chance
                else:
                    gains[number] += factor * chance * sequel.value
        means = solve_chain(list(map(dict, rows)), list(gains), lambda _: endless.arena.sets.limits.check())
        # If the mean is infinite, elimination gives nonsense. Any vector that passes this test bounds it.
        for mean, gain, row in zip(means, gains, rows, strict=True):
            if mean < 0 or mean < gain + sum(each * means[target] for target, each in row.items()):
                return Fraction(1)
        return as_fraction(max(means[: len(firsts)], default=mpq(0))) * Fraction(math.exp(-tilt) * (1 + 1e-9))

    best, tilt, step = Fraction(1), 0.0, _STEEPEST_TILT / 2
    for _ in range(_TILTS_TRIED):
        if (found := bound(tilt + step)) < best:
            best, tilt = found, tilt + step
        step /= 2
    return Fraction(outward(best, best)[1])


class _Waits:
    def __init__(self, question: ProbabilityQuestion, endless: Analysis, count: int) -> None:
        self._arena, self._start = endless.arena, _at_start(question)
        steps = math.ceil(math.log(_FINEST_WAIT * count, _WAIT_RATIO))
        self._divisors = sorted({round(_WAIT_RATIO**step) for step in range(steps + 1)})
        self._within = functools.cache(lambda divisor: question.sooner(divisor).in_time)

    def share(self, plan: Plan) -> float:
        """Of the deadline, that the plan must wait for its move at most. It is 1 where that may be more."""
        arena, sets, state = self._arena, self._arena.sets, self._arena.states[plan.node]
        move = next(plan.branches())[0].move
        aim: Set = next(option.enabled for option in arena.options[plan.node] if option.move is move)
        for step, _, sequel in plan.branches():
            if aim and sequel.node >= 0:
                aim = sets.before(aim, step, sequel.part)
        if not (aim and (entered := sets.where(state, plan.part, self._start))):
            return 1.0

        def is_too_short(divisor: int) -> bool:
            soon = sets.where(state, aim, self._within(divisor))
            return not (soon and sets.includes(arena.past(plan.node, soon), entered))

        enough = bisect.bisect_left(self._divisors, True, key=is_too_short)
        return 1 / self._divisors[enough - 1] if enough and not is_too_short(self._divisors[enough - 1]) else 1.0
