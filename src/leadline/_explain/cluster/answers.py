"""A Spark table with the model's answers beside its rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import functions as sql
from pyspark.sql import types
from pyspark.sql.pandas.types import to_arrow_type

from leadline._explain.batches import in_batches
from leadline._explain.budget import Budget
from leadline._explain.cluster.expressions import Matcher, gives
from leadline._explain.cluster.frames import Reader, numbered
from leadline._explain.reading import Reading
from leadline._explain.setting import Setting
from leadline._models import Caller
from leadline._models.spark_ml import Transforming
from leadline._rules import Prediction
from leadline._run import Spark
from leadline._tables import Table


@dataclass(frozen=True)
class Answered:
    rows: Any  # begins with the numbered columns of the user's table
    matcher: Matcher
    hits: dict[Prediction, Any]  # whether the model gives each prediction
    answer: Any = None  # of a Spark ML model


def answered(frame: Any, reader: Reader, setting: Setting, predictions: Sequence[Prediction]) -> Answered:
    rows, caller, names = numbered(frame), setting.sampler.caller, reader.reference.names
    fields = {name: rows.schema[position] for name, position in zip(names, reader.positions, strict=True)}
    matcher = Matcher(fields, setting.space.domain)
    if isinstance(model := caller.predictor.predict, Transforming):
        rows, answer = model.answer(rows.select("*", *(sql.col(f.name).alias(name) for name, f in fields.items())))
        return Answered(rows, matcher, {one: gives(answer, one) for one in predictions}, answer)
    judge = partial(_judge, caller, setting.options.budget, setting.reading, predictions)
    rows = extended(rows, reader, judge, range(len(frame.columns)), [types.BooleanType()] * len(predictions))
    return Answered(rows, matcher, {one: sql.col(f"added_{at}") for at, one in enumerate(predictions)})


def extended(rows: Any, reader: Reader, work: Callable[[Table], Any], kept: Sequence[int], added: Sequence[Any]) -> Any:
    """Lazily, the `kept` columns, and after them those that `work` gives for each batch, of the types `added`."""
    fields = [*(rows.schema[at] for at in kept), *(types.StructField(f"added_{n}", t) for n, t in enumerate(added))]
    schema, arrow_types = types.StructType(fields), list(map(to_arrow_type, added))
    parcel = Spark(rows.sparkSession).send(lambda batch: work(reader(batch)))

    def extend(batches: Iterator[Any]) -> Iterator[Any]:
        for batch in filter(len, batches):
            new = [pa.array(cells, to, from_pandas=True) for cells, to in zip(parcel(batch), arrow_types, strict=True)]
            yield pa.record_batch([*map(batch.column, kept), *new], names=schema.names)

    return rows.mapInArrow(extend, schema)


def _judge(
    caller: Caller, budget: Budget, reading: Reading, predictions: Sequence[Prediction], table: Table
) -> list[Any]:
    answers = in_batches(caller, budget, len(table), lambda start, stop: table.take(np.arange(start, stop)))
    return [reading.hits(answers, prediction) for prediction in predictions]
