"""From the syntax of a PRISM file to the model. Each module becomes an automaton with one location."""

import functools
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction

from pta.errors import InputError, Place, unknown_name
from pta.model import (
    ONE,
    SUM_TOLERANCE,
    Automaton,
    Branch,
    Declaration,
    Edge,
    Location,
    Model,
    ModelKind,
    RewardItem,
    Rewards,
)
from pta.model.expressions import (
    FALSE,
    Assign,
    Clock,
    Constant,
    Expression,
    Operation,
    Statement,
    Value,
    Variable,
    constant,
)
from pta.model.operations import operation
from pta.readers.parsing import Source, parse
from pta.readers.prism.expressions import Syntax, constant_type
from pta.readers.prism.names import MissingValue, PrismNames, Renamed
from pta.readers.prism.timing import TimingRules
from pta.readers.trees import Token

_KINDS: dict[str, ModelKind] = {
    "dtmc": "dtmc", "probabilistic": "dtmc", "ctmc": "ctmc", "stochastic": "ctmc",
    "mdp": "mdp", "nondeterministic": "mdp", "pta": "timed",
}  # fmt: skip


@functools.lru_cache(maxsize=8)
def _parse(text: str, name: str) -> tuple[Source, Mapping[str, list[Syntax]]]:
    """The file's items by their sort."""
    source = Source(name, text)
    items: dict[str, list[Syntax]] = defaultdict(list)
    for item in parse("prism", source).children:
        if isinstance(item, Token):
            word = item.replace('"', " ").split()[0]
            hint = "without it, all modules synchronise on their common actions" if word == "system" else None
            raise source.error(f"'{word}' is not supported", item, hint)
        items["module" if item.data == "renamed_module" else item.data].append(item)
    return source, items


def build_model(text: str, source: str, constants: Mapping[str, Value], parameters: Collection[str]) -> Model:
    """Read a model. In a `pta`, a constant that is used but has no value becomes a timing parameter."""
    try:
        builder = _Builder(*_parse(text, source), constants, parameters)
        model = builder.build()
        if unused := builder.unused_parameters():
            model = _Builder(*_parse(text, source), constants, parameters, unused).build()
    except RecursionError:
        raise InputError(f"{source}: expressions or definitions are nested too deeply") from None
    return model


@dataclass
class _Module:
    name: str
    parts: list[Syntax]
    reader: Renamed
    owned: set[str] = field(default_factory=set)


