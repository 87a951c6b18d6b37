"""IMITATOR's property files."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

from pta.errors import InputError, Place, unknown_name
from pta.model import Model
from pta.model.expressions import FALSE, TRUE, Clock, Constant, Expression, InLocation, Variable
from pta.model.operations import operation
from pta.model.properties import (
    Bound,
    Freedom,
    Pattern,
    Property,
    Quantified,
    Recurrence,
    Synthesis,
    Temporal,
)
from pta.readers.imi.expressions import ImiExpressionReader
from pta.readers.imi.names import ImiNames, data_of, indexed_name, regroup
from pta.readers.imi.order import accesses
from pta.readers.linearity import check_linear
from pta.readers.parsing import Source, parse
from pta.readers.patterns import read_pattern
from pta.readers.points import point_of
from pta.readers.scanning import scan
from pta.readers.trees import Node, Token, Tree, parts
from pta.readers.values import algorithm_of, goal_of, parse_values

_MODES: Mapping[str, Any] = {
    "#synth": "synth", "#witness": "witness", "#exhibit": "witness", "#exemplify": "exemplify",
    "#exemplification": "exemplify",
}  # fmt: skip
# Those that hold a point or a box, each with the one that answers it.
_WITH_VALUES: Mapping[str, Any] = {
    **dict.fromkeys(("IM", "TracePreservation", "InverseMethod"), "IM"),
    **{name: name for name in ("IMconvex", "IMK", "IMunion", "PRP")},
    **dict.fromkeys(("BCcover", "BCshuffle", "BCborder", "BCrandom", "BCrandomseq"), "BCcover"),
    **dict.fromkeys(("PRPC", "BClearn"), "PRPC"),
}
_ACCEPTING_CYCLES = ("AccCycle", "AcceptingCycle", "AccLoop", "AcceptingLoop")
_ALGORITHMS = (
    "EF", "EF_", "AGnot", "AG", "AG_", "AF", "AF_", "EG", "EG_", "E", "A", "EFpmin", "EFpmax", "EFtmin", "Valid",
    "DeadlockFree", "Cycle", "Loop", "CycleThrough", "LoopThrough", *_ACCEPTING_CYCLES, "NZCycle", "pattern",
    *_WITH_VALUES,
)  # fmt: skip


def parse_query(text: str, model: Model, name: str = "<property>", place: Place | None = None) -> Property:
    source = Source(name, text, place)
    mode, word = algorithm_of(source) or (None, None)
    if mode is None or word is None:
        hint = "a property is written like: property := #synth EF(loc[A] = done);"
        raise InputError("this does not start with #synth or #witness and an algorithm", source.at(1, 1), hint)
    if word == "Win":
        raise source.error("games ('Win') are not supported", word, "EF asks whether some run reaches a state")
    if word not in _ALGORITHMS:
        raise unknown_name("algorithm", word, _ALGORITHMS, source.place(word))
    if word in _WITH_VALUES:
        entries, _, projection = parse_values(source, [word])
        algorithm, goal = _WITH_VALUES[word], goal_property(source, model)
        point = () if algorithm in ("BCcover", "PRPC") else point_of(entries, model, True, name).values()
        formula: Expression = Synthesis(algorithm, _reached(goal) if goal else None, point=tuple(point))
    else:
        _, body, kept = parts(parse("imi", source, "start_query", scan))
        projection = tuple(parts(kept)) if kept else ()
        formula = _formula(word, body, _scope(model, source), model)
    shown = " ".join(re.sub(r"\(\*.*?\*\)", " ", source.text[mode.start :], flags=re.DOTALL).split())
    shown = re.split(r";|\bprojectresult\b", re.sub(r"(\[[^\[\];]*);(?=[^\[\];]*\])", r"\1,", shown))[0].strip()
    names = tuple(dict.fromkeys(_parameter(model, source, each) for each in projection))
    return Property(formula, shown, source.place(word), mode=_MODES[mode], projection=names or None)


def goal_property(source: Source, model: Model) -> Property | None:
    """The property that the predicate of PRP or PRPC is never reached."""
    if (span := goal_of(source)) is None:
        return None
    inner = Source(source.name, source.text[span[0] : span[1]], source.at_offset(span[0]))
    goal = _predicate(_scope(model, inner), parts(parse("imi", inner, "start_predicate", scan))[0])
    never = Quantified("A", Temporal("G", (operation("not", [goal]),)), "stepping")
    return Property(never, f"#synth AGnot({' '.join(inner.text.split())})", source.at_offset(span[0]))


def _reached(never: Property) -> Expression:
    return operation("not", never.formula.children[0].children)


def _predicate(scope: ImiExpressionReader, node: Node | None) -> Expression:
    return FALSE if node is None else scope.typed(node, "bool")  # IMITATOR reads a missing predicate as False


def _formula(word: str, body: Tree, scope: ImiExpressionReader, model: Model) -> Expression:
    _, *nodes = parts(body)
    if body.data == "observer":
        return replace(_pattern(nodes[0], scope, model, scope.source.place(body)), runs="stepping")
    if body.data == "optimum":
        parameter = _parameter(model, scope.source, nodes.pop()) if word != "EFtmin" else None
        return Synthesis(cast(Any, str(word)), _predicate(scope, nodes[0]), parameter)
    if body.data == "cycle_through":
        conditions = tuple(scope.discrete(node, "bool", "the predicate of a cycle") for node in nodes)
        return Recurrence(conditions or (FALSE,))
    if word == "DeadlockFree":
        return Freedom("deadlock")
    if word == "Valid":
        return Quantified("E", Temporal("F", (TRUE,)), "stepping")
    if body.data == "bare":
        accepting = scope.names.accepting or FALSE
        return Recurrence((accepting if word in _ACCEPTING_CYCLES else TRUE,), divergent=word == "NZCycle")
    *before, last = nodes
    bound = _interval(scope, before.pop()) if before and _is_interval(before[-1]) else None
    right = _predicate(scope, last)
    if body.data == "until":
        path = _until(_predicate(scope, before[0]), before[1][0], right, bound)
    else:
        path = Temporal(
            "F" if word[1] == "F" else "G", (operation("not", [right]) if word == "AGnot" else right,), bound
        )
    return Quantified("A" if word[0] == "A" else "E", path, "stepping")


def _until(left: Expression, letter: str, right: Expression, bound: Bound | None) -> Expression:
    """In IMITATOR's weak forms, a run that ends in a deadlock has not kept anything true for ever."""
    if letter == "U":
        return Temporal("U", (left, right), bound)
    stay, goal = (left, right) if letter == "W" else (right, operation("and", [left, right]))
    return operation(
        "or", [Temporal("U", (stay, goal), bound), operation("and", [Temporal("G", (stay,)), Recurrence((TRUE,))])]
    )


