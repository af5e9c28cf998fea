"""Rows in whatever form users hold them, brought to the reference table's type without losing a value."""

import datetime as dt
import math
from collections.abc import Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from leadline._errors import InputError
from leadline._tables.backends import NumpyBackend
from leadline._tables.column import Column, plain
from leadline._tables.table import Table, listing


def conform(rows: Any, reference: Table) -> Table:
    """Columns are picked by name, or by position where one side has no names; others are left out."""
    given = _as_table(rows, reference)
    if _alike(given, reference) and (given.names, given.backend.schema()) == (
        reference.names,
        reference.backend.schema(),
    ):
        table = given
    else:
        table = _rebuild(given, reference)
    table.check_finite()
    return table


def _as_table(rows: Any, reference: Table) -> Table:
    if isinstance(rows, pd.Series):
        rows = rows.to_dict()
    if hasattr(rows, "_asdict"):
        rows = rows._asdict()
    if isinstance(rows, Mapping):
        by_column = rows and all(isinstance(cells, list | np.ndarray | pd.Series) for cells in rows.values())
        rows = pd.DataFrame(rows, dtype=object) if by_column else [rows]
    if isinstance(rows, list | tuple):
        if not rows:
            return Table(reference.take(np.arange(0)), "rows")
        rows = [row._asdict() if hasattr(row, "_asdict") else row for row in rows]
        named = isinstance(rows[0], Mapping)
        if named:
            for position, row in enumerate(rows):
                _check_present([name for name in rows[0] if name not in row], f"Row {position}")
        rows = pd.DataFrame(list(rows), dtype=object) if named else np.array(rows, object)
    if isinstance(rows, np.ndarray) and rows.ndim == 1:
        rows = rows[None, :]
    return Table(rows, "rows")


def _alike(given: Table, reference: Table) -> bool:
    return type(given.native) is type(reference.native)


def _check_present(absent: list[Any], what: str) -> None:
    if absent:
        raise InputError(f"{what} lacks these columns of the data: {listing(absent)}.")


def _positions(given: Table, reference: Table) -> Sequence[int]:
    absent = [name for name in reference.names if name not in given.positions]
    other_names = isinstance(reference.backend, NumpyBackend) and len(absent) == len(reference.names)
    unnamed = isinstance(given.backend, NumpyBackend) or other_names
    if not unnamed:
        _check_present(absent, "The row")
        return [given.positions[name] for name in reference.names]
    if len(given.names) != len(reference.names):
        raise InputError(f"The row has {len(given.names)} values, but the data has {len(reference.names)} columns.")
    return range(len(reference.names))


def _rebuild(given: Table, reference: Table) -> Table:
    have, want = given.backend.schema(), reference.backend.schema()
    columns, recast = [], {}
    for position, source in enumerate(_positions(given, reference)):
        if _alike(given, reference) and have[source] == want[position]:
            columns.append(given.backend.raw(source))
            continue
        raw = given.backend.raw(source)
        cells = raw.to_list() if isinstance(raw, nw.Series) else list(raw)
        columns.append(_cast(reference, position, cells))
        recast[reference.names[position]] = cells
    table = Table(reference.backend.assemble(columns), "rows")
    for name, cells in recast.items():
        for cell, kept in zip(cells, table[name].cells(), strict=True):
            if not _same(plain(cell), kept, table[name].values.dtype):
                raise _misfit(reference, reference.positions[name], cell)
    return table


def _cast(reference: Table, position: int, cells: list[Any]) -> Any:
    try:
        with np.errstate(all="ignore"):
            return reference.backend.cast(position, cells)
    except (TypeError, ValueError, OverflowError) as error:
        if len(cells) > 1:  # halving finds the value to name
            _cast(reference, position, cells[: len(cells) // 2])
            _cast(reference, position, cells[len(cells) // 2 :])
        raise _misfit(reference, position, cells[0]) from error


def _same(cell: Any, kept: Any, dtype: np.dtype[Any]) -> bool:
    if isinstance(kept, float) and isinstance(cell, int | float):
        return math.isclose(
            cell, kept, rel_tol=float(np.finfo(dtype if dtype.kind == "f" else float).eps)
        )  # it rounds as it did the reference
    if isinstance(kept, dt.datetime) and isinstance(cell, str):
        return kept.isoformat(" ").startswith(cell.replace("T", " "))
    return bool(cell == kept)


def _misfit(reference: Table, position: int, cell: Any) -> InputError:
    dtype = reference.backend.raw(position).dtype
    shown = "a missing value" if plain(cell) is None else repr(plain(cell))
    return InputError(
        f"The row has {shown} in column {reference.names[position]!r}, which the data's type ({dtype}) cannot "
        "hold. Correct the value, or give the data's column a type that holds it."
    )


def aligned(cells: Any, reference: Table, what: str) -> Column:
    """One further value for each reference row, in the rows' order."""
    if isinstance(cells, str) or np.ndim(cells) != 1 or len(cells) != len(reference):
        found = f"the text {cells!r}" if isinstance(cells, str) else f"shape {np.shape(cells)}"
        rows = f"the {reference.what}'s {len(reference):,} rows"
        raise InputError(f"The {what} must be one value for each of {rows}, not {found}.")
    if isinstance(cells, pd.Series) and isinstance(reference.native, pd.DataFrame):
        index = reference.native.index
        if not cells.index.equals(index) and cells.index.sort_values().equals(index.sort_values()):
            raise InputError(f"The {what} have the data's index in another order. Pass them as `.loc[data.index]`.")
    return Table(pd.DataFrame({what: cells.array if isinstance(cells, pd.Series) else np.asarray(cells, object)}))[what]


def named_columns(given: Any) -> Mapping[Any, Any]:
    """A dict, a named Series or a table, as its columns by name."""
    if isinstance(given, Mapping):
        return given
    found = nw.from_native(given, allow_series=True, pass_through=True)
    if isinstance(found, nw.DataFrame):
        return {series.name: series.to_native() for series in found.iter_columns()}
    if not isinstance(found, nw.Series):
        raise InputError(f"Further columns need names: pass a dict, a Series or a table, not {type(given).__name__}.")
    return {found.name or "group": given}
