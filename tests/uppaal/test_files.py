"""The three kinds of file, their errors and limits, and mutants of them."""

import pickle
import random
import re

import pytest

from pta.errors import InputError
from pta.model.digest import model_digest
from pta.model.properties import Refused
from pta.readers import parse_model, read_model
from pta.readers.uppaal import names
from pta.readers.uppaal.queries import parse_queries, parse_query, stored_queries
from synthesis import check
from synthesis.inspection import automata_dot, inspect_model
from tests.general.hybrid import ROUNDS
from tests.readers.test_fuzzing import mutated
from tests.uppaal.samples import FAILOVER, OLD, RING

XML = FAILOVER.read_text(encoding="utf-8")
QUERIES = """// saved beside the model
/* a comment
   of two lines */
E<> T(0).holding && \\
    log.full
A[] Gone.there
sup{T(1).holding}: T(1).x, sum (i : id_t) T(i).holding
T(0).holding -->[<=4] T(after(0)).holding
Pr[lap<=10; 100](T(0).idle U T(log.last[0]).x > 1) >= 0.5
E[#<=10](max: spent)
simulate [<=10] { busy }
"""


def test_partial_instances_process_sets_and_their_names():
    model = parse_model(RING, "xta")
    assert [(each.name, each.priority) for each in model.automata] == [
        ("Starter", 0),
        *((f"T({n})", 1) for n in range(3)),
    ]
    assert model.clocks == ("lap", "T(0).x", "T(1).x", "T(2).x")
    assert [(each.name, each.priority) for each in model.channels][2:] == [("pass[2]", -1), ("wake", 1)]
    assert "log.last[1]" in [each.name for each in model.variables]


def test_the_older_syntax_passes_variables_by_reference():
    for language in ("ta", "xta"):
        assert check(parse_model(OLD, language), "E<> turn == 2 && one.working").verdict


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: b"\xef\xbb\xbf\r\n" + text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("utf-8", "ISO-8859-1").replace("// A primary", "// Café: a").encode("latin-1"),
        lambda text: text.replace("t &lt;= PERIOD", "<![CDATA[t <= PERIOD]]>").encode(),
        lambda text: text.replace(
            "<nail", '<label kind="comments">x &amp; y</label><label kind="select"/><nail'
        ).encode(),
        lambda text: text.replace("</system>", " gantt { G: Primary.Up -> 1; }</system>").encode(),
    ],
)
def test_how_a_file_is_saved_changes_nothing(saved, tmp_path):
    (tmp_path / "M.XML").write_bytes(saved(XML))
    assert model_digest(read_model(tmp_path / "M.XML")) == model_digest(read_model(FAILOVER))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("lost &lt; LOSSES", "lost &lt; LOSES", "in template Link, edge Empty -> Empty: unknown name 'LOSES'"),
        ("x &lt;= LATENCY", "x &lt;= ", "in template Link, location Carrying: syntax error"),
        ("x &lt;= LATENCY", "x &lt; 1 || x &gt; 2", "location Carrying: '|' cannot be applied"),
        ("x &lt;= LATENCY", "x' == 2 * x", "differential equations"),
        ("int[0,LOSSES] lost;", "int[0,LOSSES] lost = 2;", "in template Link: 'Link(0).lost' starts at 2"),
        ("t == PERIOD", "t < PERIOD", "write < as &lt;"),
        ('<target ref="id1"/>', '<target ref="id9"/>', "no target among"),
        ('kind="guard" x="90"', 'kind="gaurd" x="90"', "cannot have a label of the kind 'gaurd'"),
        ('<init ref="id2"/>', '<init ref="id2"/><transitions/>', "<transitions> cannot stand in <template>"),
        ("Link, Standby;", "Link, Stanby;", "unknown template 'Stanby'"),
        ("<system>system", "<lsc><name>L</name></lsc><system>system L,", "charts are not supported"),
        ("dtd'>", "dtd' [<!ENTITY a 'aaaa'>]>", "the entity 'a' is not expanded"),
        ("clock outage;", "clock outage; &elsewhere;", "the entity 'elsewhere' is not expanded"),
    ],
)
def test_an_error_names_the_template_the_location_or_edge_and_the_line(old, new, message):
    with pytest.raises(InputError, match=re.escape(message)) as caught:
        parse_model(XML.replace(old, new, 1), "xml")
    assert caught.value.place.line == XML[: XML.index(old)].count("\n") + 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("N = 3, HOLD[N] = {2, 3, 5}", "N = 6000, HOLD[1] = {1}", "5000 processes"),
        ("e : int[0,0]", "e : int[0,999], f : int[0,999], g : int[0,999]", "parts, which is the limit"),
        ("lap <= 1", "(" * 300 + "1" + ")" * 300, "nested"),
        ("lap <= 1", " - ".join(["busy"] * 1000), "operators"),
        ("lap <= 1", "fint(" * 40 + "spent" + ")" * 40, "parts, which is the limit"),
        ("id_t after", "int f() { while (true) { } return 0; } const int never = f(); id_t after", "the limit"),
        ("progress {", "/* progress {", "never closed"),
        ("system Starter", "U = U(); system U", "an instance of itself"),
        ("first -> second { ", "first -> second { guard lap > 1; ", "urgent channel 'wake' cannot test a clock"),
        ("probability 3;", "probability 3; }, coin -> coin {", "do not all lead to a location"),
    ],
)
def test_limits(old, new, message, monkeypatch):
    monkeypatch.setattr(names, "MOST_WORK", 20_000)
    with pytest.raises(InputError, match=message):
        parse_model(RING.replace(old, new), "xta")


