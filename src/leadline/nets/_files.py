"""A net as an .npz file: its weights as arrays, and all else as JSON. Nothing in it is code."""

import hashlib
import io
import json
import os
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import jax
import numpy as np

import leadline.nets
from leadline._errors import InputError
from leadline._files import write_whole
from leadline._tables import Array
from leadline.nets._layers import Network, named_weights
from leadline.nets._net import Fitted, Net
from leadline.nets._training import History

FORMAT_VERSION, HEADER = 1, "leadline-net"
MAX_BYTES = 2**31


def save(net: Net, path: str | os.PathLike[str]) -> None:
    fitted, content = net._state, io.BytesIO()
    header = {
        "format_version": FORMAT_VERSION,
        "net": _dump(net),
        "facts": fitted.facts,
        "losses": fitted.history.losses,
        "message": fitted.history.message,
        "snapshots": list(fitted.snapshots),
    }
    header["checksum"] = _checksum(header)
    networks = {"": fitted.network} | {f"{epoch}/": network for epoch, network in fitted.snapshots.items()}
    arrays: dict[str, Any] = {p + name: w for p, one in networks.items() for name, w in named_weights(one).items()}
    np.savez(content, allow_pickle=False, **arrays, **{HEADER: np.frombuffer(json.dumps(header).encode(), np.uint8)})
    write_whole(path, content.getvalue())


def load(path: str | os.PathLike[str]) -> Any:
    """Read a net that was saved. It runs no code from the file."""
    try:
        with Path(path).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            if sum(entry.file_size for entry in arrays.zip.infolist()) > MAX_BYTES:
                raise InputError(f"it unpacks to more than the limit of {MAX_BYTES // 2**30} GiB")
            return _load(json.loads(arrays[HEADER].tobytes()), arrays)
    except OSError as error:
        raise InputError(f"Cannot read {os.fspath(path)}: {error.strerror or error}.") from error
    except Exception as error:  # zipfile, its codecs, NumPy and JAX each have their own for a damaged file
        raise InputError(f"Cannot read {os.fspath(path)} as a leadline net: {str(error).rstrip('.')}.") from error


def _load(header: Mapping[str, Any], arrays: Mapping[str, Array]) -> Net:
    if header["format_version"] != FORMAT_VERSION:
        raise InputError(f"it has format version {header['format_version']!r}; upgrade leadline to read it")
    net: Net = _revive(header["net"])
    shapes = jax.eval_shape(lambda: net._build(header["facts"], jax.random.key(0)))
    snapshots = {int(epoch): _filled(shapes, arrays, f"{epoch}/") for epoch in header["snapshots"]}
    history = History(tuple(map(float, header["losses"])), str(header["message"]))
    network = _filled(shapes, arrays, "")
    if "checksum" in header and header["checksum"] != _checksum(header):
        raise InputError("it was edited after it was saved")
    return net._with(Fitted(header["facts"], network, history, snapshots))


def _checksum(header: Mapping[str, Any]) -> str:
    """Facts have no types to check them by, and edited ones would fail only in use."""
    return hashlib.sha256(json.dumps({**header, "checksum": None}).encode()).hexdigest()


def _filled(shapes: Network, arrays: Mapping[str, Array], prefix: str) -> Network:
    weights = []
    for name, expected in named_weights(shapes).items():
        weights.append(weight := arrays[prefix + name])
        if (weight.shape, weight.dtype) != (expected.shape, expected.dtype):
            raise InputError(f"{name} has the shape {weight.shape}, where the net needs {expected.shape} of float32")
    network: Network = jax.tree.unflatten(jax.tree.structure(shapes), jax.device_put(weights))
    return network


def _dump(setting: Any) -> Any:
    """Settings are plain data, or dataclasses that `leadline.nets` exports, which go by that name."""
    if isinstance(setting, list | tuple):
        return list(map(_dump, setting))
    if isinstance(setting, Mapping):
        return {"dict": {key: _dump(value) for key, value in setting.items()}}
    if type(setting).__name__ in leadline.nets.__all__:
        given = {field.name: _dump(getattr(setting, field.name)) for field in fields(setting) if field.init}
        return {"kind": type(setting).__name__, "settings": given}
    return setting.item() if isinstance(setting, np.generic) else setting


def _revive(body: Any) -> Any:
    match body:
        case list():
            return tuple(map(_revive, body))
        case {"dict": entries}:
            return {key: _revive(value) for key, value in entries.items()}
        case {"kind": kind, "settings": settings}:
            if kind not in leadline.nets.__all__ or not is_dataclass(getattr(leadline.nets, kind)):
                raise InputError(f"it holds a {kind!r}, which this version does not know")
            return getattr(leadline.nets, kind)(**{name: _revive(value) for name, value in settings.items()})
    return body
