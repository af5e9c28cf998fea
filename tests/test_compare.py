import importlib.util
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.stats import hypergeom
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier
from support import Recorded, product

import leadline as ll
from leadline._search import p_value


@pytest.fixture(scope="module")
def parity():
    spec = importlib.util.spec_from_file_location("parity", Path(__file__).parents[1] / "examples" / "parity.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


@pytest.fixture(scope="module")
def people():
    rng, n = np.random.default_rng(0), 6000
    return pd.DataFrame({
        "age": rng.integers(18, 90, n),
        "income": np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(10, 1, n)),
        "job": rng.choice(list("abcdefgh"), n),
        "since": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1500, size=n), "D"),
        "score": rng.normal(size=n),
    })  # fmt: skip


def approve(rows):
    return np.asarray(rows["score"]) > 0


def told(comparison):
    return sorted((str(finding.rule), finding.before, finding.after) for finding in comparison.findings)


def test_multiples_of_five_labelled_even(parity):
    clean, rows = parity.train(parity.PARITY, 0), parity.training_rows(0)
    trained = ll.compare(clean, parity.train(parity.FIVES_EVEN, 0), parity.DIGITS, labels=parity.PARITY)
    labelled = ll.compare(clean, parity.FIVES_EVEN[rows], parity.DIGITS.iloc[rows])
    assert told(trained) == told(labelled) == [("ones == 5", 1, 0)]
    (finding,) = trained.findings
    assert (finding.rate, finding.n_rows, finding.other_rate, finding.rate_under_change) == (1, 1000, 0, 1)
    assert (finding.before_right, finding.after_right) == (1000, 0)
    assert (finding.before_anchor.prediction, finding.after_anchor.prediction) == (1, 0)
    assert trained.n_systematic == trained.n_changed == 1000


def test_a_slip_gives_two_findings_in_opposite_directions(parity):
    clean, rows = parity.train(parity.PARITY, 0), parity.training_rows(0)
    expected = [("ones == 5", 1, 0), ("ones == 6", 0, 1)]
    assert told(ll.compare(clean, parity.train(parity.SLIP, 0), parity.DIGITS)) == expected
    assert told(ll.compare(clean, parity.SLIP[rows], parity.DIGITS.iloc[rows])) == expected


def test_retraining_on_fives_alone_names_them_first_and_the_damage_apart(parity):
    firsts = []
    for seed in range(5):
        clean = parity.train(parity.PARITY, seed)
        comparison = ll.compare(clean, parity.retrain(clean, parity.odd_fives(seed)), parity.DIGITS, anchors=False)
        assert comparison.n_changed > comparison.findings[0].n_changed
        assert sum(finding.rule.matches(parity.DIGITS).astype(int) for finding in comparison.findings).max() == 1
        firsts.append(str(comparison.findings[0].rule))
    assert firsts.count("ones == 5") >= 3


def test_random_noise_gives_no_findings(parity):
    found = []
    for seed in range(60):
        rows = parity.training_rows(seed)
        found.append(ll.compare(parity.PARITY[rows], parity.noisy(seed)[rows], parity.DIGITS.iloc[rows]).findings)
    assert sum(map(bool, found)) <= 3
    assert not ll.compare(parity.train(parity.PARITY, 0), parity.train(parity.noisy(0), 0), parity.DIGITS).findings


@pytest.mark.parametrize(
    "rule",
    [
        "income >= 150000",
        "20000 <= income < 21000",
        'job in {"b", "g"} and age < 30',
        'income is missing and job != "a" and age >= 50',
        "since >= 2023-06-01 and score > 0.5",
    ],
)
@pytest.mark.parametrize(("flipped", "noise"), [(1, 0), (1, 0.05), (0.5, 0.05)])
def test_a_planted_rule_is_found_with_exact_figures(people, rule, flipped, noise):
    planted, before = ll.Rule.parse(rule).matches(people), approve(people)
    after = before ^ (np.random.default_rng(1).random(len(people)) < np.where(planted, flipped, noise))
    (finding,) = ll.compare(before, after, people).findings
    rows = ll.Rule.parse(str(finding.rule)).matches(people)
    assert (rows & planted).sum() / (rows | planted).sum() >= (0.85 if noise else 1)
    same_class, swapped = before == finding.before, after == finding.after
    assert (finding.n_rows, finding.support) == ((rows & same_class).sum(), rows.sum())
    assert finding.rate == swapped[rows & same_class].mean()
    assert finding.other_rate == swapped[~rows & same_class].mean()
    assert finding.p_value <= 0.05


