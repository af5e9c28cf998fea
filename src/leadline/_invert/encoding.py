"""What a model's last step sees of the inputs, where each of its columns comes from one feature.

Only the layout is read from scikit-learn's transformers. Values always go through the real ones.
"""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from leadline._invert.inputs import Inputs
from leadline._invert.problem import Problem
from leadline._models import Predictor
from leadline._models.category_codes import LightGBMCoding, XGBoostCoding
from leadline._models.scores import defined_in
from leadline._tables import Array

SCALERS = frozenset({"MaxAbsScaler", "MinMaxScaler", "RobustScaler", "StandardScaler"})
MAX_CELLS = 2**22  # encoded at once, where several features share a call
ABSENT = -1  # as a feature: a column that the model was fitted with, and the data lacks


class UnreadableError(Exception):
    """The model has a part whose every answer cannot be foreseen."""


@dataclass(frozen=True, eq=False)
class Strand:
    """One column on its way to the last step. Unless it has `steps`, it never falls as its feature rises."""

    feature: int
    steps: Array | None = None  # the values that are told apart; all others are treated alike
    scaled: bool = False  # otherwise, where the feature is present, it is the feature's very value


@dataclass(frozen=True, eq=False)
class Encoding:
    inputs: Inputs
    transformers: Sequence[Any]
    estimator: Any
    strands: Sequence[Strand]
    as_numbers: Callable[[Any], Array]

    @property
    def sources(self) -> Array:
        return np.array([strand.feature for strand in self.strands])

    def __call__(self, matrix: Array) -> Array:
        """The columns that the estimator gets, in float64, with a booster's categories as its own codes."""
        return np.asarray(self._encoded(matrix, keep_sparse=False))

    def along(self, tried: Iterable[tuple[int, Array]]) -> Iterator[Any]:
        """For each feature in turn, the same for the first row of the data with its numbers put in.

        Features share their calls, which are costly. The arrays are sparse, since a one-hot encoder has as many
        columns as there are values to try.
        """
        for group in _groups(tried, MAX_CELLS // max(len(self.strands), len(self.inputs.dimensions))):
            matrix = np.concatenate([self._varied(*pair) for pair in group])
            encoded = sparse.csr_array(self._encoded(matrix, keep_sparse=True), dtype=float)
            edges = accumulate((len(numbers) for _, numbers in group), initial=0)
            yield from (encoded[start:stop] for start, stop in pairwise(edges))

    def transformed(self, matrix: Array) -> Any:
        batch = self.inputs.native(matrix)
        with warnings.catch_warnings(action="ignore"):  # encoders warn of the unknown values that they are tried on
            for transformer in self.transformers:
                batch = transformer.transform(batch)
        return batch

    def _encoded(self, matrix: Array, *, keep_sparse: bool) -> Any:
        try:
            batch = self.transformed(matrix)
            numbers = batch if keep_sparse and sparse.issparse(batch) else self.as_numbers(batch)
        except (TypeError, ValueError) as error:
            raise UnreadableError from error
        if numbers.shape != (len(matrix), len(self.strands)):
            raise UnreadableError
        return numbers

    def _varied(self, feature: int, numbers: Array) -> Array:
        matrix = np.repeat(self.inputs.rows[:1], len(numbers), axis=0)
        matrix[:, feature] = numbers
        return matrix


def _groups(tried: Iterable[tuple[int, Array]], most_rows: int) -> list[list[tuple[int, Array]]]:
    groups, room = list[list[tuple[int, Array]]](), -1
    for feature, numbers in tried:
        if len(numbers) > room:
            groups.append([])
            room = most_rows
        groups[-1].append((feature, numbers))
        room -= len(numbers)
    return groups


def read_encoding(problem: Problem) -> Encoding | None:
    model = _beneath(problem.model) if isinstance(problem.model, Predictor) else problem.model
    *transformers, estimator = _steps(model)
    if kind_of(estimator).startswith("sklearn.HistGradientBoosting") and estimator._preprocessor is not None:
        transformers.append(estimator._preprocessor)
    try:
        strands = _first_strands(problem.inputs, transformers)
        for transformer in transformers:
            strands = _through(transformer, strands)
    except UnreadableError:
        return None
    if not kind_of(estimator) or any(strand.feature == ABSENT for strand in strands):
        return None
    return Encoding(problem.inputs, transformers, estimator, strands, _reader(estimator))


def kind_of(model: Any) -> str:
    """As in "sklearn.Pipeline". Empty for a user's subclass or a patched object, which may do anything."""
    library = type(model).__module__.split(".")[0]
    patched = {"predict", "predict_proba", "transform"} & set(getattr(model, "__dict__", ()))
    return f"{library}.{type(model).__name__}" if library in ("sklearn", "lightgbm", "xgboost") and not patched else ""


def _beneath(predictor: Predictor) -> Any:
    """The estimator that a predictor, such as one from `with_cutoff`, was made of."""
    calls = [predictor.probabilities or getattr(predictor.predict, "scores", predictor.predict)]
    for call in calls:
        if type(owner := getattr(call, "__self__", call)).__name__ == predictor.name or _is_wrapper(owner):
            return owner if predictor.name != Predictor.name else None
        calls += getattr(call, "args", ())
    return None


def _is_wrapper(model: Any) -> bool:
    return bool(kind_of(model)) and defined_in(model, "predict") in ("sklearn.Pipeline", "sklearn.BaseSearchCV")


def _steps(model: Any) -> Iterator[Any]:
    if kind_of(model) == "sklearn.Pipeline":
        yield from (part for _, step in model.steps if step not in (None, "passthrough") for part in _steps(step))
    else:
        yield from _steps(model.best_estimator_) if _is_wrapper(model) else [model]


def _first_strands(inputs: Inputs, transformers: Sequence[Any]) -> list[Strand]:
    table, strands = inputs.space.table, dict[str, Strand]()
    for number, dimension in enumerate(inputs.dimensions):
        strand = Strand(number, None if dimension.free else dimension.known)
        strands |= {table.names[position]: strand for position in dimension.positions}
    by_name = transformers and not isinstance(table.native, np.ndarray)
    names = getattr(transformers[0], "feature_names_in_", table.names) if by_name else table.names
    return [strands.get(name, Strand(ABSENT)) for name in names]


def _through(transformer: Any, strands: list[Strand]) -> list[Strand]:
    name = kind_of(transformer).removeprefix("sklearn.")
    if getattr(transformer, "n_features_in_", len(strands)) != len(strands):
        raise UnreadableError
    if name == "Pipeline":
        for step in _steps(transformer):
            strands = _through(step, strands)
        return strands
    if name == "ColumnTransformer":
        return list(_side_by_side(transformer, strands))
    if name in ("OneHotEncoder", "OrdinalEncoder"):
        widths = transformer._n_features_outs if name == "OneHotEncoder" else [1] * len(strands)
        coded = map(_coded, strands, transformer.categories_, strict=True)
        return [strand for strand, width in zip(coded, widths, strict=True) for _ in range(width)]
    if name == "SimpleImputer":
        return _imputed(transformer, strands)
    if name in SCALERS:
        return [replace(strand, scaled=True) for strand in strands]
    if name == "FunctionTransformer" and _changes_nothing(transformer.func):
        return strands
    if name and defined_in(transformer, "transform") == "sklearn.SelectorMixin":
        return [strands[position] for position in transformer.get_support(indices=True)]
    raise UnreadableError


def _side_by_side(transformer: Any, strands: list[Strand]) -> Iterator[Strand]:
    if transformer.transformer_weights:
        raise UnreadableError
    for name, part, _ in transformer.transformers_:
        own = [strands[position] for position in transformer._transformer_to_input_indices[name]]
        if own and part != "drop":
            yield from own if part == "passthrough" else _through(part, own)


def _coded(strand: Strand, categories: Array) -> Strand:
    if strand.steps is not None:
        return strand
    if strand.scaled:
        raise UnreadableError
    numbers = pd.to_numeric(pd.Series(categories), errors="coerce").dropna()
    return replace(strand, steps=np.unique(numbers.to_numpy(float)))


def _imputed(imputer: Any, strands: list[Strand]) -> list[Strand]:
    if not pd.isna(imputer.missing_values) and any(strand.steps is None for strand in strands):
        raise UnreadableError
    kept = np.flatnonzero(~pd.isna(imputer.statistics_) | imputer.keep_empty_features)
    flagged = imputer.indicator_.features_ if imputer.add_indicator else ()
    return [strands[position] for position in kept] + [replace(strands[position], scaled=True) for position in flagged]


def _changes_nothing(function: Any) -> bool:
    from sklearn.utils import check_array

    return function is None or getattr(function, "func", None) is check_array


def booster_of(estimator: Any) -> Any:
    return estimator.get_booster() if hasattr(estimator, "get_booster") else getattr(estimator, "booster_", estimator)


def _reader(estimator: Any) -> Callable[[Any], Array]:
    kind, booster = kind_of(estimator), booster_of(estimator)
    if kind.startswith("lightgbm."):
        return partial(_lightgbm_numbers, LightGBMCoding.of(booster, booster.model_to_string(num_iteration=1)))
    return partial(_xgboost_numbers, XGBoostCoding.of(booster)) if kind.startswith("xgboost.") else _numbers


def _lightgbm_numbers(coding: LightGBMCoding, batch: Any) -> Array:
    batch = coding(batch)
    return _numbers(batch, dict(zip(_category_positions(batch), coding.levels, strict=False)))


def _xgboost_numbers(coding: XGBoostCoding, batch: Any) -> Array:
    batch = coding(batch)
    return _numbers(batch, {position: coding.levels.get(position) for position in _category_positions(batch)})


def _category_positions(batch: Any) -> list[int]:
    dtypes = batch.dtypes if isinstance(batch, pd.DataFrame) else ()
    return [position for position, dtype in enumerate(dtypes) if isinstance(dtype, pd.CategoricalDtype)]


def _numbers(batch: Any, levels: dict[int, Any] | None = None) -> Array:
    if not isinstance(batch, pd.DataFrame):
        return np.asarray(batch.toarray() if sparse.issparse(batch) else batch).astype(float)
    batch = batch.copy(deep=False)
    for position, own in (levels or {}).items():
        column = batch.iloc[:, position]
        codes = (column.cat.set_categories(own) if own else column).cat.codes
        batch.isetitem(position, codes.where(codes >= 0))
    return np.asarray(batch.astype(float))
