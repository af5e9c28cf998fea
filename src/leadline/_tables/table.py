"""A user's table of any library, read as typed columns and rebuilt in its own type."""

import difflib
import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from leadline._errors import InputError
from leadline._tables.backends import Backend, NarwhalsBackend, NumpyBackend, PandasBackend
from leadline._tables.column import Array, Column
from leadline._tables.limits import check_size

OWN = -1  # as a source: the explained row, not a reference row


class Table:
    def __init__(self, native: Any, what: str = "data") -> None:
        self.backend = _backend(native, what)
        self.native, self.names, self.what = self.backend.native, self.backend.names, what
        self.positions = {name: position for position, name in enumerate(self.names)}
        self._length = len(self.native)
        self._columns: dict[str, Column] = {}

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, name: str) -> Column:
        if name not in self._columns:
            self.require([name], "The rule")
            self._columns[name] = self.backend.read(self.positions[name])
        return self._columns[name]

    def require(self, names: Iterable[str], asker: str) -> None:
        for name in names:
            if name not in self.positions:
                close = difflib.get_close_matches(name, self.names, n=1)
                hint = f"Did you mean {close[0]!r}?" if close else f"It has {listing(self.names)}."
                raise InputError(f"{asker} names the column {name!r}, which is not in the {self.what}. {hint}")

    def check_finite(self) -> None:
        for name in self.names:
            values = self[name].values
            if values.dtype.kind == "f" and np.isinf(values).any():
                raise InputError(
                    f"Column {name!r} of the {self.what} is infinite at row {np.isinf(values).argmax()}. "
                    "Replace infinities with a number or with a missing value."
                )

    def copy(self) -> Any:
        """Polars and Arrow tables cannot be edited in place, and need none."""
        return self.native.copy() if hasattr(self.native, "copy") else self.native

    def select(self, names: Sequence[str]) -> Any:
        """A native table of these columns."""
        if isinstance(self.backend, NarwhalsBackend):
            return self.native.select(list(names))
        return getattr(self.native, "iloc", self.native)[:, [self.positions[name] for name in names]]

    def fingerprint(self) -> str:
        digest = hashlib.sha256(ascii(self.names).encode())
        for column in map(self.__getitem__, self.names):
            digest.update(ascii(column.levels).encode())
            digest.update(np.packbits(column.missing).data)
            present = column.values[~column.missing]
            digest.update((present if column.kind == "number" else present.astype(np.int64)).data)
        return digest.hexdigest()[:16]

    def sources(self, rows: Array) -> Array:
        """The sources of unchanged rows, ready to be altered and gathered."""
        return np.repeat(rows[:, None], len(self.names), axis=1)

    def take(self, rows: Array) -> Any:
        return self.backend.gather(np.broadcast_to(rows[:, None], (len(rows), len(self.names))))

    def gather(self, sources: Array, explained: Table | None = None) -> Any:
        """A native table whose cell (i, j) comes from row `sources[i, j]`; ~row stands for a row of `explained`."""
        if explained is None or not (borrowed := sources < 0).any():
            return self.backend.gather(sources)
        if len(explained) == 1 and borrowed[-1].all() and not borrowed[:-1].any():  # the row as it is, sent along
            return Table(self.backend.gather(sources[:-1])).backend.append(explained.native)
        rows, places = np.unique(~sources[borrowed], return_inverse=True)
        joined = Table(Table(self.backend.gather(np.maximum(sources, 0))).backend.append(explained.take(rows)))
        cells = joined.sources(np.arange(len(sources)))
        cells[borrowed] = len(sources) + places
        return joined.backend.gather(cells)


def as_table(data: Any, what: str = "table") -> Table:
    return data if isinstance(data, Table) else Table(data, what)


def listing(items: Iterable[Any], most: int = 12) -> str:
    texts = [repr(item) for item in items]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def _backend(native: Any, what: str) -> Backend:
    if isinstance(native, np.ndarray) and native.ndim == 2:
        check_size(len(native), native.shape[1], f"The {what}")
        return NumpyBackend(np.ascontiguousarray(native))
    if isinstance(native, pd.DataFrame):
        _check_header(len(native), list(map(str, native.columns)), what)
        return PandasBackend(native)
    if nw.dependencies.is_polars_dataframe(native) or nw.dependencies.is_pyarrow_table(native):
        _check_header(len(native), getattr(native, "column_names", None) or native.columns, what)
        return NarwhalsBackend(nw.from_native(native, eager_only=True))
    found = f"an array of shape {native.shape}" if isinstance(native, np.ndarray) else type(native).__name__
    raise InputError(f"The {what} must be a pandas, Polars or Arrow table or a 2-D NumPy array, not {found}.")


def _check_header(n_rows: int, names: list[str], what: str) -> None:
    check_size(n_rows, len(names), f"The {what}")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"The {what} has duplicate columns: {listing(repeated)}. Rename or drop them.")
