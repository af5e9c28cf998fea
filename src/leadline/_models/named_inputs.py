"""A batch as the matrix of numbers that H2O and Smile score, with a category as its position among the known levels."""

import logging
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from leadline._errors import InputError
from leadline._models.predictor import spelling
from leadline._tables import Array, Column, Table, listing

_log = logging.getLogger("leadline")


class NamedInputs:
    """`levels` has the names of each column's categories, or None for numbers. Missing values become NaN."""

    def __init__(self, names: Sequence[str], levels: Iterable[Sequence[str] | None], *, gaps: bool = True) -> None:
        self.names, self.levels = tuple(names), list(levels)
        self._gaps = gaps  # whether the model can do without a category
        self._positions = [None if known is None else _positions(known) for known in self.levels]
        self._warned: set[str] = set()

    def __call__(self, batch: Any) -> Array:
        table = Table(batch)
        if not isinstance(batch, np.ndarray):
            table.require(self.names, "The model")
        elif len(table.names) != len(self.names):
            raise InputError(f"The model takes the columns {listing(self.names)}, but got {len(table.names)} columns.")
        sources = table.names if isinstance(batch, np.ndarray) else self.names
        matrix = np.empty((len(table), len(sources)))
        for place, (name, source, positions) in enumerate(zip(self.names, sources, self._positions, strict=True)):
            column = table[source]
            matrix[:, place] = _numbers(name, column) if positions is None else self._codes(name, column, positions)
        return matrix

    def _codes(self, name: str, column: Column, positions: dict[str | float, int]) -> Array:
        column = column.as_categories()
        known = [positions.get(str(level), _by_value(level, positions)) for level in column.levels]
        codes = _decoded(column, known)
        if (absent := np.isnan(codes)).any() and not self._gaps:
            allowed = listing(level for level in positions if isinstance(level, str))
            value = column.cell(int(absent.argmax()))
            raise InputError(f"Column {name!r} has {value!r}. The model takes only {allowed}.")
        if name not in self._warned and (unknown := absent & ~column.missing).any():
            self._warned.add(name)
            _log.warning(
                "The model does not know %r in %r, and takes it as missing.", column.cell(int(unknown.argmax())), name
            )
        return codes


def _positions(levels: Sequence[str]) -> dict[str | float, int]:
    """Also by value, so that True finds "TRUE" and 3 finds "3.0"."""
    positions: dict[str | float, int] = {level: place for place, level in enumerate(levels)}
    for place, value in enumerate(map(spelling, levels)):
        if isinstance(value, float):
            positions[value] = place
    return positions


def _by_value(level: Any, positions: dict[str | float, int]) -> float:
    return positions.get(float(level), np.nan) if isinstance(level, int | float) else np.nan


def _decoded(column: Column, values: Sequence[Any]) -> Array:
    return np.array([*values, np.nan], float)[np.where(column.missing, -1, column.values)]


def _numbers(name: str, column: Column) -> Array:
    if column.kind == "category":
        try:
            return _decoded(column, column.levels)
        except (TypeError, ValueError) as error:
            raise InputError(f"The model takes numbers in {name!r}, not {listing(column.levels, 3)}.") from error
    # H2O counts time in milliseconds since 1970.
    values = column.values.astype(np.int64) // 1000 if column.kind == "date" else column.values
    return np.where(column.missing, np.nan, values)
