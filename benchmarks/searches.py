"""The default search beside the published ones: python benchmarks/searches.py [CASE ...] [--rows N]

Needs LEADLINE_DATA.
"""

import argparse
import time
from typing import Any

import cases
import numpy as np
import pandas as pd
import report
import scoring
from anchors import time_rows
from threadpoolctl import threadpool_limits

import leadline as ll

CASES = ["adult/boosting", "titanic/logistic"]
BANDITS = ["kl-lucb", "batch-sar", "batch-racing", "median-elimination"]
SEARCHES = {
    "default": None,
    **{f"{bandit}, quantile": ll.Beam(bandit) for bandit in BANDITS},
    **{f"kl-lucb, {bins}": ll.Beam(bins=bins) for bins in ("equal-width", "mdlp")},
}
THREADS, WAIT = 8, 0.001


class Waiting:
    """Two bits of eight decide. After set-up it waits for each row, as a remote model would."""

    wait = 0.0

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        time.sleep(self.wait * len(rows))
        return rows[:, 0] & rows[:, 3]


def thread_gain(search: ll.Beam | None) -> float:
    data, seconds = np.random.default_rng(0).integers(2, size=(1000, 8)), []
    for threads in (None, THREADS):
        model = Waiting()
        explainer = ll.Explainer(model, data, search=search, budget=ll.Budget(threads=threads))
        model.wait, started = WAIT, time.perf_counter()
        explainer.explain(np.ones(8, int))
        seconds.append(time.perf_counter() - started)
    return seconds[0] / seconds[1]


def run_case(case: str, n_rows: int) -> list[dict[str, Any]]:
    """Coverage is on unseen rows, and counts as 0 where a rule is not certified or is shown to break its promise."""
    split = cases.load(case.split("/")[0])
    model, train, test = cases.fit(case, split), split.encode(split.raw_train), split.encode(split.raw_test)
    scorer, coded, records = scoring.Scorer(model, train, test), list(split.categorical), []
    rows = {row: test[row] for row in np.random.default_rng(0).choice(len(test), n_rows, replace=False)}
    ll.Explainer(model, train, categorical=coded).explain_many(test[:20])  # loads the kernels
    for name, search in SEARCHES.items():
        for record in time_rows(model, train, rows, categorical=coded, search=search):
            anchor = record["anchor"]
            score = scorer.score(scoring.leadline_tests(anchor.rule), record["row"])
            records.append(
                {
                    "case": case,
                    "search": name,
                    "ms": 1000 * record["seconds"],
                    "model rows": record["model_rows"],
                    "calls": record["calls"],
                    "coverage": score["coverage"] * (anchor.certified and not score["broken"]),
                    "conditions": score["conditions"],
                    "certified": anchor.certified,
                }
            )
    return records


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help="each as table/model")
    parser.add_argument("--rows", type=int, default=12, help="explained in each case, each by a new explainer")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        records = pd.DataFrame([record for case in arguments.cases for record in run_case(case, arguments.rows)])
        gains = {name: thread_gain(search) for name, search in SEARCHES.items()}
    means = records.groupby(["case", "search"], sort=False).mean()
    means[f"gain from {THREADS} threads"] = means.index.get_level_values("search").map(gains)
    report.markdown("Searches: means for one row; the last column is on a model that waits 1 ms a row", means)


if __name__ == "__main__":
    main()
