"""Loops over changed rows, given as sources. NumPy takes several passes for each, which is most of a test's time."""

import numpy as np

from leadline._search.evidence import kernel
from leadline._tables import Array


def cells(values: Array, sources: Array) -> Array:
    """Cell (i, j) is `values[sources[i, j], j]`, and that of the first row where the source is an explained one."""
    picked = np.empty(sources.shape, values.dtype)
    _pick(values, np.ascontiguousarray(sources, np.int32), picked)
    return picked


def needs_asking(sources: Array, period: int = 0) -> Array:
    """Which rows are neither a reference row as it is nor, given a period, the same as the row that far before."""
    needed = np.empty(len(sources), bool)
    _mark(np.ascontiguousarray(sources, np.int32), period, needed)
    return needed


@kernel
def mend(sources: Array, positions: Array, met: Array, donors: Array, chances: Array, column: int) -> None:
    """In each row that breaks a demand, a chance under 1 picks the donor; any other leaves the row."""
    for row in range(len(sources)):
        chance, current = chances[row, column], sources[row, positions[0]]
        donor = donors[min(int(chance * len(donors)), len(donors) - 1)]
        source = current if met[current] | (chance >= 1) else donor
        for position in positions:
            sources[row, position] = source


@kernel
def _pick(values: Array, sources: Array, picked: Array) -> None:
    for row in range(len(sources)):
        for column in range(sources.shape[1]):
            picked[row, column] = values[np.uint64(max(sources[row, column], 0)), column]


@kernel
def _mark(sources: Array, period: int, needed: Array) -> None:
    for row in range(len(sources)):
        repeat, differs = 0 < period <= row, False
        for column in range(sources.shape[1]):
            differs |= sources[row, column] != (sources[row - period, column] if repeat else max(sources[row, 0], 0))
        needed[row] = differs
