"""Models written in Python. The compiled monitors ask Python for each step."""

import copy
import importlib.util
import math
import numbers
import pickle
import random
import struct
import sys
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import Any, Protocol

from pta.errors import InputError, Place, unknown_name
from pta.linear import Number
from pta.model import Declaration, Model
from pta.model.expressions import Parameter, Type, Value, constant
from pta.native.code import Code
from pta.native.machine import Machine
from pta.native.random import stream_key
from pta.native.terms import INT, REAL
from pta.runtime.files import read_text
from smc.dynamics.base import IDLE, UNLABELLED, Dynamics, add_exactly

_BEGIN, _STEP = "begin", "step"


class Simulator(Protocol):
    """What a Python model offers. A state is a dict, whose Booleans and numbers are the variables of properties."""

    def initial(self, random: random.Random) -> dict[str, Any]:
        """A new state to start a run in."""

    def step(self, state: dict[str, Any], random: random.Random) -> float | None:
        """Change `state` into the next one, and return the time spent before that. None if nothing happens any more.

        With the attribute `discrete = True`, each step takes one unit of time, and returns nothing.
        """


@dataclass(frozen=True)
class _InFile:
    """A simulator that other processes can make for themselves."""

    path: str
    constants: tuple[tuple[str, Value], ...]


@dataclass(frozen=True, eq=False)
class PythonModel(Model):
    recipe: "Simulator | _InFile | None" = field(default=None, repr=False, compare=False)
    draws_start: bool = field(default=False, compare=False)  # whether its first state is random
    text: str = field(default="", repr=False)  # of its file, by which a stored map knows it

    @property
    def kind_words(self) -> str:
        return "a model in code"


def _guarded(call: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """Call the user's code. Its exceptions are faults of the model, at the line that raised them."""
    try:
        return call(*arguments, **options)
    except InputError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)[1:]
        frames = [frame for frame in frames if frame.filename == frames[0].filename]
        place = Place(frames[-1].filename, frames[-1].lineno or 1, 1, frames[-1].line or "") if frames else None
        if isinstance(error, SyntaxError):
            place = Place(error.filename or "", error.lineno or 1, error.offset or 1, (error.text or "").rstrip())
        raise InputError(f"the Python model raised {type(error).__name__}: {error}", place) from error


def _model_class(path: str) -> Any:
    name = f"tessera_model_{stream_key(path) % 2**32}"
    specification = importlib.util.spec_from_loader(name, loader=None)
    assert specification is not None
    module = sys.modules[name] = importlib.util.module_from_spec(specification)
    module.__file__ = path
    if (folder := str(Path(path).resolve().parent)) not in sys.path:
        sys.path.append(folder)  # for the modules beside it
    _guarded(exec, _guarded(compile, read_text(path), path, "exec"), vars(module))
    own = [each for each in vars(module).values() if isinstance(each, type) and each.__module__ == name]
    classes = [each for each in own if hasattr(each, "initial") and hasattr(each, "step")]
    if not classes:
        raise InputError(f"{path} defines no class with the methods 'initial' and 'step'")
    return classes[-1]


def constant_names(path: str) -> list[str]:
    """The arguments of the class's constructor, which --const gives values."""
    import inspect

    return list(inspect.signature(_model_class(path)).parameters)


def _simulator(recipe: "Simulator | _InFile | None") -> Simulator:
    if not isinstance(recipe, _InFile):
        assert recipe is not None
        return recipe
    return _instance(_model_class(recipe.path), dict(recipe.constants))


def _instance(kind: Any, values: Mapping[str, Value]) -> Simulator:
    arguments = {name: float(value) if isinstance(value, Fraction) else value for name, value in values.items()}
    simulator: Simulator = _guarded(kind, **arguments)
    return simulator


def _type_of(value: object) -> Type | None:
    if isinstance(value, bool) or type(value).__name__ in ("bool", "bool_"):  # numpy's too
        return "bool"
    return "real" if isinstance(value, numbers.Real) else None


def python_model(source: Simulator | str, constants: Mapping[str, Value]) -> PythonModel:
    """A model from an object, or from the last class in a file that has `initial` and `step`."""
    recipe = _InFile(source, tuple(constants.items())) if isinstance(source, str) else source
    simulator = _simulator(recipe)
    name = source if isinstance(source, str) else type(source).__name__
    if not (hasattr(simulator, "initial") and hasattr(simulator, "step")):
        raise InputError(f"a model is a file, a Model or an object with the methods 'initial' and 'step', not {name}")
    chance = random.Random(0)
    state = _guarded(simulator.initial, chance)
    if not isinstance(state, dict):
        raise InputError(f"{name}: 'initial' must return a dict, and returns {type(state).__name__}")
    # Every number is a real, as a variable that starts at 0 may well become 0.5.
    variables = tuple(Declaration(str(key), kind, 0) for key, value in state.items() if (kind := _type_of(value)))
    return PythonModel(
        "dtmc" if getattr(simulator, "discrete", False) else "ctmc",
        (),
        variables,
        definitions={key: constant(value) for key, value in constants.items()},
        source=name,
        recipe=recipe,
        draws_start=chance.getstate() != random.Random(0).getstate(),
    )


