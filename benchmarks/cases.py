"""The benchmark's tables and models. Imported both here and in the peers' environment."""

import os
import time
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

# name: file, target, columns left out
TABLES = {
    "adult": ("adult.csv.gz", "income", ["fnlwgt", "education-num"]),
    "titanic": ("titanic.csv", "Survived", ["PassengerId", "Name", "Ticket", "Cabin"]),
    "german_credit": ("german_credit.csv", "class", []),
    "rcdv": ("rcdv.csv", "RECID", ["FOLLOW", "TIME", "FILE"]),
    "spambase": ("spambase.csv.gz", "spam", []),
    "lending_club": ("lending_club.csv.gz", "Class", []),
}
MODELS = ["forest", "boosting", "logistic", "mlp"]
CASES = [f"{table}/{model}" for table in TABLES if table != "lending_club" for model in MODELS]
CASES.append("lending_club/boosting")


@dataclass
class Split:
    """One table, 70/30, as raw frames and as the integer-coded arrays that the peers need."""

    raw_train: pd.DataFrame
    raw_test: pd.DataFrame
    labels: np.ndarray
    test_labels: np.ndarray
    categories: dict[str, pd.Index]
    fill: dict[str, Any]

    def encode(self, frame: pd.DataFrame) -> np.ndarray:
        coded = np.empty(frame.shape)
        for position, (name, column) in enumerate(frame.items()):
            filled = column.fillna(self.fill[name]) if name in self.fill else column
            coded[:, position] = self.categories[name].get_indexer(filled) if name in self.categories else filled
        return coded

    @property
    def categorical(self) -> dict[int, int]:
        """The number of categories of each coded column, by position."""
        return {self.raw_train.columns.get_loc(name): len(levels) for name, levels in self.categories.items()}


def load(table: str) -> Split:
    file, target, unused = TABLES[table]
    frame = pd.read_csv(Path(os.environ["LEADLINE_DATA"]) / file).drop(columns=unused)
    labels = np.unique(frame.pop(target).to_numpy(), return_inverse=True)[1]
    nominal = [name for name in frame if not pd.api.types.is_numeric_dtype(frame[name])]
    nominal += [name for name in frame if name not in nominal and set(frame[name].unique()) == {0, 1}]
    categories = {name: pd.Index(sorted(frame[name].dropna().unique())) for name in nominal}
    train, test, train_labels, test_labels = train_test_split(frame, labels, test_size=0.3, random_state=0)
    gaps = frame.columns[frame.isna().any()]
    fill = {name: train[name].mode()[0] if name in categories else train[name].median() for name in gaps}
    return Split(train, test, train_labels, test_labels, categories, fill)


@dataclass
class Refusal:
    """Class 0, a bad loan, wherever its probability reaches the cut-off."""

    model: Any
    cutoff: float

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return (self.model.predict_proba(rows)[:, 0] < self.cutoff).astype(int)


def estimator(kind: str, nominal: list[int], seed: int = 0) -> Any:
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    inputs = ColumnTransformer([("nominal", one_hot, sorted(nominal))], remainder=StandardScaler())
    return {
        "forest": RandomForestClassifier(50, random_state=seed),
        "boosting": HistGradientBoostingClassifier(random_state=seed),
        "logistic": make_pipeline(inputs, LogisticRegression(max_iter=1000, random_state=seed)),
        "mlp": make_pipeline(inputs, MLPClassifier((50, 50), max_iter=30, random_state=seed)),
    }[kind]


def fit_quietly(model: Any, rows: np.ndarray, labels: np.ndarray) -> Any:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(rows, labels)


def fit(case: str, split: Split) -> Any:
    (table, kind), train = case.split("/"), split.encode(split.raw_train)
    model = fit_quietly(estimator(kind, list(split.categorical)), train, split.labels)
    if table == "lending_club":
        return Refusal(model, float(np.quantile(model.predict_proba(train)[:, 0], 0.9)))
    return model


@dataclass
class OnFrames:
    """The same model behind its encoding, as users would hold it."""

    model: Any
    split: Split

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        return self.model.predict(self.split.encode(rows))


class Counted:
    """A function, or a model's `predict`, with its rows, calls and time counted."""

    def __init__(self, model: Any) -> None:
        self._call, self.rows, self.calls, self.seconds = getattr(model, "predict", model), 0, 0, 0.0

    def __call__(self, rows: Any) -> np.ndarray:
        started = time.perf_counter()
        predictions = self._call(rows)
        self.rows, self.calls = self.rows + len(rows), self.calls + 1
        self.seconds += time.perf_counter() - started
        return predictions
