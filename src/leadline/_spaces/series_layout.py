"""Series in the user's type and layout, to and from arrays of (series, channels, time)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from leadline._errors import InputError
from leadline._spaces.native import Channels, Restore, as_numbers, cast_exactly
from leadline._tables import Array

MAX_VALUES = 1_000_000  # in one series


@dataclass(frozen=True)
class Layout:
    """How the model takes one series."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    channels_last: bool
    restore: Restore | None
    columns: tuple[Any, ...] = ()  # the time steps' names, where batches are frames

    def inward(self, batch: Array) -> Array:
        return batch.transpose(0, 2, 1) if self.channels_last else batch.reshape(len(batch), -1, self.shape[-1])

    def outward(self, batch: Array) -> Array:
        native = batch.transpose(0, 2, 1) if self.channels_last else batch.reshape(len(batch), *self.shape)
        return np.ascontiguousarray(native)


def read_references(data: Any, channels: Channels) -> tuple[Array, Layout]:
    values, restore, columns = _read(data, "data")
    if values.ndim not in (2, 3) or not values.size:
        raise InputError(
            f"data has the shape {values.shape}; expected (series, time) or (series, channels, time). Cut one long "
            "series into stretches of the model's length, as with np.lib.stride_tricks.sliding_window_view."
        )
    layout = Layout(values.shape[1:], values.dtype, _has_channels_last(values.shape[1:], channels), restore, columns)
    return np.array(layout.inward(values), order="C"), layout


def read_series(series: Any, layout: Layout | None, channels: Channels) -> tuple[Array, Layout, tuple[Any, ...]]:
    """Its values as (channels, time), the layout (its own, if none is given), and its channels' names if it has any."""
    if isinstance(series, pd.Series):
        series = series.to_frame().T
    values, restore, columns = _read(series, "The series")
    names: tuple[Any, ...] = ()
    if columns and len(values) == 1 and (layout is None or len(layout.shape) == 1):
        values = _by_name(values[0], columns, layout.columns if layout else ())
    elif columns:  # a row for each time step, and a column for each channel
        names, columns, restore, channels = columns, (), None, channels or "last"
        values = values if (layout.channels_last if layout else channels == "last") else values.T
    if values.ndim not in (1, 2) or not 0 < values.size <= MAX_VALUES:
        raise InputError(
            f"The series has the shape {values.shape}; expected (time,) or (channels, time), with 1 to "
            f"{MAX_VALUES:,} values. Use explain_many for several series."
        )
    layout = layout or Layout(values.shape, values.dtype, _has_channels_last(values.shape, channels), restore, columns)
    if values.squeeze().shape != tuple(size for size in layout.shape if size != 1):
        raise InputError(
            f"The series has the shape {values.shape}, but each series in data has {layout.shape}. Pass one of that "
            "length and layout, or use explain_many for several."
        )
    values = cast_exactly(values, layout.dtype, "The series").reshape(1, *layout.shape)
    return np.array(layout.inward(values)[0], order="C"), layout, names


def named(values: Array, own: tuple[Any, ...], given: Sequence[Any] | None) -> tuple[Array, tuple[str, ...]]:
    """The channels and their names. A frame's columns are put in the order of the `given` names."""
    names = own if given is None else given
    texts = tuple(map(str, names)) or tuple(f"channel {number}" for number in range(len(values)))
    if isinstance(names, str) or not len(texts) == len(set(texts)) == len(values):
        raise InputError(f"The series has {len(values)} channels, and each needs a name of its own, not {names!r}.")
    return _by_name(values, own, tuple(names)), texts


def one_by_one(many: Any) -> Iterable[Any]:
    rows = getattr(many, "iloc", many)
    return [rows[row : row + 1] for row in range(len(many))] if _is_frame(many) else many


def _is_frame(given: Any) -> bool:
    return isinstance(given, pd.DataFrame) or isinstance(_as_frame(given), nw.DataFrame)


def _as_frame(given: Any) -> Any:
    return nw.from_native(given, eager_only=True, pass_through=True)


def _read(given: Any, what: str) -> tuple[Array, Restore | None, tuple[Any, ...]]:
    if not _is_frame(given):
        values, restore = as_numbers(given, what)
        columns: tuple[Any, ...] = ()
    elif isinstance(given, pd.DataFrame):
        values, restore, columns = (
            _pandas_values(given, what),
            partial(_to_pandas, given.iloc[:0]),
            tuple(given.columns),
        )
    else:
        frame = _as_frame(given)
        values, restore = as_numbers(frame.to_numpy(), what)[0], partial(_to_frame, frame.schema, frame.implementation)
        columns = tuple(frame.columns)
    if np.isinf(values).any():
        raise InputError(f"{what} holds infinity. Write a gap as NaN.")
    return values, restore, columns


def _pandas_values(frame: Any, what: str) -> Array:
    if (values := frame.to_numpy()).dtype.kind in "biuf":
        return np.asarray(values)
    for name, column in frame.infer_objects().items():
        if column.dtype.kind not in "biuf" and column.notna().any():
            raise InputError(f"{what} holds something other than numbers in {name!r}. Keep only the series' values.")
    return np.where(frame.isna(), np.nan, values).astype(float)


def _to_pandas(empty: Any, batch: Array) -> Any:
    frame = pd.DataFrame(batch, columns=empty.columns)
    return frame if (empty.dtypes == batch.dtype).all() else frame.astype(empty.dtypes)


def _to_frame(schema: Any, backend: Any, batch: Array) -> Any:
    frame = nw.from_dict(dict(zip(schema, batch.T, strict=True)), backend=backend)
    return frame.select(nw.col(name).cast(dtype) for name, dtype in schema.items()).to_native()


def _by_name(values: Array, names: tuple[Any, ...], wanted: tuple[Any, ...]) -> Array:
    """Values are matched by name where all that are wanted are there, and otherwise by position."""
    places = {name: place for place, name in enumerate(names)}
    # Whole numbers may just count the steps of a longer series.
    by_name = len(names) == len(wanted) or all(isinstance(name, str) for name in wanted)
    matched = wanted and by_name and len(places) == len(names) and places.keys() >= set(wanted)
    return values[[places[name] for name in wanted]] if matched else values


def _has_channels_last(shape: tuple[int, ...], channels: Channels) -> bool:
    if len(shape) == 2 and channels is None and shape[0] > shape[1]:
        raise InputError(
            f"A series of the shape {shape} would have more channels than time steps. Pass "
            'channels="last" if it is (time, channels), or else channels="first".'
        )
    return len(shape) == 2 and channels == "last"
