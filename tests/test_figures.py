"""Plots on a page, and reports as files."""

import base64
import json
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from support import product
from test_pictures import IMAGE, MANY, SERIES, TEXT
from test_report import EVIL, LONG, browser, show  # noqa: F401

import leadline as ll
from leadline._report import Chart, Facts, Grid, Heatmap, Note, Series, Tiles, open_png, plotting
from leadline._results import Report, Result, Row, storage

X = np.arange(1, 5)
BLOCKS = (
    Note("text", "title"),
    Facts({"name": "value"}),
    Grid("table", ("a", "b"), [("1", "2")], 1),
    Chart("chart", "x", "y", [Series("s", X, np.array([0.1, np.nan, np.inf, 4]), X / 2, X * 2.0)], log_y=True),
    Heatmap("map", "x", "y", np.float32([[0.1, -1], [np.nan, 1]]), ["l", "r"], limits=(-1, 1)),
    Tiles("tiles", np.arange(8, dtype=np.uint8).reshape(2, 2, 2), ["a", "b"], signed=False),
)
REPORT = Report("Report", "done", BLOCKS, Row({"best": 0.5, "worst": np.inf}.items()), Row([("seeds", 3)]), "guide")
STORED = Path(__file__).parent / "stored" / "report-1.json"


def pixels(address):
    return open_png(base64.b64decode(address.partition(",")[2]))


def hex_of(pixel):
    return f"#{pixel.tobytes().hex()}"


@pytest.mark.parametrize("log", [False, True])
def test_a_point_is_painted_where_its_ticks_are_in_the_colour_of_its_key(log):
    series = [Series("", np.array([1, 100]), np.array([1, 100])), Series("b", np.array([20]), np.array([100]))]
    painted = plotting.chart(Chart("", "", "", series, log_x=log, log_y=log))
    across = {text: place for place, text in painted.x_ticks}["20"]
    down = {text: place for place, text in painted.y_ticks}["100"]
    image = pixels(painted.image)
    assert hex_of(image[int(down / 100 * len(image)), int(across / 100 * image.shape[1])]) == plotting.TONES[1]
    assert painted.keys == [("b", 1, "line")]


def test_colours_are_the_pages():
    assert tuple(re.findall(r"--tone: (#\w+)", REPORT.to_html())) == plotting.TONES


def test_a_heatmap_is_centred_on_0_and_shows_its_numbers():
    painted = plotting.heatmap(Heatmap("", "", "", np.array([[-2, 0, 0.123]])))
    assert list(map(hex_of, pixels(painted.image)[0, :2])) == [plotting.SIGNED[0], plotting.SIGNED[2]]
    assert painted.written == [("-2", True), ("0", False), ("0.12", False)]


def test_big_arrays_stay_light_and_keep_their_peaks():
    values = np.random.default_rng(0).normal(size=(1000, 1000))
    values[503, 7] = -1000
    line = Chart("", "", "", [Series("", np.arange(values.size), values.ravel())])
    blocks = (line, Heatmap("", "", "", values), Tiles("", values.reshape(-1, 10, 10)))
    page = Report("", "", blocks).to_html()
    assert len(page) < 200_000
    assert "The first 64 of 10,000" in page
    assert hex_of(pixels(plotting.heatmap(blocks[1]).image)[100, 1]) == plotting.SIGNED[0]
    assert (pixels(plotting.chart(line).image)[-40] != 255).any()


@pytest.mark.parametrize("values", [[], [0], [3, 3], [np.nan, np.inf], [-1e308, 1e308], [1e-320, 1], [-1, 1e100]])
def test_odd_values_are_drawn(values):
    values = np.array(values, float)
    charts = [Chart("", "", "", [Series("", values, values, values, values)], log, log) for log in (False, True)]
    maps = [Heatmap("", "", "", values[None], signed=signed) for signed in (False, True)]
    page = Report("", "", (*charts, *maps, Tiles("", values[None, None]))).to_html()
    assert page.count("<img") == 5
    assert not re.search(r"\b(nan|inf)\b", re.sub(r'src="[^"]*"', "", page))


def test_the_users_matplotlib_settings_change_nothing():
    plain = REPORT.to_html()
    with matplotlib.rc_context({"figure.facecolor": "red", "text.usetex": True, "figure.autolayout": True}):
        assert REPORT.to_html() == plain


