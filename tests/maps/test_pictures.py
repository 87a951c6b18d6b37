"""Pictures are checked by their pixels and by their text."""

import io
import math
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from fractions import Fraction
from xml.etree import ElementTree

import numpy
import pytest
from matplotlib import colormaps
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.colors import to_hex, to_rgb
from matplotlib.image import imread

from pta.errors import InputError
from pta.geometry.polyhedra import Polyhedron
from pta.linear import axis_bound, box_piece
from pta.runtime.limits import Budget
from synthesis.maps import map_figure, region_figure, save_map, save_region
from synthesis.maps.colours import PAINTS
from synthesis.maps.functions import Facet, function_figure
from synthesis.reports.cartography import Cartography
from synthesis.results import BoxColours, Judgement, Part
from synthesis.summary.volume import volume
from tests.maps.samples import at_random, by_hand, designed, from_cells, piece, showcase, tile, untiled

GOOD, BAD, UNKNOWN = (PAINTS[name].colour for name in ("good", "bad", "undecided"))


def colours(figure, *points):
    figure.set_dpi(200)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    pixels = numpy.asarray(canvas.buffer_rgba())
    return [to_hex(pixels[-1 - int(y), int(x)] / 255) for x, y in figure.axes[0].transData.transform(points)]


def texts(figure):
    legend = [text for legend in figure.legends for text in legend.get_texts()]
    return [text.get_text() for text in (*figure.texts, *legend)]


def numbers(figure):
    return {int(text.get_text()) for axes in figure.axes for text in axes.texts}


def test_each_point_has_the_colour_of_its_verdict():
    figure = map_figure(showcase())
    found = colours(figure, (3, 3), (1, 8), (9, 1), (7, 4), (9, 3.25), (5, 6), (4, 1), (4, 5))
    assert found == [GOOD, BAD, GOOD, BAD, UNKNOWN, UNKNOWN, BAD, GOOD]  # the last two are a segment and a point
    assert numbers(figure) == set(range(1, 8))
    legend = {"good", "bad", "undecided", "excluded", "open face", "closed face", "a line only", "a point only"}
    assert {text.get_text() for text in figure.legends[0].get_texts()} == legend


def test_only_open_faces_are_dashed():
    axes = map_figure(by_hand({"a < 3 & b <= 4": "good"})).axes[0]
    lines = [c for c in axes.collections if isinstance(c, LineCollection) and c.get_linestyle()[0][1]]
    assert [segment.tolist() for c in lines for segment in c.get_segments()] == [[[3, 0], [3, 4]]]


def test_a_sliver_shows_its_colour():
    result = by_hand({"a < 300000": "good", "a >= 300000 & a < 300001": "bad", "a >= 300001": "good"}, size=10**6)
    assert colours(map_figure(result), (300000, 200000)) == [BAD]


def test_where_tiles_overlap_bad_hides_good_and_good_hides_unknown():
    result = by_hand({"a > 7": "bad", "a > 2": "good", "a < 4": "unknown"})
    assert colours(map_figure(result), (1, 1), (3, 1), (8, 1)) == [UNKNOWN, GOOD, BAD]


def test_the_heat_map_shows_the_middle_of_each_interval():
    figure = map_figure(showcase(), colour="probability")
    assert colours(figure, (3, 3), (9, 1)) == [to_hex(colormaps["viridis"](value)) for value in (1.0, 0.85)]
    assert {"no value", "known only to ±0.1 or worse"} <= set(texts(figure))


@pytest.mark.parametrize(
    ("values", "scale"), [((0.882, 0.954), (0.88, 0.96)), ((0.011, 0.33), (0, 0.4)), ((0.5, 0.5 + 1e-12), (0, 1))]
)
def test_the_heat_scale_fits_the_probabilities(values, scale):
    tiles = tuple(tile(k, piece(text), 2, "good", (values[k],) * 2) for k, text in enumerate(("a < 5", "a >= 5")))
    figure = map_figure(replace(by_hand({}), tiles=tiles, fixed={"rounds": 5}), colour="probability")
    assert figure.axes[1].get_ylim() == pytest.approx(scale)
    assert colours(figure, (1, 1)) == [to_hex(colormaps["viridis"]((values[0] - scale[0]) / (scale[1] - scale[0])))]
    assert "With rounds=5" in texts(figure)


