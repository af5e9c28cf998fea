"""The constraint solver, against brute force on small grids."""

import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge, RidgeClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from support import product

import leadline as ll
from leadline._invert import encoding, solver_method, solver_search
from leadline._invert.problem import Proposal

pytest.importorskip("ortools")
lightgbm, xgboost = pytest.importorskip("lightgbm"), pytest.importorskip("xgboost")

GRID = product(a=range(8), b=np.arange(8) / 10, c=[-2, -1, 0, 1, 2, np.nan], job=["chef", "clerk", "nurse"])
SCORE = (GRID.a - 3) ** 2 / 6 + 4 * GRID.b * (GRID.job != "chef") + GRID.c.fillna(1.5) * (GRID.a % 3 - 0.8)
SCORE += np.random.default_rng(0).normal(0, 0.3, len(GRID))
LABELS = {2: (SCORE > 3).astype(int), 3: np.digitize(SCORE, [1, 3.5]), None: SCORE.abs()}
LIMITS = {
    "": lambda rows: rows.a >= 0,
    "a + c <= 3": lambda rows: rows.a + rows.c <= 3,
    "10 * b < a": lambda rows: (10 * rows.b).round() < rows.a,
    "a == c + 4": lambda rows: rows.a == rows.c + 4,
    "a != 2 * c": lambda rows: (rows.a != 2 * rows.c) & rows.c.notna(),
    'a not in {0, 6, 7} and job in {"chef", "nurse"}': lambda rows: ~rows.a.isin([0, 6, 7]) & (rows.job != "clerk"),
    "c is missing and b in {0.1, 0.6}": lambda rows: rows.c.isna() & rows.b.isin([0.1, 0.6]),
}
BAND = ll.Between(3.2, 3.4)
MODELS = {
    "forest": (RandomForestClassifier(6, max_depth=5, random_state=0), 2, 1),
    "tied votes": (RandomForestClassifier(4, max_samples=60, random_state=0), 2, 1),
    "forest of three classes": (RandomForestClassifier(4, max_depth=4, random_state=0), 3, 2),
    "boosting": (GradientBoostingRegressor(n_estimators=10, learning_rate=0.4, random_state=0), None, BAND),
    "histograms": (HistGradientBoostingClassifier(max_iter=8, max_leaf_nodes=8, learning_rate=0.5), 2, 1),
    "lightgbm": (lightgbm.LGBMClassifier(n_estimators=5, num_leaves=6, n_jobs=1, verbose=-1), 3, 0),
    "xgboost": (xgboost.XGBRegressor(n_estimators=8, max_depth=3, n_jobs=1), None, BAND),
    "logistic": (LogisticRegression(), 3, 2),
    "ridge classes": (RidgeClassifier(), 2, 1),
    "support vectors": (LinearSVC(), 2, 1),
    "ridge": (Ridge(), None, BAND),
    "poisson": (PoissonRegressor(alpha=0.01), None, BAND),
}


def solve(*arguments, **options):
    return ll.invert(*arguments, **{"method": "constraints", "regions": False, "n": 1} | options)


@pytest.fixture
def unaided(monkeypatch):
    """On grids this small the batched search finds everything, and would leave the solver nothing to find."""
    monkeypatch.setattr(solver_method, "by_search", lambda problem, **options: Proposal(problem.rows[:0]))
    monkeypatch.setattr(solver_method.Climb, "near", lambda self, origin, seeds: seeds)


def fitted(name):
    estimator, n_classes, target = MODELS[name]
    numbers = "passthrough"
    if name not in ("forest", "histograms", "lightgbm", "xgboost"):
        numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    encoder = make_column_transformer((OneHotEncoder(sparse_output=False), ["job"]), remainder=numbers)
    return make_pipeline(encoder.set_output(transform="pandas"), estimator).fit(GRID, LABELS[n_classes]), target


def distances(data, origin):
    total = 0
    for name, column in pd.concat([data, origin]).items():
        value, gaps = column.iloc[-1], column != column.iloc[-1]
        if name != "job":
            gaps = ((column - value).abs() / (column - column.median()).abs().median()).fillna(
                (column.isna() != np.isnan(value)) * 1.0
            )
        total += gaps.to_numpy(float)[:-1]
    return total


