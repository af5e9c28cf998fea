import dataclasses
import itertools
import sqlite3

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import Recorded, features, product, true_precision

import leadline as ll
from leadline._explain.summaries.covering import Covering
from leadline._search import Offer, Search, choose, count, pack

METHODS = ["submodular", "submodular-values", "coverage"]
DATA = product(age=range(20, 70), job=["chef", "clerk", "nurse", None], sex=["f", "m"])


def model(rows):
    return np.where((rows["age"] >= 50) & rows["job"].isin(["clerk", "nurse"]), "yes", "no")


@pytest.fixture(scope="module")
def summary():
    return ll.Explainer(model, DATA).summarize()


def test_simple_model_is_recovered_whole(summary):
    assert {(frozenset(anchor.rule.key), anchor.prediction) for anchor in summary.anchors} == {
        (frozenset({"age < 50"}), "no"),
        (frozenset({'job == "chef" or missing'}), "no"),
        (frozenset({"age >= 50", 'job != "chef"'}), "yes"),
    }
    assert (summary.coverage, summary.observed_precision, summary.certified) == (1, 1, True)
    assert summary.predict(DATA).tolist() == model(DATA).tolist()


def test_row_under_two_rules_counts_once(summary):
    assert [anchor.coverage for anchor in summary.anchors] == [0.6, 0.2, 0.5]
    assert [line.added_rows for line in summary.lines] == [240, 80, 80]
    assert sorted(summary.lines[1].condition_coverages) == [0.4, 0.5]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("method", METHODS)
def test_promise_and_figures_by_enumeration(method, seed):
    data, weights = product(a=range(8), b=range(8), c=range(5), d=range(3)), np.random.default_rng(seed).normal(size=4)

    def smooth(rows):
        return (rows - data.mean()) @ weights > 0.7

    found = ll.Explainer(smooth, data, seed=seed).summarize(max_rules=5, method=method)
    predicted, truth = found.predict(data), smooth(data).to_numpy()
    covered = ~pd.isna(predicted)
    assert 0 < len(found.anchors) <= 5
    assert all(true_precision(a.rule, data, smooth, a.prediction) >= 0.95 and a.certified for a in found.anchors)
    assert found.coverage == covered.mean()
    assert found.observed_precision == (predicted == truth)[covered].mean() >= 0.95
    assert all(one.coverage == (predicted[truth == one.prediction] == one.prediction).mean() for one in found.classes)


def test_coverage_pick_covers_most():
    data, coverages = product(a=range(8), b=range(8), c=range(5), d=range(3)).to_numpy(), []
    for weights in np.random.default_rng(0).normal(size=(4, 4)):
        explainer = ll.Explainer(lambda rows, weights=weights: (rows - data.mean(axis=0)) @ weights > 0.7, data)
        coverages.append([explainer.summarize(max_rules=5, method=method).coverage for method in METHODS])
    assert np.mean(coverages, axis=0).argmax() == METHODS.index("coverage")


def test_swaps_come_close_to_the_best_union_and_beat_greedy():
    def offers(sets):
        return [Offer(pack(rows), pack(rows & False), 0, 1.0) for rows in sets]

    trap = np.array([[0, 1, 1, 1, 1, 0], [1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1]], bool)
    assert sorted(choose(offers(trap), 2, 0.95)) == [1, 2]
    for sets in np.random.default_rng(0).random((10, 12, 60)) < 0.25:
        best = max(sets[list(some)].any(axis=0).sum() for some in itertools.combinations(range(12), 4))
        assert count(pack(sets[choose(offers(sets), 4, 0.95)].any(axis=0))) >= 0.93 * best


def test_union_is_precise_though_rules_share_their_right_rows():
    """Each rule `x_k == 1` is right on a common core, and wrong on rows of its own."""
    core, own = np.ones((960, 6), int), np.repeat(np.eye(6, dtype=int), 45, axis=0)
    data = np.concatenate([core, own, np.zeros((400, 6), int)])
    found = ll.summarize_predictions(
        data, (data.sum(axis=1) == 6) | (np.arange(len(data)) % 9 == 0) & data.any(axis=1), prediction=True
    )
    assert found.anchors
    assert found.observed_precision >= 0.95


@pytest.mark.parametrize("max_rules", [2, 7])
def test_rare_class_does_not_vanish(max_rules):
    data = product(x=range(1000), z=range(2))
    found = ll.Explainer(lambda rows: rows["x"] >= 996, data).summarize(max_rules=max_rules)
    assert found.predict(data).tolist() == (data["x"] >= 996).tolist()


