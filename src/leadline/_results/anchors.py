"""The anchors of many rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, overload

import pandas as pd

from leadline._report import View
from leadline._results.anchor import Anchor
from leadline._results.result import Result
from leadline._results.status import Status
from leadline._rules import prediction_text
from leadline._tables import Value

FIGURES = ("precision", "precision_bound", "observed_precision", "coverage", "support", "thin", "model_rows")
UNIT_FIGURES = ("precision", "precision_bound", "model_rows")


@dataclass(frozen=True, repr=False)
class Anchors(Result, Sequence[Anchor]):
    """One anchor for each row, in the rows' order. `labels` holds their pandas index, or else their positions."""

    anchors: tuple[Anchor, ...]
    labels: tuple[Value | None, ...]

    @overload
    def __getitem__(self, position: int) -> Anchor: ...
    @overload
    def __getitem__(self, position: slice) -> Anchors: ...
    def __getitem__(self, position: int | slice) -> Anchor | Anchors:
        if isinstance(position, slice):
            return Anchors(self.anchors[position], self.labels[position])
        return self.anchors[position]

    def __len__(self) -> int:
        return len(self.anchors)

    @property
    def interrupted(self) -> bool:
        return any(anchor.status is Status.INTERRUPTED for anchor in self.anchors)

    @property
    def _on_rows(self) -> bool:
        return all(anchor.audit.n_rows for anchor in self.anchors)

    def to_frame(self) -> Any:
        """A pandas table with one line for each row, indexed by `labels`."""
        figures = FIGURES if self._on_rows else UNIT_FIGURES
        columns = {
            "rule": [str(anchor.rule) if anchor._has_rule else None for anchor in self.anchors],
            "prediction": [_cell(anchor.prediction) for anchor in self.anchors],
            "certified": [anchor.certified for anchor in self.anchors],
            "status": [anchor.status.value for anchor in self.anchors],
            "n_conditions": [len(anchor.rule.conditions) for anchor in self.anchors],
            **{name: [getattr(anchor, name) for anchor in self.anchors] for name in figures},
        }
        if not self._on_rows:
            for name in ("hiding", "hide"):
                columns[name] = [getattr(anchor.subject, name, None) for anchor in self.anchors]
        return pd.DataFrame(columns, index=list(self.labels))

    def _view(self, *, include_rows: bool = False) -> View:
        from leadline._results.unit_views import unit_anchors_view
        from leadline._results.views import anchors_view

        return anchors_view(self) if self._on_rows else unit_anchors_view(self)


def _cell(prediction: Any) -> Any:
    return prediction if isinstance(prediction, Value | None) else prediction_text(prediction)
