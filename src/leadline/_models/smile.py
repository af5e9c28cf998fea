"""Smile's classifiers and regressors, fitted on arrays or on a formula and a DataFrame."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from leadline._errors import InputError
from leadline._models.jvm import is_a, java, to_java
from leadline._models.named_inputs import NamedInputs
from leadline._models.predictor import Predictor
from leadline._models.slots import numbers
from leadline._tables import Array

Feed = Callable[[Any], Any]

_INTERFACES = (
    "smile.classification.DataFrameClassifier",
    "smile.regression.DataFrameRegression",
    "smile.classification.Classifier",
    "smile.regression.Regression",
)


def smile_predictor(model: Any) -> Predictor:
    name = str(model.getClass().getSimpleName()) or "Smile model"
    interface = next(interface for interface in _INTERFACES if is_a(model, interface))
    model = java(interface) @ model  # in the model's own class, JPype cannot choose among the `predict`s
    on_frames = "DataFrame" in interface
    feed = _Frames(model) if on_frames else _rows
    names = feed.inputs.names if isinstance(feed, _Frames) else None
    described = partial(Predictor, partial(_predict, model, feed), columns=names, name=name)
    if "Regression" in interface:
        return described("number")
    classes = tuple(map(int, model.classes()))
    ask = _frame_probabilities if on_frames else _row_probabilities
    return described("class", classes, partial(ask, model, feed) if model.isSoft() else None)


def _rows(batch: Any) -> Any:
    return to_java(np.ascontiguousarray(numbers(batch), float))


def _predict(model: Any, feed: Feed, batch: Any) -> Array:
    return np.array(model.predict(feed(batch)))


def _row_probabilities(model: Any, feed: Feed, batch: Any) -> Array:
    probabilities = to_java(np.zeros((len(batch), model.numClasses())))
    model.predict(feed(batch), probabilities)
    return np.array(probabilities)


def _frame_probabilities(model: Any, feed: Feed, batch: Any) -> Array:
    probabilities = java("java.util.ArrayList")()
    model.predict(feed(batch), probabilities)
    return np.array(probabilities.toArray(java("[[D")(0)))


class _Frames:
    """Makes Smile DataFrames of the columns that the formula reads."""

    def __init__(self, model: Any) -> None:
        terms = {str(field.name()): field for field in model.schema().fields()}
        read = [str(name) for term in model.formula().predictors() for name in _variables(term, terms)]
        if whole := [name for name, field in terms.items() if name not in read and field.dtype().isIntegral()]:
            raise InputError(f"The Smile formula works out {whole[0]} in integers. Fit it on columns of doubles.")
        names = list(dict.fromkeys([name for name in terms if name in read] + read))
        self._scales = [_scale(terms.get(name)) for name in names]
        levels = [None if scale is None else list(map(str, scale.levels())) for scale in self._scales]
        self.inputs = NamedInputs(names, levels, gaps=False)
        self._makers = list(map(_vector_maker, names, self._scales, strict=True))

    def __call__(self, batch: Any) -> Any:
        columns = np.ascontiguousarray(self.inputs(batch).T)
        return java("smile.data.DataFrame")(*(make(column) for make, column in zip(self._makers, columns, strict=True)))


def _variables(term: Any, terms: dict[str, Any]) -> list[str]:
    return list(terms) if str(term) == "." else sorted(map(str, term.variables() or ()))


def _scale(field: Any) -> Any:
    measure = None if field is None else field.measure()
    return measure if is_a(measure, "smile.data.measure.CategoricalMeasure") else None


def _vector_maker(name: str, scale: Any) -> Callable[[Array], Any]:
    if scale is None:
        make = partial(java("smile.data.vector.DoubleVector"), name)
        return lambda values: make(to_java(values))
    field = java("smile.data.type.StructField")(name, java("smile.data.type.DataTypes").IntType, scale)
    make, values = partial(java("smile.data.vector.IntVector"), field), np.array(scale.values())
    return lambda codes: make(to_java(values[codes.astype(int)]))