def _is_interval(node: Node) -> bool:
    return isinstance(node, Tree) and node.data == "interval"


def _interval(scope: ImiExpressionReader, node: Node) -> Bound | None:
    opening, first, _, last, closing = parts(node)
    endless = last in ("infinity", "inf") and last not in scope.names.data
    low, high = _term(scope, first), None if endless else _term(scope, last)
    from_the_start = opening == "[" and isinstance(low, Constant) and low.value == 0
    bound = Bound(None if from_the_start else low, high, opening == "(", closing == ")" and not endless)
    return None if bound == Bound() else bound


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
    places = (
        (f"{automaton.name}.{location.name}", InLocation(index, position))
        for index, automaton in enumerate(model.automata)
        for position, location in enumerate(automaton.locations)
    )
    names = ImiNames(
        data=cast(Any, regroup([*places, *data_of(model)])),
        functions=cast(Any, regroup(model.functions.items())),
        with_effects={function for function in model.functions.values() if accesses(function.body).has_effects},
        automata={
            automaton.name: (index, {location.name: position for position, location in enumerate(automaton.locations)})
            for index, automaton in enumerate(model.automata)
        },
        accepting=operation("or", accepting),
    )
    return ImiExpressionReader(names, source)


def _pattern(words: Tree, scope: ImiExpressionReader, model: Model, place: Place) -> Pattern:
    source = scope.source
    known = dict.fromkeys(action for automaton in model.automata for action in automaton.alphabet)
    tokens = list(words.tokens())
    start, text = tokens[0].start if tokens else 0, ""
    for token in tokens:  # blanks stand for comments, so that offsets still hold
        text = text.ljust(token.start - start) + token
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


def _term(scope: ImiExpressionReader, node: Node) -> Expression:
    term = scope.typed(node, "real")
    check_linear(term, scope.source.place(node))
    if any(isinstance(part, Clock | Variable) for part in term.walk()):
        raise scope.source.error("a duration can mention parameters, but no clock or variable", node)
    return term


def _duration(scope: ImiExpressionReader, node: Node) -> Expression:
    duration = _term(scope, node)
    if isinstance(duration, Constant) and duration.value < 0:
        raise scope.source.error("a duration cannot be negative", node)
    return duration
