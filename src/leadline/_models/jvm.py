"""The Java virtual machine of this process, through JPype."""

import os
import shutil
import sys
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from leadline._errors import InputError
from leadline._tables import Array

ClassPath = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_ALLOW_UNSAFE = "--sun-misc-unsafe-memory-access=allow"  # or Java warns about Deeplearning4j's JavaCPP
_starting = threading.Lock()
_added: set[str] = set()


def class_path_entries(class_path: ClassPath) -> tuple[str, ...]:
    """The jars and folders of a class path, then those of CLASSPATH. They are absolute, to hold in a worker too."""
    parts = [class_path] if isinstance(class_path, str | os.PathLike) else list(class_path)
    entries = [jar for part in parts for entry in _split(part) for jar in _existing(entry)]
    entries += [jar for entry in _split(os.environ.get("CLASSPATH", "")) for jar in _expanded(entry)]
    return tuple(dict.fromkeys(entries))


def _split(class_path: str | os.PathLike[str]) -> list[Path]:
    return [Path(entry).expanduser().absolute() for entry in os.fspath(class_path).split(os.pathsep) if entry]


def _expanded(entry: Path) -> list[str]:
    found = sorted(entry.parent.glob("*.jar")) if entry.name == "*" else [entry]
    return [str(path) for path in found if path.exists()]


def _existing(entry: Path) -> list[str]:
    if not (found := _expanded(entry)):
        raise InputError(f"class_path names {entry}, but there is no such jar or folder.")
    return found


def start(entries: Iterable[str]) -> None:
    """Start the JVM unless one is running, and add these to its class path."""
    try:
        import jpype
    except ImportError as error:
        raise InputError('A Java model needs JPype: pip install "leadline[jvm]"') from error
    with _starting:
        for entry in entries:
            if entry not in _added:
                jpype.addClassPath(entry)
                _added.add(entry)
        if jpype.isJVMStarted():
            return
        try:
            jpype.startJVM(_ALLOW_UNSAFE, jvmpath=_library_on_path(), interrupt=False)  # Ctrl-C stays Python's
        except (jpype.JVMNotFoundException, jpype.JVMNotSupportedException, OSError, RuntimeError) as error:
            raise InputError(f"Cannot start Java. Install Java 25 or newer, or set JAVA_HOME. ({error})") from error


def _library_on_path() -> Path | None:
    """Spark and Maven take the `java` on the PATH where there is no JAVA_HOME. On Linux, JPype takes /usr/bin/java."""
    if os.environ.get("JAVA_HOME") or not (program := shutil.which("java")):
        return None
    library = Path(program).resolve().parent.parent / "lib" / "server" / "libjvm.so"
    return library if library.is_file() else None


def java(name: str) -> Any:
    """A class of the running JVM."""
    import jpype

    try:
        return jpype.JClass(name)
    except (TypeError, jpype.JClass("java.lang.NoClassDefFoundError")) as error:
        raise missing_class(name if isinstance(error, TypeError) else str(error.getMessage())) from error


def missing_class(name: str) -> InputError:
    return InputError(
        f'Java cannot find the class {name}. Name the jars that the model needs with class_path="jars/*" '
        "(--model-option class_path=... on the command line) or in CLASSPATH."
    )


def is_java(model: Any) -> bool:
    return "jpype" in sys.modules and isinstance(model, sys.modules["jpype"].JObject)


def is_a(model: Any, name: str) -> bool:
    """Unlike `isinstance`, it needs no jar that has the class."""
    return any(base.__name__ == name for base in type(model).__mro__)


def to_java(values: Array) -> Any:
    """One copy, of any number of dimensions."""
    import jpype

    return jpype.JArray.of(values)
