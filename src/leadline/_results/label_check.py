"""Where labels depart from what can be trusted."""

from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from leadline._errors import InputError
from leadline._report import View
from leadline._results.audit import Audit
from leadline._results.changes import Finding, Swap
from leadline._results.directions import count_swapped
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
    classes: tuple[Any, ...] = ()  # of either side, also those that no swap names

    def __post_init__(self) -> None:
        named = {suspect.finding for suspect in self.details} - {None, *range(len(self.findings))}
        if named or not all(0 <= row < self.audit.n_rows for row in self.suspects):
            raise InputError("it has a suspect whose row or finding does not exist")

    @property
    def suspects(self) -> list[int]:
        """Row positions, worst first."""
        return [suspect.row for suspect in self.details]

    @property
    def rate(self) -> float:
        """The share of all rows that are suspect."""
        return len(self.details) / self.audit.n_rows

    def rate_of(self, before: Any = None, after: Any = None) -> float:
        """The share of all rows that are suspect and have the label `after` where `before` was expected.

        None stands for any class. For numbers, pass "up" or "down".
        """
        return count_swapped(self.swaps, self.classes, self.tolerance, before, after) / self.audit.n_rows

    def to_frame(self) -> Any:
        """A pandas table with one line for each suspect, worst first, indexed by its row's position."""
        rules = {position: str(finding.rule) for position, finding in enumerate(self.findings)}
        lines = [(s.label, s.expected, s.score, None if s.finding is None else rules[s.finding]) for s in self.details]
        return pd.DataFrame(lines, pd.Index(self.suspects, int, name="row"), ["label", "expected", "score", "rule"])

    def _view(self, *, include_rows: bool = False) -> View:
        from leadline._results.change_views import label_check_view

        return label_check_view(self)
