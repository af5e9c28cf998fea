"""Spark tables as the model's rows. Columns go by position, so that Spark never has to parse a user's name."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import functions as sql
from pyspark.sql import types
from pyspark.sql.window import Window

from leadline._errors import InputError
from leadline._tables import Table, conform, listing

SAMPLE_ROWS, SAMPLE_CELLS, N_TICKETS = 50_000, 5_000_000, 2**62
PLAIN = (
    *(types.NumericType, types.StringType, types.BooleanType),
    *(types.DateType, types.TimestampType, types.TimestampNTZType),
)


def numbered(frame: Any) -> Any:
    return frame.toDF(*(f"_leadline_{position}" for position in range(len(frame.columns))))


def positions(frame: Any, names: Sequence[str]) -> list[int]:
    counts = Counter(frame.columns)
    if absent := [name for name in names if not counts[name]]:
        raise InputError(f"The Spark table lacks these columns: {listing(absent)}. It has {listing(frame.columns)}.")
    if repeated := [name for name in names if counts[name] > 1]:
        raise InputError(f"The Spark table has duplicate columns: {listing(set(repeated))}. Rename or drop them.")
    return [frame.columns.index(name) for name in names]


@dataclass(frozen=True)
class Reader:
    """Turns a Spark table's Arrow batches into tables of the reference rows' type and dtypes."""

    reference: Table
    positions: list[int]  # of the reference's columns
    zone: str

    @classmethod
    def of(cls, frame: Any, reference: Table, others: Sequence[str] = ()) -> Reader:
        """Beside an array, which has no names, all columns but the `others` count in their order."""
        names = list(reference.names)
        if isinstance(reference.native, np.ndarray) and set(names).isdisjoint(frame.columns):
            rest = [name for name in frame.columns if name not in others]
            names = rest if len(rest) == len(names) else names
        return cls(Table(reference.take(np.arange(0))), positions(frame, names), _zone(frame))

    def __call__(self, batch: Any) -> Table:
        native = self.reference.native
        dtypes = [self.reference.backend.raw(at).dtype for at in range(len(self.positions))]
        columns = [_on_clock(batch.column(at), self.zone, to) for at, to in zip(self.positions, dtypes, strict=True)]
        rows = pa.table(columns, names=self.reference.names)
        return conform(_to_pandas(rows, dtypes) if isinstance(native, pd.DataFrame) else rows, self.reference)


def sample(frame: Any, seed: int, most: int | None) -> tuple[Any, int]:
    """At most so many rows as a pandas table, and the number of all rows. Their content alone decides which."""
    positions(frame, frame.columns)
    if odd := [field.name for field in frame.schema if not isinstance(field.dataType, PLAIN)]:
        raise InputError(
            f"Rules need numbers, text, booleans or dates, which these columns do not hold: {listing(odd)}. Select "
            "the model's plain input columns; a pipeline's own stages may build vectors from them."
        )
    rows, most = numbered(frame), most or min(SAMPLE_ROWS, SAMPLE_CELLS // max(len(frame.columns), 1))
    n_rows, dtypes = _survey(rows)
    if not n_rows:
        raise InputError("The Spark table has no rows.")
    # Equal rows are numbered, or they would be drawn all or none. The hash skips nulls, so it is told where they are.
    copy = sql.row_number().over(Window.partitionBy(*rows.columns).orderBy(sql.lit(0)))
    hashed = sql.xxhash64(sql.lit(str(seed)), copy, *rows.columns, *map(sql.isnull, rows.columns))
    share = min((most + 8 * math.sqrt(most) + 50) / n_rows, 1)  # or each partition would send the driver `most` rows
    drawn = rows.withColumn("ticket", sql.pmod(hashed, sql.lit(N_TICKETS))).where(f"ticket < {int(share * N_TICKETS)}")
    found = drawn.orderBy("ticket", *rows.columns).limit(most).drop("ticket").toArrow()
    table = pa.table([_on_clock(column, _zone(frame)) for column in found.columns], names=frame.columns)
    return _to_pandas(table, dtypes), n_rows


def _survey(rows: Any) -> tuple[int, list[Any]]:
    """The number of rows, and a dtype for each column that has a null where NumPy has none, in the sample or not."""
    whole = [f.name for f in rows.schema if isinstance(f.dataType, types.IntegralType | types.BooleanType)]
    figures = [sql.struct(sql.count(name), sql.max(sql.abs(rows[name].cast("double")))) for name in whole]
    n_rows, *found = rows.agg(sql.count("*"), *figures).first()
    dtypes = {
        name: object if dict(rows.dtypes)[name] == "boolean" else "float64" if (largest or 0) < 2**53 else "Int64"
        for name, (n_present, largest) in zip(whole, found, strict=True)
        if n_present < n_rows
    }
    return n_rows, [dtypes.get(name) for name in rows.columns]


def _to_pandas(rows: Any, dtypes: Sequence[Any]) -> Any:
    """Only what cannot lose a value is cast here. `conform` checks the rest cell by cell."""
    table = rows.to_pandas(integer_object_nulls=True)
    for field, dtype in zip(rows.schema, dtypes, strict=True):
        whole = pa.types.is_integer(field.type) and str(dtype) in ("float64", "Int64")
        if whole or (pa.types.is_boolean(field.type) and dtype is object):
            table[field.name] = table[field.name].astype(dtype)
    return table


def _on_clock(column: Any, zone: str, dtype: Any = None) -> Any:
    """Instants in the time zone of `dtype`, or with none, as the session's clock shows them."""
    if not getattr(column.type, "tz", None):
        return column
    own = getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None)
    shifted = column.cast(pa.timestamp(column.type.unit, own or zone))
    return shifted if own else pc.local_timestamp(shifted)


def _zone(frame: Any) -> str:
    return str(frame.sparkSession.conf.get("spark.sql.session.timeZone"))
