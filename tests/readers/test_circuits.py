"""The circuit studies' good regions, against what their delays add up to."""

import itertools
from pathlib import Path

import pytest

from pta.linear import in_region, parse_region
from pta.readers import read_model
from pta.readers.points import read_point
from synthesis.inspection import inspect_model
from synthesis.results.document import cartography_document
from synthesis.tiling.job import cartography

STUDIES = Path(__file__).parents[2] / "casestudies"
GOOD = {
    "sr_latch": lambda delay1, delay2: delay2 < 3 + delay1,
    "flip_flop": lambda g3_max, g4_max: g3_max + g4_max < 24,
    "latch_circuit": lambda hold, latch_delay: 22 + latch_delay < min(hold, 52) and hold + latch_delay > 52,
    "and_or": lambda b_width, a_gap: min(b_width, a_gap) > 4 + 2,
    "memory_write": lambda setup_d, setup_wen: setup_d > 76 + 16 - 10 and setup_wen > 28 + 9 - 10,
}


@pytest.mark.parametrize("study", GOOD)
def test_the_good_region(study):
    result = cartography(STUDIES / study / "V0.box")
    names = list(result.ranges)
    good, bad = (parse_region(cartography_document(result)[colour], names) for colour in ("good", "bad"))
    axes = [range(int(low), int(high) + 1) for low, high in result.ranges.values()]
    for point in itertools.product(*axes):
        expected = GOOD[study](**dict(zip(names, point, strict=True)))
        assert (in_region(good, point), in_region(bad, point)) == (expected, not expected), point


@pytest.mark.parametrize("study", GOOD)
def test_the_model_holds_no_surprise_and_its_point_is_good(study):
    model = read_model(STUDIES / study / f"{study}.imi")
    assert inspect_model(model).warnings == ()
    point = read_point(STUDIES / study / f"{study}.pi0", model)
    assert point.pop("t_down", None) in (None, 3)
    assert GOOD[study](**point)
