"""The largest tables that are accepted."""

from leadline._errors import InputError

MAX_ROWS = 50_000_000
MAX_COLUMNS = 5_000
MAX_FILE_BYTES = 2 * 1024**3  # after decompression


def check_size(n_rows: int, n_columns: int, what: str) -> None:
    if n_rows > MAX_ROWS:
        raise InputError(f"{what} has {n_rows:,} rows; the limit is {MAX_ROWS:,}. Pass a random sample.")
    if n_columns > MAX_COLUMNS:
        raise InputError(f"{what} has {n_columns:,} columns; the limit is {MAX_COLUMNS:,}.")


def check_bytes(n_bytes: int, what: str) -> None:
    if n_bytes > MAX_FILE_BYTES:
        raise InputError(
            f"{what} holds more than {MAX_FILE_BYTES / 1024**3:g} GiB once unpacked, which is the limit. "
            "Pass a random sample."
        )