def test_only_a_page_imports_matplotlib():
    code = f"""import sys, leadline
report = leadline.load_result({str(STORED)!r})
repr(report); assert "matplotlib" not in sys.modules
report._repr_html_(); assert "matplotlib" in sys.modules and "matplotlib.pyplot" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(("width", "n_rows"), [(1400, 1), (360, 3)])
def test_text_stays_text_and_figures_flow(show, width, n_rows):  # noqa: F811
    names, formula = [EVIL, LONG], r"$\frac{a$"
    chart = Chart(EVIL, formula, LONG, [Series(name, X[:2] - 1, X[:2]) for name in names], x_names=names)
    blocks = (chart, Heatmap(LONG, EVIL, EVIL, np.eye(2), names, names), Tiles(formula, np.ones((2, 3, 3)), names))
    page = show(Report("title", "", blocks), width=width)
    assert page.locator("img").count() == 4
    assert page.locator(".keys span").all_inner_texts() == names
    assert page.locator(".x-name").all_inner_texts() == [formula, EVIL]
    assert len({figure.bounding_box()["y"] for figure in page.locator("figure").all()}) == n_rows
    assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize("width", [1400, 360])
def test_long_names_are_not_broken_within_a_word(show, width):  # noqa: F811
    words, phrases = ["administration", "transportation", "manufacturing", "construction"], ["a good old car"] * 4
    maps = tuple(Heatmap("", "", "", np.eye(4), names, names) for names in (words, phrases))
    page = show(Report("title", "", maps), width=width)
    lines_of_each_word = """span => [...span.textContent.matchAll(/\\S+/g)].map(word => {
        const range = new Range();
        range.setStart(span.firstChild, word.index);
        range.setEnd(span.firstChild, word.index + word[0].length);
        return range.getClientRects().length;
    })"""
    assert {n for span in page.locator(".x-ticks span").all() for n in span.evaluate(lines_of_each_word)} == {1}
    assert page.locator(".x-ticks.upright").count() == page.locator(".x-ticks.wrapped").count() == 1


def reloaded(result, tmp_path):
    result.save(tmp_path / "result.json")
    return ll.load_result(tmp_path / "result.json")


def test_a_stored_report_loads():
    report = ll.load_result(STORED)
    assert report.to_html() == REPORT.to_html()
    assert report.figures == REPORT.figures
    np.testing.assert_array_equal(report.blocks[3].series[0].y, BLOCKS[3].series[0].y)
    np.testing.assert_array_equal(report.blocks[4].values, BLOCKS[4].values, strict=True)


def test_every_kind_of_block_comes_back(tmp_path):
    summary = ll.Explainer(lambda rows: rows["x"] >= 5, product(x=range(10), z=range(10))).summarize()
    others = [block for result in (IMAGE, MANY, SERIES, TEXT, summary) for block in result._view().blocks]
    report = Report("all", "", (*BLOCKS, *others))
    assert reloaded(report, tmp_path).to_html() == report.to_html()
    assert "leadline." not in report.to_json()


def test_a_result_needs_no_audit(tmp_path, monkeypatch):
    @dataclass(frozen=True, repr=False)
    class Plain(Result):
        exponent: float
        anchor: ll.Anchor
        _view = REPORT._view

    monkeypatch.setitem(storage._KINDS, "plain", Plain)
    loaded = reloaded(Plain(np.nan, TEXT), tmp_path)
    assert np.isnan(loaded.exponent)
    assert (loaded.anchor.rule, loaded.anchor.audit) == (TEXT.rule, TEXT.audit)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"shape": [10**9, 10**9]}, "4 values for the shape"),
        ({"shape": [-2, -2]}, "impossible shape"),
        ({"shape": [4]}, "parts of its heatmap do not fit"),
        ({"type": "object"}, "not an array"),
        ({"values": [1, 2, 3, [4]]}, "more than numbers"),
        (None, "not one of grid, "),
    ],
)
def test_a_damaged_report_is_refused(tmp_path, change, message):
    body = json.loads(REPORT.to_json())
    if change:
        body["blocks"][4]["heatmap"]["values"] |= change
    else:
        body["blocks"][0] = {"movie": {}}
    (tmp_path / "bad.json").write_text(json.dumps(body))
    with pytest.raises(ll.InputError, match=message):
        ll.load_result(tmp_path / "bad.json")
