"""Where labels depart from what can be trusted."""

from dataclasses import dataclass
from typing import Any, Literal

from leadline._report import View
from leadline._results.audit import Audit
from leadline._results.changes import Finding, Swap
from leadline._results.result import Result


@dataclass(frozen=True)
class Suspect:
    row: int  # its position
    label: Any
    expected: Any
    score: float  # from 0 to 1; the higher, the likelier that the label is wrong
    finding: int | None = None  # the position of the finding whose rule matches it


@dataclass(frozen=True, repr=False, kw_only=True)
class LabelCheck(Result):
    """In a finding or a swap, `before` is what was expected and `after` is the label."""

    findings: tuple[Finding, ...]
    details: tuple[Suspect, ...]  # worst first
    swaps: tuple[Swap, ...]  # of the suspects, commonest first
    trusted: Literal["model", "sample", "nothing"]
    audit: Audit
    tolerance: float | None = None  # for numbers: a smaller departure is none
    notes: tuple[str, ...] = ()

    @property
    def suspects(self) -> list[int]:
        """Row positions, worst first."""
        return [suspect.row for suspect in self.details]

    @property
    def rate(self) -> float:
        """The share of all rows that are suspect."""
        return len(self.details) / self.audit.n_rows

    def _view(self, *, include_rows: bool = False) -> View:
        raise NotImplementedError
