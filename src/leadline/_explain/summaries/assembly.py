"""From chosen anchors to a summary: every figure that is counted on the reference rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from leadline._errors import InputError
from leadline._explain.reference import Reference
from leadline._explain.summaries.groups import compare_groups, read_sensitive
from leadline._explain.summaries.judging import Court
from leadline._explain.summaries.leftovers import short_rules
from leadline._results import Anchor, ClassCoverage, Line, Region, ShortRule, Summary
from leadline._rules import Between, Near, Outputs, Prediction
from leadline._search import Offer, Rows, Search, arrange
from leadline._spaces import Grid
from leadline._tables import Array, aligned, listing

MAX_CLASSES = 1000
MUCH_LEFT = 0.2  # of the one class summarized, from which tendencies are listed


class Assembly:
    """Reads the user's extra columns at once, so that a mistake in them is reported before the search."""

    def __init__(self, reference: Reference, target: Prediction | None, sensitive: Any, labels: Any) -> None:
        self.reference, self.target = reference, target
        defaults = reference.reading.defaults
        if len(defaults) > MAX_CLASSES:
            raise InputError(f"There are {len(defaults):,} different predictions; a summary takes {MAX_CLASSES:,}.")
        known = defaults if target is None or target in defaults else (target,)
        self.predictions = sorted((p for p in known if reference.hits(p).any()), key=lambda p: -reference.hits(p).sum())
        self.wanted = self.predictions if target is None else [target]
        self._sensitive = read_sensitive(sensitive, reference.space)
        self._labels = None if labels is None else self._read_labels(labels)

    def check_wanted(self) -> None:
        if self.wanted[0] not in self.predictions:
            raise InputError("No reference row has that prediction, so there is nothing to summarize.")

    def arranged(self, anchors: Sequence[Anchor]) -> list[Anchor]:
        offers = []
        for anchor in anchors:
            matched = self.reference.count(anchor.rule, anchor.prediction).matched
            hits = self.reference.hit_bits(anchor.prediction)
            offers.append(Offer(matched & hits, matched & ~hits, 0, 1))
        return [anchors[number] for number in arrange(offers, self.reference.options.min_precision)]

    def summary(
        self, anchors: Sequence[Anchor], method: str, grid: Grid, search: Search, court: Court | None
    ) -> Summary:
        """`search` is for the first of the wanted predictions."""
        reference, space = self.reference, self.reference.space
        covered, right, lines = np.zeros(len(space.table), bool), np.zeros(len(space.table), bool), []
        for anchor in anchors:
            matched = space.matches(anchor.rule)
            shares = tuple(float(space.meets(condition).mean()) for condition in anchor.rule.conditions)
            lines.append(Line(anchor, int((matched & ~covered).sum()), shares, self._accuracy(anchor, matched)))
            right |= matched & ~covered & reference.hits(anchor.prediction)
            covered |= matched
        groups = [
            g for one in self._sensitive for g in compare_groups(reference, one, self.predictions, covered, court)
        ]
        tendencies = self._tendencies(right, grid, search, court) if self.target is not None else ()
        named = dict.fromkeys(condition.feature for anchor in anchors for condition in anchor.rule.conditions)
        return Summary(
            lines=tuple(lines),
            audit=reference.audit,
            method=method,
            prediction=self.target,
            agreeing=int(right.sum()),
            classes=tuple(
                ClassCoverage(p, *(int((reference.hits(p) & rows).sum()) for rows in (True, right, ~covered)))
                for p in self.predictions
            ),
            domains=tuple(map(space.domain, named)),
            uncovered=self._regions(~covered, grid, search) if self.target is None else (),
            tendencies=tendencies,
            groups=tuple(groups),
            model_rows=court.account.spent if court else 0,
            shortfall=court.shortfall if court else None,
        )

    def _read_labels(self, labels: Any) -> tuple[Array, Array]:
        column = aligned(labels, self.reference.space.table, "labels")
        if not self.reference.reading.has_classes:
            if column.kind != "number" or isinstance(self.target, Outputs):
                raise InputError("The model predicts a number, so labels must be one column of numbers.")
            return column.values, ~column.missing
        column = column.as_categories()
        if set(column.levels).isdisjoint(self.reference.reading.defaults):
            raise InputError(
                f"The labels ({listing(column.levels)}) share no value with the model's classes "
                f"({listing(self.reference.reading.defaults)}). Give them the model's names."
            )
        return np.array(column.levels, object)[column.values], ~column.missing

    def _accuracy(self, anchor: Anchor, matched: Array) -> float | None:
        if self._labels is None or not len(labels := self._labels[0][matched & self._labels[1]]):
            return None
        band = anchor.prediction if isinstance(anchor.prediction, Between | Near) else None
        return float(np.mean(band.contains(labels) if band else labels == anchor.prediction))

    def _regions(self, uncovered: Array, grid: Grid, search: Search) -> tuple[Region, ...]:
        rng, hits = self.reference.rng("uncovered"), uncovered[self.reference.searched_rows]
        if not hits.any() or hits.all():
            return ()
        rows = Rows(search.real.codes, search.real.up_to, search.layout)
        observed = Search.observing(rows, hits, search.goal, search.usable, rng)
        rules = [grid.readable(allowed, observed.effects(allowed)) for allowed in short_rules(observed, hits, rng)]
        matches = map(self.reference.space.matches, rules)
        return tuple(
            Region(rule, int(m.sum()), int((m & uncovered).sum())) for rule, m in zip(rules, matches, strict=True)
        )

    def _tendencies(self, right: Array, grid: Grid, search: Search, court: Court | None) -> tuple[ShortRule, ...]:
        reference, target = self.reference, self.wanted[0]
        left = reference.hits(target) & ~right
        if left.sum() <= MUCH_LEFT * reference.hits(target).sum():
            return ()
        found = short_rules(search, left[reference.searched_rows], reference.rng("tendencies"))
        rules = [grid.readable(allowed, search.effects(allowed)) for allowed in found]
        growing = court.run([court.trial(target).grow(*rules)])[0] if court else None
        counts = [reference.count(rule, target) for rule in rules]
        return tuple(
            ShortRule(c.rule, steps[-1] if steps else None, c.agreeing / c.support, c.support / len(right), c.support)
            for c, steps in zip(counts, growing or [None] * len(rules), strict=True)
        )
