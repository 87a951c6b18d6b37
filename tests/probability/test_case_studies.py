"""The published results on root contention, and the rule for slots in CSMA/CD."""

from fractions import Fraction
from pathlib import Path

import pytest

from pta.linear import box_piece, in_piece, piece_texts
from pta.readers import parse_model, read_model
from pta.readers.boxes import read_box
from pta.readers.points import read_point
from pta.readers.properties import parse_property
from synthesis.probability import tile_probabilities
from synthesis.tiling.inverse import inverse_method

STUDIES = Path(__file__).parents[2] / "casestudies"
# By (2*delay < 76, 2*delay + 85 < rc_slow_min), for 2 to 5 rounds; computed with Storm on digital clocks.
ELECTED = {
    (True, True): ["0.75", "0.875", "0.9375", "0.96875"],
    (True, False): ["0.625", "0.71875", "0.7890625", "0.841796875"],
    (False, True): ["0.625", "0.65625", "0.6640625", "0.666015625"],
    (False, False): ["0.5"] * 4,
}
POINTS = [
    (slow, Fraction(delay, 2)) for slow in (140, 145, 159, 161, 185, 200) for delay in (2, 55, 60, 74, 75, 76, 100)
]


def valued_points(name, points, constants=None):
    box = read_box(STUDIES / name, constants=constants or {})
    piece = box_piece(list(box.ranges.values()))
    found = list(tile_probabilities(box.model, box.properties[0].formula, piece, points[0]))
    for point in points:
        (holding,) = [each for each in found if in_piece(each.constraints, point)]
        yield point, holding


def test_the_tile_of_the_standard():
    model = read_model(STUDIES / "rcp/rcp.imi")
    result = inverse_method(model, read_point(str(STUDIES / "rcp/rcp.pi0"), model))
    faces = set(piece_texts(result.tile, model.parameters)) - set(piece_texts(result.initial, model.parameters))
    assert faces == {"2*delay < 76", "2*delay + 85 < rc_slow_min"}


@pytest.mark.parametrize("rounds", [2, 3, 4, 5])
def test_least_probability_of_an_election(rounds):
    for (slow, delay), piece in valued_points("rcp/three_rounds.box", POINTS, {"rounds": rounds}):
        expected = Fraction(ELECTED[2 * delay < 76, 2 * delay + 85 < slow][rounds - 2])
        assert piece.low == piece.high == expected
        assert piece.holds == (expected >= Fraction(3, 4))
        assert any("timelock" in note for note in piece.notes) == (2 * delay >= 76)


def test_five_rounds_need_only_a_short_cable():
    assert all(piece.holds == (2 * delay < 76) for (_, delay), piece in valued_points("rcp/five_rounds.box", POINTS))


def test_a_slot_must_outlast_a_round_trip():
    points = [(propagation, slot) for propagation in (5, 26, 50) for slot in (10, 11, 52, 53, 100, 101, 200)]
    for (propagation, slot), piece in valued_points("csma/V0.box", points):
        assert piece.holds == (slot > 2 * propagation)
        if piece.holds:  # a frame is dropped only after equal draws three times in a row
            assert piece.low == 1 - Fraction(1, 2 * 4 * 4)


def test_a_prism_model_with_a_deadline():
    model = parse_model(
        """pta
        const int timeout;
        module sender
          s : [0..2]; x : clock;
          invariant (s=0 => x<=1) & (s=1 => x<=timeout) endinvariant
          [] s=0 -> 0.9 : (s'=2) + 0.1 : (s'=1) & (x'=0);
          [] s=1 & x=timeout -> (s'=0) & (x'=0);
        endmodule""",
        "prism",
    )
    formula = parse_property("Pmin=? [ F<=11 s=2 ]", model).formula
    piece = next(tile_probabilities(model, formula, (), (4,)))
    assert piece.low == piece.high == Fraction(999, 1000)
    assert [in_piece(piece.constraints, (Fraction(n, 3),)) for n in (7, 8, 12, 13)] == [False, True, True, False]
