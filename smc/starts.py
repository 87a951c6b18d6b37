"""A model with a set of initial states: each is asked in turn, and the answer covers them all, as in PRISM."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from pta.errors import InputError
from pta.model import Model
from pta.model.evaluation import Environment, compile_expression
from pta.runtime.rounding import estimate_text
from smc.dynamics.base import brief_state
from smc.statistics.samples import Decision, Estimate, Tally
from smc.steady.cases import split
from smc.steady.events import all_states
from smc.steady.intervals import NoEnvelope

MOST_STARTS = 1024
_MOST_CANDIDATES = 1 << 18


def initial_states(model: Model, most: int = _MOST_CANDIDATES) -> list[tuple[int, ...]]:
    """The values of the variables in each."""
    if model.initial_states is None:
        return [tuple(int(each.initial) for each in model.variables)]

    def refusal(reason: str) -> InputError:
        return InputError(reason, model.initial_place, "narrow the set, as in: init x=0 & y<2 endinit")

    try:
        cases = split(all_states(model), model.initial_states)
    except NoEnvelope as reason:
        raise refusal(f"the initial states cannot be listed, as {reason}") from None
    boxes = [
        [range(case.box[index].least, case.box[index].most + 1) for index in range(len(model.variables))]
        for case in cases
    ]
    if sum(math.prod(map(len, box)) for box in boxes) > _MOST_CANDIDATES:
        raise refusal(f"the initial states would have to be sought among more than {_MOST_CANDIDATES} states")
    is_initial = compile_expression(model.initial_states)
    candidates = sorted({state for box in boxes for state in itertools.product(*box)})
    states = [state for state in candidates if is_initial(Environment(values=state))]
    if not states:
        raise InputError("no state in the variables' ranges is initial", model.initial_place)
    if len(states) > most:
        raise refusal(f"a simulated model may have at most {most} initial states, and this has {len(states)}")
    return states


def starting_at(model: Model, state: Sequence[int]) -> Model:
    pairs = zip(model.variables, state, strict=True)
    variables = tuple(replace(each, initial=bool(value) if each.type == "bool" else value) for each, value in pairs)
    return replace(model, variables=variables, initial_states=None)


def state_words(model: Model, state: Sequence[int]) -> str:
    return brief_state({each.name: str(each.initial).lower() for each in starting_at(model, state).variables})


class StartsSummary(NamedTuple):
    outcome: Estimate | Decision
    telling: int  # the number of the start that tells most
    remarks: list[str]


def over_all(
    model: Model, starts: Sequence[Sequence[int]], outcomes: Sequence[Estimate | Decision], is_probability: bool
) -> StartsSummary:
    """`outcomes` are those of the first starts: all, unless the last is false or incomplete."""
    tally = reduce(Tally.plus, (outcome.tally for outcome in outcomes))
    methods = list(dict.fromkeys(outcome.method for outcome in outcomes))
    method = "; ".join(methods[:3]) + ("; ..." if len(methods) > 3 else "")
    last = replace(outcomes[-1], method=method, tally=tally)
    if isinstance(last, Decision):
        return _verdict(model, starts, [each for each in outcomes if isinstance(each, Decision)], last)
    if len(outcomes) < len(starts):
        anything = (0.0, 1.0) if is_probability else (-math.inf, math.inf)
        return StartsSummary(replace(last, value=None, interval=anything), 0, [])
    return _range(model, starts, [each for each in outcomes if isinstance(each, Estimate)], last)


def _verdict(model: Model, starts: Sequence[Sequence[int]], decisions: list[Decision], last: Decision) -> StartsSummary:
    verdicts = [each.verdict for each in decisions]
    remark = f"it must hold from all {len(starts)} initial states"
    for verdict, word in ((False, "fails"), (None, "is undecided")):
        if verdict in verdicts:
            number = verdicts.index(verdict)
            remark += f", and {word} from {state_words(model, starts[number])}"
            telling = replace(decisions[number], method=last.method, tally=last.tally, complete=last.complete)
            return StartsSummary(telling, number, [remark])
    verdict = True if len(verdicts) == len(starts) else None
    return StartsSummary(replace(last, verdict=verdict, bounds=None), 0, [remark])


def _range(model: Model, starts: Sequence[Sequence[int]], estimates: list[Estimate], last: Estimate) -> StartsSummary:
    lows, highs = zip(*(estimate.interval for estimate in estimates), strict=True)
    remarks = [f"the interval holds the value from each of the {len(starts)} initial states"]
    for word, pick in (("least", min), ("greatest", max)):
        number = pick(range(len(starts)), key=lambda number: lows[number] + highs[number])
        text = estimate_text(estimates[number].value, (pick(lows), pick(highs)))
        remarks.append(f"the {word} is {text}, found from {state_words(model, starts[number])}")
    value = last.value if max(lows) <= min(highs) else None  # only if they may all be the same
    return StartsSummary(replace(last, value=value, interval=(min(lows), max(highs))), number, remarks)
