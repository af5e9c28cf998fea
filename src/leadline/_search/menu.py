"""Every condition that a contrast may put on a feature, with the length of its description in nats.

A condition is a stretch of its feature's bins, perhaps with the bin of missing values. Ordered bins keep their order.
Categories are ranked anew for each move, and the stretches start at the best one.
"""

import math

import numpy as np
from scipy.special import gammaln

from leadline._search.evidence import Layout
from leadline._tables import Array

CHOICE = 0.8  # of the cost in full: neighbouring conditions are much alike
OR_MISSING, LISTED_VALUE = 1.0, 0.3
COARSE_STEP = 4  # bins


class Menu:
    def __init__(self, layout: Layout) -> None:
        self._layout, starts = layout, layout.starts
        self._feature_of_bin = np.repeat(np.arange(len(layout.ordered)), np.diff(starts))
        parts = [self._offer(feature) for feature in range(len(layout.ordered))]
        self.feature = np.repeat(np.arange(len(parts)), [len(part[0]) for part in parts])
        first, stop, with_missing = (np.concatenate(column).astype(np.intp) for column in zip(*parts, strict=True))
        self._first, self._stop = first + starts[self.feature], stop + starts[self.feature]
        self._missing = np.where(with_missing, starts[self.feature + 1] - 1, starts[-1])  # or a bin past all others
        self.n_bins = stop - first + with_missing
        self.costs = self._costs(self.feature, first, stop, with_missing > 0)
        at_end = stop == np.diff(starts)[self.feature] - 1
        on_marks = (first % COARSE_STEP == 0) & ((stop % COARSE_STEP == 0) | at_end)
        # A tenth of the ranges, which show well enough whether a feature has a good one.
        self.coarse = (self.costs > 0) & (on_marks | (stop - first <= 1) | ~layout.ordered[self.feature])

    def order(self, lifts: Array, barred: Array) -> Array:
        """All bins, with each feature's categories ranked: the greatest lift first, barred and empty ones last."""
        layout = self._layout
        ranks = np.where(layout.mass == 0, np.inf, np.where(barred, 1e9, -lifts))
        return np.lexsort([np.where(layout.ordered[self._feature_of_bin], 0, ranks), self._feature_of_bin])

    def sums(self, amounts: Array, order: Array, chosen: Array) -> Array:
        """The amounts, whose last axis is by bin, summed over each of the chosen conditions."""
        nothing = np.zeros((*amounts.shape[:-1], 1))
        running = np.concatenate([nothing, amounts[..., order]], axis=-1).cumsum(axis=-1)
        missing = np.concatenate([amounts, nothing], axis=-1).take(self._missing[chosen], axis=-1)
        return np.asarray(running.take(self._stop[chosen], -1) - running.take(self._first[chosen], -1) + missing)

    def apply(self, allowed: Array, choice: int, order: Array) -> Array:
        changed, feature = np.append(allowed, False), self.feature[choice]
        changed[slice(*self._layout.starts[feature : feature + 2])] = not self.costs[choice]
        changed[order[self._first[choice] : self._stop[choice]]] = changed[self._missing[choice]] = True
        return changed[:-1]

    def costs_of(self, allowed: Array, named: Array) -> Array:
        """By feature."""
        layout, costs = self._layout, np.zeros(len(self._layout.ordered))
        for feature in named.tolist():
            bins = slice(*layout.starts[feature : feature + 2])
            inside, with_missing = np.flatnonzero(allowed[bins][:-1]), allowed[bins][-1]
            if not layout.ordered[feature]:
                inside, with_missing = np.arange(np.count_nonzero(allowed[bins] & (layout.mass[bins] > 0))), False
            span = (inside[0], inside[-1] + 1) if len(inside) else (0, 0)
            costs[feature] = self._costs(*np.array([[feature], span[:1], span[1:], [with_missing]]))[0]
        return costs

    def _offer(self, feature: int) -> tuple[Array, Array, Array]:
        mass = self._layout.mass[slice(*self._layout.starts[feature : feature + 2])]
        if not self._layout.ordered[feature]:
            stop = np.arange(1, np.count_nonzero(mass) + 1)
            return 0 * stop, stop, 0 * stop
        first, stop = np.triu_indices(len(mass), 1)
        if not mass[-1]:
            return first, stop, 0 * stop
        return np.r_[first, first, 0], np.r_[stop, stop, 0], np.r_[0 * stop, 0 * stop + 1, 1]

    def _costs(self, feature: Array, first: Array, stop: Array, with_missing: Array) -> Array:
        layout = self._layout
        n_bins, has_missing = np.diff(layout.starts)[feature] - 1, layout.mass[layout.starts[feature + 1] - 1] > 0
        n_bounds = np.where(stop - first <= 1, n_bins > 1, (first > 0).astype(int) + (stop < n_bins))
        ranged = CHOICE * n_bounds * np.log(2 * np.maximum(n_bins, 1)) + OR_MISSING * with_missing * (stop > first)
        whole = (first == 0) & (stop == n_bins) & ((with_missing > 0) | ~has_missing)
        n_levels = np.add.reduceat(layout.mass > 0, layout.starts[:-1], dtype=int)[feature]
        n_listed = np.clip(np.minimum(stop, n_levels - stop), 0, None)
        ways = gammaln(n_levels + 1) - gammaln(n_listed + 1) - gammaln(n_levels - n_listed + 1)
        ordered = layout.ordered[feature]
        costs = np.where(ordered, ranged, CHOICE * ways + LISTED_VALUE * n_listed) + math.log(len(layout.ordered) + 1)
        return np.where(np.where(ordered, whole, stop == n_levels), 0.0, costs)
