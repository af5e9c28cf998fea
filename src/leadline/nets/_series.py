"""Users' series as arrays with time first, and NaN for a gap."""

from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from leadline._errors import InputError
from leadline._spaces.native import as_numbers
from leadline._tables import Array, Table

MAX_VALUE = 1e150  # its square is finite
SPREADS = 3  # standard deviations to a unit: a tanh then has room for peaks that training did not see


def values_of(given: Any, what: str, channels: Sequence[str] | None = None) -> Array:
    """Of a frame, the `channels` that the net was fitted on are taken, in their order."""
    if nw.dependencies.is_into_dataframe(given):
        table = Table(given, "frame")
        table.require(channels or (), "The net")
        given = np.transpose([_numbers(table, name) for name in channels or table.names])
    values = as_numbers(given, what)[0].astype(float)
    if (np.abs(values) > MAX_VALUE).any():
        raise InputError(f"{what} holds infinity, or a number beyond {MAX_VALUE:g}. Write a gap as NaN.")
    return values


def series_of(given: Any, what: str, channels: Sequence[str] | None = None) -> Array:
    """As (time, channels)."""
    index = given.index if isinstance(given, pd.Series | pd.DataFrame) else None
    if isinstance(index, pd.DatetimeIndex | pd.PeriodIndex) and not index.is_monotonic_increasing:
        raise InputError(f"The dates of {what} are out of order. Put the oldest first, with sort_index().")
    values = values_of(given, what, channels)
    if values.ndim not in (1, 2) or not values.size:
        raise InputError(f"{what} has the shape {values.shape}; expected one series, as (time,) or (time, channels).")
    return values.reshape(len(values), -1)


def windows_of(values: Array, length: int) -> Array:
    """A view, as (windows, time, channels). The window that ends at step t is number t - length + 1."""
    return sliding_window_view(values, length, axis=0).swapaxes(1, 2)


def whole_windows(values: Array, length: int) -> Array:
    """For each step, whether a window without a gap ends there."""
    steps = np.arange(len(values))
    last_gap = np.maximum.accumulate(np.where(np.isnan(values).any(axis=1), steps, -1))
    return np.asarray(steps - last_gap >= length)


def scaling_of(values: Array) -> list[list[float]]:
    """The mean and the spread of each column. A constant one is only shifted."""
    constant = np.nanmin(values, axis=0) == np.nanmax(values, axis=0)
    means, spreads = np.nanmean(values, axis=0), SPREADS * np.nanstd(values, axis=0)
    means = np.where(constant, np.nanmin(values, axis=0), means)
    return [means.tolist(), np.where(constant | (spreads == 0), 1.0, spreads).tolist()]


def scaled(values: Array, scaling: Sequence[Sequence[float]]) -> Array:
    """In double precision first, or a large offset would swallow the changes. Far out, every unit is saturated."""
    return np.asarray(np.clip((values - scaling[0]) / scaling[1], -1e15, 1e15), np.float32)


def _numbers(table: Table, name: str) -> Array:
    column = table[name]
    cells = np.array(column.cells()) if column.kind == "category" and column.levels else column.values
    if column.kind == "date" or any(not isinstance(level, bool | int | float) for level in column.levels):
        raise InputError(f"The column {name!r} holds no numbers. Drop it, or make it the index.")
    return np.where(column.missing, np.nan, cells).astype(float)
