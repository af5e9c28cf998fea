"""The values that a table's features take, and how far other rows lie beyond them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from leadline._tables import Array, Column


class Extent:
    def __init__(self, columns: Sequence[Column]) -> None:
        self._has_gaps = [bool(column.missing.any()) for column in columns]
        self._known = [_known(column) for column in columns]

    def positions(self, number: int, column: Column) -> Array:
        """Numbers or dates on a scale where the feature runs from 0 to 1, and NaN where they are missing."""
        low, high = self._known[number]
        return np.where(column.missing, np.nan, (_floats(column.values) - low) / (high - low or abs(low) or 1))

    def beyond(self, columns: Sequence[Column]) -> Array:
        """By feature and row: 0 within the range, else the distance in ranges; 1 for a new category or a new gap."""
        distances = np.zeros((len(columns), len(columns[0].values)))
        for distance, column, known, has_gaps in zip(distances, columns, self._known, self._has_gaps, strict=True):
            if isinstance(known, set):
                distance[:] = np.array([*(level not in known for level in column.levels), False])[column.values]
            else:
                values, (low, high) = _floats(column.values), known
                distance[:] = np.maximum(np.maximum(low - values, values - high), 0) / (high - low or abs(low) or 1)
            distance[column.missing] = not has_gaps
        return distances


def _known(column: Column) -> Any:
    """A set of categories, or the least and the greatest value."""
    present = column.values[~column.missing]
    if column.kind == "category":
        return {column.levels[code] for code in np.flatnonzero(np.bincount(present.astype(np.intp))).tolist()}
    return _floats(np.array([present.min(), present.max()])).tolist() if len(present) else [0.0, 0.0]


def _floats(values: Array) -> Array:
    return (values.astype(np.int64) if values.dtype.kind == "M" else values).astype(float)
