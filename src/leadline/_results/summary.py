"""A whole model in a few rules."""

from dataclasses import dataclass
from typing import Any

from leadline._report import View
from leadline._results.anchor import Anchor, ShortRule
from leadline._results.audit import Audit
from leadline._results.rule_list import RuleList
from leadline._results.status import Status
from leadline._rules import Domain, Prediction, Rule, to_dmn, to_sql
from leadline._tables import Array, as_table


@dataclass(frozen=True)
class Earlier:
    """A rule's figures in the summary that was tested again."""

    certified: bool
    precision: float | None
    observed_precision: float | None
    coverage: float | None


@dataclass(frozen=True)
class Line:
    """A rule in its place in a summary."""

    anchor: Anchor
    added_rows: int  # the reference rows that it is the first to match
    condition_coverages: tuple[float, ...]  # of each condition alone
    accuracy: float | None = None  # against the true labels of the rows that it matches
    earlier: Earlier | None = None


@dataclass(frozen=True)
class ClassCoverage:
    prediction: Prediction
    n_rows: int
    covered: int  # those of them to which the summary gives this prediction
    uncovered: int  # those that no rule matches

    @property
    def coverage(self) -> float:
        return self.covered / self.n_rows


@dataclass(frozen=True)
class Region:
    """Where uncovered rows lie."""

    rule: Rule
    n_rows: int
    uncovered: int


@dataclass(frozen=True)
class Group:
    """The rows with one value, or one range of values, in a sensitive column."""

    column: str
    label: str
    n_rows: int
    rates: tuple[float, ...]  # of each of the summary's `classes`
    coverage: float
    flips: float | None  # how often the decision changes when only this column does


@dataclass(frozen=True, repr=False)
class Summary(RuleList):
    """Rules in order: the first that matches a row decides it. All figures are on the reference rows."""

    suffixes = (".json", ".html", ".md", ".sql", ".dmn")

    lines: tuple[Line, ...]
    audit: Audit
    method: str
    prediction: Prediction | None  # the one that was summarized, if not all
    agreeing: int  # covered rows on which the model gives the summary's prediction
    classes: tuple[ClassCoverage, ...]
    domains: tuple[Domain, ...]
    uncovered: tuple[Region, ...]
    tendencies: tuple[ShortRule, ...]
    groups: tuple[Group, ...]
    model_rows: int
    shortfall: Status | None  # the budget that ran out
    note: str = ""  # about the model

    @property
    def anchors(self) -> tuple[Anchor, ...]:
        return tuple(line.anchor for line in self.lines)

    @property
    def support(self) -> int:
        return sum(line.added_rows for line in self.lines)

    def predict(self, table: Any) -> Array:
        """For each row, the prediction of the first rule that matches it, or None."""
        return self._decide(as_table(table))

    def _view(self, *, include_rows: bool = False) -> View:
        from leadline._results.summary_view import summary_view

        return summary_view(self, include_rows)

    def _export(self, suffix: str) -> str:
        decisions = [(anchor.rule, anchor.prediction) for anchor in self.anchors]
        return (to_sql if suffix == ".sql" else to_dmn)(decisions, {domain.name: domain for domain in self.domains})
