"""Trees read out of models, against the models' own answers."""

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, OrdinalEncoder, PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from test_invert_trees import ABOVE, GROUPING, posed, proposed

import leadline as ll
from leadline._invert.forests import read_forest
from leadline._invert.plain_trees import all_cuts
from leadline._models import as_predictor

lightgbm, xgboost = pytest.importorskip("lightgbm"), pytest.importorskip("xgboost")

FEW = {"n_estimators": 5, "max_depth": 4, "random_state": 0}
LIGHT, BOOST = FEW | {"verbose": -1, "n_jobs": 1, "min_child_samples": 3}, FEW | {"n_jobs": 1}


def sample(kind="gaps"):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {
            "a": rng.normal(size=400) * (rng.random(400) < 0.8),
            "b": rng.normal(size=400).astype(np.float32),
            "n": rng.integers(0, 7, 400),
            "job": pd.Categorical(rng.choice(list("pqrstu"), 400), list("utsrqp")),
        }
    )
    y = np.exp((data.a + data.b * (data.n % 2) + 2 * data.job.isin(["p", "s"]) + (data.a == 0)) / 2).to_numpy()
    if kind != "full":
        data.loc[::7, "a"], data.loc[::11, "job"] = np.nan, np.nan
    return (data if kind == "jobs" else data.drop(columns="job")), y


def assert_read_exactly(model, data, target):
    """On shuffled rows, with each number at and beside every cut."""
    problem, rng = posed(model, data, target), np.random.default_rng(0)
    forest = read_forest(problem)
    assert forest is not None
    matrix = np.column_stack([rng.choice(column, 3000) for column in problem.rows.T])
    for feature, cuts in all_cuts(forest.trees).items():
        if (dimension := problem.inputs.dimensions[feature]).free:
            held = cuts.astype(dimension.column.values.dtype)
            beside = [
                np.nextafter(held, side) if dimension.decimals else held + np.sign(side) for side in (-np.inf, np.inf)
            ]
            edges = np.concatenate([held, *beside]).clip(*problem.limits.spans[feature])
            matrix[:, feature] = np.where(rng.random(3000) < 0.6, rng.choice(edges, 3000), matrix[:, feature])
    scores, (outputs, hits) = forest.scores(matrix), problem.confirm(matrix)
    surely, maybe = forest.verdicts(scores)
    assert 0 < surely.sum() < len(matrix)
    assert hits[surely].all()
    assert maybe[hits].all()
    assert (maybe & ~surely).mean() < 0.2
    if outputs.dtype.kind == "f":
        outputs = outputs.reshape(scores.shape)
        assert any(np.allclose(outputs, link(scores), atol=1e-4) for link in (np.asarray, np.exp))


def fitted(model, data, y, classes):
    labels = np.digitize(y, [1, 2][3 - classes :]) if classes else y
    return model.fit(data, labels), data, 1 if classes else ABOVE


@pytest.mark.parametrize(
    ("model", "kind", "classes"),
    [
        (DecisionTreeClassifier(random_state=0), "gaps", 3),
        (DecisionTreeRegressor(random_state=0), "gaps", 0),
        (ensemble.RandomForestClassifier(**FEW), "gaps", 2),
        (ensemble.ExtraTreesRegressor(**FEW), "gaps", 0),
        (ensemble.GradientBoostingClassifier(**FEW), "full", 3),
        (ensemble.GradientBoostingClassifier(loss="exponential", **FEW), "full", 2),
        (ensemble.GradientBoostingRegressor(loss="huber", **FEW), "full", 0),
        (ensemble.HistGradientBoostingClassifier(max_iter=5), "jobs", 3),
        (ensemble.HistGradientBoostingClassifier(max_iter=9, categorical_features=["n", "job"]), "jobs", 2),
        (ensemble.HistGradientBoostingRegressor(max_iter=5, loss="poisson"), "jobs", 0),
        (lightgbm.LGBMClassifier(**LIGHT, **GROUPING), "jobs", 3),
        (lightgbm.LGBMClassifier(**LIGHT, sigmoid=2.0), "jobs", 2),
        (lightgbm.LGBMRegressor(**LIGHT, zero_as_missing=True), "jobs", 0),
        (lightgbm.LGBMRegressor(**LIGHT, use_missing=False, objective="gamma"), "gaps", 0),
        (lightgbm.LGBMRegressor(**LIGHT, boosting_type="rf", subsample=0.5, subsample_freq=1), "gaps", 0),
        (xgboost.XGBClassifier(**BOOST, enable_categorical=True), "jobs", 3),
        (xgboost.XGBClassifier(**BOOST, objective="multi:softmax", num_parallel_tree=2), "gaps", 3),
        (xgboost.XGBClassifier(**BOOST, rate_drop=0.5), "gaps", 2),
        (xgboost.XGBRegressor(**BOOST, objective="count:poisson", enable_categorical=True), "jobs", 0),
        (xgboost.XGBRegressor(**BOOST, missing=3, tree_method="exact", gamma=2), "full", 0),
    ],
    ids=lambda value: type(value).__name__ if hasattr(value, "fit") else None,
)
def test_estimators_are_read_exactly(model, kind, classes):
    assert_read_exactly(*fitted(model, *sample(kind), classes))


