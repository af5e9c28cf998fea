"""The test behind `certified`: a bet against "the precision is at most `floor`".

Each of several gamblers expects a fixed share of the misses that the floor allows, and multiplies its wealth by
the likelihood ratio of every sample. If the precision is at most the floor, their mean wealth is a
supermartingale, so by Ville's inequality it ever reaches 1/risk with probability at most `risk`, however often
and whenever one looks.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

EXPECTED_MISS_SHARES = (0.0, 0.25, 0.5, 0.7, 0.83, 0.93)


def log_wealth(hits: int, n: int, floor: float) -> float:
    logs = [
        hits * math.log((1 - share * (1 - floor)) / floor) + (n - hits) * math.log(share or 1)
        for share in EXPECTED_MISS_SHARES
        if share or hits == n
    ]
    top = max(logs)
    return top + math.log(sum(math.exp(log - top) for log in logs) / len(EXPECTED_MISS_SHARES))


def risk_for(attempt: int, confidence: float, expected: int = 1) -> float:
    """The risk spent on the 1st, 2nd, ... rule tried. All sum to the whole, and the first `expected` to half."""
    return (1 - confidence) * expected / ((attempt + expected - 1) * (attempt + expected))


def passes(hits: int, n: int, floor: float, risk: float) -> bool:
    return log_wealth(hits, n, floor) >= -math.log(risk)


@lru_cache(maxsize=65536)
def lower_bound(hits: int, n: int, risk: float) -> float:
    """The highest floor that these counts would pass. Wealth falls as the floor rises, so there is one."""
    return _last_true(lambda floor: passes(hits, n, floor, risk), 0.0, 1.0)


@lru_cache(maxsize=65536)
def kl_bounds(mean: float, n: int, level: float) -> tuple[float, float]:
    """The means whose Kullback-Leibler divergence from `mean`, times `n`, is at most `level`."""

    def near(other: float) -> bool:
        return n * divergence(mean, other) <= level

    return _last_true(near, mean, 0.0), _last_true(near, mean, 1.0)


def divergence(mean: float, other: float) -> float:
    return sum(p * math.log(p / q) if q else math.inf for p, q in ((mean, other), (1 - mean, 1 - other)) if p)


def _last_true(holds: Callable[[float], bool], inside: float, outside: float) -> float:
    for _ in range(22):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return inside


@dataclass(frozen=True)
class Plan:
    """How many samples a test takes. It affects the cost and the power of the test, never its validity.

    Sizes are in units of the allowed miss rate, so that they serve every floor.
    """

    first: float
    most: float
    hope: float  # a test goes on while this many standard errors of bad luck would explain its course

    def next_size(self, hits: int, n: int, floor: float) -> int:
        """0 where the test should be given up."""
        if not n:
            return math.ceil(self.first / (1 - floor))
        most, level = math.ceil(self.most / (1 - floor)), 6.0
        hopeful = min(hits / n + self.hope * math.sqrt(floor * (1 - floor) / n), 1.0)
        if n >= most or hopeful <= floor or level > most * divergence(hopeful, floor):
            return 0
        needed = level / divergence(hits / n, floor) if hits / n > floor + 1e-6 else most
        return min(most - n, math.ceil(min(max(1.25 * needed - n, 0.75 * n), 3 * n)))


@dataclass(frozen=True)
class Thrift:
    """Sizes for a model whose every answer is costly: no more samples than could just pass."""

    risk: float
    patience: float  # a test is given up when it would likely need more than this, in units of the allowed miss rate

    def next_size(self, hits: int, n: int, floor: float) -> int:
        allowed = 1 - floor
        if not n:
            return math.ceil(2 / allowed)
        lacking = -math.log(self.risk) - log_wealth(hits, n, floor)
        miss_rate = (n - hits + 0.3) / (n + 1 / allowed)
        likely = lacking / divergence(1 - miss_rate, floor) if miss_rate < 0.999 * allowed else math.inf
        if likely > self.patience / allowed or n > 2 * self.patience / allowed:
            return 0
        return math.ceil(max(0.6 * likely, 1.2 * lacking / allowed, 0.4 / allowed))
