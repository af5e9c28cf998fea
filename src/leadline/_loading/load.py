"""Tells what kind of model a source names, and loads it."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from leadline._errors import InputError, LeadlineError
from leadline._loading.formats import reader_for
from leadline._loading.hugging_face import hugging_face_name, read_pipeline
from leadline._loading.user_code import import_object, split_reference


def load_model(path: str | os.PathLike[str], trust: bool = False) -> Any:
    """Load a skops file, a booster's own file, or an object named as `module:name` or `file.py:name`.

    A file's format is told from its contents. A pickle or joblib file runs code as it loads, so it needs
    `trust=True`, and so does a skops file with types that skops does not vouch for. Naming a module runs it.

    A `.keras` file is read in Keras's safe mode. A whole PyTorch module is a pickle, and needs `trust=True`.

    `hf:NAME`, or a folder written by `save_pretrained`, gives a Hugging Face pipeline that classifies texts or images.
    One with pickled weights or code of its own needs `trust=True`.

    >>> load_model("math:sqrt")(9)
    3.0
    """
    file = Path(path)
    if (name := hugging_face_name(os.fspath(path))) is not None:
        return _guarded(read_pipeline, name, trust)
    if reference := split_reference(os.fspath(path)):
        return import_object(*reference)
    if file.suffix == ".py":
        raise InputError(f"Name the model in {file}, as in {file}:model.")
    try:
        with file.open("rb") as stream:
            start = stream.read(64)
    except OSError as error:
        raise InputError(f"Cannot read the model {file}: {error.strerror}.") from error
    return _guarded(lambda file, trust: reader_for(file, start)(file, trust), file, trust)


def _guarded(read: Callable[[Any, bool], Any], source: str | Path, trust: bool) -> Any:
    try:
        return read(source, trust)
    except LeadlineError:
        raise
    except Exception as error:  # each library has its own, and a pickle can raise anything
        reason = str(error).strip().partition("\n")[0]
        raise InputError(f"Cannot load the model {source}: {type(error).__name__}: {reason}") from error


def model_file(source: str) -> Path:
    """The file or folder that `load_model` reads for this source."""
    reference = split_reference(source)
    return Path(hugging_face_name(source) or (reference[0] if reference else source))
