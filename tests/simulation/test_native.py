import math
import random
from fractions import Fraction

import pytest
from scipy import stats

from pta.errors import InputError
from pta.model import Declaration
from pta.model.evaluation import Environment, compile_expression
from pta.model.expressions import Assign, Call, Function, If, Return, Select, Variable, While, constant
from pta.model.operations import operation
from pta.model.ranges import Ranges
from pta.native.code import Code
from pta.native.expressions import KINDS, Compiler
from pta.native.machine import Machine
from pta.native.random import Stream, stream_key
from pta.native.terms import INT, REAL

DECLARATIONS = [Declaration("i", "int", 0, (-9, 9)), Declaration("j", "int", 0), Declaration("b", "bool", False)]
SMALL, LARGE, FLAG = (Variable(index, each.type) for index, each in enumerate(DECLARATIONS))


def compiled(expressions, statements=()):
    """A function from a position in `expressions` and the variables' values to that expression's value."""
    code = Code()
    cells = [code.cell(KINDS[each.type]) for each in DECLARATIONS]
    results, which = [code.cell(KINDS[each.type]) for each in expressions], code.cell(INT)

    @code.entry
    def main():
        compiler = Compiler(code, DECLARATIONS, cells)
        compiler.execute(statements)
        for case in code.switch(which, len(expressions)):
            results[case].set(compiler.value(expressions[case]))

    machine = Machine(code)

    def evaluate(index, *values):
        for cell, value in zip([which, *cells], [index, *values], strict=False):
            machine[cell] = value
        machine.run(main)
        return machine[results[index]]

    return evaluate


def random_expression(rng, kind, depth):
    def below(*kinds):
        return [random_expression(rng, each, depth - 1) for each in kinds]

    if depth == 0 or rng.random() < 0.15:
        leaves = {"int": [SMALL, LARGE, constant(rng.randint(-4, 4))], "bool": [FLAG]}
        return rng.choice(leaves.get(kind, [constant(Fraction(rng.randint(-30, 30), 10))]))
    if rng.random() < 0.1:
        return operation("if", below("bool", kind, kind))
    if kind == "bool":
        if rng.random() < 0.4:
            return operation(rng.choice(["and", "or"]), [*below("bool"), operation("not", below("bool"))])
        return operation(rng.choice(["=", "!=", "<", "<=", ">=", ">"]), below(*rng.choices(["int", "real"], k=2)))
    if rng.random() < 0.3:
        operator = rng.choice(["negate", "abs", *["floor", "ceil", "round"] * (kind == "int")])
        return operation(operator, below(kind if operator in ("negate", "abs") else "real"))
    operators = ["quotient", "remainder", "mod"] if kind == "int" else ["/"]
    return operation(rng.choice(["+", "-", "*", "min", "max", *operators]), below(kind, "int"))


def test_compiled_expressions_agree_with_the_exact_evaluator():
    rng = random.Random(1)
    expressions = [random_expression(rng, rng.choice(["int", "real", "bool"]), 3) for _ in range(250)]
    evaluate, ranges, failures = compiled(expressions), Ranges(DECLARATIONS), 0
    for index, expression in enumerate(expressions):
        exact = compile_expression(expression)
        for _ in range(20):
            values = [rng.randint(-9, 9), rng.randint(-20, 20), rng.random() < 0.5]
            try:
                expected = exact(Environment(values=values))
            except InputError:
                failures += 1
                with pytest.raises(InputError, match="zero"):
                    evaluate(index, *values)
                continue
            assert evaluate(index, *values) == pytest.approx(float(expected), abs=1e-9), (expression, values)
            assert ranges(expression)[0] - 1e-9 <= expected <= ranges(expression)[1] + 1e-9
    assert failures > 10


def test_integers_never_wrap():
    pairs = [("+", LARGE), ("*", constant(2)), ("-", operation("negate", [LARGE])), ("pow", constant(2))]
    evaluate = compiled([operation(operator, [LARGE, other]) for operator, other in pairs])
    assert [evaluate(index, 0, 2**31) for index in range(4)] == [2**32, 2**32, 2**32, 2**62]
    for index in range(4):
        with pytest.raises(InputError, match="64 bits"):
            evaluate(index, 0, 2**62)


def test_rounding_does_not_decide_a_comparison():
    tenths = operation("*", [SMALL, constant(Fraction(1, 10))])
    thousand = operation("*", [LARGE, constant(100)])
    evaluate = compiled(
        [
            operation("=", [tenths, constant(Fraction(3, 10))]),
            operation(">", [tenths, constant(Fraction(3, 10))]),
            operation("floor", [operation("log", [thousand, constant(10)])]),
        ]
    )
    assert [evaluate(index, 3, 10) for index in range(3)] == [True, False, 3]


def test_functions_loops_arrays_and_ranges():
    count, total = Variable(0, "int", True), Variable(1, "int", True)
    step = Assign((total, count), (operation("+", [total, count]), operation("-", [count, constant(1)])))
    body = (Assign((total,), (constant(0),)), While(operation(">", [count, constant(0)]), (step,)), Return(total))
    triangle = Call(Function("triangle", ("int",), "int", body), (LARGE,))
    update = If(FLAG, (Assign((Select((SMALL, LARGE), SMALL),), (triangle,)),))
    evaluate = compiled([SMALL, LARGE], [update])
    assert (evaluate(0, 0, 3, True), evaluate(1, 1, 100, True), evaluate(1, 1, 100, False)) == (6, 5050, 100)
    with pytest.raises(InputError, match=r"'i' would become 10, outside its range -9\.\.9"):
        evaluate(0, 0, 4, True)
    with pytest.raises(InputError, match="index 2 is out of range"):
        evaluate(0, 2, 4, True)


@pytest.mark.parametrize(("name", "law"), [("uniform", "uniform"), ("exponential", "expon"), ("normal", "norm")])
def test_first_draws_of_successive_runs_follow_their_law(name, law):
    code = Code()
    stream, values = Stream(code), code.array(REAL, 400_000)

    @code.entry
    def main():
        with code.count(0, values.length) as run:
            stream.start(code.term(stream_key(1, name)), run)
            values[run] = getattr(stream, name)()

    machine = Machine(code)
    machine.run(main)
    draws = list(memoryview(machine.snapshot(values)).cast("d"))
    assert stats.kstest(draws, law).pvalue > 1e-3
    assert abs(stats.pearsonr(draws[1:], draws[:-1]).statistic) < 4 / math.sqrt(len(draws))
    if name == "exponential":  # the tail has a path of its own
        assert stats.binomtest(sum(draw > 8 for draw in draws), len(draws), math.exp(-8)).pvalue > 1e-3
