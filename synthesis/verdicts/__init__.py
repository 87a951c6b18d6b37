"""Colouring maps: by proof where traces or zones decide, by simulation elsewhere."""

from typing import TYPE_CHECKING

from pta.runtime.lazy import lazy_exports
from synthesis.verdicts.settings import Statistics

if TYPE_CHECKING:
    from synthesis.proving.claims import check_properties
    from synthesis.verdicts.assessment import Assessment, assess
    from synthesis.verdicts.designs import explain_point
    from synthesis.verdicts.explanation import compare_tiles, explain_tile
    from synthesis.verdicts.reclassification import reclassify
    from synthesis.verdicts.replaying import replay_file

__all__ = [
    "Assessment", "Statistics", "assess", "check_properties", "compare_tiles", "explain_point",
    "explain_tile", "reclassify", "replay_file",
]  # fmt: skip

# Commands import `settings` even when they have no property, so the rest is loaded on first use.
__getattr__ = lazy_exports(
    __name__,
    {
        ".assessment": "Assessment assess",
        "synthesis.proving.claims": "check_properties",
        ".designs": "explain_point",
        ".explanation": "compare_tiles explain_tile",
        ".replaying": "replay_file",
        ".reclassification": "reclassify",
    },
)
