"""How a model's answers are read."""

import numpy as np
import pandas as pd
import pytest
from support import product

import leadline as ll

DATA = product(x=np.arange(-50, 50) / 50, z=range(4))
ROW = {"x": 0.8, "z": 1}


def sigmoid(rows):
    return 1 / (1 + np.exp(-10 * (rows["x"].to_numpy() + 0.01)))


@pytest.mark.parametrize(
    ("model", "prediction"),
    [
        (lambda rows: [int(p > 0.5) for p in sigmoid(rows)], 1),
        (lambda rows: np.where(sigmoid(rows) > 0.5, "yes", "no"), "yes"),
        (lambda rows: pd.Series(sigmoid(rows) > 0.5), True),
        (lambda rows: sigmoid(rows).round()[:, None], 1),
        (lambda rows: np.column_stack([1 - sigmoid(rows), sigmoid(rows)]), 1),
        (lambda rows: pd.DataFrame({"no": 1 - sigmoid(rows), "yes": sigmoid(rows)}), "yes"),
        (ll.with_cutoff(sigmoid, 0.5, positive="yes"), "yes"),
    ],
)
def test_every_form_of_a_class_gives_the_same_rule(model, prediction):
    anchor = ll.Explainer(model, DATA).explain(ROW)
    assert (str(anchor.rule), anchor.prediction) == ("x >= 0", prediction)


def test_many_classes():
    explainer = ll.Explainer(lambda rows: [chr(97 + x // 10) for x in rows["x"]], product(x=range(260), z=range(2)))
    assert (str((anchor := explainer.explain({"x": 205, "z": 0})).rule), anchor.prediction) == ("200 <= x <= 209", "u")
    assert explainer.summarize(max_rules=26).coverage == 1


def test_score_gets_a_stated_side_by_default():
    explainer = ll.Explainer(sigmoid, DATA)
    upper, lower = explainer.explain(ROW), explainer.explain({"x": -0.8, "z": 1})
    assert (upper.prediction, str(upper.rule)) == (ll.Between(0.5, None), "x >= 0")
    assert (lower.prediction, str(lower.rule)) == (ll.Between(None, 0.5), "x < 0")
    assert "median" in str(upper)


@pytest.mark.parametrize(
    ("target", "expected"),
    [(ll.Between(60, np.inf), "x >= 30"), (ll.Between(70, 99), "35 <= x <= 49"), (ll.Near(80, 4), "38 <= x <= 42")],
)
def test_band_as_target(target, expected):
    explainer = ll.Explainer(lambda rows: 2.0 * rows["x"], product(x=range(100), z=range(3)))
    inside, outside = explainer.explain_many([{"x": 40, "z": 0}, {"x": 1, "z": 0}], target=target)
    assert (str(inside.rule), inside.prediction, inside.certified) == (expected, target, True)
    assert (outside.status, outside.certified) == (ll.Status.OFF_TARGET, False)
    assert explainer.certify(expected, prediction=target).certified


def test_several_outputs():
    explainer = ll.Explainer(lambda rows: rows * 2, product(a=range(10), b=range(10)))
    target = {"a": ll.Between(10, None), "b": ll.Between(None, 4)}
    anchor = explainer.explain({"a": 7, "b": 1}, target=target)
    assert (anchor.prediction, anchor.coverage, anchor.certified) == (target, 0.15, True)
    with pytest.raises(ll.InputError, match="Say which"):
        explainer.explain({"a": 7, "b": 1})


@pytest.mark.parametrize(
    ("model", "target", "cause"),
    [
        (sigmoid, 0.9, "Between"),
        (lambda rows: rows["z"], 9, "classes are"),
        (lambda rows: rows["z"].astype(str), ll.Near(1, 1), "classes"),
    ],
)
def test_target_that_does_not_fit_the_model(model, target, cause):
    with pytest.raises(ll.InputError, match=cause):
        ll.Explainer(model, DATA).explain(ROW, target=target)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (lambda rows: 1, "1 answer for 400 rows"),
        (lambda rows: np.zeros(len(rows) - 1), "399 answers for 400 rows"),
        (lambda rows: None, "nothing"),
        (lambda rows: rows["absent"], "raised KeyError"),
        (lambda rows: rows["x"].where(rows["z"] > 0), "NaN.* 100 of 400"),
        (lambda rows: [None if z else "a" for z in rows["z"]], "None"),
        (lambda rows: np.zeros((len(rows), 2, 2)), "shape"),
        (lambda rows: np.random.default_rng().random(len(rows)) < 0.05, "two ways"),
        (lambda rows: np.arange(len(rows)) % 2, "two ways"),
    ],
)
def test_broken_model_is_reported(model, cause):
    with pytest.raises(ll.ModelError, match=cause):
        ll.Explainer(model, DATA)
