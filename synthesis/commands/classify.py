"""The `classify` command."""

from pathlib import Path

import click

from pta.readers.inputs import properties_for
from pta.runtime import console, outputs
from synthesis.commands.maps import Drawing, check_gate, drawing_options, map_gate_options, pass_gate, show
from synthesis.commands.options import Gate, model_option, property_option, result_argument, statistics_options
from synthesis.reports.cartography import Cartography
from synthesis.verdicts.reclassification import reclassify
from synthesis.verdicts.saved import open_result
from synthesis.verdicts.settings import Statistics


@console.command
@result_argument
@property_option
@model_option
@click.option("--const", "constants", multiple=True, metavar="T=5", help="Give values to the constants of a property.")
@console.sender_option
@map_gate_options
@drawing_options
@console.json_option
@outputs.output_option
@console.jobs_option
@console.cluster_option
@statistics_options
@console.time_limit_option
@console.state_limit_option
def main(
    result_path: Path,
    properties: tuple[str, ...],
    model_path: Path | None,
    constants: tuple[str, ...],
    senders: tuple[str, ...],
    gate: Gate,
    drawing: Drawing,
    as_json: bool,
    output: Path | None,
    jobs: int,
    cluster: str | None,
    time_limit: float | None,
    state_limit: int | None,
    statistics: Statistics,
) -> None:
    """Colour the tiles of a saved result by other properties, without computing them again.

    With no --property, the result's own properties are judged anew. RESULT.json is left as it is, unless -o names it.

    \b
    Examples:
      classify result.json --property 'A [ G loc[gate] != broken ]' --plot map.png
      classify result.json --property 'close always occurs before enter' -o order.json
    """
    outputs.refuse_overwriting([output, drawing.plot])
    outputs.refuse_overwriting([drawing.plot], [result_path])
    saved, model = open_result(result_path, model_path, senders)
    wanted = properties_for(model, properties or saved.properties, ", ".join(constants))
    drawing.check(saved, wanted)
    check_gate(gate, saved, wanted)

    def work(progress: console.Progress) -> Cartography:
        return reclassify(
            saved,
            wanted,
            model=model,
            senders=senders,
            statistics=statistics,
            jobs=jobs,
            cluster=cluster,
            time_limit=time_limit,
            state_limit=state_limit,
            output=output,
            progress=progress,
        )

    pass_gate(gate, show(work, as_json, drawing))