@pytest.mark.usefixtures("unaided")
@pytest.mark.parametrize("name", MODELS)
def test_the_nearest_answer_is_that_of_brute_force(name):
    (model, target), rng = fitted(name), np.random.default_rng(len(name))
    hits = target.contains(model.predict(GRID)) if target is BAND else model.predict(GRID) == target
    for where in rng.permutation(list(LIMITS))[:3].tolist():
        origin, wanted = GRID.iloc[[rng.choice(np.flatnonzero(~hits))]], hits & LIMITS[where](GRID)
        found = solve(model, GRID, target, where=where or None, near=origin)
        if wanted.any():
            assert found.proved_nearest, where
            assert found.answers[0].distance == pytest.approx(distances(GRID, origin)[wanted].min()), where
        else:
            assert not found.answers or found.examples.b[0] not in set(GRID.b), where


@pytest.mark.parametrize("name", ["boosting", "xgboost", "ridge"])
def test_the_highest_output_is_found_and_a_higher_one_is_impossible(name):
    model, _ = fitted(name)
    highest = float(model.predict(GRID).max())
    assert solve(model, GRID, ll.Between(highest - 1e-9, None)).status == "found"
    assert solve(model, GRID, ll.Between(highest + 1e-3, None)).status == "proved impossible"


@pytest.mark.parametrize(("low", "status"), [(10, "proved impossible"), (2.001, "proved impossible"), (1.9, "found")])
def test_a_line_that_never_reaches_the_target(low, status):
    data = pd.DataFrame({"x": np.arange(101) / 100})
    assert solve(LinearRegression().fit(data, 2 * data.x), data, ll.Between(low, 30)).status == status


def test_bounds_and_relations_hold_on_a_linear_model():
    data = product(x0=range(101), x1=range(101))
    model, where = LinearRegression().fit(data, data.x0 + data.x1), ["30 <= x0 <= 40", "x0 <= x1"]
    found = solve(model, data, ll.Between(100, 110), where=where, near={"x0": 5, "x1": 5}, n=5)
    rows, allowed = found.examples, data.query("30 <= x0 <= 40 and x0 <= x1")
    assert len(rows) == 5
    assert (rows.x0.between(30, 40) & (rows.x0 <= rows.x1) & (rows.x0 + rows.x1).between(100, 110)).all()
    assert found.proved_nearest
    assert rows.iloc[0].sum() == allowed[model.predict(allowed) >= 100].sum(axis=1).min()


def test_an_answer_between_the_decimals_of_the_data_is_not_called_impossible():
    data = pd.DataFrame({"x": np.arange(11) / 10})
    found = solve(LinearRegression().fit(data, 2 * data.x), data, ll.Near(0.7, 0.001))
    assert 0.3495 <= found.examples.x[0] <= 0.3505


@pytest.mark.parametrize("estimator", [Ridge(), GradientBoostingRegressor(n_estimators=5, random_state=0)])
def test_features_may_share_their_calls_to_the_encoders_or_not(estimator, monkeypatch):
    data = product(x=range(5), job=list("abc"), city=list("defg"))
    inputs = make_column_transformer((OneHotEncoder(), ["job", "city"]), remainder=StandardScaler())
    model = make_pipeline(inputs, estimator).fit(data, data.x + 3 * (data.job == "b") + 2 * (data.city == "g"))
    target = ll.Between(model.predict(data).max() - 1e-3, None)
    shared = solve(model, data, target, near=data.iloc[0])
    monkeypatch.setattr(encoding, "MAX_CELLS", 1)
    assert shared.proved_nearest
    assert solve(model, data, target, near=data.iloc[0]) == shared


def test_whole_numbers_stay_whole():
    data = pd.DataFrame({"x": range(11)})
    assert solve(LinearRegression().fit(data, 2 * data.x), data, ll.Near(7, 0.5)).status == "proved impossible"


@pytest.mark.usefixtures("unaided")
def test_several_outputs_give_diverse_answers():
    data = product(x=range(30), y=range(30), z=range(30))
    model = LinearRegression().fit(data, np.column_stack([data.x + data.y, data.y - data.z]))
    rows = solve(model, data, {0: ll.Near(31, 0.1), 1: ll.Near(-3, 0.1)}, n=4).examples
    assert len(rows.drop_duplicates()) > 1
    assert ((rows.x + rows.y == 31) & (rows.y - rows.z == -3)).all()


@pytest.mark.usefixtures("unaided")
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_split_at_1e_35_holds(dtype):
    data = pd.DataFrame({"x": np.repeat([-0.5, 0, 0.25, 0.5], 30).astype(dtype)})
    model = lightgbm.LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1).fit(data, data.x > 0)
    assert 0 < model.booster_.trees_to_dataframe().threshold.abs().min() < 1e-34
    found = solve(model, data, True, near={"x": 0.0})
    assert found.proved_nearest
    assert found.examples.x.tolist() == pytest.approx([0.01])


