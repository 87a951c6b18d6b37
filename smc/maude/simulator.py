"""Runs a rewrite theory that follows the conventions of PMaude and VESTA: `initState`, `tick` and `getTime`."""

import math
import random
import re
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any

from pta.errors import InputError
from pta.model.expressions import Value
from smc.dynamics.python import PythonModel, python_model
from smc.maude.source import theory_text

MOST_REWRITES = 10_000_000  # by rules, in one step
_OBSERVED_SORTS = ("Bool", "Nat", "Int", "Rat", "Float")
_PROBE_INDEX = 9973
_SHOWN_CHARACTERS = 400
_TERM, _TIME = "the term", "the time"  # private entries of a state, under names that no operator has
_maude_lock = threading.RLock()  # a process has one Maude, with one random seed


def maude_model(path: str, constants: Mapping[str, Value], properties: Iterable[str]) -> PythonModel:
    """Its variables are the operators that the texts of the `properties` name. Others need not be total, nor quick."""
    names = {word.strip("`") for text in properties for word in re.findall(r"`[^`\n]+`|\w+", text)}
    simulator = MaudeSimulator(path, theory_text(path, constants), frozenset(names))
    return replace(python_model(simulator, constants), source=path)


class _FrozenTerm:
    """Nothing rewrites it in place, so the copies of a state may share it. Its text identifies the state."""

    def __init__(self, term: Any) -> None:
        self.term = term

    def __deepcopy__(self, _: object) -> "_FrozenTerm":
        return self

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self.term),)


def _shown(term: Any) -> str:
    text = " ".join(str(term).split())
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]} ..."


class MaudeSimulator:
    """A step rewrites `tick(state)` until no rule applies. `text` must come from `theory_text`."""

    def __init__(self, path: str, text: str, names: frozenset[str]) -> None:
        import maude

        self._recipe, self._path, self._set_seed = (path, text, names), path, maude.setRandomSeed
        with _maude_lock:
            maude.init(advise=False)
            maude.input(text)
            self._module = module = maude.getCurrentModule()
            symbols = list(module.getSymbols()) if module else []
            self._start = self._needed(symbols, "initState", "op initState : -> Config .", lambda s: not s.arity())
            kind = self._start.getRangeSort().kind()
            on_states = [each for each in symbols if each.arity() == 1 and each.domainKind(0) == kind]
            self._tick = self._needed(
                on_states, "tick", "op tick : Config -> Config .", lambda each: each.getRangeSort().kind() == kind
            )
            kinds = [sort.kind() for name in _OBSERVED_SORTS if (sort := module.findSort(name))]
            observers = [each for each in on_states if each.getRangeSort().kind() in kinds]
            self._time = self._needed(observers, "getTime", "op getTime : Config -> Float .", lambda _: True)
            self._observers = {str(each): each for each in observers if str(each) in names}
            self._generators = [each for each in symbols if each.getIdHooks() == (("RandomOpSymbol",),)]
            self._indices: dict[int, Any] = {}
            self._draws_start = self._draws(self._start)

    def __reduce__(self) -> tuple[Any, ...]:
        return MaudeSimulator, self._recipe

    def _needed(self, symbols: list[Any], name: str, declaration: str, fits: Callable[[Any], bool]) -> Any:
        found = [each for each in symbols if str(each) == name and fits(each)]
        if len(found) != 1:
            message = f"the last module of {self._path} needs one operator '{name}', and has {len(found)}"
            raise InputError(message, hint=f"declare it as in: {declaration}")
        return found[0]

    def initial(self, random: random.Random) -> dict[str, Any]:
        with _maude_lock:
            if self._draws_start:
                self._reseed(random.getrandbits(31))
            return self._observed(self._rewritten(self._start()))

    def step(self, state: dict[str, Any], random: random.Random) -> float | None:
        with _maude_lock:
            before = state[_TERM].term
            self._reseed(random.getrandbits(31))
            after = self._rewritten(self._tick(before))
            if self._is_still(before, after):
                # Chance may have kept the state as it was. The run is over only if nothing was drawn.
                return 0.0 if self._draws(lambda: self._tick(before)) else None
            following = self._observed(after)
            delay: float = following[_TIME][0] - state[_TIME][0]
            if not 0 <= delay < math.inf:
                times = f"from {state[_TIME][0]} to {following[_TIME][0]}"
                raise InputError(f"{self._path}: getTime goes {times} in the step after {_shown(before)}")
            state.update(following)
            return delay

    def _is_still(self, before: Any, after: Any) -> bool:
        """Whether `tick` gave the state back, or did not apply to it."""
        return bool(after.equal(before) or (after.symbol() == self._tick and after.equal(self._tick(before))))

    def _rewritten(self, term: Any) -> Any:
        if term.rewrite(MOST_REWRITES) >= MOST_REWRITES and next(term.apply(None), None):
            hint = "a rule must wait for the next tick before it applies again"
            raise InputError(f"{self._path}: one step does not end within {MOST_REWRITES:,} rewrites", hint=hint)
        if str(term.getSort()).startswith("["):
            raise InputError(f"{self._path}: a run has reached a term that has no sort: {_shown(term)}")
        return term

    def _observed(self, term: Any) -> dict[str, Any]:
        # The time is wrapped, because every number in a state becomes a variable of the properties.
        values = {name: self._value(observer, term) for name, observer in self._observers.items()}
        return {**values, _TERM: _FrozenTerm(term), _TIME: (self._value(self._time, term),)}

    def _value(self, observer: Any, state: Any) -> bool | float:
        term = observer(state)
        term.reduce()
        text = str(term)
        if text in ("true", "false"):
            return text == "true"
        try:  # from the text, since Maude's own conversion gives 0 for a fraction, and for whatever is not a number
            return float(Fraction(text) if "/" in text else text)
        except (ValueError, OverflowError):
            message = f"{self._path}: '{observer}' gives no value, but reduces to {_shown(term)}"
            raise InputError(message, hint="add an equation for this state, perhaps with [owise]") from None

    def _numbers_at(self, index: int) -> list[str]:
        """What `random(index)` gives."""
        numbers = []
        for generator in self._generators:
            if index not in self._indices:
                self._indices[index] = self._module.parseTerm(str(index), generator.domainKind(0))
            numbers.append(generator(self._indices[index]))
            numbers[-1].reduce()
        return list(map(str, numbers))

    def _reseed(self, seed: int) -> None:
        """Each step needs a seed of its own, because Maude sets `counter` back to 0 whenever it starts to rewrite.

        `random` looks at the seed only when it is asked for an earlier index than the last.
        """
        self._numbers_at(1)
        self._set_seed(seed)
        self._numbers_at(0)

    def _draws(self, make_term: Callable[[], Any]) -> bool:
        """Whether rewriting a term calls `random`. If it does, the change of seed takes effect, and shows."""
        self._reseed(1)
        before = self._numbers_at(_PROBE_INDEX)
        self._set_seed(2)
        self._rewritten(make_term())
        return self._numbers_at(_PROBE_INDEX) != before
