"""A model in a running H2O cluster.

It is scored by blocking REST calls. H2O's `predict` polls a job under a progress bar, which only a global switch hides.
"""

import csv
import io
import json
import tempfile
import uuid
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from leadline._errors import InputError
from leadline._models.h2o_answers import h2o_predictor
from leadline._models.named_inputs import NamedInputs
from leadline._models.predictor import Predictor
from leadline._tables import Array

_CHUNK_BYTES = 4 << 20  # the parser's default


def live_predictor(model: Any) -> Predictor:
    if not getattr(model, "_model_json", None):
        raise InputError(f"The {type(model).__name__} is not a trained H2O model. Of an AutoML run, pass the leader.")
    output = model._model_json["output"]
    response = output["names"][-1]  # an imported MOJO does not name it otherwise
    if output.get("original_names"):
        raise InputError(
            "With this categorical_encoding, H2O does not tell the columns' types. Pass a function that calls it."
        )
    domains = dict(zip(output["names"], output["domains"], strict=True))
    roles = [model.actual_params.get(role) for role in ("weights_column", "fold_column")]
    unused = [response, *(role["column_name"] for role in roles if role)]
    names = [name for name in domains if name not in unused]
    classes = domains.get(response)
    scorer = _Scorer(model.model_id, NamedInputs(names, [domains[name] for name in names]), classes)
    return h2o_predictor(scorer, tuple(names), output["model_category"], classes, type(model).__name__)


class _Scorer:
    def __init__(self, model_id: str, inputs: NamedInputs, classes: list[str] | None) -> None:
        self.model_id, self.inputs, self.classes = model_id, inputs, classes

    def __reduce__(self) -> NoReturn:
        raise TypeError("a live H2O model is tied to this process's connection, though its MOJO is not")

    def __call__(self, batch: Any) -> Array:
        from h2o import api

        raw, rows, answers = keys = [f"leadline_{uuid.uuid4().hex}" for _ in range(3)]
        with ExitStack() as cleanup:
            file = Path(cleanup.enter_context(tempfile.TemporaryDirectory())) / "rows.csv"
            self._write(batch, file)
            for key in keys:
                cleanup.callback(api, f"DELETE /3/DKV/{key}")
            api(f"POST /3/PostFile?destination_frame={raw}", filename=str(file))
            api("POST /3/Parse", data=self._parsing(raw, rows))
            self._check_names(api(f"GET /3/Frames/{rows}/light", data={"row_count": 0})["frames"][0])
            api(f"POST /3/Predictions/models/{self.model_id}/frames/{rows}", data={"predictions_frame": answers})
            return self._read(api("GET /3/DownloadDataset", data={"frame_id": answers, "escape_quotes": True}))

    def _write(self, batch: Any, file: Path) -> None:
        """Rows are numbered, or H2O would skip one whose only value is missing."""
        cells = [
            list(map(repr, values.tolist())) if levels is None else _quoted(levels)[_places(values)]
            for values, levels in zip(self.inputs(batch).T, self.inputs.levels, strict=True)
        ]
        file.write_bytes("".join(f"{n},{','.join(row)}\n" for n, row in enumerate(zip(*cells, strict=True))).encode())

    def _parsing(self, raw: str, rows: str) -> dict[str, Any]:
        types = ["Numeric" if levels is None else "Enum" for levels in [None, *self.inputs.levels]]
        return {
            "source_frames": json.dumps([raw]),
            "destination_frame": rows,
            "parse_type": "CSV",
            "separator": ord(","),
            "check_header": -1,
            "number_columns": len(types),
            "column_names": json.dumps([raw, *self.inputs.names], ensure_ascii=False),
            "column_types": json.dumps(types),
            "chunk_size": _CHUNK_BYTES,
            "delete_on_done": False,
            "blocking": True,
        }

    def _check_names(self, frame: Any) -> None:
        """H2O would take a column that it does not find as missing, and answer all the same."""
        if lost := set(self.inputs.names) - {column["label"] for column in frame["columns"]}:
            raise InputError(f"H2O misreads the column name {lost.pop()!r}. Train the model with a plainer one.")

    def _read(self, text: str) -> Array:
        _, *rows = csv.reader(io.StringIO(text))
        cells = np.array([row or [""] for row in rows], object)[:, : 1 + len(self.classes or ())]
        if self.classes:
            positions = pd.Index(self.classes).get_indexer(cells[:, 0])
            cells[:, 0] = np.where(positions < 0, np.nan, positions)
        return np.where(cells == "", np.nan, cells).astype(float)


def _quoted(levels: Any) -> Array:
    return np.array(['"{}"'.format(level.replace('"', '""')) for level in levels] + [""], object)


def _places(codes: Array) -> Array:
    return np.where(np.isnan(codes), -1, codes).astype(int)
