"""The result that `cartography` returns."""

import io
import os
import warnings
from base64 import b64encode
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pta.errors import InputWarning
from synthesis.maps.layers import Colouring
from synthesis.reports.worded import preformatted
from synthesis.reports.words import cartography_words
from synthesis.results import MapData
from synthesis.results.coverage import LOST_TILES, with_gaps_uncovered
from synthesis.results.document import save_cartography

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from synthesis.summary import Summary
    from synthesis.summary.changes import MapComparison


class Cartography(MapData):
    """A map that can summarise, draw and save itself."""

    def summary(self) -> "Summary":
        """The good region, its share of the box and its most robust point."""
        from synthesis.summary import summarise

        return summarise(self)

    def figure(
        self,
        axes: Sequence[str] | None = None,
        at: Mapping[str, Any] | None = None,
        colour: Colouring = "verdict",
        tiles: bool | None = None,
    ) -> "Figure":
        from synthesis.maps import map_figure

        return map_figure(self, axes, at, colour, tiles)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the result file, which `load_cartography` and the commands read."""
        save_cartography(self, path)

    def __str__(self) -> str:
        return cartography_words(self)

    def __repr__(self) -> str:
        return f"<Cartography of {self.model}: {len(self.tiles)} tiles over {', '.join(self.parameters)}>"

    def _repr_html_(self) -> str:
        self.figure().savefig(picture := io.BytesIO(), format="png", dpi=90)
        source = f"data:image/png;base64,{b64encode(picture.getvalue()).decode()}"
        return f'<img alt="The map" src="{source}">{preformatted(str(self))}'


def compare_maps(before: MapData | str | os.PathLike[str], after: MapData | str | os.PathLike[str]) -> "MapComparison":
    """What became good and what became bad, between two maps or their files."""
    from synthesis.summary.changes import MapComparison

    return MapComparison(*(each if isinstance(each, MapData) else load_cartography(each) for each in (before, after)))


def load_cartography(path: str | os.PathLike[str]) -> Cartography:
    """Open a stored result, of this release or an earlier one. What cannot be relied on in it gets a warning."""
    from synthesis.results.loading import read_map
    from synthesis.results.migration import doubts

    result = with_gaps_uncovered(Cartography(**vars(read_map(path))))
    if result.stopped == LOST_TILES:
        message = f"{path} is incomplete, as it has lost some of its tiles; `cartography --resume` computes them again"
        warnings.warn(message, InputWarning, stacklevel=2)
    if found := doubts(result):
        remedy = "`cartography --resume` and `classify` judge them anew"
        warnings.warn(f"{path} is from the first release: {', and '.join(found)}; {remedy}", InputWarning, stacklevel=2)
    return result
