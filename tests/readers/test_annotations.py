"""Design points, units and tolerances in a box."""

import json
from fractions import Fraction

import pytest

from pta.errors import InputError, InputWarning
from pta.model.annotations import Annotations, Tolerance
from pta.readers.boxes import read_box
from synthesis import cartography, load_cartography

MODEL = """var x : clock; a, b, k : parameter;
automaton m loc l: invariant x <= a + k when x >= b goto l; end
init := { discrete = loc[m] := l; continuous = x = 0; } end"""


@pytest.fixture
def box(tmp_path):
    def written(lines):
        (tmp_path / "m.imi").write_text(MODEL)
        (tmp_path / "m.box").write_text(f"a = 0 .. 10\nb = 1 .. 20\nk = 2\n{lines}\n", encoding="utf-8")
        return tmp_path / "m.box"

    return written


def test_they_are_read_and_stored(box, tmp_path):
    path = box(
        'design: rev A: a=1/3 b=2, k=2 # old\nDesign: b = 4, a = 0.5\nunits: ms\nunit: b = "µs"\ntolerance: ±5 %, a=1/2'
    )
    expected = Annotations(
        {"rev A": {"a": Fraction(1, 3), "b": 2}, "design 2": {"a": Fraction(1, 2), "b": 4}},
        {"a": "ms", "b": "µs"},
        {"a": Tolerance(Fraction(1, 2)), "b": Tolerance(5, True)},
    )
    assert read_box(path).annotations == expected
    cartography(path, output=tmp_path / "r.json")
    assert load_cartography(tmp_path / "r.json").annotations == expected

    stored = json.loads((tmp_path / "r.json").read_text())
    stored["designs"]["rev A"]["a"] = "11"
    (tmp_path / "r.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match="'rev A' is not a point of its box"):
        load_cartography(tmp_path / "r.json")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("design: a=1", "no value to 'b'"),
        ("design: x: a=1, b=21", "4:17: this design is outside the box, where b = 1 .. 20"),
        ("design: a=1, bb=2", "unknown parameter 'bb'"),
        ("design: a=1..2, b=2", "not a range"),
        ("design: x: a=1, b=2\ndesign: x: a=2, b=2", "two designs"),
        ("unit: ms, s", "which parameter"),
        ("unit: a=ms, a=s", "twice"),
        ("unit: a=", "needs a unit"),
        ("tolerance: a=0,5", "which parameter"),
        ("tolerance: a=2 ms", "not a tolerance"),
        ("tolerance: -1", "not a tolerance"),
        ("tolerance: 0%", "every tolerance is 0"),
    ],
)
def test_slips_are_named(box, line, message):
    with pytest.raises(InputError, match=message):
        read_box(box(line))


def test_a_design_for_other_constants_is_left_off(box):
    path = box("design: one: a=1, b=2\ndesign: two: a=1, b=3\nunit: a=s, b=ms")
    with pytest.warns(InputWarning, match="'one' is left off this map"):
        assert read_box(path, constants={"b": 3}).annotations == Annotations({"two": {"a": 1}}, {"a": "s"})
