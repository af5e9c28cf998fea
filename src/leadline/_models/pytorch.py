"""PyTorch modules, TorchScript and exported programs."""

import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from leadline._errors import InputError
from leadline._models.origins import comes_from
from leadline._models.pieces import Pieces, one_array
from leadline._models.slots import Slot, fill, is_table, numbers, slot_fields
from leadline._tables import Array

_switching = threading.Lock()
_evaluating: Counter[int] = Counter()  # for each layer taken out of training mode, the calls that still need that


def is_torch(given: Any, *names: str) -> bool:
    return comes_from("torch", given, *names)


def from_tensor(tensor: Any) -> Array:
    lacking = tensor.dtype == sys.modules["torch"].bfloat16  # in NumPy
    return np.asarray((tensor.float() if lacking else tensor).numpy(force=True))


def to_tensor(dtype: Any, device: Any, batch: Array) -> Any:
    # PyTorch takes no negative strides, and a layer may write to its input.
    return sys.modules["torch"].from_numpy(batch.copy(order="K")).to(device, dtype)


def without_gradients(predict: Callable[[Any], Any], batch: Any) -> Any:
    """For any model that may take or return a tensor."""
    if is_torch(batch, "Tensor"):
        with sys.modules["torch"].no_grad():
            answers = predict(batch)
    else:
        answers = predict(batch)
    return from_tensor(answers) if is_torch(answers, "Tensor") else answers


def module_fields(module: Any) -> dict[str, Any]:
    last = module
    while _kind(last) == "Sequential" and (layers := list(last.children())):
        last = layers[-1]
    has_tokens = any(_kind(layer).startswith("Embedding") for layer in module.modules())
    predict = partial(_predict_module, module, has_tokens)
    return {"predict": predict, "name": _kind(module), "boundary": 0.5 if _kind(last) == "Sigmoid" else None}


class Program:
    """A `torch.export` program, which fixes its inputs' dtype, device and shape."""

    def __init__(self, program: Any) -> None:
        nodes, signature = {node.name: node for node in program.graph.nodes}, program.graph_signature
        examples: dict[str, Any] = {
            name: nodes[name].meta["val"] if name in nodes else None for name in signature.user_inputs
        }
        if not examples or not all(is_torch(example, "Tensor") and example.ndim for example in examples.values()):
            raise InputError("The program's inputs are not all batches. Pass a function that calls its module().")
        self._module, self._examples = program.module(), list(examples.values())
        self._slots = [_slot(name, example) for name, example in examples.items()]
        self._pieces = _pieces(program, self._examples[0])
        is_sigmoid = "aten.sigmoid" in str(getattr(nodes.get(signature.user_outputs[0]), "target", ""))
        self.fields = slot_fields(self._slots) | {"name": "ExportedProgram", "boundary": 0.5 if is_sigmoid else None}

    def __call__(self, batch: Any) -> Array:
        return self._pieces.run(self._call, fill(self._slots, _as_array(batch) if is_torch(batch, "Tensor") else batch))

    def _call(self, *inputs: Array) -> Array:
        pairs = zip(self._examples, inputs, strict=True)
        with sys.modules["torch"].no_grad():
            return one_array(self._module(*(to_tensor(like.dtype, like.device, one) for like, one in pairs)), _as_array)


def _slot(name: str, example: Any) -> Slot:
    dtype = np.dtype(str(example.dtype).removeprefix("torch.").replace("bfloat16", "float32"))
    return Slot(name, dtype, tuple(size if isinstance(size, int) else None for size in example.shape[1:]))


def _pieces(program: Any, example: Any) -> Pieces:
    size, on_gpu = example.shape[0], example.device.type != "cpu"
    if isinstance(size, int):
        return Pieces(size, size, on_gpu=on_gpu)
    limits = program.range_constraints[size.node.expr]
    return Pieces(max(int(limits.lower), 1), int(limits.upper) if limits.upper.is_Integer else None, on_gpu=on_gpu)


def _predict_module(module: Any, has_tokens: bool, batch: Any) -> Array:
    torch = sys.modules["torch"]
    with in_eval_mode(module), torch.no_grad():
        if not is_table(batch):  # a tensor is the user's own choice, and texts or pictures are the module's to read
            return one_array(module(batch), _as_array)
        values, like = numbers(batch), first_weight(module)
        dtype = torch.long if has_tokens and values.dtype.kind in "iu" else like.dtype
        pieces = Pieces(on_gpu=like.device.type != "cpu")
        return pieces.run(lambda piece: one_array(module(to_tensor(dtype, like.device, piece)), _as_array), [values])


def first_weight(module: Any) -> Any:
    weights = (one for group in (module.parameters(), module.buffers()) for one in group if one.is_floating_point())
    weight = next(weights, None)
    return sys.modules["torch"].zeros(()) if weight is None else weight


@contextmanager
def in_eval_mode(module: Any) -> Iterator[None]:
    """Each layer gets its own mode back when the last of the calls that overlap has ended."""
    with _switching:
        layers = [one for one in module.modules() if getattr(one, "training", False) or id(one) in _evaluating]
        for layer in layers:
            _evaluating[id(layer)] += 1
            layer.training = False
    try:
        yield
    finally:
        with _switching:
            for layer in layers:
                _evaluating[id(layer)] -= 1
                if not _evaluating[id(layer)]:
                    del _evaluating[id(layer)]
                    layer.training = True


def _kind(layer: Any) -> str:
    return str(getattr(layer, "original_name", type(layer).__name__))  # the first is TorchScript's


def _as_array(answers: Any) -> Array:
    return from_tensor(answers) if is_torch(answers, "Tensor") else np.asarray(answers)
