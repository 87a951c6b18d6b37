"""The page, used in headless Chromium as a person would use it."""

import io
import math
import random
import re
import shutil
from dataclasses import replace
from fractions import Fraction

import pytest
from matplotlib.colors import to_hex
from matplotlib.image import imread

from pta.linear import in_piece
from synthesis.maps import save_map
from synthesis.maps.colours import PAINTS
from synthesis.maps.outlines import Slicer
from synthesis.maps.view import box_view
from synthesis.summary import GoodRegion, region
from tests.maps.samples import at_random, by_hand, showcase

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")
expect = playwright.expect


@pytest.fixture(scope="module")
def context():
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=[*QUIET, "--disable-sync"])
        yield browser.new_context(viewport={"width": 1300, "height": 800}, offline=True)
        browser.close()


@pytest.fixture
def show(context, tmp_path):
    """Opens the page of a result. No page may report an error, or ask for anything but itself."""
    page, faults, path = context.new_page(), [], tmp_path / "map.html"
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))

    def opened(result, **options):
        save_map(result, path, **options)
        page.goto(path.as_uri())
        return page

    yield opened
    page.close()
    assert not faults


def pixel(page, a, b, size=10):
    """From where plotly really drew the axes."""
    frame = page.locator(".nsewdrag").bounding_box()
    return frame["x"] + frame["width"] * a / size, frame["y"] + frame["height"] * (1 - b / size)


def find(page, text):
    page.fill("#point", text)
    page.press("#point", "Enter")
    return page.inner_text("#found")


@pytest.mark.parametrize("colour", ["verdict", "probability"])
def test_a_part_with_a_timelock_is_good_and_says_so(show, colour):
    result = showcase()
    first = result.tiles[0]
    judgement = replace(first.judgement, parts=(replace(first.judgement.parts[0], timelock=True),))
    page = show(replace(result, tiles=(replace(first, judgement=judgement), *result.tiles[1:])), colour=colour)
    expect(page.locator(".legend")).to_contain_text("good, timelock reachable")
    assert "is good, but a timelock is reachable." in find(page, "a=2, b=2")
    expect(page.locator("#details")).to_contain_text("reachable at every point of this tile")
    assert "timelock" not in find(page, "a=5, b=2")


def test_hover_click_and_zoom(show):
    page = show(showcase())
    details = page.locator("#details")
    for place, words in {
        (1, 8): ["Tile 5", "bad (proof)", "b >= 5", "0.5", "Reference point", "4.5 crash"],
        (9, 1): ["Tile 4", "mixed (statistical)", "good, probability 0.8 to 0.9"],
        (4.02, 2): ["Tile 2"],
        (4, 5): ["Tile 6"],
        (9, 9): ["No tile covers this"],
        (0.5, 0.5): ["initial constraint"],
    }.items():
        page.mouse.move(*pixel(page, *place))
        for word in words:
            expect(details).to_contain_text(word)

    page.mouse.click(*pixel(page, 5, 2))
    page.mouse.move(*pixel(page, 1, 8))
    expect(details).to_contain_text("Tile 5")
    page.hover("#point")
    expect(details).to_contain_text("Tile 3")

    page.mouse.move(*pixel(page, 6.5, 0.5))
    page.mouse.down()
    page.mouse.move(*pixel(page, 9.5, 4.5), steps=3)
    page.mouse.up()
    expect(page.locator(".textpoint")).to_have_text(["4"])
    page.mouse.move(*pixel(page, 1, 8))
    expect(details).to_contain_text("bad, probability 0.2 to 0.3")
    page.mouse.dblclick(*pixel(page, 5, 5))
    expect(page.locator(".textpoint")).to_have_count(5)

    page.select_option("#colour", "probability")
    expect(page.locator(".colorbar")).to_contain_text("probability")


def test_overlapping_tiles_keep_their_colour_at_any_zoom(show):
    page = show(by_hand({"a + b < 12": "good", "a > 2 & a + b < 12": "good", "a + b >= 12": "bad"}))
    for window in (None, [[5.999999, 6.000001]] * 2):
        page.evaluate("zoomTo", window)
        picture = imread(io.BytesIO(page.screenshot()))
        found = [to_hex(picture[int(y), int(x)]) for x, y in (pixel(page, 3, 2), pixel(page, 9, 8))]
        assert found == [PAINTS["good"].colour, PAINTS["bad"].colour]


def test_typed_points_are_decided_exactly(show):
    page = show(replace(showcase(), fixed={"k": Fraction(3)}))
    for text, words in {
        "a=4, b=1": "in tile 2, and is bad",
        "a = 3.99999999999999999999999 ; b=1": "in tile 1, and is good",
        "b=5e0, a=8/2, k=3": "in tile 6, and is good.\n\nMargin 0:",
        "a=5, b=7/3": "Margin 1:",
        "a=9, b=3.25": "undecided",
        "a=1, b=.99": "excluded",
        "a=5, b=10": "uncovered",
        "a=11, b=1": "outside the box, where a = 0 .. 10",
        "a=1": "Give 'b' a value",
        "a=0,5, b=1": "0.5, not 0,5",
        "a=1/0, b=1": "not a number",
        "a=1, a=2": "twice",
        "a=1, b=1, k=2": "only for k=3",
        "constructor=1": "Unknown parameter",
    }.items():
        assert words in find(page, text), text
    page.click("#robust")
    expect(page.locator("#found")).to_contain_text("Margin 1.75:")


