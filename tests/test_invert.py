import itertools
import time

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import Recorded, product

import leadline as ll
from leadline._invert.problem import Problem
from leadline._models import Caller

GRID = product(x0=range(101), x1=range(101))
BAND = ll.Between(100, 110)


def total(rows):
    return np.asarray(rows["x0"]) + np.asarray(rows["x1"])


@pytest.fixture(scope="module")
def people():
    rng, n = np.random.default_rng(0), 2000
    return pd.DataFrame({
        "age": rng.integers(18, 90, n).astype(np.int16),
        "income": np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(10, 0.5, n).round(2)),
        "job": pd.Categorical(rng.choice(["clerk", "nurse", "chef"], n)),
        "city": rng.choice(list("abcd"), n),
        "since": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1500, size=n), "D"),
        "rate": rng.random(n).astype(np.float32),
    })  # fmt: skip


def approve(rows):
    return np.where(
        (np.asarray(rows["income"], float) >= 40_000)
        | ((np.asarray(rows["job"]) == "chef") & (np.asarray(rows["age"]) >= 60)),
        "yes",
        "no",
    )


def test_the_nearest_answer_has_the_class_as_returned_and_as_printed():
    found = ll.invert(lambda rows: rows["x"] > 0.504, pd.DataFrame({"x": np.arange(101) / 100}), True, near={"x": 0.3})
    assert found.status == "found"
    assert found.examples["x"][0] == 0.51
    assert (found.examples["x"] > 0.504).all()
    assert "0.51" in str(found)


def test_a_target_out_of_reach_is_not_found():
    found = ll.invert(lambda x: 2 * x[:, 0], np.linspace(0, 1, 50)[:, None], ll.Between(10, 30))
    assert (found.status, len(found.examples), found.regions) == ("not found", 0, ())


@pytest.mark.parametrize("near", [{"x0": 5, "x1": 5}, None])
def test_every_answer_and_representative_meets_every_constraint(near):
    model = Recorded(total)
    found = ll.invert(model, GRID, BAND, where=["30 <= x0 <= 40", "x0 <= x1"], near=near, regions=True)
    assert len(found.examples) == 10
    assert found.regions
    rows = pd.concat([found.examples, pd.DataFrame([region.representative for region in found.regions])])
    assert (
        pd.Series(total(rows)).between(100, 110).to_numpy() & rows["x0"].between(30, 40) & (rows["x0"] <= rows["x1"])
    ).all()
    assert near is None or total(found.examples)[0] == 100


@settings(max_examples=25)
@given(st.integers(0, 10_000))
def test_the_nearest_answer_is_that_of_brute_force(seed):
    rng, data = np.random.default_rng(seed), product(a=range(12), b=range(12), c=range(12))
    weights, origin = rng.normal(size=3), data.iloc[[rng.integers(len(data))]]
    cut = np.quantile(data @ weights, rng.uniform(0.5, 0.97))
    found = ll.invert(lambda rows: rows @ weights >= cut, data, True, near=origin, n=3)
    steps = (data[data @ weights >= cut] - origin.iloc[0]).abs().sum(axis=1)
    assert (found.examples.iloc[0] - origin.iloc[0]).abs().sum() == steps.min()


def test_a_thin_curved_target_is_reached_and_followed():
    data = np.random.default_rng(0).normal(size=(1000, 4))
    spread = ll.invert(lambda x: (x**2).sum(axis=1), data, ll.Near(3, 0.001), regions=False).examples
    assert spread.shape == (10, 4)
    assert np.abs((spread**2).sum(axis=1) - 3).max() <= 0.001
    assert min(np.abs(a - b).max() for a, b in itertools.combinations(spread, 2)) > 0.5
    nearest = ll.invert(lambda x: (x**2).sum(axis=1), data, ll.Near(3, 0.001), near=[0.1, 0.2, 0, 1]).examples[0]
    np.testing.assert_allclose(nearest, [0.1, 0.2, 0, np.sqrt(2.95)], atol=0.02)


