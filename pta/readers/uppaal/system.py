"""From the declarations, the templates and the system line to the model."""

import itertools
import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from pta.errors import InputError, Place, unknown_name
from pta.model import Automaton, Model
from pta.model.evaluation import is_timed
from pta.model.expressions import Clock, Constant, InLocation, Value, constant
from pta.model.operations import operation
from pta.readers.trees import Token, parts
from pta.readers.uppaal.automata import AutomatonLowering
from pta.readers.uppaal.data import Datum, leaves, plain, single
from pta.readers.uppaal.declarations import DeclarationLowering
from pta.readers.uppaal.names import Formal, Inventory, Namespace, Owner, Processes, built_in_names
from pta.readers.uppaal.syntax import Excerpt, Phrase, SyntaxFault, SystemSyntax, TemplateSyntax
from pta.readers.uppaal.text_files import read_text_file
from pta.readers.uppaal.xml_files import read_xml_file

MOST_PROCESSES = 5000


class _Instantiation(NamedTuple):
    """`name(parameters) = template(arguments);`"""

    name: str
    parameters: Phrase | None
    template: Token
    arguments: Phrase


class _Argument(NamedTuple):
    datum: Datum
    reader: DeclarationLowering  # of the text in which `node` stands
    node: Any


class Vocabulary:
    """The names that queries can use. They are not sent to other processes, which read the model again if they must."""

    def __init__(self, names: Namespace, recipe: tuple[Any, ...]) -> None:
        self._names: Namespace | None = names
        self._recipe = recipe

    def __getstate__(self) -> dict[str, object]:
        return {"_names": None, "_recipe": self._recipe}

    def names(self) -> Namespace:
        if self._names is None:
            vocabulary = build_model(*self._recipe).vocabulary
            assert isinstance(vocabulary, Vocabulary)
            self._names = vocabulary.names()
        return self._names


def build_model(
    text: str, language: str, source: str, constants: Mapping[str, Value], parameters: Collection[str]
) -> Model:
    """`language` is "xml", "xta" or "ta"."""
    try:
        syntax = _in_either_syntax(
            read_xml_file if language == "xml" else read_text_file, text, source, language == "ta"
        )
        builder = _SystemBuilder(syntax, source, Inventory(constants, parameters))
        model = builder.build()
    except RecursionError:
        raise InputError(f"{source}: expressions, calls or instantiations are nested too deeply") from None
    vocabulary = Vocabulary(builder.visible, (text, language, source, dict(constants), tuple(parameters)))
    return replace(model, queries=tuple(syntax.queries), vocabulary=vocabulary)


def _in_either_syntax(
    read: Callable[[str, str, bool], SystemSyntax], text: str, source: str, old: bool
) -> SystemSyntax:
    """If neither generation of the syntax fits, the fault that lies further on is the likelier one."""
    faults = []
    for generation in (old, not old):
        try:
            return read(text, source, generation)
        except SyntaxFault as fault:
            faults.append(fault)
    raise max(faults, key=lambda fault: fault.place.line if fault.place else 0)


