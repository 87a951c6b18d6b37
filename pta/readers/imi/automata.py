"""Automata, written out or made from templates."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from pta.errors import InputError, Place, unknown_name
from pta.linear import Number
from pta.model import Automaton, Branch, Edge, Location, RateInterval
from pta.model.expressions import Clock, Constant, Draw, Expression, InLocation, Statement, TakesEdge
from pta.model.operations import as_real
from pta.readers.imi.expressions import ImiExpressionReader
from pta.readers.imi.includes import Items
from pta.readers.imi.names import Data, ImiNames, cells, mapped
from pta.readers.imi.order import accesses, double_write, simultaneous, too_intricate
from pta.readers.imi.references import with_shared_arrays
from pta.readers.imi.rewards import RewardReader
from pta.readers.imi.sharing import check_update
from pta.readers.imi.statements import DISCRETE_TYPES, BodyReader, data_for, read_type
from pta.readers.infallible import is_plain_condition, is_plain_update
from pta.readers.linearity import check_convex, check_guard
from pta.readers.parsing import warn
from pta.readers.repeats import reads_the_same_anywhere
from pta.readers.trees import Node, Token, Tree, parts


class Blueprint(NamedTuple):
    """An automaton before it is built: its body, and the scope that holds a template's arguments."""

    name: str
    place: Place
    scope: ImiExpressionReader
    body: Tree


def blueprints(items: Items, names: ImiNames) -> Iterator[Blueprint]:
    """In IMITATOR's order: automata, then single instances, then those of a forall."""
    for source, tree in items["automaton"]:
        name, body = parts(tree)
        scope = ImiExpressionReader(names, source)
        yield Blueprint(scope.label(name), source.place(name), scope, body)
    templates = {}
    for source, tree in items["template"]:
        name, formals, body = parts(tree)
        if name in templates:
            raise source.error(f"the template '{name}' is defined twice", name)
        templates[name] = (ImiExpressionReader(names, source), formals, body)
    calls = [(ImiExpressionReader(names, source), tree) for source, tree in items["instance"]]
    for source, tree in items["instances"]:
        each, call = parts(tree)
        calls += ((scope, call) for scope in ImiExpressionReader(names, source).each(*parts(each)))
    for caller, tree in calls:
        instance, template, *arguments = parts(tree)
        if template not in templates:
            raise unknown_name("template", template, templates, caller.source.place(template))
        scope, formals, body = templates[template]
        if len(arguments) != len(formals.children):
            raise caller.source.error(f"'{template}' takes {len(formals.children)} arguments", template)
        place = caller.source.place(instance)
        names.expand(sum(len(parts(part)) for part in body.children), place)
        yield Blueprint(caller.label(instance), place, _bind(scope, formals, caller, arguments), body)


def _bind(
    scope: ImiExpressionReader, formals: Tree, caller: ImiExpressionReader, arguments: list[Node]
) -> ImiExpressionReader:
    """A variable is passed by reference."""
    bound: dict[str, Data] = {}
    aliases = {}
    for (formal, type_tree), argument in zip(map(parts, parts(formals)), arguments, strict=True):
        word, dimensions = read_type(scope, type_tree)
        if formal in bound or formal in aliases:
            raise scope.source.error(f"the argument '{formal}' is declared twice", formal)
        if word == "action":
            first = (parts(argument) or [argument])[0]
            is_reference = argument is first or getattr(argument, "data", None) == "indexed"
            if not (is_reference and isinstance(first, Token) and first.type == "NAME"):
                raise caller.source.error(f"'{formal}' must be given the name of an action", argument)
            aliases[formal] = caller.label(argument)
            continue
        kind = DISCRETE_TYPES.get(word, "real") if isinstance(word, str) else word
        data = data_for(caller, argument, kind, dimensions)
        if word == "clock" and not all(isinstance(value, Clock) for value in cells(data)):
            raise caller.source.error(f"'{formal}' must be given a clock", argument)
        bound[formal] = mapped(_widened, data) if kind == "real" else data
    return replace(scope, bound=bound, aliases=aliases)


def _widened(value: Expression) -> Expression:
    return as_real(value) if isinstance(value, Constant) else value


class _Translations(NamedTuple):
    """What the phrases of one scope mean, by their spelling. Generated models repeat them thousands of times."""

    conditions: dict[str, Expression]
    updates: dict[str, tuple[Statement, ...]]
    effects: dict[str, tuple[str | None, tuple[Statement, ...]]]  # an action and updates


