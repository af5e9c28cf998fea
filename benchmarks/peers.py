"""Fits one case's model and runs alibi and anchor-exp on it. Runs in the peers' environment.

The model is pickled here because NumPy 2 reads NumPy 1's pickles, and not the other way round.
"""

import logging
import pickle
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cases
import numpy as np
from alibi.explainers import AnchorTabular
from anchor.anchor_tabular import AnchorTabularExplainer

Explain = Callable[[np.ndarray], list[str]]
CONDITION = re.compile(r"(?:(\S+) < )?f(\d+) (=|<=|>) (\S+)")


def alibi(model: cases.Counted, train: np.ndarray, names: list[str], levels: dict[int, list[str]]) -> Explain:
    explainer = AnchorTabular(model, names, categorical_names=levels, seed=0).fit(train)
    return lambda row: explainer.explain(row, threshold=0.95).anchor


def anchor_exp(model: cases.Counted, train: np.ndarray, names: list[str], levels: dict[int, list[str]]) -> Explain:
    np.random.seed(0)  # noqa: NPY002  (its only source of randomness)
    explainer = AnchorTabularExplainer(["0", "1"], names, train, levels)
    return lambda row: explainer.explain_instance(row, model, threshold=0.95).names()


def read_rule(texts: list[str], train: np.ndarray) -> dict[int, tuple[float, float]]:
    """The rule as `low < x <= high` by column. Cuts print with two decimals, so the true quartile is looked up."""
    bounds: dict[int, tuple[float, float]] = {}
    for text in texts:
        above, position, operator, value = CONDITION.fullmatch(text).groups()
        quartiles = np.percentile(train[:, int(position)], [25, 50, 75])

        def cut(printed: str, quartiles: np.ndarray = quartiles) -> float:
            return float(quartiles[np.abs(quartiles - float(printed)).argmin()])

        if operator == "=":
            low, high = float(value) - 0.5, float(value) + 0.5
        elif operator == ">":
            low, high = cut(value), np.inf
        else:
            low, high = cut(above) if above else -np.inf, cut(value)
        old_low, old_high = bounds.get(int(position), (-np.inf, np.inf))
        bounds[int(position)] = (max(low, old_low), min(high, old_high))
    return bounds


def choose_rows(case: str, predictions: np.ndarray) -> tuple[list[int], list[int]]:
    """The first rows of the shuffled unseen part, and further rows of the rare class where it has a target."""
    n_rows = 6 if case.startswith("spambase") else 40
    rare = np.flatnonzero(predictions == np.bincount(predictions).argmin())
    n_rare = 40 if case.startswith("lending") else 20 if case.startswith(("adult", "german")) else 0
    return list(range(n_rows)), [int(row) for row in rare[:n_rare] if row >= n_rows]


def run(case: str) -> dict[str, Any]:
    split = cases.load(case.split("/")[0])
    model = cases.fit(case, split)
    train, test = split.encode(split.raw_train), split.encode(split.raw_test)
    names = [f"f{position}" for position in range(train.shape[1])]
    levels = {position: [str(code) for code in range(n)] for position, n in split.categorical.items()}
    sample, extra = choose_rows(case, model.predict(test))
    records, set_up = [], {}
    for method, build in {"alibi": alibi, "anchor-exp": anchor_exp}.items():
        counted, started = cases.Counted(model), time.perf_counter()
        explain = build(counted, train, names, dict(levels))
        set_up[method] = time.perf_counter() - started
        for row in sample + extra:
            counted.rows, counted.calls, started = 0, 0, time.perf_counter()
            texts = explain(test[row])
            cost = {"seconds": time.perf_counter() - started, "model_rows": counted.rows, "calls": counted.calls}
            records.append({"method": method, "row": row, "rule": read_rule(texts, train), **cost})
    return {"model": model, "sample": sample, "extra": extra, "records": records, "set_up": set_up}


if __name__ == "__main__":
    logging.getLogger("alibi").setLevel(logging.ERROR)  # it warns of each rule that misses the threshold
    Path(sys.argv[2]).write_bytes(pickle.dumps(run(sys.argv[1])))
