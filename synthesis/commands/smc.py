"""The `smc` command as it is installed: that of the package `smc`, with `--require-margin`, which needs a map."""

from typing import Any

from pta.errors import InputError
from pta.runtime import console, outputs
from pta.runtime.limits import Limits
from smc.command import main as simulation
from synthesis.commands.options import Gate, gate_options


@console.command
@gate_options("every threshold is found to hold")
def main(gate: Gate, **options: Any) -> None:
    assert simulation.callback
    if (margin := gate.margin) is None:
        simulation.callback(**options, require=gate.require)
        return
    from pta.model.senders import with_senders
    from pta.readers import LANGUAGES, extension
    from pta.readers.inputs import read_inputs
    from pta.readers.points import read_values
    from synthesis.tiling.surroundings import margin_shortfalls, required_margin
    from synthesis.verdicts.settings import Statistics

    if not options["at"] or extension(options["model"]) not in LANGUAGES:
        hint = "otherwise name the point in a line 'design:' of a box, and run cartography"
        raise InputError(
            "--require-margin needs --at, and a model in IMITATOR's, PRISM's or UPPAAL's language", hint=hint
        )
    limits, point = Limits.starting_now(options["time_limit"]), read_values(options["at"])
    model, wanted, _ = read_inputs(options["model"], options["queries"], ",".join(options["constants"]), tuple(point))
    model = with_senders(model, options["senders"])
    required_margin(model, margin)
    # A chain has no parameters until a box gives it some, so the point reaches the simulator as constants.
    values = (*options["constants"], *(f"{name}={value}" for name, value in point.items()))
    simulation.callback(**options | {"at": None, "constants": values}, require=True)
    statistics = Statistics(**{name: options[name] for name in ("seed", "alpha", "beta", "delta")})
    claims = [found for found in wanted if "=?" not in "".join(found.text.split())]
    outputs.require(margin_shortfalls(model, claims, point, margin, statistics, limits))


main.params[:0] = [option for option in simulation.params if option.name not in ("version", "require")]
main.help = simulation.help
