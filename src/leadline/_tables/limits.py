"""The largest tables that are accepted."""

from leadline._errors import InputError

MAX_ROWS = 50_000_000
MAX_COLUMNS = 5_000


def check_size(n_rows: int, n_columns: int, what: str) -> None:
    if n_rows > MAX_ROWS:
        raise InputError(f"{what} has {n_rows:,} rows; the limit is {MAX_ROWS:,}. Pass a random sample.")
    if n_columns > MAX_COLUMNS:
        raise InputError(f"{what} has {n_columns:,} columns; the limit is {MAX_COLUMNS:,}.")
