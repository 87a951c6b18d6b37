"""Our own parser against lark's, and reading with repeated phrases skipped against reading each one."""

import random
import re
import subprocess
import sys
import warnings
from pathlib import Path

import lark
import pytest

from pta.errors import InputError
from pta.model.semantics import Network
from pta.readers import grammars, parse_model
from pta.readers.imi import automata, includes
from pta.readers.lalr import Parser, UnexpectedCharacter, UnexpectedToken, grammar_named
from pta.readers.parsing import Source, parse
from pta.readers.repeats import Repeats
from pta.readers.scanning import scan
from pta.readers.trees import Echo, Tree

PRISM = 'dtmc const int N = 3; formula f = s > 1; module m s : [0..99] init 0; rate : bool;\n{}endmodule label "l" = f;'
COMMANDS = ["[] s=# -> (s'=#);\n", "[a#] s<# & !rate -> 0.#:(s'=min(s,#)) + #e-1:true; // #\n", "[] f -> true;"]
XTA = "const int N = 2; int a[N]; process P() {{ clock x; state l0; init l0; trans {} l0 -> l0 {{}}; }} system P;"
TRANSITIONS = ["l# -> l# { guard x >= #; assign a[#]++; },\n", "-> l# { select i : int[0,#]; sync c#!; }, /* # */ "]
PROPERTIES = ['P>=0.# [ F<=# "a#" ];\n', "const int k# = #; ", "R{#}=? [ C<=# ]; // #\n", "filter(min, P=? [ X s=# ]);"]
IMI = """var x, y : clock; p : parameter; n, n1 : int; urgent : int;
automaton a actions: a1, a2;
{}
end
init := {{ discrete = loc[a] := l0; continuous = x = 0; }} end"""
GUARDS = ["True", "x = # p", "x <= #.#", "n = # & x > #/#", "n/# < 2", "x < #--1\n", "x > 1 | y < #", "n < #/2 (* # *)"]
UPDATES = ["", "do {x := 0}", "do {x <- #; n <- #}", "do {n <- n + #}", "do {n <- 7/#}", "sync a1", "do {} sync a2"]


def numbered(chance, pattern):
    return re.sub("#", lambda _: str(chance.choice([1, 2, 3, 2, 14])), pattern)


def mutated(chance, text):
    if chance.random() < 0.5:
        return text
    words = list(re.finditer(r"\w+|\S", text))
    old, new = chance.choice(words), chance.choice(words)
    return text[: old.start()] + chance.choice(["", new[0], f"{old[0]} {new[0]}", "$"]) + text[old.end() :]


def outline(node):
    if isinstance(node, Tree | lark.Tree):
        return [str(node.data), *map(outline, node.children)]
    return node and (node.type, str(node), node.start_pos if isinstance(node, lark.Token) else node.start)


@pytest.mark.parametrize(
    ("name", "start", "frame", "phrases"),
    [
        ("prism", "start", PRISM, COMMANDS),
        ("uppaal", "start_file", XTA, TRANSITIONS),
        ("properties", "start_file", "{}", PROPERTIES),
    ],
    ids=["prism", "uppaal", "properties"],
)
def test_trees_and_syntax_errors_are_those_of_lark(name, start, frame, phrases):
    theirs, grammar = grammars.lark_parser(grammars.grammar_text(name)), grammar_named(name)
    chance, kinds = random.Random(1), set()
    for _ in range(150):
        text = mutated(chance, frame.format(numbered(chance, "".join(chance.choices(phrases, k=12)))))
        try:
            expected = outline(theirs.parse(text, start=start))
        except lark.UnexpectedCharacters as error:
            expected = error.pos_in_stream
        except lark.UnexpectedToken as error:
            expected = (error.token.type, error.accepts)
        try:
            found = outline(Parser(grammar, start, text).parse(grammar.scan(text)))
        except UnexpectedCharacter as error:
            found = error.offset
        except UnexpectedToken as error:
            found = (error.token.type, set(error.acceptable))
        assert found == expected, text
        kinds.add(type(found))
    assert kinds == {list, int, tuple}


def generated(chance):
    guards, updates = chance.sample(GUARDS, 2), chance.sample(UPDATES, 2)
    lines = []
    for number in range(12):
        lines.append(f"{chance.choice(['', '', 'urgent '])}loc l{number}: invariant {chance.choice(GUARDS[:3])}")
        for _ in range(chance.randrange(3)):
            lines.append(f"  when {chance.choice(guards)} {chance.choice(updates)} goto l{chance.randrange(12)};")
    return IMI.format(numbered(chance, chance.choice(["\n", " "]).join(lines)))


