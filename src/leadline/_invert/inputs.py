"""Inputs that may be made up, as a matrix with a column for each feature, and the way back to the user's table.

A cell is a number, a date in microseconds, or a category's position; NaN is a missing value.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from leadline._errors import InputError
from leadline._spaces import TableSpace
from leadline._tables import Array, Column, Table

DIGITS, MAX_DECIMALS = 5, 12  # of a range whose values have no last decimal
N_EXAMINED, MAX_BITS = 4096, 53


@dataclass(frozen=True, eq=False)
class Dimension:
    """One feature. A `free` one takes any number with so many decimals; the others take only `known` values."""

    name: str
    column: Column
    positions: tuple[int, ...]  # of its columns in the table
    values: Array  # by reference row
    given_scale: float | None = None

    @property
    def is_category(self) -> bool:
        return self.column.kind == "category"

    @cached_property
    def free(self) -> bool:
        plain = self.column.kind == "number" and not self.column.duration and len(self.present) > 0
        return plain and (self.column.values.dtype.kind == "f" or bool(np.abs(self.present).max() < 2**MAX_BITS))

    @cached_property
    def present(self) -> Array:
        return self.values[~self.column.missing]

    @cached_property
    def known(self) -> Array:
        return np.unique(self.present)

    @cached_property
    def decimals(self) -> int:
        """As many as the data has, so that whole numbers stay whole and every value prints as it is."""
        some, spread = self.present[:: len(self.present) // N_EXAMINED + 1], np.ptp(self.present)
        if not self.free or not (self.present % 1).any():
            return 0
        most = DIGITS - math.floor(math.log10(spread or abs(some[0])))
        exact = (n for n in range(1, min(most, MAX_DECIMALS)) if (self.stored(some.round(n)) == some).all())
        return next(exact, max(most, 1))

    @property
    def step(self) -> float:
        return 10.0**-self.decimals

    @cached_property
    def scale(self) -> float:
        """The unit of distance: the median absolute deviation or, where most values are equal, the mean one."""
        some = self.present[:: len(self.present) // (8 * N_EXAMINED) + 1]
        deviations = np.abs(some - np.median(some)) if len(some) else np.ones(1)
        return float(self.given_scale or np.median(deviations) or deviations.mean() or 1)

    def stored(self, numbers: Array) -> Array:
        """As the column's dtype holds them."""
        dtype = self.column.values.dtype
        with np.errstate(over="ignore"):
            return numbers.astype(dtype).astype(float) if dtype.kind == "f" else numbers

    def snapped(self, numbers: Array) -> Array:
        """The nearest values that the feature can take."""
        if self.free:
            return self.stored(numbers.round(self.decimals) + 0.0)
        if not len(self.known):
            return numbers * np.nan
        nearest = self.known[np.searchsorted((self.known[1:] + self.known[:-1]) / 2, numbers)]
        return np.where(np.isnan(numbers), np.nan, nearest)

    def donors(self, numbers: Array) -> Array:
        """For known values and for missing ones, a reference row that holds each."""
        order = self._order
        return np.asarray(order[self.values[order].searchsorted(numbers).clip(max=len(order) - 1)])

    @cached_property
    def _order(self) -> Array:
        return np.asarray(np.unique(self.values, return_index=True)[1])


class Inputs:
    def __init__(self, space: TableSpace, scales: Mapping[str, float] | None = None) -> None:
        self.space, table = space, space.table
        self.dimensions = [
            Dimension(feature.name, column, tuple(table.positions[name] for name in feature.columns), _floats(column))
            for feature, column in zip(space.features, space.columns, strict=True)
        ]
        self.rows = np.column_stack([dimension.values for dimension in self.dimensions])
        self.is_category = np.array([dimension.is_category for dimension in self.dimensions])
        for name, scale in (scales or {}).items():
            number = space.feature_numbers.get(str(name))
            if number is None or self.dimensions[number].column.kind != "number":
                raise InputError(f"scales names {name!r}, which is no column of numbers.")
            if not (isinstance(scale, Real) and 0 < float(scale) < math.inf):
                raise InputError(f"The scale of {name!r} must be a positive number, not {scale!r}.")
            self.dimensions[number] = replace(self.dimensions[number], given_scale=scale)
        self.scales = np.array([1.0 if one.is_category else one.scale for one in self.dimensions])

    def native(self, matrix: Array) -> Any:
        """A table of the user's type, column order and dtypes."""
        table, sources = self.space.table, np.zeros((len(matrix), len(self.space.table.names)), np.intp)
        for dimension, numbers in zip(self.dimensions, matrix.T, strict=True):
            if not dimension.free:
                sources[:, dimension.positions] = dimension.donors(numbers)[:, None]
        columns = [table.backend.raw(position)[rows] for position, rows in enumerate(sources.T)]
        for dimension, numbers in zip(self.dimensions, matrix.T, strict=True):
            if dimension.free:
                columns[dimension.positions[0]] = _cast(table, dimension, numbers)
        return table.backend.assemble(columns)

    def read(self, table: Table) -> Array:
        """Rows of the same columns as the matrix. A category that the reference rows lack becomes -1."""
        parts = []
        for dimension, feature in zip(self.dimensions, self.space.features, strict=True):
            column = feature.read(table)
            places = {level: place for place, level in enumerate(dimension.column.levels)}
            codes = np.array([*(places.get(level, -1) for level in column.levels), np.nan])
            parts.append(
                codes[np.where(column.missing, -1, column.values)] if dimension.is_category else _floats(column)
            )
        return np.column_stack(parts)

    def gaps(self, matrix: Array, origin: Array, features: Array | slice = np.s_[:]) -> Array:
        """By row and feature: the distance in scales; 1 for another category, or between a value and none."""
        matrix, origin, is_category = matrix[..., features], origin[features], self.is_category[features]
        gaps = np.abs(matrix - origin)
        gaps /= self.scales[features]
        gaps[..., is_category] = np.sign(gaps[..., is_category])
        if (missing := np.isnan(gaps)).any():
            gaps[missing] = (np.isnan(matrix) != np.isnan(origin))[missing]
        return np.asarray(gaps)

    def distances(self, matrix: Array, origin: Array) -> Array:
        return np.asarray(self.gaps(matrix, origin).sum(axis=-1))

    def nearest(self, matrix: Array, among: Array) -> Array:
        """For each row, the position of the nearest one `among` the others."""
        odd = self.is_category | np.isnan(matrix).any(axis=0) | np.isnan(among).any(axis=0)
        distances = cdist(*((rows / self.scales)[:, ~odd] for rows in (among, matrix)), "cityblock")
        if odd.any():
            distances += [self.gaps(matrix, row, odd).sum(axis=1) for row in among]
        return np.asarray(distances.argmin(axis=0))


def _floats(column: Column) -> Array:
    values = column.values.astype(np.int64) if column.kind == "date" else column.values
    return np.where(column.missing, np.nan, values.astype(float))


def _cast(table: Table, dimension: Dimension, numbers: Array) -> Any:
    position, missing = dimension.positions[0], np.isnan(numbers)
    raw = table.backend.raw(position)
    if isinstance(raw, np.ndarray) and raw.dtype.kind in "iuf":
        return numbers.astype(raw.dtype)
    cells: Sequence[Any] = np.nan_to_num(numbers).astype(dimension.column.values.dtype).tolist()
    return table.backend.cast(position, [None if gap else cell for cell, gap in zip(cells, missing, strict=True)])