def test_a_file_of_queries_goes_on_after_one_that_is_stale():
    model = pickle.loads(pickle.dumps(parse_model(RING, "xta")))
    found = parse_queries(QUERIES, model)
    assert [(each.place.line, isinstance(each.formula, Refused)) for each in found] == [
        (4, False), (6, True), (7, False), (7, False), (8, False), (9, False), (10, False), (11, True),
    ]  # fmt: skip
    assert (found[0].text, found[3].text) == (
        "E<> T(0).holding && log.full",
        "sup{T(1).holding}: sum (i : id_t) T(i).holding",
    )
    assert all(parse_query(each.text, model)[0].formula == each.formula for each in found[2:7])


def test_stored_queries_keep_their_lines():
    lines = [XML.split("\n")[each.place.line - 1] for each in stored_queries(read_model(FAILOVER))]
    assert len(lines) == 3 and all("<formula>" in line for line in lines)


def _labels_mutated(generator):
    label = generator.choice([each for each in re.findall(r">([^<]+)<", XML) if len(each.split()) > 2])
    mutant = mutated(label + " // a+b+c", generator)  # the comment keeps tokens of each kind to draw from
    return XML.replace(f">{label}<", f">{mutant}<", 1)


@pytest.mark.parametrize("kind", ["xml", "labels", "xta", "ta", "queries"])
def test_mutants_are_read_or_refused_with_a_message(kind):
    generator, ring, outcomes = random.Random(kind), parse_model(RING, "xta"), []
    queries = parse_queries(QUERIES, ring)
    for _ in range(150 * ROUNDS):
        try:
            if kind == "queries":
                parse_query(mutated(generator.choice(queries).text, generator), ring)
            else:
                sample = {"xta": RING, "ta": OLD}.get(kind, XML)
                text = _labels_mutated(generator) if kind == "labels" else mutated(sample, generator)
                model = parse_model(text, "xml" if sample is XML else kind)
                assert str(inspect_model(model)) and automata_dot(model)
            outcomes.append(True)
        except InputError as error:
            outcomes.append(error.message not in str(error))
    assert 2 < sum(outcomes) < len(outcomes)
