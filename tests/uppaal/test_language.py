"""UPPAAL's C-like language. Each program runs in the exact evaluator and in generated code."""

import re

import pytest

import smc
from pta.errors import InputError
from pta.model.semantics import Network
from pta.readers import parse_model
from pta.readers.uppaal.queries import parse_query

COMMON = """
typedef struct { int a; bool b; int c[2]; } S;
typedef int[2,4] late_t;
int i, j, r, u[3] = {5, 6, 7}, m[2][3] = {{1, 2, 3}, {4, 5, 6}}, late[late_t] = {20, 30, 40};
bool b; double d; S s = {1, true, {2, 3}}, t[2]; int[0,3] small; clock x, z[2];
int next() { return ++i; }
void swap(int &p, int &q) { int kept = p; p = q; q = kept; }
"""


def program(declarations, updates, guard="true"):
    process = f"process P() {{ state a, e; urgent a; init a; trans a -> e {{ guard {guard}; assign {updates}; }}; }}"
    return parse_model(f"{COMMON}{declarations}\n{process}\nsystem P;", "xta")


def exactly(model):
    (move,) = Network(model).initial.moves
    return move.steps[0].target.values[2]


def simulated(model):
    (query,) = parse_query("Pr[<=1; 1](<> P.e)", model)
    return smc.check(model, query, run=0, jobs=1).run.steps[-1].state["r"]


VALUES = [
    ("-7 / 2 * 10 + -7 % 2", -31), ("not 2 == 0", 1), ("!1 == 2", 0), ("0 imply 0 or 0", 1), ("1 or 0 imply 0", 0),
    ("sum (k : int[0,2]) u[k] <= 6", 2), ("(sum (k : int[0,2]) u[k]) - 1", 17), ("1 << 3 - 1", 4), ("5 == true", 0),
    ("1 + 4 <? 3", 3), ("2 < 1 >? 3", 1), ("u[0] & 6 | 8 ^ 1", 13), ("-u[2] >> 1", -4), ("~u[0]", -6), ("1 xor 2", 0),
    ("u[0] << i + 2", 20), ("i ? 1 : j ? 2 : 3", 3), ("forall (k : late_t) late[k] == k * 10", 1), ("late[i + 4]", 40),
    ("exists (k : int[0,3]) k < 3 && u[k] == 8", 0), ("m[i + 1][j + 2]", 6), ("s.c[i + 1] + s.b", 4), ("s == t[0]", 0),
    ("t[0] == t[1]", 1), ("(i ? m[0] : m[1])[1]", 5), ("fint(7 / 2.0 * 2)", 7), ("fint(d - 2.7)", -2),
    ("abs(i - 3)", 3),
    ("fint(round(d - 2.5))", -3), ("fint(sqrt(d + 81) + fmod(7, 4) + log(d + 100))", 14), ("INT8_MAX", 127),
    ("i++ + i++ * 10", 10), ("i + ++i", 1), ("(i = 2) + (i += 3) * 10", 52), ("i * 100 + next() * 10 + next()", 12),
    ("(i && next()) + i", 0), ("(!i && next()) + i", 2), ("(i ? next() : next() + next()) * 10 + i", 32),
]  # fmt: skip
PROGRAMS = [
    ("", "u[i++] = 9, r = u[0] * 10 + i", 91),
    ("", "u[i] = next(), r = u[0] * 10 + u[1]", 16),
    ("", "u[i++] += 2, r = u[0] * 10 + i", 71),
    ("", "(b ? i : j) = 4, r = i * 10 + j", 4),
    ("", "b = 5, r = b + b", 2),
    ("", "t[i + 1] = s, s.a = 9, r = t[1].a * 10 + t[1].c[1]", 13),
    ("", "m[0] = m[1], m[1][0] := 0, r = m[0][0]", 4),
    ("", "swap(u[0], u[2]), r = u[0] * 10 + u[2]", 75),
    ("", "swap(i, u[i]), r = i * 10 + u[0]", 50),  # the cell is chosen before i changes
    ("int f() { int p = 1, q = 2; swap(p, q); return p * 10 + q; }", "r = f()", 21),
    ("void f(int &p, int &q) { p++; q *= 3; }", "f(r, r)", 3),
    ("int f(int w[3]) { w[0] = 0; return w[0] + w[1]; }", "r = f(u) * 10 + u[0]", 65),
    ("void f(int &w[3]) { for (k : int[0,2]) w[k] = k; }", "f(m[j + 1]), r = m[1][2] * 10 + m[0][2]", 23),
    ("int f(const int &p) { i = 7; return p; }", "r = f(i + 1) * 10, i = 0, r += f(i)", 17),
    ("S f(int p) { S made = {p, false, {0, p}}; if (p > 2) return made; return s; }",
     "r = f(3).c[1] * 10 + f(1).a", 31),
    ("void f() { if (i == 0) return; r = 5; }", "r = 1, f()", 1),
    ("int f(int &p) { for (k : int[0,9]) { while (p < 4) { if (++p == 2) return k + p; } } return 0; }",
     "r = f(u[i = 0] = 0) * 10 + u[0]", 22),
    ("int f() { int n; do n++; while (n < 0); while (n++ < 3) r += n; return n; }", "j = f(), r = r * 10 + j", 54),
    ("int f() { int n, k; for (k = 0; k < 3; k++) { int fresh; fresh++; n += fresh; } return n; }", "r = f()", 3),
    ("int f(int i) { { int i = 4; j = i; } return i; }", "r = f(2) * 10 + j", 24),
    ("int f(int p) { return p * p; } const int N = f(3); int w[N];", "r = N + w[8]", 9),
    ("int f(int p) { z[p] = 0; p++; return p; }", "r = f(1)", 2),
    ("late_t k;", "k = 3, r = -k ** 2 * 2 ** k", 72),
    ("typedef scalar[2] id; int w[id]; meta int k;", "k = sum (p : id) 2, r = k", 4),
]  # fmt: skip