def test_slices():
    result = by_hand({"a + c < 10": "good", "a + c >= 10": "bad"}, names="abc", order=("b", "c", "a"))
    figure = map_figure(result)
    assert (figure.axes[0].get_xlabel(), figure.axes[0].get_ylabel()) == ("b", "c")
    assert "Slice at a=5" in texts(figure)
    assert colours(map_figure(result, ("a", "b"), {"c": "5/2"}), (7.2, 1), (7.8, 1)) == [GOOD, BAD]
    assert colours(map_figure(result, at={"b": 1, "c": 8}), (1.8, 0.2), (2.2, 0.2)) == [GOOD, BAD]


def test_the_default_slice_meets_a_tile():
    assert numbers(map_figure(by_hand({"c > 9": "good"}, names="abc"))) == {1}


def test_no_parameter_and_no_tile():
    assert colours(map_figure(by_hand({"": "bad"}, names="")), (0.2, 0.5)) == [BAD]
    stopped = by_hand({}, uncovered=((),), stopped="the time limit")
    assert {"uncovered", "Incomplete: stopped by the time limit"} <= set(texts(map_figure(stopped)))


def test_thirty_parameters():
    ranges = {f"p{axis}": (Fraction(0), Fraction(10)) for axis in range(30)}
    box, low = box_piece(list(ranges.values())), piece("+".join(ranges) + " < 150", ranges)
    result = Cartography(ranges, (tile(1, box + low, 30, "good"), tile(2, (*box, low[0].negated()), 30, "bad")))
    assert colours(map_figure(result), (4, 5.8), (4, 6.2)) == [GOOD, BAD]
    assert colours(region_figure(list(ranges), (box + low,)), (1, 1)) == [GOOD]


def test_a_cluster_of_tiny_tiles_is_enlarged_and_numbered():
    tiny = {f"a >= {a} & a < {a + 1} & b < 3": "bad" for a in range(6)}
    figure = map_figure(by_hand({**tiny, "b >= 3": "good", "a >= 6 & b < 3": "good"}, size=200))
    assert (figure.axes[1].get_xlim(), figure.axes[1].get_ylim()) == ((0, 6), (0, 3))
    assert numbers(figure) == set(range(1, 9))


def test_numbers_of_a_crowded_map_lie_in_their_tiles():
    result = at_random(0, 2, 500, size=200)
    figure = map_figure(result, tiles=True)
    labels = figure.axes[0].texts
    sizes = {t.id: volume(Polyhedron(2, t.constraints), Budget(math.inf)) for t in result.tiles}
    assert set(sorted(sizes, key=sizes.get)[-50:]) <= numbers(figure)
    assert f"{len(result.tiles) - len(labels)} too small to number" in texts(figure)
    for label in labels:
        assert all(face.holds(label.get_position()) for face in result.tiles[int(label.get_text()) - 1].constraints)


def border_length(figure, style):
    lines = [line.get_xydata().reshape(-1, 3, 2) for line in figure.axes[0].lines if line.get_linestyle() == style]
    return sum(math.dist(start, end) for line in lines for start, end, _ in line)


def test_many_tiles_are_merged_into_their_colours():
    strips = {f"b >= {b} & b < {b + 1} & a < 30": "good" for b in range(40)}
    others = {"b > 3 & b < 9 & a > 5 & a <= 30": "good", "a = 30 & b < 10": "good", "a = 30 & b >= 10": "bad"}
    result = by_hand(strips | others | {"a > 30": "bad", "b = 40 & a < 30": "good"}, size=40)
    figure = map_figure(result)
    assert numbers(figure) == set() and "a line only" not in texts(figure)
    assert (border_length(figure, "-"), border_length(figure, "--")) == (16, 30)  # two tiles share 6 of it
    assert colours(figure, (10, 7), (10, 20), (35, 20)) == [GOOD, GOOD, BAD]
    assert len(numbers(map_figure(result, tiles=True))) > 30


