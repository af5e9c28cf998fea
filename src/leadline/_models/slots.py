"""From a batch of any kind to the typed arrays that a runtime takes."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from leadline._errors import InputError
from leadline._tables import Array, listing


@dataclass(frozen=True)
class Slot:
    """One input of a model. None is what it leaves open."""

    name: str = "input"
    dtype: np.dtype[Any] | None = None  # object for text
    shape: tuple[int | None, ...] | None = None  # of one row

    def fill(self, batch: Any) -> Array:
        """The whole batch as this input, with columns in the batch's order."""
        if self.dtype is not None and self.dtype.kind == "O":
            return self._shaped(
                _as_text(batch.to_numpy() if isinstance(batch := _frame(batch), nw.DataFrame) else batch)
            )
        values = numbers(batch, self.name)
        return self._shaped(
            values if self.dtype is None else cast_exactly(values, self.dtype, f"The input {self.name!r}")
        )

    def _shaped(self, values: Array) -> Array:
        """Axes of length 1 may come and go. Any other change would scramble an image without a word."""
        given, wanted = values.shape[1:], self.shape
        if wanted is None or _fits(given, wanted):
            return values
        kept = [size for size in given if size != 1]
        if not _fits(kept, [size for size in wanted if size != 1]):
            raise InputError(
                f"The model's input {self.name!r} takes rows of the shape {wanted}, but got {given}. "
                "Pass the data with the columns, or the order of axes, that the model was trained on."
            )
        return values.reshape(len(values), *(1 if size == 1 else kept.pop(0) for size in wanted))


def fill(slots: Sequence[Slot], batch: Any) -> list[Array]:
    """One input takes the whole batch, and several take a column each."""
    if len(slots) == 1:
        return [slots[0].fill(batch)]
    columns = columns_named([slot.name for slot in slots], batch)
    return [slot.fill(column) for slot, column in zip(slots, columns, strict=True)]


def slot_fields(slots: Sequence[Slot]) -> dict[str, Any]:
    """What a `Predictor` says about the columns that it takes."""
    if len(slots) == 1:
        shape, is_text = slots[0].shape or (), slots[0].dtype == np.dtype(object)
        return {"n_columns": shape[0] if len(shape) == 1 and not is_text else None}
    if wide := [slot for slot in slots if slot.shape not in (None, (), (1,))]:
        raise InputError(
            f"The model has several inputs, and {wide[0].name!r} takes rows of the shape {wide[0].shape}, not one "
            "column. Pass a function that divides a batch among the inputs and calls the model."
        )
    return {"columns": tuple(slot.name for slot in slots), "n_columns": len(slots)}


def columns_named(names: Sequence[str], batch: Any) -> list[Any]:
    """A frame's columns by name, and an array's by position."""
    frame = _frame(batch)
    if not isinstance(frame, pd.DataFrame | nw.DataFrame):
        array = np.asarray(batch)
        if array.shape[1:] != (len(names),):
            raise InputError(f"The model takes the columns {listing(names)}, but got an array of shape {array.shape}.")
        return list(array.T)
    header = {str(label): label for label in frame.columns}
    columns = [frame[header[name if name in header else _spelled_like(name, list(header))]] for name in names]
    return columns if isinstance(frame, pd.DataFrame) else [column.to_numpy() for column in columns]


def name_key(name: str) -> str:
    """Ignores case and how accents are stored. LightGBM and skl2onnx turn spaces and marks into underscores."""
    key = re.sub(r"\W", "_", unicodedata.normalize("NFC", name).strip().casefold())
    return re.sub(r"^_(?=\d)", "", key)


def numbers(batch: Any, name: str = "input") -> Array:
    """A frame, a column or an array as an array of numbers, with NaN for what is missing."""
    frame = _frame(batch)
    values = frame.to_numpy() if hasattr(frame, "to_numpy") else np.asarray(frame)
    if values.dtype.kind in "biuf":
        return values
    if isinstance(frame, pd.DataFrame | nw.DataFrame):
        return np.column_stack([numbers(frame[label], str(label)) for label in frame.columns])
    try:
        if values.dtype.kind in "OU":
            return np.where(pd.isna(values), np.nan, values).astype(float)
        reason = f"it holds {values.dtype}"
    except (TypeError, ValueError) as error:
        reason = str(error)
    raise InputError(
        f"The model takes numbers, but {name!r} has other values ({reason}). Leave that column out, or pass a "
        "function that encodes it and calls the model."
    )


def cast_exactly(values: Array, dtype: np.dtype[Any], what: str) -> Array:
    """Floats may lose digits, but nothing is cut off or wrapped around."""
    if values.dtype == dtype:
        return values
    with np.errstate(invalid="ignore", over="ignore"):
        cast = values.astype(dtype)
    lost = np.isinf(cast) if dtype.kind == "f" else cast != values
    if lost.any() and (lost := lost & ~(np.isinf(values) & (dtype.kind == "f"))).any():
        raise InputError(f"{what} holds {values[lost].flat[0]:g}, which the model's dtype {dtype} cannot hold.")
    return cast


def is_table(batch: Any) -> bool:
    return isinstance(_frame(batch), np.ndarray | pd.DataFrame | nw.DataFrame)


def _frame(batch: Any) -> Any:
    if isinstance(batch, np.ndarray | pd.DataFrame | pd.Series):
        return batch
    return nw.from_native(batch, eager_only=True, pass_through=True)


def _as_text(batch: Any) -> Array:
    """A missing value is "nan", as converters write that category of an encoder."""
    values = np.asarray(batch, object)
    if pd.api.types.infer_dtype(values.ravel(), skipna=False) == "string":
        return values
    return np.asarray(np.frompyfunc(str, 1, 1)(np.where(pd.isna(values), "nan", values)))


def _fits(given: Sequence[int], wanted: Sequence[int | None]) -> bool:
    return len(given) == len(wanted) and all(size in (None, own) for own, size in zip(given, wanted, strict=True))


def _spelled_like(name: str, header: list[str]) -> str:
    alike = [other for other in header if name_key(other) == name_key(name)]
    if len(alike) != 1:
        raise InputError(f"The model takes a column {name!r}, but the data has {listing(header)}.")
    return alike[0]
