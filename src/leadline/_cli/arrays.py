"""Arrays from .npy files, and the form in which a model takes them."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from tokenize import TokenError

import numpy as np
import pandas as pd

from leadline._errors import InputError
from leadline._models.predictor import Predictor
from leadline._tables import Array
from leadline._tables.limits import check_bytes


def is_array_file(file: Path) -> bool:
    return file.suffix.lower() in (".npy", ".npz")


def read_array(file: Path) -> Array:
    """Mapped first, so that a header cannot claim more memory than the file holds. Nothing is unpickled."""
    try:
        mapped = np.lib.format.open_memmap(file, mode="r")
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from error
    except (ValueError, OverflowError, TokenError) as error:
        raise InputError(f"{file} is not one whole array of numbers, as np.save writes it: {error}") from error
    if mapped.dtype.kind not in "biuf":
        raise InputError(f"{file} holds {mapped.dtype}, not real numbers.")
    check_bytes(mapped.nbytes, str(file))
    return np.array(mapped, mapped.dtype.newbyteorder("="))


def flattened(predictor: Predictor, shape: tuple[int, ...], flatten: bool, fix: str) -> tuple[Predictor, str]:
    """The model for inputs of this shape, and the shape of its batches. A fitted estimator gets each as one row."""
    size, wanted = math.prod(shape), predictor.n_columns
    if wanted not in (None, size):
        raise InputError(f"The model takes {wanted:,} values, but would get {size:,}, in the shape {shape}. {fix}")
    if flatten or wanted is not None:
        predictor, shape = replace(predictor.fed_by(partial(_as_rows, predictor.columns)), columns=None), (size,)
    return predictor, f"(n, {', '.join(map(str, shape))})"


def _as_rows(columns: tuple[str, ...] | None, batch: Array) -> Array | pd.DataFrame:
    rows = batch.reshape(len(batch), -1)
    return rows if columns is None else pd.DataFrame(rows, columns=columns)