@dataclass(eq=False, repr=False)
class AutomatonReader:
    """Builds automata with sequential updates, and notes which versions of IMITATOR their spelling allows."""

    names: ImiNames
    before_3_4: bool = False
    since_3_4: bool = False
    maybe_older: bool = False  # `synclabs`, which 3.4 renames but still reads
    two_phases: set[Place | None] = field(default_factory=set)  # the edges with a `seq` block
    inlined: set[Place | None] = field(default_factory=set)  # the edges whose arrays needed references
    initially: dict[int, int] = field(default_factory=dict)
    senders: dict[str, str] = field(default_factory=dict)  # the automaton that marks each action
    rewards: RewardReader = field(default_factory=RewardReader)

    def __post_init__(self) -> None:
        self._known = self._outside_templates = _Translations({}, {}, {})

    def build(self, blueprint: Blueprint) -> Automaton:
        name, place, scope, body = blueprint
        if name in self.names.automata:
            raise InputError(f"the automaton '{name}' is defined twice", place)
        alphabet: dict[str, None] = {}
        indices: dict[str, int] = {}
        self.names.automata[name] = (len(self.names.automata), indices)
        trees = [part for part in parts(body) if part.data == "location"]
        for tree in trees:
            location = tree.children[1]
            if location in indices:
                raise scope.source.error(f"'{name}' has two locations named '{location}'", location)
            indices[str(location)] = len(indices)
        if not trees:
            raise InputError(f"the automaton '{name}' has no location", place)
        for part in parts(body):
            if part.data == "alphabet":
                self.maybe_older |= part.children[0] == "synclabs"
                for action, mark in _actions(scope, part.children[1:]):
                    alphabet[action] = None
                    if mark and self.senders.setdefault(action, name) != name:
                        message = f"both '{self.senders[action]}' and '{name}' are marked as the sender of '{action}'"
                        raise scope.source.error(message, mark, "keep the ! only in the automaton that times it")
            elif part.data == "initially":
                self.before_3_4 = True
                start, constraint = part.children
                if start in indices:
                    self.initially[len(self.names.automata) - 1] = indices[start]
                if constraint is not None and constraint != "True":
                    warn("as in IMITATOR, only 'init' constrains the start, not 'initially'", scope.source.place(start))
        self._known = _Translations({}, {}, {}) if scope.bound or scope.aliases else self._outside_templates
        locations = tuple([self._location(scope, tree.children, indices, alphabet) for tree in trees])
        sends = tuple(action for action in alphabet if self.senders.get(action) == name)
        return Automaton(name, locations, tuple(alphabet), sends=sends)

    def _location(
        self, scope: ImiExpressionReader, nodes: list[Any], indices: dict[str, int], alphabet: dict[str, None]
    ) -> Location:
        marked, name, cost, invariant, *rest = nodes
        marks = marked.children if marked else ()
        place = scope.source.place(name)
        automaton, index = len(self.names.automata) - 1, indices[name]
        if cost:
            hint = "remove the [...], or write reward { ... } after the invariant"
            raise scope.source.error("costs on locations are not supported", cost, hint)
        rates: dict[str, dict[int, Number | RateInterval]] = {}
        delay = None
        edges: list[Edge] = []
        for part in rest:
            if part.data == "edge":
                edges.append(self._edge(scope, part.children, indices, alphabet, (automaton, index, len(edges))))
            elif part.data == "reward":
                self.rewards.add_rate(scope, part, InLocation(automaton, index))
            elif part.data == "delay":
                if delay is not None or "urgent" in marks:
                    raise scope.source.error(f"'{name}' is urgent or has a delay already", part)
                delay = _delay(scope, part.children[0])
            else:
                stated = rates.setdefault(part.data, {})
                for entry in part.children:
                    _add_flow(scope, stated, *(entry.children if part.data == "flow" else [entry]))
        flows = _joined(rates.get("flow", {}), rates.get("stop", {}), place) if rates else ()
        bounds = self._condition(scope, invariant, place, check_convex)
        return Location(str(name), tuple(edges), bounds, "urgent" in marks, "accepting" in marks, flows, delay, place)

    def _edge(
        self,
        scope: ImiExpressionReader,
        nodes: list[Any],
        indices: dict[str, int],
        alphabet: dict[str, None],
        position: tuple[int, int, int],
    ) -> Edge:
        when, guard, effects, reward, *ends = nodes
        source = scope.source
        place, spelling = source.place(when), source.text[effects.start : effects.end]
        is_sure = isinstance(ends[0], Token)
        known = self._known.effects.get(spelling) if is_sure else None
        if known is None or (known[0] is not None and known[0] not in alphabet):
            action, written = _action_and_updates(scope, effects, alphabet)
        else:
            action, updates = known
        if reward:
            self.rewards.add_step(scope, reward, TakesEdge(*position), action)
        if is_sure:
            target = indices.get(ends[0]) or _target(scope, ends[0], indices)
            if known is None:
                updates = self._updates(scope, [written], place)
                is_shared = written is None or source.spelling(written) in self._known.updates
                if is_shared and "/" not in spelling and reads_the_same_anywhere(spelling):  # a division may warn
                    self._known.effects[spelling] = (action, updates)
            branches: tuple[Branch, ...] = (Branch(target, updates),)
        else:
            branches = tuple(
                Branch(_target(scope, name, indices), self._updates(scope, [written, own], place), _chance(scope, odds))
                for odds, own, _, name in map(parts, ends)
            )
            for branch, (_, _, reward, _) in zip(branches, map(parts, ends), strict=True):
                if reward:
                    self.rewards.add_step(scope, reward, TakesEdge(*position), action, branch.weight)
            branches = _possible(scope, branches, ends[0])
        return Edge(self._condition(scope, guard, place, check_guard), action, branches, place)

    def _condition(
        self, scope: ImiExpressionReader, node: Node, place: Place, check: Callable[[Expression, Place], None]
    ) -> Expression:
        spelling = scope.source.spelling(node)
        found = self._known.conditions.get(spelling)
        if found is None:
            roundings = self.names.roundings
            found = scope.typed(node, "bool")
            if not is_plain_condition(found):
                check(found, place)
            elif roundings == self.names.roundings and reads_the_same_anywhere(spelling):
                self._known.conditions[spelling] = found
        return found

    def _updates(self, scope: ImiExpressionReader, trees: list[Any], place: Place) -> tuple[Statement, ...]:
        if not any(trees):
            return ()
        spelling = "".join(map(scope.source.spelling, filter(None, trees)))
        if (statements := self._known.updates.get(spelling)) is None:
            roundings = self.names.roundings
            statements = self._translated(scope, trees, place)
            is_special = place in self.two_phases or place in self.inlined or roundings != self.names.roundings
            if not is_special and all(map(is_plain_update, statements)) and reads_the_same_anywhere(spelling):
                self._known.updates[spelling] = statements
        return statements

    def _translated(self, scope: ImiExpressionReader, trees: list[Any], place: Place) -> tuple[Statement, ...]:
        inner = replace(scope, effects=True, draws=True)
        blocks: list[tuple[Any, bool]] = []  # each with whether its statements are done at once
        for tree in filter(None, trees):
            if tree.data == "updates":
                blocks.append((tree.children[0], False))
            else:
                self.two_phases.add(place)
                blocks += [(tree.children[1], False), (tree.children[2], True)]

        def translate(body: BodyReader) -> list[tuple[Statement, ...]]:
            return [body.block(inner, block) for block, _ in blocks]

        plain = BodyReader()
        copying = translate(plain)
        translated = with_shared_arrays(
            copying, translate, lambda each: check_update(self.names, sum(each, ())), lambda each: sum(each, ())
        )
        if translated is not copying:
            self.inlined.add(place)
        statements: tuple[Statement, ...] = ()
        for (_, at_once), block in zip(blocks, translated, strict=True):
            if at_once and place in self.inlined and accesses(block).reads_own_write:
                raise too_intricate(place)
            statements += simultaneous(block, place) if at_once else block
        self.before_3_4 |= plain.primed or bool(self.two_phases)
        self.since_3_4 |= plain.arrows
        return statements

    def at_once(self, automaton: Automaton) -> Automaton:
        """The automaton with the updates of each edge done simultaneously."""

        def rewritten(edge: Edge) -> Edge:
            if edge.place in self.two_phases or not self.order_matters(edge):
                return edge
            if edge.place in self.inlined:
                raise too_intricate(edge.place)
            branches = (replace(each, updates=simultaneous(each.updates, edge.place)) for each in edge.branches)
            return replace(edge, branches=tuple(branches))

        locations = (replace(each, edges=tuple(map(rewritten, each.edges))) for each in automaton.locations)
        return replace(automaton, locations=tuple(locations))

    def order_matters(self, edge: Edge) -> bool:
        updates = [branch.updates for branch in edge.branches if branch.updates]
        if any(accesses(each).reads_own_write for each in updates):
            return True
        return edge.place not in self.two_phases and any(map(double_write, updates))


