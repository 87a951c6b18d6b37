"""The `replay` command."""

from pathlib import Path

import click

from pta.readers.points import parse_assignments
from pta.runtime import console, outputs
from synthesis.commands.options import model_option
from synthesis.verdicts.replaying import replay_file


@console.command
@click.argument("run_path", metavar="RUN.json", type=click.Path(path_type=Path, readable=False))
@model_option
@click.option("--at", metavar="a=1,b=2", help="Try the same steps and delays with other values of some parameters.")
@console.constants_option
@console.json_option
def main(run_path: Path, model_path: Path | None, at: str | None, constants: tuple[str, ...], as_json: bool) -> None:
    """Check a stored run against the model, step by step and exactly.

    RUN.json is what `explain -o` or `imitate -o` wrote, or, with --model, a result of `synthesize` that has a run.

    \b
    Examples:
      replay run.json
      replay run.json --model mended.imi --at delay=12
    """
    values = parse_assignments(", ".join(constants)) if constants else {}
    answer = replay_file(run_path, model_path, values, parse_assignments(at) if at else None)
    outputs.report(answer.document(), answer.words, as_json, None)
