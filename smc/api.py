"""Everything that the `smc` command does, as Python calls."""

import itertools
import math
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Literal, TypedDict, Unpack

from pta.errors import InputError, InputWarning, unknown_name
from pta.model import Model
from pta.model.expressions import Value
from pta.model.senders import GivenSenders
from pta.native.random import new_seed
from pta.readers.inputs import has_only_constants
from pta.readers.syntaxes import PropertySource, require_read
from pta.runtime.console import Progress, no_progress
from pta.runtime.limits import LimitReached, Limits
from pta.runtime.workers import Workers
from smc.checking import Checker, Task
from smc.inputs import Inputs, ModelSource
from smc.results import Answer
from smc.sampler import DEFAULT_MAX_STEPS
from smc.schedulers import DEFAULT_SCHEDULERS, UNIFORM
from smc.simulation import NamedPoint, RunKind
from smc.statistics.samples import DEFAULT_ALPHA, Accuracy
from smc.tables import LeastBound, Table
from smc.values import GivenValues, SweptValues, read_values

MOST_SWEPT = 10_000


class Options(TypedDict, total=False):
    """Each is the option of the `smc` command with that name. None means its default."""

    constants: GivenValues | None
    at: GivenValues | os.PathLike[str] | None
    senders: GivenSenders | None
    epsilon: float | None
    relative: float | None
    effort: float | None
    alpha: float | None
    beta: float | None
    delta: float | None
    samples: int | None
    method: str | None
    seed: int | None
    scheduler: int | Literal["uniform"] | None
    schedulers: int | None
    max_steps: int | None
    run: int | RunKind | None
    jobs: int | None
    cluster: str | None
    time_limit: float | None
    limits: Limits | None
    progress: Progress | None


