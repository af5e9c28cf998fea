"""Which rows lie outside the training data, and how a model's error grows out there."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from leadline._errors import InputError
from leadline._explain.budget import Budget
from leadline._explain.reading import Reading
from leadline._explain.sampler import Sampler, seeded
from leadline._models import Caller, as_predictor
from leadline._results import Row
from leadline._results.extrapolation import Band, Extrapolation
from leadline._spaces import Declared, Extent, TableSpace
from leadline._tables import Array, Column, Table, aligned, conform, listing

MAX_NEIGHBOURS, N_SPACINGS, MAX_LEVELS, N_BANDS = 50_000, 2000, 32, 5


def extrapolation(
    model: Any, data: Any, rows: Any, truth: Any = None, *, seed: int = 0, budget: Budget | None = None
) -> Extrapolation:
    """Which `rows` lie outside the training `data`, and with their `truth`, how the error grows with the distance.

    `truth` holds the right answer for each row, or is a function that gives those.

    >>> data, rows = np.linspace(0, 1, 50)[:, None], np.array([[0.5], [2.0], [4.0]])
    >>> found = extrapolation(lambda x: x[:, 0].clip(0, 1), data, rows, truth=lambda x: x[:, 0])
    >>> found.outside, found.errors
    ([2, 1], (0.0, 1.0, 3.0))
    """
    space = TableSpace(Table(data), Declared())
    table = conform(rows, space.table)
    if not len(table):
        raise InputError("There are no rows to place.")
    columns, extent = [feature.read(table) for feature in space.features], Extent(space.columns)
    beyond = extent.beyond(columns) > 0
    distances, spacing = _distances(space.columns, columns, extent, seeded(seed, "neighbours"))
    outside = beyond.any(axis=0) | (distances > spacing * (1 + 1e-6))
    errors, has_classes = (None, False) if truth is None else _errors(model, truth, table, budget or Budget())
    counts = zip(space.feature_numbers, beyond.sum(axis=1).tolist(), strict=True)
    ranked = np.argsort(distances, kind="stable")
    return Extrapolation(
        distances=tuple(distances.tolist()),
        outside_rows=tuple(ranked[outside[ranked]][::-1].tolist()),
        beyond=Row(sorted(((name, n) for name, n in counts if n), key=lambda pair: -pair[1])),
        bands=tuple(_bands(ranked, outside, distances, errors)),
        errors=None if errors is None else tuple(errors.tolist()),
        has_classes=has_classes,
    )


def _distances(
    known: Sequence[Column], columns: Sequence[Column], extent: Extent, rng: np.random.Generator
) -> tuple[Array, float]:
    """Each row's distance to the nearest training row, and the greatest that a training row has to another."""
    from sklearn.neighbors import NearestNeighbors

    order = rng.permutation(len(known[0].values))
    training, rows = _points(known, known, extent)[order], _points(columns, known, extent)
    index = NearestNeighbors().fit(training[:MAX_NEIGHBOURS])
    spacings = index.kneighbors(training[:N_SPACINGS], min(2, len(training)))[0][:, -1]
    return index.kneighbors(rows, 1)[0][:, 0], float(spacings.max())


def _points(columns: Sequence[Column], known: Sequence[Column], extent: Extent) -> Array:
    parts = []
    for number, (column, reference) in enumerate(zip(columns, known, strict=True)):
        if column.kind == "category":
            common = np.argsort(-np.bincount(reference.values[~reference.missing]), kind="stable")[:MAX_LEVELS]
            places = {reference.levels[code]: place for place, code in enumerate(common)}
            codes = np.array([*(places.get(level, len(common)) for level in column.levels), -1])[column.values]
            parts.append(np.eye(len(common) + 2)[np.where(column.missing, -1, codes)] / np.sqrt(2))
        else:
            parts.append(np.column_stack([np.nan_to_num(extent.positions(number, column), nan=0.5), column.missing]))
    return np.concatenate(parts, axis=1)


def _errors(model: Any, truth: Any, table: Table, budget: Budget) -> tuple[Array, bool]:
    caller = Caller(as_predictor(model))
    answers = Sampler(TableSpace(table, Declared()), caller, 0, budget).reference
    right = aligned(np.ravel(truth(table.copy())) if callable(truth) else truth, table, "true answers")
    if right.missing.any():
        raise InputError(f"The true answers are missing in {right.missing.sum():,} rows. Leave those out.")
    reading = Reading(caller.predictor, caller.output_names, answers, answers[:0])
    if not reading.defaults:
        raise InputError("The model has several outputs. Pass a function that returns the one to check.")
    labels, whole = reading.labels(answers), right.kind != "number" or not (right.values % 1).any()
    if reading.has_classes and whole and (caller.predictor.kind or answers.dtype.kind != "f" or answers.ndim == 2):
        if set(right.cells()).isdisjoint(known := caller.predictor.classes or reading.defaults) and len(known) > 1:
            raise InputError(f"The true answers have none of the model's classes, which are {listing(known)}.")
        return (labels != np.array(right.cells(), object)).astype(float), True
    if right.kind != "number" or labels.dtype == object:
        raise InputError("The model and the true answers must both give classes, or both numbers.")
    return np.abs(labels.astype(float) - right.values), False


def _bands(ranked: Array, outside: Array, distances: Array, errors: Array | None) -> Iterator[Band]:
    for rows in (ranked[~outside[ranked]], *np.array_split(ranked[outside[ranked]], N_BANDS)):
        if len(rows):
            error = None if errors is None else float(errors[rows].mean())
            nearest, farthest = distances[rows[[0, -1]]].tolist()
            yield Band(bool(outside[rows[0]]), len(rows), nearest, farthest, error)
