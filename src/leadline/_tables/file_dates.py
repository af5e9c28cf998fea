"""Dates that a file holds as text."""

import re
from collections.abc import Collection, Iterator

import pandas as pd

from leadline._errors import InputError
from leadline._tables.file_layout import TextTable
from leadline._tables.file_options import DateOrder, ReadOptions

_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(?P<zone> ?(Z|[-+]\d\d:?\d\d))?)?")
_MAYBE_DATE = re.compile(r"\w+[-/. ]\w+,?[-/. ]\d+( [\d:]+( [AP]M)?)?")
_ORDERED = {"day-first": ["%d/%m/%Y", "%d-%m-%Y"], "month-first": ["%m/%d/%Y", "%m-%d-%Y"]}
_CLEAR = ["%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"]
_TIMES = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]


def parse_iso_dates(frame: pd.DataFrame, skip: Collection[str] = ()) -> pd.DataFrame:
    """The frame with every column of text such as 2024-01-31 or 2024-01-31T09:30 turned into dates."""
    parsed = frame.copy(deep=False)
    for name, column in frame.items():
        if name not in skip and (dates := _iso_dates(column)) is not None:
            parsed[name] = dates
    return parsed


def _iso_dates(column: pd.Series) -> pd.Series | None:
    if pd.api.types.infer_dtype(column) != "string" or not _starts_like(_ISO, column):
        return None
    zoned = set()
    for value in column.dropna().unique():
        if not (match := _ISO.fullmatch(value)):
            return None
        zoned.add(match["zone"] is not None)
    if len(zoned) != 1:
        return None
    dates = pd.to_datetime(column, format="ISO8601", errors="coerce", utc=zoned.pop())
    return dates if dates.count() == column.count() else None


def respell_dates(column: pd.Series, table: TextTable, options: ReadOptions) -> pd.Series:
    """A column of dates such as 31/01/2024 as ISO text. Any other column comes back as it is."""
    if not _starts_like(_MAYBE_DATE, column):
        return column
    values = column.dropna().drop_duplicates()
    if not all(map(_MAYBE_DATE.fullmatch, values)) or not (readings := list(_readings(values, options.dates))):
        return column
    dates, unclear = readings[0], readings[0] != readings[-1]
    row = unclear.idxmax()
    found = f"{table.place(column.name, row)}: {values[row]!r}"
    if unclear.any():
        raise InputError(
            f"{found} could have the day or the month first. Pass --dates day-first or --dates month-first."
        )
    iso = dates.astype(str)
    options.note(f"{found} is read as {iso[row]}. To keep the spelling, pass --text {column.name}.")
    return column.map(dict(zip(values, iso, strict=True)))


def _starts_like(pattern: re.Pattern[str], column: pd.Series) -> bool:
    """Spares most columns of text a pass over all their values."""
    return all(map(pattern.fullmatch, column.iloc[:10].dropna()))


def _readings(values: pd.Series, order: DateOrder | None) -> Iterator[pd.Series]:
    """The dates under each format that fits every value."""
    days = _CLEAR + (_ORDERED[order] if order else _ORDERED["day-first"] + _ORDERED["month-first"])
    for spelling in (day + time for day in days for time in _TIMES):
        try:
            yield pd.to_datetime(values, format=spelling)
        except ValueError:
            continue