def test_several_outputs_and_an_equation():
    data, target = np.random.default_rng(0).normal(size=(1000, 4)), {0: ll.Near(1, 0.01), 1: ll.Near(-1, 0.01)}
    x = ll.invert(lambda x: x[:, :2] * x[:, 2:], data, target, where="x0 + x1 == 1", regions=False).examples
    assert len(x) == 10
    np.testing.assert_allclose(x[:, :2] * x[:, 2:], [[1, -1]] * 10, atol=0.01)
    np.testing.assert_allclose(x[:, 0] + x[:, 1], 1)


@pytest.mark.parametrize("convert", [lambda frame: frame, pl.from_pandas, pa.Table.from_pandas])
def test_the_model_and_the_user_get_the_data_s_own_types(people, convert):
    data, model = convert(people), Recorded(approve)
    start = people[approve(people) == "no"].dropna().iloc[[0]]
    found = ll.invert(model, data, "yes", fixed=["city"], near=start)
    schema = lambda table: list(map(str, table.dtypes if hasattr(table, "dtypes") else table.schema.types))  # noqa: E731
    assert all(schema(batch) == schema(data) for batch in [*model.batches, found.examples])
    assert set(approve(found.examples)) == {"yes"}
    minimal = {answer.changed: answer.values for answer in reversed(found.answers)}
    assert minimal["income",]["income"] == 40_000
    assert any(values["age"] == 60 and values["job"] == "chef" for values in minimal.values())
    assert {answer.values["city"] for answer in found.answers} == set(start["city"])


def test_regions_are_certified_and_hold_their_representatives(people):
    found = ll.invert(approve, people, "yes")
    assert {region.rule.key for region in found.regions} == {("income >= 40000",), ("age >= 60", 'job == "chef"')}
    for region in found.regions:
        assert region.anchor.certified
        assert region.share == region.rule.matches(people).mean()
        assert region.rule.matches(pd.DataFrame([region.representative])).all()


def test_one_hot_columns_stay_one_hot(people):
    data = pd.get_dummies(people[["age", "city"]], dtype=int)
    model = Recorded(lambda rows: rows["city_c"] * (rows["age"] > 50))
    found = ll.invert(model, data, 1, near=data[data["city_a"] == 1].iloc[0])
    assert found.examples["city_c"].all()
    assert all((batch.filter(like="city").sum(axis=1) == 1).all() for batch in model.batches)


@pytest.mark.parametrize("outputs", ["answer", approve])
def test_the_table_method_gives_real_rows(people, outputs):
    data = people.assign(answer=approve(people)) if outputs == "answer" else people
    found = ll.invert(outputs, data, "yes", where="age < 80", method="table")
    real = people[(approve(people) == "yes") & (people["age"] < 80)]
    assert len(found.examples.merge(real)) == 10
    assert {condition.feature for region in found.regions for condition in region.rule.conditions} == {
        "income",
        "job",
        "age",
    }


def test_a_stated_bound_reaches_beyond_the_data_but_not_beyond_its_type():
    assert ll.invert(total, GRID, ll.Between(250, None)).status == "not found"
    assert ll.invert(total, GRID, ll.Between(250, None), where="x0 <= 200", regions=False).status == "found"
    small = GRID.astype(np.int8)
    assert (
        ll.invert(lambda rows: rows["x0"].astype(int), small, ll.Between(200, None), where="x0 < 999").status
        == "not found"
    )


def test_budgets_end_the_search():
    model = Recorded(lambda rows: np.sin(total(rows)))
    found = ll.invert(model, GRID, ll.Between(2, 3), budget=ll.Budget(model_rows=1000))
    assert (found.status, found.model_rows) == ("not found", model.n_rows)
    assert model.n_rows <= 1000

    def slow(rows):
        time.sleep(0.05)
        return np.sin(total(rows))

    assert "budget ran out" in ll.invert(slow, GRID, ll.Between(2, 3), budget=ll.Budget(seconds=0.01)).notes[0]


