"""From the syntax of a property to its formula, with names resolved against a model."""

from collections.abc import Mapping, Sequence
from typing import Literal, cast

from pta.errors import InputError, unknown_name
from pta.model import Model
from pta.model.expressions import (
    ActionTaken,
    Clock,
    Constant,
    Expression,
    InLocation,
    Operation,
    Operator,
    Parameter,
    Select,
    Value,
    Variable,
    constant,
)
from pta.model.operations import operation
from pta.model.properties import (
    Bound,
    Deadlocked,
    Filter,
    Probability,
    Quantified,
    Reward,
    Steady,
    Temporal,
    Threshold,
    is_path_formula,
    is_state_formula,
)
from pta.readers.filters import read_braces, read_filter
from pta.readers.parsing import Source, parse
from pta.readers.patterns import read_pattern
from pta.readers.prism.expressions import ExpressionReader, Syntax
from pta.readers.qualified import respelled
from pta.readers.trees import Token, Tree


class FormulaReader(ExpressionReader):
    def __init__(self, source: Source, model: Model, constants: Mapping[str, Value]) -> None:
        super().__init__(source)
        self.model = model
        self.meanings: dict[str, Expression] = {
            **{name: constant(value) for name, value in constants.items()},
            **model.definitions,
            **{name: Parameter(index) for index, name in enumerate(model.parameters)},
            **{name: Clock(index) for index, name in enumerate(model.clocks)},
            **{variable.name: Variable(index, variable.type) for index, variable in enumerate(model.variables)},
        }
        self.labels = dict(model.labels)
        self._in_path = False

    def formula(self, node: Syntax) -> Expression:
        """A whole property."""
        if isinstance(node, Token) and node.type == "PATTERN":
            return self._pattern(node)
        formula = self.read(node)
        if is_state_formula(formula) and (self.model.kind == "timed" or not self.model.automata):
            formula = self.typed(node, "bool", "a property")
        for part in (part for child in formula.children for part in child.walk()):
            if isinstance(part, Filter) and part.operator == "range":
                raise InputError("a range is no single number, so it must be the whole property", part.place)
        for query in (part for part in formula.walk() if isinstance(part, Probability | Steady | Reward)):
            if any(isinstance(part, Deadlocked) for part in query.walk()):
                raise self.source.error('on a timed model, "deadlock" is supported only under A and E', node)
        return formula

    def read(self, node: Syntax) -> Expression:
        if isinstance(node, Token):
            return self._label(node) if node.type == "QUOTED_NAME" else super().read(node)
        if node.data == "call" and node.children[0] == "multi":
            raise self.source.error(
                "'multi', a query with several objectives, is not supported", node, "ask each alone"
            )
        if node.data == "call" and node.children[0] == "filter":
            return read_filter(self, node)
        if node.data in ("expression", "limit", "group", "call"):
            return super().read(node)
        if node.data in ("probability", "steady", "reward"):
            return self._query(node)
        if node.data in ("temporal", "until"):
            return self._temporal(node)
        if node.data == "taken":
            return ActionTaken(self._action(node.children[2]))
        return self._location(*node.children) if node.data == "location" else self._indexed(node)

    def apply(self, operator: Operator, operands: Sequence[Expression], token: Token) -> Expression:
        result = super().apply(operator, operands, token)
        if operator not in ("=", "!=", "if") or is_state_formula(result):
            return result
        if operands[-1].type != "bool":
            if is_path_formula(operands[0]):
                raise self.source.error("a number cannot depend on a temporal formula", token)
            return result
        # Engines meet true or false formulas only under "and", "or" and "not".
        condition, then, otherwise = operands if operator == "if" else (*operands, operation("not", operands[1:]))
        if operator == "!=":
            then, otherwise = otherwise, then
        cases = [(condition, then), (self.apply("not", [condition], token), otherwise)]
        return self.apply("or", [self.apply("and", case, token) for case in cases], token)

    # Atoms

    def name(self, token: Token) -> Expression:
        name = token.strip("`")
        if name in self.meanings:
            return self.meanings[name]
        if "." in name:
            return self._qualified(name, token)
        if name == "accepting":
            places = [
                InLocation(number, index)
                for number, automaton in enumerate(self.model.automata)
                for index, location in enumerate(automaton.locations)
                if location.accepting
            ]
            if not places:
                raise self.source.error("the model has no accepting location", token)
            return operation("or", places)
        error = unknown_name("name", name, self.meanings, self.source.place(token))
        if name in self.labels:
            error.hint = f'a label is written in quotes: "{name}"'
        elif name in self._actions():
            error.hint = f"for the action just taken, write taken({name})"
        elif not (error.hint or "").startswith("did you mean"):
            error.hint = f"{error.hint}. If it is a constant, give it a value with --const {name}=VALUE"
        raise error

    def _qualified(self, name: str, token: Token) -> Expression:
        """A location or a variable, after the name of its automaton."""
        known = {
            f"{automaton.name}.{location.name}": InLocation(number, index)
            for number, automaton in enumerate(self.model.automata)
            for index, location in enumerate(automaton.locations)
        } | self.meanings
        if (name := respelled(name, known)) not in known:
            raise unknown_name("name", name, known, self.source.place(token))
        return known[name]

    def _label(self, token: Token) -> Expression:
        name = token[1:-1]
        if name in self.labels:
            return self.labels[name]
        if name in ("init", "deadlock") and not self.model.automata:
            raise self.source.error(f"a Python model has no label {token}", token, "keep a Boolean in its state")
        if name == "init" and self.model.initial_states is not None:
            return self.model.initial_states
        if name == "init":
            variables = enumerate(self.model.variables)
            values = [operation("=", [Variable(index, each.type), constant(each.initial)]) for index, each in variables]
            automata = enumerate(self.model.automata)
            places = [InLocation(index, each.initial) for index, each in automata if len(each.locations) > 1]
            return operation("and", [*values, *places])
        if name == "deadlock":
            return Deadlocked() if self.model.kind == "timed" else operation("not", [_can_move(self.model)])
        raise unknown_name("label", name, self.labels, self.source.place(token))

    def _location(
        self, _loc: Token, _open: Token, owner: Syntax, _close: Token, sign: Token, name: Token
    ) -> Expression:
        automaton = self._position("automaton", owner, [automaton.name for automaton in self.model.automata])
        locations = [location.name for location in self.model.automata[automaton].locations]
        atom = InLocation(automaton, self._position("location", name, locations))
        return atom if sign == "=" else operation("not", [atom])

    def _position(self, kind: str, node: Syntax, names: list[str]) -> int:
        written = node if isinstance(node, Token) else "".join(node.children)
        if (name := respelled(written.strip('`"'), names)) not in names:
            raise unknown_name(kind, name, names, self.source.place(node))
        return names.index(name)

    def _actions(self) -> list[str]:
        return list(dict.fromkeys(action for automaton in self.model.automata for action in automaton.alphabet))

    def _action(self, node: Syntax) -> str:
        actions = self._actions()
        return actions[self._position("action", node, actions)]

    def _indexed(self, node: Syntax) -> Expression:
        token, indices = node.children[0], node.children[2::3]
        name = token.strip("`")
        if "." in name:
            name = respelled(
                name, (known[: known.find("[", known.rfind("."))] for known in self.meanings if known[-1] == "]")
            )
        is_array = any(known.startswith(name + "[") for known in self.meanings)
        if token in ("A", "E") and len(indices) == 1:
            path = self.within(indices[0], in_path=True, what=None if is_array else "a path formula")
            if path.type == "bool":
                return Quantified("A" if token == "A" else "E", path)
        if not is_array:
            arrays = {known.partition("[")[0]: None for known in self.meanings if "[" in known}
            raise unknown_name("array", name, arrays, self.source.place(token))
        return self._cell(name, [self.typed(index, "int", "an index") for index in indices], token)

    def _cell(self, name: str, indices: list[Expression], token: Token) -> Expression:
        if not indices:
            if name not in self.meanings:
                raise self.source.error(f"'{name}' is an array, and needs an index", token)
            return self.meanings[name]
        rows = {known[: known.index("]", len(name)) + 1] for known in self.meanings if known.startswith(name + "[")}
        index, *rest = indices
        if not isinstance(index, Constant) and rows:
            first = min(int(row[len(name) + 1 : -1]) for row in rows)
            options = tuple(self._cell(f"{name}[{first + row}]", rest, token) for row in range(len(rows)))
            return Select(
                options, operation("-", [index, constant(first)]) if first else index, self.source.place(token)
            )
        if not isinstance(index, Constant) or f"{name}[{index.value}]" not in rows:
            raise self.source.error(f"the index is out of range: '{name}' has {len(rows)} cells", token)
        return self._cell(f"{name}[{index.value}]", rest, token)

    # Paths

    def within(self, node: Syntax, in_path: bool, what: str | None) -> Expression:
        outer, self._in_path = self._in_path, in_path
        result = self.read(node) if what is None else self.typed(node, "bool", what)
        self._in_path = outer
        return result

    def _temporal(self, node: Syntax) -> Expression:
        *before, sign, written_bound, last = node.children
        if not self._in_path:
            hint = "put it inside P=? [ ... ], A [ ... ] or E [ ... ]"
            raise self.source.error(f"'{sign}' speaks of a path, but a state formula is needed here", sign, hint)
        if not before and isinstance(last, Tree) and last.data == "expression":
            for inner in last.children[1:]:
                if (
                    isinstance(inner, Tree)
                    and inner.data == "temporal"
                    and any(part != "!" for part in last.children[:-1])
                ):
                    hint = f"write ({sign} a) & ({inner.children[0]} b), or {sign} (a & {inner.children[0]} b)"
                    raise self.source.error(f"it is ambiguous whether '{sign}' reaches this far", inner, hint)
        operands = tuple(self.typed(operand, "bool", f"an operand of '{sign}'") for operand in (*before, last))
        bound = None if written_bound is None else self._bound(written_bound)
        if sign not in ("W", "R"):
            return Temporal(sign.value, operands, bound)
        left, right = (self.apply("not", [operand], sign) for operand in operands)
        failure = (left, right) if sign == "R" else (right, self.apply("and", [left, right], sign))
        return operation("not", [Temporal("U", failure, bound)])

    def _bound(self, node: Syntax) -> Bound:
        parts, steps = node.children, self.model.kind in ("dtmc", "mdp")
        if isinstance(parts[0], Tree):
            unit, parts = parts[0].children[1], parts[1:]
            if unit not in ("steps", "time"):
                raise self.source.error("bounds on rewards are not supported", unit, "the units are {time} and {steps}")
            steps = steps or unit == "steps"
        sign, *ends = parts[0], *(self._end(part, steps) for part in parts[1::2])
        if sign in ("<", "<="):
            return Bound(None, ends[0], high_strict=sign == "<", steps=steps)
        if sign in (">", ">="):
            return Bound(ends[0], None, low_strict=sign == ">", steps=steps)
        low, high = ends[0], ends[-1]
        if isinstance(low, Constant) and isinstance(high, Constant) and low.value > high.value:
            raise self.source.error(f"the interval [{low.value}, {high.value}] is empty", sign)
        return Bound(low, high, steps=steps)

    def _end(self, node: Syntax, steps: bool) -> Expression:
        if node.data == "sweep":
            raise self.source.error("a range of bounds is read only where a sweep is possible", node, "give one value")
        end = self.typed(node, "real", "a bound")
        leaves = [part for part in end.walk() if not isinstance(part, Operation | Constant)]
        if leaves and all(isinstance(leaf, Parameter) for leaf in leaves):
            return end
        value = self.known(end, node, "a bound").value
        if value < 0:
            raise self.source.error("a bound cannot be negative", node)
        if steps and value.denominator != 1:
            raise self.source.error(f"a bound in steps must be a whole number, not {value}", node)
        return constant(int(value)) if steps else end

    # Queries

    def _query(self, node: Syntax) -> Expression:
        letter = node.children[0]
        opening = next(index for index, child in enumerate(node.children) if child == "[")
        *options, written_threshold = node.children[1:opening]
        body, following = node.children[opening + 1 : opening + 3]
        threshold = self._threshold(written_threshold, node)
        optimum = self._optimum(letter[1:] or next((option for option in options if isinstance(option, Token)), ""))
        query: Expression
        if node.data == "probability":
            query = Probability(self.within(body, True, "a path formula"), threshold, optimum)
        elif node.data == "steady":
            query = Steady(self.within(body, False, "the operand of 'S'"), threshold)
        elif optimum and self.model.kind == "timed":
            raise self.source.error(f"'R{optimum}' is not supported on a timed model", letter)
        else:
            structure = self._structure(next((option for option in options if isinstance(option, Tree)), None), letter)
            query = Reward(structure, *self._measure(*body.children), threshold, optimum)
        return query if following == "]" else read_braces(self, query, following)

    def _measure(self, first: Syntax, *rest: Syntax) -> tuple[Literal["C", "I", "F", "S"], Expression | None]:
        hint = "write C, C<=t, I=t, F target or S"
        if isinstance(first, Token) and (first, *rest[:1], *rest[2:]) in (("S",), ("C",), ("C", "<="), ("I", "=")):
            letter = cast(Literal["C", "I", "S"], first.value)
            return letter, self._end(rest[1], self.model.kind in ("dtmc", "mdp")) if rest else None
        if isinstance(first, Token) and first in ("C", "I"):
            raise self.source.error("unknown reward measure", first, hint)
        if isinstance(first, Tree):
            match self.within(first, True, "the target of a reward"):
                case Temporal("F", (goal,), None) if not is_path_formula(goal):
                    return "F", goal
        raise self.source.error("a reward over a path formula (LTL) is not supported", first, hint)

    def _optimum(self, word: Syntax) -> Literal["min", "max"] | None:
        if word not in ("", "min", "max"):
            raise self.source.error(f"syntax error: unexpected '{word}'", word, "expected 'min', 'max' or a threshold")
        if not word or self.model.kind in ("dtmc", "ctmc"):  # a chain leaves no choice
            return None
        return "min" if word == "min" else "max"

    def _threshold(self, node: Syntax, query: Syntax) -> Threshold | None:
        relation, written = node.children
        if written == "?":
            return None
        value = self.value(written, "real", "a threshold")
        if query.data != "reward" and not 0 <= value <= 1:
            raise self.source.error("a probability lies between 0 and 1, and this threshold does not", written)
        if not (value == 0 or 1e-300 < value < 1e300 or -1e300 < value < -1e-300):
            raise self.source.error("the size of a threshold must lie between 1e-300 and 1e300, or be 0", written)
        return Threshold(relation.value, value)

    def _structure(self, node: Syntax, letter: Token) -> int:
        names = [structure.name for structure in self.model.rewards]
        if not names:
            raise self.source.error("the model has no rewards", letter)
        if node is None:
            return 0
        written = node.children[1]
        if isinstance(written, Token):
            return self._position("reward structure", written, names)
        number = int(self.value(written, "int", "the number of a reward structure"))
        if not 1 <= number <= len(names):
            raise self.source.error(f"the reward structures are numbered from 1 to {len(names)}", written)
        return number - 1

    def _pattern(self, token: Token) -> Expression:
        outer, start = self.source, token.start

        def action(name: str, offset: int) -> str:
            if (name := respelled(name, self._actions())) not in self._actions():
                raise unknown_name("action", name, self._actions(), outer.at_offset(start + offset))
            return name

        def duration(text: str, offset: int) -> Expression:
            self.source = Source(outer.name, text, outer.at_offset(start + offset))
            try:
                return self._end(parse("properties", self.source, "start_limit").children[0], steps=False)
            finally:
                self.source = outer

        return read_pattern(token.value, outer.place(token), action, duration)


def _can_move(model: Model) -> Expression:
    """Whether some step of an untimed model is enabled."""

    def offers(number: int, action: str | None) -> Expression:
        edges = [edge for edge in model.automata[number].locations[0].edges if edge.action == action]
        rates = [
            operation(">", [operation("+", [each.weight for each in edge.branches]), constant(0)]) for edge in edges
        ]
        return operation("or", [operation("and", [edge.guard, rate]) for edge, rate in zip(edges, rates, strict=True)])

    if any(len(automaton.locations) > 1 for automaton in model.automata):
        raise InputError('the label "deadlock" is supported only for models in the PRISM language')
    sharing: dict[str, list[Expression]] = {}
    for number, automaton in enumerate(model.automata):
        for action in automaton.alphabet:
            sharing.setdefault(action, []).append(offers(number, action))
    alone = [offers(number, None) for number in range(len(model.automata))]
    return operation("or", [*alone, *(operation("and", parties) for parties in sharing.values())])
