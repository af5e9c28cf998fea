"""Users' inputs and labels as the arrays that networks take."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from leadline._errors import InputError
from leadline._tables import Array, Table, listing, plain


def columns_of(x: Any) -> list[str] | None:
    return list(Table(x).names) if nw.dependencies.is_into_dataframe(x) else None


def numbers(x: Any, what: str, columns: Sequence[str] | None = None, dtype: Any = np.float32) -> Array:
    """Finite numbers. Of a frame, the `columns` that the net was fitted on are taken, in their order."""
    if columns and nw.dependencies.is_into_dataframe(x):
        if absent := [name for name in columns if name not in Table(x).positions]:
            raise InputError(f"{what} lacks the columns {listing(absent)}, which the net was fitted on.")
        x = Table(x).select(columns)
    try:
        with np.errstate(over="ignore"):
            array = np.asarray(x, dtype)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must hold numbers alone: {error}.") from error
    if not array.ndim or not np.isfinite(array).all():
        raise InputError(f"{what} must be an array of finite numbers. Fill or drop missing values first.")
    return array


def check_paired(inputs: Array, targets: Array) -> None:
    if len(inputs) != len(targets):
        raise InputError(f"x has {len(inputs):,} rows and y has {len(targets):,}. They must be equally long.")


def classes_of(y: Any) -> list[Any]:
    return sorted(map(plain, pd.unique(_labels(y))), key=lambda label: (isinstance(label, str), label))


def class_codes(facts: Mapping[str, Any], y: Any) -> Array:
    codes, labels = pd.factorize(_labels(y))
    if unknown := [label for label in map(plain, labels) if label not in facts["classes"]]:
        raise InputError(f"y has the classes {listing(unknown)}, but the net's are {listing(facts['classes'])}.")
    return np.asarray(np.take([facts["classes"].index(plain(label)) for label in labels], codes), np.int32)


def _labels(y: Any) -> Array:
    labels = np.asarray(y, object if isinstance(y, list | tuple) else None)
    if labels.shape[1:] not in ((), (1,)) or not labels.ndim or pd.isna(labels).any():
        raise InputError("y must hold one class for each row, with none missing.")
    return labels.ravel()
