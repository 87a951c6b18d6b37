"""IMITATOR's property files."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Literal, cast

from lark import Token, Tree

from pta.errors import InputError, Place, unknown_name
from pta.model import Model
from pta.model.expressions import FALSE, TRUE, Clock, Constant, Expression, InLocation, Variable
from pta.model.operations import operation
from pta.model.properties import Pattern
from pta.readers.imi.expressions import ImiExpressionReader
from pta.readers.imi.names import ImiNames, data_of, indexed_name, regroup
from pta.readers.imi.order import accesses
from pta.readers.linearity import check_linear
from pta.readers.parsing import Node, Source, parse, parts
from pta.readers.patterns import read_pattern
from pta.readers.points import point_of
from pta.readers.scanning import scan
from pta.readers.values import algorithm_of, parse_values
from pta.runtime.files import read_text

Algorithm = Literal[
    "EF", "AGnot", "AG", "EFpmin", "EFpmax", "DeadlockFree", "Cycle", "CycleThrough", "pattern",
    "IM", "IMconvex", "BCcover",
]  # fmt: skip

_ALGORITHMS: Mapping[str, Algorithm] = {
    "EF": "EF", "AGnot": "AGnot", "AG": "AG", "EFpmin": "EFpmin", "EFpmax": "EFpmax", "DeadlockFree": "DeadlockFree",
    "Cycle": "Cycle", "Loop": "Cycle", "CycleThrough": "CycleThrough", "LoopThrough": "CycleThrough",
    "AccCycle": "CycleThrough", "AcceptingCycle": "CycleThrough",
    "AccLoop": "CycleThrough", "AcceptingLoop": "CycleThrough",
    "pattern": "pattern", "IM": "IM", "TracePreservation": "IM", "InverseMethod": "IM", "IMconvex": "IMconvex",
    "BCcover": "BCcover",
}  # fmt: skip
_REFUSED = (
    "A", "AF", "AF_", "E", "EF_", "EG", "EFtmin", "NZCycle", "Valid", "Win", "IMK", "IMunion", "PRP", "PRPC",
    "BClearn", "BCshuffle", "BCborder", "BCrandom", "BCrandomseq",
)  # fmt: skip


@dataclass(frozen=True)
class Query:
    """What a property file asks for. Synonyms are gone, and `accepting` is spelt out as a test of locations."""

    algorithm: Algorithm
    text: str
    place: Place
    witness: bool = False  # `#witness`: one valuation is enough
    # One for EF, AGnot, AG, EFpmin and EFpmax. A cycle must pass through each of them; that of `Cycle` is True.
    predicates: tuple[Expression, ...] = ()
    parameter: str | None = None  # the one to minimise or maximise
    pattern: Pattern | None = None
    point: Mapping[str, Fraction] | None = None  # of IM and IMconvex; the box of BCcover is read by `read_box`
    projection: tuple[str, ...] | None = None  # the parameters that `projectresult` keeps


def read_query(path: str | os.PathLike[str], model: Model) -> Query:
    return parse_query(read_text(os.fspath(path)), model, os.fspath(path))


def parse_query(text: str, model: Model, name: str = "<property>") -> Query:
    source = Source(name, text)
    mode, word = algorithm_of(source) or (None, None)
    if mode is None or word is None:
        hint = "a property is written like: property := #synth EF(loc[A] = done);"
        raise InputError("this does not start with #synth or #witness and an algorithm", source.at(1, 1), hint)
    if mode not in ("#synth", "#witness", "#exhibit"):
        raise source.error(f"'{mode}' is not supported", mode, "use #synth, or #witness for one valuation and its run")
    if word in _REFUSED:
        supported = ", ".join(dict.fromkeys(_ALGORITHMS.values()))
        raise source.error(f"the algorithm '{word}' is not supported", word, f"supported: {supported}")
    if word not in _ALGORITHMS:
        raise unknown_name("algorithm", word, _ALGORITHMS, source.place(word))
    shown = " ".join(source.text[mode.start_pos :].partition(";")[0].split())
    query = Query(_ALGORITHMS[word], shown, source.place(word), witness=mode != "#synth")
    if query.algorithm in ("IM", "IMconvex", "BCcover"):
        entries, _, projection = parse_values(source, [word])
        if query.algorithm != "BCcover":
            query = replace(query, point=point_of(entries, model, True, name))
    else:
        _, body, kept = parts(parse("imi", source, "start_query", scan))
        projection = tuple(parts(kept)) if kept else ()
        query = _with_arguments(query, body, _scope(model, source), model)
    return replace(
        query, projection=tuple(dict.fromkeys(_parameter(model, source, each) for each in projection)) or None
    )


def _with_arguments(query: Query, body: Tree[Token], scope: ImiExpressionReader, model: Model) -> Query:
    _, *nodes = parts(body)
    if query.algorithm == "pattern":
        return replace(query, pattern=_pattern(nodes[0], scope, model, query.place))
    if query.algorithm == "DeadlockFree":
        return query
    if body.data == "bare":
        return replace(query, predicates=(TRUE if query.algorithm == "Cycle" else scope.names.accepting or FALSE,))
    if body.data == "optimum":
        query = replace(query, parameter=_parameter(model, scope.source, nodes.pop()))
    predicates = tuple(scope.discrete(node, "bool", "a state predicate") for node in nodes if node is not None)
    return replace(query, predicates=predicates or (FALSE,))  # IMITATOR reads a missing predicate as False


def _parameter(model: Model, source: Source, name: Token) -> str:
    if name not in model.parameters:
        raise unknown_name("parameter", name, model.parameters, source.place(name))
    return str(name)


def _scope(model: Model, source: Source) -> ImiExpressionReader:
    accepting = [
        InLocation(index, position)
        for index, automaton in enumerate(model.automata)
        for position, location in enumerate(automaton.locations)
        if location.accepting
    ]
    names = ImiNames(
        data=cast(Any, regroup(data_of(model))),
        functions=cast(Any, regroup(model.functions.items())),
        with_effects={function for function in model.functions.values() if accesses(function.body).has_effects},
        automata={
            automaton.name: (index, {location.name: position for position, location in enumerate(automaton.locations)})
            for index, automaton in enumerate(model.automata)
        },
        accepting=operation("or", accepting),
    )
    return ImiExpressionReader(names, source)


def _pattern(words: Tree[Token], scope: ImiExpressionReader, model: Model, place: Place) -> Pattern:
    source = scope.source
    known = dict.fromkeys(action for automaton in model.automata for action in automaton.alphabet)
    tokens = list(words.scan_values(lambda _: True))
    start, text = (tokens[0].start_pos or 0) if tokens else 0, ""
    for token in tokens:  # blanks stand for comments, so that offsets still hold
        text = text.ljust((token.start_pos or 0) - start) + token
    text = re.sub(r",(?=\s*\)?$)", " ", text)

    def action(name: str, offset: int) -> str:
        if indexed_name(name) not in known:
            raise unknown_name("action", name, known, source.at_offset(start + offset))
        return indexed_name(name)

    def duration(written: str, offset: int) -> Expression:
        inner = replace(scope, source=Source(source.name, written, source.at_offset(start + offset)))
        return _duration(inner, parts(parse("imi", inner.source, "start_duration", scan))[0])

    pattern = read_pattern(text, place, action, duration)
    if not isinstance(pattern, Pattern):
        raise InputError("this is not an observer pattern", place, "write #synth DeadlockFree")
    return pattern


def _duration(scope: ImiExpressionReader, node: Node) -> Expression:
    duration = scope.typed(node, "real")
    check_linear(duration, scope.source.place(node))
    if any(isinstance(part, Clock | Variable) for part in duration.walk()):
        raise scope.source.error("a duration can mention parameters, but no clock or variable", node)
    if isinstance(duration, Constant) and duration.value < 0:
        raise scope.source.error("a duration cannot be negative", node)
    return duration
