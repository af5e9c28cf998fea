"""Where labels depart from a small sample that can be trusted.

A model fitted to few rows is wrong in whole regions, so departures from it only suggest rules. A rule is confirmed on
trusted rows that the model never saw: within it they must agree with the model more often than the data's rows do. If
both are labelled alike that is down to chance, however poor the model is.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from leadline._compare.changes import Changes
from leadline._compare.finder import SAME_REGION, Criteria, Finder, Lead
from leadline._compare.learner import Guesser, Learner, Rows
from leadline._compare.sides import Side, label_side
from leadline._compare.terrain import Terrain
from leadline._errors import InputError
from leadline._models.default import MIN_ROWS
from leadline._rules.conditions import family
from leadline._search import p_value, risk_for
from leadline._spaces import TableSpace
from leadline._tables import Array, Column, Table, aligned, listing

MAX_SEARCHED_ROWS = 32_768
WIDESPREAD, WIDESPREAD_LEVEL = 0.3, 1e-4  # an excess of departures over all rows, and its chance
N_SEARCHES, N_LIKELY_LEADS, N_ERRATIC_LEADS = 3, 2, 2


def read_sample(pair: tuple[Any, Any], space: TableSpace) -> tuple[Table, Side]:
    table, labels = Table(pair[0], "trusted sample"), pair[1]
    features = [feature for feature, nameable in zip(space.features, space.nameable, strict=True) if nameable]
    if absent := [name for feature in features for name in feature.columns if name not in table.positions]:
        raise InputError(
            f"The trusted sample lacks these columns of the data: {listing(absent)}. Add them, or `exclude` them."
        )
    if len(table) < MIN_ROWS:
        raise InputError(f"The trusted sample has {len(table)} rows. It needs {MIN_ROWS}, and about 500 to be of use.")
    table.check_finite()
    for name in (name for feature in features for name in feature.columns):
        own, given = _families(space.table[name]), _families(table[name])
        if own and not set(given) <= set(own):
            raise InputError(
                f"Column {name!r} holds {' and '.join(own)} values in the data, but {' and '.join(given)} values in "
                "the trusted sample. Give it the same type in both."
            )
    table.require([labels] if isinstance(labels, str) else [], "`trusted`")
    column = table[labels] if isinstance(labels, str) else aligned(labels, table, "labels in `trusted`")
    return table, label_side("trusted", "trusted sample", column)


def _families(column: Column) -> list[str]:
    if column.missing.all():
        return []
    return sorted(set(map(family, column.levels))) if column.kind == "category" else [column.kind]


def spread(departures: Array) -> float:
    """The standard deviation of normal errors of this median size, which wrong labels hardly move."""
    return float(1.4826 * np.median(np.abs(departures)))


@dataclass(frozen=True)
class SampleSearch:
    terrain: Terrain  # of the searched rows
    data: Rows  # the same rows
    table: Table  # of the trusted rows
    trusted: Rows
    learner: Learner
    blank: Changes  # for its classes or tolerance
    criteria: Criteria

    def leads(self, rng: np.random.Generator) -> list[Lead]:
        """Confirmed rules that share no row. Three searches share the risk."""
        order = rng.permutation(len(self.table))
        first, second = order[::2], order[1::2]
        confirmed = [*self._departing(first, second), *self._departing(second, first), *self._erratic(order, rng)]
        return self._refitted(sorted(confirmed, key=lambda lead: lead.p_value), order) if confirmed else []

    def departs_throughout(self, rng: np.random.Generator) -> bool:
        """Swapped names or another unit leave no other rows for a rule to stand out from."""
        fitted, unseen = map(self.trusted.take, np.array_split(rng.permutation(len(self.table)), 2))
        guesser = self.learner.fit(fitted)
        trusted = self._changes(guesser, unseen)
        data = replace(self._changes(guesser, self.data), tolerance=trusted.tolerance)
        chance = _chance(data, np.ones(len(data), bool), trusted, np.ones(len(trusted), bool))
        return bool(chance <= WIDESPREAD_LEVEL and data.changed.mean() - trusted.changed.mean() >= WIDESPREAD)

    def _departing(self, fitted: Array, unseen: Array) -> Iterator[Lead]:
        """Where the data departs from a model of some trusted rows."""
        finder = self._finder(guesser := self.learner.fit(self.trusted.take(fitted)))
        return self._confirmed(finder.suggest(finder.everything), guesser, finder.changes, finder.everything, unseen)

    def _erratic(self, unseen: Array, rng: np.random.Generator) -> Iterator[Lead]:
        """Where the data's labels cannot be predicted. Partial faults need many trusted rows, and this uses up none."""
        thirds = rng.permutation(len(self.data.labels)) % 3  # to fit, to suggest and to test
        if len(thirds) < 3 * MIN_ROWS:
            return
        finder = self._finder(self.learner.fit(self.data.take(rng.permutation(np.flatnonzero(thirds == 0)))))
        leads = list(islice(finder.suggest(thirds == 1), N_ERRATIC_LEADS))
        outside = ~np.any([thirds == 2, *(lead.matched for lead in leads)], axis=0)
        if leads and outside.any():
            guesser = self.learner.fit(self.data.take(rng.permutation(np.flatnonzero(outside))))
            yield from self._confirmed(leads, guesser, self._changes(guesser, self.data), thirds == 2, unseen)

    def _confirmed(
        self, leads: Iterable[Lead], guesser: Guesser, changes: Changes, rows: Array, unseen: Array
    ) -> Iterator[Lead]:
        """Tested on those `rows` of the data, and the `unseen` trusted ones."""
        data, held_out, confidence = changes.take(rows), self.trusted.take(unseen), self.criteria.confidence
        trusted = replace(data, before=guesser(held_out).expected, after=held_out.labels)
        for number, lead in enumerate(leads, 1):
            chance = _chance(data, lead.matched[rows], trusted, lead.rule.matches(self.table)[unseen])
            if chance <= (risk := risk_for(number, confidence, N_LIKELY_LEADS) / N_SEARCHES):
                yield replace(lead, p_value=chance / risk * (1 - confidence))

    def _refitted(self, confirmed: list[Lead], order: Array) -> list[Lead]:
        """All trusted rows draw a region more sharply than half of them did."""
        finder = self._finder(self.learner.fit(self.trusted.take(order)))
        leads, changed = [], finder.changes.changed
        for refit in finder.suggest(finder.everything):
            if same := [lead for lead in confirmed if _overlap(lead, refit, changed) >= SAME_REGION]:
                leads.append(replace(refit, p_value=same[0].p_value))
                confirmed = [lead for lead in confirmed if not (lead.matched & refit.matched).any()]
            if not confirmed:
                break
        for lead in confirmed:
            if not any((lead.matched & other.matched).any() for other in leads):
                leads.append(lead)
        return leads

    def _finder(self, guesser: Guesser) -> Finder:
        return Finder(self.terrain, self._changes(guesser, self.data), self.criteria)

    def _changes(self, guesser: Guesser, rows: Rows) -> Changes:
        changes = replace(self.blank, before=guesser(rows).expected, after=rows.labels)
        if changes.tolerance is not None:
            changes = replace(changes, tolerance=max(changes.tolerance, 2 * spread(changes.after - changes.before)))
        return changes


