"""What the case studies say and what the product answers. The oracles beside this file import neither."""

import itertools
from pathlib import Path

from pta.linear import in_region, parse_region
from synthesis.results.document import cartography_document
from synthesis.tiling.job import cartography

STUDIES = Path(__file__).parents[2] / "casestudies"


def says(study, *phrases):
    page = " ".join((STUDIES / study / "README.md").read_text(encoding="utf-8").split())
    return all(phrase in page for phrase in phrases)


def colours(study):
    """Each integer point of the study's box, with whether it is good. Every one must have exactly one colour."""
    result = cartography(STUDIES / study / "V0.box")
    names, document = list(result.ranges), cartography_document(result)
    good, bad = (parse_region(document[colour], names) for colour in ("good", "bad"))
    for point in itertools.product(*(range(int(low), int(high) + 1) for low, high in result.ranges.values())):
        assert in_region(good, point) != in_region(bad, point), point
        yield dict(zip(names, point, strict=True)), in_region(good, point)
