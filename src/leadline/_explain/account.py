"""What one anchor or summary may spend, and the course of one test. Both are the same for every kind of data."""

from collections.abc import Iterator
from dataclasses import dataclass

from leadline._results import Status
from leadline._search import Plan, Thrift, kl_bounds, lower_bound, passes, risk_for

REFUTING_LEVEL = 3.0


class OutOfRowsError(Exception):
    status = Status.OUT_OF_ROWS


@dataclass
class Account:
    """What one anchor, or one summary, has spent of its budget and of its confidence.

    Rows are charged as if no sample were ever shared, so that no other row can change this one's result.
    """

    stream: str  # tests in another stream get other samples, also for the same rule
    expected_tests: int = 1
    spent: int = 0
    n_tests: int = 0

    def next_risk(self, confidence: float) -> float:
        self.n_tests += 1
        return risk_for(self.n_tests, confidence, self.expected_tests)


@dataclass(kw_only=True)
class Tally:
    """A test of one rule's precision under change."""

    status: Status = Status.UNDECIDED
    hits: int = 0
    n: int = 0
    risk: float = 1.0  # 0 where the precision is a count

    @property
    def certified(self) -> bool:
        return self.status.certified

    @property
    def precision(self) -> float | None:
        return self.hits / self.n if self.n else None

    @property
    def bound(self) -> float:
        return lower_bound(self.hits, self.n, self.risk) if self.risk else self.precision or 0.0

    def promise(self, n_conditions: int) -> float:
        """Ranks rules that all failed. A condition must add two points of precision to count as better."""
        return (self.hits + 0.5) / (self.n + 1) - 0.02 * n_conditions

    def looks(self, plan: Plan | Thrift, floor: float) -> Iterator[int]:
        """Yields how many fresh samples to add to `hits` and `n` next, until the test is decided or given up."""
        while self.status is Status.UNDECIDED and (size := plan.next_size(self.hits, self.n, floor)):
            yield size
            if self.status is Status.UNDECIDED and passes(self.hits, self.n, floor, self.risk):
                self.status = Status.CERTIFIED
        if not self.certified and kl_bounds(self.hits / self.n, self.n, REFUTING_LEVEL)[1] < floor:
            self.status = Status.IMPRECISE