class _Builder:
    def __init__(
        self,
        source: Source,
        items: Mapping[str, list[Syntax]],
        given: Mapping[str, Value],
        requested: Collection[str],
        unused: Collection[str] = (),
    ) -> None:
        self.source, self.items = source, items
        self.kind = self._kind()
        self.names = PrismNames(source, given, self.kind == "timed")
        self.timing = TimingRules(self.names)
        self.variables: list[tuple[Syntax, Renamed]] = []
        self.clocks: list[str] = []
        self.globals = _Module("", [item.children[0] for item in items["global_variable"]], Renamed(self.names, {}))
        self._declare_constants(requested, unused)

    def build(self) -> Model:
        modules = self._modules()
        for module in (self.globals, *modules):
            self._declare_variables(module)
        variables = [self._declaration(*variable) for variable in self.variables]
        variables, initial_states = self._apply_init_block(variables)
        automata = tuple(self._automaton(module) for module in modules)
        labels = self._labels()
        rewards = self._rewards({action for automaton in automata for action in automaton.alphabet})
        self.timing.finish()
        definitions = {}
        for name in (*self.names.constants, *self.names.formulas):
            with suppress(MissingValue):  # the model does without it
                definitions[name] = self.names.name(self.names.declared[name])
        at_zero = [operation("=", [Clock(index), constant(0)]) for index in range(len(self.clocks))]
        return Model(
            self.kind,
            automata,
            tuple(variables),
            tuple(self.clocks),
            tuple(self.names.parameters),
            initial_constraint=operation("and", at_zero),
            simultaneous_updates=True,
            definitions={name: value for name, value in definitions.items() if name not in self.names.parameters},
            labels=labels,
            rewards=rewards,
            source=self.source.name,
            initial_place=next((self.source.place(item) for item in self.items["initial_states"]), None),
            initial_states=initial_states,
        )

    def unused_parameters(self) -> list[str]:
        used = {self.names.parameters[index] for index in self.timing.used}
        return [name for name in self.names.parameters if name not in used and name not in self.names.requested]

    def _kind(self) -> ModelKind:
        words = [item.children[0] for item in self.items["model_type"]]
        if len(words) > 1:
            raise self.source.error("the model's type is given twice", words[1])
        if words and words[0] not in _KINDS:
            raise self.source.error(f"'{words[0]}' models are not supported", words[0], "use dtmc, ctmc, mdp or pta")
        if words:
            return _KINDS[words[0]]
        parts = [part for module in self.items["module"] if module.data == "module" for part in module.children[1:]]
        return "timed" if any(part.data == "variable" and part.children[1] == "clock" for part in parts) else "mdp"

    def _declare_constants(self, requested: Collection[str], unused: Collection[str]) -> None:
        names = self.names
        names.requested = requested
        for item in self.items["constant"]:
            keyword, token, body = item.children
            name, is_number = token.value, constant_type(keyword) != "bool"
            names.declare(name, token)
            names.constants[name] = item
            if name in requested and not is_number:
                raise self.source.error(f"'{name}' is a Boolean, and cannot be a parameter", token)
            implicit = names.timed and is_number and body is None and name not in unused
            if name not in names.given and (name in requested or implicit):
                names.parameters.append(name)
        for name in (*names.given, *requested):
            if name not in names.constants:
                raise unknown_name("constant", name, names.constants)
        for item in self.items["formula"]:
            token, body = item.children
            names.declare(token.value, token)
            names.formulas[token.value] = body

    def _modules(self) -> list[_Module]:
        if not self.items["module"]:
            raise InputError("the model has no module", self.source.at(1, 1))
        written = {item.children[0].value: item.children[1:] for item in self.items["module"] if item.data == "module"}
        modules: dict[str, _Module] = {}
        for item in self.items["module"]:
            name, *parts = item.children
            if name.value in modules:
                raise self.source.error(f"the module '{name}' is declared twice", name)
            renaming: dict[str, Token] = {}
            if item.data == "renamed_module":
                base, *pairs = parts
                if base.value not in written:
                    raise unknown_name("module to copy", base, written, self.source.place(base))
                for old, new in (pair.children for pair in pairs):
                    if old.value in renaming:
                        raise self.source.error(f"'{old}' is renamed twice", old)
                    renaming[old.value] = new
                parts = written[base.value]
                for part in parts:
                    if part.data == "variable" and part.children[0].value not in renaming:
                        raise self.source.error(f"'{name}' must rename the variable '{part.children[0]}'", name)
            modules[name.value] = _Module(name.value, parts, Renamed(self.names, renaming))
        return list(modules.values())

    def _declare_variables(self, module: _Module) -> None:
        for part in module.parts:
            if part.data != "variable":
                continue
            written, sort, initial = part.children
            token = module.reader.rename(written)
            self.names.declare(token.value, token)
            module.owned.add(token.value)
            if initial is not None and self.items["initial_states"]:
                raise self.source.error("a model with 'init ... endinit' gives no variable its own 'init'", initial)
            if sort != "clock":
                self.names.meanings[token.value] = Variable(len(self.variables), "bool" if sort == "bool" else "int")
                self.variables.append((part, module.reader))
            elif self.kind != "timed":
                raise self.source.error(f"a {self.kind} has no clocks", token, "declare the model as 'pta'")
            elif initial is not None:
                raise self.source.error("a clock starts at 0 and takes no 'init'", initial)
            else:
                self.names.meanings[token.value] = Clock(len(self.clocks))
                self.clocks.append(token.value)

    def _declaration(self, part: Syntax, reader: Renamed) -> Declaration:
        written, sort, initial = part.children
        token = reader.rename(written)
        name, place = token.value, self.source.place(token)
        if sort == "bool":
            value = initial is not None and reader.value(initial, "bool", f"the initial value of '{name}'")
            return Declaration(name, "bool", value, None, place)
        start = None if initial is None else reader.value(initial, "int", f"the initial value of '{name}'")
        if sort == "int":
            return Declaration(name, "int", start or 0, None, place)
        low, high = (int(reader.value(end, "int", f"a bound of '{name}'")) for end in sort.children)
        if low > high:
            raise InputError(f"the range of '{name}' is empty: [{low}..{high}]", place)
        if start is not None and not low <= start <= high:
            raise self.source.error(f"'{name}' starts at {start}, outside its range [{low}..{high}]", initial)
        return Declaration(name, "int", low if start is None else start, (low, high), place)

    def _apply_init_block(self, variables: list[Declaration]) -> tuple[list[Declaration], Expression | None]:
        """Use a block that gives every variable one value. Return any other as the set of initial states."""
        if not self.items["initial_states"]:
            return variables, None
        block, *others = self.items["initial_states"]
        if others:
            raise self.source.error("'init ... endinit' is given twice", others[0])
        states = self.globals.reader.typed(block.children[1], "bool", "the set of initial states")
        self.timing.discrete(states, self.source.place(block))
        conjuncts = states.operands if isinstance(states, Operation) and states.operator == "and" else (states,)
        values: dict[int, Value] = {}
        for conjunct in conjuncts:
            match conjunct:
                case Variable(index):
                    values[index] = True
                case Operation("not", (Variable(index),)):
                    values[index] = False
                case Operation("=", (Variable(index), Constant(value, "int" | "bool"))):
                    bounds = variables[index].range
                    if bounds and not bounds[0] <= value <= bounds[1]:
                        raise self.source.error(f"'{variables[index].name}' starts outside its range", block)
                    values[index] = value
        if len(values) == len(conjuncts) == len(variables):
            return [replace(variable, initial=values[index]) for index, variable in enumerate(variables)], None
        if self.kind == "timed":
            raise self.source.error("in a pta, 'init ... endinit' must give every variable one value", block)
        return variables, states

    def _automaton(self, module: _Module) -> Automaton:
        invariants, edges, alphabet = [], [], {}
        for part in module.parts:
            if part.data == "invariant":
                if self.kind != "timed":
                    raise self.source.error(f"a {self.kind} has no invariants", part, "declare the model as 'pta'")
                invariants.append(self._condition(part.children[1], module.reader, "an invariant"))
            elif part.data == "command":
                edge = self._edge(part, module)
                alphabet[edge.action] = True  # even a command that is never enabled makes its module block the action
                if edge.guard != FALSE and edge.branches:
                    edges.append(edge)
        location = Location(module.name, tuple(edges), operation("and", invariants))
        return Automaton(module.name, (location,), tuple(action for action in alphabet if action is not None))

    def _condition(self, node: Syntax, reader: Renamed, what: str) -> Expression:
        return self.timing.condition(reader.typed(node, "bool", what), self.source.place(node))

    def _edge(self, command: Syntax, module: _Module) -> Edge:
        opening, label, condition, *outcomes = command.children
        action = None if label is None else module.reader.rename(label).value
        guard = self._condition(condition, module.reader, "a guard")
        what = "a rate" if self.kind == "ctmc" else "a probability"
        branches = []
        for outcome in outcomes:
            weight: Expression = ONE
            if outcome.data == "branch":
                written, outcome = outcome.children
                if not isinstance(written, Token) and written.data == "interval":
                    raise self.source.error("intervals of probabilities are not supported", written)
                weight = self.timing.discrete(module.reader.typed(written, "real", what), self.source.place(written))
                if isinstance(weight, Constant) and weight.value < 0 and guard != FALSE:
                    raise self.source.error(f"{what} cannot be negative, but this one is", written)
            branch = Branch(0, self._update(outcome, module, action), weight)
            if not (isinstance(weight, Constant) and weight.value == 0):
                branches.append(branch)
        place = self.source.place(opening)
        if self.kind != "ctmc" and guard != FALSE:
            branches = _normalised(branches, place)
        return Edge(guard, action, tuple(branches), place)

    def _update(self, update: Syntax, module: _Module, action: str | None) -> tuple[Statement, ...]:
        assigned: dict[Expression, Expression] = {}
        for assignment in update.children:
            primed, written = assignment.children
            name, place = str(module.reader.renaming.get(primed[:-1], primed[:-1])), self.source.place(primed)
            target = self.names.resolve(name, primed)
            if name in self.names.constants or name in self.names.formulas:
                raise InputError(f"'{name}' is not a variable, and cannot be updated", place)
            if name in self.globals.owned and action is not None:
                raise InputError(f"a command with an action cannot update the global variable '{name}'", place)
            if name not in module.owned and name not in self.globals.owned:
                raise InputError(f"the module '{module.name}' cannot update '{name}', which belongs to another", place)
            if target in assigned:
                raise InputError(f"'{name}' is updated twice", place)
            value = module.reader.typed(written, target.type, f"the new value of '{name}'")
            assigned[target] = (self.timing.reset if isinstance(target, Clock) else self.timing.discrete)(value, place)
        if not assigned:
            return ()
        return (Assign(tuple(assigned), tuple(assigned.values()), self.source.place(update.children[0].children[0])),)

    def _labels(self) -> dict[str, Expression]:
        labels: dict[str, Expression] = {}
        for quoted, body in (item.children for item in self.items["label"]):
            if quoted[1:-1] in labels:
                raise self.source.error(f"the label {quoted} is declared twice", quoted)
            labels[quoted[1:-1]] = self._condition(body, self.globals.reader, "a label")
        return labels

    def _rewards(self, actions: Collection[str]) -> tuple[Rewards, ...]:
        structures: list[Rewards] = []
        for block in self.items["rewards"]:
            _, quoted, *lines = block.children
            name = quoted[1:-1] if quoted else ""
            if name and any(structure.name == name for structure in structures):
                raise self.source.error(f"the reward structure {quoted} is declared twice", quoted)
            items = []
            for line in lines:
                *_, guard, value = line.children
                label = line.children[0] if line.data == "step_reward" else None
                if label is not None and label.value not in actions:
                    raise unknown_name("action", label, actions, self.source.place(label))
                place = self.source.place(line)
                condition = self.timing.discrete(self.names.typed(guard, "bool", "a reward's guard"), place)
                amount = self.timing.discrete(self.names.typed(value, "real", "a reward"), place)
                items.append(RewardItem(condition, amount, line.data == "step_reward", label and label.value))
            structures.append(Rewards(name, tuple(items)))
        return tuple(structures)


def _normalised(branches: list[Branch], place: Place) -> list[Branch]:
    """Check constant probabilities, and make their sum exactly 1. The others are checked in each state."""
    weights = [branch.weight.value for branch in branches if isinstance(branch.weight, Constant)]
    total = Fraction(sum(weights))
    if len(weights) < len(branches) or total == 1:
        return branches
    if abs(total - 1) > SUM_TOLERANCE:
        raise InputError(
            f"the probabilities of this command sum to {float(min(total, Fraction(10**300))):.10g}, not 1", place
        )
    return [replace(branch, weight=operation("/", [branch.weight, constant(total)])) for branch in branches]
