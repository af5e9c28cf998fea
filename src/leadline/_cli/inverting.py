"""From the files and options of `leadline invert` to the verb."""

import math
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from leadline._cli import setup, values
from leadline._cli.invert_command import Question
from leadline._cli.matching import adapt, works
from leadline._cli.options import BeamOptions, FileOptions, KindOptions, ModelOptions, SearchOptions
from leadline._errors import InputError
from leadline._invert import invert
from leadline._models import Predictor, as_predictor, spelling
from leadline._models.boosters import comes_from
from leadline._results import Inversion
from leadline._rules import Between, Near
from leadline._tables import listing
from leadline._tables.file_dates import parse_iso_dates

_NAMED = re.compile(r"([^=<>!]*)=(.*)", re.DOTALL)  # "<=50K" is a class


def run(
    source: str | None,
    data: Path,
    asked: Question,
    loading: ModelOptions,
    search: SearchOptions,
    columns: KindOptions,
    files: FileOptions,
) -> Inversion:
    model: Any
    if source is not None:
        model, frame = _read(source, data, loading, files)
        target = _target(asked.target, as_predictor(model))
    else:
        if loading.cutoff is not None or loading.positive is not None:
            raise InputError("--cutoff and --positive need a MODEL. For logged scores, use --target 0.12.. instead.")
        names = [asked.outputs or ""]
        model = setup.read_columns(data, names, files)[names[0]]
        frame = parse_iso_dates(setup.read_features(data, files, without=names), skip=values.names(files.text))
        target = _target(asked.target, Predictor(len))
    near = None if asked.near is None else frame.iloc[[values.row(asked.near, len(frame), data, "--near")]]
    kinds = setup.kinds(columns, frame)
    fixed = dict(pair for text in asked.fixed or () for pair in _fixed(text, frame, near, kinds["one_hot"]))
    options = setup.search_options(search, BeamOptions()) | kinds
    with _without_warning_of_names():
        return invert(
            model,
            frame,
            target,
            fixed,
            asked.where,
            near,
            asked.n,
            method=asked.method,
            regions=asked.regions,
            **options,
        )


def _read(source: str, data: Path, loading: ModelOptions, files: FileOptions) -> tuple[Any, pd.DataFrame]:
    """The model itself wherever it takes the frame as it is, since the exact methods must look inside it."""
    model = setup.load_as_is(source, loading)
    predictor = as_predictor(model)
    adapted, frame = adapt(predictor, setup.read_rows(predictor, data, None, files)[0], values.names(files.text))
    has_dates = any(dtype.kind == "M" for dtype in frame.dtypes)
    is_renamed = predictor.columns not in (None, tuple(frame.columns)) and not comes_from(model, "lightgbm")
    with _without_warning_of_names():
        return model if not has_dates and not is_renamed and works(
            predictor, pd.DataFrame.copy, frame
        ) else adapted, frame


@contextmanager
def _without_warning_of_names() -> Iterator[None]:
    """The columns of a model that was fitted on an array were put in order already."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X has feature names", UserWarning)
        yield


def _target(texts: list[str], predictor: Predictor) -> Any:
    named = [None if predictor.classes else _NAMED.fullmatch(text) for text in texts]
    parts = {found[1].strip(): found[2] for found in named if found}
    if len(texts) == 1 and not any(parts):
        return _one_target(parts.get("", texts[0]), predictor)
    if len(parts) < len(texts) or "" in parts:
        raise InputError("Several --target are for a model with several outputs. Name each once, as in price=100..200.")
    return {name: _one_target(text, predictor) for name, text in parts.items()}


def _one_target(text: str, predictor: Predictor) -> Any:
    target = values.target(text, predictor.classes, "--target")
    if predictor.classes or isinstance(target, Between | Near):
        return target
    if predictor.kind == "number":
        raise InputError(f"The model predicts a number, so --target takes 100..200 or 150+-5, not {text!r}.")
    # A function does not list its classes, and the one that is sought may be too rare to be seen.
    if isinstance(number := spelling(text), str) or not math.isfinite(number):
        return text
    return bool(number) if text.strip().isalpha() else int(number) if number.is_integer() else number


def _fixed(
    text: str, frame: pd.DataFrame, near: pd.DataFrame | None, groups: dict[str, list[str]]
) -> Iterator[tuple[str, Any]]:
    known = [*frame.columns, *groups]
    if name := max((name for name in known if text.startswith(f"{name}=") and text not in known), key=len, default=""):
        given = text[len(name) + 1 :]
        yield name, values.as_value(given, frame[name], f"--fixed {name}") if given and name in frame else given or None
        return
    for name in [text] if text in known else values.items(text):
        if name not in known:
            raise InputError(f"--fixed names {name.partition('=')[0]!r}, but the columns are {listing(known)}.")
        if near is None:
            raise InputError(f"--fixed {name} needs a value, as in {name}=VALUE, or a row to take it from: --near ROW.")
        yield from ((column, near[column].iloc[0]) for column in groups.get(name, [name]))
