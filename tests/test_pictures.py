"""Anchors of texts, images, series and users' own kinds: stored, and drawn in every medium."""

import base64
import io
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from PIL import Image
from rich.console import Console

import leadline as ll
from leadline._results import Audit, Row, Step
from leadline._rules import Passage, Picture, Segment, Subject, Traces, Unit, Window, Word

EVIL = '<img src=x onerror="document.title=1">\n\n# [red]*a*\x1b[2J\u202e\ud800'
AUDIT = Audit("the predicted class", 0, 0.95, 0.95, 0, Row(), (), (), (), "input", "answers", "0.1.0")


def anchor_of(units, shown, noun="part", **changes):
    steps = tuple(Step(unit, 1.0, None, None) for unit in units)
    subject = Subject(noun, 9, 'replaced by "UNK"', 0.5, shown)
    figures = {"precision": 1.0, "precision_bound": 0.951, "n_samples": 120, "base_rate": 0.25, "model_rows": 200}
    made = ll.Anchor(ll.Rule(tuple(units)), "yes", ll.Status.CERTIFIED, AUDIT, steps=steps, subject=subject, **figures)
    return replace(made, **changes)


def text_anchor(text, *words):
    units = [Word(f'"{word}"', word, (text.index(word), text.index(word) + len(word))) for word in words]
    return anchor_of(units, Passage(text), "word")


def png(size, colour="red", kind="PNG"):
    Image.new("RGB", size, colour).save(file := io.BytesIO(), kind)
    return file.getvalue()


