"""One column of any table, as numbers, dates or categories."""

import datetime as dt
import decimal
import numbers
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Array = NDArray[Any]
Value = str | bool | int | float | dt.datetime
DATE = np.dtype("datetime64[us]")


@dataclass(frozen=True)
class Column:
    """`values` holds numbers in their own dtype, dates, or positions in `levels`; anything where `missing`."""

    kind: Literal["number", "date", "category"]
    values: Array
    missing: Array
    levels: tuple[Value, ...] = ()
    ordered: bool = False
    duration: bool = False  # the numbers are seconds
    boxed: bool = False  # read from Python objects, so other rows of the same table may hold another kind

    def cell(self, row: int) -> Any:
        """A plain Python value, or None where it is missing."""
        if self.missing[row]:
            return None
        value = self.values[row]
        if self.kind == "category":
            return self.levels[value]
        return (
            float(str(value)) if isinstance(value, np.float32 | np.float16) else value.item()
        )  # 0.1, not 0.10000000149

    def cells(self) -> list[Any]:
        return list(map(self.cell, range(len(self.values))))

    def identities(self) -> Array:
        """A number for each cell, the same only where no model could tell two cells apart.

        That leaves out gaps (null or NaN), times (finer than microseconds) and objects (1 or True).
        """
        rows = np.arange(len(self.values))
        if self.kind == "date" or self.duration or (self.boxed and set(map(type, self.levels)) != {str}):
            return rows
        numbers = 2 * pd.factorize(self.values)[0] + np.signbit(self.values)
        return np.where(self.missing, rows, len(rows) + numbers)

    def as_categories(self) -> Column:
        if self.kind == "category":
            return self
        if len(self.values) == 1 and not self.missing[0]:
            return Column("category", np.zeros(1, np.intp), self.missing, (tidy(self.cell(0)),))
        codes = np.full(len(self.values), -1)
        codes[~self.missing], distinct = pd.factorize(self.values[~self.missing])
        levels = Column(self.kind, distinct, np.zeros(len(distinct), bool)).cells()
        return Column("category", codes, self.missing, tuple(map(tidy, levels)))


def tidy(value: Any) -> Any:
    """3, not 3.0."""
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value


def plain(value: Any) -> Any:
    """A cell of any library as a `Value`, or None if it is missing."""
    if isinstance(value, str):
        return str(value)
    if pd.isna(value) is True:
        return None
    if isinstance(value, pd.Period):
        return plain(value.start_time)
    if isinstance(value, dt.date | np.datetime64):
        return pd.Timestamp(value).tz_localize(None).to_pydatetime(warn=False)
    if isinstance(value, dt.timedelta | np.timedelta64):
        return pd.Timedelta(value).total_seconds()
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    return float(value) if isinstance(value, numbers.Real | decimal.Decimal) else str(value)


def from_array(values: Array, missing: Array | None = None) -> Column:
    kind = values.dtype.kind
    if kind not in "biufMm":
        return replace(_from_objects(values.astype(object, copy=False)), boxed=kind == "O")
    if kind == "m":
        values = values / np.timedelta64(1, "s")
    absent = np.isnan(values) if kind in "fMm" else np.zeros(len(values), bool)
    if missing is not None:
        absent |= missing
    if kind == "b":
        return Column("category", values.astype(np.int8), absent, (False, True))
    return (
        Column("date", values.astype(DATE), absent)
        if kind == "M"
        else Column("number", values, absent, duration=kind == "m")
    )


def from_codes(codes: Array, levels: Any, *, ordered: bool = False) -> Column:
    return Column("category", codes, codes < 0, tuple(map(plain, levels)), ordered)


def _from_objects(values: Array) -> Column:
    """Objects may well be numbers or dates, as in every array made from a mixed table."""
    try:
        column = from_codes(*pd.factorize(values))
    except TypeError:  # lists and dicts
        column = from_codes(*pd.factorize(np.array([plain(cell) for cell in values], object)))
    types = set(map(type, column.levels))
    if types == {float} and isinstance(values[column.missing.argmin()], dt.timedelta):
        return Column("number", np.array(column.levels)[column.values], column.missing, duration=True)
    if types and types <= {int, float}:
        decoded = np.array(column.levels)
        return from_array(
            decoded.astype(float if decoded.dtype == object else decoded.dtype)[column.values], column.missing
        )
    if types == {dt.datetime}:
        return from_array(np.array(column.levels, DATE)[column.values], column.missing)
    return column
