"""Arrays as JSON, and the floats that JSON lacks."""

import math
from typing import Any

import numpy as np

from leadline._errors import InputError
from leadline._tables import Array

NOT_FINITE = ("nan", "inf", "-inf")
_TYPES = ("bool", "uint8", "int64", "float32", "float64")
MAX_CELLS = 2**31  # an empty array's other sides are not bounded by the size of the file


def dump_float(number: float) -> float | str:
    return number if math.isfinite(number) else str(number)


def dump_array(given: Any) -> dict[str, Any]:
    array = np.asarray(given)
    if array.dtype.name not in _TYPES:
        array = array.astype("int64" if array.dtype.kind in "iu" else "float64")
    # As text first, a float32 keeps its few digits.
    values = (array.astype(str).astype(float) if array.dtype == np.float32 else array).ravel().tolist()
    return {"type": array.dtype.name, "shape": list(array.shape), "values": list(map(dump_float, values))}


def load_array(body: Any, name: str) -> Array:
    match body:
        case {"type": kind, "shape": list(shape), "values": list(values)} if kind in _TYPES:
            impossible = InputError(f"its {name!r} has the impossible shape {str(shape)[:40]}")
            if len(shape) > 8 or not all(type(side) is int and side >= 0 for side in shape):
                raise impossible
            if math.prod(shape) != len(values):
                raise InputError(f"its {name!r} has {len(values):,} values for the shape {str(shape)[:40]}")
            if math.prod(filter(None, shape)) > MAX_CELLS:
                raise impossible
            if not all(isinstance(value, int | float) or value in NOT_FINITE for value in values):
                raise InputError(f"its {name!r} holds more than numbers")
            with np.errstate(over="ignore"):
                array = np.fromiter(values, kind).reshape(shape)
            array.flags.writeable = False
            return array
    raise InputError(f"its {name!r} is {repr(body)[:40]}, which is not an array")
