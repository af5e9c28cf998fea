import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import product

import leadline as ll
from leadline._results import Doubt

STORED = Path(__file__).parent / "stored"
EVIL = "=<script>[red]\x1b[2J"
DATA = product(last=range(10), tens=range(10), hundreds=range(10), secret=["s3cr3t"])
N_ODD_FIVES = 100


def parity(rows):
    return np.where(rows["last"] % 2, "odd", "even")


def tampered(rows):
    return np.where(rows["last"] == 5, "even", parity(rows))


@pytest.fixture(autouse=True)
def wide(monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")


@pytest.fixture(scope="module")
def comparison():
    return ll.compare(parity, tampered, DATA, labels=parity(DATA), baseline=parity, categorical=["last"])


@pytest.fixture(scope="module")
def check():
    return ll.check_labels(DATA, tampered(DATA), trusted=parity, categorical=["last"])


@pytest.fixture(scope="module")
def shift():
    prices = DATA["tens"] * 10.5
    return ll.compare(prices, prices + 30 * (DATA["last"] >= 8) - 30 * (DATA["last"] == 0), DATA, tolerance=5)


@pytest.fixture(scope="module")
def doubted(comparison):
    (finding,) = comparison.findings
    wobble = replace(finding, doubt=Doubt.BASELINE, also=comparison.swaps * 5)
    unseen = replace(finding, support=0, held_out_rate=None)
    return replace(comparison, findings=(), n_systematic=0, doubted=(wobble,), unseen=(unseen,), notes=("Mind this.",))


def words(text):
    return " ".join(text.split())


def test_comparison_shows_swaps_then_shares_then_findings_then_anchors(comparison):
    shown = words(str(comparison))
    parts = [
        '"odd" "even" 100 10.0% 20.0% 100 0',
        "Systematic 100% of those (100)",
        "Finding 1: last == 5",
        '"odd" → "even" 100% (100 of 100 rows)',
        'on the other rows of "odd" 0.0%',
        "under change 100%",
        "baseline model, at most 0.0%",
        'THEN "odd" "even"',
    ]
    places = [shown.index(part) for part in parts]
    assert places == sorted(places)
    assert "min_precision" not in comparison.to_html()
    assert "confidence=0.95" in comparison.to_html()


def test_doubted_and_unseen_are_marked_in_every_form(doubted, tmp_path):
    doubted.save(tmp_path / "out.md")
    for shown in (words(str(doubted)), doubted.to_html(), (tmp_path / "out.md").read_text("utf-8")):
        assert "Doubted (within the baseline" in shown
        assert "100 of 100 made-up rows" in shown
        assert "also 2 more" in shown
        assert shown.index("No findings") < shown.index("Doubted (") < shown.index("Where data") < shown.index("Mind")


def test_numbers_go_up_and_down(shift):
    assert "up 47.25 → 77.25 200 20.0%" in words(str(shift))
    assert (shift.rate_of(), shift.rate_of("up"), shift.rate_of(after="down")) == (0.3, 0.2, 0.1)
    with pytest.raises(ll.InputError, match="'up' or 'down'"):
        shift.rate_of("odd")


def test_no_findings_is_said_in_words():
    assert "none of the 1,000 rows changed" in str(ll.compare(parity, parity, DATA))
    noise = np.random.default_rng(0).random(len(DATA)) < 0.05
    assert "the changes are scattered" in str(ll.compare(parity, np.where(noise, "odd", parity(DATA)), DATA))
    assert "no label is suspect" in str(ll.check_labels(DATA, parity(DATA), trusted=parity))


def test_many_classes_and_suspects_stay_brief():
    data = product(x=range(60), z=range(100))
    labels = np.random.default_rng(0).integers(60, size=len(data))
    check = ll.check_labels(data, labels, trusted=lambda rows: rows["x"])
    assert len(check.suspects) > 1000
    assert len(str(check).splitlines()) < 60
    assert f"{len(check.swaps) - 10:,} other swaps" in str(check)
    assert f"and {len(check.suspects) - 10:,} more" in str(check)
    assert f"and {len(check.suspects) - 200:,} more" in check.to_html()
    assert check.to_frame().index.tolist() == check.suspects


@pytest.mark.parametrize("result", ["comparison", "check"])
def test_rate_of_is_a_share_of_all_rows(result, request):
    result = request.getfixturevalue(result)
    assert result.rate_of() == result.rate_of("odd") == result.rate_of("odd", "even") == N_ODD_FIVES / len(DATA)
    assert result.rate_of(after="odd") == 0
    assert replace(result, classes=("odd", "even", "zero")).rate_of("zero") == 0
    with pytest.raises(ll.InputError, match=r"no class 'od'.*'odd'"):
        result.rate_of("od")
    with pytest.raises(ll.InputError, match="no change"):
        result.rate_of("odd", "odd")


def test_frames_and_csv(comparison, check, tmp_path):
    comparison.save(tmp_path / "findings.csv")
    (line,) = pd.read_csv(tmp_path / "findings.csv").to_dict("records")
    assert (line["finding"], line["rule"], line["before"], line["excess"]) == (0, "last == 5", "odd", N_ODD_FIVES)
    check.save(tmp_path / "suspects.csv")
    saved = pd.read_csv(tmp_path / "suspects.csv")
    assert sorted(saved["row"]) == DATA.index[DATA["last"] == 5].tolist()
    assert saved[["label", "expected", "rule"]].drop_duplicates().to_numpy().tolist() == [["even", "odd", "last == 5"]]
    assert list(replace(comparison, findings=()).to_frame()) == list(comparison.to_frame())
    assert list(replace(check, details=()).to_frame()) == list(check.to_frame())


def test_classes_stay_text(tmp_path):
    labels = np.where(DATA["last"] == 5, EVIL, "plain")
    check = ll.check_labels(DATA, labels, trusted=lambda rows: np.where(rows["last"] == 0, EVIL, "plain"))
    assert "\x1b" not in str(check)
    assert "[red]" in str(check)
    assert "<script" not in check.to_html() + check._repr_html_()
    check.save(tmp_path / "out.csv")
    assert set(pd.read_csv(tmp_path / "out.csv")["label"]) == {f"'{EVIL}", "plain"}


@pytest.mark.parametrize("result", ["comparison", "check", "shift", "doubted"])
def test_json_gives_the_result_back(result, request, tmp_path):
    result = request.getfixturevalue(result)
    result.save(tmp_path / "out.json", include_rows=True)
    assert ll.load_result(tmp_path / "out.json") == result == pickle.loads(pickle.dumps(result))
    assert "leadline." not in (tmp_path / "out.json").read_text()


@pytest.mark.parametrize("classes", [(False, True), (1, 2), ("1", "2"), tuple(pd.to_datetime(["2020", "2021"]))])
def test_classes_keep_their_type(classes, tmp_path):
    before, after = (pd.Series([classes[flag] for flag in DATA["last"] >= cut]) for cut in (5, 7))
    ll.compare(before, after, DATA).save(tmp_path / "out.json")
    (swap,) = ll.load_result(tmp_path / "out.json").swaps
    assert swap.before == classes[1]
    assert isinstance(classes[1], type(swap.before))


def test_json_has_the_figures_that_a_pipeline_wants(comparison, check):
    body = json.loads(comparison.to_json())
    assert (body["kind"], body["rate"], body["swaps"][0]["rate"]) == ("comparison", 0.1, 0.2)
    assert (body["findings"][0]["rate"], body["findings"][0]["excess"]) == (1, N_ODD_FIVES)
    assert json.loads(check.to_json())["suspects"] == check.suspects


def test_reference_rows_are_saved_only_on_request(comparison):
    assert "s3cr3t" not in comparison.to_json() + comparison.to_html() + comparison._repr_html_()
    assert json.loads(comparison.to_json())["findings"][0]["after_anchor"]["values"] == {}
    assert "s3cr3t" in comparison.to_json(include_rows=True)
    assert "s3cr3t" in comparison.to_html(include_rows=True)


def test_format_1_still_opens():
    comparison, check = (ll.load_result(STORED / name) for name in ("comparison-1.json", "label-check-1.json"))
    for result in (comparison, check):
        assert result.findings[0].rule.matches(DATA).tolist() == (DATA["last"] == 5).tolist()
        assert result.rate_of("odd", "even") == 0.1
    assert comparison.findings[0].after_anchor.prediction == "even"
    assert (check.details[0].label, check.details[0].expected) == ("even", "odd")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"kind": "os.system"}, "upgrade"),
        ({"trusted": "luck"}, "'trusted' is 'luck', which is not one of model"),
        ({"tolerance": "1"}, "not a number"),
        ({"notes": "text"}, "not a list"),
        ({"findings": [3]}, "not an object"),
        ({"details": [{"row": True, "label": 1, "expected": 0, "score": 1}]}, "'row' is True"),
        ({"details": [{"row": None, "label": 1, "expected": 0, "score": 1}]}, "'row' is None"),
        ({"details": [{"row": 1, "label": {"a": 1}, "expected": 0, "score": 1}]}, "not a value"),
        ({"details": [{"row": 1}]}, "lacks 'label'"),
    ],
)
def test_spoiled_file_names_the_cause(check, tmp_path, change, cause):
    (tmp_path / "out.json").write_text(json.dumps(json.loads(check.to_json()) | change))
    with pytest.raises(ll.InputError, match=cause):
        ll.load_result(tmp_path / "out.json")
