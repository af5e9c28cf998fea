"""LightGBM, XGBoost and CatBoost, where they differ from a scikit-learn estimator."""

import json
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leadline._errors import InputError
from leadline._models.category_codes import LightGBMCoding, XGBoostCoding
from leadline._models.origins import comes_from
from leadline._models.scores import as_probabilities, as_scores, chain, defined_in

Call = Callable[[Any], Any]


def booster_fields(model: Any) -> dict[str, Any]:
    """The fields of a `Predictor` that these libraries give in their own way. Empty for other models."""
    for library, describe in {"lightgbm": _lightgbm, "xgboost": _xgboost, "catboost": _catboost}.items():
        if comes_from(library, model):
            return describe(model)
    return {}


def _lightgbm(model: Any) -> dict[str, Any]:
    booster = getattr(model, "booster_", model)
    text = booster.model_to_string(num_iteration=1)
    inputs = _inputs(booster.feature_name(), "Column_{}")
    coding = LightGBMCoding.of(booster, text)
    if model is not booster:
        return inputs | _wrapper(model, coding)
    predict = partial(chain, coding, booster.predict)
    if re.search(r"^objective=(binary|multiclass)", text, re.MULTILINE):
        return inputs | _classifier(predict, max(2, booster.num_model_per_iteration()))
    return inputs | {"predict": predict, "kind": "number"}


def _xgboost(model: Any) -> dict[str, Any]:
    booster = model.get_booster() if hasattr(model, "get_booster") else model
    inputs = _inputs(booster.feature_names or [f"f{i}" for i in range(booster.num_features())], "f{}")
    learner = json.loads(booster.save_config())["learner"]
    objective, shape = learner["objective"]["name"], learner["learner_model_param"]
    if int(shape["num_target"]) > 1:
        raise InputError("The XGBoost model has several outputs. Pass a function that returns one of them.")
    coding = XGBoostCoding.of(booster)
    if model is not booster:
        fields = _wrapper(model, coding)
        original = {defined_in(model, "predict"), defined_in(model, "predict_proba")} == {"xgboost.XGBClassifier"}
        follows = objective == "binary:logistic" or (objective == "multi:softprob" and int(shape["num_class"]) > 2)
        return inputs | fields | {"scores": fields["probabilities"] if original and follows else None}
    predict = partial(chain, coding, partial(_predict_matrix, booster, objective))
    if objective.startswith(("binary:", "multi:")):
        fields = _classifier(predict, max(2, int(shape["num_class"])))
        return inputs | fields | ({"probabilities": None} if objective == "binary:hinge" else {})
    return inputs | {"predict": predict, "kind": "number"}


def _predict_matrix(booster: Any, objective: str, batch: Any) -> Any:
    import xgboost

    names = booster.feature_names if isinstance(batch, np.ndarray) else None
    matrix = xgboost.DMatrix(batch, feature_names=names, enable_categorical=True)
    if objective not in ("multi:softmax", "binary:logitraw"):
        return booster.predict(matrix)
    margins = booster.predict(matrix, output_margin=True).reshape(len(batch), -1)
    if objective == "binary:logitraw":
        margins = np.column_stack([np.zeros_like(margins), margins])
    return np.exp(margins - np.logaddexp.reduce(margins, axis=1, keepdims=True))


def _catboost(model: Any) -> dict[str, Any]:
    inputs = _inputs(model.feature_names_, "{}")
    if model.get_all_params().get("loss_function", "").startswith(("MultiLogloss", "MultiCrossEntropy")):
        raise InputError("The CatBoost model has several outputs. Pass a function that returns one of them.")
    if len(model.classes_) == 0:
        return inputs | {"kind": "number"}
    probabilities = partial(model.predict, prediction_type="Probability")
    shifted = "binclass_probability_threshold" in model.get_metadata()
    return inputs | {
        "predict": partial(chain, partial(model.predict, prediction_type="Class"), np.ravel),
        "probabilities": probabilities,
        "scores": probabilities if defined_in(model, "predict").startswith("catboost.") and not shifted else None,
    }


def _inputs(names: Sequence[str], made_up: str) -> dict[str, Any]:
    """Each library invents names for the columns of an array."""
    named = any(name != made_up.format(position) for position, name in enumerate(names))
    return {"columns": tuple(names) if named else None, "n_columns": len(names)}


def _wrapper(model: Any, coding: Call) -> dict[str, Any]:
    methods = {"predict": model.predict, "probabilities": getattr(model, "predict_proba", None)}
    return {field: partial(chain, coding, method) for field, method in methods.items() if method}


def _classifier(scores: Call, n_classes: int) -> dict[str, Any]:
    probabilities = partial(chain, scores, _probabilities)
    return {
        "predict": partial(chain, probabilities, partial(np.argmax, axis=1)),
        "kind": "class",
        "classes": tuple(range(n_classes)),
        "probabilities": probabilities,
        "scores": probabilities,
    }


def _probabilities(answer: Any) -> NDArray[Any]:
    return as_probabilities(as_scores(answer))
