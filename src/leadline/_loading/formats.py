"""One reader for each format of model file."""

import importlib
import json
import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from leadline._errors import InputError
from leadline._loading.java import read_dl4j, read_mojo, read_serialised
from leadline._loading.trust import refuse
from leadline._loading.user_code import make_importable

Reader = Callable[..., Any]  # takes the file, trust, and its own options as keyword-only parameters


# A pickle's first opcode, old or new, or the mark of a compressor that joblib uses.
_PICKLE = re.compile(rb"\x80[\x02-\x05]|c[\w.]+\n|x[\x01^\x9c\xda]|\x1f\x8b|BZh|\xfd7zXZ|\]\0\0|\x04\"M\x18")


def reader_for(file: Path, start: bytes) -> Reader:
    if zipfile.is_zipfile(file) and start.startswith(b"PK"):
        with zipfile.ZipFile(file) as archive:
            return _archive_reader(archive.namelist())
    if re.match(rb"tree\r?\n", start):
        return _read_lightgbm
    if start.startswith(b"CBM1"):
        return _read_catboost
    if start.startswith(b"{") and b"learner" in start:
        return _read_xgboost
    if start.startswith(b"\xac\xed\x00\x05"):
        return read_serialised
    if _PICKLE.match(start):
        return _read_pickle
    raise InputError(
        f"{file} is damaged or not a model. leadline reads skops, LightGBM text, XGBoost JSON and UBJSON, "
        "CatBoost cbm, ONNX, Keras, PyTorch, H2O MOJO, Smile, Deeplearning4j, "
        "pickle and joblib files, and code named as module:name."
    )


def _archive_reader(names: list[str]) -> Reader:
    if "leadline-net.npy" in names:
        return _read_net
    if "model.ini" in names:
        return read_mojo
    if "configuration.json" in names and "coefficients.bin" in names:
        return read_dl4j
    if "config.json" in names and "metadata.json" in names:
        return _read_keras
    return _read_torch if any(name.endswith("/data.pkl") for name in names) else _read_skops


def require(module: str, file: Path) -> Any:
    library = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(f"Reading {file} needs {library}: pip install {library}") from error


def _read_skops(file: Path, trust: bool) -> Any:
    skops = require("skops.io", file)
    data = file.read_bytes()  # once, so that what is checked is what is loaded
    untrusted = skops.get_untrusted_types(data=data)
    if untrusted and not trust:
        refuse(f"{file} holds types that skops does not trust: {', '.join(untrusted)}")
    return skops.loads(data, trusted=untrusted)


def _read_net(file: Path, trust: bool) -> Any:
    try:
        from leadline import nets
    except ImportError as error:
        raise InputError(f"Cannot read {file}: {error}") from error
    return nets.load(file)


def _read_keras(file: Path, trust: bool) -> Any:
    try:
        keras = importlib.import_module("keras")
    except ImportError as error:
        raise InputError(
            f"Reading {file} needs Keras 3 and a backend ({error}): pip install keras jax, and set KERAS_BACKEND=jax."
        ) from error
    return keras.saving.load_model(file.absolute(), compile=False, safe_mode=True)


def _read_torch(file: Path, trust: bool) -> Any:
    if not trust:
        refuse(f"{file} is a PyTorch pickle, which can run any code as it loads")
    make_importable(Path.cwd())
    torch = require("torch", file)
    module = torch.load(file, map_location="cpu", weights_only=False)
    if not isinstance(module, torch.nn.Module):
        raise InputError(
            f"{file} holds a {type(module).__name__}, not a whole module. Save that with torch.save(module, path), "
            "or load the weights in a file of your own and name the module as file.py:name."
        )
    return module.eval()


def _read_pickle(file: Path, trust: bool) -> Any:
    if not trust:
        refuse(f"{file} looks like a pickle, which can run any code as it loads")
    make_importable(Path.cwd())  # a pickle names the modules of the user's own classes
    return require("joblib", file).load(file)


def _read_lightgbm(file: Path, trust: bool) -> Any:
    text = file.read_text(encoding="utf-8")  # also undoes Windows line ends, which upset its byte offsets
    # LightGBM ends the process on a file that is cut short, or else loses the category lists at its end.
    if not re.search(r"\nend of parameters\s+(pandas_categorical:(null|\[.*\])\s*)?\Z", text):
        raise InputError(f"The LightGBM model {file} is cut short.")
    return require("lightgbm", file).Booster(model_str=text)


def _read_xgboost(file: Path, trust: bool) -> Any:
    xgboost = require("xgboost", file)
    data = bytearray(file.read_bytes())  # given a name, XGBoost goes by its suffix
    booster = xgboost.Booster(model_file=data)
    # An estimator stops at its best iteration, and a bare booster does not.
    kind = json.loads(booster.attr("scikit_learn") or "{}").get("_estimator_type")
    if kind not in ("classifier", "regressor"):
        return booster
    model = xgboost.XGBClassifier() if kind == "classifier" else xgboost.XGBRegressor()
    model.load_model(data)
    return model


def _read_catboost(file: Path, trust: bool) -> Any:
    catboost = require("catboost", file)
    # A bare CatBoost object predicts raw margins, even for a Poisson loss.
    is_classifier = len(catboost.CatBoost().load_model(str(file)).classes_) > 0
    model = catboost.CatBoostClassifier() if is_classifier else catboost.CatBoostRegressor()
    return model.load_model(str(file))
