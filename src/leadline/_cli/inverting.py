"""From the files and options of `leadline invert` to the verb."""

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
from leadline._models import Predictor, as_predictor
from leadline._models.origins import comes_from
from leadline._results import Inversion
from leadline._tables import listing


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
        frame = setup.read_features(data, files, without=names)
        target = _target(asked.target, None)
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
    is_renamed = predictor.columns not in (None, tuple(frame.columns)) and not comes_from("lightgbm", model)
    with _without_warning_of_names():
        takes_frame = not has_dates and not is_renamed and works(predictor, pd.DataFrame.copy, frame)
    return model if takes_frame else adapted, frame


@contextmanager
def _without_warning_of_names() -> Iterator[None]:
    """The columns of a model that was fitted on an array were put in order already."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X has feature names", UserWarning)
        yield


def _target(texts: list[str], predictor: Predictor | None) -> Any:
    return values.as_answer(values.target(texts, predictor, "--target"), predictor, "--target")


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