@pytest.mark.parametrize(("declarations", "updates", "result"), [("", f"r = {e}", n) for e, n in VALUES] + PROGRAMS)
def test_what_programs_compute(declarations, updates, result):
    model = program(declarations, updates)
    assert (exactly(model), simulated(model)) == (result, result)


def test_a_guard_calls_functions_that_return_structs_or_take_selected_cells():
    functions = "S f() { S made = s; made.a++; return made; } int g(int &p) { int k = p; return k + 1; }"
    model = program(functions, "r = 1", guard="f().a == 2 && g(u[i + 1]) == 7 && x <= f().c[0]")
    assert exactly(model) == simulated(model) == 1


@pytest.mark.parametrize(
    ("declarations", "updates", "message"),
    [
        ("", "small = 4, small = 0", "0..3"),
        ("", "r = 32767, r++", "-32768..32767"),
        ("", "r = u[i + 3]", "index 3"),
        ("", "r = late[i + 1]", "2..4"),
        ("", "r = 1 / i", "division by zero"),
        ("", "r = 1 << i - 1", "value -1"),
        ("", "x = i - 1", "value -1"),
        ("int f(int[0,1] p) { return 0 * p; }", "r = f(i + 2)", "0..1"),
        ("int[0,1] f() { return i + 2; }", "r = f()", "0..1"),
        ("void f() { int[0,1] k = 1; k++; }", "f()", "0..1"),
        ("late_t k[2];", "k[0] = 2, r = k[i + 1]", "no first value"),
        ("late_t k;", "k = i", "2..4"),
        ("int f() { if (i) return 1; }", "r = f()", "without 'return'"),
    ],
)
@pytest.mark.parametrize("run", [exactly, simulated])
def test_an_invalid_evaluation_is_an_error_and_never_a_disabled_edge(declarations, updates, message, run):
    model = program(declarations, updates)
    with pytest.raises(InputError) as caught:
        run(model)
    assert message in str(caught.value) and caught.value.place.part


@pytest.mark.parametrize(
    ("declarations", "updates", "guard", "message"),
    [
        ("", "", "i++ > 0", "only an update"),
        ("", "", "next() > 0", "'next' changes variables"),
        ("bool f() { if (i) return true; return x > 3; }", "", "f()", "'f' reads a clock"),
        ("", "r = 0.5", "true", "this is a double"),
        ("", "r = u", "true", "'int' is needed, not 'array of 3 int'"),
        ("", "swap(i, 3)", "true", "must be given a variable"),
        ("", "r = s.e", "true", "unknown field 'e'"),
        ("const int N = 1;", "N = 2", "true", "cannot be assigned"),
        ("int f(int p) { return f(p); }", "r = f(1)", "true", "calls itself"),
        ("int w[i];", "", "true", "must be a constant"),
        ("int w[2] = {1, 2, 3};", "", "true", "a list of 3 values"),
        ("int[1,2] k = 0;", "", "true", "starts at 0, outside its range"),
        ("int i;", "", "true", "declared twice"),
        ("int w[1000][1000];", "", "true", "100000 cells"),
        ("", "d = sin(d)", "true", "'sin' is not supported"),
        ("void f() { while (true) break; }", "f()", "true", "'break' is not supported"),
        ('import "lib.so" { void f(); };', "", "true", "external functions"),
        ("dynamic Child();", "", "true", "dynamic templates"),
        ("before_update { i = 0 }", "", "true", "'before_update'"),
        ("", "", "x' == 0", "only an invariant"),
        ("", "", "deadlock", "only in a query"),
    ],
)
def test_what_is_refused(declarations, updates, guard, message):
    with pytest.raises(InputError, match=re.escape(message)):
        program(declarations, updates, guard)
