"""A tree's regions and nearest answers, against brute force."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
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
    return problem, by_tree(problem, with_regions=True)


def inverted(*arguments, **options):
    return conclude(*proposed(*arguments, **options), "tree", has_model=True)


def rules(found):
    return [str(region.rule) for region in found.regions]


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


@settings(max_examples=25, deadline=None, derandomize=True)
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


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from(TREES), st.lists(st.sampled_from(CONSTRAINTS), max_size=2, unique=True))
@example(5836, TREES[1], ["x <= 0.3 or missing", "1 < n < 4"])  # a split halfway between two tenths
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


def test_a_leaf_between_the_values_of_the_data_voids_the_proof():
    known = pd.DataFrame({"x": np.arange(500) / 100})
    model = DecisionTreeClassifier().fit(known, known.x.between(2.21, 2.24))
    for values, where in (([0.0, 5.0], []), ([0.1, 5.0], ["x > 2.2"])):
        proposal = proposed(model, pd.DataFrame({"x": values}), True, where)[1]
        assert not proposal.impossible
        assert "more decimals" in proposal.notes[0]
    assert proposed(model, pd.DataFrame({"x": [0, 5]}), True)[1].impossible
    assert inverted(model, pd.DataFrame({"x": [0.1, 5.0]}), True, near=[0.1]).examples.x.tolist() == [2.21]
