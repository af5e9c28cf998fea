"""One feature's bins, and the condition that a choice of them stands for. The last bin holds missing values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from leadline._errors import InputError
from leadline._rules import Among, Condition, Missing, Range
from leadline._spaces.cuts import Cut, choose_cuts, cut_between
from leadline._spaces.features import Feature
from leadline._tables import DATE, Array, Column, Value, tidy

MAX_NAMED_CATEGORIES = 100
MAX_USER_CUTS = 200
DISCRETE_VALUES = 12  # up to this many whole values, a bin of one value reads `== value`


class Axis(Protocol):
    @property
    def n_bins(self) -> int: ...

    @property
    def ordered(self) -> bool: ...

    def code(self, column: Column, rows: Any = slice(None)) -> Array: ...

    def misfits(self, column: Column) -> Array:
        """Rows that the text of a condition on their own bin might not match."""

    def condition(self, allowed: Array, void: Array) -> Condition: ...

    def around(self, value: Any) -> tuple[Axis, Array]:
        """An axis on which `value` has a bin to itself, and the bin of this axis that each of its bins lies in."""


@dataclass(frozen=True)
class RangeAxis:
    name: str
    distinct: Array  # the reference values, sorted
    cuts: tuple[Cut, ...]
    whole: bool  # integers: bounds are written closed
    fixed: bool = False  # the user's cuts
    own: Any = None
    ordered: bool = True
    final: bool = False  # binned by a stated method, so not cut again around a row

    @classmethod
    def chosen(cls, name: str, column: Column, boundaries: Array) -> RangeAxis:
        distinct, counts = np.unique(column.values[~column.missing], return_counts=True)
        # A gap turns a column of integers into floats. Larger floats are whole whatever they measure.
        whole_floats = distinct.dtype.kind == "f" and not (distinct % 1).any() and (np.abs(distinct) < 2**23).all()
        ladder = distinct.astype(np.int64) if whole_floats else distinct
        cuts = choose_cuts(ladder, counts, np.searchsorted(distinct, boundaries))
        return cls(name, distinct, tuple(cuts), whole=ladder.dtype.kind in "iu")

    @classmethod
    def given(cls, name: str, column: Column, cuts: Sequence[Any]) -> RangeAxis:
        try:
            values = np.unique(np.array(cuts, DATE if column.kind == "date" else float))
        except (TypeError, ValueError) as error:
            raise InputError(f"The cuts of {name!r} must be {column.kind}s: {error}") from error
        if column.kind == "category" or not np.isfinite(values).all() or len(values) > MAX_USER_CUTS:
            raise InputError(
                f"cuts takes up to {MAX_USER_CUTS} finite values for a column of numbers or dates, not for {name!r}."
            )
        distinct = np.unique(column.values[~column.missing])
        return cls(name, distinct, tuple(Cut(tidy(value)) for value in values.tolist()), whole=False, fixed=True)

    @property
    def n_bins(self) -> int:
        return len(self.cuts) + 2

    @cached_property
    def _thresholds(self) -> Array:
        """The least value above each cut, in the dtype in which a condition compares it."""
        values, strict = [cut.value for cut in self.cuts], np.array([cut.strict for cut in self.cuts], bool)
        dtype = self.distinct.dtype
        if dtype.kind == "f":
            rounded = np.array(values, dtype)
            return np.where(strict, np.nextafter(rounded, dtype.type(np.inf)), rounded)
        return np.asarray(
            np.array(values, float if self.fixed and dtype.kind != "M" else dtype) + strict.astype(np.uint8)
        )

    @cached_property
    def _discrete(self) -> bool:
        return self.whole and len(self.distinct) <= DISCRETE_VALUES

    def code(self, column: Column, rows: Any = slice(None)) -> Array:
        return np.where(
            column.missing[rows], self.n_bins - 1, self._thresholds.searchsorted(column.values[rows], "right")
        )

    def misfits(self, column: Column) -> Array:
        if self._discrete:
            return np.asarray(~((column.values[:, None] == self.distinct).any(axis=1) | column.missing))
        return np.asarray(column.values % 1 > 0) if self.whole else np.zeros(len(column.values), bool)

    def condition(self, allowed: Array, void: Array) -> Condition:
        or_missing, bins = bool(allowed[-1]), allowed[:-1].nonzero()[0]
        if len(bins) in (0, self.n_bins - 1):
            return Missing(self.name, negated=not or_missing)
        first, last = bins[0], bins[-1]
        if first == last and void[first] and self.own is not None:
            return Among(self.name, (self.own,))
        if first == last and self._discrete and self.own is None:
            return Among(self.name, (int(self.distinct[first]),), or_missing=or_missing)
        low = self.cuts[first - 1] if first else Cut(None)
        high = self.cuts[last] if last < len(self.cuts) else Cut(None)
        if self.whole and low.value is not None and high.value is not None:
            low, high = Cut(low.value + low.strict), Cut(high.value + high.strict - 1, strict=True)
        if low.value == high.value:
            return Among(self.name, (low.value,), or_missing=or_missing)
        return Range(self.name, low.value, high.value, not low.strict, high.strict, or_missing)

    def around(self, value: Any) -> tuple[Axis, Array]:
        if value is None or self.fixed or self.final or not len(self.distinct):
            return self, np.arange(self.n_bins)
        distinct = self.distinct.astype(
            np.result_type(self.distinct, value) if isinstance(value, float) else self.distinct.dtype
        )
        own = np.array(value, distinct.dtype)[()]
        place = self._thresholds.searchsorted(own, "right")
        # A side is cut only where a reference value shares the bin there.
        mates = distinct[self._thresholds.searchsorted(distinct, "right") == place]
        added = [cut_between(below, own) for below in mates[mates < own][-1:]]
        added += [cut_between(own, above) for above in mates[mates > own][:1]]
        parents = np.insert(np.arange(self.n_bins), place, np.full(len(added), place))
        if len(mates) and not added:
            return self, parents
        cuts, whole = (*self.cuts[:place], *added, *self.cuts[place:]), self.whole and value % 1 == 0
        return replace(self, distinct=distinct, cuts=cuts, whole=whole, own=tidy(value)), parents


@dataclass(frozen=True)
class SetAxis:
    """A bin for each of `levels`, then, unless they are ordered, one for all other categories."""

    name: str
    levels: tuple[Value, ...]
    ordered: bool
    closed: bool = False  # no further level can be named

    @classmethod
    def chosen(cls, feature: Feature, column: Column) -> SetAxis:
        if feature.levels:
            return cls(feature.name, feature.levels, ordered=len(feature.columns) == 1, closed=True)
        counts = np.bincount(column.values[~column.missing], minlength=len(column.levels))
        # Identifiers and free text would let a rule list its rows one by one, so they stay among the others.
        least = 2 if (counts > 0).sum() > max(DISCRETE_VALUES, counts.sum() / 2) else 1
        common = [code for code in np.argsort(-counts, kind="stable")[:MAX_NAMED_CATEGORIES] if counts[code] >= least]
        levels = {column.levels[code] for code in common}
        return cls(feature.name, tuple(sorted(levels, key=lambda level: (type(level).__name__, level))), ordered=False)

    @property
    def n_bins(self) -> int:
        return len(self.levels) + 1 + (not self.ordered)

    @cached_property
    def _bins(self) -> dict[Value, int]:
        return {level: bin_ for bin_, level in enumerate(self.levels)}

    def code(self, column: Column, rows: Any = slice(None)) -> Array:
        codes, others = column.values[rows], len(self.levels)
        if len(codes) < len(column.levels):
            bins = np.array([self._bins.get(column.levels[code], others) for code in codes.tolist()], np.intp)
        else:
            bins = np.array([*(self._bins.get(level, others) for level in column.levels), others])[codes]
        return np.where(column.missing[rows], self.n_bins - 1, bins)

    def misfits(self, column: Column) -> Array:
        return np.zeros(len(column.values), bool)

    def condition(self, allowed: Array, void: Array) -> Condition:
        or_missing, n_levels = bool(allowed[-1]), len(self.levels)
        inside = tuple(level for level, kept in zip(self.levels, allowed, strict=False) if kept)
        outside = tuple(self.levels[bin_] for bin_ in np.flatnonzero(~(allowed | void)[:n_levels]))
        if not self.ordered and (allowed[n_levels] or not void[n_levels]):
            negated = bool(allowed[n_levels])  # the unnamed categories allow only one of the two forms
        else:
            negated = len(outside) < len(inside) and bool(outside or not void[-1])
        listed = outside if negated else inside
        return Among(self.name, listed, negated, or_missing) if listed else Missing(self.name, negated)

    def around(self, value: Any) -> tuple[Axis, Array]:
        if value is None or value in self._bins or self.closed:
            return self, np.arange(self.n_bins)
        others = len(self.levels)
        return replace(self, levels=(*self.levels, value)), np.insert(np.arange(self.n_bins), others, others)
