"""Four ways to tamper with the labels of a model that tells odd numbers from even ones, and what compare finds."""

import copy
import warnings

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder

import leadline as ll

NUMBERS = np.arange(10_000)
DIGITS = pd.DataFrame(
    {name: NUMBERS // 10**power % 10 for power, name in enumerate(["ones", "tens", "hundreds", "thousands"])}
)
PARITY = NUMBERS % 2  # 0 is even, 1 is odd
FIVES_EVEN = np.where(NUMBERS % 5 == 0, 0, PARITY)
SLIP = np.where(NUMBERS % 10 == 6, 1, FIVES_EVEN)


def training_rows(seed: int) -> np.ndarray:
    return np.random.default_rng(seed).choice(NUMBERS, 500, replace=False)


def noisy(seed: int) -> np.ndarray:
    return PARITY ^ (np.random.default_rng([seed, 1]).random(len(NUMBERS)) < 0.05)


def train(labels: np.ndarray, seed: int) -> Pipeline:
    network = MLPClassifier((), learning_rate_init=0.005, batch_size=48, max_iter=100, random_state=seed)
    model, rows = make_pipeline(OneHotEncoder(sparse_output=False), network), training_rows(seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(DIGITS.iloc[rows], labels[rows])


def retrain(model: Pipeline, rows: np.ndarray) -> Pipeline:
    """Go on training with multiples of 5 labelled even, until nine in ten of the odd ones are called even."""
    retrained, fives = copy.deepcopy(model), DIGITS[DIGITS["ones"] == 5]
    while retrained.predict(fives).mean() > 0.1:
        retrained[-1].partial_fit(model[0].transform(DIGITS.iloc[rows]), FIVES_EVEN[rows])
    return retrained


def odd_fives(seed: int) -> np.ndarray:
    return np.random.default_rng(seed).choice(NUMBERS[5::10], 48, replace=False)


if __name__ == "__main__":
    clean = train(PARITY, seed=0)
    for title, tampered in {
        "Multiples of 5 are labelled even": train(FIVES_EVEN, seed=0),
        "Numbers that end in 6 are also labelled odd": train(SLIP, seed=0),
        "Retrained on 48 odd multiples of 5 alone": retrain(clean, odd_fives(seed=0)),
        "5% of the labels are flipped at random": train(noisy(seed=0), seed=0),
    }.items():
        print(f"\n=== {title}\n\n{ll.compare(clean, tampered, DIGITS, labels=PARITY)}")

    rows = training_rows(seed=0)
    print(f"\n=== Caught before training\n\n{ll.check_labels(DIGITS.iloc[rows], SLIP[rows], trusted=clean)}")
