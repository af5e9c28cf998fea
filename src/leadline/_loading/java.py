"""Model files that Java reads: H2O's MOJOs, Smile's serialised objects and Deeplearning4j's archives."""

import importlib.util
import io
import json
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from leadline._errors import InputError
from leadline._loading.travelling import travelling
from leadline._loading.trust import refuse
from leadline._models.dl4j import dl4j_predictor
from leadline._models.java_objects import java_predictor
from leadline._models.jvm import ClassPath, class_path_entries, java, missing_class, start
from leadline._models.mojo import mojo_predictor
from leadline._models.predictor import Predictor

Opener = Callable[[bytes], Predictor]


def read_mojo(file: Path, trust: bool, *, class_path: ClassPath = ()) -> Predictor:
    return _travelling(_open_mojo, file, class_path)


def read_serialised(file: Path, trust: bool, *, class_path: ClassPath = ()) -> Predictor:
    if not trust:
        refuse(f"{file} is a serialised Java object, which can run any code as it loads")
    return _travelling(_open_serialised, file, class_path)


def read_dl4j(file: Path, trust: bool, *, class_path: ClassPath = ()) -> Predictor:
    if not trust:  # its configuration names classes to make, and it may hold a serialised preprocessor
        refuse(f"{file} is a Deeplearning4j archive, which can run any code as it loads")
    return _travelling(_open_dl4j, file, class_path)


def _travelling(opener: Opener, file: Path, class_path: ClassPath) -> Predictor:
    return travelling(_open, opener, file.read_bytes(), class_path_entries(class_path))


def _open(opener: Opener, data: bytes, entries: tuple[str, ...]) -> Predictor:
    start(entries)
    try:
        return opener(data)
    except (java("java.lang.ClassNotFoundException"), java("java.lang.NoClassDefFoundError")) as error:
        raise missing_class(str(error.getMessage())) from error


def _own(name: str) -> Any:
    """The class. Its library looks for plug-ins with the thread's loader, which may not see jars added late."""
    found = java(name)
    java("java.lang.Thread").currentThread().setContextClassLoader(found.class_.getClassLoader())
    return found


def _open_mojo(data: bytes) -> Predictor:
    try:
        java("hex.genmodel.MojoModel")
    except InputError:
        start([_h2o_jar()])
    factory, caching = (_own(f"hex.genmodel.MojoReaderBackendFactory{part}") for part in ("", "$CachingStrategy"))
    archive = factory.createReaderBackend(java("java.io.ByteArrayInputStream")(data), caching.MEMORY)
    return mojo_predictor(java("hex.genmodel.MojoModel").load(archive))


def _h2o_jar() -> str:
    package = importlib.util.find_spec("h2o")  # importing it would take a second
    jar = Path(package.origin or "").parent / "backend" / "bin" / "h2o.jar" if package else None
    if jar is None or not jar.is_file():
        raise InputError(
            'A MOJO needs H2O\'s classes: pip install "leadline[h2o]", or name h2o-genmodel.jar with class_path.'
        )
    return str(jar)


def _open_serialised(data: bytes) -> Predictor:
    # Through Smile, since an ObjectInputStream finds classes by the loader of the Java code that calls it.
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder) / "model").write_bytes(data)
        return java_predictor(_own("smile.io.Read").object(file))


def _open_dl4j(data: bytes) -> Predictor:
    serializer, stream = _own("org.deeplearning4j.util.ModelSerializer"), java("java.io.ByteArrayInputStream")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        is_graph = "vertices" in json.loads(archive.read("configuration.json"))
    restore = serializer.restoreComputationGraph if is_graph else serializer.restoreMultiLayerNetwork
    return dl4j_predictor(restore(stream(data), False), serializer.restoreNormalizerFromInputStream(stream(data)))
