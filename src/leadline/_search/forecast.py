"""How often rules over units would miss, told from all samples so far without asking the model.

A margin is how far an answer is inside the prediction. It is fitted as a sum of one effect for each unit kept, and
played through on made-up samples. The fit only proposes rules; tests on real samples decide.
"""

from collections.abc import Set
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import log_ndtr, ndtr

from leadline._tables import Array

MAX_FITTED_UNITS = 256
N_PLAYED = 768
FAR_WEIGHT = 0.35  # of a sample, for each unit of the rule in view that it hides


@dataclass(frozen=True)
class Forecast:
    units: Array  # strongest effect first
    effects: Array
    errors: Array  # standard errors of the effects
    misses: Array  # the expected share while the first 0, 1, 2, ... units are kept

    @classmethod
    def fit(
        cls, kept: Array, margins: Array, near: tuple[int, ...], last: Set[int], hide: float, rng: np.random.Generator
    ) -> Self:
        """Samples count more the more of `near` they keep. Boolean margins say only which side an answer is on.

        The units in `last` are ranked behind all others.
        """
        weights = FAR_WEIGHT ** np.minimum((~kept[:, near]).sum(axis=1), 3)
        units = _screen(kept, margins, near)
        centred = kept[:, units] - (1 - hide)
        centred[:, np.isin(units, near)] -= hide  # so that the intercept is that of `near`
        fit = _fit_sides if margins.dtype == bool else _fit_margins
        intercept, effects, errors, noise = fit(centred, margins, weights)
        intercept -= hide * effects[np.isin(units, near)].sum()
        order = np.lexsort([-effects, np.isin(units, list(last))])
        effects, errors = effects[order], errors[order]
        hidden = rng.random((N_PLAYED, len(units)), np.float32) < hide
        losses = np.cumsum((hidden * effects)[:, ::-1], axis=1)[:, ::-1]
        played = intercept + hide * effects.sum() - np.column_stack([losses, np.zeros(N_PLAYED)])
        doubt = np.sqrt(noise**2 + hide * (1 - hide) * np.append(np.cumsum(errors[::-1] ** 2)[::-1], 0))
        return cls(units[order], effects, errors, ndtr(-played / doubt).mean(axis=0))


def _screen(kept: Array, margins: Array, near: tuple[int, ...]) -> Array:
    if kept.shape[1] <= MAX_FITTED_UNITS:
        return np.arange(kept.shape[1])
    strength = np.abs((margins - margins.mean()).astype(np.float32) @ kept)
    strength[list(near)] = np.inf
    return np.argsort(-strength, kind="stable")[: max(MAX_FITTED_UNITS, 2 * len(near))]


def _fit_margins(centred: Array, margins: Array, weights: Array) -> tuple[float, Array, Array, float]:
    """Ridge regression whose penalties adapt, so that a few strong effects stand out among many units."""
    scale = float(margins.std()) or float(np.abs(margins).max()) or 1.0
    design, target = np.column_stack([np.ones(len(centred)), centred]), margins / scale
    gram, moments = (design.T * weights) @ design, (design.T * weights) @ target
    priors, noise = np.full(design.shape[1], 4 / design.shape[1]), 0.1
    for _ in range(4):
        priors[0] = 1e4
        covariance = np.linalg.inv(gram / noise + np.diag(1 / priors))
        effects, variances = covariance @ moments / noise, np.diag(covariance)
        freedom = max(weights.sum() - (1 - variances / priors).sum(), 1.0)
        noise = max(weights @ (target - design @ effects) ** 2 / freedom, 1e-6)
        priors = _priors(effects, variances)
    return scale * effects[0], scale * effects[1:], scale * np.sqrt(variances[1:]), scale * noise**0.5


def _fit_sides(centred: Array, hits: Array, weights: Array) -> tuple[float, Array, Array, float]:
    """The same for a probit model, by Newton's method."""
    design = np.column_stack([np.ones(len(centred)), centred]) * np.where(hits, 1.0, -1.0)[:, None]
    priors, effects = np.full(design.shape[1], min(32 / design.shape[1], 4)), np.zeros(design.shape[1])
    for _ in range(8):
        priors[0], sides = 100, design @ effects
        pull = np.exp(-(sides**2) / 2 - log_ndtr(sides)) / np.sqrt(2 * np.pi)
        covariance = np.linalg.inv((design.T * (weights * pull * (pull + sides))) @ design + np.diag(1 / priors))
        effects = effects + covariance @ (design.T @ (weights * pull) - effects / priors)
        variances = np.diag(covariance)
        priors = np.minimum(_priors(effects, variances), 25)
    return effects[0], effects[1:], np.sqrt(variances[1:]), 1.0


def _priors(effects: Array, variances: Array) -> Array:
    squares = effects**2 + variances
    return np.asarray(0.8 * squares + 0.2 * np.median(squares[1:]) + 1e-9)