class _SystemBuilder:
    def __init__(self, syntax: SystemSyntax, source: str, inventory: Inventory) -> None:
        self._syntax, self._source, self._inventory = syntax, source, inventory
        self._globals = Namespace(built_in_names())
        self.visible = Namespace(self._globals)  # with the processes
        self._templates: dict[str, TemplateSyntax | _Instantiation] = {}
        self._automata: list[Automaton] = []

    def _reader(self, source: Excerpt) -> DeclarationLowering:
        return DeclarationLowering(self._inventory, self._globals, source)

    def build(self) -> Model:
        single_items: dict[str, Phrase] = {}
        for item in self._syntax.items:
            if isinstance(item, TemplateSyntax):
                self._add_template(item, item.place)
            elif item.tree.data == "instantiation":
                name, parameters, template, arguments = parts(item.tree)
                formals = parameters and Phrase(item.source, parameters)
                instantiation = _Instantiation(str(name), formals, template, Phrase(item.source, arguments))
                self._add_template(instantiation, item.source.place(name))
            elif item.tree.data in ("system", "channel_priority"):
                if single_items.setdefault(item.tree.data, item) is not item:
                    raise item.source.error("a model can have only one such line", item.tree)
            else:
                self._reader(item.source).declare(item.tree)
        if "system" not in single_items:
            raise InputError(f"{self._source}: the model has no system line", hint="end it with 'system P, Q;'")
        if "channel_priority" in single_items:
            self._rank_channels(*single_items["channel_priority"])
        source, line = single_items["system"]
        level = 0
        for separator, name in zip(parts(line)[:-1:2], parts(line)[1::2], strict=True):
            level += separator == "<"
            self._add_processes(name, source, level)
        inventory = self._inventory
        inventory.require_given_names()
        starts = (operation("=", [Clock(index), first]) for index, first in enumerate(inventory.clocks.values()))
        return Model(
            "timed",
            tuple(self._automata),
            tuple(inventory.variables),
            tuple(inventory.clocks),
            tuple(inventory.parameters),
            operation("and", starts),
            definitions=inventory.definitions,
            source=self._source,
            channels=tuple(inventory.channels),
        )

    def _add_template(self, template: TemplateSyntax | _Instantiation, place: Place) -> None:
        if self._templates.setdefault(template.name, template) is not template:
            raise InputError(f"'{template.name}' is declared twice", place)

    def _template(self, name: Token, source: Excerpt) -> TemplateSyntax | _Instantiation:
        if name in self._syntax.charts:
            raise source.error(f"'{name}' is a live sequence chart, and charts are not supported", name)
        if name not in self._templates:
            raise unknown_name("template", name, self._templates, source.place(name))
        return self._templates[name]

    def _rank_channels(self, source: Excerpt, tree: Any) -> None:
        """If the line does not name `default`, that is its lowest level."""
        reader, channels, level, default = self._reader(source), self._inventory.channels, 0, 0
        levels: dict[int, int] = {}
        for separator, node in zip(parts(tree)[1:-1:2], parts(tree)[2::2], strict=True):
            level += separator == "<"
            if node == "default":
                default = level
                continue
            datum = reader.read(node)
            for (_, kind), cell in zip(leaves(datum.type), datum.cells, strict=True):
                if kind.kind != "chan" or not isinstance(cell, Constant):
                    raise source.error("only a fixed channel, or an array of channels, can have a priority", node)
                if levels.setdefault(int(cell.value), level) != level:
                    raise source.error(f"'{channels[int(cell.value)].name}' is given two priorities", node)
        for number, own in levels.items():
            channels[number] = replace(channels[number], priority=own - default)

    def _formals(self, template: TemplateSyntax | _Instantiation) -> list[Formal]:
        phrase = template.parameters
        return self._reader(phrase.source).formals(phrase.tree) if phrase else []

    def _add_processes(self, name: Token, source: Excerpt, priority: int) -> None:
        """One for each combination of values of the template's free parameters."""
        template, reader = self._template(name, source), self._reader(source)
        formals = self._formals(template)
        for formal in formals:
            if formal.by_reference or not getattr(formal.type, "range", None):
                message = f"the parameter '{formal.name}' of '{name}' has no argument, and is not a bounded integer"
                raise source.error(message, name, f"list an instance in its place, as in 'P = {name}(...);'")
        ranges = [reader.values_of(formal.type, name) for formal in formals]
        if len(self._automata) + math.prod(map(len, ranges)) > MOST_PROCESSES:
            raise source.error(f"the model has more than {MOST_PROCESSES} processes, which is the limit", name)
        self.visible.declare(name, processes := Processes({}), source.place(name))
        for values in itertools.product(*ranges):
            title = f"{name}({','.join(map(str, values))})" if values else str(name)
            arguments = [_Argument(plain(constant(value)), reader, name) for value in values]
            processes.members[values] = self._add_process(template, arguments, Owner(title), priority)

    def _add_process(
        self, template: TemplateSyntax | _Instantiation, arguments: list[_Argument], owner: Owner, priority: int
    ) -> Namespace:
        """The names that a query can use after the process's own."""
        if template.name in owner.templates:
            raise InputError(f"{self._source}: '{template.name}' is an instance of itself")
        owner, names = owner._replace(templates=(*owner.templates, template.name)), Namespace(self._globals)
        for formal, (datum, caller, node) in zip(self._formals(template), arguments, strict=True):
            datum = caller.passed(formal, datum, node)
            if formal.by_reference and (datum.writable or not formal.is_constant or _is_variable(datum)):
                names.declare(formal.name, datum.with_indices(lambda index: caller.known(index, node)), formal.place)  # noqa: B023
            elif isinstance(template, _Instantiation):
                names.declare(formal.name, datum, formal.place)
            else:
                values = [
                    (single(kind, cell), node) for (_, kind), cell in zip(leaves(datum.type), datum.cells, strict=True)
                ]
                # A value parameter is a variable, unless it holds what no variable can, or the user has named it.
                timing = any(is_timed(cell) or (cell.type == "real" and datum.kind == "int") for cell in datum.cells)
                fixed = formal.is_constant or timing or self._inventory.is_given(formal.name, owner)
                replace(caller, names=names, owner=owner).define(formal.name, formal.type, fixed, values, formal.place)
        if isinstance(template, _Instantiation):
            source, tree = template.arguments
            inner, reader = self._template(template.template, source), replace(self._reader(source), names=names)
            if len(parts(tree)) != (count := len(self._formals(inner))):
                raise source.error(f"'{inner.name}' takes {count} arguments, not {len(parts(tree))}", template.template)
            return self._add_process(
                inner, [_Argument(reader.read(n), reader, n) for n in parts(tree)], owner, priority
            )
        for source, item in template.declarations:
            DeclarationLowering(self._inventory, names, source, owner=owner).declare(item)
        lowering = AutomatonLowering(template, DeclarationLowering(self._inventory, names, Excerpt(self._source, "")))
        number = len(self._automata)
        self._automata.append(lowering.build(owner.process, priority))
        locations = {name: plain(InLocation(number, index)) for name, index in lowering.indices.items()}
        return Namespace(None, {**locations, **names.entries})


def _is_variable(datum: Datum) -> bool:
    return not all(isinstance(cell, Constant) or is_timed(cell) for cell in datum.cells)
