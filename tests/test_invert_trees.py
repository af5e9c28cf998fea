"""Trees read out of models against the models' own answers, and a tree's regions against brute force."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, OrdinalEncoder, PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import product

import leadline as ll
from leadline._explain.options import Options
from leadline._invert.conclusion import conclude
from leadline._invert.forests import read_forest
from leadline._invert.inputs import Inputs
from leadline._invert.limits import Limits
from leadline._invert.plain_trees import all_cuts
from leadline._invert.problem import Problem
from leadline._invert.tree_method import by_tree
from leadline._models import as_predictor
from leadline._spaces import Declared, TableSpace
from leadline._tables import Table

lightgbm, xgboost = pytest.importorskip("lightgbm"), pytest.importorskip("xgboost")

FEW = {"n_estimators": 5, "max_depth": 4, "random_state": 0}
LIGHT, BOOST = FEW | {"verbose": -1, "n_jobs": 1, "min_child_samples": 3}, FEW | {"n_jobs": 1}
GROUPING = {"min_data_per_group": 2, "cat_smooth": 1, "max_cat_to_onehot": 1}
ABOVE = ll.Between(2, None)


def posed(model, data, target, where=(), near=None, seconds=60):
    """`near` is a row as the matrix holds it."""
    limits = Limits(Inputs(TableSpace(Table(data), Declared())), where)
    options = Options(0.95, 0.95, None, ll.Budget(seconds=seconds), 0)
    return Problem(
        model, as_predictor(model), limits, near if near is None else np.array(near, float), target, 5, options
    )


def proposed(*arguments, **options):
    problem = posed(*arguments, **options)
    return problem, by_tree(problem, read_forest(problem), with_regions=True)


def inverted(*arguments, **options):
    return conclude(*proposed(*arguments, **options), "tree", has_model=True)


def rules(found):
    return [str(region.rule) for region in found.regions]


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
    scores, (outputs, hits) = forest.scores(matrix), problem.confirm(problem.inputs.native(matrix))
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
        (xgboost.XGBClassifier(**BOOST, booster="dart", rate_drop=0.5), "gaps", 2),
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
    with pytest.raises(ll.InputError, match="cannot read"):
        proposed(models[0], data, ABOVE)
    with pytest.raises(ll.InputError, match="the model has 5"):
        proposed(ensemble.RandomForestRegressor(**FEW).fit(data, y), data, ABOVE)


def test_a_reading_that_differs_from_the_model_is_dropped(monkeypatch):
    data, y = sample()
    model, predict = DecisionTreeRegressor(max_depth=3).fit(data, y), DecisionTreeRegressor.predict
    monkeypatch.setattr(DecisionTreeRegressor, "predict", lambda self, rows: predict(self, rows) + 0.01)
    assert read_forest(posed(model, data, ABOVE)) is None


NUMBERS = [-1.5, -1e-35, 0.0, 1e-35, 0.1, 0.3, float(np.nextafter(np.float32(0.3), 1)), 2.5, np.nan]
SINGLE = {"n_estimators": 1, "n_jobs": 1, "learning_rate": 1}
SINGLE_LIGHT = SINGLE | GROUPING | {"verbose": -1, "min_child_samples": 1, "min_data_in_bin": 1}
TREES = [
    lambda: make_pipeline(
        make_column_transformer((OneHotEncoder(), ["job"]), remainder="passthrough"),
        DecisionTreeRegressor(max_leaf_nodes=24, random_state=0),
    ),
    lambda: ensemble.HistGradientBoostingRegressor(
        max_iter=1, learning_rate=1, min_samples_leaf=1, categorical_features=["n", "job"]
    ),
    lambda: lightgbm.LGBMRegressor(**SINGLE_LIGHT),
    lambda: lightgbm.LGBMRegressor(**SINGLE_LIGHT, zero_as_missing=True),
    lambda: xgboost.XGBRegressor(**SINGLE, enable_categorical=True),
]
CONSTRAINTS = ["x >= 0", "x <= 0.3 or missing", "n != 2", "1 < n < 4", "n in {0, 3}", 'job != "p"', "x is not missing"]


def grid_of(numbers, dtype):
    rows = itertools.product(numbers, range(5), ["p", "q", "r", None])
    return pd.DataFrame(rows, columns=["x", "n", "job"]).astype({"x": dtype, "job": "category"})


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.integers(0, 10**6),
    st.sampled_from(TREES),
    st.sampled_from([np.float32, np.float64]),
    st.lists(st.sampled_from(CONSTRAINTS), max_size=2, unique=True),
    st.booleans(),
)
def test_regions_equal_brute_force(seed, make, dtype, where, related):
    rng, data = np.random.default_rng(seed), grid_of(NUMBERS, dtype)
    effects = sum(rng.normal(size=9)[column.factorize()[0]] for _, column in data.items())
    model = make().fit(data, effects + rng.normal(size=len(data)))
    target = ll.Between(float(np.quantile(model.predict(data), rng.random(), method="lower")), None)
    problem, proposal = proposed(model, data, target, where + ["x <= n"] * related)
    cuts = all_cuts(read_forest(problem).trees).get(0, np.zeros(0)).astype(dtype)
    grid = grid_of([*NUMBERS, *cuts, *np.nextafter(cuts, np.inf), *np.nextafter(cuts, -np.inf)], dtype)
    grid = grid[problem.limits.holds(problem.inputs.read(Table(grid)))]
    hits = target.contains(model.predict(grid).astype(float))
    covers = sum((ll.Rule.parse(str(area.rule)).matches(grid) for area in proposal.areas), np.zeros(len(grid), int))
    assert (covers == hits).all() or (proposal.notes and (covers <= hits).all())
    assert not (proposal.impossible and hits.any())
    assert proposal.impossible or proposal.areas or proposal.notes
    assert related or not proposal.notes
    shares = [region.share for region in conclude(problem, proposal, "tree", has_model=True).regions]
    assert len(shares) == len(proposal.areas)
    assert shares == sorted(shares, reverse=True)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from(TREES), st.lists(st.sampled_from(CONSTRAINTS), max_size=2, unique=True))
def test_the_nearest_answer_equals_brute_force(seed, make, where):
    rng, grid = np.random.default_rng(seed), grid_of([*np.arange(-6, 7) / 10, np.nan], float)
    model = make().fit(grid, sum(rng.normal(size=14)[column.factorize()[0]] for _, column in grid.items()))
    target, rows = ll.Between(float(np.median(model.predict(grid))), None), posed(model, grid, ABOVE).inputs.rows
    problem, proposal = proposed(model, grid, target, where, near=rng.choice(rows))
    good = rows[problem.limits.holds(rows) & target.contains(model.predict(grid).astype(float))]
    found = conclude(problem, proposal, "tree", has_model=True)
    assert found.proved_nearest or not len(good)
    if len(good):
        least = problem.inputs.distances(good, problem.origin).min()
        assert found.answers[0].distance == pytest.approx(least)


def test_leaves_are_merged_ranked_and_shown_by_the_centre_of_their_data():
    data = product(x=range(100), z=range(5))
    y = np.select([data.x.between(50, 60), data.x.between(61, 74), data.x < 5], [1 + data.z, 2, 1], 0)
    found = inverted(DecisionTreeRegressor(random_state=0).fit(data, y), data, ll.Between(1, None))
    assert rules(found) == ["50 <= x <= 74", "x <= 4"]
    assert [region.share for region in found.regions] == [0.25, 0.05]
    assert [dict(region.representative) for region in found.regions] == [{"x": 62, "z": 2}, {"x": 2, "z": 2}]
    assert len(found.answers) == 5


def test_a_rule_flips_where_float32_does_and_the_nearest_answer_keeps_the_decimals():
    data = pd.DataFrame({"x": np.arange(101) / 100})
    model = DecisionTreeClassifier().fit(data, data.x > 0.504)
    found = inverted(model, data, True, near=[0.3])
    edge = found.regions[0].rule.conditions[0].low
    around = pd.DataFrame({"x": [np.nextafter(edge, 0), edge, np.nextafter(edge, 1)]})
    assert found.regions[0].rule.matches(around).tolist() == model.predict(around).tolist()
    assert len(set(model.predict(around))) == 2
    assert found.examples.x.tolist() == [0.51]
    assert found.proved_nearest


def test_lightgbm_splits_at_1e_35():
    data = pd.DataFrame({"x": np.repeat([-1.0, 0.0, 0.5, 1.0], 5)})
    model = lightgbm.LGBMClassifier(**SINGLE_LIGHT).fit(data, data.x > 0)
    found = inverted(model, data, True, near=[0])
    assert found.regions[0].rule.conditions[0].low == float(np.float32(1e-35))
    assert found.examples.x.tolist() == [0.1]


def test_a_region_without_data_is_shown_by_its_middle_and_stays_true_beyond_the_data():
    known = pd.DataFrame({"x": np.arange(200) / 10})
    model = DecisionTreeClassifier().fit(known, known.x.between(3, 5) | known.x.between(9, 15))
    found = inverted(model, pd.DataFrame({"x": [0.1, 7.0, 10.0]}), True)
    assert [(region.share, region.representative["x"]) for region in found.regions] == [(1 / 3, 10), (0, 4)]
    assert not found.regions[0].rule.matches(known[known.x > 15]).any()


def test_one_hot_columns_are_named_as_their_feature():
    data = pd.get_dummies(product(job=list("pqrs"), n=range(3)), drop_first=True)
    model = DecisionTreeClassifier().fit(data, ~(data.job_q | data.job_r | data.job_s))
    assert rules(inverted(model, data, True)) == ['job not in {"q", "r", "s"}']


def test_impossible_is_proved_within_the_limits_and_never_for_lack_of_time():
    data = product(x=range(10), z=range(10))
    model = DecisionTreeClassifier().fit(data, (data.x > 6) & (data.z < 3))
    assert proposed(model, data, True, ["x <= 6"])[1].impossible
    assert proposed(model, data, True, ["x <= z"])[1].impossible
    assert inverted(model, data, True, ["x <= z + 5"]).examples.to_dict("records") == [{"x": 7, "z": 2}]
    late = proposed(model, data, True, seconds=1e-6)[1]
    assert not late.impossible
    assert "time ran out" in late.notes[0]
