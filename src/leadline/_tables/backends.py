"""Reading and rebuilding each library's tables without changing their types."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from leadline._errors import InputError
from leadline._tables.column import Array, Column, from_array, from_codes


class Backend(Protocol):
    native: Any
    names: tuple[str, ...]

    def schema(self) -> list[Any]: ...

    def read(self, position: int) -> Column: ...

    def raw(self, position: int) -> Any:
        """The library's own column."""

    def cast(self, position: int, cells: Sequence[Any]) -> Any:
        """Python values as the library's own column, with the dtype at `position`."""

    def assemble(self, columns: Sequence[Any]) -> Any: ...

    def gather(self, sources: Array) -> Any:
        """A table whose cell (i, j) is cell (sources[i, j], j) of this one."""

    def append(self, other: Any) -> Any: ...


class NumpyBackend:
    def __init__(self, native: Array) -> None:
        self.native = native
        self.names = tuple(f"x{position}" for position in range(native.shape[1]))

    def schema(self) -> list[Any]:
        return [self.native.dtype] * len(self.names)

    def read(self, position: int) -> Column:
        return from_array(self.raw(position))

    def raw(self, position: int) -> Any:
        return self.native[:, position]

    def cast(self, position: int, cells: Sequence[Any]) -> Any:
        return np.array(cells, self.native.dtype)

    def assemble(self, columns: Sequence[Any]) -> Any:
        return np.column_stack(columns)

    def gather(self, sources: Array) -> Any:
        return self.native.take(sources * np.intp(len(self.names)) + np.arange(len(self.names)))

    def append(self, other: Any) -> Any:
        return np.concatenate([self.native, other])


class PandasBackend:
    """Not through narwhals: it takes three times as long over a batch, and cannot type object columns."""

    def __init__(self, native: Any) -> None:
        self.native = native
        self.names = tuple(map(str, native.columns))
        self._series = [series for _, series in native.items()]
        self._arrays = [s.to_numpy() if isinstance(s.dtype, np.dtype) else s.array for s in self._series]

    def schema(self) -> list[Any]:
        # Unordered categoricals compare equal in any order of categories, but their codes differ.
        return [(a.dtype, list(a.categories)) if isinstance(a, pd.Categorical) else a.dtype for a in self._arrays]

    def read(self, position: int) -> Column:
        array = self._arrays[position]
        if isinstance(array, np.ndarray | pd.arrays.SparseArray):
            return from_array(np.asarray(array))
        if isinstance(array, pd.Categorical):
            return from_codes(array.codes, array.categories, ordered=array.ordered)
        if isinstance(array.dtype, pd.StringDtype):
            return from_codes(*array.factorize()) if len(array) > 1 else from_array(array.to_numpy())
        if array.dtype.kind in "biuf":
            filler = array.dtype.numpy_dtype.type(0).item()
            return from_array(array.to_numpy(array.dtype.numpy_dtype, na_value=filler), array.isna())
        if isinstance(array.dtype, pd.DatetimeTZDtype):
            return from_array(array.tz_localize(None).to_numpy())
        return from_array(array.to_numpy(object))

    def raw(self, position: int) -> Any:
        return self._arrays[position]

    def cast(self, position: int, cells: Sequence[Any]) -> Any:
        array = self._arrays[position]
        if isinstance(array, pd.Categorical):
            return pd.Categorical.from_codes(array.categories.get_indexer(cells), dtype=array.dtype)
        if isinstance(array, np.ndarray) and array.dtype.kind not in "Mm":
            return np.array([np.nan if pd.isna(cell) is True else cell for cell in cells], array.dtype)
        return pd.array(cells, array.dtype)

    def assemble(self, columns: Sequence[Any]) -> Any:
        # Left to itself, pandas would turn an object column into strings or dates.
        kept = [pd.Series(c, dtype=object, copy=False) if c.dtype == object else c for c in columns]
        frame = pd.DataFrame(dict(enumerate(kept)), copy=False)
        frame.columns = self.native.columns
        return frame

    def gather(self, sources: Array) -> Any:
        return self.assemble([array.take(rows) for array, rows in zip(self._arrays, sources.T, strict=True)])

    def append(self, other: Any) -> Any:
        return pd.concat([self.native, other.set_axis(self.native.columns, axis=1)], ignore_index=True)


class NarwhalsBackend:
    """Polars and Arrow."""

    def __init__(self, frame: nw.DataFrame[Any]) -> None:
        self.native = frame.to_native()
        self.names = tuple(frame.columns)
        self._frame = frame
        self._series = list(frame.iter_columns())
        for position, name in enumerate(self.names):
            # NumPy has no such integers, and Arrow cannot gather from views.
            if (dtype := str(self._dtype(position))).endswith(("Int128", "_view")):
                raise InputError(f"Column {name!r} has the type {dtype}, which is not supported. Cast it to another.")

    def schema(self) -> list[Any]:
        return [self._dtype(position) for position in range(len(self.names))]

    def _dtype(self, position: int) -> Any:
        native = self._series[position].to_native()
        return native.dtype if self._frame.implementation.is_polars() else native.type

    def read(self, position: int) -> Column:
        series = self._series[position]
        dtype, missing = series.dtype, series.is_null().to_numpy()
        if dtype.is_integer() or dtype.is_float() or dtype == nw.Boolean:
            return from_array(series.fill_null(False if dtype == nw.Boolean else 0).to_numpy(), missing)
        if isinstance(dtype, nw.Datetime):
            return from_array(series.dt.replace_time_zone(None).to_numpy(), missing)
        cells = np.fromiter(series.to_list(), object, len(series))
        if nw.is_ordered_categorical(series):
            levels = dtype.categories if isinstance(dtype, nw.Enum) else series.cat.get_categories().to_list()
            return from_codes(pd.Index(levels).get_indexer(cells), levels, ordered=True)
        column = from_array(cells)
        return replace(column, boxed=False) if dtype in (nw.String, nw.Categorical) else column

    def raw(self, position: int) -> Any:
        return self._series[position]

    def cast(self, position: int, cells: Sequence[Any]) -> Any:
        library, dtype = nw.get_native_namespace(self._frame), self._dtype(position)
        known = self._series[position].dtype.is_float()  # only floats can hold a NaN
        cells = [None if pd.isna(cell) is True and not (known and isinstance(cell, float)) else cell for cell in cells]
        if self._frame.implementation.is_polars():
            native = library.Series(cells, dtype=dtype, strict=False)
        else:
            native = library.chunked_array([library.array(cells, dtype)])
        return nw.from_native(native, series_only=True)

    def assemble(self, columns: Sequence[Any]) -> Any:
        # Given its own series, narwhals would turn a Polars Enum into a Categorical.
        named = {name: column.to_native() for name, column in zip(self.names, columns, strict=True)}
        return nw.from_dict(named, backend=self._frame.implementation).to_native()

    def gather(self, sources: Array) -> Any:
        return self.assemble([series[rows] for series, rows in zip(self._series, sources.T, strict=True)])

    def append(self, other: Any) -> Any:
        return nw.concat([self._frame, nw.from_native(other, eager_only=True)]).to_native()