def searched_part(space: TableSpace, rng: np.random.Generator) -> tuple[TableSpace, Array]:
    """A few hundred trusted rows can confirm no region so small that a sample of the data would miss it."""
    if len(space.table) <= MAX_SEARCHED_ROWS:
        return space, np.arange(len(space.table))
    rows = np.sort(rng.choice(len(space.table), MAX_SEARCHED_ROWS, replace=False))
    categorical = [f.name for f in space.features if f.kind == "category" and len(f.columns) == 1]
    return TableSpace(Table(space.table.take(rows)), replace(space.declared, categorical=categorical)), rows


def _chance(data: Changes, matched: Array, trusted: Changes, trusted_matched: Array) -> float:
    """Noise that is scattered everywhere is no finding, so the data is forgiven what it has in excess elsewhere."""
    elsewhere = data.changed[~matched], trusted.changed[~trusted_matched]
    excess = elsewhere[0].mean() - elsewhere[1].mean() if all(map(len, elsewhere)) else 0
    departs = data.changed[matched]
    departs &= departs.cumsum() > excess * len(departs)
    agrees = ~np.concatenate([trusted.changed[trusted_matched], departs])
    groups = np.concatenate([trusted.groups[trusted_matched], data.groups[matched]])
    return p_value(np.arange(len(agrees)) < trusted_matched.sum(), agrees, groups)


def _overlap(first: Lead, second: Lead, rows: Array) -> float:
    return float(
        (first.matched & second.matched & rows).sum() / max(int(((first.matched | second.matched) & rows).sum()), 1)
    )