def parametric_model(
    path: str, constants: Mapping[str, Value], ranges: Mapping[str, tuple[Fraction, Fraction]]
) -> PythonModel:
    """Some arguments of the constructor are parameters. The class is made anew at each point, and given floats."""
    known = constant_names(path)
    if unknown := [name for name in (*constants, *ranges) if name not in known]:
        raise unknown_name("constant", unknown[0], known)
    model = python_model(path, {**constants, **{name: (low + high) / 2 for name, (low, high) in ranges.items()}})
    definitions = {**model.definitions, **{name: Parameter(index) for index, name in enumerate(ranges)}}
    return replace(model, parameters=tuple(ranges), definitions=definitions, text=read_text(path))


class PythonDynamics(Dynamics):
    def __init__(self, code: Code, model: PythonModel, zeno_steps: int, fingerprints: bool) -> None:
        super().__init__(code, model, integers=1)
        self._simulator, self._random = _simulator(model.recipe), random.Random()
        self._fingerprint = self.state_array(INT, 1)[0]  # of the whole state, kept up only for nested formulas
        self.identity, self._fingerprints = [self._fingerprint], fingerprints
        self._following, self._residue = code.array(INT, self.state.length), code.cell(REAL)
        words = "".join("d" if variable.type == "real" else "q" for variable in model.variables)
        self._layout = struct.Struct(f"q{words}q")
        self._zeno_steps, self._published = zeno_steps, b""
        self._state: dict[str, Any] = {}
        self._origin: dict[str, Any] | None = None

    def begin(self) -> None:
        super().begin()
        self._residue.set(0.0)
        self.code.request(_BEGIN)
        self.state.copy_from(self._following)

    def wait(self) -> None:
        self.code.request(_STEP)
        self.action.set(UNLABELLED)
        self.detect_zeno(self.slack(0.0), self._zeno_steps)

    def move(self) -> None:
        self.state.copy_from(self._following)
        add_exactly(self.now, self._residue, self.delay.get())

    def write_initial(self, machine: Machine, point: Sequence[Number]) -> None:
        if point:
            assert isinstance(self.model, PythonModel) and isinstance(self.model.recipe, _InFile)
            values = dict(zip(self.model.parameters, map(Fraction, point), strict=True))
            self._simulator = _instance(type(self._simulator), {**dict(self.model.recipe.constants), **values})

    def start_like(self, machine: Machine, other: Dynamics, other_machine: Machine) -> None:
        assert isinstance(other, PythonDynamics)
        self._origin = other._state

    def serve(self, machine: Machine, request: object) -> None:
        if request is _BEGIN:
            self._random.seed(machine[self.stream.state] % 2**64)
            origin = self._origin
            self._state = _guarded(self._simulator.initial, self._random) if origin is None else copy.deepcopy(origin)
        else:
            delay = _guarded(self._simulator.step, self._state, self._random)
            if isinstance(delay, dict | tuple) and delay is not self._state:
                raise InputError(f"{self.model.source}: 'step' must change the state that it is given, not return one")
            if self.discrete:
                delay = 1.0
            elif delay is None or delay == math.inf:
                if self._packed() != self._published:
                    hint = "return the time that the step took, or set discrete = True in the class"
                    raise InputError(f"{self.model.source}: 'step' changed the state, and returned no time", hint=hint)
                machine[self.ending], machine[self.delay] = IDLE, math.inf
                return
            elif not (isinstance(delay, numbers.Real) and float(delay) >= 0):
                raise InputError(f"{self.model.source}: 'step' must return a time or None, and returns {delay!r}")
            machine[self.delay] = float(delay)
        self._published = self._packed()
        machine.restore(self._following, self._published)

    def _packed(self) -> bytes:
        try:
            values = [
                bool(self._state[each.name]) if each.type == "bool" else self._state[each.name]
                for each in self.model.variables
            ]
            fingerprint = stream_key(pickle.dumps(self._state)) if self._fingerprints else 0
            return self._layout.pack(0, *values, fingerprint)
        except (KeyError, struct.error) as error:
            problem = (
                f"has lost {error}" if isinstance(error, KeyError) else "has a variable that is no longer a number"
            )
            raise InputError(f"{self.model.source}: the state {self._state} {problem}") from None
