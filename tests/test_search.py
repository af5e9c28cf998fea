"""Which rule is found: the true reason, the true boundary, and close to the best there is."""

import itertools
import time

import numpy as np
import pandas as pd
import pytest
from support import Recorded, bits, features, product, true_precision

import leadline as ll


def explain(model, data, row, **options):
    return ll.Explainer(model, data, **options).explain(row)


def test_conjunction_of_bits():
    anchor = explain(lambda rows: rows["c0"] & rows["c3"], bits(5), [1, 0, 0, 1, 0])
    assert set(map(str, anchor.rule.conditions)) == {"c0 == 1", "c3 == 1"}
    assert (anchor.coverage, anchor.certified, anchor.prediction) == (0.25, True, 1)


def test_coverage_is_the_rules_own():
    cells = (
        [("male", "third")] * 39 + [("male", "first")] * 39 + [("female", "third")] * 11 + [("female", "first")] * 11
    )
    data = pd.DataFrame(cells, columns=["sex", "class"])
    anchor = explain(lambda rows: (rows["sex"] == "male") & (rows["class"] == "third"), data, data.iloc[0])
    assert (anchor.coverage, anchor.support) == (0.39, 39)


def test_steps_show_the_growing_rule():
    anchor = explain(lambda rows: rows.all(axis=1), bits(3), [1, 1, 1])
    assert [step.coverage for step in anchor.steps] == [0.5, 0.25, 0.125]
    assert [step.precision for step in anchor.steps] == [0.25, 0.5, 1]
    assert [step.observed_precision for step in anchor.steps] == [0.25, 0.5, 1]
    assert anchor.thin


def test_certify_a_rule_that_is_too_wide():
    explainer = ll.Explainer(lambda rows: rows["x"] >= 50, product(x=range(100), z=range(10)))
    anchor = explainer.certify(ll.Rule.parse("x >= 25"), prediction=True)
    assert (anchor.coverage, anchor.observed_precision, anchor.certified) == (0.75, 2 / 3, False)
    assert anchor.status is ll.Status.IMPRECISE
    assert all(25 <= row["x"] < 50 for row in anchor.counterexamples)
    assert len(anchor.counterexamples) == len(anchor.examples) == 3
    assert explainer.certify("z < 5 and x >= 50").rule == ll.Rule.parse("z < 5 and x >= 50")
    assert explainer.certify("x > 500", prediction=True).status is ll.Status.UNTESTABLE


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("x", [10, 48, 49])
def test_slack_is_not_spent_on_a_wrong_boundary(x, seed):
    data = product(x=range(100), vip=[True] + [False] * 49)
    explainer = ll.Explainer(lambda rows: (rows["x"] >= 50) | rows["vip"], data, seed=seed)
    assert str(explainer.explain({"x": x, "vip": True}).rule) == "vip == true"
    assert str(explainer.explain({"x": 70, "vip": False}).rule) == "x >= 50"


@pytest.mark.parametrize("seed", range(3))
def test_reason_that_no_reference_row_shows(seed):
    data = product(x=range(100), job=["clerk", "nurse"], vip=[0, 0])
    explainer = ll.Explainer(
        lambda rows: (rows["x"] >= 50) | (rows["job"] == "king") | (rows["vip"] > 0), data, seed=seed
    )
    assert str(explainer.explain({"x": 10, "job": "king", "vip": 0}).rule) == 'job == "king"'
    assert features(explainer.explain({"x": 10, "job": "clerk", "vip": 1})) == {"vip"}
    assert str(explainer.explain({"x": 70, "job": "pilot", "vip": 0}).rule) == "x >= 50"


@pytest.mark.parametrize("x", [1, 50])
def test_column_that_only_follows_the_answer_is_never_named(x):
    data = product(x=range(100), z=range(5)).assign(follower=lambda rows: rows["x"] >= 4)
    anchor = explain(lambda rows: rows["x"] >= 4, data, {"x": x, "z": 0, "follower": x >= 4})
    assert anchor.certified
    assert features(anchor) <= {"x"}


@pytest.mark.parametrize("model", [lambda rows: np.ones(len(rows)), lambda rows: rows["x"] >= 998])
def test_empty_rule_says_why(model):
    anchor = explain(model, product(x=range(1000), z=range(2)), {"x": 5, "z": 0})
    assert (anchor.rule, anchor.status, anchor.certified) == (ll.Rule(), ll.Status.BASE_RATE, True)
    assert "base rate already meets" in anchor.message


