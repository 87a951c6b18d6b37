"""What the commands that end in a map share: printing it, and drawing it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pta.errors import InputError
from pta.model.properties import Probability, Property
from pta.runtime import outputs
from synthesis.commands.options import grouped
from synthesis.maps import options, save_map
from synthesis.maps.scene import Colouring, heat_scale, map_view
from synthesis.maps.view import SliceValues
from synthesis.reports.cartography import Cartography
from synthesis.reports.words import cartography_words
from synthesis.results.document import cartography_document


class Drawing(NamedTuple):
    plot: Path | None
    axes: tuple[str, ...] | None
    at: SliceValues | None
    colour: Colouring

    def check(self, result: Cartography, properties: Sequence[Property]) -> None:
        """A slip should not come to light only after the work."""
        if self.plot:
            map_view(result, self.axes, self.at)
        elif self.axes or self.at or self.colour != "verdict":
            raise InputError("--axes, --at and --colour shape a picture, and none is asked for", hint="add --plot FILE")
        parts = (part for found in properties for part in found.formula.walk())
        if self.colour == "probability" and not any(isinstance(part, Probability) for part in parts):
            raise InputError("there is no probability to draw", hint="give a P, Pmin or Pmax property")


drawing_options = grouped(
    "drawing",
    Drawing,
    plot=options.plot_option,
    axes=options.axes_option,
    at=options.at_option,
    colour=options.colour_option,
)


def show(result: Cartography, as_json: bool, drawing: Drawing) -> None:
    """Print and draw a map, partial or not, and exit with the status that it calls for."""
    document: dict[str, Any] = cartography_document(result) if as_json else {"complete": result.stopped is None}
    if as_json and result.properties:
        document["summary"] = result.summary().document()
    try:
        outputs.report(document, lambda: cartography_words(result), as_json, None)
    finally:
        if drawing.plot:
            colour = drawing.colour if heat_scale(result) else "verdict"  # a limit may come before any probability
            save_map(result, drawing.plot, drawing.axes, drawing.at, colour)
