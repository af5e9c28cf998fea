"""What differs between two models or columns of labels."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from leadline._report import View
from leadline._results.audit import Audit
from leadline._results.changes import Finding, Swap
from leadline._results.directions import count_swapped
from leadline._results.result import Result

FIGURES = (
    *("before", "after", "direction", "rate", "other_rate", "n_changed", "n_rows", "excess", "support"),
    *("held_out_rate", "p_value", "rate_under_change", "baseline_rate", "before_right", "after_right"),
)


@dataclass(frozen=True, repr=False, kw_only=True)
class Comparison(Result):
    """No two rules of `findings` and `doubted` match the same row of the data."""

    findings: tuple[Finding, ...]  # greatest excess first
    swaps: tuple[Swap, ...]  # over all rows, commonest first
    n_changed: int
    n_systematic: int  # changed rows that a finding matches; the others are scattered
    before_name: str  # such as "HistGradientBoostingClassifier", "column `income`" or "labels"
    after_name: str
    audit: Audit
    tolerance: float | None = None  # for numbers: a smaller shift is no change
    doubted: tuple[Finding, ...] = ()  # confirmed, but each has a `doubt`
    unseen: tuple[Finding, ...] = ()  # where the data has few rows: counted on made-up ones, except for `support`
    notes: tuple[str, ...] = ()
    classes: tuple[Any, ...] = ()  # of either side, also those that no swap names

    @property
    def rate(self) -> float:
        """The share of all rows that changed."""
        return self.n_changed / self.audit.n_rows

    def rate_of(self, before: Any = None, after: Any = None) -> float:
        """The share of all rows that changed from the class `before` to `after`.

        None stands for any class. For numbers, pass "up" or "down".
        """
        return count_swapped(self.swaps, self.classes, self.tolerance, before, after) / self.audit.n_rows

    def to_frame(self) -> Any:
        """A pandas table with one line for each of `findings`."""
        lines = [[str(f.rule), *(getattr(f, name) for name in FIGURES)] for f in self.findings]
        return pd.DataFrame(lines, columns=["rule", *FIGURES]).rename_axis("finding")

    def _view(self, *, include_rows: bool = False) -> View:
        from leadline._results.change_views import comparison_view

        return comparison_view(self, include_rows)
