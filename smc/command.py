"""The `smc` command."""

from pathlib import Path
from typing import Any

import click

from pta.errors import InputError
from pta.runtime import console, outputs
from pta.runtime.outputs import OutputPath
from smc.statistics.samples import METHODS


def _number_or_word(_context: click.Context, _option: click.Parameter, text: str | None) -> int | str | None:
    return int(text) if text and text.isascii() and text.isdigit() and len(text) < 19 else text


@console.command
@click.argument("model", type=click.Path(readable=False))
@click.option(
    "--property",
    "--properties",
    "queries",
    multiple=True,
    required=True,
    metavar="Q",
    help="A property, a QuaTEx query, or a .props or .quatex file. May be repeated.",
)
@click.option("--at", metavar="POINT", help="Values of the parameters: p=1/2,q=3, or a file. p=1:5 sweeps.")
@console.constants_option
@console.sender_option
@console.epsilon_option
@click.option("--relative", type=float, help="Half-width of a probability, as a share of its distance to 0 or 1.")
@click.option("--effort", type=float, help="A factor on the work that is spent on a rare event. [default: 1]")
@click.option("--samples", type=click.IntRange(1, 10**15), help="Use exactly this many runs.")
@console.alpha_option
@console.beta_option
@console.delta_option
@click.option("--method", type=click.Choice(METHODS), help="The statistical procedure.")
@click.option("--least", metavar="NAME", help="Search NAME's range for the least value at which a threshold holds.")
@click.option("--require", is_flag=True, help="Exit with status 1 unless every threshold is found to hold.")
@click.option("--csv", "csv_path", type=OutputPath(), help="Write the table of answers to this file.")
@click.option("--plot", type=OutputPath(), help="Draw a sweep to this .png, .svg or .pdf file.")
@click.option(
    "--run",
    metavar="WHICH",
    callback=_number_or_word,
    help="Print a run: the one with this number, or the first satisfying, violating, timelock, zeno or undecided one.",
)
@click.option("--scheduler", callback=_number_or_word, metavar="uniform|N", help="Who makes an mdp's choices.")
@click.option("--schedulers", type=click.IntRange(1, 10**6), help="How many to try for Pmin or Pmax. [default: 128]")
@click.option(
    "--max-steps", type=click.IntRange(1, 10**15), help="Cut off runs of an unbounded property here. [default: 1000000]"
)
@console.seed_option
@console.jobs_option
@console.cluster_option
@console.time_limit_option
@console.json_option
@outputs.output_option
def main(
    model: str,
    queries: tuple[str, ...],
    constants: tuple[str, ...],
    least: str | None,
    require: bool,
    csv_path: Path | None,
    plot: Path | None,
    as_json: bool,
    output: Path | None,
    **options: Any,
) -> None:
    """Estimate or test a property by simulation. MODEL is an .imi, PRISM, UPPAAL, .maude or .py file.

    By default an estimate is within 0.01, or a mean within 1%, and the whole answer is wrong at most once in 100.
    A probability near 0 or 1 is sought to within 10% of its distance from there.
    A constant with a range, low:high or low:step:high, is swept.

    \b
    Examples:
      smc race.imi --at p=1/2 --property 'P=? [ F<=3 loc[A] = done ]'
      smc queue.sm --const N=5 --property 'P<0.1 [ F<=100 "full" ]' --run satisfying
      smc queue.sm --const N=1:20 --property 'R=? [ I=50 ]' --plot curve.png
      smc queue.sm --const N=5,T=0:500 --property 'P>=0.9 [ F<=T "full" ]' --least T
    """
    from pta.readers.syntaxes import is_file
    from smc.api import Options, Study
    from smc.curves import check_curve_path
    from smc.results import Answer
    from smc.tables import LeastBound, Table

    read = [model, *filter(is_file, [*queries, options["at"]])]
    outputs.refuse_overwriting([path for path in (csv_path, plot, output) if path], map(Path, read))
    with console.progress_bar() as progress:
        given: Options = {**options, "constants": ",".join(constants), "progress": progress}  # type: ignore[typeddict-item]
        study = Study(model, queries, given)
        if plot and check_curve_path(plot) and not study.ranges:
            raise InputError("--plot draws a sweep", hint="give a range, as in --const N=1:20")
        found = study.least(least) if least else study.table()
    table = found.tests if isinstance(found, LeastBound) else found
    result: Answer | Table | LeastBound = table[0] if len(table) == 1 and not study.ranges else found
    try:
        outputs.report(result.document(), result.__repr__, as_json, output)
    finally:  # also when the answer is incomplete
        try:
            if csv_path:
                table.save_csv(csv_path)
        finally:
            if plot:
                table.plot(plot)
    if require and isinstance(found, LeastBound):
        outputs.require([f"no value of {least} was found at which the property holds"] * (found.value is None))
    elif require:
        outputs.require(table.shortfalls())
