"""What differs between two models or columns of labels."""

from dataclasses import dataclass

from leadline._report import View
from leadline._results.audit import Audit
from leadline._results.changes import Finding, Swap
from leadline._results.result import Result


@dataclass(frozen=True, repr=False, kw_only=True)
class Comparison(Result):
    """No two rules of `findings`, `doubted` and `unseen` match the same row of the data."""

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

    @property
    def rate(self) -> float:
        """The share of all rows that changed."""
        return self.n_changed / self.audit.n_rows

    def _view(self, *, include_rows: bool = False) -> View:
        raise NotImplementedError
