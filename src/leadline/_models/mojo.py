"""An H2O MOJO, scored in this process by H2O's genmodel classes."""

from functools import cache
from typing import Any

import numpy as np

from leadline._errors import InputError
from leadline._models.h2o_answers import h2o_predictor
from leadline._models.jvm import java, to_java
from leadline._models.named_inputs import NamedInputs
from leadline._models.predictor import Predictor
from leadline._tables import Array


def mojo_predictor(model: Any) -> Predictor:
    category = str(model.getModelCategory())
    if model.getOffsetName() is not None:
        raise InputError("The MOJO has an offset column, which is not read here. Pass the live H2O model.")
    scorer = _Scorer(model)
    levels = _texts(model.getDomainValues(model.getResponseIdx())) if model.isClassifier() else None
    return h2o_predictor(scorer, scorer.inputs.names, category, levels, str(model.getClass().getSimpleName()))


class _Scorer:
    def __init__(self, model: Any) -> None:
        self.model, encoding = model, model.getCategoricalEncoding()
        self.widths = int(model.nfeatures()), int(model.getPredsSize())
        self.encoded: list[tuple[Array, Array | None]] = []
        if str(encoding) == "AUTO":
            names, domains = model.features(), model.getDomainValues()
        else:
            names, domains = model.getOrigNames()[: model.getOrigNumCols()], model.getOrigDomainValues()
        self.inputs = NamedInputs(list(map(str, names)), [_texts(domains[place]) for place in range(len(names))])
        if str(encoding) != "AUTO":
            places = encoding.createColumnMapping(model)
            encoders = encoding.createCategoricalEncoders(model, places)
            for name, levels in zip(self.inputs.names, self.inputs.levels, strict=True):
                place = places.get(name)
                self.encoded.append(
                    self._tabulate(encoders.get(place), levels) if levels else (np.array([place]), None)
                )

    def _tabulate(self, encoder: Any, levels: Any) -> tuple[Array, Array]:
        """The features that a category is encoded in, and their values for each level, and last for a missing one."""
        row = to_java(np.full(self.widths[0], np.nan))
        encoder.encodeCatValue(levels[0], row)
        places, table = np.flatnonzero(~np.isnan(row)), []
        for level in [*levels, None]:
            if level is None or not encoder.encodeCatValue(level, row):
                encoder.encodeNA(row)
            table.append(np.array(row)[places])
        return places, np.array(table)

    def _features(self, columns: Array) -> Array:
        features = np.empty((len(columns), self.widths[0]))
        for values, (places, table) in zip(columns.T, self.encoded, strict=True):
            features[:, places] = values[:, None] if table is None else table[np.nan_to_num(values, nan=-1).astype(int)]
        return features

    def __call__(self, batch: Any) -> Array:
        columns = self.inputs(batch)
        rows = to_java(self._features(columns) if self.encoded else columns)
        answers = java("java.lang.reflect.Array").newInstance(java("double"), len(rows), self.widths[1])
        score_rows(self.model.internal_threadSafeInstance(), rows, answers)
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