def reading(text):
    """The tree, the automata with their places, and the messages."""
    includes._parsed.cache_clear()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            (automaton,) = parse_model(text).automata
            places = [part.place for location in automaton.locations for part in (location, *location.edges)]
            found = [outline(includes._parsed(text, "<model>").tree), automaton, places]
        except InputError as error:
            found = [str(error)]
    return [*found, [str(each.message) for each in caught]]


def test_a_model_reads_the_same_when_nothing_is_skipped_or_shared(monkeypatch):
    chance = random.Random(2)
    texts = [mutated(chance, generated(chance)) for _ in range(250)]
    found = list(map(reading, texts))
    monkeypatch.setattr(Repeats, "find", lambda *_: None)
    monkeypatch.setattr(automata, "is_plain_condition", lambda _: False)
    monkeypatch.setattr(automata, "reads_the_same_anywhere", lambda _: False)
    for text, each in zip(texts, found, strict=True):
        assert each == reading(text), text
    assert 50 < sum(len(each) == 2 for each in found) < 200


def chain(guard, updates=""):
    edges = (f"loc l{n}: invariant True\n  when {guard} do {{ {updates} }} goto l{n + 1};" for n in range(8))
    return IMI.format("\n".join([*edges, "loc l8: invariant True"]))


def test_phrases_that_differ_in_their_digits_are_not_parsed_again():
    tree = parse("imi", Source("chain", chain("x = 1")), "start_model", scan)
    assert sum(isinstance(each, Echo) for each in tree.subtrees() if each.data == "location") == 6


@pytest.mark.parametrize(
    ("guard", "updates", "line", "column"),
    [("x > 1/(5 - n)", "n <- n + 1", 14, 13), ("True", "n <- n + 1; n1 <- 1/(5 - n)", 12, 37)],
)
def test_a_fault_in_a_repeated_phrase_names_the_copy_that_fails(guard, updates, line, column):
    state = Network(parse_model(chain(guard, updates))).initial
    with pytest.raises(InputError, match="division by zero") as caught:
        while True:
            state = state.moves[0].steps[0].target
    assert caught.value.place[1:3] == (line, column)


def test_one_spelling_means_another_clock_in_each_instance_of_a_template():
    model = parse_model("""var x, y : clock;
        template t(c : clock) actions: ; loc l: invariant c <= 1 when c = 1 do { c <- 0 } goto l; end
        instantiate a := t(x); instantiate b := t(y);
        init := { discrete = loc[a] := l, loc[b] := l; continuous = x = 0 & y = 0; } end""")
    for clock, automaton in enumerate(model.automata):
        (edge,) = automaton.locations[0].edges
        assert edge.guard.operands[0].index == edge.branches[0].updates[0].targets[0].index == clock


def test_reading_does_not_load_lark():
    grammars.tables("imi")
    code = f"import sys, pta.readers; pta.readers.parse_model({chain('True')!r}); sys.exit('lark' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[2]).returncode == 0


def uppaal(*labels):
    locations = "".join(f'<location id="i{n}"/>' for n in range(len(labels) + 1))
    edges = "".join(
        f'<transition><source ref="i{n}"/><target ref="i{n + 1}"/>{label}</transition>\n'
        for n, label in enumerate(labels)
    )
    template = f'<template><name>P</name>{locations}<init ref="i0"/>\n{edges}</template>'
    return f"<nta><declaration>int[0,5] n; const int k = 4;</declaration>{template}<system>system P;</system></nta>"


def walk(text):
    state, values = Network(parse_model(text, "xml")).initial, []
    while state.moves:
        state = state.moves[0].steps[0].target
        values += state.values
    return values


def test_labels_of_one_shape_keep_their_own_numbers_names_and_places():
    update, select = '<label kind="assignment">n = {}</label>'.format, '<label kind="select">k : int[2,2]</label>'
    assert walk(uppaal(update(1), update(3), update("k"), select + update("k"), update("k"))) == [1, 3, 4, 2, 4]
    with pytest.raises(InputError, match=r"0\.\.5") as caught:  # the walk starts after the first copy
        walk(uppaal(update(9), update(9)).replace('<init ref="i0"/>', '<init ref="i1"/>'))
    assert caught.value.place.line == 3
    with pytest.raises(InputError, match="unexpected '7'"):
        walk(uppaal(update("1 7")))
