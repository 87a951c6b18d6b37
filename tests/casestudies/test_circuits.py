"""The circuit studies' good regions, against what their delays add up to and against a plain search."""

import random

import pytest

from pta.readers import read_model
from pta.readers.points import read_point
from synthesis.inspection import inspect_model
from tests.casestudies import circuits
from tests.casestudies.pages import STUDIES, colours

GOOD = {
    "sr_latch": lambda delay1, delay2: delay2 < 3 + delay1,
    "flip_flop": lambda g3_max, g4_max: g3_max + g4_max < 24,
    "latch_circuit": lambda hold, latch_delay: 22 + latch_delay < min(hold, 52) and hold + latch_delay > 52,
    "and_or": lambda b_width, a_gap: min(b_width, a_gap) > 4 + 2,
    "memory_write": lambda setup_d, setup_wen: setup_d > 76 + 16 - 10 and setup_wen > 28 + 9 - 10,
}


@pytest.mark.parametrize("study", GOOD)
def test_the_good_region(study):
    border = []
    for point, is_good in colours(study):
        assert is_good == GOOD[study](**point), point
        neighbours = (point | {name: point[name] + step} for name in point for step in (-1, 1))
        if any(GOOD[study](**each) != is_good for each in neighbours):
            border.append(point)
    for point in random.Random(1).sample(border, 12):
        assert getattr(circuits, study)(**point) == GOOD[study](**point), point


@pytest.mark.parametrize("study", GOOD)
def test_the_model_holds_no_surprise_and_its_point_is_good(study):
    model = read_model(STUDIES / study / f"{study}.imi")
    assert inspect_model(model).warnings == ()
    point = read_point(STUDIES / study / f"{study}.pi0", model)
    assert point.pop("t_down", None) in (None, 3)
    assert GOOD[study](**point)
