"""What the summaries of a table and of a corpus have in common."""

from typing import TYPE_CHECKING, Any

import numpy as np

from leadline._results.anchor import Anchor
from leadline._results.audit import Audit
from leadline._results.result import Result
from leadline._tables import Array


class RuleList(Result):
    """Rules in order: the first that matches an input decides it."""

    audit: Audit

    if TYPE_CHECKING:  # each is a field of one summary and a property of the other

        @property
        def anchors(self) -> tuple[Anchor, ...]: ...
        @property
        def support(self) -> int: ...
        @property
        def agreeing(self) -> int: ...

    @property
    def coverage(self) -> float:
        return self.support / self.audit.n_rows

    @property
    def observed_precision(self) -> float | None:
        return self.agreeing / self.support if self.support else None

    @property
    def certified(self) -> bool:
        """Every rule is, and the inputs that they cover together meet `min_precision`."""
        precise = (self.observed_precision or 0) >= self.audit.min_precision
        return precise and all(anchor.certified for anchor in self.anchors)

    def _decide(self, inputs: Any) -> Array:
        outcomes = np.fromiter([*(anchor.prediction for anchor in self.anchors), None], object)
        matches = [*(anchor.rule.matches(inputs) for anchor in self.anchors), np.ones(len(inputs), bool)]
        return np.asarray(outcomes[np.argmax(matches, axis=0)])
