"""Picking a few inputs that stand for many. Each is one of them as it is, never an average."""

import numpy as np

from leadline._invert.inputs import Inputs
from leadline._tables import Array

MAX_COMPARED, MAX_CELLS = 512, 2**23
GAP_CAP = 3.0  # scales: one far value must not make a row stand for nothing but itself


def representatives(inputs: Inputs, matrix: Array, n: int, rng: np.random.Generator) -> Array:
    """The most central input first, then each time the one that brings the others nearest to a chosen one."""
    size = max(min(MAX_COMPARED, int((MAX_CELLS / matrix.shape[1]) ** 0.5)), 2 * n)
    matrix = matrix[np.sort(rng.permutation(len(matrix))[:size])]
    distances = np.array([np.minimum(inputs.gaps(matrix, row), GAP_CAP).sum(axis=1) for row in matrix])
    chosen, nearest = list[int](), np.full(len(matrix), np.inf)
    while len(chosen) < n and nearest.any():
        chosen.append(int(np.minimum(distances, nearest).sum(axis=1).argmin()))
        nearest = np.minimum(nearest, distances[chosen[-1]])
    return np.asarray(matrix[chosen])
