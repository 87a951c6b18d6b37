"""A digest changes with the meaning of a model, and with nothing else."""

import json
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import pytest

import pta.model
from pta.immutable import immutable
from pta.model import Edge, digest, expressions, first_digest
from pta.model.digest import model_digest
from pta.readers import parse_model
from pta.readers.boxes import read_box

RELEASED = Path(__file__).with_name("first_release")

# Stored results hold digests like these. If one changes, those results no longer find their models.
PINNED = {
    "buffer": "2:959c615d176bd30039f07030401b9f8f28c22a70b151521dc60201e405784da1",
    "reply": "2:5ed96c9e1302b78536a55ee20fec9c46f776e4bde63053d6d9e6abd3235c3634",
    "retry": "2:c7a9337c1190bbd6fd3759f9e494d755097cf8c900eebf35c4b226715ba95c57",
}


def model_of(name):
    return read_box(RELEASED / f"{name}.box").model


def edited(name, before, after):
    (path,) = (path for path in RELEASED.glob(f"{name}.*") if path.suffix in (".imi", ".nm"))
    assert before in path.read_text()
    language = "imi" if path.suffix == ".imi" else "prism"
    return parse_model(path.read_text().replace(before, after), language, str(path))


@pytest.mark.parametrize("name", PINNED)
def test_digests_stay_what_they_are(name):
    assert model_digest(model_of(name)) == PINNED[name]


@pytest.mark.parametrize("name", [*PINNED, "at_once", "in_order"])
def test_the_digest_of_the_first_release_is_reproduced(name):
    assert (
        first_digest.first_digest(model_of(name)) == json.loads((RELEASED / f"{name}.json").read_text())["model_digest"]
    )


def test_the_order_of_synchronised_updates_counts():
    assert model_digest(model_of("at_once")) != model_digest(model_of("in_order"))


@pytest.mark.parametrize(
    "change", [{"kind": "mdp"}, {"priorities": (("a", "b"),)}, {"initial_states": expressions.TRUE}]
)
def test_what_the_first_release_overlooked_counts(change):
    changed = replace(model_of("retry"), **change)
    assert model_digest(changed) != PINNED["retry"] and first_digest.first_digest(changed) is None


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("buffer", "sum + cells[k]", "sum - cells[k]"),
        ("buffer", "automaton producer", "function spare() : int begin return 1 end automaton producer"),
        ("buffer", "3/4", "3/5"),
        ("buffer", "stop { x }", ""),
        ("buffer", "urgent ", ""),
        ("reply", "uniform(2, 8)", "uniform(3, 8)"),
        ("retry", "0.25", "0.5"),
        ("retry", "s = 1 & !late", "s = 1"),
    ],
)
def test_another_meaning_has_another_digest(name, before, after):
    assert model_digest(edited(name, before, after)) != PINNED[name]


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("buffer", "automaton", "\n\n(* A remark. *) automaton"),
        ("reply", "server\nactions: answer;", "server\nactions: answer!;"),
        ("retry", "true : 1", "true : 2"),
    ],
)
def test_layout_marks_and_rewards_change_no_digest(name, before, after):
    model = edited(name, before, after)
    assert model_digest(model) == PINNED[name]
    assert first_digest.first_digest(model) == first_digest.first_digest(model_of(name))


def test_a_class_may_be_renamed_and_given_a_field(monkeypatch):
    @immutable
    class Transition(Edge):
        cost: int = 0

    def rebuilt(node, **more):
        if isinstance(node, tuple):
            return tuple(rebuilt(part, **more) for part in node)
        if isinstance(node, Edge):
            return Transition(**{field.name: getattr(node, field.name) for field in fields(node)}, **more)
        (inner,) = {"automata", "locations", "edges"} & {field.name for field in fields(node)}
        return replace(node, **{inner: rebuilt(getattr(node, inner), **more)})

    for table in (digest._TAGS, first_digest._SPELLINGS):
        monkeypatch.setitem(table, Transition, table[Edge])
    model = model_of("buffer")
    assert model_digest(rebuilt(model)) == PINNED["buffer"] != model_digest(rebuilt(model, cost=1))
    assert first_digest.first_digest(rebuilt(model)) == first_digest.first_digest(model)
    assert first_digest.first_digest(rebuilt(model, cost=1)) is None


def test_every_class_of_a_model_has_a_tag_of_its_own():
    kinds = {kind for module in (pta.model, expressions) for kind in vars(module).values() if isinstance(kind, type)}
    assert set(filter(is_dataclass, kinds)) == digest._TAGS.keys()
    assert len(set(digest._TAGS.values())) == len(digest._TAGS)