@pytest.mark.parametrize(
    "last",
    [
        ensemble.RandomForestRegressor(**FEW),
        ensemble.HistGradientBoostingRegressor(max_iter=5, categorical_features=[0]),
    ],
)
def test_splits_are_mapped_back_through_a_pipeline(last):
    encode = make_column_transformer(
        (OrdinalEncoder(encoded_missing_value=9), ["job"]),
        (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), ["a"]),
        (OneHotEncoder(drop="first", max_categories=5), ["n"]),
        remainder=MinMaxScaler(),
    )
    model, data, target = fitted(make_pipeline(encode, VarianceThreshold(), last), *sample("jobs"), 0)
    assert_read_exactly(model, data[data.columns[::-1]], target)


def test_xgboost_takes_the_zeros_of_a_sparse_table_for_missing():
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["job", "n"]), remainder="passthrough", sparse_threshold=1
    )
    assert_read_exactly(*fitted(make_pipeline(encode, xgboost.XGBRegressor(**BOOST)), *sample("jobs"), 0))


def test_boosters_stop_at_the_iteration_that_their_predict_does():
    data, y = sample("jobs")
    noise = np.random.default_rng(0).permutation(y)
    wrapper = xgboost.XGBRegressor(n_estimators=9, early_stopping_rounds=2, enable_categorical=True, n_jobs=1)
    wrapper.fit(data, y, eval_set=[(data, noise)], verbose=False)
    train = lightgbm.Dataset(data, y > 2, categorical_feature=["n", "job"])
    booster = lightgbm.train({"objective": "binary", "verbose": -1, "num_threads": 1} | GROUPING, train, 12)
    booster.best_iteration = 8
    assert wrapper.best_iteration + 1 < wrapper.get_booster().num_boosted_rounds()
    for model, target in ((wrapper, ABOVE), (wrapper.get_booster(), ABOVE), (booster, 1)):
        assert_read_exactly(model, data, target)
        assert_read_exactly(model, data.astype({"job": object}), target)
    assert_read_exactly(ll.with_cutoff(booster, 0.3), data, 1)


def test_lightgbm_rounds_an_array_of_integers_to_float32():
    data = 2**26 + np.random.default_rng(0).integers(0, 200, (300, 2))
    assert_read_exactly(*fitted(lightgbm.LGBMRegressor(**LIGHT), data, (data - 2**26).sum(axis=1) / 100, 0))


def test_cut_offs_searches_and_several_outputs():
    data, y = sample()
    search = GridSearchCV(ensemble.RandomForestClassifier(**FEW), {"max_depth": [3]}, cv=2).fit(data, y > 2)
    boosted = make_pipeline(StandardScaler(), xgboost.XGBClassifier(**BOOST)).fit(data, y > 2)
    assert_read_exactly(ll.with_cutoff(search, 0.2), data, False)
    assert_read_exactly(ll.with_cutoff(boosted, 0.7, positive=0), data, 0)
    assert_read_exactly(ll.with_cutoff(DecisionTreeRegressor().fit(data, y), 2, positive="big"), data, "not big")
    assert_read_exactly(as_predictor(DecisionTreeRegressor().fit(data, y)), data, ABOVE)
    both = ensemble.RandomForestRegressor(**FEW).fit(data, np.column_stack([y, data.n]))
    assert_read_exactly(both, data, {0: ABOVE, 1: ll.Near(3, 1)})


def test_what_cannot_be_read_exactly_is_not_read():
    class Shifted(DecisionTreeRegressor):
        def predict(self, rows):
            return super().predict(rows) + (rows["a"] == 0.123)

    data, y = sample("full")
    models = [
        Shifted(),
        make_pipeline(PolynomialFeatures(), DecisionTreeRegressor()),
        make_pipeline(
            make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["n"])), ensemble.BaggingRegressor()
        ),
        lightgbm.LGBMRegressor(**LIGHT, linear_tree=True),
    ]
    for model in [*(model.fit(data, y) for model in models), lambda rows: rows["a"]]:
        assert read_forest(posed(model, data, ABOVE)) is None
    with pytest.raises(ll.InputError, match=r"takes one decision tree.*not this Shifted"):
        proposed(models[0], data, ABOVE)
    with pytest.raises(ll.InputError, match="For many trees"):
        proposed(ensemble.RandomForestRegressor(**FEW).fit(data, y), data, ABOVE)


def test_a_reading_that_differs_from_the_model_is_dropped(monkeypatch):
    data, y = sample()
    model, predict = DecisionTreeRegressor(max_depth=3).fit(data, y), DecisionTreeRegressor.predict
    monkeypatch.setattr(DecisionTreeRegressor, "predict", lambda self, rows: predict(self, rows) + 0.01)
    assert read_forest(posed(model, data, ABOVE)) is None