def test_one_class_with_tendencies():
    data = pd.DataFrame(np.random.default_rng(0).integers(0, 10, (3000, 8))).add_prefix("f")
    truth = data.sum(axis=1) >= 46
    found = ll.Explainer(lambda rows: rows.sum(axis=1) >= 46, data).summarize(max_rules=3, prediction=True)
    assert {anchor.prediction for anchor in found.anchors} == {True}
    assert found.tendencies
    for tendency in found.tendencies:
        assert len(tendency.rule.conditions) <= 3
        assert truth.mean() < tendency.observed_precision == truth[tendency.rule.matches(data)].mean() < 0.95
    assert "Tendencies" in str(found)


def test_uncovered_rows_are_described():
    data = product(x=range(100), a=range(30), b=range(2))
    found = ll.Explainer(lambda rows: np.where(rows["x"] >= 80, rows["a"] % 2, rows["x"] // 40), data).summarize(
        max_rules=2
    )
    assert found.coverage == 0.8
    assert (str(found.uncovered[0].rule), found.uncovered[0].uncovered) == ("x >= 80", 1200)


def test_numbers_are_summarized_by_side_or_band():
    data = product(x=range(100), z=range(2))
    explainer = ll.Explainer(lambda rows: rows["x"] + 0.5, data)
    assert {str(anchor.rule) for anchor in explainer.summarize().anchors} == {"x < 50", "x >= 50"}
    (line,) = explainer.summarize(prediction=ll.Between(20, 30), labels=data["x"] + 3).lines
    assert (str(line.anchor.rule), line.accuracy) == ("20 <= x <= 29", 0.8)


def test_saved_summary_shows_drift(summary, tmp_path):
    summary.save(tmp_path / "summary.json")
    saved = ll.load_result(tmp_path / "summary.json")
    assert ll.Explainer(model, DATA).certify(saved).certified
    drifted = ll.Explainer(lambda rows: model(rows.assign(age=rows["age"] - 5)), DATA).certify(saved)
    assert [anchor.rule for anchor in drifted.anchors] == [anchor.rule for anchor in summary.anchors]
    assert [anchor.certified for anchor in drifted.anchors] == [True, False, True]
    assert (drifted.lines[1].earlier.observed_precision, drifted.anchors[1].observed_precision) == (1, 0.75)
    assert "1 no longer certified" in str(drifted)
    young = ll.Explainer(model, DATA[DATA["age"] < 40]).certify(saved)
    assert young.anchors[1].status is ll.Status.UNTESTABLE
    assert "untestable" in young.to_html()


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas])
def test_sensitive_columns(library):
    def biased(rows):
        return np.asarray(rows["age"]) >= np.where(np.asarray(rows["sex"]) == "m", 40, 50)

    unseen = library(pd.DataFrame({"region": np.where(DATA["age"] >= 60, "north", "south")}))["region"]
    found = ll.Explainer(biased, library(DATA)).summarize(sensitive=["sex", unseen, "age"])
    groups, accepted = (
        {group.label: group for group in found.groups},
        [one.prediction for one in found.classes].index(True),
    )
    assert [groups[label].rates[accepted] for label in ('"f"', '"m"', '"north"')] == [0.4, 0.6, 1]
    assert [groups[label].flips for label in ('"f"', '"m"', '"north"')] == [0.2, 0.2, 0]
    assert [group.n_rows for group in found.groups if group.column == "age"] == [96, 104, 96, 104]


def test_accuracy_against_labels():
    labels = pd.Series(model(DATA)).mask(DATA["age"] >= 65, "no")
    assert [line.accuracy for line in ll.Explainer(model, DATA).summarize(labels=labels).lines] == [1, 0.75, 1]


def test_logged_predictions_are_observed_not_certified():
    data = pd.DataFrame({"x": np.random.default_rng(0).permutation(5000), "z": range(5000)})
    found = ll.summarize_predictions(data, np.where(data["x"] >= 3217, "high", "low"))
    assert {str(anchor.rule) for anchor in found.anchors} == {"x >= 3217", "x < 3217"}
    assert {anchor.status for anchor in found.anchors} == {ll.Status.OBSERVED}
    assert not found.certified
    assert "observed, not certified" in str(found)


def test_summary_is_repeatable_and_names_only_what_the_model_reads(summary):
    explainer = ll.Explainer(model, DATA)
    explainer.explain_many(DATA)
    assert explainer.summarize() == summary
    assert not any("sex" in features(anchor) for anchor in summary.anchors)