def test_a_bad_line_shows_among_merged_tiles():
    figure = map_figure(by_hand({"a < 5": "good", "a = 5": "bad", "a > 5": "good"}), tiles=False)
    assert colours(figure, (5, 5), (4, 5)) == [BAD, GOOD]


def test_designs_and_units_are_drawn():
    figure = map_figure(designed())
    axes = figure.axes[0]
    assert axes.get_xlabel() == "a (ms)" and "nominal" in [text.get_text() for text in axes.texts]
    assert [patch.get_bbox().bounds for patch in axes.patches if hasattr(patch, "get_bbox")] == [(2, 3, 2, 2)]
    assert {"design point", "its tolerances"} <= set(texts(figure))
    assert "Slice at b=4" in texts(map_figure(designed(), ["a"]))
    assert "In other slices: nominal (b=4)" in texts(map_figure(designed(), ["a"], {"b": 5}))


def test_a_valley_thinner_than_a_pixel_shows():
    areas = {"a < 5": "good", "a >= 5 & 10000*a <= 50001": "unknown", "10000*a > 50001": "good"}
    parts = tuple(Part(piece(area), verdict) for area, verdict in areas.items())
    figure = map_figure(by_hand({}, colours=BoxColours(Judgement("unknown", "statistical", parts), True)))
    assert set(colours(figure, *((5 + step / 200, 5) for step in range(-2, 3)))) != {GOOD}


def test_smoothing_only_ever_paints_more_as_undecided():
    result = from_cells(1, 2, lambda a, b: a * a + b * b < 2000, count=500)
    points = numpy.random.default_rng(0).uniform(1, 59, (200, 2)).round(2).tolist()
    verdicts = [result.verdict_at({"p0": a, "p1": b}) for a, b in points]
    seen = Counter(zip(verdicts, colours(map_figure(result), *points), strict=True))
    assert not {("unknown", GOOD), ("unknown", BAD), ("good", BAD), ("bad", GOOD)} & seen.keys()
    assert 0 < seen["good", UNKNOWN] + seen["bad", UNKNOWN] < 20


def test_colours_need_no_tiles():
    figure = map_figure(untiled())
    assert colours(figure, (1, 5), (5, 5), (8, 5)) == [GOOD, UNKNOWN, BAD]
    assert {text.get_text() for text in figure.legends[0].get_texts()} == {"good", "bad", "undecided", "best point"}


@pytest.mark.parametrize("axes", ["ab", "ba", "a"])
def test_a_grid_is_interpolated_on_a_scale_of_nines(axes):
    figure = map_figure(untiled(), list(axes), colour="probability")
    assert [label.get_text() for label in figure.axes[1].get_yticklabels()] == ["0." + "9" * n for n in range(1, 6)]
    for a in (1.2, 6.3, 9):
        (found,) = colours(figure, (0.8, a) if axes == "ba" else (a, 0.8))
        assert to_rgb(found) == pytest.approx(colormaps["viridis"](1 - a / 10)[:3], abs=0.02)


def test_a_linear_function_has_the_colours_of_its_scale():
    facets = [Facet(piece("a <= 5"), (0, 1, 0), "b"), Facet(piece("a > 5"), (0, 0, 2), "2")]
    figure = function_figure("ab", facets, None, None, dict.fromkeys("ab", (0, 10)), "")
    for found, value in zip(colours(figure, (1, 5), (9, 9)), (0.5, 0.2), strict=True):
        assert to_rgb(found) == pytest.approx(colormaps["viridis"](value)[:3], abs=0.02)


