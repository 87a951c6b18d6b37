"""Random programs on arrays, each written both as a model and in Python.

Python's lists are shared as IMITATOR's arrays are, so running the Python text tells what a step must give.
"""

import copy
import random
from dataclasses import dataclass, replace
from textwrap import indent

TYPES = ["int", "int array(2)", "int array(2) array(2)"]  # by their number of dimensions
START = {"i": 0, "r": 3, "u": [4, 5], "v": [6, 7], "g": [[8, 9], [10, 11]], "h": [[12, 13], [14, 15]]}
GLOBALS = {"i": 0, "r": 0, "u": 1, "v": 1, "g": 2, "h": 2}


def both(model, python, *parts):
    return model.format(*(part[0] for part in parts)), python.format(*(part[1] for part in parts))


def same(text, *parts):
    return both(text, text, *parts)


@dataclass
class Writer:
    """Each method returns a pair of texts: the model's and Python's."""

    chance: random.Random
    names: dict  # name -> dimensions
    writable: list
    functions: list  # (name, dimensions of the arguments, dimensions of the result or None)
    arguments: tuple = ()
    depth: int = 0

    def deeper(self):
        return replace(self, names=dict(self.names), writable=list(self.writable), depth=self.depth + 1)

    def index(self):
        return self.chance.choice([same("0"), same("1"), both("mod(i, 2)", "i % 2")])

    def reference(self, dimensions, among):
        fitting = [name for name in among if self.names[name] >= dimensions]
        if not fitting:
            return None
        weights = [(1 if name in GLOBALS else 4) * (2 if self.names[name] == 1 else 1) for name in fitting]
        (name,) = self.chance.choices(fitting, weights)
        extra = self.names[name] - dimensions
        return same(name + "[{}]" * extra, *(self.index() for _ in range(extra)))

    def call(self, results):
        fitting = [each for each in self.functions if each[2] in results]
        if not fitting or self.depth > 3:
            return None
        name, formals, _ = self.chance.choice(fitting)
        return same(f"{name}({', '.join(['{}'] * len(formals))})", *map(self.deeper().value, formals))

    def value(self, dimensions):
        roll, inner = self.chance.random(), self.deeper()
        if roll < 0.25 and (call := self.call([dimensions])):
            return call
        if dimensions == 0 and roll > 0.6:
            if roll > 0.8 and self.depth < 3:
                return same("({} + 2 * {})", inner.value(0), inner.value(0))
            return same(str(self.chance.randrange(20, 99)))
        if dimensions and roll > 0.85:
            return same("[{}, {}]", inner.value(dimensions - 1), inner.value(dimensions - 1))
        if dimensions and roll > 0.75:
            return both("array_copy({})", "list({})", inner.value(dimensions))
        if dimensions and roll > 0.7:
            return both("array_append([{}], [{}])", "[{}] + [{}]", *(inner.value(dimensions - 1) for _ in "ab"))
        return self.reference(dimensions, self.names)

    def condition(self):
        tests = [both("mod({}, 2) = 0", "{} % 2 == 0", self.value(0)) for _ in "ab"]
        return self.chance.choice([tests[0], both("{} & {}", "{} and {}", *tests), both("{} | {}", "{} or {}", *tests)])

    def statement(self):
        roll, fresh = self.chance.random(), f"w{self.depth}_{len(self.names)}"
        if roll < 0.3 and (call := self.call([None, 0, 1, 2])):
            return both("{};", "{}", call)
        if 0.3 < roll < 0.45:
            dimensions = self.chance.choice([0, 1, 1, 1, 2])
            value = self.value(dimensions)
            self.names[fresh] = dimensions
            self.writable.append(fresh)
            return both(f"var {fresh} : {TYPES[dimensions]} = {{}};", f"{fresh} = {{}}", value)
        if 0.45 < roll < 0.52 and self.depth < 2:
            blocks = (self.deeper().block(indented=True) for _ in "ab")
            return both("if {} then {} else {} end", "if {}:\n{}\nelse:\n{}", self.condition(), *blocks)
        if 0.52 < roll < 0.56 and self.depth < 2:
            body = self.deeper().block(indented=True)
            return both(f"for {fresh} from 0 to 1 do {{}} done", f"for {fresh} in range(2):\n{{}}", body)
        dimensions = self.chance.choice([0, 0, 0, 0, 0, 0, 1, 1, 2])
        target = self.reference(dimensions, self.writable)
        if target is None or (dimensions and target[0] in self.arguments):
            return both("if True then end", "pass")
        # The value is worked out first, and then where it goes. A call could make that order matter.
        value = (replace(self, functions=[]) if "mod" in target[0] else self).value(dimensions)
        return both("{} <- {};", "{} = {}", target, value)

    def block(self, indented=False, most=2):
        model, python = zip(*(self.statement() for _ in range(self.chance.randint(1, most))), strict=True)
        return "\n".join(model), indent("\n".join(python), "    " * indented)


def _function(chance, name, functions, pure):
    formals = {f"a{number}": chance.choice([0, 1, 1, 1, 2]) for number in range(chance.randint(0, 2))}
    result = chance.choice([None, 0, 0, 1, 2])
    is_pure = bool(result) or chance.random() < 0.4  # one that returns an array cannot change variables
    writable = [*formals, *(() if is_pure else GLOBALS)]
    writer = Writer(chance, GLOBALS | formals, writable, list(pure if is_pure else functions), tuple(formals))
    body = writer.block(indented=True, most=3)
    end = same("") if result is None else same("return {}", writer.value(result))
    functions.append((name, list(formals.values()), result))
    pure += functions[-1:] * is_pure
    typed = ", ".join(f"{formal} : {TYPES[dimensions]}" for formal, dimensions in formals.items())
    return both(
        f"function {name}({typed}) : {'void' if result is None else TYPES[result]} begin\n{{}}\n{{}} end",
        f"def {name}({', '.join(formals)}):\n    global {', '.join(GLOBALS)}\n{{}}\n    {{}}",
        body,
        end,
    )


def program(seed):
    """A model whose automata take one step together, and the values of its variables' cells after that step."""
    chance, functions, pure = random.Random(seed), [], []
    definitions = [_function(chance, f"f{number}", functions, pure) for number in range(chance.randint(1, 3))]
    names = "AB"[: chance.choice([1, 1, 2])]
    updates = [Writer(chance, dict(GLOBALS), list(GLOBALS), functions).block(most=3) for _ in names]
    start = [*(f"loc[{name}] := one" for name in names), *(f"{name} := {value}" for name, value in START.items())]
    lines = ["var", *(f"{name} : {TYPES[dimensions]};" for name, dimensions in GLOBALS.items())]
    lines += (model for model, _ in definitions)
    for name, (update, _) in zip(names, updates, strict=True):
        lines.append(f"automaton {name} actions: a; urgent loc one: invariant True when True sync a do {{")
        lines.append(f"{update}\n}} goto two; loc two: invariant True end")
    lines.append(f"init := {{ discrete = {', '.join(start)}; }}")
    state = copy.deepcopy(START)
    exec("\n".join(python for _, python in definitions + updates), state)
    return "\n".join(lines), dict(cell for name in START for cell in _cells(name, state[name]))


def _cells(name, value):
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _cells(f"{name}[{index}]", item)
    else:
        yield name, value
