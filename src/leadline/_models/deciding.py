"""Which scores a classifier's `predict` is known to follow. A guess would certify rules for some other model."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from leadline._models.scores import defined_in
from leadline._tables import Array

PROBABILITIES, MARGINS = "predict_proba", "decision_function"
# By the class that defines `predict`.
FOLLOWS = {
    "sklearn.AdaBoostClassifier": MARGINS,
    "sklearn.GradientBoostingClassifier": MARGINS,
    "sklearn.HistGradientBoostingClassifier": MARGINS,
    "sklearn.LinearClassifierMixin": MARGINS,
    "sklearn._RidgeClassifierMixin": MARGINS,
    "sklearn.BaggingClassifier": PROBABILITIES,
    "sklearn.BaseDecisionTree": PROBABILITIES,
    "sklearn.CalibratedClassifierCV": PROBABILITIES,
    "sklearn.ForestClassifier": PROBABILITIES,
    "sklearn.MLPClassifier": PROBABILITIES,
    "sklearn.VotingClassifier": PROBABILITIES,
    "sklearn._BaseNB": PROBABILITIES,
    "leadline.Classifier": PROBABILITIES,
    "lightgbm.LGBMClassifier": PROBABILITIES,
}
INNER: dict[str, Callable[[Any], Any]] = {
    "sklearn.Pipeline": lambda pipeline: pipeline.steps[-1][1],
    "sklearn.BaseSearchCV": lambda search: search.best_estimator_,
}


def deciding_scores(model: Any, probabilities: Callable[[Any], Any] | None) -> Callable[[Any], Any] | None:
    """A function that gives a column for each class, the largest for the class that `model.predict` gives."""
    layers = [model]
    while inner := INNER.get(defined_in(layers[-1], "predict")):
        layers.append(inner(layers[-1]))
    owner = defined_in(layers[-1], "predict")
    method = FOLLOWS.get(owner)
    if method is None or not _is_plain(layers[-1]) or not all(_is_original(layer, method) for layer in layers):
        return None
    if method == PROBABILITIES:
        return probabilities
    return partial(_margins, model.decision_function, owner == "sklearn.GradientBoostingClassifier")


def _is_original(model: Any, method: str) -> bool:
    return hasattr(model, method) and defined_in(model, method).startswith(("sklearn.", "lightgbm.", "leadline."))


def _is_plain(classifier: Any) -> bool:
    """One output of several classes, by the library's own objective."""
    multilabel = getattr(getattr(classifier, "_label_binarizer", None), "y_type_", "").startswith("multilabel")
    several = len(getattr(classifier, "classes_", ())) > 1
    return several and not multilabel and not callable(getattr(classifier, "objective_", None))


def _margins(decision_function: Callable[[Any], Any], zero_is_second: bool, batch: Any) -> Array:
    """Margins, and not the probabilities made from them, which rounding can tie."""
    margins = np.asarray(decision_function(batch))
    if margins.ndim == 2:
        return margins
    second = np.where(zero_is_second & (margins == 0), np.finfo(margins.dtype).tiny, margins)
    return np.column_stack([np.zeros_like(second), second])
