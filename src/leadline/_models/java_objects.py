"""Tells which library a Java object comes from."""

from typing import Any

from leadline._errors import InputError
from leadline._models.dl4j import GRAPH, NETWORK, dl4j_predictor
from leadline._models.jvm import is_a
from leadline._models.mojo import mojo_predictor
from leadline._models.predictor import Predictor
from leadline._models.smile import smile_predictor

_ADAPTERS: dict[str, Any] = {
    "smile.classification.Classifier": smile_predictor,
    "smile.regression.Regression": smile_predictor,
    NETWORK: dl4j_predictor,
    GRAPH: dl4j_predictor,
    "hex.genmodel.GenModel": mojo_predictor,
}


def java_predictor(model: Any) -> Predictor:
    for name, adapt in _ADAPTERS.items():
        if is_a(model, name):
            predictor: Predictor = adapt(model)
            return predictor
    raise InputError(
        f"The Java object is a {type(model).__name__}, not a model of Smile, Deeplearning4j or H2O. "
        "Pass a function that calls it."
    )
