"""The anchors of a Spark table's rows, as another Spark table."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from pyspark.sql import functions as sql
from pyspark.sql import types

from leadline._explain.budget import Budget
from leadline._explain.cluster.answers import answered, extended
from leadline._explain.cluster.frames import Reader, numbered, positions
from leadline._explain.setting import Setting
from leadline._models.spark_ml import Transforming
from leadline._results import Anchor, Anchors, Status, Summary
from leadline._rules import Prediction, Rule
from leadline._tables import Table

Explain = Callable[[Any, float], Iterator[tuple[int, Anchor]]]
TYPES = {bool: types.BooleanType(), int: types.LongType(), float: types.DoubleType(), str: types.StringType()}
COLUMNS = {
    **{"rule": str, "prediction": str, "certified": bool, "status": str, "n_conditions": int},
    **dict.fromkeys(("precision", "precision_bound", "observed_precision", "coverage"), float),
    **{"support": int, "thin": bool, "model_rows": int},
}


def explain_frame(
    frame: Any,
    setting: Setting,
    target: Prediction | None,
    keep: Sequence[str] | None,
    explain: Explain,
    summarize: Callable[[], Summary],
) -> Any:
    kept = range(len(frame.columns)) if keep is None else positions(frame, list(dict.fromkeys(keep)))
    reader = Reader.of(frame, setting.space.table, keep or ())
    predictions = setting.reading.defaults if target is None else (target,)
    kinds = set(map(type, predictions))
    columns = COLUMNS | {"prediction": kinds.pop() if len(kinds) == 1 and kinds <= set(TYPES) else str}
    if isinstance(setting.sampler.caller.predictor.predict, Transforming):
        rows = _matched(frame, reader, setting, target, summarize(), kept, columns)
    else:
        work = partial(_explained, explain, setting.options.budget, columns)
        rows = extended(numbered(frame), reader, work, kept, [TYPES[kind] for kind in columns.values()])
    names = [frame.columns[position] for position in kept]
    return rows.toDF(*names, *(_free(name, {name.lower() for name in names}) for name in columns))


def _free(name: str, taken: set[str]) -> str:
    return _free(f"anchor_{name}", taken) if name in taken else name


def _explained(explain: Explain, budget: Budget, columns: dict[str, type], table: Table) -> list[list[Any]]:
    found = dict(explain(table.native, budget.deadline()))
    return _cells([found[position] for position in range(len(table))], columns)


def _cells(anchors: Sequence[Anchor], columns: dict[str, type]) -> list[list[Any]]:
    table = Anchors(tuple(anchors), tuple(range(len(anchors)))).to_frame()
    cells = table.astype(object).where(table.notna(), None)
    return [[None if cell is None else kind(cell) for cell in cells[name]] for name, kind in columns.items()]


def _matched(
    frame: Any,
    reader: Reader,
    setting: Setting,
    target: Prediction | None,
    summary: Summary,
    kept: Sequence[int],
    columns: dict[str, type],
) -> Any:
    """No row can be searched for, so each gets the first certified rule that matches it and has its prediction."""
    predictions = setting.reading.defaults if target is None else (target,)
    table = answered(frame, reader, setting, predictions)
    offers = [(table.matcher.rule(a.rule) & table.hits[a.prediction], a) for a in summary.anchors if a.certified]
    offers += [(table.hits[one], Anchor(Rule(), one, Status.NO_RULE, summary.audit)) for one in predictions]
    otherwise = Status.NO_RULE if target is None else Status.OFF_TARGET
    offers.append((sql.lit(True), Anchor(Rule(), target, otherwise, summary.audit)))
    number = sql.coalesce(*(sql.when(test, at) for at, (test, _) in enumerate(offers)))
    added = {
        name: sql.array(*(sql.lit(cell).cast(TYPES[kind]) for cell in cells))[sql.col("offer")]
        for (name, kind), cells in zip(columns.items(), _cells([a for _, a in offers], columns), strict=True)
    }
    if target is None and setting.reading.has_classes:  # it may be a class that the sample never showed
        added["prediction"] = sql.col("answer").cast(TYPES[columns["prediction"]])
    own = [table.rows.columns[position] for position in kept]
    return table.rows.select(*own, number.alias("offer"), table.answer.alias("answer")).select(*own, *added.values())
