"""Keras models and jitted JAX functions, which are compiled anew for each size of batch."""

import sys
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from leadline._models.pieces import Pieces, fixed_pieces, one_array
from leadline._models.scores import defined_in
from leadline._models.slots import Slot, cast_exactly, fill, numbers, slot_fields
from leadline._tables import Array

_keras_call = threading.Lock()  # predict_on_batch writes the model's state back as it ends


def is_keras(model: Any) -> bool:
    """A subclass with a `predict` of its own is asked for that."""
    return defined_in(model, "predict").startswith("keras.") and hasattr(model, "predict_on_batch")


def is_jitted(model: Any) -> bool:
    kind = type(model)
    return (kind.__module__.split(".")[0], kind.__name__) in (("jaxlib", "PjitFunction"), ("equinox", "_JitWrapper"))


def keras_fields(model: Any) -> dict[str, Any]:
    inputs = getattr(model, "inputs", None)  # a subclassed model declares none
    if not inputs:
        slots, size = [Slot(dtype=_dtype(model.variable_dtype))], None
    else:
        names = (
            sorted(model.input) if len(inputs) > 1 and isinstance(model.input, dict) else [one.name for one in inputs]
        )
        slots = [Slot(name, _dtype(one.dtype), one.shape[1:]) for name, one in zip(names, inputs, strict=True)]
        size = inputs[0].shape[0]
    activation = getattr(model.layers[-1], "activation", None) if inputs else None
    return slot_fields(slots) | {
        "predict": partial(_predict_keras, model, slots, size),
        "name": type(model).__name__,
        "boundary": 0.5 if getattr(activation, "__name__", "") == "sigmoid" else None,
    }


def jitted_fields(function: Callable[[Any], Any]) -> dict[str, Any]:
    return {"predict": partial(_predict_jitted, function)}


def _predict_keras(model: Any, slots: Sequence[Slot], size: int | None, batch: Any) -> Array:
    keras = sys.modules["keras"]
    backend = keras.config.backend()
    inputs = fill(slots, keras.ops.convert_to_numpy(batch) if keras.ops.is_tensor(batch) else batch)
    return fixed_pieces(size, _on_gpu(backend), compiled=backend != "torch").run(partial(_call_keras, model), inputs)


def _call_keras(model: Any, *inputs: Array) -> Array:
    layout = getattr(model, "input", None) if getattr(model, "inputs", None) else None
    is_nested = len(inputs) > 1 or isinstance(layout, dict)
    given = sys.modules["keras"].tree.pack_sequence_as(layout, inputs) if is_nested else inputs[0]
    with _keras_call:
        return one_array(model.predict_on_batch(given))


def _predict_jitted(function: Callable[[Any], Any], batch: Any) -> Array:
    import jax

    values = numbers(batch)
    # JAX would narrow 64-bit integers without a word.
    values = cast_exactly(values, np.dtype(jax.dtypes.canonicalize_dtype(values.dtype)), "The data")
    return Pieces(compiled=True, on_gpu=_on_gpu("jax")).run(lambda piece: one_array(function(piece)), [values])


def _on_gpu(backend: str) -> bool:
    if backend == "jax":
        return bool(sys.modules["jax"].default_backend() != "cpu")
    if backend == "tensorflow":
        return bool(sys.modules["tensorflow"].config.list_physical_devices("GPU"))
    return backend == "torch" and bool(sys.modules["torch"].cuda.is_available())


def _dtype(name: str) -> np.dtype[Any]:
    return np.dtype({"string": "object", "bfloat16": "float32"}.get(name, name))
