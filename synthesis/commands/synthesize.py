"""The `synthesize` command."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from pta.errors import InputError
from pta.model import Model
from pta.model.expressions import Value
from pta.readers import read_model
from pta.readers.imiprop import Query
from pta.readers.points import parse_assignments
from pta.runtime import console, outputs
from pta.runtime.limits import Limits, no_garbage_collection
from synthesis.maps import options as map_options
from synthesis.maps import save_region
from synthesis.queries.solving import query_of, synthesize


@console.command
@click.argument("model_path", metavar="MODEL", type=click.Path(path_type=Path, readable=False))
@click.argument("query_source", metavar="PROPERTY.imiprop")
@map_options.region_plot_option
@map_options.axes_option
@map_options.at_option
@console.constants_option
@console.json_option
@outputs.output_option
@console.jobs_option
@console.time_limit_option
@console.state_limit_option
def main(
    model_path: Path,
    query_source: str,
    plot: Path | None,
    axes: tuple[str, ...] | None,
    at: Mapping[str, Any] | None,
    constants: tuple[str, ...],
    as_json: bool,
    output: Path | None,
    jobs: int,
    time_limit: float | None,
    state_limit: int | None,
) -> None:
    """Find the parameter values for which a property in IMITATOR's language holds.

    The property is a file, or its text. The algorithms are EF, AGnot, AG, EFpmin, EFpmax, DeadlockFree, Cycle,
    CycleThrough and the patterns; IM, IMconvex and BCcover files give tiles.

    \b
    Examples:
      synthesize casestudies/scheduling/tasks.imi casestudies/scheduling/schedulable.imiprop --plot region.png
      synthesize model.imi '#witness EF(loc[gate] = broken)' --time-limit 60
    """
    limits = Limits.starting_now(time_limit, state_limit)
    outputs.refuse_overwriting([output, plot])
    values: Mapping[str, Value] = parse_assignments(", ".join(constants)) if constants else {}
    with no_garbage_collection(for_good=True):
        model = read_model(model_path, values)
    query = query_of(query_source, model)
    if query.algorithm == "BCcover":
        if query.place.source != query_source:
            raise InputError("a box is read from a file only", query.place, "save this text as an .imiprop file")
        from synthesis.commands.maps import Drawing, show
        from synthesis.reports.cartography import Cartography
        from synthesis.tiling.job import cartography

        def work(progress: console.Progress) -> Cartography:
            return cartography(
                query_source,
                model=model_path,
                constants=values,
                cover="grid",
                jobs=jobs,
                time_limit=time_limit,
                state_limit=state_limit,
                output=output,
                progress=progress,
            )

        show(work, as_json, Drawing(plot, axes, at, "verdict"))
        return
    if plot:
        _check_view(query, model, axes, at)
    with console.progress_bar() as progress, no_garbage_collection(for_good=True):
        answer = synthesize(model, query, limits=limits, progress=progress)
    try:
        outputs.report(answer.document(), answer.words, as_json, output)
    finally:  # an approximation is drawn too
        if plot:
            with console.time_limited():
                save_region(answer.parameters, answer.region, plot, axes, at, title=answer.title)


def _check_view(query: Query, model: Model, axes: tuple[str, ...] | None, at: Mapping[str, Any] | None) -> None:
    """A wrong axis should not come to light only after the work."""
    from synthesis.maps.window import region_scene

    if not model.parameters:
        raise InputError("the model has no parameter, so there is no region to draw", hint="leave --plot out")
    region_scene(query.projection or model.parameters, ((),), axes, at, {}, "")
