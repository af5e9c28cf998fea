"""Reading a linear model as a sum of one effect for each feature, through its encoders and scalers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from leadline._errors import ModelError
from leadline._invert.demands import Link, agrees, demands_of
from leadline._invert.encoding import Encoding, UnreadableError, kind_of, read_encoding
from leadline._invert.plain_trees import Demand
from leadline._invert.problem import Problem
from leadline._models import Predictor
from leadline._tables import Array

OTHERS = ("sklearn.LinearDiscriminantAnalysis", "sklearn.LinearSVC", "sklearn.LinearSVR")
N_PROBES, N_CHECKED, FEWEST_CHECKED = 8, 128, 8
ROUNDINGS = 8  # of a column, on its way through the scalers


@dataclass(frozen=True, eq=False)
class Linear:
    """Its scores are `base` plus each feature's effect, which between the feature's `cuts` rises by its `slopes`."""

    encoding: Encoding
    weights: Array  # by column of the encoding and score
    base: Array
    slopes: Array  # by feature and score
    cuts: Sequence[Array]
    demands: Sequence[Demand] = ()

    def effects(self, numbers: Sequence[Array]) -> list[Array]:
        """By feature, the scores that each of its numbers adds."""
        sources, encoded = self.encoding.sources, self.encoding.along(enumerate(numbers))
        return [columns[:, sources == n] @ self.weights[sources == n] for n, columns in enumerate(encoded)]


def read_linear(problem: Problem) -> Linear | None:
    """None if it is no linear model of scikit-learn's, or answers other than its weights say."""
    try:
        encoding = read_encoding(problem)
        return _read(problem, encoding) if encoding and _is_linear(encoding.estimator) else None
    except UnreadableError, ModelError:
        return None


def _is_linear(estimator: Any) -> bool:
    known = type(estimator).__module__.startswith("sklearn.linear_model") or kind_of(estimator) in OTHERS
    return known and hasattr(estimator, "coef_") and hasattr(estimator, "intercept_")


def _read(problem: Problem, encoding: Encoding) -> Linear:
    estimator, dimensions = encoding.estimator, problem.inputs.dimensions
    stated = estimator.coef_.toarray() if sparse.issparse(estimator.coef_) else np.asarray(estimator.coef_)
    weights = np.atleast_2d(stated).T.astype(float)
    if len(weights) != len(encoding.strands):
        raise UnreadableError
    dtypes = [stated.dtype, *(dimension.column.values.dtype for dimension in dimensions)]
    coarsest = min((dtype for dtype in dtypes if dtype.kind == "f"), key=lambda dtype: dtype.itemsize)
    precision = float(np.finfo(coarsest).eps)
    rises, sizes = np.array(list(_measures(problem, encoding, precision))).swapaxes(0, 1)
    base = np.zeros(weights.shape[1]) + estimator.intercept_
    reach = float(np.max(np.abs(base) + sizes.sum(axis=0) @ np.abs(weights)))
    if not np.isfinite(reach):
        raise UnreadableError
    link = Link(
        _link_name(estimator), len(base), reach, (len(weights) + 4 * ROUNDINGS) * precision * reach, coarsest.type
    )
    linear = Linear(encoding, weights, base, rises @ weights, [_cuts(encoding, n) for n in range(len(dimensions))])
    linear = replace(linear, demands=demands_of(problem, link))
    if not _agrees(problem, linear, link):
        raise UnreadableError
    return linear


def _link_name(estimator: Any) -> Any:
    if hasattr(estimator, "classes_"):
        return "logit" if len(estimator.classes_) == 2 else "softmax"
    link = getattr(getattr(estimator, "_base_loss", None), "link", None)
    return "log" if type(link).__name__ == "LogLink" else "identity"


def _measures(problem: Problem, encoding: Encoding, precision: float) -> Iterator[tuple[Array, Array]]:
    probes = [_probes(problem, encoding, feature) for feature in range(len(problem.inputs.dimensions))]
    tried = (np.append(own, [np.nan] * one.missing) for own, one in zip(probes, problem.limits.allowed, strict=True))
    sources, straight = encoding.sources, np.array([strand.steps is None for strand in encoding.strands])
    for feature, columns in enumerate(encoding.along(enumerate(tried))):
        own = sources == feature
        yield _measured(probes[feature], columns, own, own & straight, precision)


def _probes(problem: Problem, encoding: Encoding, feature: int) -> Array:
    dimension = problem.inputs.dimensions[feature]
    if not dimension.free:
        return dimension.known
    ends = [dimension.known[0], dimension.known[-1], *(problem.limits.allowed[feature].span or ())]
    if any(strand.feature == feature and strand.steps is not None for strand in encoding.strands):
        return np.union1d(ends, _told_apart(encoding, feature))
    return np.union1d(ends, dimension.snapped(np.linspace(min(ends), max(ends), N_PROBES)).clip(min(ends), max(ends)))


def _measured(numbers: Array, columns: Any, own: Array, straight: Array, precision: float) -> tuple[Array, Array]:
    """By column: how it rises with one feature's numbers, and the size of the largest number in its making."""
    rises, sizes = np.zeros(len(own)), abs(columns).max(axis=0).toarray() * own
    if straight.any() and len(numbers) > 1:
        lines = columns[: len(numbers), straight].toarray()
        rises[straight] = (lines[-1] - lines[0]) / np.ptp(numbers)
        sizes += np.abs(rises) * np.abs(numbers).max()
        bends = lines - lines[0] - np.outer(numbers - numbers[0], rises[straight])
        if (np.abs(bends) > ROUNDINGS * precision * sizes[straight]).any():  # a scaler that clips
            raise UnreadableError
    return rises, sizes


def _told_apart(encoding: Encoding, feature: int) -> Array:
    """An encoder's columns share one array of steps, which is taken once."""
    steps = {id(one.steps): one.steps for one in encoding.strands if one.feature == feature and one.steps is not None}
    return np.unique(np.concatenate([np.zeros(0), *steps.values()]))


def _cuts(encoding: Encoding, feature: int) -> Array:
    steps = _told_apart(encoding, feature)
    return np.union1d(steps, np.nextafter(steps, -np.inf))


def _agrees(problem: Problem, linear: Linear, link: Link) -> bool:
    size = int(np.clip(problem.rows_left / 8, FEWEST_CHECKED, N_CHECKED))
    matrix = np.column_stack([problem.rng.choice(numbers, size) for numbers in problem.rows.T])
    scores = linear.encoding(matrix) @ linear.weights + linear.base
    # A bare classifier's answer is the side of its score alone, but a cut-off rests on the link.
    linked = isinstance(problem.model, Predictor) or problem.predictor.kind != "class"
    return agrees(problem, matrix, scores, linear.demands, link if linked else None)
