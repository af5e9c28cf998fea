"""A rough additive copy of the model, which says what counts cannot.

Counting rows that happen to meet a rule fails in two ways: a narrow rule matches too few, and the matches keep
correlations that changing a row would break. The sketch is a logistic model with one weight for each bin, on which
a change can be played through at no cost. It only steers: the search corrects it by the counts, and no figure
in a result comes from it.
"""

import math
from typing import NamedTuple

import numpy as np

from leadline._search.evidence import Layout, kernel
from leadline._tables import Array

SURE = 20.0  # logits are cut off here, so that odds stay finite
N_DONORS = 64


class Sketch(NamedTuple):
    weights: Array  # by bin: the logit of a hit is their sum over a row's bins
    bins: Array  # features x rows: the rows that changes are played on
    chances: Array  # features x rows: fixed random numbers under N_DONORS, so that equal rules get equal estimates


@kernel
def fit(
    codes: Array,
    hits: Array,
    layout: Layout,
    features: Array,
    stiffness: float,
    n_sweeps: int,
    weights: Array,
    misses: Array,
) -> None:
    """Move `weights` towards the rows by Newton steps, one feature at a time; fill `misses` with the fitted chances.

    The penalty holds each weight near its start, and the moves of neighbouring ordered bins near each other.
    """
    starts, odds = layout.starts, np.empty(len(codes))
    for row in range(len(codes)):
        logit = 0.0
        for feature in range(codes.shape[1]):
            logit += weights[starts[feature] + codes[row, feature]]
        odds[row] = math.exp(min(max(logit, -SURE), SURE))
    moved, slope, curve = np.zeros(len(weights)), np.zeros(len(weights)), np.zeros(len(weights))
    for _ in range(n_sweeps):
        for turn in range(-1, len(features)):
            # The first turn of a sweep moves all bins of one feature alike, which is the intercept.
            feature = features[max(turn, 0)]
            first, last = starts[feature], starts[feature + 1] - 1
            for bin_ in range(first, last + 1):
                slope[bin_], curve[bin_] = 0.0, 0.0
            for row in range(len(codes)):
                place, miss = np.uint64(first + codes[row, feature] * (turn >= 0)), 1 / (1 + odds[row])
                slope[place] += hits[row] - 1 + miss
                curve[place] += miss * (1 - miss)
            if turn < 0:
                step = slope[first] / (curve[first] + 1)
                for bin_ in range(first, last + 1):
                    slope[bin_] = step
            else:
                _solve_step(slope, curve, moved, first, last, stiffness, layout.ordered[feature])
            for bin_ in range(first, last + 1):
                step = min(max(slope[bin_], -2.0), 2.0)
                weights[bin_] += step
                moved[bin_] += step * (turn >= 0)
                curve[bin_] = math.exp(step)
            for row in range(len(codes)):
                odds[row] *= curve[np.uint64(first + codes[row, feature])]
    for row in range(len(codes)):
        misses[row] = 1 / (1 + odds[row])


@kernel
def _solve_step(
    slope: Array, curve: Array, moved: Array, first: int, last: int, stiffness: float, ordered: bool
) -> None:
    """Add the penalty, and leave the Newton step in `slope`. Neighbours make the system tridiagonal."""
    tie = 4 * stiffness * ordered
    for bin_ in range(first, last + 1):
        hold = stiffness * (0.1 if ordered else 1.0)
        slope[bin_] -= hold * moved[bin_]
        curve[bin_] += hold
        if first < bin_ < last:
            pull = tie * (moved[bin_] - moved[bin_ - 1])
            slope[bin_ - 1] += pull
            curve[bin_ - 1] += tie
            slope[bin_] += tie * slope[bin_ - 1] / curve[bin_ - 1] - pull
            curve[bin_] += tie - tie * tie / curve[bin_ - 1]
    for bin_ in range(last, first - 1, -1):
        slope[bin_] = (slope[bin_] + (tie * slope[bin_ + 1] if bin_ < last - 1 else 0.0)) / curve[bin_]


@kernel
def change(sketch: Sketch, layout: Layout, rule: Array, feature: int, factors: Array, odds: Array) -> None:
    """Change `feature` in the sketch's rows to meet the rule. Each row's `odds` are the product of its `factors`."""
    weights, bins, chances = sketch
    first, stop = layout.starts[feature], layout.starts[feature + 1]
    kept, donors = np.empty(stop - first, np.float32), np.ones(N_DONORS, np.float32)
    total, mass, n_filled = 0.0, 0.0, 0
    for bin_ in range(first, stop):
        total += rule[bin_] * (layout.mass[bin_] + 1e-12)
    for bin_ in range(first, stop):
        kept[bin_ - first] = math.exp(weights[bin_]) if rule[bin_] else 0.0
        mass += rule[bin_] * (layout.mass[bin_] + 1e-12)
        while n_filled + 0.5 <= N_DONORS * mass / total:
            donors[n_filled] = kept[bin_ - first]
            n_filled += 1
    for row in range(len(odds)):
        factor = kept[bins[feature, row]] or donors[chances[feature, row]]
        odds[row] *= factor / factors[feature, row]
        factors[feature, row] = factor


@kernel
def play(
    weights: Array,
    layout: Layout,
    rule: Array,
    bounds: Array,
    features: Array,
    factors: Array,
    odds: Array,
    table: Array,
) -> None:
    """Fill `table` with each bin's share of the misses and the hits to expect, were its feature set to it."""
    n_rows, one, now = len(odds), np.float32(1), 0.0
    rest = np.empty(n_rows, np.float32)
    for row in range(n_rows):
        now += 1 / (1 + odds[row])
    for feature in features:
        for row in range(n_rows):
            rest[row] = odds[row] / factors[feature, row]
        misses_within = hits_within = 1e-30
        for bin_ in range(layout.starts[feature], layout.starts[feature + 1]):
            if bounds[bin_]:
                factor, misses = np.float32(math.exp(weights[bin_])), np.float32(0)
                for row in range(n_rows):
                    misses += one / (one + factor * rest[row])
                mass = layout.mass[bin_] + 1e-12
                table[bin_, 0], table[bin_, 1] = mass * (misses + 1e-3), mass * (n_rows + 1e-3 - misses)
                misses_within += rule[bin_] * table[bin_, 0]
                hits_within += rule[bin_] * table[bin_, 1]
        # Setting a feature in every row breaks more correlations than a change does, so the level is restored.
        for bin_ in range(layout.starts[feature], layout.starts[feature + 1]):
            table[bin_, 0] *= (now + 1e-3) / n_rows / misses_within
            table[bin_, 1] *= (n_rows + 1e-3 - now) / n_rows / hits_within
