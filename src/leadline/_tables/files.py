"""A table file as the frame that pandas would read from a clean copy of it."""

import os
from pathlib import Path

import pandas as pd

from leadline._errors import InputError
from leadline._tables.file_csv import read_csv
from leadline._tables.file_dates import parse_iso_dates
from leadline._tables.file_options import ReadOptions
from leadline._tables.file_parquet import read_parquet
from leadline._tables.file_xlsx import read_xlsx

_READERS = {".parquet": read_parquet, ".pq": read_parquet, ".xlsx": read_xlsx, ".xlsm": read_xlsx}
_UNREAD = {".xls", ".xlsb", ".ods", ".json", ".jsonl", ".feather", ".arrow", ".npy", ".zst", ".7z", ".tar"}


def read_table(
    path: str | os.PathLike[str], options: ReadOptions | None = None, *, parse_dates: bool = True
) -> pd.DataFrame:
    """Read a CSV (also compressed), Parquet or xlsx file.

    Without `parse_dates`, dates that the file holds as text stay text, in ISO form.
    """
    file, options = Path(path), options or ReadOptions()
    suffix = file.suffix.lower()
    if suffix in _UNREAD:
        raise InputError(f"{file}: {suffix} files are not read. Save the table as CSV, Parquet or xlsx.")
    try:
        frame = _READERS.get(suffix, read_csv)(file, options)
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror or error}.") from error
    return parse_iso_dates(frame, skip=options.text) if parse_dates else frame
