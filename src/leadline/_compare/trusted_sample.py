"""Where labels depart from a small sample that can be trusted.

A model fitted to few rows is wrong in whole regions, so departures from it only suggest rules. A rule is confirmed on
trusted rows that the model never saw: within it they must agree with the model more often than the data's rows do. If
both are labelled alike that is down to chance, however poor the model is.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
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
N_LIKELY_LEADS = 3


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
        if own and given and own != given:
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
        """Confirmed rules that share no row. Each half of the trusted rows suggests in turn, with half of the risk."""
        order = rng.permutation(len(self.table))
        halves = order[::2], order[1::2]
        confirmed = [lead for fitted, unseen in (halves, halves[::-1]) for lead in self._confirmed(fitted, unseen)]
        return self._refitted(sorted(confirmed, key=lambda lead: lead.p_value), order) if confirmed else []

    def _confirmed(self, fitted: Array, unseen: Array) -> Iterator[Lead]:
        guesser, confidence = self.learner.fit(self.trusted.take(fitted)), self.criteria.confidence
        finder, held_out = self._finder(guesser), self.trusted.take(unseen)
        data = finder.changes
        trusted = replace(data, before=guesser(held_out).expected, after=held_out.labels)
        for number, lead in enumerate(finder.suggest(finder.everything), 1):
            chance = _chance(data.take(lead.matched), trusted.take(lead.rule.matches(self.table)[unseen]))
            if chance <= (risk := risk_for(number, confidence, N_LIKELY_LEADS) / 2):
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
        changes = replace(self.blank, before=guesser(self.data).expected, after=self.data.labels)
        if changes.tolerance is not None:
            changes = replace(changes, tolerance=max(changes.tolerance, 2 * spread(changes.after - changes.before)))
        return Finder(self.terrain, changes, self.criteria)


def searched_part(space: TableSpace, rng: np.random.Generator) -> tuple[TableSpace, Array]:
    """A few hundred trusted rows can confirm no region so small that a sample of the data would miss it."""
    if len(space.table) <= MAX_SEARCHED_ROWS:
        return space, np.arange(len(space.table))
    rows = np.sort(rng.choice(len(space.table), MAX_SEARCHED_ROWS, replace=False))
    categorical = [f.name for f in space.features if f.kind == "category" and len(f.columns) == 1]
    return TableSpace(Table(space.table.take(rows)), replace(space.declared, categorical=categorical)), rows


def _chance(data: Changes, trusted: Changes) -> float:
    is_trusted = np.arange(len(trusted) + len(data)) < len(trusted)
    agrees, groups = ~np.concatenate([trusted.changed, data.changed]), np.concatenate([trusted.groups, data.groups])
    return p_value(is_trusted, agrees, groups)


def _overlap(first: Lead, second: Lead, rows: Array) -> float:
    return float(
        (first.matched & second.matched & rows).sum() / max(((first.matched | second.matched) & rows).sum(), 1)
    )