@pytest.mark.usefixtures("unaided")
def test_a_leaf_that_holds_no_value_in_the_decimals_of_the_data_is_reached():
    model = RandomForestRegressor(1, bootstrap=False).fit([[0.5], [0.503], [0.506]], [0, 1, 0])
    found = solve(model, np.arange(101)[:, None] / 100, ll.Near(1, 0.1), near=np.array([0.3]))
    assert found.examples.tolist() == [[0.503]]


@pytest.mark.usefixtures("unaided")
def test_a_cut_off_is_followed():
    model = ll.with_cutoff(fitted("histograms")[0], 0.9)
    origin, hits = GRID.iloc[[400]], model(GRID) == 1
    found = solve(model, GRID, 1, near=origin)
    assert found.proved_nearest
    assert found.answers[0].distance == pytest.approx(distances(GRID, origin)[hits].min())


def test_without_the_effort_for_a_proof_the_search_answers_with_a_note(monkeypatch):
    monkeypatch.setattr(solver_search, "EFFORT", 0)
    model, target = fitted("histograms")
    found = ll.invert(model, GRID, target, near=GRID[model.predict(GRID) != target].head(1), n=3)
    assert len(found.answers) == 3
    assert not found.proved_nearest
    assert "not proved nearest" in found.notes[0]


@pytest.mark.parametrize(("method", "proved"), [(None, False), ("constraints", True)])
def test_only_a_patient_search_takes_on_many_leaves(monkeypatch, method, proved):
    for module in (solver_method, solver_search):
        monkeypatch.setattr(module, "FEW_LEAVES", 100)
    data = product(x=range(20), y=range(20))
    model = RandomForestRegressor(5, random_state=0).fit(data, data.x + data.y)
    found = solve(model, data, ll.Between(25, None), near=data.head(1), method=method)
    assert found.proved_nearest == proved
    if not proved:
        assert 0 < float(found.notes[0].split()[-1].rstrip(".")) < found.answers[0].distance


def test_a_strict_relation_on_data_with_no_last_decimal():
    data = np.random.default_rng(0).normal(size=(200, 2))
    model = LinearRegression().fit(data, data.sum(axis=1))
    found = solve(model, data, ll.Between(0.5, None), where="x0 < x1", near=np.array([1 / 3, -1 / 3]))
    assert found.proved_nearest
    assert 0 < np.diff(found.examples[0])[0] < 1e-4


def test_results_repeat():
    model, target = fitted("xgboost")
    first, second = (solve(model, GRID, target, near=GRID.head(1), n=4).examples for _ in range(2))
    pd.testing.assert_frame_equal(first, second)


@pytest.mark.parametrize("model", [KNeighborsRegressor(), make_pipeline(MinMaxScaler(clip=True), LinearRegression())])
def test_other_models_are_refused(model):
    data = pd.DataFrame({"x": range(20)})
    with pytest.raises(ll.InputError, match="cannot read"):
        solve(model.fit(data[:10], data.x[:10]), data, ll.Between(15, None))


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ortools", None)
    data = pd.DataFrame({"x": range(20)})
    with pytest.raises(ll.InputError, match=r"leadline\[constraints\]"):
        solve(LinearRegression().fit(data, data.x), data, ll.Between(15, None))


@pytest.mark.parametrize("estimator", [Ridge(), GradientBoostingRegressor(n_estimators=20)])
def test_a_plainly_impossible_target_ends_the_batched_search_early(estimator):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 6)).round(3)).add_prefix("x")
    found = solve(estimator.fit(data, data.sum(axis=1)), data, ll.Between(1000, None))
    assert found.status == "proved impossible"
    assert found.model_rows < 10_000


def test_a_one_hot_category_is_read_without_a_square_table_of_its_values():
    data = pd.DataFrame({"shop": [f"s{number}" for number in range(4000)], "x": np.arange(4000) % 10})
    encoder = make_column_transformer((OneHotEncoder(), ["shop"]), remainder="passthrough")
    model = make_pipeline(encoder, Ridge()).fit(data, data.x + 40 * (data.shop == "s77"))
    tracemalloc.start()
    try:
        found = solve(model, data, ll.Between(15, None), near=data.iloc[[0]])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (found.proved_nearest, found.examples.shop[0]) == (True, "s77")
    assert peak < 8 * 4000**2
