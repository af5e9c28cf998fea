"""Reads Keras 3 models, on any backend."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial, wraps
from typing import Any

import numpy as np

from leadline._errors import InputError
from leadline._models.origins import comes_from
from leadline._spaces.native import as_numbers
from leadline._tables import Array
from leadline.inspection import _gates
from leadline.inspection._anatomy import Activations, Anatomy, Recorder
from leadline.inspection._rows import count, each_input

_is = partial(comes_from, "keras")
_RECURRENT = ("LSTM", "GRU", "SimpleRNN")


def read_keras(model: Any) -> Anatomy:
    if not model.weights:
        raise InputError(f"The Keras model {model.name} has no weights. Build or fit it first.")
    parts, notes = dict(_parts(model, "")), list[str]()
    leaves = {name: layer for name, layer in parts.items() if not _inner(layer)}
    weights = {f"{name}.{own}": array for name, layer in leaves.items() for own, array in _arrays(layer).items()}
    last = [model, *leaves.values()][-1]
    activation = getattr(getattr(last, "activation", None), "__name__", "")
    classifies = _is(last, "Softmax") or activation in ("softmax", "log_softmax", "sigmoid")
    return Anatomy("Keras model", weights, partial(_trace, model, parts, notes), classifies, notes=notes)


def _inner(layer: Any) -> list[Any]:
    if _is(layer, "Bidirectional"):
        return [layer.forward_layer, layer.backward_layer]
    return [one for one in layer.layers if not _is(one, "InputLayer")] if _is(layer, "Model") else []


def _parts(model: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for layer in _inner(model):
        yield prefix + layer.name, layer
        yield from _parts(layer, f"{prefix}{layer.name}.")


def _arrays(layer: Any) -> dict[str, Array]:
    if _is(layer, "TimeDistributed"):
        return _arrays(layer.layer)
    if not layer.weights:
        return {}
    if _is(layer, "Embedding"):
        return {"embedding": _array(layer.embeddings)}
    if _is(layer, *_RECURRENT):
        return _cell_arrays(layer.cell)
    if _is(layer, "Dense", "Conv1D", "Conv2D"):
        kernel = _array(layer.kernel)
        main = {"weight": kernel} if kernel.ndim == 2 else {"kernel": kernel[None] if kernel.ndim == 3 else kernel}
        return main | ({"bias": _array(layer.bias)} if layer.use_bias else {})
    # Numbered, since names repeat, and since a kernel of another kind must not pass for a convolution's.
    return {f"{weight.name}_{number}": _array(weight) for number, weight in enumerate(layer.weights)}


def _cell_arrays(cell: Any) -> dict[str, Array]:
    weight = _array(cell.kernel)
    no_bias = np.zeros((2, weight.shape[1]) if getattr(cell, "reset_after", False) else weight.shape[1], weight.dtype)
    bias = _array(cell.bias) if cell.use_bias else no_bias
    return {"input_weight": weight, "state_weight": _array(cell.recurrent_kernel), "bias": bias}


def _trace(model: Any, parts: dict[str, Any], notes: list[str], x: Any) -> Activations:
    keras, recorder = sys.modules["keras"], Recorder(count(x))
    inputs = each_input(lambda one: keras.ops.convert_to_tensor(as_numbers(one, "The data")[0]), x)
    with ExitStack() as stack:
        for layer, name in {layer: name for name, layer in reversed(parts.items())}.items():
            stack.enter_context(_watched(layer, partial(_record, recorder, notes, name, layer)))
        outputs = model(list(inputs) if isinstance(inputs, tuple) else inputs, training=False)
    return recorder.finished(_first(outputs))


@contextmanager
def _watched(layer: Any, record: Callable[..., None]) -> Iterator[None]:
    """Keras has no hooks. Standing in for `call` reaches shared and nested layers too, as a second model would not."""
    call, was_own = layer.call, "call" in vars(layer)
    states = [(state, _array(state)) for state in layer.states] if getattr(layer, "stateful", False) else []

    @wraps(call)
    def watching(*given: Any, **options: Any) -> Any:
        outputs = call(*given, **options)
        record(given, {"initial_state": [start for _, start in states]} | _present(options), outputs)
        return outputs

    vars(layer)["call"] = watching
    try:
        yield
    finally:
        del vars(layer)["call"]
        vars(layer).update({"call": call} if was_own else {})
        for state, start in states:
            state.assign(start)


def _present(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _record(
    recorder: Recorder, notes: list[str], name: str, layer: Any, given: Any, options: Any, outputs: Any
) -> None:
    output = _first(outputs)
    if _is(layer, *_RECURRENT):
        if not (gates := _gates_of(layer, _first(given), options, output)):
            notes.append(_gates.left_out(name))
        for gate, values in gates.items():
            recorder.add(f"{name}.{gate}", values)
    channels_first = getattr(layer, "data_format", None) == "channels_first" and output.ndim > 2
    recorder.add(name, np.moveaxis(output, 1, -1) if channels_first else output)


def _gates_of(layer: Any, inputs: Array, options: Any, output: Array) -> Activations:
    cell, flatten = layer.cell, sys.modules["keras"].tree.flatten
    squash, gate = cell.activation, getattr(cell, "recurrent_activation", None)
    ours = _gates.Cell(_cell_arrays(cell), lambda z: _array(squash(z)), lambda z: _array(gate(z)))  # type: ignore[misc]
    mask, time = flatten(options.get("mask"))[0], slice(None, None, -1 if layer.go_backwards else 1)
    live = (np.ones(inputs.shape[:2], bool) if mask is None else _array(mask) > 0)[:, time]
    gates = ours.run(inputs[:, time], list(map(_array, flatten(options["initial_state"]))), live)
    states, compared = (gates["state"], live) if layer.return_sequences else (gates["state"][:, -1], live[:, -1])
    if not layer.return_sequences and not layer.zero_output_for_mask:
        compared = np.asarray(live.any(axis=1))
    agreed = _gates.agree(states[compared], output[compared])
    return {name: values[:, time] for name, values in gates.items()} if agreed else {}


def _first(tensors: Any) -> Array:
    return _array(sys.modules["keras"].tree.flatten(tensors)[0])


def _array(tensor: Any) -> Array:
    array = np.asarray(sys.modules["keras"].ops.convert_to_numpy(tensor))
    return array if array.dtype == np.float64 else array.astype(np.float32)
