"""What the parameters of a model may be: inverse method, cartography, verdicts and maps."""

from typing import TYPE_CHECKING

from pta.runtime.lazy import lazy_exports

if TYPE_CHECKING:
    from pta.errors import InputError
    from pta.readers import parse_model, read_model
    from pta.readers.builder import ModelBuilder
    from pta.runtime.limits import LimitReached, Limits
    from synthesis.inspection import inspect_model
    from synthesis.queries.checking import check, check_each
    from synthesis.queries.solving import synthesize, synthesize_each
    from synthesis.reports.cartography import Cartography, compare_maps, load_cartography
    from synthesis.results import Tile
    from synthesis.results.store import NotStored
    from synthesis.tiling.inverse import InverseResult, inverse_method
    from synthesis.tiling.job import cartography, make_box
    from synthesis.verdicts import Statistics, compare_tiles, explain_point, explain_tile, reclassify

__all__ = [
    "Cartography", "InputError", "InverseResult", "LimitReached", "Limits", "ModelBuilder", "NotStored", "Statistics",
    "Tile", "cartography", "check", "check_each", "compare_maps", "compare_tiles", "explain_point", "explain_tile",
    "inspect_model", "inverse_method", "load_cartography", "make_box", "parse_model", "read_model", "reclassify",
    "synthesize", "synthesize_each",
]  # fmt: skip

__getattr__ = lazy_exports(
    __name__,
    {
        "pta.readers.builder": "ModelBuilder",
        "pta.errors": "InputError",
        "pta.runtime.limits": "LimitReached Limits",
        "pta.readers": "parse_model read_model",
        ".inspection": "inspect_model",
        ".tiling.inverse": "InverseResult inverse_method",
        ".queries.checking": "check check_each",
        ".queries.solving": "synthesize synthesize_each",
        ".reports.cartography": "Cartography compare_maps load_cartography",
        ".results": "Tile",
        ".results.store": "NotStored",
        ".tiling.job": "cartography make_box",
        ".verdicts": "Statistics compare_tiles explain_point explain_tile reclassify",
    },
)
