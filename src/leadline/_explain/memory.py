"""The model's recent answers, by the values asked about.

Narrow rules leave few columns free, so the samples for a table's anchors repeat about half of their rows.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from leadline._spaces import cells
from leadline._tables import Array, Table

SLOTS_A_ROW, MAX_CELLS = 1024, 2**22


class Memory:
    """Rows go by a 64-bit hash of their values. A new one takes the place of any older one in its slot."""

    def __init__(self, table: Table, n_explained: int, reference: Array) -> None:
        self._value_numbers = np.empty((len(table), len(table.names)), np.int32)
        for position, column in enumerate(map(table.__getitem__, table.names)):
            self._value_numbers[:, position] = column.identities()
        self._weights = np.random.default_rng(0).integers(2**63, size=len(table.names)) | 1
        self._n_admitted = 0
        n_slots = min(SLOTS_A_ROW * n_explained, MAX_CELLS // reference[:1].size)
        self._hashes, self._answers = (
            np.zeros(n_slots, np.int64),
            np.zeros_like(reference, shape=(n_slots, *reference.shape[1:])),
        )

    def admit(self, n_rows: int) -> int:
        """The number of the first of so many further explained rows, whose values must not pass for earlier ones'."""
        self._n_admitted += n_rows
        return self._n_admitted - n_rows

    def recall(self, sources: Array, ask: Callable[[Array], Array], first: int) -> Array:
        numbers = cells(self._value_numbers, sources)
        places, hashes = pd.factorize(np.where(sources < 0, sources - first, numbers) @ self._weights + 1)
        slots = hashes % len(self._hashes)
        answers, unknown = self._answers[slots], np.flatnonzero(self._hashes[slots] != hashes)
        if len(unknown):
            examples = np.empty(len(hashes), np.intp)
            examples[places] = np.arange(len(places))
            asked = ask(sources[examples[unknown]])
            answers = answers.astype(np.result_type(answers, asked), copy=False)
            answers[unknown] = asked
            self._hashes[slots[unknown]] = hashes[unknown]
            kept = unknown[self._hashes[slots[unknown]] == hashes[unknown]]  # two may have met in one slot
            self._answers = self._answers.astype(answers.dtype, copy=False)
            self._answers[slots[kept]] = answers[kept]
        return np.asarray(answers[places])
