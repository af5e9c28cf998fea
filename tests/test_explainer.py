"""Repeatability, interruption, bad input, and the public face."""

import subprocess
import sys
import time

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from support import Recorded, product

import leadline as ll
from leadline._models import Caller, as_predictor
from leadline._report import progress


def mixed_rows(n, seed):
    rng = np.random.default_rng(seed)
    columns = {"a": rng.normal(size=n), "b": rng.integers(8, size=n), "c": rng.choice(list("uvwxyz"[: 4 + seed]), n)}
    return pd.DataFrame(columns | {"d": np.where(rng.random(n) < 0.1, np.nan, rng.random(n))})


def bumpy(rows):
    return np.sin(3 * rows["a"]) + rows["b"] / 4 * rows["c"].isin(["u", "y"]) + rows["d"].fillna(2) > 1.2


@pytest.mark.parametrize("budget", [ll.Budget(), ll.Budget(model_rows=900, batch_size=500)])
def test_anchor_depends_on_its_row_alone(budget):
    data, rows, state = mixed_rows(600, 0), mixed_rows(210, 1), np.random.get_state()[1].copy()  # noqa: NPY002
    together = ll.Explainer(bumpy, data, budget=budget).explain_many(rows)
    one_by_one = ll.Explainer(bumpy, data, budget=budget)
    assert [one_by_one.explain(rows.iloc[n]) for n in reversed(range(60))][::-1] == list(together[:60])
    assert list(one_by_one.explain_many(rows[::-1]))[::-1] == list(together)
    assert all(anchor.rule.matches(rows)[n] for n, anchor in enumerate(together))
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002
    if budget.model_rows is None:
        assert all(anchor.certified for anchor in together)


@pytest.mark.parametrize("kind", ["pandas", "polars", "array"])
@pytest.mark.parametrize("target", [None, True])
def test_asking_ahead_saves_calls_and_changes_no_result(monkeypatch, kind, target):
    data, rows = (mixed_rows(n, seed).assign(c=lambda t: t["c"].map(ord)) for n, seed in ((600, 0), (25, 1)))
    convert = {"pandas": pd.DataFrame, "polars": pl.from_pandas, "array": np.asarray}[kind]

    def function(batch):
        frame = pd.DataFrame(np.asarray(batch, float), columns=data.columns)
        return bumpy(frame.assign(c=frame["c"].map({ord("u"): "u", ord("y"): "y"})))

    def run(rows_in_a_call):
        monkeypatch.setattr(Caller, "rows_in_a_call", lambda *_: rows_in_a_call)
        explainer = ll.Explainer(model := Recorded(function), convert(data))
        model.batches.clear()
        anchors = [explainer.explain(convert(rows[n : n + 1]), target=target) for n in range(len(rows))]
        return [*anchors, explainer.certify(max((anchor.rule for anchor in anchors), key=str), prediction=True)], len(
            model.batches
        )

    (plain, plain_calls), (ahead, calls) = run(0), run(8000)
    assert ahead == plain
    assert calls < 0.9 * plain_calls


@pytest.mark.parametrize(
    ("a_call", "a_row", "expected"), [(0.01, 1e-6, 10_000), (0.01, 1e-3, 10), (0.0, 1e-3, 0), (1e-5, 1e-9, 0)]
)
def test_the_cost_of_a_call_is_told_from_that_of_its_rows(monkeypatch, a_call, a_row, expected):
    clock = [0.0]

    def model(batch):
        clock[0] += a_call + a_row * len(batch)
        return batch

    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    caller = Caller(as_predictor(model))
    for size in (500, 20, 5000):
        caller(np.zeros(size))
    assert caller.rows_in_a_call(0) == pytest.approx(expected, abs=1)


def test_seed_changes_the_samples():
    data = mixed_rows(600, 0)
    assert len({ll.Explainer(bumpy, data, seed=seed).certify("a > 0").precision for seed in range(3)}) > 1


def test_rows_share_model_calls():
    model, data = Recorded(bumpy), mixed_rows(600, 0)
    explainer = ll.Explainer(model, data)
    model.batches.clear()
    anchors = explainer.explain_many(data)
    assert len(model.batches) < len(data) / 5
    assert model.n_rows < sum(anchor.model_rows for anchor in anchors) / 2


def test_ctrl_c_loses_no_finished_row():
    data, calls_left = mixed_rows(600, 0), [np.inf]

    def model(rows):
        calls_left[0] -= 1
        if calls_left[0] == 0:
            raise KeyboardInterrupt
        return bumpy(rows)

    explainer, calls_left[0] = ll.Explainer(model, data), 8
    partial, whole = explainer.explain_many(data), ll.Explainer(bumpy, data).explain_many(data)
    finished = [n for n, anchor in enumerate(partial) if anchor.status is not ll.Status.INTERRUPTED]
    assert partial.interrupted
    assert 0 < len(finished) < len(partial) == len(data)
    assert all(partial[n] == whole[n] for n in finished)
    assert explainer.explain_many(data) == whole


def test_progress_shows_only_where_asked_or_watched(capsys, monkeypatch):
    monkeypatch.setattr(progress, "DELAY", 0)
    data = product(x=range(50))

    def slow(rows):
        time.sleep(0.02)
        return rows["x"] > 9

    ll.Explainer(slow, data).explain_many(data)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    ll.Explainer(slow, data).explain_many(data)
    assert "/50 rows" in capsys.readouterr().err


