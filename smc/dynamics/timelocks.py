"""Tells a zero-time loop with no way out, which is a timelock, from one that a run might still leave."""

from collections.abc import Sequence
from operator import mul

from pta.errors import InputError
from pta.linear import Constraint, Piece
from pta.model import Model
from pta.model.evaluation import Environment, compile_expression
from pta.model.expressions import Expression, Value
from pta.model.semantics import Network, State

_TOLERANCE = 1e-11  # relative; well above the simulator's resolution of time
_MOST_REMEMBERED = 100_000

ClockValues = tuple[float, ...]


class ZeroTimeLoops:
    """Explores all that can follow a state in no time. `observed` are the conditions that the property reads."""

    def __init__(self, model: Model, observed: Sequence[Expression]) -> None:
        self._model, self._observed = model, [compile_expression(each) for each in observed]
        self._network, self._explored = Network(model), 0

    def is_timelock(
        self, locations: Sequence[int], values: Sequence[Value], clocks: ClockValues, point: ClockValues, most: int
    ) -> bool:
        """True if time can never pass again, and the property can see nothing change. False if that was not shown."""
        if self._explored > _MOST_REMEMBERED:
            self._network, self._explored = Network(self._model), 0
        start = self._network.state(tuple(locations), tuple(values)), clocks
        slack = _TOLERANCE * max(1e-6, *map(abs, (*point, *clocks, 0.0)))
        seen, pending, views = {start}, [start], set[tuple[object, ...]]()

        def room(side: Constraint, clocks: ClockValues) -> float:
            return float(sum(map(mul, side.coefficients, (*point, *clocks)), side.constant))

        def may_hold(piece: Piece, clocks: ClockValues) -> bool:
            """At this instant. A strict bound that is met only with equality does not hold."""
            sides = (side for part in piece for side in part.inequalities())
            return all(room(side, clocks) > (0 if side.relation == ">" else -slack) for side in sides)

        def stops_time(state: State, clocks: ClockValues) -> bool:
            sides = (side for part in state.invariant or () for side in part.inequalities())
            tight = (side for side in sides if room(side, clocks) <= slack)
            return state.urgent or any(sum(map(mul, s.coefficients[len(point) :], state.rates)) < 0 for s in tight)

        try:
            while pending:
                state, clocks = pending.pop()
                self._explored += 1
                if len(seen) > most or not stops_time(state, clocks):
                    return False
                for move in (move for move in state.moves if may_hold(move.guard, clocks)):
                    for step in move.steps:
                        resets = {clock: sum(map(mul, form, (*point, *clocks, 1))) for clock, form in step.resets}
                        after = step.target, tuple(float(resets.get(n, value)) for n, value in enumerate(clocks))
                        if step.target.invariant is not None and may_hold(step.target.invariant, after[1]):
                            view = Environment(step.target.locations, step.target.values, after[1], point, move.action)  # type: ignore[arg-type]
                            views.add(tuple(observe(view) for observe in self._observed))
                            pending += {after} - seen
                            seen.add(after)
        except InputError:
            return False
        return len(views) <= 1
