"""Reads scikit-learn's multi-layer perceptrons."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.special import expit, softmax

from leadline._errors import InputError
from leadline._models.origins import comes_from
from leadline._tables import Array, Table
from leadline.inspection._anatomy import OUTPUT, Activations, Anatomy

_FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    "identity": np.asarray,
    "logistic": expit,
    "tanh": np.tanh,
    "relu": partial(np.maximum, 0),
    "softmax": partial(softmax, axis=1),
    "exp": np.exp,
}


def final_step(model: Any) -> Any:
    return final_step(model[-1]) if comes_from("sklearn", model, "Pipeline") else model


def read_sklearn(model: Any) -> Anatomy:
    mlp = final_step(model)
    if not hasattr(mlp, "coefs_"):
        raise InputError(f"The {type(mlp).__name__} is not fitted. Call its fit method first.")
    names = [*(f"hidden{number}" for number in range(1, len(mlp.coefs_))), OUTPUT]
    weights: dict[str, Array] = {}
    for name, weight, bias in zip(names, mlp.coefs_, mlp.intercepts_, strict=True):
        weights |= {f"{name}.weight": weight, f"{name}.bias": bias}

    def trace(x: Any) -> Activations:
        values, seen = _prepared(model, x), {}
        for name in names:
            function = _FUNCTIONS[mlp.out_activation_ if name == OUTPUT else mlp.activation]
            seen[name] = values = function(values @ weights[f"{name}.weight"] + weights[f"{name}.bias"])
        return seen

    classes = list(getattr(mlp, "classes_", ()))
    several_labels = mlp.out_activation_ == "logistic" and mlp.n_outputs_ > 1
    return Anatomy(type(mlp).__name__, weights, trace, bool(classes) and not several_labels, classes)


def _prepared(model: Any, x: Any) -> Any:
    if comes_from("sklearn", model, "Pipeline"):
        return _prepared(model[-1], model[:-1].transform(x) if len(model) > 1 else x)
    if hasattr(model, "feature_names_in_") and hasattr(x, "columns"):
        Table(x).require(model.feature_names_in_, "The network")
        x = Table(x).select(model.feature_names_in_)
    return x if issparse(x) else np.asarray(x, float)
