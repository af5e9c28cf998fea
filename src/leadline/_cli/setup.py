"""From the files and options of a command to an explainer."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from leadline._cli import values
from leadline._cli.matching import ColumnChoice, adapt
from leadline._cli.options import (
    BeamOptions,
    ColumnOptions,
    EffortOptions,
    FileOptions,
    KindOptions,
    LayoutOptions,
    ModelOptions,
    SearchOptions,
)
from leadline._cli.terminal import tell
from leadline._errors import InputError
from leadline._explain import Budget, Explainer
from leadline._loading import load_model
from leadline._models import Caller, Predictor, as_predictor, with_cutoff
from leadline._search import Beam
from leadline._tables import listing
from leadline._tables.file_dates import parse_iso_dates
from leadline._tables.file_options import ReadOptions
from leadline._tables.files import read_table

_SEARCH_OPTIONS = ("min_precision", "confidence", "seed", "max_conditions")


@dataclass(frozen=True)
class Inputs:
    predictor: Predictor
    reference: pd.DataFrame
    rows: pd.DataFrame

    def target(self, texts: list[str] | None, option: str) -> Any:
        """For a model with one output, a=b is a class."""
        wanted = values.target(texts, self.predictor, option)
        if isinstance(wanted, dict) and texts and len(texts) == 1:
            return wanted if Caller(self.predictor)(self.reference.head()).ndim == 2 else texts[0]
        return wanted


def read_inputs(
    model: str,
    data: Path,
    reference: Path | None,
    loading: ModelOptions,
    files: FileOptions,
    without: Sequence[str] = (),
) -> Inputs:
    predictor = load(model, loading)
    frame, n_reference = read_rows(predictor, data, reference, files, without)
    predictor, frame = adapt(predictor, frame, values.names(files.text))
    rows = frame if reference is None else frame.iloc[n_reference:].reset_index(drop=True)
    return Inputs(predictor, frame.iloc[:n_reference], rows)


def read_rows(
    predictor: Predictor, data: Path, reference: Path | None, files: FileOptions, without: Sequence[str] = ()
) -> tuple[pd.DataFrame, int]:
    """The model's columns of the reference rows and then of any others, and the number of reference rows."""
    text, drop = values.names(files.text), [*values.names(files.drop), *without]
    first = ColumnChoice(reference or data, predictor.columns, predictor.n_columns, drop)
    frame = read_chosen(first.file, first, text, files)
    n_reference, header = len(frame), first.header
    if reference is not None:
        # A few rows may not show that a column is text, or has fractions; the two files must agree.
        words = [name for name, column in parse_iso_dates(frame).items() if _is_text(column)]
        second = ColumnChoice(data, tuple(frame.columns), None, drop)
        rows = read_chosen(data, second, text + words, files).set_axis(frame.columns, axis="columns")
        frame, header = _stack(frame, rows, data), header + second.header
    check_names(files, header, data)
    return frame, n_reference


def read_features(data: Path, files: FileOptions, without: Sequence[str]) -> pd.DataFrame:
    """Where there is no model to say which columns it takes, or how it takes dates."""
    choice = ColumnChoice(data, None, None, [*values.names(files.drop), *without])
    frame = read_chosen(data, choice, values.names(files.text), files)
    check_names(files, choice.header, data)
    return parse_iso_dates(frame, skip=values.names(files.text))


def read_columns(data: Path, names: Sequence[str], files: FileOptions) -> pd.DataFrame:
    """Columns that the model need not take, such as labels."""

    def choose(header: list[str]) -> list[str]:
        if unknown := [name for name in names if name not in header]:
            raise InputError(f"{data} has no column {unknown[0]!r}. It has {listing(header)}.")
        return list(dict.fromkeys(names))

    return (
        read_table(data, replace(_read_options(values.names(files.text), files), select=choose))
        if names
        else pd.DataFrame()
    )


def check_names(files: FileOptions, header: list[str], data: Path) -> None:
    for option, given in {"--drop": files.drop, "--text": files.text}.items():
        if unknown := [name for name in values.names(given) if name not in header]:
            raise InputError(f"{option} names {unknown[0]!r}, which is not a column of {data}.")


