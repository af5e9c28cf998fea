"""Outputs that were written down, where there is no model to ask."""

from typing import Any

import numpy as np

from leadline._errors import InputError
from leadline._explain.reading import Reading
from leadline._invert.inputs import Inputs
from leadline._models import Predictor
from leadline._tables import Array, Column, Table


class Recorded:
    """Stands in for a model on the data's own rows. Among equal rows, one with the target gives the output."""

    def __init__(self, inputs: Inputs, outputs: Column, target: Any) -> None:
        if outputs.missing.any():
            raise InputError(f"The outputs are missing in {outputs.missing.sum():,} rows. Leave those out.")
        self._inputs = inputs
        self._outputs = outputs.values if outputs.kind == "number" else np.array(outputs.cells(), object)
        reading = Reading(Predictor(len), None, self._outputs, self._outputs[:0])
        resolved = reading.resolve(target, "target")
        self.hits = np.zeros(len(self._outputs), bool) if resolved is None else reading.hits(self._outputs, resolved)
        self._rows = {inputs.rows[row].tobytes(): row for row in np.argsort(self.hits, kind="stable").tolist()}
        self.predictor = Predictor(self._look_up, "class" if reading.has_classes and outputs.kind != "number" else None)

    def _look_up(self, batch: Any) -> Array:
        return self._outputs[[self._rows[row.tobytes()] for row in self._inputs.read(Table(batch))]]
