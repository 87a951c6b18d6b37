"""Which models zones can describe. The others can only be simulated."""

from collections.abc import Iterator

from pta.errors import InputError
from pta.model import ONE, Model
from pta.model.clock_usage import distinct_updates
from pta.model.evaluation import compile_expression, expressions_read, is_timed, nodes_read
from pta.model.expressions import Draw


def _draws(model: Model) -> Iterator[Draw]:
    return (node for node in nodes_read(expressions_read(distinct_updates(model))) if isinstance(node, Draw))


def is_exact(model: Model) -> bool:
    edges = (edge for automaton in model.automata for location in automaton.locations for edge in location.edges)
    weights = (branch.weight for edge in edges for branch in edge.branches if branch.weight is not ONE)
    return model.kind == "timed" and not any(_draws(model)) and not any(map(is_timed, weights))


def refuse_inexact(model: Model) -> None:
    if model.kind != "timed":
        hint = "simulate it with smc, or map a P or R property with cartography"
        raise InputError(f"{model.source} is {model.kind_words}, and has no timing parameters to find", hint=hint)
    for draw in _draws(model):
        compile_expression(draw)  # which refuses it by name