@pytest.mark.parametrize(
    ("model", "n", "x", "expected"),
    [
        (lambda rows: rows["x"] >= 980, 1000, 990, "x >= 980"),
        (lambda rows: rows["x"] >= 998, 1000, 999, "x >= 998"),
        (lambda rows: rows["x"].between(50, 74), 100, 60, "50 <= x <= 74"),
        (lambda rows: rows["x"] == 137, 1000, 137, "x == 137"),
    ],
)
def test_cuts_are_where_the_answer_changes(model, n, x, expected):
    assert str(explain(model, product(x=range(n)), {"x": x}).rule) == expected


def test_bound_stays_at_the_true_boundary_though_rows_beyond_are_mostly_right():
    data = product(x=range(100), city=["a", "b", "c"])
    assert str(explain(lambda rows: (rows["x"] >= 60) & (rows["city"] == "a"), data, [5, "a"]).rule) == "x < 60"


def test_cuts_of_fractions_are_round():
    data = np.random.default_rng(0).random((5000, 3))
    anchor = explain(lambda rows: (rows[:, 0] > 0.25) & (rows[:, 2] < 0.7), data, np.array([0.6, 0.5, 0.1]))
    assert set(map(str, anchor.rule.conditions)) == {"x0 >= 0.25", "x2 < 0.7"}


@pytest.mark.parametrize(
    ("model", "income", "expected", "coverage"),
    [
        (lambda rows: rows["income"].isna(), None, "income is missing", 0.2),
        (lambda rows: rows["income"].isna(), 5, "income is not missing", 0.8),
        (lambda rows: ~(rows["income"] < 41), None, "income > 40 or missing", 0.6),
        (lambda rows: ~(rows["income"] < 41), 5, "income <= 40", 0.4),
    ],
)
def test_missing_values(model, income, expected, coverage):
    anchor = explain(model, pd.DataFrame({"income": [*range(1, 81), *[None] * 20]}), {"income": income})
    assert (str(anchor.rule), anchor.coverage) == (expected, coverage)


def test_sets_print_the_shorter_way():
    explainer = ll.Explainer(lambda rows: rows["job"].isin(["b", "e"]), product(job=list("abcdefg"), z=range(9)))
    assert str(explainer.explain({"job": "b", "z": 0}).rule) == 'job in {"b", "e"}'
    assert str(explainer.explain({"job": "a", "z": 0}).rule) == 'job not in {"b", "e"}'


