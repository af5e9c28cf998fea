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
TIGHT_FIRST = np.array([30.0])
SKETCH_ROWS = 512
FIRST_FIT, REFIT = (0.3, 10), (2.0, 3)  # stiffness and sweeps
MARGIN_AFTER_FAILURE = 0.75
STARK = 20.0
MAX_FITTED = 16384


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
    wanted: Evidence  # the real rows on which coverage counts; with no rows, all do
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
    ) -> Search:
        layout, n_fitted = real.layout, len(pool_hits)
        codes = np.concatenate([pool.codes, real.codes[:n_fitted]])
        hits = np.concatenate([pool_hits, real_hits[:n_fitted]])
        weights, expected = np.zeros(len(layout.mass)), np.empty(len(hits))
        fit(codes, hits, layout, _features(usable), *FIRST_FIT, weights, expected)
        chances = rng.integers(N_DONORS, size=(len(usable), SKETCH_ROWS), dtype=np.uint8)
        return cls(
            real.counting(~real_hits, real_hits),
            pool.counting(~pool_hits, expected[:n_fitted]),
            _nothing(layout),
            Sketch(weights, _sketch_bins(real.codes), chances),
            layout,
            goal,
            usable,
            np.ones(len(weights), bool),
        )

    @classmethod
    def observing(cls, real: Rows, hits: Array, goal: Goal, usable: Array, rng: np.random.Generator) -> Search:
        """A search on real rows alone, for a column that no model stands behind."""
        some = Rows.of(real.codes[:MAX_FITTED], real.layout)
        return cls.over(real, hits, some, hits[:MAX_FITTED], goal._replace(changed_odds=np.inf, blend=0.0), usable, rng)

    @property
    def hits(self) -> Array:
        """By real row."""
        return self.real.amounts[:, 1] > 0

    def bins(self, rows: Array) -> Array:
        """The bins of these real rows, as `around` takes them."""
        return np.asarray(self.real.codes[rows] + self.layout.starts[:-1])

    def wanting(self, misses: Array, hits: Array) -> Search:
        """The search in which only these real rows count for and against a rule's coverage."""
        rows = np.flatnonzero(misses | hits)
        share, wanted = len(rows) / len(hits), Rows.of(self.real.codes.take(rows, axis=0), self.layout)
        return replace(self, wanted=wanted.counting(share * misses.take(rows), share * hits.take(rows)))

    def learn(self, codes: Array, hits: Array, margin: float = 1.0) -> Search:
        """The search with these samples in place of the pool, and its sketch bent towards them."""
        weights, expected = self.sketch.weights.copy(), np.empty(len(hits))
        fit(codes, hits, self.layout, _features(self.usable), *REFIT, weights, expected)
        changed = Rows.of(codes, self.layout).counting(~hits, expected)
        goal = self.goal._replace(changed_odds=self.goal.changed_odds * margin)
        return replace(self, changed=changed, sketch=self.sketch._replace(weights=weights), goal=goal)

    def within(self, bounds: Array, n_failures: int, n_real_failures: int) -> Search:
        """The search for a narrower rule. Its margins grow with each failure, so that failures do not go on."""
        goal = self.goal._replace(
            changed_odds=self.goal.changed_odds * MARGIN_AFTER_FAILURE ** min(n_failures - 1, 8),
            real_odds=self.goal.real_odds * MARGIN_AFTER_FAILURE**n_real_failures,
        )
        return replace(self, bounds=bounds, goal=goal)

    def regrid(self, real: Rows, pool: Rows, parents: Array) -> Search:
        """The same search on finer bins, given its rows coded anew and the old bin that each new one lies in."""
        return replace(
            self,
            real=real.counting(*self.real.amounts.T),
            changed=pool.counting(*self.changed.amounts[: len(pool.codes)].T),
            sketch=Sketch(self.sketch.weights[parents], _sketch_bins(real.codes), self.sketch.chances),
            wanted=_nothing(real.layout),
            layout=real.layout,
            bounds=self.bounds[parents],
        )

    def around(self, own: Array, start: Array, pressures: Array = WIDE_FIRST) -> Candidate:
        """The best rule for a row in the bins `own`."""
        found = self._climb(own, start, pressures)
        doubted = self._doubted(own, found)
        if not len(doubted) or self._n_named(start) >= self.goal.max_conditions:
            return found
        # The rule holds elsewhere but not for rows like this one. Find what decides among those, then let go.
        others = replace(self, usable=self.usable & (np.arange(len(own)) != doubted[0]))
        pinned = others.around(own, self.pin(start, doubted[0], own), pressures)
        loosened = self._climb(own, pinned.allowed, TIGHT_FIRST)
        return loosened if loosened.promising and not len(self._doubted(own, loosened)) else pinned

    def refutes(self, own: Array, allowed: Array) -> bool:
        """Whether the rule mostly fails on rows that share one of the bins `own`."""
        return len(self._doubted(own, self._climb(own, allowed, ONWARD[:0]))) > 0

    def free(self, allowed: Array, feature: int) -> Array:
        freed = allowed.copy()
        freed[slice(*self.layout.starts[feature : feature + 2])] = True
        return freed

    def short(self, own: Array, n_conditions: int, least_coverage: float, pressure: float) -> Candidate:
        """A rule of few conditions that gives up much of its coverage, but not all, for precision."""
        n_conditions = min(n_conditions, self.goal.max_conditions)
        goal = self.goal._replace(max_conditions=n_conditions, blend=0.0, floor=-least_coverage)
        return replace(self, goal=goal)._climb(own, self.bounds, np.array([pressure]))

    def matching(self, allowed: Array) -> Array:
        """The real rows that a rule matches, as a bitset."""
        following = np.append(allowed[1:], False)
        following[self.layout.starts[1:] - 1] = False
        edges = np.flatnonzero(allowed != following)
        meets = np.bitwise_xor.reduceat(self.real.up_to[edges], edges.searchsorted(self.layout.starts[:-1]))
        return np.asarray(np.bitwise_and.reduce(meets))

    def effects(self, allowed: Array) -> Array:
        """How far each feature's condition moves the sketch's mean logit."""
        mass, weights = self.layout.mass + 1e-12, self.sketch.weights
        kept = allowed * mass
        within, share, overall = np.add.reduceat(
            [kept * weights, kept, mass * weights], self.layout.starts[:-1], axis=1
        )
        return np.asarray(within / share - overall)

    def pin(self, allowed: Array, feature: int, own: Array) -> Array:
        pinned = allowed.copy()
        pinned[slice(*self.layout.starts[feature : feature + 2])] = False
        pinned[own[feature]] = True
        return pinned

    def _doubted(self, own: Array, candidate: Candidate) -> Array:
        """The usable features on which the row lies in a refuted bin."""
        return np.flatnonzero(candidate.refuted[own] & self.usable)

    def _n_named(self, allowed: Array) -> int:
        return int(np.count_nonzero(self.layout.named(allowed)))

    def _climb(self, own: Array, start: Array, pressures: Array) -> Candidate:
        rule, risks = start.copy(), np.empty(len(start))
        pressures = pressures if self.usable.any() else pressures[:0]
        evidence = self.real, self.changed, self.wanted, self.sketch, self.layout
        value, excess = climb(*evidence, self.goal, own, _features(self.usable), self.bounds, pressures, rule, risks)
        # A rule that is still far from its goal fails often in many bins, so only a stark failure singles one out.
        refuted = risks > (1 if excess <= 1 else STARK if excess < STARK else np.inf)
        return Candidate(rule, refuted, value, excess)


def _nothing(layout: Layout) -> Evidence:
    return Rows.of(np.zeros((0, len(layout.ordered)), np.uint8), layout).counting(np.zeros(0), np.zeros(0))


def _features(usable: Array) -> Array:
    """Never empty: the kernels read their totals from the first."""
    return usable.nonzero()[0] if usable.any() else np.zeros(1, np.int64)


def _sketch_bins(codes: Array) -> Array:
    return np.ascontiguousarray(np.resize(codes[:SKETCH_ROWS], (SKETCH_ROWS, codes.shape[1])).T)