def _action_and_updates(
    scope: ImiExpressionReader, effects: Tree, alphabet: dict[str, None]
) -> tuple[str | None, Tree | None]:
    action, updates = None, None
    for effect in effects.children:
        if effect.data != "sync":
            updates = effect
        elif (action := scope.label(effect.children[0])) not in alphabet:
            error = unknown_name("action", action, alphabet, scope.source.place(effect))
            hint = error.hint if error.hint and "did you" in error.hint else "list it after 'actions:'"
            raise InputError(f"this automaton does not declare the action '{action}'", error.place, hint)
    return action, updates


def _target(scope: ImiExpressionReader, name: Token, indices: dict[str, int]) -> int:
    if name not in indices:
        raise unknown_name("location", name, indices, scope.source.place(name))
    return indices[name]


def _possible(scope: ImiExpressionReader, branches: tuple[Branch, ...], first: Node) -> tuple[Branch, ...]:
    """The branches whose probability may be positive."""
    weights = [branch.weight.value for branch in branches if isinstance(branch.weight, Constant)]
    if len(weights) == len(branches) and sum(weights) != 1:
        hint = "numbers are exact, so write 1/3 and not 0.333"
        raise scope.source.error(f"these probabilities sum to {sum(weights)}, not to 1", first, hint)
    return tuple(each for each in branches if not isinstance(each.weight, Constant) or each.weight.value)


