"""Reads any PyTorch module."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from leadline._errors import ModelError
from leadline._models.pytorch import first_weight, in_eval_mode, is_torch, to_tensor
from leadline._spaces.native import as_numbers
from leadline._tables import Array
from leadline.inspection import _gates
from leadline.inspection._anatomy import OUTPUT, Activations, Anatomy, Recorder
from leadline.inspection._rows import count, each_input


def read_torch(model: Any) -> Anatomy:
    parts = {name or type(model).__name__.lower(): module for name, module in model.named_modules()}
    weights = {f"{name}.{own}": array for name, module in parts.items() for own, array in _arrays(module).items()}
    classifies, notes = is_torch(list(parts.values())[-1], "Softmax", "LogSoftmax", "Sigmoid"), list[str]()
    return Anatomy("PyTorch module", weights, partial(_trace, model, parts, notes), classifies, notes=notes)


def _arrays(module: Any) -> dict[str, Array]:
    if is_torch(module, "Embedding"):
        return {"embedding": _array(module.weight)}
    if _has_gates(module):
        return {prefix + own: array for prefix, cell in _cells(module) for own, array in cell.items()}
    if is_torch(module, "Linear", "Conv1d", "Conv2d"):
        weight = np.moveaxis(_array(module.weight), (1, 0), (-2, -1))
        main = {"weight": weight} if weight.ndim == 2 else {"kernel": weight[None] if weight.ndim == 3 else weight}
        return main | ({} if module.bias is None else {"bias": _array(module.bias)})
    statistics = [(name, one) for name, one in module.named_buffers(recurse=False) if name.startswith("running_")]
    # A trailing mark keeps a weight whose layout is unknown from passing for a dense layer's or an embedding.
    found = [*module.named_parameters(recurse=False), *statistics]
    return {name + "_" * (tensor.ndim > 1): _array(tensor) for name, tensor in found}


def _has_gates(module: Any) -> bool:
    return is_torch(module, "RNNBase") and not module.proj_size


def _cells(module: Any) -> Iterator[tuple[str, dict[str, Array]]]:
    """For each layer and direction, the start of its names and its arrays."""
    n_units, n_directions = module.hidden_size, 1 + module.bidirectional
    gates = {"GRU": [1, 0, 2], "LSTM": [0, 1, 2, 3]}.get(module.mode, [0])  # PyTorch has the reset gate first
    order = (np.array(gates)[:, None] * n_units + np.arange(n_units)).ravel()
    for number, tensors in enumerate(module.all_weights):
        inner, recurrent, *biases = (_array(tensor)[order].T for tensor in tensors)
        bias = np.stack(biases) if biases else np.zeros((2, len(order)), inner.dtype)
        name = f"l{number // n_directions}{'_reverse' * (number % n_directions)}." * (len(module.all_weights) > 1)
        yield name, {"input_weight": inner, "state_weight": recurrent, "bias": bias if len(gates) == 3 else bias.sum(0)}


def _trace(model: Any, parts: dict[str, Any], notes: list[str], x: Any) -> Activations:
    watcher, inputs = _Watcher(Recorder(count(x)), notes), each_input(partial(_tensor, model), x)
    with ExitStack() as stack, in_eval_mode(model), sys.modules["torch"].no_grad():
        for name, module in parts.items():
            if module is not model or not any(True for _ in model.children()):
                stack.enter_context(module.register_forward_hook(partial(watcher.record, name), with_kwargs=True))
        outputs = model(**inputs) if isinstance(x, Mapping) else model(*inputs if isinstance(x, tuple) else [inputs])
    if (output := _first(outputs)) is None or output.shape[:1] != (count(x),):
        raise ModelError(f"The {OUTPUT} of the PyTorch module must be a tensor whose first axis has the rows.")
    return watcher.recorder.finished(output)


def _tensor(model: Any, given: Any) -> Any:
    like = first_weight(model)
    if is_torch(given, "Tensor"):
        return given.to(like.device, like.dtype if given.is_floating_point() else given.dtype, copy=True)
    array = as_numbers(given, "The data")[0]
    are_tokens = array.dtype.kind in "iu" and any(is_torch(one, "Embedding", "EmbeddingBag") for one in model.modules())
    return to_tensor(sys.modules["torch"].long if are_tokens else like.dtype, like.device, array)


@dataclass
class _Watcher:
    recorder: Recorder
    notes: list[str]
    channels: int | None = None  # of the last convolution, which tells the layout of what follows it

    def record(self, name: str, module: Any, given: Any, options: Any, outputs: Any) -> None:
        if _has_gates(module):
            self._record_gates(name, module, [*given, *options.values()], outputs[0])
        elif (output := _first(outputs)) is not None:
            self.channels = module.out_channels if is_torch(module, "_ConvNd") else self.channels
            turned = (
                output.ndim > 2 and output.shape[1] == self.channels and not is_torch(module, "Linear", "Embedding")
            )
            self.recorder.add(name, np.moveaxis(output, 1, -1) if turned else output)

    def _record_gates(self, name: str, module: Any, given: list[Any], outputs: Any) -> None:
        (inputs, live), (output, _) = _padded(module, given[0]), _padded(module, outputs)
        gates = {}
        if inputs.ndim == 3 and len(inputs) == self.recorder.n_rows:
            gates = _gates_of(module, inputs, live, given[1] if len(given) > 1 else None, output)
        if not gates:
            self.notes.append(_gates.left_out(name))
        for gate, values in gates.items():
            self.recorder.add(f"{name}.{gate}", values)
        self.recorder.add(name, output)


def _padded(module: Any, sequences: Any) -> tuple[Array, Array]:
    """With the rows first, and which of their steps are real."""
    if is_torch(sequences, "PackedSequence"):
        padded, lengths = sys.modules["torch"].nn.utils.rnn.pad_packed_sequence(sequences, batch_first=True)
        return _array(padded), np.arange(padded.shape[1]) < _array(lengths)[:, None]
    array = _array(sequences) if module.batch_first else _array(sequences).swapaxes(0, 1)
    return array, np.ones(array.shape[:2], bool)


def _gates_of(module: Any, inputs: Array, live: Array, start: Any, output: Array) -> Activations:
    starts = [] if start is None else [_array(one) for one in (start if module.mode == "LSTM" else [start])]
    squash = partial(np.maximum, 0) if module.mode == "RNN_RELU" else np.tanh
    gates, states = dict[str, Array](), list[Array]()
    for number, (prefix, arrays) in enumerate(_cells(module)):
        time = slice(None, None, -1 if states else 1)
        run = _gates.Cell(arrays, squash).run(inputs[:, time], [one[number] for one in starts], live[:, time])
        gates |= {prefix + name: values[:, time] for name, values in run.items()}
        states.append(gates[f"{prefix}state"])
        if len(states) > module.bidirectional:
            inputs, states = np.concatenate(states, axis=2), []
    return gates if _gates.agree(inputs[live], output[live]) else {}


def _first(outputs: Any) -> Array | None:
    if isinstance(outputs, Mapping | tuple | list):
        arrays = map(_first, outputs.values() if isinstance(outputs, Mapping) else outputs)
        return next((array for array in arrays if array is not None), None)
    readable = is_torch(outputs, "Tensor") and not (outputs.is_nested or outputs.is_sparse or outputs.is_complex())
    return _array(outputs) if readable else None


def _array(tensor: Any) -> Array:
    array = as_numbers(tensor, "A tensor")[0]
    return array if array.dtype == np.float64 else array.astype(np.float32, copy=False)
