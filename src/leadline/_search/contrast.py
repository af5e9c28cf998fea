"""The search for the rule within which a boolean column holds more often than outside it.

Rows come in strata that each have their own rates. A rule is worth its log-likelihood ratio, less the length of its
description, so a condition must earn its place. A beam replaces one feature's condition at a time by the best one
given the others, which may add, drop, widen or narrow.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc, xlogy

from leadline._search.evidence import Evidence, Layout, tally
from leadline._search.menu import Menu
from leadline._tables import Array

WIDTH, MAX_ROUNDS, PATIENCE = 6, 10, 2
STRATUM_COST = 1.5  # in nats, for a rate of its own
BREVITY = 0.006  # of the worth, for each nat: on many rows a condition can be significant and still add little
TIGHTNESS = 1e-6  # for each bin: of equal rules, the narrowest wins
N_SHORTLISTED = 16  # features of a wide table on which every condition is tried
EVERY_ROW = 2**62


class Scored(NamedTuple):
    allowed: Array
    worth: float


@dataclass(frozen=True)
class Contrast:
    strata: Sequence[Evidence]  # each counts hits and rows
    layout: Layout
    menu: Menu
    usable: Array  # by feature
    max_conditions: int
    barred: Evidence | None = None  # counts rows that no rule may match

    def best(self, start: Array | None = None, width: int = WIDTH) -> Scored:
        """With no rule better than none, the worth is at most 0."""
        free = np.ones(self.layout.starts[-1], bool)
        best, beam, stale = Scored(free, -math.inf), [free if start is None else start], 0
        expanded: set[bytes] = set()
        for _ in range(MAX_ROUNDS):
            expanded.update(allowed.tobytes() for allowed in beam)
            found = {move.allowed.tobytes(): move for allowed in beam for move in self._moves(allowed)}
            ranked = sorted(found.values(), key=lambda move: -move.worth)
            best, stale = (ranked[0], 0) if ranked and ranked[0].worth > best.worth + 1e-9 else (best, stale + 1)
            beam = [move.allowed for move in ranked if move.allowed.tobytes() not in expanded][:width]
            if stale >= min(PATIENCE, width) or not beam:
                break
        return best

    def _moves(self, allowed: Array) -> list[Scored]:
        """For the most promising features, the rule with the best condition on that feature."""
        menu, named = self.menu, self.layout.named(allowed).nonzero()[0]
        counts = np.array([self._tally(one, allowed, named) for one in self.strata], float)
        barred = np.zeros(len(allowed)) if self.barred is None else self._tally(self.barred, allowed, named)[1]
        order, own_costs = menu.order(self._lifts(counts), barred > 0), menu.costs_of(allowed, named)
        open_ = self.usable & ((own_costs > 0) | (len(named) < self.max_conditions))
        n_elsewhere = allowed.sum() - np.add.reduceat(allowed, self.layout.starts[:-1], dtype=int)

        def best_of(offered: Array, n_features: int) -> dict[int, float]:
            """The best condition of each of the best features, with the rule's worth."""
            chosen = np.flatnonzero(offered)
            if self.barred is not None:
                chosen = chosen[menu.sums(barred, order, chosen) == 0]
            if not len(chosen):
                return {}
            features = menu.feature[chosen]
            costs = menu.costs[chosen] + (own_costs.sum() - own_costs)[features]
            worths = worth(menu.sums(counts, order, chosen), self._totals) * np.exp(-BREVITY * costs) - costs
            worths -= TIGHTNESS * (menu.n_bins[chosen] + n_elsewhere[features])
            edges = np.flatnonzero(np.diff(features, prepend=-1, append=-1))
            promising = np.argsort(-np.maximum.reduceat(worths, edges[:-1]), kind="stable")[:n_features]
            places = [edges[at] + worths[edges[at] : edges[at + 1]].argmax() for at in promising]
            return {chosen[at]: worths[at] for at in places}

        if open_.sum() > 2 * N_SHORTLISTED:
            shortlist = menu.feature[list(best_of(open_[menu.feature] & menu.coarse, N_SHORTLISTED))]
            open_ &= np.isin(np.arange(len(open_)), [*shortlist, *named])
        moves = best_of(open_[menu.feature], WIDTH + len(named))
        return [Scored(menu.apply(allowed, choice, order), value) for choice, value in moves.items()]

    def _lifts(self, counts: Array) -> Array:
        """By bin: hits beyond those expected, for each row."""
        rates = self._totals[:, :1] / np.maximum(self._totals[:, 1:], 1)
        return np.asarray((counts[:, 0] - rates * counts[:, 1]).sum(axis=0) / (counts[:, 1].sum(axis=0) + 0.5))

    def _tally(self, evidence: Evidence, allowed: Array, named: Array) -> Array:
        counts = np.zeros((len(allowed), 2), np.float32)
        tally(evidence, self.layout.starts, allowed, named, np.arange(len(self.usable)), EVERY_ROW, counts)
        return counts.T

    @cached_property
    def _totals(self) -> Array:
        return np.array([one.amounts.sum(axis=0, dtype=float) for one in self.strata])


def gains(counts: Array, totals: Array) -> Array:
    """Log-likelihood ratios by stratum and rule, from hits and rows as (strata, 2, rules) and (strata, 2).

    Nothing is gained where hits are rarer within.
    """
    found = np.zeros((len(counts), counts.shape[2]))
    for gain, (hits, n), (all_hits, all_n) in zip(found, counts, totals, strict=True):
        above = np.flatnonzero(hits * all_n > all_hits * n)
        hits, n = hits[above], n[above]
        gain[above] = _fit(hits, n) + _fit(all_hits - hits, all_n - n) - _fit(all_hits, all_n)
    return found


def worth(counts: Array, totals: Array) -> Array:
    return np.asarray(np.maximum(gains(counts, totals) - STRATUM_COST, 0).sum(axis=0))


def _fit(hits: Array, n: Array) -> Array:
    return np.asarray(xlogy(hits, hits) + xlogy(n - hits, n - hits) - xlogy(n, n))


def p_value(inside: Array, hits: Array, groups: Array) -> float:
    """At least the chance of so many hits inside, if within each group they fell on its rows at random.

    That count is a sum of hypergeometric ones, and so of independent trials. From one above its mean, its tail is no
    heavier than that of the binomial with the same trials and mean (Hoeffding 1956).
    """
    n_rows, n_inside, n_hits = (np.bincount(groups, weights) for weights in (None, inside, hits))
    mean, trials = (n_inside * n_hits / np.maximum(n_rows, 1)).sum(), int(np.minimum(n_inside, n_hits).sum())
    seen = np.count_nonzero(inside & hits)
    return float(bdtrc(seen - 1, trials, mean / trials)) if seen >= mean + 1 else 1.0
