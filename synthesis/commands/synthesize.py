"""The `synthesize` command."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from pta.errors import InputError
from pta.model import Model
from pta.model.properties import Extremum, Property, Synthesis
from pta.readers.inputs import as_ranges, read_inputs
from pta.runtime import console, outputs
from pta.runtime.files import write_atomically
from pta.runtime.limits import Limits, no_garbage_collection
from synthesis.commands.answers import draw_answer, report_each
from synthesis.commands.options import property_option
from synthesis.maps import options as map_options
from synthesis.queries.answers import Unanswered
from synthesis.queries.res_files import res_text
from synthesis.queries.solving import synthesize_each


@console.command
@click.argument("model_path", metavar="MODEL", type=click.Path(path_type=Path, readable=False))
@click.argument("query_source", metavar="PROPERTY", required=False)
@property_option
@click.option(
    "--within", metavar="A=1..5,B=0..2", help="Keep to these ranges. A constant given one becomes a parameter."
)
@click.option("--integers", is_flag=True, help="Answer for whole values of the parameters only. On ranges, that ends.")
@map_options.region_plot_option
@map_options.axes_option
@map_options.at_option
@console.constants_option
@console.json_option
@outputs.output_option
@click.option("--res", type=outputs.OutputPath(), metavar="FILE", help="Also write the result as IMITATOR's .res file.")
@console.jobs_option
@console.time_limit_option
@console.state_limit_option
def main(
    model_path: Path,
    query_source: str | None,
    properties: tuple[str, ...],
    within: str | None,
    integers: bool,
    plot: Path | None,
    axes: tuple[str, ...] | None,
    at: Mapping[str, Any] | None,
    constants: tuple[str, ...],
    as_json: bool,
    output: Path | None,
    res: Path | None,
    jobs: int,
    time_limit: float | None,
    state_limit: int | None,
) -> None:
    """Find the parameter values for which a property holds, or sup and inf as functions of them.

    PROPERTY is text or a file, in IMITATOR's, PRISM's or UPPAAL's syntax. IMITATOR's files for a cartography give
    tiles.

    \b
    Examples:
      synthesize casestudies/scheduling/tasks.imi casestudies/scheduling/schedulable.imiprop --plot region.png
      synthesize model.imi '#witness EF(loc[gate] = broken)' --time-limit 60
    """
    limits = Limits.starting_now(time_limit, state_limit)
    outputs.refuse_overwriting([output, plot, res])
    sources, ranges = [*filter(None, [query_source]), *properties], as_ranges(within)
    if not sources:
        raise InputError("there is no property", hint="give one after the model, as in 'E [ F loc[gate] = open ]'")
    with no_garbage_collection(for_good=True):
        model, wanted, values = read_inputs(model_path, sources, ", ".join(constants), ranges)
    query = wanted[0]
    if isinstance(query.formula, Synthesis) and query.formula.algorithm in ("BCcover", "PRPC") and not wanted[1:]:
        if query.place is None or query.place.source not in sources:
            raise InputError("a box is read from a file only", query.place, "save this text as an .imiprop file")
        box_path = query.place.source
        from synthesis.commands.maps import Drawing, show
        from synthesis.reports.cartography import Cartography
        from synthesis.results import MapData
        from synthesis.results.document import cartography_document
        from synthesis.tiling.job import cartography

        def work(progress: console.Progress) -> Cartography:
            return cartography(
                box_path,
                model=model_path,
                constants=values,
                cover="grid",
                jobs=jobs,
                time_limit=time_limit,
                state_limit=state_limit,
                output=output,
                progress=progress,
            )

        def write_res(result: MapData) -> None:
            if res:
                write_atomically(res, res_text(cartography_document(result)))

        show(work, as_json, Drawing(plot, axes, at, "verdict"), write_res)
        return
    if (plot or res) and wanted[1:]:
        raise InputError(f"{'--plot' if plot else '--res'} takes one property, and there are {len(wanted)}")
    if res and isinstance(query.formula, Extremum):
        raise InputError(f"'{query.formula.kind}' gives a function, which a .res file cannot hold", hint="use -o")
    if plot:
        _check_view(query, model, axes, at)
    with console.progress_bar() as progress, no_garbage_collection(for_good=True):
        answers = list(
            synthesize_each(
                model, wanted, within=ranges, integers=integers, jobs=jobs, limits=limits, progress=progress
            )
        )
    try:
        report_each(answers, as_json, output)
    finally:  # an approximation is written and drawn too
        if res and not isinstance(answers[0], Unanswered):
            write_atomically(res, res_text(answers[0].document()))
        draw_answer(answers[0], plot, axes, at)


def _check_view(query: Property, model: Model, axes: tuple[str, ...] | None, at: Mapping[str, Any] | None) -> None:
    """A wrong axis should not come to light only after the work."""
    from synthesis.maps.window import region_scene

    if not model.parameters:
        raise InputError("the model has no parameter, so there is no region to draw", hint="leave --plot out")
    region_scene(query.projection or model.parameters, ((),), axes, at, {}, "")
