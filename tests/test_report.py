"""The summary's page in a real browser, and its Markdown."""

import re
import shutil
import sys
import threading
from pathlib import Path
from unittest.mock import DEFAULT, Mock

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import sync_playwright
from support import product
from test_pictures import IMAGE, MANY, SERIES, TEXT

import leadline as ll
from leadline._report import Grid, View, progress

EVIL = '<img src=x onerror="document.title=1">|[a](b)*'
LONG = "過去十二か月間における延滞回数と延滞金額の加重平均値" * 3
DATA = product(**{EVIL: range(40), LONG: [EVIL, "قيمة طويلة جدا " * 8, "c"], "secret": ["s3cr3t"]})
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def summary():
    explainer = ll.Explainer(lambda rows: np.where((rows[EVIL] >= 30) & (rows[LONG] == EVIL), EVIL, "no"), DATA)
    return explainer.summarize(sensitive=LONG)


@pytest.fixture(scope="module")
def wide_summary():
    data = pd.DataFrame(np.random.default_rng(0).random((3000, 57))).add_prefix("word_frequency_")
    return ll.summarize_predictions(data, (data > 0.985).any(axis=1), max_rules=20, prediction=True)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("no Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def show(browser, tmp_path):
    def open_page(result, *, include_rows=False, width=1400, **options):
        result.save(tmp_path / "report.html", include_rows=include_rows)
        page, requests = browser.new_page(viewport={"width": width, "height": 900}, **options), []
        page.on("request", lambda request: request.url.startswith("data:") or requests.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        assert len(requests) == 1
        return page

    return open_page


def test_matrix_shows_the_summarys_figures_and_text_stays_text(show, summary):
    page = show(summary)
    assert page.locator("img").count() == 0
    assert set(page.locator("th.feature b").all_inner_texts()) == {EVIL, LONG}
    assert page.locator(".rule").count() == len(summary.anchors) == 3
    assert page.locator(".rule [data-name='coverage added']").all_inner_texts() == ["+75.0%", "+16.6%", "+8.3%"]
    assert page.locator("tfoot [data-name='coverage']").inner_text() == "100%"
    assert "33.3%" in page.locator("tfoot").inner_text()
    assert page.locator("svg circle").count() == 3
    assert "s3cr3t" not in page.content()


@pytest.mark.parametrize(("scripts", "where"), [(True, ".condition"), (False, "label")])
def test_click_shows_examples(show, summary, scripts, where):
    page = show(summary, include_rows=True, java_script_enabled=scripts)
    example = page.get_by_text("s3cr3t").first
    assert not example.is_visible()
    page.locator(f".rule {where}").first.click()
    assert example.is_visible()


def test_dark_scheme_is_followed(show, summary):
    colours = [
        show(summary, color_scheme=scheme).evaluate("getComputedStyle(document.body).color")
        for scheme in ("light", "dark")
    ]
    assert colours == ["rgb(0, 0, 0)", "rgb(255, 255, 255)"]


@pytest.mark.parametrize("result", ["summary", "wide_summary"])
@pytest.mark.parametrize(("width", "media"), [(360, "screen"), (1000, "print"), (1400, "screen")])
def test_page_fits_its_width(show, request, result, width, media):
    page = show(request.getfixturevalue(result), width=width)
    page.emulate_media(media=media)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    must_fit = ".outcome" if width == 1400 else ".outcome, .condition"  # only a wide screen scrolls the matrix
    edges = page.locator(must_fit).evaluate_all("cells => cells.map(cell => cell.getBoundingClientRect().right)")
    assert 0 < max(edges) <= width


@pytest.mark.parametrize("width", [80, 200])
def test_terminal_shows_every_cell(wide_summary, monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    printed = str(wide_summary)
    assert len(wide_summary.anchors) == 20
    assert max(map(len, printed.splitlines())) <= width
    # Too many features to stand side by side: each rule is listed whole, with its prediction.
    listed = re.findall(r"^ *\d+ +IF (.*?)THEN +(\w+)", printed, re.M | re.S)
    assert [(re.findall(r"word_frequency_\d+", text), then) for text, then in listed] == [
        ([condition.feature for condition in anchor.rule.conditions], "true") for anchor in wide_summary.anchors
    ]


def test_terminal_shows_the_matrix_where_it_fits(summary, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    assert str(summary).count("1) ") == 3


@pytest.mark.parametrize("result", [TEXT, IMAGE, SERIES, MANY])
def test_pictures_load_and_fit_a_phone(show, result):
    page = show(result, width=360)
    assert page.locator(".excerpt, .photo, .plot").first.is_visible()
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_markdown_keeps_text_as_text(summary, tmp_path):
    summary.save(tmp_path / "summary.md")
    tokens = MarkdownIt("commonmark").enable("table").parse((tmp_path / "summary.md").read_text("utf-8"))
    parts = [part for token in tokens for part in token.children or ()]
    assert {part.type for part in parts} <= {"text", "strong_open", "strong_close"}
    assert {str(anchor.rule) for anchor in summary.anchors} <= {part.content for part in parts}


def test_format_1_still_opens():
    saved = ll.load_result(Path(__file__).parent / "stored" / "summary-1.json")
    assert saved.predict(DATA).tolist().count(EVIL) == saved.classes[1].covered == 10
    assert len(saved.groups) == 3
    assert "Then and now" in saved.to_html()


def test_a_cut_table_points_only_to_formats_that_the_result_has(summary, monkeypatch):
    grid = Grid("", ["line"], [["x"]] * 12, 1, n_brief_columns=1)
    monkeypatch.setattr(type(summary), "_view", lambda self: View("Lines", "", True, [grid], {}))
    for shown in (str(summary), summary._repr_html_()):
        assert "… and 2 more. Save as .html to see them all." in shown


def test_progress_in_a_notebook_is_a_display_that_is_emptied(monkeypatch, capsys):
    ipython, drawn = Mock(), threading.Event()
    ipython.display.side_effect = lambda *_, **__: drawn.set() or DEFAULT
    for name in ("ipykernel", "IPython", "IPython.display"):
        monkeypatch.setitem(sys.modules, name, ipython)
    monkeypatch.setattr(progress, "DELAY", 0)
    with progress.Progress("Setting up"):
        assert drawn.wait(60)
    assert ipython.display.call_args.args[0]["text/plain"].startswith("Setting up")
    ipython.display.return_value.update.assert_called_with({"text/html": ""}, raw=True)
    assert capsys.readouterr() == ("", "")