GOOD = product(x=range(10), job=["a", "b"])


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (GOOD[:0], {}, "empty"),
        (GOOD[[]], {}, "empty"),
        (GOOD[["x", "x"]], {}, "duplicate columns: 'x'"),
        (GOOD.assign(y=np.inf), {}, "'y'.* infinite at row 0"),
        (np.arange(5), {}, r"shape \(5,\)"),
        ([[1, 2]], {}, "not list"),
        (np.broadcast_to(0.0, (60_000_000, 1)), {}, "limit is 50,000,000"),
        (np.zeros((1, 6000)), {}, "limit is 5,000"),
        (GOOD, {"min_precision": 95}, "min_precision"),
        (GOOD, {"confidence": 1.0}, "confidence"),
        (GOOD, {"max_conditions": 0}, "max_conditions"),
        (GOOD, {"seed": None}, "seed"),
        (GOOD, {"budget": 100}, "Budget"),
        (GOOD, {"exclude": ["jbo"]}, "Did you mean 'job'"),
        (GOOD, {"linked": [["x", "y"]]}, "`linked` names the column 'y'"),
        (GOOD, {"cuts": {"job": [1]}}, "'job'"),
        (GOOD, {"cuts": {"x": 5}}, "dict from a name to a list"),
        (GOOD, {"ordered": {"job": ["a"]}}, "lacks its value 'b'"),
        (GOOD, {"one_hot": {"f": ["x", "job"]}}, "0 and 1"),
    ],
)
def test_bad_set_up_names_the_cause(data, options, cause):
    with pytest.raises(ll.InputError, match=cause):
        ll.Explainer(lambda rows: np.zeros(len(rows)), data, **options)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"x": 1}, "lacks .*'job'"),
        ({"x": 1.5, "job": "a"}, "1.5 in column 'x'"),
        ({"x": None, "job": "a"}, "missing value in column 'x'"),
        ({"x": "7", "job": "a"}, "'7' in column 'x'"),
        ({"x": np.inf, "job": "a"}, "inf in column 'x'"),
        ({"x": 1, "job": "z"}, "'z' in column 'job'"),
        ([1, "a", 3], "3 values"),
        (GOOD, "explain_many"),
    ],
)
def test_bad_row_names_the_cause(row, cause):
    with pytest.raises(ll.InputError, match=cause):
        ll.Explainer(lambda rows: rows["x"] > 3, GOOD.astype({"job": "category"})).explain(row)


def test_smallest_inputs():
    explainer = ll.Explainer(lambda rows: rows["x"] > 3, GOOD[:1])
    assert explainer.explain(GOOD[:1]).status is ll.Status.BASE_RATE
    assert explainer.explain(GOOD[-1:]).certified
    assert len(explainer.explain_many(GOOD[:0]).to_frame()) == 0
    assert len(explainer.explain_many({"x": [1, 2, 9], "job": ["a", "a", "b"]})) == 3


def test_import_is_light_and_the_public_names_are_these():
    code = "import sys, leadline; assert not {'numpy', 'pandas', 'numba'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
    public = """MPI Anchor Anchors Beam Between Budget Comparison Explainer Finding ImageExplainer InputError Interval
        Inversion LabelCheck LeadlineError ModelError Near Processes Report Rule Solutions Space SpaceExplainer
        Spark Status Summary TextExplainer Threads
        TimeSeriesExplainer Unit WordSummary __version__ check_labels compare invert load_model
        load_result solve summarize_predictions with_cutoff"""
    assert ll.__all__ == public.split()
    assert all(hasattr(ll, name) for name in ll.__all__)


@pytest.mark.parametrize(
    ("file", "label", "estimator"),
    [
        ("adult.csv.gz", "income", HistGradientBoostingClassifier(max_iter=30)),
        ("titanic.csv", "Survived", RandomForestClassifier(20)),
    ],
)
def test_promise_on_public_data(data_folder, file, label, estimator):
    data = pd.read_csv(data_folder / file)
    labels, rng = data.pop(label), np.random.default_rng(0)
    encoder = make_column_transformer(
        (OrdinalEncoder(), make_column_selector("(?i)sex|embarked|status|relation|occupation")),
        ("passthrough", make_column_selector("^(?!PassengerId|fnlwgt)", dtype_include="number")),
    )
    model = make_pipeline(encoder, estimator.set_params(random_state=0)).fit(data, labels)
    answers = model.predict(data)
    for anchor in ll.Explainer(model, data).explain_many(data[:20]):
        changed = data.sample(2000, replace=True, random_state=rng).reset_index(drop=True)
        for condition in anchor.rule.conditions:
            broken, donors = ~condition.matches(changed), data.loc[condition.matches(data), condition.feature]
            changed.loc[broken, condition.feature] = rng.choice(donors, broken.sum())
        assert anchor.certified
        assert (model.predict(changed) == anchor.prediction).mean() >= 0.94
        assert (answers[anchor.rule.matches(data)] == anchor.prediction).mean() == anchor.observed_precision >= 0.95
        assert not {"Name", "Ticket", "PassengerId", "fnlwgt"} & set(anchor.values)


@pytest.mark.parametrize("verb", [lambda explainer: explainer.certify("x >= 5"), ll.Explainer.summarize])
def test_model_refitted_in_place_is_noticed(verb):
    threshold = [5]
    explainer = ll.Explainer(lambda rows: rows["x"] >= threshold[0], GOOD)
    threshold[0] = 7
    with pytest.raises(ll.ModelError, match="new Explainer"):
        verb(explainer)