@pytest.mark.parametrize("steps", [10**6, 1], ids=["exact", "past the budget"])
def test_tiles_and_margins_agree_with_python(show, monkeypatch, steps):
    monkeypatch.setattr(region, "_CUTTING_STEPS", steps)
    result, generator = at_random(5, 3, 40, size=12), random.Random(0)
    page, good = show(result), GoodRegion(result)
    points = [[Fraction(generator.randint(0, 24), 2) for _ in range(3)] for _ in range(300)]
    script = "points => points.map(point => locate(point.map(parseFraction)).lines.join(' '))"
    for point, words in zip(points, page.evaluate(script, [list(map(str, p)) for p in points]), strict=True):
        (holder,) = (tile for tile in result.tiles if in_piece(tile.constraints, point))
        assert f"in tile {holder.id}, and is {holder.judgement.verdict}." in words
        found, said = good.margin(point), re.search(r"Margin (at least )?([\w./]+):", words)
        assert (found is None) == (said is None)
        if said:
            distance = math.inf if said[2] == "unlimited" else Fraction(said[2])
            assert distance <= found if said[1] else distance == found
            assert not said[1] or steps == 1


def test_axes_and_sliders_give_the_slices_of_the_pictures(show):
    result = at_random(2, 3, 60, size=20, verdicts=(None,), thin=0.3)
    page = show(result)

    def check(axes, at):
        slicer = Slicer(box_view(result.ranges, axes=axes, at=at))
        outlines = {tile.id: outline for tile in result.tiles if (outline := slicer.outline(tile.constraints))}
        page.evaluate("new Promise(requestAnimationFrame)")
        expect(page.locator("#title")).to_contain_text(f"{len(outlines)} of {len(result.tiles)} tiles")
        for number, drawn in page.evaluate("slice.borders.map(({tile, outline}) => [tile.id, outline])"):
            assert list(map(tuple, drawn["positions"])) == outlines[number].positions
            assert len(drawn["holes"]) == len(outlines[number].holes) or not outlines[number].sides
            assert all(
                (side == "open") == dashed for side, dashed in zip(outlines[number].sides, drawn["open"], strict=False)
            )

    check(("p0", "p1"), {"p2": 10})
    page.get_by_role("slider").press("ArrowRight")
    check(("p0", "p1"), {"p2": 11})
    page.select_option("#across", label="p2")
    page.get_by_label("value of p0").fill("7/3")
    page.keyboard.press("Enter")
    check(("p2", "p1"), {"p0": "7/3"})
    page.select_option("#up", label="p2")
    check(("p1", "p2"), {"p0": "7/3"})
    expect(page.locator(".xtitle")).to_have_text("p1")
    assert "it stays in tile" in find(page, "p0=4.1, p1=3.37, p2=15.73")
    check(("p1", "p2"), {"p0": "4.1"})


def test_text_stays_text(show):
    odd = "</script><!--<b>$x$ &amp; \"' ${data}"
    result = by_hand({"a < 5": "bad"})
    judgement = replace(result.tiles[0].judgement, notes=(odd,), witness={"text": [odd]})
    ranges = dict(zip((odd, "<i>b</i>"), result.ranges.values(), strict=True))
    tiles = (replace(result.tiles[0], judgement=judgement),)
    page = show(replace(result, ranges=ranges, tiles=tiles, properties=(odd,), model="<b>&amp;$.imi"))
    page.mouse.move(*pixel(page, 1, 1))
    for selector in (".xtitle", "#notes", "pre.run", "#across option:checked"):
        expect(page.locator(selector)).to_have_text(odd)
    expect(page.locator(".ytitle")).to_have_text("<i>b</i>")
    assert page.title() == "<b>&amp;$.imi"
    assert page.locator("b, i").count() == 0


@pytest.mark.parametrize(("names", "tiles"), [("", {"": "bad"}), ("a", {"a < 3": "bad", "a >= 3": "good"})])
def test_one_parameter_or_none(show, names, tiles):
    page = show(by_hand(tiles, names))
    page.mouse.move(*pixel(page, 1, 5))
    expect(page.locator("#details h2")).to_have_text("Tile 1bad")


def test_five_thousand_tiles_need_few_elements(show):
    result = at_random(1, 2, 5000, size=2000, verdicts=(None,), thin=0)
    page = show(result)
    holder = next(tile for tile in result.tiles if in_piece(tile.constraints, (1001, 77)))
    assert f"in tile {holder.id}." in find(page, "p0=1001, p1=77")
    assert page.locator("#map *").count() < 2000
