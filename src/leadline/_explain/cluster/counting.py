"""A result's figures on real rows, counted again over a whole Spark table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from pyspark.sql import functions as sql

from leadline._errors import InputError
from leadline._explain.cluster.answers import answered
from leadline._explain.cluster.expressions import all_of
from leadline._explain.cluster.frames import Reader
from leadline._explain.cluster.source import Counted
from leadline._explain.setting import Setting
from leadline._results import Anchor, Anchors, Audit, ClassCoverage, Region, Row, ShortRule, Status, Summary
from leadline._rules import Condition, Prediction, Rule

COUNTS_A_PASS, MAX_COUNTS = 500, 20_000
SAMPLE_NOTE = "Counts of rules and predictions are over the whole Spark table; groups and examples are from its sample."


@dataclass(frozen=True)
class Gives:
    prediction: Prediction


@dataclass(frozen=True)
class Outside:
    conditions: tuple[Condition, ...]


Term = Condition | Gives | Outside


def recount(result: Counted, frame: Any, setting: Setting) -> Counted:
    """A dry run finds all that has to be counted, so that the table is read and predicted once."""
    wanted: dict[tuple[Term, ...], int] = {}
    Tally(lambda *terms: wanted.setdefault(terms, 1)).result(result)
    if len(wanted) > MAX_COUNTS:
        raise InputError(f"These rules need {len(wanted):,} counts; the limit is {MAX_COUNTS:,}. Pass fewer anchors.")
    counts = _count(list(wanted), frame, setting)
    counted: Counted = Tally(lambda *terms: counts[terms]).result(result)
    return counted


def _count(wanted: Sequence[tuple[Term, ...]], frame: Any, setting: Setting) -> dict[tuple[Term, ...], int]:
    if not wanted:
        return {}
    names = {term: f"t{n}" for n, term in enumerate(dict.fromkeys(term for terms in wanted for term in terms))}
    predictions = [term.prediction for term in names if isinstance(term, Gives)]
    table = answered(frame, Reader.of(frame, setting.space.table), setting, predictions)
    meets = cache(table.matcher.condition)

    def expression(term: Term) -> Any:
        if isinstance(term, Outside):
            return ~all_of(map(meets, term.conditions))
        return table.hits[term.prediction] if isinstance(term, Gives) else meets(term)

    truths = table.rows.select([expression(term).alias(name) for term, name in names.items()])
    counts = [sql.expr(f"count_if({' AND '.join(map(names.__getitem__, terms)) or 'true'})") for terms in wanted]
    passes = [counts[start : start + COUNTS_A_PASS] for start in range(0, len(counts), COUNTS_A_PASS)]
    if len(passes) > 1:
        truths.persist()
    try:
        return dict(zip(wanted, (n for some in passes for n in truths.agg(*some).first()), strict=True))
    finally:
        truths.unpersist()


@dataclass(frozen=True)
class Tally:
    count: Callable[..., int]  # the rows on which all the terms hold

    def result(self, result: Anchor | Anchors | Summary) -> Any:
        if isinstance(result, Anchors):
            return replace(result, anchors=tuple(map(self._anchor, result)))
        return self._summary(result) if isinstance(result, Summary) else self._anchor(result)

    def _audit(self, audit: Audit) -> Audit:
        options = {**audit.options, "counted_on": repr("the whole Spark table")}
        return replace(audit, n_rows=self.count(), options=Row(options.items()))

    def _figures(self, conditions: Sequence[Condition], prediction: Prediction) -> dict[str, Any]:
        support, agreeing = self.count(*conditions), self.count(*conditions, Gives(prediction))
        return {"observed_precision": agreeing / support if support else None, "coverage": support / self.count()}

    def _anchor(self, anchor: Anchor) -> Anchor:
        if not anchor._has_rule:
            return replace(anchor, audit=self._audit(anchor.audit))
        conditions, prediction = anchor.rule.conditions, anchor.prediction
        support, agreeing = self.count(*conditions), self.count(*conditions, Gives(prediction))
        fails = anchor.certified and support and agreeing / support < anchor.audit.min_precision
        steps = [replace(step, **self._figures(conditions[:n], prediction)) for n, step in enumerate(anchor.steps, 1)]
        return replace(
            anchor,
            status=Status.IMPRECISE if fails else anchor.status,
            audit=self._audit(anchor.audit),
            support=support,
            agreeing=agreeing,
            base_rate=self.count(Gives(prediction)) / self.count(),
            steps=tuple(steps),
            alternatives=tuple(self._short(short, prediction) for short in anchor.alternatives),
        )

    def _short(self, short: ShortRule, prediction: Any) -> ShortRule:
        conditions = short.rule.conditions
        return replace(short, support=self.count(*conditions), **self._figures(conditions, prediction))

    def _summary(self, summary: Summary) -> Summary:
        lines, right, left = [], [], list[Term]()
        for line in summary.lines:
            conditions, prediction = line.anchor.rule.conditions, line.anchor.prediction
            added, shares = self.count(*left, *conditions), tuple(self.count(c) / self.count() for c in conditions)
            lines.append(replace(line, anchor=self._anchor(line.anchor), added_rows=added, condition_coverages=shares))
            right.append((prediction, self.count(*left, *conditions, Gives(prediction))))
            left.append(Outside(conditions))
        classes = [
            ClassCoverage(p, self.count(Gives(p)), sum(n for q, n in right if q == p), self.count(*left, Gives(p)))
            for p in (one.prediction for one in summary.classes)
        ]
        return replace(
            summary,
            lines=tuple(lines),
            audit=self._audit(summary.audit),
            agreeing=sum(n for _, n in right),
            classes=tuple(classes),
            uncovered=tuple(self._region(region.rule, left) for region in summary.uncovered),
            tendencies=tuple(self._short(short, summary.prediction) for short in summary.tendencies),
            note=f"{summary.note.removesuffix(SAMPLE_NOTE).strip()} {SAMPLE_NOTE}".strip(),
        )

    def _region(self, rule: Rule, left: Sequence[Term]) -> Region:
        return Region(rule, self.count(*rule.conditions), self.count(*left, *rule.conditions))