def test_formats_are_chosen_by_extension_and_repeat_exactly(tmp_path):
    for name, start in (("map.PNG", b"\x89PNG"), ("map.svg", b"<?xml"), ("map.pdf", b"%PDF")):
        save_map(showcase(), tmp_path / name)
        first = (tmp_path / name).read_bytes()
        save_map(showcase(), tmp_path / name)
        assert first.startswith(start) and first == (tmp_path / name).read_bytes()
    assert imread(io.BytesIO((tmp_path / "map.PNG").read_bytes())).shape[1] > 1000


def test_text_stays_text(tmp_path):
    odd = "$\\frac{$ <b>&amp; \"'"
    result = by_hand({"": "good"})
    ranges = dict(zip(("$x_$", "<y>"), result.ranges.values(), strict=True))
    save_map(replace(result, ranges=ranges, properties=(odd + "\x01",), model="$a$.imi"), tmp_path / "map.svg")
    shown = {text.strip() for text in ElementTree.parse(tmp_path / "map.svg").getroot().itertext()}
    assert {odd, "$x_$", "<y>", "$a$.imi: 1 tile"} <= shown


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("map.jpg", {}, "name a .png, .svg, .pdf, .html or .csv file"),
        ("missing/map.png", {}, "there is no folder"),
        ("map.png", {"axes": ("a", "bb")}, "did you mean 'b'"),
        ("map.png", {"axes": ("a", "a")}, "on both axes"),
        ("map.png", {"axes": ("a", "b", "c")}, "one or two axes"),
        ("map.png", {"axes": ("a", "b"), "at": {"a": 1}}, "'a' is an axis"),
        ("map.png", {"at": {"c": 11}}, "outside the box, where c = 0 .. 10"),
        ("map.png", {"at": {"c": True}}, "not a number"),
        ("map.html", {"at": {"d": 1}}, "unknown parameter 'd'"),
        ("map.html", {"colour": "probability"}, "no probability"),
        ("map.png", {"colour": "red"}, "cannot colour"),
    ],
)
def test_bad_input_is_refused_and_writes_nothing(tmp_path, name, options, message):
    with pytest.raises(InputError, match=message):
        save_map(by_hand({"": "good"}, names="abc"), tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("region", "inside", "outside"),
    [
        (["a >= 0 & b >= 0 & 2*a < b + 3", "a > 5 & b >= 0 & b <= 2"], [(1, 1), (6, 1)], [(4, 1), (6, 2.5)]),
        (["a + b > 300"], [(200, 200)], [(100, 100)]),
        (["a >= 0 & b > a"], [(1, 2)], [(2, 1)]),
        (["a >= 1000 & a <= 1002 & b >= 5 & b < 6"], [(1001, 5.5)], [(1002.1, 5.5)]),
        (["1000*a > 1 & b >= 0"], [(0.0012, 0.001)], [(0.0005, 0.001)]),
        ([""], [(1, 1)], []),
        ([], [], [(1, 1)]),
    ],
)
def test_the_window_on_a_region_shows_both_sides_of_its_faces(region, inside, outside):
    figure = region_figure("ab", tuple(map(piece, region)))
    assert all(figure.axes[0].viewLim.contains(*point) for point in inside + outside)
    assert colours(figure, *inside, *outside) == [GOOD] * len(inside) + ["#ffffff"] * len(outside)


def test_regions_over_one_parameter_or_none_and_with_a_given_window(tmp_path):
    assert colours(region_figure("a", (piece("a > 40", "a"),)), (39, 0.5), (41, 0.5)) == ["#ffffff", GOOD]
    assert colours(region_figure("", ((),)), (0.5, 0.5)) == [GOOD]
    figure = region_figure("abc", ((axis_bound(3, 2, "=", 7),),), window={"a": (2, "5/2")})
    assert figure.axes[0].get_xlim() == (2, 2.5)
    assert "Slice at c=7" in texts(figure)
    with pytest.raises(InputError, match=r"name a \.png, \.svg or \.pdf file"):
        save_region("ab", (), tmp_path / "region.html")


def test_importing_loads_nothing_heavy():
    heavy = "{'numpy', 'matplotlib', 'ppl'}"
    code = f"import sys, synthesis.commands.tilemap; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)
