"""An H2O MOJO, scored in this process by H2O's genmodel classes."""

from functools import cache, partial
from typing import Any

import numpy as np

from leadline._errors import InputError
from leadline._models.h2o_answers import h2o_predictor
from leadline._models.jvm import java, to_java
from leadline._models.named_inputs import NamedInputs
from leadline._models.predictor import Predictor
from leadline._tables import Array


def mojo_predictor(model: Any) -> Predictor:
    if model.getOffsetName() is not None or str(model.getCategoricalEncoding()) != "AUTO":
        raise InputError(
            "The MOJO has an offset column or a categorical_encoding of its own, which leadline does not read. "
            "Pass a function that scores it."
        )
    names, domains = list(map(str, model.features())), list(map(_texts, model.getDomainValues()))
    score = partial(_score, model, NamedInputs(names, domains[: len(names)]))
    levels = domains[model.getResponseIdx()] if model.isClassifier() else None
    name = str(model.getClass().getSimpleName())
    return h2o_predictor(score, tuple(names), str(model.getModelCategory()), levels, name)


def _score(model: Any, inputs: NamedInputs, batch: Any) -> Array:
    rows = to_java(inputs(batch))
    answers = java("java.lang.reflect.Array").newInstance(java("double"), len(rows), model.getPredsSize())
    score_rows(model.internal_threadSafeInstance(), rows, answers)
    return np.array(answers)


def score_rows(model: Any, rows: Any, answers: Any) -> None:
    """`answers[i] = model.score0(rows[i], answers[i])` for every row, in one call: genmodel has none for a batch."""
    _loop().invokeWithArguments(java("java.lang.Integer")(len(rows)), model, rows, answers)


@cache
def _loop() -> Any:
    """Made of method handles, since they need no compiler and no jar."""
    handles, signature = java("java.lang.invoke.MethodHandles"), java("java.lang.invoke.MethodType").methodType
    model, whole = java("hex.genmodel.GenModel").class_, java("java.lang.Integer").TYPE
    row, matrix = java("[D").class_, java("[[D").class_
    score = handles.publicLookup().unreflect(model.getMethod("score0", row, row))
    for place in (2, 1):
        score = handles.collectArguments(score, place, handles.arrayElementGetter(matrix))
    store = handles.collectArguments(handles.arrayElementSetter(matrix), 2, score)
    # It takes (answers, i, model, rows, i, answers, i), and the loop gives (i, count, model, rows, answers).
    given = signature(java("java.lang.Void").TYPE, [whole, whole, model, matrix, matrix])
    body = handles.permuteArguments(store, given, [4, 0, 2, 3, 0, 4, 0])
    return handles.countedLoop(handles.identity(whole), None, body)


def _texts(levels: Any) -> list[str] | None:
    return None if levels is None else list(map(str, levels))
