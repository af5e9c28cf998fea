"""Whether a function's outputs meet a target, with room for rounding and for points where it is undefined."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from leadline._errors import InputError, ModelError
from leadline._rules import Between, Near, Outputs, Prediction, prediction_text
from leadline._tables import Array, listing, plain

UNDEFINED, MISSED, ROUNDED, MET = range(4)  # of several outputs, the least decides
ROUNDING, MOST_ROUNDING = 1e-12, 1e-7
_REAL = ("floating", "mixed-integer-float", "decimal")


def read_target(target: Any) -> Prediction:
    if isinstance(target, Mapping) and target:
        return Outputs(tuple((plain(key), _part(part)) for key, part in target.items()))
    part: Prediction = _part(target)
    return part


def _part(target: Any) -> Any:
    if isinstance(target, Between | Near):
        return target
    if not np.isscalar(target) or isinstance(target, complex) or plain(target) in (None, math.inf, -math.inf):
        raise InputError(
            f"target is a value, Between(low, high), Near(value, tolerance) or a dict of those, not {target!r}."
        )
    return plain(target)


def read_outputs(returned: Any, target: Prediction, n_points: int) -> list[tuple[Array, Any]]:
    """Each output that the target names, with its part of the target."""
    several = _several(returned, n_points)
    if not isinstance(target, Outputs):
        if len(several) > 1:
            raise InputError(f"The function has the outputs {listing(list(several))}. Give target as a dict of those.")
        return [(_column(next(iter(several.values()), returned), n_points), target)]
    if unknown := [key for key in target if key not in several]:
        has = f"the outputs {listing(list(several))}" if several else "one output, with no name"
        raise InputError(f"target names the output {unknown[0]!r}, but the function has {has}.")
    return [(_column(several[key], n_points), part) for key, part in target.pairs]


def _several(returned: Any, n_points: int) -> dict[Any, Any]:
    if isinstance(returned, Mapping):
        return dict(returned)
    if hasattr(returned, "columns"):
        return {name: returned[name] for name in returned.columns}
    if isinstance(returned, tuple):
        return dict(enumerate(returned))
    if isinstance(returned, list) and returned and isinstance(returned[0], np.ndarray) and returned[0].size == n_points:
        return dict(enumerate(returned))
    array = np.asanyarray(returned)
    return dict(enumerate(array.T)) if array.ndim == 2 and len(array) == n_points else {}


def _column(output: Any, n_points: int) -> Array:
    """With NaN or None wherever the function has no real value."""
    column = np.asarray(output)
    if column.shape != (n_points,):
        raise ModelError(
            f"The function returned shape {column.shape} for {n_points:,} points. It gets arrays, and must return one "
            "value for each point; numpy.vectorize makes such a function from one of single values."
        )
    if column.dtype == object:
        column = pd.to_numeric(column) if pd.api.types.infer_dtype(column) in _REAL else column
    if np.ma.is_masked(output):
        column = np.where(np.ma.getmaskarray(output), np.nan, column)
    return np.where(column.imag == 0, column.real, np.nan) if column.dtype.kind == "c" else column


def judge(output: Array, target: Any, inputs: Mapping[str, Array]) -> Array:
    if output.dtype.kind == "f" and not isinstance(target, str):
        return _judge_floats(output, target, inputs)
    undefined = pd.isna(output)
    known, (low, high) = output[~undefined], bounds_of(target)
    _check_comparable(known[:1], target)
    states = np.full(len(output), UNDEFINED, np.int8)
    hits = (known >= low) & (known <= high) if isinstance(target, Between | Near) else known == target
    states[~undefined] = np.where(hits, MET, MISSED)
    return states


def _check_comparable(first: Array, target: Any) -> None:
    if len(first) and isinstance(plain(first[0]), str) != isinstance(target, str):
        raise InputError(f"target is {prediction_text(target)}, but the function returns such as {plain(first[0])!r}.")


def _judge_floats(output: Array, target: Any, inputs: Mapping[str, Array]) -> Array:
    (low, high), precision = bounds_of(target), float(np.finfo(output.dtype).eps)
    output = output.astype(float, copy=False)
    defined = np.isfinite(output)
    states = defined.astype(np.int8)
    is_exact = isinstance(target, Near) and not target.tolerance
    for bound in () if is_exact else {low, high} - {-math.inf, math.inf}:
        states[_rounded_to(bound, output, inputs, precision)] = ROUNDED
    states[defined & (output >= low) & (output <= high)] = MET
    return states


def _rounded_to(bound: float, output: Array, inputs: Mapping[str, Array], precision: float) -> Array:
    """The error of a difference grows with its terms, for which the inputs stand in."""
    least, most = 4 * precision * abs(bound), MOST_ROUNDING * (min(abs(bound), 1) or 1)
    close = np.flatnonzero(np.abs(output - bound) <= max(least, most))
    sizes = [np.abs(values[close]) for values in inputs.values() if values.dtype.kind in "iuf"]
    size = np.max([np.full(len(close), abs(bound)), *sizes], axis=0)
    allowed = np.maximum(ROUNDING * np.where(size > 0, size, 1), least)
    return np.asarray(close[np.abs(output[close] - bound) <= allowed])


def bounds_of(target: Any) -> tuple[Any, Any]:
    """An open side is infinite."""
    if isinstance(target, Between):
        return -math.inf if target.low is None else target.low, math.inf if target.high is None else target.high
    if isinstance(target, Near):
        return target.value - target.tolerance, target.value + target.tolerance
    return target, target
