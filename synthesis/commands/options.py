"""Options that several commands of `synthesis` share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import click

from pta.errors import InputError
from pta.runtime import console, outputs
from pta.runtime.graphviz import check_graph_path
from synthesis.verdicts.settings import Statistics

Decorator = Callable[[Any], Any]


def grouped(name: str, make: Callable[..., object], **options: Decorator) -> Decorator:
    """Several options, whose values reach the command as one argument."""

    def decorate(function: Callable[..., None]) -> Any:
        @functools.wraps(function)
        def with_group(**given: Any) -> None:
            group = make(**{key: given.pop(key) for key in options})
            function(**given, **{name: group})

        return functools.reduce(lambda inner, option: option(inner), reversed(options.values()), with_group)

    return decorate


statistics_options = grouped(
    "statistics",
    Statistics,
    seed=console.seed_option,
    alpha=console.alpha_option,
    beta=console.beta_option,
    delta=console.delta_option,
    epsilon=console.epsilon_option,
    effort=click.option(
        "--effort",
        type=float,
        metavar="FACTOR",
        help="A factor on simulation: 4 about halves the undecided band. [default: 1, or what --time-limit allows]",
    ),
)


class Gate(NamedTuple):
    require: bool = False
    margin: str | None = None

    def __bool__(self) -> bool:
        return self.require or self.margin is not None


def gate_options(meaning: str) -> Decorator:
    return grouped(
        "gate",
        Gate,
        require=click.option("--require", is_flag=True, help=f"Exit with status 1 unless {meaning}."),
        margin=click.option(
            "--require-margin",
            "margin",
            metavar="M",
            help="Like --require, and with this margin: 2, 5%, 'a=2, b=5%', or 1.5x for 1.5 times the tolerances.",
        ),
    )


property_option = click.option(
    "--property",
    "properties",
    multiple=True,
    metavar="Q",
    help="A property, or a file of them, in PRISM's, IMITATOR's or UPPAAL's syntax. May be repeated.",
)
result_argument = click.argument("result_path", metavar="RESULT.json", type=click.Path(path_type=Path, readable=False))
model_option = click.option(
    "--model", "model_path", type=click.Path(path_type=Path, readable=False), help="The model, if it has moved."
)


def graph_option(help: str) -> Decorator:
    def checked(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
        try:
            if path:
                check_graph_path(path)
        except InputError as error:
            raise click.BadParameter(str(error)) from None
        return path

    return click.option("--traces", type=outputs.OutputPath(), metavar="FILE", callback=checked, help=help)


def graph_files(path: Path | None) -> list[Path]:
    """The files that drawing a graph writes: a picture has its DOT text beside it."""
    if path is None:
        return []
    check_graph_path(path)
    return [path] if path.suffix.lower() == ".dot" else [path, path.with_suffix(".dot")]
