"""An MLflow pyfunc model, which refuses any column whose type is not that of its signature."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from leadline._models.slots import Slot, columns_named, fill, slot_fields

_NUMBERS = {"boolean": "bool", "integer": "int32", "long": "int64", "float": "float32", "double": "float64"}


def pyfunc_fields(model: Any, describe: Callable[[Any], Any]) -> dict[str, Any]:
    schema = model.metadata.get_input_schema()
    feed: Callable[[Any], Any] = _as_pandas
    fields: dict[str, Any] = {"name": "MLflow"}
    if schema is not None and schema.is_tensor_spec():
        slots = [_tensor_slot(spec) for spec in schema.inputs]
        feed, fields = partial(_as_tensors, slots, schema.has_input_names()), fields | slot_fields(slots)
    elif schema is not None:
        types = {spec.name or n: getattr(spec.type, "name", "") for n, spec in enumerate(schema.inputs)}
        optional = set(schema.optional_input_names())
        feed = partial(_as_columns, types, optional)
        if list(types.values()) != ["string"] and not optional:  # one column of text may be given as a list of texts
            named = all(isinstance(name, str) for name in types)
            fields |= {"columns": tuple(types) if named else None, "n_columns": len(types)}
    return fields | {"predict": partial(_predict, model, feed)} | _estimator(model, feed, describe)


def _estimator(model: Any, feed: Callable[[Any], Any], describe: Callable[[Any], Any]) -> dict[str, Any]:
    """A pyfunc has only `predict`, but a scikit-learn model inside it has classes and probabilities too."""
    flavor = model.metadata.flavors["python_function"]
    if flavor.get("loader_module") != "mlflow.sklearn" or flavor.get("predict_fn", "predict") != "predict":
        return {}
    inner = describe(model.get_raw_model())
    probabilities = partial(_probabilities, model, feed) if inner.probabilities else None
    fields = {"kind": inner.kind, "classes": inner.classes, "probabilities": probabilities, "name": inner.name}
    is_unsigned = model.metadata.get_input_schema() is None
    return fields | ({"columns": inner.columns, "n_columns": inner.n_columns} if is_unsigned else {})


def _predict(model: Any, feed: Callable[[Any], Any], batch: Any) -> Any:
    answers = model.predict(feed(batch))
    return (
        pd.DataFrame(answers) if isinstance(answers, dict) and np.ndim(next(iter(answers.values()))) == 1 else answers
    )


def _probabilities(model: Any, feed: Callable[[Any], Any], batch: Any) -> Any:
    return model.get_raw_model().predict_proba(feed(batch))


def _tensor_slot(spec: Any) -> Slot:
    dtype = np.dtype(object) if spec.type.kind in "OU" else spec.type
    return Slot(spec.name or "input", dtype, tuple(None if size == -1 else size for size in spec.shape[1:]))


def _as_tensors(slots: Sequence[Slot], named: bool, batch: Any) -> Any:
    arrays = fill(slots, batch)
    return {slot.name: array for slot, array in zip(slots, arrays, strict=True)} if named else arrays[0]


def _as_pandas(batch: Any) -> Any:
    frame = batch if isinstance(batch, pd.DataFrame) else nw.from_native(batch, eager_only=True, pass_through=True)
    return frame.to_pandas() if isinstance(frame, nw.DataFrame) else batch


def _as_columns(types: dict[Any, str], optional: set[str], batch: Any) -> pd.DataFrame:
    batch = np.array(batch, object)[:, None] if isinstance(batch, list) else _as_pandas(batch)
    names = [name for name in types if name not in optional or name in getattr(batch, "columns", types)]
    if isinstance(batch, pd.DataFrame):
        if list(batch.columns) == names and all(map(_is_typed, batch.dtypes, map(types.get, names), strict=True)):
            return batch
        batch = batch if all(isinstance(name, str) for name in names) else batch.to_numpy(object)
    columns = zip(names, columns_named(list(map(str, names)), batch), strict=True)
    return pd.DataFrame({name: _typed(str(name), types[name], column) for name, column in columns}, copy=False)


def _is_typed(dtype: Any, kind: str | None) -> bool:
    return dtype.name == _NUMBERS[kind] if kind in _NUMBERS else kind != "string" or dtype.name in ("object", "str")


def _typed(name: str, kind: str, column: Any) -> Any:
    if kind in _NUMBERS:
        return Slot(name, np.dtype(_NUMBERS[kind])).fill(column)
    series = pd.Series(column).reset_index(drop=True)
    return (
        series if _is_typed(series.dtype, kind) else series.astype(object).map(str, na_action="ignore").astype(object)
    )