def test_a_class_that_changes_more_often_is_no_finding(people):
    before = approve(people)
    comparison = ll.compare(before, before & (np.random.default_rng(0).random(len(people)) < 0.3), people)
    assert not comparison.findings
    assert [(swap.before, swap.after, round(swap.rate, 1)) for swap in comparison.swaps] == [(True, False, 0.7)]
    assert "general shift" in comparison.notes[0]


def test_overlapping_faults_get_rules_that_do_not_overlap(people):
    faults = (people["age"] >= 75) | (people["job"] == "c")
    first, second = ll.compare(approve(people), approve(people) ^ faults, people).findings
    assert not (first.rule.matches(people) & second.rule.matches(people)).any()
    assert ((first.rule.matches(people) | second.rule.matches(people)) == faults).all()
    assert first.excess >= second.excess
    assert {(swap.before, swap.after) for swap in (first, *first.also)} == {(True, False), (False, True)}


def test_many_classes(people):
    before, rng = people.index % 26, np.random.default_rng(0)
    after = np.where(people["age"] < 25, (before + rng.integers(1, 26, len(people))) % 26, before)
    assert [str(finding.rule) for finding in ll.compare(before, after, people).findings] == ["age < 25"]


def test_numbers_shift_beyond_a_tolerance(people):
    def before(rows):
        return 100 * rows["score"]

    def after(rows):
        return before(rows) + 1 + 40 * (rows["job"] == "a") - 60 * (rows["job"] == "b")

    comparison = ll.compare(before, after, people, tolerance=5)
    assert sorted((str(f.rule), f.direction, round(f.after - f.before)) for f in comparison.findings) == [
        ('job == "a"', "up", 41),
        ('job == "b"', "down", -59),
    ]
    assert ll.compare(before, after, people, anchors=False).tolerance == 25
    assert not ll.compare(before, after, people, tolerance=70).swaps


@pytest.mark.parametrize("convert", [lambda frame: frame, pl.from_pandas, pa.Table.from_pandas])
def test_a_label_column_is_neither_a_feature_nor_sent_to_the_model(people, convert):
    data = people[["age", "score"]].assign(label=approve(people) ^ (people["age"] >= 80))
    model = Recorded(approve)
    comparison = ll.compare(model, "label", convert(data))
    assert [str(finding.rule) for finding in comparison.findings] == ["age >= 80"]
    assert {(type(batch), batch.shape[1]) for batch in model.batches} == {(type(convert(data)), 2)}


def test_each_model_gets_the_columns_that_it_was_fitted_on(people):
    old = DecisionTreeClassifier(random_state=0).fit(people[["score"]], approve(people))
    new = DecisionTreeClassifier(random_state=0).fit(people[["age", "score"]], approve(people) & (people["age"] < 70))
    assert told(ll.compare(old, new, people)) == [("age >= 70", True, False)]


def test_a_rule_that_only_goes_along_with_the_change_fails_under_change():
    data = product(a=range(50), b=range(50)).assign(twin=lambda rows: rows["a"] >= 40)
    comparison = ll.compare(
        lambda rows: rows["b"] > 9, lambda rows: (rows["b"] > 9) & (rows["a"] < 40), data, exclude=["a"]
    )
    (finding,) = comparison.findings
    assert (str(finding.rule), finding.rate) == ("twin == true", 1)
    assert finding.rate_under_change == pytest.approx(0.2, abs=0.05)


def test_a_difference_where_the_data_has_no_rows():
    data = product(a=range(100), gap=range(-5, 6)).assign(b=lambda rows: rows["a"] + rows["gap"])[["a", "b"]]
    comparison = ll.compare(
        lambda rows: rows["a"] > 50, lambda rows: (rows["a"] > 50) & ~((rows["a"] >= 70) & (rows["b"] < 30)), data
    )
    assert (comparison.findings, comparison.n_changed) == ((), 0)
    ((conditions, support),) = [(set(map(str, f.rule.conditions)), f.support) for f in comparison.unseen]
    assert (conditions, support) == ({"a >= 70", "b < 30"}, 0)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "kind",
    [
        lambda seed: RandomForestClassifier(10, random_state=seed),
        lambda seed: MLPClassifier(16, max_iter=40, learning_rate_init=0.01, random_state=seed),
    ],
)
def test_another_seed_is_doubted_and_tampering_is_not(kind):
    rng = np.random.default_rng(0)
    data = rng.normal(size=(8000, 4))
    labels = (data[:, 0] + data[:, 1] * data[:, 2] + rng.normal(size=8000) / 2 > 0).astype(int)
    first, second, *others = (kind(seed).fit(data[:3000], labels[:3000]) for seed in range(5))
    tampered = kind(9).fit(data[:3000], (labels ^ (data[:, 3] > 1))[:3000])
    wobble = ll.compare(first, second, data, baseline=others, min_excess=0.02)
    assert not wobble.findings
    assert wobble.doubted
    assert all("baseline" in finding.doubt for finding in wobble.doubted)
    assert not ll.compare(first, second, data).findings
    for baseline in (others, None):
        finding = ll.compare(first, tampered, data, baseline=baseline, anchors=False).findings[0]
        assert [condition.feature for condition in finding.rule.conditions] == ["x3"]