def condition(scope: ImiExpressionReader, node: Node, place: Place) -> Expression:
    result = scope.typed(node, "bool")
    check_convex(result, place)
    return result


def _actions(scope: ImiExpressionReader, nodes: list[Any]) -> Iterator[tuple[str, Token | None]]:
    """The listed actions, each with its sender's mark if it has one."""
    for each, action, mark in map(parts, nodes):
        for inner in scope.each(*each.children) if each else [scope]:
            yield inner.label(action), mark


def _add_flow(scope: ImiExpressionReader, flows: dict[int, Number | RateInterval], name: Node, *written: Node) -> None:
    """With no rate written, the clock is stopped."""
    ends = [scope.known(node, "real", "the rate of a clock") for node in written] or [0]
    if ends[0] > ends[-1]:
        raise scope.source.error(f"the interval [{ends[0]}, {ends[-1]}] is empty", written[0])
    rate = ends[0] if ends[0] == ends[-1] else RateInterval(*ends)
    for clock in cells(scope.data(name)):
        if not isinstance(clock, Clock):
            raise scope.source.error("only a clock can be stopped or given a rate", name)
        if flows.setdefault(clock.index, rate) != rate:
            raise scope.source.error("this clock is given two different rates", name)


def _joined(
    flowing: dict[int, Number | RateInterval], stopped: dict[int, Number | RateInterval], place: Place
) -> tuple[tuple[int, Number | RateInterval], ...]:
    if any(flowing.get(clock) for clock in stopped):
        warn("a clock is both stopped and given a rate here; as in IMITATOR, it is stopped", place)
    return tuple(sorted((flowing | stopped).items()))


def _delay(scope: ImiExpressionReader, call: Node) -> Draw:
    drawn = replace(scope, draws=True).data(call)
    if not isinstance(drawn, Draw) or any(isinstance(part, Draw) for part in list(drawn.walk())[1:]):
        raise scope.source.error("a delay is one of uniform, normal, exponential and empirical", call)
    if drawn.samples and min(drawn.samples) < 0:
        raise scope.source.error(f"a delay cannot be negative, but the file holds {min(drawn.samples)}", call)
    return drawn


def _chance(scope: ImiExpressionReader, node: Node) -> Expression:
    weight = scope.discrete(node, "real", "a probability")
    if isinstance(weight, Constant) and not 0 <= weight.value <= 1:
        raise scope.source.error(f"the probability {weight.value} is not between 0 and 1", node)
    return weight
