"""What a request and its reply look like in the Open Inference Protocol and in MLflow's scoring API."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from leadline._errors import InputError
from leadline._loading.json_batches import Batch, as_columns, as_tensor, json_values
from leadline._tables import Array

_PREFIXES = {"i": "INT", "u": "UINT", "f": "FP"}


@dataclass(frozen=True)
class Input:
    """What a server says about one input. Content types are MLServer's way to say how it is decoded."""

    name: str
    datatype: str | None = None
    shape: tuple[int, ...] = ()
    content_type: str | None = None

    def tensor(self, values: Array, content_type: str | None = None) -> dict[str, Any]:
        datatype = self.datatype or _datatype(values)
        usual = "np" if datatype != "BYTES" else "datetime" if values.dtype.kind == "M" else "str"
        return {
            "name": self.name,
            "shape": [len(values), *self._row_shape(values.shape[1:])],
            "datatype": datatype,
            "parameters": {"content_type": self.content_type or content_type or usual},
            "data": self._data(values.ravel(), datatype),
        }

    def _row_shape(self, given: tuple[int, ...]) -> tuple[int, ...]:
        """Axes of length 1 may come and go, and a row may be flattened. Any other reshaping would scramble it."""
        if not self.shape:
            return given or (1,)
        wanted, size = self.shape[1:], math.prod(given)
        if len(wanted) == len(given) and all(want in (-1, has) for want, has in zip(wanted, given, strict=True)):
            return given
        if wanted in ((-1,), (size,)):
            return (size,)
        if [n for n in wanted if n != 1] == [n for n in given if n != 1]:
            return wanted
        raise InputError(f"The served model takes {self.name!r} in the shape {wanted} a row, but would get {given}.")

    def _data(self, values: Array, datatype: str) -> Any:
        if datatype == "BYTES":
            return [None if cell is None else str(cell) for cell in json_values(values).tolist()]
        if values.dtype.kind == "O" and pd.isna(values).all():
            values = np.full(len(values), np.nan)
        if values.dtype.kind not in "biuf":
            raise InputError(f"The served model takes {self.name!r} as {datatype!r}, but would get text or dates.")
        if not datatype.startswith(("INT", "UINT", "BOOL")):
            return json_values(values.astype(float, copy=False)).tolist()
        with np.errstate(invalid="ignore"):
            whole = values.astype(datatype.lower())
        if (whole != values).any():
            raise InputError(
                f"The served model takes {self.name!r} as {datatype}, which cannot hold {values[whole != values][0]}."
            )
        return whole.tolist()


@dataclass(frozen=True)
class OpenInference:
    inputs: tuple[Input, ...]
    layout: str | None
    output: str | None

    @classmethod
    def described(cls, metadata: Mapping[str, Any], layout: str | None, output: str | None) -> OpenInference:
        inputs = tuple(
            Input(str(given["name"]), str(given["datatype"]), tuple(map(int, given["shape"])), _content_type(given))
            for given in metadata.get("inputs") or ()
        )
        for given in inputs:
            if given.shape and given.shape[0] not in (-1, 1):
                raise InputError(
                    f"The served model takes {given.name!r} in the shape {given.shape}. The first axis must count "
                    "the rows, and be -1 or 1."
                )
        declared = {"pd": "columns", "np": "tensor"}.get(_content_type(metadata) or "")
        return cls(inputs, layout or ("columns" if len(inputs) > 1 else declared), output)

    def request(self, batch: Batch) -> dict[str, Any]:
        named = {given.name: given for given in self.inputs}
        is_table = isinstance(batch, dict) and named.keys() <= batch.keys()
        if self.layout == "columns" or (self.layout is None and is_table):
            # Columns go flat: MLServer 1.3, which is what pip finds for Python 3.13 and later, fails on (rows, 1).
            content_type, columns = "pd", as_columns(batch, named).items()
            tensors = [named.get(name, Input(name, shape=values.shape)).tensor(values) for name, values in columns]
        else:
            values = as_tensor(batch)
            content_type = "str" if values.ndim == 1 and _datatype(values) == "BYTES" else "np"
            tensors = [(self.inputs[0] if self.inputs else Input("input-0")).tensor(values, content_type)]
        outputs = {} if self.output is None else {"outputs": [{"name": self.output}]}
        return {"parameters": {"content_type": content_type}, "inputs": tensors, **outputs}

    def outputs(self, reply: Any) -> dict[str, Any]:
        return {tensor["name"]: _array(tensor) for tensor in reply["outputs"]}


@dataclass(frozen=True)
class MlflowScoring:
    layout: str | None
    output: str | None

    def request(self, batch: Batch) -> dict[str, Any]:
        if self.layout == "tensor" or (self.layout is None and not isinstance(batch, dict)):
            return {"inputs": json_values(as_tensor(batch)).tolist()}
        columns = {name: json_values(values).tolist() for name, values in as_columns(batch).items()}
        return {"dataframe_split": {"columns": list(columns), "data": list(zip(*columns.values(), strict=True))}}

    def outputs(self, reply: Any) -> dict[str, Any]:
        """A model's frame arrives as records, and its dict of arrays as a dict of lists."""
        predictions = reply["predictions"]
        if isinstance(predictions, dict):
            return predictions
        if isinstance(predictions[0], dict):
            return {name: [record[name] for record in predictions] for name in predictions[0]}
        return {"predictions": predictions}


def _content_type(described: Mapping[str, Any]) -> str | None:
    return (described.get("parameters") or {}).get("content_type")


def _datatype(values: Array) -> str:
    kind = values.dtype.kind
    return f"{_PREFIXES[kind]}{8 * values.itemsize}" if kind in _PREFIXES else "BOOL" if kind == "b" else "BYTES"


def _array(tensor: Mapping[str, Any]) -> Array:
    """JSON may write 1.0 as 1, and the dtype tells a number from a class."""
    dtype = float if tensor["datatype"].startswith("FP") else object if tensor["datatype"] == "BYTES" else None
    return np.array(tensor["data"], dtype).reshape(tensor["shape"])
