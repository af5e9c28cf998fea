"""What the numbers that H2O gives for a row mean, whether they come from a cluster or a MOJO."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from leadline._errors import InputError
from leadline._models.predictor import Predictor
from leadline._tables import Array

Score = Callable[[Any], Array]  # for each row a number or the position of its label, then each class's probability


def h2o_predictor(
    score: Score, columns: tuple[str, ...], category: str, levels: Sequence[str] | None, name: str
) -> Predictor:
    """It has no `scores`: H2O's label comes from the model's threshold, and need not be the likeliest class."""
    described = partial(Predictor, columns=columns, n_columns=len(columns), name=name)
    if category == "Regression":
        return described(partial(_first, score), "number")
    if category not in ("Binomial", "Multinomial", "Ordinal") or levels is None:
        raise InputError(f"leadline reads H2O's classifiers and regressors, and this model is of the kind {category}.")
    are_whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", level) for level in levels)
    labels = np.array(list(map(int, levels))) if are_whole else np.array(levels, object)
    return described(partial(_label, score, labels), "class", tuple(labels.tolist()), partial(_rest, score))


def _first(score: Score, batch: Any) -> Array:
    return score(batch)[:, 0]


def _label(score: Score, labels: Array, batch: Any) -> Array:
    positions = _first(score, batch)
    if (unanswered := np.isnan(positions)).any():
        raise InputError(f"H2O gave no label for {unanswered.sum():,} rows, as a model does that skips missing values.")
    return labels.take(positions.astype(int))


def _rest(score: Score, batch: Any) -> Array:
    return score(batch)[:, 1:]