@pytest.mark.parametrize("model_rows", [1, 3000])
def test_budget_covers_the_whole_summary(model_rows):
    recorded = Recorded(model)
    explainer = ll.Explainer(recorded, DATA, budget=ll.Budget(model_rows=model_rows))
    recorded.batches.clear()
    found = explainer.summarize()
    assert recorded.n_rows <= found.model_rows <= model_rows
    assert all(anchor.certified for anchor in found.anchors)
    if model_rows == 1:
        assert (found.anchors, found.predict(DATA[:1]).tolist()) == ((), [None])
        assert "out of model rows" in found.to_html()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_rules": 0}, "max_rules"),
        ({"max_rules": 10**6}, "limit"),
        ({"method": "best"}, "'submodular'"),
        ({"prediction": "maybe"}, "classes are"),
        ({"sensitive": "sx"}, "Did you mean 'sex'"),
        ({"sensitive": {"race": [1, 2]}}, "400 rows"),
        ({"labels": np.zeros(400)}, "share no value"),
        ({"labels": pd.Series(model(DATA))[::-1]}, "another order"),
    ],
)
def test_bad_option_names_the_cause(options, cause):
    with pytest.raises(ll.InputError, match=cause):
        ll.Explainer(model, DATA).summarize(**options)


def test_every_part_survives_saving(tmp_path):
    data = DATA.assign(day=pd.Timestamp("2020-01-01") + pd.to_timedelta(DATA["age"], "D")).drop(columns="age")
    explainer = ll.Explainer(lambda rows: (rows["day"].dt.day > 9) & (rows["sex"] == "f"), data)
    first = explainer.summarize(max_rules=1, prediction=True, sensitive="sex", labels=data["sex"] == "f")
    for found in (first, dataclasses.replace(explainer.certify(explainer.summarize(max_rules=2)), note="a note")):
        found.save(tmp_path / "summary.json", include_rows=True)
        assert ll.load_result(tmp_path / "summary.json") == found


def test_saved_sql_gives_the_summarys_answers(tmp_path):
    data = pd.get_dummies(DATA.assign(age=(DATA["age"] / 10).astype("float32").mask(DATA["age"] < 25)), columns=["sex"])
    found = ll.Explainer(lambda rows: ~(rows["age"] > 4.1) & (rows["job"].isna() | rows["sex_f"]), data).summarize(
        max_rules=3
    )
    found.save(tmp_path / "rules.sql")
    query, expected = f"SELECT {(tmp_path / 'rules.sql').read_text()} FROM data", found.predict(data).tolist()
    assert None in expected
    assert [row[0] for row in duckdb.sql(query).fetchall()] == expected
    database = sqlite3.connect(":memory:")
    data.to_sql("data", database)
    assert [row[0] for row in database.execute(query)] == expected
    database.close()


def test_class_that_the_model_no_longer_gives_is_drift():
    saved = ll.Explainer(model, DATA).summarize(prediction="yes")
    drifted = ll.Explainer(lambda rows: ["no"] * len(rows), DATA).certify(saved)
    assert (drifted.certified, drifted.observed_precision) == (False, 0)
    assert "1 no longer certified" in str(drifted)


def test_own_grouping_of_a_column_of_the_data():
    explainer = ll.Explainer(model, DATA)
    for cut, sizes, flips in ((50, [240, 160], 0.5), (60, [320, 80], 0.375)):
        groups = explainer.summarize(sensitive=DATA["age"] >= cut).groups
        assert [(group.label, group.n_rows) for group in groups] == list(zip(["false", "true"], sizes, strict=True))
        assert [group.flips for group in groups] == pytest.approx([flips, flips], abs=0.04)


def test_a_rare_class_gets_a_rule_though_no_first_draft_looks_precise(monkeypatch):
    around = Search.around
    monkeypatch.setattr(Search, "around", lambda *arguments: around(*arguments)._replace(excess=2.0))
    summary = ll.Explainer(model, DATA).summarize(prediction="yes")
    assert summary.certified
    assert summary.classes[-1].coverage == 1


def test_slots_that_no_rule_is_left_for_cost_no_searches(monkeypatch):
    slots, refill = [], Covering._refill
    monkeypatch.setattr(Covering, "_refill", lambda *arguments: slots.append(arguments[-1]) or refill(*arguments))
    assert ll.Explainer(model, DATA).summarize(max_rules=100).coverage == 1
    assert max(slots) < 20
