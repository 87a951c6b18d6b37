"""Random programs with effects inside expressions, references and early returns, against a plain interpreter.

Each generator returns UPPAAL's text and a Python function of the variables. A variable is a list of one number.
"""

import random

import pytest

import smc
from pta.model.semantics import Network
from pta.readers import parse_model
from tests.general.hybrid import ROUNDS

OPERATORS = {"+": int.__add__, "-": int.__sub__, "<": int.__lt__, "==": int.__eq__, "^": int.__xor__, ">?": max}


class Returned(Exception):
    pass


class Programs:
    def __init__(self, chance):
        self.chance, self.functions, self.names, self.text = chance, [], ["g", "h"], "int g = 1, h = 2, u[2] = {3, 4};"
        for number in range(3):
            self.names = ["g", "h", "shared", "shared", "copied", "own"]
            (body, run), (last, result) = self.block(2), self.expression(1)
            body = f"int own; {body} return {last};"
            if chance.random() < 0.2:  # such a function is replaced by its expression
                body, run, result = "return shared + copied;", len, lambda v: v["shared"][0] + v["copied"][0]
            self.text += f"\nint f{number}(int &shared, int copied) {{ {body} }}"
            self.functions.append((run, result))
        self.names = ["g", "h"]

    def place(self, depth):
        if depth and self.chance.random() < 0.4:
            text, index = self.expression(depth - 1)
            return f"u[({text}) & 1]", lambda v: v["u"][index(v) & 1]
        name = self.chance.choice(self.names)
        return name, lambda v: v[name]

    def expression(self, depth):
        kind = self.chance.randrange(9) if depth else self.chance.randrange(2)
        if kind == 0:
            number = self.chance.randrange(4)
            return str(number), lambda _: number
        target, place = self.place(depth and depth - (kind > 1))
        if kind == 1:
            return target, lambda v: place(v)[0]
        (left, first), (right, second) = self.expression(depth - 1), self.expression(depth - 1)

        def assign(v):
            cell = place(v)
            cell[0] = first(v) & 7
            return cell[0]

        def increment(v):
            cell = place(v)
            cell[0] += 1
            return cell[0] - 1

        if kind == 2:
            return f"({target} = ({left}) & 7)", assign
        if kind == 3:
            return f"{target}++", increment
        if kind == 4:
            return f"({left} && {right})", lambda v: int(bool(first(v) and second(v)))
        if kind == 5:
            return f"({target} ? {left} : {right})", lambda v: first(v) if place(v)[0] else second(v)
        if kind == 6 or not self.functions:
            sign = self.chance.choice(list(OPERATORS))
            return f"({left} {sign} {right})", lambda v: int(OPERATORS[sign](first(v), second(v)))
        number = self.chance.randrange(len(self.functions))
        run, result = self.functions[number]

        def call(v):
            inner = {**v, "shared": place(v), "copied": [first(v)], "own": [0]}
            try:
                run(inner)
                return result(inner)
            except Returned as returned:
                return returned.args[0]

        return f"f{number}({target}, {left})", call

    def block(self, depth):
        statements = [self.statement(depth) for _ in range(self.chance.choice([1, 2]))]
        return " ".join(text for text, _ in statements), lambda v: [run(v) for _, run in statements]

    def statement(self, depth):
        kind, (text, value) = self.chance.randrange(5 if depth else 2), self.expression(2)

        def leave(v):
            raise Returned(value(v))

        if kind == 1 and depth < 2:
            return f"return {text};", leave
        if kind < 3:
            return f"{text};", value
        (body, run), (other, otherwise) = self.block(depth - 1), self.block(depth - 1)
        if kind == 3:
            return f"if ({text}) {{ {body} }} else {{ {other} }}", lambda v: run(v) if value(v) else otherwise(v)

        def loop(v):
            for _ in range(2):
                if not value(v):
                    break
                run(v)

        return f"{{ int n; for (n = 0; n < 2 && {text}; n++) {{ {body} }} }}", loop


@pytest.mark.parametrize("seed", range(50 * ROUNDS))
def test_random_programs(seed):
    programs = Programs(random.Random(seed))
    (first, one), (second, other) = programs.expression(3), programs.expression(3)
    v = {"g": [1], "h": [2], "u": [[3], [4]]}
    results = [one(v), other(v)]
    expected = (v["g"][0], v["h"][0], v["u"][0][0], v["u"][1][0], *results)
    process = f"process P() {{ state a, b; urgent a; init a; trans a -> b {{ assign r = {first}, s = {second}; }}; }}"
    model = parse_model(f"{programs.text}\nint r, s;\n{process} system P;", "xta")
    assert Network(model).initial.moves[0].steps[0].target.values == expected
    if seed % 10 == 0:
        state = smc.check(model, "Pr[<=1; 1](<> P.b)", run=0, jobs=1).run.steps[-1].state
        assert tuple(state[variable.name] for variable in model.variables) == expected
