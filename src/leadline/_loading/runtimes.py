"""Files of ONNX, TorchScript and `torch.export`, and MLflow's folders."""

import atexit
import io
import os
import re
import shutil
import tempfile
import warnings
import zipfile
from collections.abc import Sequence
from pathlib import Path

from leadline._errors import InputError
from leadline._loading.formats import Reader, require
from leadline._loading.travelling import travelling
from leadline._loading.trust import refuse
from leadline._models.onnx_graph import import_onnx
from leadline._models.onnx_session import onnx_fields
from leadline._models.predictor import Predictor, as_predictor

# A protobuf that starts with a small IR version, and goes on to the producer, the graph or a field between them.
_ONNX = re.compile(rb"\x08[\x01-\x1f][\x12\x1a\x22\x28\x32\x3a]")
_MLFLOW_URI = re.compile(r"(models|runs|mlflow-artifacts|dbfs|file|s3|gs|wasbs|abfss):/")


def runtime_reader(file: Path, start: bytes) -> Reader | None:
    if _ONNX.match(start):
        return read_onnx
    if not (start.startswith(b"PK") and zipfile.is_zipfile(file)):
        return None
    with zipfile.ZipFile(file) as archive:
        names = {name.rpartition("/")[2] for name in archive.namelist()}
    if names & {"archive_format", "serialized_exported_program.json"}:
        return read_exported
    return read_torchscript if "constants.pkl" in names else None


def read_onnx(file: Path, trust: bool, *, output: str | None = None, providers: str | Sequence[str] = ()) -> Predictor:
    onnx, runtime = import_onnx()
    available, wanted = runtime.get_available_providers(), [providers] if isinstance(providers, str) else providers
    if unknown := [name for name in wanted if name not in available]:
        raise InputError(f"providers names {unknown[0]!r}, but this ONNX Runtime has {', '.join(available)}.")
    model = onnx.load(file, "protobuf")  # with the weights that it keeps in files beside it
    return travelling(_open_onnx, model.SerializeToString(), list(wanted), output)


def _open_onnx(data: bytes, providers: list[str], output: str | None) -> Predictor:
    runtime = import_onnx()[1]
    settings, threads = runtime.SessionOptions(), os.environ.get("OMP_NUM_THREADS", "")
    settings.intra_op_num_threads = int(threads) if threads.isdecimal() else 0  # a worker's share; it ignores OpenMP
    best = [
        name for name in ("CUDAExecutionProvider", "CPUExecutionProvider") if name in runtime.get_available_providers()
    ]
    return Predictor(**onnx_fields(runtime.InferenceSession(data, settings, providers=providers or best), output))


def read_torchscript(file: Path, trust: bool, *, device: str = "cpu") -> Predictor:
    if not trust:
        refuse(f"{file} is TorchScript, which is a program")
    require("torch", file)
    return travelling(_open_torchscript, file.read_bytes(), device)


def _open_torchscript(data: bytes, device: str) -> Predictor:
    from torch.jit._serialization import load  # torch.jit.load, a name that PyTorch 2.16 no longer has

    with warnings.catch_warnings():  # it is the file's writer who can move on from the format
        warnings.filterwarnings("ignore", "`torch.jit.load` is")
        return as_predictor(load(io.BytesIO(data), map_location=device).eval())


def read_exported(file: Path, trust: bool, *, device: str | None = None) -> Predictor:
    if not trust:
        refuse(f"{file} is an exported PyTorch program, whose pickles can run any code as they load")
    require("torch", file)
    return travelling(_open_exported, file.read_bytes(), device)


def _open_exported(data: bytes, device: str | None) -> Predictor:
    import torch
    from torch.export.passes import move_to_device_pass

    with warnings.catch_warnings():  # PyTorch's own way of reading its weights
        warnings.filterwarnings("ignore", "The given buffer is not writable")
        program = torch.export.load(io.BytesIO(data))
    return as_predictor(program if device is None else move_to_device_pass(program, device))


def is_mlflow(source: str) -> bool:
    return os.path.lexists(Path(source, "MLmodel")) or bool(_MLFLOW_URI.match(source))


def read_mlflow(source: str, trust: bool) -> Predictor:
    if not trust:
        refuse(f"{source} is an MLflow model, which runs its own code as it loads")
    try:
        from mlflow.artifacts import download_artifacts
    except ImportError as error:
        raise InputError(f'Reading {source} needs MLflow: pip install "leadline[mlflow]"') from error
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(source if os.path.lexists(source) else download_artifacts(source, dst_path=scratch))
        files = {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}
    return travelling(_open_mlflow, files)


def _open_mlflow(files: dict[str, bytes]) -> Predictor:
    import mlflow.pyfunc

    folder = Path(tempfile.mkdtemp(prefix="leadline-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)  # a model may read its artifacts at any call
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return as_predictor(mlflow.pyfunc.load_model(str(folder)))
