"""Spaces work on NumPy arrays, while the model gets the user's own type, such as a tensor or a frame."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np

from leadline._errors import InputError
from leadline._models import Predictor, as_predictor
from leadline._models.pytorch import from_tensor, is_torch, to_tensor, without_gradients
from leadline._models.slots import cast_exactly as cast_exactly
from leadline._tables import Array

type Restore = Callable[[Array], Any]  # from a batch as an array to the user's type
type Channels = Literal["first", "last"] | None


def on_native_batches(model: Any) -> Predictor:
    """The model, with gradients off and its answers as arrays where it works on tensors."""
    return as_predictor(model).wrapped(lambda _, call: partial(without_gradients, call))


def as_numbers(given: Any, what: str) -> tuple[Array, Restore | None]:
    """An array, a tensor or nested lists as an array of real numbers."""
    if is_torch(given, "Tensor"):
        return from_tensor(given), partial(to_tensor, given.dtype, given.device)
    if isinstance(given, list | tuple) and given and is_torch(given[0], "Tensor"):
        return as_numbers([from_tensor(tensor) for tensor in given], what)[0], as_numbers(given[0], what)[1]
    try:
        array = given.astype(float).filled(np.nan) if np.ma.is_masked(given) else np.asarray(given)
        array = array.astype(float) if array.dtype == object else array
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be an array of numbers with no ragged edge: {error}") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"{what} must be an array of real numbers, not {type(given).__name__} ({array.dtype}).")
    return array, None


def rounded(values: Array, dtype: np.dtype[Any]) -> Array:
    return (values if dtype.kind == "f" else np.rint(values)).astype(dtype, copy=False)


def check_channels(channels: Any) -> None:
    if not (channels is None or (isinstance(channels, str) and channels in ("first", "last"))):
        raise InputError(f'channels is the place of the channel axis, "first" or "last", not {channels!r}.')
