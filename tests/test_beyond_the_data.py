import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import Recorded, product

import leadline as ll
from leadline import inspection
from leadline._cli import main

SQUARE = product(a=np.arange(100) / 10, b=np.arange(100) / 10).sample(3000, random_state=0)


def learned(function):
    """Right within the square, and stuck at its edge beyond."""
    return lambda rows: function(*np.asarray(rows, float).clip(0, 9.9).T)


def test_rows_beyond_a_range_in_a_hole_or_of_a_new_kind_are_outside():
    data = product(a=range(50), gap=range(-2, 3), kind=["x", "y"]).assign(
        b=lambda rows: rows["a"] + 1.0 * rows.pop("gap")
    )
    rows = pd.DataFrame({"a": [10, 60, 5, 10, 10], "kind": ["x", "x", "x", "z", "y"], "b": [11, 50, 45, 10, None]})
    found = inspection.extrapolation(None, data, rows)
    assert sorted(found.outside) == [1, 2, 3, 4]
    assert dict(found.beyond) == {"a": 1, "kind": 1, "b": 1}
    assert found.distances[0] == pytest.approx(0, abs=1e-6)


def test_the_error_grows_with_the_distance(tmp_path):
    rows = product(a=np.arange(0, 20, 0.5), b=[1.0, 5.0])
    found = inspection.extrapolation(learned(np.hypot), SQUARE, rows, np.hypot(rows["a"], rows["b"]))
    assert set(found.outside) == set(np.flatnonzero(rows["a"] >= 10))
    errors = [band.error for band in found.bands]
    assert errors[0] == 0
    assert errors == sorted(set(errors))
    found.save(tmp_path / "found.json")
    assert ll.load_result(tmp_path / "found.json") == found
    assert "40 of 80 rows" in found.to_html()


def test_for_classes_the_error_is_the_share_wrong():
    rows = pd.DataFrame({"a": [1.0, 12.0, 13.0], "b": [2.0, 11.0, 14.0]})
    model = learned(lambda a, b: np.where(a > b, "a", "b"))
    assert inspection.extrapolation(model, SQUARE, rows, ["b", "a", "b"]).errors == (0, 1, 0)
    with pytest.raises(ll.InputError, match="both give classes"):
        inspection.extrapolation(model, SQUARE, rows, [0.5, 0.1, 0.2])


def test_the_anchor_of_a_row_outside_says_so(tmp_path):
    explainer = ll.Explainer(lambda rows: rows["a"] > 5, SQUARE)
    inside, outside = explainer.explain_many(pd.DataFrame({"a": [7.0, 7.0], "b": [3.0, 30.0]}))
    assert (inside.outside, outside.outside) == ((), ("b",))
    assert "outside the reference rows in b" in outside.message
    outside.save(tmp_path / "anchor.json")
    assert ll.load_result(tmp_path / "anchor.json").outside == ("b",)


@pytest.mark.parametrize(
    ("function", "exponent"),
    [
        (np.hypot, 1),
        (np.multiply, 2),
        (lambda a, b: np.sqrt(a + b), 0.5),
        (np.arctan2, 0),
        (lambda a, b: (a + b) ** 1.05, 1.05),
        (lambda a, b: a - b, 1),
    ],
)
def test_a_law_is_found_and_reaches_beyond_the_range(function, exponent, caplog):
    scaled = inspection.with_scaling(learned(function), SQUARE)
    rows = pd.DataFrame({"a": [5, 8, 9, 12, 3, 0], "b": [12, 15, 12, 16, 4, 400]})
    assert (scaled.law.holds, scaled.law.exponent) == (True, exponent)
    np.testing.assert_allclose(scaled.predict(rows), function(rows["a"], rows["b"]), atol=1e-9)
    assert ("should have learned" in caplog.text) == (exponent != 1)


@pytest.mark.parametrize("function", [lambda a, b: a + b + 5, lambda a, b: a**2 + 9 * b, lambda a, b: 100 + np.sin(a)])
def test_without_a_law_scaling_is_refused(function):
    assert not inspection.scaling_law(learned(function), SQUARE).holds
    with pytest.raises(ll.InputError, match=r"No law.*refused"):
        inspection.with_scaling(learned(function), SQUARE)


def test_a_direction_that_the_data_lacks_is_refused():
    with pytest.raises(ll.InputError, match="No factor brings row 1"):
        inspection.with_scaling(learned(np.hypot), SQUARE).predict(pd.DataFrame({"a": [20, -3], "b": [1, 4]}))


@pytest.mark.parametrize("convert", [lambda frame: frame, pl.from_pandas])
def test_only_the_chosen_columns_scale_and_the_table_keeps_its_type(convert, tmp_path):
    data = convert(SQUARE.assign(kind="x"))
    model = Recorded(lambda rows: np.asarray(rows["a"]) ** 2 * np.cos(np.asarray(rows["b"])))
    law = inspection.scaling_law(model, data, columns=["a"])
    assert (law.holds, law.exponent) == (True, 2)
    assert {(type(batch), tuple(batch.columns)) for batch in model.batches} == {(type(data), ("a", "b", "kind"))}
    law.save(tmp_path / "law.json")
    assert ll.load_result(tmp_path / "law.json") == law


def test_the_command_line(tmp_path, capsys):
    (tmp_path / "edge.py").write_text("import numpy as np\nf = lambda rows: np.hypot(*np.asarray(rows).clip(0, 9.9).T)")
    for name, rows in {"old": SQUARE, "new": 2 * SQUARE[:100]}.items():
        rows.assign(c=np.hypot(rows["a"], rows["b"])).to_csv(tmp_path / f"{name}.csv", index=False)

    def run(*options):
        with pytest.raises(SystemExit, match="0"):
            main(["inspect", f"{tmp_path}/edge.py:f", "--json", *map(str, options)])
        return json.loads(capsys.readouterr().out)

    placed = run("--data", tmp_path / "new.csv", "--training", tmp_path / "old.csv", "--expected", "c")
    assert len(placed["outside_rows"]) == (SQUARE[:100].max(axis=1) >= 5).sum()
    assert placed["bands"][0]["error"] < 1e-9 < placed["bands"][-1]["error"]
    assert run("--data", tmp_path / "old.csv", "--drop", "c", "--scaling")["exponent"] == 1
