"""The nearest inputs of the other class on adult, beside DiCE: python benchmarks/nearest.py [--rows N]

Needs LEADLINE_DATA and the extras `benchmarks` and `constraints`. Both tools get the same pipeline, the same training
rows and the same request: four answers that keep age, race and sex.
"""

import argparse
import contextlib
import io
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import cases
import dice_ml
import numpy as np
import pandas as pd
from report import markdown
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

import leadline as ll

KEPT, N_ANSWERS = ["age", "race", "sex"], 4
MODELS = {
    "forest": RandomForestClassifier(50, random_state=0),
    "boosting": HistGradientBoostingClassifier(random_state=0),
    "logistic": LogisticRegression(max_iter=1000),
}
Finder = Callable[[pd.DataFrame], pd.DataFrame]


def dice(model: Any, train: pd.DataFrame, labels: np.ndarray, method: str) -> Finder:
    numbers = list(train.select_dtypes("number"))
    data = dice_ml.Data(dataframe=train.assign(label=labels), continuous_features=numbers, outcome_name="label")
    explainer = dice_ml.Dice(data, dice_ml.Model(model, backend="sklearn"), method=method)
    options = {"features_to_vary": [name for name in train if name not in KEPT]}
    options |= {"random_seed": 0} if method == "random" else {}

    def find(row: pd.DataFrame) -> pd.DataFrame:
        with contextlib.redirect_stderr(io.StringIO()), warnings.catch_warnings(action="ignore"):
            found = explainer.generate_counterfactuals(row, N_ANSWERS, desired_class=1, **options).cf_examples_list[0]
        answers = found.final_cfs_df if found.final_cfs_df_sparse is None else found.final_cfs_df_sparse
        return answers[list(train)].astype(dict.fromkeys(numbers, float))

    return find


def distances(answers: pd.DataFrame, row: pd.DataFrame, train: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    """DiCE's measure (1 where the median deviation is 0), and by ranges. A changed category counts 1 in both."""
    numbers = train.select_dtypes("number")
    gaps = (answers[list(numbers)] - row[list(numbers)].iloc[0]).abs()
    others = [name for name in train if name not in numbers]
    changed = (answers[others].astype(str) != row[others].iloc[0].astype(str)).sum(axis=1)
    deviations = (numbers - numbers.median()).abs()
    yield "DiCE's", changed + (gaps / deviations.median().replace(0, 1)).sum(axis=1)
    yield "leadline's", changed + (gaps / deviations.median().replace(0, np.nan).fillna(deviations.mean())).sum(axis=1)
    yield "by range", changed + (gaps / (numbers.max() - numbers.min())).sum(axis=1)


def run_model(kind: str, n_rows: int) -> Iterator[dict[str, Any]]:
    split = cases.load("adult")
    nominal = list(split.categories)
    train, test = (frame.astype(dict.fromkeys(nominal, object)) for frame in (split.raw_train, split.raw_test))
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    inputs = ColumnTransformer([("nominal", one_hot, nominal)], remainder=StandardScaler())
    model = make_pipeline(inputs, MODELS[kind]).fit(train, split.labels)
    refused = test[model.predict(test) == 0]

    def ours(method: str | None) -> Finder:
        return lambda row: ll.invert(model, train, 1, fixed=KEPT, near=row, n=N_ANSWERS, method=method).examples

    finders = {f"DiCE, {method}": dice(model, train, split.labels, method) for method in ("random", "genetic")}
    for name, find in (finders | {"leadline": ours(None), "leadline, black box": ours("black-box")}).items():
        find(refused.iloc[[-1]])
        for position in range(n_rows):
            row, started = refused.iloc[[position]], time.process_time()
            answers = find(row)
            record = {"model": kind, "method": name, "seconds": time.process_time() - started}
            valid = (model.predict(answers) == 1) & (answers[KEPT] == row[KEPT].iloc[0]).all(axis=1)
            nearest = {f"nearest, {measure}": own[valid].min() for measure, own in distances(answers, row, train)}
            yield record | {"answers": len(answers), "valid": valid.mean(), **nearest}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20)
    n_rows = parser.parse_args().rows
    with threadpool_limits(1):
        records = pd.DataFrame([record for kind in MODELS for record in run_model(kind, n_rows)])
    markdown("Means over the rows", records.groupby(["model", "method"], sort=False).mean())
