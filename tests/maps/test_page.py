"""The page, used in headless Chromium as a person would use it."""

import io
import math
import random
import re
import shutil
from dataclasses import replace
from fractions import Fraction

import pytest
from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.image import imread

from pta.linear import in_piece
from synthesis.maps import save_map
from synthesis.maps.colours import PAINTS
from synthesis.maps.outlines import Slicer
from synthesis.maps.view import box_view
from synthesis.summary import GoodRegion, region
from tests.maps.samples import at_random, by_hand, designed, from_cells, showcase, untiled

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
    page.on(
        "request", lambda request: request.url.startswith((tmp_path.as_uri(), "data:")) or faults.append(request.url)
    )

    def opened(result, **options):
        save_map(result, path, **options)
        page.goto(path.as_uri())
        return page

    yield opened
    page.close()
    assert not faults


def settle(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def zoom_to(page, window):
    page.evaluate("window => update({ window })", window)
    settle(page)


def pixel(page, a, b, size=10):
    """From where the axes were really drawn."""
    settle(page)
    frame = page.evaluate("document.querySelector('.frame').getBoundingClientRect().toJSON()")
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
        (9, 1): ["Tile 4", "mixed (statistical)", "good, probability 0.8 to 0.9", "2*b + 12 <= 2*a"],
        (4.02, 2): ["Tile 2"],
        (4, 5): ["Tile 6"],
        (9, 9): ["Part of the box", "undecided"],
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
    expect(page.locator(".number")).to_have_text(["4"])
    page.mouse.move(*pixel(page, 1, 8))
    expect(details).to_contain_text("bad, probability 0.2 to 0.3")
    page.mouse.dblclick(*pixel(page, 5, 5))
    expect(page.locator(".number")).to_have_count(5)

    page.select_option("#colour", "probability")
    expect(page.locator(".heat")).to_contain_text("probability")


def test_overlapping_tiles_keep_their_colour_at_any_zoom(show):
    page = show(by_hand({"a + b < 12": "good", "a > 2 & a + b < 12": "good", "a + b >= 12": "bad"}))
    for window in (None, [[5.999999, 6.000001]] * 2):
        zoom_to(page, window)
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
        "a=5, b=10": "undecided",
        "a=4 b = 1": "in tile 2",
        "& a := 4 & b := 1": "in tile 2",
        "4 1": "Write name=value",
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


@pytest.mark.parametrize("dimension", [2, 3])
def test_margins_among_cells_claim_no_more_than_python(show, dimension):
    result, chance = from_cells(1, dimension, lambda *point: sum(x * x for x in point) < 3500), random.Random(0)
    page, good = show(result), GoodRegion(result)
    points = [[chance.randint(0, 40) for _ in range(dimension)] for _ in range(25)]
    script = "points => points.map(point => new Point(point.map(x => [BigInt(x), 1n])).margin()?.distance.join('/'))"
    for point, said in zip(points, page.evaluate(script, points), strict=True):
        found = good.margin(point)
        assert said is None if found is None else Fraction(said) <= found and (dimension > 2 or Fraction(said) == found)


def test_axes_and_sliders_give_the_slices_of_the_pictures(show):
    result = at_random(2, 3, 60, size=20, verdicts=(None,), thin=0.3)
    page = show(result)

    def check(axes, at):
        slicer = Slicer(box_view(result.ranges, axes=axes, at=at))
        outlines = {tile.id: outline for tile in result.tiles if (outline := slicer.outline(tile.constraints))}
        settle(page)
        expect(page.locator("#title")).to_contain_text(f"{len(outlines)} of {len(result.tiles)} tiles")
        for number, drawn in page.evaluate("currentSlice().tiles.map(({item, outline}) => [item.id, outline])"):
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
    expect(page.locator(".across")).to_have_text("p1")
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
    for selector in (".across", "#notes", "pre.run", "#across option:checked"):
        expect(page.locator(selector)).to_have_text(odd)
    expect(page.locator(".up")).to_have_text("<i>b</i>")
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
    assert page.locator("#map *").count() < 1000


def view(page):
    """What the controls say, and what is drawn."""
    settle(page)
    controls = "[...document.querySelectorAll('main :is(select, input)')].map((each) => [each.value, each.checked])"
    return page.evaluate(controls), page.inner_html("#map"), page.inner_text("aside")


def test_a_view_survives_a_reload_and_back_and_travels_in_the_link(show, tmp_path):
    page = show(at_random(2, 3, 25, size=20))
    first, address = view(page), page.url
    page.select_option("#across", label="p2")
    page.get_by_label("value of p0").fill("7/3")
    page.keyboard.press("Enter")
    page.select_option("#colour", "probability")
    page.click("#closer")
    page.mouse.click(*pixel(page, 3, 3))
    page.hover("#point")
    chosen = view(page)
    page.wait_for_url(re.compile("tile="))
    assert chosen != first and "Tile" in chosen[2]

    page.reload()
    assert view(page) == chosen
    (tmp_path / "other.html").write_text("elsewhere")
    page.goto((tmp_path / "other.html").as_uri())
    page.go_back()
    assert view(page) == chosen
    link = page.url
    page.goto(f"{address}#axes=p0,p0&at=99&window=1,0,x&tile=1000&part=length&colour=red")
    assert view(page) == first
    page.goto(link)
    assert view(page) == chosen


def test_a_value_that_is_refused_does_not_stay_beside_the_slider(show):
    page = show(by_hand({"": "good"}, "abc"))
    page.get_by_label("value of c").fill("14")
    page.keyboard.press("Enter")
    expect(page.get_by_label("value of c")).to_have_value("5")


def test_a_saved_picture_states_its_model_property_and_slice(show):
    page = show(by_hand({"a < 5": "good"}, "abc", model="m.imi", properties=("A [ G safe ]",)), at={"c": "1/3"})
    lines = page.evaluate("[...standalonePicture().querySelectorAll('text')].map((text) => text.textContent)")
    assert lines[:3] == ["m.imi: 1 tile", "Slice at c=1/3", "A [ G safe ]"]
    with page.expect_download() as saved:
        page.click("#save")
    picture = imread(saved.value.path(), "png")
    assert to_hex(picture[len(picture) // 2, picture.shape[1] // 4]) == PAINTS["good"].colour


def test_changes_in_one_tick_are_drawn_once(show):
    page = show(showcase())
    settle(page)
    page.evaluate("""() => {
        window.drawings = 0;
        new MutationObserver((changes) => (window.drawings += changes.length)).observe(map, { childList: true });
        zoom(2), zoom(2);
    }""")
    settle(page), settle(page)
    assert page.evaluate("[drawings, state.window]") == [1, [[3.75, 6.25]] * 2]


def test_a_close_zoom_keeps_numbers_and_dashes(show):
    page = show(by_hand({"a + b < 12": "good", "a + b >= 12": "bad"}))
    zoom_to(page, [[5.9999, 6.0001]] * 2)
    expect(page.locator(".number")).to_have_text(["1", "2"])
    assert 100 < page.evaluate("document.querySelector('path.open').getTotalLength()") < 2000


def test_a_point_in_a_corner_answers_on_all_its_mark(show):
    page = show(by_hand({"a = 0 & b = 0": "bad", "a + b > 0": "good"}))
    x, y = pixel(page, 0, 0)
    for across, down in ((-3, 3), (3, 3), (-3, -3), (3, -3)):
        page.mouse.move(x + 50, y - 50)
        expect(page.locator("#details h2")).to_have_text("Tile 2good")
        page.mouse.move(x + across, y + down)
        expect(page.locator("#details h2")).to_have_text("Tile 1bad")
    expect(page.locator("#details")).to_contain_text("explain RESULT.json 1")


def test_a_double_click_keeps_the_chosen_tile_and_its_run_opens_wide(show):
    page = show(showcase())
    page.mouse.click(*pixel(page, 1, 8))
    page.click("#closer")
    page.mouse.dblclick(*pixel(page, 5, 2))
    page.hover("#point")
    expect(page.locator("#details h2")).to_have_text("Tile 5bad")
    assert page.evaluate("state.window") is None
    page.get_by_text("Show it at full width").click()
    expect(page.locator("#wide")).to_contain_text("4.5 crash")


def test_the_keyboard_zooms_pans_and_chooses(show):
    page = show(by_hand({"a < 6": "good", "a >= 6": "bad"}))
    page.focus("#map")
    for key in ("+", "+", *["ArrowRight"] * 9, "ArrowUp", "Enter"):
        page.keyboard.press(key)
        settle(page)
    (_, right), (bottom, top) = page.evaluate("state.window")
    assert right == pytest.approx(10) and bottom + top > 10
    expect(page.locator("#details h2")).to_have_text("Tile 2bad")
    expect(page.locator("#map")).to_be_focused()
    page.press("#farther", "Enter")
    settle(page)
    expect(page.locator("#farther")).to_be_focused()


def test_designs_units_and_the_view_without_tiles(show):
    page = show(designed())
    expect(page.locator(".across")).to_have_text("a (ms)")
    expect(page.locator(".legend")).to_contain_text("design point")
    page.get_by_role("button", name="nominal").click()
    expect(page.locator("#found")).to_contain_text("Margin 2.5:")
    page.uncheck("#tiles")
    expect(page.locator(".number, path.closed")).to_have_count(0)


def test_colours_and_heat_without_tiles(show):
    page = show(untiled())
    assert "a=1, b=1 is good." in find(page, "a=1 b=1")
    page.select_option("#colour", "probability")
    expect(page.locator(".heat")).to_contain_text("0.9999")
    x, y = pixel(page, 6.3, 8)
    found = imread(io.BytesIO(page.screenshot()))[int(y), int(x)]
    assert found[:3] == pytest.approx(colormaps["viridis"]((5 - 0.4 * 6.3 - 1) / 4)[:3], abs=0.02)
