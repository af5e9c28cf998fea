"""A model in ONNX Runtime."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leadline._errors import InputError
from leadline._models.onnx_graph import Graph
from leadline._models.pieces import Pieces, fixed_pieces, one_array
from leadline._models.slots import Slot, fill, slot_fields
from leadline._tables import Array, listing

_DTYPES = {"float": "float32", "double": "float64", "string": "object"}
_LABELS = ("tensor(int", "tensor(uint", "tensor(string", "tensor(bool")
_GPUS = ("CUDA", "Tensorrt", "ROCM", "MIGraphX", "Dml")


@dataclass(frozen=True)
class _Output:
    session: Any
    slots: Sequence[Slot]
    pieces: Pieces
    name: str
    classes: tuple[Any, ...] = ()  # the keys, where it is a ZipMap

    def __call__(self, batch: Any) -> Array:
        return self.pieces.run(self._run, fill(self.slots, batch))

    def _run(self, *inputs: Array) -> Array:
        [answers] = self.session.run(
            [self.name], {slot.name: one for slot, one in zip(self.slots, inputs, strict=True)}
        )
        if isinstance(answers, list):
            return np.array([[row[label] for label in self.classes] for row in answers])
        return one_array(answers)


def onnx_fields(session: Any, output: str | None = None) -> dict[str, Any]:
    graph = Graph(session)
    inputs, types = session.get_inputs(), {one.name: one.type for one in session.get_outputs()}
    slots, name = [_slot(one) for one in inputs], _chosen(types, output)
    on_gpu = session.get_providers()[0].startswith(_GPUS)
    pieces = fixed_pieces(_length(inputs[0].shape[0]) if inputs[0].shape else None, on_gpu)
    is_map = types[name].startswith("seq(map")
    predict = _Output(session, slots, pieces, name, graph.classes(name) or () if is_map else ())
    fields = slot_fields(slots) | {"predict": predict, "name": "ONNX"}
    if types[name].startswith(_LABELS):
        return fields | _classifier(predict, graph, types)
    operator = graph.operator(name)
    kind = "number" if operator.endswith("Regressor") else None
    return fields | {"kind": kind, "boundary": 0.5 if operator == "Sigmoid" else None}


def _classifier(label: _Output, graph: Graph, types: dict[str, str]) -> dict[str, Any]:
    found = [name for name, kind in types.items() if kind.startswith("seq(map") or "probab" in name.lower()]
    keys = graph.classes(found[0]) if len(found) == 1 and graph.operator(found[0]) == "ZipMap" else None
    classes = keys or graph.classes(label.name)
    if classes is None:
        return {"kind": "class" if found else None}
    has_probabilities = len(found) == 1 and not graph.gives_margins(label.name)
    probabilities = replace(label, name=found[0], classes=classes) if has_probabilities else None
    return {"kind": "class", "classes": classes, "probabilities": probabilities}


def _chosen(types: dict[str, str], output: str | None) -> str:
    """The output asked for, or the only one, or the only label."""
    if output is not None:
        if str(output) not in types:
            raise InputError(f"output is {output!r}, but the model's outputs are {listing(list(types))}.")
        return str(output)
    found = [name for name, kind in types.items() if len(types) == 1 or kind.startswith(_LABELS)]
    if len(found := found or [name for name in types if name == "logits"]) != 1:
        raise InputError(
            f"The model has the outputs {listing(list(types))}. Name one, with load_model(path, output=NAME) "
            "or --model-option output=NAME."
        )
    return found[0]


def _slot(given: Any) -> Slot:
    if not given.type.startswith("tensor("):
        raise InputError(f"The model's input {given.name!r} is a {given.type}. Pass a function that builds it.")
    element = given.type.removeprefix("tensor(").removesuffix(")")
    shape = tuple(map(_length, given.shape[1:])) if given.shape else None
    return Slot(given.name, np.dtype(_DTYPES.get(element, element)), shape)


def _length(axis: Any) -> int | None:
    return axis if isinstance(axis, int) and axis > 0 else None
