"""A model for a table that comes with labels and without one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from leadline._errors import InputError
from leadline._models.predictor import Predictor
from leadline._tables import Array

HELD_OUT, MIN_ROWS, MAX_CATEGORIES, MAX_CLASSES, MAX_NUMERIC_CLASSES = 0.25, 20, 250, 100, 20


class Encoding:
    """A pandas table's columns as numbers, without its constants and identifiers."""

    def __init__(self, data: Any) -> None:
        self.names = [name for name in data if _varies(data[name]) and not _identifies_rows(data[name])]
        if not self.names:
            raise InputError("No column is left to fit a model on: each is constant or identifies its row.")
        self._levels = {
            name: data[name].value_counts().index[:MAX_CATEGORIES]
            for name in self.names
            if data[name].dtype.kind == "O"
        }
        self.categorical = [name in self._levels for name in self.names]

    def __call__(self, rows: Any) -> Array:
        levels = self._levels
        return np.column_stack(
            [levels[n].get_indexer(rows[n]) if n in levels else _numbers(rows[n]) for n in self.names]
        )


def boosting(categorical: Sequence[bool], *, is_number: bool, **settings: Any) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    return (HistGradientBoostingRegressor if is_number else HistGradientBoostingClassifier)(
        categorical_features=categorical,
        early_stopping=False,  # its split fails on a class of one row
        random_state=0,
        **settings,
    )


def fit_default(data: Any, labels: Any, seed: int) -> tuple[Predictor, str]:
    """Gradient boosting on a pandas table, and a sentence on how well it does on rows that it was not fitted on."""
    known = np.random.default_rng(abs(seed)).permutation(np.flatnonzero(labels.notna()))
    is_number = labels.dtype.kind in "iuf" and (labels.nunique() > MAX_NUMERIC_CLASSES or (labels.dropna() % 1).any())
    if len(known) < MIN_ROWS or not 1 < labels.nunique() <= (np.inf if is_number else MAX_CLASSES):
        raise InputError(
            f"{labels.name!r} has {labels.nunique():,} distinct labels in {len(known):,} rows. To fit a model it "
            f"needs at least {MIN_ROWS} rows, and numbers or 2 to {MAX_CLASSES} classes."
        )
    held_out, fitted = np.split(known, [int(HELD_OUT * len(known))])
    encode = Encoding(data)
    estimator = boosting(encode.categorical, is_number=is_number, max_depth=4)  # a smoother model has wider rules
    truth = labels.iloc[known].to_numpy(object).tolist()
    estimator.fit(encode(data.iloc[fitted]), truth[len(held_out) :])
    score = estimator.score(encode(data.iloc[held_out]), truth[: len(held_out)])
    commonest = labels.iloc[held_out].value_counts(normalize=True).iloc[0]
    result = (
        f"R² is {score:.2f}" if is_number else f"accuracy is {score:.1%} (the commonest class alone: {commonest:.1%})"
    )
    unused = [str(name) for name in data if name not in encode.names]
    note = (
        f"No model was given, so gradient boosting was fitted to {labels.name!r} on {len(fitted):,} rows. On "
        f"{len(held_out):,} held-out rows its {result}. The rules describe that model."
    ) + f" It leaves out constants and identifiers: {', '.join(unused)}." * bool(unused)
    return Predictor(lambda rows: estimator.predict(encode(rows)), "number" if is_number else "class"), note


def _varies(column: Any) -> bool:
    return bool(column.head(MIN_ROWS).nunique() > 1 or column.nunique() > 1)  # the first rows mostly settle it


def _identifies_rows(column: Any) -> bool:
    if column.dtype.kind == "O":
        return bool(column.nunique() > max(len(column) / 2, MIN_ROWS))
    return column.dtype.kind in "iu" and bool((column.diff().iloc[1:] == 1).all())


def _numbers(column: Any) -> Array:
    if column.dtype.kind in "Mm":
        start = pd.Timestamp(0, tz=column.dt.tz) if column.dtype.kind == "M" else pd.Timedelta(0)
        column = (column - start).dt.total_seconds()
    return np.asarray(column.to_numpy(float, na_value=np.nan))
