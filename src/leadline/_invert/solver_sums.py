"""Sums with real weights, as the sums with whole weights that CP-SAT takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from leadline._tables import Array

FINE_BITS, MAX_BITS = 36, 58  # of a sum's range: what rounding should leave intact, and what the solver can hold
MAX_DECIMALS, MAX_EXACT = 12, 1e11  # past that, one unit is lost in the rounding that a relation forgives


@dataclass(frozen=True, eq=False)
class Sum:
    """`weights @ variables + offset`, where each variable is a whole number from 0 to its `range`."""

    variables: Sequence[Any]
    weights: Array
    ranges: Array
    offset: float = 0.0

    @classmethod
    def of(cls, parts: Sequence[Sum], offset: float = 0.0) -> Sum:
        return cls(
            [variable for part in parts for variable in part.variables],
            np.concatenate([np.zeros(0), *(part.weights for part in parts)]),
            np.concatenate([np.zeros(0), *(part.ranges for part in parts)]),
            math.fsum([offset, *(part.offset for part in parts)]),
        )

    def __neg__(self) -> Sum:
        return Sum(self.variables, -self.weights, self.ranges, -self.offset)

    @property
    def size(self) -> float:
        return float(np.abs(self.weights) @ self.ranges)

    @property
    def error(self) -> float:
        """What the few operations that made each weight may have lost."""
        return 4 * math.ulp(1.0) * (self.size + abs(self.offset))

    @property
    def scale(self) -> float:
        """A power of two, by which floats are multiplied without error."""
        bits = min(FINE_BITS + math.log2(self.ranges.sum() + 1), MAX_BITS)
        return float(2.0 ** min(math.floor(bits - math.log2(self.size or 1)), 1000))

    def whole(self, weights: Array) -> Any:
        from ortools.sat.python.cp_model import LinearExpr

        return LinearExpr.weighted_sum(self.variables, weights.astype(np.int64).tolist())

    def at_least(self, bound: float, *, surely: bool) -> tuple[Any, int]:
        """An expression and its least value: met by all that reach the bound or, if `surely`, by none that do not."""
        scale, limit = self.scale, 2 * self.size + 1 / self.scale
        weights = (np.floor if surely else np.ceil)(self.weights * scale)
        least = min(max(bound - self.offset, -limit), limit) * scale
        return self.whole(weights), math.ceil(least)

    def above_zero(self, *, strict: bool) -> tuple[Any, int] | None:
        """Rounded outwards, but in powers of ten, so that a tie between decimals is seen as one.

        None if a variable with many values has no last decimal in its weight.
        """
        numbers, found = np.append(self.weights, self.offset), None
        for decimals in range(MAX_DECIMALS + 1):
            if (self.size + abs(self.offset)) * 10.0**decimals > MAX_EXACT:
                break
            scaled = numbers * 10.0**decimals
            exact = np.isclose(scaled, scaled.round(), rtol=1e-15, atol=0)
            found = np.where(exact, scaled.round(), np.ceil(scaled)) if exact[:-1][self.ranges > 1].all() else None
            if exact.all():
                break
        return None if found is None else (self.whole(found[:-1]), strict - int(found[-1]))
