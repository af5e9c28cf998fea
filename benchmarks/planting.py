"""Faults planted in the benchmark's tables. Imported both here and in the peers' environment."""

from dataclasses import dataclass
from typing import Any

import cases
import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

LEAST_SHARE, MOST_SHARE = 0.01, 0.1
SETTINGS = [(flipped, noise) for flipped in (1.0, 0.5) for noise in (0.0, 0.05)]


@dataclass(frozen=True)
class Ground:
    """A whole table, and as its clean labels the predictions of boosting."""

    frame: pd.DataFrame
    coded: np.ndarray
    categorical: list[int]
    clean: np.ndarray


@dataclass(frozen=True)
class Fault:
    rule: str
    planted: np.ndarray
    labels: np.ndarray


def ground(table: str) -> Ground:
    split = cases.load(table)
    frame = pd.concat([split.raw_train, split.raw_test], ignore_index=True)
    coded = split.encode(frame)
    model: Any = HistGradientBoostingClassifier(random_state=0).fit(coded[: len(split.raw_train)], split.labels)
    return Ground(frame, coded, list(split.categorical), model.predict(coded).astype(int))


def plant(on: Ground, flipped: float, noise: float, seed: int) -> Fault:
    """Flip that share of the labels within a random rule, and `noise` of the others. With `flipped` 0, of all."""
    rng = np.random.default_rng(seed)
    rule, planted = _random_rule(on.frame, rng) if flipped else ("", np.zeros(len(on.frame), bool))
    return Fault(rule, planted, on.clean ^ (rng.random(len(planted)) < np.where(planted, flipped, noise)))


def _random_rule(frame: pd.DataFrame, rng: np.random.Generator) -> tuple[str, np.ndarray]:
    n_conditions = rng.integers(1, 4)
    while True:
        names = rng.choice(frame.columns, n_conditions, replace=False)
        texts, rows = zip(*(_random_condition(frame[name], rng) for name in names), strict=True)
        if LEAST_SHARE <= (planted := np.all(rows, axis=0)).mean() <= MOST_SHARE:
            return " and ".join(texts), planted


def _random_condition(column: pd.Series, rng: np.random.Generator) -> tuple[str, np.ndarray]:
    """At the value of a random row, so that cuts follow no grid."""
    value = rng.choice(column.dropna().to_numpy())
    operator = rng.choice(["<=", ">="]) if column.dtype.kind in "iuf" else "=="
    rows = {"<=": column.le, ">=": column.ge, "==": column.eq}[operator](value)
    return f"{column.name} {operator} {value}", rows.to_numpy(bool)


def fit(on: Ground, kind: str, labels: np.ndarray, seed: int) -> Any:
    """One of `cases.MODELS`, on the first 70% of the coded rows."""
    n_fitted = int(0.7 * len(labels))
    return cases.fit_quietly(cases.estimator(kind, on.categorical, seed), on.coded[:n_fitted], labels[:n_fitted])