def corner(shape):
    """The top right quarter."""
    mask = np.zeros(shape, bool)
    mask[: -(-shape[0] // 2), shape[1] // 2 :] = True
    return Segment.of("corner", mask)


def series_anchor(values, *windows):
    traces = Traces(
        tuple(f"c{number}{EVIL * (number == 1)}" for number in range(len(values))), tuple(map(tuple, values))
    )
    return anchor_of([Window(f"w{channel}{span}", channel, span) for channel, span in windows], traces, "window")


TEXT = text_anchor(f"{EVIL} bad, just bad luck می\u200cبینم", "luck", "bad")
IMAGE = anchor_of([corner((400, 800))], Picture(png((40, 20))), "segment")
SERIES = series_anchor([[0.0, 1.0, None, 3.0, None, 2.0, 1.5, 0.0], [1.0] * 8], (0, (4, 6)))
OWN = anchor_of([Unit(EVIL), Unit("tea and milk")], None, EVIL)
UNFINISHED = ll.Anchor(ll.Rule(), None, ll.Status.INTERRUPTED, AUDIT)
KINDS = (TEXT, IMAGE, SERIES, OWN)
MANY = ll.Anchors(
    (*(replace(one, audit=replace(AUDIT, data_fingerprint=str(n))) for n, one in enumerate(KINDS)), UNFINISHED),
    tuple(range(5)),
)
EDGES = (
    text_anchor(""),
    anchor_of([corner((1, 1))], Picture(png((1, 1)))),
    anchor_of([corner((1, 5000))], Picture(png((512, 1)))),
    anchor_of([], Picture(png((1, 512))), status=ll.Status.BASE_RATE),
    series_anchor([[2.0]], (0, (0, 1))),
    series_anchor([[None, None], [1e308, -1e308]], (1, (1, 2)), (7, (0, 1)), (0, (1, 99))),
    series_anchor([[]]),
    anchor_of([Word("far", "far", (90, 99)), corner((2, 2))], Passage("short")),
)


def parts(result):
    anchors = result if isinstance(result, ll.Anchors) else [result]
    return [(type(unit), vars(unit) | {"text": ""}) for anchor in anchors for unit in anchor.rule.conditions]


def printed(result, **options):
    Console(file=(file := io.StringIO()), width=100, **options).print(result)
    return file.getvalue()


@pytest.mark.parametrize("result", [*KINDS, *EDGES, MANY])
def test_json_gives_the_result_back(result, tmp_path):
    result.save(tmp_path / "out.json")
    loaded = ll.load_result(tmp_path / "out.json")
    assert loaded == result
    assert parts(loaded) == parts(result)  # conditions are equal if they merely read the same
    assert "leadline." not in result.to_json()


def test_format_1_still_opens():
    saved = ll.load_result(Path(__file__).parent / "stored" / "unit-anchors-1.json")
    text, image, series, own, unfinished = saved
    assert text.subject.shown.text[slice(*text.rule.conditions[0].span)] == "luck"
    assert image.rule.conditions[0].mask[:200, 400:].sum() == image.rule.conditions[0].mask.sum() == 80_000
    assert (series.rule.conditions[0].span, series.subject.shown.values[0][2]) == ((4, 6), None)
    assert (str(own.steps[1].condition), unfinished.status) == ("tea and milk", ll.Status.INTERRUPTED)
    assert [anchor.audit.data_fingerprint for anchor in saved] == ["0", "1", "2", "3", "input"]


def test_word_summary_is_stored(tmp_path):
    saved = ll.load_result(Path(__file__).parent / "stored" / "word-summary-1.json")
    assert saved.predict(["so awful", "other"]).tolist() == [True, None]
    assert saved.anchors[0].rule.conditions[0].span is None
    saved.save(tmp_path / "again.json")
    assert ll.load_result(tmp_path / "again.json") == saved


def shows(content):
    return {"shown": {"png": base64.b64encode(content).decode()}}


@pytest.mark.parametrize(
    ("unit", "subject", "cause"),
    [
        ({"shape": [10**6, 10**6], "runs": [10**12]}, {}, "the limit is"),
        ({"runs": [10**12]}, {}, "do not add up"),
        ({"runs": [-5, 320_005]}, {}, "-5 in place of"),
        ({"name": ["a"]}, {}, "type str"),
        ({"kind": "sound"}, {}, "upgrade"),
        ({}, shows(b"<svg onload=alert(1)>"), "not a whole PNG"),
        ({}, shows(png((4, 4), kind="GIF")), "not a whole PNG"),
        ({}, shows(png((400, 400))[:200]), "not a whole PNG"),
        ({}, shows(png((5000, 1))), "the limit is"),
        ({}, {"shown": {"png": '"><script>'}}, "base64"),
        ({}, {"shown": {"channels": ["a", "b"], "values": [[1], [1, 2]]}}, "one length"),
        ({}, {"shown": {"channels": ["a"], "values": [[float("inf")]]}}, "finite"),
    ],
)
def test_spoiled_file_names_the_cause(tmp_path, unit, subject, cause):
    body = json.loads(IMAGE.to_json())
    body["units"][0] |= unit
    body["subject"] |= subject
    (tmp_path / "out.json").write_text(json.dumps(body))
    with pytest.raises(ll.InputError, match=cause):
        ll.load_result(tmp_path / "out.json")


def test_frame_and_csv_have_no_figures_of_real_rows(tmp_path):
    many = ll.Anchors((replace(TEXT, base_rate=None), anchor_of([Unit("=1+1")], None), UNFINISHED), (0, 1, 2))
    many.save(tmp_path / "out.csv")
    saved = pd.read_csv(tmp_path / "out.csv")
    assert saved["rule"].fillna("").tolist() == ['"luck" and "bad"', "'=1+1", ""]
    assert saved.loc[0, ["hiding", "hide"]].tolist() == ['replaced by "UNK"', 0.5]
    assert "coverage" not in saved


@pytest.mark.parametrize("status", sorted(set(ll.Status) - {ll.Status.OBSERVED, ll.Status.UNTESTABLE}))
def test_advice_does_not_speak_of_tables(status):
    anchor = replace(TEXT, status=status, subject=replace(TEXT.subject, note="A note."))
    assert not re.search(
        r"reference|both|exclude|cuts|this row|counter-ex|columns", str(anchor) + anchor.to_html()[-1500:]
    )
    assert anchor.message.endswith("A note.")


def test_message_states_the_perturbation():
    assert 'each other word is replaced by "UNK" with probability 0.5' in TEXT.message
    weak = replace(TEXT, status=ll.Status.BASE_RATE)
    assert "too weak to move the model" in weak.message
    assert "higher hide" in weak.message
    assert "higher hide" not in replace(weak, subject=replace(TEXT.subject, hide=1.0)).message


@pytest.mark.parametrize("result", [*KINDS, *EDGES, MANY])
def test_text_stays_text_in_every_medium(result, tmp_path):
    result.save(tmp_path / "out.md")
    result.save(tmp_path / "out.html")
    markdown, page = (tmp_path / "out.md").read_text("utf-8"), (tmp_path / "out.html").read_text("utf-8")
    coloured = re.sub(r"\x1b\[[\d;]*m", "", printed(result, force_terminal=True, color_system="truecolor"))
    assert not re.search("[\x1b\u202e\ud800]", markdown + page + str(result) + coloured + result._repr_html_())
    assert "<img src=x" not in page
    tokens = MarkdownIt("commonmark").enable("table").parse(markdown)
    assert {part.type for token in tokens for part in token.children or ()} <= {"text", "strong_open", "strong_close"}
    assert [token.tag for token in tokens if token.type == "heading_open"].count("h1") == 1


def test_the_very_words_are_marked():
    assert "⟦bad⟧, just bad ⟦luck⟧ می\u200cبینم" in str(TEXT)
    assert re.findall(r'<mark data-step="(\d)">(\w+)<', TEXT.to_html()) == [("2", "bad"), ("1", "luck")]


@pytest.mark.parametrize("filler", ["plain ", "普通"])
def test_long_text_is_abridged_around_the_anchor(filler):
    anchor = text_anchor(f"{filler * 2500}awful {filler * 2500}dire", "awful", "dire")
    assert len(str(anchor)) < 2000
    assert re.findall("⟦(.*?)⟧", str(anchor)) == ["awful", "dire"]
    assert anchor.to_html().count(filler) == 5000


def test_image_shows_the_masks_place_though_it_is_smaller():
    lines = [line.ljust(40) for line in str(IMAGE).splitlines()[2:12]]
    kept = np.array([[char in "░1" for char in line] for line in lines])
    assert (kept == corner((10, 40)).mask).all()
    assert "".join(lines).count("1") == 1
    assert printed(IMAGE, force_terminal=True, color_system="truecolor").count("38;2;255;0;0;48;2;255;0;0m▀") == 99
    sheet = base64.b64decode(re.findall('base64,(.*?)"', IMAGE.to_html())[1])
    veil = np.asarray(Image.open(io.BytesIO(sheet)))[..., 3]
    assert veil[50, 315] == 0 < veil[50, 105] == veil[150, 315]


def test_series_breaks_at_gaps_and_shades_its_window():
    page = SERIES.to_html()
    assert [path.count("M") for path in re.findall('<path d="(.*?)"', page)] == [3, 1]
    assert "left: 50.0%; width: 25.0%" in page
    assert re.search("└─+1─+┘", str(SERIES))


def test_large_series_stays_light_and_keeps_its_spike_and_its_channel():
    values = np.zeros((40, 20_000))
    values[33, 12_345] = 7
    anchor = series_anchor(values.tolist(), (33, (12_000, 13_000)))
    assert len(anchor.to_html()) < 200_000
    assert anchor.to_html().count("V6.0") == 1
    assert len(str(anchor).splitlines()) < 60
    assert "c33" in str(anchor)
    assert "not drawn: 35, none of them in the rule" in str(anchor)


def test_ascii_terminal_gets_ascii():
    file = io.TextIOWrapper(io.BytesIO(), "ascii")
    Console(file=file).print(text_anchor("bad luck", "luck"), IMAGE, series_anchor([[1.0, 2.0]], (0, (0, 1))))
    file.flush()
    assert b"bad [[luck]]" in file.buffer.getvalue()
