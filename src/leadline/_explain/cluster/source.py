"""The explainer's one door to Spark tables. PySpark is imported only once such a table has been seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from leadline._checks import check_whole
from leadline._errors import InputError
from leadline._explain.setting import Setting
from leadline._models import Predictor
from leadline._models.origins import comes_from
from leadline._models.spark_ml import Transforming
from leadline._results import Anchor, Anchors, Audit, Row, Summary
from leadline._rules import Prediction
from leadline._run import Spark

Counted = TypeVar("Counted", Anchor, Anchors, Summary)
MAX_SAMPLE_ROWS = 5_000_000
MATCHED_RULES = 20  # that rows are matched against, where the model cannot leave the driver


def is_spark_frame(data: Any) -> bool:
    return comes_from("pyspark.sql.dataframe", data)


@dataclass(frozen=True)
class Source:
    """The Spark table that the reference rows were drawn from. With no `frame`, it changes nothing."""

    frame: Any = None
    n_rows: int = 0
    n_sampled: int = 0

    @classmethod
    def open(cls, data: Any, seed: int, sample_rows: int | None) -> tuple[Source, Any]:
        """Also gives the reference rows."""
        if not is_spark_frame(data):
            if sample_rows is not None:
                raise InputError("sample_rows is for a Spark DataFrame. Of any other table, pass a sample.")
            return cls(), data
        _check_frame(data)
        from leadline._explain.cluster.frames import sample

        most = None if sample_rows is None else check_whole("sample_rows", sample_rows, least=1, most=MAX_SAMPLE_ROWS)
        rows, n_rows = sample(data, seed, most)
        return cls(data, n_rows, len(rows)), rows

    def __reduce__(self) -> tuple[Any, ...]:
        """A Spark table cannot leave the driver."""
        return Source, ()

    def typed(self, predictor: Predictor) -> Predictor:
        if not isinstance(predictor.predict, Transforming):
            return predictor
        return replace(predictor, predict=replace(predictor.predict, table=self.frame))

    def noted(self, audit: Audit) -> Audit:
        if self.frame is None:
            return audit
        sample = repr(f"{self.n_sampled:,} of the {self.n_rows:,} rows of a Spark table")
        return replace(audit, options=Row({**audit.options, "sample": sample}.items()))

    def check_extras(self, sensitive: Any, labels: Any) -> None:
        parts = sensitive if isinstance(sensitive, list | tuple) else [sensitive]
        if self.frame is not None and (labels is not None or not all(isinstance(p, str | None) for p in parts)):
            raise InputError(
                "A Spark table's rows have no order to line values up with. Leave out `labels`, and give "
                "`sensitive` as names of its columns."
            )

    def recounted(self, result: Counted, setting: Setting) -> Counted:
        if self.frame is None:
            raise InputError("recount needs an Explainer whose data is a Spark DataFrame. Other counts are exact.")
        if not isinstance(result, Anchor | Anchors | Summary):
            raise InputError(f"recount takes an Anchor, Anchors or a Summary, not {type(result).__name__}.")
        return self.counted(result, setting)

    def counted(self, result: Counted, setting: Setting) -> Counted:
        if self.frame is None:
            return result
        from leadline._explain.cluster.counting import recount

        return recount(result, self.frame, setting)


def explain_in_spark(
    frame: Any,
    setting: Setting,
    target: Prediction | None,
    keep: Sequence[str] | None,
    explain: Callable[..., Any],
    summarize: Callable[[], Summary],
    executor: Any,
    checkpoint: Any,
) -> Any:
    _check_call(frame, keep, executor, checkpoint)
    from leadline._explain.cluster.rows import explain_frame

    return explain_frame(frame, setting, target, keep, explain, summarize)


def _check_call(frame: Any, keep: Sequence[str] | None, executor: Any, checkpoint: Any) -> None:
    if not is_spark_frame(frame):
        raise InputError("keep is for a Spark DataFrame. The anchors of other rows come in the rows' order.")
    _check_frame(frame)
    if not isinstance(executor, Spark | None):
        raise InputError("A Spark DataFrame is explained on its own cluster, so leave `executor` out.")
    if checkpoint is not None:
        raise InputError(
            "checkpoint is for local rows. Spark itself repeats the work of a lost task or executor. To outlive a "
            "lost driver too, explain and write the table in parts: a row's anchor does not depend on the others."
        )
    if isinstance(keep, str):
        raise InputError(f"keep is a list of column names, such as [{keep!r}].")


def _check_frame(frame: Any) -> None:
    Spark(frame.sparkSession)
    if frame.isStreaming:
        raise InputError("The Spark table is a stream. Explain each of its batches, with foreachBatch.")
