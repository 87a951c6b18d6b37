"""What the commands that end in a map share: printing it, and drawing it."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from pta.errors import InputError
from pta.model.properties import Peak, Probability, Property, Reward
from pta.runtime import console, outputs
from pta.runtime.console import Progress
from synthesis.commands.options import Gate, gate_options, grouped
from synthesis.maps import options, save_map
from synthesis.maps.heat import heat_scale
from synthesis.maps.layers import Colouring
from synthesis.maps.view import SliceValues
from synthesis.reports.advice import advice
from synthesis.reports.cartography import Cartography
from synthesis.reports.words import cartography_words, colour_words
from synthesis.results import MapData
from synthesis.results.document import cartography_document
from synthesis.results.store import NotStored


class Drawing(NamedTuple):
    plot: Path | None
    axes: tuple[str, ...] | None
    at: SliceValues | None
    colour: Colouring
    tiles: bool | None = None

    def check(self, result: Cartography, properties: Sequence[Property]) -> None:
        """A slip should not come to light only after the work."""
        if self.plot:
            from synthesis.maps.scene import map_view

            map_view(result, self.axes, self.at)
        elif self.axes or self.at or self.colour != "verdict" or self.tiles is not None:
            raise InputError(
                "--axes, --at, --colour and --tiles shape a picture, and none is asked for", hint="add --plot FILE"
            )
        parts = (part for found in properties for part in found.formula.walk())
        if self.colour != "verdict" and not any(isinstance(part, Probability | Reward | Peak) for part in parts):
            raise InputError(f"there is no {self.colour} to draw", hint="give a P, Pmin, Pmax or R property")


drawing_options = grouped(
    "drawing",
    Drawing,
    plot=options.plot_option,
    axes=options.axes_option,
    at=options.at_option,
    colour=options.colour_option,
    tiles=options.tiles_option,
)


map_gate_options = gate_options("the box's design points are good or, if it names none, all its points")


def check_gate(gate: Gate, result: MapData, properties: Sequence[Property]) -> None:
    """Before the work. `result` need have only its box."""
    if not gate:
        return
    from synthesis.summary.requirements import Requirement

    if all(
        isinstance(found.formula, Probability | Reward | Peak) and not found.formula.threshold for found in properties
    ):
        raise InputError("there is nothing to require", hint="give a property that holds or fails, with --property")
    Requirement.of(gate.margin, result.parameters, result.annotations.tolerances)


def pass_gate(gate: Gate, result: MapData) -> None:
    if gate:
        from synthesis.summary.requirements import map_shortfalls

        outputs.require(map_shortfalls(result, gate.margin))


class EarlyColours:
    """Colours that are printed while the tiles are still being computed. They are not printed a second time."""

    text = ""

    def print(self, result: MapData) -> None:
        self.text = f"{colour_words(result)}\n\n"
        console.clear_progress()
        outputs.print_text(self.text)


def show(
    work: Callable[[Progress], MapData],
    as_json: bool,
    drawing: Drawing,
    then: Callable[[MapData], None] | None = None,
    early: EarlyColours | None = None,
) -> MapData:
    """Make a map, print it and draw it, even if it is partial or could not be stored. `then` writes further files."""
    with ExitStack() as afterwards:  # these run last to first, each whatever became of the others
        try:
            with console.progress_bar() as progress:
                result, is_stored = work(progress), True
        except NotStored as failure:
            result, is_stored = failure.result, False
            afterwards.callback(_raise, failure)
        if then:
            afterwards.callback(then, result)
        if drawing.plot:
            afterwards.callback(_draw, result, drawing.plot, drawing)
        document: dict[str, Any] = cartography_document(result) if as_json else {"complete": result.stopped is None}
        if as_json and result.properties:
            from synthesis.summary import summarise

            document |= {"advice": advice(result), "summary": summarise(result).document()}
        if not is_stored:
            document["stored"] = False
        outputs.report(document, lambda: cartography_words(result, early.text if early else ""), as_json, None)
    return result


def _raise(error: Exception) -> None:
    raise error


def _draw(result: MapData, path: Path, drawing: Drawing) -> None:
    colour = drawing.colour if heat_scale(result) else "verdict"  # a limit may come before any probability
    with console.time_limited():
        save_map(result, path, drawing.axes, drawing.at, colour, drawing.tiles)
