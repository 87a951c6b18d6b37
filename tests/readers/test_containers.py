"""Lists, stacks, queues and binary words, against Python's own."""

import random
from typing import get_args

import pytest

import smc
from pta.errors import InputError
from pta.model.containers import ContainerOperator
from pta.model.digest import model_digest
from pta.model.expressions import Operator
from pta.model.semantics import Network
from pta.readers import parse_model
from synthesis import check, inspect_model, synthesize

FUNCTIONS = """
fn twice(into : int stack, item : int) : void begin stack_push(item, into); stack_push(item, into) end
fn through(other : int stack) : void begin twice(other, 7) end
fn largest(given : int queue) : int begin
  var left : int queue = queue_copy(given); var best : int = 0;
  while not(queue_is_empty(left)) do var item : int = queue_pop(left); if item > best then best := item end done
  return best
end
"""


def model_of(*updates, guard="True"):
    edges = "".join(
        f"loc l{n}: invariant True when {guard} do {{{each}}} goto l{n + 1};" for n, each in enumerate(updates)
    )
    return parse_model(
        "var s, t : int stack; q : int queue; l : int list; w : binary(4); n : int; rows : int array(2) list;"
        f"a : int array(2); many : int stack array(2); {FUNCTIONS}"
        f"automaton A {edges} accepting loc l{len(updates)}: invariant True end init := {{ discrete = loc[A] := l0; }}"
    )


def last_values(model):
    state = Network(model).initial
    while state.moves:
        state = state.moves[0].steps[0].target
    return {
        each.name: getattr(value, "items", value) for each, value in zip(model.variables, state.values, strict=True)
    }


@pytest.mark.parametrize("seed", range(12))
def test_random_updates_do_what_python_does(seed):
    chance, updates = random.Random(seed), []
    stack, queue, items, word, total = [], [], [], 0, 0
    for _ in range(30):
        item, kind = chance.randrange(5), chance.randrange(9)
        if kind < 3:
            updates.append([f"stack_push({item}, s)", f"queue_push({item}, q)", f"l := list_cons({item}, l)"][kind])
            (stack, queue, items)[kind].insert(len(queue) if kind == 1 else 0, item)
        elif kind == 3 and stack and queue:
            updates.append("n := 3 * n + stack_pop(s) - queue_pop(q)")
            total = 3 * total + stack.pop(0) - queue.pop(0)
        elif kind == 4 and items:
            updates.append("n := n + l[list_length(l) - 1]; l := list_rev(list_tl(l))")
            total, items = total + items[-1], items[:0:-1]
        elif kind == 5:
            updates.append(f"w := logxor(shift_left(w, {item}), 0b0{item:03b})")
            word = (word << item & 15) ^ item
        elif kind == 6:
            updates.append("w := logor(lognot(w), shift_right(logand(w, 0b1100), 1))")
            word = ~word & 15 | (word & 12) >> 1
        elif kind == 7:
            updates.append("through(s); n := n + largest(q)")
            stack, total = [7, 7, *stack], total + max(queue, default=0)
    found = last_values(model_of(*("; ".join(updates[start : start + 3]) for start in range(0, len(updates), 3))))
    expected = {"s": tuple(stack), "q": tuple(queue), "l": tuple(items), "n": total}
    assert {name: found[name] for name in expected} == expected and found["w"].bits == word


@pytest.mark.parametrize(
    ("update", "name", "value"),
    [
        ("var same : int stack = s; stack_push(1, same)", "s", (1,)),
        ("t := stack_copy(s); stack_push(1, s)", "t", ()),
        ("for i from 0 to 1 do stack_push(i + 4, many[i]); n := n + 1 * stack_pop(many[i]) done", "n", 9),
        ("rows := list_cons([1, 2], rows); a := array_copy(rows[0]); n := list_hd(rows)[1]", "n", 2),
    ],
)
def test_what_stands_for_what(update, name, value):
    assert last_values(model_of(update))[name] == value


@pytest.mark.parametrize(
    ("update", "guard", "message"),
    [
        ("t := s; stack_push(1, s)", "True", "second name"),
        ("rows := list_cons(a, rows)", "True", "cannot share an array"),
        ("a := list_hd(rows)", "True", "cannot share an array"),
        ("", "stack_pop(s) = 1", "only an update"),
        ("stack_push(True, s)", "True", "type error"),
        ("l := s", "True", "expected a value of type 'int list'"),
        ("w := 0b11", "True", r"binary\(4\)"),
        ("n := n + s", "True", "type error"),
        ("n := queue_pop(q)", "True", "this queue is empty"),
        ("n := l[0]", "True", "outside a list of 0 items"),
        ("w := shift_left(w, 5)", "True", "cannot be shifted by 5"),
        ("while True do stack_push(1, s) done", "True", "past the limit"),
    ],
)
def test_refusals(update, guard, message):
    with pytest.raises(InputError, match=message):
        last_values(model_of(update, guard=guard))


def test_every_engine_takes_them_or_says_that_it_does_not():
    model = model_of("queue_push(3, q); w := 0b0110", guard="w < 0b0001")
    answer = check(model, "#synth EF(queue_length(q) = 1 & largest(q) = 3 & w = 0b0110)")
    assert answer.verdict and "q = queue([3]), w = 0b0110" in answer.words()
    assert synthesize(model, "A<> A.l1").region == () and model_digest(model) != model_digest(model_of("w := 0b0110"))
    assert str(inspect_model(model))
    with pytest.raises(InputError, match="cannot be simulated"):
        smc.check(model, "P=? [ F<=1 n = 1 ]")


def test_their_operators_have_names_of_their_own():
    others = set(get_args(get_args(Operator)[1]))
    assert "+" in others and others.isdisjoint(get_args(ContainerOperator))
    assert check(parse_model("int i = 6; process P() { state a; init a; } system P;", "xta"), "E<> i >> 1 == 3").verdict


def test_a_variable_may_bound_a_clock_beside_a_container():
    model = parse_model("""var x : clock; p : parameter; n : int; s : int stack; w : binary(2);
        automaton A loc l0: invariant x <= p when x >= n + 2 do {stack_push(1, s); n <- 1} goto l1;
        loc l1: invariant True end
        init := { discrete = loc[A] := l0; continuous = x = 0 & p >= 0; } end""")
    found = synthesize(model, "#synth EF(loc[A] = l1)")
    assert found.holds({"p": 2}) and not found.holds({"p": 1})
