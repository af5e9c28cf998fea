"""Generated inputs, and scikit-learn models at their default settings, for benchmarks/stress.py.

A case has the same models at either size, so that any growth is leadline's own.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_regressor
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import leadline as ll

N_TRUSTED, N_SHOPS = 500, 10_000


@dataclass(frozen=True)
class TableCase:
    data: pd.DataFrame
    labels: np.ndarray  # tampered with
    model: Any
    retrained: Any  # on tampered labels
    trusted: tuple[pd.DataFrame, np.ndarray]
    target: Any  # the rarest class, or the top tenth
    hit: int  # a row with the target
    miss: int


@dataclass(frozen=True)
class InputCase:
    data: Any
    model: Any
    retrained: Any = None


def numbers(rng: np.random.Generator, n_rows: int, n_columns: int) -> pd.DataFrame:
    return pd.DataFrame(rng.normal(size=(n_rows, n_columns)).round(3)).add_prefix("x")


def wide(rng: np.random.Generator, n_rows: int) -> tuple[pd.DataFrame, Any]:
    data = numbers(rng, n_rows, 300)
    return data, data.iloc[:, :20] @ (1 / np.arange(1, 21)) + data["x1"] * data["x2"] > 0.5


def shops(rng: np.random.Generator, n_rows: int) -> tuple[pd.DataFrame, Any]:
    data, shop = numbers(rng, n_rows, 6), rng.permutation(n_rows) % N_SHOPS
    data["shop"] = [f"shop {number}" for number in shop]
    return data, data["x0"] + data["x1"] / 2 + 2 * np.sin(shop) > 0.5


def letters(rng: np.random.Generator, n_rows: int) -> tuple[pd.DataFrame, Any]:
    data, centres = numbers(rng, n_rows, 16), np.random.default_rng(26).normal(size=(26, 4))
    nearest = ((data.to_numpy()[:, None, :4] - centres) ** 2).sum(axis=2).argmin(axis=1)
    return data, np.array(list("ABCDEFGHIJKLMNOPQRSTUVWXYZ"))[nearest]


def fraud(rng: np.random.Generator, n_rows: int) -> tuple[pd.DataFrame, Any]:
    data = numbers(rng, n_rows, 12)
    return data, (data["x1"] > 1.7) & (data["x2"] > 1.7)  # 0.2% of the rows


def few(rng: np.random.Generator, n_rows: int) -> tuple[pd.DataFrame, Any]:
    data = numbers(rng, n_rows, 5)
    return data, data["x0"] + data["x1"] / 2 > 0.2


def prices(rng: np.random.Generator, n_rows: int) -> tuple[pd.DataFrame, Any]:
    data = numbers(rng, n_rows, 10)
    return data, 3 * data["x0"] + 2 * np.sin(2 * data["x1"]) + data["x2"] * data["x3"] + rng.normal(0, 0.3, n_rows)


def table_case(draw: Callable[..., Any], n_rows: int, estimator: Any, scale: int) -> TableCase:
    rng = np.random.default_rng(0)
    training, truth = draw(rng, n_rows)
    model = clone(estimator).fit(training, truth := np.asarray(truth))
    retrained = clone(estimator).fit(training, tampered(training, truth))
    trusted, right = draw(rng, min(N_TRUSTED, n_rows))
    data, labels = draw(rng, n_rows * scale)
    answers = model.predict(data)
    if is_regressor(model):
        target = ll.Between(round(float(np.quantile(answers, 0.9)), 1), 100)
        hits = target.contains(answers)
    else:
        target = pd.Series(answers).value_counts().index.tolist()[-1]
        hits = answers == target
    assert 0 < hits.sum() < len(hits), "the model has learned nothing"
    labels, rows = tampered(data, np.asarray(labels)), (int(hits.argmax()), int(hits.argmin()))
    return TableCase(data, labels, model, retrained, (trusted, np.asarray(right)), target, *rows)


def tampered(data: pd.DataFrame, labels: np.ndarray) -> np.ndarray:
    """Where x0 > 0.8 and x3 > -1, numbers fall by 5, booleans are flipped, and other classes become A."""
    wrong = labels - 5 if labels.dtype.kind == "f" else ~labels if labels.dtype.kind == "b" else "A"
    return np.where((data["x0"] > 0.8) & (data["x3"] > -1), wrong, labels)


def text(scale: int) -> InputCase:
    """A text of 50 words."""
    rng, weights = np.random.default_rng(0), 1 / np.arange(1, 2001)
    words = rng.choice(2000, (2000, 50), p=weights / weights.sum())
    texts = [" ".join(f"w{word}" for word in row) for row in words]
    labels = (rng.normal(size=2000) ** 3)[words].sum(axis=1)
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts, labels > np.median(labels))
    return InputCase(" ".join(texts[:scale]), model)


def image(scale: int) -> InputCase:
    """A colour image of 64 x 64 pixels, in which the model looks for a bright corner."""
    rng, side = np.random.default_rng(0), round(64 * scale**0.5)
    coarse = rng.integers(256, size=(300, 8, 8, 3), dtype=np.uint8)
    spots = np.arange(side) * 8 // side
    images, brightness = coarse[:, spots][:, :, spots], coarse[:, :2, :2].mean(axis=(1, 2, 3))
    model = RidgeClassifier().fit(images.reshape(300, -1).astype(np.float32), brightness > 150)
    return InputCase(images[brightness.argmax()], model)


def series(scale: int) -> InputCase:
    """300 series of 150 steps, of which half have a bump."""
    rng, time = np.random.default_rng(0), np.linspace(0, 1, 150 * scale)
    bumped = np.arange(300) % 2 == 0
    data = rng.normal(0, 0.5, (300, len(time))) + 2 * bumped[:, None] * np.exp(-(((time - 0.3) / 0.05) ** 2))
    return InputCase(data, RandomForestClassifier(random_state=0).fit(data, bumped))


def network(scale: int) -> InputCase:
    """Two perceptrons, and 10,000 rows."""
    rng = np.random.default_rng(0)
    data, labels = letters(rng, 2000)
    net = MLPClassifier((128, 64), max_iter=20, random_state=0)
    nets = [clone(net).fit(data.to_numpy(), one) for one in (labels, tampered(data, labels))]
    return InputCase(letters(rng, 10_000 * scale)[0].to_numpy(), *nets)


def grid(scale: int) -> InputCase:
    """10,000,000 points."""
    return InputCase({"a": range(1, 100 * scale + 1), "b": range(1, 251), "c": range(1, 401)}, None)


_encoded = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["shop"]), remainder="passthrough")
TABLES = {
    "300-columns": partial(table_case, wide, 3000, HistGradientBoostingClassifier(random_state=0)),
    "10000-values": partial(table_case, shops, 10_000, make_pipeline(_encoded, LogisticRegression())),
    "26-classes": partial(table_case, letters, 5000, LogisticRegression()),
    "rare-class": partial(table_case, fraud, 10_000, RandomForestClassifier(random_state=0)),
    "40-rows": partial(table_case, few, 40, RandomForestClassifier(random_state=0)),
    "regression": partial(table_case, prices, 5000, GradientBoostingRegressor(random_state=0)),
}
CASES = TABLES | {"text": text, "image": image, "series": series, "network": network, "grid": grid}