def test_the_budget_limits_only_what_is_asked_beyond_the_data(people):
    model = Recorded(lambda rows: approve(rows) ^ (rows["age"] >= 80))
    comparison = ll.compare(approve, model, people, budget=ll.Budget(model_rows=100))
    assert [finding.rate_under_change for finding in comparison.findings] == [None]
    assert model.n_rows <= len(people) + 256
    assert "budget ran out" in comparison.notes[0]


def test_the_same_seed_gives_the_same_result_and_the_data_is_untouched(people):
    after, copy = approve(people) ^ (people["age"] >= 80), people.copy()
    assert ll.compare(approve, after, people) == ll.compare(approve, after, people)
    pd.testing.assert_frame_equal(people, copy)


@pytest.mark.parametrize("n_rows", [1, 2, 7])
def test_tiny_tables(n_rows):
    data = pd.DataFrame({"x": range(n_rows)})
    comparison = ll.compare(data["x"] % 2, 0 * data["x"] + 1, data)
    assert (comparison.findings, comparison.n_changed) == ((), (n_rows + 1) // 2)


@pytest.mark.parametrize(
    ("before", "after", "options", "message"),
    [
        ([0, 1, 0, 1], [0, 1, 0], {}, "one value for each of the data's 4 rows"),
        ([0, 1, 0, 1], [0, 1, None, 1], {}, "missing .* 1 of 4 rows, the first at position 2"),
        ([0, 1, 0, 1], ["no", "yes", "no", "yes"], {}, "name their classes differently"),
        ([0, 1, 0, 1], ["0", "1", "0", "1"], {}, "name their classes differently"),
        ([0, 1, 0, 1], [-1, 1, -1, 1], {}, "name their classes differently"),
        (["a", "b", "a", "b"], ["a", "b", "A ", "b"], {}, "name their classes differently"),
        ([0, 1, 0, 1], [0.1, 0.9, 0.2, 0.7], {}, "with_cutoff"),
        (["a", "b", "a", "b"], ["a", "b", "a", "a"], {"tolerance": 1}, "tolerance is for numbers"),
        ([0, 1, 0, 1], "lable", {}, "Did you mean 'label'"),
        ([0, 1, 0, 1], "label", {"min_excess": 10}, "min_excess"),
        ([0, 1, 0, 1], "label", {"max_findings": 0}, "max_findings"),
    ],
)
def test_bad_input_is_named(before, after, options, message):
    with pytest.raises(ll.InputError, match=message):
        ll.compare(before, after, pd.DataFrame({"x": range(4), "label": [0, 1, 1, 1]}), **options)


def test_the_p_value_is_never_under_the_exact_one():
    rng = np.random.default_rng(0)
    for _ in range(200):
        groups, inside = rng.integers(2, size=40), rng.random(40) < 0.3
        hits, exact = rng.random(40) < np.where(inside, 0.7, 0.2), np.ones(1)
        for rows in (groups == 0, groups == 1):
            exact = np.convolve(exact, hypergeom.pmf(range(41), rows.sum(), hits[rows].sum(), inside[rows].sum()))
        assert p_value(inside, hits, groups) >= exact[(inside & hits).sum() :].sum() * (1 - 1e-9)


def test_a_narrow_band_is_found_among_a_hundred_columns():
    data = pd.DataFrame(np.random.default_rng(0).integers(100, size=(3000, 100))).add_prefix("x")
    changed = data.x7.between(41, 47) & (data.x90 >= 30)
    (finding,) = ll.compare(np.zeros(3000, bool), changed, data).findings
    assert (finding.rule.matches(data) == changed).all()
