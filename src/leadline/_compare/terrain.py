"""A table's rows as the search for changes sees them: binned, and with their exact values for the last touch."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from leadline._compare.changes import Stratum
from leadline._rules import Among, Condition, Range, Rule
from leadline._search import Contrast, Evidence, Menu, Rows, worth
from leadline._spaces import Cut, Grid, TableSpace, cut_between, evenly_binned
from leadline._tables import Array, Column

N_BINS = 32
MAX_SEARCHED_ROWS = 131_072
NEAR_BEST, IDLE_SHARE = 1e-6, 0.25


class Terrain:
    """Sets of rows are boolean arrays over the whole table."""

    def __init__(self, space: TableSpace, max_conditions: int, rng: np.random.Generator) -> None:
        self.space, self.max_conditions = space, max_conditions
        self._searched = rng.permutation(len(space.table))

    @cached_property
    def grid(self) -> Grid:
        return evenly_binned(self.space, N_BINS)

    @cached_property
    def _menu(self) -> Menu:
        return Menu(self.grid.layout)

    def contrast(self, strata: Sequence[Stratum], rows: Array) -> Contrast:
        """Of a large table the search sees a sample, which keeps hits for as long as they are the rarer kind."""
        hits = np.any([stratum.hits for stratum in strata], axis=0)
        weights = np.zeros(len(rows))
        for kind in (rows & hits, rows & ~hits):
            members = self._searched[kind[self._searched]]
            weights[members[: MAX_SEARCHED_ROWS // 2]] = max(len(members) / (MAX_SEARCHED_ROWS // 2), 1)
        evidence = [self._evidence(weights * one.rows, one.hits) for one in strata]
        return Contrast(evidence, self.grid.layout, self._menu, self.space.nameable, self.max_conditions)

    def barring(self, contrast: Contrast, rows: Array) -> Contrast:
        return replace(contrast, barred=self._evidence(rows, rows)) if rows.any() else contrast

    def _evidence(self, weights: Array, hits: Array) -> Evidence:
        rows = np.flatnonzero(weights)
        binned = Rows.of(self.grid.code_rows(rows), self.grid.layout)
        return binned.counting(weights[rows] * hits[rows], weights[rows])

    def sharpened(self, allowed: Array, strata: Sequence[Stratum], rows: Array, barred: Array) -> Rule:
        """The rule with each bound at its best value, which may lie within a bin; the narrowest condition first."""
        conditions = list(self.grid.rule(allowed).conditions)
        for _ in range(2):
            for place, condition in enumerate(conditions):
                if isinstance(condition, Range) and self._is_binned(condition):
                    others = self.space.matches(Rule((*conditions[:place], *conditions[place + 1 :])))
                    scan = Scan(self._column(condition), strata, rows, others, barred)
                    for upper in (False, True):
                        conditions[place] = condition = scan.best(condition, self.space.meets(condition), upper=upper)
        return Rule(tuple(sorted(conditions, key=lambda condition: self.space.meets(condition).sum())))

    def closed(self, rule: Rule, concerned: Array) -> Rule:
        """The rule with a further bound where much of an open range holds none of the rows `concerned`."""
        conditions, matched = list(rule.conditions), self.space.matches(rule)
        for place, condition in enumerate(conditions):
            if not isinstance(condition, Range) or condition.feature in self.space.declared.cuts:
                continue
            column = self._column(condition)
            values, among = (column.values[rows & ~column.missing] for rows in (matched, matched & concerned))
            if not len(among):
                continue
            below, above = values[values < among.min()], values[values > among.max()]
            if condition.low is None and len(below) >= IDLE_SHARE * len(values):
                conditions[place] = _bounded(condition, cut_between(below.max(), among.min()), upper=False)
            if condition.high is None and len(above) >= IDLE_SHARE * len(values):
                conditions[place] = _bounded(condition, cut_between(among.max(), above.min()), upper=True)
        return Rule(tuple(conditions))

    def log_rivals(self, rule: Rule) -> float:
        """The log of a weight for each rule, such that the inverse weights of all rules sum to at most 1."""
        n_features, total = len(self.space.features), math.log(self.max_conditions)
        for condition in rule.conditions:
            axis = self.grid.axes[self.space.feature_numbers[condition.feature]]
            n_values = len(getattr(axis, "distinct", ())) + axis.n_bins
            n_chosen = len(condition.values) if isinstance(condition, Among) else 1
            n_chosen += isinstance(condition, Range) and None not in (condition.low, condition.high)
            total += math.log(n_features * 16 * n_chosen * (n_chosen + 1) * math.comb(n_values, n_chosen))
        return total - math.lgamma(len(rule.conditions) + 1)

    def _column(self, condition: Condition) -> Column:
        return self.space.columns[self.space.feature_numbers[condition.feature]]

    def _is_binned(self, condition: Condition) -> bool:
        axis = self.grid.axes[self.space.feature_numbers[condition.feature]]
        return len(getattr(axis, "distinct", ())) >= axis.n_bins and condition.feature not in self.space.declared.cuts


class Scan:
    """All places for the bounds of one range, among the rows that meet the rule's other conditions."""

    def __init__(self, column: Column, strata: Sequence[Stratum], rows: Array, others: Array, barred: Array) -> None:
        self._totals = np.array([[(one.hits & rows).sum(), (one.rows & rows).sum()] for one in strata], float)
        chosen = np.flatnonzero(others & (rows | barred))
        self._present = present = chosen[~column.missing[chosen]]
        self._values, self._ranks = np.unique(column.values[present], return_inverse=True)
        flags = [flag & rows for one in strata for flag in (one.hits, one.rows)] + [barred]
        counts = np.array([np.bincount(self._ranks, flag[present], len(self._values)) for flag in flags])
        self._running = np.column_stack([np.zeros(len(flags)), counts.cumsum(axis=1)])
        self._missing = np.array([flag[chosen].sum() - flag[present].sum() for flag in flags])

    def best(self, condition: Range, met: Array, *, upper: bool) -> Range:
        if (condition.high if upper else condition.low) is None:
            return condition
        inside = self._ranks[met[self._present]]
        if not len(inside):
            return condition
        first, stop = inside.min(), inside.max() + 1
        places = np.arange(first + 1, len(self._values)) if upper else np.arange(1, stop)
        sums = np.abs(self._running[:, places] - self._running[:, [first if upper else stop]])
        sums += condition.or_missing * self._missing[:, None]
        worths = np.where(sums[-1] > 0, -1, worth(sums[:-1].reshape(len(self._totals), 2, -1), self._totals))
        if not len(places) or worths.max() <= 0:
            return condition
        tied = places[worths >= worths.max() - NEAR_BEST]
        last = tied[-1] if tied[-1] - tied[0] < len(tied) else tied[0]
        return _bounded(condition, cut_between(self._values[tied[0] - 1], self._values[last]), upper=upper)


def _bounded(condition: Range, cut: Cut, *, upper: bool) -> Range:
    if upper:
        return replace(condition, high=cut.value, high_closed=cut.strict)
    return replace(condition, low=cut.value, low_closed=not cut.strict)
