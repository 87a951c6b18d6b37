from fractions import Fraction

import pytest

from pta.errors import InputError, InputWarning
from pta.readers import parse_model
from pta.readers.boxes import read_box
from pta.readers.points import parse_assignments, read_point
from tests.readers.samples import one_edge

pytestmark = pytest.mark.filterwarnings("error")

TEXT = one_edge("x : clock; p, q : parameter; c = 3 : constant;", "when x >= p & x <= q + c")
MODEL = parse_model(TEXT)
POINT = {"p": Fraction(1, 2), "q": -3}


@pytest.fixture
def save(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8", newline="")
        return tmp_path / name

    write("model.imi", TEXT)
    return write


@pytest.mark.parametrize(
    "text", ["p=1/2, q=-3", "q = -3 & p = 0.5;", "p=5e-1 q=-(1+2) # why", "& p = .5 -- old\n& q = 1 - 2*2 (* new *)"]
)
def test_points(text, save):
    assert read_point(text, MODEL) == read_point(save("a=b.pi0", text), MODEL) == POINT
    assert list(read_point(text, MODEL)) == ["p", "q"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("p=0,5, q=1", "decimal comma"),
        ("p=1, p=2, q=1", "given twice"),
        ("p=1", "no value to the parameter 'q'"),
        ("p=1, q=1, qq=2", "did you mean 'q'"),
        ("p=1, q=1, c=2", "--const"),
        ("p=1..2, q=1", "not a range"),
        ("p=1/0, q=1", "division by zero"),
        ("p=true, q=1", "needs a number"),
        ("p=1e999999999, q=1", "digits"),
        ("absent.pi0", "cannot read absent.pi0"),
    ],
)
def test_bad_points(text, message):
    with pytest.raises(InputError, match=message):
        read_point(text, MODEL)


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.PI0", "p = 1/2 & q = -3 & c = 1"), ("a.imiprop", "property := #synth IM(p = 1/2 & q = -3 & c = 1);")],
)
def test_imitators_files_may_name_what_is_no_parameter(name, text, save):
    with pytest.warns(InputWarning, match="'c' is not a parameter"):
        assert read_point(save(name, text), MODEL) == POINT


def test_imitators_files_may_leave_out_a_parameter_that_nothing_uses(save):
    text = TEXT.replace("p, q :", "p, q, spare :").replace("; }", "; continuous = spare > 7; }")
    point = save("a.pi0", "p = 1 & q = 1")
    assert read_point(point, parse_model(text))["spare"] > 7
    with pytest.raises(InputError, match="'spare'"):
        read_point(point, parse_model(text.replace("spare > 7", "spare > p")))


def test_assignments():
    assert repr(parse_assignments("N=5,rate=0.25, on=true")) == repr({"N": 5, "rate": Fraction(1, 4), "on": True})


def test_a_box(save):
    text = "# why\nc = 1 .. 5/2  # a constant\nq = 2\nModel: model.imi\np = 0..1\nproperty: E [ F loc[A] = two ] # so\n"
    box = read_box(save("V0.box", text))
    assert box.ranges == {"p": (0, 1), "c": (1, Fraction(5, 2))}
    assert (box.model.parameters, box.order, box.fixed) == (("p", "c"), ("c", "p"), {"q": 2})
    assert [each.text for each in box.properties] == ["E [ F loc[A] = two ]"]
    assert read_box(save("V0.box", text), constants={"c": 2, "q": 7}).fixed == {"c": 2, "q": 7}


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.v0", "& p = 0 .. 1 & q = 2 & c = 1 .. 2"), ("a.imiprop", "#synth BCcover(p = 0..1 & q = 2..2 & c = 1..2)")],
)
def test_imitators_boxes_leave_constants_alone(name, text, save):
    with pytest.warns(InputWarning, match="'c'"):
        box = read_box(save(name, text))
    assert (box.ranges, box.fixed, box.model.definitions["c"].value) == ({"p": (0, 1)}, {"q": 2}, 3)


def test_which_model_a_box_is_for(save):
    other = save("other.IMI", TEXT)
    assert read_box(save("other.box", "p = 0..1\nq = 1")).model_path == other
    box = save("V0.box", "p = 0..1\nq = 1")
    assert read_box(box, other).model_path == other
    with pytest.raises(InputError, match=r"model\.imi, other\.IMI"):
        read_box(box)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("q = 5 .. 1", "is empty"),
        ("qq = 1 .. 2", "did you mean 'q'"),
        ("q = 0,5 .. 2", "decimal comma"),
        ("p = 1", "given twice"),
        ("modle: model.imi", "unknown setting"),
        ("model: absent.imi", "cannot read"),
        ("property: E [ F loc[A] = tow ]\nq = 1", "did you mean 'two'"),
    ],
)
def test_bad_boxes(line, message, save):
    with pytest.raises(InputError, match=f"(?s)V0.box:2:.*{message}"):
        read_box(save("V0.box", f"p = 0 .. 1\n{line}"))


def test_a_fault_after_a_setting_is_shown_on_its_own_line(save):
    with pytest.raises(InputError, match=r"V0\.box:3:3: the range of 'p' is empty"):
        read_box(save("V0.box", "model: model.imi\nq = 1\n  p = 5 .. 1"))
