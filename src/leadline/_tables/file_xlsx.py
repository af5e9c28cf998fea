"""Excel workbooks."""

import datetime
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd

from leadline._errors import InputError
from leadline._tables.file_dates import parse_iso_dates
from leadline._tables.file_layout import Record, extent, find_table
from leadline._tables.file_options import ReadOptions
from leadline._tables.file_values import to_frame
from leadline._tables.limits import check_bytes

# What openpyxl lets through from a damaged workbook. XML errors are SyntaxErrors.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, SyntaxError, TypeError, ValueError)


def read_xlsx(file: Path, options: ReadOptions) -> pd.DataFrame:
    import openpyxl

    date_positions: set[int] = set()
    try:
        with zipfile.ZipFile(file) as archive:
            check_bytes(sum(member.file_size for member in archive.infolist()), str(file))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles that it cannot keep
            with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
                records = _records(_choose_sheet(book, file, options), date_positions)
                table = find_table(records, file, options, pad=True)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{file} is damaged, encrypted or not an xlsx workbook: {error}.") from error
    frame = to_frame(table, options, usual_decimal=".", from_sheet=True)
    dates = {name for position, name in enumerate(table.names) if position in date_positions}
    return parse_iso_dates(frame, skip={*frame.columns} - dates | {*options.text})


def _choose_sheet(book: Any, file: Path, options: ReadOptions) -> Any:
    names = [sheet.title for sheet in book.worksheets]
    if options.sheet is not None:
        if options.sheet not in names:
            raise InputError(f"{file} has no sheet {options.sheet!r}. Its sheets are {names}.")
        return book[options.sheet]
    first = next((name for name in names if book[name].sheet_state == "visible"), "")
    if len(names) > 1:
        options.note(f"{file}: reading the sheet {first!r} of {names}. For another, pass --sheet.")
    return book[first]


def _records(sheet: Any, date_positions: set[int]) -> Iterator[Record]:
    sheet.reset_dimensions()  # some programs state them wrongly, which would lose rows
    for line, row in enumerate(sheet.iter_rows(), start=1):
        date_positions.update(i for i, cell in enumerate(row) if isinstance(cell.value, datetime.date))
        cells = [_as_text(cell) for cell in row]
        yield line, cells[: extent(cells)]


def _as_text(cell: Any) -> str:
    """As in pandas, an error such as #DIV/0! is missing and a whole number is an integer."""
    value = cell.value
    if value is None or cell.data_type == "e":
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**63 else value)
