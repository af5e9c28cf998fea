"""A fitted Spark ML model or pipeline. It lives in the driver's JVM, so it is asked through `transform`."""

from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from leadline._errors import InputError
from leadline._models.origins import comes_from

POSITION = "_leadline_position"


def is_spark_model(model: Any) -> bool:
    return comes_from("pyspark.ml", model)


def spark_fields(model: Any) -> dict[str, Any]:
    if not hasattr(model, "transform"):
        raise InputError(f"The {type(model).__name__} is not fitted. Pass what its fit method returns.")
    stages = _stages(model)
    last = next((stage for stage in stages[::-1] if stage.hasParam("predictionCol")), None)
    if last is None:
        raise InputError(f"No stage of the {type(model).__name__} makes a prediction. Pass the whole fitted pipeline.")
    output = last.getOrDefault("predictionCol")
    for stage in stages:
        if type(stage).__name__ == "IndexToString" and stage.getInputCol() == output:
            output = stage.getOutputCol()
    bases = {base.__name__ for base in type(last).__mro__}
    kind = "class" if "ClassificationModel" in bases else "number" if "RegressionModel" in bases else None
    return {"predict": Transforming(model, output), "kind": kind, "name": type(last).__name__}


def _stages(model: Any) -> list[Any]:
    parts = [model.bestModel] if hasattr(model, "bestModel") else getattr(model, "stages", None)
    return [model] if parts is None else [stage for part in parts for stage in _stages(part)]


@dataclass(frozen=True)
class Transforming:
    model: Any
    output: str
    table: Any = None  # a Spark table whose types batches get back: an indexer tells 1 from 1.0

    def __call__(self, batch: Any) -> Any:
        import pyarrow as pa
        from pyspark.sql import SparkSession

        if isinstance(batch, np.ndarray):
            raise InputError("A Spark ML model picks its columns by name, so data must be a table, not an array.")
        rows = pa.table(batch)
        session = SparkSession.active() if self.table is None else self.table.sparkSession
        frame = session.createDataFrame(rows.append_column(POSITION, pa.array(np.arange(len(rows)))))
        if self.table is not None:
            types = [*(field.dataType for field in self.table.schema), "long"]
            frame = frame.select([frame[at].cast(types[at]).alias(name) for at, name in enumerate(frame.columns)])
        answered, answer = self.answer(frame)
        positions, answers = answered.select(POSITION, answer).toArrow().columns
        return answers.to_numpy()[positions.to_numpy().argsort()]

    def answer(self, frame: Any) -> tuple[Any, Any]:
        """The transformed table, and its column of predictions."""
        answered = self.model.transform(frame)
        return answered, answered["`" + self.output.replace("`", "``") + "`"]

    def __reduce__(self) -> NoReturn:
        raise InputError(
            "A Spark ML model can only be called from the driver. Pass the model itself, with no executor and no "
            "wrapper around it; Spark spreads its `transform`."
        )
