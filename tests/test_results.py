import dataclasses
import json
import pickle
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from support import product

import leadline as ll

EVIL = '<script>alert("x, y")</script>[red]\x1b[2J'
DATA = product(
    **{
        "amt<500": range(30),
        "a and b": [EVIL, "=cmd()", "plain"],
        "secret": ["s3cr3t"],
        "day": pd.to_datetime(["2020-01-01", "2022-01-01"]),
    }
)
DATA.index += 100


def model(rows):
    hit = (rows["amt<500"] >= 10) & (rows["a and b"] == EVIL) & (rows["day"].dt.year > 2020)
    return hit.map({True: "=1+1", False: "<b>no</b>"})


@pytest.fixture(scope="module")
def anchors():
    return ll.Explainer(model, DATA).explain_many(DATA)


@pytest.fixture(scope="module")
def anchor(anchors):
    return next(anchor for anchor in anchors if anchor.prediction == "=1+1")


def test_odd_names_print_intact_and_parse_back(anchor):
    assert "`amt<500` >= 10" in str(anchor.rule)
    assert ll.Rule.parse(str(anchor.rule)).matches(DATA).tolist() == (model(DATA) == "=1+1").tolist()


def test_terminal_shows_the_rows_values_and_obeys_no_text(anchor, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    line = next(line for line in str(anchor).splitlines() if "amt<500" in line)
    assert line.split()[4] == "10"
    assert "[red]" in str(anchor)
    assert "\x1b" not in str(anchor)
    assert "(20 of 20)" in str(anchor)


@pytest.mark.parametrize("result", ["anchor", "anchors"])
def test_html_is_inert(result, request):
    result = request.getfixturevalue(result)
    for html in (result.to_html(include_rows=True), result._repr_html_()):
        assert "&lt;script&gt;" in html
        assert "<script" not in html
        assert "<b>no" not in html


def test_csv_holds_no_formula(anchors, tmp_path):
    anchors.save(tmp_path / "out.csv")
    saved = pd.read_csv(tmp_path / "out.csv")
    assert set(saved["prediction"]) == {"'=1+1", "<b>no</b>"}
    assert saved["row"].tolist() == anchors.to_frame().index.tolist() == DATA.index.tolist()


@pytest.mark.parametrize("suffix", [".json", ".html"])
def test_reference_rows_are_saved_only_on_request(anchor, tmp_path, suffix):
    path = tmp_path / f"out{suffix}"
    anchor.save(path)
    assert "s3cr3t" not in path.read_text("utf-8") + anchor._repr_html_()
    anchor.save(path, include_rows=True)
    assert "s3cr3t" in path.read_text("utf-8")


@pytest.mark.parametrize("result", ["anchor", "anchors"])
def test_json_and_pickle_give_the_result_back(result, request, tmp_path):
    result = request.getfixturevalue(result)
    result.save(tmp_path / "out.json", include_rows=True)
    assert ll.load_result(tmp_path / "out.json") == result == pickle.loads(pickle.dumps(result))
    assert "leadline." not in (tmp_path / "out.json").read_text()


@pytest.mark.parametrize("target", [None, ll.Near(3, 2), {0: ll.Between(1, 4)}])
def test_bands_survive_saving(target, tmp_path):
    data = product(x=range(10), z=range(2))
    anchor = ll.Explainer(lambda rows: rows.to_numpy() if isinstance(target, dict) else rows["x"] + 0.5, data).explain(
        [3, 0], target=target
    )
    anchor.save(tmp_path / "out.json", include_rows=True)
    assert ll.load_result(tmp_path / "out.json") == anchor


def test_new_process_reads_the_same_matches(anchor, tmp_path):
    anchor.save(tmp_path / "out.json")
    DATA.to_pickle(tmp_path / "data")
    code = "import leadline as ll, pandas as pd\n"
    code += "print(ll.load_result('out.json').rule.matches(pd.read_pickle('data')).tolist())"
    printed = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert printed.stdout.strip() == str(anchor.rule.matches(DATA).tolist())


def test_format_1_still_opens():
    anchors = ll.load_result(Path(__file__).parent / "stored" / "anchors-1.json")
    assert [anchor.prediction for anchor in anchors] == ["<b>no</b>", "=1+1"]
    assert anchors[1].rule.matches(DATA).sum() == anchors[1].support == 20
    assert anchors[1].examples[0]["day"] == pd.Timestamp("2022-01-01")


def test_audit_tells_data_and_models_apart(anchor):
    assert ll.Explainer(model, DATA).certify("always").audit == anchor.audit
    other_data = ll.Explainer(model, DATA.assign(secret="other")).certify("always").audit
    other_model = ll.Explainer(lambda rows: rows["secret"], DATA).certify("always").audit
    assert other_data.data_fingerprint != anchor.audit.data_fingerprint == other_model.data_fingerprint
    assert other_model.answers_fingerprint != anchor.audit.answers_fingerprint == other_data.answers_fingerprint


def test_results_are_immutable(anchor):
    with pytest.raises(dataclasses.FrozenInstanceError):
        anchor.precision = 1.0
    with pytest.raises(TypeError):
        anchor.examples[0]["secret"] = ""


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda body: "{", "as a leadline result"),
        (lambda body: "[" * 100_000, "as a leadline result"),
        (lambda body: "[]", "other JSON"),
        (lambda body: json.dumps(body | {"format_version": 2}), "upgrade"),
        (lambda body: json.dumps(body | {"rule": "x >"}), "Cannot read the rule"),
        (lambda body: json.dumps({key: body[key] for key in body if key != "support"}), "lacks 'support'"),
    ],
)
def test_spoiled_file_names_the_cause(anchor, tmp_path, spoil, cause):
    (tmp_path / "out.json").write_text(spoil(json.loads(anchor.to_json())))
    with pytest.raises(ll.InputError, match=cause):
        ll.load_result(tmp_path / "out.json")


def test_failed_save_keeps_the_old_file(anchor, tmp_path, monkeypatch):
    def full_disk(path, *_, **__):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    (tmp_path / "out.json").write_text("old")
    monkeypatch.setattr(Path, "write_bytes", full_disk)
    with pytest.raises(ll.InputError, match="No space"):
        anchor.save(tmp_path / "out.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
