"""Any model, seen through one small interface."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from leadline._errors import InputError
from leadline._models.boosters import booster_fields
from leadline._models.compiled import is_jitted, is_keras, jitted_fields, keras_fields
from leadline._models.deciding import deciding_scores
from leadline._models.hugging_face import is_pipeline, pipeline_fields
from leadline._models.jvm import is_java
from leadline._models.onnx_session import onnx_fields
from leadline._models.origins import comes_from
from leadline._models.pyfunc import pyfunc_fields
from leadline._models.pytorch import Program, is_torch, module_fields
from leadline._models.scores import chain
from leadline._models.spark_ml import is_spark_model, spark_fields


@dataclass(frozen=True)
class Predictor:
    """A function from a batch to answers, with whatever the model says about itself."""

    predict: Callable[[Any], Any]
    kind: Literal["class", "number"] | None = None  # None: told from the answers
    classes: tuple[Any, ...] | None = None
    probabilities: Callable[[Any], Any] | None = None  # one column for each of `classes`
    scores: Callable[[Any], Any] | None = None  # likewise, and `predict` is known to give the class of the largest
    columns: tuple[str, ...] | None = None  # the names that it was fitted on; LightGBM has _ for a space
    n_columns: int | None = None
    decision: str | None = None  # how scores become answers, for the audit record
    name: str = "model"  # its type; of a pipeline, that of the last step
    unknown_token: str | None = None  # what its tokenizer reads as a word that it does not know
    boundary: float | None = None  # where one output turns into the other class, as a sigmoid does at 0.5

    def __call__(self, batch: Any) -> Any:
        return self.predict(batch)

    def wrapped(self, wrap: Callable[[str, Callable[[Any], Any]], Callable[[Any], Any]]) -> Predictor:
        """With each of its calls replaced by what `wrap` makes of its name and of the call."""
        calls = {name: getattr(self, name) for name in ("predict", "probabilities", "scores")}
        changed: dict[str, Any] = {name: wrap(name, call) for name, call in calls.items() if call}
        return replace(self, **changed)

    def fed_by(self, feed: Callable[[Any], Any]) -> Predictor:
        """With every batch passed through `feed` first."""
        return self.wrapped(lambda _, call: partial(chain, feed, call))


def as_predictor(model: Any) -> Predictor:
    if isinstance(model, Predictor):
        return model
    if isinstance(model, type):
        raise InputError(f"model is the class {model.__name__}. Pass a fitted instance of it.")
    if is_spark_model(model):
        return Predictor(**spark_fields(model))
    if is_pipeline(model):
        return Predictor(**pipeline_fields(model))
    if fields := _runtime_fields(model):
        return Predictor(**fields)
    if is_java(model):
        from leadline._models.java_objects import java_predictor

        return java_predictor(model)
    if comes_from("h2o", model):
        from leadline._models.h2o_live import live_predictor

        return live_predictor(model)
    if hasattr(model, "predict"):
        _check_fitted(model)
        fields = _estimator_fields(model) | booster_fields(model)
        fields.setdefault("scores", deciding_scores(model, fields["probabilities"]))
        return Predictor(**fields)
    if callable(model):
        return Predictor(model)
    raise InputError(
        f"model must be a fitted estimator or a function from a batch to predictions, not {type(model).__name__}."
    )


def match_class(wanted: Any, classes: tuple[Any, ...], option: str) -> Any:
    """The class that `wanted` is, or that it spells, as "1" spells 1.0 and "true" spells True."""
    if len(found := spelled(wanted, classes)) != 1:
        raise InputError(f"{option} is {wanted!r}, but the model's classes are {list(classes)}.")
    return found[0]


def spelled(wanted: Any, classes: Sequence[Any]) -> list[Any]:
    """The class that `wanted` is, or else those that it spells."""
    if wanted in classes:
        return [classes[classes.index(wanted)]]
    return [label for label in classes if spelling(label) == spelling(wanted)]


def spelling(label: Any) -> float | str:
    text = str(label).strip().casefold()
    with suppress(ValueError):
        return float(text)
    return {"false": 0.0, "true": 1.0}.get(text, text)


def _runtime_fields(model: Any) -> dict[str, Any]:
    if is_keras(model):  # first, since on PyTorch's backend it is a Module too
        return keras_fields(model)
    if is_torch(model, "Module") and not hasattr(model, "predict"):
        return module_fields(model)
    if is_torch(model, "ExportedProgram"):
        program = Program(model)
        return program.fields | {"predict": program}
    if comes_from("onnxruntime", model) and hasattr(model, "get_inputs"):
        return onnx_fields(model)
    if comes_from("mlflow", model) and hasattr(model, "get_raw_model"):
        return pyfunc_fields(model, as_predictor)
    return jitted_fields(model) if is_jitted(model) else {}


def _check_fitted(model: Any) -> None:
    if comes_from("catboost", model):
        fitted = model.is_fitted()
    elif hasattr(model, "fit") and type(model).__module__.split(".")[0] in ("sklearn", "lightgbm", "xgboost"):
        from sklearn.exceptions import NotFittedError
        from sklearn.utils.validation import check_is_fitted

        fitted = False
        with suppress(NotFittedError):
            check_is_fitted(model)
            fitted = True
    else:
        return  # a user's own class need not follow scikit-learn's way of showing it
    if not fitted:
        raise InputError(f"The {type(model).__name__} is not fitted. Call its fit method first.")


def _estimator_fields(model: Any) -> dict[str, Any]:
    classes, columns = getattr(model, "classes_", None), getattr(model, "feature_names_in_", None)
    labels = () if classes is None else tuple(classes)
    if any(np.ndim(label) for label in labels) or getattr(model, "multilabel_", False):
        raise InputError(
            f"The {type(model).__name__} has several outputs. Pass a function that returns one of them, "
            "such as lambda batch: model.predict(batch)[:, 0]."
        )
    return {
        "predict": model.predict,
        "name": type(
            model.steps[-1][1] if hasattr(model, "steps") and comes_from("sklearn", model) else model
        ).__name__,
        "kind": "class" if labels else _declared_kind(model),
        "classes": tuple(label.item() if isinstance(label, np.generic) else label for label in labels) or None,
        "probabilities": getattr(model, "predict_proba", None) if labels else None,
        "columns": None if columns is None else tuple(map(str, columns)),
        "n_columns": getattr(model, "n_features_in_", None),
    }


def _declared_kind(model: Any) -> str | None:
    kinds = {"classifier": "class", "clusterer": "class", "outlier_detector": "class", "regressor": "number"}
    with suppress(AttributeError):
        return kinds.get(model.__sklearn_tags__().estimator_type)
    return None