def test_a_run_that_ends_in_time_does_not_depend_on_the_speed_of_its_calls(monkeypatch):
    usual = ll.invert(total, GRID, BAND, budget=ll.Budget(seconds=100))
    monkeypatch.setattr(Caller, "rows_per_second", 30)
    assert usual.regions
    assert ll.invert(total, GRID, BAND, budget=ll.Budget(seconds=100)) == usual


def test_time_that_runs_out_in_the_set_up_for_regions_leaves_the_answers(monkeypatch):
    model = Recorded(total)
    monkeypatch.setattr(Problem, "seconds_left", property(lambda _: 100 if model.n_rows < 2 * len(GRID) else 0))
    found = ll.invert(model, GRID, BAND)
    assert (len(found.answers), found.regions) == (10, ())
    assert found.notes == ("The budget left no room to look for regions.",)


def test_every_call_keeps_to_the_batch_size():
    model = Recorded(total)
    assert len(ll.invert(model, GRID, BAND, n=50, regions=False, budget=ll.Budget(batch_size=40)).answers) == 50
    assert max(map(len, model.batches)) == 40


def test_the_same_seed_gives_the_same_answers(people):
    assert ll.invert(approve, people, "yes", near=people.iloc[3]) == ll.invert(
        approve, people, "yes", near=people.iloc[3]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": ["x0 > 50", "x1 > 3", "x0 < 20"]}, "contradict each other: .* `x0 > 50` and `x0 < 20`"),
        ({"where": "x0 > 50", "fixed": {"x0": 7}}, "contradict.*`x0 == 7` and `x0 > 50`"),
        ({"where": "4 < x0 < 5"}, "no whole number of 'x0'"),
        (
            {"where": ["x0 + x1 >= 0", "x0 <= x1", "x0 > 50", "x1 < 20"]},
            "range: `x0 <= x1` and `x0 > 50` and `x1 < 20` cannot",
        ),
        ({"where": ["x0 < x1", "x1 < x0"]}, "`x0 < x1` and `x1 < x0` cannot"),
        ({"where": "2 * x0 + 2 * x1 == 7"}, "cannot hold"),
        ({"where": "x0 * x1 < 3"}, "only be added"),
        ({"where": "x3 > x1"}, "'x3' is no feature"),
        ({"where": "__import__('os').getpid() > x0"}, "only be added"),
        ({"fixed": {"x0": "seven"}}, "holds number values"),
        ({"fixed": ["x0"]}, "with `near`"),
        ({"near": GRID[:2]}, "one row"),
        ({"method": "magic"}, "method must be one of"),
        ({"n": 0}, "n must be"),
    ],
)
def test_bad_requests_are_named(options, message):
    with pytest.raises(ll.InputError, match=message):
        ll.invert(total, GRID, BAND, **options)


def test_an_unknown_category_is_named(people):
    with pytest.raises(ll.InputError, match="Its values are 'chef', 'clerk', 'nurse'"):
        ll.invert(approve, people, "yes", fixed={"job": "Chef"})


def test_scales_say_what_a_change_costs():
    for cheap, expected in {"x0": [95, 5], "x1": [5, 95]}.items():
        found = ll.invert(total, GRID, BAND, near={"x0": 5, "x1": 5}, scales={cheap: 1000}, n=1)
        assert found.examples.to_numpy().tolist() == [expected]
    with pytest.raises(ll.InputError, match="positive"):
        ll.invert(total, GRID, BAND, scales={"x0": 0})


def test_three_needed_changes_are_found_among_two_hundred_columns():
    data = pd.DataFrame(np.random.default_rng(0).integers(10, size=(300, 200))).add_prefix("x")
    data.iloc[0] = 0
    found = ll.invert(lambda rows: rows.x3 + rows.x70 + rows.x150, data, ll.Between(25, None), near=data.iloc[0], n=1)
    assert found.answers[0].changed == ("x3", "x70", "x150")
    assert found.model_rows < 15_000
