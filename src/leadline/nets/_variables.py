"""The columns of an inverse problem: which values each can take, and the way to a matrix and back to the user's type.

A cell of the matrix is a number in the user's units, or the position of a category.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from leadline._errors import InputError
from leadline._tables import Array, Column, Table, listing

MAX_COLUMNS, MAX_LEVELS, MAX_FEATURES = 100, 256, 1024
FEW_VALUES, MAX_ATOMS, ATOM_RATIO = 12, 8, 5
WALL_SHARE, WALL_DEPTH = 0.01, 0.1  # so much of the data lies within so many deviations of a hard bound
ROUNDING = 1e-6  # of float32, in deviations


@dataclass(frozen=True, kw_only=True)
class Variable:
    """One column. It takes its `atoms`, and where `ranged` also values from `low` to `high`, `step` apart."""

    name: str
    dtype: str
    centre: float
    scale: float
    low: float
    high: float
    ranged: bool
    step: float = 0.0  # 0 for a continuous one
    walled: bool = False  # its density ends abruptly
    atoms: tuple[float, ...] = ()  # single values with a probability of their own, rising
    levels: tuple[Any, ...] = ()  # of a category
    ordered: bool = False

    @property
    def continuous(self) -> bool:
        return self.ranged and not self.step

    def standard(self, cells: Any) -> Array:
        return np.asarray((np.asarray(cells, float) - self.centre) / self.scale)

    def snapped(self, standard: Array) -> Array:
        """From standard units to the nearest values that it can take."""
        cells = standard.astype(float) * self.scale + self.centre
        allowed = self.low + np.round((cells - self.low) / self.step) * self.step if self.step else cells
        allowed = allowed.clip(self.low, self.high)
        if not self.atoms:
            return np.asarray(allowed)
        atoms = np.array(self.atoms)
        nearest = atoms[np.searchsorted((atoms[1:] + atoms[:-1]) / 2, cells)]
        if not self.ranged:
            return np.asarray(nearest)
        on_atom = np.abs(cells - nearest) <= ROUNDING * (self.scale + np.abs(cells - self.centre))
        return np.asarray(np.where(on_atom, nearest, allowed))


@dataclass(frozen=True)
class Variables:
    """All columns of x, or of y."""

    each: tuple[Variable, ...]
    container: str  # "vector", "matrix", or the library of a frame
    what: str

    @classmethod
    def of(cls, data: Any, what: str) -> Variables:
        table = _table(data, what)
        if not len(table) or not 0 < len(table.names) <= MAX_COLUMNS:
            shape = f"{len(table):,} rows and {len(table.names):,} columns"
            raise InputError(f"{what} has {shape}. An InverseNet needs some rows, and 1 to {MAX_COLUMNS} columns.")
        each = tuple(
            map(_studied, table.names, _dtypes(table), (_column(table, name) for name in table.names), strict=True)
        )
        if (n_levels := sum(len(one.levels) for one in each)) > MAX_FEATURES:
            raise InputError(f"{what} has {n_levels:,} categories in all; the limit is {MAX_FEATURES:,}. Merge some.")
        if nw.dependencies.is_into_dataframe(data):
            return cls(each, nw.from_native(data).implementation.value, what)
        return cls(each, "vector" if np.ndim(data) == 1 else "matrix", what)

    @classmethod
    def revived(cls, facts: Mapping[str, Any]) -> Variables:
        each = (one | {"atoms": tuple(one["atoms"]), "levels": tuple(one["levels"])} for one in facts["each"])
        return cls(tuple(Variable(**one) for one in each), facts["container"], facts["what"])

    def facts(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def names(self) -> list[str]:
        return [one.name for one in self.each]

    @property
    def is_frame(self) -> bool:
        return self.container not in ("vector", "matrix")

    def array(self, field: str) -> Array:
        return np.array([getattr(one, field) for one in self.each])

    def cells(self, data: Any, *, strict: bool = True) -> Array:
        """The user's data as the matrix. Unless `strict`, gaps become NaN and unknown categories -1."""
        table = _table(data, self.what)
        names = self.names if self.is_frame and nw.dependencies.is_into_dataframe(data) else table.names
        table.require(names, "The net")
        if len(names) != len(self.each):
            raise InputError(f"{self.what} has {len(names)} columns, but the net was fitted on {len(self.each)}.")
        columns = [_column(table, name) if strict else table[name] for name in names]
        return np.column_stack([_cells(*pair, self.what, strict) for pair in zip(self.each, columns, strict=True)])

    def standard(self, cells: Array) -> Array:
        return np.asarray((cells - self.array("centre")) / self.array("scale"))

    def features(self, cells: Array) -> Array:
        """Numbers in standard units, and a column of 0 and 1 for each category."""
        pairs = zip(self.each, cells.T, strict=True)
        parts = [own[:, None] == one.atoms if one.levels else one.standard(own) for one, own in pairs]
        return np.column_stack(parts).astype(float, copy=False)

    @property
    def n_features(self) -> int:
        return sum(len(one.atoms) if one.levels else 1 for one in self.each)

    def snapped(self, standard: Array) -> Array:
        return np.column_stack([one.snapped(own) for one, own in zip(self.each, standard.T, strict=True)])

    def native(self, cells: Array) -> Any:
        """The matrix in the container and the dtypes that were fitted."""
        columns = [_decoded(one, own) for one, own in zip(self.each, cells.T, strict=True)]
        if not self.is_frame:
            array = np.column_stack(columns).astype(self.each[0].dtype, copy=False)
            return array[:, 0] if self.container == "vector" else array
        pairs = list(zip(self.each, columns, strict=True))
        if self.container == "pandas":
            return pd.DataFrame({one.name: pd.Series(own, dtype=_pandas_dtype(one)) for one, own in pairs})
        backend: Any = self.container
        series = {one.name: nw.new_series(one.name, own.tolist(), backend=backend) for one, own in pairs}
        # As native series, since from_dict would turn an Enum of narwhals' own into a Categorical.
        typed = {one.name: series[one.name].cast(_narwhals_dtype(one)).to_native() for one in self.each}
        return nw.from_dict(typed, backend=backend).to_native()


