"""Gives each column of a text table its type: pandas decides, after local spellings are undone."""

import io
import re
from typing import Any

import pandas as pd

from leadline._errors import InputError
from leadline._tables.file_dates import respell_dates
from leadline._tables.file_layout import TextTable
from leadline._tables.file_options import DecimalMark, ReadOptions

_SAMPLE_ROWS = 10_000
_GROUP_SPACES = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_GROUP_MARKS = {".": "," + _GROUP_SPACES, ",": "." + _GROUP_SPACES}
_NUMBERS = {
    mark: re.compile(
        rf"[-+\N{{MINUS SIGN}}]?(([1-9]\d{{0,2}}([{groups}]\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)"
        r"([eE][-+]?\d+)?|[-+]?(?i:inf|infinity)",
        re.ASCII,
    )
    for mark, groups in _GROUP_MARKS.items()
}


def to_frame(
    table: TextTable, options: ReadOptions, usual_decimal: DecimalMark | None, from_sheet: bool = False
) -> pd.DataFrame:
    """`usual_decimal` is the mark to assume for 1.234; a sheet's own numbers always have a point."""
    names = options.select([name for name in table.names if name not in table.spare])
    typed = [name for name in names if name not in options.text]
    decimal = options.decimal or _find_decimal(table, typed, usual_decimal)
    as_text = dict.fromkeys(names if decimal == "," and not from_sheet else options.text, str)
    columns = dict(_parse(table, names, dtype=as_text).items())  # a wide frame is slow to change column by column
    for name, column in columns.items():
        if pd.api.types.infer_dtype(column) == "string":
            trimmed = column if options.keep_spaces else _trimmed(column, table, options)
            columns[name] = _typed(trimmed, decimal, table, options) if name not in options.text else trimmed
        elif name not in options.text and column.isna().all():
            columns[name] = column.astype("float64")
    return pd.DataFrame(columns, columns=names, copy=False)


def _parse(table: TextTable, names: list[str], **settings: Any) -> pd.DataFrame:
    rows = io.BytesIO(table.rows)
    return pd.read_csv(rows, header=None, names=table.names, usecols=names, low_memory=False, **settings)


def _reparse(column: pd.Series, **settings: Any) -> pd.Series:
    """The column as pandas would have read it, had the file spelled it so."""
    text = io.StringIO(column.to_csv(index=False, header=False, lineterminator="\r\n"))
    return pd.read_csv(text, header=None, skip_blank_lines=False, low_memory=False, **settings)[0].rename(column.name)


def _trimmed(column: pd.Series, table: TextTable, options: ReadOptions) -> pd.Series:
    trimmed = column.str.strip()
    padded = column.notna() & (trimmed != column)
    if not padded.any():
        return column
    place = table.place(column.name, padded.idxmax())
    options.note(f"{place}: spaces around values are ignored. To keep them, pass --keep-spaces.")
    return _reparse(trimmed, dtype=str)


def _typed(column: pd.Series, decimal: DecimalMark, table: TextTable, options: ReadOptions) -> pd.Series:
    values = column.dropna().unique().tolist()
    words = [value for value in values if not _NUMBERS[decimal].fullmatch(value.strip())]
    if not words:
        return _as_numbers(column, decimal, table, options)
    if len(values) <= 6 and {word.lower() for word in words} <= {"true", "false"}:
        return _reparse(column)
    n_filled = column.count()
    if len(words) < len(values) and n_filled > 2 and (is_word := column.isin(words)).sum() <= max(1, n_filled // 10):
        row = is_word.idxmax()
        options.note(f"{table.place(column.name, row)}: {column[row]!r} is no number, so the column is text.")
    return respell_dates(column, table, options)


def _as_numbers(column: pd.Series, decimal: DecimalMark, table: TextTable, options: ReadOptions) -> pd.Series:
    plain = str.maketrans(f"{decimal}\N{MINUS SIGN}", ".-", _GROUP_MARKS[decimal])
    numbers = _reparse(column.str.translate(plain))
    grouped = column[column.str.contains(rf"[0-9][{_GROUP_MARKS[decimal]}][0-9]", na=False)]
    if len(grouped):  # codes and lists can look the same
        options.note(
            f"{_first(grouped, table)} is read as {numbers[grouped.index[0]]}. "
            f"If it is no number, pass --text {column.name}."
        )
    return numbers


def _find_decimal(table: TextTable, names: list[str], usual: DecimalMark | None) -> DecimalMark:
    """The decimal mark of the whole file, told from the numbers that can be read in only one way."""
    proofs: dict[DecimalMark, str] = {}
    doubts: list[str] = []
    for _, column in _parse(table, names, dtype=str, nrows=_SAMPLE_ROWS).items():
        if not column.str.contains("[.,]", na=False).any():
            continue
        values = column.dropna().drop_duplicates().str.strip()
        point, comma = (values.map(_NUMBERS[mark].fullmatch).notna() for mark in ".,")
        if (~point & ~comma).sum() > max(1, len(values) // 10) or not (point | comma).any():
            continue
        unclear = point & comma & values.str.contains("[.,]" if usual is None else ",")
        if (point & ~comma).any():
            proofs.setdefault(".", _first(values[point & ~comma], table))
        if (comma & ~point).any():
            proofs.setdefault(",", _first(values[comma & ~point], table))
        if unclear.any():
            doubts.append(_first(values[unclear], table))
    fix = "Say which mark is the decimal one, with --decimal . or --decimal ,"
    if len(proofs) == 2:
        raise InputError(f"{proofs['.']} has a decimal point, but {proofs[',']} has a decimal comma. {fix}")
    if doubts and not proofs:
        raise InputError(f"{doubts[0]} could hold decimals or thousands. {fix}")
    return next(iter(proofs), ".")


def _first(values: pd.Series, table: TextTable) -> str:
    return f"{table.place(values.name, values.index[0])}: {values.iloc[0]!r}"
