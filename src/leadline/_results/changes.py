"""How the answers of two sides differ: over all rows, and within a rule."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from leadline._results.anchor import Anchor
from leadline._rules import Rule


@dataclass(frozen=True, kw_only=True)
class Swap:
    """Of `n_rows` rows that had the class `before`, `n_changed` have the class `after`.

    For numbers, all rows are counted, and those changed are the ones that moved beyond the tolerance in `direction`.
    `before` and `after` are then the means of the changed rows.
    """

    before: Any
    after: Any
    n_rows: int
    n_changed: int
    direction: str | None = None  # "up" or "down"
    other_rate: float | None = None  # within a rule: the rate among the other rows with the same `before` class
    before_right: int | None = None  # changed rows on which that side has the true label, or is nearer to it
    after_right: int | None = None

    @property
    def rate(self) -> float:
        return self.n_changed / self.n_rows


class Doubt(StrEnum):
    """Why a confirmed change may be no more than retraining's usual wobble."""

    BASELINE = "within the baseline's variation"
    CLOSE_CALLS = "close calls only"


@dataclass(frozen=True, kw_only=True)
class Finding(Swap):
    """A swap that is commoner within `rule` than among the other rows with the same `before` class."""

    rule: Rule
    other_rate: float
    support: int  # rows that the rule matches, of any class
    p_value: float  # on rows that did not suggest the rule, and corrected for the number of rules tested
    held_out_rate: float | None  # on those rows
    also: tuple[Swap, ...] = ()  # further swaps that stand out within the same rule
    rate_under_change: float | None = None  # with two models: on rows that are changed to meet the rule
    baseline_rate: float | None = None  # the highest that a baseline model shows within the rule
    doubt: Doubt | None = None
    before_anchor: Anchor | None = None  # each model's reason for one typical changed row
    after_anchor: Anchor | None = None

    @property
    def excess(self) -> float:
        """How many more rows changed, over all its swaps, than would have at the other rows' rate."""
        return sum(swap.n_changed - (swap.other_rate or 0) * swap.n_rows for swap in (self, *self.also))
