"""Batches as the plain values that JSON can hold."""

from collections.abc import Collection
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from leadline._errors import InputError
from leadline._tables import Array, listing

Batch = dict[str, Array] | Array  # named columns, or one tensor


def as_batch(batch: Any) -> Batch:
    frame = nw.from_native(batch, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        return {str(column.name): _typed(column.to_numpy()) for column in frame.iter_columns()}
    return batch if isinstance(batch, np.ndarray) else _typed(np.array(batch, dtype=object))


def as_columns(batch: Batch, names: Collection[str] = ()) -> dict[str, Array]:
    """The columns called `names`, or all. Those of an array are taken in order, and a list of texts is one."""
    if isinstance(batch, dict):
        if missing := [name for name in names if name not in batch]:
            raise InputError(f"The served model takes {listing(missing)}, but the table has {listing(list(batch))}.")
        return {name: batch[name] for name in names or batch}
    table = batch[:, None] if batch.ndim == 1 else batch
    if table.ndim != 2 or (names and table.shape[1] != len(names)):
        raise InputError(f"Inputs of the shape {batch.shape[1:]} cannot be sent as the columns {list(names)}.")
    names = names or [f"x{position}" for position in range(table.shape[1])]
    return {name: _typed(column) for name, column in zip(names, table.T, strict=True)}


def as_tensor(batch: Batch) -> Array:
    if not isinstance(batch, dict):
        return _typed(batch)
    is_numeric = all(column.dtype.kind in "biuf" for column in batch.values())
    return np.column_stack([column if is_numeric else json_values(column) for column in batch.values()])


def json_values(values: Array) -> Array:
    """An array whose `tolist` is JSON: None for a missing value, and ISO 8601 for a date."""
    if values.dtype.kind == "f" and np.isinf(values).any():
        raise InputError("The inputs hold infinity, which JSON cannot carry to a served model. Replace it.")
    missing = pd.isna(values)
    if values.dtype.kind in "biuf" and not missing.any():
        return values
    cells = (values.astype("datetime64[us]") if values.dtype.kind == "M" else values).astype(object)
    cells[missing] = None
    if values.dtype.kind == "f" or pd.api.types.infer_dtype(cells.ravel()) == "string":
        return cells
    return np.asarray(np.frompyfunc(_json_value, 1, 1)(cells))


def _json_value(cell: Any) -> Any:
    cell = cell.item() if isinstance(cell, np.generic) else cell
    if cell is None or isinstance(cell, str | int | float):
        return cell
    return cell.isoformat() if hasattr(cell, "isoformat") else str(cell)


def _typed(values: Array) -> Array:
    """Numbers that were held as objects become numbers, and floats if any is missing."""
    numeric = ("integer", "floating", "mixed-integer-float", "boolean", "decimal")
    if values.dtype.kind != "O" or (held := pd.api.types.infer_dtype(values.ravel())) not in numeric:
        return values
    if (missing := pd.isna(values)).any() or held == "decimal":
        return np.where(missing, np.nan, values).astype(float)
    return np.array(values.tolist())
