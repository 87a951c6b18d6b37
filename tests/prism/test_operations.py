from fractions import Fraction

import pytest

from pta.errors import InputError
from pta.model.expressions import FALSE, TRUE, Operation, Variable, constant
from pta.model.operations import EXACT, operation

COUNT, FLAG = Variable(0, "int"), Variable(1, "bool")


@pytest.mark.parametrize(
    ("operator", "operands", "expected"),
    [
        ("mod", (-1, 3), 2),
        ("quotient", (-7, 2), -3),
        ("remainder", (-7, 2), -1),
        ("round", (Fraction(-3, 2),), -1),
        ("round", (Fraction(5, 2),), 3),
        ("/", (4, 2), Fraction(2)),
        ("pow", (2, 10), 1024),
        ("pow", (Fraction(2), -2), Fraction(1, 4)),
        ("pow", (9, Fraction(1, 2)), Fraction(3)),
        ("log", (1000, 10), Fraction(3)),
        ("min", (1, Fraction(3, 2)), Fraction(1)),
        ("if", (True, 1, Fraction(1, 2)), Fraction(1)),
    ],
)
def test_folding_gives_the_value_and_its_type(operator, operands, expected):
    assert operation(operator, map(constant, operands)) == constant(expected)


@pytest.mark.parametrize(
    ("operator", "operands"), [("/", (1, 0)), ("mod", (1, 0)), ("pow", (2, -1)), ("pow", (3, 10**9)), ("log", (0, 2))]
)
def test_what_fails_is_left_for_run_time(operator, operands):
    assert isinstance(operation(operator, map(constant, operands)), Operation)
    with pytest.raises((ArithmeticError, ValueError)):
        EXACT[operator](*operands)


def test_connectives_drop_what_does_not_matter():
    assert operation("and", []) == TRUE
    assert operation("and", [TRUE, FLAG]) == FLAG
    assert operation("and", [FLAG, FALSE]) == FALSE


@pytest.mark.parametrize(
    ("operator", "operands"),
    [("+", (COUNT, FLAG)), ("and", (COUNT, FLAG)), ("=", (COUNT, FLAG)), ("if", (COUNT, COUNT, COUNT)), ("abs", ())],
)
def test_type_errors(operator, operands):
    with pytest.raises(InputError):
        operation(operator, operands)
