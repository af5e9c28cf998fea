"""A feature's values in the cells that a tree tells apart. A set of cells is the bits of an int, missing last."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from leadline._invert.inputs import Dimension
from leadline._invert.limits import Allowed
from leadline._invert.plain_trees import Tree, floor_to
from leadline._rules import Among, Condition, Missing, Range, value_text
from leadline._spaces.features import NONE_SET
from leadline._tables import Array, tidy


class Cells:
    """Each cell runs from its `lows` to its `highs`, both included.

    Those that the user ruled out are left out, so that rules need not repeat the constraints. Those beyond the data's
    range are kept, so that a rule stays true there, but are not `usable`.
    """

    def __init__(
        self, dimension: Dimension, allowed: Allowed, cuts: Array, stated: Sequence[Condition], *, whole: bool
    ) -> None:
        self.dimension, self.allowed = dimension, allowed
        if allowed.listed is None:
            self.lows, self.highs = _stretches(dimension, cuts, stated, whole=whole)
        else:
            self.lows = self.highs = allowed.listed
        self.least, self.most = np.maximum(self.lows, allowed.low), np.minimum(self.highs, allowed.high)
        self.present, self.missing = (1 << len(self.lows)) - 1, allowed.missing << len(self.lows)
        barred = (self.least == self.most) & np.isin(self.least, allowed.barred)
        self.all, self.usable = self.present | self.missing, _bits((self.least <= self.most) & ~barred) | self.missing
        self._single = _bits(self.lows == self.highs)
        self.condition, self.middle, self.nearest = cache(self._condition), cache(self._middle), cache(self._nearest)

    def going_left(self, tree: Tree, node: int) -> int:
        if node in tree.cuts:
            left = _bits(tree.goes_left(node, self.highs.clip(-np.finfo(float).max, np.finfo(float).max)))
        else:
            threshold = tree.threshold[node]
            left = (
                self.present if threshold == math.inf else (1 << int(self.highs.searchsorted(threshold, "right"))) - 1
            )
        return left | (self.missing if tree.missing_left[node] else 0)

    def holds(self, mask: int, numbers: Array) -> Array:
        """For values within the limits."""
        return np.isin(np.where(np.isnan(numbers), len(self.highs), self.highs.searchsorted(numbers)), _places(mask))

    def can_write(self, mask: int) -> bool:
        """Whether one condition says it: a range, a list of values, or a list of exceptions."""
        present = mask & self.present
        return _is_run(present) or not present & ~self._single or not self.present & ~present & ~self._single

    def pieces(self, mask: int) -> list[int]:
        """Its usable parts that one condition each can say."""
        if self.can_write(mask):
            return [mask]
        runs = list(_runs(mask & self.present))
        return [run for run in (runs[0] | mask & self.missing, *runs[1:]) if run & self.usable]

    def narrowed(self, mask: int) -> Allowed:
        places, missing = _places(mask & self.usable & self.present), bool(mask & self.missing)
        if not len(places) or not mask & self.present & ~self._single:
            return Allowed(listed=self.least[places], missing=missing)
        holes = self.lows[np.setdiff1d(np.arange(places[0], places[-1]), places)]
        return Allowed(self.least[places[0]], self.most[places[-1]], None, (*self.allowed.barred, *holes), missing)

    def _middle(self, mask: int) -> float:
        """Of a category, its commonest value."""
        if not len(places := _places(mask & self.usable & self.present)):
            return math.nan
        if self.dimension.is_category:
            codes = self.lows[places].astype(np.intp)
            return float(codes[np.bincount(self.dimension.present.astype(np.intp))[codes].argmax()])
        middle = self.least[places[0]] / 2 + self.most[places[-1]] / 2
        return self._closest(places, middle, inner=True)

    def _nearest(self, mask: int, value: float) -> float:
        if math.isnan(value) or not mask & self.usable & self.present:
            return math.nan if mask & self.missing else self.middle(mask)
        places = _places(mask & self.usable & self.present)
        if ((self.least[places] <= value) & (value <= self.most[places])).any() and value not in self.allowed.barred:
            return value
        if self.dimension.is_category:
            return self.middle(mask)
        closest = self._closest(places, value, inner=False)
        return math.nan if mask & self.missing and abs(closest - value) > self.dimension.scale else closest

    def _closest(self, places: Array, value: float, *, inner: bool) -> float:
        """In the data's decimals if the cells hold such a value, or else in as few more as it takes."""
        lows, highs, dimension = self.least[places], self.most[places], self.dimension
        near = np.clip(value, lows, highs)
        reach = len(self.allowed.barred) + 1
        for decimals in range(dimension.decimals, dimension.decimals + 16) if self.allowed.listed is None else ():
            steps = 10.0**-decimals * np.arange(-reach, reach + 1)
            values = dimension.stored((near.round(decimals)[:, None] + steps).round(decimals).ravel() + 0.0)
            cells = highs.searchsorted(values).clip(max=len(highs) - 1)
            inside = (lows[cells] <= values) & (values <= highs[cells]) & self.allowed.holds(values)
            if inner and dimension.decimals and lows[0] < highs[-1]:
                inside &= (lows[0] < values) & (values < highs[-1])
            if inside.any():
                near = values[inside]
                break
        return float(near[np.abs(near - value).argmin()])

    def _condition(self, mask: int) -> Condition:
        name, present, or_missing = self.dimension.name, mask & self.present, bool(mask & self.missing)
        if present in (0, self.present):
            return Missing(name, negated=bool(present))
        first, last = (present & -present).bit_length() - 1, present.bit_length() - 1
        if self.dimension.is_category or not _is_run(present) or self.lows[first] == self.highs[last]:
            return self._among(present, or_missing)
        low, low_closed = self._bound(self.lows[first], -math.inf) if first else (None, True)
        high, high_closed = self._bound(self.highs[last], math.inf) if last < len(self.highs) - 1 else (None, True)
        return Range(name, low, high, low_closed, high_closed, or_missing)

    def _among(self, present: int, or_missing: bool) -> Among:
        """The shorter of the values and the exceptions. A one-hot group's lack of a level has no name."""
        choices = [
            Among(self.dimension.name, tuple(map(self._shown, self.lows[_places(mask)])), negated, or_missing)
            for negated, mask in ((False, present), (True, self.present & ~present))
            if not mask & ~self._single
        ]
        grouped = len(self.dimension.positions) > 1
        return min(choices, key=lambda among: (grouped and NONE_SET in among.values, len(among.values)))

    def _bound(self, edge: float, outward: float) -> tuple[Any, bool]:
        """Closed, or open at the next float if that is as short to write."""
        shown, dimension = self._shown(edge), self.dimension
        if self.allowed.listed is not None or not dimension.decimals:
            return shown, True
        beyond = self._shown(float(np.nextafter(dimension.column.values.dtype.type(edge), outward)))
        is_open = len(value_text(beyond)) < len(value_text(shown)) + (outward < 0)
        return (beyond, False) if is_open else (shown, True)

    def _shown(self, number: float) -> Any:
        column = self.dimension.column
        if not self.dimension.free:
            return column.cell(int(self.dimension.donors(np.array([number]))[0]))
        return tidy(float(str(column.values.dtype.type(number))) if self.dimension.decimals else float(number))


