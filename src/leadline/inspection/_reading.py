"""Tells which library a network comes from."""

from typing import Any

from leadline._errors import InputError
from leadline._models.origins import comes_from
from leadline.inspection._anatomy import Anatomy
from leadline.inspection._keras import read_keras
from leadline.inspection._sklearn import final_step, read_sklearn
from leadline.inspection._torch import read_torch


def read(net: Any) -> Anatomy:
    if comes_from("leadline", net, "Net"):
        return _read_own(net)
    if comes_from("keras", net, "Model"):  # first, since on PyTorch's backend it is a Module too
        return read_keras(net)
    if comes_from("torch", net, "Module"):
        return read_torch(net)
    if comes_from("sklearn", final_step(net), "MLPClassifier", "MLPRegressor"):
        return read_sklearn(net)
    raise InputError(
        f"Cannot look inside a {type(final_step(net)).__name__}. Give a net of leadline.nets, a Keras 3 model, a "
        "PyTorch module, or a scikit-learn MLP, alone or at the end of a Pipeline."
    )


def _read_own(net: Any) -> Anatomy:
    weights, classes = net.weights(), list(getattr(net, "classes_", ()))
    return Anatomy(
        type(net).__name__,
        weights,
        net.activations,
        classifies=bool(classes),
        classes=classes,
        token_word="digit" if comes_from("leadline", net, "DigitNet") else "token",
    )
