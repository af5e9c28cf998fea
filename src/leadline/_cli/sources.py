"""Several models and columns of labels, read against one file."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pandas as pd

from leadline._cli import setup, values
from leadline._cli.matching import ColumnChoice, adapt
from leadline._cli.options import FileOptions, ModelOptions
from leadline._cli.terminal import tell
from leadline._errors import InputError
from leadline._explain.reading import Reading
from leadline._loading import model_file
from leadline._loading.address import is_url, without_secrets
from leadline._loading.hugging_face import hugging_face_name
from leadline._loading.runtimes import is_mlflow
from leadline._loading.user_code import split_reference
from leadline._models import Caller, Predictor, spelling
from leadline._tables import listing
from leadline._tables.file_dates import parse_iso_dates

COLUMN = "column="
MAX_RESPELLED = 10_000  # a column with more values holds no classes


@dataclass
class Sources:
    """The header tells a model from a column, and the models tell what to read, so both happen as the file opens."""

    file: Path
    texts: Sequence[str]  # each names a model or a column
    loading: ModelOptions
    files: FileOptions
    columns: dict[str, str] = field(default_factory=dict)  # by text
    models: dict[str, Predictor] = field(default_factory=dict)
    _taken: dict[object, list[str]] = field(default_factory=dict)
    _features: list[str] = field(default_factory=list)

    def read(self) -> tuple[pd.DataFrame, dict[str, Predictor | pd.Series]]:
        """The columns that any model takes, or all but the labels if there is no model, and what each text names."""
        text = values.names(self.files.text)
        frame = setup.read_chosen(self.file, self._choose, text, self.files)
        features = frame[self._features].copy()
        named: dict[str, Any] = {}
        for source, model in self.models.items():
            named[source], dated = adapt(model, frame[self._taken[model.columns, model.n_columns]], text)
            features[list(dated.columns)] = dated
        labels = {source: frame[name] for source, name in self.columns.items()}
        if labels:
            classes = _classes(named, features) if named else distinct(next(iter(labels.values())))
            named |= {source: respelled(column, classes) for source, column in labels.items()}
        return features if self.models else parse_iso_dates(features, skip=text), named

    def _choose(self, header: list[str]) -> list[str]:
        setup.check_names(self.files, header, self.file)
        self.columns = {text: name for text in self.texts if (name := self._column(text, header)) is not None}
        servers = {urlsplit(text)[:2] for text in self.texts if is_url(without_secrets(text))}
        if len(servers) > 1 and any(option.startswith("token") for option in self.loading.model_option or ()):
            raise InputError("One token would go to several servers. Load each model in a module, with its own token.")
        self.models = {
            text: self.models.get(text) or setup.load(text, self.loading)
            for text in dict.fromkeys(self.texts)
            if text not in self.columns
        }
        drop = [*values.names(self.files.drop), *self.columns.values()]
        needs = dict.fromkeys((model.columns, model.n_columns) for model in self.models.values()) or [(None, None)]
        if set(header) <= set(drop):
            raise InputError(f"{self.file} has no column left that a rule could name.")
        self._taken = {need: ColumnChoice(self.file, *need, drop, self._taker(need))(header) for need in needs}
        wanted = {name for names in self._taken.values() for name in names}
        self._features = [name for name in header if name in wanted]
        return [*self._features, *dict.fromkeys(self.columns.values())]

    def _taker(self, need: object) -> str:
        """Where the models take different columns, a note must say which one it is about."""
        takers = [text for text, model in self.models.items() if (model.columns, model.n_columns) == need]
        return "the model" if len(takers) == len(self.models) else without_secrets(takers[0])

    def _column(self, text: str, header: list[str]) -> str | None:
        if text.startswith(COLUMN):
            if (name := text.removeprefix(COLUMN)) not in header:
                raise InputError(f"{self.file} has no column {name!r}. It has {listing(header)}.")
            return name
        is_column, is_model = text in header, _names_model(text)
        if is_column and is_model:
            raise InputError(
                f"{text!r} could be a model or a column of {self.file}. Write {COLUMN}{text} for the column, "
                f"or the model's file with its folder, as in ./{model_file(text)}."
            )
        if not is_column and not is_model:
            raise InputError(
                f"{text!r} is neither a model file, nor module:name, nor a column of {self.file}, "
                f"which has {listing(header)}."
            )
        return text if is_column else None


def _names_model(text: str) -> bool:
    is_file = os.path.isfile(text)  # noqa: PTH113  (Path raises for a column's name that is too long for a file)
    return (
        is_file
        or is_mlflow(text)
        or is_url(text)
        or split_reference(text) is not None
        or hugging_face_name(text) is not None
    )


def _classes(models: dict[str, Predictor], features: pd.DataFrame) -> list[Any]:
    """A plain function shows its classes only in its answers."""
    classes: list[Any] = []
    for model in models.values():
        if model.classes or model.kind == "number" or classes:
            classes += model.classes or ()
        else:
            caller = Caller(model)
            answers = caller(features[list(model.columns or ())])
            reading = Reading(model, caller.output_names, answers, answers[:0])
            classes += reading.defaults if reading.has_classes else ()
    return list(dict.fromkeys(classes))


def distinct(column: pd.Series) -> list[Any]:
    return list(column.dropna().unique()[:MAX_RESPELLED].tolist())


def respelled(labels: pd.Series, classes: Sequence[Any]) -> pd.Series:
    """A file does not tell "1" from 1, or "true" from True, so a label becomes the one class that it spells."""
    spellings: dict[object, list[Any]] = {}
    for label in classes:
        spellings.setdefault(spelling(label), []).append(label)
    known = set(classes)
    found = {label: spellings.get(spelling(label), []) for label in distinct(labels) if label not in known}
    if not (renamed := {label: alike[0] for label, alike in found.items() if len(alike) == 1}):
        return labels
    tell(f"Column {labels.name!r}: read {listing(list(renamed))} as {listing(list(renamed.values()))}.")
    return labels.astype(object).map(lambda label: renamed.get(label, label))
