"""The classic ways to bin numbers and dates, none of which asks the model where its answer changes."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from leadline._spaces.axes import MAX_USER_CUTS, RangeAxis
from leadline._spaces.cuts import FEW_VALUES, cut_between
from leadline._spaces.grid import Grid
from leadline._spaces.table_space import TableSpace
from leadline._tables import Array, Column


def binned(space: TableSpace, method: str, n_bins: int, hits: Array) -> Grid:
    """`hits` marks the reference rows with the prediction explained, which "mdlp" tells from the others."""
    return Grid.of(space, partial(_axis, method=method, n_bins=n_bins, hits=hits))


def evenly_binned(space: TableSpace, n_bins: int) -> Grid:
    """Quantiles, for which a value that many rows share counts as no more than one bin's worth."""

    def axis(name: str, column: Column) -> RangeAxis:
        distinct, counts = np.unique(column.values[~column.missing], return_counts=True)
        if len(distinct) <= FEW_VALUES:
            return RangeAxis.chosen(name, column, distinct[:0])
        capped = np.minimum(counts, np.sort(counts)[:-3].sum() // n_bins + 1)
        places = np.union1d(quantile_places(capped, n_bins), quantile_places(counts, 8 * n_bins)[[0, -1]])
        cuts = tuple(cut_between(distinct[place - 1], distinct[place]) for place in places)
        return RangeAxis(name, distinct, cuts, whole=False, final=True)

    return Grid.of(space, axis)


def _axis(name: str, column: Column, *, method: str, n_bins: int, hits: Array) -> RangeAxis:
    present = ~column.missing
    distinct, ranks, counts = np.unique(column.values[present], return_inverse=True, return_counts=True)
    if len(distinct) <= min(n_bins, FEW_VALUES):  # a bin for each value
        return RangeAxis.chosen(name, column, distinct[:0])
    if method == "mdlp":
        places = mdlp_places(counts, np.bincount(ranks, hits[present]))
    else:
        places = quantile_places(counts, n_bins) if method == "quantile" else equal_width_places(distinct, n_bins)
    cuts = tuple(cut_between(distinct[place - 1], distinct[place]) for place in places)
    return RangeAxis(name, distinct, cuts, whole=False, final=True)


# Each of these returns the positions among the distinct values at which a new bin begins.


def quantile_places(counts: Array, n_bins: int) -> Array:
    """A value that many rows share stays whole, so there may be fewer bins. The largest is cut off from below."""
    places = np.searchsorted(np.cumsum(counts) * n_bins, np.arange(1, n_bins) * counts.sum()) + 1
    return np.unique(np.minimum(places, len(counts) - 1))


def equal_width_places(distinct: Array, n_bins: int) -> Array:
    """Empty bins are merged with a neighbour."""
    if distinct.dtype.kind != "f":  # counted from the least, since floats would not tell large integers apart
        distinct = distinct.astype(np.uint64) - distinct[:1].astype(np.uint64)
    values, shares = distinct.astype(float), np.arange(1, n_bins) / n_bins
    places = np.searchsorted(values, (1 - shares) * values[0] + shares * values[-1])
    return np.unique(np.clip(places, 1, len(distinct) - 1))


def mdlp_places(counts: Array, hits: Array) -> Array:
    """Split again and again where entropy falls most, while that pays for the cut (Fayyad and Irani 1993)."""
    classes = np.column_stack([hits, counts - hits])
    places: list[int] = []
    spans = [(0, len(counts))]
    for start, stop in spans:  # it grows on the way, so the limit drops the finest cuts
        for place in _paying_cut(classes[start:stop]):
            places.append(start + place)
            spans += [(start, start + place), (start + place, stop)]
        if len(places) == MAX_USER_CUTS:
            break
    return np.sort(np.array(places, np.intp))


def _paying_cut(classes: Array) -> Iterator[int]:
    """The best cut, if it passes the test of description length. `classes` has each value's count of each class."""
    whole, below = classes.sum(axis=0), np.cumsum(classes[:-1], axis=0)
    if not len(below) or not whole.all():
        return
    n, above = whole.sum(), whole - below
    remaining = (below.sum(axis=1) * _entropy(below) + above.sum(axis=1) * _entropy(above)) / n
    best = int(remaining.argmin())
    parts = np.array([whole, below[best], above[best]])
    of_whole, of_below, of_above = np.count_nonzero(parts, axis=1) * _entropy(parts)
    charge = np.log2(n - 1) + np.log2(3 ** len(whole) - 2) - (of_whole - of_below - of_above)
    if _entropy(whole) - remaining[best] > charge / n:
        yield best + 1


def _entropy(classes: Array) -> Array:
    shares = classes / classes.sum(axis=-1, keepdims=True)
    return np.asarray(-(shares * np.log2(np.where(shares > 0, shares, 1))).sum(axis=-1))
