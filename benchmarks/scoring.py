"""Scores a rule on unseen rows. It shares no code with leadline's search, sampling or matching."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.stats import binom

Tests = dict[int, Callable[[np.ndarray], np.ndarray]]  # by column
THRESHOLD, N_SAMPLES, THIN = 0.95, 4000, 20


def peer_tests(bounds: dict[int, tuple[float, float]]) -> Tests:
    return {column: lambda x, b=bound: (x > b[0]) & (x <= b[1]) for column, bound in bounds.items()}


def leadline_tests(rule: Any) -> Tests:
    def meets(x: np.ndarray, condition: Any) -> np.ndarray:
        if hasattr(condition, "values"):
            return np.isin(x, condition.values) != condition.negated
        low = -np.inf if condition.low is None else condition.low
        high = np.inf if condition.high is None else condition.high
        return (x >= low if condition.low_closed else x > low) & (x <= high if condition.high_closed else x < high)

    return {int(c.feature.removeprefix("x")): lambda x, c=c: meets(x, c) for c in rule.conditions}


class Scorer:
    def __init__(self, model: Any, train: np.ndarray, test: np.ndarray) -> None:
        self.model, self.train, self.test = model, train, test
        self.predictions, self.rng = model.predict(test), np.random.default_rng(0)

    def score(self, tests: Tests, row: int) -> dict[str, Any]:
        prediction, covered = self.predictions[row], _matches(tests, self.test)
        assert covered[row], "a rule must match the row that it explains"
        agreeing = int((self.predictions[covered] == prediction).sum())
        hits = int((self.model.predict(self._changed(tests, row)) == prediction).sum())
        p_values = binom.cdf(agreeing, covered.sum(), THRESHOLD), binom.cdf(hits, N_SAMPLES, THRESHOLD)
        return {
            "class": "rare" if prediction == np.bincount(self.predictions).argmin() else "common",
            "conditions": len(tests),
            "coverage": covered.mean(),
            "real": agreeing / covered.sum(),
            "changed": hits / N_SAMPLES,
            "broken": min(p_values) < 0.05,
            "thin": _matches(tests, self.train).sum() < THIN,
            # The explained row agrees by definition, so it is left out of the pool.
            "others": int(covered.sum()) - 1,
            "others_agreeing": agreeing - 1,
        }

    def _changed(self, tests: Tests, row: int) -> np.ndarray:
        samples = self.train[self.rng.integers(len(self.train), size=N_SAMPLES)]
        for column, meets in tests.items():
            donors, broken = self.train[meets(self.train[:, column]), column], ~meets(samples[:, column])
            samples[broken, column] = self.rng.choice(donors, broken.sum()) if len(donors) else self.test[row, column]
        return samples


def _matches(tests: Tests, rows: np.ndarray) -> np.ndarray:
    return np.all([np.ones(len(rows), bool), *(meets(rows[:, column]) for column, meets in tests.items())], axis=0)
