"""What fuzzing found: damaged input gets an InputError at once, or else works to the end."""

import gzip
import io
import json
import zipfile
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import leadline as ll
from leadline._tables import limits
from leadline._tables.file_layout import LOT_ROWS
from leadline._tables.files import read_table

STORED = Path(__file__).parent / "stored"
GRID = pd.DataFrame({"x": range(100), "y": [0, 1] * 50})


def edited(body, path, value):
    *parents, last = (int(step) if step.isdigit() else step for step in path.split("/"))
    reduce(getitem, parents, body)[last] = value
    return body


def load_edited(tmp_path, name, path, value):
    body = edited(json.loads((STORED / f"{name}-1.json").read_bytes()), path, value)
    (file := tmp_path / "result.json").write_text(json.dumps(body))
    return ll.load_result(file)


@pytest.mark.parametrize(
    ("name", "path", "value", "message"),
    [
        ("anchors", "anchors/1/precision", float("nan"), "a share from 0 to 1"),
        ("anchors", "anchors/1/steps/0/coverage", "odd", "a share from 0 to 1"),
        ("anchors", "anchors/1/support", 10**400, "a count"),
        ("anchors", "anchors/1/prediction", {"outputs": [[[1], None]]}, "another type"),
        ("summary", "audit", {}, "lacks 'audit'"),
        ("summary", "note", 0.5, "not text"),
        ("summary", "domains/1/levels", 1.5, "not a list"),
        ("summary", "domains/0/float_bits", 7, "no floats of 7 bits"),
        ("summary", "domains/1/name", "other", "do not fit together"),
        ("summary", "lines/0/anchor/prediction", {"rule": "x > 1"}, "another type"),
        ("summary", "lines/2/condition_coverages", [], "do not fit together"),
        ("word-summary", "audit/n_rows", 0, "division by zero"),
        ("word-summary", "classes/0/n_rows", 0, "do not fit together"),
        ("comparison", "findings/0/direction", "sideways", "do not fit together"),
        ("label-check", "details/63/finding", 99, "does not exist"),
        ("label-check", "details/63/row", 2**64, "does not exist"),
        ("inversion", "domains/0/high", 10**400, "do not fit together"),
        ("inversion", "answers/0/output", [0.75, 0.25], "numbers of outputs"),
        ("probe", "points", [], "do not fit together"),
        ("report", "blocks/5/tiles/images", {"type": "uint8", "shape": [0, 2**31, 2**31], "values": []}, "shape"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_damaged_result_is_refused_when_it_is_loaded(tmp_path, name, path, value, message):
    with pytest.raises(ll.InputError, match=message):
        load_edited(tmp_path, name, path, value)


@pytest.mark.parametrize(
    ("name", "path"),
    [("summary", "groups/2/label"), ("label-check", "details/0/label"), ("unit-anchors", "anchors/0/prediction")],
)
def test_any_text_in_a_result_prints_as_text_and_saves(tmp_path, name, path):
    result = load_edited(tmp_path, name, path, "odd\x1b[2J\ud800")
    assert "odd\\u001b[2J\\ud800" in repr(result)
    for suffix in result.suffixes:
        result.save(tmp_path / f"out{suffix}")
    assert "odd" in (tmp_path / "out.html").read_text()


def test_a_count_in_a_file_does_not_size_anything(tmp_path):
    assert "moved from the group" in load_edited(tmp_path, "network-diff", "tokens/0/n_tokens", 10**15).message


def test_an_anchor_prints_without_a_value_for_its_feature(tmp_path):
    assert 'q == "a"' in repr(load_edited(tmp_path, "anchors", "anchors/0/steps/0/condition", 'q == "a"')[0])


@pytest.mark.parametrize(("path", "value"), [("rows/0/0", float("inf")), ("rows/0/1", -1), ("rows/0/2", "many")])
def test_a_damaged_checkpoint_is_refused(tmp_path, path, value):
    head, lot, *_ = (STORED / "checkpoint-1.jsonl").read_text().splitlines()
    (file := tmp_path / "run.jsonl").write_text(f"{head}\n{json.dumps(edited(json.loads(lot), path, value))}\n")
    explainer = ll.Explainer(lambda rows: rows["x"] >= 50, GRID[["x"]])
    with pytest.raises(ll.InputError, match="a position or a count"):
        explainer.explain_many(GRID[["x"]][48:52], checkpoint=file)


def test_a_damaged_or_edited_net_is_refused(tmp_path):
    pytest.importorskip("equinox")
    from leadline import nets

    nets.load(STORED / "digit-net-1.npz").save(file := tmp_path / "net.npz")
    whole, arrays = file.read_bytes(), dict(np.load(io.BytesIO(file.read_bytes())))
    header = edited(json.loads(arrays["leadline-net"].tobytes()), "facts/classes", [1, 0])
    np.savez(file, **arrays | {"leadline-net": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    with pytest.raises(ll.InputError, match="edited"):
        nets.load(file)
    method = whole.rindex(b"PK\1\2") + 10
    for code in (zipfile.ZIP_DEFLATED, 99):
        file.write_bytes(whole[:method] + bytes([code]) + whole[method + 1 :])
        with pytest.raises(ll.InputError, match="Cannot read"):
            nets.load(file)


@pytest.mark.parametrize("text", ['x == "\ud83d\ude00"', "`\ud83d\ude00` > 1", 'x == "\ud83d"'], ids=ascii)
def test_a_rule_with_halves_of_a_surrogate_pair_reads_back(text):
    rule = ll.Rule.parse(text)
    assert ll.Rule.parse(str(rule)) == rule


@pytest.mark.parametrize(
    ("relation", "message"),
    [
        ("9 * 1e308 + x < y", "within 1e\\+150"),
        ("x * 1e308 < y", "within 1e\\+150"),
        ("x < _1", "'_1' is no feature"),
        ("x < y #2", "'#2' is no feature"),
    ],
)
def test_a_relation_is_not_misread(relation, message):
    with pytest.raises(ll.InputError, match=message):
        ll.invert(lambda rows: rows["x"] >= 50, GRID, True, where=[relation])


def test_a_text_of_too_many_words_is_refused():
    with pytest.raises(ll.InputError, match="more than 100,000 words"):
        ll.TextExplainer(lambda texts: ["bad" in text for text in texts]).explain("a " * 100_000 + "bad")


def test_a_file_of_too_many_lines_is_refused_before_its_rows_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 5)
    (file := tmp_path / "long.csv.gz").write_bytes(gzip.compress(b'a,b\n"stray"quote\n' + b"1,2\n" * 999))
    with pytest.raises(ll.InputError, match="1,000 rows; the limit is 5"):
        read_table(file)


@pytest.mark.parametrize("odd", ["a,b", 'a"b', "a\nb", "a\rb"])
def test_rows_are_read_alike_in_every_lot(tmp_path, odd):
    frame = pd.DataFrame({"name": ["plain"] * 2 * LOT_ROWS + [odd, "plain"], "n": range(2 * LOT_ROWS + 2)})
    frame.to_csv(file := tmp_path / "lots.csv", index=False, sep=";", lineterminator="\r\n")
    pd.testing.assert_frame_equal(read_table(file), frame)
    whole, line = file.read_bytes(), len(file.read_bytes().splitlines()) + 1
    for last, message in ((b"x;1;2", "has 3 cell"), (b" Total ;9", "starts with 'Total'")):
        file.write_bytes(whole + last)
        with pytest.raises(ll.InputError, match=f"line {line} {message}"):
            read_table(file)