def unrounded(dimension: Dimension, allowed: Allowed, cuts: Array, stated: Sequence[Condition]) -> Cells:
    """With every float in the user's bounds, also between whole numbers and next to an open bound."""
    floats = dimension.free and dimension.column.values.dtype.kind == "f"
    for bounds in (one for one in stated if floats and isinstance(one, Range)):
        allowed = allowed if bounds.low is None else replace(allowed, low=-math.inf)
        allowed = allowed if bounds.high is None else replace(allowed, high=math.inf)
    return Cells(dimension, allowed, cuts, stated, whole=not floats)


def _stretches(dimension: Dimension, cuts: Array, stated: Sequence[Condition], *, whole: bool) -> tuple[Array, Array]:
    dtype = dimension.column.values.dtype
    tops = np.unique(np.floor(cuts) if whole else floor_to(cuts, dtype)) + 0.0
    tops = tops[np.isfinite(tops)]
    above = tops + 1 if whole else np.nextafter(tops.astype(dtype), np.inf).astype(float)
    if whole and dtype.kind == "f":  # large floats skip whole numbers
        tops, above = (np.unique(sign * floor_to(sign * ends, dtype)) for sign, ends in ((1, tops), (-1, above)))
    lows, highs = np.append(-np.inf, above), np.append(tops, np.inf)
    kept = np.ones(len(lows), bool)
    for condition in (one for one in stated if isinstance(one, Range)):
        low, high = dimension.stored(np.array([condition.low, condition.high], float))  # NaN where it has none
        kept &= ~((highs < low) if condition.low_closed else (highs <= low))
        kept &= ~((lows > high) if condition.high_closed else (lows >= high))
    return lows[kept], highs[kept]


def _bits(flags: Array) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def _places(mask: int) -> Array:
    octets = np.frombuffer(mask.to_bytes(mask.bit_length() // 8 + 1, "little"), np.uint8)
    return np.flatnonzero(np.unpackbits(octets, bitorder="little"))


def _is_run(mask: int) -> bool:
    return not (mask + (mask & -mask)) & mask


def _runs(mask: int) -> Iterator[int]:
    while mask:
        yield mask & ~(rest := (mask + (mask & -mask)) & mask)
        mask = rest
