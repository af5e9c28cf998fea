"""Parquet files, through DuckDB, with the dtypes that `pandas.read_parquet` gives."""

import glob
import json
from pathlib import Path
from typing import Any

import pandas as pd

from leadline._errors import InputError
from leadline._tables.file_layout import check_names
from leadline._tables.file_options import ReadOptions
from leadline._tables.limits import check_bytes, check_size

_NULLABLE = ("Int", "UInt", "Float", "boolean")


def read_parquet(file: Path, options: ReadOptions) -> pd.DataFrame:
    import duckdb

    file.open("rb").close()  # so that a missing file gets the system's own message
    source = glob.escape(str(file.resolve()))  # DuckDB takes a name as a pattern or a URL
    offline: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    try:
        with duckdb.connect(config=offline) as database:
            database.execute("SET enable_progress_bar = false")
            return _read(database, source, file, options)
    except duckdb.Error as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"{file} is cut short, damaged or not a Parquet file: {reason}") from error


def _read(database: Any, source: str, file: Path, options: ReadOptions) -> pd.DataFrame:
    def ask(query: str) -> list[Any]:
        return [row[0] for row in database.execute(query, [source]).fetchall()]

    table = database.read_parquet(source, hive_partitioning=False)
    [n_rows] = ask("SELECT num_rows FROM parquet_file_metadata(?)")
    if n_rows == 0:
        raise InputError(f"{file} has column names but no rows.")
    check_size(n_rows, len(table.columns), str(file))
    [n_bytes] = ask("SELECT sum(total_uncompressed_size) FROM parquet_metadata(?)")
    check_bytes(max(n_bytes, n_rows * len(table.columns) * 8), str(file))

    # DuckDB renames columns that differ only in case. The schema also lists the parts of nested columns.
    stored = ask("SELECT name FROM parquet_schema(?)")[1:]
    names = stored if len(stored) == len(table.columns) else table.columns
    check_names(names, file)
    saved = ask("SELECT value FROM parquet_kv_metadata(?) WHERE key = 'pandas'")
    layout = json.loads(saved[0]) if saved else {}
    described = {column.get("field_name"): column for column in layout.get("columns", [])}
    chosen = options.select([name for name in names if name not in layout.get("index_columns", [])])
    frame = table.df().set_axis(names, axis="columns")
    return pd.DataFrame({name: _restore(frame[name], described.get(name, {})) for name in chosen})


def _restore(column: pd.Series, described: dict[str, Any]) -> pd.Series:
    if isinstance(column.dtype, pd.DatetimeTZDtype):  # DuckDB gives the machine's time zone
        return column.dt.tz_convert((described.get("metadata") or {}).get("timezone", "UTC"))
    if described.get("pandas_type") == "categorical":
        return column.astype("category")
    if described.get("numpy_type", "").startswith(_NULLABLE):
        return column.astype(described["numpy_type"])
    if str(column.dtype) == "boolean":
        return pd.Series(column.to_numpy(dtype=object, na_value=None))
    return column.astype("float64") if str(column.dtype).startswith(_NULLABLE) else column
