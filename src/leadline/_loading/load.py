"""Tells what kind of model a source names, and loads it."""

import inspect
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from leadline._errors import InputError, LeadlineError
from leadline._loading.address import is_url, without_secrets
from leadline._loading.formats import reader_for
from leadline._loading.hugging_face import hugging_face_name, read_pipeline
from leadline._loading.runtimes import is_mlflow, read_mlflow, runtime_reader
from leadline._loading.served import read_served
from leadline._loading.user_code import import_object, split_reference


def load_model(path: str | os.PathLike[str], trust: bool = False, **options: Any) -> Any:
    """Load a skops file, a booster's own file, or an object named as `module:name` or `file.py:name`.

    A file's format is told from its contents. A pickle or joblib file runs code as it loads, so it needs
    `trust=True`, and so does a skops file with types that skops does not vouch for. Naming a module runs it.

    A `.keras` file is read in Keras's safe mode. An ONNX file needs no trust. A PyTorch module, TorchScript, an
    exported program and an MLflow model (a folder or a URI) all need `trust=True`.

    `hf:NAME`, or a folder written by `save_pretrained`, gives a Hugging Face pipeline that classifies texts or images.
    One with pickled weights or code of its own needs `trust=True`.

    An http(s) URL gives a model that is served by the Open Inference Protocol or by MLflow.

    `options` are the format's own; one that it does not take is an error, which lists those that it does.

    >>> load_model("math:sqrt")(9)
    3.0
    """
    source = os.fspath(path)
    if is_url(source):
        _check_options(read_served, without_secrets(source), options)
        return read_served(source, **options)
    if is_mlflow(source):
        return _read(read_mlflow, source, trust, options)
    if (name := hugging_face_name(source)) is not None:
        return _read(read_pipeline, name, trust, options)
    if reference := split_reference(source):
        _check_options(import_object, source, options)
        return import_object(*reference)
    file = Path(path)
    if file.suffix == ".py":
        raise InputError(f"Name the model in {file}, as in {file}:model.")
    try:
        with file.open("rb") as stream:
            start = stream.read(64)
    except OSError as error:
        raise InputError(f"Cannot read the model {file}: {error.strerror}.") from error
    with _reported(file):
        reader = runtime_reader(file, start) or reader_for(file, start)
    return _read(reader, file, trust, options)


def _read(reader: Callable[..., Any], source: str | Path, trust: bool, options: dict[str, Any]) -> Any:
    _check_options(reader, source, options)
    with _reported(source):
        return reader(source, trust, **options)


def _check_options(reader: Callable[..., Any], source: str | Path, options: dict[str, Any]) -> None:
    """A reader's options are its keyword-only parameters."""
    known = inspect.getfullargspec(reader).kwonlyargs
    if unknown := [name for name in options if name not in known]:
        raise InputError(f"The model {source} has no option {unknown[0]!r}. It takes {', '.join(known) or 'none'}.")


@contextmanager
def _reported(source: str | Path) -> Iterator[None]:
    try:
        yield
    except LeadlineError:
        raise
    except Exception as error:  # each library has its own, and a pickle can raise anything
        reason = str(error).strip().partition("\n")[0]
        raise InputError(f"Cannot load the model {source}: {type(error).__name__}: {reason}") from error


def model_file(source: str) -> Path:
    """The file or folder that `load_model` reads for this source."""
    reference = split_reference(source)
    return Path(hugging_face_name(source) or (reference[0] if reference else without_secrets(source)))
