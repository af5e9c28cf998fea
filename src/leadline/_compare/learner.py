"""The model that stands in where no trusted one is given: quick to fit, on a bounded number of rows."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from leadline._models.default import Encoding, boosting
from leadline._spaces import TableSpace
from leadline._tables import Array, Column, Table

MAX_FITTED_ROWS, MAX_FITTED_CELLS, BATCH_SIZE = 32_768, 1_000_000, 32_768
FEW_ROWS, FEW_CELLS = 10_000, 500_000  # below which five folds are cheap
MANY_COLUMNS, FEWER_BINS = 64, 64  # with more columns, most of a fit goes into weighing splits
MAX_BOOSTED_CLASSES = 3
MAX_INPUT = 1e30  # randomised trees work in single precision


class Rows(NamedTuple):
    inputs: Array
    labels: Array  # positions in a scale's classes, or numbers

    def take(self, rows: Array) -> Rows:
        return Rows(self.inputs[rows], self.labels[rows])


class Guess(NamedTuple):
    expected: Array
    best: Array  # for classes: the probability of the expected one
    own: Array  # and that of the row's label

    @classmethod
    def sure(cls, expected: Array, labels: Array) -> Guess:
        return cls(expected, np.ones(len(labels)), (expected == labels).astype(float))


Guesser = Callable[[Rows], Guess]


def frame_of(space: TableSpace, table: Table) -> Any:
    """The features that rules may name, from a table of any library."""
    features = (feature for feature, nameable in zip(space.features, space.nameable, strict=True) if nameable)
    return pd.DataFrame({feature.name: _series(feature.read(table)) for feature in features}, copy=False)


def _series(column: Column) -> Any:
    if column.kind == "category" and not column.ordered:
        cells = np.array([*column.levels, None], object)[np.where(column.missing, -1, column.values)]
        return pd.Series(cells, dtype=object)
    return pd.Series(column.values).mask(column.missing) if column.missing.any() else pd.Series(column.values)


@dataclass(frozen=True)
class Learner:
    encoding: Encoding
    is_number: bool

    def rows(self, frame: Any, labels: Array) -> Rows:
        inputs = self.encoding(frame).astype(float, copy=False)
        return Rows(inputs.clip(-MAX_INPUT, MAX_INPUT, out=inputs), labels)

    def out_of_fold(self, data: Rows, usable: Array, trusted: Rows, rng: np.random.Generator) -> Guess:
        """Each row's guess comes from the `usable` rows of the other folds, and from all trusted rows."""
        order = rng.permutation(len(usable))
        n_folds = 5 if len(usable) < FEW_ROWS and data.inputs.size < FEW_CELLS else 3
        guess = Guess(np.empty_like(data.labels), *np.empty((2, len(usable))))
        for fold in range(n_folds):
            others = np.delete(order, np.s_[fold::n_folds])
            fitted = data.take(others[usable[others]][:MAX_FITTED_ROWS])
            guesser = self.fit(Rows(*map(np.concatenate, zip(trusted, fitted, strict=True))))
            for start in range(0, len(own := np.sort(order[fold::n_folds])), BATCH_SIZE):
                batch = own[start : start + BATCH_SIZE]
                guess.expected[batch], guess.best[batch], guess.own[batch] = guesser(data.take(batch))
        return guess

    def fit(self, rows: Rows) -> Guesser:
        """On as many of the first rows as are quick to fit."""
        inputs, labels = rows.take(np.arange(min(len(rows.labels), MAX_FITTED_CELLS // rows.inputs.shape[1])))
        known: Array = np.logical_not(np.isnan(inputs).all(axis=0))
        if not np.ptp(labels) or not known.any():
            usual = np.median(labels) if self.is_number else np.bincount(labels).argmax()
            return lambda asked: Guess.sure(np.full(len(asked.labels), usual), asked.labels)
        estimator = self._estimator(inputs, labels, known)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The number of unique classes")  # the scale has settled that they are
            estimator.fit(inputs[:, known], _tamed(labels) if self.is_number else labels)
        if self.is_number:
            return lambda asked: Guess.sure(estimator.predict(asked.inputs[:, known]), asked.labels)
        return lambda asked: _guess(estimator.predict_proba(asked.inputs[:, known]), estimator.classes_, asked.labels)

    def _estimator(self, inputs: Array, labels: Array, known: Array) -> Any:
        from sklearn.ensemble import ExtraTreesClassifier

        if not self.is_number and len(np.unique(labels)) > MAX_BOOSTED_CLASSES:  # boosting grows trees for each class
            return ExtraTreesClassifier(20, max_features=0.5, min_samples_leaf=3, max_leaf_nodes=2048, random_state=0)
        n_codes = np.nanmax(inputs[:, self.encoding.categorical], initial=0) + 2  # with -1 for the rare ones
        return boosting(
            np.compress(known, self.encoding.categorical).tolist(),
            is_number=self.is_number,
            max_bins=255 if known.sum() <= MANY_COLUMNS else max(FEWER_BINS, int(n_codes)),
            max_iter=40,
            learning_rate=0.2,
            max_leaf_nodes=int(np.clip(len(labels) // 200, 6, 24)),
            min_samples_leaf=int(np.clip(len(labels) // 50, 2, 20)),
            l2_regularization=1.0,
        )


def _guess(probabilities: Array, classes: Array, labels: Array) -> Guess:
    own, best = (probabilities * (classes == labels[:, None])).sum(axis=1), probabilities.max(axis=1)
    return Guess(classes[probabilities.argmax(axis=1)], best, own)


def _tamed(numbers: Array) -> Array:
    """One wild label must not drag its neighbours' guesses along."""
    low, high = np.quantile(numbers, [0.02, 0.98], method="nearest")
    return np.asarray(np.clip(numbers, 2 * low - high, 2 * high - low)) if low < high else numbers