class Study:
    """A model, properties and options, with the ranges that they hold."""

    def __init__(self, model: ModelSource, queries: PropertySource | Sequence[PropertySource], options: Options):
        if unknown := [name for name in options if name not in Options.__annotations__]:
            raise unknown_name("option", unknown[0], Options.__annotations__)
        self._options, self._limits = (
            options,
            (options.get("limits") or Limits()).narrowed(options.get("time_limit"), None),
        )
        alpha, seed, at = options.get("alpha"), options.get("seed"), options.get("at") or {}
        self.accuracy = Accuracy(
            DEFAULT_ALPHA if alpha is None else alpha,
            *(options.get("beta"), options.get("delta"), options.get("epsilon")),
            *(options.get("samples"), options.get("method"), options.get("relative")),
            1.0 if (effort := options.get("effort")) is None else effort,
        )
        self.seed = new_seed() if seed is None else seed
        self._inputs = Inputs(model, queries, options.get("senders") or ())
        self._constants = read_values(options.get("constants") or {}, "--const")
        from_file = isinstance(at, os.PathLike) or (isinstance(at, str) and ("=" not in at or os.path.isfile(at)))
        self._point_file = os.fspath(at) if from_file and not isinstance(at, Mapping) else None
        self._at = SweptValues({}, {}) if from_file or isinstance(at, os.PathLike) else read_values(at, "--at")
        groups: list[Iterable[str]] = [*self._constants, *self._at, self._inputs.bounds]
        names = [name for group in groups for name in group]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"'{twice[0]}' is given twice")
        if has_only_constants(model):  # then a point gives values to constants
            single, ranged = self._constants.single | self._at.single, self._constants.ranged | self._at.ranged
            self._constants, self._at = SweptValues(single, ranged), SweptValues({}, {})
        self.ranges = self._constants.ranged | self._at.ranged | self._inputs.bounds

    @contextmanager
    def _checker(self) -> Iterator[Checker]:
        options = self._options
        scheduler, max_steps = options.get("scheduler"), options.get("max_steps")
        if not (scheduler in (None, "uniform") or (isinstance(scheduler, int) and 0 <= scheduler < 2**63)):
            raise InputError(f"a scheduler is 'uniform' or a positive whole number, and not '{scheduler}'")
        with Workers(options.get("jobs") or 1, options.get("cluster"), self._limits) as workers:
            yield Checker(
                self.seed,
                workers,
                self._limits,
                DEFAULT_MAX_STEPS if max_steps is None else max_steps,
                UNIFORM if scheduler == "uniform" else scheduler,
                options.get("schedulers") or DEFAULT_SCHEDULERS,
            )

    def _point(self, model: Model, values: Mapping[str, Value]) -> NamedPoint:
        given = self._at.single | {name: values[name] for name in self._at.ranged}
        if not (given or self._point_file or model.parameters):
            return {}
        from pta.readers.points import read_point

        return read_point(self._point_file or ", ".join(f"{name}={value}" for name, value in given.items()), model)

    def _answers(self, checker: Checker, values: Mapping[str, Value], index: int, count: int) -> Iterator[Answer]:
        """To every property at one combination of values, the one numbered `index` among `count`."""
        constants = self._constants.single | {
            name: each for name, each in values.items() if name not in self._at.ranged
        }
        model, queries = self._inputs.read(constants)
        point, total, show = (
            self._point(model, values),
            count * len(queries),
            self._options.get("progress") or no_progress,
        )
        if total > 1 and self._options.get("run") is not None:
            raise InputError("a run can be shown for one property at one point, and not in a sweep")
        refusals: list[InputError] = []
        for number, query in enumerate(queries, index * len(queries)):

            def progress(share: float, words: str, number: int = number) -> None:
                show((number + min(share, 1)) / total, f"{number + 1} of {total}: {words}" if total > 1 else words)

            task = Task(model, query, point, self.accuracy.share(1 / total), number, progress)
            try:
                require_read([query])
                yield replace(checker.answer(task, self._options.get("run")), values=values)
            except InputError as error:  # one property that is refused does not stop the others
                refusals.append(error)
        if len(refusals) == len(queries):
            raise refusals[0]
        for refusal in refusals:
            warnings.warn(f"a property is left out: {refusal}", InputWarning, stacklevel=1)

    def table(self) -> Table:
        count = math.prod(map(len, self.ranges.values()))
        if count > MOST_SWEPT:
            raise InputError(f"a sweep may have at most {MOST_SWEPT} points, and this has {count}")
        answers: list[Answer] = []
        complete = False
        with self._checker() as checker, suppress(KeyboardInterrupt, LimitReached):
            for index, combination in enumerate(itertools.product(*self.ranges.values())):
                for answer in self._answers(checker, dict(zip(self.ranges, combination, strict=True)), index, count):
                    answers.append(answer)
                    if not answer.complete:
                        raise LimitReached
            complete = True
        return Table(tuple(answers), tuple(self.ranges), self.seed, self.accuracy.alpha, complete)

    def least(self, name: str) -> LeastBound:
        if set(self.ranges) != {name}:
            hint = f"as in --const {name}=0:1000. A range written in the property is called 'bound'"
            raise InputError(f"the search needs a range for '{name}', and for nothing else", hint=hint)
        values = self.ranges[name]
        values = sorted(values) if isinstance(values, list) else values
        tests: list[Answer] = []
        failing, holding, complete = -1, len(values), False
        with self._checker() as checker, suppress(KeyboardInterrupt, LimitReached):
            queries = self._inputs.read(self._constants.single | ({} if self._at.ranged else {name: values[0]}))[1]
            if len(queries) > 1 or getattr(queries[0].formula, "threshold", True) is None:
                raise InputError("the search needs one property with a threshold, as in P>=0.99 [ F<=T done ]")
            while holding - failing > 1:
                middle = (failing + holding) // 2
                tests += self._answers(checker, {name: values[middle]}, len(tests), len(values).bit_length())
                if not tests[-1].complete:
                    raise LimitReached
                failing, holding = (failing, middle) if tests[-1].verdict else (middle, holding)
            complete = True
        tests.sort(key=lambda answer: answer.values[name])
        table = Table(tuple(tests), (name,), self.seed, self.accuracy.alpha, complete)
        return LeastBound(name, values[holding] if holding < len(values) else None, table)


def check(model: ModelSource, query: PropertySource, **options: Unpack[Options]) -> Answer:
    """Answer one property. `model` is a file, a `Model`, or an object with `initial` and `step`.

    >>> check("queue.sm", "P=? [ F<=10 full ]", constants={"N": 5}, epsilon=0.001)
    """
    study = Study(model, query, options)
    if study.ranges:
        raise InputError(f"'{next(iter(study.ranges))}' has a range", hint="call sweep")
    table = study.table()
    if not table.answers:
        raise LimitReached("a limit, before any answer")
    if len(table) > 1:
        raise InputError(f"{query} holds {len(table)} properties", hint="call sweep")
    return table[0]


def sweep(model: ModelSource, queries: PropertySource | Sequence[PropertySource], **options: Unpack[Options]) -> Table:
    """Answer each property at each combination of the ranges in `constants`, in `at` and on the properties' bounds.

    >>> sweep("queue.sm", "P=? [ F<=T full ]", constants={"N": [5, 10], "T": range(0, 101, 10)}).plot("curve.png")
    """
    return Study(model, queries, options).table()


def least_bound(model: ModelSource, query: PropertySource, name: str, **options: Unpack[Options]) -> LeastBound:
    """Bisect the range of `name` for the least value at which a threshold holds. It must hold at all larger ones.

    >>> least_bound("queue.sm", "P>=0.99 [ F<=T full ]", "T", constants="N=5, T=0:1000")
    """
    return Study(model, query, options).least(name)
