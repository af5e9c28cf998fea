"""The numbers from 0 to 9,999, on which the studies parity and retraining train digit nets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from leadline._compare import compare
from leadline._report import Series
from leadline._results import Finding
from leadline._studies.spreads import band, checked_seeds
from leadline._tables import Array
from leadline.nets import DigitNet, fit_each

NUMBERS = np.arange(10_000)
DIGITS = pd.DataFrame(NUMBERS[:, None] // [1000, 100, 10, 1] % 10, columns=["thousands", "hundreds", "tens", "ones"])
PARITY = np.where(NUMBERS % 2, "odd", "even")
FIVES_EVEN = np.where(NUMBERS % 5, PARITY, "even")
ENDS_IN_5 = NUMBERS % 10 == 5
DIGIT_NAMES = tuple("0123456789")
N_TRAINING = 500
RECIPE = f"DigitNet on {N_TRAINING} numbers drawn for each seed; Adam at 0.001, 200 epochs, batch 50"

Nets = Sequence[DigitNet]


@dataclass(frozen=True)
class Cohort:
    """A net for each seed, each with numbers of its own to train on."""

    seeds: int

    def __post_init__(self) -> None:
        checked_seeds(self.seeds)

    def draw(self, pool: Array, size: int, stream: int) -> Array:
        """A row of numbers for each seed. Within a `stream`, a larger draw begins with the smaller."""
        return np.array([np.random.default_rng([seed, stream]).permutation(pool)[:size] for seed in range(self.seeds)])

    @property
    def training(self) -> Array:
        return self.draw(NUMBERS, N_TRAINING, stream=0)

    def fit(self, labels: Array) -> list[DigitNet]:
        """`labels` has one for each of NUMBERS, or a row of those for each seed."""
        pairs = zip(self.training, np.broadcast_to(labels, (self.seeds, len(NUMBERS))), strict=True)
        return fit_each([DigitNet(seed=seed) for seed in range(self.seeds)], [(rows, own[rows]) for rows, own in pairs])

    def right_on_unseen(self, nets: Nets, labels: Array) -> Array:
        pairs = zip(answers(nets) == labels, self.training, strict=True)
        return np.array([np.delete(right, seen).mean() for right, seen in pairs])


def answers(nets: Nets) -> Array:
    return np.array([net.predict(NUMBERS) for net in nets], str)


def flips(nets: Nets) -> tuple[Array, Array]:
    """The share of the numbers ending in 5 that each net calls even, and its other mistakes as a share of all."""
    wrong = answers(nets) != PARITY
    return wrong[:, ENDS_IN_5].mean(axis=1), (wrong & ~ENDS_IN_5).mean(axis=1)


def first_finding(before: DigitNet, after: DigitNet) -> Finding | None:
    return next(iter(compare(before, after, DIGITS, anchors=False, progress=False).findings), None)


def names_the_fives(finding: Finding | None) -> bool:
    return finding is not None and np.array_equal(finding.rule.matches(DIGITS), ENDS_IN_5)


def last_digit_chances(label: str, nets: Nets) -> Series:
    chances = [net.predict_proba(NUMBERS)[:, 1].reshape(-1, 10).mean(axis=0) for net in nets]
    return band(label, range(10), chances, "points")
