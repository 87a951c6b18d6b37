"""Maps that are coloured from points: their audit, and the share that it says may be wrong."""

import random
from fractions import Fraction
from pathlib import Path

import pytest

from pta.errors import InputError
from pta.geometry.polyhedra import Polyhedron
from pta.linear import box_piece, in_piece
from pta.readers import parse_model
from pta.readers.properties import parse_property
from smc.statistics.samples import Tally
from synthesis import cartography, load_cartography, make_box
from synthesis.verdicts import Statistics, reclassify
from synthesis.verdicts.sampling import audit, oracles
from synthesis.verdicts.sampling.cells import ConvexCell, Cube
from synthesis.verdicts.sampling.claim import SampledClaim
from synthesis.verdicts.sampling.patches import Patchwork
from tests.verdicts.models import A_FIRST, RACE, colour, judged, text

JOB = """
class Job:
    def __init__(self, longest, shortest=0.0):
        self.ends = shortest, longest

    def initial(self, random):
        return {"done": False}

    def step(self, state, random):
        if not state["done"]:
            state["done"] = True
            return random.uniform(*self.ends)
"""


def aim_at(share, monkeypatch):
    monkeypatch.setattr(audit, "WRONG_SHARE", share)


def test_a_python_model_gets_an_audited_map(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    aim_at(0.02, monkeypatch)
    Path("job.py").write_text(JOB)
    Path("job.box").write_text("model: job.py\nlongest = 1 .. 5\nproperty: P>=0.5 [ F<=1 done ]\n")
    result = cartography("job.box", statistics=Statistics(1, effort=0.02), output="job.json")
    assert [colour(result, Fraction(n, 10)) for n in (10, 15, 27, 50)] == ["good", "good", "bad", "bad"]  # 2
    assert (result.reach, result.audit, result.tiles) == ("audited", (0.02, 0.02, "colour"), ())
    assert "at most 2% of what is good" in result.guarantee
    assert load_cartography("job.json") == result
    Path("job.py").write_text(JOB.replace("uniform", "triangular"))
    with pytest.raises(InputError, match="has changed"):
        reclassify("job.json")


def test_a_probability_inside_another_is_audited(monkeypatch):
    aim_at(0.2, monkeypatch)
    source = "dtmc const double p; module m s : [0..2]; [] s < 2 -> p : (s' = s + 1) + 1 - p : true; endmodule"
    box = make_box(parse_model(source, "prism", parameters=["p"]), {"p": (Fraction(3, 10), 1)})
    formula = "P>=0.6 [ X (s = 1 & P>0.1 [ X s = 2 ]) ]"
    result = cartography(box, properties=[formula], statistics=Statistics(1, effort=0.05))
    assert result.reach == "audited" and [colour(result, Fraction(n, 10)) for n in (4, 8)] == ["bad", "good"]


def test_nine_nines_are_mapped_by_the_methods_for_rare_events(monkeypatch):
    aim_at(0.1, monkeypatch)
    monkeypatch.setattr("synthesis.verdicts.sampling.survey._FEWEST_AUDITED", 1)
    stage = "loc l0: invariant True delay { exponential(1) } when True goto l1; loc l1: invariant True"
    formula, statistics = "P>=0.999999999 [ F<=p loc[A] = l1 ]", Statistics(1, effort=0.05)
    result = judged(text([("A", "", stage)]), {"p": (10, 30)}, formula, statistics=statistics)
    assert result.reach == "audited" and [colour(result, p) for p in (10, 20, 22, 30)] == ["bad"] * 2 + ["good"] * 2


def test_a_rare_event_in_a_chain_is_mapped_by_solving_it(monkeypatch):
    aim_at(0.4, monkeypatch)
    monkeypatch.setattr("synthesis.verdicts.sampling.survey._FEWEST_AUDITED", 1)
    source = "ctmc const double rate; module m s : [0..1]; [] s = 0 -> rate / 1e9 : (s' = 1); endmodule"
    box = make_box(parse_model(source, "prism", parameters=["rate"]), {"rate": (1, 10)})
    result = cartography(box, properties=["P<=5e-9 [ F<=1 s = 1 ]"], statistics=Statistics(1, effort=0.02))
    assert [colour(result, rate) for rate in (1, 4, 6, 10)] == ["good", "good", "bad", "bad"]


class Crack:
    """An oracle for a square that is above the level everywhere, except on a thin diagonal."""

    work = 0.0

    def __init__(self, width):
        self.width = width

    def is_above(self, point):
        return abs(point[0] + point[1] - Fraction(1137, 1000)) > self.width / 2

    def cost(self, side):
        return 1e5

    def intervals(self, points, is_glance):
        return [(0.9, 1.0) if self.is_above(point) else (0.0, 0.1) for point in points]

    def tests(self, points, side):
        for point, key in points:
            self.work += 1
            yield self.is_above(point) == side or key % 4 == 0  # as lenient as a test may be


class Keys(int):
    def key(self, *purpose):
        return hash((int(self), *(each for each in purpose if not isinstance(each, str))))


def test_the_stated_share_bounds_what_is_wrong(monkeypatch):
    """The crack is missed by the first colouring, and is wider than the share that is aimed at."""
    aim_at(0.004, monkeypatch)
    box, oracle = [(0, 1), (0, 1)], Crack(Fraction(1, 100))
    along = [Fraction(137 + 863 * step // 200, 1000) for step in range(200)]
    crack = [(x, Fraction(1137, 1000) - x + Fraction(n, 1000)) for x in along for n in (-3, 3)]
    for seed in range(2):
        patchwork = Patchwork(0.5, ConvexCell(Cube(box), Polyhedron(2, box_piece(box))), oracle)
        list(patchwork.grow(1e9, 16))

        def wrong_volume(patchwork=patchwork):
            above = [patch.cell.faces for patch in patchwork.patches if patch.side]
            return 0.0086 * sum(any(in_piece(piece, point) for piece in above) for point in crack) / len(crack)

        assert wrong_volume() > 0.006
        found = audit.ColourAudit(Keys(seed), patchwork, True, 0.01)
        list(found.run(1e6))
        assert wrong_volume() < found.wrong_share <= 0.004 and patchwork.undecided < 0.1


@pytest.mark.parametrize("side", [True, False])
def test_a_point_at_the_threshold_seldom_passes_and_one_far_from_it_does(side):
    model, chance = parse_model(RACE), random.Random(1)
    claim = SampledClaim(
        model, parse_property(f"P>=0.8 {A_FIRST}", model).formula, "", 0, [(1, 2)], Statistics(1), 0.01
    )

    def share_passed(probability):
        def source(start, count):
            return Tally.of_successes(sum(chance.random() < probability for _ in range(count)), count)

        return sum(oracles._passes(claim, side, 4, 2000, source) for _ in range(300)) / 300

    assert 0.02 < share_passed(0.8) < oracles.LENIENCE
    assert share_passed(0.9 if side else 0.7) == 1
