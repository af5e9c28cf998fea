"""Spaces work on NumPy arrays, while the model gets the user's own type, such as a tensor or a frame."""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np

from leadline._errors import InputError
from leadline._models import Predictor, as_predictor
from leadline._tables import Array

Restore: TypeAlias = Callable[[Array], Any]  # from a batch as an array to the user's type
Channels: TypeAlias = Literal["first", "last"] | None


def on_native_batches(model: Any) -> Predictor:
    """The model, with gradients off and its answers as arrays where it works on tensors."""
    _check_not_training(model)
    predictor = as_predictor(model)
    calls = {name: getattr(predictor, name) for name in ("predict", "probabilities", "scores")}
    wrapped: dict[str, Any] = {name: partial(_call, call) for name, call in calls.items() if call}
    return replace(predictor, **wrapped)


def as_numbers(given: Any, what: str) -> tuple[Array, Restore | None]:
    """An array, a tensor or nested lists as an array of real numbers."""
    if _is_torch(given, "Tensor"):
        return _from_tensor(given), partial(_to_tensor, given.dtype, given.device)
    if isinstance(given, list | tuple) and given and _is_torch(given[0], "Tensor"):
        return as_numbers([_from_tensor(tensor) for tensor in given], what)[0], as_numbers(given[0], what)[1]
    try:
        array = given.astype(float).filled(np.nan) if np.ma.is_masked(given) else np.asarray(given)
        array = array.astype(float) if array.dtype == object else array
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be an array of numbers with no ragged edge: {error}") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"{what} must be an array of real numbers, not {type(given).__name__} ({array.dtype}).")
    return array, None


def cast_exactly(values: Array, dtype: np.dtype[Any], what: str) -> Array:
    """Floats may lose digits, but nothing is cut off or wrapped around."""
    with np.errstate(invalid="ignore", over="ignore"):
        cast = values.astype(dtype, copy=False)
    lost = np.isinf(cast) & ~np.isinf(values) if dtype.kind == "f" else cast != values
    if lost.any():
        raise InputError(f"{what} holds {values[lost].flat[0]:g}, which the model's dtype {dtype} cannot hold.")
    return cast


def rounded(values: Array, dtype: np.dtype[Any]) -> Array:
    return (values if dtype.kind == "f" else np.rint(values)).astype(dtype, copy=False)


def check_channels(channels: Any) -> None:
    if not (channels is None or (isinstance(channels, str) and channels in ("first", "last"))):
        raise InputError(f'channels is the place of the channel axis, "first" or "last", not {channels!r}.')


def check_count(count: Any, option: str) -> None:
    if isinstance(count, bool) or not isinstance(count, int | np.integer) or count < 1:
        raise InputError(f"{option} must be a whole number of at least 1, not {count!r}.")


def _call(predict: Callable[[Any], Any], batch: Any) -> Any:
    if _is_torch(batch, "Tensor"):
        with sys.modules["torch"].no_grad():
            answers = predict(batch)
    else:
        answers = predict(batch)
    return _from_tensor(answers) if _is_torch(answers, "Tensor") else answers


def _check_not_training(model: Any) -> None:
    for layer in model.modules() if _is_torch(model, "Module") else ():
        if layer.training and any(kind in type(layer).__name__ for kind in ("Dropout", "BatchNorm")):
            raise InputError(
                f"The model's {type(layer).__name__} is in training mode, so its answers vary. Call model.eval() first."
            )


def _is_torch(given: Any, name: str) -> bool:
    return any(kind.__name__ == name and kind.__module__.split(".")[0] == "torch" for kind in type(given).__mro__)


def _from_tensor(tensor: Any) -> Array:
    lacking = tensor.dtype == sys.modules["torch"].bfloat16  # in NumPy
    return np.asarray((tensor.float() if lacking else tensor).numpy(force=True))


def _to_tensor(dtype: Any, device: Any, batch: Array) -> Any:
    return sys.modules["torch"].from_numpy(batch).to(device, dtype)
