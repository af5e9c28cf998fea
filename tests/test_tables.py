"""Tables of every library and type go in as they are, and reach the model as they are."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import Recorded, features, product

import leadline as ll
from leadline._tables import Table

N = 120
MIXED = pd.DataFrame(
    {
        "age": np.arange(N, dtype="int16") // 2 + 20,
        "city": ["a", "b"] * 60,
        "note": pd.Series(["x", None, "y"] * 40, dtype=object),
        "size": pd.Categorical(["S", "M", "L", "XL"] * 30, ["S", "M", "L", "XL"], ordered=True),
        "job": pd.Categorical(["clerk", "nurse", None, "chef", "chef"] * 24),
        "member": [True, False, False] * 40,
        "children": pd.array([0, 1, None, 3, 2, 1] * 20, "Int64"),
        "score": np.linspace(0, 1, N, dtype="float32"),
        "joined": pd.date_range("2018-01-15", periods=N, freq="15D"),
        "seen": pd.date_range("2020-01-01", periods=N, freq="7h", tz="Europe/Paris"),
        "waited": pd.to_timedelta(np.arange(N), "min"),
    }
)
LIBRARIES = {
    "pandas": (lambda frame: frame, lambda table: table, lambda table: list(table.dtypes.items())),
    "arrow-backed": (
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda table: table,
        lambda table: list(table.dtypes.items()),
    ),
    "polars": (pl.from_pandas, pl.DataFrame.to_pandas, lambda table: table.schema),
    "arrow": (pa.Table.from_pandas, pa.Table.to_pandas, lambda table: table.schema.remove_metadata()),
}


@pytest.mark.parametrize("library", LIBRARIES)
def test_batches_keep_type_names_order_and_dtypes(library):
    build, to_pandas, schema = LIBRARIES[library]
    data = build(MIXED)
    model = Recorded(lambda rows: (to_pandas(rows)["city"] == "b") | (to_pandas(rows)["age"] == 5))
    explainer = ll.Explainer(model, data)
    for row in (data[1:2], MIXED.iloc[5], MIXED.iloc[17].to_dict(), MIXED.iloc[[7], ::-1].assign(label=1)):
        anchor = explainer.explain(row)
        assert (str(anchor.rule), anchor.coverage) == ('city == "b"', 0.5)
    assert features(explainer.explain({**MIXED.iloc[0], "age": 5})) == {"age"}  # its own value goes into batches
    assert all(type(batch) is type(data) and schema(batch) == schema(data) for batch in model.batches)


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (lambda rows: rows["note"].isna(), "note is missing"),
        (lambda rows: rows["member"], "member == false"),
        (lambda rows: rows["job"].isin(["clerk", "nurse"]), 'job != "chef"'),
        (lambda rows: rows["children"].fillna(0) >= 1, "children >= 1"),
        (lambda rows: rows["score"] >= 0.3, "score < 0.3"),
        (lambda rows: rows["joined"].dt.year >= 2021, "joined < 2021-01-01"),
        (lambda rows: rows["seen"].dt.month == 1, "seen < 2020-02-01"),
        (lambda rows: rows["waited"] < dt.timedelta(minutes=50), "waited < 3000"),
    ],
)
def test_every_type_can_be_the_reason(library, model, expected):
    build, to_pandas, _ = LIBRARIES[library]
    data = build(MIXED)
    anchor = ll.Explainer(lambda rows: model(to_pandas(rows)), data).explain(data[1:2])
    assert str(anchor.rule) == expected
    assert anchor.rule.matches(data).tolist() == (model(MIXED) == anchor.prediction).tolist()


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64", "bool", "object", "str"])
def test_arrays_keep_their_dtype(dtype):
    data = product(a=[0, 1], b=[0, 1], c=[0, 1]).to_numpy().astype(dtype)
    model = Recorded(lambda rows: rows[:, 1] == data[-1, 1])
    anchor = ll.Explainer(model, data).explain(data[-1])
    assert (features(anchor), anchor.coverage) == ({"x1"}, 0.5)
    assert {batch.dtype for batch in model.batches} == {data.dtype}


def test_object_array_of_a_mixed_table():
    data = product(age=range(20, 70), city=["a", 7]).to_numpy()
    explainer = ll.Explainer(lambda rows: (rows[:, 0] != None) & (rows[:, 0].astype(float) > 39.2), data)  # noqa: E711
    assert str(explainer.explain([50, 7]).rule) == "x0 >= 40"
    assert explainer.explain([39.5, "a"]).rule.matches(np.array([[39.5, "a"], [39, "a"]], object)).tolist() == [
        True,
        False,
    ]
    assert str(explainer.explain([None, "a"]).rule) == "x0 is missing"
    with pytest.raises(ll.InputError, match="'old'"):
        explainer.explain(["old", "a"])


@pytest.mark.parametrize("jobs", [["?", "clerk", "nurse", "chef"], [0, 1, 2, 3]])
@pytest.mark.parametrize("categorical", [(), "job"])
def test_first_category_is_not_taken_for_missing(jobs, categorical):
    data = product(job=jobs, hours=range(1, 26))
    anchor = ll.Explainer(lambda rows: rows["job"] == jobs[0], data, categorical=categorical).explain(data.iloc[0])
    assert (str(anchor.rule), anchor.coverage) == ('job == "?"' if jobs[0] else "job == 0", 0.25)


def test_codes_form_sets_only_when_declared():
    data = product(job=range(6), z=range(9)).to_numpy(float)
    assert (
        str(ll.Explainer(lambda x: np.isin(x[:, 0], [1, 4]), data, categorical=[0]).explain([4, 0]).rule)
        == "x0 in {1, 4}"
    )
    assert str(ll.Explainer(lambda x: np.isin(x[:, 0], [1, 4]), data).explain([4, 0]).rule) == "x0 == 4"


@pytest.mark.parametrize("declared", [True, False])
def test_ordered_categories_form_runs(declared):
    order = ["XS", "S", "M", "L", "XL"]
    data = product(size=order, z=range(9))
    if not declared:
        data["size"] = pd.Categorical(data["size"], order, ordered=True)
    explainer = ll.Explainer(
        lambda rows: rows["size"].isin(["XS", "L", "XL"]), data, ordered={"size": order} if declared else None
    )
    assert str(explainer.explain({"size": "L", "z": 0}).rule) == 'size in {"L", "XL"}'


@pytest.mark.parametrize("drop_first", [False, True])
def test_one_hot_columns_are_one_feature(drop_first):
    data = pd.get_dummies(product(colour=["blue", "dark_red", "green", "red"], z=range(25)), drop_first=drop_first)
    model = Recorded(lambda rows: rows["colour_red"])
    explainer = ll.Explainer(model, data)
    for position, expected in ((99, 'colour == "red"'), (0, 'colour != "red"')):
        anchor = explainer.explain(data.iloc[position])
        assert str(anchor.rule) == expected
        assert ll.Rule.parse(expected).matches(data).tolist() == (data["colour_red"] == anchor.prediction).tolist()
    assert explainer.certify("colour_red == true and colour_green == false").certified
    assert max(batch.filter(like="colour").sum(axis=1).max() for batch in model.batches) == 1


@pytest.mark.parametrize(("one_hot", "expected"), [(None, "x2 == 1"), ({"job": [1, 2, 3]}, 'job == "x2"')])
def test_one_hot_columns_of_an_array(one_hot, expected):
    data = np.column_stack([np.arange(90) % 2, np.eye(3)[np.arange(90) % 3]])
    model = Recorded(lambda rows: rows[:, 2])
    anchor = ll.Explainer(model, data, one_hot=one_hot).explain(data[1])
    assert (str(anchor.rule), anchor.rule.matches(data).sum()) == (expected, 30)
    assert all((batch[:, 1:].sum(axis=1) == 1).all() for batch in model.batches)


def test_linked_columns_change_together():
    data = product(a=range(20), b=range(20), z=range(3)).query("a <= b")
    model = Recorded(lambda rows: (rows["a"] >= 5) & (rows["b"] < 15) & (rows["z"] > 0))
    explainer = ll.Explainer(model, data, linked=[("a", "b")])
    anchors = explainer.explain_many(data)
    assert all(anchor.certified for anchor in anchors)
    assert all((batch["a"] <= batch["b"]).all() for batch in model.batches)
    assert explainer.tied == ()


def test_columns_that_look_tied_are_pointed_out():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {
            "start": rng.random(300),
            "level": rng.integers(5, size=300),
            "free": rng.normal(size=300),
            "kg": rng.normal(size=300),
        }
    )
    data = data.assign(
        end=data["start"] + rng.random(300) / 2 + 0,
        title=data["level"].map(dict(enumerate("qwert"))),
        lb=data["kg"] * 2.2,
    )
    explainer = ll.Explainer(lambda rows: rows["level"] > 2, data)
    assert set(explainer.tied) == {("start", "end"), ("level", "title"), ("kg", "lb")}
    assert "level and title" in explainer.explain(data.iloc[0]).message


def test_own_cuts_are_the_only_ones():
    explainer = ll.Explainer(lambda rows: rows["x"] >= 43, product(x=range(100)), cuts={"x": [25, 50, 75]})
    assert str(explainer.explain({"x": 60}).rule) == "x >= 50"
    assert explainer.explain({"x": 45}).status is ll.Status.NO_RULE


def test_excluded_features_stay_out_and_are_named():
    data = product(sex=["f", "m"], x=range(50))
    explainer = ll.Explainer(lambda rows: (rows["sex"] == "m") | (rows["x"] >= 40), data, exclude=["sex"])
    assert str(explainer.explain({"sex": "m", "x": 45}).rule) == "x >= 40"
    anchor = explainer.explain({"sex": "m", "x": 5})
    assert not anchor.certified
    assert "sex" not in features(anchor)
    assert "Kept out of rules: sex" in anchor.message


def test_neither_the_model_nor_later_edits_reach_the_other_side():
    data = product(x=range(100))

    def vandal(rows):
        answers = rows["x"] >= 50
        rows.iloc[:, 0] = 0
        return answers

    explainer, row = ll.Explainer(vandal, data), data.iloc[[70]]
    assert explainer.explain(row).certified
    assert (data["x"].tolist(), row["x"].tolist()) == (list(range(100)), [70])
    data.iloc[:, 0] = 0
    assert explainer.explain({"x": 3}).coverage == 0.5


def test_gaps_that_a_model_tells_apart_are_not_remembered_as_one():
    data = pl.DataFrame({"a": [np.nan] * 150 + [None] * 850, "w": [0] * 500 + [1] * 500})

    def model(rows):
        return rows["a"].is_null() & (rows["w"] == 1)

    anchor = ll.Explainer(model, data).explain_many(data)[999]
    assert anchor == ll.Explainer(model, data).explain(data[999])
    assert not anchor.certified


@pytest.mark.parametrize("sparse", [False, True])
def test_one_hot_row_with_nothing_set(sparse):
    data = pd.get_dummies(product(a=range(50), c=list("rgb")), sparse=sparse)
    row = {"a": 20, "c_r": False, "c_g": False, "c_b": False}
    anchor = ll.Explainer(lambda rows: np.asarray(rows["c_r"]) | np.asarray(rows["c_g"]), data).explain(row)
    assert anchor.certified
    assert anchor.rule.matches(pd.DataFrame([row])).all()


def test_names_on_a_row_are_obeyed():
    data = product(a=range(50), z=range(50))
    row = next(data[["z", "a"]][-50:].itertuples(index=False))
    assert ll.Explainer(lambda rows: rows["a"] >= 40, data).explain(row).prediction is True
    with pytest.raises(ll.InputError, match="'x0'"):
        ll.Explainer(lambda rows: rows[:, 0] >= 40, data.to_numpy()).explain({"x1": 1, "xo": 45})


@pytest.mark.parametrize(
    ("cells", "model", "expected"),
    [
        (pd.Series([1, 2, "?"] * 20), lambda column: column == "?", 'a != "?"'),
        (pd.period_range("2020-01", periods=60, freq="M"), lambda column: column.dt.year > 2021, "a < 2022-01-01"),
        (np.arange(60, dtype="float16") * 0.7119 + 0.3, lambda column: column > 20, "a < 20"),
    ],
)
def test_unusual_columns(cells, model, expected):
    data = pd.DataFrame({"a": cells})
    anchor = ll.Explainer(lambda rows: model(rows["a"]), data).explain(data.iloc[1].to_dict())
    assert str(anchor.rule) == expected
    assert anchor.rule.matches(data[:2]).all()


def test_unsupported_type_is_named():
    with pytest.raises(ll.InputError, match="'a' has the type Int128"):
        ll.Explainer(len, pl.DataFrame({"a": pl.Series([1], dtype=pl.Int128)}))


def test_rows_with_different_gaps_do_not_share_their_samples():
    """`a is missing` always holds for a null, and 90% of the time for a NaN."""
    data = pl.DataFrame({"a": np.arange(100.0), "w": np.arange(100)})
    rows = pl.DataFrame({"a": [None, np.nan], "w": [50, 50]})

    def model(rows):
        return rows["a"].is_null() | (rows["a"].is_nan().fill_null(False) & (rows["w"] >= 10)) | (rows["w"] == 99)

    together = ll.Explainer(model, data).explain_many(rows)
    assert [features(anchor) for anchor in together] == [{"a"}, {"a", "w"}]
    assert together[1] == ll.Explainer(model, data).explain(rows[1])


def test_a_polars_enum_stays_one():
    data = pl.DataFrame({"size": pl.Series(["s", "l", "m"], dtype=pl.Enum(["s", "m", "l"])), "n": [1, 2, 3]})
    assert Table(data).take(np.array([2, 0])).schema == data.schema
