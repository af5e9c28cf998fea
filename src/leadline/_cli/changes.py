"""From the files and options of `compare` and `check-labels` to their results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from leadline._cli import setup, values
from leadline._cli.change_options import FindingOptions
from leadline._cli.options import BeamOptions, ColumnOptions, EffortOptions, FileOptions, ModelOptions
from leadline._cli.sources import COLUMN, Sources, distinct, respelled
from leadline._compare import compare
from leadline._compare.checking import check_labels
from leadline._errors import InputError
from leadline._loading.address import without_secrets
from leadline._models import Predictor
from leadline._results import Comparison, LabelCheck
from leadline._rules import name_text
from leadline._tables.file_dates import parse_iso_dates


@dataclass(frozen=True)
class Job:
    data: Path
    asked: FindingOptions
    loading: ModelOptions
    search: EffortOptions
    columns: ColumnOptions
    files: FileOptions

    def compare(self, before: str, after: str, labels: str | None, baselines: Sequence[str]) -> Comparison:
        truth = [] if labels is None else [COLUMN + labels]
        frame, named = self._read([before, after, *baselines, *truth])
        options: dict[str, Any] = self._options(frame) | {
            "labels": named[truth[0]] if truth else None,
            "baseline": [_model(named, source, "--baseline") for source in baselines] or None,
        }
        comparison = compare(named[before], named[after], frame, **options)
        return replace(comparison, before_name=_name(named, before), after_name=_name(named, after))

    def check_labels(self, labels: str, model: str | None, sample: Path | None) -> LabelCheck:
        if sample is not None:
            return self._check_against(labels, sample)
        frame, named = self._read([COLUMN + labels] if model is None else [model, COLUMN + labels])
        trusted = None if model is None else _model(named, model, "--trusted")
        return check_labels(frame, named[COLUMN + labels], trusted=trusted, **self._options(frame))

    def _check_against(self, labels: str, sample: Path) -> LabelCheck:
        self._refuse_cutoff()
        given, known = (setup.read_columns(file, [labels], self.files)[labels] for file in (self.data, sample))
        both, n_rows = setup.read_rows(Predictor(len), sample, self.data, self.files, without=[labels])
        both = parse_iso_dates(both, skip=values.names(self.files.text))
        frame, trusted = both.iloc[:n_rows], both.iloc[n_rows:].reset_index(drop=True)
        return check_labels(frame, given, trusted=(trusted, respelled(known, distinct(given))), **self._options(frame))

    def _read(self, texts: Sequence[str]) -> tuple[pd.DataFrame, dict[str, Any]]:
        sources = Sources(self.data, texts, self.loading, self.files)
        frame, named = sources.read()
        if not sources.models:
            self._refuse_cutoff()
        return frame, named

    def _refuse_cutoff(self) -> None:
        if self.loading.cutoff is not None or self.loading.positive is not None:
            raise InputError("--cutoff and --positive apply to models, and there is none here.")

    def _options(self, frame: pd.DataFrame) -> dict[str, Any]:
        return vars(self.asked) | setup.search_options(self.search, BeamOptions()) | setup.declared(self.columns, frame)


def _model(named: dict[str, Any], source: str, option: str) -> Any:
    if not isinstance(named[source], Predictor):
        raise InputError(f"{option} takes a model, but {source!r} is a column.")
    return named[source]


def _name(named: dict[str, Any], source: str) -> str:
    is_model = isinstance(named[source], Predictor)
    return without_secrets(source) if is_model else f"column {name_text(named[source].name)}"