def test_identifiers_are_named_only_if_the_model_reads_them():
    data = pd.DataFrame({"id": range(400), "name": [f"person {n}" for n in range(400)], "x": np.arange(400) // 4})
    assert features(explain(lambda rows: rows["x"] >= 90, data, data.iloc[380])) == {"x"}
    anchor = explain(lambda rows: (rows["x"] >= 90) | (rows["name"] == "person 7"), data, data.iloc[7])
    assert (str(anchor.rule), anchor.certified) == ('name == "person 7"', True)


@pytest.mark.parametrize("n", [2, 3, 5])
def test_features_that_only_act_together(n):
    anchor = explain(lambda rows: rows.iloc[:, :n].sum(axis=1) % 2, bits(8), [1] * 8)
    assert anchor.certified
    assert features(anchor) == {f"c{number}" for number in range(n)}


def test_rows_on_a_smooth_boundary_are_certified():
    data = np.random.default_rng(0).normal(size=(2000, 3))
    rows = np.array([[x, 1e-4 - x, 0] for x in np.linspace(-4, 4, 9)])
    anchors = ll.Explainer(lambda rows: rows[:, 0] + rows[:, 1] > 0, data).explain_many(rows)
    assert all(anchor.certified and anchor.rule.matches(rows)[n] for n, anchor in enumerate(anchors))
    assert all("x2" not in features(anchor) for anchor in anchors)


def score(rule, data, hits):
    matched = rule.matches(data)
    return (2 * hits[matched].sum() - matched.sum()) * 0.7 ** len(rule.conditions)


def test_close_to_exhaustive_search():
    rng, ratios = np.random.default_rng(0), []
    data = product(a=range(5), b=range(5), c=range(4), d=range(3))
    for _ in range(8):
        weights, kinks = rng.normal(size=4), rng.normal(size=(5, 5))

        def model(rows, weights=weights, kinks=kinks):
            return (rows - data.mean()) @ weights + kinks[rows["a"], rows["b"]] > 0.5

        explainer = ll.Explainer(model, data)
        for position in rng.integers(len(data), size=3):
            anchor, row = explainer.explain(data.iloc[position]), data.iloc[position]
            hits = (model(data) == anchor.prediction).to_numpy().reshape(5, 5, 4, 3)
            sides = [
                itertools.product(range(row[name] + 1), range(row[name] + 1, n + 1))
                for name, n in zip(data, hits.shape, strict=True)
            ]
            boxes = [hits[tuple(itertools.starmap(slice, box))] for box in itertools.product(*sides)]
            # The columns are independent, so a box's share of hits is both of its precisions.
            # No sample can certify one at just 95%.
            scores = [
                (2 * box.sum() - box.size) * 0.7 ** np.not_equal(box.shape, hits.shape).sum()
                for box in boxes
                if box.mean() >= 0.96
            ]
            assert true_precision(anchor.rule, data, model, anchor.prediction) >= 0.95
            ratios.append(score(anchor.rule, data, hits.ravel()) / max(scores))
    assert np.mean(ratios) >= 0.85
    assert np.median(ratios) >= 0.95


def test_long_rule_comes_with_short_ones():
    data = pd.DataFrame(np.random.default_rng(0).integers(0, 10, (3000, 10))).add_prefix("f")
    anchor = explain(lambda rows: rows.sum(axis=1) >= 58, data, [6] * 10)
    assert anchor.certified
    assert len(anchor.rule.conditions) > 5
    assert anchor.alternatives
    for short in anchor.alternatives:
        matched = short.rule.matches(data)
        assert len(short.rule.conditions) <= 3
        assert short.support == matched.sum() >= 20
        assert short.observed_precision == (data[matched].sum(axis=1) >= 58).mean() > 2 * anchor.base_rate
        assert short.rule.matches(pd.DataFrame([[6] * 10], columns=data.columns))[0]
    assert "Shorter rules, not certified" in str(anchor)


class TestBudgets:
    data = np.random.default_rng(0).integers(0, 2, (3000, 20))

    @staticmethod
    def parity(rows):
        return rows.sum(axis=1) % 2

    @pytest.mark.parametrize("model_rows", [1, 50, 2000])
    def test_model_rows(self, model_rows):
        model = Recorded(self.parity)
        explainer = ll.Explainer(model, self.data, max_conditions=10, budget=ll.Budget(model_rows=model_rows))
        model.batches.clear()
        anchor = explainer.explain(self.data[0])
        assert model.n_rows == anchor.model_rows <= model_rows
        assert not anchor.certified
        assert "budget" in anchor.message

    def test_seconds(self, monkeypatch):
        now = [0.0]

        def slow(rows):
            now[0] += len(rows) / 1000
            return self.parity(rows)

        monkeypatch.setattr(time, "monotonic", lambda: now[0])
        monkeypatch.setattr(time, "perf_counter", lambda: now[0])
        explainer = ll.Explainer(slow, self.data, max_conditions=10, budget=ll.Budget(seconds=1))
        started, anchors = now[0], explainer.explain_many(self.data[:30])
        assert now[0] - started <= 1.01
        assert {anchor.status for anchor in anchors} == {ll.Status.OUT_OF_TIME}

    def test_rule_length_alone_ends_the_search(self):
        anchor = explain(self.parity, self.data, self.data[0], max_conditions=10)
        assert anchor.status is ll.Status.NO_RULE
        assert len(anchor.rule.conditions) <= 10

    def test_batch_size(self):
        model = Recorded(lambda rows: rows[:, 0])
        assert explain(model, self.data, self.data[0], budget=ll.Budget(batch_size=300)).certified
        assert max(map(len, model.batches)) == 300


@pytest.mark.parametrize("seed", range(3))
def test_very_rare_reason_stands_alone(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.integers(100, size=20_000), "code": rng.integers(1000, size=20_000).astype(str)})
    data = data.assign(vip=np.arange(20_000) < 20, a=rng.integers(100, size=20_000))
    explainer = ll.Explainer(
        lambda rows: (rows["x"] >= 50) | (rows["code"] == "7") | rows["vip"] | (rows["a"] > 999), data, seed=seed
    )
    for x in (5, 30, 48, 49):
        row = {"x": x, "code": "1", "vip": False, "a": 3}
        assert str(explainer.explain(row | {"code": "7"}).rule) == 'code == "7"'
        assert str(explainer.explain(row | {"vip": True}).rule) == "vip == true"
        assert features(explainer.explain(row | {"a": 5000})) == {"a"}
