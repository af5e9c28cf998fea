"""The search for a rule around one row: where, near these bins, does the boolean column hold?"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from leadline._search.climb import climb
from leadline._search.evidence import Evidence, Layout, Rows
from leadline._search.sketch import N_DONORS, Sketch, fit
from leadline._search.value import Goal
from leadline._tables import Array

# Schedules of pressure. Starting low finds wide rules; starting high finds short ones.
WIDE_FIRST, ONWARD = np.array([1.0, 2, 3, 5, 10, 30]), np.array([3.0, 5, 10, 30])
TIGHT_FIRST, SHORT = np.array([30.0]), np.array([6.0])
SKETCH_ROWS = 512
FIRST_FIT, REFIT = (0.3, 10), (2.0, 3)  # stiffness and sweeps
LEARNED_MARGIN, MARGIN_AFTER_FAILURE = 0.8, 0.75


class Candidate(NamedTuple):
    allowed: Array
    refuted: Array  # bins in which the rule mostly fails: it is not the reason for a row in one of them
    value: float
    excess: float

    @property
    def promising(self) -> bool:
        return self.excess <= 1


@dataclass(frozen=True)
class Search:
    real: Evidence  # counts misses and hits
    changed: Evidence  # counts misses, and the misses that the sketch expects
    sketch: Sketch
    layout: Layout
    goal: Goal
    usable: Array  # by feature: its condition may be moved
    bounds: Array  # by bin: a rule that every candidate stays within

    @classmethod
    def over(
        cls,
        real: Rows,
        real_hits: Array,
        pool: Rows,
        pool_hits: Array,
        goal: Goal,
        usable: Array,
        rng: np.random.Generator,
    ) -> "Search":
        layout, n_fitted = real.layout, len(pool_hits)
        codes = np.concatenate([pool.codes, real.codes[:n_fitted]])
        hits = np.concatenate([pool_hits, real_hits[:n_fitted]])
        weights, expected = np.zeros(len(layout.mass)), np.empty(len(hits))
        fit(codes, hits, layout, _features(usable), *FIRST_FIT, weights, expected)
        chances = rng.integers(N_DONORS, size=(len(usable), SKETCH_ROWS), dtype=np.uint8)
        return cls(
            real.counting(~real_hits, real_hits),
            pool.counting(~pool_hits, expected[:n_fitted]),
            Sketch(weights, _sketch_bins(real.codes), chances),
            layout,
            goal,
            usable,
            np.ones(len(weights), bool),
        )

    def learn(self, codes: Array, hits: Array) -> "Search":
        """The search with these samples in place of the pool, and its sketch bent towards them."""
        weights, expected = self.sketch.weights.copy(), np.empty(len(hits))
        fit(codes, hits, self.layout, _features(self.usable), *REFIT, weights, expected)
        changed = Rows.of(codes, self.layout).counting(~hits, expected)
        goal = self.goal._replace(changed_odds=self.goal.changed_odds * LEARNED_MARGIN)
        return replace(self, changed=changed, sketch=self.sketch._replace(weights=weights), goal=goal)

    def within(self, bounds: Array, n_failures: int, n_real_failures: int) -> "Search":
        """The search for a narrower rule. Its margins grow with each failure, so that failures do not go on."""
        goal = self.goal._replace(
            changed_odds=self.goal.changed_odds * MARGIN_AFTER_FAILURE ** min(n_failures - 1, 8),
            real_odds=self.goal.real_odds * MARGIN_AFTER_FAILURE**n_real_failures,
        )
        return replace(self, bounds=bounds, goal=goal)

    def regrid(self, real: Rows, pool: Rows, parents: Array) -> "Search":
        """The same search on finer bins, given its rows coded anew and the old bin that each new one lies in."""
        return replace(
            self,
            real=real.counting(*self.real.amounts.T),
            changed=pool.counting(*self.changed.amounts[: len(pool.codes)].T),
            sketch=Sketch(self.sketch.weights[parents], _sketch_bins(real.codes), self.sketch.chances),
            layout=real.layout,
            bounds=self.bounds[parents],
        )

    def around(self, own: Array, start: Array, pressures: Array = WIDE_FIRST) -> Candidate:
        """The best rule for a row in the bins `own`."""
        found = self._climb(own, start, pressures)
        doubted = np.flatnonzero(found.refuted[own] & self.usable)
        n_named = np.count_nonzero(~np.logical_and.reduceat(start, self.layout.starts[:-1]))
        if not found.promising or not len(doubted) or n_named >= self.goal.max_conditions:
            return found
        # The rule holds elsewhere but not for rows like this one. Find what decides among those, then let go.
        others = replace(self, usable=self.usable & (np.arange(len(own)) != doubted[0]))
        pinned = others.around(own, self.pin(start, doubted[0], own), pressures)
        loosened = self._climb(own, pinned.allowed, TIGHT_FIRST)
        return loosened if loosened.promising and not (loosened.refuted[own] & self.usable).any() else pinned

    def short(self, own: Array, n_conditions: int, least_coverage: float) -> Array:
        """A rule of few conditions that gives up much of its coverage, but not all, for precision."""
        n_conditions = min(n_conditions, self.goal.max_conditions)
        goal = self.goal._replace(max_conditions=n_conditions, blend=0.0, floor=-least_coverage)
        return replace(self, goal=goal)._climb(own, self.bounds, SHORT).allowed

    def effects(self, allowed: Array) -> Array:
        """How far each feature's condition moves the sketch's mean logit."""
        mass, firsts = self.layout.mass + 1e-12, self.layout.starts[:-1]
        shares = allowed * mass / np.repeat(np.add.reduceat(allowed * mass, firsts), np.diff(self.layout.starts))
        return np.add.reduceat((shares - mass) * self.sketch.weights, firsts)

    def pin(self, allowed: Array, feature: int, own: Array) -> Array:
        pinned = allowed.copy()
        pinned[slice(*self.layout.starts[feature : feature + 2])] = False
        pinned[own[feature]] = True
        return pinned

    def _climb(self, own: Array, start: Array, pressures: Array) -> Candidate:
        rule, refuted = start.copy(), np.zeros(len(start), bool)
        pressures = pressures if self.usable.any() else pressures[:0]
        evidence = self.real, self.changed, self.sketch, self.layout
        scores = climb(*evidence, self.goal, own, _features(self.usable), self.bounds, pressures, rule, refuted)
        return Candidate(rule, refuted, *scores)


def _features(usable: Array) -> Array:
    """Never empty: the kernels read their totals from the first."""
    return usable.nonzero()[0] if usable.any() else np.zeros(1, np.int64)


def _sketch_bins(codes: Array) -> Array:
    return np.ascontiguousarray(np.resize(codes[:SKETCH_ROWS], (SKETCH_ROWS, codes.shape[1])).T)
