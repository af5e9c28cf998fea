"""A model named as `module:name` or `file.py:name`."""

import importlib
import importlib.util
import os
import sys
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from leadline._errors import InputError


def split_reference(source: str) -> tuple[str, str] | None:
    """The module and the name, or None for the path of a file."""
    module, _, name = source.rpartition(":")
    if _is_dotted(name) and (module.endswith(".py") or _is_dotted(module)) and not os.path.lexists(source):
        return module, name
    return None


def import_object(module: str, name: str) -> Any:
    make_importable(Path.cwd())
    try:
        loaded = _import_file(Path(module)) if module.endswith(".py") else importlib.import_module(module)
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot import {module}: {type(error).__name__}: {error}") from error
    try:
        return reduce(getattr, name.split("."), loaded)
    except AttributeError as error:
        raise InputError(f"{module} has nothing named {name!r}.") from error


def _is_dotted(text: str) -> bool:
    return all(part.isidentifier() for part in text.split("."))


def make_importable(folder: Path) -> None:
    # It stays on the path, since a model may import its neighbours only when it is called.
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    importlib.invalidate_caches()


def _import_file(file: Path) -> ModuleType:
    make_importable(file.resolve().parent)
    name = file.stem
    while name in sys.modules or name in sys.stdlib_module_names:  # never replace another module
        name += "_"
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    if name != file.stem:  # a worker could not import it under that name
        import cloudpickle

        cloudpickle.register_pickle_by_value(module)
    return module
