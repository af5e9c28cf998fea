"""Deeplearning4j's networks with one input and one output."""

import threading
from functools import partial
from typing import Any

import numpy as np

from leadline._errors import InputError
from leadline._models.jvm import is_a, java, to_java
from leadline._models.predictor import Predictor
from leadline._models.scores import as_probabilities, as_scores
from leadline._models.slots import numbers
from leadline._tables import Array

NETWORK, GRAPH = "org.deeplearning4j.nn.multilayer.MultiLayerNetwork", "org.deeplearning4j.nn.graph.ComputationGraph"


def dl4j_predictor(network: Any, normalizer: Any = None) -> Predictor:
    """A classifier if it ends in a softmax or in one sigmoid unit that was trained by cross-entropy."""
    is_graph = is_a(network, GRAPH)
    if is_graph and (network.getNumInputArrays(), network.getNumOutputArrays()) != (1, 1):
        raise InputError("The ComputationGraph has several inputs or outputs. Pass a function that calls it.")
    if normalizer is not None and not hasattr(normalizer, "revertLabels"):
        raise InputError("The network's normalizer is not one for a single input. Pass a function that applies it.")
    last = network.getOutputLayer(0) if is_graph else network.getLayer(network.getnLayers() - 1)
    call = _Call(network, normalizer, is_graph)
    name = "ComputationGraph" if is_graph else "MultiLayerNetwork"
    if not (n_classes := _n_classes(last.conf().getLayer(), network)):
        return Predictor(call, "number", name=name)
    probabilities = partial(_probabilities, call)
    classes = tuple(range(n_classes))
    return Predictor(partial(_likeliest, call), "class", classes, probabilities, probabilities, name=name)


def _n_classes(layer: Any, network: Any) -> int:
    activation = str(layer.getActivationFn()) if hasattr(layer, "getActivationFn") else None
    if activation not in ("softmax", "sigmoid"):
        return 0
    # A LossLayer or an ActivationLayer has no width of its own.
    widths = [int(getattr(each.conf().getLayer(), "getNOut", int)()) for each in network.getLayers()]
    width = int(getattr(layer, "getNOut", int)()) or next(filter(None, reversed(widths)))
    if activation == "softmax":
        return width
    return 2 if width == 1 and hasattr(layer, "getLossFn") and "BinaryXENT" in str(layer.getLossFn()) else 0


def _probabilities(call: _Call, batch: Any) -> Array:
    return as_probabilities(as_scores(call(batch)))


def _likeliest(call: _Call, batch: Any) -> Array:
    outputs = call(batch)
    if np.isnan(outputs).any():
        raise InputError("The network answered NaN, as it does where a value is missing. Fill the gaps first.")
    return np.asarray(outputs.argmax(axis=1) if outputs.shape[1] > 1 else outputs[:, 0] > 0.5, int)


class _Call:
    def __init__(self, network: Any, normalizer: Any, is_graph: bool) -> None:
        self._network, self._normalizer, self._is_graph = network, normalizer, is_graph
        self._type = (network.getConfiguration() if is_graph else network.getLayerWiseConfigurations()).getDataType()
        self._dtype = np.float64 if str(self._type) == "DOUBLE" else np.float32
        self._create = java("org.nd4j.linalg.factory.Nd4j").create
        self._lock = threading.Lock()  # a network keeps the inputs of its layers

    def __call__(self, batch: Any) -> Array:
        """Arrays are closed at once: they lie outside the heap, so Java would be in no hurry to collect them."""
        values = numbers(batch)
        flat, shape = to_java(values.astype(self._dtype).ravel()), to_java(np.array(values.shape, np.int64))
        with self._lock, self._create(flat, shape, self._type) as inputs:
            if self._normalizer is not None:
                self._normalizer.transform(inputs)
            with self._output(inputs) as outputs:
                if self._normalizer is not None:
                    self._normalizer.revertLabels(outputs)  # does nothing unless the labels were scaled
                return _to_numpy(outputs)

    def _output(self, inputs: Any) -> Any:
        return self._network.outputSingle(False, inputs) if self._is_graph else self._network.output(inputs, False)


def _to_numpy(array: Any) -> Array:
    with array.dup(java("char")("c")) as packed:
        return np.array(packed.data().asDouble()).reshape(list(packed.shape()))
