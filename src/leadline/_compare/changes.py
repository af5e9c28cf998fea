"""What became of each row's answer, in one form for classes and for numbers."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from leadline._results import Swap
from leadline._tables import Array

SAME = -1
DIRECTIONS = ("down", "up")
MAX_STRATA = 6


class Stratum(NamedTuple):
    """Rows that share their rates."""

    rows: Array
    hits: Array


@dataclass(frozen=True)
class Changes:
    """`before`, `after` and `truth` hold positions in `classes`, or numbers if there is a `tolerance`."""

    before: Array
    after: Array
    classes: tuple[Any, ...] = ()
    tolerance: float | None = None
    truth: Array | None = None

    def __len__(self) -> int:
        return len(self.before)

    @cached_property
    def groups(self) -> Array:
        """A row is compared with the others of its group."""
        return self.before if self.tolerance is None else np.zeros(len(self), np.intp)

    @cached_property
    def outcomes(self) -> Array:
        """SAME, or else the new class or the direction."""
        if self.tolerance is None:
            return np.where(self.before == self.after, SAME, self.after)
        return np.where(np.abs(self.after - self.before) <= self.tolerance, SAME, self.after > self.before)

    @cached_property
    def changed(self) -> Array:
        return np.asarray(self.outcomes != SAME)

    def take(self, rows: Array) -> Changes:
        truth = None if self.truth is None else self.truth[rows]
        return replace(self, before=self.before[rows], after=self.after[rows], truth=truth)

    def rows_of(self, swap: Swap) -> tuple[Array, Array]:
        """The rows that could have made this swap, and those that did."""
        if swap.direction:
            return np.ones(len(self), bool), self.outcomes == DIRECTIONS.index(swap.direction)
        codes = {label: code for code, label in enumerate(self.classes)}
        could = self.before == codes.get(swap.before, SAME)
        return could, could & (self.after == codes.get(swap.after, SAME))

    def rate(self, swap: Swap, inside: Array) -> float | None:
        could, did = (np.count_nonzero(rows & inside) for rows in self.rows_of(swap))
        return float(did / could) if could else None

    def strata(self) -> list[Stratum]:
        """One for each direction, or for each class. Where classes are many, those that change alike share one."""
        if self.tolerance is not None:
            return [Stratum(np.ones(len(self), bool), self.outcomes == side) for side in range(2)]
        n_rows = np.bincount(self.before)
        ranked = np.argsort(np.bincount(self.before, self.changed) / np.maximum(n_rows, 1), kind="stable")
        ranked, numbers = ranked[n_rows[ranked] > 0], np.zeros(len(n_rows), np.intp)
        numbers[ranked] = np.arange(len(ranked)) * min(MAX_STRATA, len(ranked)) // len(ranked)
        populations = (numbers[self.before] == number for number in range(numbers.max() + 1))
        return [Stratum(rows, rows & self.changed) for rows in populations]

    def swaps(self, inside: Array | None = None) -> list[Swap]:
        """Among all rows or those `inside`, commonest first."""
        within = np.ones(len(self), bool) if inside is None else inside
        keys = self.groups.astype(np.int64) * (len(self.classes) + 2) + self.outcomes
        n_all, n_within = np.bincount(self.groups), np.bincount(self.groups, within).astype(int)
        outside = dict(zip(*np.unique(keys[self.changed & ~within], return_counts=True), strict=True))
        rows = np.flatnonzero(self.changed & within)
        rows = rows[np.argsort(keys[rows], kind="stable")]
        parts = np.split(rows, np.flatnonzero(np.diff(keys[rows])) + 1) if len(rows) else []
        swaps = []
        for part in sorted(parts, key=len, reverse=True):
            group = self.groups[part[0]]
            n_others = int(n_all[group] - n_within[group])
            other_rate = None if inside is None else int(outside.get(keys[part[0]], 0)) / max(n_others, 1)
            swaps.append(replace(self._swap(part, int(n_within[group])), other_rate=other_rate))
        return swaps

    def _swap(self, rows: Array, n_rows: int) -> Swap:
        before, after, figures = self.before[rows], self.after[rows], dict[str, Any]()
        if self.truth is not None:
            errors = [side - self.truth[rows] for side in (before, after)]
            first, second = (error != 0 if self.tolerance is None else np.abs(error) for error in errors)
            figures = {"before_right": int((first < second).sum()), "after_right": int((second < first).sum())}
        if self.tolerance is None:
            figures |= {"before": self.classes[before[0]], "after": self.classes[after[0]]}
        else:
            direction = DIRECTIONS[self.outcomes[rows[0]]]
            figures |= {"before": float(before.mean()), "after": float(after.mean()), "direction": direction}
        return Swap(n_rows=n_rows, n_changed=len(rows), **figures)