def _table(data: Any, what: str) -> Table:
    if nw.dependencies.is_into_dataframe(data):
        return Table(data, what)
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise InputError(f"The rows of {what} must be equally long.") from error
    if array.dtype.kind == "U" and isinstance(data, Sequence):
        array = np.array(data, object)  # numbers beside text stay numbers
    if array.ndim not in (1, 2):
        raise InputError(
            f"{what} must be a frame, or an array with a row for each example, not the shape {array.shape}."
        )
    return Table(array[:, None] if array.ndim == 1 else array, what)


def _column(table: Table, name: str) -> Column:
    column = table[name]
    if column.kind == "date" or column.duration:
        raise InputError(f"Column {name!r} of {table.what} holds times. Turn them into numbers first.")
    if column.missing.any() or not np.isfinite(column.values).all():
        raise InputError(f"Column {name!r} of {table.what} has missing or infinite values. Fill or drop them first.")
    return column


def _dtypes(table: Table) -> list[str]:
    if isinstance(table.native, np.ndarray):
        return [str(table.native.dtype)] * len(table.names)
    if isinstance(table.native, pd.DataFrame):
        return list(map(str, table.native.dtypes))
    return [type(dtype).__name__ for dtype in nw.from_native(table.native).schema.dtypes()]


def _studied(name: str, dtype: str, column: Column) -> Variable:
    cells = column.values.astype(float)
    values, counts = np.unique(cells, return_counts=True)
    centre, scale = (float(cells.mean()), float(cells.std())) if len(values) > 1 else (float(values[0]), 1.0)
    known: dict[str, Any] = {"name": name, "dtype": dtype, "centre": centre, "scale": scale}
    known |= {"low": float(values[0]), "high": float(values[-1])}
    if len(column.levels) > MAX_LEVELS:
        raise InputError(
            f"Column {name!r} has {len(column.levels):,} categories; the limit is {MAX_LEVELS}. Merge some."
        )
    if column.levels or len(values) <= np.clip(len(cells) // ATOM_RATIO, 1, FEW_VALUES):
        return Variable(
            **known, ranged=False, atoms=tuple(values.tolist()), levels=column.levels, ordered=column.ordered
        )
    whole = not (values % 1).any() and np.abs(values).max() < 2**53
    step = float(np.gcd.reduce(np.diff(values).astype(np.int64))) if whole else 0.0
    depths = np.abs(np.quantile(cells, [WALL_SHARE, 1 - WALL_SHARE]) - values[[0, -1]])
    walled = bool(depths.min() < WALL_DEPTH * scale)
    return Variable(**known, ranged=True, step=step, walled=walled, atoms=_atoms(values, counts))


def _atoms(values: Array, counts: Array) -> tuple[float, ...]:
    """The values that are far more common than those next to them, as 0 is in max(0, x)."""
    padded = np.pad(counts, 1, constant_values=1)
    peaks = np.flatnonzero(counts > ATOM_RATIO * np.maximum(padded[:-2], padded[2:]))
    return tuple(sorted(values[peaks[np.argsort(-counts[peaks])[:MAX_ATOMS]]].tolist()))


def _cells(variable: Variable, column: Column, what: str, strict: bool) -> Array:
    if not variable.levels:
        if column.kind != "number" and len(column.values):
            raise InputError(f"Column {variable.name!r} of {what} must hold numbers, not {listing(column.levels, 3)}.")
        return np.where(column.missing, np.nan, column.values.astype(float))
    column = column.as_categories()
    places = {variable.levels[int(atom)]: atom for atom in variable.atoms}
    cells = np.array([*(places.get(level, -1) for level in column.levels), np.nan])[column.values]
    if strict and (cells < 0).any():
        unknown = column.cell(int((cells < 0).argmax()))
        raise InputError(f"Column {variable.name!r} of {what} has {unknown!r}, but the net knows {listing(places)}.")
    return np.asarray(cells)


def _decoded(variable: Variable, cells: Array) -> Array:
    if variable.levels:
        return np.asarray(np.array(variable.levels, object)[cells.astype(int)])
    boxed_whole = variable.dtype == "object" and not variable.continuous and not (cells % 1).any()
    return cells.astype(np.int64) if boxed_whole else cells


def _pandas_dtype(variable: Variable) -> Any:
    return pd.CategoricalDtype(variable.levels, variable.ordered) if variable.dtype == "category" else variable.dtype


def _narwhals_dtype(variable: Variable) -> Any:
    if variable.dtype == "Enum":
        return nw.Enum(variable.levels)
    return nw.Float64 if variable.dtype == "Decimal" else getattr(nw, variable.dtype)
