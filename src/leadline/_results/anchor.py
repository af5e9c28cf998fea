"""One explained prediction."""

from dataclasses import dataclass, field
from typing import Any

from leadline._report import View
from leadline._results.audit import Audit
from leadline._results.result import Result
from leadline._results.row import Row
from leadline._results.status import Status
from leadline._rules import Condition, Rule, Subject, name_text, visible

THIN_SUPPORT = 20


@dataclass(frozen=True)
class Step:
    """The rule up to and including `condition`. Before the last step, `precision` is from about 100 samples."""

    condition: Condition
    precision: float | None  # under change
    observed_precision: float | None
    coverage: float | None


@dataclass(frozen=True)
class ShortRule:
    """A short rule that is not certified, and its `precision` is from about 100 samples."""

    rule: Rule
    precision: float | None  # under change
    observed_precision: float
    coverage: float
    support: int


@dataclass(frozen=True, repr=False)
class Anchor(Result):
    """IF `rule` THEN `prediction`, with how well that holds. A figure is None where nothing was there to measure."""

    rule: Rule
    prediction: Any  # a class, a band or a dict of those; None for an interrupted row
    status: Status
    audit: Audit
    precision: float | None = None  # under change
    precision_bound: float = 0.0
    n_samples: int = 0
    support: int = 0  # reference rows matched
    agreeing: int = 0  # those of them on which the model gives the prediction
    base_rate: float | None = None  # the share of all reference rows on which it does
    model_rows: int = 0
    steps: tuple[Step, ...] = ()
    values: Row = field(default_factory=Row)  # the explained row's, for the features named
    alternatives: tuple[ShortRule, ...] = ()
    examples: tuple[Row, ...] = ()
    counterexamples: tuple[Row, ...] = ()  # reference rows, or changed rows if the rule fails on none of those
    outside: tuple[str, ...] = ()  # features on which the explained row lies beyond all reference rows
    subject: Subject | None = None  # for a text, an image or a series

    @property
    def certified(self) -> bool:
        return self.status.certified

    @property
    def observed_precision(self) -> float | None:
        return self.agreeing / self.support if self.support else None

    @property
    def coverage(self) -> float | None:
        return self.support / self.audit.n_rows if self.audit.n_rows else None

    @property
    def thin(self) -> bool:
        """Too few real rows match for their precision to say much."""
        return self.audit.n_rows > 0 and self.support < THIN_SUPPORT

    @property
    def _has_rule(self) -> bool:
        """False where no search took place, so that the empty rule means nothing."""
        return self.base_rate is not None or bool(self.subject and self.rule.conditions)

    @property
    def message(self) -> str:
        """The status in words, with advice."""
        parts = [self.status.advice(self.audit.min_precision, self.base_rate, self.subject)]
        if self.thin and self.n_samples:
            reference = "real inputs" if self.subject else "reference rows"
            parts.append(f"It is thin: it matches {self.support or 'none'} of the {reference}.")
        if self.outside:
            parts.append(
                f"This row lies outside the reference rows in {', '.join(map(name_text, self.outside))}. The model may "
                "be extrapolating, and the rule's figures come from rows unlike it."
            )
        if self.subject:
            parts.append(visible(self.subject.note))
        parts.append(self.audit.notes({condition.feature for condition in self.rule.conditions}))
        return " ".join(parts).strip()

    def _view(self, *, include_rows: bool = False) -> View:
        from leadline._results.unit_views import unit_anchor_view
        from leadline._results.views import anchor_view

        return unit_anchor_view(self, self.subject) if self.subject else anchor_view(self, include_rows)
