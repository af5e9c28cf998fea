"""What the nets that predict classes share."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from leadline._tables import Array
from leadline.nets._data import check_paired, class_codes
from leadline.nets._net import Net


@dataclass(kw_only=True, eq=False)
class Classifier(Net):
    """Its facts hold "classes", and its network puts out their probabilities, or that of the second of two."""

    @property
    def classes_(self) -> Array:
        classes = self._state.facts["classes"]
        return np.array(classes, object if len(set(map(type, classes))) > 1 else None)

    def predict_proba(self, x: Any) -> Array:
        outputs = self._outputs(x)
        return np.column_stack([1 - outputs, outputs]) if outputs.shape[1] == 1 else outputs

    def predict(self, x: Any) -> Array:
        return np.asarray(self.classes_[self.predict_proba(x).argmax(axis=1)])

    def score(self, x: Any, y: Any) -> float:
        """The share of rows that it gets right."""
        predicted, codes = self.predict_proba(x).argmax(axis=1), class_codes(self._state.facts, y)
        check_paired(predicted, codes)
        return float(np.mean(predicted == codes))

    def _examples(self, facts: Any, x: Any, y: Any) -> tuple[Array, Array]:
        inputs, codes = self._inputs(facts, x), class_codes(facts, y)
        check_paired(inputs, codes)
        return inputs, codes
