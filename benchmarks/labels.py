"""Suspects and findings of `check_labels` on planted faults, beside cleanlab.

Needs LEADLINE_DATA and the extra `benchmarks`. Both get the same 500 trusted rows, which are taken out of the data.
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any

import cases
import numpy as np
import pandas as pd
import planting
from cleanlab.filter import find_label_issues
from report import markdown
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import KFold
from threadpoolctl import threadpool_limits

import leadline as ll

TABLES = ["adult", "rcdv", "spambase", "lending_club"]  # those that have many more rows than are trusted
N_TRUSTED = 500
NOISE_ALONE = (0.0, 0.05)

ground = cache(planting.ground)


@dataclass(frozen=True)
class Trial:
    on: planting.Ground
    truth: np.ndarray
    labels: np.ndarray
    rows: np.ndarray
    trusted: np.ndarray

    @classmethod
    def draw(cls, on: planting.Ground, truth: np.ndarray, labels: np.ndarray, seed: int) -> Trial:
        order = np.random.default_rng([seed, 1]).permutation(len(truth))
        return cls(on, truth, labels, order[N_TRUSTED:], order[:N_TRUSTED])

    def check(self, *, trusting: bool = True) -> ll.LabelCheck:
        sample = (self.on.frame.iloc[self.trusted], self.truth[self.trusted]) if trusting else None
        return ll.check_labels(self.on.frame.iloc[self.rows], self.labels[self.rows], sample, progress=False)

    def cleanlab(self) -> np.ndarray:
        """Its default filter on five folds of boosting, each with the trusted rows added."""
        coded, probabilities = self.on.coded, np.empty((len(self.rows), 2))
        for fitted, asked in KFold(5).split(self.rows):
            labels = np.concatenate([self.labels[self.rows[fitted]], self.truth[self.trusted]])
            model = HistGradientBoostingClassifier(categorical_features=self.on.categorical, random_state=0)
            model.fit(coded[np.concatenate([self.rows[fitted], self.trusted])], labels)
            probabilities[asked] = model.predict_proba(coded[self.rows[asked]])
        return np.flatnonzero(find_label_issues(self.labels[self.rows], probabilities, n_jobs=1))

    def f1(self, suspects: Any) -> float:
        wrong = (self.labels != self.truth)[self.rows]
        return 2 * wrong[suspects].sum() / (wrong.sum() + len(suspects))


def timed(call: Any) -> tuple[Any, float]:
    started = time.process_time()
    return call(), time.process_time() - started


def faulty_run(table: str, flipped: float, noise: float, seed: int) -> dict[str, Any]:
    on = ground(table)
    fault = planting.plant(on, flipped, noise, seed)
    trial = Trial.draw(on, on.clean, fault.labels, seed)
    (check, seconds), (issues, peer_seconds) = timed(trial.check), timed(trial.cleanlab)
    planted, frame = fault.planted[trial.rows], on.frame.iloc[trial.rows]
    first = check.findings[0].rule.matches(frame) if check.findings else np.zeros(len(frame), bool)
    return {
        "table": table,
        "fault": f"{flipped:.0%} of a rule, {noise:.0%} noise" if flipped else f"{noise:.0%} noise alone",
        "F1": trial.f1(check.suspects),
        "F1 cleanlab": trial.f1(issues),
        "F1 nothing trusted": trial.f1(trial.check(trusting=False).suspects),
        "with a finding": float(bool(check.findings)),
        "overlap of the first": (first & planted).sum() / max((first | planted).sum(), 1),
        "seconds": seconds,
        "seconds cleanlab": peer_seconds,
    }


@cache
def real_labels(table: str) -> np.ndarray:
    split = cases.load(table)
    return np.concatenate([split.labels, split.test_labels])


def clean_run(table: str, kind: str, seed: int) -> dict[str, Any]:
    on = ground(table)
    labels = on.clean if kind == "predictions" else real_labels(table)
    check = Trial.draw(on, labels, labels, seed).check()
    return {"labels": kind, "with a finding": float(bool(check.findings)), "suspect rows": check.rate}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", default=TABLES, choices=TABLES)
    parser.add_argument("--runs", type=int, default=3, help="for each table and fault")
    parser.add_argument("--clean-runs", type=int, default=10, help="for each table and kind of clean labels")
    parser.add_argument("--workers", type=int, default=2)
    asked = parser.parse_args()
    settings = [setting for setting in [*planting.SETTINGS, NOISE_ALONE] for _ in range(asked.runs)]
    faulty = [(table, *setting, seed) for table in asked.tables for seed, setting in enumerate(settings)]
    kinds = ["predictions", "real"] * asked.clean_runs
    clean = [(table, kind, seed) for table in asked.tables for seed, kind in enumerate(kinds)]
    with ProcessPoolExecutor(asked.workers, initializer=threadpool_limits, initargs=(1,)) as pool:
        faults = pd.DataFrame(pool.map(faulty_run, *zip(*faulty, strict=True)))
        cleans = pd.DataFrame(pool.map(clean_run, *zip(*clean, strict=True))).groupby("labels")
    for by in ("fault", "table"):
        markdown(f"Means by {by}", faults.groupby(by, sort=False).mean(numeric_only=True))
    markdown("Clean labels", cleans.mean().assign(runs=cleans.size()))


if __name__ == "__main__":
    main()
