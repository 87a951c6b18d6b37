"""Concrete timed runs: found from a trace, stored as JSON, told in words, and replayed on the model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from operator import mul
from typing import Any, NamedTuple

from pta.errors import InputError
from pta.linear import Number, Piece, Point, in_piece, number_text
from pta.model import RateInterval
from pta.model.semantics import Network, State, Step
from pta.model.steps import TakenEdge
from synthesis.runs.timing import TimeWindow, find_timing

NO_GAINS: Mapping[str, Number] = {}


class TimedStep(NamedTuple):
    delay: Number  # before the step
    action: str | None
    edges: tuple[TakenEdge, ...]
    changes: Mapping[str, str]  # the variables that get a new value
    gains: Mapping[str, Number] = NO_GAINS  # how far each clock that drifts has moved in the delay

    def words(self) -> str:
        moved = [f"{e.automaton}: {e.source} -> {e.target}" for e in self.edges if e.source != e.target]
        effects = moved + [f"{name} = {value}" for name, value in self.changes.items()]
        return ", ".join(effects) or ", ".join(f"{edge.automaton}: stays" for edge in self.edges)


@dataclass(frozen=True)
class TimedRun:
    """A run with exact delays. It refers to everything by name, so it can be stored and replayed on another model."""

    point: Mapping[str, Number]
    clocks: Mapping[str, Number]  # at the start
    steps: tuple[TimedStep, ...]
    last_delay: Number = 0
    last_gains: Mapping[str, Number] = field(default_factory=dict)

    @property
    def valuation(self) -> Point:
        return tuple(self.point.values())

    def lines(self) -> list[str]:
        rows = [("time", "action", "effect")]
        started = [f"{name} = {value}" for name, value in self.clocks.items() if value]
        rows += [("0", "(start)", ", ".join(started))] if started else []
        time: Number = 0
        for step in self.steps:
            time += step.delay
            rows.append((number_text(time), step.action or "-", step.words() + _gain_words(step.gains)))
        if self.last_delay or not self.steps:
            effect = ("" if self.steps else "still in the first state") + _gain_words(self.last_gains)
            rows.append((number_text(time + self.last_delay), "(end)", effect.lstrip()))
        times, actions = (max(len(row[column]) for row in rows) for column in (0, 1))
        heading = (
            ["at " + ", ".join(f"{name} = {number_text(v)}" for name, v in self.point.items())] if self.point else []
        )
        return heading + [f"{when:>{times}}  {action:<{actions}}  {effect}".rstrip() for when, action, effect in rows]

    def words(self) -> str:
        return "\n".join(self.lines())

    def document(self) -> dict[str, Any]:
        """The JSON form. Numbers are exact, as strings; `text` is for people."""
        return {
            "point": {name: str(value) for name, value in self.point.items()},
            "clocks": {name: str(value) for name, value in self.clocks.items()},
            "steps": [
                {
                    "delay": str(step.delay),
                    "action": step.action,
                    "edges": [edge._asdict() for edge in step.edges],
                    "changes": dict(step.changes),
                    **({"gains": {name: str(gain) for name, gain in step.gains.items()}} if step.gains else {}),
                }
                for step in self.steps
            ],
            "last_delay": str(self.last_delay),
            **({"last_gains": {name: str(gain) for name, gain in self.last_gains.items()}} if self.last_gains else {}),
            "text": self.lines(),
        }

    @staticmethod
    def from_document(document: Mapping[str, Any]) -> "TimedRun":
        from synthesis.runs.schema import validated_run

        stored = validated_run(document)
        steps = tuple(
            TimedStep(
                Fraction(step.delay),
                step.action,
                tuple(TakenEdge(e.automaton, e.source, e.edge, e.branch, e.target) for e in step.edges),
                step.changes,
                _exact(step.gains),
            )
            for step in stored.steps
        )
        return TimedRun(
            _exact(stored.point), _exact(stored.clocks), steps, Fraction(stored.last_delay), _exact(stored.last_gains)
        )


def _exact(numbers: Mapping[str, str]) -> dict[str, Number]:
    return {name: Fraction(number) for name, number in numbers.items()}


def _gain_words(gains: Mapping[str, Number]) -> str:
    moved = ", ".join(f"{name} by {number_text(gain)}" for name, gain in gains.items() if gain)
    return f" (the wait advanced {moved})" if moved else ""


def describe_step(step: Step, delay: Number = 0, gains: Mapping[str, Number] = NO_GAINS) -> TimedStep:
    source, model = step.move.source, step.move.source.network.model
    edges = map(source.network.table.taken, step.move.placed_edges, step.branches)
    values = zip(model.variables, source.values, step.target.values, strict=True)
    changes = {variable.name: str(new).lower() for variable, old, new in values if new != old}
    return TimedStep(delay, step.move.action, tuple(edges), changes, gains)


def find_step(state: State, edges: Sequence[TakenEdge], valuation: Point = ()) -> Step | None:
    """The step that takes these edges. Of several cases of their guard, it prefers one that holds at `valuation`."""
    automata = state.network.model.automata
    names = [edge.automaton for edge in edges]
    moves = (move for move in state.moves if [automata[index].name for index, _ in move.edges] == names)
    steps = [s for move in moves if move.targets() for s in move.steps if describe_step(s).edges == tuple(edges)]
    return min(steps, key=lambda step: not in_piece(step.move.guard, valuation), default=None)


def same_step(state: State, step: Step) -> Step:
    """A step of a model without some idle variables, as the whole model takes it from `state`."""
    move = state.moves[step.move.source.moves.index(step.move)]
    return move.steps[step.move.steps.index(step)]


def timed_run(
    network: Network, trace: Sequence[Step], point: Point, ending: Piece = (), windows: Sequence[TimeWindow] = ()
) -> TimedRun | None:
    """A run that takes the steps of a trace, then waits until `ending` holds; None if there is none at this point.

    `ending` ranges over the parameters, then the clocks. `windows` bound the time of each step, then of the end.
    With plain clocks every step comes as early as it can.
    """
    timing = find_timing(network, trace, point, ending, windows)
    if timing is None:
        return None
    return TimedRun(
        dict(zip(network.model.parameters, point, strict=True)),
        dict(zip(network.model.clocks, timing.clocks, strict=True)),
        tuple(map(describe_step, trace, timing.delays, timing.gains)),
        timing.delays[-1],
        timing.gains[-1],
    )


def with_all_changes(network: Network, run: TimedRun) -> TimedRun:
    """A run that was found on a model without some idle variables, with their changes put back."""
    state, steps = network.initial, list(run.steps)
    for index, stored in enumerate(run.steps):
        if (step := find_step(state, stored.edges)) is None:
            break
        state, steps[index] = step.target, describe_step(step, stored.delay, stored.gains)
    return replace(run, steps=tuple(steps))


def _agrees(stored: TimedStep, actual: TimedStep) -> bool:
    """Whether a stored step has the action and the changes of the actual one. It may leave some changes out."""
    return stored.action == actual.action and stored.changes.items() <= actual.changes.items()


class Visit(NamedTuple):
    """A stay in one state."""

    state: State
    action: str | None  # of the step that led here
    entered: Number
    left: Number
    clocks: Point  # on leaving


class NotARun(InputError):
    """The model does not allow a stored run."""


def replay(network: Network, run: TimedRun) -> list[Visit]:
    """Check a run against the model, step by step and exactly. Raises `NotARun` at the first fault."""
    visits: list[Visit] = []
    try:
        for visit in _visits(network, run):
            visits.append(visit)
    except NotARun as error:
        where = (
            "at its start" if not visits else "at its end" if len(visits) > len(run.steps) else f"at step {len(visits)}"
        )
        raise NotARun(f"the model does not allow this run: {where}, {error.message}") from None
    return visits


def _gains_in(state: State, delay: Number, stated: Mapping[str, Number]) -> Iterator[Number]:
    for name, rate in zip(state.network.model.clocks, state.stated_rates, strict=True):
        if not isinstance(rate, RateInterval):
            yield rate * delay
        elif rate.low * delay <= stated.get(name, 0) <= rate.high * delay:
            yield stated.get(name, 0)
        else:
            raise NotARun(
                f"'{name}' cannot advance by {stated.get(name, 0)} in a delay of {delay}, at a rate in {rate}"
            )


def _visits(network: Network, run: TimedRun) -> Iterator[Visit]:
    model = network.model
    for kind, names, given in (("parameters", model.parameters, run.point), ("clocks", model.clocks, run.clocks)):
        if odd := sorted(set(names) ^ set(given)):
            raise NotARun(f"its {kind} are not the model's ({', '.join(odd)})")
    point, clocks = [run.point[name] for name in model.parameters], [run.clocks[name] for name in model.clocks]

    def require(piece: Piece | None, what: str) -> None:
        if piece is None:
            raise NotARun(f"{what} is false")
        for part in piece:
            if not part.holds((*point, *clocks)):
                used = zip(model.clocks, clocks, part.coefficients[len(point) :], strict=True)
                values = "".join(f", with {name} = {value}" for name, value, coefficient in used if coefficient)
                raise NotARun(f"{what} needs {part.text(model.parameters + model.clocks)}{values}")

    require(network.start, "the initial constraint")
    state, action = network.initial, None
    time: Number = 0
    for stored in (*run.steps, None):
        delay = stored.delay if stored else run.last_delay
        gains = _gains_in(state, delay, stored.gains if stored else run.last_gains)
        after = tuple(value + gain for value, gain in zip(clocks, gains, strict=True))
        yield Visit(state, action, time, time + delay, after)
        require(state.invariant, f"the invariant of {state}")
        if delay < 0 or (delay and state.urgent):
            raise NotARun(f"a delay of {delay} is not possible in {state}")
        clocks[:], time = after, time + delay
        require(state.invariant, f"the invariant of {state}")
        if stored:
            step = find_step(state, stored.edges, (*point, *clocks))
            if step is None or not _agrees(stored, describe_step(step)):
                raise NotARun(f"{state} has no step '{stored.action or '-'}' with the effect {stored.words()}")
            require(step.move.guard, f"the guard of '{stored.action or stored.words()}'")
            before = (*point, *clocks, 1)
            for clock, form in step.resets:
                clocks[clock] = sum(map(mul, form, before))
            state, action = step.target, step.move.action