def build_explainer(
    inputs: Inputs, search: SearchOptions, columns: ColumnOptions, beam: BeamOptions | None = None
) -> Explainer:
    options = search_options(search, beam or BeamOptions()) | declared(columns, inputs.reference)
    return Explainer(inputs.predictor, inputs.reference, **options)


def search_options(search: EffortOptions, beam: BeamOptions) -> dict[str, Any]:
    """What every verb takes."""
    limits = _given(search, ("model_rows", "seconds", "batch_size", "threads"))
    options = _given(search, (name for name in _SEARCH_OPTIONS if hasattr(search, name))) | {"budget": Budget(**limits)}
    if settings := _given(beam, vars(beam)):
        if beam.bandit is None:
            raise InputError("--beam-width and --bins belong to the published search. Pass --search too.")
        options["search"] = Beam(**settings)
    return options


def _given(options: Any, names: Iterable[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def kinds(columns: KindOptions, frame: pd.DataFrame) -> dict[str, Any]:
    return {
        "categorical": values.names(columns.categorical),
        "ordered": values.column_values(columns.ordered, frame, "--ordered"),
        "one_hot": values.named_lists(columns.one_hot, "--one-hot"),
    }


def declared(columns: ColumnOptions, frame: pd.DataFrame) -> dict[str, Any]:
    return kinds(columns, frame) | {
        "cuts": values.column_values(columns.cuts, frame, "--cuts"),
        "linked": [values.items(group) for group in columns.linked or ()],
        "exclude": values.names(columns.exclude),
    }


def load(source: str, options: ModelOptions) -> Predictor:
    return as_predictor(load_as_is(source, options))


def load_as_is(source: str, options: ModelOptions) -> Any:
    if options.cutoff is None and options.positive is not None:
        raise InputError("--positive names the class for a cut-off. Pass --cutoff too, or use --target.")
    model = load_model(source, trust=options.trust, **_format_options(options.model_option or []))
    return model if options.cutoff is None else with_cutoff(model, options.cutoff, positive=options.positive)


def _format_options(pairs: list[str]) -> dict[str, Any]:
    """A value is JSON where it reads as such, as 30 and true do, and otherwise text."""
    options: dict[str, Any] = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        name = name.strip().replace("-", "_")
        if not equals or name in ("", "path", "trust"):
            raise InputError("--model-option takes NAME=VALUE, where NAME is an option of the model's format.")
        if name in options:
            raise InputError(f'--model-option gives {name} twice. Write a list as ["a", "b"].')
        try:
            options[name] = json.loads(text)
        except ValueError:
            options[name] = text
    return options


def read_chosen(
    file: Path, choice: Callable[[list[str]], list[str]], text: list[str], files: FileOptions
) -> pd.DataFrame:
    return read_table(file, replace(_read_options(text, files), select=choice, note=tell), parse_dates=False)


def _read_options(text: list[str], files: FileOptions) -> ReadOptions:
    spellings = _given(files, ("decimal", "dates", "keep_spaces"))
    return replace(layout_options(files), text=text, **spellings)


def layout_options(layout: LayoutOptions) -> ReadOptions:
    return ReadOptions(
        encoding=layout.encoding,
        separator="\t" if layout.separator in ("tab", r"\t") else layout.separator,
        sheet=layout.sheet,
        header_line=layout.header_line,
    )


def _stack(reference: pd.DataFrame, rows: pd.DataFrame, data: Path) -> pd.DataFrame:
    """Both tables as one, so that each column has one type."""
    for name in reference.columns:
        if reference[name].dtype.kind == "M" and _is_text(rows[name]):
            rows[name] = parse_iso_dates(rows[[name]])[name]
        elif _is_text(reference[name]) and rows[name].dtype.kind == "M":
            rows[name] = rows[name].astype(str).where(rows[name].notna())
        if reference[name].dtype.kind in "iufM" and _is_text(rows[name]) and reference[name].notna().any():
            raise InputError(f"Column {name!r} is text in {data}, but not in the reference rows.")
    return pd.concat([reference, rows], ignore_index=True)


def _is_text(column: pd.Series) -> bool:
    return bool(pd.api.types.infer_dtype(column) == "string")
